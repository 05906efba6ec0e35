"""The item pipelines of a crawl, which Scrapy builds from the settings and does not show."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from wndl_scrapy.crawl.scrapy_internals.compatibility import require


def media_pipelines(crawler: Crawler) -> list[Any]:
    """Those that download files, such as FilesPipeline."""
    pipelines = crawler.engine.scraper.itemproc.middlewares
    return [pipeline for pipeline in pipelines if hasattr(pipeline, "get_media_requests")]


def wrap_pipelines(crawler: Crawler, wrapper: Callable[..., Awaitable[Any]]) -> None:
    """Each item goes to `wrapper(process, item)`, where `process` takes it through all the pipelines."""
    manager = crawler.engine.scraper.itemproc
    require(type(manager), "process_item_async", purpose="to download files with their rows' cookies")
    manager.process_item_async = partial(wrapper, manager.process_item_async)  # type: ignore[method-assign, assignment]


def open_files_store(crawler: Crawler, scheme: str, uri: str) -> Any:
    """One of FilesPipeline's stores, with the crawl's settings for it, such as AWS_ENDPOINT_URL."""
    from scrapy.pipelines.files import FilesPipeline

    require(FilesPipeline, "_update_stores", purpose="to store files")
    FilesPipeline._update_stores(crawler.settings)
    return FilesPipeline.STORE_SCHEMES[scheme](uri)
