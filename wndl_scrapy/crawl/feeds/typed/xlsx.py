"""Excel workbooks of one sheet. What a cell cannot hold as a number or a date, it holds whole as text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import datetime
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell

from wndl_scrapy.crawl.feeds.typed.file import TableFile
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableError, TableRow
from wndl_scrapy.crawl.feeds.typed.values import DatePrecision, cell_text, date_precision, iso_date
from wndl_scrapy.extract.column_type import ANY, DATE, ColumnType, TypeKind, common_type
from wndl_scrapy.web.json_text import load_json

# Excel's own limits.
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_NAME_CHARACTERS = 31
_NUMBER_DIGITS = 15
_FIRST_DATE = "1900-03-01"
_NOT_IN_A_NAME = re.compile(r"[\\/*?:\[\]]|^'|'$")
# The format writes a character that XML cannot hold as _x0001_, and so escapes a text that looks like that.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


class XlsxFile(TableFile):
    errors = (BadZipFile, KeyError, ParseError, SyntaxError)

    def stored_columns(self) -> dict[str, ColumnType]:
        """A cell says what else it holds, so only a column of dates needs a type."""
        rows = self._cells()
        names, has_dates = next(rows, []), defaultdict[str, set[bool]](set)
        for row in rows:
            for name, cell in zip(names, row, strict=False):
                if cell is not None:
                    has_dates[name].add(isinstance(cell, datetime))
        return {name: common_type(DATE if is_date else ANY for is_date in has_dates[name]) for name in names}

    def read(self, columns: Mapping[str, ColumnType]) -> Iterator[TableRow]:
        rows = self._cells()
        names = next(rows, [])
        if len({name for name in names if isinstance(name, str)}) < len(names):
            raise TableError("its first row does not give each column a name of its own; choose another file")
        for row in rows:
            if len(row) > len(names):
                raise TableError("it has a cell in a column with no name; name the column in the first row")
            if row:
                cells = zip(names, row, strict=False)
                yield {name: _value(cell, columns.get(name, ANY)) for name, cell in cells}

    def dump(self, rows: Spool, file: IO[bytes]) -> None:
        if len(rows) >= _SHEET_ROWS:
            raise TableError(
                f"a sheet holds at most {_SHEET_ROWS - 1:,} rows; write Parquet or SQLite instead"
            )
        book = Workbook(write_only=True)
        sheet = book.create_sheet(_NOT_IN_A_NAME.sub("_", rows.schema.name[:_NAME_CHARACTERS]))
        sheet.freeze_panes = "A2"
        kinds = {name: profile.declared.kind for name, profile in rows.columns.items()}
        try:
            sheet.append([_cell(sheet, name, TypeKind.TEXT) for name in kinds])
            for row in rows:
                sheet.append([_cell(sheet, row.get(name), kind) for name, kind in kinds.items()])
        finally:
            sheet.close()
        book.save(file)

    def _cells(self) -> Iterator[list[Any]]:
        """The values of each row, up to its last. What writing the file again would lose is refused."""
        with self.path.open("rb") as file, closing(load_workbook(file, read_only=True)) as book:
            if len(book.sheetnames) > 1:
                raise TableError(
                    "it has several sheets, and adding to it would keep only one; choose another file"
                )
            for row in book.worksheets[0].iter_rows():
                if any(cell.data_type == "f" for cell in row):
                    raise TableError("it has formulas, and adding to it would lose them; choose another file")
                values = [_unescaped(cell.value) for cell in row]
                while values and values[-1] is None:
                    values.pop()
                yield values


def _cell(sheet: Any, value: Any, kind: TypeKind) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if (
        kind is TypeKind.DATE
        and value >= _FIRST_DATE
        and (precision := date_precision(value)) < DatePrecision.ZONE
    ):
        moment = datetime.fromisoformat(value)
        return moment if precision else moment.date()
    text = cell_text(value)
    # The library would cut a long text, take =1+1 for a formula, and round a float's last digit.
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "n" if _fits_a_number_cell(value) else "s"
    return cell


def _fits_a_number_cell(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) < 10**_NUMBER_DIGITS)


def _escaped(text: str) -> str:
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(text) > _CELL_CHARACTERS:
        raise TableError(
            f'a cell holds at most {_CELL_CHARACTERS:,} characters, and "{text[:40]}…" has {len(text):,}; '
            "write Parquet or SQLite instead"
        )
    return text


def _unescaped(cell: Any) -> Any:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell) if isinstance(cell, str) else cell


def _value(cell: Any, declared: ColumnType) -> Any:
    """What `_cell` was given."""
    if isinstance(cell, datetime):
        return iso_date(cell)
    if not isinstance(cell, str):
        return cell if isinstance(cell, int | float | None) else str(cell)
    if declared.kind in (TypeKind.NUMBER, TypeKind.LIST, TypeKind.OBJECT):
        with suppress(ValueError):
            value = load_json(cell)
            return cell if _fits_a_number_cell(value) else value
    return cell
