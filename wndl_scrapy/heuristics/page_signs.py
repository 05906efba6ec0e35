"""Signs that a page is not the one that was asked for, as far as the page alone can tell.

They rest on a page's structure and not on what it says, so they hold in any language.
"""

from __future__ import annotations

import re
from contextlib import suppress
from enum import IntEnum
from typing import Any
from urllib.parse import unquote, urlsplit

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.names import any_of, slug
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import PASSWORD_BOXES
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_MENU = ":is(header, nav, [id*=header i], [class*=navbar i])"
_FRAME = f"{_MENU}, aside, footer"
_USER = "input:is(:not([type]), [type=text i], [type=email i], [type=tel i])"
_CAPTCHA = (
    "[data-sitekey], :is(div, form, img, input, iframe):is([class*=captcha i], [id*=captcha i], "
    "[name*=captcha i], [src*=captcha i], [action*=captcha i])"
)
_CHALLENGE_PROGRAM = "script:is([src*=captcha i], [src*=challenge i]), form[id*=challenge i]"
_SIGN_IN_PATH = any_of(
    "log_?[io]n sign_?[io]n sign_?on sso oauth2? auth authenticate authorize sessions?_new"
)
_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:index|home|default)(?:\.\w+)?)?/?", re.IGNORECASE
)
# A wall has none of a site's menus, and says little.
_MOST_LINKS_OF_A_BARE_PAGE = 2
_LONGEST_BARE_TEXT = 1000
# A page that is only there to sign in has this much text at most, with the site's menus.
_LONGEST_SIGN_IN_TEXT = 400

_DOCUMENT_TAG = re.compile(rb"<(?:!doctype|html|head|body)[\s>]", re.IGNORECASE)
_END_TAG = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_HEAD_END = re.compile(rb"</head\s*>", re.IGNORECASE)
_INSIDE_A_TAG = re.compile(rb"</?[A-Za-z][^<>]*\Z|</?\Z")
# HTML does not let a page leave out the end tags of these.
_NEEDS_END_TAG = re.compile(
    rb"<(/?)(div|main|section|article|table|ul|ol|dl|form|a|b|span|h[1-6]|script|style)[\s>]", re.IGNORECASE
)
_START_BYTES = 4096
_END_BYTES = 512

_ERROR_KEY = re.compile(r"errors?|error_?(?:message|msg)|exception|fault", re.IGNORECASE)
_CODE_KEY = re.compile(
    r"(?:err(?:or)?|ret|result|status|response)?_?code|status|stat|state|ret|errno", re.IGNORECASE
)
_MESSAGE_KEY = re.compile(r"message|msg|detail|note|notice|information|reason|description", re.IGNORECASE)
_NOTHING_FOUND = re.compile(
    r"zero|empty|not.?found|no.?(?:more|result|data|record|item|match|content)|\b[24]04\b", re.IGNORECASE
)
_OVER_A_LIMIT = re.compile(
    r"rate.?limit|limit.?(?:exceeded|reached)|over.?\w*.?limit|throttl|quota|too.?many.?(?:requests|calls)"
    r"|slow.?down|try.?again|\b429\b",
    re.IGNORECASE,
)
_LACKS_SESSION = re.compile(
    r"token|auth|session|log.?in|logged|sign.?in|expired|credential|\b401\b", re.IGNORECASE
)


class Ending(IntEnum):
    """How an HTML document's source ends. The values are stored in job folders."""

    # With the end tag of its body.
    CLOSED = 0
    # Without that, as HTML allows, but with nothing else left open.
    LOOSE = 1
    # Between two tags, with elements still open. A careless page ends so, and so does one that was cut.
    OPEN = 2
    # In the middle of a tag, or of an open element's text on a page that closes what it need not.
    BROKEN = 3


def sign_of_refusal(page: Page, asked_url: str | None = None) -> str | None:
    """What the page plainly is, if it is no answer. It is for a page with no others to compare it with."""
    with suppress(PageError):
        if page.is_json or page.is_xml:
            return None
        if is_challenge(page):
            return "a bot wall's challenge"
        if password_boxes(page) and _is_only_for_signing_in(page, asked_url):
            return "a sign-in page"
    return None


def _is_only_for_signing_in(page: Page, asked_url: str | None) -> bool:
    if asked_url not in (None, page.url) and is_sign_in_address(page.url):
        return True
    return len(visible_text(page.document) or "") <= _LONGEST_SIGN_IN_TEXT and _has_only_its_form(page)


def _has_only_its_form(page: Page) -> bool:
    """A short list beside a sign-in box is still a list."""
    return (
        page.document.select_one(":is(li, tr, article):nth-of-type(3):not(form *, nav *, footer *)") is None
    )


def password_boxes(page: Page) -> int:
    return len(page.document.select(PASSWORD_BOXES))


def is_sign_in_page(page: Page) -> bool:
    """Whether signing in is all that the page is for. A box in a site's header does not make it so."""
    return has_own_password_box(page) and _is_only_for_signing_in(page, None)


def has_own_password_box(page: Page) -> bool:
    return any(not form.closest(_FRAME) for form in password_forms(page))


