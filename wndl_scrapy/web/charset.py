"""Writing text in a page's charset, as a browser does in addresses and forms."""

from __future__ import annotations

import webencodings

from wndl_scrapy.web.legacy_encoders import encode_legacy

UTF8 = "utf-8"
# The URL and HTML standards never write these; they use UTF-8 instead.
_READ_ONLY = {"utf-16le", "utf-16be", "replacement"}
_CODE_PAGES = {"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "ms950": "big5"}


def known_charset(label: str | None) -> str | None:
    """The standard name for a charset label, or None if browsers know no such label."""
    encoding = (
        webencodings.lookup(_CODE_PAGES.get(label.lower(), label)) if label and label.isascii() else None
    )
    return encoding.name if encoding else None


def encode(text: str, charset: str) -> bytes:
    """A character that the charset lacks is written as `&#N;`."""
    if charset == UTF8 or charset in _READ_ONLY or (text.isascii() and charset != "iso-2022-jp"):
        return text.encode(errors="xmlcharrefreplace")
    return encode_legacy(text, charset)
