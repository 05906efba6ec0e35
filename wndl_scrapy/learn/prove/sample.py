"""Choosing the further pages on which to try a rule. The caller gives the way to fetch them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias
from urllib.parse import parse_qsl, urlencode, urlsplit

from wndl_scrapy.heuristics.page_purpose import is_search_name
from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.web.address import is_web, without_fragment
from wndl_scrapy.web.page import Page

# Gives the page at each address, or None for one that could not be had.
FetchPages: TypeAlias = Callable[[Sequence[str]], Sequence[Page | None]]

# No site has a record with this word. The digit marks where a message quotes it.
_UNKNOWN_WORD = "qzxv7wkj"


class ListSample(NamedTuple):
    # The first page and those after it, in order.
    pages: list[Page]
    # The last of them has no next link.
    is_whole: bool
    # A next page that could not be had.
    failed_url: str | None = None


def following_pages(first: Page, next_query: Query | None, fetch: FetchPages, most: int) -> ListSample:
    """Follows the next link until the list ends or there are `most` pages."""
    pages, visited = [first], {first.url}
    while url := next_query and _next_url(pages[-1], next_query):
        if url in visited:
            break
        if len(pages) >= most:
            return ListSample(pages, is_whole=False)
        (page,) = fetch([url])
        if page is None:
            return ListSample(pages, is_whole=False, failed_url=url)
        if page.url in visited:
            break
        visited |= {url, page.url}
        pages.append(page)
    return ListSample(pages, is_whole=True)


def _next_url(page: Page, query: Query) -> str | None:
    url = value_of(query.attributes, page)
    return without_fragment(url) if isinstance(url, str) and is_web(url) else None


def fruitless_search(url: str) -> str | None:
    """The same search for a word that nothing has, if the address is a search."""
    parts = urlsplit(url)
    parameters = parse_qsl(parts.query, keep_blank_values=True)
    searches = {name for name, value in parameters if value and is_search_name(name)}
    if not searches:
        return None
    changed = [(name, _UNKNOWN_WORD if name in searches else value) for name, value in parameters]
    return parts._replace(query=urlencode(changed)).geturl()
