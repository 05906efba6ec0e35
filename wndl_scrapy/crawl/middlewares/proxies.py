"""Sending each input row through its proxy, and moving it on when that proxy fails.

Only a proxy's own failure moves a row. What a site answers, a wall included, is the site's word.
"""

from __future__ import annotations

import re
from http import HTTPStatus

from scrapy import Request
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    NotConfigured,
    ResponseDataLossError,
)
from scrapy.http import Response
from twisted.internet.error import ConnectError
from twisted.python.failure import Failure

from wndl_scrapy.crawl.component import Component, input_done
from wndl_scrapy.crawl.convert import PROXY_ADDRESS, FetchFailedError, describe
from wndl_scrapy.crawl.proxy_list import read_proxy_list
from wndl_scrapy.crawl.proxy_pool import PooledProxy, ProxyPool
from wndl_scrapy.crawl.retry import retry_request
from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.errors import InputError
from wndl_scrapy.web.address import is_web

# In a request's meta: its proxy's place in the list; how often it has moved on; and after a failure that may
# be the site's, that place with the number of the proxy's answers at the time.
_PLACE, _MOVES, _DOUBT = "wndl_proxy_place", "wndl_proxy_moves", "wndl_proxy_doubt"

_UNREACHED = (CannotResolveHostError, DownloadConnectionRefusedError, ConnectError)
# A site that is down causes these too.
_DOUBTFUL = (DownloadFailedError, DownloadTimeoutError, ResponseDataLossError, TunnelError)
_GATEWAY_STATUSES = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
# As the site's answers, these would mean a wall or a dead link.
_REFUSING_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_PROXY_SERVERS = (b"tinyproxy", b"squid")
_PROXY_ERROR_HEADERS = ("X-Squid-Error", "Proxy-Status")
_TUNNEL_LOGIN_STATUS = re.compile(r"'status': 40[17]")
_LOGIN_REFUSED = "it wants a login, or has refused the one given"


class Proxies(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        job = self.spider.job
        chooser = next((each for each in job.plan.inputs if each.names_proxy), None)
        names = (row[chooser.name] for row in job.inputs) if chooser else ()
        try:
            self._pool = ProxyPool(read_proxy_list(crawler.settings), names)
        except InputError as error:
            raise InputError(job.redactor.text(str(error))) from None
        if not self._pool.proxies:
            raise NotConfigured
        self._places = {proxy: place for place, proxy in enumerate(self._pool.proxies)}
        crawler.signals.connect(self._release, input_done)

    def _release(self, input_index: int) -> None:
        self._pool.release(input_index)

    def process_request(self, request: Request) -> None:
        meta = request.meta
        meta.pop(_PLACE, None)
        previous = meta.pop(PROXY_ADDRESS, None)
        is_chosen_elsewhere = "proxy" in meta and not (previous and meta["proxy"] == previous)
        if is_chosen_elsewhere or not is_web(request.url):
            return
        proxy = self._pool.proxy_for(_row(request))
        # Scrapy's middleware comes next, and moves the password from the meta to this header.
        request.headers.pop("Proxy-Authorization", None)
        meta.update(
            {"proxy": proxy.entry.url, PROXY_ADDRESS: proxy.entry.address, _PLACE: self._places[proxy]}
        )

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if (proxy := self._proxy_of(request)) is None or "cached" in response.flags:
            return response
        if _refuses_login(response):
            return self._move_on(proxy, request, _LOGIN_REFUSED)
        if response.status in _REFUSING_STATUSES and _is_signed_by_proxy(response):
            return self._move_on(proxy, request, f"it answers HTTP {response.status} by itself")
        if not _may_be_from_proxy(response):
            self._pool.answered(proxy)
            return response
        return self._doubt(proxy, request, f"HTTP {response.status}", has_worked=True) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        proxy = self._proxy_of(request)
        if proxy is None or not isinstance(exception, _UNREACHED + _DOUBTFUL):
            return None
        if isinstance(exception, TunnelError) and _TUNNEL_LOGIN_STATUS.search(str(exception)):
            return self._move_on(proxy, request, _LOGIN_REFUSED)
        reason = describe(Failure(exception))  # type: ignore[no-untyped-call]
        if isinstance(exception, _UNREACHED):
            return self._move_on(proxy, request, reason)
        return self._doubt(proxy, request, reason, has_worked=proxy.answers > 0)

    def _proxy_of(self, request: Request) -> PooledProxy | None:
        """It is taken out, so that no later attempt is laid at this proxy's door."""
        place = request.meta.pop(_PLACE, None)
        return None if place is None else self._pool.proxies[place]

    def _move_on(self, proxy: PooledProxy, request: Request, reason: str) -> Request:
        """For a request that never reached the site, so that even a Stateful page can be asked for again."""
        self._rest(proxy, request, reason)
        if next_attempt := self._free_attempt(request) or retry_request(self.crawler, request, reason):
            return next_attempt
        raise FetchFailedError(f"the proxy failed: {reason}", FailureKind.NO_ANSWER)

    def _doubt(
        self, proxy: PooledProxy, request: Request, reason: str, *, has_worked: bool
    ) -> Request | None:
        """A proxy that has worked gets a second chance, as a move may cost the row its session."""
        doubt = self._places[proxy], proxy.answers
        is_second_failure = request.meta.get(_DOUBT) == doubt
        request.meta[_DOUBT] = doubt
        if has_worked and not is_second_failure and not self._pool.is_resting(proxy):
            return None
        self._rest(proxy, request, reason)
        # The site may have had the request, so this is a retry like any other. Only robots.txt is spared that.
        return self._free_attempt(request) if request.meta.get("dont_obey_robotstxt") else None

    def _free_attempt(self, request: Request) -> Request | None:
        """One through another proxy, at once, which does not count as a retry."""
        row, moves = _row(request), request.meta.get(_MOVES, 0)
        if moves >= len(self._pool.candidates(row)) or not self._pool.has_spare(row):
            return None
        return request.replace(meta={**request.meta, _MOVES: moves + 1}, dont_filter=True)

    def _rest(self, proxy: PooledProxy, request: Request, reason: str) -> None:
        self._pool.failed(proxy, _row(request))
        self.crawler.stats.inc_value("wndl/proxy_failures")
        self.spider.logger.debug("The proxy %s failed: %s", proxy.entry.address, reason)
        place = self._places[proxy] + 1
        self.spider.run_status.note(f"proxy {place} ({proxy.entry.address}) failed, and was left to rest")


def _row(request: Request) -> int:
    """A request that belongs to no input row, such as a pipeline's, must not go without a proxy either."""
    jar = request.meta.get("cookiejar")
    return jar if isinstance(jar, int) else 0


def _refuses_login(response: Response) -> bool:
    # tinyproxy answers a wrong password with 401.
    is_unauthorized = response.status == HTTPStatus.UNAUTHORIZED and _is_signed_by_proxy(response)
    return is_unauthorized or response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED


def _may_be_from_proxy(response: Response) -> bool:
    if response.status < 500 or _is_tunnelled(response):
        return False
    has_mark = any(name in response.headers for name in _PROXY_ERROR_HEADERS)
    return response.status in _GATEWAY_STATUSES or has_mark or _is_signed_by_proxy(response)


def _is_signed_by_proxy(response: Response) -> bool:
    server = response.headers.get("Server") or b""
    return server.lower().startswith(_PROXY_SERVERS) and not _is_tunnelled(response)


def _is_tunnelled(response: Response) -> bool:
    """Then the proxy cannot have written it."""
    return response.url.startswith("https:")
