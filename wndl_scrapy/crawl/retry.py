"""Asking again, for the failures that Scrapy's retry middleware does not see."""

from __future__ import annotations

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request

from wndl_scrapy.crawl.component import spider_of

# In the meta of a request that the server must not get twice.
UNREPEATABLE = "wndl_unrepeatable"


def retry_request(crawler: Crawler, request: Request, reason: str) -> Request | None:
    """The next attempt, or None if the request may not be tried again."""
    if request.meta.get("dont_retry") or not crawler.settings.getbool("RETRY_ENABLED"):
        return None
    level = request.meta.get("give_up_log_level")
    return get_retry_request(request, spider=spider_of(crawler), reason=reason, give_up_log_level=level)
