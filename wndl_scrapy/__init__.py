"""Turn a web site into a table. The rows are right, or the run says why not."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from wndl_scrapy.errors import InputError, ScriptError, WndlError

if TYPE_CHECKING:
    from wndl_scrapy.api import Rows, check, run
    from wndl_scrapy.crawl.addon import Addon
    from wndl_scrapy.crawl.spider import WndlSpider
    from wndl_scrapy.engine.report import ExtractionError, FetchError, IncompleteError, Report, RunError

__all__ = [
    "Addon",
    "ExtractionError",
    "FetchError",
    "IncompleteError",
    "InputError",
    "Report",
    "Rows",
    "RunError",
    "ScriptError",
    "WndlError",
    "WndlSpider",
    "check",
    "run",
]

# Imported on first use: every Scrapy command imports this package, and most of it needs no Scrapy.
_HOMES = {
    "Addon": "crawl.addon",
    "ExtractionError": "engine.report",
    "FetchError": "engine.report",
    "IncompleteError": "engine.report",
    "Report": "engine.report",
    "RunError": "engine.report",
    "Rows": "api",
    "WndlSpider": "crawl.spider",
    "check": "api",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
