import re

import pytest

from wndl_scrapy.heuristics.pagination.totals import total_patterns


@pytest.mark.parametrize(
    ("text", "number", "is_certain"),
    [("Showing 1–10 of 43", "43", True), ("1,204 results", "1,204", True), ("12 lamps", "12", False)],
)
def test_a_stated_length_is_read(text, number, is_certain):
    (pattern,) = total_patterns(text)
    assert re.search(pattern.regex, text)[1] == number
    assert re.search(pattern.regex, pattern.zero)[1] == "0"
    assert pattern.is_certain is is_certain


def test_a_pattern_also_reads_the_singular():
    assert re.search(total_patterns("43 results")[0].regex, "1 result")[1] == "1"


@pytest.mark.parametrize(
    "text",
    [
        "About 400 results",
        "1,000+ results",
        "20 items per page",
        "4.5 stars",
        "43 results" + " and so on" * 9,
    ],
)
def test_estimates_and_other_numbers_are_not(text):
    assert total_patterns(text) == []
