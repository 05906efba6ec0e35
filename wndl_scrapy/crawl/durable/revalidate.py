"""Whether an input row can go on from where an earlier run left it.

Meanwhile its session may have expired, a form's token may have been spent, or a list may have shifted, and a
site often answers such a request with status 200. So a few of the missing pages are tried before any stored row
is given out. Going back to the entrance then costs only requests, and is done on any doubt.
"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

from wndl_scrapy.crawl.durable.leaf_pages import next_hops
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.rows import digest
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.extract.rule import LinkValue
from wndl_scrapy.plan.model import HopKind, Plan, hops

# A probe is a fetch of a missing page, made to see whether the site still answers it properly.
_PROBES_OF_A_STEP = 8
# How many of a page's records are compared with the page before it.
_FIRST_RECORDS = 8
# Failures in which the site did answer, though not with the page.
_REFUSALS = (FailureKind.REFUSED, FailureKind.UNREADABLE, FailureKind.REDIRECT_LOOP)
_TEMPORARY_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Outcomes: TypeAlias = dict[Fetch, Outcome]


class JournaledPage(NamedTuple):
    fetch: Fetch
    outcome: Extracted | Gone


@dataclass(slots=True)
class CheckResult:
    # Why the row must start from its entrance.
    doubt: str | None = None
    # What was learned of missing pages, so that none is asked for twice.
    answers: list[tuple[Fetch, Outcome]] = field(default_factory=list)
    # False if the site failed too often to tell.
    is_sure: bool = True


class Revalidation:
    def __init__(
        self, plan: Plan, inputs: Mapping[str, str], lookup: Callable[[Fetch], JournaledPage | None]
    ) -> None:
        self._plan, self._inputs, self._lookup = plan, inputs, lookup
        self._nexts = next_hops(plan)
        self._paginated_nodes = {hop.node.name for hop in self._nexts}
        self._answers: dict[bytes, tuple[Fetch, Outcome]] = {}
        # The steps that have not yet been seen to work.
        self._untried = {hop.step for hop in hops(plan.steps)}
        # For each node, its latest stored page that has records; for a missing next page, the one before it.
        self._latest: dict[str, JournaledPage] = {}
        self._before: dict[Fetch, JournaledPage] = {}
        # A digest of the records of each stored page of a list.
        self._listed: set[bytes] = set()

    def run(self, has_cookies: bool) -> Generator[list[Fetch], Outcomes, CheckResult]:
        """Yields the fetches to make, and is sent their outcomes.

        It goes on until every step has been probed, as a list may be public and its details not.
        """
        failing_steps = set[int]()
        while probes := self._missing():
            if doubt := _unprovable(probes):
                return CheckResult(doubt)
            references = self._references(probes, has_cookies)
            refetched = yield list(references)
            if doubt := _first_change(references, refetched):
                return CheckResult(doubt)
            answered = yield from self._probe(probes, refetched)
            if doubt := self._first_doubt(answered):
                return CheckResult(doubt)
            self._untried -= _steps(answered)
            failing_steps = self._untried & (failing_steps | _steps(probes))
            if not (answered and self._untried):
                break
        return CheckResult(None, list(self._answers.values()), is_sure=not failing_steps)

    def _probe(self, probes: list[Fetch], refetched: Outcomes) -> Generator[list[Fetch], Outcomes, Outcomes]:
        """Makes the probes, and returns the outcomes that say something about the visit."""
        skipped: Outcomes = {}
        for probe, previous in self._before.items():
            failed = refetched.get(previous.fetch)
            if isinstance(failed, Failed):
                reason = f"the page before it could not be checked: {failed.reason}"
                skipped[probe] = Failed(reason, FailureKind.NOT_TRIED)
        outcomes = yield [probe for probe in probes if probe not in skipped]
        for probe, outcome in (skipped | outcomes).items():
            self._answers[_key(probe)] = probe, outcome
        return {probe: outcome for probe, outcome in outcomes.items() if not _is_outage(probe, outcome)}

    def _missing(self) -> list[Fetch]:
        """The next probes. An engine of its own walks the pages that are known, and its rows are thrown away."""
        engine = Engine(self._plan, [self._inputs], sys.maxsize, judges=False)
        probes, probes_by_step = [], Counter[int]()
        self._before = {}
        for fetch in iter(engine.take, None):
            if not isinstance(fetch, Fetch):
                continue
            step = fetch.hop.step
            if outcome := self._known_outcome(fetch):
                engine.deliver(fetch, outcome)
            elif fetch.reading or fetch.moves_cursor:
                return [fetch]
            elif self._follows_a_stored_page(fetch):
                probes.append(fetch)
                self._before[fetch] = self._latest[fetch.hop.node.name]
            elif step in self._untried and probes_by_step[step] < _PROBES_OF_A_STEP:
                probes_by_step[step] += 1
                probes.append(fetch)
            else:
                # This ends the branch, which would otherwise wait in memory.
                engine.deliver(fetch, Gone(HTTPStatus.NOT_FOUND))
        return probes

    def _known_outcome(self, fetch: Fetch) -> Outcome | None:
        """From the journal or from an earlier probe. A stored page with records is noted for comparisons."""
        stored = self._lookup(fetch)
        if stored is None:
            answer = self._answers.get(_key(fetch))
            return answer[1] if answer else None
        if has_records(stored.outcome) and fetch.hop.kind is HopKind.PAGE:
            node = fetch.hop.node.name
            self._latest[node] = stored
            if node in self._paginated_nodes:
                self._listed.add(digest((node, _rows(fetch, stored.outcome))))
        return stored.outcome

    def _follows_a_stored_page(self, fetch: Fetch) -> bool:
        """Once there are answers, a missing next page follows a probe instead."""
        return fetch.hop in self._nexts and fetch.hop.node.name in self._latest and not self._answers

    def _references(self, probes: list[Fetch], has_cookies: bool) -> dict[Fetch, JournaledPage]:
        """Stored pages to compare with the site: a guest may be shown other values than a member."""
        references = list(self._before.values())
        for probe in probes:
            is_personal = has_cookies or probe.private_headers
            if is_personal and probe not in self._before and probe.hop.node.name in self._latest:
                references.append(self._latest[probe.hop.node.name])
        return {stored.fetch: stored for stored in references}

    def _first_doubt(self, answered: Outcomes) -> str | None:
        """Each next page must be good, and of a step's other pages some may be dead or empty."""
        groups = defaultdict[object, list[tuple[Fetch, Outcome]]](list)
        for probe, outcome in answered.items():
            groups[probe if probe in self._before else probe.hop.step].append((probe, outcome))
        for tried in groups.values():
            if doubt := self._doubt(tried):
                return f"node {tried[0][0].hop.node.name} {doubt}"
        return None

    def _doubt(self, tried: list[tuple[Fetch, Outcome]]) -> str | None:
        for fetch, outcome in tried:
            if doubt := self._doubt_of_page(fetch, outcome):
                return doubt
        may_have_nothing = tried[0][0].hop.kind is not HopKind.PAGE
        return (
            None
            if may_have_nothing or any(has_records(outcome) for _, outcome in tried)
            else "gave no record"
        )

    def _doubt_of_page(self, fetch: Fetch, outcome: Outcome) -> str | None:
        if isinstance(outcome, Failed):
            return "was refused a page"
        if isinstance(outcome, Extracted):
            if self._is_diverted(fetch, outcome):
                return "was sent to another page"
            if not (outcome.records or outcome.says_empty):
                return "gave no record"
        if fetch in self._before and self._repeats(fetch, outcome):
            return "gave records of a stored page again"
        return None

    def _is_diverted(self, fetch: Fetch, read: Extracted) -> bool:
        if not was_redirected(fetch, read):
            return False
        usual = self._latest.get(fetch.hop.node.name)
        return not was_redirected(usual.fetch, usual.outcome) if usual else not fetch.request.body

    def _repeats(self, fetch: Fetch, outcome: Outcome) -> bool:
        """Whether a next page has a record that was pushed on from the page before, or is a whole earlier page."""
        previous = self._before[fetch]
        rows, earlier = _rows(fetch, outcome) or [], _rows(previous.fetch, previous.outcome) or []
        for n, row in enumerate(rows[:_FIRST_RECORDS]):
            if row not in earlier:
                continue
            # A record may be pinned to every page, at the same distance from its top or from its bottom.
            is_pinned = row in earlier[n : n + 1] or row == earlier[n - len(rows) :][0]
            if not is_pinned:
                return True
        return digest((fetch.hop.node.name, rows)) in self._listed


