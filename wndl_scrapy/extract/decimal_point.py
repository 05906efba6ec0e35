"""Telling a decimal point from a thousands separator, for a field that has no `Decimal`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from wndl_scrapy.extract.currencies import COMMA_CURRENCY

# One separator before three digits, as in 312.000 and 1,459, can be either.
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_COMMA_CURRENCY = re.compile(COMMA_CURRENCY)
_BARE = re.compile(r"[\s0-9.,+-]*")
# Nobody prints 312 as 312.000, nor $19.99 as $19.990.
_ROUND_THOUSANDS = re.compile(r"[0-9]{2}\.000|\$\s?[0-9]{2,3}\.[0-9]{2}0")


class PointEvidence:
    """What a page says about one field's separators. Each kind is gathered only when a value needs it."""

    def __init__(self, language: Callable[[], str], numbers: Callable[[], Iterable[str]]) -> None:
        """`numbers` gives the digits and separators of each of the field's values."""
        self._language, self._numbers = language, numbers

    def point(self, digits: str, printed: str) -> str | None:
        """The decimal point of `digits`, or None if it could be either. `printed` has the unit too."""
        either = _EITHER_WAY.fullmatch(digits)
        if not either:
            return "," if point_shown_by(digits) == "," and self._reads_commas else "."
        if self._language_point != "," and not self._looks_continental(either[1], printed):
            return "."
        return self._doubtful_point(either[1], printed)

    def _doubtful_point(self, separator: str, printed: str) -> str | None:
        if self._shown:
            return "." if self._shown == {"."} else "," if self._reads_commas else None
        # A bare 52.520 may be meant for a program, and many sites leave 1,299 untranslated.
        has_unit = not _BARE.fullmatch(printed)
        return "," if separator == "." and has_unit and self._groups_with_points else None

    def _looks_continental(self, separator: str, printed: str) -> bool:
        """A stated language counts for little against the currency, since templates come with lang="en"."""
        if separator == ",":
            return not self._language_point and bool(_COMMA_CURRENCY.search(printed, 1))
        is_round = not self._language_point and _ROUND_THOUSANDS.search(printed)
        return bool(is_round or _COMMA_CURRENCY.search(printed))

    @cached_property
    def _symbols(self) -> tuple[str, str]:
        return _symbols_of(self._language())

    @property
    def _language_point(self) -> str:
        return self._symbols[0]

    @property
    def _groups_with_points(self) -> bool:
        return self._symbols[1] == "."

    @property
    def _reads_commas(self) -> bool:
        return self._language_point == "," and "." not in self._shown

    @cached_property
    def _shown(self) -> set[str]:
        return set(filter(None, map(point_shown_by, self._numbers())))


def point_shown_by(digits: str) -> str | None:
    """The decimal point that a number implies, if it can be read only one way."""
    separators = re.findall("[.,]", digits)
    if not separators or _EITHER_WAY.fullmatch(digits):
        return None
    last: str = separators[-1]
    is_grouping = separators.count(last) > 1
    return {".": ",", ",": "."}[last] if is_grouping else last


@lru_cache
def _symbols_of(language: str) -> tuple[str, str]:
    """A language's decimal point and thousands separator. Both are blank if it is not known."""
    if language in ("en", "en-US", "en-GB"):
        return ".", ","
    if not language:
        return "", ""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol, get_group_symbol

    for name in language, language.partition("-")[0]:
        try:
            locale = Locale.parse(name, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
        return get_decimal_symbol(locale), get_group_symbol(locale)
    return "", ""
