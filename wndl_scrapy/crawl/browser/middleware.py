"""The downloader middleware that renders. Scrapy fetches the page as it does any other; then the browser runs it."""

from __future__ import annotations

import asyncio
import re
from functools import partial
from http import HTTPStatus

from playwright.async_api import Error
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.browser.chromium import Chromium
from wndl_scrapy.crawl.browser.enable import RENDERED
from wndl_scrapy.crawl.browser.network import ASSETS, FROM_PAGE, Network
from wndl_scrapy.crawl.browser.page_errors import PageErrors, RenderError
from wndl_scrapy.crawl.browser.view import HTML
from wndl_scrapy.crawl.browser.visit import DriverOptions, PageDriver
from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.convert import FetchFailedError, has_no_length, plain_headers, to_page
from wndl_scrapy.crawl.middlewares.cookies import merge_cookies
from wndl_scrapy.crawl.retry import UNREPEATABLE, retry_request
from wndl_scrapy.crawl.scrapy_internals.cookies import cookie_jar
from wndl_scrapy.crawl.scrapy_internals.downloader import set_host_limit
from wndl_scrapy.crawl.scrapy_internals.rendering import is_stopping
from wndl_scrapy.engine.fetch import Extracted, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.heuristics.page_signs import Ending, ending_of
from wndl_scrapy.language.model import Render
from wndl_scrapy.web.address import without_fragment
from wndl_scrapy.web.page import Page

# A browser fetches this many of a page's scripts and styles at once, with no delay.
_ASSET_CONCURRENCY = 6
_NOTED_ERRORS = 10
# Where both give one, the page's header wins over the script's.
_PAGE_DECIDES = ("Accept", "Authorization", "Content-Type")


