"""An engine that keeps a run's traffic, and makes only so many requests for each node."""

from __future__ import annotations

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome, read_page
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.scheduler import Engine, InputDone, Output
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, RecordedRun, SentRequest, Traffic, answer_of
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# To the engine this is a failure, so the rows that need the page are held back and none is half filled.
LEFT_OUT = Failed("it is not in the sample")
USUAL_LIMIT = 10


class SampledResponse(NamedTuple):
    content: Page | Gone | Failed
    was_redirected: bool = False


def drive(engine: Engine, answer: Callable[[Fetch], SampledResponse]) -> list[dict[str, Plain]]:
    """Runs an engine with no network, and returns its rows."""
    rows = []
    waiting = deque[Fetch]()
    while (output := engine.take()) is not None or waiting:
        if isinstance(output, dict):
            rows.append(output)
        elif isinstance(output, Fetch):
            waiting.append(output)
        elif output is None:
            fetch = waiting.popleft()
            content, was_redirected = answer(fetch)
            if isinstance(content, Page):
                page = replace(content, forced_charset=fetch.hop.node.charset)
                outcome = read_page(fetch, page, was_redirected=was_redirected)
                engine.deliver(fetch, engine.see(fetch, page, outcome, was_redirected))
            else:
                engine.deliver(fetch, content)
    return rows


def without_left_out(report: Report) -> Report:
    return replace(report, failures=[f for f in report.failures if f.reason != LEFT_OUT.reason])


class Sampler(Engine):
    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        limit: int | None,
        masker: Masker,
        revisits: Sequence[tuple[str, SentRequest]] = (),
    ) -> None:
        """`revisits` are nodes' addresses to fetch as well, if no link leads to them. They give no rows."""
        self._given = tuple(itertools.islice(inputs, limit))
        super().__init__(plan, self._given)
        self._masker = masker
        self._limit = limit
        self._made, self._left_out = Counter[str](), Counter[str]()
        self._trips: list[tuple[int, RecordedRequest]] = []
        self._seen: dict[int, tuple[Page, bool]] = {}
        # With a cursor on the server, an address does not say which page is meant.
        self._wanted = [] if any(hop.is_stateful for hop in hops(plan.steps)) else list(revisits)
        self._models: dict[tuple[int, str], Fetch] = {}
        self._revisiting: dict[int, Fetch] = {}
        self._revisit_ids = itertools.count(-1, -1)
        self._ready = deque[Fetch]()
        self._closing: list[InputDone] = []

    @property
    def outstanding(self) -> list[Fetch]:
        return [*super().outstanding, *self._revisiting.values()]

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self._revisiting.get(fetch_id) or super().fetch(fetch_id)

    def take(self) -> Output | None:
        while not self._ready:
            if self._closing and not self._revisiting:
                return self._closing.pop()
            output = super().take()
            if isinstance(output, InputDone):
                self._revisit(output.input_index)
                self._closing.append(output)
            elif not isinstance(output, Fetch):
                self.has_finished = self.has_finished and not self._revisiting
                return output
            elif self._made[node := output.hop.node.name] == self._limit:
                self._left_out[node] += 1
                super().deliver(output, LEFT_OUT)
            else:
                self._made[node] += 1
                self._models.setdefault((output.input_index, node), output)
                return output
        return self._ready.popleft()

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        self._masker.see_page(page)
        # A copy has no tree, which is many times the page's size.
        self._seen[fetch.id] = replace(page), was_redirected
        return outcome

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self._masker.see_request(fetch)
        page, was_redirected = self._seen.pop(fetch.id, (None, False))
        is_revisit = self._revisiting.pop(fetch.id, None) is not None
        answer = answer_of(outcome, page)
        self._trips.append(
            (
                fetch.id,
                RecordedRequest(
                    fetch.hop.node.name, SentRequest.of(fetch), answer, was_redirected, is_revisit
                ),
            )
        )
        if not is_revisit:
            super().deliver(fetch, outcome)

    def recording(self, report: Report) -> RecordedRun:
        """`report` is the host's, which knows of more than the engine's does."""
        trips = (trip for _, trip in sorted(self._trips, key=lambda pair: (pair[0] < 0, abs(pair[0]))))
        traffic = Traffic(self._given, tuple(trips), self._limit, dict(self._left_out))
        return self._masker.masked(RecordedRun(traffic, without_left_out(report)))

    def _revisit(self, input_index: int) -> None:
        made = {(trip.node, trip.sent.url) for _, trip in self._trips if trip.sent.input_index == input_index}
        for node, sent in self._wanted:
            model = self._models.get((input_index, node))
            if sent.input_index != input_index or model is None or (node, sent.url) in made:
                continue
            if origin(sent.url) == origin(model.request.url):
                made.add((node, sent.url))
                fetch = replace(model, id=next(self._revisit_ids), request=HttpRequest("GET", sent.url))
                self._revisiting[fetch.id] = fetch
                self._ready.append(fetch)
