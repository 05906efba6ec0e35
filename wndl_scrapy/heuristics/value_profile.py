"""How much a value that nobody labelled is like a field's example values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from wndl_scrapy.heuristics.column_words import stands_for_no_number
from wndl_scrapy.heuristics.value_types import NUMBER

_NUMBER = re.compile(NUMBER)
_WORDS = re.compile(r"[^\W\d_]+(?:\s+[^\W\d_]+)*")

# A field is numeric if digits make up this share of every example.
_DIGIT_SHARE = 0.2
# A value is too long past this many times the longest example, plus some characters.
_LENGTH_FACTOR = 5
_LENGTH_ALLOWANCE = 20
_ODDNESS_OF_LENGTH = 0.6
_ODDNESS_OF_SHAPE = 0.3
# Any column of figures may say "n/a" or "free".
_ODDNESS_OF_NO_NUMBER = 0.05
_TOO_ODD = 0.5


class ValueProfile:
    """What a field's example values have in common."""

    def __init__(self, values: Iterable[str | None]) -> None:
        known = list(values)
        given = [value for value in known if value]
        self.is_required = len(given) == len(known)
        self._shapes = set(map(_shape, given))
        self._traits = frozenset.intersection(*map(_traits, given))
        self._is_numeric = all(map(_is_numeric, given))
        self._longest = max(map(len, given))

    def admits(self, value: str | None) -> bool:
        return not self.is_required if value is None else self.oddness(value) < _TOO_ODD

    def is_too_long(self, value: str) -> bool:
        return len(value) > _LENGTH_FACTOR * self._longest + _LENGTH_ALLOWANCE

    def oddness(self, value: str) -> float:
        """From 0 for a value like the examples to 1 for one of another kind."""
        if self._is_numeric and stands_for_no_number(value):
            return _ODDNESS_OF_NO_NUMBER
        lacking = self._traits - _traits(value)
        if lacking - {"digit"} or (lacking and self._is_numeric):
            return 1.0
        if self.is_too_long(value):
            return _ODDNESS_OF_LENGTH
        return _ODDNESS_OF_SHAPE if self._is_numeric and _shape(value) not in self._shapes else 0.0


def _is_numeric(value: str) -> bool:
    return sum(map(str.isdigit, value)) >= _DIGIT_SHARE * len(value)


def _traits(value: str) -> frozenset[str]:
    """The classes of character that a value has."""
    categories = {unicodedata.category(character) for character in set(value)}
    has_letter = any(category.startswith("L") for category in categories)
    found = {"digit": "Nd" in categories, "letter": has_letter, "currency": "Sc" in categories}
    return frozenset(trait for trait, is_present in found.items() if is_present)


def _shape(value: str) -> str:
    """The value with `9` for each number and `a` for each run of words: "$1,200 a month" is `$9a`."""
    return _NUMBER.sub("9", _WORDS.sub("a", value)).replace(" ", "")
