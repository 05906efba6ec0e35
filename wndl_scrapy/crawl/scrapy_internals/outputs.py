"""A faster loop over what a callback yields.

Scrapy starts a queue and several tasks for every response. This loop handles the outputs one by one, and hands
the rest to Scrapy's concurrent loop only when an item has to wait in a pipeline.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy import Request
from scrapy.core.scraper import Scraper
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.asyncio import _parallel_asyncio
from scrapy.utils.defer import aiter_errback
from twisted.python.failure import Failure

# Downloads, timers and Ctrl-C are served after this many.
_OUTPUTS_BETWEEN_PAUSES = 64


async def handle_outputs(
    scraper: Scraper,
    result: Iterable[Any] | AsyncIterator[Any],
    request: Request,
    response: Response | Failure,
) -> None:
    source = result if isinstance(result, AsyncIterator) else as_async_generator(result)
    outputs = aiter_errback(source, scraper.handle_spider_error, request, response)
    handled, other_workers = 0, scraper.concurrent_items - 1
    is_watched = is_in_pipelines = False
    rest: asyncio.Task[None] | None = None

    def watch() -> None:
        # The event loop has run, so an item that is still in the pipelines is waiting there.
        nonlocal is_watched, rest
        is_watched = False
        if is_in_pipelines:
            handle = scraper._process_spidermw_output_async
            rest = asyncio.create_task(_parallel_asyncio(outputs, other_workers, handle, response))

    async for output in outputs:
        if isinstance(output, Request):
            scraper.crawler.engine.crawl(output)
        elif output is not None:
            if other_workers > 0 and not is_watched:
                is_watched = True
                asyncio.get_running_loop().call_soon(watch)
            is_in_pipelines = True
            try:
                await scraper.start_itemproc_async(output, response=response)
            finally:
                is_in_pipelines = False
            if rest:
                await rest
                return
        handled += 1
        if handled % _OUTPUTS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
