"""Taking a snapshot from a job's own pages, so that watching an agent costs its site no request."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.scrapy_internals.cookies import cookie_jar
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.host import Machine, Observer, drive
from wndl_scrapy.engine.verdicts.profile import profile_of
from wndl_scrapy.errors import PageError
from wndl_scrapy.manager.job.egg import digest
from wndl_scrapy.manager.job.orders import SPIDER
from wndl_scrapy.upkeep.snapshot.create import take_snapshot
from wndl_scrapy.upkeep.snapshot.mask import Masker
from wndl_scrapy.upkeep.snapshot.replay import TrafficPlayer
from wndl_scrapy.upkeep.snapshot.sample import DEFAULT_PAGE_LIMIT, Sampler
from wndl_scrapy.upkeep.snapshot.store import Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, SentRequest, Traffic, answer_of
from wndl_scrapy.web.page import Page


class PageWatcher(Observer):
    """Keeps the first few answers of each node, for the first few input rows."""

    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._crawler, self._job = crawler, job
        self._pages: dict[int, tuple[Page, bool]] = {}
        self._kept: list[RecordedRequest] = []
        self._counts = Counter[str]()
        self._cookies: dict[str, None] = {}

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        if self._has_room_for(fetch):
            # A copy has no tree, which is many times the page's size.
            self._pages[fetch.id] = replace(page), was_redirected
            jar = cookie_jar(self._crawler, fetch.input_index)
            self._cookies |= dict.fromkeys(f"{cookie.name}={cookie.value}" for cookie in jar)
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        page, was_redirected = self._pages.pop(fetch.id, (None, False))
        # A file that was downloaded is no page, and a snapshot holds none.
        if self._has_room_for(fetch) and (page or isinstance(outcome, Gone | Failed)):
            node = fetch.hop.node.name
            # A list's pages may be read again to check it, which does not make them more.
            self._counts[node] += not fetch.reading
            self._kept.append(
                RecordedRequest(node, SentRequest.of(fetch), answer_of(outcome, page), was_redirected)
            )

    def _has_room_for(self, fetch: Fetch) -> bool:
        return max(fetch.input_index, self._counts[fetch.hop.node.name]) < DEFAULT_PAGE_LIMIT

    def snapshot(self) -> Snapshot:
        """The script is run again on the pages that were kept. Raises UnfitRunError."""
        job, inputs = self._job, tuple(islice(self._job.inputs, DEFAULT_PAGE_LIMIT))
        masker = Masker(job.plan, job.inputs.secrets)
        for header in self._cookies:
            masker.see_cookies(header)
        player = TrafficPlayer(job.plan, Traffic(inputs, tuple(self._kept), None, {}))
        sampler = Sampler(job.plan, inputs, None, masker)
        drive(sampler, player.answer)
        recording = sampler.recording(sampler.report)
        left_out = {node: len(requests) for node, requests in player.unanswered.items()}
        traffic = replace(recording.traffic, limit=DEFAULT_PAGE_LIMIT, left_out=left_out)
        return take_snapshot(job.compiled, job.plan, replace(recording, traffic=traffic))

    def look(self) -> str:
        """A digest of how each node's first page is built. It changes with a site's design, not with its records."""
        firsts = {kept.node: kept.page for kept in reversed(self._kept)}
        shapes = {}
        for node, page in firsts.items():
            with suppress(PageError):
                shapes[node] = page and sorted(profile_of(page, ()).shape)
        return digest(repr(sorted(shapes.items())).encode())


class WatchedSpider(WndlSpider):
    name = SPIDER

    def _make_engine(self, window: int) -> Machine:
        engine, self.watcher = super()._make_engine(window), PageWatcher(self.crawler, self.job)
        engine.observers.add(self.watcher)
        return engine
