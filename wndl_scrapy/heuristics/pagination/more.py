"""Whether a list's first page plainly says that there is more. A run fails by this, so it asks for much."""

from __future__ import annotations

import re
from itertools import islice
from urllib.parse import parse_qsl, urlsplit

from wndl_scrapy.extract.selector import holds
from wndl_scrapy.extract.sources import ResponseHeader
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination import words
from wndl_scrapy.heuristics.pagination.buttons import ENABLED_CONTROLS, control_text
from wndl_scrapy.heuristics.pagination.cursors import has_more_flag, has_next_cursor
from wndl_scrapy.web.address import is_web, origin, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

_LIKELY_LINKS = "link[rel~=next i][href], a[href]:is([rel~=next i], [href*='2'], [href*='?'])"
_SCRIPT_CONTROLS = (
    "button, [role=button], a[href^='#'], a[href^='javascript:' i], a[onclick], a[data-page]:not([href])"
)
_MARKED_AS_OFF = "[class*=disabled i], [class*=inactive i], [aria-disabled=true], [hidden], [style*=none]"
_PAGER_HEIGHT = 3
# What the second page's path has that the first one's lacks.
_SECOND_PAGE = re.compile(r"(?:[/_-](?:page|seite|pagina|p)[/_-]?|[/_-])2(?:\.\w+|/)?$", re.IGNORECASE)
_FIRST_PAGE = re.compile(r"(?:[/_-](?:page|seite|pagina|p)[/_-]?1|/1|/index)?(?:\.\w+|/)?$", re.IGNORECASE)
_NAMED_SECOND_PAGE = re.compile(r"page[/_-]?2(?:\.\w+|/)?$", re.IGNORECASE)
_ADDRESS_OF_A_FIRST_PAGE = re.compile(
    r"(?:[?&](?:(?:paged?|pg|page_?n\w*)=[01]|(?:p|offset|start|skip|from)=0)|/page[/-]?1(?:/|\.\w+)?)(?:[&#]|$)",
    re.IGNORECASE,
)


def says_there_is_more(page: Page) -> str | None:
    """How the page says so, in words that can follow its address."""
    if "link" in page.headers and holds(ResponseHeader("Link", "next"), page):
        return "names a next page in its Link header"
    if page.is_json:
        flag = has_more_flag(page)
        return "says that there is more" if flag or (flag is None and has_next_cursor(page)) else None
    if url := _second_page(page):
        return f"links to its second page ({url})"
    control = next(filter(_turns_the_page, page.document.select(_SCRIPT_CONTROLS)), None)
    return None if control is None else describe_script_control(control)


def describe_script_control(control: Element) -> str:
    return f'has a control "{control_text(control)}" that only a script can follow'


def is_live_script_control(control: Element) -> bool:
    """Whether the element has no address of its own, does something when clicked, and is not marked as off."""
    if not control.matches(_SCRIPT_CONTROLS) or not control.matches(ENABLED_CONTROLS):
        return False
    return not any(each.matches(_MARKED_AS_OFF) for each in _with_ancestors(control, 1))


def is_address_of_a_first_page(url: str) -> bool:
    return _ADDRESS_OF_A_FIRST_PAGE.search(url) is not None


def _second_page(page: Page) -> str | None:
    for link in page.document.select(_LIKELY_LINKS):
        text = control_text(link)
        is_marked_next = "next" in (link.attr("rel") or "").lower().split()
        says_next = is_marked_next or words.says_next(text)
        if not (says_next or text == "2") or _is_off_or_in_another_widget(link):
            continue
        url = without_fragment(resolve(link.attr("href") or "", page.base, page.charset) or "")
        if not (is_web(url) and origin(url) == origin(page.url)):
            continue
        if _continues(page.url, url, says_next) or (is_marked_next and _adds_a_parameter(page.url, url)):
            return url
    return None


def _adds_a_parameter(first: str, url: str) -> bool:
    here, there = urlsplit(first), urlsplit(url)
    is_longer = set(parse_qsl(here.query)) < set(parse_qsl(there.query))
    return here.path == there.path and is_longer and not is_address_of_a_first_page(url)


def _continues(first: str, url: str, says_next: bool) -> bool:
    """Whether the address is the first page's own with a position added. A next article's is not."""
    here, there = urlsplit(first), urlsplit(url)
    if url == first or is_address_of_a_first_page(url):
        return False
    if here.path.rstrip("/") == there.path.rstrip("/"):
        added = set(parse_qsl(there.query)) - set(parse_qsl(here.query))
        return any(words.is_paging_name(slug(name)) or (says_next and "pag" in name) for name, _ in added)
    if says_next and _NAMED_SECOND_PAGE.search(there.path):
        return True
    stem, count = _SECOND_PAGE.subn("", there.path)
    return bool(count) and stem == _FIRST_PAGE.sub("", here.path, count=1)


def _turns_the_page(control: Element) -> bool:
    text = control_text(control)
    if not (words.says_next(text) or text.lower().startswith("load more")):
        return False
    if not is_live_script_control(control) or _is_off_or_in_another_widget(control):
        return False
    names = (
        each.attr(name) or "" for each in _with_ancestors(control, _PAGER_HEIGHT) for name in ("id", "class")
    )
    return not words.says_next(text) or any(map(words.PAGER_NAME.search, names))


def _is_off_or_in_another_widget(control: Element) -> bool:
    if any(each.matches(_MARKED_AS_OFF) for each in _with_ancestors(control, 1)):
        return True
    return (
        control.closest(f"{words.SLIDE_SHOW_CSS}, [class*=calendar i], [class*=swiper i], aside") is not None
    )


def _with_ancestors(element: Element, height: int) -> list[Element]:
    return [element, *(each for each in islice(element.ancestors, height) if isinstance(each, Element))]
