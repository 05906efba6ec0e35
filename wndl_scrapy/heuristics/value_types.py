"""What kind of thing a value is, coarsely enough that new data of one field keeps its kind."""

from __future__ import annotations

import re
from enum import StrEnum

from wndl_scrapy.extract.rule import Plain

_LONGEST_FIGURE = 48
_ADDRESS = re.compile(r"(?:https?://|/)\S+")
_CODES = "USD|EUR|GBP|JPY|CNY|RMB|TWD|NTD|HKD|CHF|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|Rs\\.?|kr|zł|Kč|元|円|원"
_SIGN = rf"(?:[$¢£¤¥\u20a0-\u20bf￥]|(?<![A-Za-z])(?:{_CODES})(?![A-Za-z]))"
_PRICE = re.compile(rf"{_SIGN}\s?\d|\d\s?{_SIGN}")
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\b\.?"
_DATE = re.compile(
    r"(?<![\d./-])(?:(?:19|20)\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d|\d\d?/\d\d?/\d\d)(?![\d/-])"
    rf"|{_MONTH},? \d|\d(?:st|nd|rd|th)?[ -]{_MONTH}"
    r"|\d\s?年\s?\d|\b\d\d?:\d\d\b|\bago$|^(?:today|yesterday|just now)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?<![\w-])[^\W\d_]{3,}(?![\w-]*\d)|[\u2e80-\ud7af]{2}")


class ValueType(StrEnum):
    """Named as messages use them."""

    WORDS = "words"
    NUMBER = "numbers"
    PRICE = "prices"
    DATE = "dates"
    ADDRESS = "addresses"
    FLAG = "true or false"
    OBJECT = "objects"


def kind_of(value: Plain) -> ValueType:
    """A list is of its first member's kind."""
    if isinstance(value, list):
        return kind_of(value[0]) if value else ValueType.OBJECT
    if not isinstance(value, str):
        return (
            ValueType.FLAG
            if isinstance(value, bool)
            else ValueType.OBJECT
            if isinstance(value, dict)
            else ValueType.NUMBER
        )
    if _ADDRESS.fullmatch(value):
        return ValueType.ADDRESS
    if len(value) > _LONGEST_FIGURE:
        return ValueType.WORDS
    words = len(_WORD.findall(value))
    if words <= 3 and _PRICE.search(value):
        return ValueType.PRICE
    if words <= 3 and _DATE.search(value):
        return ValueType.DATE
    return ValueType.NUMBER if not words and any(map(str.isdecimal, value)) else ValueType.WORDS
