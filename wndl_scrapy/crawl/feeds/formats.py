"""The formats and storages of feeds, by the names that settings and command lines give them."""

from __future__ import annotations

_HERE = "wndl_scrapy.crawl.feeds"

FEED_EXPORTERS: dict[str, str | int | None] = {
    "csv": f"{_HERE}.exporters.CsvExporter",
    "xml": f"{_HERE}.exporters.XmlExporter",
    "json": f"{_HERE}.exporters.JsonExporter",
    **dict.fromkeys(("jl", "jsonl", "jsonlines"), f"{_HERE}.exporters.JsonLinesExporter"),
}
FEED_STORAGES: dict[str, str | int | None] = dict.fromkeys(("", "file"), f"{_HERE}.storage.LocalFeed")
