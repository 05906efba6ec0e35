"""Following redirects as a browser does."""

from __future__ import annotations

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response

from wndl_scrapy.crawl.convert import reroute
from wndl_scrapy.web.address import is_web, resolve, split_login
from wndl_scrapy.web.headers import header_address


class Redirects(RedirectMiddleware):
    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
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


def _target(request: Request, response: Response) -> str | None:
    if (location := response.headers.get("Location")) is None:
        return None
    url = resolve(header_address(location.decode("latin-1")), request.url)
    if url is None or not is_web(url):
        return None
    inherited_fragment = "" if "#" in url else "".join(request.url.partition("#")[1:])
    return split_login(url)[0] + inherited_fragment
