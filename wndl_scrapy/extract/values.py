"""From what a selector matched to a field's value."""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import cast

from wndl_scrapy.extract.rule import Plain, SourceLocation, TagFilter
from wndl_scrapy.extract.selector import Context, Json, Match, Piece
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Comment, Element, Node
from wndl_scrapy.web.form import BUTTONS, Form, PageForms
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link
from wndl_scrapy.web.text import collapse, visible_text

ADDRESS_ATTRIBUTES = frozenset({"href", "src", "action"})
_LEADS = f"form, [href]:is(a, area, link), [src]:is(frame, iframe), {BUTTONS}"
_LIKE_AN_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\S*\?\S*=)\S*|\S+\.(?:html?|php|aspx?|jsp)", re.IGNORECASE
)


class PageValues:
    """Reads values out of the matches on one page."""

    def __init__(self, page: Page) -> None:
        self._page = page

    def text(self, match: Match, tag_filter: TagFilter) -> Plain:
        if isinstance(match, Piece):
            if match.attribute is None:
                return collapse(match.text)
            value = match.text.strip()
            name = match.attribute.lower()
            is_address = name in ADDRESS_ATTRIBUTES and not (name == "action" and self._page.is_xml)
            return (self.absolute(value) if is_address else value) or None
        if isinstance(match, Json):
            return cast(Plain, match.value)
        if isinstance(match, Comment):
            return collapse(match.data)
        if isinstance(match, Node):
            if tag_filter is TagFilter.KEEP_ALL:
                return match.html
            return visible_text(match, self.absolute if tag_filter is TagFilter.KEEP_LINK else None)
        if isinstance(match, float):
            return None if not math.isfinite(match) else int(match) if match.is_integer() else match
        return collapse(match) if isinstance(match, str) else match

    def absolute(self, href: str) -> str:
        return href and (resolve(href, self._page.base, self._page.charset) or href)

    def link(self, href: str) -> Link | None:
        return Link(href, self._page.base, self._page.charset) if href.strip() not in ("", "#") else None

    def target(self, match: Match) -> Link | Form | None:
        """Where a match leads: it is an address, a link, a form or a button, or it holds one."""
        if isinstance(match, Piece):
            return self.link(match.text)
        if not isinstance(match, Element):
            href = match.value if isinstance(match, Json) else match
            return self.link(str(href)) if type(href) in (str, int) else None
        inside = None if match.matches(_LEADS) else match.select_one("form") or match.select_one(_LEADS)
        element = inside or (match if match.matches(_LEADS) else match.closest("a[href]"))
        if element is None and match.tag in ("input", "select"):
            return self._forms.clicked(match)
        if element is None:
            # The text of <link> or <td> may be an address; that of a greyed-out "Next" is not.
            text = visible_text(match) or ""
            is_address = self._page.is_xml or (match.tag != "a" and _LIKE_AN_ADDRESS.fullmatch(text))
            return self.link(text) if is_address else None
        if element.tag == "form":
            return self._forms.read(element)
        if element.matches(BUTTONS):
            return self._forms.clicked(element)
        return self.link(element.attr("href") or element.attr("src") or "")

    @cached_property
    def _forms(self) -> PageForms:
        return PageForms(self._page)


def spot(match: Match, context: Context) -> SourceLocation:
    """A computed value, such as XPath's `count()`, is placed at the node it was computed from."""
    node = match.element if isinstance(match, Piece) else match if isinstance(match, Node) else context
    if isinstance(match, Json) or isinstance(node, Json):
        return SourceLocation(match.path if isinstance(match, Json) else None, None, None)
    element = node if isinstance(node, Element) else node.parent
    if not isinstance(element, Element):
        return SourceLocation("/", 1, 0)
    step = "" if not isinstance(match, Piece) else f"/@{match.attribute}" if match.attribute else "/text()"
    return SourceLocation(element.xpath_path() + step, element.source_line, element.source_col)
