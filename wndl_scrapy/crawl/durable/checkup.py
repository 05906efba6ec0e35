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
from typing import NamedTuple

from wndl_scrapy.crawl.durable.shape import next_hops
from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome, Read
from wndl_scrapy.engine.machine import Engine
from wndl_scrapy.engine.plan import Plan
from wndl_scrapy.engine.rows import digest
from wndl_scrapy.extract.rule import Lead

_TRIALS_OF_A_STEP = 8
_REFUSAL = re.compile(r"HTTP (?!408|429)[34]|the page |max redirections")
_SERVER_ERROR = "HTTP 500"


class Stored(NamedTuple):
    fetch: Fetch
    outcome: Read | Gone
    time: float


@dataclass(slots=True)
class Finding:
    # Why the row must start from its entrance.
    doubt: str | None = None
    # What was learned of missing pages, so that none is asked for twice.
    answers: dict[Fetch, Outcome] = field(default_factory=dict)
    # False if the site was too unwell to tell.
    is_sure: bool = True


class Checkup:
    def __init__(
        self, plan: Plan, inputs: Mapping[str, str], lookup: Callable[[Fetch], Stored | None]
    ) -> None:
        self._nexts = next_hops(plan)
        self._trials: list[Fetch] = []
        # For each node, its latest stored page that has records; for a missing next page, the one before it.
        self._latest: dict[str, Stored] = {}
        self._before: dict[Fetch, Stored] = {}
        self._listed: set[bytes] = set()
        self._find_missing(Engine(plan, [inputs], sys.maxsize), lookup)

    def _find_missing(self, scout: Engine, lookup: Callable[[Fetch], Stored | None]) -> None:
        paged, tried = {hop.node.name for hop in self._nexts}, Counter[int]()
        for fetch in (output for output in iter(scout.take, None) if isinstance(output, Fetch)):
            node = fetch.hop.node.name
            if stored := lookup(fetch):
                scout.deliver(fetch, stored.outcome)
                if has_records(stored.outcome):
                    self._latest[node] = stored
                    if node in paged:
                        self._listed.add(digest((node, _rows(fetch, stored.outcome))))
            elif fetch.hop in self._nexts and node in self._latest:
                self._trials.append(fetch)
                self._before[fetch] = self._latest[node]
            elif tried[fetch.hop.step] < _TRIALS_OF_A_STEP:
                tried[fetch.hop.step] += 1
                self._trials.append(fetch)
            else:
                # Ends that branch, which would otherwise wait in memory.
                scout.deliver(fetch, Gone(404))

    def run(
        self, has_cookies: bool, fresh_seconds: float
    ) -> Generator[list[Fetch], dict[Fetch, Outcome], Finding]:
        """Yields the fetches to make, and is sent their outcomes."""
        if blind := next((f for f in self._trials if f.source and not f.hop.node.fields), None):
            return Finding(f"node {blind.hop.node.name} has no rule to show that its page is still good")
        witnesses = {
            s.fetch: s for s in self._witnesses(has_cookies) if time.time() - s.time >= fresh_seconds
        }
        again = yield list(witnesses)
        for fetch, outcome in again.items():
            if not _is_outage(fetch, outcome) and _rows(fetch, outcome) != _rows(*witnesses[fetch][:2]):
                return Finding(f"a stored page of node {fetch.hop.node.name} has changed")
        finding = Finding()
        for trial, before in self._before.items():
            if isinstance(failed := again.get(before.fetch), Failed):
                reason = f"the page before it could not be checked: {failed.reason}"
                finding.answers[trial], finding.is_sure = Failed(reason), False
        outcomes = yield [trial for trial in self._trials if trial not in finding.answers]
        finding.answers |= outcomes
        steps = defaultdict[object, dict[Fetch, Outcome]](dict)
        for trial, outcome in outcomes.items():
            steps[trial if trial in self._before else trial.hop.step][trial] = outcome
        for tried in steps.values():
            answered = [pair for pair in tried.items() if not _is_outage(*pair)]
            finding.is_sure &= bool(answered)
            if doubt := answered and self._doubt(answered):
                return Finding(f"node {answered[0][0].hop.node.name} {doubt}")
        return finding

    def _witnesses(self, has_cookies: bool) -> Iterator[Stored]:
        """Stored pages to compare with the site: a guest may be shown other values than a member."""
        yield from self._before.values()
        for trial in self._trials:
            is_personal = has_cookies or trial.private_headers
            if is_personal and trial not in self._before and trial.hop.node.name in self._latest:
                yield self._latest[trial.hop.node.name]

    def _doubt(self, tried: list[tuple[Fetch, Outcome]]) -> str | None:
        for fetch, outcome in tried:
            if isinstance(outcome, Failed):
                return "was refused a page"
            if isinstance(outcome, Read) and self._is_diverted(fetch, outcome):
                return "was sent to another page"
            if isinstance(outcome, Read) and not (outcome.records or outcome.says_empty):
                return "gave no record"
            if fetch in self._before and self._repeats(fetch, outcome):
                return "gave records of a stored page again"
        return None if any(has_records(outcome) for _, outcome in tried) else "gave no record"

    def _is_diverted(self, fetch: Fetch, read: Read) -> bool:
        if not _was_redirected(fetch, read):
            return False
        usual = self._latest.get(fetch.hop.node.name)
        return not _was_redirected(*usual[:2]) if usual else bool(fetch.source and not fetch.request.body)

    def _repeats(self, fetch: Fetch, outcome: Outcome) -> bool:
        """A record pushed on from the page before, or a whole earlier page. One may be pinned to every page."""
        rows, earlier = _rows(fetch, outcome) or [], _rows(*self._before[fetch][:2]) or []
        is_pushed = any(
            row in earlier and row not in earlier[n : n + 1] and row != earlier[n - len(rows) :][0]
            for n, row in enumerate(rows[:_TRIALS_OF_A_STEP])
        )
        return is_pushed or digest((fetch.hop.node.name, rows)) in self._listed


def has_records(outcome: Outcome) -> bool:
    return isinstance(outcome, Read) and bool(outcome.records)


def _was_redirected(fetch: Fetch, outcome: Outcome) -> bool:
    return isinstance(outcome, Read) and outcome.page.url != fetch.request.url.partition("#")[0]


def _is_outage(fetch: Fetch, outcome: Outcome) -> bool:
    """A failure that says nothing of the visit. Many servers answer a stale form with an error of their own."""
    if not isinstance(outcome, Failed):
        return False
    return not (_REFUSAL.match(outcome.reason) or (outcome.reason == _SERVER_ERROR and fetch.request.body))


def _rows(fetch: Fetch, outcome: Outcome) -> list[bytes] | None:
    """What a page says, without its own forms and links, which may hold a new token each time."""
    if not isinstance(outcome, Read):
        return None
    fields = enumerate(fetch.hop.node.passes.fields)
    kept = [
        n
        for n, declared in fields
        if not (declared.is_ambient or (declared.is_repeated and declared.is_edge))
    ]
    return [
        digest([value.key if isinstance(value := record.values[n], Lead) else value for n in kept])
        for record in outcome.records
    ]
