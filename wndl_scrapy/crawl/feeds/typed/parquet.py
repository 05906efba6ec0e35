"""Parquet files. Lists and objects are themselves, with typed members."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

import pyarrow as arrow  # type: ignore[import-untyped]
from pyarrow import parquet, types

from wndl_scrapy.crawl.feeds.typed.file import TableFile
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableError, TableRow
from wndl_scrapy.crawl.feeds.typed.values import (
    ColumnProfile,
    DatePrecision,
    cell_text,
    digits_of,
    iso_date,
    utc_moment,
)
from wndl_scrapy.extract.column_type import (
    BOOLEAN,
    DATE,
    NUMBER,
    TEXT,
    ColumnType,
    TypeKind,
    list_of,
    object_of,
)
from wndl_scrapy.web.json_text import exact_float

# One row group is in memory at a time.
_GROUP_ROWS = 10_000
_DATE_TYPES = {
    DatePrecision.DAY: arrow.date32(),
    DatePrecision.TIME: arrow.timestamp("us"),
    DatePrecision.ZONE: arrow.timestamp("us", "UTC"),
}
_DECIMAL_TYPES = {38: arrow.decimal128, 76: arrow.decimal256}
_SCALAR_TYPES = (
    (TEXT, (types.is_string, types.is_large_string, types.is_null)),
    (NUMBER, (types.is_integer, types.is_floating, types.is_decimal)),
    (DATE, (types.is_date, types.is_timestamp)),
    (BOOLEAN, (types.is_boolean,)),
)


class ParquetFile(TableFile):
    errors = (arrow.ArrowException,)

    def stored_columns(self) -> dict[str, ColumnType]:
        return {field.name: _column_type(field.type) for field in parquet.read_schema(self.path)}

    def read(self, columns: Mapping[str, ColumnType]) -> Iterator[TableRow]:
        # This refuses a type that could not be written again.
        self.stored_columns()
        with parquet.ParquetFile(self.path) as file:
            for batch in file.iter_batches(_GROUP_ROWS):
                yield from map(_plain, batch.to_pylist())

    def dump(self, rows: Spool, file: IO[bytes]) -> None:
        schema = arrow.schema(_fields(rows.columns))
        remaining = iter(rows)
        with parquet.ParquetWriter(file, schema) as writer:
            while group := [_members(row, rows.columns) for row in itertools.islice(remaining, _GROUP_ROWS)]:
                writer.write_table(arrow.Table.from_pylist(group, schema))


def _fields(profiles: Mapping[str, ColumnProfile]) -> list[tuple[str, Any]]:
    return [(name, _arrow_type(profile)) for name, profile in profiles.items()]


def _arrow_type(profile: ColumnProfile) -> Any:
    if profile.element:
        return arrow.list_(_arrow_type(profile.element))
    match profile.kind:
        case TypeKind.OBJECT:
            return arrow.struct(_fields(profile.members))
        case TypeKind.NUMBER:
            return _number_type(profile)
        case TypeKind.DATE:
            return _DATE_TYPES[profile.precision]
        case TypeKind.BOOLEAN:
            return arrow.bool_()
    return arrow.string()


def _number_type(profile: ColumnProfile) -> Any:
    if profile.fits_floats:
        return arrow.float64()
    if profile.fits_integers:
        return arrow.int64()
    for digits, decimal in _DECIMAL_TYPES.items():
        if profile.whole_digits + profile.decimal_places <= digits:
            return decimal(digits, profile.decimal_places)
    raise TableError(f"a column's numbers need more than Parquet's {digits} digits; keep them as text")


def _members(row: TableRow, profiles: Mapping[str, ColumnProfile]) -> TableRow:
    return {name: _arrow_value(value, profiles[name]) for name, value in row.items()}


def _arrow_value(value: Any, profile: ColumnProfile) -> Any:
    if value is None:
        return None
    if profile.element:
        return [_arrow_value(member, profile.element) for member in value]
    match profile.kind:
        case TypeKind.TEXT:
            return cell_text(value)
        case TypeKind.OBJECT:
            return _members(value, profile.members)
        case TypeKind.NUMBER:
            return _arrow_number(value, profile)
        case TypeKind.DATE:
            return utc_moment(value) if profile.precision else utc_moment(value).date()
    return value


def _arrow_number(value: float, profile: ColumnProfile) -> float | Decimal:
    if profile.fits_floats:
        return value
    return int(digits_of(value)) if profile.fits_integers else Decimal(digits_of(value))


def _column_type(stored: Any) -> ColumnType:
    if types.is_list(stored) or types.is_large_list(stored):
        return list_of(_column_type(stored.value_type))
    if types.is_struct(stored):
        return object_of({field.name: _column_type(field.type) for field in stored})
    for declared, tests in _SCALAR_TYPES:
        if any(test(stored) for test in tests):
            return declared
    raise TableError(f"it has a column of the type {stored}, which cannot be added to; choose another file")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, date):
        return iso_date(value) if isinstance(value, datetime) else value.isoformat()
    return exact_float(str(value)) if isinstance(value, Decimal | float) else value
