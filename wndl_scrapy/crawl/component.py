"""The base of the Scrapy components that serve a WNDL spider."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, cast

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

if TYPE_CHECKING:
    from wndl_scrapy.crawl.spider import WndlSpider

# A signal with the argument `input_index`: that input row has no request left to make.
input_done = object()


def spider_of(crawler: Crawler) -> WndlSpider:
    """The crawler's spider. Only a WNDL spider's settings name our components, so it is always one."""
    return cast("WndlSpider", crawler.spider)


def has_pipelines(settings: BaseSettings) -> bool:
    return any(order is not None for order in settings.getwithbase("ITEM_PIPELINES").values())


class Component:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.spider = spider_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
