"""`scrapy crawl`, with an exit status that says whether a WNDL spider's table is whole."""

from __future__ import annotations

import argparse
import logging
import sys

from scrapy import Spider
from scrapy.commands import crawl
from scrapy.crawler import CrawlerProcessBase
from scrapy.exceptions import UsageError
from scrapy.settings import Settings
from scrapy.utils.log import get_scrapy_root_handler

from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES, scheme_of
from wndl_scrapy.crawl.feeds.formats import TYPED_EXPORTERS
from wndl_scrapy.errors import WndlError


class Command(crawl.Command):
    settings: Settings

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Scrapy checks the formats of `-o` before it knows the spider, so ours are known for that moment."""
        known = self.settings.getwithbase("FEED_EXPORTERS")
        self._own_formats = {name: path for name, path in TYPED_EXPORTERS.items() if name not in known}
        for outputs in filter(None, (opts.output, opts.overwrite_output)):
            outputs[:] = map(_with_format, outputs)
        base = self.settings["FEED_EXPORTERS_BASE"]
        base.update(self._own_formats, priority="default")
        super().process_options(args, opts)
        for name in self._own_formats:
            del base[name]
        # Scrapy begins its log before `run`, and on a full disk would print a traceback for each line.
        logging.raiseExceptions = False

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        spider = _wndl_spider(process, args) if process else None
        if process is None or spider is None:
            logging.raiseExceptions = True
            self._refuse_own_formats(opts)
            super().run(args, opts)
            return
        from wndl_scrapy.crawl.launch import explaining_disk_errors, launch
        from wndl_scrapy.crawl.run_status import log_level, logger

        try:
            with explaining_disk_errors():
                crawler = process.create_crawler(spider)
            report = launch(process, crawler, opts.spargs)
        except WndlError as error:
            self.exitcode = error.status
            if self.settings["LOG_FILE"]:
                logger.error("%s", error)
            print(error, file=sys.stderr)
            return
        self.exitcode = report.status
        is_wanted = report.status or crawler.settings.getbool("LOG_ENABLED")
        if is_wanted and not _is_logged_on_screen(log_level(report)):
            print(report, file=sys.stderr)

    def _refuse_own_formats(self, opts: argparse.Namespace) -> None:
        if opts.output or opts.overwrite_output:
            formats = {options.get("format") for options in self.settings.getdict("FEEDS").values()}
            for name in formats & self._own_formats.keys():
                raise UsageError(f"Only a WNDL spider writes the format '{name}'", print_help=False)


def _with_format(output: str) -> str:
    is_bare_database = scheme_of(output) in POSTGRESQL_SCHEMES and not output.endswith(":postgresql")
    return f"{output}:postgresql" if is_bare_database else output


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
