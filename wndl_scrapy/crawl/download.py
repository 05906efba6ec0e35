"""Fetching single pages for the commands that take an address, with a run's politeness and safety rules.

A process can call one of these functions once, as it can run Scrapy once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue
from typing import Generic, TypeVar

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.sample import Orders, observe
from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.host import MachineWrapper, Observer, Output
from wndl_scrapy.engine.rows import PageRef
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.heuristics.page_signs import sign_of_refusal
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.write import element, file_text
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.prove.sample import FetchPages
from wndl_scrapy.web.address import resolve, split_login, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_Result = TypeVar("_Result")
_ADDRESS_INPUT = "page_address"
_REMEDY = "if you can sign in, give the session with --cookie or --header, or use wndl record"


def download(addresses: Sequence[str], access: Access) -> list[Page]:
    """Raises PageError unless every page came, and is neither a sign-in page nor a wall."""
    downloader = _crawl(addresses, access, _PageDownloader)
    return [_answer(downloader.entrances[n], address) for n, address in enumerate(addresses)]


def browse(address: str, access: Access, work: Callable[[Page, FetchPages], _Result]) -> _Result:
    """Calls `work` with the page at the address, and with a way to fetch more pages as if they were its links."""

    def work_on_answer(page: Page, fetch: FetchPages) -> _Result:
        return work(_answer(page, address), fetch)

    return _crawl([address], access, lambda job: _SiteBrowser(job, work_on_answer)).result.result(timeout=0)


def _answer(page: Page, address: str) -> Page:
    asked = without_fragment(split_login(resolve(address) or address)[0])
    if sign := sign_of_refusal(page, asked):
        what = "is" if page.url == asked else f"led to {page.url}, which is"
        raise PageError(f"{asked} {what} {sign}; {_REMEDY}")
    return page


class _PageKeeper(Observer):
    def __init__(self) -> None:
        self.by_fetch: dict[int, Page] = {}

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        self.by_fetch[fetch.id] = page
        return outcome


class _PageDownloader(MachineWrapper):
    """Keeps the page of each input row."""

    def __init__(self, job: Job) -> None:
        self._keeper = _PageKeeper()
        super().__init__(Engine(job.plan, job.inputs, observers=[self._keeper]))
        self.entrances: dict[int, Page] = {}

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if page := self._page_of(fetch, outcome):
            self.entrances[fetch.input_index] = page
        self.inner.deliver(fetch, outcome)

    def _page_of(self, fetch: Fetch, outcome: Outcome) -> Page | None:
        page = self._keeper.by_fetch.pop(fetch.id, None)
        return None if isinstance(outcome, Failed | Gone) else page


class _SiteBrowser(_PageDownloader, Generic[_Result]):
    """Runs the work in a thread, so that it can wait for pages. It and the crawl take turns."""

    def __init__(self, job: Job, work: Callable[[Page, FetchPages], _Result]) -> None:
        super().__init__(job)
        self._work = work
        self.result: Future[_Result] = Future()
        # The work sends addresses, and none when it has ended.
        self._asked: SimpleQueue[Sequence[str]] = SimpleQueue()
        self._answered: SimpleQueue[list[Page | None]] = SimpleQueue()
        self._wanted: Sequence[str] = ()
        self._got: dict[str, Page | None] = {}

    def take(self) -> Output | None:
        # The engine waits, or it would end the input row and discard its cookies.
        return self.extra.take() if self.extra else self.inner.take()

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        if fetch in self.extra:
            self._deliver_link(fetch, outcome)
            return
        super().deliver(fetch, outcome)
        if self.entrances and not self.result.running() and not self.result.done():
            self.result.set_running_or_notify_cancel()
            threading.Thread(target=self._run_work, daemon=True).start()
            self._await_work(fetch)

    def _deliver_link(self, fetch: Fetch, outcome: Outcome) -> None:
        entrance = self.extra.finish(fetch)
        self._got[fetch.request.url] = self._page_of(fetch, outcome)
        if not self.extra:
            self._answered.put([self._got[url] for url in self._wanted])
            self._await_work(entrance)

    def _await_work(self, entrance: Fetch) -> None:
        self._wanted = self._asked.get()
        first = self.entrances[0]
        source = PageRef(first.url, first.base, first.charset)
        for url in dict.fromkeys(self._wanted):
            self.extra.add(entrance, request=HttpRequest("GET", url), source=source, is_written=False)

    def _run_work(self) -> None:
        try:
            self.result.set_result(self._work(replace(self.entrances[0]), self._fetch_pages))
        except Exception as error:  # noqa: BLE001 - the caller gets it from the result
            self.result.set_exception(error)
        self._asked.put(())

    def _fetch_pages(self, addresses: Sequence[str]) -> list[Page | None]:
        if not addresses:
            return []
        self._asked.put(addresses)
        return self._answered.get()


_Downloader = TypeVar("_Downloader", bound=_PageDownloader)


def _crawl(addresses: Sequence[str], access: Access, make: Callable[[Job], _Downloader]) -> _Downloader:
    for address in addresses:
        if resolve(address) is None:
            raise InputError(f"{address} is not a valid address; check its host")
    inputs = [{_ADDRESS_INPUT: address, **access.inputs} for address in addresses]
    settings = {"LOG_ENABLED": "LOG_LEVEL" in access.settings, **access.settings}
    orders = Orders({"script": _script(access), "inputs": inputs}, settings)
    downloader, report = observe(orders, lambda job, _: make(job))
    if report.status:
        failures = (f"{failure.url}: {failure.reason}" for failure in report.failures)
        raise PageError("\n".join([*failures, *report.errors]))
    return downloader


def _script(access: Access) -> Source:
    entrance = element("Entrance", (), access.edge_lines(f"${_ADDRESS_INPUT}", "page"))
    site_map = element("Map", (), [*entrance, *element("Node", [("Name", "page")])])
    return Source("download", file_text(element("WNDL", (), site_map)))
