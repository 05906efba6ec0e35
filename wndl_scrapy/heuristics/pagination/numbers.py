"""Pagers that have only numbers: the next page is the link whose number is the current one plus 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_has_class, xpath_name
from wndl_scrapy.heuristics.names import stable_classes
from wndl_scrapy.heuristics.pagination import words
from wndl_scrapy.language.write import Query, is_writable
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# A pager stands at most this many levels above its links, and has at most this many characters.
_PAGER_DEPTH = 4
_LONGEST_PAGER = 400
# The name that calls it a pager may be on an element this far above it.
_NAME_HEIGHT = 2
_PAGERS_TRIED = 200


class NextNumber(NamedTuple):
    """The link whose number follows the current page's, and a selector that may give its address."""

    link: Element
    query: Query
    # No link of its pager has a higher number.
    is_last: bool


def following_numbers(texts: Mapping[Element, str]) -> Iterator[NextNumber]:
    """`texts` are those of the page's links. A link comes several times, once with each selector to try."""
    numbers = {}
    for link, text in texts.items():
        number = _number(text)
        if number and not words.OTHER_NUMBERED_WIDGET.search(_names_around(link, _PAGER_DEPTH)):
            numbers[link] = number
    for pager in _small_ancestors(reversed(numbers))[:_PAGERS_TRIED]:
        own = {link: numbers[link] for link in pager.select("a") if link in numbers}
        if _is_pager(pager, list(own.values())):
            yield from _in_pager(pager, own)


def has_page_numbers(page: Page) -> bool:
    """Whether the page shows that others follow it, even if only a script can turn to them."""
    if words.FIRST_OF_SEVERAL.search(visible_text(page.document) or ""):
        return True
    return any(following_numbers({link: visible_text(link) or "" for link in page.document.select("a")}))


def _small_ancestors(links: Iterable[Element]) -> list[Element]:
    """The elements around the links that have little enough text to be a pager."""
    is_small: dict[Element, bool] = {}
    for link in links:
        for above in islice(link.ancestors, _PAGER_DEPTH):
            if not isinstance(above, Element):
                break
            if above not in is_small:
                is_small[above] = len(visible_text(above) or "") <= _LONGEST_PAGER
            if not is_small[above]:
                break
    return [element for element in is_small if is_small[element]]


def _number(text: str) -> int | None:
    found = words.PAGE_LABEL.fullmatch(text)
    return int(found[1]) if found else None


def _names_around(element: Element, height: int) -> str:
    """The ids, classes and captions of the element and its nearest ancestors."""
    names = []
    for each in (element, *islice(element.ancestors, height)):
        if isinstance(each, Element):
            names += [each.attr(name) or "" for name in ("id", "class", "aria-label")]
    return " ".join(names)


def _is_pager(element: Element, numbers: list[int]) -> bool:
    """Its links' numbers must rise. One number alone counts only if the element speaks of pages."""
    if numbers != sorted(set(numbers)):
        return False
    if len(numbers) > 1:
        return True
    names = _names_around(element, _NAME_HEIGHT)
    return bool(words.PAGER_NAME.search(names) or words.SAYS_PAGE.search(element.text))


def _in_pager(pager: Element, numbers: Mapping[Element, int]) -> Iterator[NextNumber]:
    links = {number: link for link, number in numbers.items()}
    for marker in filter(is_writable, _current_page_markers(pager)):
        current = _number(str(pager.xpath(_digits(f".//{marker}"))))
        if not current or current + 1 not in links:
            continue
        if current == 1 or current - 1 in links:
            link = links[current + 1]
            for query in _queries(link, pager, marker):
                yield NextNumber(link, query, is_last=max(links) == current + 1)
            return


def _current_page_markers(pager: Element) -> Iterator[str]:
    """XPath steps that may select the current page's number."""
    yield "*[@aria-current != 'false']"
    for element in pager.select("[class]"):
        for name in filter(words.CURRENT_PAGE_NAME.search, (element.attr("class") or "").split()):
            yield f"*[{xpath_has_class(name)}]"
    for tag in ("b", "strong", "em", "span"):
        yield f"{tag}[not(ancestor::a or a)][. > 0]"
    yield f"text()[not(ancestor::a[@href])][{_digits('.')} > 0]"
    # This one passes over a text with other numbers, such as "Results 1 to 10".
    yield "text()[not(ancestor::a[@href])][translate(., '[]()|\xa0', '') > 0]"


def _digits(node: str) -> str:
    """XPath for the node's text with everything but its digits removed."""
    return f"translate({node}, translate({node}, '0123456789', ''), '')"


def _queries(link: Element, pager: Element, marker: str) -> Iterator[Query]:
    above = [element for element in link.ancestors if isinstance(element, Element)]
    tag = xpath_name(pager.tag)
    height = sum(element.tag == pager.tag for element in above[: above.index(pager) + 1])
    current = f"ancestor::{tag}[{height}]//{marker}"
    scopes = [f"//{tag}[{xpath_has_class(name)}]" for name in stable_classes(pager)[:1]]
    for scope in [*scopes, ""]:
        if not marker.startswith("text()"):
            yield Query("XPath", f"{scope}//a[. > 1][. = {current} + 1]/@href")
        # A bare number shares its text with brackets and bars, which differ from page to page.
        yield Query("XPath", f"{scope}//a[{_digits('.')} > 1][{_digits('.')} = {_digits(current)} + 1]/@href")
