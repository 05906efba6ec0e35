"""Resuming a job. The engine always starts from the beginning, and the journal answers what it can.

So a resumed run gives every row again, by the same steps as an undisturbed one.
"""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.durable import cookies, outcomes
from wndl_scrapy.crawl.durable.journal import Journal, Trust
from wndl_scrapy.crawl.durable.leaf_pages import leaf_hops
from wndl_scrapy.crawl.durable.revalidate import JournaledPage, Revalidation, has_records
from wndl_scrapy.crawl.durable.unjudged import UnjudgedPages
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.run_status import RunStatus
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.file_kinds import FileKind
from wndl_scrapy.engine.files import stored_kind, stored_path
from wndl_scrapy.engine.host import InputDone, Machine, MachineWrapper, Observer, Output
from wndl_scrapy.engine.report import Report
from wndl_scrapy.plan.model import HopKind, hops


@dataclass(slots=True)
class _InputState:
    """What is known of one input row while it runs."""

    fetches: int = 0
    has_failed: bool = False
    # Whether an earlier run finished it, and whether one stored any of its pages.
    is_whole: bool = False
    is_stored: bool = False
    cookies: list[list[Any]] = field(default_factory=list)
    # While it is being revalidated, the engine's fetches are parked and the revalidation's own are awaited.
    revalidation: Generator[list[Fetch], Any, None] | None = None
    parked: list[Fetch] = field(default_factory=list)
    awaited: int = 0
    results: dict[Fetch, Outcome] = field(default_factory=dict)
    # What the revalidation found.
    answers: dict[bytes, Outcome] = field(default_factory=dict)
    is_sure: bool = True
    # The server turned out to keep a cursor, though the script does not say so.
    has_hidden_cursor: bool = False


