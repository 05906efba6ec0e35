"""What a page calls its regions: boilerplate, such as menus and footers, and records, such as products."""

from __future__ import annotations

import re

from wndl_scrapy.heuristics.names import any_of, slug
from wndl_scrapy.web.dom import Element

_BOILERPLATE_TAGS = frozenset({"nav", "aside", "footer", "header", "dialog"})
_BOILERPLATE_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog", "tablist"}
)
_BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(?:[a-z]*(?:nav|navbar|navigation|menu|footer)|"
    r"sidebar|breadcrumbs?|pagination|pager|facets?|filters?|refinements?|dropdown|cookies?|consent|modal|"
    r"carousel|related|sponsored|ads?)(?![a-z])"
)
_RECORD_NAME = re.compile(r"result|product|listing|(?<![a-z])(?:post|story|job|hit)(?![a-z])", re.IGNORECASE)
_NOTHING_FOUND = any_of(
    "no noresults? nothing none empty zero 0 not_found notfound keine? nichts aucune? ningún nessun geen nenhum brak"
)


def is_boilerplate_tag(element: Element) -> bool:
    """Whether its tag or its role says that it is a menu, a footer or the like."""
    return element.tag in _BOILERPLATE_TAGS or element.attr("role") in _BOILERPLATE_ROLES


def is_boilerplate_name(names: str) -> bool:
    """Whether any of an element's ids and classes says so."""
    return _BOILERPLATE_NAME.search(slug(names)) is not None


def is_record_name(names: str) -> bool:
    """Whether any of them calls the element a result, a product or the like."""
    return _RECORD_NAME.search(names) is not None


def says_nothing_found(text: str) -> bool:
    """Whether a message or a class says that a list has no record."""
    return _NOTHING_FOUND.search(slug(text)) is not None
