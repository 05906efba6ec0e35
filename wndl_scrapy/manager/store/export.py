"""Stored rows as a file, in the formats and with the guarantees of a feed."""

from __future__ import annotations

import io
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES, scheme_of
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange, TableError, TableSchema
from wndl_scrapy.crawl.feeds.typed.writers import destination
from wndl_scrapy.extract.column_type import ANY, DATE, NUMBER, TEXT, ColumnType
from wndl_scrapy.manager.store.tables import TIMES, StoredTable
from wndl_scrapy.manager.store.values import RowValues, json_text

TEXT_FORMATS = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv",
    "xml": "application/xml",
}
TYPED_FORMATS = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "sqlite": "application/vnd.sqlite3",
}
MEDIA_TYPES = TEXT_FORMATS | TYPED_FORMATS
_CHUNK_BYTES = 1 << 16
_TYPES_OF_EXTRAS = {**dict.fromkeys((*TIMES, "_time"), DATE), "_agent": TEXT, "_change": TEXT, "_run": NUMBER}


def feed_format(address: str) -> str | None:
    if scheme := scheme_of(address):
        return "postgresql" if scheme in POSTGRESQL_SCHEMES else None
    suffix = Path(address).suffix.lower().removeprefix(".")
    return suffix if suffix in MEDIA_TYPES else None


def export(
    table: StoredTable, extras: Sequence[str], file_format: str, name: str, types: Mapping[str, ColumnType]
) -> Iterator[bytes]:
    """`types` are those that the script declares. Taking the first chunk raises InputError and TableError."""
    columns = [*table.columns, *extras]
    if file_format in TEXT_FORMATS:
        yield from _chunks(table.every(extras), columns, file_format)
        return
    declared = {**types, **_TYPES_OF_EXTRAS}
    schema = TableSchema(name, {column: declared.get(column, ANY) for column in columns})
    with tempfile.TemporaryDirectory() as folder:
        write_typed(file_format, Path(folder, "table"), schema, partial(table.every, extras))
        with Path(folder, "table").open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def write_typed(
    file_format: str, place: Path | str, schema: TableSchema, rows: Callable[[], Iterable[RowValues]]
) -> None:
    """Replaces the rows of a typed file or a database's table. Raises InputError and TableError."""
    target = destination(file_format, place)
    try:
        with closing(_spool(schema, rows)) as spool:
            target.write(spool, TableChange(replaces=True))
    except (ValueError, sqlite3.Error) as error:
        raise TableError(str(error)) from None


def _spool(schema: TableSchema, rows: Callable[[], Iterable[RowValues]]) -> Spool:
    with suppress(ValueError):
        return Spool(schema, rows())
    # Rows that an earlier version of the script gave may have other types.
    return Spool(TableSchema(schema.name, dict.fromkeys(schema.columns, ANY)), rows())


def _chunks(rows: Iterable[RowValues], columns: Sequence[str], file_format: str) -> Iterator[bytes]:
    buffer = io.BytesIO()
    for _ in _write(buffer, rows, columns, file_format):
        if buffer.tell() >= _CHUNK_BYTES:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _write(
    file: io.BytesIO, rows: Iterable[RowValues], columns: Sequence[str], file_format: str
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