def has_records(outcome: Outcome) -> bool:
    return isinstance(outcome, Extracted) and bool(outcome.records)


def _steps(fetches: Iterable[Fetch]) -> set[int]:
    return {fetch.hop.step for fetch in fetches}


def _unprovable(probes: list[Fetch]) -> str | None:
    for probe in probes:
        if probe.reading or probe.moves_cursor:
            return f"the list of node {probe.hop.node.name} can only be read from its start"
        if probe.source and probe.hop.kind is HopKind.PAGE and not probe.hop.node.fields:
            return f"node {probe.hop.node.name} has no rule to show that its page is still good"
    return None


def _first_change(stored: Mapping[Fetch, JournaledPage], refetched: Outcomes) -> str | None:
    for fetch, outcome in refetched.items():
        if not _is_outage(fetch, outcome) and _rows(fetch, outcome) != _rows(fetch, stored[fetch].outcome):
            return f"a stored page of node {fetch.hop.node.name} has changed"
    return None


def _key(fetch: Fetch) -> bytes:
    return digest((fetch.hop.step, fetch.request, fetch.private_headers))


def was_redirected(fetch: Fetch, outcome: Outcome) -> bool:
    return isinstance(outcome, Extracted) and outcome.page.url != fetch.request.url.partition("#")[0]


def _is_outage(fetch: Fetch, outcome: Outcome) -> bool:
    """Whether this is a failure that says nothing about the visit."""
    if not isinstance(outcome, Failed) or outcome.kind in _REFUSALS:
        return False
    if outcome.status is None or outcome.status in _TEMPORARY_STATUSES:
        return True
    if outcome.status == HTTPStatus.INTERNAL_SERVER_ERROR:
        # Many servers answer a stale form with an error of their own.
        return not fetch.request.body
    return not 300 <= outcome.status < 500


def _rows(fetch: Fetch, outcome: Outcome) -> list[bytes] | None:
    """What a page says, without its own forms and links, which may hold a new token each time."""
    if not isinstance(outcome, Extracted):
        return None
    fields = enumerate(fetch.hop.node.rule_set.fields)
    kept = [
        n
        for n, declared in fields
        if not (declared.is_response_metadata or (declared.is_repeated and declared.is_edge))
    ]
    rows = []
    for record in outcome.records:
        values = [record.values[n] for n in kept]
        rows.append(digest([value.key if isinstance(value, LinkValue) else value for value in values]))
    return rows
