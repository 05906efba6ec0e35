"""What type of thing a value is. This guesses; `extract/` converts the values that a script asks for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum

from wndl_scrapy.extract.currencies import CURRENCY
from wndl_scrapy.extract.rule import Plain

# A price or a date may come with a few words, as in "From $5 a month". A longer text is prose.
_LONGEST_PRICE_OR_DATE = 48
_MOST_WORDS_IN_PRICE_OR_DATE = 3
_LONGEST_FORMATTED_VALUE = 200
_SHARE_IN_FORMAT = 0.8

_ADDRESS = re.compile(r"(?:https?://|/)\S+")
# Letters that are no part of a code such as "AB-123".
_WORD = re.compile(r"(?<![\w-])[^\W\d_]{3,}(?![\w-]*\d)|[\u2e80-\ud7af]{2}")

# A number with its separators, for use within other patterns.
NUMBER = r"\d+(?:[.,]\d+)*"
_DIGITS = r"\d[\d.,]*"

_PRICE = re.compile(rf"{CURRENCY}\s?\d|\d\s?{CURRENCY}")
_AMOUNT = re.compile(rf"\s*(?:{CURRENCY}\s*{_DIGITS}|{_DIGITS}\s*(?:{CURRENCY}|%))\s*")

# Months are spelt out, because many other words begin as they do: "Marathon", "Decking", "Junior".
_ENGLISH_MONTHS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
# Those of German, Dutch, Swedish, Danish, French, Spanish, Italian and Portuguese that differ.
_OTHER_MONTHS = (
    "januar februar märz mai juni juli oktober dezember januari februari maart mei augustus maj augusti marts "
    "janvier janv février mars avril juin juillet août septembre octobre novembre décembre "
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre "
    "gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre "
    "janeiro fevereiro março maio junho julho setembro outubro novembro dezembro"
)
_ENGLISH_MONTH = rf"\b(?:{'|'.join(_ENGLISH_MONTHS.split())})\b\.?"
_MONTH = rf"\b(?:{'|'.join(_ENGLISH_MONTHS.split() + _OTHER_MONTHS.split())})\b\.?"
_YEAR = r"(?:19|20)\d\d"
_DATE_FORMS = (
    # 2024-03-05, 5.3.2024 and 3/5/24, but no part of a longer code.
    rf"(?<![\d./-])(?:{_YEAR}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2{_YEAR}|\d\d?/\d\d?/\d\d)(?![\d/-])",
    # Only English puts the month before the day, so "Mars 6 pack" is no date.
    rf"{_ENGLISH_MONTH},? \d",
    rf"\b(?=\w+\.?,? {_YEAR}){_MONTH}",
    rf"\d(?:st|nd|rd|th)?[ -]{_MONTH}",
    r"\d\s?年\s?\d",
    r"\b\d\d?:\d\d\b",
    r"\bago$|^(?:today|yesterday|just now)\b",
)
_DATE = re.compile("|".join(_DATE_FORMS), re.IGNORECASE)

_WHOLE_DATE = r"\d{1,4}([-/.])\d\d?\1\d{2,4}" + (
    rf"|\d\d?[ -]{_MONTH}[ ,-]+\d{{2,4}}|{_MONTH} (?:\d\d?,? )?\d{{4}}"
)
# Each describes a whole value. The first that fits counts.
_FORMATS = {
    "price": re.compile(rf"\D{{0,8}}{CURRENCY} ?{_DIGITS}\D{{0,8}}|\d[\d., ]*{CURRENCY}\.?", re.IGNORECASE),
    "date": re.compile(rf"\W*(?:{_WHOLE_DATE}).{{0,15}}", re.IGNORECASE),
    "year": re.compile(r"\(?(?:1[89]|20)\d\d\)?"),
    "percent": re.compile(r"\W*[\d.,]+ ?%\W*"),
    "size": re.compile(r"\W*[\d.,]+ ?(?:[KMG]B?|bytes)\W*", re.IGNORECASE),
    "number": re.compile(rf"\W*{_DIGITS}\W*"),
    "email": re.compile(r"[^@\s]+@[^@\s]+"),
    "url_text": re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE),
}


class ValueType(StrEnum):
    """Coarse enough that a field's new values keep their type. Messages show these names."""

    WORDS = "words"
    NUMBER = "numbers"
    PRICE = "prices"
    DATE = "dates"
    ADDRESS = "addresses"
    FLAG = "true or false"
    OBJECT = "objects"


def kind_of(value: Plain) -> ValueType:
    """The type of a value. A list has the type of its first member."""
    if isinstance(value, str):
        return _kind_of_text(value)
    if isinstance(value, list):
        return kind_of(value[0]) if value else ValueType.OBJECT
    if isinstance(value, bool):
        return ValueType.FLAG
    return ValueType.OBJECT if isinstance(value, dict) else ValueType.NUMBER


def _kind_of_text(text: str) -> ValueType:
    if _ADDRESS.fullmatch(text):
        return ValueType.ADDRESS
    if len(text) > _LONGEST_PRICE_OR_DATE:
        return ValueType.WORDS
    word_count = len(_WORD.findall(text))
    if word_count > _MOST_WORDS_IN_PRICE_OR_DATE:
        return ValueType.WORDS
    if has_price(text):
        return ValueType.PRICE
    if _DATE.search(text):
        return ValueType.DATE
    has_digit = any(map(str.isdecimal, text))
    return ValueType.NUMBER if has_digit and not word_count else ValueType.WORDS


def has_price(text: str) -> bool:
    """Whether a currency stands next to a digit anywhere in the text."""
    return _PRICE.search(text) is not None


def is_amount(text: str) -> bool:
    """Whether the whole text is a sum of money or a percentage."""
    return _AMOUNT.fullmatch(text) is not None


def common_format(values: Sequence[str]) -> str | None:
    """The format that most of the values have, such as "price" or "email". It can serve as their column's name."""
    short = [value for value in values if len(value) < _LONGEST_FORMATTED_VALUE]
    for name, pattern in _FORMATS.items():
        matching = sum(pattern.fullmatch(value) is not None for value in short)
        if matching and matching >= _SHARE_IN_FORMAT * len(values):
            return name
    return None
