import pytest

from wndl_scrapy.heuristics.value_types import ValueType, common_format, has_price, is_amount, kind_of


@pytest.mark.parametrize(
    "title",
    ["Marathon 10 Black", "Decking 4 m", "Junior 2", "12 Markers", "3 Novels", "Octane 95", "Mars 6 pack"],
)
def test_a_word_that_begins_like_a_month_is_no_date(title):
    assert kind_of(title) is ValueType.WORDS


@pytest.mark.parametrize(
    "date",
    [
        "March 10",
        "Sept. 3, 2021",
        "3rd December",
        "10-Jun-21",
        "2024-03-05",
        "5. Januar 2020",
        "2 août",
        "2 days ago",
    ],
)
def test_dates_are_dates(date):
    assert kind_of(date) is ValueType.DATE


@pytest.mark.parametrize("price", ["$5", "₩12,000", "12,50 €", "199 kr", "CHF 20.50", "300円"])
def test_every_test_for_a_price_knows_the_same_currencies(price):
    assert kind_of(price) is ValueType.PRICE
    assert has_price(price)
    assert is_amount(price)
    assert common_format([price]) == "price"


@pytest.mark.parametrize("text", ["12,000", "5 kroner", "EUROPE 2", "$"])
def test_what_is_no_price(text):
    assert not has_price(text)
    assert not is_amount(text)
    assert common_format([text]) != "price"


def test_a_format_must_fit_most_values():
    assert common_format(["1999", "2004", "2011", "2020", "unknown"]) == "year"
    assert common_format(["1999", "Dune", "Emma"]) is None
    assert common_format(["Marathon 2020"]) is None
    assert common_format([]) is None


def test_the_names_that_snapshots_store():
    values = ["Dune", 3, "$3", "May 3", "/a", True, {}, ["$3"]]
    names = ["words", "numbers", "prices", "dates", "addresses", "true or false", "objects", "prices"]
    assert [kind_of(value) for value in values] == names
