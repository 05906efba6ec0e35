"""Switching the browser on for a plan that renders, and refusing to start without one."""

from __future__ import annotations

import shutil
import sys
from importlib.util import find_spec

from scrapy.settings import BaseSettings

from wndl_scrapy.errors import InputError
from wndl_scrapy.plan.model import Plan, hops

# The key in a request's meta under which the spider finds what the browser read.
RENDERED = "wndl_rendered"

_PROGRAM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# It sees a response after redirects, cookies and decompression have been dealt with.
_MIDDLEWARE = {"wndl_scrapy.crawl.browser.middleware.Renderer": 585}


def enable_browser(plan: Plan, settings: BaseSettings) -> None:
    """Raises InputError if the plan renders and this installation cannot."""
    render = next((hop.edge.render for hop in hops(plan.steps) if hop.edge.render), None)
    if render is None:
        return
    if obstacle := _obstacle(settings):
        raise InputError(f"{render.place}: <Render> {obstacle}")
    name = "DOWNLOADER_MIDDLEWARES_BASE"
    settings.set(name, {**settings.getdict(name), **_MIDDLEWARE}, priority="addon")


def find_browser(settings: BaseSettings) -> str | None:
    chosen = settings["WNDL_BROWSER"]
    return next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAM_NAMES)), None)


def missing_browser(settings: BaseSettings) -> str:
    chosen = settings["WNDL_BROWSER"]
    cause = f"WNDL_BROWSER={chosen} is not a program" if chosen else "none is on PATH"
    return (
        f"needs Chromium or Chrome, and {cause}; install one (on Debian: apt install chromium), "
        "or give its path with -s WNDL_BROWSER=PATH"
    )


def _obstacle(settings: BaseSettings) -> str | None:
    if sys.platform == "win32":
        return "does not work on Windows, where Scrapy's event loop cannot start a browser; use WSL"
    if not find_spec("scrapy_playwright"):
        return 'needs the browser extra; in a clone of this project, run: pip install ".[browser]"'
    if not find_browser(settings):
        return missing_browser(settings)
    reactor = settings["TWISTED_REACTOR"] or ""
    if not settings.getbool("TWISTED_REACTOR_ENABLED") or "asyncio" not in reactor:
        return "needs Scrapy's asyncio reactor; leave TWISTED_REACTOR and TWISTED_REACTOR_ENABLED unset"
    return None
