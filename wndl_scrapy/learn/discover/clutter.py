"""Leaving out the columns that nobody would ask for: repeats, controls, and those that few records have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.column_words import says_control
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.given_names import GivenName, NameSource, UnnamedColumn
from wndl_scrapy.learn.discover.names import LINK_FIELD, TITLE_NAMES
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.address import without_fragment

_ESSENTIAL_NAMES = (*TITLE_NAMES, LINK_FIELD, "price", "old_price")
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
    def is_labelled(self) -> bool:
        return self.name.source is NameSource.LABEL and not self.column.aligned.is_address

    @property
    def is_picture(self) -> bool:
        return self.column.aligned.first_part.tag == "img"

    @property
    def is_link(self) -> bool:
        return self.column.aligned.attribute == "href"


def worth_keeping(offered: Sequence[OfferedColumn]) -> list[int]:
    """The indexes of the columns to keep, in page order."""
    worths = list(map(_worth, offered))
    pictures = [index for index, offer in enumerate(offered) if offer.is_picture]
    if pictures:
        # A card's best picture is as much a part of it as its labelled values.
        worths[max(pictures, key=worths.__getitem__)] += 1
    kept: list[int] = []
    for index in sorted(range(len(offered)), key=lambda index: -worths[index]):
        has_room = len(kept) < weights.USUAL_MOST_COLUMNS or worths[index] >= weights.WORTH_BEYOND_THE_MOST
        if not kept or (has_room and _adds_something(offered[index], [offered[other] for other in kept])):
            kept.append(index)
    return sorted(kept)


def _worth(offer: OfferedColumn) -> float:
    if offer.is_essential:
        return 2 + offer.fill
    values = offer.column.given_values
    if offer.is_labelled:
        return 1 + offer.fill
    worth = offer.fill * weights.WORTH_BY_NAME_SOURCE[offer.name.source]
    if len(set(values)) == 1:
        worth *= weights.CONSTANT_WORTH
    if offer.column.aligned.is_address:
        worth *= weights.ADDRESS_WORTH * len(set(values)) / len(values)
    return worth


def _adds_something(offer: OfferedColumn, kept: Sequence[OfferedColumn]) -> bool:
    """`kept` are the columns that are worth more."""
    if offer.is_labelled and offer.column.record.tag == "tr":
        return True
    if _is_nearly_empty(offer) or any(_repeats(offer, other) for other in kept):
        return False
    if offer.is_picture:
        return sum(other.is_picture for other in kept) < _MOST_PICTURES
    return offer.is_essential or not offer.is_link or not _is_minor_link(offer, kept)


def _is_nearly_empty(offer: OfferedColumn) -> bool:
    """Few goods are on sale at a time, but more may be."""
    if offer.name.name == "old_price":
        return False
    column = offer.column
    is_of_one_record = len(column.given_values) == 1 and len(column.values) >= _FEWEST_TO_COMPARE
    return offer.fill < weights.LEAST_FILL or (is_of_one_record and offer.name.source < NameSource.MARKUP)


def _repeats(offer: OfferedColumn, other: OfferedColumn) -> bool:
    """Whether the other column says the same wherever this one has a value. Two labels or counts may rightly do so."""
    are_counts = all(map(str.isdecimal, offer.column.given_values)) and offer.name.name != other.name.name
    if (offer.is_labelled and other.is_labelled) or are_counts:
        return False
    pairs = _pairs(offer, other)
    if offer.is_link:
        return all(without_fragment(own) == without_fragment(theirs) for own, theirs in pairs)
    if other.name.name in TITLE_NAMES and len(pairs) > 2:
        return _only_adds_fixed_words(pairs)
    return all(squash(own) == squash(theirs) for own, theirs in pairs)


def _pairs(offer: OfferedColumn, other: OfferedColumn) -> list[tuple[str, str]]:
    """The two columns' values, in the records that have the first."""
    both = zip(offer.column.values, other.column.values, strict=True)
    return [(own, theirs or "") for own, theirs in both if own]


def _only_adds_fixed_words(pairs: Sequence[tuple[str, str]]) -> bool:
    """A control's caption may hold the title, as "Select Emma" does."""
    remainders = {own.replace(title, "") for own, title in pairs}
    return len(remainders) == 1 and all(title and title in own for own, title in pairs)


def _is_minor_link(offer: OfferedColumn, kept: Sequence[OfferedColumn]) -> bool:
    """A control, one of several small pictures, or the way to a part of the record's own page."""
    if offer.column.aligned.first_part.first_text is None:
        return offer.name.source is not NameSource.LABEL
    urls = [other for other in kept if other.name.name == LINK_FIELD]
    is_below = any(all(own.startswith(f"{url}/") for own, url in _pairs(offer, other)) for other in urls)
    return is_below or _is_a_control(offer)


def _is_a_control(link: OfferedColumn) -> bool:
    """Whether its one caption, or each of its addresses, is that of signing in, a cart or the like."""
    captions = {run[0].node.text.strip() for run in link.column.aligned.present}
    if len(captions) == 1 and says_control(captions.pop()):
        return True
    return all(says_control(urlsplit(address).path) for address in link.column.given_values)
