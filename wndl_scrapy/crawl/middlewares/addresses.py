"""Keeping pages and redirects from leading into the user's own network."""

from __future__ import annotations

import asyncio
import socket
from urllib.parse import urlsplit
from urllib.request import getproxies

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError, IgnoreRequest
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.reactor import is_reactor_installed
from twisted.internet.error import DNSLookupError

from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.middlewares.robots import is_robots_request
from wndl_scrapy.crawl.proxy_list import read_proxy_list
from wndl_scrapy.web.address import Reach, is_web, reach

# In the meta of a request that is not the engine's, but whose address a page gave: its row's entrances.
ENTRANCES = "wndl_entrances"


class AddressGuard(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_proxies = bool(read_proxy_list(crawler.settings))

    async def process_request(self, request: Request) -> None:
        if fetch := self.spider.fetch_of(request):
            written = (*fetch.entrances, fetch.request.url) if fetch.is_written else fetch.entrances
        elif ENTRANCES in request.meta and is_web(request.url):
            written = request.meta[ENTRANCES]
        elif is_robots_request(request):
            # It is asked for only after a page of that site has passed, so only its redirects are in doubt.
            written = (request.meta.get("redirect_urls", [request.url])[0],)
        else:
            return
        has_proxy = self._has_proxies or "proxy" in request.meta
        await check_address(urlparse_cached(request).hostname or "", written, has_proxy)


async def check_address(host: str, written: tuple[str, ...], has_proxy: bool) -> None:
    """Raises unless the host is public, or of the same class as one of the `written` addresses."""
    hosts = [urlsplit(url).hostname or "" for url in written]
    if host in hosts:
        return
    kind = await _reach(host)
    if kind is None:
        # A proxy may know a name that we do not. Without one, a second look-up could give any address.
        if has_proxy or getproxies().keys() & {"http", "https"}:
            return
        raise CannotResolveHostError(f"no address was found for {host}")
    if kind is not Reach.PUBLIC and kind not in [await _reach(other) for other in hosts]:
        raise IgnoreRequest(f"{host} is a {kind} address, and no entrance is on one")


async def _reach(host: str) -> Reach | None:
    if known := reach(host):
        return known
    try:
        if not is_reactor_installed():
            return reach(
                (await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET))[0][4][0]
            )
        from twisted.internet import reactor

        # The downloader asks the same resolver, whose cache gives it the address that was checked.
        return reach(await maybe_deferred_to_future(reactor.resolve(host)))  # type: ignore[arg-type]
    except (OSError, DNSLookupError, UnicodeError):
        return None
