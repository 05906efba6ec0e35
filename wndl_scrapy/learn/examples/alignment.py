"""Guesses at which element stands for each example record."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex, element_of, elements_up, holds
from wndl_scrapy.learn.verify import Row
from wndl_scrapy.web.dom import Element, Text

_KEY_FIELDS = 3
_SEEDS = 3
_SIGHTINGS = 60
_LEVELS = 4
_GUESSES = 8


@dataclass(frozen=True, slots=True)
class LabelledRecord:
    """An example record and its page."""

    index: PageIndex
    values: Row


class _Place(NamedTuple):
    """Where a record's key value may be, and how far its other values are from there."""

    sighting: Occurrence
    cost: float


def record_elements(records: Sequence[LabelledRecord]) -> list[tuple[tuple[Element, ...], float]]:
    """Best first. An element holds its record, or is one of the siblings that the record consists of."""
    guesses: dict[tuple[Element, ...], float] = {}
    for keys in _keys(records):
        places = [_places(record, key) for record, key in zip(records, keys, strict=True)]
        for seed in _seeds(places[0], records[0].index):
            chosen = _aligned(seed, places, records)
            if chosen is None:
                continue
            sightings = [place.sighting for place in chosen]
            doubt = sum(place.cost for place in chosen) / len(chosen)
            for elements, cost in _levels(sightings, records):
                guesses[elements] = min(cost + doubt, guesses.get(elements, math.inf))
    ranked = sorted(guesses, key=lambda elements: guesses[elements])[:_GUESSES]
    return [(elements, guesses[elements] - guesses[ranked[0]]) for elements in ranked]


def _keys(records: Sequence[LabelledRecord]) -> Iterator[list[str]]:
    """For each record, the field to find it by: one that all have, and that is rare on the page."""

    def commonness(name: str, among: Sequence[LabelledRecord]) -> float:
        found = (record.index.sightings(record.values[name] or "") for record in among)
        return sum(math.log1p(len(places)) + min(place.cost for place in places) / 3 for places in found)

    shared = [name for name in records[0].values if all(record.values.get(name) for record in records)]
    for name in sorted(shared, key=lambda name: commonness(name, records))[:_KEY_FIELDS]:
        yield [name] * len(records)
    if not shared:
        yield [min(filter(r.values.get, r.values), key=lambda name: commonness(name, [r])) for r in records]


def _places(record: LabelledRecord, key: str) -> list[_Place]:
    index = record.index
    others = [
        sorted(sighting.start for sighting in _plainest(index.sightings(value)))
        for name, value in record.values.items()
        if value and name != key
    ]

    def distance(offset: int, starts: list[int]) -> int:
        at = bisect_left(starts, offset)
        return min(index.texts_between(offset, start) for start in starts[max(0, at - 1) : at + 1])

    places = [
        _Place(s, s.cost + sum(math.log1p(distance(s.start, starts)) for starts in others))
        for s in index.sightings(record.values[key] or "")
    ]
    best = sorted(places, key=lambda place: place.cost)[:_SIGHTINGS]
    return [_Place(s, cost - s.cost + index.doubt(s)) for s, cost in best]


def _plainest(sightings: list[Occurrence]) -> list[Occurrence]:
    least = min(sighting.cost for sighting in sightings)
    return [sighting for sighting in sightings if sighting.cost < least + 2]


def _seeds(places: list[_Place], index: PageIndex) -> list[_Place]:
    """The best place in each of a few different parts of the page."""
    seeds: dict[int, _Place] = {}
    for place in sorted(places, key=lambda place: place.cost):
        seeds.setdefault(index.lineage(element_of(place.sighting.node)), place)
    return list(seeds.values())[:_SEEDS]


def _aligned(
    seed: _Place, places: list[list[_Place]], records: Sequence[LabelledRecord]
) -> list[_Place] | None:
    """For each other record, the unused place that is most like the seed's."""
    model = _outline(seed.sighting)
    chosen = [seed]
    for number, (options, record) in enumerate(zip(places[1:], records[1:], strict=True), 1):
        used = {(place.sighting.node, place.sighting.start) for place in chosen}
        last = chosen[-1].sighting.start if records[number - 1].index is record.index else 0
        costed = [
            # Users tend to list records in the page's order.
            _Place(s, cost + 0.7 * len(model ^ _outline(s)) ** 0.7 + 0.5 * (s.start < last))
            for s, cost in options
            if (s.node, s.start) not in used
        ]
        if not costed:
            return None
        chosen.append(min(costed, key=lambda place: (place.cost, place.sighting.start)))
    return chosen


def _outline(sighting: Occurrence) -> frozenset[tuple[int, str]]:
    tags = [sighting.attribute or "", *(element.tag for element in elements_up(sighting.node))]
    return frozenset(enumerate(tags))


def _levels(
    sightings: list[Occurrence], records: Sequence[LabelledRecord]
) -> Iterator[tuple[tuple[Element, ...], float]]:
    """The ancestors of the key values that hold no other example, and most of their own values."""
    nodes = [sighting.node for sighting in sightings]
    chains = [
        [
            e
            for e in elements_up(node)
            if e.tag not in ("html", "body") and sum(holds(e, n) for n in nodes) == 1
        ]
        for node in nodes
    ]
    levels: list[tuple[Element, ...]] = []
    for element in min(chains, key=len):
        height = len(elements_up(min(chains, key=len)[0], element))
        counterparts = [_counterpart(element, height, chain) for chain in chains]
        if all(counterparts):
            levels.append(tuple(filter(None, counterparts)))
    if all(chains):
        levels.append(tuple(chain[-1] for chain in chains))
    else:
        levels += _separators(nodes)
    lacking = {level: sum(map(_values_outside, level, records)) / len(records) for level in levels}
    least = min(lacking.values(), default=0)
    fullest = [level for level in lacking if lacking[level] == least]
    # A record of several siblings is reached from the outermost element; a whole one from the innermost.
    for number, level in enumerate((fullest[::-1] if least else fullest)[:_LEVELS]):
        yield level, least + 0.2 * number
    if len({record.index for record in records}) == len(records):
        # With no second example beside it, what holds all its values may be the whole list.
        yield from ((level, 0.3) for level in [level for level in lacking if level not in fullest][-1:])


def _counterpart(model: Element, height: int, chain: list[Element]) -> Element | None:
    """The element in another record's chain that plays the model's part."""
    depth = len(elements_up(model))
    alike = [(n, element) for n, element in enumerate(chain) if element.tag == model.tag]
    best = min(
        alike, key=lambda pair: (len(elements_up(pair[1])) != depth, abs(pair[0] - height)), default=None
    )
    return best[1] if best else None


def _separators(nodes: list[Element | Text]) -> Iterator[tuple[Element, ...]]:
    """Records that are bare texts can be reached from the `<br>` or the bullet next to each."""
    for sides in ([node.next_siblings for node in nodes], [node.previous_siblings for node in nodes]):
        found = [next((node for node in side if isinstance(node, Element)), None) for side in sides]
        elements = tuple(filter(None, found))
        if len(set(elements)) == len(nodes):
            yield elements


def _values_outside(element: Element, record: LabelledRecord) -> int:
    start, end = record.index.extents[element][:2]
    return sum(
        not any(
            start <= s.start <= end and holds(element, s.node)
            for s in _plainest(record.index.sightings(value))
        )
        for value in record.values.values()
        if value
    )
