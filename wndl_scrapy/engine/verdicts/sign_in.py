"""Signing in again, or fetching a new token, when an input row's session has ended.

A page that asks to sign in shows that plainly. But a site may as well answer a guest with a 403, a 404 or an empty
list, so those are settled by asking again for a *witness*: a page that was good in this session. If the witness
is still good, the session is sound.

A sign-in is repeated only if the last one helped, or a witness proves that it had worked. So a wrong password is
sent at most twice.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any, Protocol

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Outcome, RefusalSign
from wndl_scrapy.engine.request_builder import RequestBuilder, source_page
from wndl_scrapy.engine.rows import comparable
from wndl_scrapy.engine.verdicts.case import FetchCase
from wndl_scrapy.plan.model import Follow, Hop, page_of
from wndl_scrapy.plan.sign_in_steps import SignInSteps

_UNAUTHORIZED = 401
# Servers also use these for a session or a token that has expired.
_SUSPECT_STATUSES = (400, 403, 419, 440, 498)
_NOT_BY_A_SESSION = (RefusalSign.CUT_SHORT, RefusalSign.CHALLENGE, RefusalSign.ONLY_ACCEPTED)
_ENDED = Failed("the session has ended, and the site shows a guest nothing here", FailureKind.REFUSED)


class Suspicion(Enum):
    """How strongly an answer suggests that the session has ended."""

    # It asks to sign in.
    PLAIN = auto()
    # It is a failure, which a new sign-in is worth trying for.
    FAILURE = auto()
    # It is a dead link or an empty page, which is believed unless a witness speaks against it.
    ABSENCE = auto()


def suspicion_of(failed: Failed) -> Suspicion | None:
    if failed.sign is RefusalSign.NO_SESSION or failed.status == _UNAUTHORIZED:
        return Suspicion.PLAIN
    is_suspect = failed.status in _SUSPECT_STATUSES or failed.kind is FailureKind.REDIRECT_LOOP
    return Suspicion.FAILURE if is_suspect or failed.sign not in (None, *_NOT_BY_A_SESSION) else None


def _is_outage(case: FetchCase) -> bool:
    """Whether it failed in a way that says nothing about the session."""
    return isinstance(case.outcome, Failed) and suspicion_of(case.outcome) is None


class SessionHost(Protocol):
    """What a session needs of the judge."""

    def send(self, case: FetchCase) -> None: ...

    def consider(self, case: FetchCase) -> None: ...

    def send_errand(self, fetch: Fetch, session: RowSession) -> FetchCase: ...

    def is_good(self, case: FetchCase) -> bool: ...


class RowSession:
    """The session of one input row."""

    def __init__(
        self, steps: SignInSteps, builder: RequestBuilder, evaluator: Evaluator, host: SessionHost
    ) -> None:
        self._steps, self._builder, self._evaluator, self._host = steps, builder, evaluator, host
        # How each step of the sign-in went at first. None if the row took it more than once.
        self._visits: dict[Hop, tuple[Fetch, Extracted] | None] = {}
        # Rows keep the values that they first got. This has the present value for each variable and first value.
        self._fresh: dict[tuple[str, str], Any] = {}
        self._witnesses: dict[str, Fetch] = {}
        self._latest_witness: Fetch | None = None
        self._suspects: dict[FetchCase, Suspicion] = {}
        self._waiting: list[FetchCase] = []
        self._has_helped = True
        # The site has rejected the password, which is therefore not sent again.
        self._is_rejected = False
        self._work: Generator[None, None, None] | None = None
        self.errand: FetchCase | None = None
        self.in_flight = 0
        self.renewals = 0
        # While it is, the row sends nothing else: an answer to an old cookie could replace the new one.
        self.is_renewing = False

    def covers(self, fetch: Fetch) -> bool:
        """Whether the row had signed in for this request, and can do so again. A server's cursor would be lost."""
        steps = self._steps.before.get(fetch.hop, ())
        if fetch.hop.is_stateful or fetch.moves_cursor or fetch.hop in self._steps.senders:
            return False
        visits = [self._visits[step.hop] for step in steps if step.hop in self._visits]
        return bool(visits) and all(visits)

    def accept(self, fetch: Fetch, page: Extracted) -> None:
        if fetch.hop in self._steps.repeatable and not fetch.reading:
            self._visits[fetch.hop] = None if fetch.hop in self._visits else (fetch, page)

    def note_good(self, case: FetchCase) -> None:
        fetch = case.fetch
        if case.renewals == self.renewals and self.covers(fetch):
            self._has_helped |= case.has_caused_renewal
            if fetch.request.method == "GET" and fetch.hop.node.fields:
                self._witnesses[fetch.hop.node.name] = self._latest_witness = fetch

    def takes(self, case: FetchCase, suspicion: Suspicion) -> bool:
        """Returns whether the session takes the case over. It later sends it again, or hands it back."""
        if case.cleared_at == self.renewals or not self.covers(case.fetch):
            return False
        if self.is_renewing:
            self.postpone(case)
        elif case.renewals < self.renewals:
            self._host.send(case)
        else:
            self._suspects[case] = suspicion
        return True

    def postpone(self, case: FetchCase) -> None:
        self._waiting.append(case)

    def advance(self) -> None:
        """Does all that can be done before another outcome comes."""
        while self._work or self._suspects:
            self._work = self._work or self._settle_suspects()
            if next(self._work, self) is None:
                return
            self._work = None

    def refreshed(self, fetch: Fetch) -> Fetch:
        """The fetch, made of the values that the latest sign-in gave."""
        values = self._fresh_values(fetch.values) if self._fresh else None
        prepared = self._builder.build(fetch.hop, values) if values else None
        if values is None or prepared is None:
            return fetch
        request, headers = prepared
        source = source_page(fetch.hop, values)
        return replace(fetch, request=request, private_headers=headers, values=values, source=source)

    def _fresh_values(self, old: Mapping[str, Any]) -> dict[str, Any]:
        keys = {name: (name, repr(comparable(old.get(name)))) for name, _ in self._fresh}
        changed = {name: self._fresh[key] for name, key in keys.items() if key in self._fresh}
        values = {**old, **changed}
        for step in self._steps.computes:
            is_outdated = not changed.keys().isdisjoint(step.names.values())
            # A Set that counts from its own last value cannot be worked out again.
            if is_outdated and step.variable in values and step.variable not in step.names.values():
                values[step.variable] = changed[step.variable] = self._evaluator.value(step, values)
        return values

    def _settle_suspects(self) -> Generator[None, None, None]:
        """Each `yield` waits for an outcome."""
        while self.in_flight and not (self._is_plainly_expired() or self._witnesses):
            yield
        # A witness speaks only for the pages that came before it was asked.
        cases = list(self._suspects)
        has_expired = self._is_plainly_expired() or (yield from self._consult_witness(cases[0].fetch))
        if has_expired:
            cases = list(self._suspects)
        is_renewed = has_expired and not self._is_rejected and (yield from self._renew(cases))
        is_lost = not is_renewed and (yield from self._is_still_ended(cases))
        for case in cases:
            if self._suspects.pop(case) is Suspicion.ABSENCE and is_lost:
                case.outcome = _ENDED
            if is_renewed:
                self._host.send(case)
            else:
                case.cleared_at = self.renewals
                self._host.consider(case)

    def _is_still_ended(self, cases: list[FetchCase]) -> Generator[None, None, bool]:
        """After a sign-in that has not helped, a dead link or an empty page may be what a guest gets."""
        has_absence = any(self._suspects[case] is Suspicion.ABSENCE for case in cases)
        if self._has_helped or self._latest_witness is None or not has_absence:
            return False
        return (yield from self._is_no_longer_good(self._latest_witness))

    def _is_plainly_expired(self) -> bool:
        return self._has_helped and Suspicion.PLAIN in self._suspects.values()

    def _consult_witness(self, suspect: Fetch) -> Generator[None, None, bool]:
        """Returns whether to sign in again."""
        witnesses = self._witnesses
        witness = witnesses.get(suspect.hop.node.name) or next(reversed(witnesses.values()), None)
        if witness is None:
            return self._has_helped and Suspicion.FAILURE in self._suspects.values()
        return (yield from self._is_no_longer_good(witness))

    def _is_no_longer_good(self, witness: Fetch) -> Generator[None, None, bool]:
        errand = yield from self._run_errand(witness)
        return not (_is_outage(errand) or self._host.is_good(errand))

    def _renew(self, cases: list[FetchCase]) -> Generator[None, None, bool]:
        """Returns whether every step went well."""
        self.is_renewing = True
        while self.in_flight:
            yield
        self._has_helped = False
        for case in cases:
            case.has_caused_renewal = True
        steps = dict.fromkeys(step for case in cases for step in self._steps.before[case.fetch.hop])
        is_done = yield from self._repeat([step for step in steps if self._visits.get(step.hop)])
        self.is_renewing = False
        if is_done:
            self.renewals += 1
        waiting, self._waiting = self._waiting, []
        for case in waiting:
            self._host.send(case)
        return is_done

    def _repeat(self, steps: list[Follow]) -> Generator[None, None, bool]:
        for step in steps:
            visit = self._visits[step.hop]
            assert visit is not None
            if step.hop in self._steps.senders:
                self._witnesses.clear()
            errand = yield from self._run_errand(visit[0])
            if not self._host.is_good(errand):
                self._is_rejected = step.hop in self._steps.senders and not _is_outage(errand)
                return False
            self._replace_values(step, visit[1], errand.outcome)
        self._witnesses.clear()
        return True

    def _run_errand(self, fetch: Fetch) -> Generator[None, None, FetchCase]:
        errand = self.errand = self._host.send_errand(self.refreshed(fetch), self)
        while errand.outcome is None:
            yield
        self.errand = None
        return errand

    def _replace_values(self, step: Follow, old: Extracted, new: Outcome | None) -> None:
        """Only a value that the whole page has is replaced. A list may have moved, and give another record's."""
        assert isinstance(new, Extracted)
        self._fresh[page_of(step.hop.node.name), repr(old.page)] = new.page
        for n, name in step.take.binds:
            before, now = ({repr(comparable(each.values[n])) for each in page.records} for page in (old, new))
            if len(before) == len(now) == 1 and new.records[0].values[n] is not None:
                self._fresh[name, before.pop()] = new.records[0].values[n]
