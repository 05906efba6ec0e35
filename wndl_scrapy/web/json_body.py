"""A JSON response as servers send it: bare, behind a guard, in a callback, or as one value on each line."""

from __future__ import annotations

import re
from typing import Any

from wndl_scrapy.web.javascript import code_in, parse_literal
from wndl_scrapy.web.json_text import parse_json

# Each makes the response useless as a script, so that another site cannot load it as one.
_GUARD = (
    r"\)]}'?,?|while\s*\((?:1|true)\);?|for\s*\(;;\);?|\{}\s*&&"
    r"|throw [^;\n]{1,99};(?:\s*<[^>\n]*>)?|&&&START&&&"
)
_CALLBACK = (
    r"(?P<try>try\s*\{\s*)?(?:(?:typeof\s+)?[\w$.]+(?:\s*===?\s*.function.)?\s*&&\s*)?"
    r"""(?P<callback>[\w$.\[\]"']*\()"""
)
_PREFIX = rf"(?:\s|/\*[^*]{{0,99}}\*/|\x1e)*+(?:{_GUARD}|{_CALLBACK})??\s*(?=(?!\{{}}\s*&&)[\[{{])"
_WRAPPING = re.compile(_PREFIX)
_AFTER_THE_CALLBACK = re.compile(r"\s*\)[\s;]*(?:}\s*catch\s*\(\w*\)\s*\{[^{}]*}[\s;]*)?")
_LINE_END = re.compile(r"[\r\n\x1e]+")

MAY_BE_JSON = re.compile(rb"(?:\xef\xbb\xbf)?" + _PREFIX.encode())


def read_json_body(text: str, *, is_lines: bool = False) -> Any:
    """JSON Lines give a list, and a blank body gives null. Raises ValueError."""
    wrapping = _WRAPPING.match(text)
    if wrapping and wrapping["callback"]:
        return _argument(text, wrapping.end())
    text = text[wrapping.end() :] if wrapping else text
    if is_lines:
        return _stated_lines(text)
    try:
        return parse_json(text) if text.strip() else None
    except ValueError as error:
        # The first line is whole, and more follows.
        if not str(error).startswith("Extra data") or not wrapping:
            raise
    return _lines(text)


def _argument(text: str, start: int) -> Any:
    closing = text.rfind(")", start)
    try:
        value, end = parse_json(text[start:closing]), closing
    except ValueError:
        value, end = parse_literal(text, start)
    if not _AFTER_THE_CALLBACK.fullmatch(text, end) or code_in(value):
        raise ValueError("it is a script, and more than one call with data")
    return value


def _stated_lines(text: str) -> list[Any]:
    """In a JSON sequence a mark begins each value, which may then take several lines."""
    if "\x1e" in text:
        return [parse_json(part) for part in text.split("\x1e") if part.strip()]
    try:
        whole = parse_json(text)
    except ValueError:
        return _lines(text)
    return whole if isinstance(whole, list) else [whole]


def _lines(text: str) -> list[Any]:
    values = []
    for number, line in enumerate(_LINE_END.split(text), 1):
        try:
            values += [parse_json(line)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"in value {number} of its lines: {error}") from None
    return values
