"""A callback's output, handled in turn. For one item at a time, Scrapy would still make two tasks and a queue."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request
from scrapy.core.scraper import Scraper
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import aiter_errback
from twisted.python.failure import Failure

# Downloads, timers and Ctrl-C get their turn after this many.
_OUTPUTS_AT_A_STRETCH = 64


async def handle_in_turn(
    scraper: Scraper,
    result: Iterable[Any] | AsyncIterator[Any],
    request: Request,
    response: Response | Failure,
) -> None:
    outputs = result if isinstance(result, AsyncIterator) else as_async_generator(result)
    handled = 0
    async for output in aiter_errback(outputs, scraper.handle_spider_error, request, response):
        if isinstance(output, Request):
            scraper.crawler.engine.crawl(output)
        elif output is not None:
            await scraper.start_itemproc_async(output, response=response)
        if (handled := handled + 1) % _OUTPUTS_AT_A_STRETCH == 0:
            await asyncio.sleep(0)
