"""Finding the link to a list's next page, and a selector that will find it on the other pages."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import XPath, css
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.link_evidence import link_queries, next_link_score
from wndl_scrapy.heuristics.pagination.numbers import NextNumber, following_numbers
from wndl_scrapy.heuristics.pagination.words import says_previous
from wndl_scrapy.language.write import Query, is_writable
from wndl_scrapy.web.address import is_web, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_WORKING_LINKS = "a[href]:not([href^='#'], [href^='javascript:'], .disabled, .disabled *)"
_LINKS_TRIED = 12
# Added to a link's score if the pager's next number leads to the same address.
_AGREES_WITH_NUMBER = 1


@dataclass(frozen=True, slots=True)
class NextPage:
    # Gives the address on this page and on later ones, and nothing on the last.
    query: Query
    url: str


def find_next_page(page: Page) -> NextPage | None:
    """None if the page is the last, or has no link that is surely to the next."""
    urls = _links_to_other_pages(page)
    texts = {link: visible_text(link) or "" for link in urls}
    numbered = list(islice(following_numbers(texts), _LINKS_TRIED))
    for link, query in _candidates(urls, texts, numbered):
        if is_writable(query.source) and _first_value(query, page) == urls[link]:
            return NextPage(query, urls[link])
    return None


def previous_link(page: Page) -> Element | None:
    """The first working link that has `rel=prev` or says "previous"."""
    for link in page.document.select(_WORKING_LINKS):
        is_marked = "prev" in (link.attr("rel") or "").split()
        if not is_marked and not says_previous(control_text(link)):
            continue
        if resolve(link.attr("href") or "", page.base, page.charset) != page.url:
            return link
    return None


def _links_to_other_pages(page: Page) -> dict[Element, str]:
    """Each with its absolute address."""
    urls = {}
    for link in page.document.select("a[href], link[href]"):
        href = (link.attr("href") or "").strip()
        if not href or href.startswith("#"):
            continue
        url = resolve(href, page.base, page.charset)
        if url and _is_another_page(url, page):
            urls[link] = url
    return urls


def _is_another_page(url: str, page: Page) -> bool:
    # The links of a saved page are files until its address is known.
    is_page = is_web(url) or url.startswith("file:")
    return is_page and without_fragment(url) != without_fragment(page.url)


def _candidates(
    urls: Mapping[Element, str], texts: Mapping[Element, str], numbered: Sequence[NextNumber]
) -> Iterator[tuple[Element, Query]]:
    """Links that may lead to the next page, the likeliest first, each with a selector to try."""
    numbers_by_url = {urls[number.link]: number for number in numbered}
    scores = {}
    for link, text in texts.items():
        number = numbers_by_url.get(urls[link])
        if score := next_link_score(link, text, number):
            scores[link] = score + _AGREES_WITH_NUMBER if number else score
    # Of equal links the last on the page is tried first, as a pager follows its list.
    for link in heapq.nlargest(_LINKS_TRIED, reversed(scores), key=scores.__getitem__):
        for query in link_queries(link, texts[link]):
            yield link, query
    for number in numbered:
        yield number.link, number.query


def _first_value(query: Query, page: Page) -> object:
    """What a Field with this selector gives."""
    selector = css(query.source) if query.language == "CSS" else XPath(query.source)
    match = selector.first(page.document, page)
    return None if match is None else PageValues(page).text(match, TagFilter.NO_TAG)
