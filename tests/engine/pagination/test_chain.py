"""Next pages."""

import pytest

from tests.support.scripts import (
    BOOK,
    LIST,
    LIST_RULE,
    TITLES,
    book_pages,
    each,
    edge,
    field,
    link_field,
    listing,
    node,
    rule,
    script,
    start,
    titled,
)
from tests.support.simulation import simulate


@pytest.mark.parametrize(
    ("third", "titles", "ending"),
    [
        (listing("c"), "abc", "no next link"),
        (listing("c", "javascript:void(0)"), "abc", "no next link"),
        (listing("c", "/#top"), "abc", "a link already visited"),
        (listing("a", "/4"), "ab", "no new data"),
        (listing(""), "ab", "a page with no record"),
        (410, "ab", "a dead link"),
    ],
)
def test_a_chain_ends_and_the_summary_says_why(third, titles, ending):
    result = simulate(TITLES, {"/": listing("a", "/2"), "/2": listing("b", "/3"), "/3": third})
    result.gives(titled(titles))
    # An empty page is asked for once more before it is believed.
    assert result.paths == ["/", "/2", "/3"] + ["/3"] * (third == listing(""))
    assert f"1 chain of next pages ended on {ending}" in str(result.report)


def test_a_failed_next_page_fails_the_run():
    simulate(TITLES, {"/": listing("a", "/2"), "/2": 503}).gives(titled("a"), status=3)


def test_some_familiar_records_do_not_end_it():
    site = {"/": listing("ab", "/2"), "/2": listing("a", "/3"), "/3": listing("ba")}
    simulate(TITLES, site).gives(titled("ababa"))


def endless(fetch):
    return listing([fetch.id], f"/{fetch.id}")


def test_without_max_there_is_no_limit():
    assert len(simulate(TITLES, lambda fetch: endless(fetch) if fetch.id <= 1500 else 404).rows) == 1500


@pytest.mark.parametrize("limit", [0, 3])
def test_max_counts_the_pages_after_the_first(limit):
    result = simulate(
        script(start("/", "list"), node("list", LIST_RULE, edge("$next", "list", Max=limit))), endless
    )
    assert len(result.rows) == len(result.paths) == limit + 1
    assert result.report.status == 0
    assert "ended on Max" in str(result.report)


@pytest.mark.parametrize("seed", range(5))
def test_every_link_of_a_pager_is_followed_and_none_multiplies_rows(seed):
    rules = rule(each("li", field("title", "h3"))), rule(each("nav a", link_field("page", "a")))
    pager = "<nav>" + "".join(f'<a href="/{n}">{n}</a>' for n in (1, 2, 3))
    site = {
        path: listing(titles) + pager
        for path, titles in {"/": "ab", "/1": "ab", "/2": "cd", "/3": "e"}.items()
    }
    result = simulate(
        script(start("/", "list"), node("list", *rules, edge("$page", "list"))), site, seed=seed
    )
    result.gives(titled("abcde"))


def test_each_parent_has_its_own_chain():
    home = node("home", rule(each("a", field("shelf", "a"), link_field("href", "a"))), edge("$href", "list"))
    site = {"/": "<a href=/x>x</a><a href=/y>y</a>", "/x2": listing("b"), "/y2": listing("b")}
    site |= {"/x": listing("a", "/x2"), "/y": listing("a", "/y2")}
    simulate(script(start("/", "home"), home, LIST), site).gives(
        [{"shelf": s, "title": t} for s in "xy" for t in "ab"]
    )


LINKS_ALONE = script(
    start("/", "list"),
    node(
        "list",
        rule(each("li", link_field("url", "a")), link_field("next", "[rel=next]")),
        edge("$url", "book"),
        edge("$next", "list"),
    ),
    BOOK,
)


def test_equal_pages_with_no_data_do_not_end_it():
    site = {"/": listing("a", "/2"), "/2": listing("a", "/3"), "/3": listing("b"), **book_pages("ab")}
    simulate(LINKS_ALONE, site).gives([{"price": "a$"}, {"price": "b$"}])


def test_but_a_site_that_repeats_them_for_ever_does_not_hold_the_run():
    result = simulate(
        LINKS_ALONE, lambda f: "<p>a$" if f.hop.node.name == "book" else listing("a", f"/{f.id}")
    )
    result.gives([{"price": "a$"}])
    assert "ended on no new data" in str(result.report)
