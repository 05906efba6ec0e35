"""The words of dates in each language.

They come from dateparser's tables. Its parser is not used, since it guesses at 01/02/2024 and at zones such as IST.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
# Small words that join a date's parts, and the endings of ordinal numbers.
_FILLERS = re.compile(
    r"(?<![^\W\d])(?:st|nd|rd|th|of|at|on|the|er|le|à|de|del|el|a las?|às|º|ª|alle|ore|am|den|om|kl|r|o|г|р|в|о"
    r"|ngày|năm)(?![^\W\d])"
)
_JUST_NOW = re.compile(
    r"gerade eben|soeben|l['’]instant|ahora mismo|agora mesmo|poco fa|zojuist|przed chwilą|только что|щойно|az önce"
    r"|刚刚|剛剛|たった今|방금"
)
# How many languages are tried besides the page's own, the most used first.
_COMMON_LANGUAGES = 50
# Scripts that put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


class DateWords:
    """One language's words. Its methods take text in lower case."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._table = table

    @property
    def puts_day_first(self) -> bool:
        return self._table.get("date_order") == "DMY"

    def months_in(self, text: str) -> list[int] | None:
        """The months that a text names, or None if it has a word that belongs in no date of this language."""
        names = self._month.findall(text)
        rest = _FILLERS.sub(" ", self._other.sub(" ", self._month.sub(" ", text)))
        if any(map(str.isalpha, rest)):
            return None
        if len(names) > 1 and self._english.get(names[0]) in WEEKDAYS:
            # In Spanish, "mar" is both Tuesday and March.
            del names[0]
        return [self._month_numbers[name] for name in names]

    def without_months(self, text: str) -> str:
        """Some names of months have digits, as "tháng 3" does."""
        return self._month.sub(" ", text)

    def in_english(self, text: str) -> Iterator[str]:
        """The text with English names of months and weekdays: with and without the dots of abbreviations."""
        names = {**self._english, **{name: MONTHS[n - 1] for name, n in self._month_numbers.items()}}
        for dot in "", r"\.?":
            yield re.sub(f"({self._names.pattern}){dot}", lambda name: names[name[1]], text)

    def is_relative_date(self, text: str) -> bool:
        """Whether the whole text is a phrase such as "now" or "last week"."""
        return any(text in map(_cleaned, phrases) for phrases in self._relative.values())

    def mentions_relative_date(self, text: str) -> bool:
        """Whether it has a word such as "yesterday", counts back as "an hour ago" does, or is only a weekday."""
        days, ago, units = self._relative_patterns
        is_weekday = len(text) > 3 and text in self._english
        return bool(is_weekday or days.search(text) or (ago.search(text) and units.search(text)))

    @property
    def _relative(self) -> Mapping[str, list[str]]:
        return dict(self._table.get("relative-type", {}))

    @cached_property
    def _relative_patterns(self) -> tuple[re.Pattern[str], ...]:
        days = [phrase for key, phrases in self._relative.items() if "day" in key for phrase in phrases]
        units = self._words(_UNITS)
        # The shortest, such as "ma" and "h", are words of other languages too.
        return (
            _any_word(day for day in days if len(day) > 2 or not day.isascii()),
            _any_word(self._words(["ago"])),
            _any_word(unit for unit in units if len(unit) > 1 or not unit.isascii()),
        )

    def _words(self, keys: Iterable[str]) -> list[str]:
        return [_cleaned(word) for key in keys for word in self._table.get(key, ())]

    @cached_property
    def _month_numbers(self) -> dict[str, int]:
        return {word: n for n, month in enumerate(MONTHS, 1) for word in self._words([month])}

    @cached_property
    def _english(self) -> dict[str, str]:
        """The English for each name of a weekday."""
        return {word: day for day in WEEKDAYS for word in self._words([day])}

    @cached_property
    def _month(self) -> re.Pattern[str]:
        return _any_word(self._month_numbers)

    @cached_property
    def _names(self) -> re.Pattern[str]:
        return _any_word([*self._month_numbers, *self._english])

    @cached_property
    def _other(self) -> re.Pattern[str]:
        return _any_word(self._words([*WEEKDAYS, "skip", "year"]))


def _cleaned(word: str) -> str:
    return word.lower().strip(". ")


def _any_word(words: Iterable[str]) -> re.Pattern[str]:
    patterns = []
    for word in sorted({word for word in words if any(map(str.isalpha, word))}, key=len, reverse=True):
        end = r"(?!\d)" if word[-1].isdecimal() else r"(?![^\W\d])"
        patterns.append(re.escape(word) if _UNSPACED.search(word) else rf"(?<![^\W\d]){re.escape(word)}{end}")
    return re.compile("|".join(patterns) or "(?!)")


# Built in, so that English dates load no library.
ENGLISH = DateWords(
    {name: [name, name[:3]] for name in MONTHS + WEEKDAYS}
    | {"september": ["september", "sept", "sep"], "tuesday": ["tuesday", "tues", "tue"]}
    | {"thursday": ["thursday", "thurs", "thur", "thu"]}
)


@lru_cache
def words_of(language: str) -> DateWords | None:
    """For a tag such as `de` or `pt-BR`."""
    from dateparser.languages.loader import default_loader

    for name in filter(None, (language, language.partition("-")[0])):
        try:
            return DateWords(default_loader.get_locale(name).info)
        except ValueError:
            continue
    return None


@cache
def _all_languages() -> list[DateWords]:
    from dateparser.languages.loader import default_loader

    return [DateWords(locale.info) for locale in default_loader.get_locales()]


def languages_to_try(language: str) -> Iterator[list[DateWords]]:
    """In groups, of which the first that can read a date decides."""
    yield [ENGLISH]
    if own := words_of(language):
        yield [own]
    yield _all_languages()[:_COMMON_LANGUAGES]


@lru_cache(maxsize=1024)
def is_relative(text: str, language: str) -> bool:
    """Whether a text with no digit stands for a date, as "gestern" does and "sold out" does not."""
    text = text.lower().strip(" .,:()")
    if not any(map(str.isalpha, text)):
        return False
    own = words_of(language)
    # Many pages in other languages say that they are in English.
    likely = [own] if own and not language.startswith("en") else _all_languages()[:_COMMON_LANGUAGES]
    return (
        bool(_JUST_NOW.search(text))
        or any(words.mentions_relative_date(text) for words in likely)
        or any(words.is_relative_date(text) for words in _all_languages())
    )
