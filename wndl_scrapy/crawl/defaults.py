"""The settings of a WNDL spider. A project's own settings win, except where rows would be lost."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from scrapy.downloadermiddlewares import cookies
from scrapy.settings import BaseSettings, default_settings
from tldextract import TLDExtract

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.lookup import SCRIPTS_DIR

_HERE = "wndl_scrapy.crawl"

DEFAULTS: dict[str, Any] = {
    "WNDL_SCRIPTS_DIR": SCRIPTS_DIR,
    "WNDL_RETRY_BACKOFF": 1.0,
    "WNDL_WINDOW": 1000,
    "WNDL_RECHECK_AFTER": 60,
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

COMPONENTS: dict[str, dict[str, str | int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "wndl_scrapy.demo.middleware.DemoMiddleware": 40,
        f"{_HERE}.middlewares.addresses.AddressGuard": 60,
        f"{_HERE}.middlewares.robots.RobotsManners": 110,
        f"{_HERE}.middlewares.headers.OriginHeaders": 310,
        f"{_HERE}.middlewares.backoff.Backoff": 560,
    },
    "SPIDER_MIDDLEWARES": {
        # A callback yields whatever the engine has next, so its response may not be a request's parent.
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        # It only warns of a mistake that the engine cannot make.
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "EXTENSIONS": {},
    "DOWNLOAD_HANDLERS": {"file": None, "ftp": None, "s3": None},
    "FEED_EXPORTERS": {
        "csv": f"{_HERE}.feeds.exporters.CsvExporter",
        "xml": f"{_HERE}.feeds.exporters.XmlExporter",
        "json": f"{_HERE}.feeds.exporters.JsonExporter",
        **dict.fromkeys(("jl", "jsonl", "jsonlines"), f"{_HERE}.feeds.exporters.JsonLinesExporter"),
    },
    "FEED_STORAGES": {"": f"{_HERE}.feeds.storage.LocalFeed", "file": f"{_HERE}.feeds.storage.LocalFeed"},
}

REPLACEMENTS = {
    "scrapy.extensions.feedexport.FeedExporter": f"{_HERE}.feeds.extension.Feeds",
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": (
        f"{_HERE}.middlewares.compression.WholeBodies"
    ),
}


def apply_defaults(settings: BaseSettings) -> None:
    settings.setdict(DEFAULTS, priority="addon")
    settings.setdict(FORCED, priority="cmdline")
    for name, components in COMPONENTS.items():
        # In the base, a project's own entries override them as they do Scrapy's.
        base = {**settings.getdict(f"{name}_BASE"), **components}
        for theirs, ours in REPLACEMENTS.items():
            # Where the project has an entry for Scrapy's, it has already replaced it or switched it off.
            if theirs in base and theirs not in settings.getdict(name):
                base[ours] = base.pop(theirs)
        settings.set(f"{name}_BASE", base, priority="addon")


def use_bundled_suffix_list() -> None:
    """Scrapy would download the Public Suffix List at the first cookie, blocking, from a host that no script names."""
    if "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS" not in os.environ:
        cookies._split_domain = TLDExtract(
            cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True
        )


def check_settings(settings: BaseSettings) -> None:
    """Scrapy would meet a mistyped `-s` only when it comes to use it, and give a traceback."""
    for name in (name for name in settings if isinstance(settings[name], str)):
        usual, value = DEFAULTS.get(name, getattr(default_settings, name, None)), settings[name]
        try:
            if isinstance(usual, int | float):
                settings.getbool(name) if isinstance(usual, bool) or name.endswith("_ENABLED") else float(
                    value
                )
            elif name == "LOG_LEVEL":
                logging.NullHandler(value)
        except ValueError:
            raise InputError(
                f"the setting {name}={value} is not valid; write a value such as {usual}"
            ) from None


def check_feeds(settings: BaseSettings, inputs: Collection[Path]) -> None:
    for uri in settings.getdict("FEEDS"):
        if Path(uri).resolve() in inputs:
            raise InputError(f"{uri} is read by this run, and the feed would replace it; choose another file")
