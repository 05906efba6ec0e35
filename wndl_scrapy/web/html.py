"""Parsing HTML into the tree that a browser shows."""

from __future__ import annotations

import re

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Document, Element
from wndl_scrapy.web.picture import picture_address

_SELF_CLOSED = re.compile(rb"""<((?!br\b)[A-Za-z][\w:-]*+)((?:[^<>"']|"[^"]*"|'[^']*')*)/>""")
_TABLE_PART = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:tr|td|th|tbody|thead)[\s>]", re.IGNORECASE)
_TOO_DEEP = dom.XPath("/*" * limits.PAGE_DEPTH)
# The first line passes over what must stay as it is.
_HIDDEN_TYPE = re.compile(
    rb"<(script|textarea)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)"
    rb"""|(<input\s(?:[^<>"']|"[^"]*"|'[^']*')*?(?<![\w-])type\s*=\s*)["'](hidden)["']""",
    re.IGNORECASE | re.DOTALL,
)
_SCRAMBLED_TEXT = re.compile(rb"""(data-cfemail=["']?(\w*)[^<>]*>)\[email[^<>\]]{1,8}protected]""")
_SCRAMBLED_LINK = re.compile(rb"""(href=["'])[^"'<>\s]*/cdn-cgi/l/email-protection#(\w+)""")
_NEEDS_ESCAPE = re.compile(r"[^\w@.+?=%-]", re.ASCII)


def parse_html(source: bytes, charset: str | None, *, is_xhtml: bool = False) -> Document:
    """Raises PageError."""
    if is_xhtml:
        # To HTML, <script/> would be open to the end of the page.
        source = _SELF_CLOSED.sub(rb"<\1\2></\1>", source)
    if _TABLE_PART.match(source):
        # Rows sent for a script to insert lose their cells outside a table.
        source = source.replace(b"<", b"<table><", 1)
    tree = parse_as_written(source, charset)
    if any(map(_has_lost_an_input, tree.iter_elements("table"))):
        tree = parse_as_written(_HIDDEN_TYPE.sub(_unquoted, source), charset)
    if _TOO_DEEP(tree):
        raise PageError(f"the page nests elements {limits.PAGE_DEPTH} deep or more")
    for element in tree.select("template:not([shadowrootmode]), img:not([src])"):
        if element.tag == "template":
            element.clear()
        elif address := picture_address(element):
            element.attrs["src"] = address
    return tree


def parse_as_written(source: bytes, charset: str | None) -> Document:
    return dom.parse(source, encoding=charset, detect_encoding=True, allow_declarative_shadow_roots=False)


def _has_lost_an_input(table: Element) -> bool:
    """If the page has a character beyond Latin-1, turbohtml moves a hidden input out to before its table."""
    for node in table.previous_siblings:
        if isinstance(node, Element):
            if node.position and node.position < (table.position or (0, 0)):
                return False
            if node.matches("input[type=hidden i]"):
                return True
    return False


def _unquoted(match: re.Match[bytes]) -> bytes:
    """The parser reads `type=hidden` rightly. The spaces keep every position as it was."""
    return match[2] + match[3] + b"  " if match[2] else match[0]


def with_emails_restored(source: bytes) -> bytes:
    """Cloudflare scrambles each e-mail address in a page, and has a script put it back."""
    # For these words, searching backwards is four times as fast.
    if source.rfind(b"data-cfemail") < 0 and source.rfind(b"/email-protection#") < 0:
        return source
    source = _SCRAMBLED_TEXT.sub(lambda match: match[1] + _unscrambled(match[2]), source)
    return _SCRAMBLED_LINK.sub(lambda match: match[1] + b"mailto:" + _unscrambled(match[2]), source)


def _unscrambled(digits: bytes) -> bytes:
    """The first byte is the key to the others. What cannot be decoded is blank."""
    try:
        key, *rest = bytes.fromhex(digits.decode())
        address = bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return b""
    return _NEEDS_ESCAPE.sub(lambda character: f"&#{ord(character[0])};", address).encode()
