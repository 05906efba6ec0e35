"""One row following one edge: its page, its next pages, and what becomes of it if they have nothing."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, FailureKind, Gone
from wndl_scrapy.engine.pagination.chain import Chain
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest, source_page
from wndl_scrapy.engine.rows import Row, as_text, digest, fill, has_a_column, join_key
from wndl_scrapy.engine.scope import PendingFetch, RequestPage, Scope, Work
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import (
    Append,
    Fallback,
    Follow,
    IfNothing,
    LooseFilter,
    Step,
    Take,
    hops,
    page_of,
)

# Sends rows on to whatever comes after a step.
SendOnward: TypeAlias = Callable[[Step, Iterable[Row], Scope], Work]

_SHARED_CURSOR = (
    "chains that began at different pages lead to this same request, so the server may keep a cursor, and "
    'rows already delivered may be under the wrong parent; write Stateful="true" on the Map, or "false" if not'
)


class _Candidates:
    """The rows for a loose filter to choose from. They wait, as the best match may be on the last page."""

    def __init__(self, loose: LooseFilter, rows: SpillList[Row]) -> None:
        self._loose = loose
        self._rows = rows
        self._keys: dict[str, None] = {}

    def add(self, results: Iterable[tuple[Record, Row]]) -> None:
        for record, row in results:
            if name := as_text(record.values[self._loose.field]):
                key = self._loose.matcher.key(name)
                self._keys[key] = None
                self._rows.add(row, digest(key))

    def best_for(self, parent: Row) -> Iterator[Row] | None:
        """The rows whose name best matches the parent's. None if no name matches."""
        wanted = as_text(parent.values.get(self._loose.variable))
        if wanted is None:
            return None
        key = self._loose.matcher.key(wanted)
        if key in self._keys:
            return self._rows.under(digest(key))
        for _, similar in self._loose.matcher.pairs([key], self._keys):
            return self._rows.under(digest(similar))
        return None


@dataclass(slots=True)
class _Visit:
    """One row at one step, and what its pages have given so far."""

    step: Follow
    row: Row
    scope: Scope
    first: PageRequest
    chain: Chain | None = None
    candidates: _Candidates | None = None
    has_sent_rows: bool = False
    has_failed: bool = False
    records: int = 0
    # The smallest total that the site has stated.
    total: float | None = None

    def note_total(self, total: float) -> None:
        self.total = total if self.total is None else min(total, self.total)


