import pytest

from wndl_scrapy.heuristics.names import (
    any_of,
    identifier_words,
    is_layout_class,
    is_stable,
    slug,
    stable_prefix,
)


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


def test_names_of_one_record_or_one_build_are_not():
    names = "post-57 post-5 issue-26-raw tag-x category-markets form-56936f7c form-abcdef12 dSEzwa kXqZpt"
    assert not any(map(is_stable, names.split()))


def test_names_that_only_resemble_those_are():
    names = (
        "tag-list tags-links category-name col-md-12 imgUrl userID lblName post-title facade entry-content"
    )
    assert all(map(is_stable, names.split()))


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("Card_title__1a2Bc", "Card_title__"),
        ("card__title", None),
        ("css-1x2y3z", None),
        ("tab--active", None),
    ],
)
def test_the_start_of_a_modules_class_lasts(name, prefix):
    assert stable_prefix(name) == prefix


def test_layout_classes():
    assert all(
        map(is_layout_class, ["col-md-4", "mt-2", "text-muted", "a-size-base", "rounded-2xl", "tw-gap-2"])
    )
    assert not any(map(is_layout_class, ["color", "size", "price", "rowing-club", "borderland"]))
