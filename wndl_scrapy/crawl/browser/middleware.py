"""The downloader middleware that renders. Scrapy fetches the page as it does any other; then the browser runs it."""

from __future__ import annotations

import asyncio
import re

from playwright.async_api import Error
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.browser.chromium import Chromium
from wndl_scrapy.crawl.browser.enable import RENDERED
from wndl_scrapy.crawl.browser.network import ASSETS, FROM_PAGE, Network
from wndl_scrapy.crawl.browser.page_errors import PageErrors, RenderError
from wndl_scrapy.crawl.browser.view import HTML
from wndl_scrapy.crawl.browser.visit import PageDriver, Terms
from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.convert import to_page
from wndl_scrapy.engine.fetch import Extracted, Fetch
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.language.model import Render

# As a browser fetches a page's scripts and styles.
_ASSET_SLOT = {"delay": 0, "concurrency": 6}
_NOTED_TROUBLES = 10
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
        self._places = asyncio.Semaphore(max(1, settings.getint("WNDL_BROWSER_PAGES")))

    def process_request(self, request: Request) -> None:
        """Finishes the requests that a page makes."""
        if (own := request.meta.get(FROM_PAGE)) is None:
            return
        if self.spider.fetch_of(request) is None:
            raise IgnoreRequest("its page is closed")
        # OriginHeaders took the request for the edge's own, or for a redirect of it.
        for name in "Origin", "Referer":
            request.headers.pop(name, None)
        for name, value in own["headers"].items():
            if name.title() in _PAGE_DECIDES or name not in request.headers:
                request.headers[name] = value
        if own["kind"] in ASSETS and "download_slot" not in request.meta:
            request.meta["download_slot"] = slot = f"{urlparse_cached(request).hostname} assets"
            self.crawler.engine.downloader.per_slot_settings.setdefault(slot, _ASSET_SLOT)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        fetch = None if FROM_PAGE in request.meta else self.spider.fetch_of(request)
        render = fetch and fetch.hop.edge.render
        if not (fetch and render and 200 <= response.status < 300 and _is_html(response)):
            return response
        try:
            async with self._places:
                return await self._render(fetch, render, request, response)
        except RenderError as error:
            reason, is_final = str(error), error.is_final
        except PageError as error:
            reason, is_final = str(error), True
        except TimeoutError:
            reason, is_final = "the page stopped responding: one of its scripts does not end", False
        except Error as error:
            reason, is_final = f"the browser failed: {error.message.splitlines()[0]}", False
        may_retry = self.crawler.settings.getbool("RETRY_ENABLED") and not request.meta.get("dont_retry")
        if (
            may_retry
            and not is_final
            and (again := get_retry_request(request, spider=self.spider, reason=reason))
        ):
            return again
        raise IgnoreRequest(reason)

    async def _render(self, fetch: Fetch, render: Render, request: Request, response: Response) -> Response:
        settings, note = self.crawler.settings, self.spider.verdict.note
        if self._is_stopping():
            raise RenderError("the run ended before the page was rendered", is_final=True)
        source = to_page(response, fetch)
        headers = response.headers.copy()
        headers["Content-Type"] = f"{_media_type(response) or 'text/html'}; charset={source.charset}"
        # The jar has the cookies already, and a browser would save an attachment instead of showing it.
        for name in "Set-Cookie", "Content-Disposition":
            headers.pop(name, None)
        troubles = PageErrors(source.url, self._note_trouble)
        network = Network(
            self.crawler, request, response.replace(status=200, headers=headers), self._skip, troubles
        )
        wait = request.meta.get("download_timeout", settings.getfloat("DOWNLOAD_TIMEOUT"))
        terms = Terms(wait, settings.getint("DOWNLOAD_MAXSIZE"), note, self._is_stopping)
        visit = PageDriver(fetch, render, network, troubles, terms)
        user_agent = (request.headers.get("User-Agent") or b"").decode("latin-1") or None
        if any(header.name.title() == "User-Agent" for header in fetch.private_headers):
            # The browser would send it to every origin.
            user_agent = settings["USER_AGENT"]
        async with self._chromium.page(self._jar(request), user_agent) as page:
            page.on("pageerror", lambda error: troubles.script_failed(" ".join(error.message.split())[:200]))
            page.on("websocket", lambda socket: troubles.stream(socket.url))
            await network.attach(page)
            fragment = "".join(fetch.request.url.partition("#")[1:])
            await page.goto(source.url.partition("#")[0] + fragment, wait_until="commit")
            outcome = await visit.run(page)
        request.meta[RENDERED] = outcome
        if not isinstance(outcome, Extracted):
            return response
        shown = visit.view.page
        headers = network.document.headers.copy()
        headers["Content-Type"] = HTML
        return HtmlResponse(shown.url, response.status, headers, shown.body, [*response.flags, "rendered"])

    def _note_trouble(self, text: str) -> None:
        if len(self._noted) < _NOTED_TROUBLES:
            self._noted.add(text)
            self.spider.verdict.note(text)
        elif text not in self._noted:
            self.spider.verdict.note("rendered pages had more such troubles, which are not listed")

    def _jar(self, request: Request) -> CookieJar:
        cookies = self.crawler.get_downloader_middleware(CookiesMiddleware)
        return cookies.jars[request.meta.get("cookiejar")] if cookies else CookieJar()

    def _is_stopping(self) -> bool:
        # Scrapy waits for every download before it closes, and has no public sign that it wants to.
        slot = self.crawler.engine._slot
        return slot is None or slot.closing is not None


def _media_type(response: Response) -> str:
    return (response.headers.get("Content-Type") or b"").decode("latin-1").partition(";")[0].strip().lower()


def _is_html(response: Response) -> bool:
    """Anything else has no scripts, and is read as it is."""
    return _media_type(response) in ("", "text/html", "application/xhtml+xml")
