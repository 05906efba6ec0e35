"""The formats and storages of feeds, by the names that settings and command lines give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from scrapy.settings import BaseSettings

from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES

_HERE = "wndl_scrapy.crawl.feeds"

TYPED_EXPORTERS = {
    "xlsx": f"{_HERE}.typed.feed.XlsxExporter",
    "parquet": f"{_HERE}.typed.feed.ParquetExporter",
    "sqlite": f"{_HERE}.typed.feed.SqliteExporter",
    "postgresql": f"{_HERE}.typed.feed.TypedExporter",
}
FEED_EXPORTERS: dict[str, str | int | None] = {
    "csv": f"{_HERE}.exporters.CsvExporter",
    "xml": f"{_HERE}.exporters.XmlExporter",
    "json": f"{_HERE}.exporters.JsonExporter",
    **dict.fromkeys(("jl", "jsonl", "jsonlines"), f"{_HERE}.exporters.JsonLinesExporter"),
    **TYPED_EXPORTERS,
}
FEED_STORAGES: dict[str, str | int | None] = dict.fromkeys(
    ("", "file", *POSTGRESQL_SCHEMES), f"{_HERE}.storage.StorageChooser"
)


def is_typed(options: Mapping[str, Any], settings: BaseSettings) -> bool:
    """Whether the feed is in one of our typed formats. A project may have its own exporter for the name."""
    return settings.getwithbase("FEED_EXPORTERS")[options.get("format", "")] in TYPED_EXPORTERS.values()
