"""Scrapy's feed extension, made to stop a run whose rows can no longer be written."""

from __future__ import annotations

import os
import sys
from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter
from scrapy.utils.defer import deferred_from_coro

from wndl_scrapy.crawl.component import spider_of


class Feeds(FeedExporter):
    _is_closing = False

    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            super().item_scraped(item, spider)
        except (OSError, ValueError) as error:
            spider_of(self.crawler).verdict.fail(f"a row could not be written to a feed: {error}")
            if isinstance(error, BrokenPipeError):
                # The reader has gone, as `head` does. What is still buffered must not raise again at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, OSError) and not self._is_closing:
                self._is_closing = True
                deferred_from_coro(self.crawler.engine.close_spider_async(reason="feed_error"))
