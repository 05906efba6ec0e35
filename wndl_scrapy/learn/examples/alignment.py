"""Guesses at which element stands for each example record.

One field serves as the key. Its value is looked up for the first record, and the other records' are matched to
that place by their tags. The record elements are then among the ancestors of those places.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.selectors.page_index import (
    Occurrence,
    PageIndex,
    element_of,
    elements_up,
    first_element,
    holds,
)
from wndl_scrapy.learn.verify import Row
from wndl_scrapy.web.dom import Element, Text

_MOST_KEY_FIELDS = 3
_MOST_SEEDS = 3
_MOST_PLACES = 60
_MOST_LEVELS = 4
_MOST_GUESSES = 8

# One element for each example record.
_Level: TypeAlias = tuple[Element, ...]


@dataclass(frozen=True, slots=True)
class LabelledRecord:
    """An example record and its page."""

    index: PageIndex
    values: Row

    @property
    def is_shown(self) -> bool:
        """Whether the markup has all its values. Those of a page's one record may be in structured data alone."""
        return all(self.index.occurrences(value) for value in self.values.values() if value)


class _KeyPlace(NamedTuple):
    """Where a record's key value may be. It costs more the farther the record's other values are from there."""

    occurrence: Occurrence
    cost: float


def record_elements(records: Sequence[LabelledRecord]) -> list[tuple[_Level, float]]:
    """The guesses, best first, each with how much more it costs than the best.

    An element holds its record, or is one of the siblings that the record consists of.
    """
    guesses: dict[_Level, float] = {}
    for keys in _keys(records):
        places = [_key_places(record, key) for record, key in zip(records, keys, strict=True)]
        for seed in _seeds(places[0], records[0].index):
            chosen = _aligned(seed, places, records)
            if chosen is None:
                continue
            doubt = sum(place.cost for place in chosen) / len(chosen)
            for level, cost in _ranked_levels([place.occurrence.node for place in chosen], records):
                guesses[level] = min(cost + doubt, guesses.get(level, math.inf))
    ranked = sorted(guesses, key=guesses.__getitem__)[:_MOST_GUESSES]
    return [(level, guesses[level] - guesses[ranked[0]]) for level in ranked]


def _keys(records: Sequence[LabelledRecord]) -> Iterator[list[str]]:
    """Choices of a key for each record. The best is a field that all have, and whose values are rare on the page."""
    shared = [name for name in records[0].values if all(record.values.get(name) for record in records)]
    shared.sort(key=lambda name: sum(_commonness(record, name) for record in records))
    for name in shared[:_MOST_KEY_FIELDS]:
        yield [name] * len(records)
    if not shared:
        yield list(map(_rarest_field, records))


def _rarest_field(record: LabelledRecord) -> str:
    given = [name for name, value in record.values.items() if value]
    return min(given, key=lambda name: _commonness(record, name))


def _commonness(record: LabelledRecord, name: str) -> float:
    occurrences = record.index.occurrences(record.values[name] or "")
    least_cost = min(occurrence.cost for occurrence in occurrences)
    return math.log1p(len(occurrences)) + least_cost / weights.KEY_COST_DIVISOR


def _key_places(record: LabelledRecord, key: str) -> list[_KeyPlace]:
    index = record.index
    other_starts = []
    for name, value in record.values.items():
        if value and name != key:
            other_starts.append(
                sorted(occurrence.start for occurrence in _plainest(index.occurrences(value)))
            )
    places = []
    for occurrence in index.occurrences(record.values[key] or ""):
        distances = [_texts_to_nearest(occurrence.start, starts, index) for starts in other_starts]
        places.append(_KeyPlace(occurrence, occurrence.cost + sum(map(math.log1p, distances))))
    best = sorted(places, key=lambda place: place.cost)[:_MOST_PLACES]
    # `doubt` is slow, so it replaces the plain cost only in the best.
    return [
        _KeyPlace(occurrence, cost - occurrence.cost + index.doubt(occurrence)) for occurrence, cost in best
    ]


def _texts_to_nearest(offset: int, starts: list[int], index: PageIndex) -> int:
    at = bisect_left(starts, offset)
    return min(index.texts_between(offset, start) for start in starts[max(0, at - 1) : at + 1])


def _plainest(occurrences: list[Occurrence]) -> list[Occurrence]:
    limit = min(occurrence.cost for occurrence in occurrences) + weights.PLAIN_OCCURRENCE_MARGIN
    return [occurrence for occurrence in occurrences if occurrence.cost < limit]


def _seeds(places: list[_KeyPlace], index: PageIndex) -> list[_KeyPlace]:
    """The best place in each of a few different parts of the page."""
    seeds: dict[int, _KeyPlace] = {}
    for place in sorted(places, key=lambda place: place.cost):
        seeds.setdefault(index.lineage(element_of(place.occurrence.node)), place)
    return list(seeds.values())[:_MOST_SEEDS]


