"""Scrapy's HTTP cache, which must not answer a second attempt with what the first one got."""

from __future__ import annotations

from scrapy import Request
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.statscollectors import StatsCollector

from wndl_scrapy.crawl.component import spider_of

# In the meta of a request that is made many times for one answer, such as that for a page's script.
SHARED = "wndl_shared"


class FirstAnswerCache(HttpCacheMiddleware):
    """A run repeats a request only because it doubts the answer. The new answer replaces the stored one."""

    def __init__(self, settings: Settings, stats: StatsCollector) -> None:
        super().__init__(settings, stats)
        self._asked: set[bytes] = set()
        self._retried_statuses = {int(status) for status in settings.getlist("RETRY_HTTP_CODES")}

    def process_request(self, request: Request) -> Request | Response | None:  # type: ignore[override]
        # With HTTPCACHE_IGNORE_MISSING, the user has asked for a run with no network.
        if not (self.ignore_missing or request.meta.get(SHARED)):
            key = self.crawler.request_fingerprinter.fingerprint(request)
            fetch = spider_of(self.crawler).fetch_of(request)
            is_repeat = key in self._asked or bool(fetch and (fetch.attempt or fetch.reading))
            self._asked.add(key)
            if is_repeat and self.policy.should_cache_request(request):
                return None
        return super().process_request(request)

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if response.status in self._retried_statuses:
            request.meta.pop("cached_response", None)
            return response
        return super().process_response(request, response)
