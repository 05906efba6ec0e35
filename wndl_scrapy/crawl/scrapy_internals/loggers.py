"""The loggers that are the only sign of some errors."""

from __future__ import annotations

import logging

from scrapy.core import engine
from scrapy.extensions import feedexport
from scrapy.utils import signal

from wndl_scrapy.crawl.scrapy_internals.compatibility import require


def error_loggers() -> list[logging.Logger]:
    """Scrapy logs an error in a feed, in a signal handler or in closing a pipeline, and then carries on."""
    loggers = [logging.getLogger("asyncio")]
    for module in engine, signal, feedexport:
        require(module, "logger", purpose="to notice the errors that Scrapy only logs")
        loggers.append(module.logger)
    return loggers
