"""Reading a file of rows, such as inputs: CSV, an Excel workbook, JSON Lines or JSON."""

from __future__ import annotations

import io
import json
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError
from wndl_scrapy.language.rows_table import Entry, HeadedTable, Line
from wndl_scrapy.web.spreadsheet import csv_rows, is_xlsx, xlsx_sheets

__all__ = ["Entry", "RowsFile"]

_BLOCK = 256 * 1024
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r"\A\"?sep=.\"?(?=[\r\n])", re.IGNORECASE)
# Comments and a code fence come along when JSON is copied from a chat or a README.
_SPACE = re.compile(r"(?:\s+|(?:```|//|#)[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
# A table's title may begin with a word in brackets.
_JSON_START = re.compile(rf"{_SPACE.pattern}(?:\{{|\[(?![^\W\d]))", re.DOTALL)
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class _Object(list[tuple[str, object]]):
    """A JSON object as its pairs, so that a name given twice is seen."""


class _TextCopy:
    """Text in a temporary file. Several readers may be under way at once."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._file = SpooledTemporaryFile(_BLOCK, "w+", encoding="utf-8", newline="")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for text in texts:
            self._file.write(text)

    def blocks(self) -> Iterator[str]:
        """Whole lines."""
        position = self._file.seek(0)
        while block := self._file.read(_BLOCK) + self._file.readline():
            position = self._file.tell()
            yield block
            self._file.seek(position)


class RowsFile:
    """It reads from a copy, since the file may be a pipe, or may be edited during a long run."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        """Raises InputError and OSError."""
        self.name = name
        with SpooledTemporaryFile(_BLOCK) as data:
            for chunk in self._chunks(stream):
                data.write(chunk)
            data.seek(0)
            start = data.read(len(_OLD_WORKBOOK))
            if start == _OLD_WORKBOOK:
                raise InputError(
                    f"{name}: the workbook is an old .xls or has a password; save it as plain .xlsx"
                )
            self._sheets = self._copy_sheets(data) if is_xlsx(start) else {}
            self._text = _TextCopy(() if self._sheets else self._decoded(data))

    def entries(self, is_input: Callable[[str], bool]) -> Iterator[Entry]:
        """`is_input` tells the names that a header may hold, which shows where it is and what separates them."""
        if self._sheets:
            return self._chosen_sheet(is_input).entries(None)
        blocks = self._text.blocks()
        first = _EXCEL_HINT.sub("", next(blocks, ""))
        if _JSON_START.match(first):
            return self._json(chain([first], blocks))
        separator = max(_SEPARATORS, key=lambda candidate: self._fit(first, candidate, is_input))
        return HeadedTable(self._csv_lines(chain([first], blocks), separator), is_input).entries(separator)

    def _chunks(self, stream: IO[bytes]) -> Iterator[bytes]:
        size = 0
        while chunk := stream.read(_BLOCK) + stream.readline(_BLOCK):
            size += len(chunk)
            if size > limits.INPUTS_BYTES:
                limit = limits.INPUTS_BYTES // limits.MEGABYTE
                raise InputError(f"{self.name}: the file is over {limit} MB; split it")
            yield chunk

    def _decoded(self, data: IO[bytes]) -> Iterator[str]:
        data.seek(0)
        line = 1
        for text in webencodings.iter_decode(self._chunks(data), "utf-8")[0]:
            if bad := re.search("[\ufffd\0]", text):
                line += text.count("\n", 0, bad.start())
                what = "the file is not UTF-8, and does not name its code page, as with Excel's plain CSV"
                what = "the file holds a NUL character" if bad[0] == "\0" else what
                raise InputError(f'{self.name}:{line}: {what}; save it as "CSV UTF-8" or as .xlsx')
            line += text.count("\n")
            yield text

    def _copy_sheets(self, data: IO[bytes]) -> dict[str, _TextCopy]:
        try:
            sheets = xlsx_sheets(data, limits.INPUTS_BYTES)
            return {name: _TextCopy(f"{json.dumps(row)}\n" for row in rows) for name, rows in sheets}
        except ValueError as error:
            raise InputError(f"{self.name}: {error}; save it again, or as CSV") from None

    def _chosen_sheet(self, is_input: Callable[[str], bool]) -> HeadedTable:
        tables = {name: HeadedTable(self._sheet_lines(name), is_input) for name in self._sheets}
        fitting = [name for name, table in tables.items() if table.known_headings]
        if len(fitting) > 1:
            raise InputError(f"{self.name}: the sheets {' and '.join(fitting)} have inputs; hide all but one")
        return max(tables.values(), key=lambda table: (table.known_headings, bool(table.header)))

    def _sheet_lines(self, name: str) -> Iterator[Line]:
        lines = (line for block in self._sheets[name].blocks() for line in block.splitlines())
        return ((f"{self.name}: {name}, row {n}", json.loads(line)) for n, line in enumerate(lines, 1))

    def _json(self, blocks: Iterator[str]) -> Iterator[Entry]:
        line = 1
        for block in blocks:
            yield from self._json_block(block, line, blocks)
            line += block.count("\n")

    def _json_block(self, text: str, first_line: int, rest: Iterator[str]) -> Iterator[Entry]:
        # Numbers stay as they are written: 1.10 may be a version.
        decoder = json.JSONDecoder(object_pairs_hook=_Object, parse_int=str, parse_float=str)
        position, line = 0, first_line
        while (start := _end_of_space(text, position)) < len(text):
            try:
                value, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if more := "".join(rest):
                    # The value goes on past its block, which none does in JSON Lines.
                    text += more
                    continue
                where = f"{self.name}:{first_line + error.lineno - 1}"
                raise InputError(f"{where}: the JSON is malformed ({error.msg}); mend it") from None
            except RecursionError:
                line += text.count("\n", position, start)
                raise InputError(f"{self.name}:{line}: the JSON nests too deep; use flat objects") from None
            line += text.count("\n", position, start)
            position = end
            is_list = isinstance(value, list) and not isinstance(value, _Object)
            rows: list[Any] = value if is_list else [value]
            for n, row in enumerate(rows, 1):
                where = f"{self.name}: row {n}" if is_list else f"{self.name}:{line}"
                if not isinstance(row, _Object):
                    raise InputError(f'{where}: the row is not an object; write {{"name": "value"}}')
                yield where, row
            line += text.count("\n", start, position)

    def _fit(self, text: str, separator: str, is_input: Callable[[str], bool]) -> tuple[int, bool]:
        """A lone heading followed by empty ones, as spreadsheets save it, still shows the separator."""
        table = HeadedTable(_until_error(self._csv_lines([text], separator)), is_input)
        return table.known_headings, len(table.header) > 1

    def _csv_lines(self, blocks: Iterable[str], separator: str) -> Iterator[Line]:
        lines = (line for block in blocks for line in io.StringIO(block, newline=""))
        try:
            for number, cells in csv_rows(lines, separator):
                yield f"{self.name}:{number}", cells
        except ValueError as error:
            raise InputError(f"{self.name}:{error}") from None


def _until_error(lines: Iterator[Line]) -> Iterator[Line]:
    with suppress(InputError):
        yield from lines


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
