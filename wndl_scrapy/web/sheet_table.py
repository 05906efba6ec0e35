"""CSV, TSV and workbooks as HTML tables, so that the selectors for a table's rows and columns read them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web.dom import escape
from wndl_scrapy.web.spreadsheet import csv_rows, xlsx_sheets

# Where two fit equally, the comma is likelier to be a decimal one.
_SEPARATORS = "\t;|,"
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?\r?\n', re.IGNORECASE)
_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 256 * 1024
_FEWEST_SNIFFED_ROWS = 3
_NOT_A_TABLE = re.compile(r"<[A-Za-z/!]|[{}]\s*$|\);\s*$", re.MULTILINE)
_NUMBER_OR_DATE = re.compile(r"[^\w\s]{0,2}\s?\d[\d\s.,:/%-]*[^\w\s]?")
_YEAR = re.compile(r"(?:19|20)\d\d")


def looks_separated(start: bytes) -> bool:
    """Whether a text that nothing names as a table is one: its first rows all have as many cells."""
    text = start.decode("latin-1")
    if _NOT_A_TABLE.search(text):
        return False
    for separator in _SEPARATORS:
        rows = _sample(text, separator)
        # The last row may have been cut off.
        widths = {len(row) for row in rows[: max(_FEWEST_SNIFFED_ROWS, len(rows) - 1)]}
        is_even = len(rows) >= _FEWEST_SNIFFED_ROWS and len(widths) == 1
        is_prose = f"{separator} " in text.partition("\n")[0]
        if is_even and len(rows[0]) > 1 and not is_prose:
            return True
    return False


def separated_html(text: str) -> str:
    """Raises PageError."""
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    start = text[:_SAMPLE_CHARACTERS]
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _fit(_sample(start, each)))
    # No cell is longer than the page, which has its own limit.
    csv.field_size_limit(max(csv.field_size_limit(), limits.PAGE_BYTES))
    if _is_cut_short(text, separator):
        raise PageError("the table is cut short: its last row lacks cells and a line end")
    try:
        return _joined(_table(_rows(text, separator), "", is_ragged=False))
    except ValueError as error:
        if separator != "\t":
            raise PageError(f"line {error}") from None
    # Many programs write TSV with no quoting at all.
    rows = (line.split("\t") for line in re.split(r"\r\n?|\n", text))
    return _joined(_table(rows, "", is_ragged=False))


def workbook_html(content: bytes) -> str:
    """Raises PageError."""
    sheets = xlsx_sheets(io.BytesIO(content), limits.WORKBOOK_BYTES)
    try:
        return _joined(part for name, rows in sheets for part in _table(rows, name, is_ragged=True))
    except ValueError as error:
        raise PageError(str(error)) from None


def _is_cut_short(text: str, separator: str) -> bool:
    """A last line with one cell may be a remark, and some programs leave out a row's last blank cells."""
    before, _, last = text.rpartition("\n")
    if separator not in last or '"' in last:
        return False
    widths = {len(row) for row in _sample(before[:_SAMPLE_CHARACTERS], separator)}
    return (
        len(widths) == 1
        and last.count(separator) + 1 < widths.pop()
        and before.count("\n") >= _FEWEST_SNIFFED_ROWS
    )


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return (row for _, row in csv_rows(io.StringIO(text, newline=""), separator))


def _sample(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows += itertools.islice(filter(None, reader), _SAMPLE_ROWS)
    return rows


def _fit(rows: list[list[str]]) -> tuple[float, bool]:
    """The share of rows that have the usual number of cells, and whether the first is one of them."""
    width, count = next(iter(Counter(map(len, rows)).most_common(1)), (0, 0))
    if width < 2:
        return 0, False
    return count / len(rows), len(rows[0]) == width


def _table(rows: Iterable[list[str]], sheet: str, *, is_ragged: bool) -> Iterator[str]:
    """Unless the table `is_ragged`, a cell beyond the header means that the cells before it have shifted."""
    filled = (row for row in rows if any(map(str.strip, row)))
    first = list(itertools.islice(filled, _SAMPLE_ROWS))
    start = _title_length(first)
    yield from (f"<p>{escape(' '.join(row))}</p>\n" for row in first[:start])
    yield f'<table data-sheet="{escape(sheet)}">'
    for number, row in enumerate(itertools.chain(first[start:], filled)):
        if not is_ragged and any(map(str.strip, row[len(first[start]) :])):
            raise PageError(
                f"row {number + 1} of the table has more cells than its first, so its columns are unclear"
            )
        tag = "<th>" if number == 0 and _is_header(row, first[start + 1 :]) else "<td>"
        yield f"<tr>{tag}{tag.join(map(escape, row))}</tr>\n"
    yield "</table>"


def _title_length(rows: list[list[str]]) -> int:
    """The rows above the header fill few of the table's columns."""
    counts = [sum(map(bool, map(str.strip, row))) for row in rows]
    widest = max(counts, default=0)
    for number, count in enumerate(counts):
        # The corner above the rows' own names is often blank.
        has_corner = count == widest - 1 and not rows[number][0].strip()
        if 2 * count > widest or has_corner:
            return number
    return 0


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """A first row with a number in it may be a record. It still names the columns for a field that asks by name."""
    numbers = {n: cell for n, cell in enumerate(map(str.strip, row)) if _NUMBER_OR_DATE.fullmatch(cell)}
    # A year is a heading, unless it stands over more years.
    under = (other[n].strip() for other in below for n in numbers if n < len(other))
    return all(map(_YEAR.fullmatch, numbers.values())) and not any(map(_YEAR.fullmatch, under))


def _joined(parts: Iterable[str]) -> str:
    text = io.StringIO()
    for part in parts:
        text.write(part)
        if text.tell() > limits.PAGE_BYTES:
            raise PageError(f"the table takes over {limits.PAGE_BYTES // limits.MEGABYTE} MB as a page")
    return text.getvalue()
