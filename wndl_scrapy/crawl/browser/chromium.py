"""The crawl's one Chromium, run by scrapy-playwright, and a fresh context in it for each page."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import count
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from playwright.async_api import Browser, BrowserContext, Error, Page
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http.cookies import CookieJar
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler  # type: ignore[import-untyped]
from scrapy_playwright.provider import PlaywrightBrowserProvider  # type: ignore[import-untyped]

from wndl_scrapy.crawl.browser import cookies
from wndl_scrapy.crawl.browser.enable import find_browser
from wndl_scrapy.crawl.browser.launch import launch_chromium
from wndl_scrapy.crawl.browser.network import Network
from wndl_scrapy.crawl.browser.workers import SharedWorkers
from wndl_scrapy.crawl.scrapy_internals.rendering import check_rendering, new_page
from wndl_scrapy.web.style_sheets import HIDDEN_MARK

_HELPERS = files(__package__).joinpath("page.js").read_text("utf-8").replace("$HIDDEN_MARK", HIDDEN_MARK)
# Whatever is not handed to Scrapy (a socket, a pop-up, Chromium's own background requests) can connect to nothing.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_CONTEXT = {
    "accept_downloads": False,
    "viewport": {"width": 1280, "height": 1000},
}


class _Provider(PlaywrightBrowserProvider):  # type: ignore[misc]
    def __init__(self, workers: SharedWorkers, config: Any) -> None:
        super().__init__(config)
        self._workers = workers

    async def launch_browser(self) -> Browser:
        browser = await launch_chromium(self.browser_type, self.config.launch_options)
        await self._workers.attach(browser)
        return browser


class Chromium:
    def __init__(self, crawler: Crawler) -> None:
        check_rendering(ScrapyPlaywrightDownloadHandler)
        # Not installed as the crawl's download handler, so that plain requests go as they always do.
        self._handler = handler = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        own = handler.config.launch_options
        launch = {
            **own,
            "executable_path": find_browser(crawler.settings),
            "args": [*own.get("args", ()), *_NO_NETWORK],
            "proxy": None,
            # Scrapy handles these signals, and closes the browser as it stops.
            "handle_sigint": False,
            "handle_sigterm": False,
        }
        handler.config = replace(
            handler.config,
            browser_type_name="chromium",
            launch_options=launch,
            cdp_url=None,
            connect_url=None,
            startup_context_kwargs={},
        )
        self._workers = SharedWorkers()
        handler.browser_provider_cls = partial(_Provider, self._workers)
        self._crawler = crawler
        self._numbers = count()
        # What each input row's pages have put in localStorage, by origin. It goes when the jar does.
        self._storage: WeakKeyDictionary[CookieJar, dict[str, Any]] = WeakKeyDictionary()
        crawler.signals.connect(self._close, signals.spider_closed)

    @asynccontextmanager
    async def page(self, network: Network, jar: CookieJar, user_agent: str | None) -> AsyncIterator[Page]:
        """A blank page with an input row's cookies and storage, which get what it changes."""
        stored = self._storage.setdefault(jar, {})
        options = {**_CONTEXT, "user_agent": user_agent, "storage_state": {"origins": [*stored.values()]}}
        # One would download the whole application for its cache, at every page. page.js stands in for it.
        options["service_workers"] = "allow" if network.is_in_full else "block"
        meta = {"playwright_context": f"wndl {next(self._numbers)}", "playwright_context_kwargs": options}
        page = await new_page(self._handler, self._crawler, meta)
        context = page.context
        try:
            await page.add_init_script(_HELPERS.replace("$IS_IN_FULL", json.dumps(network.is_in_full)))
            await _add_cookies(
                context, cookies.for_browser(jar, urlsplit(network.document.url).hostname or "")
            )
            before = await context.cookies()
            await network.attach(page)
            try:
                with self._workers.served_by(network):
                    yield page
                stored |= {state["origin"]: state for state in (await context.storage_state())["origins"]}
            finally:
                with suppress(Error):
                    cookies.copy_changes(jar, before, await context.cookies())
        finally:
            with suppress(Error):
                await context.close()

    async def _close(self) -> None:
        await self._handler.close()


async def _add_cookies(context: BrowserContext, given: list[Any]) -> None:
    try:
        await context.add_cookies(given)
    except Error:
        # Scrapy keeps cookies that a browser would have refused, and one of them spoils the batch.
        for cookie in given:
            with suppress(Error):
                await context.add_cookies([cookie])