def password_forms(page: Page) -> list[Element]:
    return [box.closest("form") or box for box in page.document.select(PASSWORD_BOXES)]


def lone_password_boxes(page: Page) -> int:
    """Those in a form that asks for no name, as on a protected post."""
    return len(page.document.select(f"form:not(:has({_USER})) {PASSWORD_BOXES}"))


def menu_links_to(page: Page, path: str) -> bool:
    """Whether the site's menu has a link to that path, as it has to its sign-in page for a guest."""
    links = page.document.select(f"{_MENU} a[href]")
    return any((link.attr("href") or "").partition("?")[0].endswith(path) for link in links)


def captchas(page: Page) -> int:
    # Every page is asked about, so the cheap test comes first.
    is_mentioned = any(word in page.content for word in (b"aptcha", b"APTCHA", b"sitekey"))
    return len(page.document.select(_CAPTCHA)) if is_mentioned else 0


def has_lone_captcha(page: Page) -> bool:
    """Whether a CAPTCHA in the page's content guards nothing that a visitor writes, such as a comment."""
    found = page.document.select(_CAPTCHA) if captchas(page) else ()
    return any(not each.closest(_FRAME) and _is_all_that_its_form_asks(each) for each in found)


def _is_all_that_its_form_asks(captcha: Element) -> bool:
    form = captcha.closest("form")
    if form is None:
        return True
    boxes = form.select(f":is({_USER}, {PASSWORD_BOXES}, textarea, select):not([name*=captcha i])")
    # A picture's letters are typed into a box.
    return len(boxes) <= (form.select_one("img") is not None)


def is_bare(page: Page) -> bool:
    """Whether the page has none of a site's menus, and little to read."""
    if len(page.document.select("a[href]")) > _MOST_LINKS_OF_A_BARE_PAGE:
        return False
    return len(visible_text(page.document) or "") <= _LONGEST_BARE_TEXT


def is_challenge(page: Page) -> bool:
    """Whether the page is a test for the visitor, and nothing else. A sign-in form may have a CAPTCHA too."""
    has_test = page.document.select_one(f"{_CAPTCHA}, {_CHALLENGE_PROGRAM}") is not None
    return has_test and not password_boxes(page) and is_bare(page)


def is_sign_in_address(url: str) -> bool:
    parts = urlsplit(url)
    return _SIGN_IN_PATH.search(slug(f"{(parts.hostname or '').partition('.')[0]} {parts.path}")) is not None


def is_home_address(url: str) -> bool:
    parts = urlsplit(url)
    return _HOME_PATH.fullmatch(parts.path) is not None and not (parts.query and parts.path.strip("/"))


def leads_back_to(url: str, asked_url: str) -> bool:
    """Whether the address carries the one that was asked for, to send the visitor on to it later."""
    path = unquote(urlsplit(asked_url).path)
    return len(path) > 1 and path in unquote(unquote(urlsplit(url).query))


def is_fragment(page: Page) -> bool:
    """Whether it is markup for a script to insert, and no whole document."""
    return not (_DOCUMENT_TAG.search(page.content, 0, _START_BYTES) or _END_TAG.search(page.content))


def ending_of(page: Page) -> Ending:
    body = page.content
    if page.content_type and "html" not in page.content_type.lower():
        return Ending.LOOSE
    # The first search settles nearly every page. Servers may add their own scripts after the end.
    if _END_TAG.search(body, max(0, len(body) - _END_BYTES)) or _END_TAG.search(body):
        return Ending.CLOSED
    if _INSIDE_A_TAG.match(body, max(0, body.rfind(b"<"))):
        return Ending.BROKEN
    if sum(-1 if is_end else 1 for is_end, _ in _NEEDS_END_TAG.findall(body)) <= 0:
        return Ending.LOOSE
    return Ending.BROKEN if _HEAD_END.search(body) and not body.rstrip().endswith(b">") else Ending.OPEN


def reports_an_error(key: str, value: Any) -> bool:
    """Whether a member at the top of a JSON answer says that the request failed."""
    if key in ("ok", "success"):
        return value is False
    if key == "status":
        return isinstance(value, str) and value.lower() in ("error", "fail", "failed", "failure")
    return bool(value and _ERROR_KEY.fullmatch(key)) and value != "0"


def is_code_name(key: str) -> bool:
    """Whether a JSON member of this name may say how the request went, in the API's own terms."""
    return _CODE_KEY.fullmatch(key) is not None


def is_message_name(key: str) -> bool:
    return _MESSAGE_KEY.fullmatch(key) is not None


def says_nothing_found(text: str) -> bool:
    """Whether an API's code or message, such as ZERO_RESULTS, is an answer and no refusal."""
    return _NOTHING_FOUND.search(text) is not None


def mentions_a_limit(text: str) -> bool:
    """Whether an API's code or message is about asking too often."""
    return _OVER_A_LIMIT.search(text) is not None


def mentions_session(text: str) -> bool:
    """Whether an API's error is about the token or the sign-in."""
    return _LACKS_SESSION.search(text) is not None
