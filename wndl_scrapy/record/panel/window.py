"""Chromium with the site in one window and the panel beside it.

The panel is a page of its own, in a browser context of its own, so nothing of the site's can style it, read it
or call it. No port is opened: it talks to this process through the browser's pipe.
"""

from __future__ import annotations

import asyncio
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, CDPSession, Error, Page, Route, async_playwright
from scrapy.settings import Settings

from wndl_scrapy.crawl.browser.launch import launch_chromium
from wndl_scrapy.demo.server import DemoServer
from wndl_scrapy.errors import InputError
from wndl_scrapy.record.capture.chromium import listen
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.panel.controller import PanelController
from wndl_scrapy.record.panel.trial import Trial
from wndl_scrapy.web.address import DEMO_SUFFIX, is_demo

logger = logging.getLogger("wndl.record")

# The isolated world in which page.js runs, out of the reach of the site's scripts.
_WORLD = "wndl recorder"
_PANEL_WIDTH = 500
# The browser is given the panel's files directly, so nothing listens at this address.
_PANEL_ADDRESS = "http://wndl-recorder.localhost/"
_PANEL_FILES = {
    "": ("panel.html", "text/html"),
    "panel.css": ("panel.css", "text/css"),
    "panel.js": ("panel.js", "text/javascript"),
    "shortcuts.js": ("shortcuts.js", "text/javascript"),
}
# Time for a page's requests to come in together.
_SETTLE_SECONDS = 0.05
# A page that shows a dialog answers nothing, so it is waited for only this long.
_PAGE_TIMEOUT_SECONDS = 2


def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def record(controller: PanelController, url: str, program: str, settings: Mapping[str, Any]) -> None:
    """Returns when the user has closed the browser. Raises InputError if it cannot start."""
    options = Settings(dict(settings)).getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    options = {"headless": False, **options, "executable_path": program}
    options["handle_sigint"] = False
    if not options["headless"] and not _has_display():
        raise InputError(
            "there is no display to open a browser on; save a HAR file elsewhere, and give it with --har"
        )
    with ExitStack() as stack:
        if is_demo(url):
            demo = DemoServer()
            demo.start()
            stack.callback(demo.stop)
            rule = f"--host-resolver-rules=MAP *{DEMO_SUFFIX}:80 127.0.0.1:{demo.server_port}"
            options["args"] = [*options.get("args", ()), rule]
        worker = stack.enter_context(ThreadPoolExecutor(1))
        asyncio.run(_Window(controller, worker, settings).run(url, options))


def _has_display() -> bool:
    return sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ


