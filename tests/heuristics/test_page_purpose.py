import pytest

from wndl_scrapy.heuristics import page_purpose as purpose

# Each guess, with texts that it must catch and texts that it must leave alone.
GUESSES = [
    (
        purpose.is_standard_page,
        ["About Us", "help", "Sign in", "privacy-policy"],
        ["About a Boy", "helpers", ""],
    ),
    (
        purpose.mentions_unsafe_action,
        ["/cart/add", "/item/7/delete", "logOut"],
        ["/cartoons", "/buyers", "/items"],
    ),
    (purpose.begins_with_unsafe_action, ["Buy now", "Add to basket"], ["Houses to buy", "Buyer's guide"]),
    (
        purpose.is_write_button,
        ["Save", "Add comment", "Checkout"],
        ["Search", "Save and search", "Sign in", ""],
    ),
    (purpose.says_sign_out, ["Log out", "Sign out (ann)", "logoff"], ["Log in", "Outdoor signs"]),
    (purpose.is_background_request, ["/api/analytics", "/v1/autocomplete"], ["/api/products", "/catalog"]),
    (purpose.is_search_name, ["q", "searchTerm", "Keywords"], ["quantity", "sort", "context"]),
    (purpose.is_cache_buster_name, ["_", "draw", "sEcho", "timestamp"], ["page", "id", "drawer"]),
    (purpose.is_filter_name, ["categoryId", "year", "cat"], ["page", "offset", "location"]),
    (purpose.mentions_view_option, ["/list?sort=price", "/list?per_page=50"], ["/resorts", "/reviews"]),
    (purpose.is_api_option_name, ["limit", "perPage", "v"], ["id", "sku"]),
    (purpose.is_key_name, ["id", "product_id", "isbn"], ["title", "paid", "id_card_holder"]),
    (purpose.is_script_header, ["X-CSRF-Token", "x-requested-with", "apikey"], ["cookie", "x-request-id"]),
    (purpose.is_auxiliary_list_name, ["facets", "relatedItems"], ["items", "results", ""]),
]


@pytest.mark.parametrize(("guess", "caught", "spared"), GUESSES, ids=[row[0].__name__ for row in GUESSES])
def test_a_guess_catches_its_words_and_no_others(guess, caught, spared):
    assert [text for text in caught + spared if guess(text)] == caught


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("ok", True, True),
        ("status", "success", True),
        ("ok", 1, False),
        ("status", "error", False),
        ("sale", True, False),
    ],
)
def test_success_needs_both_a_name_and_a_value_that_say_so(name, value, expected):
    assert purpose.reports_success(name, value) is expected


@pytest.mark.parametrize(
    ("address", "name"),
    [("/en/About-Us.html?x=1", "about_us"), ("http://a.example/help/", "help"), ("/", "")],
)
def test_page_name(address, name):
    assert purpose.page_name(address) == name
