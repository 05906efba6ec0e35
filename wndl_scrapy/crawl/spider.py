"""The generic spider: it carries the engine's fetches to Scrapy, and their outcomes back."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from wndl_scrapy.crawl.browser.enable import RENDERED, enable_browser
from wndl_scrapy.crawl.component import input_done
from wndl_scrapy.crawl.convert import (
    Refresh,
    RequestConverter,
    failure_outcome,
    follow_refresh,
    status_outcome,
    to_page,
)
from wndl_scrapy.crawl.defaults import apply_defaults, check_settings
from wndl_scrapy.crawl.drift import snapshot_checks
from wndl_scrapy.crawl.engine_adapter import EngineAdapter
from wndl_scrapy.crawl.files.pipelines import MediaSessions
from wndl_scrapy.crawl.job import InputsArgument, Job, ScriptArgument, load_job
from wndl_scrapy.crawl.middlewares.backoff import REFUSALS, retry_times
from wndl_scrapy.crawl.postponed import Postponed
from wndl_scrapy.crawl.refused_pages import RefusedPages
from wndl_scrapy.crawl.run_status import RunStatus
from wndl_scrapy.crawl.scrapy_internals.cookies import (
    check_cookie_jars,
    discard_cookie_jar,
    use_bundled_suffix_list,
)
from wndl_scrapy.crawl.scrapy_internals.downloader import check_downloader
from wndl_scrapy.crawl.scrapy_internals.speedups import apply_speedups
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Outcome
from wndl_scrapy.engine.host import InputDone, Machine
from wndl_scrapy.engine.read_page import read_page
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.errors import InputError, StoreError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.plan.model import CHANGE, HopKind, hops
from wndl_scrapy.web.page import Page

if TYPE_CHECKING:
    from wndl_scrapy.crawl.durable.journal import Journal
    from wndl_scrapy.crawl.durable.resume import Resume
    from wndl_scrapy.crawl.durable.seen import Seen
    from wndl_scrapy.crawl.durable.seen_file import SeenFile
    from wndl_scrapy.crawl.files.download import FileDownloads


class WndlSpider(Spider):
    """A subclass gives a `name`, and may set `script`, `session`, `inputs` and `seen` in place of arguments."""

    script: ScriptArgument | None = None
    session: str | None = None
    inputs: InputsArgument | None = None
    seen: str | os.PathLike[str] | None = None

    job: Job
    columns: tuple[str, ...]
    journal: Journal | None = None
    run_status: RunStatus
    postponed: Postponed
    # A subclass whose engine asks for no file needs no store.
    _stores_files = True

    def __init__(self, /, *, _inputs: dict[str, object] | None = None, **arguments: Any) -> None:
        """An argument is an input, unless it is the spider's own or a subclass declares it as an attribute."""
        declared = set(dir(type(self))) - set(dir(WndlSpider)) - {"name"}
        own_names = SPIDER_ARGUMENTS | declared
        super().__init__(**{name: value for name, value in arguments.items() if name in own_names})
        self._arguments = {name: value for name, value in arguments.items() if name not in own_names}
        self._arguments |= _inputs or {}
        self._is_waking = False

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
        """Checks everything that can be checked before the first request, and builds the parts of the run."""
        settings = crawler.settings
        check_settings(settings)
        self.job = load_job(
            self.script, self.session, self.inputs, self._arguments, settings["WNDL_SCRIPTS_DIR"]
        )
        check_downloader()
        check_cookie_jars()
        use_bundled_suffix_list()
        apply_speedups(crawler)
        enable_browser(self.job.plan, settings)

        self._engine = self._make_engine(max(1, settings.getint("WNDL_WINDOW")))
        self._converter = RequestConverter(self.job, settings, self.parse, self.on_failure)
        self.postponed = Postponed(crawler)
        if self._stores_files and any(hop.kind is HopKind.FILE for hop in hops(self.job.plan.steps)):
            _ = self._files
        if self.seen == "":
            raise InputError("seen= names no file; give one, or leave it out")
        self.journal = self._open_journal()
        seen_file = self._open_seen_file()
        self.run_status = RunStatus(crawler, self._engine, self.job.redactor)
        media, refused = MediaSessions(crawler, self.run_status.fail_request), RefusedPages(crawler, self.job)
        self._engine.observers.add(media)
        self._engine.observers.add(refused)
        self.run_status.last_steps.append(lambda: refused.save(self._engine.report))

        reports_changes = bool(seen_file and self.job.plan.keys)
        resume, seen = self._make_resume(), self._make_seen(seen_file)
        self._adapter = EngineAdapter(
            self._engine, self.run_status, resume, seen, self.process_row, media.track
        )
        self.columns = tuple(self.job.plan.columns)
        if reports_changes:
            self.columns += (CHANGE,)
        for warning in self.job.compiled.warnings:
            self.run_status.note(str(warning))
        crawler.signals.connect(self._discard_cookies, input_done)
        crawler.signals.connect(self._on_idle, signals.spider_idle)

    def _make_engine(self, window: int) -> Machine:
        observers, saved_pages = (
            snapshot_checks(self.job) if self.settings.getbool("WNDL_DRIFT") else ([], None)
        )
        plan, inputs, retries = self.job.plan, self.job.inputs, retry_times(self.settings)
        return Engine(plan, inputs, window, observers, retries=retries, saved_pages=saved_pages)

    # The next four methods import `durable` only for a run that has a job folder or a seen file.

    def _open_journal(self) -> Journal | None:
        if not (folder := self.settings["JOBDIR"]):
            return None
        from wndl_scrapy.crawl.durable.journal import Journal

        # Scrapy's own queues in the folder would lose cookies and rows, and hold secrets.
        self.settings.set("JOBDIR", None, priority="cmdline")
        return Journal(Path(folder), self.job)

    def _open_seen_file(self) -> SeenFile | None:
        if not self.seen:
            return None
        from wndl_scrapy.crawl.durable.seen_file import SeenFile

        return SeenFile(Path(self.seen), self.job, self.journal)

    def _make_resume(self) -> Resume | None:
        if self.journal is None:
            return None
        from wndl_scrapy.crawl.durable.resume import Resume

        return Resume(self.journal, self.job, self._engine, self.crawler, self.run_status, self._has_file)

    @cached_property
    def _files(self) -> FileDownloads:
        """Raises InputError."""
        from wndl_scrapy.crawl.files.download import FileDownloads

        return FileDownloads(self.crawler)

    def _has_file(self, path: str) -> bool:
        return self._files.store.has(path)

    def _make_seen(self, seen_file: SeenFile | None) -> Seen | None:
        if seen_file is None:
            return None
        from wndl_scrapy.crawl.durable.seen import Seen

        return Seen(seen_file, self._engine, self.job.plan, self.crawler, self.run_status)

    def process_row(self, row: dict[str, Plain]) -> Any:
        """Override this to change a row, or to make it any kind of item. None drops it."""
        return row

    def fetch_of(self, request: Request) -> Fetch | None:
        """What the engine asked for, if the request is the engine's and has no outcome yet."""
        meta = request.meta.get("wndl")
        return self._adapter.fetch(meta["fetch"]) if meta else None

    def is_withdrawn(self, fetch: Fetch) -> bool:
        """Whether the request should wait, as its input row is about to sign in again."""
        return self._engine.is_withdrawn(fetch)

    async def start(self) -> AsyncIterator[Any]:
        if self.journal and not self.journal.is_new:
            # Scrapy takes items from here slowly and without bound, so a job's stored rows come by a callback.
            yield self._wake_request()
            return
        for output in self._outputs():
            yield output

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Any]:
        if response.request and (fetch := self.fetch_of(response.request)):
            outcome = self._outcome(fetch, response.request, response)
            if isinstance(outcome, Refresh):
                self.postponed.add(outcome.request, outcome.delay)
            else:
                self._adapter.deliver(fetch, outcome)
        yield from self._outputs()

    async def _store_file(self, response: Response) -> AsyncIterator[Any]:
        if response.request and (fetch := self.fetch_of(response.request)):
            try:
                outcome = await self._files.finish(fetch, response)
            except StoreError as error:
                self.run_status.abort(str(error))
                return
            if isinstance(outcome, Request):
                yield outcome
            else:
                self._adapter.deliver(fetch, outcome)
        for output in self._outputs():
            yield output

    def _outcome(self, fetch: Fetch, request: Request, response: Response) -> Outcome | Refresh:
        """This is kept out of `parse`, which would hold the page's tree for as long as it yields."""
        if not 200 <= response.status < 300 or response.status == HTTPStatus.PARTIAL_CONTENT:
            return status_outcome(response)
        page = to_page(response, fetch)
        read = response.meta.pop(RENDERED, None) or self.read(fetch, page, response)
        outcome = follow_refresh(request, page, read)
        if isinstance(outcome, Refresh):
            return outcome
        if isinstance(outcome, Extracted) and response.meta.get("retry_times"):
            outcome = replace(outcome, was_retried=True)
        return self._engine.observers.on_page(fetch, page, outcome, "redirect_urls" in response.meta)

    def read(self, fetch: Fetch, page: Page, response: Response) -> Outcome:
        """Applies the rules of the fetch's node to its page."""
        return read_page(fetch, page, was_redirected="redirect_urls" in response.meta)

    def on_failure(self, failure: Failure) -> None:
        """What follows from a failure is left to the next callback: spider middlewares see no errback's output."""
        request: Request = failure.request  # type: ignore[attr-defined]
        if fetch := self.fetch_of(request):
            self._adapter.deliver(fetch, failure_outcome(failure, request))

    def _outputs(self) -> Iterator[Any]:
        self._is_waking = False
        for output in self._adapter.outputs():
            if isinstance(output, InputDone):
                self.crawler.signals.send_catch_log(input_done, input_index=output.input_index)
            elif not isinstance(output, Fetch):
                yield output
            elif refusal := self._converter.refusal(output):
                self._adapter.deliver(output, refusal)
            else:
                yield self._request(output)

    def _request(self, fetch: Fetch) -> Request:
        request = self._converter.request(fetch)
        if fetch.refusals:
            request.meta[REFUSALS] = fetch.refusals
        if fetch.hop.kind is HopKind.FILE:
            return self._files.prepare(request.replace(callback=self._store_file))
        return request

    def _discard_cookies(self, input_index: int) -> None:
        discard_cookie_jar(self.crawler, input_index)

    def _on_idle(self) -> None:
        if self.postponed:
            raise DontCloseSpider
        if self._engine.has_finished or self._is_waking:
            return
        dropped = Failed(
            "a Scrapy setting or component dropped the request or its response", FailureKind.BLOCKED
        )
        for fetch in self._adapter.outstanding:
            self._adapter.deliver(fetch, dropped)
        self.crawler.engine.crawl(self._wake_request())
        raise DontCloseSpider

    def _wake_request(self) -> Request:
        """A request that needs no network. It exists to get `parse` called, as only a callback can yield."""
        self._is_waking = True
        return Request("data:,", self.parse, dont_filter=True, meta={"dont_cache": True})