class Resume(MachineWrapper, Observer):
    """Answers the engine's fetches from the journal, and passes on only those that need the network.

    It stores an outcome when the engine has accepted it, and not when it arrives, so it stores no refused page.
    """

    def __init__(
        self,
        journal: Journal,
        job: Job,
        engine: Machine,
        crawler: Crawler,
        run_status: RunStatus,
        has_file: Callable[[str], bool],
    ) -> None:
        """`has_file` tells whether the store still has the file at a path."""
        super().__init__(engine)
        self._has_file = has_file
        self._journal, self._crawler, self._run_status = journal, crawler, run_status
        self._plan, self._inputs = job.plan, enumerate(job.inputs)
        # A server's cursor cannot be put back, so such an input row is replayed whole or not at all.
        self._is_stateful = any(hop.is_stateful for hop in hops(job.plan.steps))
        self._leaves = leaf_hops(job.plan)
        self._states: dict[int, _InputState] = {}
        # The engine's fetches that were parked, and can now go on.
        self._unparked = deque[Fetch]()
        self._recalled = self._fetched = 0
        # The fetches that the journal has answered, until the engine reports their outcomes.
        self._recalled_ids: set[int] = set()
        self._has_unproven_pages = False
        self._unjudged = UnjudgedPages(journal)
        engine.observers.add(self)

    @property
    def outstanding(self) -> list[Fetch]:
        """Only those that the host has been given."""
        unsent = set(self._unparked)
        for state in self._states.values():
            unsent.update(state.parked)
        return [fetch for fetch in super().outstanding if fetch not in unsent]

    def take(self) -> Output | None:
        while True:
            if probe := self.extra.take():
                self._fetched += 1
                return probe
            output = self._unparked.popleft() if self._unparked else self.inner.take()
            if isinstance(output, InputDone):
                self._release(output.input_index)
            if not isinstance(output, Fetch):
                return output
            state = self._states.get(output.input_index) or self._begin(output.input_index)
            if state.revalidation:
                state.parked.append(output)
            elif outcome := self._recall(output, state):
                self.inner.deliver(output, outcome)
            else:
                self._fetched += 1
                return output

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if fetch not in self.extra:
            self.inner.deliver(fetch, outcome)
            return
        state = self._states[fetch.input_index]
        state.results[self.extra.finish(fetch)] = outcome
        if len(state.results) == state.awaited:
            self._advance(fetch.input_index, state, state.results)

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        if fetch.id in self._recalled_ids:
            self._recalled_ids.remove(fetch.id)
        else:
            self._record(fetch, outcome, self._states[fetch.input_index])

    def conclude(self) -> None:
        """Adds to the summary, and closes the journal."""
        report = self._run_status.report
        if self._recalled:
            self._run_status.note(
                f"pages from the job folder: {self._recalled:,}; fetched now: {self._fetched:,}"
            )
        if self._recalled and not (self._fetched or report.status):
            self._run_status.note("the job had already finished; to fetch the site afresh, give a new JOBDIR")
        try:
            if any(failure.is_late for failure in report.failures):
                # Later pages showed that a stored one was refused, and there is no telling how many more were.
                self._journal.forget(Trust.LEAF)
            elif report.mismatches:
                self._forget_suspect_pages(report)
        except sqlite3.Error as error:
            self._run_status.fail(f"the job folder cannot be written: {error}")
        self._journal.close()

    def _forget_suspect_pages(self, report: Report) -> None:
        """The site may have been at fault, so the next run asks again for the pages that did not fit."""
        had_doubtful_pages = self._journal.forget(Trust.DOUBTFUL) or self._has_unproven_pages
        has_other_cause = bool(report.errors or report.failures)
        if report.drift and not has_other_cause:
            self._journal.forget(Trust.LEAF)
        elif report.shortfalls.count or not (had_doubtful_pages or has_other_cause):
            self._journal.forget(Trust.LEADING)

    def _begin(self, input_index: int) -> _InputState:
        state = self._states[input_index] = _InputState()
        if self._journal.is_new or not self._journal.has_pages(input_index):
            return state
        state.is_whole = self._journal.is_whole(input_index)
        if self._is_stateful and not state.is_whole:
            self._journal.forget_input(input_index, Trust.LEAF)
            return state
        state.is_stored = True
        state.cookies = self._journal.cookies(input_index) or []
        cookies.load(self._crawler, input_index, state.cookies)
        if not state.is_whole:
            state.revalidation = self._revalidate(input_index, state)
            self._advance(input_index, state, None)
        return state

    def _revalidate(self, input_index: int, state: _InputState) -> Generator[list[Fetch], Any, None]:
        inputs = next(row for number, row in self._inputs if number == input_index)
        revalidation = Revalidation(self._plan, inputs, partial(self._stored, input_index))
        result = yield from revalidation.run(bool(state.cookies))
        if result.doubt:
            self._journal.forget_input(input_index, Trust.LEADING)
            state.cookies = []
            cookies.load(self._crawler, input_index, [])
            self._run_status.note(f"a visit began again from its entrance, as {result.doubt}")
        elif state.cookies and not result.is_sure:
            self._run_status.note("if pages fail as the job's saved session has expired, give a new JOBDIR")
        state.is_sure = result.is_sure
        for fetch, outcome in result.answers:
            state.answers[self._key(input_index, fetch)] = outcome

    def _advance(self, input_index: int, state: _InputState, results: dict[Fetch, Outcome] | None) -> None:
        """Gives the revalidation its outcomes, and queues the fetches that it wants next."""
        assert state.revalidation
        try:
            fetches = state.revalidation.send(results)
            while not fetches:
                fetches = state.revalidation.send({})
        except StopIteration:
            self._unparked += state.parked
            state.revalidation, state.parked, fetches = None, [], []
        state.awaited, state.results = len(fetches), {}
        for fetch in fetches:
            self.extra.add(fetch, input_index=input_index)

    def _recall(self, fetch: Fetch, state: _InputState) -> Outcome | None:
        if fetch.attempt:
            return None
        state.fetches += 1
        if fetch.moves_cursor and not (self._is_stateful or state.has_hidden_cursor):
            state.has_hidden_cursor = state.has_failed = True
            self._journal.forget_input(fetch.input_index, Trust.LEADING)
        if not state.is_stored:
            return None
        if state.answers and (answer := state.answers.pop(self._key(fetch.input_index, fetch), None)):
            return answer
        if stored := self._stored(fetch.input_index, fetch):
            self._recalled += 1
            self._recalled_ids.add(fetch.id)
            return stored.outcome
        if self._is_stateful:
            state.has_failed = True
            reason = "the job folder lacks this page of a stateful visit; run the same command again"
            return Failed(reason, FailureKind.NOT_TRIED)
        return None

    def _stored(self, input_index: int, fetch: Fetch) -> JournaledPage | None:
        entry = self._journal.outcome(input_index, self._key(input_index, fetch))
        if entry is None:
            return None
        outcome = outcomes.load(entry[1])
        if self._is_lost_file(fetch, outcome):
            return None
        is_unjudged = outcomes.is_unjudged(entry[1]) and fetch.hop in self._leaves
        if is_unjudged and isinstance(outcome, Extracted) and self._unjudged.may_be_a_wall(fetch, outcome):
            return None
        return JournaledPage(fetch, outcome)

    def _is_lost_file(self, fetch: Fetch, outcome: Outcome) -> bool:
        if fetch.hop.kind is not HopKind.FILE or not isinstance(outcome, Extracted):
            return False
        # A bare page may have been an error page, and the file may come this time.
        return stored_kind(outcome) is FileKind.BARE_PAGE or not self._has_file(stored_path(outcome))

    def _record(self, fetch: Fetch, outcome: Outcome, state: _InputState) -> None:
        is_missing_page = isinstance(outcome, Gone) and not fetch.hop.is_a_link
        # It may be a login page, and the next run would replay it and suspect nothing.
        is_suspect = not state.is_sure and not has_records(outcome)
        if isinstance(outcome, Failed) or is_missing_page or is_suspect or self._is_unproven(fetch, outcome):
            state.has_failed = True
            return
        key, trust = self._key(fetch.input_index, fetch), self._trust(fetch, outcome)
        if state.has_hidden_cursor and trust is not Trust.LEAF:
            return
        # A cursor belongs to its session, so the next run must begin a new one.
        current_cookies = [] if state.has_hidden_cursor else cookies.dump(self._crawler, fetch.input_index)
        changed_cookies = current_cookies if current_cookies != state.cookies else None
        state.cookies = current_cookies
        self._journal.record(fetch.input_index, key, outcomes.dump(outcome), trust, changed_cookies)

    def _is_unproven(self, fetch: Fetch, outcome: Outcome) -> bool:
        """Until its node has had a good page, nothing tells a page with no record from a wall."""
        if not isinstance(outcome, Extracted) or outcome.records or outcome.says_empty:
            return False
        is_unproven = not self.report.nodes[fetch.hop.node.name].pages_with_records
        self._has_unproven_pages |= is_unproven
        return is_unproven

    def _trust(self, fetch: Fetch, outcome: Outcome) -> Trust:
        if (
            not isinstance(outcome, Extracted)
            or outcome.misreads
            or not (outcome.records or outcome.says_empty)
        ):
            return Trust.DOUBTFUL
        return Trust.LEAF if fetch.hop in self._leaves else Trust.LEADING

    def _release(self, input_index: int) -> None:
        state = self._states.pop(input_index, None)
        if state is None:
            return
        is_whole = not state.has_failed
        if is_whole != state.is_whole:
            self._journal.set_whole(input_index, is_whole)

    def _key(self, input_index: int, fetch: Fetch) -> bytes:
        """What the journal files a fetch under. This is part of the stored format."""
        method, url, body, content_type = fetch.request
        position = self._states[input_index].fetches if self._is_stateful else 0
        request = [method, url, body.hex(), content_type, fetch.private_headers]
        reading = [fetch.reading] if fetch.reading else []
        return self._journal.cipher.digest(
            [fetch.hop.step, fetch.hop.node.name, position, *request, *reading]
        )
