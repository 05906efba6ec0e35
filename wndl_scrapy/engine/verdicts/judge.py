"""Holding each answer until it has a verdict, and asking again for those that are refused.

A verdict must not depend on the order of the responses, and the pages that decide it may come later. So a page is
accepted at once only if other pages have proved it. Any other waits, and is looked at again as evidence comes. A
page that seems refused is asked for again meanwhile, but it fails only when the run can get no further.

That point is also where a page that nothing speaks for or against is taken on trust, such as a list's first page.
The few that were are looked at once more at the run's end.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import IntEnum, auto

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.verdicts.evidence import destination_of
from wndl_scrapy.engine.verdicts.first_sign_in import FirstSignIns
from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.engine.verdicts.rules import PageVerdict
from wndl_scrapy.engine.verdicts.run_evidence import RunEvidence
from wndl_scrapy.engine.verdicts.sign_in import RowSession, Suspicion, suspicion_of
from wndl_scrapy.engine.verdicts.tracked_fetch import TrackedFetch
from wndl_scrapy.heuristics.page_signs import Ending

# With so many of a node's pages waiting and nothing against them, the run goes on. Rows should not wait long.
_MOST_HELD_PAGES = 32
# After so many of a node's pages in a row have used up their retries, more retries would only burden the site.
_MOST_LOST_IN_A_ROW = 20
_MOST_PARTS_OF_A_WALL = 30


class _Rank(IntEnum):
    """The order in which waiting pages are decided. Those most likely to be good come first, and so are evidence."""

    PLAIN = auto()
    BARE_HEADING = auto()
    REDIRECTED_TO_A_HEADING = auto()
    WITH_A_SIGN = auto()
    NO_RECORD = auto()
    REFUSED = auto()


class Judge:
    def __init__(
        self,
        evidence: RunEvidence,
        retries: int,
        send: Callable[[Fetch], None],
        settle: Callable[[TrackedFetch, Outcome], None],
        new_id: Callable[[], int],
    ) -> None:
        """`send` hands a fetch to the host, and `settle` takes a final outcome."""
        self._evidence, self._retries = evidence, retries
        self._send, self._settle, self._new_id = send, settle, new_id
        self._first_sign_ins = FirstSignIns(evidence.sign_in.senders)
        self._asked: dict[int, TrackedFetch] = {}
        # For each node, the fetches that wait for evidence. Each has its verdict so far.
        self._held = defaultdict[str, dict[TrackedFetch, PageVerdict | Failed]](dict)
        self._lost_in_a_row = Counter[str]()
        self._retried_without_evidence: dict[str, TrackedFetch] = {}

    @property
    def asked(self) -> Mapping[int, TrackedFetch]:
        """The fetches that are with the host, by id."""
        return self._asked

    def send(self, tracked: TrackedFetch) -> None:
        fetch, session = tracked.fetch, tracked.session
        if session and session.is_renewing:
            session.postpone(tracked)
            return
        if self._first_sign_ins.holds(tracked):
            return
        if rejection := self._first_sign_ins.rejection(fetch):
            tracked.outcome = self._held[fetch.hop.node.name][tracked] = rejection
            return
        if session:
            fetch, tracked.renewals = session.refreshed(fetch), session.renewals
        if tracked.attempts:
            fetch = replace(fetch, attempt=tracked.attempts, refusals=tracked.refusals)
        self._hand_out(tracked, fetch)

    def send_own_fetch(self, fetch: Fetch, session: RowSession) -> TrackedFetch:
        """A request that serves the session, and gives no rows."""
        fetch = replace(fetch, id=self._new_id(), attempt=1)
        tracked = TrackedFetch(fetch, fetch, session)
        self._hand_out(tracked, fetch)
        return tracked

    def take_back(self, fetch: Fetch) -> TrackedFetch:
        tracked = self._asked.pop(fetch.id)
        if tracked.session:
            tracked.session.in_flight -= 1
        for waiting in self._first_sign_ins.release(fetch):
            self.send(waiting)
        return tracked

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self._first_sign_ins.note(fetch, outcome)
        tracked = self.take_back(fetch)
        tracked.outcome, session = outcome, tracked.session
        if session is None or tracked is not session.own_fetch:
            self._take(tracked)
        if session:
            session.advance()

    def consider(self, tracked: TrackedFetch, *, must_decide: bool = False) -> None:
        """Accepts the fetch's outcome, asks again, holds it or gives it up."""
        verdict = self._evidence.verdict(tracked)
        if isinstance(verdict, Failed):
            self._recover(tracked, verdict, must_decide)
        elif verdict is PageVerdict.UNPROVEN and not must_decide:
            self._held[tracked.fetch.hop.node.name][tracked] = verdict
        elif self._deserves_another_try(tracked, verdict):
            tracked.refusals += 1
            self.send(tracked)
        elif self._evidence.has_record(tracked) or not self._is_left_to_session(tracked, Suspicion.ABSENCE):
            self._accept(tracked, verdict)

    def is_good(self, tracked: TrackedFetch) -> bool:
        return self._evidence.has_record(tracked) and not isinstance(self._evidence.verdict(tracked), Failed)

    def resolve(self) -> bool:
        """For when the run can get no further. Decides as little as will let it, and returns whether it did."""
        held = {tracked: verdict for fetches in self._held.values() for tracked, verdict in fetches.items()}
        if not held:
            return False
        ranks = {tracked: self._rank(tracked, verdict) for tracked, verdict in held.items()}
        first = min(ranks.values())
        chosen = sorted(
            (tracked for tracked in held if ranks[tracked] == first),
            key=lambda tracked: tracked.fetch.request.url,
        )
        for tracked in chosen:
            if not self._is_being_tried(tracked.fetch.hop.node.name):
                self._reconsider(tracked, must_decide=True)
        for session in {tracked.session for tracked in held if tracked.session}:
            session.advance()
        return True

    def _is_being_tried(self, node: str) -> bool:
        """Whether the node's pages should wait to see what asking again for one of them brings."""
        tried = self._retried_without_evidence.get(node)
        return tried is not None and tried.fetch.id in self._asked

    def _hand_out(self, tracked: TrackedFetch, fetch: Fetch) -> None:
        tracked.sent, tracked.outcome, tracked.outline = fetch, None, None
        tracked.attempts += 1
        if tracked.session:
            tracked.session.in_flight += 1
        self._asked[fetch.id] = tracked
        self._send(fetch)

    def _take(self, tracked: TrackedFetch) -> None:
        outcome, session, name = tracked.outcome, tracked.session, tracked.fetch.hop.node.name
        if (
            session
            and session.is_renewing
            and isinstance(outcome, Failed)
            and outcome.kind is FailureKind.NOT_TRIED
        ):
            session.postpone(tracked)
            return
        is_new_evidence = self._evidence.see(tracked)
        self.consider(tracked)
        if is_new_evidence or tracked not in self._held[name]:
            self._review(name, is_new_evidence)
        is_unproven = self._held[name].get(tracked) is PageVerdict.UNPROVEN
        if session and is_unproven and self._rank(tracked, PageVerdict.UNPROVEN) <= _Rank.BARE_HEADING:
            session.note_good(tracked)

    def _review(self, name: str, is_new_evidence: bool) -> None:
        """Looks again at a node's waiting pages, for as long as that brings new evidence."""
        held = self._held[name]
        sessions = {tracked.session for tracked in held if tracked.session} if is_new_evidence else ()
        while is_new_evidence and held:
            before = self._evidence.good_pages
            for tracked in list(held):
                self._reconsider(tracked)
            if self._evidence.good_pages == before:
                for tracked in self._overdue(held):
                    self._reconsider(tracked, must_decide=True)
            is_new_evidence = self._evidence.good_pages > before
        for session in sessions:
            session.advance()

    def _overdue(self, held: Mapping[TrackedFetch, PageVerdict | Failed]) -> list[TrackedFetch]:
        """The pages with records that there is no use in holding any longer."""
        fetches = [tracked for tracked, verdict in held.items() if verdict is PageVerdict.UNPROVEN]
        fetches = [tracked for tracked in fetches if self._evidence.has_record(tracked)]
        # Input rows that all ask for one page can tell nothing about each other's.
        are_the_same = (
            len(fetches) > 1 and len({self._evidence.request_of(tracked) for tracked in fetches}) == 1
        )
        if not are_the_same and len(fetches) < _MOST_HELD_PAGES:
            return []
        return [min(fetches, key=lambda tracked: self._rank(tracked, PageVerdict.UNPROVEN))]

    def _reconsider(self, tracked: TrackedFetch, *, must_decide: bool = False) -> None:
        name = tracked.fetch.hop.node.name
        if self._held[name].pop(tracked, None) is not None:
            before = self._evidence.good_pages
            self.consider(tracked, must_decide=must_decide)
            if must_decide and self._evidence.good_pages > before and not self._asked:
                self._review(name, True)

    def _rank(self, tracked: TrackedFetch, verdict: PageVerdict | Failed) -> _Rank:
        if isinstance(verdict, Failed):
            return _Rank.REFUSED
        if not self._evidence.has_record(tracked):
            return _Rank.NO_RECORD
        assert isinstance(tracked.outcome, Extracted)
        profile, url = tracked.outcome.profile, tracked.outcome.page.url
        if profile is None:
            return _Rank.PLAIN
        if profile.has_a_sign:
            return _Rank.WITH_A_SIGN
        if profile.is_only_a_heading and destination_of(tracked.sent.request.url, url):
            return _Rank.REDIRECTED_TO_A_HEADING
        return _Rank.BARE_HEADING if profile.is_a_bare_heading else _Rank.PLAIN

    def _recover(self, tracked: TrackedFetch, failed: Failed, must_decide: bool) -> None:
        name, suspicion = tracked.fetch.hop.node.name, suspicion_of(failed)
        may_retry = failed.sign is not None and self._may_retry(tracked)
        if (
            suspicion
            and (suspicion is Suspicion.PLAIN or not may_retry)
            and self._is_left_to_session(tracked, suspicion)
        ):
            return
        if may_retry:
            tracked.refusals += 1
            self.send(tracked)
            if tracked.refusals == self._retries_of(tracked):
                self._lost_in_a_row[name] += 1
        elif failed is tracked.outcome or must_decide:
            self._settle(tracked, _with_attempts(tracked, failed))
        else:
            self._held[name][tracked] = failed

    def _is_left_to_session(self, tracked: TrackedFetch, suspicion: Suspicion) -> bool:
        is_stored = isinstance(tracked.outcome, Extracted) and tracked.outcome.is_judged
        return tracked.session is not None and not is_stored and tracked.session.takes(tracked, suspicion)

    def _retries_of(self, tracked: TrackedFetch) -> int:
        written = tracked.fetch.hop.edge.retry
        return self._retries if written is None else written

    def _may_retry(self, tracked: TrackedFetch) -> bool:
        is_hopeless = (
            self._lost_in_a_row[tracked.fetch.hop.node.name] >= _MOST_LOST_IN_A_ROW and not tracked.refusals
        )
        return (
            self._evidence.may_repeat(tracked.fetch)
            and tracked.refusals < self._retries_of(tracked)
            and not is_hopeless
        )

    def _deserves_another_try(self, tracked: TrackedFetch, verdict: PageVerdict) -> bool:
        """For a page that is not refused, but that is cheap to make sure of."""
        fetch, profile = tracked.fetch, tracked.unjudged_profile
        if profile is None or verdict is PageVerdict.GOOD or not self._evidence.may_repeat(fetch):
            return False
        if self._evidence.has_record(tracked):
            return not tracked.refusals and profile.ending >= Ending.OPEN and not profile.is_fragment
        if fetch.is_next_page and not fetch.hop.edge.counter:
            return not tracked.refusals
        return verdict is PageVerdict.UNPROVEN and self._is_the_one_to_try_again(tracked, profile)

    def _is_the_one_to_try_again(self, tracked: TrackedFetch, profile: PageProfile) -> bool:
        """A node with no good page may have met a wall that passes. One small page is enough to find out."""
        lacks_its_list = isinstance(tracked.outcome, Extracted) and tracked.outcome.members is None
        may_be_a_notice = lacks_its_list and profile.body_parts <= _MOST_PARTS_OF_A_WALL
        is_small = profile.is_bare or (may_be_a_notice and not tracked.refusals)
        if not (is_small and self._may_retry(tracked)):
            return False
        return self._retried_without_evidence.setdefault(tracked.fetch.hop.node.name, tracked) is tracked

    def _accept(self, tracked: TrackedFetch, verdict: PageVerdict) -> None:
        outcome = tracked.outcome
        if isinstance(outcome, Gone):
            self._settle(tracked, outcome)
            return
        assert isinstance(outcome, Extracted)
        self._evidence.accept(tracked, verdict)
        if self._evidence.has_record(tracked):
            self._lost_in_a_row[tracked.fetch.hop.node.name] = 0
            if tracked.session:
                tracked.session.note_good(tracked)
        if tracked.session:
            tracked.session.accept(tracked.fetch, outcome)
        self._settle(tracked, replace(outcome, was_retried=True) if tracked.attempts > 1 else outcome)


def _with_attempts(tracked: TrackedFetch, failed: Failed) -> Failed:
    """The failure, with what was done to get over it."""
    if tracked.has_caused_renewal:
        return replace(failed, reason=f"{failed.reason}; signing in again did not help")
    if failed.sign and tracked.fetch.moves_cursor:
        return replace(
            failed, reason=f"{failed.reason}; asking again could skip a page, as the server keeps a cursor"
        )
    return failed
