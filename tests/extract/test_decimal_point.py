import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.extract.conversion import AsNumber, ConversionEvidence
from wndl_scrapy.extract.rule import Unreadable
from wndl_scrapy.extract.selector import Json
from wndl_scrapy.web.page import Page


def evidence(language, texts=()):
    return ConversionEvidence(Page("https://a.example/", f'<html lang="{language}">'.encode()), lambda: texts)


def read(language, *texts):
    return AsNumber()(texts[0], evidence(language, texts))


@pytest.mark.parametrize(
    ("language", "texts", "expected"),
    [
        ("de", ["312.000 €"], 312000),
        ("de", ["1.234 Treffer"], 1234),
        ("de", ["1.234", "12,50"], 1234),
        ("de", ["1,459 €", "1,50 €"], 1.459),
        ("de", ["1.299,50 €"], 1299.5),
        ("de", ["1.459 €", "1.50 €"], 1.459),
        ("es-CL", ["$19.990"], 19990),
        ("es-MX", ["$1,299"], 1299),
        ("de-CH", ["1.250 kg"], 1.25),
        ("en", ["€1.459", "€0.999"], 1.459),
        ("en", ["1,299 €"], 1299),
        ("", ["€1,299"], 1299),
        ("", ["1,299"], 1299),
        ("", ["$3.459"], 3.459),
        ("", ["1.250 kg"], 1.25),
        ("", ["3.142"], 3.142),
        ("x-y", ["12.50 €"], 12.5),
    ],
)
def test_the_language_and_the_other_values_settle_a_separator(language, texts, expected):
    assert read(language, *texts) == expected


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("", ["312.000 €"]),
        ("en", ["1.150 €"]),
        ("", ["Rp 15.500"]),
        ("", ["$19.990"]),
        ("", ["120.000 km"]),
        ("", ["1,459 €"]),
        ("de", ["52.520"]),
        ("de", ["1,299 views"]),
        ("fr", ["1.250 kg"]),
        ("de", ["1.299 €", "1.50 €", "1,50 €"]),
        ("de", ["1,50 €", "1.50 €"]),
    ],
)
def test_a_separator_that_stays_unclear_names_the_remedy(language, texts):
    assert "Decimal=" in read(language, *texts).reason


def test_a_written_decimal_and_a_json_string_outrank_the_language():
    assert AsNumber(".")("312.000 €", evidence("de")) == 312
    assert AsNumber().of_match(Json("10.000", ""), "10.000", "10.000", evidence("de")) == 10


def test_the_currency_counts_even_if_a_regex_cuts_it_off():
    assert isinstance(AsNumber().of_match("", "1.150", "ab 1.150 €", evidence("")), Unreadable)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.integers(0, 10**7),
    st.sampled_from(["de", "fr", "es", "it", "nl", "pl", "pt_BR", "de_CH", "en_IE", "en_IN"]),
    st.sampled_from(["#,##0 ¤", "#,##0.00 ¤"]),
)
def test_a_price_as_a_language_writes_it_is_read_on_its_page_and_never_misread_elsewhere(
    price, locale, style
):
    text = format_currency(price, "EUR", style, locale, currency_digits=False)
    assert read(locale, text) == price
    assert read("", text) == price or isinstance(read("", text), Unreadable)
