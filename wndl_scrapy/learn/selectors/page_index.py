"""Where on a page a value can be seen."""

from __future__ import annotations

import itertools
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Json, Match, TextMatch
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.former_prices import is_shown_as_former
from wndl_scrapy.learn.selectors import weights
from wndl_scrapy.learn.selectors.item_paths import ItemProperty, item_properties
from wndl_scrapy.learn.verify import forms_of, squash
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import UNSEEN
from wndl_scrapy.web.visibility import MAY_BE_HIDDEN, is_hidden, left_out

# The parts of a page that only mention its subject.
_BOILERPLATE = (
    "head, nav, aside, footer, #comments, .comments, .comment, "
    ":is([class*=breadcrumb i], [id*=breadcrumb i]):not(body)"
)
_FACT_MARKUPS = (
    "tr > th:first-child + td:last-child",
    "tr > td:first-child + td:last-child",
    "dt + dd",
    "li :is(b, strong, span):first-child + span:last-child",
)
_FEWEST_FACTS = 3
_WITH_CENTS = re.compile(r"\D{0,4}(\d[\d.,]*)([.,])(\d\d)\D{0,4}")
# How many levels above a hidden element a text may still be one value.
_LEVELS_AROUND_HIDDEN = 2


class Extent(NamedTuple):
    """Where a node's text lies in the page's text, and the node's number in page order."""

    start: int
    end: int
    order: int
    # The number of the last node in it.
    last: int


class Occurrence(NamedTuple):
    """One place that holds a value."""

    # The smallest node that holds all of it.
    node: Element | Text
    attribute: str | None
    start: int
    end: int
    is_whole: bool
    cost: float
    # What the value has between its two parts, where the page shows the cents raised instead.
    decimal_point: str = ""


class MatchText(NamedTuple):
    """What a Field gives for a match, as it is and without white space."""

    text: str | None
    squashed: str


