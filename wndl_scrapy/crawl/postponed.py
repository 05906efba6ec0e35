"""Requests that wait for a time outside Scrapy's downloader, where they would hold up the others."""

from __future__ import annotations

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import CallLaterResult, call_later


class Postponed:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timers: dict[Request, CallLaterResult] = {}
        crawler.signals.connect(self._cancel, signals.spider_closed)

    def __len__(self) -> int:
        return len(self._timers)

    def add(self, request: Request, seconds: float) -> None:
        self._timers[request] = call_later(seconds, self._release, request)

    def _release(self, request: Request) -> None:
        del self._timers[request]
        self._crawler.engine.crawl(request)

    def _cancel(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
