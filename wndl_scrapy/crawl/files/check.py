"""Telling a file from a page that came in its place."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from wndl_scrapy.engine.fetch import Failed, FailureKind, RefusalSign
from wndl_scrapy.engine.file_kinds import FileKind
from wndl_scrapy.engine.verdicts.evidence import destination_of
from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.page_signs import (
    is_challenge,
    is_sign_in_address,
    password_boxes,
    sign_of_refusal,
)
from wndl_scrapy.web.headers import attachment_name
from wndl_scrapy.web.page import Page

# A page that stands in for a file shows what it is within this many bytes.
START_BYTES = 1 << 20

_MARKUP_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)
# Sites do export HTML as `.xls` and `.doc`, and an SVG picture is markup.
_NEVER_MARKUP = re.compile(
    r"(?:image|audio|video|font)/(?!svg).+|text/csv|application/(?:pdf|zip|epub.*|vnd\.open.+)"
)
# An API's error. Some servers put the same type on all that they send, so the body must fit it too.
_MESSAGE_TYPE = re.compile(r"application/(?:\w+\+)?(?:json|xml)")
_MESSAGE = re.compile(rb"\s*[{<]")


def page_in_place_of_file(
    asked_url: str, url: str, headers: Mapping[str, str], start: bytes
) -> Failed | None:
    """Why the answer is not the file, if it is not. `start` is the first START_BYTES of its body."""
    given_name, expected = _promised(asked_url, headers)
    content_type = headers.get("content-type", "").lower()
    if _is_page(headers, start):
        is_offered = bool(given_name) and not _NEVER_MARKUP.fullmatch(expected)
        return None if is_offered else _wrong_page(asked_url, Page(url, start, "text/html"), expected)
    is_binary = _NEVER_MARKUP.fullmatch(expected) and expected != "text/csv"
    return _wrong_data(content_type, start) if is_binary else None


def kind_of_file(asked_url: str, headers: Mapping[str, str], start: bytes) -> FileKind:
    given_name, expected = _promised(asked_url, headers)
    if not _is_page(headers, start) or ("xml" in expected and not _HTML_START.match(start)):
        return FileKind.DATA
    return FileKind.ANNOUNCED_PAGE if given_name or "html" in expected else FileKind.BARE_PAGE


def _promised(asked_url: str, headers: Mapping[str, str]) -> tuple[str | None, str]:
    """The attachment's name, and the type that this or the link suggests."""
    given_name = attachment_name(headers.get("content-disposition", ""))
    return given_name, mimetypes.guess_type(given_name or urlsplit(asked_url).path)[0] or ""


def _is_page(headers: Mapping[str, str], start: bytes) -> bool:
    """Programs that serve files often leave their default type on them, so the type alone does not tell."""
    is_said_to_be = "html" in headers.get("content-type", "").lower()
    return bool(_HTML_START.match(start) or (is_said_to_be and _MARKUP_START.match(start)))


def _wrong_data(content_type: str, start: bytes) -> Failed | None:
    if not start:
        return _in_its_place("an empty answer", RefusalSign.UNEXPLAINED)
    is_message = _MESSAGE_TYPE.match(content_type) and _MESSAGE.match(start)
    return _in_its_place("a message", RefusalSign.API_ERROR) if is_message else None


def _wrong_page(asked_url: str, page: Page, expected: str) -> Failed | None:
    with suppress(PageError):
        if is_challenge(page):
            return _in_its_place("a bot wall's challenge", RefusalSign.CHALLENGE)
        if sign_of_refusal(page, asked_url) or ("html" not in expected and password_boxes(page)):
            return _in_its_place("a sign-in page", RefusalSign.NO_SESSION)
    moved_to = destination_of(asked_url, page.url)
    if moved_to and is_sign_in_address(page.url) and not is_sign_in_address(asked_url):
        return _in_its_place("a sign-in page", RefusalSign.NO_SESSION)
    if moved_to == "/":
        return _in_its_place("the site's home page", RefusalSign.OTHER_PAGE)
    return _in_its_place("a web page", RefusalSign.OTHER_PAGE) if _NEVER_MARKUP.fullmatch(expected) else None


def _in_its_place(thing: str, sign: RefusalSign) -> Failed:
    return Failed(f"{thing} came in the file's place", FailureKind.REFUSED, sign=sign)
