"""Running a WNDL spider to its end in this process."""

from __future__ import annotations

import asyncio
import gc
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcessBase
from scrapy.settings import Settings
from twisted.internet.defer import Deferred

from wndl_scrapy.crawl.defaults import check_settings
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import WndlError

# Scrapy's own functions have parameters with these names.
_TAKEN_NAMES = ("self", "cls", "crawler", "crawler_or_spidercls")
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def standalone(spider: type[WndlSpider], settings: Mapping[str, Any]) -> tuple[AsyncCrawlerProcess, Crawler]:
    """A process that needs no project, and logs only what went wrong."""
    merged = Settings({"LOG_LEVEL": "WARNING", "LOG_VERSIONS": []})
    merged.setdict(dict(settings), priority="cmdline")
    check_settings(merged)
    # A log on a full disk would otherwise print a traceback for each of its lines.
    logging.raiseExceptions = False
    with explaining_disk_errors():
        process = AsyncCrawlerProcess(merged)
        return process, process.create_crawler(spider)


@contextmanager
def explaining_disk_errors() -> Iterator[None]:
    """For the start of a run, at which Scrapy opens and reopens its log."""
    try:
        yield
    except OSError as error:
        raise WndlError(f"the run could not start: {error}; check the paths and the disk") from None


def launch(process: CrawlerProcessBase, crawler: Crawler, arguments: Mapping[str, Any]) -> Report:
    """Runs the crawl to its end. Raises whatever kept it from starting."""
    errors: list[BaseException | None] = []
    crawl = process.crawl(crawler, **_as_keywords(arguments))
    if isinstance(crawl, Deferred):
        crawl.addErrback(lambda failure: errors.append(failure.value))
    elif isinstance(crawl, asyncio.Task):
        crawl.add_done_callback(lambda task: errors.append(None if task.cancelled() else task.exception()))
    # A crawl makes few cycles, and what was imported lasts as long as the process.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    process.start()
    if error := next(filter(None, errors), None):
        with explaining_disk_errors():
            raise error
    if crawler.spider is None:
        return Report("wndl", errors=["the run was interrupted"])
    return cast(WndlSpider, crawler.spider).run_status.report


def _as_keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An input whose name cannot be a keyword argument reaches the spider inside `_inputs`."""
    keywords = {name: value for name, value in arguments.items() if name not in _TAKEN_NAMES}
    if taken := {name: arguments[name] for name in _TAKEN_NAMES if name in arguments}:
        keywords["_inputs"] = taken
    return keywords
