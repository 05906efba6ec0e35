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
from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch, Gone, Outcome
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.page import Page

_INSTANT_REFRESH_SECONDS = 1
_WAITING_PAGE_SECONDS = 10
_REFRESHES = 10
_TWISTED_WRAPPING = re.compile(r"\[?<twisted\.python\.failure\.Failure [\w.]*?(\w+: .*?)>\]?$", re.DOTALL)


class RequestConverter:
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
            "cookiejar": fetch.input_index,
            "depth": fetch.depth,
            "handle_httpstatus_list": [404, 410],
            # The address is already as a browser would send it.
            "verbatim_url": True,
            # OriginHeaders names the page that the row came from; Scrapy would name the latest response.
            "referrer_policy": "no-referrer",
        }
        if fetch.hop.is_stateful:
            meta["dont_cache"] = True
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

    def release(self, input_index: int, crawler: Crawler) -> None:
        if cookies := crawler.get_downloader_middleware(CookiesMiddleware):
            cookies.jars.pop(input_index, None)


def to_page(response: Response, fetch: Fetch) -> Page:
    url = response.url
    if url != fetch.request.url:
        url = split_login(without_fragment(resolve(url) or url))[0]
    headers = {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    return Page(url, response.body, headers.get("content-type", ""), fetch.hop.node.charset, headers)


def refresh(request: Request, page: Page, outcome: Outcome) -> tuple[Request, float] | Outcome:
    """If the page is only a stop on the way, the request that its refresh stands for and the delay."""
    try:
        if page.refresh is None:
            return outcome
    except PageError:
        return outcome
    delay, url = page.refresh[0], without_fragment(page.refresh[1])
    is_elsewhere = url != page.url
    has_answer = isinstance(outcome, Extracted) and (
        outcome.says_empty or any(record.values or not is_elsewhere for record in outcome.records)
    )
    is_redirect = is_elsewhere and delay <= _INSTANT_REFRESH_SECONDS
    if not is_web(url) or not (is_redirect or (not has_answer and delay <= _WAITING_PAGE_SECONDS)):
        return outcome
    hops = [*request.meta.get("redirect_urls", ()), request.url]
    if len(hops) > _REFRESHES:
        return Failed(f"the page still refreshes after {_REFRESHES} times")
    meta = {**request.meta, "redirect_urls": hops}
    return request.replace(
        url=url, method="GET", body=b"", headers={}, meta=meta
    ), 0 if is_elsewhere else delay


def status_outcome(response: Response) -> Gone | Failed:
    """The outcome of a response that is not a whole page."""
    if response.status in (404, 410):
        return Gone(response.status)
    reason = f"HTTP {response.status}"
    if 300 <= response.status < 400 and (location := response.headers.get("Location")):
        reason += f" to {location.decode('latin-1')}"
    elif wait := response.headers.get("Retry-After"):
        reason += f" with Retry-After: {wait.decode('latin-1')}"
    return Failed(reason)


def describe(failure: Failure) -> str:
    """One line on why a download failed."""
    error = failure.value
    detail = " ".join(_TWISTED_WRAPPING.sub(r"\1", str(error)).split())
    name = type(error).__name__
    return detail if name == "IgnoreRequest" and detail else f"{name}: {detail}".rstrip(": ")
