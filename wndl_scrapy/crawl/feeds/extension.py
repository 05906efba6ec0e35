"""Scrapy's feed extension, made to check its feeds before the first request and to report each failure as the run's."""

from __future__ import annotations

import logging
import os
import sqlite3
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedSlot, StdoutFeedStorage

from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.crawl.feeds.address import hide_password, password_spellings, shown
from wndl_scrapy.crawl.feeds.checks import check_feed, complete_feeds, path_parameters, unknown_parameter
from wndl_scrapy.crawl.feeds.storage import LocalFeed
from wndl_scrapy.crawl.scrapy_internals.feeds import HookedFeedExporter
from wndl_scrapy.errors import InputError, WndlError
from wndl_scrapy.redaction import Redactor
from wndl_scrapy.storage.atomic import has_content

logger = logging.getLogger("wndl.feeds")

_DISK_ERRORS = (OSError, sqlite3.Error)


class Feeds(HookedFeedExporter):
    def __init__(self, crawler: Crawler) -> None:
        """Raises InputError."""
        addresses = [*map(str, crawler.settings.getdict("FEEDS")), str(crawler.settings["FEED_URI"] or "")]
        if not any(addresses):
            raise NotConfigured
        self._spider = spider_of(crawler)
        self._is_closing = self._has_cut_row = False
        passwords = [spelling for address in addresses for spelling in password_spellings(address)]
        self._unguard_logs = Redactor(passwords).guard_logs()
        crawler.signals.connect(self._unguard_logs, signals.engine_stopped)
        complete_feeds(crawler.settings)
        try:
            super().__init__(crawler)
        except NotConfigured:
            raise InputError("Scrapy cannot use one of the feeds; its log says why") from None
        for template, options in self.feeds.items():
            if "%(" in template:
                options["uri_params"] = partial(path_parameters, options["uri_params"])
            try:
                address, storage = self.first_storage(template, self._spider)
            except (KeyError, TypeError) as error:
                raise unknown_parameter(template, error) from None
            check_feed(address, options, storage, self._spider)

    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            super().item_scraped(item, spider)
        except (*_DISK_ERRORS, ValueError, TypeError) as error:
            reason = f"a row could not be written to a feed: {error}"
            self._spider.run_status.fail_to_store(reason)
            if isinstance(error, _DISK_ERRORS):
                self._has_cut_row = True
                self._spider.run_status.abort(reason)

    async def close_spider(self, spider: Spider) -> None:
        self._is_closing = True
        await super().close_spider(spider)

    async def close_feed(self, slot: FeedSlot) -> bool | None:
        is_stdout = isinstance(slot.storage, StdoutFeedStorage)
        if not (is_stdout or self._should_store(slot)):
            if slot.file:
                with suppress(*_DISK_ERRORS):
                    slot.file.close()
            return None
        try:
            if is_stdout:
                await self._store_to_stdout(slot)
            else:
                await self.store(slot)
        except Exception as error:  # noqa: BLE001
            self._report(slot, error)
            return False
        message = "Stored %s feed (%d items) in: %s"
        logger.info(message, slot.format, slot.itemcount, shown(slot.uri), extra={"spider": self._spider})
        return True

    def _should_store(self, slot: FeedSlot) -> bool:
        """The previous feed is worth more than one that ends in half a row, or a failed run's empty one."""
        if self._has_cut_row:
            return False
        if slot.itemcount:
            return True
        has_failed = self._is_closing and self._spider.run_status.report.status
        is_new_file = isinstance(slot.storage, LocalFeed) and not has_content(slot.storage.target)
        return _is_stored_empty(slot) and (is_new_file or not has_failed)

    async def _store_to_stdout(self, slot: FeedSlot) -> None:
        try:
            if slot.itemcount or _is_stored_empty(slot):
                await self.store(slot)
            # Scrapy leaves the last rows in its buffer, where a failure would come after the summary.
            sys.stdout.flush()
        except OSError:
            # The reader has gone, as `head` does, or the disk is full. The buffer must not raise again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise

    def _report(self, slot: FeedSlot, error: Exception) -> None:
        is_expected = isinstance(error, (*_DISK_ERRORS, WndlError))
        cause = hide_password(str(error) if is_expected else repr(error), slot.uri)
        self._spider.run_status.fail_to_store(f"the feed {shown(slot.uri)} could not be stored: {cause}")


def _is_stored_empty(slot: FeedSlot) -> bool:
    return slot.store_empty and slot.batch_id == 1
