"""Where each cell of a row came from: the requests, the rule and the place in the page."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.engine.compute import Derived
from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.scheduler import Engine, Output
from wndl_scrapy.extract.rule import Plain, Rule, SourceLocation, plain
from wndl_scrapy.extract.selector_rule import SelectorRule
from wndl_scrapy.plan.model import Compute, Follow, Plan, page_of, shown, walk
from wndl_scrapy.redaction import Redactor
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.traffic import SentRequest
from wndl_scrapy.upkeep.snapshot.values import unwrapped
from wndl_scrapy.web.page import Page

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
class Origin:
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
class Cell:
    column: str
    value: Plain
    # What there is to say besides the origins.
    note: str | None
    origins: list[Origin]


class _Visit(NamedTuple):
    fetch: Fetch
    read: Extracted
    # Where rules are appended, the one that found each place.
    finders: Mapping[tuple[str, SourceLocation], Rule]


class Tracer(Engine):
    """An engine that explains the rows that `is_wanted` picks, and ends once it has `most` of them."""

    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        is_wanted: Callable[[dict[str, Plain]], bool],
        most: int | None,
        masker: Masker | None = None,
    ) -> None:
        wants = {node: replace(asked, spots=True) for node, asked in plan.wants.items()}
        # A small window, so that little is fetched after the row is found.
        super().__init__(replace(plan, wants=wants), inputs, _WINDOW)
        self._masker = masker
        self._is_wanted, self._most = is_wanted, most
        self._finders: dict[int, dict[tuple[str, SourceLocation], Rule]] = {}
        self._by_identity: dict[bytes, list[_Visit]] = defaultdict(list)
        # By the id of the page's Whereabouts, which each visit keeps alive.
        self._by_page: dict[int, _Visit] = {}
        self._traces: list[list[Cell]] = []

    @property
    def has_enough(self) -> bool:
        return len(self._traces) == self._most

    @property
    def traces(self) -> list[list[Cell]]:
        """With no secret in them."""
        return Redactor(self._masker.secrets if self._masker else ()).data(self._traces)

    def take(self) -> Output | None:
        if self.has_enough:
            self.has_finished = True
            return None
        return super().take()

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        if self._masker:
            self._masker.see_page(page)
        appended = [rule for group in fetch.hop.node.passes.groups if len(group) > 1 for rule in group]
        if appended and isinstance(outcome, Extracted):
            self._finders[fetch.id] = {
                (field.name, spot): rule
                for rule in reversed(appended)
                for found in rule.read(page, fetch.wants)
                for field, spot in zip(rule.fields, found.spots or (), strict=False)
                if spot
            }
        return outcome

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if self._masker:
            self._masker.see_request(fetch)
        if isinstance(outcome, Extracted):
            visit = _Visit(fetch, outcome, self._finders.pop(fetch.id, {}))
            self._by_identity[outcome.identity].append(visit)
            self._by_page[id(outcome.page)] = visit
        super().deliver(fetch, outcome)

    def _emit(self, row: Row) -> None:
        columns = self._tally.columns(row)
        if not self.has_enough and self._is_wanted(columns):
            self._traces.append([self._cell(heading, value, row) for heading, value in columns.items()])
        super()._emit(row)

    def _cell(self, heading: str, value: Plain, row: Row) -> Cell:
        variable = self._plan.columns[heading]
        source = row.sources.get(variable)
        origins = [self._origin(*finding, row) for finding in _findings(source)]
        return Cell(heading, value, self._note(variable, origins, row), origins)

    def _note(self, variable: str, origins: list[Origin], row: Row) -> str | None:
        steps = list(walk(self._plan.steps))
        sets = [step for step in steps if isinstance(step, Compute) and step.variable == variable]
        if sets and (not origins or isinstance(row.sources.get(variable), Derived)):
            place = getattr(sets[0].value, "place", None)
            return f"computed by the <Set> of {shown(variable)}" + (f" at {place}" if place else "")
        if origins:
            return None
        if variable in self._plan.constants:
            return "a constant of the script"
        if any(variable == given.name for given in self._plan.inputs):
            return "an input"
        follows = (step for step in steps if isinstance(step, Follow))
        nodes = [s.hop.node.name for s in follows if any(variable == v for t in s.takes for _, v in t.binds)]
        for node in nodes:
            if page := row.values.get(page_of(node)):
                return f"its rule in node {node} found no record at {page.url}"
        return f"the row got no record from node {' or '.join(dict.fromkeys(nodes))}: no link, a dead link or no match"

    def _origin(self, identity: bytes, finding: int, n: int, row: Row) -> Origin:
        visits = self._by_identity[identity]
        own = row.values.get(page_of(visits[0].fetch.hop.node.name))
        visit = next((each for each in visits if each.read.page is own), visits[0])
        node = visit.fetch.hop.node
        record = next(record for record in visit.read.records if record.findings[n] == finding)
        name, spot = node.passes.names[n], record.spots[n] if record.spots else None
        first = next(rule for rule in node.passes.rules if any(f.name == name for f in rule.fields))
        rule = unwrapped(visit.finders.get((name, spot), first) if spot else first)
        declared = next(field for field in rule.fields if field.name == name)
        records = selector = None
        if isinstance(rule, SelectorRule):
            selector = rule.selected[rule.fields.index(declared)].selector.source
            records = rule.records.source if rule.records and not declared.is_repeated else None
        path, line, column = spot or (None, None, None)
        column = None if column is None else column + 1
        value, way = plain(record.values[n]), self._way(visit, row)
        return Origin(node.name, name, value, str(declared.place), records, selector, path, line, column, way)

    def _way(self, last: _Visit, row: Row) -> list[TracedRequest]:
        steps: list[TracedRequest] = []
        visit: _Visit | None = last
        passed = set()
        while visit:
            fetch, sent, url = visit.fetch, SentRequest.of(visit.fetch), visit.read.page.url
            edge = fetch.hop.edge
            steps.append(
                TracedRequest(
                    edge.dest,
                    sent.method,
                    sent.url,
                    sent.body,
                    str(edge.place),
                    None if url == sent.url else url,
                )
            )
            passed.add(edge.dest)
            source = fetch.source
            if edge.source and edge.source not in passed:
                # Several rows may share a request, and this row may have come to it from another page.
                source = row.values.get(page_of(edge.source)) or source
            visit = self._by_page.get(id(source))
        return steps[::-1]


def _findings(source: Hashable) -> Iterator[tuple[bytes, int, int]]:
    """A computed value has those of its operands, and a joined one those of both sides."""
    if isinstance(source, Derived):
        for text in source.records:
            yield from () if "Derived(" in text else _findings(ast.literal_eval(text))
    elif isinstance(source, tuple) and isinstance(source[0], bytes):
        yield source
    elif isinstance(source, tuple):
        yield from (finding for side in source for finding in _findings(side))
