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
from wndl_scrapy.engine.verdicts.case import FetchCase
from wndl_scrapy.engine.verdicts.evidence import destination_of
from wndl_scrapy.engine.verdicts.first_sign_in import FirstSignIns
from wndl_scrapy.engine.verdicts.look import PageLook
from wndl_scrapy.engine.verdicts.rules import PageVerdict
from wndl_scrapy.engine.verdicts.run_evidence import RunEvidence
from wndl_scrapy.engine.verdicts.sign_in import RowSession, Suspicion, suspicion_of
from wndl_scrapy.heuristics.page_signs import Ending

# With so many of a node's pages waiting and nothing against them, the run goes on. Rows should not wait long.
_PATIENCE = 32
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
        settle: Callable[[FetchCase, Outcome], None],
        new_id: Callable[[], int],
    ) -> None:
        """`send` hands a fetch to the host, and `settle` takes a final outcome."""
        self._evidence, self._retries = evidence, retries
        self._send, self._settle, self._new_id = send, settle, new_id
        self._first_sign_ins = FirstSignIns(evidence.sign_in.senders)
        self._asked: dict[int, FetchCase] = {}
        # For each node, the cases that wait for evidence. Each has its verdict so far.
        self._held = defaultdict[str, dict[FetchCase, PageVerdict | Failed]](dict)
        self._lost_in_a_row = Counter[str]()
        self._retried_without_evidence: dict[str, FetchCase] = {}

    @property
    def asked(self) -> Mapping[int, FetchCase]:
        """The cases whose fetch is with the host, by id."""
        return self._asked

    def send(self, case: FetchCase) -> None:
        fetch, session = case.fetch, case.session
        if session and session.is_renewing:
            session.postpone(case)
            return
        if self._first_sign_ins.holds(case):
            return
        if rejection := self._first_sign_ins.rejection(fetch):
            case.outcome = self._held[fetch.hop.node.name][case] = rejection
            return
        if session:
            fetch, case.renewals = session.refreshed(fetch), session.renewals
        if case.attempts:
            fetch = replace(fetch, attempt=case.attempts, refusals=case.refusals)
        self._hand_out(case, fetch)

    def send_errand(self, fetch: Fetch, session: RowSession) -> FetchCase:
        """A request that serves the session, and gives no rows."""
        fetch = replace(fetch, id=self._new_id(), attempt=1)
        case = FetchCase(fetch, fetch, session)
        self._hand_out(case, fetch)
        return case

    def take_back(self, fetch: Fetch) -> FetchCase:
        case = self._asked.pop(fetch.id)
        if case.session:
            case.session.in_flight -= 1
        for waiting in self._first_sign_ins.release(fetch):
            self.send(waiting)
        return case

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self._first_sign_ins.note(fetch, outcome)
        case = self.take_back(fetch)
        case.outcome, session = outcome, case.session
        if session is None or case is not session.errand:
            self._take(case)
        if session:
            session.advance()

    def consider(self, case: FetchCase, *, is_last_word: bool = False) -> None:
        """Accepts the case's outcome, asks again, holds it or gives it up."""
        verdict = self._evidence.verdict(case)
        if isinstance(verdict, Failed):
            self._recover(case, verdict, is_last_word)
        elif verdict is PageVerdict.UNPROVEN and not is_last_word:
            self._held[case.fetch.hop.node.name][case] = verdict
        elif self._deserves_another_try(case, verdict):
            case.refusals += 1
            self.send(case)
        elif self._evidence.has_record(case) or not self._is_left_to_session(case, Suspicion.ABSENCE):
            self._accept(case, verdict)

    def is_good(self, case: FetchCase) -> bool:
        return self._evidence.has_record(case) and not isinstance(self._evidence.verdict(case), Failed)

    def resolve(self) -> bool:
        """For when the run can get no further. Decides as little as will let it, and returns whether it did."""
        held = {case: verdict for cases in self._held.values() for case, verdict in cases.items()}
        if not held:
            return False
        ranks = {case: self._rank(case, verdict) for case, verdict in held.items()}
        first = min(ranks.values())
        chosen = sorted(
            (case for case in held if ranks[case] == first), key=lambda case: case.fetch.request.url
        )
        for case in chosen:
            if not self._is_being_tried(case.fetch.hop.node.name):
                self._reconsider(case, is_last_word=True)
        for session in {case.session for case in held if case.session}:
            session.advance()
        return True

    def _is_being_tried(self, node: str) -> bool:
        """Whether the node's pages should wait to see what asking again for one of them brings."""
        tried = self._retried_without_evidence.get(node)
        return tried is not None and tried.fetch.id in self._asked

    def _hand_out(self, case: FetchCase, fetch: Fetch) -> None:
        case.sent, case.outcome, case.outline = fetch, None, None
        case.attempts += 1
        if case.session:
            case.session.in_flight += 1
        self._asked[fetch.id] = case
        self._send(fetch)

    def _take(self, case: FetchCase) -> None:
        outcome, session, name = case.outcome, case.session, case.fetch.hop.node.name
        if (
            session
            and session.is_renewing
            and isinstance(outcome, Failed)
            and outcome.kind is FailureKind.NOT_TRIED
        ):
            session.postpone(case)
            return
        is_news = self._evidence.see(case)
        self.consider(case)
        if is_news or case not in self._held[name]:
            self._review(name, is_news)
        is_unproven = self._held[name].get(case) is PageVerdict.UNPROVEN
        if session and is_unproven and self._rank(case, PageVerdict.UNPROVEN) <= _Rank.BARE_HEADING:
            session.note_good(case)

    def _review(self, name: str, is_news: bool) -> None:
        """Looks again at a node's waiting pages, for as long as that brings new evidence."""
        held = self._held[name]
        sessions = {case.session for case in held if case.session} if is_news else ()
        while is_news and held:
            before = self._evidence.good_pages
            for case in list(held):
                self._reconsider(case)
            if self._evidence.good_pages == before:
                for case in self._overdue(held):
                    self._reconsider(case, is_last_word=True)
            is_news = self._evidence.good_pages > before
        for session in sessions:
            session.advance()

    def _overdue(self, held: Mapping[FetchCase, PageVerdict | Failed]) -> list[FetchCase]:
        """The pages with records that there is no use in holding any longer."""
        cases = [case for case, verdict in held.items() if verdict is PageVerdict.UNPROVEN]
        cases = [case for case in cases if self._evidence.has_record(case)]
        # Input rows that all ask for one page can tell nothing about each other's.
        are_the_same = len(cases) > 1 and len({self._evidence.request_of(case) for case in cases}) == 1
        if not are_the_same and len(cases) < _PATIENCE:
            return []
        return [min(cases, key=lambda case: self._rank(case, PageVerdict.UNPROVEN))]

    def _reconsider(self, case: FetchCase, *, is_last_word: bool = False) -> None:
        name = case.fetch.hop.node.name
        if self._held[name].pop(case, None) is not None:
            before = self._evidence.good_pages
            self.consider(case, is_last_word=is_last_word)
            if is_last_word and self._evidence.good_pages > before and not self._asked:
                self._review(name, True)

    def _rank(self, case: FetchCase, verdict: PageVerdict | Failed) -> _Rank:
        if isinstance(verdict, Failed):
            return _Rank.REFUSED
        if not self._evidence.has_record(case):
            return _Rank.NO_RECORD
        assert isinstance(case.outcome, Extracted)
        look, url = case.outcome.look, case.outcome.page.url
        if look is None:
            return _Rank.PLAIN
        if look.is_for_a_guest or look.password_boxes or look.captchas or look.ending >= Ending.OPEN:
            return _Rank.WITH_A_SIGN
        if look.is_only_a_heading and destination_of(case.sent.request.url, url):
            return _Rank.REDIRECTED_TO_A_HEADING
        return _Rank.BARE_HEADING if look.is_a_bare_heading else _Rank.PLAIN

    def _recover(self, case: FetchCase, failed: Failed, is_last_word: bool) -> None:
        name, suspicion = case.fetch.hop.node.name, suspicion_of(failed)
        may_retry = failed.sign is not None and self._may_retry(case)
        if (
            suspicion
            and (suspicion is Suspicion.PLAIN or not may_retry)
            and self._is_left_to_session(case, suspicion)
        ):
            return
        if may_retry:
            case.refusals += 1
            self.send(case)
            if case.refusals == self._retries_of(case):
                self._lost_in_a_row[name] += 1
        elif failed is case.outcome or is_last_word:
            self._settle(case, _with_attempts(case, failed))
        else:
            self._held[name][case] = failed

    def _is_left_to_session(self, case: FetchCase, suspicion: Suspicion) -> bool:
        is_stored = isinstance(case.outcome, Extracted) and case.outcome.is_judged
        return case.session is not None and not is_stored and case.session.takes(case, suspicion)

    def _retries_of(self, case: FetchCase) -> int:
        written = case.fetch.hop.edge.retry
        return self._retries if written is None else written

    def _may_retry(self, case: FetchCase) -> bool:
        is_hopeless = (
            self._lost_in_a_row[case.fetch.hop.node.name] >= _MOST_LOST_IN_A_ROW and not case.refusals
        )
        return (
            self._evidence.may_repeat(case.fetch)
            and case.refusals < self._retries_of(case)
            and not is_hopeless
        )

    def _deserves_another_try(self, case: FetchCase, verdict: PageVerdict) -> bool:
        """For a page that is not refused, but that is cheap to make sure of."""
        fetch, look = case.fetch, case.unjudged_look
        if look is None or verdict is PageVerdict.GOOD or not self._evidence.may_repeat(fetch):
            return False
        if self._evidence.has_record(case):
            return not case.refusals and look.ending >= Ending.OPEN and not look.is_fragment
        if fetch.is_next_page and not fetch.hop.edge.counter:
            return not case.refusals
        return verdict is PageVerdict.UNPROVEN and self._stands_for_its_node(case, look)

    def _stands_for_its_node(self, case: FetchCase, look: PageLook) -> bool:
        """A node with no good page may have met a wall that passes. One small page is enough to find out."""
        lacks_its_list = isinstance(case.outcome, Extracted) and case.outcome.members is None
        may_be_a_notice = lacks_its_list and look.body_parts <= _MOST_PARTS_OF_A_WALL
        is_small = look.is_bare or (may_be_a_notice and not case.refusals)
        if not (is_small and self._may_retry(case)):
            return False
        return self._retried_without_evidence.setdefault(case.fetch.hop.node.name, case) is case

    def _accept(self, case: FetchCase, verdict: PageVerdict) -> None:
        outcome = case.outcome
        if isinstance(outcome, Gone):
            self._settle(case, outcome)
            return
        assert isinstance(outcome, Extracted)
        self._evidence.accept(case, verdict)
        if self._evidence.has_record(case):
            self._lost_in_a_row[case.fetch.hop.node.name] = 0
            if case.session:
                case.session.note_good(case)
        if case.session:
            case.session.accept(case.fetch, outcome)
        self._settle(case, replace(outcome, was_retried=True) if case.attempts > 1 else outcome)


def _with_attempts(case: FetchCase, failed: Failed) -> Failed:
    """The failure, with what was done to get over it."""
    if case.has_caused_renewal:
        return replace(failed, reason=f"{failed.reason}; signing in again did not help")
    if failed.sign and case.fetch.moves_cursor:
        return replace(
            failed, reason=f"{failed.reason}; asking again could skip a page, as the server keeps a cursor"
        )
    return failed
