"""The process behind the Python API. Scrapy's reactor runs once in a process, and takes over its thread.

It reads its orders from standard input, where no other user can see them, and writes pickled messages to
standard output: ("row", item) for each row, then ("report", report) or ("error", exception).
"""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals

from wndl_scrapy.crawl.generic import GenericSpider
from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.errors import WndlError


def main() -> None:
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What a pipeline prints must not land among the messages.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.path[:] = pickle.load(sys.stdin.buffer)
    arguments, settings = pickle.load(sys.stdin.buffer)

    def send(kind: str, payload: object) -> None:
        try:
            channel.write(pickle.dumps((kind, payload)))
            channel.flush()
        except BrokenPipeError:
            # The caller has died, and nobody wants the rest.
            os._exit(1)

    async def send_row(item: Any) -> None:
        # A slow caller slows the crawl; blocking the reactor instead would time requests out.
        await asyncio.to_thread(send, "row", ItemAdapter(item).asdict())

    try:
        process, crawler = standalone(GenericSpider, {"LOG_ENABLED": False, **settings})
        crawler.signals.connect(send_row, signals.item_scraped)
        send("report", launch(process, crawler, arguments))
    except WndlError as error:
        send("error", error)


if __name__ == "__main__":
    main()
