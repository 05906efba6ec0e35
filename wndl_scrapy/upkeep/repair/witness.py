"""A page's structured data as a witness to a field's value. It mostly outlasts a redesign of what a reader sees."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.extract.conversion import AsNumber
from wndl_scrapy.heuristics.item_types import SITE_WIDE_NAMES
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.selectors.item_paths import ItemProperty
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.upkeep.repair.locate_values import MatchedValue
from wndl_scrapy.upkeep.repair.model import folded, is_unmistakable, search_text
from wndl_scrapy.upkeep.repair.page_view import PageRegion
from wndl_scrapy.upkeep.snapshot.values import Reading


class Witness:
    """The properties that stand for a field which is read once from each page."""

    def __init__(self, name: str, matches: Sequence[MatchedValue]) -> None:
        """`matches` are those in which the field had a value."""
        # Each has the field's old value on every old page, or on every new one.
        texts = [match.old_text or "" for match in matches]
        then = _always_equal([match.record.old for match in matches], texts)
        now = _always_equal([match.region for match in matches], texts)
        is_telling = _are_telling(texts)
        self._places = [
            place
            for place in dict.fromkeys([*then, *now])
            if words_of(name) & words_of(" ".join(place.names)) or (is_telling and not _is_of_the_site(place))
        ]

    def confirms(self, region: PageRegion, got: Reading) -> bool:
        text = search_text(got)
        return text is not None and any(_says(value, text) for value in self._values(region))

    def other_value(self, region: PageRegion, got: Reading) -> str | None:
        """What it gives instead of a value that was read, if it disagrees."""
        if search_text(got) is None or self.confirms(region, got):
            return None
        return next(map(str, self._values(region)), None)

    def _values(self, region: PageRegion) -> list[str | float]:
        properties = _properties(region) if self._places else {}
        return [properties[place] for place in self._places if place in properties]


def _are_telling(texts: Sequence[str]) -> bool:
    """A short value, or one that every page has, may be the author's and the publisher's alike."""
    return len(set(texts)) > 1 or (len(texts) == 1 and is_unmistakable(texts[0]))


def _is_of_the_site(place: ItemProperty) -> bool:
    return not SITE_WIDE_NAMES.isdisjoint([place.item_type, *place.names])


def _properties(region: PageRegion) -> dict[ItemProperty, str | float]:
    return {} if region.is_record or region.is_json else region.view.index.properties


def _always_equal(regions: Sequence[PageRegion], texts: Sequence[str]) -> list[ItemProperty]:
    places = list(_properties(regions[0])) if regions else []
    for region, text in zip(regions, texts, strict=True):
        properties = _properties(region)
        places = [place for place in places if place in properties and _says(properties[place], text)]
    return places


def _says(stated: str | float, text: str) -> bool:
    """A price is stated without its currency, and with a decimal point."""
    if folded(str(stated)) == folded(text):
        return True
    if kind_of(text) not in (ValueType.PRICE, ValueType.NUMBER) or kind_of(stated) is not ValueType.NUMBER:
        return False
    number = AsNumber(".")(stated)
    return isinstance(number, int | float) and number in (AsNumber(".")(text), AsNumber(",")(text))
