"""Resuming a job. The engine always starts from the beginning, and the journal answers what it can.

So a resumed run gives every row again, by the same steps as an undisturbed one.
"""

from __future__ import annotations

import itertools
import sqlite3
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.durable import cookies, outcomes
from wndl_scrapy.crawl.durable.journal import Journal, Trust
from wndl_scrapy.crawl.durable.leaf_pages import leaf_hops
from wndl_scrapy.crawl.durable.revalidate import JournaledPage, Revalidation, has_records
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.run_status import RunStatus
from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.scheduler import Engine, InputDone, Output
from wndl_scrapy.plan.model import hops


@dataclass(slots=True)
class _Visit:
    """Of one input row."""

    fetches: int = 0
    has_failed: bool = False
    # An earlier run finished it, or began it.
    is_whole: bool = False
    is_stored: bool = False
    cookies: list[list[Any]] = field(default_factory=list)
    # While its checkup lasts: the engine's fetches, and the outcomes of the checkup's own.
    checkup: Generator[list[Fetch], Any, None] | None = None
    parked: list[Fetch] = field(default_factory=list)
    awaited: int = 0
    results: dict[Fetch, Outcome] = field(default_factory=dict)
    # What the checkup found.
    answers: dict[bytes, Outcome] = field(default_factory=dict)
    is_sure: bool = True


