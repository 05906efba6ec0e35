"""The values and functions of expressions: XPath 1.0's, with decimal numbers so that money stays exact.

A null is XPath's empty node-set and a list a node-set. NaN stands for null in arithmetic.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, TypeAlias

from wndl_scrapy.web.json_text import dump_json

Operand: TypeAlias = str | Decimal | bool | list[Any]

NAN = Decimal("NaN")
_NUMBER = re.compile(r"\s*-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)\s*")


class NotANumberError(ValueError):
    """XPath would go on with NaN, and a price of "$5" would silently be no price."""


def operand(value: object) -> Operand:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, int | float):
        return Decimal(repr(value))
    if isinstance(value, list):
        return [operand(member) for member in value if member is not None]
    return [] if value is None else dump_json(value)


def string(value: Operand) -> str:
    if isinstance(value, list):
        return string(value[0]) if value else ""
    if isinstance(value, Decimal):
        return "" if not value.is_finite() else f"{value.normalize() + 0:f}"
    return value if isinstance(value, str) else str(value).lower()


def boolean(value: Operand) -> bool:
    return bool(value) and not (isinstance(value, Decimal) and value.is_nan())


def number(value: Operand) -> Decimal:
    """The function: NaN for a text that is no number, so that a script can test for that."""
    if isinstance(value, list):
        return number(value[0]) if value else NAN
    return NAN if isinstance(value, str) and not _NUMBER.fullmatch(value) else Decimal(value)


def as_number(value: Operand) -> Decimal:
    """A value that must be a number or null."""
    result = number(value)
    if result.is_nan() and (text := string(value).strip()):
        raise NotANumberError(f'"{text[:80]}" is no number; read its field with As="Number"')
    return result


def _round(value: Operand, places: Operand = Decimal(0)) -> Decimal:
    """Halves go up, as in XPath."""
    scale = Decimal(10) ** as_number(places)
    return (as_number(value) * scale + Decimal("0.5")).to_integral_value(ROUND_FLOOR) / scale


def _substring(text: Operand, start: Operand, length: Operand = Decimal("Infinity")) -> str:
    first = _round(start)
    end = first + _round(length)
    if end.is_nan():
        return ""
    return "".join(character for n, character in enumerate(string(text), 1) if first <= n < end)


def _before(text: Operand, mark: Operand) -> str:
    return string(text)[: max(0, string(text).find(string(mark)))]


def _after(text: Operand, mark: Operand) -> str:
    return string(text).partition(string(mark))[2] if string(mark) else string(text)


def _translate(text: Operand, old: Operand, new: Operand) -> str:
    pairs = [(ord(character), string(new)[n : n + 1]) for n, character in enumerate(string(old))]
    return string(text).translate(dict(reversed(pairs)))


def members(value: Operand) -> list[Operand]:
    return value if isinstance(value, list) else [value]


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "string": string,
    "concat": lambda first, second, *more: "".join(map(string, (first, second, *more))),
    "starts-with": lambda text, start: string(text).startswith(string(start)),
    "contains": lambda text, part: string(part) in string(text),
    "substring-before": _before,
    "substring-after": _after,
    "substring": _substring,
    "string-length": lambda text: Decimal(len(string(text))),
    "normalize-space": lambda text: " ".join(string(text).split()),
    "translate": _translate,
    "boolean": boolean,
    "not": lambda value: not boolean(value),
    "true": lambda: True,
    "false": lambda: False,
    "number": number,
    "count": lambda values: Decimal(len(members(values))),
    "sum": lambda values: sum(map(as_number, members(values)), Decimal(0)),
    "floor": lambda value: as_number(value).to_integral_value(ROUND_FLOOR),
    "ceiling": lambda value: as_number(value).to_integral_value(ROUND_CEILING),
    "round": _round,
    # From XPath 2.0.
    "abs": lambda value: abs(as_number(value)),
    "ends-with": lambda text, end: string(text).endswith(string(end)),
    "lower-case": lambda text: string(text).lower(),
    "upper-case": lambda text: string(text).upper(),
    "string-join": lambda values, between: string(between).join(map(string, members(values))),
}
