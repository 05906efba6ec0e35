"""Reading a list's length from a sentence such as "1-10 of 43" or "43 results"."""

from __future__ import annotations

import re
from typing import NamedTuple

LONGEST_STATEMENT = 80

_NUMBER = r"(\d[\d,]*)"
_RANGE_OF_TOTAL = rf"\d ?(?:[-–]|to) ?\d+ of {_NUMBER}"
_COUNTED_PLURAL = re.compile(rf"(?<![\d.,]){_NUMBER} ([^\W\d]{{3,}}s)\b(?! per\b)")
_LIST_NOUN = re.compile(r"results|matches|records|hits", re.IGNORECASE)
_ESTIMATE = re.compile(r"\b(?:about|approx\w*|around|over|more than)\b|~|\d\+", re.IGNORECASE)
# A pattern keeps only this much of its noun, so that it also reads "1 result".
_STEM_LENGTH = 3


class TotalPattern(NamedTuple):
    # Its first group is the number.
    regex: str
    # A text from which the regex reads 0.
    zero: str
    # "43 results" surely counts the list. "43 reviews" may count something else.
    is_certain: bool


def total_patterns(text: str) -> list[TotalPattern]:
    """A pattern for each number in the text that may be the exact length of a list."""
    if len(text) > LONGEST_STATEMENT or _ESTIMATE.search(text):
        return []
    patterns = []
    if re.search(_RANGE_OF_TOTAL, text):
        patterns.append(TotalPattern(_RANGE_OF_TOTAL, "0-0 of 0", is_certain=True))
    for _, noun in _COUNTED_PLURAL.findall(text):
        is_certain = _LIST_NOUN.fullmatch(noun) is not None
        patterns.append(TotalPattern(f"{_NUMBER} {noun[:_STEM_LENGTH]}", f"0 {noun}", is_certain))
    return patterns
