"""The data that Next.js streams into a page, which React calls flight data.

Scripts push the pieces of one text, cut anywhere. That text is rows of `id:JSON`, and in them a string that begins
with `$` stands for another row, or for what JSON cannot hold.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wndl_scrapy import limits
from wndl_scrapy.web.dom import Node
from wndl_scrapy.web.javascript import Code
from wndl_scrapy.web.json_text import parse_json

PUSH = "self.__next_f.push("

_TEXT_PIECE = 1
# A row of plain text states its length in bytes, since it may hold line breaks.
_ROW_START = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]+),|([A-Z]*))")
# `$W` is a set, whose row lists its members, and `$Q` a map, whose row lists its pairs.
_REFERENCE = re.compile(r"\$[L@WQ]?([0-9a-f]+)((?::[^:]+)*)")
_NULLS = frozenset({"$undefined", "$NaN", "$Infinity", "$-Infinity"})
# An element is ["$", type, key, props].
_PARTS_OF_AN_ELEMENT = {"type": 1, "key": 2, "props": 3}


class Flight:
    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        self._rows = dict(_rows(text.encode()))
        self._budget = 0

    def values(self, key: str | None) -> Iterator[Any]:
        """Each value of that key, at any depth. With no key, all the rows by their ids. Raises ValueError."""
        for value in [self._rows] if key is None else _values_of(key, self._rows):
            self._budget = limits.PAGE_VALUES
            try:
                yield self._resolved(value, frozenset())
            except RecursionError:
                raise ValueError("it nests too deep") from None

    def _resolved(self, value: Any, open_references: frozenset[str]) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise ValueError(f"its references unfold to over {limits.PAGE_VALUES:,} values")
        if isinstance(value, dict):
            return {key: self._resolved(member, open_references) for key, member in value.items()}
        if isinstance(value, list):
            return [self._resolved(member, open_references) for member in value]
        if not isinstance(value, str):
            return value
        if (reference := _REFERENCE.fullmatch(value)) and value not in open_references:
            return self._resolved(self._referred(reference), open_references | {value})
        return _special(value)

    def _referred(self, reference: re.Match[str]) -> Any:
        try:
            value = self._rows[reference[1]]
            for step in reference[2].split(":")[1:]:
                value = (
                    value[_PARTS_OF_AN_ELEMENT.get(step) or int(step)]
                    if isinstance(value, list)
                    else value[step]
                )
            if reference[0].startswith("$Q"):
                return {str(key): member for key, member in value}
        except (LookupError, TypeError, ValueError):
            return Code(reference[0])
        return value


@lru_cache(maxsize=1)
def flight_of(document: Node) -> Flight:
    """Raises ValueError."""
    pushed = (
        parse_json(call, is_whole=False)
        for script in document.select("script")
        for call in _calls(script.text)
    )
    return Flight(
        "".join(
            str(call[1])
            for call in pushed
            if isinstance(call, list) and call[:1] == [_TEXT_PIECE] and call[1:]
        )
    )


def _calls(script: str) -> list[str]:
    return script.split(PUSH)[1:]


def _rows(stream: bytes) -> Iterator[tuple[str, Any]]:
    position = 0
    while position < len(stream):
        row = _ROW_START.match(stream, position)
        if row is None:
            raise ValueError(f"a row of flight data begins with {stream[position : position + 20]!r}")
        if row[2]:
            position = row.end() + int(row[2], 16)
            if position > len(stream):
                raise ValueError("a text in the flight data is cut short")
            text = stream[row.end() : position].decode()
            yield row[1].decode(), f"${text}" if text.startswith("$") else text
            continue
        position = stream.find(b"\n", row.end()) + 1 or len(stream)
        # A row with a letter is a module or a hint, and holds no data.
        if not row[3]:
            yield row[1].decode(), parse_json(stream[row.end() : position].decode())


def _values_of(key: str, rows: dict[str, Any]) -> Iterator[Any]:
    pending: list[Any] = [*reversed(rows.values())]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            if key in value:
                yield value[key]
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def _special(text: str) -> Any:
    """`$$` is a dollar sign, `$D` a date and `$n` a long integer."""
    if text == "$" or not text.startswith("$"):
        return text
    if text.startswith("$$"):
        return text[1:]
    if text == "$-0":
        return 0
    if text.startswith("$D"):
        return text[2:]
    if text.startswith("$n"):
        with suppress(ValueError):
            return int(text[2:])
    return None if text in _NULLS else Code(text)
