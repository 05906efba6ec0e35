"""One parent row's chain of next pages.

Pages are taken in the order in which their links were found, whatever the order of the responses.
So "an earlier page" and `Max` mean the same on every run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.pagination.frontier import Frontier
from wndl_scrapy.engine.pagination.repeats import RepeatDetector
from wndl_scrapy.engine.report import Failure, Report
from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.rows import digest
from wndl_scrapy.engine.scope import InputRun, PendingFetch, RequestPage
from wndl_scrapy.engine.spill import SpillSet
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.model import Compute, Follow, NextPageLoop, page_of


class ChainEnd(StrEnum):
    """Why a chain ended, in the summary's words."""

    NO_LINK = "no next link"
    CONDITION = "a condition"
    VISITED = "a link already visited"
    NO_NEW_DATA = "no new data"
    NO_RECORD = "a page with no record"
    DEAD_LINK = "a dead link"
    FAILED = "a failed page"
    MAX = "Max, so the site has more"


class Chain:
    """Is told each page's outcome in turn, and says which page to read next."""

    def __init__(
        self,
        step: Follow,
        first: PageRequest,
        run: InputRun,
        evaluator: Evaluator,
        prefetch: RequestPage | None,
    ) -> None:
        self._step = step
        self._run = run
        self._evaluator = evaluator
        self._frontier = Frontier(step, run, prefetch)
        self._repeats = RepeatDetector(step.hop.node, run.new_set())
        self._visited = run.new_set()
        self._visited.add(digest(first.prepared))
        self._times_followed = Counter[NextPageLoop]()
        # The variables that requests for next pages are made of.
        self._link_variables = frozenset[str]().union(*(loop.reads for loop in step.next_page_loops))
        self._pages = self._records = 0
        self._ending = ChainEnd.NO_LINK
        # A last page may link to itself, and so does every page of a server that keeps a cursor.
        self._may_have_a_cursor = False

    @property
    def has_reached_max(self) -> bool:
        return self._ending is ChainEnd.MAX

    def next_request(self) -> tuple[PageRequest, PendingFetch | None] | None:
        """The page to read next, with its fetch if that has begun. None when the chain has ended."""
        return self._frontier.pop()

    def advance(self, request: PageRequest, outcome: Extracted | Gone | Failure) -> bool:
        """Returns whether the outcome is a page with something new. If so, its next pages are queued."""
        if not isinstance(outcome, Extracted):
            self._end(ChainEnd.DEAD_LINK if isinstance(outcome, Gone) else ChainEnd.FAILED)
            return False
        if not outcome.records:
            self._end(ChainEnd.NO_RECORD)
            return False
        link_fields = [n for n, name in request.take.binds if name in self._link_variables]
        if self._repeats.is_repeat(outcome.records, link_fields):
            self._end(ChainEnd.NO_NEW_DATA)
            return False
        self._pages += 1
        self._records += max(outcome.size, outcome.members or 0)
        # This is the ending unless a later page, or a link that is not followed, gives another.
        self._end(ChainEnd.NO_LINK)
        on_this_page = self._run.new_set()
        for record in _one_for_each_link(outcome.records, link_fields):
            for loop, onward in self._requests_from(record, outcome, request):
                self._queue(loop, onward, request, on_this_page)
        return True

    def add_to_report(self, report: Report, has_records: bool) -> None:
        name = self._step.hop.node.name
        if has_records:
            report.nodes[name].chains[self._ending.value] += 1
        if self.has_reached_max:
            report.has_reached_max = True
        if self._repeats.has_repeated_data:
            report.note(f"two pages of node {name} differ only in their links, so their rows come twice")
        if self._may_have_a_cursor:
            remedy = 'if the site keeps a cursor, write Stateful="true" to get the rest'
            report.note(f"the second page of node {name} is its own next page; {remedy}")

    def _end(self, ending: ChainEnd) -> None:
        """Pages may link to several others. The last ending is reported, unless one left pages unseen."""
        if self._ending not in (ChainEnd.FAILED, ChainEnd.MAX):
            self._ending = ending

    def _requests_from(
        self, record: Record, page: Extracted, current: PageRequest
    ) -> Iterator[tuple[NextPageLoop, PageRequest]]:
        """The requests that the step's next-page loops make of one record."""
        values = current.base.copy()
        for n, name in current.take.binds:
            values[name] = record.values[n]
        values[page_of(self._step.hop.node.name)] = page.page
        onward = None
        for loop in self._step.next_page_loops:
            is_needless_fallback = onward is not None and loop.hop.edge.is_fallback
            if loop.rank < current.rank or is_needless_fallback:
                continue
            onward = self._request_for(loop, values, current.base, page)
            if onward is not None:
                yield loop, onward

    def _queue(
        self, loop: NextPageLoop, onward: PageRequest, current: PageRequest, on_this_page: SpillSet
    ) -> None:
        """Queues a request, unless it has been made before or its loop has reached its Max."""
        # A server that keeps a cursor answers one request with a new page each time.
        visited = on_this_page if loop.hop.is_stateful else self._visited
        key = digest(onward.prepared)
        if visited.get(key) is not None:
            self._end(ChainEnd.VISITED)
            if self._pages == 2 and onward.prepared == current.prepared and not loop.hop.is_stateful:
                self._may_have_a_cursor = True
        elif self._times_followed[loop] == loop.max:
            self._end(ChainEnd.MAX)
        else:
            visited.add(key)
            self._times_followed[loop] += 1
            self._frontier.add(onward)

    def _request_for(
        self, loop: NextPageLoop, values: dict[str, Any], base: dict[str, Any], page: Extracted
    ) -> PageRequest | None:
        """None if the page has no link for this loop, or if a condition is false."""
        hop = loop.hop
        if counter := hop.edge.counter:
            so_far = self._records if counter.counts_records else self._pages
            variable = hop.arguments[counter.name].names[0]
            values = {**values, variable: counter.start + counter.step * so_far}
        elif _has_blank_cursor(loop, values):
            return None
        is_wanted = True
        for step in loop.before:
            if isinstance(step, Compute):
                computed = {step.variable: self._evaluator.value(step, values)}
                values, base = values | computed, base | computed
            elif is_wanted:
                is_wanted = self._evaluator.keeps(step, values)
        if not (is_wanted and self._evaluator.applies(hop, values)):
            self._end(ChainEnd.CONDITION)
            return None
        prepared = self._run.request_builder.build(hop, values)
        if prepared is None:
            return None
        return PageRequest(hop, prepared, loop.take, values, base, loop.rank, page.identity)


def _has_blank_cursor(loop: NextPageLoop, values: dict[str, Any]) -> bool:
    """Many APIs end with a cursor of `""`, and would answer it with the first page again."""
    reads = loop.hop.reads
    parts = [values.get(name) for _, name in loop.take.binds if name in reads]
    return bool(parts) and all(part == "" for part in parts)


def _one_for_each_link(records: Iterable[Record], link_fields: list[int]) -> Iterator[Record]:
    """A link that belongs to the page is repeated on every record, and is worked out only once."""
    seen = set()
    for record in records:
        findings = tuple([record.findings[n] for n in link_fields])
        if findings not in seen:
            seen.add(findings)
            yield record
