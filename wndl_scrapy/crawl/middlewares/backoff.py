"""Waiting before a retry, and slowing down for a site that refuses. Scrapy and the engine decide what is retried."""

from __future__ import annotations

import random
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from wndl_scrapy import limits
from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.convert import FetchFailedError
from wndl_scrapy.crawl.scrapy_internals.downloader import (
    configured_delay,
    pause_host,
    set_host_limit,
    slot_key,
)
from wndl_scrapy.engine.fetch import FailureKind

_LONGEST_BACKOFF_SECONDS = 60
_MOST_DOUBLINGS = 16
# Each wait is varied by this share, so that requests that failed together do not return together.
_JITTER = 0.25
_LONGEST_DELAY_SECONDS = 10
# Each answer shortens a slowed host's delay by this factor, until it is usual or this share of the first wait.
_RECOVERY = 0.95
_NEGLIGIBLE = 0.05
# In the meta of a request whose page the engine has refused: how often.
REFUSALS = "wndl_refusals"


class Backoff(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._first_wait = crawler.settings.getfloat("WNDL_RETRY_BACKOFF")
        # For each host that has been slowed, the delay to go back to.
        self._usual_delays: dict[str, float] = {}
        crawler.signals.connect(self._speed_up, signals.response_downloaded)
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

    def process_request(self, request: Request) -> None:
        fetch = self.spider.fetch_of(request)
        if fetch and request.url == fetch.request.url and self.spider.is_withdrawn(fetch):
            raise FetchFailedError("its input row is signing in again", FailureKind.NOT_TRIED)

    def _postpone_retry(self, request: Request) -> None:
        refusals = request.meta.get(REFUSALS, 0)
        retries = request.meta.get("retry_times", 0) + refusals
        if retries > request.meta.get("wndl_backoffs", 0):
            request.meta["wndl_backoffs"] = retries
            backoff = min(self._first_wait * 2 ** min(retries - 1, _MOST_DOUBLINGS), _LONGEST_BACKOFF_SECONDS)
            if refusals > 1:
                self._slow_down(request, backoff)
            self.spider.postponed.add(request, backoff * random.uniform(1 - _JITTER, 1 + _JITTER))
            raise IgnoreRequest

    def _slow_down(self, request: Request, backoff: float) -> None:
        """A page that is refused twice may mean that the site finds the whole run too fast."""
        key = slot_key(self.crawler, request)
        delay, wanted = configured_delay(self.crawler, key), min(backoff / 2, _LONGEST_DELAY_SECONDS)
        if wanted > delay:
            self._usual_delays.setdefault(key, delay)
            set_host_limit(self.crawler, key, delay=wanted)

    def _speed_up(self, request: Request) -> None:
        if not self._usual_delays or REFUSALS in request.meta:
            return
        key = slot_key(self.crawler, request)
        if (usual := self._usual_delays.get(key)) is not None:
            delay = configured_delay(self.crawler, key) * _RECOVERY
            if delay <= max(usual, self._first_wait * _NEGLIGIBLE):
                delay = self._usual_delays.pop(key)
            set_host_limit(self.crawler, key, delay=delay)


def retry_times(settings: BaseSettings) -> int:
    """How often the engine may ask again for a refused page."""
    return settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0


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