class PageIndex:
    """A page's visible text as one string without white space, tied to the nodes that it came from."""

    def __init__(self, page: Page) -> None:
        self.page, self._values = page, PageValues(page)
        self._match_texts: dict[Match | None, MatchText] = {}
        self.extents: dict[Node, Extent] = {}
        # The text nodes that are not blank, and where each begins.
        self.texts: list[Text] = []
        self._starts: list[int] = []
        self._occurrences: dict[str, list[Occurrence]] = {}
        self._word_starts: dict[int, frozenset[int]] = {}
        self._former_prices: dict[Node, bool] = {}
        self._ranks: dict[Element, int] = {}
        self._lineages: dict[Node, int] = {}
        self._lineage_numbers: dict[tuple[int, str], int] = {}
        self.text = "".join(self._walk())

    def _walk(self) -> Iterator[str]:
        offset = 0
        pending: list[tuple[Node, bool]] = [(self.page.document, False)]
        while pending:
            node, is_leaving = pending.pop()
            if is_leaving:
                start, _, order, _ = self.extents[node]
                self.extents[node] = Extent(start, offset, order, len(self.extents) - 1)
                continue
            text = squash(node.data) if isinstance(node, Text) else ""
            order = len(self.extents)
            self.extents[node] = Extent(offset, offset + len(text), order, order)
            if isinstance(node, Text):
                if text:
                    self.texts.append(node)
                    self._starts.append(offset)
                    offset += len(text)
                    yield text
            elif not (isinstance(node, Element) and node.tag in UNSEEN):
                pending.append((node, True))
                pending.extend((child, False) for child in reversed(node.children))

    def occurrences(self, value: str) -> list[Occurrence]:
        """The places that hold a value: in the text, and then in attributes."""
        if value not in self._occurrences:
            self._occurrences[value] = self._find(value)
        return self._occurrences[value]

    def _find(self, value: str) -> list[Occurrence]:
        wanted = squash(value)
        found = list(self._in_text(wanted)) or [
            *self._around_hidden_text(wanted),
            *self._in_two_parts(wanted),
        ]
        for form in forms_of(value, self.page):
            for element, name in self._attributes.get(form, ()):
                found.append(self._in_attribute(element, name, is_whole=True))
        # A part of an attribute counts only if nothing holds just the value.
        if not any(occurrence.is_whole for occurrence in found):
            found += self._in_parts_of_attributes(value)
        return found

    def doubt(self, occurrence: Occurrence) -> float:
        """The occurrence's own cost, plus that of its place on the page."""
        element = element_of(occurrence.node)
        is_aside = element.closest(_BOILERPLATE) or not self._hidden.isdisjoint(elements_up(element))
        place_cost = weights.IN_BOILERPLATE if is_aside else 0.0
        if element.tag == "option" and "selected" not in element.attrs:
            place_cost += weights.IN_UNSELECTED_OPTION
        if occurrence.attribute == "alt":
            place_cost += weights.IN_ALT_TEXT
        return occurrence.cost + place_cost

    def read(self, match: Match | None) -> MatchText:
        """What a Field gives for a match. Many selectors lead to one large element, so it is read once."""
        if isinstance(match, Json):
            return _match_text(match.value)
        if match not in self._match_texts:
            text = None if match is None else self._values.text(match, TagFilter.NO_TAG)
            self._match_texts[match] = _match_text(text)
        return self._match_texts[match]

    def is_former_price(self, node: Node) -> bool:
        if node not in self._former_prices:
            self._former_prices[node] = isinstance(node, Element | Text) and is_shown_as_former(node)
        return self._former_prices[node]

    @cached_property
    def properties(self) -> dict[ItemProperty, str | float]:
        """What its structured data says."""
        return item_properties(self.page)

    def properties_with(self, value: str) -> list[ItemProperty]:
        wanted = squash(value)
        return [place for place, found in self.properties.items() if squash(str(found)) == wanted]

    @cached_property
    def has_mixed_labels(self) -> bool:
        """Whether it sets out its labelled facts in several ways, so that another page may set any otherwise."""
        return sum(len(self.page.document.select(css)) >= _FEWEST_FACTS for css in _FACT_MARKUPS) > 1

    def order(self, node: Node) -> int:
        return self.extents[node].order

    def rank(self, element: Element) -> int:
        """Its place among the siblings of its tag, from 1."""
        if element not in self._ranks:
            counts: Counter[str] = Counter()
            for sibling in element.parent.children if element.parent else [element]:
                if isinstance(sibling, Element):
                    counts[sibling.tag] += 1
                    self._ranks[sibling] = counts[sibling.tag]
        return self._ranks[element]

    def texts_before(self, offset: int, count: int) -> list[Text]:
        """Those that begin before the offset, nearest first."""
        end = bisect_left(self._starts, offset)
        return self.texts[max(0, end - count) : end][::-1]

    def texts_after(self, offset: int, count: int) -> list[Text]:
        start = bisect_left(self._starts, offset)
        return self.texts[start : start + count]

    def texts_between(self, start: int, end: int) -> int:
        return abs(bisect_left(self._starts, end) - bisect_left(self._starts, start))

    def lineage(self, node: Node) -> int:
        """A number that nodes share when the same tags lead to them from the root."""
        if node not in self._lineages:
            number = 0
            for step in reversed([node, *node.ancestors]):
                if step not in self._lineages:
                    key = (number, step.tag if isinstance(step, Element) else "")
                    self._lineages[step] = self._lineage_numbers.setdefault(
                        key, len(self._lineage_numbers) + 1
                    )
                number = self._lineages[step]
        return self._lineages[node]

    def _in_text(self, wanted: str) -> Iterator[Occurrence]:
        start = self.text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
            node = self._holder(first, end)
            is_whole = self.extents[node][:2] == (start, end)
            cuts = self._cuts_a_word(first, start) + self._cuts_a_word(last, end)
            cost = (0.0 if is_whole else weights.PART_OF_TEXT) + weights.CUTS_A_WORD * cuts
            yield Occurrence(node, None, start, end, is_whole, cost)
            start = self.text.find(wanted, start + 1 if cuts else end)

    def _holder(self, number: int, end: int) -> Element | Text:
        """The smallest node that holds the text of this number, and all up to an offset."""
        node: Element | Text = self.texts[number]
        while self.extents[node].end < end and isinstance(node.parent, Element):
            node = node.parent
        return node

    def _in_two_parts(self, wanted: str) -> Iterator[Occurrence]:
        """Where the cents of a price are a text of their own, and the point is left out."""
        if not (price := _WITH_CENTS.fullmatch(wanted)):
            return
        whole, point, cents = price.groups()
        for found in re.finditer(rf"{re.escape(whole)}\D{{0,3}}?({cents})", self.text):
            (start, end), first = found.span(), bisect_right(self._starts, found.start()) - 1
            if self.texts_between(found.start(1), found.start(1) + 1) and not self._cuts_a_word(first, start):
                yield Occurrence(self._holder(first, end), None, start, end, True, 0.0, point)

    def _around_hidden_text(self, wanted: str) -> Iterator[Occurrence]:
        """The elements that show just the value, though there is more in its midst that nobody sees."""
        for element in self._holders_of_hidden_text:
            if self.read(element).squashed == wanted:
                yield Occurrence(element, None, *self.extents[element][:2], True, 0.0)

    @cached_property
    def _holders_of_hidden_text(self) -> list[Element]:
        around = (elements_up(gap)[1 : 1 + _LEVELS_AROUND_HIDDEN] for gap in left_out(self.page.document))
        return [element for element in dict.fromkeys(itertools.chain(*around)) if element in self.extents]

    @cached_property
    def _hidden(self) -> set[Element]:
        return set(filter(is_hidden, self.page.document.select(MAY_BE_HIDDEN)))

    def _cuts_a_word(self, number: int, offset: int) -> bool:
        if not 0 < offset < len(self.text) or not are_joined(self.text[offset - 1], self.text[offset]):
            return False
        if number not in self._word_starts:
            lengths = (len(squash(word)) for word in self.texts[number].data.split())
            self._word_starts[number] = frozenset(itertools.accumulate(lengths, initial=self._starts[number]))
        return offset not in self._word_starts[number]

    @cached_property
    def _attributes(self) -> dict[str, list[tuple[Element, str]]]:
        places: dict[str, list[tuple[Element, str]]] = {}
        for element in self.extents:
            if isinstance(element, Element):
                for name, value in self._attribute_values(element).items():
                    places.setdefault(value, []).append((element, name))
        return places

    def _attribute_values(self, element: Element) -> dict[str, str]:
        """`src` gives a picture's real address whichever attribute holds it, so it stands for them all."""
        values: dict[str, str] = {}
        for name in ["src", *element.attrs] if element.tag == "img" else element.attrs:
            text = self._values.text(TextMatch(element, name, element.attr(name) or ""), TagFilter.NO_TAG)
            if (value := _match_text(text).squashed) != values.get("src"):
                values[name] = value
        return values

    def _in_attribute(self, element: Element, name: str, is_whole: bool) -> Occurrence:
        start = self.extents[element].start
        cost = weights.IN_ATTRIBUTE + (0.0 if is_whole else weights.PART_OF_TEXT)
        return Occurrence(element, name, start, start, is_whole, cost)

    def _in_parts_of_attributes(self, value: str) -> Iterator[Occurrence]:
        wanted = squash(value)
        for text, places in self._attributes.items():
            if wanted in text:
                for element, name in places:
                    yield self._in_attribute(element, name, is_whole=False)


