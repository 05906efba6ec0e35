"""The cookie middleware's jars, and its list of public suffixes."""

from __future__ import annotations

import os
from http.cookiejar import Cookie

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies
from scrapy.http.cookies import CookieJar
from tldextract import TLDExtract

from wndl_scrapy.crawl.scrapy_internals.compatibility import require
from wndl_scrapy.crawl.scrapy_internals.pipelines import media_pipelines


def check_cookie_jars() -> None:
    """Raises WndlError if the jars cannot be reached."""
    purpose = "to keep each input row's cookies"
    require(cookies.CookiesMiddleware, "jars", purpose=purpose)
    require(CookieJar, "_cookies", purpose=purpose)


def cookie_jar(crawler: Crawler, key: object) -> CookieJar:
    """The jar that a request's `cookiejar` names, or an empty one if cookies are switched off."""
    middleware = crawler.get_downloader_middleware(cookies.CookiesMiddleware)
    return middleware.jars[key] if middleware else CookieJar()


def cookies_of_domain(jar: CookieJar, domain: str) -> list[Cookie]:
    """Going through a whole jar for each request would be slow in a run that visits many sites."""
    paths = jar._cookies.get(domain)
    return [cookie for cookies in paths.values() for cookie in cookies.values()] if paths else []


def discard_cookie_jar(crawler: Crawler, key: object) -> None:
    """Scrapy would keep every jar until the end of the crawl. A media pipeline may need it for as long."""
    middleware = crawler.get_downloader_middleware(cookies.CookiesMiddleware)
    if middleware and not media_pipelines(crawler):
        middleware.jars.pop(key, None)


def use_bundled_suffix_list() -> None:
    """Keeps Scrapy from downloading the Public Suffix List, unless the user has said where to get it.

    It would do so at the first cookie, blocking the crawl, from a host that no script names.
    """
    if "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS" not in os.environ:
        require(cookies, "_split_domain", purpose="to use the bundled Public Suffix List")
        cookies._split_domain = TLDExtract(
            cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True
        )