def _aligned(
    seed: _KeyPlace, places: list[list[_KeyPlace]], records: Sequence[LabelledRecord]
) -> list[_KeyPlace] | None:
    """The seed, and for each other record the unused place that is most like it."""
    seed_tags = _tags_around(seed.occurrence)
    chosen = [seed]
    for number in range(1, len(records)):
        used = {(place.occurrence.node, place.occurrence.start) for place in chosen}
        is_on_same_page = records[number - 1].index is records[number].index
        previous_start = chosen[-1].occurrence.start if is_on_same_page else 0
        options = []
        for occurrence, cost in places[number]:
            if (occurrence.node, occurrence.start) in used:
                continue
            differences = len(seed_tags ^ _tags_around(occurrence))
            cost += weights.DIFFERENT_TAGS * differences**weights.DIFFERENT_TAGS_EXPONENT
            if occurrence.start < previous_start:
                cost += weights.OUT_OF_ORDER
            options.append(_KeyPlace(occurrence, cost))
        if not options:
            return None
        chosen.append(min(options, key=lambda place: (place.cost, place.occurrence.start)))
    return chosen


def _tags_around(occurrence: Occurrence) -> frozenset[tuple[int, str]]:
    """The attribute and the tags that hold a value, each with its height above it."""
    tags = [occurrence.attribute or "", *(element.tag for element in elements_up(occurrence.node))]
    return frozenset(enumerate(tags))


def _ranked_levels(
    key_nodes: list[Element | Text], records: Sequence[LabelledRecord]
) -> Iterator[tuple[_Level, float]]:
    """The levels that hold most of their records' values, with their costs."""
    lacking = {
        level: sum(map(_values_outside, level, records)) / len(records) for level in _levels(key_nodes)
    }
    least = min(lacking.values(), default=0)
    fullest = [level for level in lacking if lacking[level] == least]
    others = [level for level in lacking if lacking[level] != least]
    if least:
        # A record of several siblings is best reached from the outermost element, and a whole one from the innermost.
        fullest.reverse()
    for number, level in enumerate(fullest[:_MOST_LEVELS]):
        yield level, least + weights.PER_LEVEL_OF_RECORD * number
    if others and _are_on_different_pages(records):
        # With no second example beside it, the element that holds all of a record's values may be the whole list.
        yield others[-1], weights.LEVEL_LACKING_VALUES


def _are_on_different_pages(records: Sequence[LabelledRecord]) -> bool:
    return len({record.index for record in records}) == len(records)


def _levels(key_nodes: list[Element | Text]) -> Iterator[_Level]:
    """The ancestors of the key values that hold no other example, from the innermost."""
    chains = [_own_ancestors(node, key_nodes) for node in key_nodes]
    if not all(chains):
        yield from _separators(key_nodes)
        return
    shortest = min(chains, key=len)
    for model in shortest:
        height = len(elements_up(shortest[0], model))
        counterparts = [_counterpart(model, height, chain) for chain in chains]
        if all(counterparts):
            yield tuple(filter(None, counterparts))
    yield tuple(chain[-1] for chain in chains)


def _own_ancestors(node: Element | Text, key_nodes: list[Element | Text]) -> list[Element]:
    own = []
    for element in elements_up(node):
        if element.tag not in ("html", "body") and sum(holds(element, key) for key in key_nodes) == 1:
            own.append(element)
    return own


def _counterpart(model: Element, height: int, chain: list[Element]) -> Element | None:
    """The element among another record's ancestors that corresponds to the model."""
    depth = len(elements_up(model))
    heights = [n for n, element in enumerate(chain) if element.tag == model.tag]
    if not heights:
        return None
    return chain[min(heights, key=lambda n: (len(elements_up(chain[n])) != depth, abs(n - height)))]


def _separators(nodes: list[Element | Text]) -> Iterator[_Level]:
    """Records that are bare texts can be reached from the `<br>` or the bullet next to each."""
    following = [first_element(node.next_siblings) for node in nodes]
    preceding = [first_element(node.previous_siblings) for node in nodes]
    for found in (following, preceding):
        elements = tuple(filter(None, found))
        if len(set(elements)) == len(nodes):
            yield elements


def _values_outside(element: Element, record: LabelledRecord) -> int:
    return sum(not _holds_value(element, value, record.index) for value in record.values.values() if value)


def _holds_value(element: Element, value: str, index: PageIndex) -> bool:
    start, end = index.extents[element][:2]
    occurrences = _plainest(index.occurrences(value))
    return any(start <= each.start <= end and holds(element, each.node) for each in occurrences)
