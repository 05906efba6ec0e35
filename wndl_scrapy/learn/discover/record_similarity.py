"""How similar records are, and which elements belong to a list."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.segment import SiblingSpan

# A record's features, each as a number.
Shape: TypeAlias = frozenset[int]
T = TypeVar("T")

_SAMPLE = 40
_PARTS_COMPARED = 1500


def sampled(items: Sequence[T]) -> list[T]:
    """An even sample of a list, so that the work on it does not grow with its length."""
    return spread(items, _SAMPLE)


class RecordTemplate:
    """What some records have in common."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._counts: Counter[int] = Counter()
        for shape in shapes:
            self._counts.update(shape)
        self._total = len(shapes)
        self._mean_size = sum(map(len, shapes)) / len(shapes)
        self._members = set(shapes)
        least = weights.CORE_FEATURE_SHARE * len(shapes)
        self._core = {feature for feature, count in self._counts.items() if count >= least}
        self._similarities: dict[Shape, float] = {}

    def similarity(self, shape: Shape) -> float:
        """From 0 to 1: about the mean of its Dice coefficients with the other records."""
        if shape not in self._similarities:
            shared, others = sum(map(self._counts.__getitem__, shape)), self._total
            if shape in self._members and self._total > 1:
                # A record is not compared with itself.
                shared -= len(shape)
                others -= 1
            self._similarities[shape] = min(1.0, 2 * (shared / others) / (len(shape) + self._mean_size))
        return self._similarities[shape]

    def completeness(self, shape: Shape) -> float:
        """How much it has of what most records have. What it has besides does not count against it."""
        return len(self._core & shape) / len(self._core) if self._core else 0.0


class Shapes:
    """The shapes of one page's records, of three kinds."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._shapes: dict[SiblingSpan, Shape] = {}

    def of(self, span: SiblingSpan) -> Shape:
        """The paths and signatures of the record's parts, and the paths that it has more than once."""
        if span not in self._shapes:
            start = span.first.start
            end = min(span.last.end, start + _PARTS_COMPARED)
            paths = Counter(self.outline.paths[start:end])
            repeated = (~path for path, count in paths.items() if count > 1)
            self._shapes[span] = frozenset([*paths, *repeated, *self.outline.signatures[start:end]])
        return self._shapes[span]

    def relative(self, top: Part) -> Shape:
        """The paths from an element to its parts, which do not depend on where the element is."""
        paths = {top.parent: 0}
        for part in self._parts_of(top):
            above = paths[part.parent]
            paths[part] = above if part.is_emphasis else hash((above, part.tag, part.classes[:1]))
        del paths[top.parent]
        return frozenset(paths.values())

    def by_classes(self, top: Part) -> Shape:
        """The tags and classes inside an element, however they are nested."""
        inner = self._parts_of(top)[1:]
        return frozenset(hash((part.tag, part.classes[:1])) for part in inner if part.tag != TEXT)

    def _parts_of(self, top: Part) -> list[Part]:
        return self.outline.parts[top.start : min(top.end, top.start + _PARTS_COMPARED)]


def without_outliers(spans: list[SiblingSpan], shapes: Shapes) -> list[SiblingSpan]:
    """Headings, pagers and advertisements share a record's tag, but lack what records have."""
    template = RecordTemplate([shapes.of(span) for span in sampled(spans)])
    usual = statistics.median(template.similarity(shapes.of(span)) for span in spans)

    def is_outlier(span: SiblingSpan, limits: tuple[float, float, float]) -> bool:
        least, least_if_incomplete, least_completeness = limits
        shape = shapes.of(span)
        is_incomplete = template.completeness(shape) < least_completeness
        return template.similarity(shape) < usual * (least_if_incomplete if is_incomplete else least)

    kept = [span for span in spans if not is_outlier(span, weights.OUTLIER_LIMITS_WITHIN)]
    unlinked = _few_without_links(kept)

    def is_outlier_at_an_end(span: SiblingSpan) -> bool:
        if span in unlinked:
            return is_outlier(span, weights.OUTLIER_LIMITS_WITHOUT_A_LINK)
        return is_outlier(span, weights.OUTLIER_LIMITS_AT_AN_END)

    start, end = 0, len(kept)
    while start < min(end, weights.END_ROWS) and is_outlier_at_an_end(kept[start]):
        start += 1
    while end > max(start, len(kept) - weights.END_ROWS) and is_outlier_at_an_end(kept[end - 1]):
        end -= 1
    return kept[start:end]


def _few_without_links(spans: Sequence[SiblingSpan]) -> set[SiblingSpan]:
    """The records that have no link, if they are the exception."""
    unlinked = {span for span in spans if not span.has_link}
    most = min(weights.END_ROWS, len(spans) * weights.MOST_UNLINKED_SHARE)
    return unlinked if len(unlinked) <= most else set()


def with_similar_neighbours(spans: list[SiblingSpan], shapes: Shapes) -> list[SiblingSpan]:
    """Adds the similar elements among the records, or right beside them, that no repeat took in.

    Examples are indented results, featured cards, and records after a tag that was never closed.
    """
    tag = spans[0].first.tag
    if tag == TEXT or not all(span.is_one_part and span.first.tag == tag for span in spans):
        return spans
    records = [span.first for span in spans]
    similar = list(_SimilarElements(records, shapes))
    start, end = _widened(records[0].start, records[-1].end, similar, shapes.outline)
    records += [part for part in similar if start <= part.start < end]
    records.sort(key=lambda record: record.start)
    return [SiblingSpan(record, record) for record in records]


def _widened(start: int, end: int, similar: Sequence[Part], outline: Outline) -> tuple[int, int]:
    """A list's range, grown over each similar element that no text separates from it."""
    for part in similar:
        if part.start >= end and not outline.has_text(end, part.start):
            end = part.end
    for part in reversed(similar):
        if part.end <= start and not outline.has_text(part.end, start):
            start = part.start
    return start, end


class _SimilarElements:
    """The page's other elements that are built like the records, or share their class and their parts' classes."""

    def __init__(self, records: Sequence[Part], shapes: Shapes) -> None:
        sample = sampled(records)
        self._shapes = shapes
        self._records = set(records)
        self._tag = records[0].tag
        self._root = shapes.outline.root_of(records[0])
        self._largest = 2 * max(record.end - record.start for record in records)
        self._classes = set.intersection(*(set(record.classes) for record in sample))
        self._by_structure = RecordTemplate(list(map(shapes.relative, sample)))
        self._by_classes = RecordTemplate(list(map(shapes.by_classes, sample)))
        self._ancestors: set[Part] = set()
        for parent in filter(None, {record.parent for record in records}):
            self._ancestors.update(parent.lineage())

    def __iter__(self) -> Iterator[Part]:
        parts, position = self._shapes.outline.parts, self._root.start
        while position < self._root.end:
            part = parts[position]
            if part in self._records:
                position = part.end
            elif part.tag == self._tag and self._is_similar(part):
                yield part
                position = part.end
            else:
                position += 1

    def _is_similar(self, part: Part) -> bool:
        if part in self._ancestors or not part.first_text or part.end - part.start > self._largest:
            return False
        if self._classes.intersection(part.classes):
            completeness = self._by_classes.completeness(self._shapes.by_classes(part))
            if completeness >= weights.JOINING_CLASS_COMPLETENESS:
                return True
        shape = self._shapes.relative(part)
        return (
            self._by_structure.completeness(shape) >= weights.JOINING_COMPLETENESS
            and self._by_structure.similarity(shape) >= weights.JOINING_SIMILARITY
        )
