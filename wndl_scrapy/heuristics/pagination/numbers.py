"""Pagers that have only numbers: the next page is the link whose number is the current one plus 1."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.learn.css import stable_classes, xpath_has_class, xpath_name
from wndl_scrapy.learn.rule_text import Query, is_writable
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.text import visible_text

_NUMBER = re.compile(r"(?:page )?[\W_]*([0-9]{1,6})[\W_]*", re.IGNORECASE)
_CURRENT = re.compile(r"(?<!in)active|current|selected", re.IGNORECASE)
_NAMED_PAGER = re.compile(r"pag(?:e[rs]|in|e-?n)", re.IGNORECASE)
_OTHER_WIDGET = re.compile(r"calendar|carousel|slide|rating|per-?page|sizes?\b", re.IGNORECASE)
_PAGER_DEPTH = 4
_PAGER_TEXT = 400
_PAGERS_TRIED = 200


class Following(NamedTuple):
    link: Element
    query: Query
    # No link of its pager has a higher number.
    is_last: bool


def following_numbers(texts: Mapping[Element, str]) -> Iterator[Following]:
    """`texts` are those of the page's links. Each next number comes with a few queries that may give it."""
    numbers = {
        link: number
        for link, text in texts.items()
        if (number := _number(text)) and not _OTHER_WIDGET.search(_names_around(link, _PAGER_DEPTH))
    }
    is_small: dict[Element, bool] = {}
    for link in reversed(numbers):
        for above in islice(link.ancestors, _PAGER_DEPTH):
            if not isinstance(above, Element):
                break
            if above not in is_small:
                is_small[above] = len(visible_text(above) or "") <= _PAGER_TEXT
            if not is_small[above]:
                break
    for pager in islice((element for element in is_small if is_small[element]), _PAGERS_TRIED):
        yield from _in_pager(pager, {link: numbers[link] for link in pager.select("a") if link in numbers})


def _number(text: str) -> int | None:
    found = _NUMBER.fullmatch(text)
    return int(found[1]) if found else None


def _names_around(element: Element, height: int) -> str:
    around = [each for each in (element, *islice(element.ancestors, height)) if isinstance(each, Element)]
    return " ".join(each.attr(name) or "" for each in around for name in ("id", "class", "aria-label"))


def _in_pager(pager: Element, numbers: Mapping[Element, int]) -> Iterator[Following]:
    order = list(numbers.values())
    is_named = _NAMED_PAGER.search(_names_around(pager, 2)) or re.search(
        r"\bpages?\b", pager.text, re.IGNORECASE
    )
    if order != sorted(set(order)) or (len(order) < 2 and not is_named):
        return
    for marker in filter(is_writable, _markers(pager)):
        current = _number(str(pager.xpath(_digits(f".//{marker}"))))
        link = next((link for link, number in numbers.items() if current and number == current + 1), None)
        if link and current and (current == 1 or current - 1 in order):
            yield from (
                Following(link, query, order[-1] == current + 1) for query in _queries(link, pager, marker)
            )
            return


def _markers(pager: Element) -> Iterator[str]:
    """XPath steps that may select the current page's number."""
    yield "*[@aria-current != 'false']"
    for element in pager.select("[class]"):
        for name in filter(_CURRENT.search, (element.attr("class") or "").split()):
            yield f"*[{xpath_has_class(name)}]"
    for tag in ("b", "strong", "em", "span"):
        yield f"{tag}[not(ancestor::a or a)][. > 0]"
    yield f"text()[not(ancestor::a[@href])][{_digits('.')} > 0]"
    # Past a text with other numbers, such as "Results 1 to 10".
    yield "text()[not(ancestor::a[@href])][translate(., '[]()|\xa0', '') > 0]"


def _digits(node: str) -> str:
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
