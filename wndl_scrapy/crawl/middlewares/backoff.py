"""Waiting before a retry. Scrapy's RetryMiddleware still decides what is retried."""

from __future__ import annotations

import random
import sys
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from wndl_scrapy import limits
from wndl_scrapy.crawl.component import Component

_LONGEST_BACKOFF_SECONDS = 60


class Backoff(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._first_wait = crawler.settings.getfloat("WNDL_RETRY_BACKOFF")
        crawler.signals.connect(self._hold_back, signals.request_scheduled)
        crawler.signals.connect(self._obey_retry_after, signals.response_downloaded)

    def _obey_retry_after(self, response: Response, request: Request) -> None:
        """It is a request to the whole client, so it also holds back what is queued for that host."""
        if response.status < 400 or not (wait := retry_after(response.headers.get("Retry-After"))):
            return
        downloader = self.crawler.engine.downloader
        if wait > limits.RETRY_AFTER_SECONDS:
            request.meta["dont_retry"] = True
        elif slot := downloader.slots.get(downloader.get_slot_key(request)):
            # A slot sends nothing until its delay has passed since its last request, if it has any delay.
            slot.delay = slot.delay or sys.float_info.epsilon
            slot.lastseen = max(slot.lastseen, time.monotonic() + wait)

    def process_exception(self, request: Request, exception: Exception) -> None:
        fetch = self.spider.fetch_of(request)
        if fetch and fetch.hop.is_stateful and fetch.hop.edge.source == fetch.hop.edge.dest:
            # The server may have moved its cursor though its answer was lost, and asking again would skip a page.
            request.meta["dont_retry"] = True

    def _hold_back(self, request: Request) -> None:
        retries = request.meta.get("retry_times", 0)
        if retries > request.meta.get("wndl_backoffs", 0):
            request.meta["wndl_backoffs"] = retries
            backoff = min(self._first_wait * 2 ** min(retries - 1, 16), _LONGEST_BACKOFF_SECONDS)
            self.spider.postponed.add(request, backoff * random.uniform(0.75, 1.25))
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
