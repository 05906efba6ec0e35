"""What lies just before a text token: its border, its label and its link."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, WORDS, TokenKind, blank_size
from wndl_scrapy.heuristics.labels import COLONS, TERM_TAGS
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.token_table import EMPHASIS, TokenTable

LABEL_ENDS = (*COLONS, "=")
_EXACT_BORDER_TOKENS = 7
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


class EnclosingLink(NamedTuple):
    """What the links of one list have in common."""

    folder: str
    attribute_names: frozenset[str]

    @property
    def has_folder(self) -> bool:
        """Whether the address says more than "this site" or "any site"."""
        return bool(self.folder.strip("/#")) and not self.folder.endswith("//")


class Surroundings:
    def __init__(self, table: TokenTable, records: Sequence[LabelledTokens]) -> None:
        self._table = table
        self._borders: dict[int, Border] = {}
        self._last_tokens: set[int] = set()
        for record in records:
            self._last_tokens.update(span.stop - 1 for span in record.spans.values())

    def label(self, index: int) -> str | None:
        """The last word before a value, if the page sets it out as a label."""
        table = self._table
        place = bisect_left(table.texts, index)
        if place < 2:
            return None
        last, before = table.texts[place - 1], table.texts[place - 2]
        if last in self._last_tokens or self._begins_item(last, index):
            return None
        if table.tokens[last].key in LABEL_ENDS and table.tokens[before].kind in WORDS:
            return table.tokens[before].key
        own, other = table.boxes[index], table.boxes[last]
        is_heading = other.tag in TERM_TAGS and other.parent in list(own.lineage()) and other is not own
        return table.tokens[last].key if is_heading else None

    def _begins_item(self, start: int, stop: int) -> bool:
        return any(token[:2] == (TokenKind.OPENING, "li") for token in self._table.tokens[start:stop])

    def border(self, index: int) -> Border:
        if index not in self._borders:
            self._borders[index] = self._find_border(index)
        return self._borders[index]

    def _find_border(self, index: int) -> Border:
        table = self._table
        emphasis: set[str] = set()
        mark: str = Mark.SPACE
        for n in range(index - 1, -1, -1):
            token = table.tokens[n]
            if table.ends_line(n):
                return Border(Mark.LINE, frozenset(emphasis))
            if token.kind in TEXTS:
                if mark == Mark.SPACE and token.kind is TokenKind.PUNCTUATION:
                    mark = token.key
                break
            if token.kind is TokenKind.OPENING and table.boxes[index].opening == n:
                return Border(Mark.OWN, frozenset(emphasis))
            if self._opens_emphasis(n):
                emphasis.add(token.key)
                mark = Mark.EMPHASIS
            else:
                mark = self._stronger_mark(mark, n)
        return Border(mark, frozenset(emphasis))

    def _opens_emphasis(self, index: int) -> bool:
        """Whether a token opens plain emphasis, which has no box of its own."""
        token = self._table.tokens[index]
        return (
            token.kind is TokenKind.OPENING
            and token.key in EMPHASIS
            and self._table.boxes[index].opening != index
        )

    def _stronger_mark(self, mark: str, index: int) -> str:
        """The mark of a border that also holds this tag or white space."""
        token = self._table.tokens[index]
        if token.kind in BLANKS:
            is_wide = token.kind is TokenKind.TABS or blank_size(token) > 1
            is_layout = self._table.boxes[index].is_preformatted
            return Mark.WIDE if is_wide and is_layout and mark == Mark.SPACE else mark
        is_comment = token.key.startswith("<")
        return mark if mark == Mark.EMPHASIS or is_comment else Mark.TAG

    def exact_border(self, index: int) -> tuple[object, ...]:
        """The border, together with the exact tags and spaces in it."""
        tokens = self._table.tokens
        parts: list[object] = [self.border(index), tokens[index].kind is TokenKind.NUMBER]
        for n in range(index - 1, max(index - 1 - _EXACT_BORDER_TOKENS, -1), -1):
            if tokens[n].kind in TEXTS:
                break
            if tokens[n].kind in TAGS:
                parts.append(tokens[n][:2])
            elif self._table.boxes[n].is_preformatted:
                parts.append((tokens[n].kind, blank_size(tokens[n]) > 1))
        return tuple(parts)

    def shape(self, index: int) -> str:
        """How a value begins: with a word, a certain mark, or a number and the mark in it."""
        token, following = self._table.tokens[index : index + 2]
        if token.kind is TokenKind.NUMBER:
            return "0" + (following.key if following.kind is TokenKind.PUNCTUATION else "")
        return "word" if token.kind in WORDS else token.key

    def link(self, index: int) -> EnclosingLink | None:
        """The kind of link around a value, if it is in one."""
        box = self._table.boxes[index]
        if box.tag != "a" or box.opening is None:
            return None
        tag = self._table.tokens[box.opening]
        folder = FOLDER.match(tag.attribute("href") or "")
        return EnclosingLink(folder[0] if folder else "", frozenset(name for name, _ in tag.attributes))
