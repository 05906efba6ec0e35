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
# A former price is less than this many times the current one.
_DEEPEST_CUT = 5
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
    roles = {index: role for index, column in enumerate(columns) if (role := _marked_role(column))}
    # There is no former price without a current one, so a lone `list-price` is the price in the list.
    unmarked = [index for index, role in roles.items() if role is PriceRole.OTHER or len(roles) == 1]
    if not unmarked:
        return roles
    current = max(unmarked, key=lambda index: sum(map(bool, columns[index][1])))
    if len(unmarked) == len(roles):
        higher = [index for index in unmarked if _is_price_before_a_sale(columns[index], columns[current][1])]
        roles |= dict.fromkeys(higher[:1], PriceRole.FORMER)
    return roles | {current: PriceRole.CURRENT}


def _marked_role(column: _Column) -> PriceRole | None:
    aligned, values, label = column
    if not aligned.is_plain_text or not _are_prices(values):
        return None
    return (
        PriceRole.FORMER
        if says_former(label) or _is_marked_as_former(aligned.first_part)
        else PriceRole.OTHER
    )


def _is_marked_as_former(price: Part) -> bool:
    return any(
        part.is_former for part in islice(price.lineage(), 2) if part.first_text is price.first_text
    ) or is_shown_as_former(price.node)


def _are_prices(values: Sequence[str | None]) -> bool:
    given = list(filter(None, values))
    return sum(kind_of(value) is ValueType.PRICE for value in given) >= _SHARE_OF_PRICES * len(given) > 0


def _is_price_before_a_sale(column: _Column, current: Sequence[str | None]) -> bool:
    """Only some records have it, it is written as their price is, and it is always somewhat higher."""
    _, values, label = column
    pairs = [(old, new or "") for old, new in zip(values, current, strict=True) if old]
    if label or len(pairs) == sum(map(bool, current)):
        return False
    return all(
        _unit(old) == _unit(new) and _amount(new) < _amount(old) < _DEEPEST_CUT * _amount(new)
        for old, new in pairs
    )


def _unit(price: str) -> str:
    return re.sub(r"[\d.,\s]", "", price)


def _amount(price: str) -> int:
    found = _WHOLE_UNITS.search(price)
    return int(re.sub(r"\D", "", found[0])) if found else 0
