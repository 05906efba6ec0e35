"""Fetching single pages for the commands that take an address, with a run's politeness and safety rules."""

from __future__ import annotations

from collections.abc import Sequence

from scrapy.http import Response

from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.engine.fetch import Fetch, Outcome
from wndl_scrapy.errors import InputError, PageError
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.page import Page

_SCRIPT = '<WNDL><Map><Entrance><Edge URL="$url" Dest="page"/></Entrance><Node Name="page"/></Map></WNDL>'


def download(addresses: Sequence[str]) -> list[Page]:
    """A process can do this once, as it can run Scrapy once."""
    pages: dict[int, Page] = {}

    class DownloadSpider(WndlSpider):
        name = "download"
        script = Source("download", _SCRIPT)

        def read(self, fetch: Fetch, page: Page, response: Response) -> Outcome:
            pages[fetch.input_index] = page
            return super().read(fetch, page, response)

    for address in addresses:
        if resolve(address) is None:
            raise InputError(f"{address} is not a valid address; check its host")
    process, crawler = standalone(DownloadSpider, {"LOG_ENABLED": False})
    report = launch(process, crawler, {"inputs": [{"url": address} for address in addresses]})
    if report.status:
        failures = (f"{failure.url}: {failure.reason}" for failure in report.failures)
        raise PageError("\n".join([*failures, *report.errors]))
    return [pages[n] for n in range(len(addresses))]
