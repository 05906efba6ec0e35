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
_HASH = re.compile(r"\d[a-zA-Z]+\d|\d[a-zA-Z]{3}|(?:[a-z][A-Z]+[a-z]?){2}[A-Z]|^(?=.*\d)[0-9a-f]{6,}$")
# Build tools also make names of a few letters in mixed case, such as `dSEzwa`.
_SHORT_MIXED_CASE = re.compile(r"(?=.*[a-z])(?=.+[A-Z])[a-zA-Z]{5,7}")
_SYLLABLE = re.compile(r"(?=.*[aeiouy])[A-Z]?[a-z]{2,}")
# A CSS module keeps the name that a person wrote, and adds a hash.
_MODULE_CLASS = re.compile(r"([A-Za-z][\w-]*?[A-Za-z](?:_{2,3}|--))[\w-]{5,8}")
# The number of one record, as in `post-57` and `issue-26-raw`.
_RECORD_NUMBER = re.compile(
    r"[_-]\d\d(?:$|[_-])"
    r"|(?:^|[_-])(?:post|postid|product|issue|comment|node|entry|article|topic|thread|user|id)[_-]?\d",
    re.IGNORECASE,
)
# What one record is filed under, as in `tag-wheat`. A part of the template, such as `tag-list`, is not that.
_RECORD_TERM = re.compile(
    r"(?:tag|category|product_cat|product_tag)-"
    r"(?!(?:list|name|link|title|item|label|cloud|box|badge|text|page|card|wrap|container|header|description)"
    r"(?:s|per)?(?:$|[_-]))"
)
# An element's present state, or its position among its siblings.
_STATE = re.compile(
    r"(?:^|[_-])(?:odd|even|alt|alternate|first|last|active|selected|current|hover|focus|open|loaded)\d*$"
    r"|^(?:is|has)[_-]",
    re.IGNORECASE,
)
_LAYOUT = re.compile(
    r"(?:^|[_-])(?:col|row|grid|flex|clearfix|clear|left|right|center|bold|small|large|xs|sm|md|lg|xl)(?:$|[_\d-])"
    r"|^(?:[au]-)?(?:[mp][trblxyse]?|text|font|bg|w|h|d|align|justify|items|size|color|spacing|gap|space|z|"
    r"min|max|leading|tracking|overflow|opacity|cursor|whitespace|line|float|pull|self|object|fw|fs|fc)-"
    r"|^tw-|^(?:text|muted|primary|secondary|ui)$"
    r"|^(?:rounded|shadow|border|inline|truncate|relative|absolute|uppercase|grow|shrink)(?:$|-)"
    r"|^.{1,2}$",
    re.IGNORECASE,
)

TEST_ID_ATTRIBUTES = ("data-testid", "data-test-id", "data-test", "data-qa", "data-cy", "data-automation")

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
    return not _is_of_one_record(name) and not any(map(_is_hash, words))


def _is_of_one_record(name: str) -> bool:
    is_numbered = _RECORD_NUMBER.search(name) is not None and not is_layout_class(name)
    return is_numbered or _RECORD_TERM.match(name) is not None


def _is_hash(word: str) -> bool:
    if _HASH.search(word):
        return True
    if not _SHORT_MIXED_CASE.fullmatch(word):
        return False
    # So short a name has room for two words, as in `imgUrl`, and one of them can be spoken.
    pieces = _ACRONYM_OR_WORD.findall(word)
    return len(pieces) > 2 or not any(map(_SYLLABLE.fullmatch, pieces))


def stable_prefix(name: str) -> str | None:
    """The start of a class that outlasts its hash: `Card_title__` for `Card_title__1a2Bc`."""
    found = None if is_stable(name) else _MODULE_CLASS.fullmatch(name)
    if found is None or _STATE.search(name):
        return None
    return found[1] if is_stable(found[1]) else None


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
