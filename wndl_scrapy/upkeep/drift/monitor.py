"""Comparing what each node extracts with what its snapshot says it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.host import Observer
from wndl_scrapy.engine.report import NodeReport, Report
from wndl_scrapy.extract.rule import Declared, LinkValue, Plain, ReadOptions, Unreadable, Value, plain
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.drift.field_stats import FieldChange, FieldStats, changes
from wndl_scrapy.upkeep.drift.pagination import PaginationMonitor
from wndl_scrapy.upkeep.field_roles import next_page_fields
from wndl_scrapy.upkeep.snapshot.mask import PLACEHOLDER
from wndl_scrapy.upkeep.snapshot.store import PageTables
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Reading, SavedLink, destination, form_of
from wndl_scrapy.web.page import Page

REMEDY = "wndl repair may mend the script; if the change is as it should be, run wndl snapshot --accept"
# A field that fewer of a snapshot's records have may be missing from a whole run.
_RARE_SHARE = 0.5


class DriftObserver(Observer):
    """Adds a run's drift to its report. It judges by outcomes alone, so a resumed job is judged as a whole."""

    def __init__(self, plan: Plan, snapshot_pages: Iterable[PageTables]) -> None:
        next_fields = next_page_fields(plan)
        nodes = {hop.node.name: hop.node for hop in hops(plan.steps)}
        self._monitors: dict[str, NodeMonitor] = {}
        for saved in snapshot_pages:
            name = saved.node
            if name not in nodes:
                continue
            if name not in self._monitors:
                self._monitors[name] = NodeMonitor(nodes[name], plan.read_options[name], next_fields[name])
            self._monitors[name].add_saved_page(saved)

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        monitor = self._monitors.get(fetch.hop.node.name)
        if monitor and isinstance(outcome, Extracted):
            return monitor.with_pagination_checks(fetch, page, outcome)
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        monitor = self._monitors.get(fetch.hop.node.name)
        if monitor and isinstance(outcome, Extracted):
            monitor.add_live_page(outcome)

    def on_finish(self, report: Report) -> None:
        for name, monitor in self._monitors.items():
            monitor.excuse_fields(report.nodes[name])
            # One branch of a fallback may find nothing, so long as another works.
            if report.nodes[name].pages_with_records or not report.nodes[name].is_excused:
                report.drift += (f"drift in node {name}: {problem}" for problem in monitor.problems())
        if report.drift:
            report.note(f"the site differs from the script's snapshot: {REMEDY}")


