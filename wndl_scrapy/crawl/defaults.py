"""The settings of a WNDL spider. A project's own settings win, except where rows would be lost."""

from __future__ import annotations

from typing import Any

from scrapy.settings import BaseSettings

from wndl_scrapy import limits
from wndl_scrapy.language.finding import SCRIPTS_DIR

_HERE = "wndl_scrapy.crawl"

DEFAULTS: dict[str, Any] = {
    "WNDL_SCRIPTS_DIR": SCRIPTS_DIR,
    "WNDL_RETRY_BACKOFF": 1.0,
    "WNDL_WINDOW": 1000,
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
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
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

COMPONENTS: dict[str, dict[str, str | int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "wndl_scrapy.demo.middleware.DemoMiddleware": 40,
        f"{_HERE}.middlewares.addresses.AddressGuard": 60,
        f"{_HERE}.middlewares.robots.RobotsManners": 110,
        f"{_HERE}.middlewares.headers.OriginHeaders": 310,
        f"{_HERE}.middlewares.backoff.Backoff": 560,
    },
    # A callback yields whatever the engine has next, so its response may not be a request's parent.
    "SPIDER_MIDDLEWARES": {"scrapy.spidermiddlewares.depth.DepthMiddleware": None},
    "EXTENSIONS": {"scrapy.extensions.feedexport.FeedExporter": None, f"{_HERE}.feeds.Feeds": 0},
    "DOWNLOAD_HANDLERS": {"file": None, "ftp": None, "s3": None},
    "FEED_EXPORTERS": {"csv": f"{_HERE}.exporters.CsvExporter", "xml": f"{_HERE}.exporters.XmlExporter"},
    "FEED_STORAGES": {"": f"{_HERE}.storage.LocalFeed", "file": f"{_HERE}.storage.LocalFeed"},
}


def apply_defaults(settings: BaseSettings) -> None:
    settings.setdict(DEFAULTS, priority="addon")
    settings.setdict(FORCED, priority="cmdline")
    for name, components in COMPONENTS.items():
        if name == "EXTENSIONS" and components.keys() & settings.getdict(name).keys():
            # The project has replaced Scrapy's feed extension, and two would write one file.
            continue
        # In the base, a project's own entries override them as they do Scrapy's.
        settings.set(f"{name}_BASE", {**settings.getdict(f"{name}_BASE"), **components}, priority="addon")
