"""Leaving out the columns that nobody would ask for: repeats, controls, and those that few records have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.column_words import says_control
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.given_names import GivenName, NameSource, UnnamedColumn
from wndl_scrapy.learn.discover.names import TITLE_NAMES
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.address import without_fragment

_ESSENTIAL_NAMES = (*TITLE_NAMES, "url", "price", "old_price")
_MOST_PICTURES = 2
# Among fewer records, a value that only one has is not rare.
_FEWEST_TO_COMPARE = 8


class OfferedColumn(NamedTuple):
    column: UnnamedColumn
    name: GivenName
    # The share of all the records that have a value.
    fill: float

    @property
    def is_essential(self) -> bool:
        return self.name.name in _ESSENTIAL_NAMES and self.name.source >= NameSource.MARKUP

    @property
    def is_picture(self) -> bool:
        return self.column.aligned.first_part.tag == "img"

    @property
    def is_link(self) -> bool:
        return self.column.aligned.attribute == "href"


def worth_keeping(offered: Sequence[OfferedColumn]) -> list[int]:
    """The indexes of the columns to keep, in page order."""
    by_worth = sorted(range(len(offered)), key=lambda index: -_worth(offered[index]))
    kept: list[int] = []
    for index in by_worth:
        others = [offered[other] for other in kept]
        if not kept or _adds_something(offered[index], others):
            kept.append(index)
    pictures = [index for index in kept if offered[index].is_picture]
    # The first picture is as much a part of a card as its title.
    rest = [index for index in kept if index not in pictures[:1]]
    room = weights.USUAL_MOST_COLUMNS - len(pictures[:1])
    beyond = [index for index in rest[room:] if _worth(offered[index]) >= weights.WORTH_BEYOND_THE_MOST]
    return sorted([*pictures[:1], *rest[:room], *beyond])


def _worth(offer: OfferedColumn) -> float:
    if offer.is_essential:
        return 2 + offer.fill
    values = offer.column.given_values
    if offer.name.source is NameSource.LABEL and not offer.column.aligned.is_address:
        return 1 + offer.fill
    worth = offer.fill * weights.WORTH_BY_NAME_SOURCE[offer.name.source]
    if len(set(values)) == 1:
        worth *= weights.CONSTANT_WORTH
    if offer.column.aligned.is_address:
        worth *= weights.ADDRESS_WORTH * len(set(values)) / len(values)
    return worth


def _adds_something(offer: OfferedColumn, kept: Sequence[OfferedColumn]) -> bool:
    """`kept` are the columns that are worth more."""
    is_in_a_table = offer.name.source is NameSource.LABEL and offer.column.record.tag == "tr"
    if is_in_a_table and not offer.column.aligned.is_address:
        return True
    if _is_nearly_empty(offer) and offer.name.name != "old_price":
        return False
    if any(_repeats(offer, other) for other in kept):
        return False
    if offer.is_picture:
        return sum(other.is_picture for other in kept) < _MOST_PICTURES
    return offer.is_essential or not offer.is_link or not _is_minor_link(offer, kept)


def _is_nearly_empty(offer: OfferedColumn) -> bool:
    column = offer.column
    is_of_one_record = len(column.given_values) == 1 and len(column.values) >= _FEWEST_TO_COMPARE
    return offer.fill < weights.LEAST_FILL or (is_of_one_record and offer.name.source < NameSource.MARKUP)


def _repeats(offer: OfferedColumn, other: OfferedColumn) -> bool:
    """Whether the other column has the same value wherever this one has any. A link may go to a part of its page."""
    if offer.name.source is other.name.source is NameSource.LABEL and not offer.is_link:
        return False
    pairs = [
        (own, theirs or "")
        for own, theirs in zip(offer.column.values, other.column.values, strict=True)
        if own
    ]
    if offer.is_link:
        return other.is_link and all(
            without_fragment(own) == without_fragment(theirs) for own, theirs in pairs
        )
    if other.name.name in TITLE_NAMES and len(pairs) > 2:
        # A control's caption may hold the title, as "Select Emma" does.
        remainders = {own.replace(theirs, "") for own, theirs in pairs}
        return len(remainders) == 1 and all(theirs and theirs in own for own, theirs in pairs)
    return all(squash(own) == squash(theirs) for own, theirs in pairs)


def _is_minor_link(offer: OfferedColumn, kept: Sequence[OfferedColumn]) -> bool:
    """A control, one of several small pictures, or the way to a part of the record's own page."""
    link = offer.column.aligned.first_part
    if link.first_text is None:
        return offer.name.source is not NameSource.LABEL
    if (
        says_control(link.first_text.text)
        and len({run[0].node.text for run in offer.column.aligned.present}) == 1
    ):
        return True
    url = next((other for other in kept if other.name.name == "url"), None)
    if url is None:
        return False
    pairs = zip(offer.column.values, url.column.values, strict=True)
    return all(own.startswith(f"{theirs}/") for own, theirs in pairs if own) or _is_in_an_action(offer)


def _is_in_an_action(offer: OfferedColumn) -> bool:
    """Whether the addresses all lead to signing in, a cart or the like."""
    return all(says_control(address.partition("?")[0]) for address in offer.column.given_values)
