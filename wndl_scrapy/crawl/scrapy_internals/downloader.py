"""The downloader's slots. Scrapy keeps one for each host, with that host's limits and its queue."""

from __future__ import annotations

import sys
import time
from collections.abc import Coroutine
from typing import Any

from scrapy import Request
from scrapy.core import downloader
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers import http11
from scrapy.crawler import Crawler
from twisted.web.client import HTTPConnectionPool

from wndl_scrapy.crawl.scrapy_internals.compatibility import require


def check_downloader() -> None:
    """Raises WndlError if anything that this module or `http_handler` uses is missing."""
    purpose = "to keep to each host's limits"
    require(Downloader, "_wait_for_download", "slots", "per_slot_settings", "get_slot_key", purpose=purpose)
    require(downloader, "Slot", purpose=purpose)
    slot_fields = ("concurrency", "delay", "jitter", "lastseen", "active", "transferring")
    require(downloader.Slot, *slot_fields, purpose=purpose)
    purpose = "to notice a body that is cut short, and never to repeat a Stateful page"
    require(
        http11, "_LenientHTTP11ClientProtocol", "_LenientHTTP11ClientFactory", "_ScrapyAgent", purpose=purpose
    )
    require(http11.HTTP11DownloadHandler, "_pool", purpose=purpose)
    require(HTTPConnectionPool, "_factory", "_newConnection", purpose=purpose, library="Twisted")


class DownloaderWithHook(Downloader):
    """Calls `on_dequeued` as a request leaves its host's queue, before its download has begun."""

    def on_dequeued(self, request: Request, in_flight: set[Request]) -> None:
        """`in_flight` holds the requests that count against the host's concurrency."""

    def _wait_for_download(
        self, slot: downloader.Slot, request: Request, *rest: Any, **options: Any
    ) -> Coroutine[Any, Any, None]:
        self.on_dequeued(request, slot.transferring)
        return super()._wait_for_download(slot, request, *rest, **options)


def slot_key(crawler: Crawler, request: Request) -> str:
    """The name of the request's slot. It is the host, unless the request's meta names another."""
    return crawler.engine.downloader.get_slot_key(request)


def set_host_limit(crawler: Crawler, key: str, *, overwrite: bool = True, **limits: float) -> None:
    """Sets any of `concurrency`, `delay` and `jitter` for a slot, whether it is in use yet or not.

    Without `overwrite`, a slot that already has limits of its own, as from DOWNLOAD_SLOTS, keeps them.
    """
    configured = crawler.engine.downloader.per_slot_settings
    if key in configured and not overwrite:
        return
    configured[key] = {**configured.get(key, {}), **limits}
    if slot := _slot(crawler, key):
        for name, value in limits.items():
            setattr(slot, name, value)


def configured_delay(crawler: Crawler, key: str) -> float:
    """The delay that a new slot of this name would start with."""
    limits = crawler.engine.downloader.per_slot_settings.get(key, {})
    return float(limits.get("delay", crawler.settings.getfloat("DOWNLOAD_DELAY")))


def restore_host_delay(crawler: Crawler, key: str) -> None:
    """Raises a slot's delay to the one that it started with, if it has fallen below that."""
    if slot := _slot(crawler, key):
        slot.delay = max(slot.delay, configured_delay(crawler, key))


def current_delay(crawler: Crawler, key: str) -> float | None:
    """The delay of a slot that is in use, which AutoThrottle may have changed."""
    slot = _slot(crawler, key)
    return slot.delay if slot else None


def pause_host(crawler: Crawler, key: str, seconds: float) -> None:
    """Holds back all of a slot's requests, those that are already queued included."""
    if slot := _slot(crawler, key):
        # A slot sends nothing until its delay has passed since its last request, if it has any delay.
        slot.delay = slot.delay or sys.float_info.epsilon
        slot.lastseen = max(slot.lastseen, time.monotonic() + seconds)


def is_queued(crawler: Crawler, request: Request) -> bool:
    """Whether the request has reached the downloader, and is waiting there for its host's limits."""
    slot = _slot(crawler, request.meta.get("download_slot", ""))
    return slot is not None and request in slot.active and request not in slot.transferring


def _slot(crawler: Crawler, key: str) -> downloader.Slot | None:
    return crawler.engine.downloader.slots.get(key)
