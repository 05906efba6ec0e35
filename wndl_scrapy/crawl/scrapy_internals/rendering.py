"""What the browser needs of Scrapy's engine and of scrapy-playwright."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.core import engine
from scrapy.crawler import Crawler

from wndl_scrapy.crawl.scrapy_internals.compatibility import require

if TYPE_CHECKING:
    from playwright.async_api import Page


def check_rendering(handler_class: type) -> None:
    """Raises WndlError if anything that this module uses is missing."""
    purpose = "to render pages"
    require(
        handler_class, "_create_page", "browser_provider_cls", purpose=purpose, library="scrapy-playwright"
    )
    require(engine.ExecutionEngine, "_slot", purpose=purpose)
    require(engine, "_Slot", purpose=purpose)
    require(engine._Slot, "closing", purpose=purpose)


async def new_page(handler: Any, crawler: Crawler, meta: dict[str, Any]) -> Page:
    """A blank page. The handler's public method would also load it, over the browser's own network."""
    page: Page = await handler._create_page(Request("about:blank", meta=meta), crawler.spider)
    return page


def is_stopping(crawler: Crawler) -> bool:
    """Scrapy waits for every download before it closes, and has no public sign that it wants to."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None
