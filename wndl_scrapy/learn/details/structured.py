"""The fields that a detail page states in its structured data."""

from __future__ import annotations

from collections.abc import Iterator

from wndl_scrapy.heuristics.column_words import OWN_VALUE_KEYS
from wndl_scrapy.heuristics.page_regions import is_about_the_site, is_beside_the_item
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.learn.selectors.item_paths import item_properties
from wndl_scrapy.web.items import items_of
from wndl_scrapy.web.page import Page

_DEEPEST = 2


def structured_fields(page: Page) -> Iterator[FieldSpec]:
    """The values of the one thing that the page is about, and those one level down, such as its offer's price."""
    properties = item_properties(page)
    types = dict.fromkeys(each.item_type for each in properties)
    own = next(
        (name for name in types if not is_about_the_site(name) and len(items_of(page, name)) == 1), None
    )
    for each in properties:
        names = each.names
        if each.item_type == own and len(names) <= _DEEPEST and not any(map(is_beside_the_item, names)):
            name = names[0] if names[-1] in OWN_VALUE_KEYS else names[-1]
            yield FieldSpec(name_from(name, "value"), each.attributes)
