"""The base of the Scrapy components that serve a WNDL spider."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, cast

from scrapy.crawler import Crawler

if TYPE_CHECKING:
    from wndl_scrapy.crawl.spider import WndlSpider


def spider_of(crawler: Crawler) -> WndlSpider:
    """Only a WNDL spider's settings name these components."""
    return cast("WndlSpider", crawler.spider)


class Component:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.spider = spider_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
