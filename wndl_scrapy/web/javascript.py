"""Reading the data in a JavaScript literal, without running anything.

The libraries for this turn what they cannot read into text, so that `!0` or a variable's name passes for a value.
Here each such part is `Code`, and reading it is an error.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from wndl_scrapy.web.json_text import exact_float, parse_json

_SPACE = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(
    r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\$]++|\\.|\$(?!\{))*+`""", re.DOTALL
)
_ESCAPE = re.compile(
    r"\\(?:u\{([0-9a-fA-F]{1,6})}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(?P<octal>[0-3][0-7]{0,2}|[4-7][0-7]?)"
    r"|(?P<other>\r\n|.))",
    re.DOTALL,
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": ""}
_NUMBER = re.compile(
    r"[+-]?(?:0[xX][0-9a-fA-F]+|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)n?"
)
_NAME = re.compile(r"[\w$]+")
_CONSTANT = re.compile(r"(?:true|false|null|undefined|void 0|![01]|NaN|-?Infinity)(?![\w$])")
_TRUTHS = {"true": True, "!0": True, "false": False, "!1": False}
_CALL = re.compile(r"(JSON\.parse|decodeURIComponent|atob|new Date)\s*\(")
# Nuxt names the values that its state repeats, and passes them to a function that only returns that state.
_FUNCTION_OF_CONSTANTS = re.compile(r"\(function\s*\(([\w$,\s]*)\)\s*\{\s*return\b")
_END_OF_FUNCTION = re.compile(r";?\s*}\s*\)?\s*\(")
_END_OF_VALUE = re.compile(r"[,\]})]|\Z")
_OPERATOR = re.compile(r"[-+*/%.(\[?|&<>=!]")
_START_OF_CODE = re.compile(r"[\w$(/`!~.+-]")
_REGULAR_EXPRESSION = re.compile(r"/(?:\[(?:[^\]\\\n]|\\.)*+]|[^/\\\n]|\\.)++/")
_PIECE_OF_CODE = re.compile(rf"{_STRING.pattern}|`[^`]*+`|[\w$]+|.", re.DOTALL)
_BEFORE_A_REGULAR_EXPRESSION = frozenset(["", "return", *"(,=:[!&|?{;"])
_SHOWN = 40


@dataclass(frozen=True, slots=True)
class Code:
    """A part of a literal that only running the script could give a value."""

    source: str


def parse_literal(text: str, start: int = 0) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends. Raises ValueError."""
    parser = _Parser(text, start, {})
    try:
        return parser.operand(), parser.position
    except RecursionError:
        raise ValueError("it nests too deep") from None


def parse_data(text: str) -> Any:
    """A whole text that is JSON, or else a literal. Raises ValueError."""
    try:
        return parse_json(text)
    except ValueError:
        value, end = parse_literal(text)
        if text[end:].strip("; \t\r\n") or isinstance(value, Code):
            raise
        return value


def code_in(value: Any) -> Code | None:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, Code):
            return value
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return None


_CALLS: dict[str, Callable[[str], Any]] = {
    "JSON.parse": parse_json,
    "decodeURIComponent": lambda text: unquote(text, errors="strict"),
    "atob": lambda text: base64.b64decode(text).decode(),
    "new Date": str,
}


class _Parser:
    def __init__(self, text: str, position: int, names: Mapping[str, Any]) -> None:
        self._text, self.position, self._names = text, position, names

    def operand(self) -> Any:
        if self._take_text("{"):
            return dict(self._members("}", self._property))
        if self._take_text("["):
            return list(self._members("]", self._element))
        if self._is_at(_STRING):
            return self._joined_strings()
        if constant := self._take(_CONSTANT):
            return _TRUTHS.get(constant[0])
        if number := self._take(_NUMBER):
            return _number(number[0])
        return self._computed()

    def _computed(self) -> Any:
        start = self.position
        if function := self._take(_FUNCTION_OF_CONSTANTS):
            return self._returned(_NAME.findall(function[1]))
        if call := self._take(_CALL):
            arguments = list(self._members(")", self._value))
            if len(arguments) == 1 and isinstance(arguments[0], str):
                return _CALLS[call[1]](arguments[0])
        elif (name := self._take(_NAME)) and name[0] in self._names:
            return self._names[name[0]]
        self.position = start
        if not self._is_at(_START_OF_CODE):
            raise self._error("a value")
        return self._code(start)

    def _value(self) -> Any:
        start = self.position
        value = self.operand()
        return self._code(start) if self._is_at(_OPERATOR) else value

    def _element(self) -> Any:
        return None if self._text.startswith(",", self.position) else self._value()

    def _property(self) -> tuple[str, Any]:
        start = self.position
        key = self._take(_STRING) or self._take(_NAME)
        if key is None:
            raise self._error("a key")
        name = _string(key[0]) if key.re is _STRING else key[0]
        if self._take_text(":"):
            return name, self._value()
        if key.re is _STRING:
            raise self._error("a colon")
        # A method, or a variable that is its own key.
        return name, self._code(start)

    def _members(self, closing: str, member: Callable[[], Any]) -> Iterator[Any]:
        while not self._take_text(closing):
            yield member()
            if not self._take_text(",") and not self._text.startswith(closing, self.position):
                raise self._error(f"a comma or {closing}")

    def _joined_strings(self) -> str:
        parts, end = [], self.position
        while string := self._take(_STRING):
            parts.append(_string(string[0]))
            end = self.position
            if not self._take_text("+"):
                break
        self.position = end
        return "".join(parts)

    def _returned(self, parameters: list[str]) -> Any:
        """The arguments come last, so the returned value is read once to reach them, and again with them."""
        start = self.position
        self.operand()
        if self._names or not self._take(_END_OF_FUNCTION):
            raise self._error("the function's arguments")
        arguments = list(self._members(")", self._value))
        names = dict.fromkeys(parameters) | dict(zip(parameters, arguments, strict=False))
        return _Parser(self._text, start, names | {"undefined": None}).operand()

    def _code(self, start: int) -> Code:
        """Passes over an expression, up to the comma or the bracket that ends it."""
        self.position, depth, last = start, 0, ""
        while depth or not self._is_at(_END_OF_VALUE):
            piece = last in _BEFORE_A_REGULAR_EXPRESSION and self._take(_REGULAR_EXPRESSION)
            piece = piece or self._take(_PIECE_OF_CODE)
            if not piece:
                raise self._error("a closing bracket")
            last = piece[0]
            if last == ";" and not depth:
                raise self._error("a comma")
            depth += (last in ("(", "[", "{")) - (last in (")", "]", "}"))
        return Code(self._text[start : self.position].strip()[:_SHOWN])

    def _skip_space(self) -> None:
        if space := _SPACE.match(self._text, self.position):
            self.position = space.end()

    def _is_at(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._skip_space()
        return pattern.match(self._text, self.position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self._is_at(pattern):
            self.position = match.end()
        return match

    def _take_text(self, text: str) -> bool:
        self._skip_space()
        is_there = self._text.startswith(text, self.position)
        self.position += is_there * len(text)
        return is_there

    def _error(self, expected: str) -> ValueError:
        rest = self._text[self.position : self.position + _SHOWN]
        return ValueError(f"{expected} is missing {f'before {rest!r}' if rest else 'at the end'}")


def _string(written: str) -> str:
    if "\\" not in written:
        return written[1:-1]
    halves = _ESCAPE.sub(_unescaped, written[1:-1])
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape["other"], escape["other"])


def _number(written: str) -> int | float | None:
    digits = written.removesuffix("n").removeprefix("+")
    try:
        return int(digits, 0)
    except ValueError:
        return exact_float(digits)
