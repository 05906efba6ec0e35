"""Obeying robots.txt as RFC 9309 has it, and its Crawl-delay."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from wndl_scrapy.crawl.component import Component, spider_of
from wndl_scrapy.crawl.convert import FetchFailedError, describe
from wndl_scrapy.crawl.retry import retry_request
from wndl_scrapy.crawl.scrapy_internals.downloader import (
    configured_delay,
    restore_host_delay,
    set_host_limit,
    slot_key,
)
from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.web.address import is_web, origin

# A site that is down fails on its first page; it need not take minutes to get there.
_LONGEST_WAIT_SECONDS = 15
_KEPT_SECONDS = 24 * 3600


def is_robots_request(request: Request) -> bool:
    return "wndl" not in request.meta and request.meta.get("dont_obey_robotstxt", False)


def robots_agent(crawler: Crawler, request: Request) -> str:
    """The name that picks a request's group in robots.txt."""
    return crawler.settings["ROBOTSTXT_USER_AGENT"] or _user_agent(crawler, request)


def _user_agent(crawler: Crawler, request: Request) -> str:
    """The one that the request will be sent with. The middlewares that set it come later."""
    fetch = spider_of(crawler).fetch_of(request)
    written = (
        [header for header in fetch.private_headers if header.name.lower() == "user-agent"] if fetch else []
    )
    for header in written:
        if header.origin == origin(request.url):
            return header.value
    # After a redirect, the request still has the header that the script wrote for the first origin.
    own = None if written else request.headers.get("User-Agent")
    return own.decode("latin-1") if own else _default_agent(crawler)


# It is needed for every request, and reading a dictionary from the settings is slow.
@lru_cache(maxsize=1)
def _default_agent(crawler: Crawler) -> str:
    defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
    named = (value for name, value in defaults.items() if value and name.lower() == "user-agent")
    return str(next(named, crawler.settings["USER_AGENT"] or "*"))


@dataclass
class _RobotsFile:
    # Until it has been read, the requests that wait for it.
    waiting: list[Deferred[None]] | None = field(default_factory=list)
    # None for a site that has no such file.
    rules: RobotParser | None = None
    # Why it is unreachable, which forbids the whole site.
    failure: FetchFailedError | None = None
    # The agents for which it has been announced.
    agents: set[str] = field(default_factory=set)
    expires: float = field(default_factory=lambda: time.monotonic() + _KEPT_SECONDS)


class Robots(RobotsTxtMiddleware):
    """Scrapy's allows everything when the file fails, reads an error page as rules and ignores the scheme."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._files: dict[str, _RobotsFile] = {}

    async def process_request(self, request: Request) -> Request | None:  # type: ignore[override]
        if request.meta.get("dont_obey_robotstxt") or not is_web(request.url):
            return None
        file = await self._file_for(request)
        if file.failure:
            if retry := retry_request(self.crawler, request, "robots.txt is unreachable"):
                return retry
            raise FetchFailedError(str(file.failure), file.failure.kind)
        if file.rules:
            await self._obey(file, file.rules, request)
        return None

    async def _obey(self, file: _RobotsFile, rules: RobotParser, request: Request) -> None:
        agent = robots_agent(self.crawler, request)
        if agent not in file.agents:
            file.agents.add(agent)
            await self.crawler.signals.send_catch_log_async(
                signals.robots_parsed, robotparser=rules, request=request
            )
        if not rules.allowed(request.url, agent):
            self.crawler.stats.inc_value("robotstxt/forbidden")
            raise IgnoreRequest("Forbidden by robots.txt")

    async def _file_for(self, request: Request) -> _RobotsFile:
        site = origin(request.url)
        file = self._files.get(site)
        if file is None or file.failure or file.expires < time.monotonic():
            file = self._files[site] = _RobotsFile()
            await self._read(file, site, request)
        elif file.waiting is not None:
            file.waiting.append(Deferred())
            await maybe_deferred_to_future(file.waiting[-1])
        return file

    async def _read(self, file: _RobotsFile, site: str, request: Request) -> None:
        try:
            file.rules = await self._download(self._request(site, request))
        except FetchFailedError as error:
            reason = f"robots.txt cannot be read, which forbids the whole site: {error}"
            file.failure = FetchFailedError(reason, error.kind)
        finally:
            waiting, file.waiting = file.waiting or [], None
            for deferred in waiting:
                deferred.callback(None)

    def _request(self, site: str, page: Request) -> Request:
        wait = min(self.crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), _LONGEST_WAIT_SECONDS)
        meta = {
            "dont_obey_robotstxt": True,
            "download_timeout": wait,
            "max_retry_times": 1,
            "give_up_log_level": logging.DEBUG,
            # It goes through the proxy of the page's input row, but without that row's cookies.
            "cookiejar": page.meta.get("cookiejar"),
            "dont_merge_cookies": True,
        }
        headers = {"User-Agent": _user_agent(self.crawler, page)}
        url = f"{site}/robots.txt"
        return Request(url, NO_CALLBACK, headers=headers, meta=meta, priority=self.DOWNLOAD_PRIORITY)

    async def _download(self, request: Request) -> RobotParser | None:
        """Raises FetchFailedError if the file is unreachable."""
        stats = self.crawler.stats
        stats.inc_value("robotstxt/request_count")
        try:
            response = await self.crawler.engine.download_async(request)
        except FetchFailedError:
            raise
        except IgnoreRequest:
            # Its redirects do not end, or lead where we may not go.
            return None
        except Exception as error:  # noqa: BLE001 - a download handler may raise anything
            raise FetchFailedError(describe(Failure(error)), FailureKind.NO_ANSWER) from None  # type: ignore[no-untyped-call]
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        if response.status >= 500 or response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise FetchFailedError(f"HTTP {response.status}", FailureKind.BLOCKED)
        if response.status >= 300:
            return None
        parser = load_object(self.crawler.settings["ROBOTSTXT_PARSER"])
        rules: RobotParser = build_from_crawler(parser, self.crawler, response.body)
        return rules


def crawl_delay(crawler: Crawler, robots: RobotParser, request: Request) -> float | None:
    """The seconds between requests that a robots.txt asks of the request's agent."""
    return robots.crawl_delay(robots_agent(crawler, request))


class CrawlDelay(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._slots: set[str] = set()
        crawler.signals.connect(self._obey, signals.robots_parsed)
        if crawler.settings.getbool("AUTOTHROTTLE_ENABLED"):
            # Extensions are built first, so this runs after AutoThrottle has changed the delay.
            crawler.signals.connect(self._restore, signals.response_downloaded)

    def _obey(self, robotparser: RobotParser, request: Request) -> None:
        asked, key = crawl_delay(self.crawler, robotparser, request), slot_key(self.crawler, request)
        if not asked:
            return
        own = configured_delay(self.crawler, key)
        if asked > own:
            self.spider.logger.info(
                "%s asks for %g s between requests", urlparse_cached(request).netloc, asked
            )
        # Jitter would take a longer delay of our own below it too.
        set_host_limit(self.crawler, key, delay=max(asked, own), jitter=0)
        self._slots.add(key)

    def _restore(self, request: Request) -> None:
        if (key := slot_key(self.crawler, request)) in self._slots:
            restore_host_delay(self.crawler, key)
