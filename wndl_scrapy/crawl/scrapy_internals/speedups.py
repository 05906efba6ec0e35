"""Sparing Scrapy the work that changes no result."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager
from scrapy.signals import engine_stopped, spider_opened
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.misc import load_object
from scrapy.utils.reactor import is_reactor_installed
from twisted.internet.task import LoopingCall

from wndl_scrapy.crawl.scrapy_internals.outputs import handle_in_turn
from wndl_scrapy.crawl.scrapy_internals.signals import Signals

# Scrapy imports these, and all that they need, only to learn that they are switched off.
_SWITCHES = {
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
}
_SECONDS_BETWEEN_SWEEPS = 1


def tune(crawler: Crawler) -> None:
    """A project's own settings still win."""
    settings = crawler.settings
    extensions = settings.getdict("EXTENSIONS_BASE")
    wanted = {path: order for path, order in extensions.items() if _is_on(path, settings)}
    tuned: dict[str, Any] = {"EXTENSIONS_BASE": wanted, "STATS_CLASS": f"{__name__}.Stats"}
    if logging.NullHandler(settings["LOG_LEVEL"]).level > logging.DEBUG:
        tuned["LOG_FORMATTER"] = f"{__name__}.NoDebugLines"
    if not pipelines(settings):
        # Rows then keep their order, even for a signal handler that waits.
        tuned["CONCURRENT_ITEMS"] = 1
    settings.setdict(tuned, priority="addon")
    if type(crawler.signals) is SignalManager:
        crawler.signals = Signals(crawler)
    crawler.signals.connect(_simplify_scraper, spider_opened)
    crawler.signals.connect(_sweep_timers, spider_opened)


def _simplify_scraper(spider: Spider) -> None:
    scraper = spider.crawler.engine.scraper
    if is_asyncio_available():
        scraper.handle_spider_output_async = partial(handle_in_turn, scraper)  # type: ignore[method-assign]


def _sweep_timers(spider: Spider) -> None:
    """Twisted keeps each request's cancelled timeouts until some timer of its own goes off, so one must."""
    if is_reactor_installed():
        ticks = LoopingCall(lambda: None)
        ticks.start(_SECONDS_BETWEEN_SWEEPS, now=False)
        spider.crawler.signals.connect(lambda: ticks.stop(), engine_stopped, weak=False)


def _is_on(extension: str, settings: BaseSettings) -> bool:
    return extension not in _SWITCHES or settings.getbool(_SWITCHES[extension])


def pipelines(settings: BaseSettings) -> list[Any]:
    listed = settings.getwithbase("ITEM_PIPELINES")
    return [load_object(path) for path, order in listed.items() if order is not None]


class NoDebugLines(LogFormatter):
    """Scrapy would make a record for each page and row, and only then find that nothing shows it."""

    def crawled(self, *arguments: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return None

    def scraped(self, *arguments: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return None


class Stats(MemoryStatsCollector):
    # Scrapy's raises and catches an exception at each use, for the sake of a deprecation warning.
    __getattribute__ = object.__getattribute__
