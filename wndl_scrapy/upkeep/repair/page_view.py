"""A page as repair looks at it: where a value stands, and what the page calls that place."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.extract.selector import Context, Json, Match, Piece, Selector, root_of
from wndl_scrapy.extract.selector_rule import Field, FieldReader, records_of
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.learn.examples.fields import FieldScope
from wndl_scrapy.learn.selectors.page_index import Occurrence, PageIndex, element_of
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.upkeep.snapshot.values import Reading, bare_field, reading
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_LONGEST_LABEL = 40
_LABELS = "th, dt, label, [class*=label i], tr > td:first-child:nth-last-child(2)"
# How far a record's values may lie from its element, in text nodes.
_REACH = 30
_MID_WORD = 3.0
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MEMBERS_BY_NUMBER = 8


class ValuePlace(NamedTuple):
    """One place that holds a value."""

    node: Element | Text | Json
    is_whole: bool = True
    sighting: Occurrence | None = None


class Index(PageIndex):
    """It can keep the learner from the places where a value stands only by chance."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.barred: set[Occurrence] = set()

    def sightings(self, value: str) -> list[Occurrence]:
        return [sighting for sighting in super().sightings(value) if sighting not in self.barred]

    def has(self, value: str) -> bool:
        """Much quicker than finding that a value is nowhere."""
        return squash(value) in self.text or squash(value) in self._attributes


class PageView:
    def __init__(self, page: Page, wants: ReadOptions) -> None:
        self.page, self.wants, self.values = page, wants, PageValues(page)

    @cached_property
    def index(self) -> Index:
        return Index(self.page)

    @cached_property
    def whole(self) -> Frame:
        return Frame(self, root_of(self.page))

    def frames(self, records: Selector) -> list[Frame]:
        try:
            contexts = records_of(records, self.page)
        except PageError:
            return []
        if self.page.is_json or any(isinstance(context, Json) for context in contexts):
            return [Frame(self, context) for context in contexts]
        extents = self.index.extents
        elements = [context for context in contexts if isinstance(context, Element) and context in extents]
        ends = [-math.inf, *(extents[element].last for element in elements)]
        starts = [*(extents[element].order for element in elements), math.inf]
        return [Frame(self, element, (ends[n], starts[n + 1])) for n, element in enumerate(elements)]

    def label(self, node: Node | Json | None) -> str | None:
        """The heading that a value stands after or under. In JSON, it is the path within the record."""
        if isinstance(node, Json):
            return node.path.rpartition(" | ")[2]
        if not isinstance(node, Element | Text) or node not in self.index.extents:
            return None
        own = re.match(r"\s*([^\W\d][^:：]*)[:：]\s", node.text)
        if own and len(own[1]) <= _LONGEST_LABEL // 2 and len(node.text.split()) < 6:
            return _as_label(own[1])
        cell = element_of(node).closest("td")
        for before in self.index.texts_before(self.index.extents[node].start, 1):
            holder = element_of(before).closest(_LABELS)
            row = holder.closest("tr") if holder else None
            is_beside = holder is not None and holder != cell and row in (None, cell and cell.parent)
            if is_beside or before.data.rstrip().endswith((":", "：")):
                return _as_label(before.data)
        return _as_label(_heading(cell)) if cell else None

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
    return label if len(label) <= _LONGEST_LABEL and any(map(str.isalpha, label)) else None


def _heading(cell: Element) -> str:
    table, row = cell.closest("table"), cell.parent
    top = table.select_one("tr") if table else None
    if top is None or top == row or row is None or not (top.closest("thead") or top.select_one("th + th")):
        return ""
    cells, headings = ([child for child in r.children if isinstance(child, Element)] for r in (row, top))
    return visible_text(headings[cells.index(cell)]) or "" if len(cells) == len(headings) else ""


@dataclass(frozen=True, eq=False)
class Frame:
    """A record, or a whole page."""

    view: PageView
    context: Context
    # The ranks of the neighbouring records. A record of several siblings has values between them.
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def is_json(self) -> bool:
        return isinstance(self.context, Json)

    @property
    def scope(self) -> FieldScope:
        assert not isinstance(self.context, Json)
        return FieldScope(self.view.index, self.context, self.bounds)

    def read(self, field: Field) -> Reading:
        view = self.view
        try:
            reader = FieldReader(bare_field(field, view.wants), view.page, view.values, view.wants)
            return reading(reader.value(self.context))
        except PageError:
            return None

    def node(self, field: Field) -> Node | Json | None:
        try:
            return node_of(field.selector.first(self.context, self.view.page))
        except PageError:
            return None

    def places(self, text: str, *, looks_beside: bool = True) -> list[ValuePlace]:
        """Those in the record; if none of them is whole, also those between it and its neighbours."""
        if isinstance(self.context, Json):
            return [ValuePlace(leaf) for leaf in self.leaves if str(leaf.value) == text]
        index = self.view.index
        own = index.extents[self.context]
        found = [s for s in index.sightings(text) if s.cost <= _MID_WORD] if text.strip() else []
        near = [s for s in found if own.order <= index.order(s.node) <= own.last]
        if looks_beside and not any(s.is_whole for s in near) and isinstance(self.context, Element):
            near += (s for s in found if s not in near and self._is_beside(s))
        return [ValuePlace(sighting.node, sighting.is_whole, sighting) for sighting in near]

    def _is_beside(self, sighting: Occurrence) -> bool:
        assert isinstance(self.context, Element)
        index = self.view.index
        if not self.bounds[0] < index.order(sighting.node) < self.bounds[1]:
            return False
        around = index.extents[self.context.parent or self.context]
        is_sibling = around.order < index.order(sighting.node) <= around.last
        return is_sibling and index.texts_between(index.extents[self.context].start, sighting.start) < _REACH

    @cached_property
    def leaves(self) -> list[Json]:
        return list(json_members(self.context.value)) if isinstance(self.context, Json) else []

    @cached_property
    def parts(self) -> Sequence[Element | Text]:
        """The elements and texts that a reader sees in it."""
        if isinstance(self.context, Json):
            return []
        extents = self.view.index.extents
        nodes = (
            node for node in [self.context, *self.context.descendants] if isinstance(node, Element | Text)
        )
        return [node for node in nodes if node in extents and extents[node].end > extents[node].start]


def node_of(match: Match | None) -> Node | Json | None:
    return match.element if isinstance(match, Piece) else match if isinstance(match, Node | Json) else None


def json_members(value: Any, path: str = "") -> Iterator[Json]:
    """Everything in a JSON value, with its JMESPath."""
    yield Json(value, path or "@")
    if isinstance(value, dict):
        for key, member in value.items():
            step = key if _PLAIN_KEY.fullmatch(key) else '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", key))
            yield from json_members(member, f"{path}.{step}" if path else step)
    elif isinstance(value, list):
        for number, member in enumerate(value[:_MEMBERS_BY_NUMBER]):
            yield from json_members(member, f"{path}[{number}]")
        if value and all(isinstance(member, dict) for member in value):
            for key in filter(_PLAIN_KEY.fullmatch, value[0]):
                yield Json([each[key] for each in value if each.get(key) is not None], f"{path}[*].{key}")
