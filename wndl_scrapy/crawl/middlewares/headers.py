"""The headers that depend on where a request goes, set afresh at every redirect."""

from __future__ import annotations

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.middlewares.cookies import HAS_JAR_COOKIES
from wndl_scrapy.web.address import origin, referrer, resolve


class OriginHeaders(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sends_referrer = crawler.settings.getbool("REFERER_ENABLED")

    def process_request(self, request: Request) -> None:
        if request.meta.pop(HAS_JAR_COOKIES, False):
            request.headers.pop("Cookie", None)
        fetch = self.spider.fetch_of(request)
        if fetch is None:
            return
        url, headers = request.url, request.headers
        if url != fetch.request.url:
            url = _as_sent(request)
            for name in "Origin", *(header.name for header in fetch.private_headers):
                headers.pop(name, None)
        if fetch.source:
            self._name_source(request, fetch.source.url, url)
        for header in fetch.private_headers:
            if header.origin == origin(url):
                headers[header.name] = header.value

    def _name_source(self, request: Request, source_url: str, url: str) -> None:
        """Says which page the request comes from, as a browser would."""
        if self._sends_referrer and (page := referrer(source_url, url)):
            request.headers.setdefault("Referer", page)
        if request.method == "POST":
            request.headers["Origin"] = origin(source_url)


def _as_sent(request: Request) -> str:
    """The root of the site that the downloader will connect to, which may not be a browser's reading."""
    parts = urlparse_cached(request)
    root = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/"
    return (None if "\\" in root else resolve(root)) or root
