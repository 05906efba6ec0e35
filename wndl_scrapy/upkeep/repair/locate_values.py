"""For one field of a matched record: where its old value stands today."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from wndl_scrapy.extract.rule import Plain, TagFilter
from wndl_scrapy.extract.selector import Json
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.former_prices import is_shown_as_former, says_former
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import elements_up
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.model import (
    MatchedRecord,
    comparable,
    folded,
    is_distinctive,
    is_unmistakable,
    search_text,
)
from wndl_scrapy.upkeep.repair.page_view import PageView, ValuePlace, any_whole
from wndl_scrapy.upkeep.snapshot.values import Reading, SavedLink, text_of
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import visible_text

_ATTRIBUTE = re.compile(r"::attr\(|/@[\w-]+$")


def reads_attribute(field: Field) -> bool:
    return _ATTRIBUTE.search(field.selector.source) is not None


def is_former(view: PageView, node: Node | Json | None) -> bool:
    """Whether a page shows a figure as one that no longer holds, as it does the price before a sale."""
    if isinstance(node, Json):
        return says_former(view.label(node) or "")
    return isinstance(node, Element | Text) and is_shown_as_former(node)


class MatchedValue:
    """One field of a matched record: its value in the snapshot, and the places that hold it today."""

    def __init__(self, record: MatchedRecord, field: Field, is_column: bool) -> None:
        self.record, self._field, self.is_column = record, field, is_column
        # The record on today's page.
        self.region = record.new
        self.old = record.values.get(field.declared.name)
        self.old_text = search_text(self.old)

    @cached_property
    def old_node(self) -> Node | Json | None:
        region = self.record.old
        return region.node(self._field) if self.old_text and region.read(self._field) == self.old else None

    @cached_property
    def old_label(self) -> str | None:
        return self.record.old.view.label(self.old_node)

    @property
    def text(self) -> str | None:
        """The old value as today's page writes it. None if the record no longer shows it."""
        return self._found[0]

    @property
    def places(self) -> list[ValuePlace]:
        return self._found[1]

    @property
    def is_plainly_there(self) -> bool:
        """A short figure is part of many texts by chance."""
        return any_whole(self.places) or bool(self.text and is_unmistakable(self.text))

    @property
    def is_relinked(self) -> bool:
        """Whether the same link now has another address."""
        return self.text is not None and self.text != self.old_text and self._is_address

    @property
    def is_link_with_text(self) -> bool:
        """Whether the field selected a link's element, which gives a text besides the address."""
        return isinstance(self.old, SavedLink) and self.old.text != self.old.to

    @cached_property
    def false_places(self) -> list[ValuePlace]:
        """Where the value stands as something else."""
        return [place for place in self.region.places(self.text or "") if place not in self.places]

    def agrees(self, got: Reading) -> bool:
        """Whether what a selector reads today is the old value."""
        old, new = comparable(self.old), comparable(got)
        if old is None or new is None:
            return False
        if isinstance(self.old, SavedLink) and self.is_column and self.old.text != old:
            return folded(self.old.text) == folded(text_of(got)) and new in (old, self.text)
        return self._is_same(old, new)

    def was_something_else(self, got: Reading) -> bool:
        """Whether a value that differs from the old one was in the old record all the same."""
        text = search_text(got)
        if text is None or text == self.old_text:
            return False
        return self.was_a_field(text) or any_whole(self.record.old.places(text, looks_beside=False))

    def was_a_field(self, text: str | None) -> bool:
        """Whether any field of the old record had this text."""
        return text in map(search_text, self.record.values.values())

    def swallows_another_field(self, got: Reading) -> bool:
        """Whether a text holds the value of another of the record's fields, and more, as the old one did not."""
        text, old = folded(search_text(got) or ""), folded(self.old_text)
        others = filter(None, map(search_text, self.record.values.values()))
        held = [
            other for other in map(folded, others) if other in text and other != text and other not in old
        ]
        return old in text and any(len(other) >= weights.SHORTEST_UNIQUE_FIGURE for other in held)

    def is_shown_near(self, node: Node | Json | None) -> bool:
        """Whether a reader still sees the value at an element, if only as a part of a text."""
        if not isinstance(node, Element):
            return False
        around = elements_up(node)[: weights.SURROUNDING_LEVELS][-1]
        longest = weights.SURROUNDING_TEXT_FACTOR * len(self.old_text or "") + weights.SURROUNDING_TEXT_MARGIN
        return len(around.text) < longest and folded(self.old_text) in folded(visible_text(around))

    def has_old_label(self, node: Node | Json | None) -> bool:
        return bool(self.old_label) and self.region.view.label(node) == self.old_label

    def has_old_word_before(self, node: Node | Json | None) -> bool:
        """Whether the word before a node, such as "by", is the one that stood before the old value."""
        word = self.region.view.word_before(node)
        return word is not None and word == self.record.old.view.word_before(self.old_node)

    def is_labelled_otherwise(self, node: Node | Json | None) -> bool:
        """Whether the page says that a node holds another thing than this field."""
        if node is None or self.old_text is None:
            return False
        if self._has_become_former(node):
            return True
        label, old_region = self.region.view.label(node), self.record.old
        if label is None or label == self.old_label:
            return False
        if old_region.is_json:
            return any(leaf.path == label for leaf in old_region.leaves)
        if self.old_label:
            return old_region.view.has_label(label)
        return not is_unmistakable(self.old_text) and label in self._labels_of_equal_values

    def _has_become_former(self, node: Node | Json) -> bool:
        """Whether a node shows a former figure, while the field was for the current one."""
        is_figure = kind_of(self.old_text) in (ValueType.PRICE, ValueType.NUMBER)
        if not (is_figure and is_former(self.region.view, node)):
            return False
        return not (says_former(self._field.declared.name) or is_former(self.record.old.view, self.old_node))

    @cached_property
    def _labels_of_equal_values(self) -> set[str | None]:
        """The labels of all the places in the old record that had this value."""
        if not self.old_node:
            return set()
        region = self.record.old
        return {region.view.label(place.node) for place in region.places(self.old_text or "")}

    def _is_same(self, old: Plain, new: Plain) -> bool:
        if self._is_address and not isinstance(old, list):
            return new == old or (self.is_relinked and new == self.text)
        converted = self._converted(old)
        if converted and None not in converted and converted == self._converted(new):
            return True
        return type(old) is type(new) and folded(old) == folded(new)

    def _converted(self, value: Plain) -> list[object]:
        """The value, or each of its members, as the field converts it. Empty if the field converts nothing."""
        conversion = self._field.conversion
        members = value if isinstance(value, list) else [value]
        return [conversion(member) for member in members] if conversion else []

    @property
    def _is_address(self) -> bool:
        return self.old_text is not None and kind_of(self.old_text) is ValueType.ADDRESS

    @cached_property
    def _found(self) -> tuple[str | None, list[ValuePlace]]:
        """The first spelling that stands whole in the record, or else the first that is part of a text."""
        partly: tuple[str | None, list[ValuePlace]] = None, []
        for text in self._spellings():
            places = self._best_places(text)
            if any_whole(places):
                return text, places
            if places and not partly[1]:
                partly = text, places
        return partly

    def _best_places(self, text: str) -> list[ValuePlace]:
        places = [place for place in self.region.places(text) if self._may_be_the_field(place)]
        if not (self._is_address or reads_attribute(self._field)):
            places = list(filter(_is_whole_visible_text, places)) or places
        return [place for place in places if self.has_old_label(place.node)] or places

    def _may_be_the_field(self, place: ValuePlace) -> bool:
        # One address is often the start of another.
        if self._is_address and not (place.is_whole or self._field.regex):
            return False
        return not self.is_labelled_otherwise(place.node)

    def _spellings(self) -> Iterator[str]:
        """The ways in which today's page may write the old value."""
        if not self.old_text:
            return
        yield self.old_text
        if self._is_address:
            yield from self._address_of_the_same_link()
            return
        yield from (str(leaf.value) for leaf in self.region.leaves if self._converts_alike(leaf.value))
        yield from self._equal_texts()

    def _equal_texts(self) -> Iterator[str]:
        """The record's texts that differ from the old value only in case and spacing, or that convert to it."""
        view, wanted = self.region.view, folded(self.old_text)
        for node in self.region.parts:
            extent = view.index.extents[node]
            length = extent.end - extent.start
            if length == len(wanted) or (self._old_converted and length < weights.LONGEST_FIGURE):
                text = str(view.values.text(node, TagFilter.NO_TAG))
                if folded(text) == wanted or self._converts_alike(text):
                    yield text

    @cached_property
    def _old_converted(self) -> object:
        conversion = self._field.conversion
        return conversion(self.old_text) if conversion else None

    def _converts_alike(self, value: Plain) -> bool:
        conversion = self._field.conversion
        return bool(conversion and self._old_converted and conversion(value) == self._old_converted)

    def _address_of_the_same_link(self) -> Iterator[str]:
        """For a site whose addresses have changed: that of the one link which reads as the old link did."""
        captions, context, page = self._old_captions(), self.region.context, self.region.view.page
        if not captions or not isinstance(context, Node):
            return
        addresses = set()
        for link in _links_at(context):
            if folded(visible_text(link)) in captions:
                addresses.add(resolve(link.attr("href") or "", page.base, page.charset))
        if len(addresses) == 1:
            yield from filter(None, addresses)

    def _old_captions(self) -> set[str]:
        node = self.old_node
        if not isinstance(node, Element):
            return set()
        link = node.closest("a[href]") or node.select_one("a[href]")
        if link is None or not (isinstance(self.old, SavedLink) or link == node):
            return set()
        if caption := visible_text(link):
            return {folded(caption)}
        # A link that was a picture most likely led where the record's title does.
        texts = map(text_of, self.record.values.values())
        return {folded(text) for text in texts if isinstance(text, str) and is_distinctive(text)}


def _is_whole_visible_text(place: ValuePlace) -> bool:
    return place.is_whole and place.occurrence is not None and not place.occurrence.attribute


def _links_at(context: Node) -> list[Element]:
    """The links in a record, and the one around it."""
    around = context.closest("a[href]") if isinstance(context, Element) else None
    links = list(context.select("a[href]"))
    return [*links, around] if around else links
