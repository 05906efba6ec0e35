"""Comparing what each node extracts with what its snapshot says it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.scheduler import Engine, Output
from wndl_scrapy.extract.conversion import Conversion
from wndl_scrapy.extract.rule import LinkValue, Plain, ReadOptions, TagFilter, Value, plain
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.drift.field_stats import Profile, changes
from wndl_scrapy.upkeep.drift.pagination import PaginationMonitor, leads_on, next_fields
from wndl_scrapy.upkeep.snapshot.mask import STAND_IN
from wndl_scrapy.upkeep.snapshot.store import PageTables
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Reading, Way, bare_field, destination, unwrapped
from wndl_scrapy.web.page import Page

REMEDY = "wndl repair may mend the script; if the change is as it should be, run wndl snapshot --accept"


class NodeMonitor:
    """One node, as it was and as it is."""

    def __init__(self, node: Node, wants: ReadOptions, nexts: Iterable[str]) -> None:
        self._node = node
        self.pagers = {name: PaginationMonitor() for name in nexts}
        rules = [rule for rule in map(unwrapped, node.passes.rules) if isinstance(rule, SelectorRule)]
        self._selected: dict[str, Field] = {f.declared.name: f for rule in rules for f in rule.selected}
        # A snapshot has these without their markup or conversion, or masked, so only their presence compares.
        self._reshaped = {
            name
            for name, f in self._selected.items()
            if f.conversion
            or (f.tag_filter or wants.tag_filters.get(name, TagFilter.NO_TAG))
            != bare_field(f, wants).tag_filter
        }
        self._trusts_empty = True
        self._filled_in = {param.name for edge in node.edges for param in edge.query}
        # For each form, the controls that the script fills in: those it had, and those it has had in this run.
        self._controls_before: dict[str, set[str]] = defaultdict(set)
        self._controls_after: dict[str, set[str]] = defaultdict(set)
        self._before: dict[str, Profile] = defaultdict(Profile)
        self._after: dict[str, Profile] = defaultdict(Profile)

    def learn(self, sheet: PageTables) -> None:
        size = max(map(len, sheet.tables), default=0)
        self._trusts_empty = self._trusts_empty and not sheet.is_falsely_empty
        known = {name for table in sheet.tables for record in table[:1] for name in record}
        for declared in self._node.passes.fields:
            name = declared.name
            values = [
                record[name]
                for table in sheet.tables
                for record in table[: 1 if declared.is_repeated else None]
                if name in record
            ]
            for form in (v.to for v in values if isinstance(v, Way) and isinstance(v.to, FormSignature)):
                self._controls_before[name] |= self._filled_in.intersection(form.controls)
            if name in self.pagers:
                self.pagers[name].learn(sheet.url, next(filter(None, values), None), size)
            elif name in known or not sheet.says_empty:
                conversion = self._selected[name].conversion if name in self._selected else None
                texts = [self._compared(name, value) for value in values]
                if STAND_IN.search(str(texts)):
                    self._reshaped.add(name)
                self._add(
                    self._before, name, [_converted(t, conversion) for t in texts] if conversion else texts
                )

    def watch(self, read: Extracted) -> None:
        for n, name in enumerate(self._node.passes.names):
            values = _values(read, n)
            for value in values if self._controls_before.get(name) else ():
                if isinstance(value, LinkValue) and isinstance(
                    form := destination(value.target), FormSignature
                ):
                    self._controls_after[name] |= self._filled_in.intersection(form.controls)
            if pager := self.pagers.get(name):
                self._watch_pager(pager, name, values, read)
            elif name in self._before and (any(values) or not (read.says_empty and self._trusts_empty)):
                self._add(self._after, name, [self._live(name, value) for value in values])

    def with_doubts(self, fetch: Fetch, page: Page, read: Extracted) -> Extracted:
        """What only the page can tell goes into its outcome, which is all that a job folder keeps."""
        missed, strayed = [], []
        for name, pager in self.pagers.items() if read.records else ():
            n = self._node.passes.names.index(name)
            values = _values(read, n)
            missed += [name] if pager.is_missed(page, values, read.size) else []
            came_from = fetch.source.url if fetch.source else None
            strayed += [name] if pager.strays(page, values, read.size, came_from) else []
        return replace(read, missed_links=tuple(missed), strayed_links=tuple(strayed))

    def problems(self) -> Iterator[str]:
        name = self._node.name
        before = {field: profile for field, profile in self._before.items() if profile.filled}
        found = list(changes(before, self._after))
        if len(found) > 1 and not any(profile.filled for profile in self._after.values()):
            yield f"node {name}: the fields {', '.join(c.field for c in found)} are all empty, and were filled"
        else:
            yield from (f"node {name}: the field {change.field} {change.what}" for change in found)
        yield from (f"node {name}: the field {f} {p.problem}" for f, p in self.pagers.items() if p.problem)
        # The site would ignore such a value, and answer a search with everything or nothing.
        for form, controls in self._controls_after.items():
            for control in sorted(self._controls_before[form] - controls):
                yield f"node {name}: the field {form} is a form that no longer has the control {control}"

    def _watch_pager(self, pager: PaginationMonitor, name: str, values: list[Value], read: Extracted) -> None:
        pager.is_found = pager.is_found or any(map(leads_on, values))
        if name in read.missed_links:
            pager.missed_on = pager.missed_on or read.page.url
        if name in read.strayed_links:
            pager.strayed_on = pager.strayed_on or read.page.url
        if pager.sizes == {read.size} and read.size > 1:
            pager.full_endings += 1
        elif read.records:
            pager.other_endings += 1

    def _add(self, profiles: dict[str, Profile], name: str, values: list[Plain]) -> None:
        """A page without a record is one that lacks the field."""
        profiles[name].add(values or [None], has_kind=name not in self._reshaped)

    def _compared(self, name: str, value: Reading) -> Plain:
        if not isinstance(value, Way):
            return value
        if value.text is not None and not self._node.fields[name].is_edge:
            return value.text
        return value.to.action if isinstance(value.to, FormSignature) else value.to

    def _live(self, name: str, value: Value) -> Plain:
        if not isinstance(value, LinkValue) or (
            value.text is not None and not self._node.fields[name].is_edge
        ):
            return plain(value)
        return self._compared(name, Way(value.text, destination(value.target)))


def _converted(value: Plain, conversion: Conversion) -> Plain:
    return (
        [_converted(member, conversion) for member in value]
        if isinstance(value, list)
        else plain(conversion(value))
    )


def _values(read: Extracted, n: int) -> list[Value]:
    """A value that is repeated on each record counts once."""
    return list({record.findings[n]: record.values[n] for record in read.records}.values())


class DriftMonitor(Engine):
    """An engine that adds a run's drift to its report. It needs only outcomes, so it can resume from them."""

    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        sheets: Iterable[PageTables],
        window: int = 1000,
    ) -> None:
        super().__init__(plan, inputs, window)
        nexts = next_fields(plan)
        nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
        self._lookouts: dict[str, NodeMonitor] = {}
        for sheet in sheets:
            if node := nodes.get(sheet.node):
                if node.name not in self._lookouts:
                    self._lookouts[node.name] = NodeMonitor(node, plan.wants[node.name], nexts[node.name])
                self._lookouts[node.name].learn(sheet)

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        lookout = self._lookouts.get(fetch.hop.node.name)
        if lookout and lookout.pagers and isinstance(outcome, Extracted):
            return lookout.with_doubts(fetch, page, outcome)
        return outcome

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if isinstance(outcome, Extracted) and (lookout := self._lookouts.get(fetch.hop.node.name)):
            lookout.watch(outcome)
        super().deliver(fetch, outcome)

    def take(self) -> Output | None:
        output = super().take()
        if output is None and self.has_finished and self._lookouts:
            self._conclude(self.report)
        return output

    def _conclude(self, report: Report) -> None:
        for name, lookout in self._lookouts.items():
            # A fallback's way may find nothing, so long as another way works.
            if report.nodes[name].fruitful_pages or not report.nodes[name].is_excused:
                report.drift += (f"drift in {problem}" for problem in lookout.problems())
        if report.drift:
            report.note(f"the site differs from the script's snapshot: {REMEDY}")
        self._lookouts = {}
