"""Whether an input row can go on from where an earlier run left it.

Meanwhile its session may have expired, a form's token may have been spent, or a list may have shifted, and a
site often answers such a request with status 200. So a few of the missing pages are tried before any stored row
is given out. Going back to the entrance then costs only requests, and is done on any doubt.
"""

from __future__ import annotations

import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from wndl_scrapy.crawl.durable.leaf_pages import next_hops
from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.rows import digest
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.extract.rule import LinkValue
from wndl_scrapy.plan.model import Plan, hops

_TRIALS_OF_A_STEP = 8
_FIRST_RECORDS = 8
_REFUSAL = re.compile(r"HTTP (?!408|429)[34]|the page |max redirections")
_SERVER_ERROR = "HTTP 500"

Outcomes: TypeAlias = dict[Fetch, Outcome]


class JournaledPage(NamedTuple):
    fetch: Fetch
    outcome: Extracted | Gone
    time: float


@dataclass(slots=True)
class CheckResult:
    # Why the row must start from its entrance.
    doubt: str | None = None
    # What was learned of missing pages, so that none is asked for twice.
    answers: list[tuple[Fetch, Outcome]] = field(default_factory=list)
    # False if the site was too unwell to tell.
    is_sure: bool = True


class Revalidation:
    def __init__(
        self, plan: Plan, inputs: Mapping[str, str], lookup: Callable[[Fetch], JournaledPage | None]
    ) -> None:
        self._plan, self._inputs, self._lookup = plan, inputs, lookup
        self._nexts = next_hops(plan)
        self._answers: dict[bytes, tuple[Fetch, Outcome]] = {}
        # The steps that have not yet been seen to work.
        self._untried = {hop.step for hop in hops(plan.steps)}
        # For each node, its latest stored page that has records; for a missing next page, the one before it.
        self._latest: dict[str, JournaledPage] = {}
        self._before: dict[Fetch, JournaledPage] = {}
        self._listed: set[bytes] = set()

    def run(self, has_cookies: bool, fresh_seconds: float) -> Generator[list[Fetch], Outcomes, CheckResult]:
        """Yields the fetches to make, and is sent their outcomes. A list may be public and its details not."""
        failing = set[int]()
        while trials := self._missing():
            if blind := next((f for f in trials if f.source and not f.hop.node.fields), None):
                return CheckResult(
                    f"node {blind.hop.node.name} has no rule to show that its page is still good"
                )
            witnesses = self._witnesses(trials, has_cookies)
            old = {stored.fetch: stored for stored in witnesses if time.time() - stored.time >= fresh_seconds}
            again = yield list(old)
            for fetch, outcome in again.items():
                if not _is_outage(fetch, outcome) and _rows(fetch, outcome) != _rows(*old[fetch][:2]):
                    return CheckResult(f"a stored page of node {fetch.hop.node.name} has changed")
            unchecked: Outcomes = {
                trial: Failed(f"the page before it could not be checked: {failed.reason}")
                for trial, before in self._before.items()
                if isinstance(failed := again.get(before.fetch), Failed)
            }
            outcomes = yield [trial for trial in trials if trial not in unchecked]
            self._answers |= {_key(pair[0]): pair for pair in (unchecked | outcomes).items()}
            answered = {
                trial: outcome for trial, outcome in outcomes.items() if not _is_outage(trial, outcome)
            }
            if doubt := self._first_doubt(answered):
                return CheckResult(doubt)
            self._untried -= {trial.hop.step for trial in answered}
            failing = self._untried & (failing | {trial.hop.step for trial in trials})
            if not (answered and self._untried):
                break
        return CheckResult(None, list(self._answers.values()), not failing)

    def _missing(self) -> list[Fetch]:
        """An engine of its own walks the pages that are known, and its rows are thrown away."""
        scout, trials = Engine(self._plan, [self._inputs], sys.maxsize), []
        paged, tried = {hop.node.name for hop in self._nexts}, Counter[int]()
        self._before = {}
        for fetch in (output for output in iter(scout.take, None) if isinstance(output, Fetch)):
            node, step = fetch.hop.node.name, fetch.hop.step
            if stored := self._lookup(fetch):
                scout.deliver(fetch, stored.outcome)
                if has_records(stored.outcome):
                    self._latest[node] = stored
                    if node in paged:
                        self._listed.add(digest((node, _rows(fetch, stored.outcome))))
            elif answer := self._answers.get(_key(fetch)):
                scout.deliver(fetch, answer[1])
            elif fetch.hop in self._nexts and node in self._latest and not self._answers:
                trials.append(fetch)
                self._before[fetch] = self._latest[node]
            elif step in self._untried and tried[step] < _TRIALS_OF_A_STEP:
                tried[step] += 1
                trials.append(fetch)
            else:
                # Ends that branch, which would otherwise wait in memory.
                scout.deliver(fetch, Gone(404))
        return trials

    def _witnesses(self, trials: list[Fetch], has_cookies: bool) -> Iterator[JournaledPage]:
        """Stored pages to compare with the site: a guest may be shown other values than a member."""
        yield from self._before.values()
        for trial in trials:
            is_personal = has_cookies or trial.private_headers
            if is_personal and trial not in self._before and trial.hop.node.name in self._latest:
                yield self._latest[trial.hop.node.name]

    def _first_doubt(self, answered: Outcomes) -> str | None:
        """Each next page must be good, and of a step's other pages some may be dead or empty."""
        groups = defaultdict[object, list[tuple[Fetch, Outcome]]](list)
        for trial, outcome in answered.items():
            groups[trial if trial in self._before else trial.hop.step].append((trial, outcome))
        for tried in groups.values():
            if doubt := self._doubt(tried):
                return f"node {tried[0][0].hop.node.name} {doubt}"
        return None

    def _doubt(self, tried: list[tuple[Fetch, Outcome]]) -> str | None:
        for fetch, outcome in tried:
            if isinstance(outcome, Failed):
                return "was refused a page"
            if isinstance(outcome, Extracted) and self._is_diverted(fetch, outcome):
                return "was sent to another page"
            if isinstance(outcome, Extracted) and not (outcome.records or outcome.says_empty):
                return "gave no record"
            if fetch in self._before and self._repeats(fetch, outcome):
                return "gave records of a stored page again"
        return None if any(has_records(outcome) for _, outcome in tried) else "gave no record"

    def _is_diverted(self, fetch: Fetch, read: Extracted) -> bool:
        if not _was_redirected(fetch, read):
            return False
        usual = self._latest.get(fetch.hop.node.name)
        return not _was_redirected(*usual[:2]) if usual else not fetch.request.body

    def _repeats(self, fetch: Fetch, outcome: Outcome) -> bool:
        """A record pushed on from the page before, or a whole earlier page. One may be pinned to every page."""
        rows, earlier = _rows(fetch, outcome) or [], _rows(*self._before[fetch][:2]) or []
        is_pushed = any(
            row in earlier and row not in earlier[n : n + 1] and row != earlier[n - len(rows) :][0]
            for n, row in enumerate(rows[:_FIRST_RECORDS])
        )
        return is_pushed or digest((fetch.hop.node.name, rows)) in self._listed


