import pytest

from wndl_scrapy.heuristics.column_words import name_in_class, says_control
from wndl_scrapy.heuristics.value_names import name_in_values, name_of_format
from wndl_scrapy.web.style_sheets import has_hiding_class


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ("4.5 out of 5|3 out of 5", "rating"),
        ("118 min|2h 5m", "duration"),
        ("Kelp GmbH|Lotus|Maple Inc", "company"),
        ("12 Mill Lane|7 High Street", "address"),
        ("4 of us|Emma", ""),
        ("Moss, Ida|Kent, Jo|Ruiz, Al|Lund, Bo", ""),
    ],
)
def test_the_form_of_values_names_them_only_if_it_is_plain(values, name):
    assert (name_of_format(values.split("|")) or name_in_values(values.split("|"))) == name


def test_towns_with_few_regions_are_a_location():
    assert name_in_values(["Linz, Austria", "Graz, Austria", "Bonn, Germany", "Ulm, Germany"]) == "location"


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("price-large", "price"),
        ("eventtitle", "title"),
        ("a-size-base", ""),
        ("fs-caption", ""),
        ("text-title", ""),
    ],
)
def test_a_utility_class_names_nothing(written, name):
    assert name_in_class(written) == name


def test_controls_and_hiding_classes():
    assert says_control("Add to cart")
    assert not says_control("Download the cartoon")
    assert has_hiding_class("raw hidden")
    assert not has_hiding_class("hidden md:block")
