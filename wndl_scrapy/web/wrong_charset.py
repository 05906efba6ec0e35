"""Telling that a page is plainly not in the charset that it was read in."""

from __future__ import annotations

import re
from collections.abc import Iterable

from wndl_scrapy.errors import PageError
from wndl_scrapy.web.charset import UTF8, known_charset
from wndl_scrapy.web.legacy_encoders import MULTI_BYTE

_META_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_HEAD_BYTES = 4096
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# What is left of a character when a text is cut to a length in bytes: nothing follows but an ellipsis or its end.
_CUT = re.compile(
    r"(?:[\udcc2-\udcf4][\udc80-\udcbf]{0,2})(?=\s?(?:\.\.\.|…|&hellip;|\[))"
    r"|(?:[\udcc2-\udcdf]|[\udce0-\udcf4][\udc80-\udcbf]{1,2})(?=\s*(?:[<\"]|$))"
)
_STRAY = re.compile(r"[\udc80-\udcff]")
# In a language of Latin letters, hardly any word has four accented ones in a row.
_ACCENTED_RUN = re.compile(r"[^\x00-\x7f\xa0]{4,}")
# A few characters of a multi-byte charset can be valid UTF-8 by chance.
_FEWEST_MULTI_BYTE_CHARACTERS = 4
_FEWEST_ERRORS = 3
_SHARE_OF_ERRORS = 0.05


def check_charset(body: bytes, charset: str, records: Iterable[object]) -> None:
    """Raises PageError if the charset is wrong, unless records were found and have no character that it could spoil."""
    if problem := charset_problem(body, charset):
        is_unspoilt = {repr(record).isascii() and "\\x" not in repr(record) for record in records}
        if is_unspoilt != {True}:
            raise PageError(problem)


def charset_problem(body: bytes, charset: str) -> str | None:
    """What shows that a body is not in `charset`, with the remedy. Text that was cut short shows nothing."""
    if body.isascii() or charset.startswith("utf-16") or body.startswith(b"\xef\xbb\xbf"):
        return None
    if charset == UTF8:
        is_wrong = _is_not_utf8(body)
        likely = _meta_charset(body, other_than=charset)
    elif _is_utf8(body, charset):
        is_wrong, likely = True, UTF8
    else:
        is_wrong = _is_garbled(body.decode(f"whatwg-{charset}", "replace"), charset)
        likely = _meta_charset(body, other_than=charset)
    if not is_wrong:
        return None
    example = f', such as Charset="{likely}"' if likely else ""
    return f"the page is read as {charset}, and plainly is not; give its Node the right Charset{example}"


def _meta_charset(body: bytes, other_than: str) -> str | None:
    meta = _META_CHARSET.search(body, 0, _HEAD_BYTES)
    charset = known_charset(meta[1].decode()) if meta else None
    return None if charset == other_than else charset


def _is_not_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        text = body.decode(errors="surrogateescape")
    else:
        return False
    valid = len(_NOT_ASCII.findall(text)) - len(_STRAY.findall(text))
    uncut = _CUT.sub("", text)
    stray = len(_STRAY.findall(uncut))
    # The é of "café</b>" in Latin-1 is also the first byte of a Chinese character, so one is not enough.
    may_be_cut = stray == 1 and re.search(r"[\udce0-\udcf4]\s*(?:[<\"]|$)", uncut)
    return stray > valid and not (may_be_cut and not _meta_charset(body, other_than=UTF8))


def _is_utf8(body: bytes, charset: str) -> bool:
    text = body.decode(errors="surrogateescape")
    stray = len(_STRAY.findall(text))
    valid = len(_NOT_ASCII.findall(text)) - stray
    fewest = _FEWEST_MULTI_BYTE_CHARACTERS if charset in MULTI_BYTE else 1
    return valid >= fewest and stray <= valid * _SHARE_OF_ERRORS


def _is_garbled(text: str, charset: str) -> bool:
    characters = len(_NOT_ASCII.findall(text))
    if charset == "windows-1252":
        # A run of one character is a ruled line.
        in_runs = sum(len(run) for run in _ACCENTED_RUN.findall(text) if len(set(run)) > 2)
        return in_runs * 2 > characters
    errors = len(re.findall(r"\ufffd(?!\s*(?:\.\.|…|[<\"]|$))", text))
    return errors >= _FEWEST_ERRORS and errors > characters * _SHARE_OF_ERRORS
