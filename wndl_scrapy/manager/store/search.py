"""Words, as the index holds them and as a search asks for them. SQLite only splits them at spaces."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from wndl_scrapy.errors import InputError

_LONGEST_SEARCH = 500
# No search can hold this word, so no phrase runs from one value into the next.
_BETWEEN_VALUES = " ¦ "
# Thai, Lao, Burmese, Khmer, kana, Chinese and Hangul. Spaces do not mark their words, so each character is
# indexed alone, and a word is looked for as a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff]"
)
# What people leave out as they type: the soft hyphen, accents, the vowel points of Hebrew and Arabic, and
# variation selectors. In other scripts a mark is part of the spelling.
_OPTIONAL = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u20e3\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
# Unicode does not take these apart into a letter and an accent.
_STROKED = str.maketrans("đħıłø", "dhilo")
_TERM = re.compile(r'["“”]([^"“”]*)["“”]|(\S+)')


def words_of(row: object) -> str:
    return _BETWEEN_VALUES.join(map(_words, _texts(row)))


def phrases_of(search: str) -> list[str]:
    """What a user types is words, or phrases in quotes, and never FTS5's syntax. Raises InputError."""
    if len(search) > _LONGEST_SEARCH:
        raise InputError(f"the search has over {_LONGEST_SEARCH} characters; shorten it")
    found = (_words(quoted or word).strip() for quoted, word in _TERM.findall(search))
    return list(dict.fromkeys(filter(None, found)))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
    elif value is not None:
        yield str(value)


def _words(text: str) -> str:
    return "".join(map(_folded, unicodedata.normalize("NFKC", text).casefold()))


@cache
def _folded(character: str) -> str:
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFD", character))
    if bare and unicodedata.category(character)[0] not in "LMN":
        return " "
    return f" {character} " if _UNSPACED.match(character) else bare.translate(_STROKED)
