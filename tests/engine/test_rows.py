"""Which rows come out of a map that runs itself."""

import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
    LIST,
    LIST_RULE,
    PRICES,
    TITLES,
    book_pages,
    columns,
    each,
    edge,
    field,
    grid,
    link_field,
    listing,
    node,
    priced,
    prices,
    query,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import Moved, simulate


def menu(*hrefs):
    return "".join(f'<a href="{href}">{n}</a>' for n, href in enumerate(hrefs))


def links_to(dest, name="home", *fields):
    return node(name, rule(each("a", *fields, link_field("href", "a"))), edge("$href", dest))


def test_list_and_detail_pages_are_joined():
    site = {"/": listing("ab", "/2"), "/2": listing("c"), **book_pages("abc")}
    result = simulate(PRICES, site)
    result.gives(priced("abc"))
    assert sorted(result.paths) == sorted(site)


def test_rows_stream_before_the_last_page_is_fetched():
    site = {"/": listing("a", "/2"), "/2": listing("b", "/3"), "/3": listing("c")}
    result = simulate(TITLES, site)
    assert result.events.index({"title": "a"}) < result.events.index(result.fetches[-1])


def test_a_page_that_many_rows_need_is_fetched_once_however_late():
    def shelf(titles, more):
        return "".join(f'<li><h3>{t}</h3><a href="/book/z#{t}">see</a>' for t in titles) + more

    site = {"/": shelf("ab", '<p><a rel=next href="/2">'), "/2": shelf("c", ""), **book_pages("z")}
    result = simulate(PRICES, site)
    result.gives([{"title": title, "price": "z$"} for title in "abc"])
    assert result.paths.count("/book/z") == 1


def test_equal_records_are_all_kept():
    simulate(PRICES, {"/": listing("aab"), **book_pages("ab")}).gives(priced("aab"))


@pytest.mark.parametrize("hrefs", [("/all", "/all"), ("/all#top", "all"), ("/all", "/old")])
def test_two_links_to_one_page_give_its_rows_once(hrefs):
    site = {"/": menu(*hrefs), "/all": listing("ab"), "/old": Moved("/all")}
    simulate(script(start("/", "home"), links_to("list"), LIST), site).gives(titled("ab"))


def test_two_lists_of_links_to_one_page_give_its_row_once():
    text = script(start("/", "home"), links_to("shelf"), links_to("book", "shelf"), BOOK)
    site = {
        "/": menu("/s1", "/s2"),
        "/s1": menu("/book/a"),
        "/s2": menu("/book/a", "/book/b"),
        **book_pages("ab"),
    }
    simulate(text, site).gives([{"price": "a$"}, {"price": "b$"}])


def test_a_field_of_the_page_is_not_multiplied_by_records_that_only_lead_somewhere():
    home = node("home", rule(field("shop", "h1"), each("a", link_field("href", "a"))), edge("$href", "book"))
    site = {"/": "<h1>S</h1>" + menu("/book/a", "/book/a"), **book_pages("a")}
    simulate(script(start("/", "home"), home, BOOK), site).gives([{"shop": "S", "price": "a$"}])


SPARSE = {
    "/": listing(["ok", "dead", "bare"]) + '<li><h3>unlinked</h3><li><h3>mail</h3><a href="mailto:x">m</a>',
    "/book/bare": "<h1>Nothing</h1>",
    **book_pages(["ok"]),
}


def test_a_row_survives_a_step_that_finds_nothing():
    result = simulate(PRICES, SPARSE)
    result.gives(priced(["ok"]) + [{"title": t, "price": None} for t in ("dead", "bare", "unlinked", "mail")])
    for line in "1 dead link: http://shop.test/book/dead", "2 rows with no link", "1 page with no record":
        assert line in str(result.report)


def test_required_drops_it_instead_and_says_so():
    result = simulate(prices(Required="true"), SPARSE)
    result.gives(priced(["ok"]))
    assert "dropped 4 rows: node book is required" in str(result.report)


def test_a_failed_page_holds_back_only_its_own_rows():
    result = simulate(PRICES, {"/": listing("abb"), **book_pages("a"), "/book/b": 500})
    result.gives(priced("a"), status=3)
    assert f"failed: GET {HOST}/book/b (node book): HTTP 500\n    held back 2 rows: {{'title': 'b'}}" in str(
        result.report
    )


def test_a_missing_entrance_is_a_failure_not_a_dead_link():
    simulate(TITLES, {}).gives([], status=3)


@pytest.mark.parametrize("book", [404, "<h1>A new design</h1>"])
def test_a_node_that_never_gives_a_record_fails_the_run(book):
    result = simulate(PRICES, {"/": listing("a"), "/book/a": book})
    result.gives([{"title": "a", "price": None}], status=4)
    assert "node book gave no record" in str(result.report)


def test_a_rule_of_links_does_not_hide_that_the_columns_never_match():
    rules = rule(each("article", field("title", "h3"))), rule(link_field("next", "[rel=next]"))
    text = script(start("/", "list"), node("list", *rules, edge("$next", "list")))
    simulate(text, {"/": listing("a", "/2"), "/2": listing("b")}).gives([], status=4)


def test_an_empty_table_for_want_of_a_link_fails_the_run():
    home = node("home", rule(link_field("about", "a"), link_field("form", "form")), edge("$form", "list"))
    result = simulate(script(start("/", "home"), home, LIST), {"/": menu("/about")})
    result.gives([], status=4)
    assert "node list was never reached" in str(result.report)


@pytest.mark.parametrize(("second", "status"), [("<p class=none>", 0), ("<p class=redesigned>", 4)])
def test_empty_explains_only_the_pages_that_it_matches(second, status):
    text = script(
        start("/${n}", "list"), node("list", rule(each("li", field("t", "h3")), tag("Empty", CSS=".none")))
    )
    simulate(text, {"/1": "<p class=none>", "/2": second}, [{"n": 1}, {"n": 2}]).gives([], status)


