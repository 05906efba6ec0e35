"""What Scrapy's robots.txt support leaves undone."""

from __future__ import annotations

import logging

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.robotstxt import RobotParser
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.component import Component

_LONGEST_WAIT_SECONDS = 15


def is_robots_request(request: Request) -> bool:
    return "wndl" not in request.meta and request.meta.get("dont_obey_robotstxt", False)


class RobotsManners(Component):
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
        settings, downloader = self.crawler.settings, self.crawler.engine.downloader
        delay = robotparser.crawl_delay(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])
        key = downloader.get_slot_key(request)
        own = downloader.per_slot_settings.get(key, {})
        if delay and delay > own.get("delay", settings.getfloat("DOWNLOAD_DELAY")):
            self.spider.logger.info(
                "%s asks for %g s between requests", urlparse_cached(request).netloc, delay
            )
            downloader.per_slot_settings[key] = {**own, "delay": delay, "jitter": 0}
            if slot := downloader.slots.get(key):
                slot.delay, slot.jitter = delay, 0
