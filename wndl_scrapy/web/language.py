"""The language that a page says it is in."""

from __future__ import annotations

import re

from wndl_scrapy.web.page import Page

_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_]([a-z]{2}|[0-9]{3}))?\b(?!\s*,)", re.IGNORECASE)


def language_of(page: Page) -> str:
    """As in `de` or `pt-BR`. It is blank if the page names none."""
    tag = _TAG.match(_declared(page) or page.headers.get("content-language", ""))
    if tag is None:
        return ""
    return f"{tag[1].lower()}-{tag[2].upper()}" if tag[2] else tag[1].lower()


def _declared(page: Page) -> str | None:
    if page.is_json:
        return None
    root = page.document.select_one("*")
    if language := root and (root.attr("lang") or root.attr("xml:lang")):
        return language
    if page.is_xml:
        element = page.document.select_one("channel > language")
        return element.text if element else None
    meta = page.document.select_one("meta[http-equiv=content-language i], meta[property='og:locale']")
    return meta.attr("content") if meta else None
