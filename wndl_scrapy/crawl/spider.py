"""The generic spider: it carries the engine's fetches to Scrapy, and their outcomes back."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from wndl_scrapy.crawl.browser.enable import RENDERED, enable_browser
from wndl_scrapy.crawl.defaults import apply_defaults, check_feeds, check_settings, use_bundled_suffix_list
from wndl_scrapy.crawl.exchange import Exchange, describe, refresh, status_outcome, to_page
from wndl_scrapy.crawl.job import InputsArgument, Job, ScriptArgument, load_job
from wndl_scrapy.crawl.postponed import Postponed
from wndl_scrapy.crawl.verdict import BY_THE_SPIDER, Verdict
from wndl_scrapy.crawl.watching import drift_watcher
from wndl_scrapy.engine.fetch import Failed, Fetch, Outcome, read_page
from wndl_scrapy.engine.machine import Engine, JarDone
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.web.page import Page


class WndlSpider(Spider):
    """A subclass gives a `name`, and may set `script`, `session` and `inputs` in place of those arguments."""

    script: ScriptArgument | None = None
    session: str | None = None
    inputs: InputsArgument | None = None

    job: Job
    verdict: Verdict
    postponed: Postponed

    def __init__(self, /, *, _inputs: dict[str, object] | None = None, **arguments: Any) -> None:
        """An argument is an input, unless it is the spider's own or a subclass declares it as an attribute."""
        declared = set(dir(type(self))) - set(dir(WndlSpider)) - {"name"}
        own = {"script", "session", "inputs", "_job", *declared}
        super().__init__(**{name: value for name, value in arguments.items() if name in own})
        self._arguments = {name: value for name, value in arguments.items() if name not in own} | (
            _inputs or {}
        )
        self._is_resuming = False

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        apply_defaults(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._load(crawler)
        return spider

    def _load(self, crawler: Crawler) -> None:
        settings = crawler.settings
        check_settings(settings)
        if settings["JOBDIR"]:
            raise InputError(
                "JOBDIR would resume with rows missing, as Scrapy saves no cookies; leave it unset"
            )
        self.job = load_job(
            self.script, self.session, self.inputs, self._arguments, settings["WNDL_SCRIPTS_DIR"]
        )
        check_feeds(settings, self.job.files)
        use_bundled_suffix_list()
        enable_browser(self.job.plan, settings)
        self._engine = self._make_engine(max(1, settings.getint("WNDL_WINDOW")))
        self._exchange = Exchange(self.job, settings, self.parse, self.on_failure)
        self.postponed = Postponed(crawler)
        self.verdict = Verdict(crawler, self._engine, self.job.redactor)
        for warning in self.job.compiled.warnings:
            self._engine.report.note(str(warning))
        crawler.signals.connect(self._on_idle, signals.spider_idle)

    def _make_engine(self, window: int) -> Engine:
        watcher = drift_watcher(self.job, window) if self.settings.getbool("WNDL_DRIFT") else None
        return watcher or Engine(self.job.plan, self.job.inputs, window)

    def process_row(self, row: dict[str, Plain]) -> Any:
        """Override this to change a row, or to make it any kind of item. None drops it."""
        return row

    def fetch_of(self, request: Request) -> Fetch | None:
        """What the engine asked for, if the request is the engine's and has no outcome yet."""
        ours = request.meta.get("wndl")
        return self._engine.fetch(ours["fetch"]) if ours else None

    async def start(self) -> AsyncIterator[Any]:
        for output in self._outputs():
            yield output

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Any]:
        if response.request and (fetch := self.fetch_of(response.request)):
            if 200 <= response.status < 300 and response.status != HTTPStatus.PARTIAL_CONTENT:
                page = to_page(response, fetch)
                read = response.meta.pop(RENDERED, None) or self.read(fetch, page, response)
                outcome = refresh(response.request, page, read)
                if not isinstance(outcome, tuple):
                    outcome = self._engine.see(fetch, page, outcome, "redirect_urls" in response.meta)
            else:
                outcome = status_outcome(response)
            if isinstance(outcome, tuple):
                self.postponed.add(*outcome)
            else:
                self._engine.deliver(fetch, outcome)
        yield from self._outputs()

    def read(self, fetch: Fetch, page: Page, response: Response) -> Outcome:
        return read_page(fetch, page, was_redirected="redirect_urls" in response.meta)

    def on_failure(self, failure: Failure) -> None:
        """What follows from a failure is left to the next callback: spider middlewares see no errback's output."""
        if fetch := self.fetch_of(failure.request):  # type: ignore[attr-defined]
            response = getattr(failure.value, "response", None)
            self._engine.deliver(fetch, status_outcome(response) if response else Failed(describe(failure)))

    def _outputs(self) -> Iterator[Any]:
        self._is_resuming = False
        while (output := self._engine.take()) is not None:
            if isinstance(output, dict):
                if (item := self.process_row(output)) is not None:
                    yield item
                else:
                    self._engine.report.dropped[BY_THE_SPIDER] += 1
            elif isinstance(output, JarDone):
                self._exchange.release(output.jar, self.crawler)
            elif refusal := self._exchange.refusal(output):
                self._engine.deliver(output, Failed(refusal))
            else:
                yield self._exchange.request(output)

    def _on_idle(self) -> None:
        if self.postponed:
            raise DontCloseSpider
        if self._engine.has_finished or self._is_resuming:
            return
        for fetch in self._engine.outstanding:
            self._engine.deliver(
                fetch, Failed("a Scrapy setting or component dropped the request or its response")
            )
        # Only a callback can yield, and this address needs no network.
        self._is_resuming = True
        self.crawler.engine.crawl(Request("data:,", self.parse, dont_filter=True, meta={"dont_cache": True}))
        raise DontCloseSpider
