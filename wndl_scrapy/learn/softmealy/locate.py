"""Finding an example's value among the tokens."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.tokens import TEXTS, TokenKind
from wndl_scrapy.extract.values import ADDRESS_ATTRIBUTES, PageValues
from wndl_scrapy.learn.softmealy.token_table import TokenTable
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.page import Page


class TokenSpan(NamedTuple):
    """The tokens of a value: from its first text to its last, or the one tag that has it as an attribute."""

    start: int
    stop: int
    attribute: str = ""

    def clashes(self, other: TokenSpan) -> bool:
        """One pass cannot read a token into two fields, though it can read two attributes of a tag."""
        if self.attribute and other.attribute:
            return self == other
        return self.start < other.stop and other.start < self.stop


class SpanFinder:
    """Finds values on one page of a token table."""

    def __init__(self, table: TokenTable, page: Page, indexes: range) -> None:
        self._tokens, self._page, self._indexes = table.tokens, page, indexes
        self._texts = [n for n in indexes if table.tokens[n].kind in TEXTS]
        keys = [table.tokens[n].key for n in self._texts]
        self._text = "".join(keys)
        self._offsets = [0, *accumulate(map(len, keys))]
        self._found: dict[str, list[TokenSpan]] = {}

    def spans(self, value: str) -> list[TokenSpan]:
        """Every place that gives a value, in page order."""
        wanted = squash(value)
        if wanted not in self._found:
            spans = self._in_text(wanted) + self._attributes.get(wanted, [])
            self._found[wanted] = sorted(spans or self._addresses.get(wanted, []))
        return self._found[wanted]

    def splits_a_token(self, value: str) -> bool:
        return squash(value) in self._text

    def _in_text(self, wanted: str) -> list[TokenSpan]:
        spans = []
        offset = self._text.find(wanted)
        while offset >= 0:
            first, stop = (bisect_left(self._offsets, at) for at in (offset, offset + len(wanted)))
            is_whole = self._offsets[first] == offset and self._offsets[stop] == offset + len(wanted)
            if is_whole:
                spans.append(TokenSpan(self._texts[first], self._texts[stop - 1] + 1))
            offset = self._text.find(wanted, offset + 1)
        return spans

    @cached_property
    def _attributes(self) -> dict[str, list[TokenSpan]]:
        spans = defaultdict(list)
        for n in self._indexes:
            if self._tokens[n].kind is TokenKind.OPENING:
                for name, value in self._tokens[n].attributes:
                    spans[squash(value)].append(TokenSpan(n, n + 1, name))
        return spans

    @cached_property
    def _addresses(self) -> dict[str, list[TokenSpan]]:
        """Links by their absolute address, which is how a browser shows them."""
        values = PageValues(self._page)
        spans = defaultdict(list)
        for n in self._indexes:
            for name, value in self._tokens[n].attributes:
                if name in ADDRESS_ATTRIBUTES:
                    spans[squash(values.absolute(value.strip()))].append(TokenSpan(n, n + 1, name))
        return spans
