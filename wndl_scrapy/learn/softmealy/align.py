"""Choosing, of all the places where a value occurs, the one that the user meant.

The values of one record lie close together, and a field looks the same in every record.
"""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, TEXTS, TokenKind
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.softmealy.locate import Finder, TokenSpan
from wndl_scrapy.learn.softmealy.token_table import TokenTable, common_box
from wndl_scrapy.learn.verify import quoted, squash

# How many places of a record's rarest value are tried, and of each other value on either side of it.
_PIVOTS = 12
_NEIGHBOURS = 6
_MODELS = 6
# Places that repeat a page's content without being it.
_ASIDE = frozenset({"title", "option", "nav", "footer", "noscript"})


@dataclass(frozen=True, slots=True)
class LabelledTokens:
    """An example record, placed on the sheet."""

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


class Placing(NamedTuple):
    # For each value, on average.
    fit: float
    # In page order.
    records: list[LabelledTokens]


class _Wanted(NamedTuple):
    """An example record, with every place of each of its values."""

    page: int
    where: str
    values: Mapping[str, str | None]
    places: dict[str, list[TokenSpan]]


def alignments(
    sheet: TokenTable, examples: Sequence[Example], shunned: Collection[tuple[str, TokenSpan]] = ()
) -> list[Placing]:
    """The likely ways to place all the example records, best first. `shunned` places are a field's last resort."""
    return _Aligner(sheet, _wanted(sheet, examples), shunned).alignments()


def _wanted(sheet: TokenTable, examples: Sequence[Example]) -> list[_Wanted]:
    records = []
    for page, example in enumerate(examples):
        finder = Finder(sheet, example.page, sheet.pages[page])
        for number, record in enumerate(example.records, 1):
            where = f"{example.name}: record {number}"
            places = {name: finder.spans(v) for name, v in record.items() if v is not None and squash(v)}
            for name, spans in places.items():
                if spans:
                    continue
                fault = f"{where}: {quoted(name)} = {quoted(record[name])}"
                if finder.splits_a_token(record[name] or ""):
                    raise LearnError(
                        f"{fault} begins or ends inside a word or a number; give the whole of it"
                    )
                raise LearnError(f"{fault} is not on the page; copy it as the page shows it")
            if places:
                records.append(_Wanted(page, where, record, places))
    if not records:
        raise LearnError("the examples hold no value; give at least one record with one")
    return records


