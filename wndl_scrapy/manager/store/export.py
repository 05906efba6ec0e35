"""Stored rows as a file, in the formats and with the guarantees of a feed."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wndl_scrapy.manager.store.repository import json_text

MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv",
    "xml": "application/xml",
}
TIMES = ("_first_seen", "_last_seen")
_CHUNK_BYTES = 1 << 16


def export(rows: Iterable[dict[str, Any]], columns: Sequence[str], file_format: str) -> Iterator[bytes]:
    buffer = io.BytesIO()
    for _ in _write(buffer, rows, columns, file_format):
        if buffer.tell() >= _CHUNK_BYTES:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _write(
    file: io.BytesIO, rows: Iterable[dict[str, Any]], columns: Sequence[str], file_format: str
) -> Iterator[object]:
    if file_format == "jsonl":
        yield from (file.write(f"{json_text(row)}\n".encode()) for row in rows)
    elif file_format == "json":
        file.write(b"[")
        yield from (
            file.write(f"{',' if n else ''}\n{json_text(row)}".encode()) for n, row in enumerate(rows)
        )
        file.write(b"\n]\n")
    else:
        # Importing Scrapy takes longer than printing most agents' rows.
        from wndl_scrapy.crawl.feeds.exporters import CsvExporter, XmlExporter

        options: dict[str, Any] = {
            "fields_to_export": columns,
            "export_empty_fields": True,
            "encoding": "utf-8",
        }
        exporter = (
            CsvExporter(file, errors="replace", **options)
            if file_format == "csv"
            else XmlExporter(file, **options)
        )
        exporter.start_exporting()
        for row in rows:
            exporter.export_item(row)
            yield None
        exporter.finish_exporting()
