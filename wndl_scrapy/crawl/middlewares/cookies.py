"""Scrapy's cookie middleware, with a standard jar for each input row, and without dropping a Cookie header."""

from __future__ import annotations

from collections import defaultdict

from scrapy import Request
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

from wndl_scrapy.crawl.cookie_jar import StandardCookieJar

# In a request's meta: its Cookie header holds the jar's cookies, so a retry or a redirect must start afresh.
HAS_JAR_COOKIES = "wndl_has_jar_cookies"


class StandardCookies(CookiesMiddleware):
    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self.jars = defaultdict(StandardCookieJar)

    def process_request(self, request: Request) -> None:  # type: ignore[override]
        if request.meta.get("dont_merge_cookies"):
            return
        written = request.headers.get("Cookie")
        super().process_request(request)
        if from_jar := request.headers.get("Cookie"):
            request.meta[HAS_JAR_COOKIES] = True
        if written:
            request.headers["Cookie"] = merge_cookies(written, from_jar or b"")


def merge_cookies(written: bytes, others: bytes) -> bytes:
    """One Cookie header from two. Where both have a name, the written one wins."""
    own = _pairs(written)
    names = {_name(pair) for pair in own}
    return b"; ".join([*own, *(pair for pair in _pairs(others) if _name(pair) not in names)])


def _pairs(header: bytes) -> list[bytes]:
    return [pair for pair in map(bytes.strip, header.split(b";")) if pair]


def _name(pair: bytes) -> bytes:
    return pair.partition(b"=")[0].strip()
