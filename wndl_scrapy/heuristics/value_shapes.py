"""Patterns that tell one kind of text from its look-alike neighbours, as `@` tells an email address from a street."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import takewhile

_FORMS = (
    r"\S@\S",
    r"^\s*(https?://|www\.)",
    r"\d\s*%",
    r"\sago\b",
)
# Any figure, and then a long one, such as a telephone number or a date.
_FIGURES = (r"^\W*\d[\W\d]*$", r"^\W*(\d\W*){7,}$")
_UNIT = re.compile(r"\d\s*([^\W\d_]\w{0,9})\W*$")
# A shorter start, such as "The", is shared by chance.
_SHORTEST_TELLING_START = 5
# The template's words are followed by a date or a name. A longer text that starts as they do is prose.
_LONGEST_REMAINDER = 40


def shapes_of(texts: Sequence[str]) -> list[str]:
    """The regular expressions that find a form, a currency or a unit that all the texts have."""
    options = [*_FORMS, *_currencies(texts[0])]
    if unit := _UNIT.search(texts[0]):
        options.append(rf"\d\s*{unit[1].removesuffix('s') or 's'}")
    return [shape for shape in [*options, *_FIGURES] if all(re.search(shape, text) for text in texts)]


def wording_of(texts: Sequence[str]) -> str | None:
    """A regular expression for short texts that begin alike, as "Updated 3 May" and "Updated today" do."""
    columns = zip(*map(_leading_words, texts), strict=False)
    shared = " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    is_short = all(len(text) <= len(shared) + _LONGEST_REMAINDER for text in texts)
    if len(shared) < _SHORTEST_TELLING_START or not is_short:
        return None
    words = shared.replace(" ", r"\s+")
    return rf"^\s*{words}\b\s*.{{0,{_LONGEST_REMAINDER}}}\s*$"


def _leading_words(text: str) -> list[str]:
    found = re.match(r"(?:[^\W\d_]+\b\s*)*", text)
    return found[0].split() if found else []


def _currencies(text: str) -> Iterator[str]:
    return (f"[{character}]" for character in dict.fromkeys(text) if unicodedata.category(character) == "Sc")