class Resume:
    """It stands for the engine, and passes on only the fetches that need the network."""

    def __init__(
        self, journal: Journal, job: Job, engine: Engine, crawler: Crawler, verdict: RunStatus, fresh: float
    ) -> None:
        """A stored page is taken to be as the site has it for `fresh` seconds."""
        self._journal, self._engine, self._crawler, self._verdict = journal, engine, crawler, verdict
        self._plan, self._inputs, self._fresh = job.plan, enumerate(job.inputs), fresh
        # A server's cursor cannot be put back, so such an input row is replayed whole or not at all.
        self._is_stateful = any(hop.is_stateful for hop in hops(job.plan.steps))
        self._leaves = leaf_hops(job.plan)
        self._visits: dict[int, _Visit] = {}
        self._ready = deque[Fetch]()
        # By id, the fetches of checkups: as they are sent, and as the checkup knows them.
        self._trials: dict[int, tuple[Fetch, Fetch]] = {}
        self._trial_ids = itertools.count(-1, -1)
        self._recalled = self._fetched = 0

    @property
    def outstanding(self) -> list[Fetch]:
        parked = (visit.parked for visit in self._visits.values())
        unsent = set(itertools.chain(self._ready, *parked))
        fetches = (*self._engine.outstanding, *(sent for sent, _ in self._trials.values()))
        return [fetch for fetch in fetches if fetch not in unsent]

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self._trials[fetch_id][0] if fetch_id in self._trials else self._engine.fetch(fetch_id)

    def take(self) -> Output | None:
        while True:
            output = self._ready.popleft() if self._ready else self._engine.take()
            if isinstance(output, InputDone):
                self._release(output.input_index)
            if not isinstance(output, Fetch):
                return output
            visit = self._visits.get(output.input_index) or self._begin(output.input_index)
            if output.id not in self._trials and visit.checkup:
                visit.parked.append(output)
            elif output.id not in self._trials and (outcome := self._recall(output, visit)):
                self._engine.deliver(output, outcome)
            else:
                self._fetched += 1
                return output

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        visit = self._visits[fetch.input_index]
        if fetch.id not in self._trials:
            self._record(fetch, outcome, visit)
            self._engine.deliver(fetch, outcome)
            return
        visit.results[self._trials.pop(fetch.id)[1]] = outcome
        if len(visit.results) == visit.awaited:
            self._advance(fetch.input_index, visit, visit.results)

    def conclude(self) -> None:
        report = self._verdict.report
        if self._recalled:
            self._verdict.note(
                f"pages from the job folder: {self._recalled:,}; fetched now: {self._fetched:,}"
            )
        if self._recalled and not (self._fetched or report.status):
            self._verdict.note("the job had already finished; to fetch the site afresh, give a new JOBDIR")
        try:
            if report.mismatches:
                # The site may have been unwell, so the next run asks again for the pages that did not fit.
                has_forgotten = self._journal.forget(Trust.DOUBTFUL)
                if report.drift and not (report.errors or report.failures):
                    self._journal.forget(Trust.LEAF)
                elif report.shortfalls.count or not (has_forgotten or report.errors or report.failures):
                    self._journal.forget(Trust.LEADING)
        except sqlite3.Error as error:
            self._verdict.fail(f"the job folder cannot be written: {error}")
        self._journal.close()

    def _begin(self, input_index: int) -> _Visit:
        visit = self._visits[input_index] = _Visit()
        if self._journal.is_new or not self._journal.has_pages(input_index):
            return visit
        visit.is_whole = self._journal.is_whole(input_index)
        if self._is_stateful and not visit.is_whole:
            self._journal.forget_jar(input_index, Trust.LEAF)
            return visit
        visit.is_stored = True
        visit.cookies = self._journal.cookies(input_index) or []
        cookies.load(self._crawler, input_index, visit.cookies)
        if not visit.is_whole:
            visit.checkup = self._check(input_index, visit)
            self._advance(input_index, visit, None)
        return visit

    def _check(self, input_index: int, visit: _Visit) -> Generator[list[Fetch], Any, None]:
        inputs = next(row for number, row in self._inputs if number == input_index)
        checkup = Revalidation(self._plan, inputs, partial(self._stored, input_index))
        finding = yield from checkup.run(bool(visit.cookies), self._fresh)
        if finding.doubt:
            self._journal.forget_jar(input_index, Trust.LEADING)
            visit.cookies = []
            cookies.load(self._crawler, input_index, [])
            self._verdict.note(f"a visit began again from its entrance, as {finding.doubt}")
        elif visit.cookies and not finding.is_sure:
            self._verdict.note("if pages fail as the job's saved session has expired, give a new JOBDIR")
        visit.is_sure = finding.is_sure
        for fetch, outcome in finding.answers:
            self._record(replace(fetch, input_index=input_index), outcome, visit)
            visit.answers[self._key(input_index, fetch)] = outcome

    def _advance(self, input_index: int, visit: _Visit, results: dict[Fetch, Outcome] | None) -> None:
        assert visit.checkup
        try:
            fetches = visit.checkup.send(results)
            while not fetches:
                fetches = visit.checkup.send({})
        except StopIteration:
            self._ready += visit.parked
            visit.checkup, visit.parked, fetches = None, [], []
        visit.awaited, visit.results = len(fetches), {}
        for fetch in fetches:
            sent = replace(fetch, id=next(self._trial_ids), input_index=input_index)
            self._trials[sent.id] = sent, fetch
            self._ready.append(sent)

    def _recall(self, fetch: Fetch, visit: _Visit) -> Outcome | None:
        visit.fetches += 1
        if not visit.is_stored:
            return None
        if visit.answers and (answer := visit.answers.pop(self._key(fetch.input_index, fetch), None)):
            return answer
        if stored := self._stored(fetch.input_index, fetch):
            self._recalled += 1
            return stored.outcome
        if self._is_stateful:
            visit.has_failed = True
            return Failed("the job folder lacks this page of a stateful visit; run the same command again")
        return None

    def _stored(self, input_index: int, fetch: Fetch) -> JournaledPage | None:
        entry = self._journal.outcome(input_index, self._key(input_index, fetch))
        return entry and JournaledPage(fetch, outcomes.load(entry[1]), entry[0])

    def _record(self, fetch: Fetch, outcome: Outcome, visit: _Visit) -> None:
        trust = self._trust(fetch, outcome)
        if (
            isinstance(outcome, Failed)
            or (isinstance(outcome, Gone) and not fetch.hop.is_a_link)
            # It may be a login page, and the next run would replay it and suspect nothing.
            or not (visit.is_sure or has_records(outcome))
        ):
            visit.has_failed = True
            return
        now = cookies.dump(self._crawler, fetch.input_index)
        changed, visit.cookies = now if now != visit.cookies else None, now
        self._journal.record(
            fetch.input_index, self._key(fetch.input_index, fetch), outcomes.dump(outcome), trust, changed
        )

    def _trust(self, fetch: Fetch, outcome: Outcome) -> Trust:
        if (
            not isinstance(outcome, Extracted)
            or outcome.misreads
            or not (outcome.records or outcome.says_empty)
        ):
            return Trust.DOUBTFUL
        return Trust.LEAF if fetch.hop in self._leaves else Trust.LEADING

    def _release(self, input_index: int) -> None:
        visit = self._visits.pop(input_index, None)
        if visit and (is_whole := not visit.has_failed) != visit.is_whole:
            self._journal.set_whole(input_index, is_whole)

    def _key(self, input_index: int, fetch: Fetch) -> bytes:
        method, url, body, content_type = fetch.request
        turn = self._visits[input_index].fetches if self._is_stateful else 0
        request = [method, url, body.hex(), content_type, fetch.private_headers]
        return self._journal.seal.digest([fetch.hop.step, fetch.hop.node.name, turn, *request])
