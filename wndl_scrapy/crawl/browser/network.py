"""The browser's only way to the network: each request of a page is handed to Scrapy's downloader.

So robots.txt, the address rules, certificates, limits, proxies and a project's middlewares hold as for any request.
Playwright's own routing is not used, as it lets redirects pass unseen.
"""

from __future__ import annotations

import asyncio
import base64
import logging
import re
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers, Response
from twisted.python.failure import Failure

from wndl_scrapy.crawl.browser.page_errors import PageErrors
from wndl_scrapy.crawl.convert import PROXY_ADDRESS, describe
from wndl_scrapy.crawl.middlewares.cache import SHARED
from wndl_scrapy.crawl.retry import UNREPEATABLE
from wndl_scrapy.crawl.scrapy_internals.downloader import is_queued
from wndl_scrapy.crawl.scrapy_internals.proxies import has_proxy_from_environment
from wndl_scrapy.web.address import is_demo, is_web

# The key in the meta of a page's own request: its `kind`, and the `headers` that the browser gave it.
FROM_PAGE = "wndl_from_page"
ASSETS = ("Script", "Stylesheet")

# "Other" is what Chromium calls a worker's script.
_FETCHED = ("Document", "Other", "Preflight", "XHR", "Fetch", *ASSETS)
_DATA = ("XHR", "Fetch")
_STALE_HEADERS = (b"Content-Encoding", b"Content-Length", b"Transfer-Encoding")
# An image that failed would make some pages swap its address for a placeholder's.
_PIXEL = Response(
    "data:,",
    headers={"Content-Type": "image/gif", "Access-Control-Allow-Origin": "*"},
    body=base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"),
)


