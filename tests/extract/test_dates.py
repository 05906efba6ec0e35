from datetime import date, datetime

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.extract.conversion import AsDate, ConversionEvidence
from wndl_scrapy.extract.rule import Unreadable
from wndl_scrapy.web.page import Page

LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs hr ru uk tr el hu ro id vi ja zh ko ar he".split()  # noqa: SIM905


def evidence(language):
    return ConversionEvidence(Page("https://a.example/", f'<html lang="{language}">'.encode()))


def read(text, language="", *arguments):
    return AsDate(*arguments)(text, evidence(language))


@pytest.mark.parametrize("language", LANGUAGES)
@settings(derandomize=True, database=None, max_examples=20, deadline=None)
@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.sampled_from(["short", "medium", "long", "full"]))
def test_a_date_as_a_language_writes_it_is_right_or_refused_and_its_long_form_is_read(language, day, style):
    text = format_date(day, style, language)
    for stated in language, "":
        found = read(text, stated)
        assert found == day.isoformat() or isinstance(found, Unreadable)
    assert read(format_date(day, "long", language), language) == day.isoformat()


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([*"0129:./-+ Th", "2025", "31", "mai", "Mar", "pm", "GMT", "年", "²"])).map(
        "".join
    )
)
def test_any_text_gives_a_real_date_or_none(text):
    found = read(text, "de")
    assert found is None or isinstance(found, Unreadable) or datetime.fromisoformat(found)


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("3 janv. 2025", "", "2025-01-03"),
        ("le 1er août 2025 à 9h30", "en", "2025-08-01T09:30:00"),
        ("Dienstag, 4. März 2025 um 09:30 Uhr MEZ", "", "2025-03-04T09:30:00+01:00"),
        ("mar, 4 de febrero de 2025", "es", "2025-02-04"),
        ("4 марта 2025 г.", "", "2025-03-04"),
        ("5 listopada 2024", "pl", "2024-11-05"),
        ("5 listopada 2024", "hr", "2024-10-05"),
        ("2025年3月4日(火) 09:30", "ja", "2025-03-04T09:30:00"),
        ("04.03.2025", "de-DE", "2025-03-04"),
        ("Tue, 04 Mar 2025 09:30:00 EST", "", "2025-03-04T09:30:00-05:00"),
        ("Tue, 04 Mar 2025 09:30:00 CST", "", "2025-03-04T09:30:00-06:00"),
        ("Tue Mar 04 2025 09:30:00 GMT+0530 (India Standard Time)", "", "2025-03-04T09:30:00+05:30"),
        ("July 4, 2025, 12:05 a.m. ET", "", "2025-07-04T00:05:00-04:00"),
        ("2025-03-04 09:30:00 UTC", "", "2025-03-04T09:30:00+00:00"),
        ("4 Mar 2025 5 PM GMT-3", "", "2025-03-04T17:00:00-03:00"),
    ],
)
def test_languages_and_zones(text, language, expected):
    assert read(text, language) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("01/02/2024", "en-GB"),
        ("01/02/2024", "es-US"),
        ("04.03.2025", ""),
        ("04.03.25", "de"),
        ("4 Mar 25", ""),
        ("4 Mar 2025 09:30 IST", ""),
        ("Tue Mar 04 09:30:00 CST 2025", "zh"),
        ("4 Mar 2025 09:30 XYZ", ""),
        ("4 Mar 2025 09:30-11:00", ""),
        ("4-6 März 2025", "de"),
        ("before 4 March 2025", ""),
        ("4 มีนาคม 2568", "th"),
        ("2568-03-04", "th"),
        ("1403/12/14", "fa"),
        ("1446-09-04", "ar-SA"),
        ("Marathon 10 2025", ""),
        ("vor 3 Tagen", "de"),
    ],
)
def test_a_date_is_never_guessed(text, language):
    assert isinstance(read(text, language), Unreadable)


@pytest.mark.parametrize(
    "text",
    [
        "gestern",
        "Heute",
        "vor einer Stunde",
        "gerade eben",
        "Publié hier",
        "aujourd'hui",
        "ayer",
        "вчера",
        "昨日",
        "어제",
        "Monday",
        "last week",
        "jana",
    ],
)
def test_a_relative_date_is_an_error_in_any_language(text):
    assert "depends on the day" in str(read(text, "", "%d.%m.%Y"))


@pytest.mark.parametrize(
    "text",
    [
        "TBA",
        "n/a",
        "-",
        "Sold out",
        "Date and time to be announced",
        "Available now",
        "auf Anfrage",
        "à venir",
        "未定",
        "never",
        "Present",
    ],
)
def test_other_words_are_null(text):
    assert read(text) is None


def test_a_regex_for_digits_does_not_hide_a_relative_date():
    assert isinstance(AsDate().of_match("", None, "gestern", evidence("de")), Unreadable)
    assert AsDate().of_match("", None, "Termin hier buchen", evidence("de")) is None


def test_a_format_takes_names_in_any_language_and_keeps_the_zone():
    assert read("Di, 4. Okt. 2025", "", "%a, %d. %b %Y") == "2025-10-04"
    assert read("03/04/2025 09:30 PDT", "", "%m/%d/%Y %H:%M %Z") == "2025-03-04T09:30:00-07:00"


@pytest.mark.parametrize(
    ("century", "years"), [(1900, (1955, 1905)), (1950, (1955, 2005)), (2000, (2055, 2005))]
)
def test_a_short_year_falls_in_the_stated_century(century, years):
    assert [read(text, "", "%d/%m/%y", century) for text in ("1/2/55", "1/2/05")] == [
        f"{y}-02-01" for y in years
    ]
