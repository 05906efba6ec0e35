"""Signing in again, or fetching a new token, when an input row's session has ended.

A page that asks to sign in shows that plainly. But a site may as well answer a guest with a 403, a 404 or an empty
list, so those are settled by asking again for a *reference*: a page that was good in this session. If that is
still good, the session is sound.

A sign-in is repeated only if the last one helped, or a reference page proves that it had worked. So a wrong password is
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
from wndl_scrapy.engine.verdicts.tracked_fetch import TrackedFetch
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
    # It is a dead link or an empty page, which is believed unless a reference page speaks against it.
    ABSENCE = auto()


def suspicion_of(failed: Failed) -> Suspicion | None:
    if failed.sign is RefusalSign.NO_SESSION or failed.status == _UNAUTHORIZED:
        return Suspicion.PLAIN
    is_suspect = failed.status in _SUSPECT_STATUSES or failed.kind is FailureKind.REDIRECT_LOOP
    return Suspicion.FAILURE if is_suspect or failed.sign not in (None, *_NOT_BY_A_SESSION) else None


def _is_outage(tracked: TrackedFetch) -> bool:
    """Whether it failed in a way that says nothing about the session."""
    return isinstance(tracked.outcome, Failed) and suspicion_of(tracked.outcome) is None


class SessionHost(Protocol):
    """What a session needs of the judge."""

    def send(self, tracked: TrackedFetch) -> None: ...

    def consider(self, tracked: TrackedFetch) -> None: ...

    def send_own_fetch(self, fetch: Fetch, session: RowSession) -> TrackedFetch: ...

    def is_good(self, tracked: TrackedFetch) -> bool: ...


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
        self._references: dict[str, Fetch] = {}
        self._latest_reference: Fetch | None = None
        self._suspects: dict[TrackedFetch, Suspicion] = {}
        self._waiting: list[TrackedFetch] = []
        self._has_helped = True
        # The site has rejected the password, which is therefore not sent again.
        self._is_rejected = False
        self._work: Generator[None, None, None] | None = None
        self.own_fetch: TrackedFetch | None = None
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

    def note_good(self, tracked: TrackedFetch) -> None:
        fetch = tracked.fetch
        if tracked.renewals == self.renewals and self.covers(fetch):
            self._has_helped |= tracked.has_caused_renewal
            if fetch.request.method == "GET" and fetch.hop.node.fields:
                self._references[fetch.hop.node.name] = self._latest_reference = fetch

    def takes(self, tracked: TrackedFetch, suspicion: Suspicion) -> bool:
        """Returns whether the session takes the fetch over. It later sends it again, or hands it back."""
        if tracked.cleared_at == self.renewals or not self.covers(tracked.fetch):
            return False
        if self.is_renewing:
            self.postpone(tracked)
        elif tracked.renewals < self.renewals:
            self._host.send(tracked)
        else:
            self._suspects[tracked] = suspicion
        return True

    def postpone(self, tracked: TrackedFetch) -> None:
        self._waiting.append(tracked)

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
        while self.in_flight and not (self._is_plainly_expired() or self._references):
            yield
        # A reference page speaks only for the pages that came before it was asked.
        fetches = list(self._suspects)
        has_expired = self._is_plainly_expired() or (yield from self._check_reference(fetches[0].fetch))
        if has_expired:
            fetches = list(self._suspects)
        is_renewed = has_expired and not self._is_rejected and (yield from self._renew(fetches))
        is_lost = not is_renewed and (yield from self._is_still_ended(fetches))
        for tracked in fetches:
            if self._suspects.pop(tracked) is Suspicion.ABSENCE and is_lost:
                tracked.outcome = _ENDED
            if is_renewed:
                self._host.send(tracked)
            else:
                tracked.cleared_at = self.renewals
                self._host.consider(tracked)

    def _is_still_ended(self, fetches: list[TrackedFetch]) -> Generator[None, None, bool]:
        """After a sign-in that has not helped, a dead link or an empty page may be what a guest gets."""
        has_absence = any(self._suspects[tracked] is Suspicion.ABSENCE for tracked in fetches)
        if self._has_helped or self._latest_reference is None or not has_absence:
            return False
        return (yield from self._is_no_longer_good(self._latest_reference))

    def _is_plainly_expired(self) -> bool:
        return self._has_helped and Suspicion.PLAIN in self._suspects.values()

    def _check_reference(self, suspect: Fetch) -> Generator[None, None, bool]:
        """Returns whether to sign in again."""
        references = self._references
        reference = references.get(suspect.hop.node.name) or next(reversed(references.values()), None)
        if reference is None:
            return self._has_helped and Suspicion.FAILURE in self._suspects.values()
        return (yield from self._is_no_longer_good(reference))

    def _is_no_longer_good(self, reference: Fetch) -> Generator[None, None, bool]:
        own_fetch = yield from self._fetch_again(reference)
        return not (_is_outage(own_fetch) or self._host.is_good(own_fetch))

    def _renew(self, fetches: list[TrackedFetch]) -> Generator[None, None, bool]:
        """Returns whether every step went well."""
        self.is_renewing = True
        while self.in_flight:
            yield
        self._has_helped = False
        for tracked in fetches:
            tracked.has_caused_renewal = True
        steps = dict.fromkeys(step for tracked in fetches for step in self._steps.before[tracked.fetch.hop])
        is_done = yield from self._repeat([step for step in steps if self._visits.get(step.hop)])
        self.is_renewing = False
        if is_done:
            self.renewals += 1
        waiting, self._waiting = self._waiting, []
        for tracked in waiting:
            self._host.send(tracked)
        return is_done

    def _repeat(self, steps: list[Follow]) -> Generator[None, None, bool]:
        for step in steps:
            visit = self._visits[step.hop]
            assert visit is not None
            if step.hop in self._steps.senders:
                self._references.clear()
            own_fetch = yield from self._fetch_again(visit[0])
            if not self._host.is_good(own_fetch):
                self._is_rejected = step.hop in self._steps.senders and not _is_outage(own_fetch)
                return False
            self._replace_values(step, visit[1], own_fetch.outcome)
        self._references.clear()
        return True

    def _fetch_again(self, fetch: Fetch) -> Generator[None, None, TrackedFetch]:
        own_fetch = self.own_fetch = self._host.send_own_fetch(self.refreshed(fetch), self)
        while own_fetch.outcome is None:
            yield
        self.own_fetch = None
        return own_fetch

    def _replace_values(self, step: Follow, old: Extracted, new: Outcome | None) -> None:
        """Only a value that the whole page has is replaced. A list may have moved, and give another record's."""
        assert isinstance(new, Extracted)
        self._fresh[page_of(step.hop.node.name), repr(old.page)] = new.page
        for n, name in step.take.binds:
            before, now = ({repr(comparable(each.values[n])) for each in page.records} for page in (old, new))
            if len(before) == len(now) == 1 and new.records[0].values[n] is not None:
                self._fresh[name, before.pop()] = new.records[0].values[n]
