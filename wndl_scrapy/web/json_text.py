"""Reading and writing JSON so that numbers keep their digits, and every value can go to any feed."""

from __future__ import annotations

import json
import math
import re
import secrets
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# A float holds every decimal number that has no more digits than this.
_FLOAT_DIGITS = 15
_WRITTEN_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


class ExactFloat(float):
    """A number with more digits than a float holds. It calculates as a float, and prints all its digits."""

    __slots__ = ("_digits",)

    def __init__(self, digits: str) -> None:
        self._digits = digits

    def __repr__(self) -> str:
        return self._digits

    def __reduce__(self) -> tuple[type[ExactFloat], tuple[str]]:
        return ExactFloat, (self._digits,)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, float):
            other = Decimal(repr(other))
        return Decimal(self._digits) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        digits = Decimal(self._digits)
        return hash(digits) if digits == digits.to_integral_value() else float.__hash__(self)


# JMESPath's functions tell a number by the name of its type.
ExactFloat.__name__ = "float"


def exact_float(digits: str) -> float | None:
    """A plain float wherever that loses nothing. NaN, and what is beyond a float's range, is None."""
    number = float(digits)
    if not math.isfinite(number):
        return None
    if (number and len(digits) <= _FLOAT_DIGITS) or repr(number) == digits:
        return number
    try:
        exact = Decimal(digits)
    except InvalidOperation:
        return None
    return number if Decimal(repr(number)) == exact else ExactFloat(str(exact))


# Not strict, as pages put raw line breaks in strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=exact_float, parse_constant=exact_float)


def parse_json(text: str, *, is_whole: bool = True) -> Any:
    """JSON that a site sent. Unless `is_whole`, anything may follow the value. Raises ValueError."""
    try:
        value = _DECODER.decode(text) if is_whole else _DECODER.raw_decode(text.lstrip())[0]
        if _SURROGATE_ESCAPE.search(text):
            # Half of a pair, as in a text cut through an emoji, is no character.
            halves = dump_json(value).encode("utf-16", "surrogatepass")
            value = load_json(halves.decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("it nests too deep") from None
    return value


def load_json(text: str | bytes) -> Any:
    """What `dump_json` wrote. Raises ValueError."""
    return _DECODER.decode(text if isinstance(text, str) else text.decode("utf-8-sig", "surrogatepass"))


def dump_json(value: Any, *, ensure_ascii: bool = False, **options: Any) -> str:
    """As `json.dumps`, with its options, except that NaN and the infinities are null and no digit is lost."""
    encoder = _encoder(ensure_ascii, **options)
    if not _has_special_float(value):
        return encoder.encode(value)
    # The library cannot be told how to write a float, so the digits pass through it as a marked string.
    mark = secrets.token_hex(16)
    return re.sub(f'"{mark}([^"]*)"', r"\1", encoder.encode(_marked(value, mark)))


@lru_cache
def _encoder(ensure_ascii: bool, **options: Any) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=ensure_ascii, **options)


def _has_special_float(value: Any) -> bool:
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, list | tuple):
        return isinstance(value, float) and (isinstance(value, ExactFloat) or not math.isfinite(value))
    return not _WRITTEN_AS_THEY_ARE.issuperset(map(type, value)) and any(map(_has_special_float, value))


def _marked(value: Any, mark: str) -> Any:
    if isinstance(value, dict):
        return {key: _marked(member, mark) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(member, mark) for member in value]
    if isinstance(value, ExactFloat):
        return f"{mark}{value!r}"
    return None if isinstance(value, float) and not math.isfinite(value) else value
