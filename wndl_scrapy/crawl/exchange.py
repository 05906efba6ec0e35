"""Between the engine's terms and Scrapy's: a fetch as a Request, and a Response as a page."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.engine.fetch import Fetch, Read
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.page import Page

_INSTANT_REFRESH_SECONDS = 1
_WAITING_PAGE_SECONDS = 10
_REFRESHES = 10
_TWISTED_WRAPPING = re.compile(r"\[?<twisted\.python\.failure\.Failure [\w.]*?(\w+: .*?)>\]?$", re.DOTALL)


class Exchange:
    def __init__(
        self,
        job: Job,
        settings: BaseSettings,
        callback: Callable[..., Any],
        errback: Callable[[Failure], Any],
    ) -> None:
        self._job, self._callback, self._errback = job, callback, errback
        self._depth_limit = settings.getint("DEPTH_LIMIT")
        self._secret_names = job.inputs.secrets.keys()

    def refusal(self, fetch: Fetch) -> str | None:
        if 0 < self._depth_limit < fetch.depth:
            return f"DEPTH_LIMIT={self._depth_limit} forbids it"
        return None

    def request(self, fetch: Fetch) -> Request:
        edge, request, bindings = fetch.hop.edge, fetch.request, fetch.bindings
        public = {name: value for name, value in bindings.items() if name not in self._secret_names}
        meta: dict[str, Any] = {
            "wndl": {
                "fetch": fetch.id,
                "node": edge.dest,
                "edge": edge.id,
                "bindings": self._job.redactor.data(public),
            },
            "cookiejar": fetch.jar,
            "depth": fetch.depth,
            "handle_httpstatus_list": [404, 410],
            # The address is already as a browser would send it.
            "verbatim_url": True,
            # OriginHeaders names the page that the row came from; Scrapy would name the latest response.
            "referrer_policy": "no-referrer",
        }
        if edge.wait is not None:
            meta["download_timeout"] = edge.wait
        if edge.retry is not None:
            meta["max_retry_times"] = edge.retry
        return Request(
            request.url,
            self._callback,
            request.method,
            {"Content-Type": request.content_type} if request.content_type else None,
            request.body,
            meta=meta,
            # Visits under way go before new ones, or their sessions would expire in the queue.
            priority=1 if fetch.source else 0,
            errback=self._errback,
        )

    def release(self, jar: int, crawler: Crawler) -> None:
        if cookies := crawler.get_downloader_middleware(CookiesMiddleware):
            cookies.jars.pop(jar, None)


def page_of(response: Response, fetch: Fetch) -> Page:
    url = response.url
    if url != fetch.request.url:
        url = split_login(without_fragment(resolve(url) or url))[0]
    content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
    return Page(url, response.body, content_type, fetch.hop.node.charset)


def refresh_request(request: Request, page: Page, read: Read) -> tuple[Request, float] | None:
    """The request that a `<meta refresh>` stands for and its delay, if the page is only a stop on the way."""
    if page.refresh is None:
        return None
    delay, url = page.refresh[0], without_fragment(page.refresh[1])
    is_elsewhere = url != page.url
    has_answer = read.says_empty or any(record.values or not is_elsewhere for record in read.records)
    is_redirect = is_elsewhere and delay <= _INSTANT_REFRESH_SECONDS
    is_waiting = not has_answer and delay <= _WAITING_PAGE_SECONDS
    hops = [*request.meta.get("redirect_urls", ()), request.url]
    if not is_web(url) or not (is_redirect or is_waiting) or len(hops) > _REFRESHES:
        return None
    following = request.replace(
        url=url, method="GET", body=b"", headers={}, meta={**request.meta, "redirect_urls": hops}
    )
    return following, 0 if is_elsewhere else delay


def describe(failure: Failure) -> str:
    """One line on why a download failed."""
    error = failure.value
    detail = " ".join(_TWISTED_WRAPPING.sub(r"\1", str(error)).split())
    name = type(error).__name__
    return detail if name == "IgnoreRequest" and detail else f"{name}: {detail}".rstrip(": ")
