import pytest

from wndl_scrapy.heuristics.names import any_of, identifier_words, is_layout_class, is_stable, slug


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("unitPrice", "unit_price"),
        ("Price (incl. tax):", "price_incl_tax"),
        ("ISBNs", "isbns"),
        ("書名", "書名"),
    ],
)
def test_slug(text, expected):
    assert slug(text) == expected


def test_an_identifier_is_cut_at_acronyms_and_digits():
    assert identifier_words("HTMLTitle2--is_new") == ["html", "title", "2", "is", "new"]


def test_any_of_finds_whole_words():
    assert any_of("key pin").search(slug("apiKey"))
    assert not any_of("key pin").search(slug("keywords shipping"))


@pytest.mark.parametrize("name", ["price_color", "productName", "wprm-recipe-name", "h2", "ctl00_lblPrice"])
def test_names_that_a_person_chose_are_stable(name):
    assert is_stable(name)


@pytest.mark.parametrize("name", ["post-1234", "css-1x2y3z", "a8Kd9", "row-odd", "is-open", "md:flex", "--"])
def test_keys_hashes_and_states_are_not(name):
    assert not is_stable(name)


def test_layout_classes():
    assert all(map(is_layout_class, ["col-md-4", "mt-2", "text-muted"]))
    assert not any(map(is_layout_class, ["color", "price", "rowing-club"]))
