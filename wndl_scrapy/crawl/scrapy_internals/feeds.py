"""Scrapy's feed extension, with hooks for the steps that it keeps to itself.

Its own way of closing a feed logs a traceback and the address's password, and lets some errors escape into a task
that nobody awaits, where they cannot be told from another spider's.
"""

from __future__ import annotations

from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions import feedexport
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from scrapy.utils.defer import ensure_awaitable

from wndl_scrapy.crawl.scrapy_internals.compatibility import require


class HookedFeedExporter(FeedExporter):
    def __init__(self, crawler: Crawler) -> None:
        names = ("_close_slot", "_get_file", "_get_storage", "_get_uri_params")
        require(FeedExporter, *names, purpose="to check and store feeds")
        require(feedexport, "apply_uri_params", purpose="to check feeds")
        super().__init__(crawler)

    def first_storage(self, template: str, spider: Spider) -> tuple[str, Any]:
        """The address and the storage that a feed will begin with. Raises KeyError for an unknown parameter."""
        options = self.feeds[template]
        parameters = self._get_uri_params(spider, options["uri_params"]) if "%(" in template else {}
        address = feedexport.apply_uri_params(template, parameters)
        return address, self._get_storage(address, options)

    async def store(self, slot: FeedSlot) -> None:
        slot.start_exporting()
        slot.finish_exporting()
        await ensure_awaitable(slot.storage.store(self._get_file(slot)))

    async def close_feed(self, slot: FeedSlot) -> bool | None:
        """Calls `store` if it should, and says whether that worked. None means that there was nothing to store."""
        raise NotImplementedError

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        if (is_stored := await self.close_feed(slot)) is not None:
            count = "success_count" if is_stored else "failed_count"
            self.crawler.stats.inc_value(f"feedexport/{count}/{type(slot.storage).__name__}")
            await self.crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)
