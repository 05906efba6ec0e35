"""Telling a file from a page that came in its place."""

from __future__ import annotations

import mimetypes
import re
from contextlib import suppress
from urllib.parse import urlsplit

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.page_signs import password_boxes, sign_of_refusal
from wndl_scrapy.web.page import Page

# A page that stands in for a file shows what it is within this many bytes.
START_BYTES = 1 << 20

_MARKUP_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)
# Sites do export HTML as `.xls` and `.doc`, and an SVG picture is markup.
_NEVER_MARKUP = re.compile(
    r"(?:image|audio|video|font)/(?!svg).+|text/csv|application/(?:pdf|zip|epub.*|vnd\.open.+)"
)


def page_in_place_of_file(asked_url: str, url: str, content_type: str, start: bytes) -> str | None:
    """Why the answer is not the file, if it is not. `start` is the first START_BYTES of its body."""
    # Programs that serve files often leave their default type on them.
    is_html = _HTML_START.match(start) or ("html" in content_type.lower() and _MARKUP_START.match(start))
    if not is_html:
        return None
    page, expected = Page(url, start, "text/html"), mimetypes.guess_type(urlsplit(asked_url).path)[0] or ""
    if sign := sign_of_refusal(page, asked_url):
        return f"{sign} came in the file's place"
    with suppress(PageError):
        if "html" not in expected and password_boxes(page):
            return "a page that asks to sign in came in the file's place"
    return "a web page came in the file's place" if _NEVER_MARKUP.fullmatch(expected) else None
