"""Sparing Scrapy the work that changes no result. docs/performance.md has what each part saves."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from pydispatch.robustapply import robustApply
from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager
from scrapy.signals import item_scraped
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import load_object

# Scrapy imports these, and all that they need, only to learn that they are switched off.
_SWITCHES = {
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
}
_signal_logger = logging.getLogger("scrapy.utils.signal")


def tune(crawler: Crawler) -> None:
    """A project's own settings still win."""
    settings = crawler.settings
    extensions = settings.getdict("EXTENSIONS_BASE")
    wanted = {path: order for path, order in extensions.items() if _is_on(path, settings)}
    tuned: dict[str, Any] = {"EXTENSIONS_BASE": wanted, "STATS_CLASS": f"{__name__}.Stats"}
    if logging.NullHandler(settings["LOG_LEVEL"]).level > logging.DEBUG:
        tuned["LOG_FORMATTER"] = f"{__name__}.NoDebugLines"
    if not any(inspect.iscoroutinefunction(getattr(p, "process_item", None)) for p in pipelines(settings)):
        # Scrapy starts this many tasks for every response, and only a pipeline that waits can use them.
        tuned["CONCURRENT_ITEMS"] = 1
    settings.setdict(tuned, priority="addon")
    if type(crawler.signals) is SignalManager:
        crawler.signals = Signals(crawler)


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


class Signals(SignalManager):
    """Scrapy starts a task for each handler of each row. Here only a handler that waits gets one."""

    async def send_catch_log_async(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        if signal is not item_scraped or not is_asyncio_available():
            return await super().send_catch_log_async(signal, **kwargs)
        results, spider = {}, kwargs.get("spider")
        for receiver in liveReceivers(getAllReceivers(self.sender, signal)):
            try:
                results[receiver] = robustApply(receiver, signal=signal, sender=self.sender, **kwargs)
            except Exception as error:  # noqa: BLE001
                results[receiver] = _logged(error, receiver, spider)
        if waiting := [
            receiver
            for receiver, result in results.items()
            if result is not None and isinstance(result, Awaitable)
        ]:
            ends = await asyncio.gather(
                *(ensure_awaitable(results[r]) for r in waiting), return_exceptions=True
            )
            for receiver, end in zip(waiting, ends, strict=True):
                results[receiver] = _logged(end, receiver, spider) if isinstance(end, BaseException) else end
        return list(results.items())


def _logged(error: BaseException, receiver: object, spider: object) -> BaseException:
    _signal_logger.error(
        "Error caught on signal handler: %s", receiver, exc_info=error, extra={"spider": spider}
    )
    return error