def _match_text(value: object) -> MatchText:
    return MatchText(None, "") if value is None else MatchText(str(value), squash(str(value)))


def are_joined(left: str, right: str) -> bool:
    """Whether two characters belong to one word or number. Chinese and Japanese do not mark their words."""
    if left.isdigit() and right.isdigit():
        return True
    return left.isalpha() and right.isalpha() and unicodedata.east_asian_width(left) != "W"


def element_of(node: Element | Text) -> Element:
    element = node if isinstance(node, Element) else node.parent
    assert isinstance(element, Element)
    return element


def elements_up(node: Node, context: Node | None = None) -> list[Element]:
    """The node, if it is an element, and its ancestors below the context; nearest first."""
    below = itertools.takewhile(lambda step: step != context, itertools.chain([node], node.ancestors))
    return [step for step in below if isinstance(step, Element)]


def first_element(nodes: Iterable[Node]) -> Element | None:
    return next((node for node in nodes if isinstance(node, Element)), None)


def holds(outer: Node, inner: Node) -> bool:
    return outer == inner or any(outer == ancestor for ancestor in inner.ancestors)


def fork(one: Node, other: Node) -> tuple[Node, Node] | None:
    """The two siblings that hold the nodes. None if one node holds the other."""
    for left, right in zip(
        reversed([one, *one.ancestors]), reversed([other, *other.ancestors]), strict=False
    ):
        if left != right:
            return left, right
    return None
