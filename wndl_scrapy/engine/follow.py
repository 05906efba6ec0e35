"""One row following one edge: its page, its next pages, and what becomes of it if they have nothing."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, FailureKind, Gone
from wndl_scrapy.engine.nesting import POSITION, placed
from wndl_scrapy.engine.pagination.reader import ListContext, ListReader, Results
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest, source_page
from wndl_scrapy.engine.rows import Row, as_text, digest, fill, has_a_column, join_key
from wndl_scrapy.engine.scope import Command, PendingFetch, RequestPage, Scope, Task, Work
from wndl_scrapy.engine.sitemaps import SitemapReader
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


class _Visit:
    """One row at one step, and what its pages have given so far."""

    __slots__ = ("_follower", "candidates", "first", "has_failed", "has_sent_rows", "row", "scope", "step")

    def __init__(self, follower: Follower, step: Follow, row: Row, scope: Scope, first: PageRequest) -> None:
        self._follower, self.step, self.row, self.scope, self.first = follower, step, row, scope, first
        self.candidates = _Candidates(step.loose, scope.run.new_list()) if step.loose else None
        self.has_sent_rows = self.has_failed = False

    def fetch(
        self, request: PageRequest, prefetched: PendingFetch | None = None
    ) -> Generator[Command, None, Extracted | Gone | Failure]:
        if self.scope.nested and self.scope.nested.is_too_large:
            return (yield from self._give_up(request, prefetched))
        pending = prefetched or self._follower.request_page(self.scope.run, request)
        yield pending
        outcome = _outcome_for(request, pending)
        if isinstance(outcome, Failure):
            self.has_failed = True
            loss = self._follower.reporter.failure(outcome, self.row if request is self.first else None)
            self.scope.lose(loss._replace(failure=outcome))
        return outcome

    def _give_up(
        self, request: PageRequest, prefetched: PendingFetch | None
    ) -> Generator[Command, None, Failure]:
        """Ends the visit with no further request. The Nest reports why."""
        if prefetched:
            yield prefetched
        self.has_failed = True
        method, url, *_ = request.prepared.request
        return Failure(request.hop.node.name, method, url, "its list is too long", FailureKind.LEFT_OUT)

    def rows(self, request: PageRequest, page: Extracted) -> Results:
        results = self._follower.rows(self.step, self.row, request, page)
        return _in_page_order(results, self.row, request) if self.scope.nested else results

    def send(self, results: Results) -> Work:
        if self.candidates:
            self.candidates.add(results)
        elif (first := next(results, None)) is not None:
            self.has_sent_rows = True
            rows = (row for _, row in itertools.chain([first], results))
            yield from self._follower.send_onward(self.step, rows, self.scope)


class Follower:
    def __init__(
        self,
        dataflow: Dataflow,
        reporter: Reporter,
        evaluator: Evaluator,
        lists: ListContext,
        request_page: RequestPage,
        send_onward: SendOnward,
    ) -> None:
        self._dataflow = dataflow
        self.reporter = reporter
        self._evaluator = evaluator
        self._lists = lists
        self.request_page = request_page
        # A next page loads while this one's rows go on, unless requests must go one at a time.
        self._prefetch = None if dataflow.is_sequential else request_page
        self.send_onward = send_onward

    def follow(self, step: Follow, row: Row, scope: Scope) -> Work:
        hop = step.first_hop
        has_page = hop.edge.source is None or source_page(hop, row.values) is not None
        if has_page and not self._evaluator.applies(hop, row.values):
            if step.if_nothing is not IfNothing.END:
                yield from self._pad_with_nulls(step, row, scope)
        elif prepared := scope.run.request_builder.build(hop, row.values):
            first = PageRequest(hop, prepared, step.take, row.values, row.values)
            visit = _Visit(self, step, row, scope, first)
            yield from self._read_listed(visit) if step.sitemap else self._read(visit)
            yield from self._conclude(visit)
        else:
            if has_page and step.if_nothing not in (IfNothing.END, IfNothing.END_ITERATION):
                self.reporter.count_missing_link(hop.node.name, row)
            yield from self.found_nothing(step, row, scope)

    def found_nothing(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        """Keeps the row with nulls, or drops it and says why."""
        if step.if_nothing in (IfNothing.END, IfNothing.END_OBJECT):
            return
        name = next(hops((step,))).node.name
        if step.if_nothing is IfNothing.END_ITERATION:
            self.reporter.report.nodes[name].empty_iterations += 1
        elif isinstance(step, Follow) and step.drops_unmatched_rows:
            scope.lose(self.reporter.drop(f"no record of node {name} passed the filter"))
        elif step.if_nothing is IfNothing.DROP:
            scope.lose(self.reporter.drop(f"node {name} is required, and gave nothing"))
        elif step.if_nothing is IfNothing.KEEP or has_a_column(row):
            yield from self._pad_with_nulls(step, row, scope)
        else:
            reason = f"node {name} gave nothing, and no earlier page gave a column"
            scope.lose(self.reporter.drop_blank_row(reason))

    def _read_listed(self, visit: _Visit) -> Work:
        """Sends on the rows of each page that the step's sitemaps list. Each page is a task of its own."""
        step, pages, numbers = visit.step, Scope(visit.scope.run), itertools.count()

        def read_one(request: PageRequest) -> Work:
            own = _Visit(self, step, placed(visit.row, next(numbers)), visit.scope, request)
            own.candidates = visit.candidates
            yield from self._read(own)
            visit.has_failed |= own.has_failed
            visit.has_sent_rows |= own.has_sent_rows

        def begin(request: PageRequest) -> Work:
            yield Task(read_one(request), pages)

        reader = SitemapReader(
            step, visit.row, visit.scope, self.reporter, self._evaluator, visit.fetch, begin
        )
        yield from reader.read(visit.first.prepared)
        yield pages
        visit.has_failed |= reader.has_failed

    def _read(self, visit: _Visit) -> Work:
        """Sends on the rows of a page, or of a list's pages."""
        step, scope = visit.step, visit.scope
        if step.next_page_loops:
            scope.run.chains[step.hop.step] += 1
            yield from ListReader(visit, self._lists, self.reporter, self._evaluator, self._prefetch).read()
        elif isinstance(page := (yield from visit.fetch(visit.first)), Extracted):
            yield from visit.send(visit.rows(visit.first, page))
            if page.total is not None and page.size < page.total:
                url = visit.first.prepared.request.url
                scope.lose(self.reporter.shortfall(step.hop.node.name, url, page.size, page.total))

    def _conclude(self, visit: _Visit) -> Work:
        step, scope = visit.step, visit.scope
        if visit.has_failed:
            return
        best = visit.candidates.best_for(visit.row) if visit.candidates else None
        if best is not None:
            yield from self.send_onward(step, best, scope)
        elif not visit.has_sent_rows:
            yield from self.found_nothing(step, visit.row, scope)

    def _pad_with_nulls(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        names = step.binds
        values = {**row.values, **dict.fromkeys(names)}
        sources = {**row.sources, **dict.fromkeys(names & self._dataflow.sourced)}
        return self.send_onward(step, [Row(values, sources)], scope)

    def rows(self, step: Follow, row: Row, request: PageRequest, page: Extracted) -> Results:
        """The row, continued by each record that passes the filters and has something for it."""
        take, row_sources = request.take, row.sources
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


def _in_page_order(results: Results, parent: Row, request: PageRequest) -> Results:
    """Gives each new row its position in a Nest. What a later reading finds has mostly come to its page's head."""
    page = parent.values[POSITION].then(request.page_number, -request.reading)
    for record, row in results:
        row.values[POSITION] = page.then(*(-1 if finding is None else finding for finding in record.findings))
        yield record, row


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
