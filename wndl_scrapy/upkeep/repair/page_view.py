"""A page as repair looks at it: where a value stands, and what the page calls that place."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.extract.selector import Context, Json, Selector, TextMatch, root_of
from wndl_scrapy.extract.selector_rule import Field, FieldReader, records_of
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.labels import could_be_label, label_of
from wndl_scrapy.learn.examples.field_model import FieldScope
from wndl_scrapy.learn.selectors.item_paths import json_key
from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex
from wndl_scrapy.learn.selectors.weights import CUTS_A_WORD
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.snapshot.values import Reading, reading
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.page import Page

_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# So many members of a JSON list get a path by their index.
_MEMBERS_BY_INDEX = 8


class ValuePlace(NamedTuple):
    """One place that holds a value."""

    node: Element | Text | Json
    # Whether the value is all of a text or an attribute, and not only a part of one.
    is_whole: bool = True
    # None in JSON.
    occurrence: Occurrence | None = None


def any_whole(places: Iterable[ValuePlace]) -> bool:
    return any(place.is_whole for place in places)


class FilteredIndex(PageIndex):
    """An index that can hide from the learner the places where a value stands only by chance."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.hidden: set[Occurrence] = set()

    def occurrences(self, value: str) -> list[Occurrence]:
        return [occurrence for occurrence in super().occurrences(value) if occurrence not in self.hidden]

    def has(self, value: str) -> bool:
        """A quick test, for the many values that are nowhere on the page."""
        return squash(value) in self.text or squash(value) in self._attributes


class PageView:
    def __init__(self, page: Page, options: ReadOptions) -> None:
        self.page, self.options, self.values = page, options, PageValues(page)

    @cached_property
    def index(self) -> FilteredIndex:
        return FilteredIndex(self.page)

    @cached_property
    def whole(self) -> PageRegion:
        return PageRegion(self, root_of(self.page))

    def regions(self, records: Selector) -> list[PageRegion]:
        """The records that a selector picks."""
        try:
            contexts = records_of(records, self.page)
        except PageError:
            return []
        if self.page.is_json or any(isinstance(context, Json) for context in contexts):
            return [PageRegion(self, context) for context in contexts]
        return self._bounded([context for context in contexts if isinstance(context, Element)])

    def _bounded(self, elements: Sequence[Element]) -> list[PageRegion]:
        extents = self.index.extents
        shown = [element for element in elements if element in extents]
        ends = [-math.inf, *(extents[element].last for element in shown)]
        starts = [*(extents[element].order for element in shown), math.inf]
        return [PageRegion(self, element, (ends[n], starts[n + 1])) for n, element in enumerate(shown)]

    def label(self, node: Node | Json | None) -> str | None:
        """The heading that a value stands after or under. In JSON, it is the path within the record."""
        if isinstance(node, Json):
            return node.path.rpartition(" | ")[2]
        if not isinstance(node, Element | Text) or node not in self.index.extents:
            return None
        return _as_label(label_of(node) or "")

    def word_before(self, node: Node | Json | None) -> str | None:
        if isinstance(node, Json) or node is None or node not in self.index.extents:
            return None
        before = self.index.texts_before(self.index.extents[node].start, 1)
        return _as_label(before[0].data.split()[-1]) if before else None

    def has_label(self, label: str) -> bool:
        return label in self._labels

    @cached_property
    def _labels(self) -> set[str | None]:
        return {_as_label(re.split("[:：]", node.data)[0]) for node in self.index.texts}


def _as_label(text: str) -> str | None:
    label = " ".join(text.split()).rstrip(":： ").casefold()
    return label if could_be_label(label) else None


@dataclass(frozen=True, eq=False)
class PageRegion:
    """The part of a page that fields are read from: one record, or the whole page."""

    view: PageView
    context: Context
    # Where the records before and after it lie in document order. A record that is made of several siblings
    # has values anywhere between the two.
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def is_json(self) -> bool:
        return isinstance(self.context, Json)

    @property
    def is_record(self) -> bool:
        return self is not self.view.whole

    @property
    def scope(self) -> FieldScope:
        assert not isinstance(self.context, Json)
        return FieldScope(self.view.index, self.context, self.bounds)

    def read(self, field: Field) -> Reading:
        view = self.view
        try:
            reader = FieldReader(field.unconverted(view.options), view.page, view.values, view.options)
            return reading(reader.value(self.context))
        except PageError:
            return None

    def node(self, field: Field) -> Node | Json | None:
        """The node that a field is read from."""
        try:
            match = field.selector.first(self.context, self.view.page)
        except PageError:
            return None
        if isinstance(match, TextMatch):
            return match.element
        return match if isinstance(match, Node | Json) else None

    def places(self, text: str, *, looks_beside: bool = True) -> list[ValuePlace]:
        """Where the record has a text. If it is nowhere whole, the space up to its neighbours is searched too."""
        if isinstance(self.context, Json):
            return [ValuePlace(leaf) for leaf in self.leaves if str(leaf.value) == text]
        found = self._occurrences(text, looks_beside) if text.strip() else []
        return [ValuePlace(occurrence.node, occurrence.is_whole, occurrence) for occurrence in found]

    def _occurrences(self, text: str, looks_beside: bool) -> list[Occurrence]:
        assert not isinstance(self.context, Json)
        index = self.view.index
        own = index.extents[self.context]
        inside, outside = [], []
        for occurrence in index.occurrences(text):
            if occurrence.cost > CUTS_A_WORD:
                continue
            if own.order <= index.order(occurrence.node) <= own.last:
                inside.append(occurrence)
            else:
                outside.append(occurrence)
        if looks_beside and not any(occurrence.is_whole for occurrence in inside):
            return inside + list(filter(self._is_beside, dict.fromkeys(outside)))
        return inside

    def _is_beside(self, occurrence: Occurrence) -> bool:
        index = self.view.index
        position = index.order(occurrence.node)
        if not isinstance(self.context, Element) or not self.bounds[0] < position < self.bounds[1]:
            return False
        parent = index.extents[self.context.parent or self.context]
        if not parent.order < position <= parent.last:
            return False
        distance = index.texts_between(index.extents[self.context].start, occurrence.start)
        return distance < weights.REACH_FROM_RECORD

    @cached_property
    def leaves(self) -> list[Json]:
        """Everything in a JSON record."""
        return list(_json_members(self.context.value)) if isinstance(self.context, Json) else []

    @cached_property
    def parts(self) -> Sequence[Element | Text]:
        """The elements and texts that a reader sees in it."""
        if isinstance(self.context, Json):
            return []
        extents = self.view.index.extents
        nodes = [
            node for node in [self.context, *self.context.descendants] if isinstance(node, Element | Text)
        ]
        return [node for node in nodes if node in extents and extents[node].end > extents[node].start]


def _json_members(value: Any, path: str = "") -> Iterator[Json]:
    """Everything in a JSON value, with its JMESPath."""
    yield Json(value, path or "@")
    if isinstance(value, dict):
        for key, member in value.items():
            step = json_key(key)
            yield from _json_members(member, f"{path}.{step}" if path else step)
    elif isinstance(value, list):
        for index, member in enumerate(value[:_MEMBERS_BY_INDEX]):
            yield from _json_members(member, f"{path}[{index}]")
        yield from _projections(value, path)


def _projections(objects: list[Any], path: str) -> Iterator[Json]:
    """For each key of a list of objects, the list of its values."""
    if objects and all(isinstance(member, dict) for member in objects):
        for key in filter(_PLAIN_KEY.fullmatch, objects[0]):
            yield Json([each[key] for each in objects if each.get(key) is not None], f"{path}[*].{key}")
