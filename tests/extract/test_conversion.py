from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wndl_scrapy.extract.conversion import AsDate, AsNumber
from wndl_scrapy.extract.rule import Unreadable

NUMBERS = {
    "$1,299.50": 1299.5,
    "NT$ 1,200 元": 1200,
    "1 299": 1299,
    "1'299.5": 1299.5,
    "₹1,23,456": 123456,
    ".5": 0.5,
    "Rs. 45": 45,
    "Rs.45": 45,
    "-$5": -5,
    "$-5": -5,
    "−5.0": -5,
    "USD -5": -5,
    "($5.25)": -5.25,
    "$(5.25)": -5.25,
    "(1,200 USD)": -1200,
    "‑5": -5,
    "-Rs. 500": -500,
    "₹500/-": 500,
    "(5 reviews)": 5,
    "5 miles": 5,
    "5 millimetres": 5,
    "Reviews (5)": 5,
    "Size-5": 5,
    "15%": 15,
    "１２，３４５": 12345,
    "٤٢": 42,
    "1e3": 1000,
    "5 m²": 5,
    "12 kg": 12,
    "Only 3.": 3,
    "12345678901234567890123": 12345678901234567890123,
    "sold out": None,
    7.5: 7.5,
    None: None,
}


@pytest.mark.parametrize(("text", "expected"), NUMBERS.items())
def test_numbers(text, expected):
    assert AsNumber()(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("1.299,50 €", 1299.5), ("12,5", 12.5), ("1.299", 1299), ("5,- €", 5)]
)
def test_decimal_commas(text, expected):
    assert AsNumber(",")(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "12,50",
        "1.299,50",
        "0,500",
        "1,2345",
        "1.2.3",
        "10-20",
        "Price - $5",
        "$5 $7",
        "10 20",
        "1.2k",
        "3 Million",
        "3萬",
        "5-",
        "5.00 -",
        "(123)",
        "(5.2%)",
        "▼1.5",
        "温度-5度",
        "1.2 k",
        "1.2T",
        "3 Millionen",
        "2 млн",
        "$19⁹⁹",
        "1½",
        "0.12345678901234567891",
        "1e999",
        True,
    ],
)
def test_a_number_is_never_guessed(text):
    assert isinstance(AsNumber()(text), Unreadable)


@settings(derandomize=True, database=None)
@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from(["{}", "${}", "{} EUR", "Total: {}"]),
    st.booleans(),
)
def test_a_price_is_read_rightly_in_its_own_style_and_refused_in_the_other(price, frame, has_comma):
    text = frame.format(f"{price:,}".translate(str.maketrans(",.", ".,") if has_comma else {}))
    own, other = (AsNumber(point) for point in (",." if has_comma else ".,"))
    assert Decimal(repr(own(text))) == price
    assert isinstance(other(text), Unreadable)


@pytest.mark.parametrize(
    "text",
    [
        "1999-12-27",
        "December 27, 1999",
        "Mon, 27 Dec 1999",
        "27th of December 1999",
        "Dec. 27, 1999",
        "1999/12/27",
        "1999年12月27日",
        "27-Dec-1999",
    ],
)
def test_dates(text):
    assert AsDate()(text) == "1999-12-27"


def test_times_formats_and_doubts():
    assert AsDate()("1999-12-27T10:05:00Z") == "1999-12-27T10:05:00+00:00"
    assert AsDate()("Dec 27, 1999 1:05 PM") == "1999-12-27T13:05:00"
    assert AsDate("%d/%m/%Y")("01/02/2024") == "2024-02-01"
    assert AsDate()("Mon, 27 Dec 1999 10:05:00 GMT") == "1999-12-27T10:05:00+00:00"
    assert AsDate()("December 27, 1999 at 1:05pm") == "1999-12-27T13:05:00"
    assert AsDate("%d–%m–%Y %X")("01–02–2024 10:05:00") == "2024-02-01T10:05:00"
    assert AsDate()("soon") is None
    assert all(
        isinstance(AsDate()(text), Unreadable)
        for text in ("01/02/2024", "December 1999", "2024-02-30", "3 days ago", "Yesterday", "2024-03-05/07")
    )
