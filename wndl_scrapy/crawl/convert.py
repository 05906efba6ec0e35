"""Converting between the engine's terms and Scrapy's: a fetch to a Request, and a Response to a page."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.exceptions import IgnoreRequest, ResponseDataLossError
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.httpobj import urlparse_cached
from twisted.python.failure import Failure

from wndl_scrapy.crawl.job import Job
from wndl_scrapy.crawl.retry import UNREPEATABLE
from wndl_scrapy.crawl.scrapy_internals.proxies import forget_proxy_from_environment
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.headers import content_type
from wndl_scrapy.web.page import Page

# Scrapy's flags for a body that ended only because its connection was closed.
NO_LENGTH_FLAGS = ("partial", "dataloss")
# In the meta of a request that goes through one of WNDL_PROXIES: that proxy's address, without its login.
PROXY_ADDRESS = "wndl_proxy"

_INSTANT_REFRESH_SECONDS = 1
_WAITING_PAGE_SECONDS = 10
_MOST_REFRESHES = 10
_TWISTED_WRAPPING = re.compile(r"\[?<twisted\.python\.failure\.Failure [\w.]*?(\w+: .*?)>\]?$", re.DOTALL)


class FetchFailedError(IgnoreRequest):
    """Lets one of our middlewares give a request up, and say what kind of failure that is."""

    def __init__(self, reason: str, kind: FailureKind, status: int | None = None) -> None:
        super().__init__(reason)
        self.kind, self.status = kind, status


class Refresh(NamedTuple):
    """The request that a page's refresh stands for, and the seconds to wait before it."""

    request: Request
    delay: float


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

    def refusal(self, fetch: Fetch) -> Failed | None:
        """The outcome of a fetch that the settings forbid."""
        if 0 < self._depth_limit < fetch.depth:
            return Failed(f"DEPTH_LIMIT={self._depth_limit} forbids it", FailureKind.BLOCKED)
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
        if fetch.moves_cursor:
            meta |= {UNREPEATABLE: True, "dont_retry": True, "dont_cache": True}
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


def has_no_length(response: Response) -> bool:
    """Whether nothing proves the body whole: no Content-Length, no last chunk and no compressed stream."""
    return any(flag in NO_LENGTH_FLAGS for flag in response.flags)


def reroute(request: Request, previous: Request) -> None:
    """Clears what a redirect has copied, and Scrapy chose for the previous address: its slot and its proxy."""
    if request.meta.get("download_slot") == urlparse_cached(previous).hostname:
        del request.meta["download_slot"]
    forget_proxy_from_environment(request)


def plain_headers(response: Response) -> dict[str, str]:
    """By lower-case name, with a character for each byte."""
    headers = {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    if "," in headers.get("content-type", ""):
        headers["content-type"] = content_type(headers["content-type"])
    return headers


def to_page(response: Response, fetch: Fetch) -> Page:
    url = response.url
    if url != fetch.request.url:
        url = split_login(without_fragment(resolve(url) or url))[0]
    headers = plain_headers(response)
    return Page(
        url,
        response.body,
        headers.get("content-type", ""),
        fetch.hop.node.charset,
        headers,
        status=response.status,
    )


def follow_refresh(request: Request, page: Page, outcome: Outcome) -> Refresh | Outcome:
    """The page's refresh if the page only leads to another, and otherwise its outcome."""
    try:
        if page.refresh is None:
            return outcome
    except PageError:
        return outcome
    delay, url = page.refresh[0], without_fragment(page.refresh[1])
    is_elsewhere = url != page.url
    is_redirect = is_elsewhere and delay <= _INSTANT_REFRESH_SECONDS
    is_waiting_page = delay <= _WAITING_PAGE_SECONDS and not _has_answer(outcome, is_elsewhere)
    if not is_web(url) or not (is_redirect or is_waiting_page):
        return outcome
    visited = [*request.meta.get("redirect_urls", ()), request.url]
    if len(visited) > _MOST_REFRESHES:
        return Failed(f"the page still refreshes after {_MOST_REFRESHES} times", FailureKind.REDIRECT_LOOP)
    return Refresh(_refresh_request(request, url, visited), 0 if is_elsewhere else delay)


def _refresh_request(request: Request, url: str, visited: list[str]) -> Request:
    meta = {**request.meta, "redirect_urls": visited}
    # Scrapy has moved the proxy's password from the meta to this header.
    login = request.headers.get("Proxy-Authorization")
    headers = {"Proxy-Authorization": login} if login else {}
    url = split_login(url)[0]
    next_request = request.replace(url=url, method="GET", body=b"", headers=headers, meta=meta)
    reroute(next_request, request)
    return next_request


def _has_answer(outcome: Outcome, refreshes_elsewhere: bool) -> bool:
    """A node with no rule gives a record with no values, which counts only if the page refreshes itself."""
    if not isinstance(outcome, Extracted):
        return False
    return outcome.says_empty or any(record.values or not refreshes_elsewhere for record in outcome.records)


def status_outcome(response: Response) -> Gone | Failed:
    """The outcome of a response that is not a whole page."""
    if response.status in (404, 410):
        return Gone(response.status)
    reason = f"HTTP {response.status}"
    if 300 <= response.status < 400 and (location := response.headers.get("Location")):
        reason += f" to {location.decode('latin-1')}"
    elif wait := response.headers.get("Retry-After"):
        reason += f" with Retry-After: {wait.decode('latin-1')}"
    return Failed(reason, FailureKind.HTTP_STATUS, response.status)


def failure_outcome(failure: Failure, request: Request) -> Gone | Failed:
    """The outcome of a request that has reached its errback."""
    error = failure.value
    if response := getattr(error, "response", None):
        return status_outcome(response)
    if isinstance(error, FetchFailedError):
        kind = error.kind
    elif isinstance(error, ResponseDataLossError):
        kind = FailureKind.CUT_SHORT
    elif not isinstance(error, IgnoreRequest):
        kind = FailureKind.NO_ANSWER
    elif request.meta.get("redirect_ttl") == 0:
        kind = FailureKind.REDIRECT_LOOP
    else:
        kind = FailureKind.BLOCKED
    status = error.status if isinstance(error, FetchFailedError) else None
    proxy = request.meta.get(PROXY_ADDRESS) if kind is FailureKind.NO_ANSWER else None
    return Failed(describe(failure) + (f" (through {proxy})" if proxy else ""), kind, status)


def describe(failure: Failure) -> str:
    """One line on why a download failed."""
    error = failure.value
    if isinstance(error, ResponseDataLossError):
        return "the body is cut short: the connection ended before it did"
    detail = " ".join(_TWISTED_WRAPPING.sub(r"\1", str(error)).split())
    name = type(error).__name__
    if detail and type(error) in (IgnoreRequest, FetchFailedError):
        return detail
    return f"{name}: {detail}".rstrip(": ")
