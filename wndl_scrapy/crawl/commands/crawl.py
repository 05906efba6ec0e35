"""`scrapy crawl`, with an exit status that says whether a WNDL spider's table is whole."""

from __future__ import annotations

import argparse
import logging
import sys

from scrapy.commands import crawl
from scrapy.utils.log import get_scrapy_root_handler

from wndl_scrapy.errors import WndlError


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        is_known = process and len(args) == 1 and args[0] in process.spider_loader.list()
        spider = process.spider_loader.load(args[0]) if process and is_known else None
        # Every Scrapy command imports this module, so it imports the spider only once a project has.
        ours = sys.modules.get("wndl_scrapy.crawl.spider")
        if not (process and spider and ours and issubclass(spider, ours.WndlSpider)):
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
        handler = get_scrapy_root_handler()
        is_on_screen = type(handler) is logging.StreamHandler and handler.level <= log_level(report)
        if not is_on_screen and (report.status or crawler.settings.getbool("LOG_ENABLED")):
            print(report, file=sys.stderr)
