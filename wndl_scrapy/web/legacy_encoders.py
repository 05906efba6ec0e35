"""The encoders of the WHATWG Encoding Standard, for the charsets other than Unicode's.

Python's codecs differ from a browser's in hundreds of characters. The parser's decoders do not, so each table is
made by running one of them backwards, with the exceptions that the standard lists.
"""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from wndl_scrapy.web import dom  # noqa: F401  Registers the whatwg-* codecs.

# The first bytes of the two-byte codes that are written. Those left out are only read.
_LEADS: dict[str, Iterable[int]] = {
    "big5": range(0xA1, 0xFF),
    "euc-jp": (0x8E, *range(0xA1, 0xFF)),
    "euc-kr": range(0x81, 0xFF),
    "gb18030": range(0x81, 0xFF),
    "gbk": range(0x81, 0xFF),
    "shift_jis": (*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)),
}
MULTI_BYTE = frozenset({*_LEADS, "iso-2022-jp"})
# Of two codes for one character the first is written, except for these.
_BIG5_LAST = "\u2550\u255e\u2561\u256a\u5341\u5345"
# Their codes have been read as other characters since 2022, and are still written for these.
_GB_PRIVATE_USE = [*map(chr, range(0xE78D, 0xE797)), *"\ue81e\ue826\ue82b\ue82c\ue832\ue843\ue854\ue864"]
_JAPANESE = {"¥": "\\", "‾": "~", "−": "－"}
_TO_ASCII, _TO_ROMAN, _TO_KANJI = b"\x1b(B", b"\x1b(J", b"\x1b$B"


def encode_legacy(text: str, charset: str) -> bytes:
    if charset == "iso-2022-jp":
        return b"".join(_iso_2022_jp(text))
    table = _table(charset)
    return b"".join(table.get(character) or _outside_table(character, charset) for character in text)


def _outside_table(character: str, charset: str) -> bytes:
    if charset != "gb18030" or character == "\ue5e5":
        return _reference(character)
    return b"\x81\x35\xf4\x37" if character == "\ue7c7" else character.encode(charset, "xmlcharrefreplace")


def _reference(character: str) -> bytes:
    return b"&#%d;" % ord(character)


@cache
def _table(charset: str) -> dict[str, bytes]:
    table = _decoder_backwards(charset)
    if charset in ("euc-jp", "shift_jis"):
        table |= {character: table[twin] for character, twin in _JAPANESE.items()}
    if charset in ("gb18030", "gbk"):
        table |= {character: character.encode("gb18030") for character in _GB_PRIVATE_USE}
    if charset == "gb18030":
        table["€"] = b"\xa2\xe3"
    return table


def _decoder_backwards(charset: str) -> dict[str, bytes]:
    singles = (bytes([byte]) for byte in range(0x100))
    pairs = map(bytes, itertools.product(_LEADS.get(charset, ()), range(0x40, 0xFF)))
    table: dict[str, bytes] = {}
    for code in itertools.chain(singles, pairs):
        character = code.decode(f"whatwg-{charset}", "replace")
        is_preferred = character not in table or (charset == "big5" and character in _BIG5_LAST)
        if len(character) == 1 and character != "\ufffd" and is_preferred:
            table[character] = code
    return table


def _iso_2022_jp(text: str) -> Iterator[bytes]:
    mode = _TO_ASCII
    for character in text:
        wanted, code = _iso_2022_jp_code(character, mode)
        if wanted != mode:
            yield (mode := wanted)
        yield code
    if mode != _TO_ASCII:
        yield _TO_ASCII


def _iso_2022_jp_code(character: str, mode: bytes) -> tuple[bytes, bytes]:
    """The escape that a character must come after, and its bytes."""
    for_letters = _TO_ROMAN if mode == _TO_ROMAN and character not in "\\~" else _TO_ASCII
    if character.isascii():
        return for_letters, _reference("\ufffd") if character in "\x0e\x0f\x1b" else character.encode()
    if character in "¥‾":
        return _TO_ROMAN, _JAPANESE[character].encode()
    if "｡" <= character <= "ﾟ":
        character = {"ﾞ": "゛", "ﾟ": "゜"}.get(character) or unicodedata.normalize("NFKC", character)
    if code := _table("euc-jp").get(character):
        return _TO_KANJI, bytes(byte & 0x7F for byte in code)
    return for_letters, _reference(character)
