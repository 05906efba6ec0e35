"""One parent row's chain of next pages.

Pages are taken in the order in which their links were found, whatever the order of the responses.
So "an earlier page" and `Max` mean the same on every run.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from typing import Any, TypeAlias

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted
from wndl_scrapy.engine.pagination.frontier import Frontier
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.scope import InputRun, PendingFetch, RequestPage
from wndl_scrapy.extract.rule import LinkValue
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.model import Compute, Follow, NextPageLoop, page_of
from wndl_scrapy.web.request import Link

_Onward: TypeAlias = tuple[NextPageLoop, PageRequest]


class ChainEnd(StrEnum):
    """Why a chain ended, in the summary's words."""

    NO_LINK = "no next link"
    CONDITION = "a condition"
    VISITED = "a link already visited"
    NO_NEW_DATA = "no new data"
    NO_RECORD = "a page with no record"
    DEAD_LINK = "a dead link"
    FAILED = "a failed page"
    TOTAL = "its Total"
    MAX = "Max, so the site has more"


class Chain:
    """Is told each page's outcome in turn, and says which page to read next."""

    # So many empty pages in a row are passed over, if each names a next one.
    MOST_EMPTY_PAGES = 3

    def __init__(
        self,
        step: Follow,
        first: PageRequest,
        run: InputRun,
        evaluator: Evaluator,
        prefetch: RequestPage | None,
        readings: Iterator[int],
    ) -> None:
        """`readings` gives a number to each request that is made again on purpose."""
        self._step = step
        self._run = run
        self._evaluator = evaluator
        self._reading, self._readings = first.reading, readings
        self._frontier = Frontier(step, run, prefetch)
        self._visited = run.new_set()
        self._visited.add(first.prepared.key)
        self._times_followed = Counter[NextPageLoop]()
        # The variables that requests for next pages are made of.
        self._link_variables = frozenset[str]().union(*(loop.reads for loop in step.next_page_loops))
        self._pages = self._records = 0
        self._queued = 1
        self.ending = ChainEnd.NO_LINK
        # The empty page at which the chain stopped following them.
        self.abandoned_at: Extracted | None = None

    @property
    def has_reached_max(self) -> bool:
        return self.ending is ChainEnd.MAX

    @property
    def has_failed(self) -> bool:
        return self.ending is ChainEnd.FAILED

    def next_request(self) -> tuple[PageRequest, PendingFetch | None] | None:
        """The page to read next, with its fetch if that has begun. None when the chain has ended."""
        return self._frontier.pop()

    def link_fields(self, request: PageRequest) -> list[int]:
        return [n for n, name in request.take.binds if name in self._link_variables]

    def link_names(self) -> list[str]:
        """The fields that lead on, unless the script says that they may be missing."""
        fields = self._step.hop.node.rule_set.fields
        leading = [fields[n] for n, name in self._step.take.binds if name in self._link_variables]
        return [field.name for field in leading if not field.is_optional]

    def advance(self, request: PageRequest, page: Extracted, has_met_total: bool) -> None:
        """Queues the next pages of a page with new records."""
        self._pages += 1
        self._records += max(page.size, page.members or 0)
        # This is the ending unless a later page, or a link that is not followed, gives another.
        self.end(ChainEnd.NO_LINK)
        onward = self._onward(page.records, page, request)
        if has_met_total:
            onward = self._without_counters(onward)
        self._queue_all(onward, request)

    def pass_over(self, request: PageRequest, page: Extracted) -> None:
        """Queues the pages that a page with no record names. A Counter goes on only if the site says so."""
        self._pages += 1
        self._records += page.members or 0
        records = page.records or ([page.onward] if page.onward else [])
        if not records and page.sign_of_more:
            nulls = (None,) * len(self._step.hop.node.rule_set.fields)
            records = [Record(nulls, nulls)]
        named = (
            each
            for each in self._onward(records, page, request)
            if page.sign_of_more or not each[0].hop.edge.counter
        )
        first_two = list(itertools.islice(named, 2))
        self.end(ChainEnd.NO_RECORD)
        if len(first_two) != 1:
            # A page with several links is an index of a site, which need have no record.
            self._queue_all(itertools.chain(first_two, named), request)
        elif (
            not first_two[0][0].hop.is_stateful
            and self._visited.get(first_two[0][1].prepared.key) is not None
        ):
            return
        elif request.empty_pages == self.MOST_EMPTY_PAGES:
            self.abandoned_at = replace(page, records=())
        else:
            loop, onward = first_two[0]
            self._queue_all(iter([(loop, onward._replace(empty_pages=request.empty_pages + 1))]), request)

    def add_to_report(self, report: Report) -> None:
        report.nodes[self._step.hop.node.name].chains[self.ending.value] += 1
        if self.has_reached_max:
            report.has_reached_max = True

    def end(self, ending: ChainEnd) -> None:
        """Pages may link to several others. The last ending is reported, unless one left pages unseen."""
        if self.ending is not ChainEnd.FAILED and (
            self.ending is not ChainEnd.MAX or ending is ChainEnd.FAILED
        ):
            self.ending = ending

    def _onward(self, records: Iterable[Record], page: Extracted, request: PageRequest) -> Iterator[_Onward]:
        """The distinct requests that a page leads to."""
        on_this_page = self._run.new_set()
        for record in _one_for_each_link(records, self.link_fields(request)):
            for loop, onward in self._requests_from(record, page, request):
                if on_this_page.add(b"%d %b" % (id(loop), onward.prepared.key)):
                    yield loop, onward

    def _without_counters(self, requests: Iterator[_Onward]) -> Iterator[_Onward]:
        for loop, onward in requests:
            if loop.hop.edge.counter:
                self.end(ChainEnd.TOTAL)
            else:
                yield loop, onward

    def _queue_all(self, requests: Iterator[_Onward], current: PageRequest) -> None:
        first_two = list(itertools.islice(requests, 2))
        if len(first_two) == 1 and _may_move_a_cursor(first_two[0][1], current):
            loop, onward = first_two[0]
            self._follow(loop, onward._replace(reading=next(self._readings), moves_cursor=True))
            return
        # A server that keeps a cursor answers one request with a new page each time.
        on_this_page = self._run.new_set()
        for loop, onward in itertools.chain(first_two, requests):
            visited, key = on_this_page if loop.hop.is_stateful else self._visited, onward.prepared.key
            if visited.get(key) is not None:
                self.end(ChainEnd.VISITED)
            elif self._follow(loop, onward._replace(reading=self._reading)):
                visited.add(key)

    def _follow(self, loop: NextPageLoop, onward: PageRequest) -> bool:
        """Queues a request, unless its loop has reached its Max."""
        if self._times_followed[loop] == loop.max:
            self.end(ChainEnd.MAX)
            return False
        self._times_followed[loop] += 1
        self._queued += 1
        self._frontier.add(onward._replace(page_number=self._queued))
        return True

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
            self.end(ChainEnd.CONDITION)
            return None
        prepared = self._run.request_builder.build(hop, values)
        if prepared is None:
            return None
        return PageRequest(hop, prepared, loop.take, values, base, loop.rank, page.identity)


def _may_move_a_cursor(onward: PageRequest, current: PageRequest) -> bool:
    """A last page may link to itself, and so does every page of a server that keeps a cursor."""
    hop = onward.hop
    if not hop.may_keep_cursor or hop.edge.counter or onward.prepared.key != current.prepared.key:
        return False
    values = (onward.values.get(name) for name in hop.reads)
    links = (value.target for value in values if isinstance(value, LinkValue))
    return not any(isinstance(link, Link) and link.href.strip().startswith("#") for link in links)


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
