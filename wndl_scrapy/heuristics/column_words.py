"""The words by which a page names its columns, and those that it writes in place of a value."""

from __future__ import annotations

import re
from functools import lru_cache

from wndl_scrapy.heuristics.names import (
    DATA_WORDS,
    any_of,
    identifier_words,
    is_layout_class,
    is_stable,
    slug,
    stable_prefix,
)

# Each data word, with its short forms and the words for it in the languages that classes are often named in.
_OTHER_WORDS = {
    "address": "addr adresse anschrift direccion indirizzo adres street",
    "author": "by byline autor auteur autore",
    "category": "cat cats categories kategorie categorie categoria",
    "company": "firma entreprise empresa azienda organization organisation advertiser",
    "date": "datum fecha timestamp",
    "description": "desc descr beschreibung descripcion descrizione",
    "location": "loc ort standort place locality lieu ubicacion",
    "phone": "tel telephone telefon",
    "price": "prices preis prix precio prezzo preco prijs cena pris",
    "quantity": "qty",
    "title": "titel titre titulo titolo ttl",
}
_SYNONYMS = {other: word for word, others in _OTHER_WORDS.items() for other in others.split()}
# A class may run its words together, as `eventtitle` does. No other common word ends in one of these.
_CLEAR_ENDINGS = ("title", "price", "description", "address", "author", "company")
# These stay in a name with the data word beside them, as in `old_price`.
_QUALIFIERS = frozenset(
    {"old", "new", "was", "sale", "original", "regular", "unit", "first", "last", "review"}
)
# A class that begins with one of these is about looks, as `font-size` is.
_STYLE_WORDS = ("text", "font", "col", "position", "size", "content", "mui", "icon", "fa")
# These say what kind of element something is, or how it looks, and not what it holds.
_MARKUP_WORDS = frozenset(
    "active alt base black block blue body bottom box btn button card cell clamp col column component "  # noqa: SIM905
    "container content dark data default desktop detail details div element ellipsis field footer gray green grey "
    "group header heading hidden highlight holder icon info infos inner item items left light line link links list "
    "main medium meta middle mobile muted normal nowrap offscreen only outer panel primary red result right root row "
    "secondary section single span strong style styled styles text top truncate txt typography underline value "
    "visible white widget wrap wrapper bold color font image img photo picture size thumb weight".split()
)
_ICON_CLASS = re.compile(r"(?:[a-z]*icons?|fa|mdi|bi|lucide)[_-]+([a-z]{3,})(?:[_-][a-z-]+)?")
_ICON_STYLES = frozenset("solid regular small large arrow chevron caret angle check circle dot fill".split())  # noqa: SIM905
# In structured data, these hold the value of the member above them, as `brand.name` holds the brand.
OWN_VALUE_KEYS = frozenset({"name", "value", "text", "label", "display", "formatted"})
_CENTS_CLASS = any_of("cents? fraction decimals? mantissa")
_HIGHLIGHT_CLASS = any_of("highlight[a-z]* hl hit match[a-z]* searchmatch searchword search_term keyword")
_SHORTEST_WORD = 3
_NO_NUMBER = frozenset({"", "n/a", "na", "none", "free", "unknown", "tba", "tbd", "sold out"})
_CODE_NAME = any_of(
    "id code sku isbn ean upc gtin mpn zip postcode phone tel fax version ref reference model title name heading"
)
_CONTROL = any_of(
    "add_to cart basket buy wishlist compare share save bookmark favou?rites? like follow subscribe reply edit "
    "delete remove trash dismiss hide report_this log_?in sign_?in quick_?view read_more show_more continue_reading "
    "merken warenkorb panier carrito carrello"
)
# As in `/category/maps` and `Category:Maps`.
_INDEX_IN_ADDRESS = re.compile(
    r"/(category|categories|tags?|topics?|genres?|brands?|authors?)/(?=\w)|\b(category):(?=\w)", re.IGNORECASE
)


def index_in_address(address: str) -> tuple[str, str] | None:
    """If it is that of a category, a tag or the like: the name of that kind, and the piece which says so."""
    found = _INDEX_IN_ADDRESS.search(address)
    return (usual_name((found[1] or found[2]).lower()), found[0]) if found else None


def usual_name(name: str) -> str:
    """`quantity` for `qty`, and so on. Other names stay as they are."""
    return _SYNONYMS.get(name, name)


@lru_cache(maxsize=4096)
def name_in_class(written: str) -> str:
    """The last data word of a class, as in `product-card__price`. It is empty for a class about looks."""
    words = list(map(_data_word, _own_words(written)))
    positions = [position for position, word in enumerate(words) if word in DATA_WORDS]
    if not positions:
        return ""
    last = positions[-1]
    qualifiers = [word for word in words[max(0, last - 1) : last + 2] if word in _QUALIFIERS]
    return "_".join([*qualifiers[:1], words[last]])


def other_name_in_class(written: str) -> str:
    """The last word of a class that may say what the element holds, as in `card__flavour-text`."""
    if not is_stable(written) and not stable_prefix(written):
        return ""
    # In `card__text`, the first part names the whole card.
    words = _own_words((stable_prefix(written) or written).rstrip("_").rpartition("__")[2])
    # In a longer name, the first word is that of the record or of the site.
    telling = [word for word in words[len(words) > 2 :] if word not in _MARKUP_WORDS and _is_spoken(word)]
    return telling[-1] if telling and not is_layout_class(written) else ""


def name_of_icon(classes: str) -> str:
    """What an icon shows, such as `bed` for `fa fa-bed`."""
    shown = (found[1] for name in classes.split() if (found := _ICON_CLASS.fullmatch(name)))
    return next((word for word in shown if word not in _MARKUP_WORDS and word not in _ICON_STYLES), "")


def _own_words(written: str) -> list[str]:
    """Without a modifier or a hash. A utility class has none."""
    name = (stable_prefix(written) or written).partition("--")[0]
    words = identifier_words(name)
    is_about_looks = bool(words) and ((words[0] in _STYLE_WORDS and len(words) > 1) or _is_utility(name))
    return [] if is_about_looks else words


def _is_utility(name: str) -> bool:
    """`price-large` is still a price, but `a-size-large` is no size."""
    return is_layout_class(name) and (is_layout_class(f"{name.partition('-')[0]}-x") or "size" in name)


def _data_word(word: str) -> str:
    if word in DATA_WORDS:
        return usual_name(word)
    return next((ending for ending in _CLEAR_ENDINGS if word.endswith(ending)), usual_name(word))


def _is_spoken(word: str) -> bool:
    return len(word) >= _SHORTEST_WORD and word.isalpha() and not set("aeiouy").isdisjoint(word)


def stands_for_no_number(text: str) -> bool:
    """Whether it is what a record says in a column of numbers when it has none, such as "n/a" or a dash."""
    return text.lower().strip("-–— ") in _NO_NUMBER


def is_code_name(name: str) -> bool:
    """Whether a column of this name holds codes or names, which are text even if all their characters are digits."""
    return _CODE_NAME.search(slug(name)) is not None


def says_cents(class_name: str) -> bool:
    return _CENTS_CLASS.search(slug(class_name)) is not None


def says_highlight(class_name: str) -> bool:
    """Whether a class marks the words that a search has found."""
    return _HIGHLIGHT_CLASS.search(slug(class_name)) is not None


def says_control(text: str) -> bool:
    """Whether a caption or an address is that of something to press, such as "Add to cart"."""
    return _CONTROL.search(slug(text)) is not None
