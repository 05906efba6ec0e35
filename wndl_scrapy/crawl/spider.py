"""The generic spider: it carries the engine's fetches to Scrapy, and their outcomes back."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from wndl_scrapy.crawl.browser.enable import RENDERED, enable_browser
from wndl_scrapy.crawl.convert import RequestConverter, describe, refresh, status_outcome, to_page
from wndl_scrapy.crawl.defaults import apply_defaults, check_feeds, check_settings, use_bundled_suffix_list
from wndl_scrapy.crawl.drift import drift_watcher
from wndl_scrapy.crawl.durable.journal import Journal
from wndl_scrapy.crawl.durable.resume import Resume
from wndl_scrapy.crawl.durable.seen import Seen
from wndl_scrapy.crawl.durable.seen_file import SeenFile
from wndl_scrapy.crawl.engine_adapter import EngineAdapter
from wndl_scrapy.crawl.job import InputsArgument, Job, ScriptArgument, load_job
from wndl_scrapy.crawl.postponed import Postponed
from wndl_scrapy.crawl.run_status import RunStatus
from wndl_scrapy.crawl.scrapy_internals.speedups import tune
from wndl_scrapy.engine.fetch import Failed, Fetch, Outcome, read_page
from wndl_scrapy.engine.scheduler import Engine, InputDone
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.plan.model import CHANGE
from wndl_scrapy.web.page import Page


class WndlSpider(Spider):
    """A subclass gives a `name`, and may set `script`, `session`, `inputs` and `seen` in place of arguments."""

    script: ScriptArgument | None = None
    session: str | None = None
    inputs: InputsArgument | None = None
    seen: str | os.PathLike[str] | None = None

    job: Job
    columns: tuple[str, ...]
    journal: Journal | None = None
    verdict: RunStatus
    postponed: Postponed

    def __init__(self, /, *, _inputs: dict[str, object] | None = None, **arguments: Any) -> None:
        """An argument is an input, unless it is the spider's own or a subclass declares it as an attribute."""
        declared = set(dir(type(self))) - set(dir(WndlSpider)) - {"name"}
        own = SPIDER_ARGUMENTS | declared
        super().__init__(**{name: value for name, value in arguments.items() if name in own})
        self._arguments = {name: value for name, value in arguments.items() if name not in own} | (
            _inputs or {}
        )
        self._is_pumping = False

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
        self.job = load_job(
            self.script, self.session, self.inputs, self._arguments, settings["WNDL_SCRIPTS_DIR"]
        )
        check_feeds(settings, self.job.files | ({Path(self.seen).resolve()} if self.seen else set()))
        use_bundled_suffix_list()
        tune(crawler)
        enable_browser(self.job.plan, settings)
        self._engine = self._make_engine(max(1, settings.getint("WNDL_WINDOW")))
        self._exchange = RequestConverter(self.job, settings, self.parse, self.on_failure)
        self.postponed = Postponed(crawler)
        seen_file = self._open_files(settings)
        self.verdict = RunStatus(crawler, self._engine, self.job.redactor)
        plan = self.job.plan
        # A record that slips to a stored page would be reported as removed, however short the pause.
        fresh = 0 if seen_file and plan.keys else settings.getfloat("WNDL_RECHECK_AFTER")
        journal, engine = self.journal, self._engine
        resume = Resume(journal, self.job, engine, crawler, self.verdict, fresh) if journal else None
        seen = Seen(seen_file, engine, plan, crawler, self.verdict) if seen_file else None
        self._conveyor = EngineAdapter(self._engine, self.verdict, resume, seen, self.process_row)
        self.columns = (*plan.columns, *([CHANGE] if seen and plan.keys else []))
        for warning in self.job.compiled.warnings:
            self._engine.report.note(str(warning))
        crawler.signals.connect(self._on_idle, signals.spider_idle)

    def _make_engine(self, window: int) -> Engine:
        watcher = drift_watcher(self.job, window) if self.settings.getbool("WNDL_DRIFT") else None
        return watcher or Engine(self.job.plan, self.job.inputs, window)

    def _open_files(self, settings: BaseSettings) -> SeenFile | None:
        if self.seen == "":
            raise InputError("seen= names no file; give one, or leave it out")
        if folder := settings["JOBDIR"]:
            self.journal = Journal(Path(folder), self.job)
            # Scrapy's own queues in it would lose cookies and rows, and hold secrets.
            settings.set("JOBDIR", None, priority="cmdline")
        return SeenFile(Path(self.seen), self.job, self.journal) if self.seen else None

    def process_row(self, row: dict[str, Plain]) -> Any:
        """Override this to change a row, or to make it any kind of item. None drops it."""
        return row

    def fetch_of(self, request: Request) -> Fetch | None:
        """What the engine asked for, if the request is the engine's and has no outcome yet."""
        ours = request.meta.get("wndl")
        return self._conveyor.fetch(ours["fetch"]) if ours else None

    async def start(self) -> AsyncIterator[Any]:
        # Scrapy takes items from here slowly and without bound, so a job's stored rows come by a callback.
        for output in [self._pump()] if self.journal and not self.journal.is_new else self._outputs():
            yield output

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Any]:
        if response.request and (fetch := self.fetch_of(response.request)):
            outcome = self._outcome(fetch, response.request, response)
            if isinstance(outcome, tuple):
                self.postponed.add(*outcome)
            else:
                self._conveyor.deliver(fetch, outcome)
        yield from self._outputs()

    def _outcome(self, fetch: Fetch, request: Request, response: Response) -> Outcome | tuple[Request, float]:
        """Apart from `parse`, which would hold the page's tree for as long as it yields."""
        if not 200 <= response.status < 300 or response.status == HTTPStatus.PARTIAL_CONTENT:
            return status_outcome(response)
        page = to_page(response, fetch)
        read = response.meta.pop(RENDERED, None) or self.read(fetch, page, response)
        outcome = refresh(request, page, read)
        if isinstance(outcome, tuple):
            return outcome
        return self._engine.see(fetch, page, outcome, "redirect_urls" in response.meta)

    def read(self, fetch: Fetch, page: Page, response: Response) -> Outcome:
        return read_page(fetch, page, was_redirected="redirect_urls" in response.meta)

    def on_failure(self, failure: Failure) -> None:
        """What follows from a failure is left to the next callback: spider middlewares see no errback's output."""
        if fetch := self.fetch_of(failure.request):  # type: ignore[attr-defined]
            response = getattr(failure.value, "response", None)
            self._conveyor.deliver(fetch, status_outcome(response) if response else Failed(describe(failure)))

    def _outputs(self) -> Iterator[Any]:
        self._is_pumping = False
        for output in self._conveyor.outputs():
            if isinstance(output, InputDone):
                self._exchange.release(output.input_index, self.crawler)
            elif not isinstance(output, Fetch):
                yield output
            elif refusal := self._exchange.refusal(output):
                self._conveyor.deliver(output, Failed(refusal))
            else:
                yield self._exchange.request(output)

    def _on_idle(self) -> None:
        if self.postponed:
            raise DontCloseSpider
        if self._engine.has_finished or self._is_pumping:
            return
        for fetch in self._conveyor.outstanding:
            self._conveyor.deliver(
                fetch, Failed("a Scrapy setting or component dropped the request or its response")
            )
        self.crawler.engine.crawl(self._pump())
        raise DontCloseSpider

    def _pump(self) -> Request:
        """Only a callback can yield, and this address needs no network."""
        self._is_pumping = True
        return Request("data:,", self.parse, dont_filter=True, meta={"dont_cache": True})
