"""Reading a date that has only one meaning, with a Format or without."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, tzinfo

from wndl_scrapy.extract.date_words import DateWords, languages_to_try, words_of
from wndl_scrapy.extract.time_zones import ZONE, time_zone

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|T|\s\d\d:)")
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<![\d:]))(?P<hour>\d\d?)"
    r"(?:(?::|\s?h\s?)(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?(?!\d)|(?=\s?[ap]\.?\s?m\b))"
    r"(?:\s?(?P<half>[ap])\.?\s?m\b\.?)?(?:\s?(?:uhr|uur|hs?)\b)?"
    # JavaScript and mail headers give the zone's name after its offset.
    rf"(?:\s?\(?(?P<zone>{ZONE})\)?(?:(?<=\d) \([a-z ]+\))?)?",
    re.IGNORECASE,
)
_ZONE_AFTER_TIME = re.compile(rf"(\d:\d\d.*?)({ZONE})", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})\s?([-/.年년])\s?(\d\d?)\s?(?:\2|[月월])\s?(\d\d?)(?!\d)\s?[日일]?")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])\s?(\d\d?)\2\s?(\d{4})(?!\d)")
# The standard for feeds and mail gives zone names their American meanings.
_FEED_DATE = re.compile(r"[a-z]{3}, \d\d? [a-z]{3} \d{4} ")
# Thai sites count years from 543 BC.
_LAST_YEAR_IN_WORDS = 2400
# Persian and Islamic calendars count them from AD 622.
_HIJRI_YEARS = range(1200, 1500)


def read_date(text: str, language: str) -> str | None:
    """In ISO form, or None if it has no one meaning. Raises ValueError for a day, time or zone that is none."""
    with suppress(ValueError):
        if _ISO_DATE.match(text):
            moment = datetime.fromisoformat(text)
            if _is_of_another_calendar(moment.year, language):
                return None
            return (moment if len(text) > len("2000-01-01") else moment.date()).isoformat()
    text = text.lower()
    clock = _TIME.search(text)
    day = _day(f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text, language)
    if day is None or clock is None:
        return day.isoformat() if day else None
    zone = _zone(clock["zone"], text, language) if clock["zone"] else None
    return datetime.combine(day, _time_of_day(clock), zone).isoformat()


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock.start("zone") == clock.end("minute") and (clock["zone"] or "").startswith("-"):
        raise ValueError("it may have a span of time, or a zone")
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("the hour does not go with AM or PM")
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    microsecond = int((clock["fraction"] or ".")[1:7].ljust(6, "0"))
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond)


def _zone(name: str, text: str, language: str) -> tzinfo:
    is_american = language.startswith("en") or (
        bool(_FEED_DATE.match(text)) and not language.startswith("zh")
    )
    return time_zone(name, is_american=is_american)


def _day(text: str, language: str) -> date | None:
    if found := _YEAR_FIRST.search(text):
        year, month, day = found[1], found[3], found[4]
    elif (found := _YEAR_LAST.search(text)) and _puts_day_first(language):
        day, month, year = found[1], found[3], found[4]
    else:
        return _day_in_words(text, language)
    rest = f"{text[: found.start()]} {text[found.end() :]}"
    groups = languages_to_try(language)
    is_alone = not re.search(r"\d", rest) and any(w.months_in(rest) == [] for group in groups for w in group)
    is_readable = is_alone and not _is_of_another_calendar(int(year), language)
    return date(int(year), int(month), int(day)) if is_readable else None


def _is_of_another_calendar(year: int, language: str) -> bool:
    if language.startswith("th"):
        return year > _LAST_YEAR_IN_WORDS
    return language.partition("-")[0] in ("fa", "ar", "ps", "ur") and year in _HIJRI_YEARS


def _puts_day_first(language: str) -> bool:
    """English is written both ways, and its region is often a template's."""
    words = None if language.startswith("en") or language.endswith("-US") else words_of(language)
    return words is not None and words.puts_day_first


def _day_in_words(text: str, language: str) -> date | None:
    def readings(words: DateWords) -> Iterator[date]:
        months = words.months_in(text)
        if months and len(months) == 1:
            numbers = sorted(re.findall(r"\d+", words.without_months(text)), key=len)
            if [len(number) for number in numbers] in ([1, 4], [2, 4]):
                yield date(int(numbers[1]), months[0], int(numbers[0]))

    days = _first_readings(readings, language)
    return days[0] if len(days) == 1 and days[0].year <= _LAST_YEAR_IN_WORDS else None


def _first_readings(readings: Callable[[DateWords], Iterable[date]], language: str) -> list[date]:
    """Languages may disagree: "listopad" is November in Polish, and October in Croatian."""
    for group in languages_to_try(language):
        if found := {day for words in group for day in readings(words)}:
            return list(found)
    return []


def read_formatted(text: str, date_format: str, century: int | None, language: str) -> str | None:
    """As `read_date`, by strptime's codes. Names may be in any language."""
    zone = None
    if "%Z" in date_format and (named := _ZONE_AFTER_TIME.search(text)):
        # strptime knows few names, and forgets those that it knows.
        zone = _zone(named[2], text.lower(), language)
        text = f"{text[: named.start(2)]}UTC{text[named.end(2) :]}"
    moment = _moment(text, date_format, language)
    if moment is None:
        return None
    if century is not None and has_short_year(date_format):
        moment = moment.replace(year=century + (moment.year - century) % 100)
    moment = moment.replace(tzinfo=zone or moment.tzinfo)
    return (moment if re.search("%[HIXc]", date_format) else moment.date()).isoformat()


def _moment(text: str, date_format: str, language: str) -> datetime | None:
    moments: list[date] = [*_parsed([text], date_format)]
    if not moments and re.search("%[aAbB]", date_format):
        in_full = date_format.replace("%b", "%B").replace("%a", "%A")
        moments = _first_readings(lambda words: _parsed(words.in_english(text.lower()), in_full), language)
    return moments[0] if len(moments) == 1 and isinstance(moments[0], datetime) else None


def _parsed(texts: Iterable[str], date_format: str) -> Iterator[datetime]:
    for text in texts:
        with suppress(ValueError):
            yield datetime.strptime(text, date_format)


def has_short_year(date_format: str) -> bool:
    return bool({"%y", "%x"}.intersection(re.findall("%.", date_format)))
