"""Holding the way that a list ended against what the site said of it: its Total, and its signs of more."""

from __future__ import annotations

from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.engine.pagination.chain import Chain, ChainEnd
from wndl_scrapy.engine.pagination.list_page import ListPage
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.scope import Scope
from wndl_scrapy.engine.verdicts.evidence import destination_of
from wndl_scrapy.plan.model import Follow

# A server's cursor is followed this far without Stateful, in case its pages only differ by chance.
_LONGEST_UNDECLARED_CURSOR = 1000
_CURSOR = (
    "the next link repeats the request just made, and gave other records, so the server keeps a cursor; "
    'write Stateful="true" on the Map, or "false" if it does not'
)


class EndingCheck:
    def __init__(self, step: Follow, scope: Scope, reporter: Reporter) -> None:
        self._step, self._scope, self._reporter = step, scope, reporter
        self._name = step.hop.node.name
        self._node_report = reporter.report.nodes[self._name]
        self._smallest_total: float | None = None
        self._largest_total = 0.0
        self._must_reach_largest_total = False
        self._pages = 0
        # What the first page says of there being more.
        self._sign_of_more: str | None = None
        # The latest page, if it is not the first and says that there is more.
        self._unfinished_at: str | None = None
        self._follows_cursor = False

    def note_total(self, page: ListPage) -> None:
        total = page.outcome.total
        # The empty page after a list's end may state a total of 0.
        if total is not None and (page.has_record or page.request.page_number == 1):
            self._smallest_total = total if self._smallest_total is None else min(total, self._smallest_total)
            self._largest_total = max(total, self._largest_total)

    def note_given(self, page: ListPage) -> None:
        if page.request.page_number == 1:
            self._sign_of_more = page.outcome.sign_of_more
        else:
            self._pages += 1
            self._unfinished_at = page.outcome.page.url if page.outcome.sign_of_more else None
            self._node_report.has_turned_a_page = True

    def note_repeat(self, page: ListPage, first: ListPage) -> None:
        """A next link to a new address says that there is more, unlike a pager's link to its first page."""
        hop, url = page.request.hop, page.request.prepared.request.url
        if self._pages or hop.edge.counter or url == first.request.prepared.request.url:
            return
        from wndl_scrapy.heuristics.pagination.more import is_address_of_a_first_page

        if not (first.is_joined_to_a_pager or is_address_of_a_first_page(url)):
            self._sign_of_more = self._sign_of_more or f"has a next link, and {url} gives the same records"

    def note_unchecked_move(self) -> None:
        self._must_reach_largest_total = True

    def has_changed_total(self, page: ListPage, before: ListPage) -> bool:
        old, new = before.outcome.total, page.outcome.total
        return old is not None and new is not None and old != new and (page.has_record or new > 0)

    def has_grown_by(self, count: int, new: ListPage, old: ListPage) -> bool:
        """True if the site states no total."""
        totals = new.outcome.total, old.outcome.total
        return totals[0] is None or totals[1] is None or totals[0] - totals[1] == count

    def has_met_total(self, records: int, page: ListPage, first: ListPage) -> bool:
        """More records than the total suggest that it counts something else, unless the last page is short."""
        if self._smallest_total is None:
            return False
        return records == self._largest_total or (records > self._largest_total and len(page) < len(first))

    def is_short(self, records: int, chain: Chain) -> bool:
        return not chain.has_reached_max and records < self._needed()

    def was_sent_back(self, page: ListPage, first: ListPage, before: ListPage, records: int) -> bool:
        """Whether the site's own link, on a full page, was redirected to an earlier page than that."""
        request = page.request
        if request.hop.edge.counter or request.hop.is_stateful or page.is_joined_to_a_pager:
            return False
        if before is first or len(before) < len(first) or page.data_marks == before.data_marks:
            return False
        is_redirected = destination_of(request.prepared.request.url, page.outcome.page.url) is not None
        is_redirected |= page.outcome.page.url == first.outcome.page.url != request.prepared.request.url
        return is_redirected and not 0 < self._largest_total <= records

    def report_sent_back(self, page: ListPage) -> None:
        asked, url = page.request.prepared.request.url, page.outcome.page.url
        self._fail(f"lost its place: page {page.request.page_number} ({asked}) was redirected back to {url}")

    def may_follow_cursor(self, page: ListPage, before: ListPage) -> bool:
        """It is safe if no other chain shares the cursor, and no request for it was made twice. If not, it fails."""
        is_alone = self._scope.run.chains[self._step.hop.step] == 1
        began_at_once = self._follows_cursor or (
            page.request.page_number <= 3 and not before.outcome.was_retried
        )
        self._follows_cursor = (
            is_alone and began_at_once and page.request.page_number <= _LONGEST_UNDECLARED_CURSOR
        )
        if self._follows_cursor:
            self._reporter.report.note(
                f'the server of node {self._name} keeps a cursor; write Stateful="true" on the Map'
            )
        else:
            method, url, *_ = page.request.prepared.request
            self._scope.lose(
                self._reporter.failure(Failure(self._name, method, url, _CURSOR, FailureKind.REFUSED), None)
            )
        return self._follows_cursor

    def conclude(
        self, chain: Chain, url: str, records: int, *, has_moved: bool, unmet: int, has_stray_repeats: bool
    ) -> None:
        """`unmet` records with no identity were given in one reading, and not met in the last."""
        if chain.has_failed:
            return
        is_proved_whole = 0 < self._largest_total <= records
        removed = self._largest_total - (self._smallest_total or 0)
        if self.is_short(records, chain):
            self._scope.lose(self._reporter.shortfall(self._name, url, records, self._needed()))
            return
        if has_moved and not is_proved_whole:
            self._fail(f"has a list that moved each time it was read, so records may be missing: {url}")
        elif unmet > removed and not chain.has_reached_max:
            self._fail(
                f"has a list that changed while it was read, so records may come twice: {url}; add a <Key>"
            )
        elif has_stray_repeats and not is_proved_whole:
            self._doubt(
                "gave some records on two pages, so its order may be unstable and others may be missing"
            )
        if not is_proved_whole:
            self._check_ending(chain, url)

    def _check_ending(self, chain: Chain, url: str) -> None:
        if chain.abandoned_at:
            what = f"gave up after {chain.MOST_EMPTY_PAGES + 1} empty pages in a row"
            if chain.abandoned_at.sign_of_more:
                self._fail(f"{what}, though {chain.abandoned_at.page.url} says that there is more")
            else:
                self._doubt(f"{what}, though they name a next page")
        if self._unfinished_at and chain.ending is ChainEnd.NO_LINK and (fields := chain.link_names()):
            self._fail(
                f"has a list that stops at {self._unfinished_at}, which says that there is more but names no "
                f'next page; write Optional="true" on the field {" or ".join(fields)} if the list does end there'
            )
        if self._pages or not self._sign_of_more:
            return
        by_counter = any(loop.hop.edge.counter for loop in self._step.next_page_loops)
        if chain.ending is ChainEnd.NO_LINK:
            fields = chain.link_names()
            remedy = (
                f'mend the field {" or ".join(fields)}, or write Optional="true" on it if one page is enough'
            )
            if fields:
                self._note_stuck(f"though {url} {self._sign_of_more}; {remedy}")
        elif chain.ending in (ChainEnd.NO_NEW_DATA, ChainEnd.VISITED) or (
            by_counter and chain.ending is ChainEnd.DEAD_LINK
        ):
            self._note_stuck(f"though {url} {self._sign_of_more}; check the edge to its next pages")

    def _needed(self) -> float:
        return self._largest_total if self._must_reach_largest_total else self._smallest_total or 0

    def _note_stuck(self, text: str) -> None:
        """It counts only if no list of the node gets further. Of several, the same one is named on every run."""
        self._node_report.stuck_list = min(text, self._node_report.stuck_list or text)
        if self._scope.nested:
            self._scope.nested.stuck_nodes.add(self._name)

    def _fail(self, what: str) -> None:
        self._scope.lose(self._reporter.broken_list(f"node {self._name} {what}"))

    def _doubt(self, what: str) -> None:
        """Inside a Nest it is a failure, since the parent is held back."""
        doubts, text = self._reporter.report.doubts, f"node {self._name} {what}"
        if self._scope.nested:
            self._fail(what)
        elif text not in doubts:
            doubts.append(text)
