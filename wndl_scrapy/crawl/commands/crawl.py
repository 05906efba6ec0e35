"""`scrapy crawl`, with an exit status that says whether a WNDL spider's table is whole."""

from __future__ import annotations

import argparse
import logging
import sys

from scrapy import Spider
from scrapy.commands import crawl
from scrapy.crawler import CrawlerProcessBase
from scrapy.utils.log import get_scrapy_root_handler

from wndl_scrapy.errors import WndlError


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        spider = _wndl_spider(process, args) if process else None
        if process is None or spider is None:
            super().run(args, opts)
            return
        from wndl_scrapy.crawl.launch import launch
        from wndl_scrapy.crawl.run_status import log_level, logger

        crawler = process.create_crawler(spider)
        try:
            report = launch(process, crawler, opts.spargs)
        except WndlError as error:
            self.exitcode = error.status
            if crawler.settings["LOG_FILE"]:
                logger.error("%s", error)
            print(error, file=sys.stderr)
            return
        self.exitcode = report.status
        is_wanted = report.status or crawler.settings.getbool("LOG_ENABLED")
        if is_wanted and not _is_logged_on_screen(log_level(report)):
            print(report, file=sys.stderr)


def _wndl_spider(process: CrawlerProcessBase, args: list[str]) -> type[Spider] | None:
    """The spider that the command line names, if it is a WNDL spider."""
    if len(args) != 1 or args[0] not in process.spider_loader.list():
        return None
    spider = process.spider_loader.load(args[0])
    # Every Scrapy command imports this module, so it uses WndlSpider only if the project has imported it.
    module = sys.modules.get("wndl_scrapy.crawl.spider")
    return spider if module and issubclass(spider, module.WndlSpider) else None


def _is_logged_on_screen(level: int) -> bool:
    handler = get_scrapy_root_handler()
    return type(handler) is logging.StreamHandler and handler.level <= level