class Network:
    """`first` is the page itself, which Scrapy has already fetched for `request`.

    Only a page that `is_in_full` has its service worker run, and its frames of other sites served.
    """

    _session: CDPSession
    _main_frame: str
    context_id: str

    def __init__(
        self,
        crawler: Crawler,
        request: Request,
        first: Response,
        skip: re.Pattern[str] | None,
        errors: PageErrors,
        *,
        is_in_full: bool,
    ) -> None:
        self.is_in_full = is_in_full
        self._crawler, self._request, self._skip, self._errors = crawler, request, skip, errors
        self._first: Response | None = first
        self._tasks: set[asyncio.Task[None]] = set()
        self.pending: list[Request] = []
        self.last_url, self.last_active = first.url, time.monotonic()
        # What the browser shows came from this.
        self.document = first
        self.has_navigated = self.has_opened_window = False

    async def attach(self, page: Page) -> None:
        await page.unroute_all()
        self._session = await page.context.new_cdp_session(page)
        self._main_frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self.context_id = (await self._session.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        self._session.on("Fetch.requestPaused", self._on_request)
        await self._session.send("Fetch.enable")
        # Playwright tells of a pop-up only once that has loaded, which may be late or never.
        self._session.on("Page.windowOpen", lambda _: setattr(self, "has_opened_window", True))
        await self._session.send("Page.enable")

    @property
    def is_held_back(self) -> bool:
        """Whether a request is waiting in Scrapy's queue, which is not the site's doing."""
        return any(is_queued(self._crawler, request) for request in self.pending)

    def _on_request(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self.serve(self._session, event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def serve(self, session: CDPSession, event: dict[str, Any]) -> None:
        """Answers a request that the session has paused."""
        asked, kind = event["request"], event["resourceType"]
        is_page = kind == "Document" and event["frameId"] == self._main_frame
        response = None
        if is_page and self._first:
            response, self._first = self._first, None
        elif _is_image(asked, kind):
            response = _PIXEL
        elif _is_event_stream(asked):
            self._errors.stream(asked["url"])
            return
        elif not is_page and self._is_skipped(asked["url"]):
            if kind in _DATA:
                # It is left unanswered. If refused, it would be made again at once, or raise an error in the page.
                return
        elif kind in _FETCHED and is_web(asked["url"]):
            response = await self._download(asked, kind, is_page)
        # The page may have withdrawn the request, or be closed.
        with suppress(Error):
            await answer(session, event["requestId"], response)

    def leaves_unanswered(self, event: dict[str, Any]) -> bool:
        """For a frame of another site, which is mostly an advert or a widget. Refusing data would raise an error."""
        is_data = event["resourceType"] in _DATA
        if (is_data or event["resourceType"] == "Script") and not self._is_skipped(event["request"]["url"]):
            self._errors.foreign_frame(event["request"]["url"])
        return is_data

    def _is_skipped(self, url: str) -> bool:
        return bool(self._skip and self._skip.search(url))

    async def _download(self, asked: dict[str, Any], kind: str, is_page: bool) -> Response | None:
        url, request = asked["url"], self._scrapy_request(asked, kind)
        matters = is_page or kind in ("Script", "Other", *_DATA)
        self.pending.append(request)
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:  # noqa: BLE001 - a middleware may raise anything
            if matters:
                is_final = isinstance(error, IgnoreRequest)
                reason = describe(Failure(error))  # type: ignore[no-untyped-call]
                self._errors.failed(url, reason, None, is_final=is_final, is_page=is_page)
            return None
        finally:
            self.pending.remove(request)
            self.last_url, self.last_active = url, time.monotonic()
        if is_page:
            self.document, self.has_navigated = response, True
        if matters:
            self._note_status(request, response.status, kind, is_page)
        return response

    def _note_status(self, request: Request, status: int, kind: str, is_page: bool) -> None:
        if status < 400:
            self._errors.answered(request.url)
        elif status in (404, 410) and kind != "Script":
            self._errors.dead(request.url, status)
        else:
            retried = map(int, self._crawler.settings.getlist("RETRY_HTTP_CODES"))
            is_final = status not in retried or request.meta.get("dont_retry", False)
            self._errors.failed(request.url, f"HTTP {status}", status, is_final=is_final, is_page=is_page)

    def _scrapy_request(self, asked: dict[str, Any], kind: str) -> Request:
        outer, headers = self._request, dict(asked["headers"])
        meta: dict[str, Any] = {
            key: outer.meta[key] for key in ("wndl", "cookiejar", "download_timeout") if key in outer.meta
        }
        if _has_projects_proxy(outer):
            meta["proxy"] = outer.meta["proxy"]
            if login := outer.headers.get("Proxy-Authorization"):
                headers["Proxy-Authorization"] = login.decode("latin-1")
        meta |= {
            FROM_PAGE: {"kind": kind, "headers": asked["headers"]},
            "verbatim_url": True,
            # The browser follows redirects and keeps cookies, by its own rules.
            "dont_redirect": True,
            "dont_merge_cookies": True,
            # A script may ask for one address again and again, and get more each time.
            "dont_cache": kind not in ASSETS,
            SHARED: kind in ASSETS,
            UNREPEATABLE: bool(outer.meta.get(UNREPEATABLE)) and kind not in ASSETS,
            # The whole page is tried again instead, for the same reason.
            "max_retry_times": 0,
            "give_up_log_level": logging.DEBUG,
        }
        body = b"".join(base64.b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
        return Request(asked["url"], method=asked["method"], headers=headers, body=body, meta=meta)


async def answer(session: CDPSession, name: str, response: Response | None) -> None:
    """Ends a paused request. With no response, it fails."""
    if response is None:
        await session.send("Fetch.failRequest", {"requestId": name, "errorReason": "Aborted"})
        return
    fields = {
        "requestId": name,
        "responseCode": response.status,
        # Without one, Chromium refuses any status that it has no name for.
        "responsePhrase": "OK" if response.status < 300 else "Other",
        "binaryResponseHeaders": base64.b64encode(_header_lines(response.headers)).decode(),
        "body": base64.b64encode(response.body).decode(),
    }
    await session.send("Fetch.fulfillRequest", fields)


def _has_projects_proxy(request: Request) -> bool:
    """Whether a project's middleware gave it a proxy. Any other is chosen afresh for each request."""
    is_ours = is_demo(request.url) or PROXY_ADDRESS in request.meta
    return "proxy" in request.meta and not is_ours and not has_proxy_from_environment(request)


def _is_image(asked: dict[str, Any], kind: str) -> bool:
    return kind == "Image" or (kind == "Other" and asked["headers"].get("Accept", "").startswith("image/"))


def _is_event_stream(asked: dict[str, Any]) -> bool:
    return bool(asked["method"] == "GET" and asked["headers"].get("Accept") == "text/event-stream")


def _header_lines(headers: Headers) -> bytes:
    names = (name for name in headers if name not in _STALE_HEADERS)
    return b"\0".join(name + b": " + value for name in names for value in headers.getlist(name))
