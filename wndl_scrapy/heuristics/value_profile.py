"""How much a value that nobody labelled is like those that somebody did."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeVar

_T = TypeVar("_T")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_WORDS = re.compile(r"[^\W\d_]+(?:\s+[^\W\d_]+)*")


class ValueProfile:
    """What a field's example values have in common."""

    def __init__(self, values: Iterable[str | None]) -> None:
        known = list(values)
        given = [value for value in known if value]
        self.is_required = len(given) == len(known)
        self._shapes = set(map(_shape, given))
        self._traits = frozenset.intersection(*map(_traits, given))
        self._is_numeric = all(sum(map(str.isdigit, value)) >= 0.2 * len(value) for value in given)
        self._longest = max(map(len, given))

    def admits(self, value: str | None) -> bool:
        return not self.is_required if value is None else self.oddness(value) < 0.5

    def oddness(self, value: str) -> float:
        """From 0 for a value like the examples to 1 for one of another kind."""
        lacking = self._traits - _traits(value)
        if lacking - {"digit"} or (lacking and self._is_numeric):
            return 1.0
        if len(value) > 5 * self._longest + 20:
            return 0.6
        return 0.3 if self._is_numeric and _shape(value) not in self._shapes else 0.0


def _traits(value: str) -> frozenset[str]:
    kinds = {unicodedata.category(character) for character in set(value)}
    has_letter = any(kind.startswith("L") for kind in kinds)
    found = {"digit": "Nd" in kinds, "letter": has_letter, "currency": "Sc" in kinds}
    return frozenset(trait for trait, is_present in found.items() if is_present)


def _shape(value: str) -> str:
    return _NUMBER.sub("9", _WORDS.sub("a", value)).replace(" ", "")


def spread(items: Sequence[_T], count: int) -> list[_T]:
    """At most so many, evenly from the first to the last."""
    if len(items) <= count:
        return list(items)
    return [items[n * (len(items) - 1) // (count - 1)] for n in range(count)]
