"""The words by which a page names its columns, and those that it writes in place of a value."""

from __future__ import annotations

from wndl_scrapy.heuristics.names import DATA_WORDS, any_of, identifier_words, slug

_SYNONYMS = {"desc": "description", "by": "author", "qty": "quantity", "tel": "phone"}
# These stay in a name with the data word beside them, as in `old_price`.
_QUALIFIERS = frozenset(
    {"old", "new", "was", "sale", "original", "regular", "unit", "first", "last", "review"}
)
# A class that begins with one of these is about looks, as `font-size` is.
_STYLE_WORDS = ("text", "font", "col", "position", "size", "content")
_NO_NUMBER = frozenset({"", "n/a", "na", "none", "free", "unknown", "tba", "tbd", "sold out"})
_CODE_NAME = any_of(
    "id code sku isbn ean upc gtin mpn zip postcode phone tel fax version ref reference model title name heading"
)


def usual_name(name: str) -> str:
    """`quantity` for `qty`, and so on. Other names stay as they are."""
    return _SYNONYMS.get(name, name)


def name_in_class(written: str) -> str:
    """The last data word of a class, as in `product-card__price`. It is empty for a class about looks."""
    without_modifier = written.partition("--")[0]
    words = list(map(usual_name, identifier_words(without_modifier)))
    positions = [position for position, word in enumerate(words) if word in DATA_WORDS]
    if not positions or words[0] in _STYLE_WORDS:
        return ""
    last = positions[-1]
    qualifiers = [word for word in words[max(0, last - 1) : last + 2] if word in _QUALIFIERS]
    return "_".join([*qualifiers[:1], words[last]])


def stands_for_no_number(text: str) -> bool:
    """Whether it is what a record says in a column of numbers when it has none, such as "n/a" or a dash."""
    return text.lower().strip("-–— ") in _NO_NUMBER


def is_code_name(name: str) -> bool:
    """Whether a column of this name holds codes or names, which are text even if all their characters are digits."""
    return _CODE_NAME.search(slug(name)) is not None