def test_edges_to_different_nodes_are_joined_on_their_parent():
    text = script(
        start("/", "list"),
        node("list", columns("title"), edge("/price/${title}", "book"), edge("/tags/${title}", "tags")),
        BOOK,
        node("tags", columns("tag")),
    )
    site = {"/": grid("a", "b"), "/price/a": "<p>1", "/tags/a": grid("x", "y"), "/tags/b": grid("z")}
    expected = [("a", "1", "x"), ("a", "1", "y"), ("b", None, "z")]
    simulate(text, site).gives([dict(zip(("title", "price", "tag"), row, strict=True)) for row in expected])


def test_edges_to_one_node_are_appended_and_pad_only_if_all_find_nothing():
    edges = edge("/new/${title}", "book"), edge("/used/${title}", "book")
    text = script(start("/", "list"), node("list", columns("title"), *edges), BOOK)
    site = {"/": grid("a", "b", "c"), "/new/a": "<p>9", "/used/a": "<p>3", "/used/b": "<p>2"}
    expected = [("a", "9"), ("a", "3"), ("b", "2"), ("c", None)]
    simulate(text, site).gives([{"title": title, "price": price} for title, price in expected])


def test_a_name_is_the_nearest_field_else_an_input():
    text = script(
        start("/", "outer"),
        node("outer", rule(link_field("id", "b"), link_field("lang", "i")), edge("/${id}", "inner")),
        node(
            "inner",
            rule(link_field("id", "b")),
            edge("/${id}", "book", query(l="$lang", k="$key", cost="$$5")),
        ),
        BOOK,
    )
    site = {"/": "<b>1</b><i>en</i>", "/1": "<b>$key</b>", "/%24key?l=en&k=a+b&cost=%245": "<p>ok"}
    simulate(text, site, key="a b").gives([{"price": "ok"}])


@pytest.mark.parametrize(("value", "path"), [("a/b?c#d é", "/x/a%2Fb%3Fc%23d%20%C3%A9/y"), ("..", None)])
def test_a_value_cannot_change_the_shape_of_an_address(value, path):
    text = script(start("/", "list"), node("list", columns("title"), edge("/x/${title}/y", "book")), BOOK)
    assert simulate(text, {"/": grid([value])}).paths[1:] == ([path] if path else [])


def test_base_and_charset_of_an_edge():
    link = edge("$href", "book", query(q="$q"), Base="http://mirror.test/shop/", Charset="big5")
    text = script(start("/", "home"), node("home", rule(link_field("href", "a::attr(href)")), link), BOOK)
    assert (
        simulate(text, {"/": menu("find?p=%b3")}, q="許").paths[1]
        == "http://mirror.test/shop/find?p=%b3&q=%B3%5C"
    )


@pytest.mark.parametrize(("limit", "titles"), [(None, "abc"), (1, "ab"), (0, "a")])
def test_a_longer_cycle_runs_to_a_fixed_point(limit, titles):
    text = script(
        start("/1", "list"),
        node("list", LIST_RULE, edge("$next", "gate")),
        node("gate", rule(link_field("on", "a")), edge("$on", "list", Max=limit)),
    )
    site = {f"/{n}": listing(title, f"/gate{n}") for n, title in enumerate("abc", 1)}
    site |= {f"/gate{n}": menu(f"/{n % 3 + 1}") for n in (1, 2, 3)}
    result = simulate(text, site)
    result.gives(titled(titles))
    assert ("reached its Max" in str(result.report)) == (limit is not None)


def test_each_input_row_has_a_cookie_jar_that_is_released_after_its_last_row():
    text = script(start("/", "list"), LIST, inputs=tag("Input", Name="who", Type="InOut"))
    result = simulate(text, {"/": listing("a")}, [{"who": "x"}, {"who": "x"}], window=1)
    assert [type(event).__name__ for event in result.events] == ["Fetch", "OutputRow", "InputDone"] * 2
    assert [fetch.input_index for fetch in result.fetches] == result.finished_inputs == [0, 1]
    result.gives([{"who": "x", "title": "a"}] * 2)


def test_the_window_bounds_the_fetches_in_flight():
    titles = [f"t{n}" for n in range(300)]
    result = simulate(PRICES, {"/": listing(titles), **book_pages(titles)}, window=10, seed=1)
    result.gives(priced(titles))
    assert result.most_outstanding == 10


def test_a_fetch_shows_its_bindings_as_plain_data():
    fetch = simulate(PRICES, {"/": listing("a")}).fetches[1]
    assert fetch.bindings == {"title": "a", "url": "see", "next": None}


def test_paths_that_meet_only_at_a_node_with_no_columns_are_still_joined():
    branches = (node(name, columns(name), edge("/out", "out")) for name in "xy")
    text = script(start("/x", "x") + start("/y", "y"), *branches, node("out"))
    simulate(text, {"/x": grid("1"), "/y": grid("2"), "/out": ""}).gives([{"x": "1", "y": "2"}])


def test_the_summary_names_a_column_that_is_null_throughout():
    result = simulate(PRICES.replace('"h3"', '"h4"'), {"/": listing("a"), **book_pages("a")})
    assert "null in every row: title" in str(result.report)


def test_a_list_among_the_parameters_sends_each_member():
    home = node(
        "home", rule(field("ids", "b", Many="true", Type="Edge")), edge("/x", "book", query(id="$ids"))
    )
    assert (
        simulate(script(start("/", "home"), home, BOOK), {"/": "<b>1</b><b>2</b>"}).paths[1] == "/x?id=1&id=2"
    )
