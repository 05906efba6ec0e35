"""Sparing Scrapy the work that changes no result.

Without the replacements of its signal dispatch and output loop, a job takes 1.5 to 2 times the CPU. They
copy private code, so on a version of Scrapy that we have not tested, Scrapy's own code runs.
"""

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
from scrapy.utils.reactor import is_reactor_installed
from twisted.internet.task import LoopingCall

from wndl_scrapy.crawl.component import has_pipelines
from wndl_scrapy.crawl.scrapy_internals.compatibility import is_tested_version

# Scrapy imports these, and all that they need, only to learn that they are switched off.
_SWITCHES = {
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
}
_SECONDS_BETWEEN_SWEEPS = 1


def apply_speedups(crawler: Crawler) -> None:
    """The settings are changed at a low priority, so a project's own still win."""
    if not has_pipelines(crawler.settings):
        # Rows then keep their order, even for a signal handler that waits.
        crawler.settings.set("CONCURRENT_ITEMS", 1, priority="addon")
    crawler.signals.connect(_sweep_timers, spider_opened)
    if is_tested_version():
        crawler.settings.setdict(_faster_components(crawler.settings), priority="addon")
        _replace_signal_dispatch(crawler)
        crawler.signals.connect(_replace_output_loop, spider_opened)


def _faster_components(settings: BaseSettings) -> dict[str, Any]:
    extensions = settings.getdict("EXTENSIONS_BASE")
    enabled = {path: order for path, order in extensions.items() if _is_on(path, settings)}
    components: dict[str, Any] = {"EXTENSIONS_BASE": enabled, "STATS_CLASS": f"{__name__}.FastStats"}
    if logging.NullHandler(settings["LOG_LEVEL"]).level > logging.DEBUG:
        components["LOG_FORMATTER"] = f"{__name__}.NoDebugLines"
    return components


def _replace_signal_dispatch(crawler: Crawler) -> None:
    # This module and `outputs` import names that another version of Scrapy may not have.
    from wndl_scrapy.crawl.scrapy_internals.signals import FastSignalManager

    if type(crawler.signals) is SignalManager:
        crawler.signals = FastSignalManager(crawler)


def _replace_output_loop(spider: Spider) -> None:
    from wndl_scrapy.crawl.scrapy_internals.outputs import handle_outputs

    scraper = spider.crawler.engine.scraper
    if is_asyncio_available():
        scraper.handle_spider_output_async = partial(handle_outputs, scraper)  # type: ignore[method-assign]


def _sweep_timers(spider: Spider) -> None:
    """Twisted keeps each request's cancelled timeouts until some timer of its own goes off, so one must."""
    if is_reactor_installed():
        ticks = LoopingCall(lambda: None)
        ticks.start(_SECONDS_BETWEEN_SWEEPS, now=False)
        spider.crawler.signals.connect(lambda: ticks.stop(), engine_stopped, weak=False)


def _is_on(extension: str, settings: BaseSettings) -> bool:
    return extension not in _SWITCHES or settings.getbool(_SWITCHES[extension])


class NoDebugLines(LogFormatter):
    """Scrapy would make a record for each page and row, and only then find that nothing shows it."""

    def crawled(self, *arguments: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return None

    def scraped(self, *arguments: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return None


class FastStats(MemoryStatsCollector):
    # Scrapy's collector raises and catches an exception at each use, for the sake of a deprecation warning.
    __getattribute__ = object.__getattribute__
