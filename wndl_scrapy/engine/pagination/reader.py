"""Reading one parent row's list to its end, and proving that it was whole.

`Chain` says which page comes next. This module decides what each page gives: it leaves out the records that came
before, sees that a list has moved, and then reads it again for the records that it has missed.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.pagination.chain import Chain, ChainEnd
from wndl_scrapy.engine.pagination.endings import EndingCheck
from wndl_scrapy.engine.pagination.given_records import GivenRecords
from wndl_scrapy.engine.pagination.list_page import ListPage
from wndl_scrapy.engine.pagination.movement import ends_elsewhere, is_unmoved, newcomers, overlap
from wndl_scrapy.engine.pagination.repeats import RepeatDetector, is_copy, lasting_part
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.scope import Command, PendingFetch, RequestPage, Scope, Work
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.dataflow import binds
from wndl_scrapy.plan.model import Follow, Hop, Plan, walk

_MOST_READINGS = 3

_T = TypeVar("_T")
_Steps: TypeAlias = Generator[Command, None, _T]
Results: TypeAlias = Iterator[tuple[Record, Row]]


@dataclass(frozen=True)
class ListContext:
    """What every list of a run needs to know."""

    plan: Plan
    roles: Mapping[str, NodeRoles]
    # The hops that send a password, and so are never made again to check a list.
    senders: Collection[Hop]

    def key_fields(self, step: Follow) -> list[int]:
        """The fields of the step's records that make up the Key. There are none if a later page gives a part of it."""
        variables = {self.plan.columns[heading] for heading in self.plan.keys}
        if not variables:
            return []
        later = itertools.dropwhile(lambda other: other is not step, walk(self.plan.steps))
        if variables & (binds(tuple(later)) - step.binds):
            return []
        return [
            n
            for n, name in step.take.binds
            if name in variables and n in self.roles[step.hop.node.name].listed
        ]


class ListVisit(Protocol):
    """The row whose list is being read."""

    step: Follow
    scope: Scope
    first: PageRequest

    def fetch(
        self, request: PageRequest, prefetched: PendingFetch | None = None
    ) -> _Steps[Extracted | Gone | Failure]:
        """Waits for a page. A failure is reported."""

    def rows(self, request: PageRequest, page: Extracted) -> Results: ...

    def send(self, results: Results) -> Work: ...


