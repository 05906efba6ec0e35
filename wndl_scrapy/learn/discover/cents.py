"""Prices whose cents are an element of their own, as in `$19<sup>99</sup>`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wndl_scrapy.extract.quoting import xpath_has_class
from wndl_scrapy.heuristics.column_words import says_cents
from wndl_scrapy.heuristics.value_types import has_price
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.selectors.steps import tag_step

_CENTS = re.compile(r"[.,]?\d\d(?:\s?[^\w\s])?")
_MOST_PARTS = 12
_LONGEST_PRICE = 20


def cents_in(price: Part, outline: Outline) -> Part | None:
    """The element that holds the cents, if the part is a price and no more."""
    if price.end - price.start > _MOST_PARTS:
        return None
    text = outline.text_of(price)
    if len(text) > _LONGEST_PRICE or not has_price(text):
        return None
    found = [part for part in outline.parts[price.start + 1 : price.end] if _holds_cents(part, outline)]
    digit_count = sum(map(str.isdigit, text))
    return found[0] if len(found) == 1 and digit_count > 2 else None


def with_a_point(xpath: str, prices: Sequence[Part], outline: Outline) -> Attributes | None:
    """A field that reads the price at `xpath` as a number, if its text would run the cents into the rest."""
    found = (cents_in(price, outline) for price in prices)
    cents = next((part for part in found if part and _follows_a_digit(part, outline)), None)
    if cents is None:
        return None
    price = f"({xpath})[1]"
    own = f"{price}//{_step(cents)}[translate(., '0123456789', '') != .]"
    whole = f"str:concat(set:leading({price}//text(), {own}//text()))"
    # Without cents of their own, the marks in a price keep their meaning.
    marks = f"substring('.,', 1, 2 * count({own}))"
    joined = (
        f"concat(translate({whole}, {marks}, ''), substring('.', 1, count({own})), normalize-space({own}))"
    )
    return ("XPath", joined), ("As", "Number")


def _holds_cents(part: Part, outline: Outline) -> bool:
    is_marked = part.tag in ("sup", "small") or bool(_cents_class(part))
    return is_marked and _CENTS.fullmatch(outline.text_of(part)) is not None


def _cents_class(part: Part) -> str:
    return next(filter(says_cents, part.classes), "")


def _follows_a_digit(cents: Part, outline: Outline) -> bool:
    before = next(
        (
            part.text
            for part in reversed(outline.parts[max(0, cents.start - _MOST_PARTS) : cents.start])
            if part.text
        ),
        "",
    )
    return before[-1:].isdigit() and outline.text_of(cents)[0].isdigit()


def _step(cents: Part) -> str:
    name = _cents_class(cents)
    return tag_step(cents.element).xpath + (f"[{xpath_has_class(name)}]" if name else "")
