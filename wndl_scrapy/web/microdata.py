"""Microdata, read into the shape that JSON-LD has."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.picture import picture_address
from wndl_scrapy.web.text import visible_text

_ADDRESS_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}
# The standard gives a link's address whatever the property. Pages mean its text by these.
_NAMES = frozenset({"name", "headline"})


def microdata_in(page: Page, scope: Node) -> list[dict[str, Any]]:
    """The things at or below `scope` that are no property of another one there."""
    elements = scope.select("[itemscope]")
    if isinstance(scope, Element) and scope.matches("[itemscope]"):
        elements.insert(0, scope)
    reader = _Reader(page)
    things = {element: reader.thing(element, ()) for element in elements if element not in reader.properties}
    return [thing for element, thing in things.items() if element not in reader.properties]


class _Reader:
    def __init__(self, page: Page) -> None:
        self._page = page
        # The things that have been met as another's property.
        self.properties: set[Element] = set()
        self._things: dict[Element, dict[str, Any]] = {}

    def thing(self, element: Element, around: tuple[Element, ...]) -> dict[str, Any]:
        if element not in self._things:
            self._things[element] = self._read(element, (*around, element))
        return self._things[element]

    def _read(self, element: Element, around: tuple[Element, ...]) -> dict[str, Any]:
        values: dict[str, list[Any]] = {"@type": list((element.attr("itemtype") or "").split())}
        for holder in self._holders(element):
            for name in (holder.attr("itemprop") or "").split() if holder not in around else ():
                name = name.rpartition("/")[2]
                values.setdefault(name, []).append(self._value(holder, name, around))
        return {name: _one_or_many(found) for name, found in values.items() if found}

    def _holders(self, element: Element) -> Iterator[Element]:
        referred = (self._by_id.get(key) for key in dict.fromkeys((element.attr("itemref") or "").split()))
        pending = [*element.children, *filter(None, referred)][::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, Element):
                if node.attr("itemprop"):
                    yield node
                if not node.matches("[itemscope]"):
                    pending += reversed(node.children)

    def _value(self, holder: Element, name: str, around: tuple[Element, ...]) -> Any:
        if holder.matches("[itemscope]"):
            self.properties.add(holder)
            return self.thing(holder, around)
        # Search engines read `content` on any element, and pages rely on that.
        for attribute in filter(None, ("content", _VALUE_ATTRIBUTES.get(holder.tag))):
            if (stated := holder.attr(attribute)) is not None:
                return stated.strip() or None
        if holder.tag not in _ADDRESS_ATTRIBUTES or (holder.tag == "a" and name in _NAMES):
            return visible_text(holder)
        return self._address(holder)

    def _address(self, holder: Element) -> str | None:
        address = (
            picture_address(holder) if holder.tag == "img" else holder.attr(_ADDRESS_ATTRIBUTES[holder.tag])
        )
        return (resolve(address, self._page.base, self._page.charset) or address) if address else None

    @cached_property
    def _by_id(self) -> dict[str | None, Element]:
        return {element.attr("id"): element for element in reversed(self._page.document.select("[id]"))}


def _one_or_many(values: list[Any]) -> Any:
    """A text that is marked twice, as in a page's layouts for two sizes of screen, is one value."""
    values = [value for value in values if value is not None]
    if all(isinstance(value, str) and value == values[0] for value in values):
        return next(iter(values), None)
    return values if len(values) > 1 else values[0]