class ListReader:
    def __init__(
        self,
        visit: ListVisit,
        context: ListContext,
        reporter: Reporter,
        evaluator: Evaluator,
        prefetch: RequestPage | None,
    ) -> None:
        self._visit, self._reporter = visit, reporter
        step, run = visit.step, visit.scope.run
        self._roles, self._key = context.roles[step.hop.node.name], context.key_fields(step)
        self._node_report = reporter.report.nodes[step.hop.node.name]
        self._may_read_again = not (step.hop.is_stateful or step.hop in context.senders)
        self._readings = itertools.count(1)
        self._evaluator, self._prefetch = evaluator, prefetch
        self._given = GivenRecords(run, counts_identities=step.hop.node.total is not None)
        self._endings = EndingCheck(step, visit.scope, reporter)
        # The rows of the records that came again, in case a later page shows that records have no identity.
        self._withheld: SpillList[tuple[Record, Row]] = run.new_list()
        self._repeats = 0
        self._has_stray_repeats = self._may_have_new_order = False
        # The records that every page so far has had.
        self._pinned: set[int] = set()
        # A list's pages may overlap by design, as when a cursor includes its own record.
        self._usual_overlap = 0
        self._has_total_for_each_page = False
        self._begin(visit.first, 1)

    def _begin(self, first: PageRequest, number: int) -> None:
        self._start, self._number = first, number
        step, run = self._visit.step, self._visit.scope.run
        self._chain = Chain(step, first, run, self._evaluator, self._prefetch, self._readings)
        self._detector = RepeatDetector(self._roles.node, run.new_set())
        self._first: ListPage | None = None
        self._before: ListPage | None = None
        # A page that may be the last one over again waits for the next, with the records that it kept.
        self._doubted: tuple[ListPage, frozenset[int]] | None = None
        self._has_moved = False

    def read(self) -> Work:
        while True:
            yield from self._read_chain()
            is_short = self._repeats > 0 and self._endings.is_short(self._given.distinct, self._chain)
            if self._may_have_new_order and not (self._has_moved or is_short):
                self._has_moved = yield from self._has_first_page_moved()
            is_worth_it = self._has_moved or (is_short and self._number == 1)
            if not (is_worth_it and self._may_begin_again()):
                break
            self._given.begin_again()
            self._begin(self._visit.first._replace(reading=next(self._readings)), self._number + 1)
        yield from self._conclude()

    def _has_first_page_moved(self) -> _Steps[bool]:
        """A record that came twice may be listed twice, or the order may have changed and so hidden another."""
        first, names_of = self._first, self._given.names_of
        is_in_question = self._given.identity is not None and not self._chain.has_failed
        if first is None or not (is_in_question and self._may_read_again):
            return False
        again = yield from self._read_again(first)
        return again is not None and ends_elsewhere(names_of(first), names_of(again))

    def _may_begin_again(self) -> bool:
        return self._may_read_again and self._number < _MOST_READINGS and not self._chain.has_failed

    def _read_chain(self) -> Work:
        upcoming: tuple[PageRequest, PendingFetch | None] | None = self._start, None
        while upcoming and not (self._has_moved and self._may_begin_again()):
            request = upcoming[0]
            outcome = yield from self._visit.fetch(*upcoming)
            if isinstance(outcome, Extracted):
                yield from self._take(self._page(request, outcome))
            else:
                self._chain.end(ChainEnd.DEAD_LINK if isinstance(outcome, Gone) else ChainEnd.FAILED)
            upcoming = self._chain.next_request()
        if not self._has_moved or not self._may_begin_again():
            yield from self._give_doubted()

    def _page(self, request: PageRequest, outcome: Extracted) -> ListPage:
        page = ListPage(request, outcome, self._roles, self._key)
        self._given.see(page)
        return page

    def _take(self, page: ListPage) -> Work:
        if page.request.moves_cursor and self._before and not self._is_turned_by_a_cursor(page, self._before):
            return
        self._endings.note_total(page)
        shifted = yield from self._check_movement(page)
        if self._has_moved and self._may_begin_again():
            return
        if not page.has_record:
            yield from self._take_empty(page)
        elif shifted or not self._is_repeat(page):
            yield from self._take_new(page, shifted)
        else:
            yield from self._take_repeat(page)

    def _take_empty(self, page: ListPage) -> Work:
        self._chain.pass_over(page.request, page.outcome)
        if page.outcome.records and not page.request.page_number > 1:
            yield from self._visit.send(self._visit.rows(page.request, page.outcome))

    def _is_repeat(self, page: ListPage) -> bool:
        if self._detector.is_repeat(page, self._chain.link_fields(page.request)):
            return True
        if self._first is None or self._before is None or page.request.hop.is_stateful:
            return False
        if is_copy(page, self._before) or is_copy(page, self._first):
            return True
        return self._doubted is not None and self._doubted[1] == lasting_part(self._before, page, self._first)

    def _take_repeat(self, page: ListPage) -> Work:
        assert self._first is not None
        assert self._before is not None
        if self._endings.was_sent_back(page, self._first, self._before, self._given.distinct):
            again = yield from self._read_again(page)
            if again and again.has_record and not is_copy(again, page) and not self._is_repeat(again):
                yield from self._take_new(again, range(0))
                return
            self._endings.report_sent_back(page)
        if self._doubted and self._doubted[1] <= set(page.data_marks):
            self._doubted = None
        self._endings.note_repeat(page, self._first)
        self._chain.end(ChainEnd.NO_NEW_DATA)

    def _take_new(self, page: ListPage, shifted: range) -> Work:
        yield from self._give_doubted()
        first, before = self._first or page, self._before
        lasting = (
            lasting_part(before, page, first)
            if before and not (shifted or page.request.hop.is_stateful)
            else None
        )
        self._first, self._before = first, page
        positions = [n for n in range(len(page)) if n not in shifted] if shifted else range(len(page))
        self._repeats += len(shifted) * (self._number == 1)
        rows = None if lasting else self._admit(page, positions)
        self._chain.advance(
            page.request, page.outcome, self._endings.has_met_total(self._given.distinct, page, first)
        )
        if rows:
            yield from self._visit.send(rows)
        elif lasting:
            self._doubted = page, lasting

    def _give_doubted(self) -> Work:
        if self._doubted:
            (page, _), self._doubted = self._doubted, None
            yield from self._visit.send(self._admit(page, range(len(page))))

    def _admit(self, page: ListPage, positions: Sequence[int]) -> Results:
        """The rows of those of the entries that have not been given before."""
        request = page.request
        new, repeats = self._given.admit(page, positions)
        self._endings.note_given(page)
        if request.reading and new:
            self._reporter.count_page(request.hop, page.only(set(new)))
        if repeats and self._number == 1:
            self._withhold(page, repeats)
        self._pinned = set(page.marks) if page is self._first else self._pinned.intersection(page.marks)
        return self._visit.rows(request, page.outcome if len(new) == len(page) else page.only(set(new)))

    def _withhold(self, page: ListPage, repeats: Sequence[int]) -> None:
        self._repeats += len(repeats)
        for result in self._visit.rows(page.request, page.only(set(repeats))):
            self._withheld.add(result)
        marks = {page.marks[n] for n in repeats if n >= self._usual_overlap}
        self._may_have_new_order |= not marks <= self._pinned
        # The first page may feature a record that comes again in its own place.
        self._has_stray_repeats |= not marks.issubset(self._first.marks if self._first else ())

    def _is_turned_by_a_cursor(self, page: ListPage, before: ListPage) -> bool:
        """For the answer to a request that was made twice in a row: whether to go on with it."""
        if not page.has_record or not differs_wholly(page, before, self._given):
            self._chain.end(ChainEnd.VISITED)
            return False
        if self._endings.may_follow_cursor(page, before):
            self._may_read_again = False
            return True
        self._chain.end(ChainEnd.FAILED)
        return False

    def _check_movement(self, page: ListPage) -> _Steps[range]:
        """Returns the positions of the records that were pushed on from the page before, and so have been given."""
        before, names_of = self._before, self._given.names_of
        if before is None or self._has_moved:
            return range(0)
        shared = self._suspect_overlap(page, before)
        if not shared and (
            self._has_total_for_each_page or not self._endings.has_changed_total(page, before)
        ):
            return range(0)
        if not self._may_read_again:
            self._endings.note_unchecked_move()
            return range(0)
        again = yield from self._read_again(before)
        if again is None:
            return range(0)
        is_still = again.outcome.total in (before.outcome.total, page.outcome.total) or not again.has_record
        if is_still and is_unmoved(names_of(before), names_of(again)):
            self._has_moved = not (yield from self._confirm_in_place(page, before, again, len(shared)))
            return range(0)
        if shared and is_still and (yield from self._catch_up(len(shared), again, page)):
            return shared
        self._has_moved = True
        return range(0)

    def _confirm_in_place(
        self, page: ListPage, before: ListPage, again: ListPage, shared: int
    ) -> _Steps[bool]:
        """The page before is as it was. If the list has shrunk, though, one change may have hidden another."""
        is_usual = self._given.identity is not None or len(set(before.marks)) < len(before)
        self._usual_overlap = shared if is_usual else 0
        old, new = before.outcome.total, page.outcome.total
        if old is None or new is None or (old <= new and again.outcome.total == new):
            return True
        second = yield from self._read_again(page)
        if second is None:
            return True
        # Some sites state what is left of the list, which differs from page to page.
        self._has_total_for_each_page = again.outcome.total == old and second.outcome.total == new
        return is_unmoved(self._given.names_of(page), self._given.names_of(second))

    def _suspect_overlap(self, page: ListPage, before: ListPage) -> range:
        assert self._first is not None
        shared = overlap(self._given.names_of(before), self._given.names_of(page))
        # Many sites answer any later number with their last page, which is often their first or a short one.
        is_only_page = before is self._first and page.request.hop.edge.counter is not None
        is_short = len(before) == 1 or len(before) < len(self._first)
        is_past_the_end = len(shared) == len(before) and (is_only_page or is_short)
        return range(0) if is_past_the_end or len(shared) == self._usual_overlap else shared

    def _catch_up(self, shift: int, again: ListPage, page: ListPage) -> _Steps[bool]:
        """A list mostly moves because records come to its head. If those explain the shift, they are given."""
        assert self._first is not None
        head = again if self._before is self._first else (yield from self._read_again(self._first))
        if head is None or head.outcome.total != page.outcome.total:
            return False
        arrivals = newcomers(self._given.names_of(self._first), self._given.names_of(head))
        is_safe = self._given.identity is not None or self._endings.has_grown_by(shift, head, self._first)
        if len(arrivals) != shift or not is_safe or shift == len(head):
            return False
        yield from self._give_doubted()
        self._first = head
        yield from self._visit.send(self._admit(head, arrivals))
        return True

    def _read_again(self, page: ListPage) -> _Steps[ListPage | None]:
        """None if that fails. A page that has gone counts as empty."""
        request = page.request._replace(reading=next(self._readings))
        outcome = yield from self._visit.fetch(request)
        if isinstance(outcome, Failure):
            self._chain.end(ChainEnd.FAILED)
            return None
        return self._page(request, outcome if isinstance(outcome, Extracted) else page.only(()))

    def _conclude(self) -> Work:
        if self._withheld and self._given.identity is None:
            self._given.add_released(len(self._withheld))
            self._repeats, self._has_stray_repeats = self._repeats - len(self._withheld), False
            yield from self._visit.send(iter(self._withheld))
        self._node_report.repeats += max(0, self._repeats)
        if self._first:
            self._chain.add_to_report(self._reporter.report)
        unmet = self._given.unmet if self._given.identity is None else 0
        self._endings.conclude(
            self._chain,
            self._visit.first.prepared.request.url,
            self._given.distinct,
            has_moved=self._has_moved,
            unmet=unmet,
            has_stray_repeats=self._has_stray_repeats,
        )


def differs_wholly(page: ListPage, before: ListPage, given: GivenRecords) -> bool:
    """Whether a page has mostly other records than one that was just read. Counters on a page may change."""
    old, new = set(given.names_of(before)), given.names_of(page)
    if 2 * sum(name not in old for name in new) <= len(new) or is_copy(page, before):
        return False
    old_columns, new_columns = (
        each.columns(list(itertools.islice(each.entries(), 100))) for each in (before, page)
    )
    for n, column in new_columns.items():
        texts = [text for text in column.data or () if text and not text.isdigit()]
        if column.data == old_columns[n].data and len(set(texts)) == len(column.data or ()) > 1:
            return False
    return True
