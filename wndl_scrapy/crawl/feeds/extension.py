"""Scrapy's feed extension, made to stop a run whose rows can no longer be written."""

from __future__ import annotations

import os
import sys
from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter

from wndl_scrapy.crawl.component import spider_of


class Feeds(FeedExporter):
    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            super().item_scraped(item, spider)
        except (OSError, ValueError) as error:
            reason = self._fail(error)
            if isinstance(error, OSError):
                spider_of(self.crawler).run_status.abort(reason)

    async def close_spider(self, spider: Spider) -> None:
        await super().close_spider(spider)
        try:
            # Scrapy leaves the last rows in its buffer, where a failure would come after the summary.
            sys.stdout.flush()
        except OSError as error:
            self._fail(error)

    def _fail(self, error: Exception) -> str:
        reason = f"a row could not be written to a feed: {error}"
        spider_of(self.crawler).run_status.fail_to_store(reason)
        if isinstance(error, BrokenPipeError):
            # The reader has gone, as `head` does. What is still buffered must not raise again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return reason
