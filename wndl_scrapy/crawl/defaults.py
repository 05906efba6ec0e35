"""The settings of a WNDL spider. A project's own settings win, except where rows would be lost."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from scrapy.settings import BaseSettings, default_settings

from wndl_scrapy import limits
from wndl_scrapy.crawl.feeds.formats import FEED_EXPORTERS, FEED_STORAGES
from wndl_scrapy.crawl.proxy_list import read_proxy_list
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.lookup import SCRIPTS_DIR

_HERE = "wndl_scrapy.crawl"

DEFAULTS: dict[str, Any] = {
    "WNDL_SCRIPTS_DIR": SCRIPTS_DIR,
    "WNDL_RETRY_BACKOFF": 1.0,
    "WNDL_WINDOW": 1000,
    "WNDL_PROXIES": None,
    "WNDL_REFUSED_DIR": None,
    "WNDL_DRIFT": True,
    "WNDL_BROWSER": None,
    "WNDL_BROWSER_PAGES": 4,
    "WNDL_BROWSER_SKIP": None,
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 2,
    "DOWNLOAD_DELAY": 0.5,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_MAXSIZE": limits.PAGE_BYTES,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "RETRY_TIMES": 3,
    "RETRY_GIVE_UP_LOG_LEVEL": "WARNING",
    "MEDIA_ALLOW_REDIRECTS": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    "DOWNLOADER": f"{_HERE}.downloader.CountingDownloader",
    "REQUEST_FINGERPRINTER_CLASS": f"{_HERE}.fingerprint.Fingerprinter",
    "FEED_EXPORT_ENCODING": "utf-8",
    "LOG_LEVEL": "INFO",
}

FORCED: dict[str, Any] = {
    # The engine makes each request once; this filter would also drop redirects and other rows' requests.
    "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
    # The spider follows a refresh itself, as only it knows whether the page has records.
    "METAREFRESH_ENABLED": False,
}

COMPONENTS: dict[str, Mapping[str, str | int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{_HERE}.middlewares.demo.DemoMiddleware": 40,
        f"{_HERE}.middlewares.addresses.AddressGuard": 60,
        f"{_HERE}.middlewares.robots.CrawlDelay": 110,
        f"{_HERE}.middlewares.headers.OriginHeaders": 310,
        f"{_HERE}.files.pipelines.MediaRequests": 320,
        f"{_HERE}.middlewares.backoff.Backoff": 560,
        f"{_HERE}.middlewares.proxies.Proxies": 740,
    },
    "SPIDER_MIDDLEWARES": {
        # A callback yields whatever the engine has next, so its response may not be a request's parent.
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        # It only warns of a mistake that the engine cannot make.
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "EXTENSIONS": {},
    "DOWNLOAD_HANDLERS": {
        **dict.fromkeys(("http", "https"), f"{_HERE}.scrapy_internals.http_handler.HttpHandler"),
        **dict.fromkeys(("file", "ftp", "s3")),
    },
    "FEED_EXPORTERS": FEED_EXPORTERS,
    "FEED_STORAGES": FEED_STORAGES,
}

# Each of these takes the place of one of Scrapy's components, at the same position.
REPLACEMENTS = {
    "scrapy.extensions.feedexport.FeedExporter": f"{_HERE}.feeds.extension.Feeds",
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": (
        f"{_HERE}.middlewares.compression.WholeBodies"
    ),
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": f"{_HERE}.middlewares.robots.Robots",
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": f"{_HERE}.middlewares.cookies.StandardCookies",
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": f"{_HERE}.middlewares.redirects.Redirects",
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": f"{_HERE}.middlewares.cache.FirstAnswerCache",
}


def apply_defaults(settings: BaseSettings) -> None:
    settings.setdict(DEFAULTS, priority="addon")
    settings.setdict(FORCED, priority="cmdline")
    for name, components in COMPONENTS.items():
        # In the base, a project's own entries override them as they do Scrapy's.
        base = {**settings.getdict(f"{name}_BASE"), **components}
        for original, replacement in REPLACEMENTS.items():
            # Where the project has an entry for the original, it has already replaced it or switched it off.
            if original in base and original not in settings.getdict(name):
                base[replacement] = base.pop(original)
        settings.set(f"{name}_BASE", base, priority="addon")


def check_settings(settings: BaseSettings) -> None:
    """Scrapy would meet a mistyped `-s` only when it comes to use it, and give a traceback."""
    for name, value in settings.items():
        default = DEFAULTS.get(name, getattr(default_settings, name, None))
        if isinstance(value, str) and not _is_valid(settings, name, default):
            raise InputError(f"the setting {name}={value} is not valid; write a value such as {default}")
    read_proxy_list(settings)


def _is_valid(settings: BaseSettings, name: str, default: object) -> bool:
    """Whether a setting that was given as text can be read as the kind of value that its default is."""
    is_number = isinstance(default, int | float)
    try:
        if isinstance(default, bool) or (is_number and name.endswith("_ENABLED")):
            settings.getbool(name)
        elif is_number:
            float(settings[name])
        elif name == "LOG_LEVEL":
            logging.NullHandler(settings[name])
    except ValueError:
        return False
    return True