def has_records(outcome: Outcome) -> bool:
    return isinstance(outcome, Extracted) and bool(outcome.records)


def _key(fetch: Fetch) -> bytes:
    return digest((fetch.hop.step, fetch.request, fetch.private_headers))


def _was_redirected(fetch: Fetch, outcome: Outcome) -> bool:
    return isinstance(outcome, Extracted) and outcome.page.url != fetch.request.url.partition("#")[0]


def _is_outage(fetch: Fetch, outcome: Outcome) -> bool:
    """A failure that says nothing of the visit. Many servers answer a stale form with an error of their own."""
    if not isinstance(outcome, Failed):
        return False
    return not (_REFUSAL.match(outcome.reason) or (outcome.reason == _SERVER_ERROR and fetch.request.body))


def _rows(fetch: Fetch, outcome: Outcome) -> list[bytes] | None:
    """What a page says, without its own forms and links, which may hold a new token each time."""
    if not isinstance(outcome, Extracted):
        return None
    fields = enumerate(fetch.hop.node.passes.fields)
    kept = [
        n
        for n, declared in fields
        if not (declared.is_ambient or (declared.is_repeated and declared.is_edge))
    ]
    return [
        digest([value.key if isinstance(value := record.values[n], LinkValue) else value for n in kept])
        for record in outcome.records
    ]