class Follower:
    def __init__(
        self,
        dataflow: Dataflow,
        reporter: Reporter,
        evaluator: Evaluator,
        request_page: RequestPage,
        send_onward: SendOnward,
    ) -> None:
        self._dataflow = dataflow
        self._reporter = reporter
        self._evaluator = evaluator
        self._request_page = request_page
        # A next page loads while this one's rows go on, unless requests must go one at a time.
        self._prefetch = None if dataflow.is_sequential else request_page
        self._send_onward = send_onward

    def follow(self, step: Follow, row: Row, scope: Scope) -> Work:
        hop = step.hop
        has_page = hop.edge.source is None or source_page(hop, row.values) is not None
        if has_page and not self._evaluator.applies(hop, row.values):
            if step.if_nothing is not IfNothing.END:
                yield from self._pad_with_nulls(step, row, scope)
        elif prepared := scope.run.request_builder.build(hop, row.values):
            first = PageRequest(hop, prepared, step.take, row.values, row.values)
            yield from self._read_pages(self._begin_visit(step, first, row, scope))
        else:
            if has_page and step.if_nothing not in (IfNothing.END, IfNothing.END_ITERATION):
                self._reporter.count_missing_link(hop.node.name, row)
            yield from self.found_nothing(step, row, scope)

    def found_nothing(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        """Keeps the row with nulls, or drops it and says why."""
        if step.if_nothing is IfNothing.END:
            return
        name = next(hops((step,))).node.name
        if step.if_nothing is IfNothing.END_ITERATION:
            self._reporter.report.nodes[name].empty_iterations += 1
        elif isinstance(step, Follow) and step.drops_unmatched_rows:
            scope.lose(self._reporter.drop(f"no record of node {name} passed the filter"))
        elif step.if_nothing is IfNothing.DROP:
            scope.lose(self._reporter.drop(f"node {name} is required, and gave nothing"))
        elif step.if_nothing is IfNothing.KEEP or has_a_column(row):
            yield from self._pad_with_nulls(step, row, scope)
        else:
            reason = f"node {name} gave nothing, and no earlier page gave a column"
            scope.lose(self._reporter.drop_blank_row(reason))

    def _begin_visit(self, step: Follow, first: PageRequest, row: Row, scope: Scope) -> _Visit:
        visit = _Visit(step, row, scope, first)
        if step.next_page_loops:
            visit.chain = Chain(step, first, scope.run, self._evaluator, self._prefetch)
        if step.loose:
            visit.candidates = _Candidates(step.loose, scope.run.new_list())
        return visit

    def _read_pages(self, visit: _Visit) -> Work:
        """Waits for the first page and then for each next page, and sends on the rows of each."""
        upcoming: tuple[PageRequest, PendingFetch | None] | None = visit.first, None
        while upcoming:
            request, prefetched = upcoming
            pending = prefetched or self._request_page(visit.scope.run, request)
            yield pending
            if page := self._accept(visit, request, _outcome_for(request, pending)):
                yield from self._send_rows(visit, self._rows(visit, request, page))
            upcoming = visit.chain.next_request() if visit.chain else None
        yield from self._conclude(visit)

    def _accept(
        self, visit: _Visit, request: PageRequest, outcome: Extracted | Gone | Failure
    ) -> Extracted | None:
        """Takes note of an outcome. Returns it if it is a page whose records should give rows."""
        is_first = request is visit.first
        is_new = visit.chain is None or visit.chain.advance(request, outcome)
        if isinstance(outcome, Failure):
            visit.has_failed = True
            visit.scope.lose(self._reporter.failure(outcome, visit.row if is_first else None))
        if not isinstance(outcome, Extracted):
            return None
        # The empty page after a list's end may state a total of 0.
        if outcome.total is not None and (outcome.records or is_first):
            visit.note_total(outcome.total)
        if not is_new:
            return None
        visit.records += outcome.size
        return outcome

    def _send_rows(self, visit: _Visit, results: Iterator[tuple[Record, Row]]) -> Work:
        if visit.candidates:
            visit.candidates.add(results)
        elif (first := next(results, None)) is not None:
            visit.has_sent_rows = True
            rows = (row for _, row in itertools.chain([first], results))
            yield from self._send_onward(visit.step, rows, visit.scope)

    def _conclude(self, visit: _Visit) -> Work:
        if visit.chain:
            visit.chain.add_to_report(self._reporter.report, has_records=visit.records > 0)
        if visit.has_failed:
            return
        self._check_total(visit)
        best = visit.candidates.best_for(visit.row) if visit.candidates else None
        if best is not None:
            yield from self._send_onward(visit.step, best, visit.scope)
        elif not visit.has_sent_rows:
            yield from self.found_nothing(visit.step, visit.row, visit.scope)

    def _check_total(self, visit: _Visit) -> None:
        if visit.total is None or visit.records >= visit.total:
            return
        if visit.chain and visit.chain.has_reached_max:
            return
        name, url = visit.step.hop.node.name, visit.first.prepared.request.url
        visit.scope.lose(self._reporter.shortfall(name, url, visit.records, visit.total))

    def _pad_with_nulls(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        names = step.binds
        values = {**row.values, **dict.fromkeys(names)}
        sources = {**row.sources, **dict.fromkeys(names & self._dataflow.sourced)}
        return self._send_onward(step, [Row(values, sources)], scope)

    def _rows(self, visit: _Visit, request: PageRequest, page: Extracted) -> Iterator[tuple[Record, Row]]:
        """The visit's row, continued by each record that passes the filters and has something for it."""
        step, take, row_sources = visit.step, request.take, visit.row.sources
        base = {**request.base, page_of(step.hop.node.name): page.page}
        sourced = [(n, name) for n, name in take.binds if name in self._dataflow.sourced]
        data_fields = self._data_fields(step, take) if step.next_page_loops else ()
        for record in page.records:
            record_values, findings, _ = record
            if data_fields and None in findings and _lacks_all(record, data_fields):
                # It has only the next-page link, which a rule of its own found on a page with no data.
                continue
            values = base.copy()
            for n, name in take.binds:
                values[name] = record_values[n]
            if take.filters and not _passes_filters(record, take, values):
                continue
            sources = row_sources.copy()
            for n, name in sourced:
                sources[name] = None if findings[n] is None else (page.identity, findings[n], n)
            yield record, Row(values, sources)

    def _data_fields(self, step: Follow, take: Take) -> list[int]:
        """The fields that the row takes from the page's content, other than to reach the next page."""
        fields, next_links = step.hop.node.rule_set.fields, self._dataflow.next_links
        return [n for n, name in take.binds if name not in next_links and not fields[n].is_response_metadata]


def _outcome_for(request: PageRequest, pending: PendingFetch) -> Extracted | Gone | Failure:
    """The fetch's outcome, unless two chains share it though the server may mean another page for each."""
    if request.hop.may_keep_cursor and request.came_from != pending.came_from:
        sent = request.prepared.request
        return Failure(request.hop.node.name, sent.method, sent.url, _SHARED_CURSOR, FailureKind.REFUSED)
    assert pending.outcome is not None
    return pending.outcome


def _lacks_all(record: Record, fields: Iterable[int]) -> bool:
    return all(record.findings[n] is None for n in fields)


def _passes_filters(record: Record, take: Take, values: Mapping[str, Any]) -> bool:
    for n, wanted in take.filters:
        key = join_key(record.values[n])
        if key is None or key != join_key(fill(wanted, values)):
            return False
    return True
