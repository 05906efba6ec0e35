"""From what a selector matched to a field's value."""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import cast

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.json_lookup import as_data
from wndl_scrapy.extract.rule import Plain, SourceLocation, TagFilter
from wndl_scrapy.extract.selector import Context, Json, Match, TextMatch
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Comment, Element, Node
from wndl_scrapy.web.form import BUTTONS, Form, PageForms
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.picture import (
    LAZY_ATTRIBUTES,
    SRCSET_ATTRIBUTES,
    is_picture_file,
    largest_candidate,
    picture_address,
    srcset_candidates,
)
from wndl_scrapy.web.request import Link
from wndl_scrapy.web.spreadsheet import NO_SAVED_VALUE, NO_SAVED_VALUE_REMEDY
from wndl_scrapy.web.style_sheets import HIDDEN_MARK
from wndl_scrapy.web.text import collapse, visible_text

ADDRESS_ATTRIBUTES = frozenset({"href", "src", "action"})
_LOADED_LATE = frozenset({"img", "source", "iframe", "video", "audio"})
_HIDDEN_MARK = re.compile(f' {HIDDEN_MARK}="\\w+"')
_LINKS_AND_FORMS = f"form, [href]:is(a, area, link), [src]:is(frame, iframe), {BUTTONS}"
_EMBEDDING = "img, source, object[data], [src]:is(video, audio, embed, track)"
_LIKE_AN_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\S*\?\S*=)\S*|\S+\.(?:html?|php|aspx?|jsp)", re.IGNORECASE
)


class PageValues:
    """Reads values out of the matches on one page."""

    def __init__(self, page: Page) -> None:
        self._page, self._is_table = page, page.is_table

    def text(self, match: Match, tag_filter: TagFilter) -> Plain:
        """Raises PageError."""
        text = self._text(match, tag_filter)
        if self._is_table and NO_SAVED_VALUE in str(text):
            raise PageError(f"a field reads a formula that has no saved value; {NO_SAVED_VALUE_REMEDY}")
        return text

    def _text(self, match: Match, tag_filter: TagFilter) -> Plain:
        if isinstance(match, TextMatch):
            return self._attribute_value(match) if match.attribute else collapse(match.text)
        if isinstance(match, Json):
            return cast(Plain, as_data(match.value))
        if isinstance(match, Comment):
            return collapse(match.data)
        if isinstance(match, Node):
            if tag_filter is TagFilter.KEEP_ALL:
                return _HIDDEN_MARK.sub("", match.html)
            return visible_text(match, self.absolute if tag_filter is TagFilter.KEEP_LINK else None)
        if isinstance(match, float):
            return _json_number(match)
        return collapse(match) if isinstance(match, str) else match

    def searched_text(self, match: Match, tag_filter: TagFilter) -> Plain:
        """The text for a Regex, which may choose among all the addresses of a `srcset`."""
        if isinstance(match, TextMatch) and match.attribute in SRCSET_ATTRIBUTES:
            candidates = srcset_candidates(match.text)
            return (
                ", ".join(f"{self.absolute(address)} {size}".strip() for address, size in candidates) or None
            )
        return self.text(match, tag_filter)

    def _attribute_value(self, match: TextMatch) -> str | None:
        # In XML, an attribute called action belongs to no form.
        address = None if match.attribute == "action" and self._page.is_xml else _address_in(match)
        return (match.text.strip() if address is None else self.absolute(address)) or None

    def absolute(self, href: str) -> str:
        return href and (resolve(href, self._page.base, self._page.charset) or href)

    def link(self, href: str) -> Link | None:
        return Link(href, self._page.base, self._page.charset) if href.strip() not in ("", "#") else None

    def target(self, match: Match) -> Link | Form | None:
        """Where a match leads: it is an address, a link, a form or a button, or it holds one."""
        if isinstance(match, TextMatch):
            return self.link(_address_in(match) or match.text)
        if isinstance(match, Element):
            return self._element_target(match)
        href = match.value if isinstance(match, Json) else match
        return (
            self.link(str(href))
            if isinstance(href, str | int | float) and not isinstance(href, bool)
            else None
        )

    def file(self, match: Match) -> Link | None:
        """The file that a match stands for: a picture's or a player's own, and otherwise the one that it links to."""
        if isinstance(match, Element) and (embedded := _embedded_address(match)):
            return self.link(embedded)
        target = self.target(match)
        if isinstance(match, Element) and target is None and (inner := match.select_one(_EMBEDDING)):
            return self.link(_embedded_address(inner) or "")
        return target if isinstance(target, Link) else None

    def _element_target(self, match: Element) -> Link | Form | None:
        element = _link_or_form(match)
        if element is None:
            return self._plain_element_target(match)
        if element.tag == "form":
            return self._forms.read(element)
        if element.matches(BUTTONS):
            return self._forms.clicked(element)
        return self.link(element.attr("href") or element.attr("src") or "")

    def _plain_element_target(self, element: Element) -> Link | Form | None:
        if element.tag in ("input", "select"):
            return self._forms.clicked(element)
        # The text of <link> or <td> may be an address; that of a greyed-out "Next" is not.
        text = visible_text(element) or ""
        is_address = self._page.is_xml or (element.tag != "a" and _LIKE_AN_ADDRESS.fullmatch(text))
        return self.link(text) if is_address else None

    @cached_property
    def _forms(self) -> PageForms:
        return PageForms(self._page)


def _address_in(match: TextMatch) -> str | None:
    """The address that an attribute gives, as it is written. None if it is not one that holds an address."""
    name, element = (match.attribute or "").lower(), match.element
    if name in SRCSET_ATTRIBUTES:
        return largest_candidate(match.text) or ""
    if name == "src" and element.tag == "img":
        return picture_address(element) or ""
    return match.text.strip() if name in ADDRESS_ATTRIBUTES or _is_lazy_address(name, match) else None


def _embedded_address(element: Element) -> str | None:
    if not element.matches(_EMBEDDING):
        return None
    if element.tag == "img":
        return picture_address(element)
    return element.attr("src") or element.attr("data") or largest_candidate(element.attr("srcset") or "")


def _is_lazy_address(name: str, match: TextMatch) -> bool:
    return name in LAZY_ATTRIBUTES and (match.element.tag in _LOADED_LATE or is_picture_file(match.text))


def _link_or_form(element: Element) -> Element | None:
    """The link, form or button that an element is, else one that it holds, else the link around it."""
    if element.matches(_LINKS_AND_FORMS):
        return element
    return element.select_one("form") or element.select_one(_LINKS_AND_FORMS) or element.closest("a[href]")


def _json_number(number: float) -> int | float | None:
    """Every number in XPath is a float, and may be NaN."""
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() else number


def location_of(match: Match, context: Context) -> SourceLocation:
    """A computed value, such as XPath's `count()`, is placed at the node it was computed from."""
    if isinstance(match, Json):
        return SourceLocation(match.path, None, None)
    if isinstance(match, TextMatch):
        return _element_location(match.element, f"/@{match.attribute}" if match.attribute else "/text()")
    node = match if isinstance(match, Node) else context
    if isinstance(node, Json):
        return SourceLocation(None, None, None)
    return _element_location(node)


def _element_location(node: Node, last_step: str = "") -> SourceLocation:
    element = node if isinstance(node, Element) else node.parent
    if not isinstance(element, Element):
        return SourceLocation("/", 1, 0)
    return SourceLocation(element.xpath_path() + last_step, element.source_line, element.source_col)
