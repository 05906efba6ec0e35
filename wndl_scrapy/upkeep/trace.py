"""Where each cell of a row came from: the requests, the rule and the place in the page."""

from __future__ import annotations

import ast
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.engine.compute import Derived
from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.host import MachineWrapper, Observer, Output
from wndl_scrapy.engine.nesting import Nested
from wndl_scrapy.engine.rows import PageRef, Row
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.extract.rule import Declared, Plain, Rule, SourceLocation, plain
from wndl_scrapy.phrases import counted
from wndl_scrapy.plan.model import ADDRESS, Compute, Download, Plan, nests, page_of, shown, walk
from wndl_scrapy.redaction import Redactor
from wndl_scrapy.upkeep.field_roles import nodes_binding
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.traffic import SentRequest
from wndl_scrapy.web.page import Page

# It is small, so that little is fetched after the last row is found.
_WINDOW = 8


@dataclass(frozen=True)
class TracedRequest:
    """One request on the way to a page."""

    node: str
    method: str
    url: str
    body: str
    # Where its edge is written.
    edge: str
    # Where it was redirected to, if it was.
    ended_at: str | None


@dataclass(frozen=True)
class CellOrigin:
    """One field of one record."""

    node: str
    field: str
    value: Plain
    # Where the field is written, and its selectors unless it is SoftMealy's.
    rule: str
    records: str | None
    selector: str | None
    # An XPath or a JMESPath, and the place in the page's source, counted from 1.
    path: str | None
    line: int | None
    column: int | None
    # From the entrance to the page.
    requests: list[TracedRequest]


@dataclass(frozen=True)
class TracedCell:
    column: str
    value: Plain
    # What there is to say besides the origins.
    note: str | None
    origins: list[CellOrigin]


class _Visit(NamedTuple):
    fetch: Fetch
    extracted: Extracted
    # Where several rules give the same field, the one that found it at each place in the page.
    rules_by_place: Mapping[tuple[str, SourceLocation], Rule]


class _Finding(NamedTuple):
    """How a row's `sources` name one value of one page."""

    page_identity: bytes
    number: int
    field_index: int


class TracedRun(MachineWrapper):
    """Runs a plan with a `Tracer`, and ends as soon as that has enough rows."""

    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        is_wanted: Callable[[dict[str, Plain]], bool],
        most: int | None,
        masker: Masker | None = None,
    ) -> None:
        options = {node: replace(each, with_locations=True) for node, each in plan.read_options.items()}
        plan = replace(plan, read_options=options)
        self.tracer = Tracer(plan, is_wanted, most, masker)
        super().__init__(Engine(plan, inputs, _WINDOW, [self.tracer], downloads=False))
        self._has_stopped = False

    @property
    def has_finished(self) -> bool:
        return self._has_stopped or self.inner.has_finished

    def take(self) -> Output | None:
        self._has_stopped = self.tracer.has_enough
        return None if self._has_stopped else self.inner.take()


