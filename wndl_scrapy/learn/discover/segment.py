"""From tokens to records: the ways in which a run of siblings can be cut at a repeat.

IEPAD encodes a page as one flat string, so its patterns begin and end anywhere. Here the string is made of
the children of one element, or of several like elements, and a record is always some whole siblings.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.learn.discover.outline import Part
from wndl_scrapy.learn.discover.repeats import MaximalRepeat, maximal_repeats

_LONGEST_PATTERN = 12
_REPEATS_TRIED = 5
# IEPAD allows about 0.5. Here a long gap is mended later, when its record is cut short.
_MOST_IRREGULAR = 1.5
_MOST_DENSE = 2.0


class Gap(IntEnum):
    """What a reader sees between two siblings."""

    NONE = 0
    LINE = 1
    SPACE = 2
    RULE = 3


class SiblingToken(NamedTuple):
    """A child that has content. The empty ones before it are its `gap`."""

    part: Part
    gap: Gap
    is_first: bool


class SiblingSpan(NamedTuple):
    """A record: the siblings from `first` to `last`."""

    first: Part
    last: Part

    @property
    def bounds(self) -> tuple[int, int]:
        return self.first.start, self.last.end

    @property
    def size(self) -> int:
        return self.last.end - self.first.start

    @property
    def parts(self) -> list[Part]:
        assert self.first.parent
        return self.first.parent.children[self.first.index : self.last.index + 1]


class Cut(NamedTuple):
    spans: list[SiblingSpan]
    # The share of the records that begin at a gap as wide as any inside them.
    cleanness: float


def _by_tag(token: SiblingToken) -> Hashable:
    return token.part.tag, token.gap > Gap.NONE


def _by_class(token: SiblingToken) -> Hashable:
    return token.part.tag, token.part.classes[:1], token.gap > Gap.NONE


def _by_link(token: SiblingToken) -> Hashable:
    link = token.part.first_link
    return token.part.tag, link and link.path, token.gap > Gap.NONE


def _by_children(token: SiblingToken) -> Hashable:
    part = token.part
    while len(part.children) == 1 and part.children[0].is_block:
        part = part.children[0]
    return part.path, tuple(child.tag for child in part.children[:8] if child.is_block)


# The levels of encoding. Each shows repeats that the others hide.
_ENCODINGS: tuple[Callable[[SiblingToken], Hashable], ...] = (_by_tag, _by_class, _by_link, _by_children)


def cuts(parents: Sequence[Part]) -> Iterator[Cut]:
    """Each distinct way to cut the parents' children into two records or more."""
    tokens = [token for parent in parents for token in _tokens(parent)]
    seen = set()
    for starts in _starts(tokens):
        # With one record for each parent, the parents themselves are the records.
        if len(starts) > len(parents) and starts not in seen:
            seen.add(starts)
            yield _cut(tokens, starts)


def _tokens(parent: Part) -> Iterator[SiblingToken]:
    previous, breaks, has_rule = None, 0, False
    keeps_lines = parent.tag == "pre"
    for child in parent.children:
        if not child.has_content:
            breaks += child.is_block
            has_rule |= child.tag == "hr"
            continue
        breaks += child.is_block or bool(previous and previous.is_block)
        breaks += keeps_lines and _begins_line(child)
        gap = Gap.RULE if has_rule else Gap(min(breaks, Gap.SPACE))
        yield SiblingToken(child, gap if previous else max(gap, Gap.LINE), previous is None)
        previous, breaks, has_rule = child, 0, False


def _begins_line(part: Part) -> bool:
    """In preformatted text."""
    before = part.node.previous_sibling
    if before and before.text == "" and before.previous_sibling:
        return True
    return bool(before and "\n" in before.text[len(before.text.rstrip()) :])


def _starts(tokens: list[SiblingToken]) -> Iterator[tuple[int, ...]]:
    """Where records may begin: at any one token of a repeat, since a pattern may need rotating."""
    strings = set()
    for encoding in _ENCODINGS:
        codes: dict[Hashable, int] = {}
        string = tuple(codes.setdefault(encoding(token), len(codes)) for token in tokens)
        if string in strings:
            continue
        strings.add(string)
        for repeat in _valid(maximal_repeats(string, _LONGEST_PATTERN)):
            period = min(b - a for a, b in pairwise(repeat.positions))
            for offset in range(min(repeat.length, period)):
                yield tuple(position + offset for position in repeat.positions)
    for width in (Gap.LINE, Gap.SPACE, Gap.RULE):
        starts = tuple(n for n, token in enumerate(tokens) if token.gap >= width)
        yield starts
        yield tuple(n for n, token in enumerate(tokens) if token.gap >= width or token.is_first)


def _valid(repeats: Iterator[MaximalRepeat]) -> list[MaximalRepeat]:
    """The most regular and far-reaching repeats."""
    rated = ((repeat.irregularity, repeat) for repeat in repeats if repeat.density <= _MOST_DENSE)
    merits = [
        (repeat.reach * len(repeat.positions) ** 0.5 / (1 + irregularity), repeat)
        for irregularity, repeat in rated
        if irregularity <= _MOST_IRREGULAR
    ]
    return [repeat for _, repeat in heapq.nlargest(_REPEATS_TRIED, merits, key=lambda pair: pair[0])]


def _cut(tokens: list[SiblingToken], starts: tuple[int, ...]) -> Cut:
    """A record runs to the next one, but stops at a block or a line that the others do not have."""
    stretches, closed = [], []
    for start, limit in pairwise([*starts, len(tokens)]):
        end = next((n for n in range(start + 1, limit) if tokens[n].is_first), limit)
        stretches.append(tokens[start:end])
        if end == limit < len(tokens) and not tokens[limit].is_first:
            closed.append(stretches[-1])
    if len(closed) == 1 and len(stretches[-1]) < len(closed[0]):
        closed = [stretches[-1]]
    lines = sorted(sum(token.gap > Gap.NONE for token in stretch[1:]) for stretch in closed) or [0]
    # A few long stretches are headings or advertisements between the records.
    most_lines = lines[-1] if lines[len(lines) // 2] else lines[len(lines) * 3 // 4]
    most_lines = min(most_lines, 2 * lines[len(lines) // 2] + 1)
    blocks = Counter(kind for stretch in closed for kind in {_by_tag(token) for token in stretch[1:]})
    spans, clean = [], 0
    for stretch in stretches:
        last, count, widest = stretch[0], 0, Gap.NONE
        for token in stretch[1:]:
            count += token.gap > Gap.NONE
            if count > most_lines or (token.part.is_block and blocks[_by_tag(token)] * 5 < len(closed)):
                break
            last, widest = token, max(widest, token.gap)
        spans.append(SiblingSpan(stretch[0].part, last.part))
        clean += stretch[0].is_first or stretch[0].gap >= widest
    return Cut(spans, clean / len(spans))
