"""Proving that a list ended, and giving each of its records once."""

import itertools

import pytest

from tests.engine.verdicts.shops import LIST_RULE, Shop, shelf
from tests.support.scripts import (
    HOST,
    each,
    edge,
    field,
    framed,
    link_field,
    node,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import Moved, simulate

NEXT = edge("$next", "list")
COUNTER = edge("/${n}", "list", tag("Counter", Name="n"))
TOTAL = tag("Total", CSS="output")
UNLINKED_RULE = rule(each("li", field("title", "h3")), link_field("next", "[rel=next]"))
LINKED_RULE = LIST_RULE.replace('CSS="a"', 'CSS="a::attr(href)"')
API_RULE = rule(
    tag("Records", field("title", JSON="t"), JSON="items"), field("next", JSON="next", Type="Edge")
)


def listed(*parts, path="/", **attributes):
    return script(start(path, "list"), node("list", *parts), **attributes)


LINKED, UNLINKED = listed(LINKED_RULE, NEXT), listed(UNLINKED_RULE, NEXT)


def number_of(fetch):
    return int(fetch.request.url.removeprefix(f"{HOST}/") or 1)


def pages(*contents):
    return {
        f"/{n}" if n > 1 else "/": shelf(titles, f"/{n + 1}" if n < len(contents) else None)
        for n, titles in enumerate(contents, 1)
    }


@pytest.mark.parametrize(
    ("empty", "titles", "is_in_doubt"), [(1, "ab", False), (3, "ab", False), (4, "a", True)]
)
def test_up_to_three_empty_pages_that_name_a_next_one_are_passed_over(empty, titles, is_in_doubt):
    def site(fetch):
        n = number_of(fetch)
        items = {1: [{"t": "a"}], empty + 2: [{"t": "b"}]}.get(n, [])
        return {"items": items, "next": n + 1 if n < empty + 2 else None}

    result = simulate(listed(API_RULE, edge("/${next}", "list")), site)
    result.gives(titled(titles))
    assert result.report.is_in_doubt == is_in_doubt


def cursor():
    turns = itertools.count()
    return lambda fetch: shelf([f"t{(n := next(turns))}", f"u{n}"], "/next" if n < 4 else None)


def test_a_servers_cursor_is_followed_where_that_is_safe_and_never_retried():
    result = simulate(UNLINKED, cursor())
    result.gives(titled(f"{letter}{n}" for letter in "tu" for n in range(5)))
    assert [fetch.moves_cursor for fetch in result.fetches] == [False, False, True, True, True]
    assert 'write Stateful="true"' in str(result.report)


def test_it_is_not_safe_once_a_page_was_asked_for_twice():
    site, turns = cursor(), itertools.count()
    result = simulate(UNLINKED, lambda fetch: (page := site(fetch)) and ("" if next(turns) == 1 else page))
    assert result.report.status == 3
    assert 'write Stateful="true"' in str(result.report)


@pytest.mark.parametrize(("stateful", "requests"), [(None, 3), ("false", 2)])
def test_a_last_page_may_link_to_itself(stateful, requests):
    result = simulate(
        listed(UNLINKED_RULE, NEXT, Stateful=stateful), {"/": shelf("ab", "/2"), "/2": shelf("c", "/2")}
    )
    result.gives(titled("abc"))
    assert len(result.paths) == requests


@pytest.mark.parametrize(
    ("pager", "status"),
    [
        ("<a class=on href='/?page=2'>Weiter</a>", 4),
        ("<nav><b>1</b> <a href='/page/2/'>2</a></nav>", 4),
        ('<a rel=next href="javascript:go(2)">Next</a>', 4),
        ("<button>Load more</button>", 4),
        ("<a rel=next class=disabled href=#>Next</a>", 0),
        ("<a class=on href='/news/another-story'>Next</a>", 0),
        ("<a href='/?size=2'>2</a>", 0),
        ("<div class=carousel><button class=pagination>Next</button></div>", 0),
    ],
)
def test_a_list_that_stays_on_its_first_page_fails_if_that_says_there_is_more(pager, status):
    page = shelf("ab", foot=pager).replace("<html>", "<html lang=en>")
    simulate(UNLINKED, {"/": page}).gives(titled("ab"), status)


@pytest.mark.parametrize("seed", range(3))
def test_unless_the_edge_has_turned_a_page_elsewhere(seed):
    site = {"/a": shelf("a", "javascript:;"), "/b": shelf("b", "/c"), "/c": shelf("c")}
    text = listed(UNLINKED_RULE, NEXT, path="/${q}")
    simulate(text, site, [{"q": "a"}, {"q": "b"}], seed=seed).gives(titled("abc"))


@pytest.mark.parametrize(("link", "status"), [("/?page=2", 4), ("/?page=1", 0)])
def test_a_next_link_that_gives_the_first_page_again(link, status):
    simulate(UNLINKED, lambda fetch: shelf("ab", link)).gives(titled("ab"), status)


@pytest.mark.parametrize(("second", "status"), [("cd", 4), ("c", 0)])
def test_a_full_page_whose_next_link_is_sent_back_to_the_start(second, status):
    site = pages("ab", second, "x") | {"/3": Moved("/")}
    simulate(UNLINKED, site).gives(titled(f"ab{second}"), status)


@pytest.mark.parametrize("tail", ["&amp;qid={n}", "&amp;utm_content={n}"])
def test_a_last_page_that_repeats_under_fresh_links_ends_its_chain(tail):
    def site(fetch):
        n = number_of(fetch)
        return shelf(["ab", "cd"][n > 1], f"/{n + 1}").replace('">see', tail.format(n=n) + '">see')

    simulate(LINKED, site).gives(titled("abcd"))


def test_equal_texts_that_link_to_other_things_are_no_repeat():
    site = {path: page.replace("?id=", f"{path}/") for path, page in pages("ab", "ab", "ab").items()}
    simulate(LINKED, site).gives(titled("ababab"))


@pytest.mark.parametrize("text", [LINKED, UNLINKED])
def test_so_does_one_that_repeats_under_a_rotating_advert(text):
    result = simulate(
        text, lambda f: shelf([f"ad{(n := number_of(f))}", *["abc", "def"][n > 1]], f"/{n + 1}")
    )
    result.gives(titled(["ad1", "ad2", *"abcdef"]))


@pytest.mark.parametrize(
    ("text", "contents", "titles"),
    [
        (LINKED, ["pab", "pcd", "pef"], "pabcdef"),
        (UNLINKED, ["pab", "pcd", "pef"], "pabpcdpef"),
        (UNLINKED.replace("<Map>", '<Key Column="title"/><Map>'), ["pab", "pcd", "pef"], "pabcdef"),
        (LINKED, ["abc", "dea", "ffg"], "abcdeaffg"),
        (UNLINKED, ["abc", "cde"], "abccde"),
        (LINKED, ["pqra", "pqrb"], "pqrab"),
    ],
    ids=["link", "no identity", "key", "a link twice on a later page", "equal by chance", "mostly pinned"],
)
def test_a_record_that_comes_again_is_given_once_if_it_has_an_identity(text, contents, titles):
    simulate(text, pages(*contents)).gives(titled(titles))


def test_pages_that_overlap_by_design_cost_one_more_request():
    result = simulate(LINKED, pages("abc", "cde", "efg", "ghi"))
    result.gives(titled("abcdefghi"))
    assert len(result.paths) == 5
    assert not result.report.is_in_doubt


def test_an_unstable_order_puts_the_run_in_doubt_and_does_not_meet_a_total():
    site = pages("abc", "def", "gdh")
    assert simulate(LINKED, site).report.doubts
    counted = {path: page.replace("<ul>", "<output>9</output><ul>") for path, page in site.items()}
    simulate(listed(TOTAL, LINKED_RULE, NEXT), counted).gives(titled("abcdefgh"), status=4)


def test_a_met_total_ends_a_counter():
    result = simulate(
        listed(TOTAL, UNLINKED_RULE, COUNTER), {"/": shelf("ab", total=3), "/2": shelf("c", total=3)}
    )
    result.gives(titled("abc"))
    assert result.paths == ["/", "/2"]


@pytest.mark.parametrize("rules", [LINKED_RULE, UNLINKED_RULE])
@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ("Xabcdefghijkl", "Xabcdefghijkl"),
        ("WXYZabcdefghijkl", "WXYZabcdefghijkl"),
        ("cdefghijkl", "abcdefghijkl"),
    ],
    ids=["grows", "grows by a page", "shrinks"],
)
def test_a_list_that_moves_is_had_whole(rules, titles, expected):
    shop = Shop("abcdefghijkl")

    def move(path, times):
        if path.endswith("=8"):
            shop.titles = list(titles)

    shop.instead = move
    simulate(listed(TOTAL, rules, NEXT, path="/list"), shop).gives(titled(expected))


def test_a_list_that_never_holds_still_fails():
    shop = Shop([f"t{n}" for n in range(40)])
    shop.instead = lambda path, times: shop.titles.pop(0) and None
    assert simulate(listed(TOTAL, LINKED_RULE, NEXT, path="/list"), shop).report.status == 4


def test_links_that_differ_only_in_tracking_are_one_request():
    home = node("home", rule(each("a", link_field("href", "a"))), edge("$href", "list"))
    site = {"/": "<a href=/a?utm_source=x>1</a><a href=/a?fbclid=y>2</a><a href=/a?ref=z>3</a>"}
    site |= {"/a?utm_source=x": framed("<li><h3>a</h3>"), "/a?ref=z": framed("<li><h3>z</h3>")}
    simulate(script(start("/", "home"), home, node("list", UNLINKED_RULE)), site).gives(titled("az"))


def test_a_page_of_one_record_that_comes_again_ends_its_list_at_once():
    asked = []

    def clamped(fetch):
        asked.append(number := number_of(fetch))
        return shelf("abc"[min(number, 3) - 1], f"/{number + 1}")

    assert [row["title"] for row in simulate(LINKED, clamped).rows] == ["a", "b", "c"]
    assert asked == [1, 2, 3, 4]
