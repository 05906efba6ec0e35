"""Typed formats as Scrapy feeds: the exporter fills a spool, and the storage takes that to its destination."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, ClassVar, Self

from scrapy import Spider
from scrapy.crawler import Crawler

from wndl_scrapy.crawl.component import spider_of
from wndl_scrapy.crawl.feeds.address import shown
from wndl_scrapy.crawl.feeds.exporters import RowExporter, json_default
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange, TableError, TableSchema
from wndl_scrapy.crawl.feeds.typed.values import cell_text
from wndl_scrapy.crawl.feeds.typed.writers import destination, export_table
from wndl_scrapy.crawl.spider import WndlSpider
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.column_type import ANY, TEXT, ColumnType
from wndl_scrapy.plan.column_types import column_types
from wndl_scrapy.plan.model import CHANGE
from wndl_scrapy.storage.atomic import check_writable, free_name, has_content, replacing
from wndl_scrapy.web.json_text import dump_json, exact_float, load_json


def schema_of(spider: WndlSpider, fields: Any, name: str | None = None) -> TableSchema:
    """`fields` is Scrapy's option, which picks the columns and may rename them. Raises InputError."""
    plan = spider.job.plan
    types = column_types(plan) | {CHANGE: TEXT}
    headings = _headings(fields or spider.columns)
    if missing := [key for key in plan.keys if key not in headings]:
        raise InputError(f"the feed's fields leave out the Key {missing[0]}; add it to them")
    if not headings:
        raise InputError("the script has no column, and a table needs one; add a Field")
    columns = {heading: types.get(column, ANY) for column, heading in headings.items()}
    return TableSchema(name or plan.name, columns, tuple(headings[key] for key in plan.keys))


def _headings(fields: Any) -> Mapping[str, str]:
    return fields if isinstance(fields, Mapping) else {column: column for column in fields}


def check_typed_feed(address: str, options: Mapping[str, Any], storage: object) -> None:
    """For one that goes to a stream or to another storage, as a new file. Raises InputError."""
    if isinstance(storage, TypedFeed):
        return
    if options["format"] == "postgresql":
        raise InputError(f"{shown(address)}: the format postgresql needs a postgresql:// address")
    destination(options["format"], Path())
    target = getattr(storage, "target", None)
    if target and has_content(target) and not options.get("overwrite"):
        raise InputError(f"{address}: cannot add to it, as it is post-processed; overwrite it")


class TypedExporter(RowExporter):
    """Given a plain file in place of a spool, it writes a whole new file there when it finishes."""

    feed_format: ClassVar[str]

    def __init__(self, file: Spool | IO[bytes], spider: WndlSpider, **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self._file = file
        self._rows = file if isinstance(file, Spool) else Spool(schema_of(spider, self.fields_to_export))

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: Spool | IO[bytes], **options: Any) -> Self:
        return cls(file, spider_of(crawler), **options)

    def export_item(self, item: Any) -> None:
        types = self._rows.schema.columns
        cells = self.get_serialized_fields(item)
        self._rows.add({name: _plain(value, types.get(name, ANY)) for name, value in cells})

    def finish_exporting(self) -> None:
        if not isinstance(self._file, Spool):
            with closing(self._rows):
                export_table(self._file, self.feed_format, self._rows.schema, self._rows)


class XlsxExporter(TypedExporter):
    feed_format = "xlsx"


class ParquetExporter(TypedExporter):
    feed_format = "parquet"


class SqliteExporter(TypedExporter):
    feed_format = "sqlite"


def _plain(value: Any, declared: ColumnType) -> Any:
    """A pipeline may have put any object in a row."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, Decimal):
        value = exact_float(str(value))
    elif type(value) is not int:
        value = load_json(dump_json(value, default=json_default))
    if declared.element and isinstance(value, list):
        return [_plain(member, declared.element) for member in value]
    return cell_text(value) if declared == TEXT and value is not None else value


class TypedFeed:
    """The storage of a local typed file, or of a database."""

    def __init__(self, crawler: Crawler, target: Path | str, options: Mapping[str, Any]) -> None:
        """Raises InputError."""
        self.target = target
        self._spider = spider_of(crawler)
        self._destination = destination(options["format"], target)
        self._schema = schema_of(self._spider, options["fields"], options.get("table"))
        self._replaces = bool(options.get("overwrite"))
        self._is_a_batch = bool(options["batch_item_count"])
        self._shown = shown(str(target))

    def check(self) -> None:
        """Raises InputError."""
        try:
            if isinstance(self.target, Path):
                check_writable(self.target)
            self._destination.check(self._schema, not self._replaces)
        except OSError as error:
            raise InputError(
                f"{self._shown}: cannot write the feed: {error.strerror}; choose another path"
            ) from None
        except TableError as error:
            raise InputError(f"{self._shown}: cannot write the table {self._schema.name}: {error}") from None

    def open(self, spider: Spider) -> Spool:
        if isinstance(self.target, Path):
            self.target.parent.mkdir(parents=True, exist_ok=True)
        return Spool(self._schema)

    def store(self, rows: Spool) -> None:
        """Raises TableError."""
        with closing(rows):
            try:
                self._write(rows)
            except TableError as error:
                raise TableError(f"{error}; {self._set_aside(rows)}") from None

    def _write(self, rows: Spool) -> None:
        report = self._spider.run_status.report
        # A batch is stored before the run has a verdict.
        has_failed = bool(report.status) and not self._is_a_batch
        if self._replaces and has_failed and self._destination.has_rows(self._schema):
            self._leave_as_it_is(rows)
        elif self._schema.keys and report.is_in_doubt and not self._is_a_batch:
            self._destination.write(rows, TableChange(keeps_values=True))
        elif self._spider.journal and not self._schema.keys:
            self._write_for_job(rows, has_failed)
        else:
            self._destination.write(rows, TableChange(self._replaces))

    def _write_for_job(self, rows: Spool, has_failed: bool) -> None:
        """With no key to know them by, the rows of the job's earlier runs are looked up in its folder."""
        assert self._spider.journal
        fingerprint = self._destination.fingerprint(self._schema)
        target = self.target if isinstance(self.target, Path) else self._shown
        earlier = self._spider.journal.table_rows(target, self._schema.name, fingerprint)
        if has_failed and len(rows) < len(earlier):
            self._leave_as_it_is(rows)
            return
        with earlier.replaced_by(rows):
            self._destination.write(rows, TableChange(self._replaces, superseded=earlier or None))

    def _leave_as_it_is(self, rows: Spool) -> None:
        run_status = self._spider.run_status
        run_status.has_unstored_rows = True
        run_status.note(f"{self._shown} is as it was, since the run failed; {self._set_aside(rows)}")

    def _set_aside(self, rows: Spool) -> str:
        """Saves the rows beside the file, or for a server in the working directory, and says where."""
        is_file = isinstance(self.target, Path)
        beside = Path(self.target if is_file else re.sub(r"\W+", "-", self._schema.name).strip("-") or "rows")
        aside = free_name(beside.with_suffix(".jsonl"))
        try:
            with replacing(aside) as file:
                file.writelines(f"{dump_json(row)}\n".encode() for row in rows)
        except OSError as error:
            return f"nor could this run's rows be saved in {aside}: {error.strerror}"
        return f"this run's rows are in {aside}"
