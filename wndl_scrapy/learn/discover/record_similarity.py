"""How alike records are, and which members of a list do not belong to it."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.segment import SiblingSpan

# A record's features: the paths and the looks of its parts, and the paths that it has more than once.
Shape: TypeAlias = frozenset[int]
T = TypeVar("T")

_SAMPLE = 40
_PARTS_COMPARED = 1500
# So many rows at either end of a list may be its heading or its pager.
EDGE = 3
# A feature that this share of the records has is one that a record should have.
_CORE = 0.7


class _Limits(NamedTuple):
    """The least likeness that a record has, as a share of the list's usual one."""

    likeness: float
    # The same for one whose completeness is below the last figure.
    if_lacking: float
    completeness: float


_WITHIN = _Limits(0.35, 0.55, 0.5)
_AT_AN_END = _Limits(0.5, 0.75, 0.75)
_WITHOUT_A_LINK = _Limits(0.5, 0.9, 1.0)


def sampled(items: Sequence[T]) -> list[T]:
    """Enough of a list to speak for it, so that the work on it does not grow with its length."""
    return spread(items, _SAMPLE)


class RecordTemplate:
    """What some records have in common."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._counts = Counter(feature for shape in shapes for feature in shape)
        self._total = len(shapes)
        self._size = sum(map(len, shapes)) / len(shapes)
        self._members = set(shapes)
        self._core = {feature for feature, count in self._counts.items() if count >= _CORE * len(shapes)}
        self._likeness: dict[Shape, float] = {}

    def likeness(self, shape: Shape) -> float:
        """From 0 to 1: about the mean of its Dice coefficients with the other records."""
        if shape not in self._likeness:
            own = shape in self._members and self._total > 1
            shared = (sum(map(self._counts.__getitem__, shape)) - own * len(shape)) / (self._total - own)
            self._likeness[shape] = min(1.0, 2 * shared / (len(shape) + self._size))
        return self._likeness[shape]

    def completeness(self, shape: Shape) -> float:
        """How much it has of what most records have. What it has besides does not count against it."""
        return len(self._core & shape) / len(self._core) if self._core else 0.0


class Shapes:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._shapes: dict[SiblingSpan, Shape] = {}

    def of(self, span: SiblingSpan) -> Shape:
        if span not in self._shapes:
            start = span.first.start
            end = min(span.last.end, start + _PARTS_COMPARED)
            paths = Counter(self._outline.paths[start:end])
            again = (~path for path, count in paths.items() if count > 1)
            self._shapes[span] = frozenset([*paths, *again, *self._outline.looks[start:end]])
        return self._shapes[span]

    def without_strays(self, spans: list[SiblingSpan]) -> list[SiblingSpan]:
        """Headings, pagers and advertisements share a record's tag, but lack what records have."""
        template = RecordTemplate([self.of(span) for span in sampled(spans)])
        usual = statistics.median(template.likeness(self.of(span)) for span in spans)

        def is_stray(span: SiblingSpan, limits: _Limits) -> bool:
            likeness = template.likeness(self.of(span))
            is_lacking = template.completeness(self.of(span)) < limits.completeness
            return likeness < usual * (limits.if_lacking if is_lacking else limits.likeness)

        kept = [span for span in spans if not is_stray(span, _WITHIN)]
        unlinked = {span for span in kept if not any(part.first_link for part in span.parts)}
        if len(unlinked) > min(EDGE, len(kept) / 4):
            unlinked.clear()

        def is_stray_at_end(span: SiblingSpan) -> bool:
            return is_stray(span, _WITHOUT_A_LINK if span in unlinked else _AT_AN_END)

        start, end = 0, len(kept)
        while start < min(end, EDGE) and is_stray_at_end(kept[start]):
            start += 1
        while end > max(start, len(kept) - EDGE) and is_stray_at_end(kept[end - 1]):
            end -= 1
        return kept[start:end]

    def with_cousins(self, spans: list[SiblingSpan]) -> list[SiblingSpan]:
        """Adds the like elements among the records, or right beside them, that no repeat took in.

        Indented results are such, and featured cards, and records after a tag that was never closed.
        """
        outline, tag = self._outline, spans[0].first.tag
        if tag == TEXT or any(span.first is not span.last or span.first.tag != tag for span in spans):
            return spans
        heads = [span.first for span in spans]
        cousins = list(self._like(heads))
        start, end = heads[0].start, heads[-1].end
        for part in cousins:
            if part.start >= end and not outline.has_text(end, part.start):
                end = part.end
        for part in reversed(cousins):
            if part.end <= start and not outline.has_text(part.end, start):
                start = part.start
        heads += [part for part in cousins if start <= part.start < end]
        return [SiblingSpan(head, head) for head in sorted(heads, key=lambda head: head.start)]

    def _like(self, heads: Sequence[Part]) -> Iterator[Part]:
        """The page's other elements that are built as these are, or have their class and their named parts."""
        sample, parts, known = sampled(heads), self._outline.parts, set(heads)
        by_build, by_names = (
            RecordTemplate(list(map(self.anywhere, sample))),
            RecordTemplate(list(map(self._names, sample))),
        )
        classes = set.intersection(*(set(head.classes) for head in sample))
        holders = {
            above for parent in {head.parent for head in heads} if parent for above in parent.lineage()
        }
        largest = 2 * max(head.end - head.start for head in heads)

        def is_like(part: Part) -> bool:
            if (
                part.tag != heads[0].tag
                or part in holders
                or not part.first_text
                or part.end - part.start > largest
            ):
                return False
            if classes.intersection(part.classes) and by_names.completeness(self._names(part)) >= 0.6:
                return True
            shape = self.anywhere(part)
            return by_build.completeness(shape) >= 0.8 and by_build.likeness(shape) >= 0.6

        position = 0
        while position < len(parts):
            part = parts[position]
            if part in known:
                position = part.end
            elif is_like(part):
                yield part
                position = part.end
            else:
                position += 1

    def _names(self, top: Part) -> Shape:
        inner = self._outline.parts[top.start + 1 : min(top.end, top.start + _PARTS_COMPARED)]
        return frozenset(hash((part.tag, part.classes[:1])) for part in inner if part.tag != TEXT)

    def anywhere(self, top: Part) -> Shape:
        """A shape that does not depend on where the element is."""
        paths = {top.parent: 0}
        for part in self._outline.parts[top.start : min(top.end, top.start + _PARTS_COMPARED)]:
            above = paths[part.parent]
            paths[part] = above if part.is_emphasis else hash((above, part.tag, part.classes[:1]))
        del paths[top.parent]
        return frozenset(paths.values())
