"""The fields that a detail page states in its structured data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.page_regions import is_about_the_site
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.web.items import item_types, items_of
from wndl_scrapy.web.page import Page

# Under `brand`, these hold the brand itself.
_OWN_VALUES = ("name", "url")
_LEFT_OUT = frozenset(
    {"url", "mainEntityOfPage", "isPartOf", "publisher", "review", "comment", "potentialAction"}
)


def structured_fields(page: Page) -> Iterator[FieldSpec]:
    """The plain values of the one thing that the page is about, and those one level down, such as its price."""
    with suppress(PageError):
        for item_type in item_types(page):
            items = [] if is_about_the_site(item_type) else items_of(page, item_type)
            if len(items) == 1:
                for name, path in _plain_values(items[0]):
                    yield FieldSpec(name_from(name, "value"), (("Item", item_type), ("JSON", path)))
                return


def _plain_values(item: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each with a name and its JMESPath."""
    for key, value in item.items():
        if not _is_plain_key(key) or key in _LEFT_OUT:
            continue
        if isinstance(value, str | int | float):
            yield key, key
        elif isinstance(value, dict):
            yield from _inner_values(key, key, value)
        elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            yield from _inner_values(key, f"{key}[0]", value[0])


def _inner_values(name: str, path: str, thing: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    plain = [
        key for key, value in thing.items() if _is_plain_key(key) and isinstance(value, str | int | float)
    ]
    if "name" in plain or name == "image":
        yield from [(name, f"{path}.{key}") for key in _OWN_VALUES if key in plain][:1]
    else:
        yield from ((key, f"{path}.{key}") for key in plain if key not in _LEFT_OUT)


def _is_plain_key(key: str) -> bool:
    return key.isascii() and key.isidentifier()
