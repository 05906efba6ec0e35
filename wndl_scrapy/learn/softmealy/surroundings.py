"""What lies just before a text token: its border, its label and its link."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, WORDS, TokenKind, blank_size
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, TokenTable

COLONS = (":", "：", "=")
# The start of an address, up to its first folder.
FOLDER = re.compile(r"(?:\w+://[^/]*)?[^?\d]*?[^/?\d:][/?]|\w+://|[#/]")


class Mark(StrEnum):
    """The strongest thing in a border, unless that is a punctuation mark."""

    LINE = "line"
    # The opening tag of the element that the token is in.
    OWN = "own"
    EMPHASIS = "emphasis"
    TAG = "tag"
    WIDE = "wide"
    SPACE = "space"


class Border(NamedTuple):
    """What lies between a text token and the text before it."""

    # A Mark, or a punctuation mark.
    mark: str
    emphasis: frozenset[str] = frozenset()


class Surroundings:
    def __init__(self, sheet: TokenTable, records: Sequence[LabelledTokens]) -> None:
        self._sheet = sheet
        self._borders: dict[int, Border] = {}
        self._last_tokens = {span.stop - 1 for record in records for span in record.spans.values()}

    def label(self, index: int) -> str | None:
        """The last word before a value, if the page sets it out as a label."""
        sheet = self._sheet
        place = bisect_left(sheet.texts, index)
        if place < 2:
            return None
        last, before = sheet.texts[place - 1], sheet.texts[place - 2]
        if last in self._last_tokens or any(
            sheet.tokens[n][:2] == (TokenKind.OPENING, "li") for n in range(last, index)
        ):
            return None
        if sheet.tokens[last].key in COLONS and sheet.tokens[before].kind in WORDS:
            return sheet.tokens[before].key
        own, other = sheet.boxes[index], sheet.boxes[last]
        is_heading = other.tag in ("th", "dt") and other.parent in list(own.lineage()) and other is not own
        return sheet.tokens[last].key if is_heading else None

    def border(self, index: int) -> Border:
        if index not in self._borders:
            self._borders[index] = self._find_border(index)
        return self._borders[index]

    def _find_border(self, index: int) -> Border:
        sheet = self._sheet
        emphasis: set[str] = set()
        mark: str = Mark.SPACE
        for n in range(index - 1, -1, -1):
            token = sheet.tokens[n]
            if sheet.ends_line(n):
                return Border(Mark.LINE, frozenset(emphasis))
            if token.kind in TEXTS:
                if mark == Mark.SPACE and token.kind is TokenKind.PUNCTUATION:
                    mark = token.key
                break
            if token.kind in BLANKS:
                is_wide = token.kind is TokenKind.TABS or blank_size(token) > 1
                if is_wide and sheet.boxes[n].is_preformatted and mark == Mark.SPACE:
                    mark = Mark.WIDE
            elif token.kind is TokenKind.OPENING and token.key in EMPHASIS and sheet.boxes[n].opening != n:
                emphasis.add(token.key)
                mark = Mark.EMPHASIS
            elif (
                token.kind is TokenKind.OPENING
                and sheet.boxes[n] is sheet.boxes[index]
                and sheet.boxes[n].opening == n
            ):
                return Border(Mark.OWN, frozenset(emphasis))
            elif mark != Mark.EMPHASIS and not token.key.startswith("<"):
                mark = Mark.TAG
        return Border(mark, frozenset(emphasis))

    def exact_border(self, index: int) -> tuple[object, ...]:
        """The border with its very tags and spaces."""
        tokens = self._sheet.tokens
        parts: list[object] = [self.border(index), tokens[index].kind is TokenKind.NUMBER]
        for n in range(index - 1, max(index - 8, -1), -1):
            if tokens[n].kind in TEXTS:
                break
            if tokens[n].kind in TAGS:
                parts.append(tokens[n][:2])
            elif self._sheet.boxes[n].is_preformatted:
                parts.append((tokens[n].kind, blank_size(tokens[n]) > 1))
        return tuple(parts)

    def shape(self, index: int) -> str:
        """How a value begins: with a word, a certain mark, or a number and the mark in it."""
        token, following = self._sheet.tokens[index : index + 2]
        if token.kind is TokenKind.NUMBER:
            return "0" + (following.key if following.kind is TokenKind.PUNCTUATION else "")
        return "word" if token.kind in WORDS else token.key

    def link(self, index: int) -> tuple[str, frozenset[str]] | None:
        """The folder and the attributes of the link around a value. The links of one list share them."""
        box = self._sheet.boxes[index]
        if box.tag != "a" or box.opening is None:
            return None
        tag = self._sheet.tokens[box.opening]
        folder = FOLDER.match(tag.attribute("href") or "")
        return folder[0] if folder else "", frozenset(name for name, _ in tag.attributes)
