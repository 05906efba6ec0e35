"""The prices in a record: the one that holds now, a former one, and cents that are set apart."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from typing import TypeAlias

from wndl_scrapy.heuristics.former_prices import is_shown_as_former, says_former
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.outline import Part

_SHARE_OF_PRICES = 0.7
_WHOLE_UNITS = re.compile(r"\d+(?:[., ]\d{3})*")

# A column with its values and its label.
_Column: TypeAlias = tuple[AlignedColumn, Sequence[str | None], str]


class PriceRole(Enum):
    CURRENT = auto()
    FORMER = auto()
    # Such as a price for each kilo, or for delivery.
    OTHER = auto()


def price_roles(columns: Sequence[_Column]) -> dict[int, PriceRole]:
    """The role of each column of prices, by its index. The fullest that is not marked as former is current."""
    roles = {}
    for index, (aligned, values, label) in enumerate(columns):
        if aligned.is_plain_text and _are_prices(values):
            is_former = says_former(label) or _is_marked_as_former(aligned.first_part)
            roles[index] = PriceRole.FORMER if is_former else PriceRole.OTHER
    others = [index for index, role in roles.items() if role is PriceRole.OTHER]
    if not others:
        # There is no former price without a current one, so `list-price` was the price in the list.
        return dict.fromkeys(roles, PriceRole.CURRENT) if len(roles) == 1 else roles
    current = max(others, key=lambda index: sum(map(bool, columns[index][1])))
    roles[current] = PriceRole.CURRENT
    if PriceRole.FORMER not in roles.values():
        for index in others:
            if not columns[index][2] and _is_price_before_a_sale(columns[index][1], columns[current][1]):
                roles[index] = PriceRole.FORMER
                break
    return roles


def _is_marked_as_former(price: Part) -> bool:
    return any(
        part.is_former for part in islice(price.lineage(), 2) if part.first_text is price.first_text
    ) or is_shown_as_former(price.node)


def _are_prices(values: Sequence[str | None]) -> bool:
    given = list(filter(None, values))
    return sum(kind_of(value) is ValueType.PRICE for value in given) >= _SHARE_OF_PRICES * len(given) > 0


def _is_price_before_a_sale(values: Sequence[str | None], current: Sequence[str | None]) -> bool:
    """Only some records have it, it is written as their price is, and it is always somewhat higher."""
    pairs = [(old, new or "") for old, new in zip(values, current, strict=True) if old]
    if len(pairs) == sum(map(bool, current)):
        return False
    return all(
        _unit(old) == _unit(new) and _amount(new) < _amount(old) < 5 * _amount(new) for old, new in pairs
    )


def _unit(price: str) -> str:
    return re.sub(r"[\d.,\s]", "", price)


def _amount(price: str) -> int:
    found = _WHOLE_UNITS.search(price)
    return int(re.sub(r"\D", "", found[0])) if found else 0
