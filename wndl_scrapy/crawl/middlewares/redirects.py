"""Following redirects as a browser does."""

from __future__ import annotations

from urllib.parse import unquote

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response

from wndl_scrapy.crawl.convert import reroute
from wndl_scrapy.crawl.middlewares.addresses import AddressGuard
from wndl_scrapy.crawl.middlewares.robots import Robots
from wndl_scrapy.web.address import is_web, resolve, split_login, without_fragment
from wndl_scrapy.web.headers import header_address


class Redirects(RedirectMiddleware):
    async def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if response.url != request.url and _has_moved(request, response):
            await self._check_arrival(request, response)
        if not 300 <= response.status < 400 or (target := _target(request, response)) is None:
            return response
        # Scrapy decides whether to follow and with which method. It would resolve and escape otherwise.
        headers = {"Location": target, "Referrer-Policy": response.headers.getlist("Referrer-Policy")}
        absolute = Response(response.url, response.status, headers)
        redirected = super().process_response(request, absolute)
        if not isinstance(redirected, Request):
            return response
        redirected = redirected.replace(url=target, meta={**redirected.meta, "verbatim_url": True})
        reroute(redirected, request)
        return redirected

    async def _check_arrival(self, request: Request, response: Response) -> None:
        """Some download handlers follow redirects themselves. It is too late to spare the site, but not to refuse."""
        request.meta["redirect_urls"] = [*request.meta.get("redirect_urls", ()), request.url]
        arrival = request.replace(url=response.url, meta={**request.meta, "dont_retry": True})
        reroute(arrival, request)
        for kind in AddressGuard, Robots:
            if guard := self.crawler.get_downloader_middleware(kind):
                await guard.process_request(arrival)  # type: ignore[attr-defined]


def _has_moved(request: Request, response: Response) -> bool:
    asked, reached = (resolve(without_fragment(url)) or url for url in (request.url, response.url))
    # A handler may also write the same address with other escapes.
    return is_web(reached) and unquote(asked) != unquote(reached)


def _target(request: Request, response: Response) -> str | None:
    if (location := response.headers.get("Location")) is None:
        return None
    url = resolve(header_address(location.decode("latin-1")), response.url)
    if url is None or not is_web(url):
        return None
    inherited_fragment = "" if "#" in url else "".join(request.url.partition("#")[1:])
    return split_login(url)[0] + inherited_fragment
