"""Choosing, of all the places where a value occurs, the one that the user meant.

The values of one record lie close together, and a field looks the same in every record.
"""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

from wndl_scrapy.errors import LearnError
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, TokenKind
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.locate import SpanFinder, TokenSpan
from wndl_scrapy.learn.softmealy.token_table import TokenTable, common_box
from wndl_scrapy.learn.verify import Row, quoted, squash

# How many places of a record's rarest value are tried, and of each other value on either side of it.
_PIVOTS = 12
_NEIGHBOURS = 6
# How many placements of the fullest record are tried as the model for the others.
_MODELS = 6
_LABEL_TOKENS = 2
# Places that repeat a page's content without being it.
_BOILERPLATE = frozenset({"title", "option", "nav", "footer", "noscript"})


@dataclass(frozen=True, slots=True)
class LabelledTokens:
    """An example record, with the place of each value among the tokens."""

    page: int
    spans: Mapping[str, TokenSpan]
    # The fields that it says are null. Those that it leaves out may be anything.
    nulls: frozenset[str]

    @property
    def start(self) -> int:
        return min(span.start for span in self.spans.values())

    @property
    def stop(self) -> int:
        return max(span.stop for span in self.spans.values())

    @property
    def first_field(self) -> str:
        return min(self.spans, key=self.spans.__getitem__)


def spans_of(name: str, records: Sequence[LabelledTokens]) -> list[TokenSpan]:
    """The places of one field's example values."""
    return [record.spans[name] for record in records if name in record.spans]


class Alignment(NamedTuple):
    """A place for every example value."""

    # How well a value fits its place, on average.
    fit: float
    # In page order.
    records: list[LabelledTokens]


class _UnplacedRecord(NamedTuple):
    """An example record, with every place of each of its values."""

    page: int
    # The page and the record's number, for messages.
    where: str
    values: Mapping[str, str | None]
    places: dict[str, list[TokenSpan]]


class _Placement(NamedTuple):
    """A place for every value of one record."""

    fit: float
    spans: dict[str, TokenSpan]


def alignments(
    table: TokenTable, examples: Sequence[Example], avoided: Collection[tuple[str, TokenSpan]] = ()
) -> list[Alignment]:
    """The likely ways to place all the example records, best first. `avoided` places are a field's last resort."""
    return _Aligner(table, _unplaced_records(table, examples), avoided).alignments()


def _unplaced_records(table: TokenTable, examples: Sequence[Example]) -> list[_UnplacedRecord]:
    records = []
    for page, example in enumerate(examples):
        finder = SpanFinder(table, example.page, table.pages[page])
        for number, record in enumerate(example.records, 1):
            where = f"{example.name}: record {number}"
            places = _places(record, finder, where)
            if places:
                records.append(_UnplacedRecord(page, where, record, places))
    if not records:
        raise LearnError("the examples hold no value; give at least one record with one")
    return records


def _places(record: Row, finder: SpanFinder, where: str) -> dict[str, list[TokenSpan]]:
    places = {}
    for name, value in record.items():
        if value is None or not squash(value):
            continue
        places[name] = finder.spans(value)
        if not places[name]:
            fault = f"{where}: {quoted(name)} = {quoted(value)}"
            if finder.splits_a_token(value):
                raise LearnError(f"{fault} begins or ends inside a word or a number; give the whole of it")
            raise LearnError(f"{fault} is not on the page; copy it as the page shows it")
    return places


