"""Keeping a run's traffic, while making only so many requests for each node."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wndl_scrapy.engine.fetch import Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.host import InputDone, MachineWrapper, Observer, Output
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.scheduler import DEFAULT_RETRIES, Engine
from wndl_scrapy.plan.model import Hop, Plan, follows, hops, nests
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun, SentRequest, Traffic, answer_of
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# To the engine this is a failure, so the rows that need the page are held back and none is half filled.
LEFT_OUT = Failed("it is not in the sample", FailureKind.LEFT_OUT)
DEFAULT_PAGE_LIMIT = 10
_OF_A_PAGE = (FailureKind.REFUSED, FailureKind.UNREADABLE)


def without_left_out(report: Report) -> Report:
    failures = [failure for failure in report.failures if failure.kind is not FailureKind.LEFT_OUT]
    if len(failures) == len(report.failures):
        return report
    # What a sample never met may lie in the rest.
    nodes = {name: replace(node, dead_fields={}, stuck_list=None) for name, node in report.nodes.items()}
    return replace(report, failures=failures, nodes=nodes)


def _hops_that_fill_lists(plan: Plan) -> frozenset[Hop]:
    """Those inside a Nest, but for the first of each outermost one, which chooses the parents."""
    inside: set[Hop] = set()
    for nest in nests(plan.steps):
        inside.update(itertools.islice(hops((nest,)), 1, None))
    return frozenset(inside)


class Sampler(MachineWrapper, Observer):
    """Runs a plan on at most `limit` input rows and `limit` pages for each node, and records what it fetches."""

    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        limit: int | None,
        masker: Masker,
        revisits: Sequence[tuple[str, SentRequest]] = (),
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        """`revisits` are nodes' addresses to fetch as well, if no link leads to them. They give no rows."""
        self._inputs = tuple(itertools.islice(inputs, limit))
        super().__init__(Engine(plan, self._inputs, observers=[self], retries=retries, downloads=False))
        self._masker = masker
        self._limit = limit
        self._nested_hops = _hops_that_fill_lists(plan)
        self._made, self._left_out = Counter[str](), Counter[str]()
        # For each hop to a sitemap, the node of the pages that it lists.
        self._listed_nodes = {
            hop: step.hop.node.name for step in follows(plan.steps) for hop in step.sitemap or ()
        }
        self._addresses: set[str] = set()
        self._recorded: dict[int, RecordedRequest] = {}
        # The pages that have been read and whose outcomes are yet to come, and whether each was redirected to.
        self._pages: dict[int, tuple[Page, bool]] = {}
        # With a cursor on the server, an address does not say which page is meant.
        self._revisits = [] if any(hop.is_stateful for hop in hops(plan.steps)) else list(revisits)
        # The first fetch for each input row and node. A revisit is a copy of it with another address.
        self._first_fetches: dict[tuple[int, str], Fetch] = {}
        # An input row's end is held back while revisits need its cookies.
        self._held_ends: list[InputDone] = []

    def take(self) -> Output | None:
        while True:
            if revisit := self.extra.take():
                return revisit
            if self._held_ends and not self.extra:
                return self._held_ends.pop()
            output = self.inner.take()
            if isinstance(output, InputDone):
                self._queue_revisits(output.input_index)
                self._held_ends.append(output)
            elif isinstance(output, Fetch) and not self._admit(output):
                self.inner.deliver(output, LEFT_OUT)
            else:
                return output

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        self._masker.see_page(page)
        # A copy has no tree, which is many times the page's size.
        self._pages[fetch.id] = replace(page), was_redirected
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        if outcome is not LEFT_OUT:
            self._record(fetch, outcome, is_revisit=False)

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self._masker.see_request(fetch)
        if fetch in self.extra:
            self._record(fetch, outcome, is_revisit=True)
            self.extra.finish(fetch)
            return
        if isinstance(outcome, Gone) or (isinstance(outcome, Failed) and outcome.kind not in _OF_A_PAGE):
            self._pages.pop(fetch.id, None)
        self.inner.deliver(fetch, outcome)

    def _record(self, fetch: Fetch, outcome: Outcome, *, is_revisit: bool) -> None:
        page, was_redirected = self._pages.pop(fetch.id, (None, False))
        self._recorded[fetch.id] = RecordedRequest(
            fetch.hop.node.name, SentRequest.of(fetch), answer_of(outcome, page), was_redirected, is_revisit
        )

    def recording(self, report: Report) -> RecordedRun:
        """`report` is the host's, which knows of more than the engine's does."""
        # In the order in which they were asked for, with the revisits last. Their ids count down from -1.
        ids = sorted(self._recorded, key=lambda fetch_id: (fetch_id < 0, abs(fetch_id)))
        requests = tuple(self._recorded[fetch_id] for fetch_id in ids)
        traffic = Traffic(self._inputs, requests, self._limit, dict(self._left_out))
        return self._masker.masked(RecordedRun(traffic, without_left_out(report)))

    def _admit(self, fetch: Fetch) -> bool:
        """Counts a fetch, and tells whether the sample has room for it."""
        node = fetch.hop.node.name
        is_a_check = fetch.reading and not fetch.moves_cursor and fetch.request.url in self._addresses
        if fetch.attempt or is_a_check:
            return True
        if self._is_full(fetch):
            self._left_out[node] += 1
            return False
        self._made[node] += 1
        self._addresses.add(fetch.request.url)
        self._first_fetches.setdefault((fetch.input_index, node), fetch)
        return True

    def _is_full(self, fetch: Fetch) -> bool:
        """Any part of a sitemap may be the one with matching addresses, so parts are read until enough are found."""
        node = self._listed_nodes.get(fetch.hop, fetch.hop.node.name)
        # A parent needs all the pages of its list, so each of those in the sample has room for as many again.
        limit = self._limit and self._limit ** (2 if fetch.hop in self._nested_hops else 1)
        return limit is not None and self._made[node] >= limit

    def _queue_revisits(self, input_index: int) -> None:
        own = [recorded for recorded in self._recorded.values() if recorded.sent.input_index == input_index]
        made = {(recorded.node, recorded.sent.url) for recorded in own}
        for node, sent in self._revisits:
            first = self._first_fetches.get((input_index, node))
            if sent.input_index != input_index or first is None or (node, sent.url) in made:
                continue
            if origin(sent.url) == origin(first.request.url):
                made.add((node, sent.url))
                self.extra.add(first, request=HttpRequest("GET", sent.url))