class Renderer(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        skip = settings["WNDL_BROWSER_SKIP"]
        try:
            self._skip = re.compile(skip) if skip else None
        except re.error as error:
            raise InputError(f"WNDL_BROWSER_SKIP={skip} is not a regular expression: {error}") from None
        self._chromium = Chromium(crawler)
        self._noted: set[str] = set()
        self._open_pages = asyncio.Semaphore(max(1, settings.getint("WNDL_BROWSER_PAGES")))

    def process_request(self, request: Request) -> None:
        """Finishes the requests that a page makes."""
        if (page_request := request.meta.get(FROM_PAGE)) is None:
            return
        if self.spider.fetch_of(request) is None:
            raise IgnoreRequest("its page is closed")
        _take_browsers_headers(request, page_request["headers"])
        if page_request["kind"] in ASSETS and "download_slot" not in request.meta:
            request.meta["download_slot"] = slot = f"{urlparse_cached(request).hostname} assets"
            set_host_limit(self.crawler, slot, delay=0, concurrency=_ASSET_CONCURRENCY, overwrite=False)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        fetch = None if FROM_PAGE in request.meta else self.spider.fetch_of(request)
        render = fetch and fetch.hop.edge.render
        if not (fetch and render and _can_be_rendered(response)):
            return response
        try:
            async with self._open_pages:
                return await self._render(fetch, render, request, response)
        except (RenderError, PageError, TimeoutError, Error) as error:
            return self._retry(request, _as_render_error(error))

    def _retry(self, request: Request, error: RenderError) -> Request:
        """Raises FetchFailedError if the page cannot be tried again."""
        if not error.is_final and (retry := retry_request(self.crawler, request, str(error))):
            return retry
        raise FetchFailedError(str(error), error.kind, error.status) from None

    async def _render(self, fetch: Fetch, render: Render, request: Request, response: Response) -> Response:
        if is_stopping(self.crawler):
            raise RenderError("the run ended before the page was rendered", is_final=True)
        source = to_page(response, fetch)
        if ending_of(source) is Ending.BROKEN and (has_no_length(response) or not fetch.hop.node.expects):
            # The browser would close what is open, and so hide the sign.
            raise RenderError("the page is cut short", kind=FailureKind.CUT_SHORT)
        outcome, network, driver = await self._visit(fetch, render, request, response, is_in_full=False)
        request.meta[RENDERED] = outcome
        if isinstance(outcome, Gone):
            return response
        shown = driver.view.page
        if network.has_navigated and shown.url != without_fragment(source.url):
            request.meta["redirect_urls"] = [*request.meta.get("redirect_urls", ()), request.url]
        headers = network.document.headers.copy()
        headers["Content-Type"] = HTML
        status = network.document.status if network.document.status < 300 else response.status
        return HtmlResponse(shown.url, status, headers, shown.body, [*response.flags, "rendered"])

    async def _visit(
        self, fetch: Fetch, render: Render, request: Request, response: Response, *, is_in_full: bool
    ) -> tuple[Outcome, Network, PageDriver]:
        """A page is visited again, in full, if it seems to need a part that the first visit left out."""
        source = to_page(response, fetch)
        errors = PageErrors(source.url, self._note_error)
        first = _for_browser(response, source)
        network = Network(self.crawler, request, first, self._skip, errors, is_in_full=is_in_full)
        driver = PageDriver(fetch, render, network, errors, self._driver_options(request))
        may_repeat = not (is_in_full or request.meta.get(UNREPEATABLE))
        try:
            outcome = await self._drive(fetch, request, network, errors, driver)
        except RenderError:
            if not (may_repeat and errors.needs_parts_left_out(lacks_records=True)):
                errors.note_parts_left_out()
                raise
        else:
            if not (may_repeat and errors.needs_parts_left_out(lacks_records=_lacks_records(outcome))):
                errors.note_parts_left_out()
                return outcome, network, driver
        return await self._visit(fetch, render, request, response, is_in_full=True)

    async def _drive(
        self, fetch: Fetch, request: Request, network: Network, errors: PageErrors, driver: PageDriver
    ) -> Outcome:
        jar = cookie_jar(self.crawler, request.meta.get("cookiejar"))
        async with self._chromium.page(network, jar, self._user_agent(fetch, request)) as page:
            page.on("pageerror", lambda error: errors.script_failed(" ".join(error.message.split())[:200]))
            page.on("websocket", lambda socket: errors.stream(socket.url))
            fragment = "".join(request.url.partition("#")[1:])
            address = without_fragment(to_page(network.document, fetch).url)
            await page.goto(address + fragment, wait_until="commit")
            return await driver.run(page)

    def _driver_options(self, request: Request) -> DriverOptions:
        settings = self.crawler.settings
        return DriverOptions(
            request.meta.get("download_timeout", settings.getfloat("DOWNLOAD_TIMEOUT")),
            settings.getint("DOWNLOAD_MAXSIZE"),
            self.spider.run_status.note,
            partial(is_stopping, self.crawler),
        )

    def _user_agent(self, fetch: Fetch, request: Request) -> str | None:
        if any(header.name.title() == "User-Agent" for header in fetch.private_headers):
            # The browser would send it to every origin.
            return self.crawler.settings.get("USER_AGENT") or None
        return (request.headers.get("User-Agent") or b"").decode("latin-1") or None

    def _note_error(self, text: str) -> None:
        if len(self._noted) < _NOTED_ERRORS:
            self._noted.add(text)
            self.spider.run_status.note(text)
        elif text not in self._noted:
            self.spider.run_status.note("rendered pages had more such errors, which are not listed")


def _lacks_records(outcome: Outcome) -> bool:
    if not isinstance(outcome, Extracted):
        return False
    return not (outcome.size or outcome.says_empty)


def _take_browsers_headers(request: Request, headers: dict[str, str]) -> None:
    # OriginHeaders took the request for the edge's own, or for a redirect of it.
    for name in "Origin", "Referer":
        request.headers.pop(name, None)
    for name, value in headers.items():
        if name.title() in _PAGE_DECIDES or name not in request.headers:
            request.headers[name] = value
        elif name.title() == "Cookie":
            request.headers[name] = merge_cookies(request.headers[name] or b"", value.encode())


def _for_browser(response: Response, source: Page) -> Response:
    headers = response.headers.copy()
    headers["Content-Type"] = f"{_media_type(response) or 'text/html'}; charset={source.charset}"
    # The jar has the cookies already, and a browser would save an attachment instead of showing it.
    for name in "Set-Cookie", "Content-Disposition":
        headers.pop(name, None)
    return response.replace(status=200, headers=headers)


def _as_render_error(error: RenderError | PageError | TimeoutError | Error) -> RenderError:
    if isinstance(error, RenderError):
        return error
    if isinstance(error, PageError):
        return RenderError(str(error), is_final=True, kind=FailureKind.UNREADABLE)
    if isinstance(error, TimeoutError):
        return RenderError("the page stopped responding: one of its scripts does not end")
    return RenderError(f"the browser failed: {error.message.splitlines()[0]}")


def _media_type(response: Response) -> str:
    return plain_headers(response).get("content-type", "").partition(";")[0].strip().lower()


def _can_be_rendered(response: Response) -> bool:
    """Anything else has no scripts, or is no whole page, and the spider judges it as it is."""
    is_page = response.status in (HTTPStatus.OK, HTTPStatus.CREATED, HTTPStatus.NON_AUTHORITATIVE_INFORMATION)
    return is_page and _media_type(response) in ("", "text/html", "application/xhtml+xml")
