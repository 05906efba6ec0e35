"""How much an element that nobody labelled is built and placed like the example records."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.css import stable_classes, stable_id
from wndl_scrapy.learn.examples.fields import FieldScope
from wndl_scrapy.learn.selectors.page_index import Extent, PageIndex, elements_up, holds
from wndl_scrapy.learn.selectors.steps import address_parts, tag_step
from wndl_scrapy.web.dom import Element, Node, Text

# What it costs an element to lack the traits of one kind that all the examples share. At 1 it is in doubt.
_WEIGHTS = {
    "own": 0.9,
    "parts": 0.9,
    "links": 0.7,
    "above": 0.6,
    "rank": 0.6,
    "beside": 0.4,
    "list": 0.35,
    "looks": 0.4,
}
# For lying under other tags than the examples do; less, if they differ in that among themselves.
_ELSEWHERE_COST = 1.4
# For lacking what an element that the user passed over lacks too.
_PASSED_OVER_COST = 1.0
_LOOKS = ("align", "valign", "colspan", "width", "size", "face", "color", "cellpadding", "border")
_EMPHASIS = frozenset({"b", "strong", "i", "em", "u", "font"})
_PARTS = 60
_PEERS = 24


class _Trait(NamedTuple):
    kind: str
    detail: object


class Resemblance:
    def __init__(self, examples: Sequence[FieldScope], indexes: Sequence[PageIndex]) -> None:
        self.examples, self.indexes = examples, indexes
        self.elements = [scope.context for scope in examples if isinstance(scope.context, Element)]
        self._places = set(map(_tags_above, self.elements))
        self._lists = {scope.index: self._list_of(scope.index) for scope in examples}
        # Below this height a record is its own; at it, records are siblings.
        heights = [
            len(elements_up(s.context, self._lists[s.index])) - 1 for s in examples if self._lists[s.index]
        ]
        self._own_height = min(heights, default=0)
        self._shared = frozenset.intersection(
            *(frozenset(self._traits(scope.index, scope.context)) for scope in examples)
        )
        self._sizes = Counter(trait.kind for trait in self._shared)
        # What one or two examples have in common may well be chance.
        self._confidence = min(1.0, 0.25 + 0.25 * len(examples))
        self._lacks: dict[Element, frozenset[_Trait]] = {}
        self._alike = {index: self._alike_on(index) for index in indexes}
        self._passed_over = self._lacks_of_those_passed_over()

    def of(self, index: PageIndex, element: Element) -> float:
        """1 for an element that has all that the examples share; below 0 for one that is likely no record."""
        lacking = self._lacking(index, element)
        counts = Counter(trait.kind for trait in lacking)
        cost = sum(_WEIGHTS[kind] * (0.5 + 0.5 * count / self._sizes[kind]) for kind, count in counts.items())
        cost += _PASSED_OVER_COST * any(lacks <= lacking for lacks in self._passed_over)
        # Links to the same kind of page are a sign in themselves.
        bonus = 0.3 * bool(self._sizes["links"] and not counts["links"])
        is_placed = self.is_in_place(element) or (not counts["own"] and self._is_nested(element))
        elsewhere = 0.0 if is_placed else _ELSEWHERE_COST / len(self._places)
        return 1 + bonus - self._confidence * cost - elsewhere

    def is_in_place(self, element: Element) -> bool:
        """Whether the same tags lead to it as to an example."""
        return _tags_above(element) in self._places

    def _is_nested(self, element: Element) -> bool:
        """Whether it lies in a record of its own class, as a reply does in a comment."""
        classes = set(stable_classes(element))
        return any(
            outer.tag == element.tag
            and not classes.isdisjoint(stable_classes(outer))
            and self.is_in_place(outer)
            for outer in elements_up(element)[1:]
        )

    def scopes(self) -> tuple[list[FieldScope], list[FieldScope]]:
        """The examples, and some unlabelled records, each with the bounds that its neighbours set."""
        known = set(self.elements)
        scopes: dict[Node, FieldScope] = {}
        for index, elements in self._alike.items():
            numbers = {*spread(range(len(elements)), 3 * _PEERS)}
            for n in sorted(numbers | {n for n, element in enumerate(elements) if element in known}):
                if elements[n] in known or self.of(index, elements[n]) > 0.5:
                    before = self._first_record(index, elements[max(0, n - 8) : n][::-1])
                    after = self._first_record(index, elements[n + 1 : n + 9])
                    bounds = (before.last if before else -math.inf, after.order if after else math.inf)
                    scopes[elements[n]] = FieldScope(index, elements[n], bounds)
        peers = [scope for element, scope in scopes.items() if element not in known]
        return [scopes.get(scope.context, scope) for scope in self.examples], spread(peers, _PEERS)

    def _first_record(self, index: PageIndex, elements: list[Element]) -> Extent | None:
        return next((index.extents[e] for e in elements if self.of(index, e) > 0.5), None)

    def _alike_on(self, index: PageIndex) -> list[Element]:
        """The elements that the same tags lead to as to an example."""
        tags = ", ".join({tag_step(element).css for element in self.elements})
        elements = [element for element in index.page.document.select(tags) if element in index.extents]
        models = {index.lineage(element): element for element in elements}
        places = {lineage for lineage, model in models.items() if self.is_in_place(model)}
        return [element for element in elements if index.lineage(element) in places]

    def _lacks_of_those_passed_over(self) -> set[frozenset[_Trait]]:
        """Users mostly label a run of records, so what lies between two examples is mostly something else."""
        known = set(self.elements)
        gaps = []
        for index, elements in self._alike.items():
            numbers = [n for n, element in enumerate(elements) if element in known]
            for start, end in itertools.pairwise(numbers):
                gaps.append({self._lacking(index, e) for e in spread(elements[start + 1 : end], _PEERS)})
        # What lies in one gap alone, or beside an element that lacks nothing, may be a record after all.
        counts = Counter(lacks for gap in gaps if frozenset() not in gap for lacks in gap)
        return {lacks for lacks, count in counts.items() if count > 1}

    def _list_of(self, index: PageIndex) -> Element | None:
        """The smallest element that holds the page's examples, if it has several."""
        first, *others = (scope.context for scope in self.examples if scope.index is index)
        return next((e for e in elements_up(first) if others and all(holds(e, o) for o in others)), None)

    def _lacking(self, index: PageIndex, element: Element) -> frozenset[_Trait]:
        if element not in self._lacks:
            self._lacks[element] = self._shared.difference(self._traits(index, element))
        return self._lacks[element]

    def _traits(self, index: PageIndex, element: Node) -> Iterator[_Trait]:
        chain = elements_up(element)
        yield from (_Trait("own", mark) for mark in _marks(chain[0]))
        for ancestor in chain[1:]:
            yield from (_Trait("above", (ancestor.tag, mark)) for mark in _marks(ancestor))
        for height, link in enumerate(chain[: self._own_height]):
            yield _Trait("rank", (height, index.rank(link)))
        for height, link in enumerate(chain[: max(1, self._own_height)]):
            # The first and the last of a list have other neighbours than the rest.
            if self._own_height:
                yield _Trait("beside", (height, "before", _neighbour(link.previous_siblings)))
                yield _Trait("beside", (height, "after", _neighbour(link.next_siblings)))
        if self._lists.get(index) in (None, *chain):
            yield _Trait("list", None)
        for part in itertools.islice(chain[0].iter_elements(), _PARTS):
            yield from (_Trait("links", name) for name in address_parts(part))
            if part != element and part.tag in _EMPHASIS:
                yield _Trait("looks", part.tag)
            elif part != element:
                yield from (_Trait("parts", (part.tag, name)) for name in ("", *stable_classes(part)))
        for link in chain[1:3]:
            yield from (_Trait("links", name) for name in address_parts(link))


def _tags_above(element: Element) -> tuple[str, ...]:
    return tuple(link.tag for link in elements_up(element))


def _marks(element: Element) -> Iterator[str]:
    yield from stable_classes(element)
    yield from (f"{name}={element.attr(name)}" for name in _LOOKS if name in element.attrs)
    if name := stable_id(element):
        yield f"#{name}"


def _neighbour(siblings: Iterator[Node]) -> str | None:
    for node in siblings:
        if isinstance(node, Element):
            return node.tag
        if isinstance(node, Text) and node.data.strip():
            return "text"
    return None
