"""Where the examples stand in the tree: their records' elements, and how near another element is to that place."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.token_table import Box, TokenTable, common_box

# The distances from the examples' place. They add up, so a box that is doubtful twice is elsewhere.
DOUBTFUL = 1
ELSEWHERE = 2

_CELLS = ("td", "th")
_BODY_DEPTH = 2


class _Level(NamedTuple):
    """What the examples' ancestors share at one depth of the tree."""

    classes: frozenset[str]
    is_classless: bool
    rank: int | None


def record_boxes(table: TokenTable, records: Sequence[LabelledTokens]) -> list[Box] | None:
    """An element for each record, if the markup gives them one."""
    boxes = [common_box([table.boxes[record.start], table.boxes[record.stop - 1]]) for record in records]
    if _are_left_unclosed(boxes):
        return None
    depth = min(box.depth for box in boxes)
    boxes = [box.at_depth(depth) for box in boxes]
    if len(set(boxes)) < len(boxes):
        return None
    boxes = _repeating_ancestors(boxes)
    return boxes if all(box.opening is not None and box.depth > _BODY_DEPTH for box in boxes) else None


def _are_left_unclosed(boxes: list[Box]) -> bool:
    return len(boxes) > 2 and all(a.depth < b.depth for a, b in pairwise(boxes))


def _repeating_ancestors(boxes: list[Box]) -> list[Box]:
    """While the boxes are the same child of different parents, it is the parents that repeat."""
    while len(boxes) > 1 and len({(box.tag, box.classes, box.rank) for box in boxes}) == 1:
        parents = [box.parent for box in boxes if box.parent and box.parent.depth > _BODY_DEPTH]
        if len(set(parents)) < len(boxes):
            break
        boxes = parents
    return boxes


class TreePlace:
    """The place of some example values that have the same path. `is_lone` says that there is one example record."""

    def __init__(self, boxes: list[Box], record_depth: int, *, has_record_boxes: bool, is_lone: bool) -> None:
        self._record_depth, self._has_record_boxes, self._is_lone = record_depth, has_record_boxes, is_lone
        self._distances: dict[Box, int] = {}
        self._levels: dict[int, _Level] = {}
        for ancestors in zip(*(box.lineage() for box in boxes), strict=True):
            self._levels[ancestors[0].depth] = self._level(ancestors)

    def distance(self, box: Box) -> int:
        """How far a box with the examples' path is from being in their place."""
        if box not in self._distances:
            inherited = self.distance(box.parent) if box.parent else 0
            self._distances[box] = inherited + self._own_distance(box)
        return self._distances[box]

    def _level(self, boxes: Sequence[Box]) -> _Level:
        rank = self._shared_rank(boxes)
        if self._is_lone and self._has_record_boxes and boxes[0].depth == self._record_depth:
            return _Level(frozenset(), False, rank)
        classes = frozenset.intersection(*(box.classes for box in boxes))
        if self._is_lone:
            # No second example shows which classes are the record's own, but those with numbers often are.
            classes = frozenset(name for name in classes if not any(map(str.isdigit, name)))
        return _Level(classes, not any(box.classes for box in boxes), rank)

    def _shared_rank(self, boxes: Sequence[Box]) -> int | None:
        """A position means something only inside a record, or as a table's column."""
        first = boxes[0]
        is_column = first.tag in _CELLS and (self._is_lone or first.depth != self._record_depth)
        is_meaningful = is_column or first.depth > self._record_depth
        return first.rank if is_meaningful and all(box.rank == first.rank for box in boxes) else None

    def _own_distance(self, box: Box) -> int:
        level = self._levels[box.depth]
        is_inside_record = box.depth > self._record_depth
        if level.classes and level.classes.isdisjoint(box.classes):
            return ELSEWHERE if is_inside_record else DOUBTFUL
        if level.rank not in (None, box.rank):
            return ELSEWHERE if self._is_data_cell(box) else DOUBTFUL
        if level.is_classless and box.classes:
            # Records often differ in a class of their own, such as `odd` or `featured`.
            return 0 if box.depth == self._record_depth else DOUBTFUL
        return DOUBTFUL if is_inside_record and not level.classes <= box.classes else 0

    def _is_data_cell(self, box: Box) -> bool:
        is_layout = self._has_record_boxes and box.depth < self._record_depth
        return box.tag in _CELLS and not is_layout
