"""Comparing what each node extracts with what its snapshot says it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wndl_scrapy.engine.fetch import Fetch, Outcome, Read
from wndl_scrapy.engine.machine import Engine, Output
from wndl_scrapy.engine.plan import Follow, Plan, hops, walk
from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.conversion import Conversion
from wndl_scrapy.extract.profiles import Profile, changes
from wndl_scrapy.extract.readings import Reading, Sketch, Way, bare_field, destination, unwrapped
from wndl_scrapy.extract.rule import Lead, Plain, TagFilter, Value, Wants, plain
from wndl_scrapy.extract.selector_rule import Field, SelectorRule
from wndl_scrapy.language.model import Node
from wndl_scrapy.upkeep.snapshot import Sheet
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.page import Page

_EXAMINED_PAGES = 20
_REMEMBERED_PAGES = 200
# So many lists that all end with exactly one full page are no coincidence.
_FULL_ENDINGS = 4
REMEDY = "wndl repair may mend the script; if the change is as it should be, run wndl snapshot --accept"


def next_fields(plan: Plan) -> dict[str, set[str]]:
    """For each node, the fields that only lead to its next page. The last page rightly lacks them."""
    found: dict[str, set[str]] = defaultdict(set)
    for step in walk(plan.steps):
        if isinstance(step, Follow):
            passes = step.hop.node.passes
            feeds = {name for page in step.nexts for name in page.reads}
            binds = (pair for take in step.takes for pair in take.binds)
            found[step.hop.node.name].update(passes.names[n] for n, variable in binds if variable in feeds)
    for hop in hops(plan.steps):
        # A cursor that each record has, such as its id, is an ordinary field.
        own = (f.name for rule in hop.node.passes.rules for f in rule.fields if not f.is_repeated)
        is_list = {f.name for rule in hop.node.passes.rules if _is_list(rule) for f in rule.fields}
        columns = {name for name in own if name in is_list and not hop.node.fields[name].is_edge}
        found[hop.node.name] -= columns
    return found


def _is_list(rule: object) -> bool:
    return isinstance(rule, SelectorRule) and rule.records is not None


@dataclass
class Pager:
    """What a snapshot says of one next-page field, and what a run has shown."""

    # Where it led, by the address of its page.
    ways: dict[str, str | Sketch | None] = field(default_factory=dict)
    # How many records the pages that had it held.
    sizes: set[int] = field(default_factory=set)
    is_found: bool = False
    examined: int = 0
    missed_on: str | None = None
    full_endings: int = 0
    other_endings: int = 0

    def learn(self, url: str, value: Reading, size: int) -> None:
        if value is not None and len(self.ways) < _REMEMBERED_PAGES:
            self.ways[url] = value.to if isinstance(value, Way) else str(value)
            self.sizes.add(size)

    def goes_on(self, page: Page, size: int) -> bool:
        """Whether a page on which the field is null has a next page all the same."""
        # Only runs that lack their next link pay for this import.
        from wndl_scrapy.learn.discover.next_page import find_next_page

        known = self.ways.get(page.url)
        is_full = size >= min(self.sizes)
        with suppress(PageError):
            if page.is_json:
                return isinstance(known, str) and any(_ends(known, text) for text in _texts(page.json))
            if isinstance(known, Sketch):
                controls = (form.select("[name]") for form in page.document.select("form"))
                named = ({control.attr("name") or "" for control in form} for form in controls)
                return is_full and not known.button and any(names == set(known.controls) for names in named)
            links = page.document.select("a[href]")
            if is_full and known and any(resolve(a.attr("href") or "", page.base) == known for a in links):
                return True
            return is_full and find_next_page(page) is not None
        return False

    @property
    def problem(self) -> str | None:
        if self.is_found or not self.ways:
            return None
        if self.missed_on:
            return f"finds no next page, though {self.missed_on} has one"
        if self.full_endings >= _FULL_ENDINGS and not self.other_endings:
            return f"finds no next page, though all {self.full_endings:,} lists end with a full page"
        return None


def _texts(value: object) -> Iterator[str]:
    """Those outside lists, where a cursor is."""
    if isinstance(value, dict):
        yield from (text for member in value.values() for text in _texts(member))
    elif isinstance(value, str):
        yield value


def _ends(address: str, text: str) -> bool:
    return len(text) > 3 and address.endswith(text)


class Lookout:
    """One node, as it was and as it is."""

    def __init__(self, node: Node, wants: Wants, nexts: Iterable[str]) -> None:
        self._node = node
        self.pagers = {name: Pager() for name in nexts}
        rules = [rule for rule in map(unwrapped, node.passes.rules) if isinstance(rule, SelectorRule)]
        self._selected: dict[str, Field] = {f.declared.name: f for rule in rules for f in rule.selected}
        # A snapshot has these without their markup or conversion, so only their presence compares.
        self._reshaped = {
            name
            for name, f in self._selected.items()
            if f.conversion
            or (f.tag_filter or wants.tag_filters.get(name, TagFilter.NO_TAG))
            != bare_field(f, wants).tag_filter
        }
        self._before: dict[str, Profile] = defaultdict(Profile)
        self._after: dict[str, Profile] = defaultdict(Profile)

    def learn(self, sheet: Sheet) -> None:
        size = max(map(len, sheet.tables), default=0)
        known = {name for table in sheet.tables for record in table[:1] for name in record}
        for declared in self._node.passes.fields:
            name = declared.name
            values = [
                record[name]
                for table in sheet.tables
                for record in table[: 1 if declared.is_repeated else None]
                if name in record
            ]
            if name in self.pagers:
                self.pagers[name].learn(sheet.url, next(filter(None, values), None), size)
            elif name in known or not sheet.says_empty:
                conversion = self._selected[name].conversion if name in self._selected else None
                texts = [self._compared(name, value) for value in values]
                self._add(
                    self._before, name, [_converted(t, conversion) for t in texts] if conversion else texts
                )

    def watch(self, read: Read) -> None:
        for n, name in enumerate(self._node.passes.names):
            values = list({record.findings[n]: record.values[n] for record in read.records}.values())
            if pager := self.pagers.get(name):
                self._watch_pager(pager, name, values, read)
            elif name in self._before and (not read.says_empty or any(values)):
                self._add(self._after, name, [self._live(name, value) for value in values])

    def missed_links(self, page: Page, read: Read) -> tuple[str, ...]:
        missed = []
        for name, pager in self.pagers.items():
            if pager.ways and not pager.is_found and pager.examined < _EXAMINED_PAGES and read.records:
                n = self._node.passes.names.index(name)
                if not any(_leads(record.values[n]) for record in read.records):
                    pager.examined += 1
                    missed += [name] if pager.goes_on(page, read.size) else []
        return tuple(missed)

    def problems(self) -> Iterator[str]:
        name = self._node.name
        before = {field: profile for field, profile in self._before.items() if profile.filled}
        found = list(changes(before, self._after))
        if len(found) > 1 and not any(profile.filled for profile in self._after.values()):
            yield f"node {name}: the fields {', '.join(c.field for c in found)} are all empty, and were filled"
        else:
            yield from (f"node {name}: the field {change.field} {change.what}" for change in found)
        yield from (f"node {name}: the field {f} {p.problem}" for f, p in self.pagers.items() if p.problem)

    def _watch_pager(self, pager: Pager, name: str, values: list[Value], read: Read) -> None:
        pager.is_found = pager.is_found or any(map(_leads, values))
        if name in read.missed_links:
            pager.missed_on = pager.missed_on or read.page.url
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
        return value.to.action if isinstance(value.to, Sketch) else value.to

    def _live(self, name: str, value: Value) -> Plain:
        if not isinstance(value, Lead) or (value.text is not None and not self._node.fields[name].is_edge):
            return plain(value)
        return self._compared(name, Way(value.text, destination(value.target)))


def _converted(value: Plain, conversion: Conversion) -> Plain:
    return (
        [_converted(member, conversion) for member in value]
        if isinstance(value, list)
        else plain(conversion(value))
    )


def _leads(value: Value) -> bool:
    return value.target is not None if isinstance(value, Lead) else value is not None


class Watcher(Engine):
    """An engine that adds a run's drift to its report. It needs only outcomes, so it can resume from them."""

    def __init__(
        self, plan: Plan, inputs: Iterable[Mapping[str, str]], sheets: Iterable[Sheet], window: int = 1000
    ) -> None:
        super().__init__(plan, inputs, window)
        nexts = next_fields(plan)
        nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
        self._lookouts: dict[str, Lookout] = {}
        for sheet in sheets:
            if node := nodes.get(sheet.node):
                if node.name not in self._lookouts:
                    self._lookouts[node.name] = Lookout(node, plan.wants[node.name], nexts[node.name])
                self._lookouts[node.name].learn(sheet)

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        lookout = self._lookouts.get(fetch.hop.node.name)
        if lookout and isinstance(outcome, Read) and (missed := lookout.missed_links(page, outcome)):
            return replace(outcome, missed_links=missed)
        return outcome

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if isinstance(outcome, Read) and (lookout := self._lookouts.get(fetch.hop.node.name)):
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
