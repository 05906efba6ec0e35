"""The selectors that one example suggests for a field: from each place that holds its value, every path."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_model import FieldCandidate, FieldExample, FieldScope
from wndl_scrapy.learn.examples.field_sources import in_columns, with_cents
from wndl_scrapy.learn.selectors.labels import Wording, labelled
from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex, element_of, elements_up, fork, holds
from wndl_scrapy.learn.selectors.paths import Path, above, beside, cheapest, inside, nearest, tails
from wndl_scrapy.web.dom import Element, Text

_OCCURRENCES_COMPARED = 50
_MOST_OCCURRENCES = 10
_OCCURRENCES_ON_EACH_SIDE = 2
_CHEAPEST_PATHS = 900
_COSTLIEST_PATHS = 150
_LABELLED_PATHS_IN_SIBLING = 4
# A value may be read from an ancestor this far up, if it adds text to the value no more than twice.
_MOST_LEVELS = 8
_MOST_ENLARGEMENTS = 2
_LINK_IN_A_HEADING = ":is(h1, h2, h3, h4, h5, h6) > a"
_GENERIC_TAGS = frozenset({"div", "span", "p", "dd"})


def likeliest_occurrences(example: FieldExample) -> list[Occurrence]:
    """Those in the record. If none of them is a whole text, the nearest on either side of it follow."""
    index, context = example.scope.index, example.scope.context
    extent = index.extents[context]
    found = index.occurrences(example.value or "")
    own = [each for each in found if extent.start <= each.start <= extent.end and holds(context, each.node)]
    own.sort(key=lambda occurrence: occurrence.cost)
    own = sorted(own[:_OCCURRENCES_COMPARED], key=index.doubt)[:_MOST_OCCURRENCES]
    if not example.scope.is_record or any(occurrence.is_whole for occurrence in own):
        return own
    others = [occurrence for occurrence in found if occurrence not in own]
    return own + _nearest_on_each_side(others, extent.start, extent.end, index)


def _nearest_on_each_side(
    occurrences: list[Occurrence], start: int, end: int, index: PageIndex
) -> list[Occurrence]:
    def remoteness(occurrence: Occurrence) -> float:
        return occurrence.cost + math.log1p(index.texts_between(start, occurrence.start))

    ranked = sorted(occurrences, key=remoteness)
    after = [occurrence for occurrence in ranked if occurrence.start >= end]
    before = [occurrence for occurrence in ranked if occurrence.start < end]
    return after[:_OCCURRENCES_ON_EACH_SIDE] + before[:_OCCURRENCES_ON_EACH_SIDE]


def candidates(
    scope: FieldScope, occurrences: Sequence[Occurrence], wording: Wording, limit: float
) -> list[FieldCandidate]:
    """The ways to read a value from these places."""
    plain = [occurrence for occurrence in occurrences if not occurrence.decimal_point]
    found = [
        FieldCandidate.of(path, scope.is_record) for path in candidate_paths(scope, plain, wording, limit)
    ]
    for occurrence in occurrences:
        if not occurrence.decimal_point:
            found += in_columns(occurrence, scope, wording.hints)
            continue
        for path in candidate_paths(scope, [occurrence], wording, limit):
            found += with_cents(path, occurrence.decimal_point, scope.is_record)
    return found


def candidate_paths(
    scope: FieldScope, occurrences: Sequence[Occurrence], wording: Wording, limit: float
) -> list[Path]:
    """Cheapest first. Nodes that cost `limit` or more before any path leads to them are left out."""
    best: dict[Query, Path] = {}
    for occurrence in occurrences:
        for target, target_cost in _targets(occurrence, scope):
            if target_cost >= limit:
                continue
            unnamed_cost = _unnamed_cost(target, scope)
            for to_node in _paths_to(target, occurrence, scope, wording):
                path = to_node.to_attribute(occurrence.attribute) if occurrence.attribute else to_node
                cost = path.cost + target_cost + (0.0 if path.is_named else unnamed_cost)
                query = path.query(scope.is_record)
                if query not in best or cost < best[query].cost:
                    best[query] = path._replace(cost=cost)
    ranked = sorted(best.values(), key=lambda path: path.cost)
    # The costliest are the most exact, and the last resort.
    return ranked[:_CHEAPEST_PATHS] + ranked[_CHEAPEST_PATHS:][-_COSTLIEST_PATHS:]


def _targets(occurrence: Occurrence, scope: FieldScope) -> Iterator[tuple[Element | Text, float]]:
    """The nodes to read a value from, each with what the choice costs."""
    doubt = scope.index.doubt(occurrence)
    if occurrence.attribute or isinstance(occurrence.node, Text):
        yield occurrence.node, doubt
    if occurrence.attribute:
        return
    for element, cost in _elements_around(occurrence, scope):
        if element.tag != "a" or scope.is_record:
            yield element, doubt + cost
        elif element.matches(_LINK_IN_A_HEADING):
            yield element, doubt + cost + weights.LINK_IN_HEADING
        else:
            yield element, doubt + cost
            doubt += weights.AROUND_LINK


def _elements_around(occurrence: Occurrence, scope: FieldScope) -> Iterator[tuple[Element, float]]:
    """The elements that hold a value, innermost first. Each time that they add text to it, they cost more."""
    extents = {(occurrence.start, occurrence.end)}
    for element in elements_up(occurrence.node)[:_MOST_LEVELS]:
        extents.add(scope.index.extents[element][:2])
        enlargements = len(extents) - 1
        if enlargements > _MOST_ENLARGEMENTS or (holds(element, scope.context) and element != scope.context):
            return
        if occurrence.decimal_point:
            yield element, weights.PER_LEVEL_AROUND_TWO_PARTS * enlargements
        elif occurrence.is_whole:
            yield element, weights.PER_LEVEL_AROUND_WHOLE_VALUE * enlargements
        else:
            yield element, weights.PER_LEVEL_AROUND_PART * (enlargements - 1)


def _unnamed_cost(target: Element | Text, scope: FieldScope) -> float:
    """What it costs to reach a node by bare tags."""
    if not scope.is_record:
        return weights.UNNAMED_ON_PAGE
    element = element_of(target)
    return weights.UNNAMED_IN_RECORD if element != scope.context and element.tag in _GENERIC_TAGS else 0.0


def _paths_to(
    target: Element | Text, occurrence: Occurrence, scope: FieldScope, wording: Wording
) -> Iterator[Path]:
    index, context, hints = scope.index, scope.context, wording.hints
    if holds(context, target):
        yield from inside(target, context, hints)
        yield from labelled(target, occurrence, context, index, wording)
        return
    assert isinstance(context, Element)
    siblings = fork(context, target)
    if siblings is None:
        yield from above(element_of(target), hints)
        return
    start, end = siblings
    is_after = index.order(target) > index.order(context)
    inner_paths = tails(target, end, hints)
    if end != target:
        inner_paths += cheapest(labelled(target, occurrence, end, index, wording), _LABELLED_PATHS_IN_SIBLING)
    for hop in beside(context, start, end, is_after, hints):
        yield from map(hop.joined, inner_paths)
    yield from nearest(element_of(target), is_after, hints)