class Tracer(Observer):
    """Explains the first `most` rows that `is_wanted` picks. The plan must ask for the places of values."""

    def __init__(
        self,
        plan: Plan,
        is_wanted: Callable[[dict[str, Plain]], bool],
        most: int | None,
        masker: Masker | None = None,
    ) -> None:
        self._plan, self._masker = plan, masker
        self._is_wanted, self._most = is_wanted, most
        downloads = (step for step in walk(plan.steps) if isinstance(step, Download))
        self._file_variables = {variable for step in downloads for variable in step.fields}
        self._rules_by_place: dict[int, dict[tuple[str, SourceLocation], Rule]] = {}
        self._by_identity: dict[bytes, list[_Visit]] = defaultdict(list)
        self._by_fetch_id: dict[int, _Visit] = {}
        self._traces: list[list[TracedCell]] = []

    @property
    def has_enough(self) -> bool:
        return len(self._traces) == self._most

    @property
    def traces(self) -> list[list[TracedCell]]:
        """The cells of each row, with no secret in them."""
        return Redactor(self._masker.secrets if self._masker else ()).data(self._traces)

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        if self._masker:
            self._masker.see_page(page)
        if isinstance(outcome, Extracted):
            self._rules_by_place[fetch.id] = _rules_by_place(fetch, page)
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        if self._masker:
            self._masker.see_request(fetch)
        if isinstance(outcome, Extracted):
            visit = _Visit(fetch, outcome, self._rules_by_place.pop(fetch.id, {}))
            self._by_identity[outcome.identity].append(visit)
            self._by_fetch_id[fetch.id] = visit

    def on_row(self, row: Row, columns: dict[str, Plain]) -> None:
        if not self.has_enough and self._is_wanted(columns):
            self._traces.append([self._cell(heading, value, row) for heading, value in columns.items()])

    def _cell(self, heading: str, value: Plain, row: Row) -> TracedCell:
        variable = self._plan.columns[heading]
        source = row.sources.get(variable)
        origins = list(self._origins(variable, row))
        note = f"a Nest of {counted(len(source.rows), 'object')}" if isinstance(source, Nested) else None
        if isinstance(source, Derived) or not (origins or note):
            note = self._how_computed(variable)
        if not origins and note is None:
            note = self._why_not_extracted(variable, row)
        if origins and variable in self._file_variables:
            note = "a run downloads each file, and gives its stored path in place of its address"
        return TracedCell(heading, value, note, origins)

    def _origins(self, variable: str, row: Row) -> Iterator[CellOrigin]:
        """A Nest has those of each object's members, in order."""
        source = row.sources.get(variable)
        if not isinstance(source, Nested):
            yield from (self._origin(finding, row) for finding in _findings(source))
            return
        members = (nest.members.values() for nest in nests(self._plan.steps) if nest.variable == variable)
        for inner, member in itertools.product(source.rows, dict.fromkeys(itertools.chain(*members))):
            yield from self._origins(member, inner)

    def _how_computed(self, variable: str) -> str | None:
        for step in walk(self._plan.steps):
            if isinstance(step, Compute) and step.variable == variable:
                place = getattr(step.value, "place", None)
                return f"computed by the <Set> of {shown(variable)}" + (f" at {place}" if place else "")
        return None

    def _why_not_extracted(self, variable: str, row: Row) -> str:
        if variable in self._plan.constants:
            return "a constant of the script"
        if any(variable == given.name for given in self._plan.inputs):
            return "an input"
        if any(variable == nest.variable for nest in nests(self._plan.steps)):
            return "the row never reached the node that has this Nest"
        nodes = nodes_binding(self._plan, variable)
        for node in nodes:
            if page := row.values.get(page_of(node)):
                return f"its rule in node {node} found no record at {page.url}"
        return f"the row got no record from node {' or '.join(nodes)}: no link, a dead link or no match"

    def _origin(self, finding: _Finding, row: Row) -> CellOrigin:
        visit, index = self._visit_of(finding, row), finding.field_index
        node = visit.fetch.hop.node
        record = next(
            record for record in visit.extracted.records if record.findings[index] == finding.number
        )
        name, location = node.rule_set.names[index], record.locations[index] if record.locations else None
        rule, declared = _rule_of(visit, name, location)
        selector = rule.selector_of(name)
        path, line, column = location or (None, None, None)
        return CellOrigin(
            node=node.name,
            field=name,
            value=plain(record.values[index]),
            rule=str(declared.place),
            records=rule.records.source if rule.records and not declared.is_repeated else None,
            selector=selector.source if selector else None,
            path=path,
            line=line,
            column=None if column is None else column + 1,
            requests=self._requests_to(visit, row),
        )

    def _visit_of(self, finding: _Finding, row: Row) -> _Visit:
        """Several requests may have ended at the same page. This prefers the one that the row made."""
        visits = self._by_identity[finding.page_identity]
        own = self._visit_at(row.values.get(page_of(visits[0].fetch.hop.node.name)))
        return next((visit for visit in visits if visit is own), visits[0])

    def _visit_at(self, page: PageRef | None) -> _Visit | None:
        return self._by_fetch_id.get(page.fetch_id) if page else None

    def _requests_to(self, last: _Visit, row: Row) -> list[TracedRequest]:
        requests = []
        visit: _Visit | None = last
        nodes_passed = set()
        while visit:
            edge, sent, url = visit.fetch.hop.edge, SentRequest.of(visit.fetch), visit.extracted.page.url
            ended_at = None if url == sent.url else url
            requests.append(
                TracedRequest(edge.dest, sent.method, sent.url, sent.body, str(edge.place), ended_at)
            )
            nodes_passed.add(edge.dest)
            source = visit.fetch.source
            if edge.source and edge.source not in nodes_passed:
                # Several rows may share a request, and this row may have come to it from another page.
                source = row.values.get(page_of(edge.source)) or source
            visit = self._sitemap_of(visit.fetch) or self._visit_at(source)
        return requests[::-1]

    def _sitemap_of(self, fetch: Fetch) -> _Visit | None:
        """The sitemap or robots.txt that gave a fetch its address, if one did."""
        address = fetch.values.get(ADDRESS)
        for visit in self._by_fetch_id.values() if address else ():
            is_earlier = visit.fetch.input_index == fetch.input_index and visit.fetch.id < fetch.id
            records = visit.extracted.records if is_earlier and visit.fetch.hop.edge.sitemap else ()
            if any(record.values[0] == address for record in records):
                return visit
        return None


def _rules_by_place(fetch: Fetch, page: Page) -> dict[tuple[str, SourceLocation], Rule]:
    """Reads the page again with each rule whose records are appended to another's."""
    found: dict[tuple[str, SourceLocation], Rule] = {}
    for group in fetch.hop.node.rule_set.groups:
        if len(group) == 1:
            continue
        for rule in group:
            for record in rule.read(page, fetch.read_options):
                for field, location in zip(rule.fields, record.locations or (), strict=False):
                    if location:
                        found.setdefault((field.name, location), rule)
    return found


def _rule_of(visit: _Visit, name: str, location: SourceLocation | None) -> tuple[Rule, Declared]:
    """The rule that found a field at a place in the page, and its declaration of the field."""
    finder = visit.rules_by_place.get((name, location)) if location else None
    for rule in [finder] if finder else visit.fetch.hop.node.rule_set.rules:
        for declared in rule.fields:
            if declared.name == name:
                return rule, declared
    raise LookupError(name)


def _findings(source: Hashable) -> Iterator[_Finding]:
    """A computed value has those of its operands, and a joined one those of both sides."""
    if isinstance(source, Derived):
        for text in source.records:
            if "Derived(" not in text and "Nested(" not in text:
                yield from _findings(ast.literal_eval(text))
    elif isinstance(source, tuple) and isinstance(source[0], bytes):
        yield _Finding(*source)
    elif isinstance(source, tuple):
        for side in source:
            yield from _findings(side)
