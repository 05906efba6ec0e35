"""Words, as the index holds them and as a search asks for them. SQLite only splits them at spaces."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from wndl_scrapy.errors import InputError

_LONGEST_SEARCH = 500
# A shorter word, or a number, begins too many others.
_SHORTEST_BEGINNING = 3
_TELLING_VALUES, _TELLING_WORDS = 4, 12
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


@dataclass(frozen=True)
class RowScope:
    """One agent's rows, or a collection's. `word` stands for it in the index."""

    word: str

    @classmethod
    def of_agent(cls, agent: int) -> RowScope:
        return cls(f"a{agent}")

    @classmethod
    def of_collection(cls, name: str) -> RowScope:
        return cls(f"c{name.encode().hex()}")

    def matching(self, search: str) -> str:
        """What a user types is words, or phrases in quotes, and never FTS5's syntax. Raises InputError."""
        if len(search) > _LONGEST_SEARCH:
            raise InputError(f"the search has over {_LONGEST_SEARCH} characters; shorten it")
        terms = [_term(quoted or word, is_whole=bool(quoted)) for quoted, word in _TERM.findall(search)]
        # An empty phrase finds nothing, as a search for punctuation should.
        return self._with(list(filter(None, terms)) or (['""'] if search.strip() else []))

    def holding(self, row: object) -> str:
        """The query for rows that may have all this row's values."""
        longest = sorted(_texts(row), key=len, reverse=True)[:_TELLING_VALUES]
        beginnings = (" ".join(_words(text).split()[:_TELLING_WORDS]) for text in longest)
        return self._with([f'"{words}"' for words in beginnings if words])

    def _with(self, terms: list[str]) -> str:
        return " AND ".join([f"scope:{self.word}", *(f"text:{term}" for term in dict.fromkeys(terms))])


def words_of(row: object) -> str:
    return _BETWEEN_VALUES.join(map(_words, _texts(row)))


def has_words(text: str, search: str) -> bool:
    """Whether a name holds each word of a search, anywhere in it."""
    folded = _words(text)
    return all(_words(word) in folded for word in search.split())


def _term(text: str, *, is_whole: bool) -> str:
    words = _words(text).split()
    if not words:
        return ""
    is_a_beginning = not is_whole and len(words[-1]) >= _SHORTEST_BEGINNING and not words[-1].isdigit()
    return f'"{" ".join(words)}"{"*" if is_a_beginning else ""}'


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
