"""Numbers and dates as sites print them. What could be read in two ways is not read at all."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TypeAlias

from wndl_scrapy.extract.rule import Plain, Unreadable

Conversion: TypeAlias = Callable[[Plain], Plain | Unreadable]

_DIGITS = re.compile(r"(?:(?<!\w)[.,])?[0-9](?:[.,'’ ]?[0-9])*(?:[eE][+-]?[0-9]{1,3}(?!\w))?")
_MINUS = re.compile(r"(?:^|[\s(]|[^\w\s])[-−–]\s?(?:[A-Z]{0,3}[^\w\s]|[A-Z]{3})?\s?$|^[A-Z]{3}[-−–]$")
_DASH = re.compile(r"\S\s+[-−–]\s+\D{0,4}$")
_MULTIPLIER = re.compile(
    r"[kKMB](?!\w)|m\b|\s?(?:[KM]|(?i:bn|mn|mio|mrd|thousand|[mb]illion|trillion|lakh|crore))s?\b|\s?[十百千万萬億亿兆만억]"
    r"|[-−](?!\w)"
)
_NOTHING_BUT_CURRENCY = re.compile(r"[A-Z]{0,3}[^\w\s]?\s?")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|(?<=[A-Za-z])\.|,|\bof\b")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\s", re.IGNORECASE)
_PLAIN_DATES = (
    *(f"{order} %Y" for month in ("%B", "%b") for order in (f"{month} %d", f"%d {month}")),
    *("%d-%b-%Y", "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y 年 %m 月 %d 日", "%Y년 %m월 %d일"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %H:%M:%S %z", " %H:%M:%S GMT")


def _ascii_digits(text: str) -> str:
    if text.isascii():
        return text
    # Only these: NFKC would also turn m² into m2, and ½ into 1⁄2.
    return "".join(str(unicodedata.decimal(c)) if c.isdecimal() else c for c in text).translate(_WIDE)


_WIDE = str.maketrans("，．－／：\u00a0\u202f\u2009", ",.-/:   ")


@cache
def _well_grouped(point: str) -> re.Pattern[str]:
    groups = "'’ " + ("," if point == "." else ".")
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}([{groups}])[0-9]{{3}}(?:\1[0-9]{{3}})*|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?:{whole})(?:[{point}][0-9]+)?(?:[eE][+-]?[0-9]+)?")


@dataclass(frozen=True, slots=True)
class AsNumber:
    decimal_point: str = "."

    def __call__(self, value: Plain) -> Plain | Unreadable:
        """A text with no digit, such as "sold out", is null."""
        if not isinstance(value, str):
            is_number = isinstance(value, int | float | None) and not isinstance(value, bool)
            return value if is_number else Unreadable(str(value), "is no number")
        text = _ascii_digits(value)
        found = list(_DIGITS.finditer(text))
        if not found:
            return None
        if len(found) > 1 or any(c.isnumeric() and "FRACTION" in unicodedata.name(c, "") for c in text):
            return Unreadable(value, "holds more than one number; pick one with Regex")
        digits, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
        if not _well_grouped(self.decimal_point).fullmatch(digits):
            other = "," if self.decimal_point == "." else "."
            return Unreadable(
                value, f'is no number with Decimal="{self.decimal_point}"; try Decimal="{other}"'
            )
        if _MULTIPLIER.match(after) and not (after[0] in "-−" and digits[-1] in ".,"):
            return Unreadable(value, "has a multiplier or a sign after it; take the digits with Regex")
        if _DASH.search(before):
            return Unreadable(value, "has a dash that may be a minus; take the number with Regex")
        plain = re.sub(rf"[^0-9eE+{self.decimal_point}-]", "", digits).replace(",", ".")
        if plain.count(".") > 1:
            return Unreadable(value, "is no number")
        is_bracketed = before[:1] == "(" and after == ")" and _NOTHING_BUT_CURRENCY.fullmatch(before[1:])
        number = Decimal(f"-{plain}" if _MINUS.search(before) or is_bracketed else plain)
        if plain.isdecimal() and len(plain) < 100:
            return int(number)
        if Decimal(repr(float(number))) != number:
            return Unreadable(value, "has more digits than a number can hold; keep it as text")
        return float(number)


@dataclass(frozen=True, slots=True)
class AsDate:
    # As for strptime.
    format: str | None = None

    def __call__(self, value: Plain) -> Plain | Unreadable:
        """The date in ISO form, with its time if it has one."""
        text = _ascii_digits(str(value))
        if value is None or not any(map(str.isdecimal, text)):
            return None
        if self.format:
            candidates = [self.format]
        else:
            with suppress(ValueError):
                if re.match(r"\d{4}-\d\d-\d\d", text):
                    moment = datetime.fromisoformat(text)
                    return (moment if len(text) > len("2000-01-01") else moment.date()).isoformat()
            text = _WEEKDAY.sub("", " ".join(_ORDINAL.sub(" ", text).split())).replace("Sept ", "Sep ")
            candidates = [date + time for time in _TIMES for date in _PLAIN_DATES]
        for candidate in candidates:
            with suppress(ValueError):
                moment = datetime.strptime(text, candidate)
                return (moment if re.search("%[HI]", candidate) else moment.date()).isoformat()
        if self.format:
            return Unreadable(str(value), f'does not fit Format="{self.format}"')
        return Unreadable(
            str(value), 'is no date that can be read one way only; give a Format, such as "%d/%m/%Y"'
        )


def format_problem(date_format: str) -> str | None:
    """Why a Format cannot give a whole date, if it cannot."""
    sample = datetime(2001, 11, 23, tzinfo=UTC)
    try:
        is_whole = datetime.strptime(sample.strftime(date_format), date_format).date() == sample.date()
    except (ValueError, re.error) as error:
        return str(error)
    return None if is_whole else "it lacks the year, the month or the day"
