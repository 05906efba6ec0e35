"""From tokens to records: the ways in which a run of siblings can be cut at a repeat.

IEPAD encodes a page as one flat string, so its patterns begin and end anywhere. Here the string is made of
the children of one element, or of several like elements, and a record is always some whole siblings.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import IntEnum
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import Part
from wndl_scrapy.learn.discover.repeats import MaximalRepeat, maximal_repeats

_LONGEST_PATTERN = 12
_REPEATS_TRIED = 5
_CHILDREN_ENCODED = 8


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
    # No earlier child of its parent has content.
    is_first: bool


_Segment: TypeAlias = list[SiblingToken]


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

    @property
    def is_one_part(self) -> bool:
        return self.first is self.last

    @property
    def has_link(self) -> bool:
        return any(part.first_link for part in self.parts)


class Segmentation(NamedTuple):
    """One way to cut siblings into records."""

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
    return part.path, tuple(child.tag for child in part.children[:_CHILDREN_ENCODED] if child.is_block)


# The levels of encoding. Each shows repeats that the others hide.
_ENCODINGS: tuple[Callable[[SiblingToken], Hashable], ...] = (_by_tag, _by_class, _by_link, _by_children)


def segmentations(parents: Sequence[Part]) -> Iterator[Segmentation]:
    """Each distinct way to cut the parents' children into two records or more."""
    tokens: list[SiblingToken] = []
    for parent in parents:
        tokens += _tokens(parent)
    seen = set()
    for starts in chain(_starts_at_repeats(tokens), _starts_at_gaps(tokens)):
        # With one record for each parent, the parents themselves are the records.
        if len(starts) > len(parents) and starts not in seen:
            seen.add(starts)
            yield _cut(tokens, starts)


def _tokens(parent: Part) -> Iterator[SiblingToken]:
    previous, breaks, has_rule = None, 0, False
    for child in parent.children:
        if not child.has_content:
            breaks += child.is_block
            has_rule |= child.tag == "hr"
            continue
        if child.is_block or (previous and previous.is_block):
            breaks += 1
        if parent.tag == "pre" and _begins_line(child):
            breaks += 1
        gap = Gap.RULE if has_rule else Gap(min(breaks, Gap.SPACE))
        yield SiblingToken(child, gap if previous else max(gap, Gap.LINE), is_first=previous is None)
        previous, breaks, has_rule = child, 0, False


def _begins_line(part: Part) -> bool:
    """Whether a part of preformatted text follows a line end."""
    before = part.node.previous_sibling
    if before and before.text == "" and before.previous_sibling:
        return True
    return bool(before and "\n" in before.text[len(before.text.rstrip()) :])


def _starts_at_repeats(tokens: list[SiblingToken]) -> Iterator[tuple[int, ...]]:
    """Records may begin at any one token of a repeat, since a pattern may need rotating."""
    strings = set()
    for encoding in _ENCODINGS:
        codes: dict[Hashable, int] = {}
        string = tuple(codes.setdefault(encoding(token), len(codes)) for token in tokens)
        if string in strings:
            continue
        strings.add(string)
        for repeat in _best_repeats(maximal_repeats(string, _LONGEST_PATTERN)):
            period = min(b - a for a, b in pairwise(repeat.positions))
            for offset in range(min(repeat.length, period)):
                yield tuple(position + offset for position in repeat.positions)


def _starts_at_gaps(tokens: list[SiblingToken]) -> Iterator[tuple[int, ...]]:
    """Records may also begin after each line end, blank line or `hr`."""
    for width in (Gap.LINE, Gap.SPACE, Gap.RULE):
        yield tuple(n for n, token in enumerate(tokens) if token.gap >= width)
        yield tuple(n for n, token in enumerate(tokens) if token.gap >= width or token.is_first)


def _best_repeats(repeats: Iterator[MaximalRepeat]) -> list[MaximalRepeat]:
    """The most regular and far-reaching ones."""
    scored = []
    for repeat in repeats:
        if repeat.density > weights.MOST_DENSITY:
            continue
        irregularity = repeat.irregularity
        if irregularity <= weights.MOST_IRREGULARITY:
            size = repeat.reach * len(repeat.positions) ** weights.OCCURRENCES_EXPONENT
            scored.append((size / (1 + irregularity), repeat))
    return [repeat for _, repeat in heapq.nlargest(_REPEATS_TRIED, scored, key=lambda pair: pair[0])]


def _cut(tokens: list[SiblingToken], starts: tuple[int, ...]) -> Segmentation:
    """A record runs to the next one, but stops at a block or a line that the others do not have."""
    segments, models = _segments(tokens, starts)
    usual = _UsualRecord(models)
    spans, clean_count = [], 0
    for segment in segments:
        first = segment[0]
        last, widest_gap = usual.end_of(segment)
        spans.append(SiblingSpan(first.part, last))
        if first.is_first or first.gap >= widest_gap:
            clean_count += 1
    return Segmentation(spans, clean_count / len(spans))


def _segments(tokens: list[SiblingToken], starts: tuple[int, ...]) -> tuple[list[_Segment], list[_Segment]]:
    """The tokens from each start up to the next start, or to the end of their parent.

    The second list has the segments that show how long a record is, because another record follows at once.
    """
    segments, models = [], []
    for start, limit in pairwise([*starts, len(tokens)]):
        end = start + 1
        while end < limit and not tokens[end].is_first:
            end += 1
        segments.append(tokens[start:end])
        if end == limit < len(tokens) and not tokens[limit].is_first:
            models.append(segments[-1])
    # Of only two segments, the shorter is less likely to hold something besides its record.
    if len(models) == 1 and len(segments[-1]) < len(models[0]):
        models = [segments[-1]]
    return segments, models


class _UsualRecord:
    """How many lines a list's records have, and which blocks."""

    def __init__(self, models: Sequence[_Segment]) -> None:
        self._model_count = len(models)
        self._token_counts: Counter[Hashable] = Counter()
        line_counts = []
        for model in models:
            self._token_counts.update(set(map(_by_tag, model[1:])))
            line_counts.append(sum(token.gap > Gap.NONE for token in model[1:]))
        self._most_breaks = _most_breaks(sorted(line_counts) or [0])

    def end_of(self, segment: _Segment) -> tuple[Part, Gap]:
        """The last part of the segment's record, and the widest gap inside that record."""
        last, breaks, widest = segment[0], 0, Gap.NONE
        for token in segment[1:]:
            breaks += token.gap > Gap.NONE
            if breaks > self._most_breaks or (token.part.is_block and self._is_rare(token)):
                break
            last, widest = token, max(widest, token.gap)
        return last.part, widest

    def _is_rare(self, token: SiblingToken) -> bool:
        return self._token_counts[_by_tag(token)] * weights.RARE_BLOCK_ONE_IN < self._model_count


def _most_breaks(counts: Sequence[int]) -> int:
    """`counts` are sorted. A few long segments have headings or advertisements after their records."""
    median = counts[len(counts) // 2]
    upper_quartile = counts[len(counts) * 3 // 4]
    return min(counts[-1] if median else upper_quartile, 2 * median + 1)