class _Window:
    def __init__(
        self, controller: PanelController, worker: ThreadPoolExecutor, settings: Mapping[str, Any]
    ) -> None:
        """The controller works in the `worker`'s thread, in order, so that finding records never holds up a page."""
        self._controller, self._worker, self._settings = controller, worker, settings
        self._is_stale, self._is_over = asyncio.Event(), asyncio.Event()
        # The tab that sent the last message, and the id of the recorder's world in it.
        self._front: tuple[CDPSession, int] | None = None
        self._trial: Trial | None = None

    async def run(self, url: str, options: dict[str, Any]) -> None:
        self._loop = asyncio.get_running_loop()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: self._loop.call_soon_threadsafe(self._is_over.set))
        async with async_playwright() as playwright:
            try:
                browser = await launch_chromium(playwright.chromium, options)
            except (Error, TypeError) as error:
                reason = str(error).splitlines()[0]
                raise InputError(f"{options['executable_path']} did not start ({reason})") from None
            browser.on("disconnected", lambda _: self._is_over.set())
            with suppress(Error):
                panel, tab = await self._open(browser)
                showing = asyncio.create_task(self._keep_showing(panel))
                loading = asyncio.create_task(self._load(tab, url))
                await self._is_over.wait()
                showing.cancel()
                loading.cancel()
                if self._trial:
                    self._trial.cancel()
                await browser.close()

    async def _open(self, browser: Browser) -> tuple[Page, Page]:
        context = await browser.new_context(no_viewport=True)
        await context.route("**/*", _serve_panel)
        await context.expose_function(
            "send", lambda command: self._submit(self._controller.from_panel, command)
        )
        opener = await context.new_page()
        # A pop-up has no tabs and no toolbar.
        async with context.expect_page() as opening:
            await opener.evaluate("address => void open(address, '', 'popup')", _PANEL_ADDRESS)
        panel = await opening.value
        await panel.wait_for_load_state()
        await opener.close()
        panel.on("load", lambda _: self._is_stale.set())
        panel.on("close", lambda _: self._is_over.set())

        await listen(browser, self._from_network)
        site = await browser.new_context(no_viewport=True, service_workers="block")
        tab = await site.new_page()
        await self._watch(tab)
        site.on("page", self._watch)
        left, top, width, height = await panel.evaluate(
            "[screen.availLeft, screen.availTop, screen.availWidth, screen.availHeight]"
        )
        room = max(_PANEL_WIDTH, width - _PANEL_WIDTH)
        await _place(tab, {"left": left, "top": top, "width": room, "height": height})
        await _place(panel, {"left": left + room, "top": top, "width": _PANEL_WIDTH, "height": height})
        return panel, tab

    async def _load(self, tab: Page, url: str) -> None:
        try:
            await tab.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            self._submit(
                self._controller.warn,
                f"The page did not load: {error.message.splitlines()[0].partition(': ')[2]}",
            )

    async def _watch(self, tab: Page) -> None:
        tab.on("close", lambda _: None if tab.context.pages else self._is_over.set())
        # Without a listener, Playwright would answer the site's questions before the user saw them.
        tab.on("dialog", lambda _: None)
        with suppress(Error):
            session = await tab.context.new_cdp_session(tab)
            session.on("Runtime.bindingCalled", lambda call: self._from_page(session, call))
            await session.send("Page.enable")
            await session.send("Runtime.enable")
            await session.send("Runtime.addBinding", {"name": "wndlTell", "executionContextName": _WORLD})
            source = _file("shortcuts.js") + _file("page.js")
            script = {"source": source, "worldName": _WORLD, "runImmediately": True}
            await session.send("Page.addScriptToEvaluateOnNewDocument", script)

    def _submit(self, handler: Callable[[Any], None], event: Any, *, redraws: bool = True) -> None:
        self._worker.submit(self._guarded, handler, event)
        if redraws:
            self._is_stale.set()

    def _guarded(self, handler: Callable[[Any], Any], event: Any) -> Any:
        """A bug that one odd page sets off must not end the visit."""
        try:
            return handler(event)
        except Exception as error:
            logger.exception("The recorder failed")
            self._controller.warn(
                f"The recorder failed ({type(error).__name__}). Undo the last step; the terminal has more."
            )
            return None

    def _from_network(self, exchange: HttpExchange) -> None:
        self._submit(self._controller.from_network, exchange, redraws=exchange.role is not RequestRole.SCRIPT)

    def _from_page(self, session: CDPSession, call: Mapping[str, Any]) -> None:
        if call["name"] == "wndlTell":
            message = json.loads(call["payload"])
            # A shortcut may come from a frame, which cannot outline the page's records.
            if message["kind"] != "shortcut":
                self._front = session, call["executionContextId"]
            self._submit(
                self._controller.from_page, message, redraws=message["kind"] not in ("typed", "touched")
            )

    def _start_any_new_trial(self) -> None:
        trial = self._controller.trial
        if trial and trial is not self._trial:
            self._trial = trial
            # Closing the browser does not wait for it.
            threading.Thread(target=trial.run, args=(self._settings, self._redraw_soon), daemon=True).start()

    def _redraw_soon(self) -> None:
        """May be called from any thread, and after the window has closed."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._is_stale.set)

    async def _keep_showing(self, panel: Page) -> None:
        self._is_stale.set()
        while await self._is_stale.wait():
            await asyncio.sleep(_SETTLE_SECONDS)
            self._is_stale.clear()
            refreshed = await self._loop.run_in_executor(
                self._worker, self._guarded, PanelController.refresh, self._controller
            )
            view, outlined = refreshed or (self._controller.status(), [])
            self._start_any_new_trial()
            if self._front:
                with suppress(Error, TimeoutError):
                    update = self._update_page(*self._front, outlined, bool(view["picking"]))
                    await asyncio.wait_for(update, _PAGE_TIMEOUT_SECONDS)
            with suppress(Error):
                await panel.evaluate("view => show(JSON.parse(view))", json.dumps(view))

    async def _update_page(
        self, session: CDPSession, world: int, outlined: list[str], is_picking: bool
    ) -> None:
        address, self._controller.wanted_address = self._controller.wanted_address, None
        if address:
            entries = (await session.send("Page.getNavigationHistory"))["entries"]
            visited = [entry["id"] for entry in entries if entry["url"].partition("#")[0] == address]
            if visited:
                await session.send("Page.navigateToHistoryEntry", {"entryId": visited[-1]})
        call = f"recorder({json.dumps(outlined)}, {json.dumps(is_picking)})"
        await session.send("Runtime.evaluate", {"expression": call, "contextId": world})


async def _serve_panel(route: Route) -> None:
    found = _PANEL_FILES.get(route.request.url.removeprefix(_PANEL_ADDRESS))
    if found:
        await route.fulfill(body=_file(found[0]), content_type=f"{found[1]}; charset=utf-8")
    else:
        await route.abort()


async def _place(page: Page, bounds: Mapping[str, int]) -> None:
    session = await page.context.new_cdp_session(page)
    window = await session.send("Browser.getWindowForTarget")
    await session.send("Browser.setWindowBounds", {"windowId": window["windowId"], "bounds": bounds})
    await session.detach()
