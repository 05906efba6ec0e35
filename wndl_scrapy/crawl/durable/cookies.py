"""An input row's cookies as JSON data. This is a stored format."""

from __future__ import annotations

from http.cookiejar import Cookie
from typing import Any

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.scrapy_internals.cookies import cookie_jar

# In the order of Cookie's parameters.
_PARTS = (
    *("version", "name", "value", "port", "port_specified", "domain", "domain_specified"),
    *("domain_initial_dot", "path", "path_specified", "secure", "expires", "discard"),
    *("comment", "comment_url", "_rest", "rfc2109"),
)


def dump(crawler: Crawler, input_index: int) -> list[list[Any]]:
    return [[getattr(cookie, name) for name in _PARTS] for cookie in cookie_jar(crawler, input_index)]


def load(crawler: Crawler, input_index: int, cookies: list[list[Any]]) -> None:
    """Replaces the cookies that the input row has."""
    target = cookie_jar(crawler, input_index)
    target.clear()
    for cookie in cookies:
        target.set_cookie(Cookie(*cookie))
