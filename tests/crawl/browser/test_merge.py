"""Successive states of a list, merged with no browser."""

import random

import pytest

from wndl_scrapy.crawl.browser.merge import Merger, ShownRecord
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule_set import Record


def state(records, elements=None, positions=None, of_the_page=None):
    """A record is a value or a tuple of them. The last field belongs to the page."""
    records = [record if isinstance(record, tuple) else (record,) for record in records]
    return [
        ShownRecord(
            Record((*values, of_the_page), (*[n + 1] * len(values), 0)),
            range(len(values)),
            str(elements[n]) if elements else None,
            str(positions[n]) if positions else None,
        )
        for n, values in enumerate(records)
    ]


def merged(*states, by_click=True):
    merger = Merger()
    for n, one in enumerate(states):
        merger.add(one, by_click=by_click and n > 0)
    return merger.records


def firsts(*states, **options):
    return [record.values[0] for record in merged(*states, **options)]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("elements", ["kept", "made again", "reused"])
def test_a_window_that_scrolls_over_any_list_gives_the_list(seed, elements):
    chance = random.Random(seed)
    values = chance.choices("abcdefgh"[: chance.randint(1, 8)], k=60)
    size, first, states = chance.randint(2, 12), 0, []
    while first < len(values):
        shown = range(first, min(first + size, len(values)))
        names = {"kept": shown, "made again": [(first, n) for n in shown], "reused": range(size)}[elements]
        states.append(state([values[n] for n in shown], names, shown))
        first += chance.randint(1, size - 1)
    assert firsts(*states, by_click=False) == values


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("by_click", [True, False])
def test_a_list_that_grows_gives_the_list(seed, by_click):
    chance = random.Random(seed)
    values = chance.choices("abc", k=40)
    sizes = [*sorted(chance.choices(range(1, 40), k=8)), 40, 40]
    assert firsts(*(state(values[:size]) for size in sizes), by_click=by_click) == values


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("are_reused", [True, False])
def test_pages_that_replace_each_other_keep_their_equal_records(seed, are_reused):
    chance = random.Random(seed)
    pages = list({"".join(chance.choices("abc", k=6)): None for _ in range(8)})
    states = [state(page, [n if are_reused else (page, n) for n in range(6)]) for page in pages]
    assert "".join(firsts(*states)) == "".join(pages)


def test_a_last_page_that_is_filled_up_from_the_one_before():
    assert firsts(state("abcd"), state("cdef")) == list("abcdef")


def test_records_that_are_added_in_front_or_pinned():
    assert firsts(state("cd"), state("abcd")) == list("cdab")
    assert firsts(state("pab", [0, 1, 2]), state("pcd", [0, 3, 4])) == list("pabcd")


@pytest.mark.parametrize("by_click", [True, False])
def test_a_value_that_comes_later_fills_its_record_in(by_click):
    records = merged(state([("a", None), ("b", None)]), state([("a", 1), ("b", 2)]), by_click=by_click)
    assert [record.values[:2] for record in records] == [("a", 1), ("b", 2)]


def test_a_value_that_changes_by_itself_doubles_nothing():
    before, after = [("a", "1 s"), ("b", "2 s")], [("a", "4 s"), ("b", "5 s")]
    assert firsts(state(before), state([*after, ("c", "6 s")])) == list("abc")
    assert firsts(state(before, positions="12"), state(after, positions="12"), by_click=False) == list("ab")


def test_an_update_that_cannot_be_told_from_a_next_page_is_refused():
    week, next_week = [("Mon", 1), ("Tue", 2)], [("Mon", 3), ("Tue", 2)]
    with pytest.raises(PageError, match="may be new or only updated"):
        merged(state(week), state(next_week))
    assert len(merged(state(week, of_the_page="week 1"), state(next_week, of_the_page="week 2"))) == 4


def test_a_field_of_the_page_is_as_the_record_last_saw_it():
    grown = merged(state("a", of_the_page="?p=2"), state("ab", of_the_page="?p=3"))
    assert [record.values for record in grown] == [("a", "?p=3"), ("b", "?p=3")]
    assert grown[0].findings[1] == grown[1].findings[1]
    turned = merged(state("a", of_the_page="one"), state("b", of_the_page="two"))
    assert [record.values for record in turned] == [("a", "one"), ("b", "two")]
    assert len({finding for record in turned for finding in record.findings}) == 4