class _Aligner:
    def __init__(
        self, table: TokenTable, records: list[_UnplacedRecord], avoided: Collection[tuple[str, TokenSpan]]
    ) -> None:
        self._table, self._records, self._avoided = table, records, avoided
        self._known_features: dict[TokenSpan, tuple[Hashable, ...]] = {}
        self._merits: dict[tuple[str, TokenSpan], float] = {}
        self._value_counts = Counter(chain.from_iterable(record.places for record in records))
        self._support = self._count_features()
        self._equal_fields = self._find_equal_fields()
        self._first_failure: _UnplacedRecord | None = None
        is_list = len(records) > len({record.page for record in records})
        self._distance_weight = 1.0 if is_list else weights.DISTANCE_SHARE_FOR_LONE_RECORD

    def _count_features(self) -> dict[str, Counter[Hashable]]:
        """For each field, how many records have a place with each feature."""
        support: dict[str, Counter[Hashable]] = {}
        # Records with equal values share one list of places.
        by_list: dict[int, set[Hashable]] = {}
        for record in self._records:
            for name, spans in record.places.items():
                if id(spans) not in by_list:
                    by_list[id(spans)] = set(chain.from_iterable(map(self._features, spans)))
                support.setdefault(name, Counter()).update(by_list[id(spans)])
        return support

    def _find_equal_fields(self) -> list[list[str]]:
        """The groups of fields that are equal in every example. Only the user's order tells them apart."""
        by_values: dict[tuple[str | None, ...], list[str]] = {}
        for name in self._value_counts:
            values = tuple(record.values.get(name) for record in self._records)
            by_values.setdefault(values, []).append(name)
        return [names for names in by_values.values() if len(names) > 1]

    def alignments(self) -> list[Alignment]:
        fullest = max(self._records, key=lambda record: len(record.places))
        models = sorted(self._placements(fullest, {}, []), key=lambda placement: -placement.fit)[:_MODELS]
        found: list[Alignment] = []
        for _, model in models:
            # An early record may take a place that a later one cannot do without.
            alignment = self._aligned(self._records, model) or self._aligned(self._records[::-1], model)
            if alignment and all(alignment.records != other.records for other in found):
                found.append(alignment)
        if not found:
            raise LearnError(self._clash(self._first_failure or fullest))
        return sorted(found, key=lambda alignment: -alignment.fit)

    def _aligned(self, records: list[_UnplacedRecord], model: Mapping[str, TokenSpan]) -> Alignment | None:
        """Places the records one after another, each as much like the model as it can be."""
        total, placed = 0.0, list[LabelledTokens]()
        taken: list[tuple[int, int]] = []
        for record in records:
            placements = self._placements(record, model, taken)
            if not placements:
                self._first_failure = self._first_failure or record
                return None
            fit, spans = max(placements, key=lambda placement: placement.fit)
            for names in self._equal_fields:
                if spans.keys() >= set(names):
                    spans |= zip(names, sorted(spans[name] for name in names), strict=True)
            placed.append(LabelledTokens(record.page, spans, frozenset(record.values.keys() - spans.keys())))
            insort(taken, (placed[-1].start, placed[-1].stop))
            total += fit
        return Alignment(total / self._value_counts.total(), sorted(placed, key=lambda record: record.start))

    def _clash(self, record: _UnplacedRecord) -> str:
        """The message for a record that cannot be placed."""
        names = sorted(record.places, key=lambda name: len(record.places[name]))
        name, other = names[0], "another record"
        for first in names:
            for second in names[: names.index(first)]:
                if all(a.clashes(b) for a, b in product(record.places[first], record.places[second])):
                    name, other = first, quoted(second)
        return (
            f"{record.where}: {quoted(name)} = {quoted(record.values[name])} has no place on the page apart from "
            f"{other}; SoftMealy reads each token once, so give values that do not overlap, or use selectors"
        )

    def _placements(
        self, record: _UnplacedRecord, model: Mapping[str, TokenSpan], taken: list[tuple[int, int]]
    ) -> list[_Placement]:
        """Ways to place one record outside the `taken` stretches, each around a place of its rarest value."""
        names = sorted(record.places, key=lambda name: len(record.places[name]))
        pivots = [span for span in record.places[names[0]] if not _overlaps(taken, span.start, span.stop)]
        pivots.sort(key=lambda span: -self._fit(names[0], span, model))
        placements = [self._around(pivot, names, record, model, taken) for pivot in pivots[:_PIVOTS]]
        return list(filter(None, placements))

    def _around(
        self,
        pivot: TokenSpan,
        names: list[str],
        record: _UnplacedRecord,
        model: Mapping[str, TokenSpan],
        taken: list[tuple[int, int]],
    ) -> _Placement | None:
        """With the first of the fields at the pivot, each other field takes the best free place near it."""
        pivot_name, *others = names
        spans, total = {pivot_name: pivot}, self._fit(pivot_name, pivot, model)
        for name in others:
            is_after, order_cost = _expected_order(name, pivot_name, record, model)
            scored = []
            for span in _free_neighbours(record.places[name], pivot, spans.values(), taken):
                score = self._fit(name, span, model) - self._distance_weight * self._distance(pivot, span)
                if (span > pivot) != is_after:
                    score -= order_cost * self._distance_weight
                scored.append((score, span))
            if not scored:
                return None
            score, spans[name] = max(scored, key=lambda pair: pair[0])
            total += score
        return _Placement(total + weights.AT_END_OF_PAGES * pivot.start / len(self._table.tokens), spans)

    def _distance(self, pivot: TokenSpan, span: TokenSpan) -> float:
        table = self._table
        box = table.boxes[pivot.start]
        levels = box.depth - common_box([box, table.boxes[span.start]]).depth
        lines = abs(table.line_of(pivot.start) - table.line_of(span.start))
        if lines and box is table.boxes[span.start]:
            levels = weights.LEVELS_FOR_ANOTHER_LINE
        log_tokens = math.log2(1 + max(0, span.start - pivot.stop, pivot.start - span.stop))
        return (
            weights.PER_LEVEL_APART * min(levels, weights.MOST_LEVELS_APART)
            + weights.PER_LOG_LINES_APART * math.log2(1 + lines)
            + weights.PER_LOG_NEAR_TOKENS_APART * min(log_tokens, weights.MOST_LOG_NEAR_TOKENS)
            + weights.PER_LOG_TOKENS_APART * log_tokens
        )

    def _fit(self, name: str, span: TokenSpan, model: Mapping[str, TokenSpan]) -> float:
        """How well a place suits a field, by the other records' places and by the model's."""
        if (name, span) not in self._merits:
            support = sum(self._support[name][feature] for feature in self._features(span))
            merit = weights.SHARED_FEATURE * support / self._value_counts[name] + self._prominence(span)
            if (name, span) in self._avoided:
                merit += weights.AVOIDED_PLACE
            self._merits[name, span] = merit
        shared = set(self._features(span)) & set(self._features(model[name])) if name in model else ()
        return self._merits[name, span] + weights.FEATURE_OF_MODEL * len(shared)

    def _prominence(self, span: TokenSpan) -> float:
        """How much a place looks like a value of its own, as opposed to a mention of one."""
        if span.attribute:
            return weights.IN_ATTRIBUTE
        table = self._table
        tags = {ancestor.tag for ancestor in table.boxes[span.start].lineage()}
        edges = self._edge(span.start - 1, -1), self._edge(span.stop, 1)
        prominence = weights.BORDERED_BY_TAG * edges.count("tag")
        if "h1" in tags:
            prominence += weights.IN_MAIN_HEADING
        if any(table.tokens[n].kind in TEXTS - {TokenKind.PUNCTUATION} for n in (span.start - 1, span.stop)):
            prominence += weights.TOUCHES_A_WORD
        if table.line_of(span.start) != table.line_of(span.stop - 1):
            prominence += weights.SPANS_LINES
        if tags & _BOILERPLATE:
            prominence += weights.IN_BOILERPLATE
        return prominence

    def _features(self, span: TokenSpan) -> tuple[Hashable, ...]:
        """What a field's places may share: the path, the element, the edges and the words before it."""
        if span not in self._known_features:
            box = self._table.boxes[span.start]
            place = box.path, span.attribute
            cell = next((ancestor.rank for ancestor in box.lineage() if ancestor.tag == "td"), None)
            edges = () if span.attribute else (self._edge(span.start - 1, -1), self._edge(span.stop, 1))
            texts = self._table.texts
            following = bisect_left(texts, span.start)
            label = tuple(
                self._table.tokens[n].key for n in texts[max(0, following - _LABEL_TOKENS) : following]
            )
            self._known_features[span] = (
                place,
                (box.tag, box.classes, cell, span.attribute),
                (span.attribute, *edges),
                label,
            )
        return self._known_features[span]

    def _edge(self, index: int, step: int) -> str:
        """What borders a value on one side."""
        tokens = self._table.tokens
        while tokens[index].kind in BLANKS and not self._table.ends_line(index) and index:
            index += step
        token = tokens[index]
        if token.kind in TAGS or token.kind not in TEXTS:
            return "tag"
        return token.key if token.kind is TokenKind.PUNCTUATION else "word"


def _expected_order(
    name: str, pivot_name: str, record: _UnplacedRecord, model: Mapping[str, TokenSpan]
) -> tuple[bool, float]:
    """Whether a field should follow the pivot's, and what it costs if it does not."""
    if name in model and pivot_name in model:
        return model[name].start > model[pivot_name].start, weights.NOT_IN_MODEL_ORDER
    given = list(record.values)
    return given.index(name) > given.index(pivot_name), weights.NOT_IN_GIVEN_ORDER


def _free_neighbours(
    places: list[TokenSpan], pivot: TokenSpan, own: Collection[TokenSpan], taken: list[tuple[int, int]]
) -> Iterator[TokenSpan]:
    """The places near the pivot that clash with none of the record's `own`, and span no other record."""
    middle = bisect_left(places, pivot)
    for span in places[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]:
        start, stop = min(span.start, pivot.start), max(span.stop, pivot.stop)
        if not any(map(span.clashes, own)) and not _overlaps(taken, start, stop):
            yield span


def _overlaps(taken: list[tuple[int, int]], start: int, stop: int) -> bool:
    following = bisect_left(taken, (stop, 0))
    return following > 0 and taken[following - 1][1] > start
