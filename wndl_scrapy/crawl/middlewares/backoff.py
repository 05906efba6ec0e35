"""Waiting before a retry. Scrapy's RetryMiddleware still decides what is retried."""

from __future__ import annotations

import random
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy import limits
from wndl_scrapy.crawl.component import Component

_LONGEST_BACKOFF_SECONDS = 60


class Backoff(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._first_wait = crawler.settings.getfloat("WNDL_RETRY_BACKOFF")
        # Retry-After is a request to the whole client, so it holds back every request to that server.
        self._not_before: dict[str, float] = {}
        crawler.signals.connect(self._hold_back, signals.request_scheduled)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status >= 400 and (wait := retry_after(response.headers.get("Retry-After"))):
            if wait > limits.RETRY_AFTER_SECONDS:
                request.meta["dont_retry"] = True
            else:
                self._not_before[urlparse_cached(request).netloc] = time.monotonic() + wait
        return response

    def _hold_back(self, request: Request) -> None:
        wait = (
            self._not_before.get(urlparse_cached(request).netloc, 0) - time.monotonic()
            if self._not_before
            else 0
        )
        retries = request.meta.get("retry_times", 0)
        if retries > request.meta.get("wndl_backoffs", 0):
            request.meta["wndl_backoffs"] = retries
            backoff = min(self._first_wait * 2 ** min(retries - 1, 16), _LONGEST_BACKOFF_SECONDS)
            wait = max(wait, backoff * random.uniform(0.75, 1.25))
        if wait > 0:
            self.spider.postponed.add(request, wait)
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
