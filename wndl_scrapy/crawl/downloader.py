"""Scrapy's downloader, made to keep to a host's limit when several requests arrive at once."""

from __future__ import annotations

from collections.abc import Coroutine
from typing import Any

from scrapy import Request
from scrapy.core.downloader import Downloader, Slot


class CountingDownloader(Downloader):
    def _wait_for_download(self, slot: Slot, request: Request, queue_dfd: Any) -> Coroutine[Any, Any, None]:
        # Scrapy counts a request only once its task has begun, and until then lets the whole queue go.
        slot.transferring.add(request)
        return super()._wait_for_download(slot, request, queue_dfd)
