"""Numbers and dates as sites print them. What could be read in two ways is not read at all."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TypeAlias

from wndl_scrapy.extract.rule import Plain, Unreadable
from wndl_scrapy.web.dom import Element, Text

Conversion: TypeAlias = Callable[[Plain], Plain | Unreadable]

_DIGITS = re.compile(r"(?:(?<!\w)[.,])?[0-9](?:[.,'’ ]?[0-9])*(?:[eE][+-]?[0-9]{1,3}(?!\w))?")
_MINUS = re.compile(r"(?:^|[^\w])-(?:\s?(?:[A-Z]{0,3}[^\w\s]|[A-Z]{3})?|[^\W\d]{1,3}\.?)\s?$|^[A-Z]{3}-$")
# A dash between words, one after a script without spaces, and the arrows of price and stock tables.
_MAYBE_MINUS = re.compile(r"\S\s+-\s+\D{0,4}$|[\u3040-\u9fff]-$|[▲△▼▽↓]\W*$|\b(?i:minus)\s$")
_MULTIPLIER = re.compile(
    r"[bmT]\b|\s?(?:[kKMB]|Cr|(?i:bn|mn|mln|mil|mio|mrd|tsd|thousand|lakh|crore|тыс|млн|млрд)s?)\b"
    r"|\s?(?i:(?:m|b|tr)il[lhij]+(?:[oóõ]|ard))|\s?[十百千万萬億亿兆만억]"
)
_SIGN_AFTER = re.compile(r"-(?!\w)|\s?[^\w\s.,/]?\s?-$")
_RAISED_DIGIT = re.compile("[⁰¹²³⁴-⁹]")
_BRACKETED = re.compile(r"(?P<a>[^(]{0,4})\((?P<b>[^()]{0,4})#(?P<c>[^()]{0,4})\)(?P<d>.{0,4})")
_CURRENCY_CODE = re.compile("[A-Z]{3}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|T|\s\d\d:)")
_RELATIVE_DATE = re.compile(r"\b(?:today|yesterday|tomorrow|ago|just now)\b|[今昨前明][天日]", re.IGNORECASE)
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|(?<=[A-Za-z])\.|,|\b(?:of|at)\b")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\s", re.IGNORECASE)
_PLAIN_DATES = (
    *("%B %d %Y", "%d %B %Y", "%b %d %Y", "%d %b %Y"),
    *("%d-%b-%Y", "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y 年 %m 月 %d 日", "%Y년 %m월 %d일"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M%p", " %I:%M:%S %p", " %H:%M %z", " %H:%M:%S %z")
_UNAMBIGUOUS_FORMATS = tuple(date + time for time, date in itertools.product(_TIMES, _PLAIN_DATES))
# Full-width and typographic punctuation, to its ASCII form.
_WIDE = str.maketrans("，．／：（）\u00a0\u202f\u2009－−‐‑‒–—﹣", ",./:()   --------")
_TOO_MANY_DIGITS = 100


def _ascii_digits(text: str) -> str:
    if text.isascii():
        return text
    # Only these: NFKC would also turn m² into m2, and ½ into 1⁄2.
    return "".join(str(unicodedata.decimal(c)) if c.isdecimal() else c for c in text).translate(_WIDE)


@cache
def _well_grouped(point: str) -> re.Pattern[str]:
    groups = "'’ " + ("," if point == "." else ".")
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}([{groups}])[0-9]{{3}}(?:\1[0-9]{{3}})*|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?:{whole})(?:[{point}][0-9]+)?(?:[eE][+-]?[0-9]+)?")


def _is_negative(before: str, after: str) -> bool | None:
    """By the text on either side of the digits. None if it could be read either way."""
    if _MAYBE_MINUS.search(before) or _SIGN_AFTER.match(after):
        return None
    if _MINUS.search(before):
        return True
    if bracketed := _BRACKETED.fullmatch(f"{before}#{after}"):
        unit = "".join(bracketed.groups()).replace(" ", "")
        if _CURRENCY_CODE.fullmatch(unit) or "Sc" in map(unicodedata.category, unit):
            return True
        if unit in ("", "%"):
            # A loss in accounts, and a count of reviews in a shop.
            return None
    return False


def glued_digits(element: Element) -> Iterator[str]:
    """The runs of digits that only markup divides, as the cents of `19<sup>99</sup>` are from the dollars."""
    texts = [node for node in element.descendants if isinstance(node, Text) and node.data]
    for left, right in itertools.pairwise(texts):
        if left.parent != right.parent and left.data[-1].isdecimal() and right.data[0].isdecimal():
            yield "".join(itertools.takewhile(str.isdecimal, left.data[::-1]))[::-1] + right.data[0]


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
        if len(found) > 1 or _has_fraction(text):
            return Unreadable(value, "holds more than one number; pick one with Regex")
        digits, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
        if fault := self._fault(digits, after):
            return Unreadable(value, fault)
        is_negative = _is_negative(before, after)
        if is_negative is None:
            return Unreadable(value, "has a mark that may be a minus; take the number with Regex")
        return self._number(value, digits, is_negative)

    def _fault(self, digits: str, after: str) -> str | None:
        if not _well_grouped(self.decimal_point).fullmatch(digits):
            other = "," if self.decimal_point == "." else "."
            return f'is no number with Decimal="{self.decimal_point}"; try Decimal="{other}"'
        if _MULTIPLIER.match(after) or _RAISED_DIGIT.match(after):
            return "has a multiplier or a raised digit after it; take the digits with Regex"
        return None

    def _number(self, value: str, digits: str, is_negative: bool) -> int | float | Unreadable:
        ungrouped = re.sub(rf"[^0-9eE+{self.decimal_point}-]", "", digits).replace(",", ".")
        if ungrouped.count(".") > 1:
            return Unreadable(value, "is no number")
        number = Decimal(f"-{ungrouped}" if is_negative else ungrouped)
        if ungrouped.isdecimal() and len(ungrouped) < _TOO_MANY_DIGITS:
            return int(number)
        if Decimal(repr(float(number))) != number:
            return Unreadable(value, "has more digits than a number can hold; keep it as text")
        return float(number)


def _has_fraction(text: str) -> bool:
    """Whether it has a character such as ½."""
    return not text.isascii() and any(c.isnumeric() and "FRACTION" in unicodedata.name(c, "") for c in text)


@dataclass(frozen=True, slots=True)
class AsDate:
    # As for strptime.
    format: str | None = None

    def __call__(self, value: Plain) -> Plain | Unreadable:
        """The date in ISO form, with its time if it has one."""
        text = _ascii_digits(str(value))
        if _RELATIVE_DATE.search(text):
            return Unreadable(text, "depends on the day of reading; select a whole date, or keep it as text")
        if value is None or not any(map(str.isdecimal, text)):
            return None
        if self.format:
            date = _first_that_fits(text, [self.format.translate(_WIDE)])
            return date or Unreadable(str(value), f'does not fit Format="{self.format}"')
        date = _iso_date(text) or _first_that_fits(_normalised_date(text), _UNAMBIGUOUS_FORMATS)
        return date or Unreadable(
            str(value), 'is no date that can be read one way only; give a Format, such as "%d/%m/%Y"'
        )


def _iso_date(text: str) -> str | None:
    with suppress(ValueError):
        if _ISO_DATE.match(text):
            moment = datetime.fromisoformat(text)
            return (moment if len(text) > len("2000-01-01") else moment.date()).isoformat()
    return None


def _normalised_date(text: str) -> str:
    """Without its weekday, ordinal endings and filler words, and spelled as strptime expects."""
    text = " ".join(_ORDINAL.sub(" ", text).split())
    text = _WEEKDAY.sub("", text)
    text = re.sub(" (?:GMT|UTC)$", " +0000", text)
    return re.sub(r"(?i)\bsept\b", "Sep", text)


def _first_that_fits(text: str, formats: Iterable[str]) -> str | None:
    for date_format in formats:
        with suppress(ValueError):
            moment = datetime.strptime(text, date_format)
            has_time = re.search("%[HIXc]", date_format)
            return (moment if has_time else moment.date()).isoformat()
    return None


def format_problem(date_format: str) -> str | None:
    """Why a Format cannot give a whole date, if it cannot."""
    sample = datetime(2001, 11, 23, tzinfo=UTC)
    try:
        is_whole = datetime.strptime(sample.strftime(date_format), date_format).date() == sample.date()
    except (ValueError, re.error) as error:
        return str(error)
    return None if is_whole else "it lacks the year, the month or the day"
