"""Scrapy's downloader, made to keep to a host's limit when several requests arrive at once."""

from __future__ import annotations

from scrapy import Request

from wndl_scrapy.crawl.scrapy_internals.downloader import DownloaderWithHook


class CountingDownloader(DownloaderWithHook):
    def on_dequeued(self, request: Request, in_flight: set[Request]) -> None:
        # Scrapy counts a request only once its task has begun, and until then lets the whole queue go.
        in_flight.add(request)
