"""Reading a file of rows, such as inputs: CSV, JSON Lines or JSON."""

from __future__ import annotations

import csv
import io
import json
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, zip_longest
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeAlias

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.errors import InputError

# Where a row is, and its names and values.
Entry: TypeAlias = tuple[str, list[tuple[str, object]]]

_BLOCK = 256 * 1024
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r"\A\"?sep=.\"?(?=[\r\n])", re.IGNORECASE)
_SPACE = re.compile(r"\s*")


class _Object(list[tuple[str, object]]):
    """A JSON object as its pairs, so that a name given twice is seen."""


class RowsFile:
    """It reads from a copy, since the file may be a pipe, or may be edited during a long run."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        """Raises InputError and OSError."""
        self.name = name
        self._copy = SpooledTemporaryFile(_BLOCK, "w+", encoding="utf-8", newline="")  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        line = 1
        for text in webencodings.iter_decode(self._chunks(stream), webencodings.UTF8)[0]:
            if bad := re.search("[\ufffd\0]", text):
                line += text.count("\n", 0, bad.start())
                raise InputError(f"{name}:{line}: the file is not UTF-8 text; save it as UTF-8 CSV or JSON")
            line += text.count("\n")
            self._copy.write(text)

    def entries(self, is_input: Callable[[str], bool]) -> Iterator[Entry]:
        """`is_input` tells the names that a header may hold, which shows what separates them."""
        blocks = self._blocks()
        first = next(blocks, "")
        if re.match(r"\s*[\[{]", first):
            return self._json(chain([first], blocks))
        return self._csv(_EXCEL_HINT.sub("", first), blocks, is_input)

    def _chunks(self, stream: IO[bytes]) -> Iterator[bytes]:
        size = 0
        while chunk := stream.read(_BLOCK):
            size += len(chunk)
            if size > limits.INPUTS_BYTES:
                limit = limits.INPUTS_BYTES // limits.MEGABYTE
                raise InputError(f"{self.name}: the file is over {limit} MB; split it")
            yield chunk

    def _blocks(self) -> Iterator[str]:
        """Whole lines. Several readers may be under way at once."""
        position = self._copy.seek(0)
        while block := self._copy.read(_BLOCK) + self._copy.readline():
            position = self._copy.tell()
            yield block
            self._copy.seek(position)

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

    def _csv(self, first: str, rest: Iterator[str], is_input: Callable[[str], bool]) -> Iterator[Entry]:
        separator = max(_SEPARATORS, key=lambda candidate: self._known_headings(first, candidate, is_input))
        rows = self._rows(chain([first], rest), separator)
        _, header = next(rows, ("", []))
        for where, cells in rows:
            stray = [cell for cell, heading in zip_longest(cells, header) if cell and not heading]
            if stray:
                remedy = f"add a heading, or put a value that holds {separator!r} in double quotes"
                raise InputError(f"{where}: `{stray[0]}` is under no heading; {remedy}")
            cells += [""] * (len(header) - len(cells))
            yield where, [(name, cell or None) for name, cell in zip(header, cells, strict=False) if name]

    def _known_headings(self, text: str, separator: str, is_input: Callable[[str], bool]) -> int:
        try:
            _, header = next(self._rows([text], separator), ("", []))
        except InputError:
            return -1
        # A lone heading followed by empty ones, as spreadsheets save it, still shows the separator.
        return 2 * sum(map(is_input, header)) + (len(header) > 1)

    def _rows(self, blocks: Iterable[str], separator: str) -> Iterator[tuple[str, list[str]]]:
        lines = (line for block in blocks for line in io.StringIO(block, newline=""))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield f"{self.name}:{reader.line_num}", cells
        except csv.Error as error:
            raise InputError(
                f"{self.name}:{reader.line_num}: the CSV is malformed ({error}); mend its quotes"
            ) from None


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
