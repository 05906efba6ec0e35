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
# An element that has a menu or a sidebar is not one.
_OWNS_A_PART = re.compile(
    r"(?<!\S)(?:has|with|without|no)[\w-]*(?:menu|nav|sidebar|filters?)(?!\S)", re.IGNORECASE
)
_RECORD_NAME = re.compile(r"result|product|listing|(?<![a-z])(?:post|story|job|hit)(?![a-z])", re.IGNORECASE)
_DISCUSSION = any_of("comments? reviews? replies reply discussion respond recommend[a-z]* similar")
_SITE_TYPES = re.compile(
    r"Web(?:Site|Page)|Organization|Person|Image|List|Action|Navigation|^WP|EntryPoint|Rating|Offer|OpenGraph"
)
_BESIDE_THE_ITEM = re.compile(
    r"url|mainEntityOfPage|isPartOf|publisher|review|comment|potentialAction|width|height"
)
_NOTHING_FOUND = any_of(
    "no noresults? nothing none empty zero 0 not_found notfound keine? nichts aucune? ningún nessun geen nenhum brak"
)


def is_boilerplate_tag(element: Element) -> bool:
    """Whether its tag or its role says that it is a menu, a footer or the like."""
    # A custom element ends in what it is, as `share-dialog` does.
    is_dialog = element.tag.endswith(("-dialog", "-modal"))
    return is_dialog or element.tag in _BOILERPLATE_TAGS or element.attr("role") in _BOILERPLATE_ROLES


def is_boilerplate_name(names: str) -> bool:
    """Whether any of an element's ids and classes says so."""
    return _BOILERPLATE_NAME.search(slug(_OWNS_A_PART.sub("", names))) is not None


def is_record_name(names: str) -> bool:
    """Whether any of them calls the element a result, a product or the like."""
    return _RECORD_NAME.search(names) is not None


def is_discussion_name(names: str) -> bool:
    """Whether they call a region the comments, the reviews or the suggestions that follow a record."""
    return _DISCUSSION.search(slug(names)) is not None


def is_about_the_site(item_type: str) -> bool:
    """Whether a schema.org type describes the site or a part of a record, and so is not a page's own record."""
    return _SITE_TYPES.search(item_type) is not None


def is_beside_the_item(property_name: str) -> bool:
    """Whether a schema.org property is about the page or its readers, and not about the thing itself."""
    return _BESIDE_THE_ITEM.fullmatch(property_name) is not None


def says_nothing_found(text: str) -> bool:
    """Whether a message or a class says that a list has no record."""
    return _NOTHING_FOUND.search(slug(text)) is not None
