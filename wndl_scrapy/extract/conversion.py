"""Numbers and dates as sites print them. What could be read in two ways is not read at all."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TypeAlias

from wndl_scrapy.extract.date_words import is_relative
from wndl_scrapy.extract.dates import read_date, read_formatted
from wndl_scrapy.extract.decimal_point import PointEvidence
from wndl_scrapy.extract.rule import Plain, Unreadable
from wndl_scrapy.extract.selector import Json, Match
from wndl_scrapy.extract.time_zones import UnclearZoneError
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.json_text import ExactFloat, exact_float
from wndl_scrapy.web.language import language_of
from wndl_scrapy.web.page import Page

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
# A number in a JSON string has a point in every language.
_FOR_PROGRAMS = re.compile(r"-?[0-9]+\.[0-9]+")
_CURRENCY_CODE = re.compile("[A-Z]{3}")
_RELATIVE_DATE = re.compile(r"\b(?:today|yesterday|tomorrow|ago|just now)\b|[今昨前明][天日]", re.IGNORECASE)
# Full-width and typographic punctuation, to its ASCII form. Marks that only set the direction of writing go.
_WIDE = str.maketrans(
    "，．／：（）\u00a0\u202f\u2009－−‐‑‒–—﹣٫٬", ",./:()   --------.,", "\u200e\u200f\u061c"
)
_TOO_MANY_DIGITS = 100
_LONGEST_DATE = 200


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


class ConversionEvidence:
    """What one page tells about how a field is written: its language, and the field's other values."""

    def __init__(self, page: Page | None = None, values: Callable[[], Iterable[Plain]] = tuple) -> None:
        self._page, self._values = page, values
        self.separators = PointEvidence(lambda: self.language, self._numbers)

    @cached_property
    def language(self) -> str:
        return language_of(self._page) if self._page else ""

    def _numbers(self) -> Iterator[str]:
        for value in self._values():
            found = _DIGITS.findall(_ascii_digits(value)) if isinstance(value, str) else []
            if len(found) == 1:
                yield found[0]


_NO_EVIDENCE = ConversionEvidence()


@dataclass(frozen=True, slots=True)
class AsNumber:
    # With none, the evidence decides.
    decimal_point: str | None = None

    def of_match(
        self, match: Match, value: Plain, whole: Plain, evidence: ConversionEvidence
    ) -> Plain | Unreadable:
        """`whole` is the match's text, of which the field's Regex kept `value`."""
        if isinstance(match, Element) and any(digits in str(value) for digits in glued_digits(match)):
            remedy = 'select one part, or join them with XPath, as in string(.) or concat(b, ".", sup)'
            return Unreadable(str(value), f"runs together the digits of two elements; {remedy}")
        if isinstance(match, Json) and not self.decimal_point and _FOR_PROGRAMS.fullmatch(str(whole)):
            return AsNumber(".")(value)
        return self(value, evidence, str(whole))

    def __call__(
        self, value: Plain, evidence: ConversionEvidence = _NO_EVIDENCE, whole: str = ""
    ) -> Plain | Unreadable:
        """A text with no digit, such as "sold out", is null."""
        if not isinstance(value, str):
            is_number = isinstance(value, int | float | None) and not isinstance(value, bool)
            return value if is_number else Unreadable(str(value), "is no number")
        return self._read(value, evidence, whole)

    def _read(self, value: str, evidence: ConversionEvidence, whole: str) -> Plain | Unreadable:
        text = _ascii_digits(value)
        found = list(_DIGITS.finditer(text))
        if not found:
            return None
        if len(found) > 1 or _has_fraction(text):
            return Unreadable(value, "holds more than one number; pick one with Regex")
        digits, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
        point = self.decimal_point or evidence.separators.point(digits, whole or text)
        if point is None:
            return Unreadable(
                value, 'may have thousands or decimals; say which with Decimal="," or Decimal="."'
            )
        if fault := _fault(digits, point, after):
            return Unreadable(value, fault)
        is_negative = _is_negative(before, after)
        if is_negative is None:
            return Unreadable(value, "has a mark that may be a minus; take the number with Regex")
        return _number(value, f"-{digits}" if is_negative else digits, point)


