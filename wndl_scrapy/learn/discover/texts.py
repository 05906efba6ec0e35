"""The last level of splitting: one text cut at the labels and separators that every record has."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_LABEL = r"[^\W\d_]{1,20}(?: [^\W\d_]{1,20})?(?::(?!//)|：)"
_LEADING = re.compile(rf"[-–—|,;:·•\s]*(?:(?P<label>{_LABEL}|[Bb]y(?= )))?")
_TRAILING = re.compile(r"[-–—|,;·•(\[ ]{1,5}$")
# A second word could be the end of the value before it.
_DIVIDER = re.compile(r"(?: [-–—|·•]+|[,;])? (?P<label>[^\W\d_]{2,20}(?::(?!//)|：))| [-–—|·•]{1,2} ")
_SPECIAL = re.compile(r"([\\.^$*+?{}\[\]|()])")
_FEWEST_VALUES = 3
_MOST_PIECES = 6


class TextPiece(NamedTuple):
    regex: str | None
    label: str = ""


def pieces(values: Sequence[str]) -> list[TextPiece]:
    """A text that lacks the separators goes whole into the first piece, so another page loses nothing."""
    if len(values) < _FEWEST_VALUES:
        return [TextPiece(None)]
    openings = {(found[0].strip(), found["label"] or "") for found in map(_LEADING.match, values) if found}
    opening, label = openings.pop() if len(openings) == 1 else ("", "")
    endings = {found[0].strip() if (found := _TRAILING.search(value)) else "" for value in values}
    ending = endings.pop() if len(endings) == 1 else ""
    rests = [value.removeprefix(opening).removesuffix(ending).strip() for value in values]
    found_in = {
        tuple((found[0], found["label"] or "") for found in _DIVIDER.finditer(rest)) for rest in rests
    }
    dividers = list(found_in.pop()) if len(found_in) == 1 else []
    if len(dividers) >= _MOST_PIECES:
        dividers = []
    if not (opening or ending or dividers):
        return [TextPiece(None)]
    start = f"^(?:{_literal(opening)})?" if opening else "^"
    end = f"(?:{_literal(ending)})?$" if ending else "$"
    result = []
    for divider, next_label in dividers:
        result.append(TextPiece(f"{start}(.*?)(?:{_literal(divider)}|$)", label))
        start, label = f"{start}(?>.*?{_literal(divider)})", next_label
    return [*result, TextPiece(f"{start}(.*?){end}" if ending else f"{start}(.*)", label)]


def cut(value: str | None, regex: str | None) -> str | None:
    """What a Field with this Regex makes of the value."""
    found = re.search(regex, value) if regex and value else None
    return value if regex is None else (found and found[1].strip()) or None


def _literal(text: str) -> str:
    """Unlike `re.escape`, it leaves spaces and dashes readable."""
    return _SPECIAL.sub(r"\\\1", text)
