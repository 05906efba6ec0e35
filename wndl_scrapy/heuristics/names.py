"""The names of classes, ids, parameters and fields: their words, and whether they will last."""

from __future__ import annotations

import re
from functools import lru_cache

from wndl_scrapy.web.dom import Element

_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACRONYM_OR_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")

# A record's key, a hash from a build tool, or a utility class with its arguments.
_GENERATED = re.compile(r"\d{3}|^(?:css|sc|jsx|svelte|emotion|astro)-(?!.*-)|[^\w-]")
_HASH = re.compile(r"\d[a-zA-Z]+\d|\d[a-zA-Z]{3}|(?:[a-z][A-Z]+[a-z]?){2}[A-Z]")
# An element's present state, or its position among its siblings.
_STATE = re.compile(
    r"(?:^|[_-])(?:odd|even|alt|alternate|first|last|active|selected|current|hover|focus|open|loaded)\d*$"
    r"|^(?:is|has)[_-]",
    re.IGNORECASE,
)
_LAYOUT = re.compile(
    r"(?:^|[_-])(?:col|row|grid|flex|clearfix|clear|left|right|center|bold|small|large|xs|sm|md|lg|xl)(?:$|[_\d-])"
    r"|^[mp][trblxy]?-|^(?:text|font|bg|w|h|d|align|justify|items)-|^.{1,2}$",
    re.IGNORECASE,
)

# Words that name a value wherever on a page they stand, as in `class="product-price"`.
CLEAR_DATA_WORDS = frozenset(
    "address author availability brand category company date description email isbn location phone price "  # noqa: SIM905
    "publisher rating salary sku stock summary synopsis year".split()
)
# The further words name a value inside a record. Elsewhere they may name a part of the page, as `title` does.
DATA_WORDS = CLEAR_DATA_WORDS | frozenset(
    "abstract age amount area artist badge bathrooms baths bedrooms beds byline caption capital city code "  # noqa: SIM905
    "comments condition count country currency delivery department director discount distance domain "
    "duration employer excerpt genre headline language manufacturer model name number offer points "
    "population position quantity quote rank region reviews role saving score seller shipping size snippet "
    "source status subtitle tag tags team time title topic user username venue version views votes".split()
)


def split_words(text: str) -> list[str]:
    """The words of a text or a name, in lower case: `unitPrice2` and "Unit price2" give `unit`, `price2`."""
    return _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text).lower())


def identifier_words(name: str) -> list[str]:
    """Like `split_words`, but digits and acronyms are cut off too: `HTMLTitle2` gives `html`, `title`, `2`."""
    return [word.lower() for word in _ACRONYM_OR_WORD.findall(name)]


def slug(text: str) -> str:
    """Lower-case words, joined by underscores."""
    return "_".join(split_words(text))


def any_of(words: str) -> re.Pattern[str]:
    """A pattern that finds any of the words, whole, in a `slug`."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(words.split())})(?:_|$)")


@lru_cache(maxsize=8192)
def is_stable(name: str) -> bool:
    """Whether an id or a class looks chosen by a person for a part of the template."""
    words = _WORD.findall(name)
    if not words or _GENERATED.search(name) or _STATE.search(name):
        return False
    return not any(_HASH.search(word) for word in words)


def is_layout_class(name: str) -> bool:
    """Whether a class is for the grid or for looks. Unrelated parts share it, and a redesign changes it."""
    return _LAYOUT.search(name) is not None


def stable_classes(element: Element) -> list[str]:
    """The element's stable classes, in the order written."""
    names = dict.fromkeys((element.attr("class") or "").split())
    return [name for name in names if is_stable(name)]


def stable_id(element: Element) -> str | None:
    name = element.attr("id")
    return name if name and is_stable(name) else None