def _fault(digits: str, point: str, after: str) -> str | None:
    if not _well_grouped(point).fullmatch(digits):
        other = "," if point == "." else "."
        return f'is no number with Decimal="{point}"; try Decimal="{other}"'
    if _MULTIPLIER.match(after) or _RAISED_DIGIT.match(after):
        return "has a multiplier or a raised digit after it; take the digits with Regex"
    return None


def _number(value: str, digits: str, point: str) -> int | float | Unreadable:
    ungrouped = re.sub(rf"[^0-9eE+{point}-]", "", digits).replace(",", ".")
    if ungrouped.count(".") > 1:
        return Unreadable(value, "is no number")
    if ungrouped.lstrip("-").isdecimal() and len(ungrouped) < _TOO_MANY_DIGITS:
        return int(ungrouped)
    number = exact_float(ungrouped)
    if number is None or isinstance(number, ExactFloat):
        return Unreadable(value, "has more digits than a number can hold; keep it as text")
    return number


def _has_fraction(text: str) -> bool:
    """Whether it has a character such as ½."""
    return not text.isascii() and any(c.isnumeric() and "FRACTION" in unicodedata.name(c, "") for c in text)


@dataclass(frozen=True, slots=True)
class AsDate:
    # As for strptime.
    format: str | None = None
    # The first of the hundred years that a two-digit year can mean.
    century: int | None = None

    def of_match(
        self, match: Match, value: Plain, whole: Plain, evidence: ConversionEvidence
    ) -> Plain | Unreadable:
        """As for `AsNumber`. A Regex for digits must not turn "yesterday" into null."""
        if value is None and isinstance(whole, str) and _is_relative(whole, evidence):
            return self(whole, evidence)
        return self(value, evidence)

    def __call__(self, value: Plain, evidence: ConversionEvidence = _NO_EVIDENCE) -> Plain | Unreadable:
        """The date in ISO form, with its time if it has one."""
        if value is None:
            return None
        text = _ascii_digits(str(value))
        if _is_relative(text, evidence):
            return Unreadable(text, "depends on the day of reading; select a whole date, or keep it as text")
        if not any(map(str.isdecimal, text)):
            return None
        try:
            date = self._read(text, evidence) if len(text) <= _LONGEST_DATE else None
        except UnclearZoneError as error:
            return Unreadable(str(value), str(error))
        except ValueError as error:
            return Unreadable(str(value), f"is no date ({error})")
        unclear = 'is no date that can be read one way only; give a Format, such as "%d/%m/%Y"'
        return date or Unreadable(
            str(value), f'does not fit Format="{self.format}"' if self.format else unclear
        )

    def _read(self, text: str, evidence: ConversionEvidence) -> str | None:
        if self.format:
            return read_formatted(text, self.format.translate(_WIDE), self.century, evidence.language)
        return read_date(text, evidence.language)


def _is_relative(text: str, evidence: ConversionEvidence) -> bool:
    """One with digits, such as "vor 3 Tagen", fails anyway, as it fits no date."""
    if _RELATIVE_DATE.search(text):
        return True
    return not any(map(str.isdecimal, text)) and is_relative(text[:_LONGEST_DATE], evidence.language)


def format_problem(date_format: str) -> str | None:
    """Why a Format cannot give a whole date, if it cannot."""
    sample = datetime(2001, 11, 23, tzinfo=UTC)
    try:
        is_whole = datetime.strptime(sample.strftime(date_format), date_format).date() == sample.date()
    except (ValueError, re.error) as error:
        return str(error)
    return None if is_whole else "it lacks the year, the month or the day"


Conversion: TypeAlias = AsNumber | AsDate
