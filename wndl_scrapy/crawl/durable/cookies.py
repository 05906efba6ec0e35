"""An input row's cookies as JSON data. This is a stored format."""

from __future__ import annotations

from http.cookiejar import Cookie
from typing import Any

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.cookies import CookieJar

# In the order of Cookie's parameters.
_PARTS = (
    *("version", "name", "value", "port", "port_specified", "domain", "domain_specified"),
    *("domain_initial_dot", "path", "path_specified", "secure", "expires", "discard"),
    *("comment", "comment_url", "_rest", "rfc2109"),
)


def dump(crawler: Crawler, jar: int) -> list[list[Any]]:
    return [[getattr(cookie, name) for name in _PARTS] for cookie in _jar(crawler, jar)]


def load(crawler: Crawler, jar: int, cookies: list[list[Any]]) -> None:
    """In place of those that the jar has."""
    target = _jar(crawler, jar)
    target.clear()
    for cookie in cookies:
        target.set_cookie(Cookie(*cookie))


def _jar(crawler: Crawler, jar: int) -> CookieJar:
    middleware = crawler.get_downloader_middleware(CookiesMiddleware)
    return middleware.jars[jar] if middleware else CookieJar()
