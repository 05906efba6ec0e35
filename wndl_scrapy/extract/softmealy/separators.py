"""Finding every separator at which a context holds.

Separator n lies just before token n. A set of separators is an integer with one bit for each, so a pattern is
tested on the whole page by one AND and one shift, and nothing ever backtracks.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from wndl_scrapy.extract.softmealy.model import AttributeTest, Context, TokenPattern
from wndl_scrapy.extract.softmealy.tokens import (
    BLANKS,
    PAGE_EDGE,
    TAGS,
    TEXTS,
    WORDS,
    Token,
    TokenKind,
    blank_size,
    text_tokens,
)
from wndl_scrapy.web.text import BLOCKS

_MEMBERS = {
    TokenKind.WORD: WORDS,
    TokenKind.TEXT: TEXTS,
    TokenKind.TAG: TAGS,
    TokenKind.BLOCK: TAGS | {TokenKind.END},
}
_CHINESE_TEXT = TokenPattern(TokenKind.CHINESE)
_ONE = re.compile("1")


def members(kind: TokenKind) -> frozenset[TokenKind]:
    return _MEMBERS.get(kind) or frozenset({kind})


def bit_string(separators: int) -> str:
    """Character n is "1" if separator n is in the set."""
    return f"{separators:b}"[::-1]


def listed(separators: int) -> list[int]:
    return [one.start() for one in _ONE.finditer(bit_string(separators))]


def spread(starts: int, passable: int) -> int:
    """The separators reached from `starts` by passing any number of the `passable` tokens."""
    # The addition's carry runs to the end of each run of ones.
    return (((starts & passable) + passable) ^ passable) | starts


def spread_back(starts: int, passable: int) -> int:
    """As `spread`, towards the page's beginning. No carry runs that way, so the stride doubles instead."""
    stride = 1
    while further := (starts >> stride) & passable & ~starts:
        starts |= further
        passable &= passable >> stride
        stride *= 2
    return starts


class Separators:
    """The separators of one row of tokens."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.everywhere = (1 << len(tokens)) - 1
        self._places: dict[TokenKind, dict[str, list[int]]] = {kind: defaultdict(list) for kind in TokenKind}
        for n, token in enumerate(tokens):
            self._places[token.kind][token.key].append(n)
        self._matches: dict[TokenPattern, int] = {}
        self.blanks = 0
        for kind in BLANKS:
            self.blanks |= self.matching(TokenPattern(kind))

    def of(self, places: Iterable[int]) -> int:
        bits = bytearray(len(self.tokens) // 8 + 1)
        for n in places:
            bits[n >> 3] |= 1 << (n & 7)
        return int.from_bytes(bits, "little")

    def where(self, context: Context) -> int:
        return self.after(context.left) & self.before(context.right)

    def after(self, left: Sequence[TokenPattern]) -> int:
        found = self.everywhere
        for pattern in chain.from_iterable(map(_single_tokens, left)):
            tokens, start = self.matching(pattern), found
            if pattern.repeat:
                found = spread(found, tokens | self.blanks)
            elif pattern.kind not in BLANKS:
                found = spread(found, self.blanks)
            if pattern == _CHINESE_TEXT:
                found = (spread(found, tokens) & tokens) << 1 & ~tokens
            else:
                found = (found & tokens) << 1
            if pattern.repeat == "*":
                found |= start
        return found & self.everywhere

    def before(self, right: Sequence[TokenPattern]) -> int:
        found = self.everywhere << 1 | 1
        for pattern in reversed([*chain.from_iterable(map(_single_tokens, right))]):
            tokens, start = self.matching(pattern), found
            if pattern == _CHINESE_TEXT:
                found = spread_back((found & ~tokens) >> 1 & tokens, tokens)
            else:
                found = found >> 1 & tokens
            if pattern.repeat:
                found = spread_back(found, tokens | self.blanks)
            elif pattern.kind not in BLANKS:
                found = spread_back(found, self.blanks)
            if pattern.repeat == "*":
                found |= start
        return found & self.everywhere

    def matching(self, pattern: TokenPattern) -> int:
        """The separators just before the single tokens that fit a pattern."""
        if pattern not in self._matches:
            self._matches[pattern] = self.of(self._fitting(pattern))
        return self._matches[pattern]

    def _fitting(self, pattern: TokenPattern) -> Iterable[int]:
        return chain.from_iterable(self._fitting_of_kind(pattern, kind) for kind in members(pattern.kind))

    def _fitting_of_kind(self, pattern: TokenPattern, kind: TokenKind) -> Iterable[int]:
        literal, places = pattern.literal, self._places[kind]
        if literal is None:
            is_narrowed = pattern.kind is TokenKind.BLOCK and kind in TAGS
            keys = places.keys() & BLOCKS if is_narrowed else places.keys()
            return chain.from_iterable(map(places.__getitem__, keys))
        if kind in BLANKS:
            sized = (found for found in places.values() if _has_size(self.tokens[found[0]], literal))
            return chain.from_iterable(sized)
        if pattern.attributes:
            return (n for n in places.get(literal, ()) if _has_attributes(self.tokens[n], pattern.attributes))
        return places.get("".join(literal.split()), ())


@lru_cache(maxsize=4096)
def _single_tokens(pattern: TokenPattern) -> tuple[TokenPattern, ...]:
    """A literal text may be several tokens long."""
    if pattern.literal is None or not members(pattern.kind) <= TEXTS:
        return (pattern,)
    return tuple(TokenPattern(t.kind, t.key) for t in text_tokens(pattern.literal) if t.kind not in BLANKS)


def _has_size(token: Token, count: str) -> bool:
    size, wanted = blank_size(token), int(count.rstrip("+"))
    return token is PAGE_EDGE or size == wanted or (size > wanted and count.endswith("+"))


def _has_attributes(tag: Token, tests: Iterable[AttributeTest]) -> bool:
    for name, wanted, is_prefix in tests:
        value = tag.attribute(name)
        if value is None:
            return False
        if wanted is None:
            continue
        if is_prefix:
            is_met = value.startswith(wanted)
        else:
            is_met = set(wanted.split()) <= set(value.split()) if name == "class" else value == wanted
        if not is_met:
            return False
    return True