class NodeMonitor:
    """Compares one node's pages in a run with those in the snapshot."""

    def __init__(self, node: Node, options: ReadOptions, next_fields: Iterable[str]) -> None:
        self._node = node
        self._pagination = {name: PaginationMonitor() for name in next_fields}
        self._selected: dict[str, Field] = {}
        for rule in node.rule_set.rules:
            self._selected |= dict(_by_dotted_name(rule.selected))
        # A snapshot has these without their markup or conversion, or masked, so only their presence compares.
        self._reshaped = {name for name, field in self._selected.items() if _is_reshaped(field, options)}
        self._trusts_empty = True
        self._filled_in = {param.name for edge in node.edges for param in edge.query}
        # For each form, the controls that the script fills in: those it had, and those it has had in this run.
        self._controls_before: dict[str, set[str]] = defaultdict(set)
        self._controls_after: dict[str, set[str]] = defaultdict(set)
        self._before: dict[str, FieldStats] = defaultdict(FieldStats)
        self._after: dict[str, FieldStats] = defaultdict(FieldStats)

    def add_saved_page(self, saved: PageTables) -> None:
        size = max(map(len, saved.tables), default=0)
        if saved.is_falsely_empty:
            self._trusts_empty = False
        for declared in self._node.rule_set.fields:
            name, values = declared.name, _saved_values(saved, declared)
            for form in filter(None, map(form_of, values)):
                self._controls_before[name] |= self._filled_in.intersection(form.controls)
            if name in self._pagination:
                self._pagination[name].add_saved_page(saved.url, next(filter(None, values), None), size)
            elif values or not saved.says_empty:
                self._add_saved_values(name, values)

    def add_live_page(self, extracted: Extracted) -> None:
        is_rightly_empty = extracted.says_empty and self._trusts_empty
        for index, name in enumerate(self._node.rule_set.names):
            values = _live_values(extracted, index)
            if self._controls_before.get(name):
                self._add_live_forms(name, values)
            if name in self._pagination:
                self._pagination[name].add_live_page(name, values, extracted)
            elif name in self._before and (any(values) or not is_rightly_empty):
                self._count(self._after, name, [self._comparable_live(name, value) for value in values])

    def with_pagination_checks(self, fetch: Fetch, page: Page, extracted: Extracted) -> Extracted:
        """What only the page can tell goes into its outcome, which is all that a job folder keeps."""
        if not (self._pagination and extracted.records):
            return extracted
        came_from = fetch.source.url if fetch.source else None
        missed, strayed = [], []
        for name, monitor in self._pagination.items():
            values = _live_values(extracted, self._node.rule_set.names.index(name))
            if monitor.misses_next_page(page, values, extracted.size):
                missed.append(name)
            if monitor.leads_astray(page, values, extracted.size, came_from):
                strayed.append(name)
        return replace(extracted, missed_links=tuple(missed), strayed_links=tuple(strayed))

    def excuse_fields(self, node: NodeReport) -> None:
        """A field that is rare in the snapshot is not dead, and what the drift check reports need not be said twice."""
        drifted = {change.field for change in self._changes()}
        for name, stats in self._before.items():
            if name in drifted or stats.filled < _RARE_SHARE * stats.records:
                node.dead_fields.pop(name, None)
        if any(monitor.problem for monitor in self._pagination.values()):
            node.stuck_list = None

    def problems(self) -> Iterator[str]:
        yield from self._field_problems()
        for name, monitor in self._pagination.items():
            if monitor.problem:
                yield f"the field {name} {monitor.problem}"
        # The site would ignore such a value, and answer a search with everything or nothing.
        for form, controls in self._controls_after.items():
            for control in sorted(self._controls_before[form] - controls):
                yield f"the field {form} is a form that no longer has the control {control}"

    def _changes(self) -> list[FieldChange]:
        before = {name: stats for name, stats in self._before.items() if stats.filled}
        return list(changes(before, self._after))

    def _field_problems(self) -> list[str]:
        found = self._changes()
        if len(found) > 1 and not any(stats.filled for stats in self._after.values()):
            names = ", ".join(change.field for change in found)
            return [f"the fields {names} are all empty, and were filled"]
        return [f"the field {change.field} {change.what}" for change in found]

    def _add_saved_values(self, name: str, values: list[Reading]) -> None:
        texts = [self._comparable(name, value) for value in values]
        if PLACEHOLDER.search(str(texts)):
            self._reshaped.update([name], (inner for inner in self._selected if inner.startswith(f"{name}.")))
        if name in self._selected:
            texts = [_converted(text, self._selected[name]) for text in texts]
        self._count(self._before, name, texts)

    def _add_live_forms(self, name: str, values: list[Value]) -> None:
        for value in values:
            form = destination(value.target) if isinstance(value, LinkValue) else None
            if isinstance(form, FormSignature):
                self._controls_after[name] |= self._filled_in.intersection(form.controls)

    def _count(self, stats: dict[str, FieldStats], name: str, values: list[Plain]) -> None:
        """A page without a record counts as one record that lacks the field."""
        stats[name].add(values or [None], has_kind=name not in self._reshaped)
        for member in self._selected[name].declared.members if name in self._selected else ():
            if inner := _member_values(values, member.name):
                self._count(stats, f"{name}.{member.name}", inner)

    def _comparable(self, name: str, value: Reading) -> Plain:
        if not isinstance(value, SavedLink):
            return value
        return value.text if self._compares_text(name, value.text) else value.address

    def _comparable_live(self, name: str, value: Value) -> Plain:
        # Resolving an address is slow, so it is done only where the address is what is compared.
        if not isinstance(value, LinkValue) or self._compares_text(name, value.text):
            return plain(value)
        return SavedLink(value.text, destination(value.target)).address

    def _compares_text(self, name: str, text: Plain) -> bool:
        """A link that is also a column is compared by its text, and any other by its address."""
        return text is not None and not self._node.fields[name].is_edge


def _is_reshaped(field: Field, options: ReadOptions) -> bool:
    """Whether a run gives the field in another form than a snapshot keeps."""
    return (
        bool(field.conversion or field.members)
        or field.effective_tag_filter(options) != field.unconverted(options).tag_filter
    )


def _by_dotted_name(fields: Iterable[Field], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """A field in named Records is watched as a field of its own, such as `reviews.by`."""
    for field in fields:
        yield prefix + field.declared.name, field
        yield from _by_dotted_name(field.members, f"{prefix}{field.declared.name}.")


def _member_values(values: list[Plain], name: str) -> list[Plain]:
    objects = (each for value in values if isinstance(value, list) for each in value)
    return [each[name] for each in objects if isinstance(each, dict) and name in each]


def _converted(value: Plain, field: Field) -> Plain:
    if isinstance(value, list):
        return [_converted(member, field) for member in value]
    if field.members and isinstance(value, dict):
        members = {member.declared.name: member for member in field.members}
        return {name: _converted(value[name], members[name]) for name in value if name in members}
    converted = field.conversion(value) if field.conversion else value
    # Its page may have told how to read it, and it was there in any case.
    return value if isinstance(converted, Unreadable) else plain(converted)


def _saved_values(saved: PageTables, declared: Declared) -> list[Reading]:
    """A value that is repeated on each record counts once."""
    values: list[Reading] = []
    for table in saved.tables:
        records = table[:1] if declared.is_repeated else table
        values += (record[declared.name] for record in records if declared.name in record)
    return values


def _live_values(extracted: Extracted, index: int) -> list[Value]:
    """A value that is repeated on each record counts once."""
    by_finding = {record.findings[index]: record.values[index] for record in extracted.records}
    return list(by_finding.values())
