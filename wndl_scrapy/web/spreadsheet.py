"""Reading CSV and Excel workbooks as rows of text."""

from __future__ import annotations

import csv
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, partial
from typing import IO, Any

from wndl_scrapy import limits

# The text of a formula's cell in a workbook that no spreadsheet has calculated, as when a library wrote it.
NO_SAVED_VALUE = "#NO_SAVED_VALUE!"
NO_SAVED_VALUE_REMEDY = "open the workbook in a spreadsheet program and save it"

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9][0-9,]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def looks_like_formula(text: str) -> bool:
    """Whether a spreadsheet would run a CSV cell, unless a `'` stands before it."""
    return bool(_FORMULA.match(text)) and not _PLAIN_NUMBER.fullmatch(text)


def csv_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line, and its cells. Raises ValueError, whose message begins with the line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise ValueError(f"{reader.line_num}: the CSV is malformed ({error}); mend its quotes") from None


def is_xlsx(data: bytes) -> bool:
    """By a file's first bytes. Any other ZIP file passes too, and is refused when it is read."""
    return data.startswith(b"PK\x03\x04")


def xlsx_sheets(stream: IO[bytes], most_bytes: int) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each visible sheet's name and rows, with the empty ones. `most_bytes` is unpacked. Raises ValueError."""
    with _as_value_error():
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if size > most_bytes:
        raise ValueError(f"the workbook unpacks to over {most_bytes // limits.MEGABYTE} MB")
    for sheet in _workbook(stream, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _sheet_rows(sheet, cache(partial(_formula_cells, stream, sheet.title)))


def _workbook(stream: IO[bytes], *, data_only: bool) -> Any:
    from openpyxl import load_workbook

    with _as_value_error(), warnings.catch_warnings(action="ignore"):
        return load_workbook(stream, read_only=True, data_only=data_only)


def _formula_cells(stream: IO[bytes], title: str) -> set[str]:
    """The library gives either the values or the formulas, so these take a second reading."""
    sheet = _workbook(stream, data_only=False)[title]
    sheet.reset_dimensions()
    return {cell.coordinate for row in sheet.iter_rows() for cell in row if cell.data_type == "f"}


def _sheet_rows(sheet: Any, formula_cells: Callable[[], set[str]]) -> Iterator[list[str]]:
    def text(cell: Any) -> str:
        # A formula that gave "" has the type of text, and a cell that the file leaves out has no coordinate.
        has_no_value = cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
        if has_no_value and cell.coordinate in formula_cells():
            return NO_SAVED_VALUE
        return _cell_text(cell.value, cell.number_format)

    with _as_value_error():
        # Many programs state a wrong size, and the library would stop there.
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            yield [text(cell) for cell in row]


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The library passes on whatever a damaged file causes.
        raise ValueError(f"the file is no readable .xlsx workbook ({error})") from error


def _cell_text(value: object, number_format: str | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # Excel shows 15 digits, and a format of zeros, as for postcodes, pads the number.
        digits = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
        return digits.zfill(len(number_format)) if number_format and not number_format.strip("0") else digits
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)
