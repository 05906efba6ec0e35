"""How much an element that nobody labelled is built and placed like the example records."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.names import stable_classes, stable_id
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_model import FieldScope
from wndl_scrapy.learn.selectors.page_index import Extent, PageIndex, elements_up, holds
from wndl_scrapy.learn.selectors.steps import address_parts, tag_step
from wndl_scrapy.web.dom import Element, Node, Text

_LOOKS = ("align", "valign", "colspan", "width", "size", "face", "color", "cellpadding", "border")
_EMPHASIS = frozenset({"b", "strong", "i", "em", "u", "font"})
_PARTS_COMPARED = 60
_PEERS_CONSIDERED = 72
_MOST_PEERS = 24
# How many similar elements on either side of a record are searched for its neighbours.
_NEIGHBOURS_SEARCHED = 8


class _Trait(NamedTuple):
    """Something that is true of an element. `kind` is a key of `weights.TRAIT_KINDS`."""

    kind: str
    detail: object


class ExampleSimilarity:
    """Compares elements with the traits that all the example records share."""

    def __init__(self, examples: Sequence[FieldScope], indexes: Sequence[PageIndex]) -> None:
        self.examples, self.indexes = examples, indexes
        self.elements = [scope.context for scope in examples if isinstance(scope.context, Element)]
        self._example_set = set(self.elements)
        self._places = set(map(_tags_above, self.elements))
        self._lists = {scope.index: self._list_of(scope.index) for scope in examples}
        self._wrapper_count = self._count_wrappers()
        traits = [frozenset(self._traits(scope.index, scope.context)) for scope in examples]
        self._shared = frozenset.intersection(*traits)
        self._shared_counts = Counter(trait.kind for trait in self._shared)
        self._confidence = min(1.0, weights.CONFIDENCE_PER_EXAMPLE * (1 + len(examples)))
        self._lacks: dict[Element, frozenset[_Trait]] = {}
        self._candidates = {index: self._in_place_on(index) for index in indexes}
        self._passed_over = self._lacks_of_those_passed_over()

    def of(self, index: PageIndex, element: Element) -> float:
        """1 for an element that has all that the examples share; below 0 for one that is likely no record."""
        lacking = self._lacking(index, element)
        counts = Counter(trait.kind for trait in lacking)
        cost = sum(self._cost_of_lacking(kind, count) for kind, count in counts.items())
        if any(lacks <= lacking for lacks in self._passed_over):
            cost += weights.LIKE_PASSED_OVER
        bonus = weights.SAME_LINKS_BONUS if self._shared_counts["links"] and not counts["links"] else 0.0
        elsewhere = 0.0 if self._is_placed(element, counts) else weights.ELSEWHERE / len(self._places)
        return 1 + bonus - self._confidence * cost - elsewhere

    def is_a_card_of_the_list(self, index: PageIndex, element: Element) -> bool:
        """Whether it has the examples' own classes and place, whatever parts it lacks."""
        lacking = self._lacking(index, element)
        if not all(map(stable_classes, self.elements)) or any(each <= lacking for each in self._passed_over):
            return False
        is_named_alike = self._shared_counts["own"] > 0 and all(
            trait.kind in ("parts", "looks") for trait in lacking
        )
        return is_named_alike and self.is_in_place(element)

    def _is_placed(self, element: Element, lacking: Counter[str]) -> bool:
        if self.is_in_place(element) or self._is_in_a_group(lacking):
            return True
        return not lacking["own"] and self._is_nested(element)

    def _is_in_a_group(self, lacking: Counter[str]) -> bool:
        """Whether it is one of the list's own cards, set apart in a box, as sponsored ones are."""
        shared = self._shared_counts
        has_most_parts = lacking["parts"] < weights.LACKING_PARTS_OF_A_VARIANT * shared["parts"]
        return shared["own"] > 0 and has_most_parts and not (lacking["own"] or lacking["list"])

    def _cost_of_lacking(self, kind: str, count: int) -> float:
        first = weights.FIRST_TRAIT_SHARE
        return weights.TRAIT_KINDS[kind] * (first + (1 - first) * count / self._shared_counts[kind])

    def is_in_place(self, element: Element) -> bool:
        """Whether the same tags lead to it as to an example."""
        return _tags_above(element) in self._places

    def _is_nested(self, element: Element) -> bool:
        """Whether it lies in a record of its own class, as a reply does in a comment."""
        classes = set(stable_classes(element))
        for outer in elements_up(element)[1:]:
            if (
                outer.tag == element.tag
                and classes.intersection(stable_classes(outer))
                and self.is_in_place(outer)
            ):
                return True
        return False

    def scopes(self) -> tuple[list[FieldScope], list[FieldScope]]:
        """The examples, and some unlabelled records, each with the bounds that its neighbours set."""
        scopes: dict[Node, FieldScope] = {}
        for index, elements in self._candidates.items():
            numbers = {*spread(range(len(elements)), _PEERS_CONSIDERED), *self._example_numbers(elements)}
            for n in sorted(numbers):
                if elements[n] in self._example_set or self._is_likely(index, elements[n]):
                    scopes[elements[n]] = FieldScope(index, elements[n], self._bounds(index, elements, n))
        peers = [scope for element, scope in scopes.items() if element not in self._example_set]
        return [scopes.get(scope.context, scope) for scope in self.examples], spread(peers, _MOST_PEERS)

    def _example_numbers(self, elements: list[Element]) -> list[int]:
        return [n for n, element in enumerate(elements) if element in self._example_set]

    def _is_likely(self, index: PageIndex, element: Element) -> bool:
        return self.of(index, element) > weights.LIKELY_RECORD

    def _bounds(self, index: PageIndex, elements: list[Element], n: int) -> tuple[float, float]:
        before = self._first_record(index, elements[max(0, n - _NEIGHBOURS_SEARCHED) : n][::-1])
        after = self._first_record(index, elements[n + 1 : n + 1 + _NEIGHBOURS_SEARCHED])
        return before.last if before else -math.inf, after.order if after else math.inf

    def _first_record(self, index: PageIndex, elements: list[Element]) -> Extent | None:
        return next((index.extents[element] for element in elements if self._is_likely(index, element)), None)

    def _in_place_on(self, index: PageIndex) -> list[Element]:
        """The elements of a page that the same tags lead to as to an example."""
        tags = ", ".join({tag_step(element).css for element in self.elements})
        elements = [element for element in index.page.document.select(tags) if element in index.extents]
        models = {index.lineage(element): element for element in elements}
        places = {lineage for lineage, model in models.items() if self.is_in_place(model)}
        return [element for element in elements if index.lineage(element) in places]

    def _lacks_of_those_passed_over(self) -> set[frozenset[_Trait]]:
        """Users mostly label a run of records, so what lies between two examples is mostly something else."""
        gap_counts: Counter[frozenset[_Trait]] = Counter()
        for index, elements in self._candidates.items():
            for start, end in itertools.pairwise(self._example_numbers(elements)):
                between = spread(elements[start + 1 : end], _MOST_PEERS)
                gap = {self._lacking(index, element) for element in between}
                # If the user passed over an element that lacks nothing, the others may be records too.
                if frozenset() not in gap:
                    gap_counts.update(gap)
        # So may what lies in one gap alone.
        return {lacks for lacks, count in gap_counts.items() if count > 1}

    def _list_of(self, index: PageIndex) -> Element | None:
        """The smallest element that holds the page's examples, if it has several."""
        first, *others = (scope.context for scope in self.examples if scope.index is index)
        if not others:
            return None
        for element in elements_up(first):
            if all(holds(element, other) for other in others):
                return element
        return None

    def _count_wrappers(self) -> int:
        """How many elements lie between a record and its list. The outermost are siblings of each other."""
        counts = []
        for scope in self.examples:
            if self._lists[scope.index]:
                counts.append(len(elements_up(scope.context, self._lists[scope.index])) - 1)
        return min(counts, default=0)

    def _lacking(self, index: PageIndex, element: Element) -> frozenset[_Trait]:
        if element not in self._lacks:
            self._lacks[element] = self._shared.difference(self._traits(index, element))
        return self._lacks[element]

    def _traits(self, index: PageIndex, element: Node) -> Iterator[_Trait]:
        chain = elements_up(element)
        for mark in _marks(chain[0]):
            yield _Trait("own", mark)
        for ancestor in chain[1:]:
            for mark in _marks(ancestor):
                yield _Trait("above", (ancestor.tag, mark))
        # Among the list's own children, position and neighbours differ from record to record.
        for height, wrapped in enumerate(chain[: self._wrapper_count]):
            yield _Trait("rank", (height, index.rank(wrapped)))
            yield _Trait("beside", (height, "before", _neighbour(wrapped.previous_siblings)))
            yield _Trait("beside", (height, "after", _neighbour(wrapped.next_siblings)))
        if self._lists.get(index) in (None, *chain):
            yield _Trait("list", None)
        yield from _inner_traits(chain[0])
        for parent_or_grandparent in chain[1:3]:
            yield from _link_traits(parent_or_grandparent)


def _inner_traits(element: Element) -> Iterator[_Trait]:
    for part in itertools.islice(element.iter_elements(), _PARTS_COMPARED):
        yield from _link_traits(part)
        if part == element:
            continue
        if part.tag in _EMPHASIS:
            yield _Trait("looks", part.tag)
        else:
            for name in ("", *stable_classes(part)):
                yield _Trait("parts", (part.tag, name))


def _link_traits(element: Element) -> list[_Trait]:
    return [_Trait("links", part) for part in address_parts(element)]


def _tags_above(element: Element) -> tuple[str, ...]:
    return tuple(ancestor.tag for ancestor in elements_up(element))


def _marks(element: Element) -> Iterator[str]:
    """The element's classes, presentational attributes and id."""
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
