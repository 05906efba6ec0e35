"""The last level of splitting: one text cut at the labels and separators that every record has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from wndl_scrapy.extract.quoting import regex_literal

T = TypeVar("T")

_LABEL = r"[^\W\d_]{1,20}(?: [^\W\d_]{1,20})?(?::(?!//)|：)"
_LEADING = re.compile(rf"[-–—|,;:·•\s]*(?:(?P<label>{_LABEL}|[Bb]y(?= )))?")
_TRAILING = re.compile(r"[-–—|,;·•(\[ ]{1,5}$")
# A label here is one word, as a second could be the end of the value before it.
_DIVIDER = re.compile(r"(?: [-–—|·•]+|[,;])? (?P<label>[^\W\d_]{2,20}(?::(?!//)|：))| [-–—|·•]{1,2} ")
_FEWEST_VALUES = 3
_MOST_PIECES = 6


class TextPiece(NamedTuple):
    # None for the whole text.
    regex: str | None
    label: str = ""


class _Separator(NamedTuple):
    text: str = ""
    # The words in it that name the value after it.
    label: str = ""


def pieces(values: Sequence[str]) -> list[TextPiece]:
    """A text that lacks the separators goes whole into the first piece, so another page loses nothing."""
    if len(values) < _FEWEST_VALUES:
        return [TextPiece(None)]
    opening = _shared(map(_opening, values), _Separator())
    ending = _shared(map(_ending, values), "")
    middles = [value.removeprefix(opening.text).removesuffix(ending).strip() for value in values]
    dividers = _shared(map(_dividers, middles), ())
    if len(dividers) >= _MOST_PIECES:
        dividers = ()
    if not (opening.text or ending or dividers):
        return [TextPiece(None)]
    return _pieces_between(opening, dividers, ending)


def cut(value: str | None, regex: str | None) -> str | None:
    """What a Field with this Regex makes of the value."""
    if regex is None:
        return value
    found = re.search(regex, value) if value else None
    return (found[1].strip() or None) if found else None


def _shared(items: Iterable[T], otherwise: T) -> T:
    """The item that all are equal to, if they are."""
    distinct = set(items)
    return distinct.pop() if len(distinct) == 1 else otherwise


def _opening(value: str) -> _Separator:
    found = _LEADING.match(value)
    return _Separator(found[0].strip(), found["label"] or "") if found else _Separator()


def _ending(value: str) -> str:
    found = _TRAILING.search(value)
    return found[0].strip() if found else ""


def _dividers(value: str) -> tuple[_Separator, ...]:
    return tuple(_Separator(found[0], found["label"] or "") for found in _DIVIDER.finditer(value))


def _pieces_between(opening: _Separator, dividers: Sequence[_Separator], ending: str) -> list[TextPiece]:
    # The pattern for all that comes before the next piece.
    before = f"^(?:{regex_literal(opening.text)})?" if opening.text else "^"
    label, found = opening.label, []
    for divider in dividers:
        literal = regex_literal(divider.text)
        found.append(TextPiece(f"{before}(.*?)(?:{literal}|$)", label))
        before += f"(?>.*?{literal})"
        label = divider.label
    last = f"(.*?)(?:{regex_literal(ending)})?$" if ending else "(.*)"
    return [*found, TextPiece(before + last, label)]
