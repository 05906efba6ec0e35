"""Waiting before a retry. Scrapy's RetryMiddleware still decides what is retried."""

from __future__ import annotations

import random
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from wndl_scrapy import limits
from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.scrapy_internals.downloader import pause_host, slot_key

_LONGEST_BACKOFF_SECONDS = 60
_MOST_DOUBLINGS = 16
# Each wait is varied by this share, so that requests that failed together do not return together.
_JITTER = 0.25


class Backoff(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._first_wait = crawler.settings.getfloat("WNDL_RETRY_BACKOFF")
        crawler.signals.connect(self._postpone_retry, signals.request_scheduled)
        crawler.signals.connect(self._obey_retry_after, signals.response_downloaded)

    def _obey_retry_after(self, response: Response, request: Request) -> None:
        """The header speaks to the whole client, so it also holds back what is queued for that host."""
        if response.status < 400 or not (wait := retry_after(response.headers.get("Retry-After"))):
            return
        if wait > limits.RETRY_AFTER_SECONDS:
            request.meta["dont_retry"] = True
        else:
            pause_host(self.crawler, slot_key(self.crawler, request), wait)

    def _postpone_retry(self, request: Request) -> None:
        retries = request.meta.get("retry_times", 0)
        if retries > request.meta.get("wndl_backoffs", 0):
            request.meta["wndl_backoffs"] = retries
            backoff = min(self._first_wait * 2 ** min(retries - 1, _MOST_DOUBLINGS), _LONGEST_BACKOFF_SECONDS)
            self.spider.postponed.add(request, backoff * random.uniform(1 - _JITTER, 1 + _JITTER))
            raise IgnoreRequest


def retry_after(header: bytes | None) -> float | None:
    """The seconds that the header asks for, which it gives as a number or as a date."""
    text = (header or b"").decode("latin-1").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    try:
        when = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
