"""For one field of a record that was found again: where its old value stands today."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Json
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up
from wndl_scrapy.upkeep.repair.model import (
    MatchedRecord,
    folded,
    is_telling,
    is_unmistakable,
    sought,
    text_sought,
)
from wndl_scrapy.upkeep.repair.page_view import PageView, ValuePlace
from wndl_scrapy.upkeep.snapshot.values import Reading, Way, text_of
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import visible_text

_STRUCK = "del, s, strike, [style*=line-through]"
_FORMER = re.compile(
    r"(?:\b|_)(?:was|old|strike\w*|struck|rrp|msrp|prev(?:ious)?|original|compare|before|former)(?:\b|_)",
    re.IGNORECASE,
)
_CAMEL = re.compile("(?<=[a-z])(?=[A-Z])")
_LONGEST_FIGURE = 40
ATTRIBUTE = re.compile(r"::attr\(|/@[\w-]+$")


def is_former(view: PageView, node: Node | Json | None) -> bool:
    """Whether a page shows a figure as one that no longer holds, as it does the price before a sale."""
    if isinstance(node, Json) or not isinstance(node, Element | Text):
        return isinstance(node, Json) and bool(_FORMER.search(_CAMEL.sub(" ", view.label(node) or "")))
    size = len(node.text.strip())
    around = [element for element in elements_up(node)[:3] if len(element.text.strip()) < size + 12]
    words = [node.text[:12], view.label(node) or "", *(e.attr("class") or "" for e in around)]
    is_struck = element_of(node).closest(_STRUCK) is not None
    return is_struck or bool(_FORMER.search(_CAMEL.sub(" ", " ".join([*words, *(e.text for e in around)]))))


class Clue:
    def __init__(self, witness: MatchedRecord, field: Field, is_column: bool) -> None:
        self.witness, self.frame, self._field, self._is_column = witness, witness.today, field, is_column
        self.old = witness.entry.get(field.declared.name)
        self.old_text = text_sought(self.old)

    @cached_property
    def old_node(self) -> Node | Json | None:
        then = self.witness.then
        return then.node(self._field) if self.old_text and then.read(self._field) == self.old else None

    @cached_property
    def old_label(self) -> str | None:
        return self.witness.then.view.label(self.old_node)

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
        return any(place.is_whole for place in self.places) or bool(self.text and is_unmistakable(self.text))

    @property
    def is_relinked(self) -> bool:
        return self.text is not None and self.text != self.old_text and self._is_address

    @cached_property
    def barred(self) -> list[ValuePlace]:
        """Where the value stands as something else."""
        return [place for place in self.frame.places(self.text or "") if place not in self.places]

    def agrees(self, got: Reading) -> bool:
        old, new = sought(self.old), sought(got)
        if old is None or new is None:
            return False
        if isinstance(self.old, Way) and self._is_column and self.old.text != old:
            return folded(self.old.text) == folded(text_of(got)) and new in (old, self.text)
        if self._is_address and not isinstance(old, list):
            return new == old or (self.is_relinked and new == self.text)
        if conversion := self._field.conversion:
            olds, news = ([*map(conversion, v if isinstance(v, list) else [v])] for v in (old, new))
            if olds == news and None not in olds:
                return True
        return type(old) is type(new) and folded(old) == folded(new)

    def was_something_else(self, got: Reading) -> bool:
        """Whether a value that differs from the old one was in the old record all the same."""
        text = text_sought(got)
        if text is None or text == self.old_text:
            return False
        others = (text_sought(value) for value in self.witness.entry.values())
        return text in others or any(
            place.is_whole for place in self.witness.then.places(text, looks_beside=False)
        )

    def is_shown_near(self, node: Node | Json | None) -> bool:
        """Whether a reader still sees the value at an element, if only as a part of a text."""
        around = elements_up(node)[:3] if isinstance(node, Element) else []
        return any(
            folded(self.old_text) in folded(visible_text(element))
            for element in around[-1:]
            if len(element.text) < 3 * len(self.old_text or "") + 40
        )

    def has_old_neighbours(self, node: Node | Json | None) -> bool:
        """Whether the word before it, such as "by", is the one that stood before the old value."""
        word = self.frame.view.word_before(node)
        return word is not None and word == self.witness.then.view.word_before(self.old_node)

    def is_misnamed(self, node: Node | Json | None) -> bool:
        """Whether the page says that a place holds another thing than this field."""
        view, then = self.frame.view, self.witness.then
        if node is None or self.old_text is None:
            return False
        if kind_of(self.old_text) in (ValueType.PRICE, ValueType.NUMBER) and is_former(view, node):
            name = _CAMEL.sub(" ", self._field.declared.name)
            if not (_FORMER.search(name) or is_former(then.view, self.old_node)):
                return True
        label = view.label(node)
        if label is None or label == self.old_label:
            return False
        if then.is_json:
            return any(leaf.path == label for leaf in then.leaves)
        if self.old_label:
            return then.view.has_label(label)
        return not is_unmistakable(self.old_text) and label in self._labels_of_its_twins

    @cached_property
    def _labels_of_its_twins(self) -> set[str | None]:
        """Of the other places in the old record that had an equal value."""
        then = self.witness.then
        return (
            {then.view.label(place.node) for place in then.places(self.old_text or "")}
            if self.old_node
            else set()
        )

    @property
    def _was_an_attribute(self) -> bool:
        return self._is_address or bool(ATTRIBUTE.search(self._field.selector.source))

    @property
    def _is_address(self) -> bool:
        return self.old_text is not None and kind_of(self.old_text) is ValueType.ADDRESS

    @cached_property
    def _found(self) -> tuple[str | None, list[ValuePlace]]:
        partly: tuple[str | None, list[ValuePlace]] = None, []
        for text in self._spellings() if self.old_text else ():
            places = [place for place in self.frame.places(text) if not self.is_misnamed(place.node)]
            if self._is_address:
                # One address is often the start of another.
                places = [place for place in places if place.is_whole or self._field.regex]
            shown = [p for p in places if p.is_whole and p.sighting and not p.sighting.attribute]
            places = shown if shown and not self._was_an_attribute else places
            named = [p for p in places if self.old_label and self.frame.view.label(p.node) == self.old_label]
            if any(place.is_whole for place in named or places):
                return text, named or places
            if places and not partly[1]:
                partly = text, named or places
        return partly

    def _spellings(self) -> Iterator[str]:
        assert self.old_text
        yield self.old_text
        view, conversion = self.frame.view, self._field.conversion
        if self._is_address:
            yield from self._address_of_the_same_link()
            return
        wanted, meant = folded(self.old_text), conversion and conversion(self.old_text)
        yield from (
            str(leaf.value)
            for leaf in self.frame.leaves
            if meant and conversion and conversion(leaf.value) == meant
        )
        for node in self.frame.parts:
            start, end = view.index.extents[node][:2]
            if end - start == len(wanted) or (meant and end - start < _LONGEST_FIGURE):
                text = str(view.values.text(node, TagFilter.NO_TAG))
                if folded(text) == wanted or (meant and conversion and conversion(text) == meant):
                    yield text

    def _address_of_the_same_link(self) -> Iterator[str]:
        """A link that reads as the old one did, in a site whose addresses have changed."""
        node, context, page = self.old_node, self.frame.context, self.frame.view.page
        if not isinstance(node, Element) or not isinstance(context, Node):
            return
        link = node.closest("a[href]") or node.select_one("a[href]")
        if link is None or not (isinstance(self.old, Way) or link == node):
            return
        # A link that was a picture most likely led where the record's title does.
        values = (text_of(value) for value in self.witness.entry.values())
        titles = [value for value in values if isinstance(value, str) and is_telling(value)]
        captions = set(map(folded, [caption] if (caption := visible_text(link)) else titles))
        links = [
            *context.select("a[href]"),
            *filter(None, [isinstance(context, Element) and context.closest("a[href]")]),
        ]
        alike = (
            each for each in links if isinstance(each, Element) and folded(visible_text(each)) in captions
        )
        addresses = {resolve(each.attr("href") or "", page.base, page.charset) for each in alike}
        if len(addresses) == 1:
            yield from filter(None, addresses)
