"""Real crawls on the installed Scrapy, and on one that is changed as a later version might be."""

import json

import pytest
from scrapy.core.downloader import Downloader
from scrapy.core.engine import ExecutionEngine
from scrapy.downloadermiddlewares import cookies
from scrapy.extensions import feedexport
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from tests.support.scripts import PRICES, TITLES, book_pages, listing, priced
from wndl_scrapy.crawl.scrapy_internals.cookies import use_bundled_suffix_list
from wndl_scrapy.crawl.scrapy_internals.downloader import check_downloader
from wndl_scrapy.crawl.scrapy_internals.loggers import error_loggers
from wndl_scrapy.crawl.scrapy_internals.rendering import check_rendering
from wndl_scrapy.errors import WndlError

# Scrapy imports it as a spider module, which is before it makes the spider.
LATER_VERSION = """
import scrapy.core.scraper, scrapy.utils.asyncio
scrapy.version_info = (2, 99, 0)
del scrapy.utils.asyncio._parallel_asyncio
"""
PIPELINE = """
import asyncio, json, sys

class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.001)
        if item["title"] == "c":
            raise ValueError("no room")
        return item

    def close_spider(self):
        print(json.dumps([name for name in sys.modules if name.startswith("wndl_scrapy.crawl.")]))
"""
SPEEDUPS = {"wndl_scrapy.crawl.scrapy_internals.signals", "wndl_scrapy.crawl.scrapy_internals.outputs"}


@pytest.mark.parametrize(
    ("prelude", "speedups"), [("", SPEEDUPS), (LATER_VERSION, set())], ids=["tested", "later"]
)
def test_a_crawl_is_the_same_with_the_speedups_and_without(crawl, site, prelude, speedups):
    site.pages = {"/": listing("abc", "/2"), "/2": listing("de"), **book_pages("abcde"), "/book/e": 500}
    crawl.write(prelude, "prelude.py")
    crawl.write(PIPELINE, "parts.py")
    done = crawl(PRICES, SPIDER_MODULES="spiders,prelude", ITEM_PIPELINES='{"parts.Slow": 1}')
    done.gives(priced("abd"), status=1)
    assert "a pipeline raised ValueError('no room')" in done.err
    assert "/book/e (node book): HTTP 500" in done.err
    assert site.targets.count("/book/e") == 4
    imported = json.loads(done.out)
    assert SPEEDUPS.intersection(imported) == speedups
    # With no job folder and no seen file, a run has no use for their code.
    assert not [name for name in imported if ".durable" in name]


def test_a_missing_target_stops_the_run_before_any_request_and_spares_the_feed(crawl, site):
    crawl.write(
        "from scrapy.core.downloader import Downloader\ndel Downloader._wait_for_download", "prelude.py"
    )
    crawl.write('{"title": "old"}\n', "rows.jsonl")
    done = crawl(TITLES, SPIDER_MODULES="spiders,prelude")
    done.says(1, "has no Downloader._wait_for_download", "each host's limits", "upgrade wndl-scrapy")
    assert (site.log, done.rows) == ([], [{"title": "old"}])


def check_browser():
    check_rendering(ScrapyPlaywrightDownloadHandler)


@pytest.mark.parametrize(
    ("check", "owner", "removed", "named"),
    [
        (check_downloader, Downloader, "__init__", "Downloader.slots"),
        (use_bundled_suffix_list, cookies, "_split_domain", "cookies._split_domain"),
        (error_loggers, feedexport, "logger", "feedexport.logger"),
        (check_browser, ExecutionEngine, "__init__", "ExecutionEngine._slot"),
        (check_browser, ScrapyPlaywrightDownloadHandler, "_create_page", "scrapy-playwright has no"),
    ],
)
def test_each_check_passes_today_and_names_what_has_gone(monkeypatch, check, owner, removed, named):
    monkeypatch.delenv("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", raising=False)
    check()
    monkeypatch.delattr(owner, removed)
    with pytest.raises(WndlError, match=named):
        check()
