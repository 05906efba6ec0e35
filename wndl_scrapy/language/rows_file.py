"""Reading a file of rows, such as inputs: CSV, JSON Lines or JSON."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError

# Where a row is, and its names and values.
Entry: TypeAlias = tuple[str, list[tuple[str, object]]]

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r"\A\"?sep=.\"?(?=[\r\n])", re.IGNORECASE)
_SPACE = re.compile(r"\s*")


class _Object(list[tuple[str, object]]):
    """A JSON object as its pairs, so that a name given twice is seen."""


class RowsFile:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        if len(data) > limits.INPUTS_BYTES:
            raise InputError(
                f"{name}: the file is over {limits.INPUTS_BYTES // limits.MEGABYTE} MB; split it"
            )
        self._text, _ = webencodings.decode(data, webencodings.UTF8)
        if bad := re.search("[\ufffd\0]", self._text):
            line = self._text.count("\n", 0, bad.start()) + 1
            raise InputError(f"{name}:{line}: the file is not UTF-8 text; save it as UTF-8 CSV or JSON")

    def entries(self, is_input: Callable[[str], bool]) -> Iterator[Entry]:
        """`is_input` tells the names that a header may hold, which shows what separates them."""
        return self._json() if re.match(r"\s*[\[{]", self._text) else self._csv(is_input)

    def _json(self) -> Iterator[Entry]:
        # Numbers stay as they are written: 1.10 may be a version.
        decoder = json.JSONDecoder(object_pairs_hook=_Object, parse_int=str, parse_float=str)
        text, position, line = self._text, 0, 1
        while (start := _end_of_space(text, position)) < len(text):
            line += text.count("\n", position, start)
            try:
                value, position = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{self.name}:{error.lineno}: the JSON is malformed ({error.msg}); mend it"
                ) from None
            except RecursionError:
                raise InputError(f"{self.name}:{line}: the JSON nests too deep; use flat objects") from None
            is_list = isinstance(value, list) and not isinstance(value, _Object)
            rows: list[Any] = value if is_list else [value]
            for n, row in enumerate(rows, 1):
                where = f"{self.name}: row {n}" if is_list else f"{self.name}:{line}"
                if not isinstance(row, _Object):
                    raise InputError(f'{where}: the row is not an object; write {{"name": "value"}}')
                yield where, row
            line += text.count("\n", start, position)

    def _csv(self, is_input: Callable[[str], bool]) -> Iterator[Entry]:
        text = _EXCEL_HINT.sub("", self._text)
        separator = max(_SEPARATORS, key=lambda candidate: self._known_headings(text, candidate, is_input))
        rows = self._rows(text, separator)
        _, header = next(rows, ("", []))
        for where, cells in rows:
            if stray := [cell for n, cell in enumerate(cells) if cell and not "".join(header[n : n + 1])]:
                remedy = f"add a heading, or put a value that holds {separator!r} in double quotes"
                raise InputError(f"{where}: `{stray[0]}` is under no heading; {remedy}")
            cells += [""] * (len(header) - len(cells))
            yield where, [(name, cell or None) for name, cell in zip(header, cells, strict=False) if name]

    def _known_headings(self, text: str, separator: str, is_input: Callable[[str], bool]) -> int:
        try:
            _, header = next(self._rows(text[: limits.MEGABYTE], separator), ("", []))
        except InputError:
            return -1
        # A lone heading followed by empty ones, as spreadsheets save it, still shows the separator.
        return 2 * sum(map(is_input, header)) + (len(header) > 1)

    def _rows(self, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield f"{self.name}:{reader.line_num}", cells
        except csv.Error as error:
            raise InputError(
                f"{self.name}:{reader.line_num}: the CSV is malformed ({error}); mend its quotes"
            ) from None


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