class _Aligner:
    def __init__(
        self, sheet: TokenTable, records: list[_Wanted], shunned: Collection[tuple[str, TokenSpan]]
    ) -> None:
        self._sheet, self._records, self._shunned = sheet, records, shunned
        self._looks: dict[TokenSpan, tuple[Hashable, ...]] = {}
        self._merits: dict[tuple[str, TokenSpan], float] = {}
        # For each field, how many records have a place with each feature.
        self._support: dict[str, Counter[Hashable]] = {}
        self._givers = Counter(name for record in records for name in record.places)
        features: dict[int, set[Hashable]] = {}
        for record in records:
            for name, spans in record.places.items():
                # Records with equal values share one list.
                if id(spans) not in features:
                    features[id(spans)] = {feature for span in spans for feature in self._look(span)}
                self._support.setdefault(name, Counter()).update(features[id(spans)])
        columns: dict[tuple[str | None, ...], list[str]] = {}
        for name in self._givers:
            columns.setdefault(tuple(record.values.get(name) for record in records), []).append(name)
        # Only the order in which they were given tells apart fields that are equal in every example.
        self._twins = [names for names in columns.values() if len(names) > 1]
        self._unplaced: _Wanted | None = None
        # A page's only record may be spread all over it.
        self._closeness = 1.0 if len(records) > len({record.page for record in records}) else 0.25

    def alignments(self) -> list[Placing]:
        fullest = max(self._records, key=lambda record: len(record.places))
        models = sorted(self._placings(fullest, {}, []), key=lambda placing: -placing[0])[:_MODELS]
        found: list[Placing] = []

        for _, model in models:
            # An early record may take a place that a later one cannot do without.
            placing = self._placed(self._records, model) or self._placed(self._records[::-1], model)
            if placing and all(placing.records != other.records for other in found):
                found.append(placing)
        if not found:
            raise LearnError(self._clash(self._unplaced or fullest))
        return sorted(found, key=lambda placing: -placing.fit)

    def _placed(self, records: list[_Wanted], model: Mapping[str, TokenSpan]) -> Placing | None:
        total, placed = 0.0, list[LabelledTokens]()
        taken: list[tuple[int, int]] = []
        for record in records:
            best = max(self._placings(record, model, taken), key=lambda placing: placing[0], default=None)
            if best is None:
                self._unplaced = self._unplaced or record
                return None
            fit, spans = best
            for twins in self._twins:
                if spans.keys() >= set(twins):
                    spans |= zip(twins, sorted(spans[name] for name in twins), strict=True)
            placed.append(LabelledTokens(record.page, spans, frozenset(record.values.keys() - spans.keys())))
            insort(taken, (placed[-1].start, placed[-1].stop))
            total += fit
        return Placing(total / self._givers.total(), sorted(placed, key=lambda labelled: labelled.start))

    def _clash(self, record: _Wanted) -> str:
        names = sorted(record.places, key=lambda name: len(record.places[name]))
        name, other = names[0], "another record"
        for first in names:
            for second in names[: names.index(first)]:
                if all(a.clashes(b) for a in record.places[first] for b in record.places[second]):
                    name, other = first, quoted(second)
        return (
            f"{record.where}: {quoted(name)} = {quoted(record.values[name])} has no place on the page apart from "
            f"{other}; SoftMealy reads each token once, so give values that do not overlap, or use selectors"
        )

    def _placings(
        self, record: _Wanted, model: Mapping[str, TokenSpan], taken: list[tuple[int, int]]
    ) -> list[tuple[float, dict[str, TokenSpan]]]:
        """Ways to place one record outside the `taken` stretches, and how well each follows a model record."""
        lead, *others = sorted(record.places, key=lambda name: len(record.places[name]))
        free = [span for span in record.places[lead] if not _overlaps(taken, span.start, span.stop)]
        order = list(record.values)
        placings = []
        for pivot in sorted(free, key=lambda span: -self._fit(lead, span, model))[:_PIVOTS]:
            spans, total = {lead: pivot}, self._fit(lead, pivot, model)
            for name in others:
                places = record.places[name]
                middle = bisect_left(places, pivot)
                offset = model[name].start - model[lead].start if name in model and lead in model else None
                is_after = order.index(name) > order.index(lead) if offset is None else offset > 0
                scored = [
                    (
                        self._fit(name, span, model)
                        - self._closeness * self._distance(pivot, span)
                        - (0.5 if offset is None else 1.5) * self._closeness * ((span > pivot) != is_after),
                        span,
                    )
                    for span in places[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
                    if not any(map(span.clashes, spans.values()))
                    and not _overlaps(taken, min(span.start, pivot.start), max(span.stop, pivot.stop))
                ]
                if not scored:
                    break
                score, spans[name] = max(scored, key=lambda pair: pair[0])
                total += score
            else:
                # Users mostly give the first records, so of two equal places the earlier wins.
                placings.append((total - 0.01 * pivot.start / len(self._sheet.tokens), spans))
        return placings

    def _distance(self, pivot: TokenSpan, span: TokenSpan) -> float:
        sheet = self._sheet
        box = sheet.boxes[pivot.start]
        climb = box.depth - common_box([box, sheet.boxes[span.start]]).depth
        lines = abs(sheet.line_of(pivot.start) - sheet.line_of(span.start))
        if lines and box is sheet.boxes[span.start]:
            # With no element to go by, a line is the best sign of a record.
            climb = 5
        gap = math.log2(1 + max(0, span.start - pivot.stop, pivot.start - span.stop))
        return 0.4 * min(climb, 8) + 0.4 * math.log2(1 + lines) + 0.4 * min(gap, 3) + 0.05 * gap

    def _fit(self, name: str, span: TokenSpan, model: Mapping[str, TokenSpan]) -> float:
        if (name, span) not in self._merits:
            support = sum(self._support[name][feature] for feature in self._look(span))
            self._merits[name, span] = (
                1.5 * support / self._givers[name]
                + self._standing(span)
                - 10 * ((name, span) in self._shunned)
            )
        shared = set(self._look(span)) & set(self._look(model[name])) if name in model else ()
        return self._merits[name, span] + 0.5 * len(shared)

    def _standing(self, span: TokenSpan) -> float:
        """How much a place looks like a value of its own, as opposed to a mention of one."""
        box = self._sheet.boxes[span.start]
        if span.attribute:
            return -1.5
        tags = {ancestor.tag for ancestor in box.lineage()}
        edges = self._edge(span.start - 1, -1), self._edge(span.stop, 1)
        is_glued = any(
            self._sheet.tokens[n].kind in TEXTS - {TokenKind.PUNCTUATION} for n in (span.start - 1, span.stop)
        )
        is_split = self._sheet.line_of(span.start) != self._sheet.line_of(span.stop - 1)
        whole = 0.6 * edges.count("tag") + 0.6 * ("h1" in tags)
        return whole - is_glued - 0.5 * is_split - 1.5 * bool(tags & _ASIDE)

    def _look(self, span: TokenSpan) -> tuple[Hashable, ...]:
        if span not in self._looks:
            box = self._sheet.boxes[span.start]
            place = box.path, span.attribute
            cell = next((ancestor.rank for ancestor in box.lineage() if ancestor.tag == "td"), None)
            edges = () if span.attribute else (self._edge(span.start - 1, -1), self._edge(span.stop, 1))
            texts = self._sheet.texts
            following = bisect_left(texts, span.start)
            label = tuple(self._sheet.tokens[n].key for n in texts[max(0, following - 2) : following])
            self._looks[span] = (
                place,
                (box.tag, box.classes, cell, span.attribute),
                (span.attribute, *edges),
                label,
            )
        return self._looks[span]

    def _edge(self, index: int, step: int) -> str:
        """What borders a value on one side."""
        tokens = self._sheet.tokens
        while tokens[index].kind in BLANKS and not self._sheet.ends_line(index) and index:
            index += step
        token = tokens[index]
        if token.kind in TAGS or token.kind not in TEXTS:
            return "tag"
        return token.key if token.kind is TokenKind.PUNCTUATION else "word"


def _overlaps(taken: list[tuple[int, int]], start: int, stop: int) -> bool:
    following = bisect_left(taken, (stop, 0))
    return following > 0 and taken[following - 1][1] > start
