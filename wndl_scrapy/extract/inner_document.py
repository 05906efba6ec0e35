"""A document inside a value, such as HTML in a comment or a feed's item, or JSON in a JSON string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.selector import Context, Json, Match, Selector, TextMatch, root_of
from wndl_scrapy.web.dom import Comment, Element
from wndl_scrapy.web.page import Page


def inner_page(steps: Iterable[Selector], context: Context, page: Page) -> Page:
    """Each step's matches are read one after the other, as a page of their own. Raises PageError."""
    for step in steps:
        texts = [text for match in step.all(context, page) for text in _texts(match, step)]
        is_json = all(text.lstrip().startswith(("{", "[")) for text in texts)
        body = ("\n" if is_json else "").join(texts).encode()
        page = replace(page, body=body, content_type="text/html; charset=utf-8", forced_charset=None)
        context = root_of(page)
    return page


def _texts(match: Match, step: Selector) -> Iterator[str]:
    if isinstance(match, Json):
        parts = match.value if isinstance(match.value, list) else [match.value]
        if any(isinstance(part, dict | list) for part in parts):
            raise PageError(f"Within={step.source} gives JSON, where a text of HTML or JSON is needed")
        yield from (part for part in parts if isinstance(part, str))
    elif isinstance(match, Comment):
        yield match.data
    elif isinstance(match, Element):
        yield _content(match)
    else:
        yield match.text if isinstance(match, TextMatch) else str(match)


def _content(element: Element) -> str:
    """The document is written as the element's text, or in its comments, or else is its own markup."""
    if element.select_one("*"):
        return element.inner_html
    comments = (child.data for child in element.children if isinstance(child, Comment))
    return element.text if element.text.strip() else "".join(comments)
