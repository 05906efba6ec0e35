"""What Scrapy's robots.txt support leaves undone: Crawl-delay, and giving up early on a site that is down."""

from __future__ import annotations

import logging

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.component import Component
from wndl_scrapy.crawl.scrapy_internals.downloader import configured_delay, set_host_limit, slot_key

_LONGEST_WAIT_SECONDS = 15


def is_robots_request(request: Request) -> bool:
    return "wndl" not in request.meta and request.meta.get("dont_obey_robotstxt", False)


def crawl_delay(crawler: Crawler, robots: RobotParser) -> float | None:
    """The seconds between requests that a robots.txt asks of this crawler."""
    return robots.crawl_delay(crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"])


class RobotsPolicy(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._obey_crawl_delay, signals.robots_parsed)

    def process_request(self, request: Request) -> None:
        if is_robots_request(request):
            # A site that is down fails on its first page; it need not take minutes to get there.
            wait = min(self.crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), _LONGEST_WAIT_SECONDS)
            request.meta.update(download_timeout=wait, max_retry_times=1, give_up_log_level=logging.DEBUG)

    def process_exception(self, request: Request, exception: Exception) -> None:
        if is_robots_request(request):
            # Scrapy would log a traceback. The page's own request gives the cause in the summary.
            raise IgnoreRequest from exception

    def _obey_crawl_delay(self, robotparser: RobotParser, request: Request) -> None:
        delay, key = crawl_delay(self.crawler, robotparser), slot_key(self.crawler, request)
        if delay and delay > configured_delay(self.crawler, key):
            host = urlparse_cached(request).netloc
            self.spider.logger.info("%s asks for %g s between requests", host, delay)
            set_host_limit(self.crawler, key, delay=delay, jitter=0)
