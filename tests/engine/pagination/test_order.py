"""Lists whose order changes while they are read, and those that only list a record twice."""

import itertools
import random

import pytest

from tests.engine.verdicts.shops import Shop, book, books, shelf, shop_script
from tests.support.scripts import TITLES, titled
from tests.support.simulation import simulate

ALL = [f"t{n}" for n in range(16)]


@pytest.mark.parametrize(
    "later",
    [ALL[::-1], [*ALL[1:], ALL[0]], ["w", "x", "y", "z", *ALL]],
    ids=["reversed", "first goes last", "a whole page more"],
)
def test_a_list_that_changes_its_order_once_is_had_whole(later):
    def change(path, _):
        if path == "/list?from=4":
            shop.titles = later

    shop = Shop(ALL, instead=change)
    simulate(shop_script(), shop).gives(books(later))


def test_a_list_in_a_new_order_each_time_fails():
    chance = random.Random(3)
    shop = Shop(ALL, instead=lambda *_: chance.shuffle(shop.titles))
    result = simulate(shop_script(), shop)
    assert result.report.status == 4
    assert "moved each time it was read" in str(result.report)


def test_a_record_that_is_listed_twice_costs_one_request_even_under_a_rotating_advert():
    adverts = itertools.count()
    pages = {"/list": ("abc", "/2"), "/2": ("def", "/3"), "/3": ("gbh", None)}

    def site(fetch):
        if "id=" in fetch.request.url:
            return book(fetch.request.url.partition("=")[2])
        titles, more = pages["/" + fetch.request.url.rpartition("/")[2]]
        return shelf([*titles, f"advert{next(adverts)}"], more)

    result = simulate(shop_script(), site)
    result.gives(books([*"abcdefgh", "advert0", "advert1", "advert2"]))
    assert [path for path in result.paths if "id=" not in path] == ["/list", "/2", "/3", "/list"]
    assert not result.report.is_in_doubt


@pytest.mark.parametrize(
    ("control", "status"),
    [
        ("<a class=on rel=next href='/?s=k3'></a>", 4),
        ("<div class=pager><a data-page=2>Next</a></div>", 4),
        ("<a class=on rel=next href='/another-post'></a>", 0),
        ("<div class=pager><a>Next</a></div>", 0),
    ],
)
def test_a_first_page_that_says_there_is_more(control, status):
    text = TITLES.replace("[rel=next]", "a.next")
    simulate(text, {"/": shelf("ab", foot=control)}).gives(titled("ab"), status)
