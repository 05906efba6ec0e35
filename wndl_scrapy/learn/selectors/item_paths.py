"""The values in a page's structured data, each with the `Item` and `JSON` attributes that read it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.web.items import OPEN_GRAPH, item_types, items_of
from wndl_scrapy.web.page import Page

_MOST_TYPES = 20
_DEEPEST_PATH = 4


class ItemProperty(NamedTuple):
    item_type: str
    names: tuple[str, ...]

    @property
    def attributes(self) -> Attributes:
        return ("Item", self.item_type), ("JSON", ".".join(map(json_key, self.names)))


def item_properties(page: Page) -> dict[ItemProperty, str | float]:
    """The texts and numbers of the first thing of each type, outermost types first."""
    found: dict[ItemProperty, str | float] = {}
    with suppress(PageError):
        for item_type in [*item_types(page)[:_MOST_TYPES], OPEN_GRAPH]:
            for names, value in _leaves(items_of(page, item_type)[:1], ()):
                if is_writable(item_type + "".join(names)):
                    found.setdefault(ItemProperty(item_type, names), value)
    return found


def json_key(name: str) -> str:
    """A member's name as a step of a JMESPath."""
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)


def _leaves(value: Any, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str | float]]:
    """A path of names reads a list's first member, so it has no indexes."""
    if isinstance(value, list):
        yield from _leaves(value[0] if value else None, names)
    elif isinstance(value, dict) and len(names) < _DEEPEST_PATH:
        for name, member in value.items():
            if not name.startswith("@"):
                yield from _leaves(member, (*names, name))
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield names, value
