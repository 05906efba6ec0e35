"""Whether a column can be read as numbers or as dates, with nothing lost."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wndl_scrapy.extract.conversion import AsDate, AsNumber, Conversion
from wndl_scrapy.extract.rule import Plain, Unreadable
from wndl_scrapy.heuristics.column_words import is_code_name
from wndl_scrapy.heuristics.value_types import has_price
from wndl_scrapy.language.write import Attributes

# Fewer values say too little about those of the pages that were not seen.
_FEWEST_VALUES = 5
_NUMBER_AND_UNIT = re.compile(r"(?P<before>\D*?)(?P<digits>-?\d(?:[\d.,'’ ]*\d)?)(?P<after>\D*)")
_LONGEST_CURRENCY = 4
# A leading zero, or as many digits as a telephone number has.
_CODE = re.compile(r"0\d.*|\d{9,}|\d+(?: \d+)*? (?:\d{1,2}|\d{4,})(?: \d+)*")
_NUMERIC_DATE = re.compile(r"\d\d?([./-])\d\d?\1\d{4}")


def conversion_for(name: str, values: Sequence[Plain]) -> Attributes:
    """The attributes, such as `As`, that convert every value. There are none for a column that stays text."""
    given = [value for value in values if value is not None]
    texts = [value for value in given if isinstance(value, str)]
    if len(texts) < max(len(given), _FEWEST_VALUES):
        return ()
    return _as_date(texts) or (() if is_code_name(name) else _as_number(texts))


def _as_number(texts: Sequence[str]) -> Attributes:
    if not _are_quantities(texts):
        return ()
    with_point, with_comma = _converted(AsNumber("."), texts), _converted(AsNumber(","), texts)
    if with_point and with_comma and with_point != with_comma:
        # 1,200 and 1.200 can each be read in two ways.
        return ()
    if with_point:
        return (("As", "Number"),)
    return (("As", "Number"), ("Decimal", ",")) if with_comma else ()


def _are_quantities(texts: Sequence[str]) -> bool:
    found = list(filter(None, map(_NUMBER_AND_UNIT.fullmatch, texts)))
    if len(found) < len(texts) or any(_CODE.fullmatch(match["digits"]) for match in found):
        return False
    return _have_one_currency_or_none(found)


def _have_one_currency_or_none(numbers: Sequence[re.Match[str]]) -> bool:
    """Any other unit stays in the text, since the next page may use a larger one."""
    units = {(number["before"].strip(), number["after"].strip()) for number in numbers}
    if len(units) > 1:
        return False
    unit = "".join(units.pop())
    return not unit or (len(unit) <= _LONGEST_CURRENCY and has_price(numbers[0][0]))


def _as_date(texts: Sequence[str]) -> Attributes:
    if _converted(AsDate(), texts):
        return (("As", "Date"),)
    found = _NUMERIC_DATE.fullmatch(texts[0])
    if found is None:
        return ()
    formats = (found[1].join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y")))
    fitting = [date_format for date_format in formats if _converted(AsDate(date_format), texts)]
    return (("As", "Date"), ("Format", fitting[0])) if len(fitting) == 1 else ()


def _converted(conversion: Conversion, texts: Sequence[str]) -> list[Plain]:
    """Empty unless every text converts."""
    values: list[Plain] = []
    for text in texts:
        value = conversion(text)
        if value is None or isinstance(value, Unreadable):
            return []
        values.append(value)
    return values
