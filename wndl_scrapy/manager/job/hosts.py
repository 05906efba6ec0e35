"""Which hosts a job asks and what it waits for. A Crawl-delay is shared as the rest of a host's limit is."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.robotstxt import RobotParser
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.httpobj import urlparse_cached

from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.crawl.middlewares.robots import crawl_delay
from wndl_scrapy.crawl.scrapy_internals.downloader import current_delay, set_host_limit, slot_key
from wndl_scrapy.manager.job.orders import JobArgument
from wndl_scrapy.storage.atomic import replacing
from wndl_scrapy.web.address import is_web

_LISTED_HOSTS = 20
_NOTE_SECONDS = 2


class JobHosts:
    def __init__(self, crawler: Crawler, argument: JobArgument, waiting: Path) -> None:
        self._crawler, self._argument, self._waiting = crawler, argument, waiting
        self._requests = Counter[str]()
        self._delays: dict[str, float] = {}
        self._under_way: dict[Request, None] = {}
        self._last_url = self._noted_url = ""
        crawler.signals.connect(self._start_noting, signals.spider_opened)
        crawler.signals.connect(self._finish, signals.request_left_downloader)
        crawler.signals.connect(self._count, signals.request_reached_downloader)
        crawler.signals.connect(self._share_crawl_delay, signals.robots_parsed)

    def _count(self, request: Request) -> None:
        self._under_way[request] = None
        self._last_url = request.url if is_web(request.url) else self._last_url
        host = urlparse_cached(request).hostname
        delay = current_delay(self._crawler, slot_key(self._crawler, request))
        if host and delay is not None and spider_of(self._crawler).job.redactor.text(host) == host:
            self._requests[host] += 1
            self._delays[host] = delay

    def _finish(self, request: Request) -> None:
        self._under_way.pop(request, None)

    def _start_noting(self) -> None:
        # A job that waits for a page past its timeout is killed, and cannot say so then.
        self._timer = create_looping_call(self.note_waiting)
        self._timer.start(_NOTE_SECONDS, now=False)

    def note_waiting(self) -> None:
        url = next((request.url for request in self._under_way), self._last_url)
        if url != self._noted_url:
            self._noted_url = url
            with replacing(self._waiting, fsync=False) as file:
                file.write(spider_of(self._crawler).job.redactor.text(url).encode())

    def _share_crawl_delay(self, robotparser: RobotParser, request: Request) -> None:
        asked, key = crawl_delay(self._crawler, robotparser, request), slot_key(self._crawler, request)
        if asked and key in self._argument.shares:
            permits, all_permits, delay = self._argument.shares[key]
            shared_delay = max(asked, delay) * all_permits / permits
            set_host_limit(self._crawler, key, concurrency=permits, delay=shared_delay, jitter=0)

    def busiest(self) -> dict[str, float]:
        return {host: self._delays[host] for host, _ in self._requests.most_common(_LISTED_HOSTS)}
