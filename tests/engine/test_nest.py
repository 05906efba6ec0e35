"""Nest, in a map and in a Program."""

import pytest

from tests.engine.verdicts.shops import LIST_RULE, Shop, books, shelf, shop_script
from tests.support.scripts import (
    BOOK,
    HOST,
    book_pages,
    each,
    edge,
    episode,
    field,
    framed,
    link_field,
    loop,
    node,
    priced,
    program,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import plan_of, simulate
from wndl_scrapy import limits
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.extract.column_type import NUMBER, TEXT, list_of, object_of
from wndl_scrapy.plan.column_types import column_types
from wndl_scrapy.plan.explain import plan_lines

AUTHOR_RULE = rule(each("dt", field("name", "b"), link_field("works", "a")))
SITE = {
    "/": framed("<dl><dt><b>Ann</b><a href=/ann>all</a><dt><b>Bo</b><a href=/bo>all</a><dt><b>Cy</b></dl>"),
    "/ann": shelf("zy", "/ann/2", 5),
    "/ann/2": shelf("ab", "/ann/3", 5),
    "/ann/3": shelf("m", total=5),
    "/bo": shelf("ka", total=2),
}
ANN, BO, CY = (
    {"name": name, "works": titled(titles)} for name, titles in (("Ann", "zyabm"), ("Bo", "ka"), ("Cy", ""))
)
PRICES = {path.replace("/book/", "/book?id="): page for path, page in book_pages("zyabmk").items()}
ORDERS = pytest.mark.parametrize("seed", [None, 1, 2, 3])


def authors(*, outside="", inside="", more="", inputs="", next_max=None, **attributes):
    return script(
        start("/", "authors"),
        node("authors", AUTHOR_RULE, edge("$works", "works", Nest="works", **attributes), outside),
        node("works", LIST_RULE, edge("$next", "works", Max=next_max), inside),
        more,
        inputs=inputs,
    )


def in_a_program(*steps, **variables):
    return script(
        start("/", "authors", ID="authors"),
        node("authors", AUTHOR_RULE, edge("$link", "works", ID="open"), edge("/bo", "works", ID="spare")),
        node("works", LIST_RULE, edge("$next", "works", ID="next")),
        program=program(
            episode("e", request("authors", name="$name", works="$link"), *steps),
            **{"Out": "name works title", "Tmp": "link next"} | variables,
        ),
    )


def nest(*steps, name="works", **attributes):
    return tag("Nest", *steps, Name=name, **attributes)


PAGES = request("open", title="$title", next="$next") + loop(request("next"))


@ORDERS
def test_next_pages_and_further_edges_are_one_list_in_page_order(seed):
    text = authors(inside=edge("$url", "book"), more=BOOK)
    result = simulate(text, SITE | PRICES, seed=seed)
    result.gives([ANN | {"works": priced("zyabm")}, BO | {"works": priced("ka")}, CY])
    assert result.paths.count("/book?id=a") == 1
    assert "1 row with no link to it" in str(result.report)


def test_the_pages_of_one_list_are_fetched_side_by_side():
    text = script(start("/bo", "works", Nest="works"), node("works", LIST_RULE, edge("$url", "book")), BOOK)
    result = simulate(text, SITE | PRICES)
    result.gives([{"works": priced("ka")}])
    assert result.most_outstanding == 2


@ORDERS
def test_a_page_that_two_links_reach_has_the_place_of_the_first(seed):
    links = rule(each("a", link_field("to", "a")))
    text = script(
        start("/", "hubs", Nest="prices"),
        node("hubs", links, edge("$to", "hub")),
        node("hub", links, edge("$to", "book")),
        BOOK,
    )
    pages = {"/": ["/1", "/2"], "/1": ["/book/c", "/book/a"], "/2": ["/book/b", "/book/c"]}
    site = {path: "".join(f"<a href={to}>x</a>" for to in found) for path, found in pages.items()}
    result = simulate(text, site | book_pages("abc"), seed=seed)
    result.gives([{"prices": [{"price": f"{title}$"} for title in "cab"]}])


@ORDERS
def test_the_rounds_of_a_cycle_follow_each_other(seed):
    text = script(
        start("/ann", "works", Nest="works"),
        node(
            "works", LIST_RULE.replace("[rel=next]", "[rel=next]::attr(href)"), edge("/hop?to=${next}", "hop")
        ),
        node("hop", rule(link_field("on", "a")), edge("$on", "works")),
    )

    def site(fetch):
        path = fetch.request.url.removeprefix(HOST)
        return SITE.get(path) or f"<a href=/ann/{path[-1]}>on</a>"

    simulate(text, site, seed=seed).gives([{"works": ANN["works"]}])


@pytest.mark.parametrize("path", ["/ann", "/ann/3", "/book?id=m"])
@ORDERS
def test_a_failure_anywhere_inside_holds_back_its_parent_alone(path, seed):
    result = simulate(authors(inside=edge("$url", "book"), more=BOOK), SITE | PRICES | {path: 500}, seed=seed)
    result.gives([BO | {"works": priced("ka")}, CY], status=3)
    assert "held back 1 row: {'name': 'Ann'}" in str(result.report)


def test_a_list_that_falls_short_of_its_total_holds_back_its_parent():
    result = simulate(authors(inside=tag("Total", CSS="output")), SITE | {"/ann/3": 404})
    result.gives([BO, CY], status=4)
    assert "held back, as the column works is not whole" in str(result.report)


def test_a_test_that_cannot_be_evaluated_holds_back_its_parent():
    result = simulate(authors(inside=tag("Where", Test="$title > 0")), SITE | {"/bo": shelf("12")})
    result.gives([BO | {"works": titled("12")}, CY], status=4)


def test_a_list_whose_order_is_in_doubt_holds_back_its_parent():
    site = SITE | {"/ann/2": shelf("abc", "/ann/3"), "/ann/3": shelf("mbn")}
    result = simulate(authors(inside=edge("$url", "book"), more=BOOK), site | PRICES)
    result.gives([BO | {"works": priced("ka")}, CY], status=4)


@ORDERS
def test_a_list_on_its_first_page_waits_to_see_whether_any_list_gets_further(seed):
    stuck = shelf(
        "ka", foot='<nav class=pagination><a href="/bo?page=2">2</a><a href="/bo?page=2">Next</a></nav>'
    )
    simulate(authors(), SITE | {"/bo": stuck}, seed=seed).gives([ANN, BO, CY])
    result = simulate(authors(), SITE | {"/bo": stuck, "/ann": shelf("zy")}, seed=seed)
    result.gives([ANN | {"works": titled("zy")}, CY], status=4)
    assert "never got past its first page" in str(result.report)
    assert result.finished_inputs == [0]


def test_past_the_limit_the_parent_is_held_back_and_its_list_is_left(monkeypatch):
    monkeypatch.setattr(limits, "NEST_OBJECTS", 3)
    site = SITE | {f"/ann/{n}": shelf([f"a{n}", f"b{n}"], f"/ann/{n + 1}") for n in range(2, 50)}
    result = simulate(authors(), site)
    result.gives([BO, CY], status=4)
    assert "the column works of one row has more than 3 objects" in str(result.report)
    assert len(result.paths) < 8


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"Required": "true"}, [ANN, BO]),
        ({"Required": "true", "If": "$name = 'Bo'"}, [ANN | {"works": []}, BO, CY]),
        ({"next_max": 1}, [ANN | {"works": titled("zyab")}, BO, CY]),
        (
            {"inside": tag("Where", Test="$title = 'm' or $name = 'Bo'")},
            [ANN | {"works": titled("m")}, BO, CY],
        ),
        (
            {"outside": tag("Set", Name="n", Expr="count($all)") + edge("$works", "works", Nest="all")},
            [row | {"all": row["works"], "n": len(row["works"])} for row in (ANN, BO, CY)],
        ),
        (
            {"outside": tag("Where", Test="count($all) = 2") + edge("$works", "works", Nest="all")},
            [BO | {"all": BO["works"]}],
        ),
        (
            {"outside": edge("/bo", "works", Else="true")},
            [ANN, BO, CY | {"works": BO["works"]}],
        ),
        (
            {"outside": edge("/ann/3", "works", Nest="works")},
            [ANN, BO | {"works": titled("kam")}, CY | {"works": titled("m")}],
        ),
        (
            {"outside": edge("/bo", "works")},
            [row | {"title": title} for row in (ANN, BO, CY) for title in "ka"],
        ),
    ],
)
def test_with_other_features(options, rows):
    simulate(authors(**options), SITE, seed=1).gives(rows)


def test_an_else_makes_up_for_a_failure():
    result = simulate(authors(outside=edge("/bo", "works", Else="true")), SITE | {"/ann/2": 500})
    result.gives([row | {"works": BO["works"]} for row in (ANN, BO, CY)])


def test_a_name_may_be_used_inside_and_outside():
    text = authors(inside=tag("Set", Name="name", Value="${name}: ${title}"), If="$name = 'Bo'")
    works = [{"title": title, "name": f"Bo: {title}"} for title in "ka"]
    simulate(text, SITE).gives([ANN | {"works": []}, BO | {"works": works}, CY])


def test_an_entrance_gives_a_row_for_each_input():
    text = script(
        start("/${who}", "works", Nest="works"),
        node("works", rule(each("li", field("title", "h3")), tag("Empty", CSS="ul"))),
        inputs=tag("Input", Name="who", Type="InOut"),
    )
    result = simulate(text, SITE | {"/cy": shelf("")}, [{"who": "bo"}, {"who": "cy"}])
    result.gives([{"who": "bo", "works": BO["works"]}, {"who": "cy", "works": []}])


def test_a_stateful_list_is_read_whole_before_the_next_parent():
    left = []

    def site(fetch):
        path = fetch.request.url.removeprefix(HOST)
        if path == "/":
            return SITE[path]
        left[:] = {"/ann": ["zy", "ab", "m"], "/bo": ["k", "a"]}.get(path, left)
        return shelf(left.pop(0), "/more" if left else None)

    simulate(authors().replace("<Map", '<Map Stateful="true"'), site, seed=1).gives([ANN, BO, CY])


def test_a_session_that_ends_inside_a_list_is_renewed():
    shop = Shop([f"t{n}" for n in range(12)], session=10)
    text = shop_script(signs_in=True).replace('Dest="list"', 'Dest="list" Nest="books"', 1)
    simulate(text, shop).gives([{"books": books(shop.titles)}])
    assert shop.sign_ins == 2


def test_a_dead_field_inside_is_reported():
    text = shop_script(rule(field("heading2", "h1"), field("isbn", ".isbn")))
    result = simulate(text.replace('Dest="book"', 'Dest="book" Nest="about"'), Shop(map(str, range(24))))
    assert result.report.status == 4
    assert "the field isbn of node book matched nothing" in str(result.report)


@ORDERS
def test_in_a_program(seed):
    simulate(in_a_program(nest(PAGES)), SITE, seed=seed).gives([ANN, BO, CY])
    simulate(in_a_program(nest(PAGES, Required="true")), SITE | {"/ann/2": 500}, seed=seed).gives([BO], 3)


def test_a_program_falls_back_from_an_empty_list():
    spare = tag("Else", nest(request("spare", title="$title")))
    simulate(in_a_program(tag("Try", nest(PAGES), spare)), SITE).gives([ANN, BO, CY | {"works": BO["works"]}])


def test_a_program_can_keep_only_the_count():
    count = tag("Set", Name="n", Expr="count($works)")
    text = in_a_program(nest(PAGES), count, Out="name title n", Tmp="link next works")
    simulate(text, SITE).gives({"name": row["name"], "n": len(row["works"])} for row in (ANN, BO, CY))


def test_the_plan_has_its_type_and_is_explained():
    plan = plan_of(authors(inside=tag("Set", Name="size", Expr="string-length($title)")))
    assert column_types(plan) == {"name": TEXT, "works": list_of(object_of({"title": TEXT, "size": NUMBER}))}
    assert "  2. make works a list of [title, size], from:" in plan_lines(plan)


@pytest.mark.parametrize(
    ("text", "line", "what"),
    [
        (authors(inside=edge("$url", "works", Nest="more")), 4, "Nest is on an edge to next pages"),
        (authors(inside=edge("$url", "authors")), 4, "the list works would hold itself"),
        (authors(inside=edge("$url", "authors", Nest="others")), 4, "the list others would hold itself"),
        (authors(outside=edge("$works", "works", Nest="name")), 3, "there is already a column name"),
        (authors(outside=edge("/x", "bare", Nest="x"), more=node("bare")), 3, "x would hold nothing"),
        (authors(outside=edge("/x", "works", Else="true", Nest="x")), 3, "a Nest of its own"),
        (authors(inputs=tag("Key", Column="title")), 1, "title is inside the list works"),
        (
            authors(outside=tag("Set", Name="n", Expr="count($x)") + edge("/${n}", "works", Nest="x")),
            3,
            "$n is computed from a Nest",
        ),
        (in_a_program(nest(PAGES)).replace('ID="open"', 'ID="open" Nest="x"'), 3, "with no Program"),
        (in_a_program(nest(PAGES, name="work")), 5, "there is no variable work"),
        (in_a_program(nest(PAGES, name="name")), 5, "name has a value already"),
        (in_a_program(nest(request("open", title="$works"))), 5, "is bound inside it too"),
        (in_a_program(nest(PAGES), Out="name works", Tmp="link next title"), 5, "would hold nothing"),
        (in_a_program(nest(PAGES), tag("Where", Test="$title")), 5, "title has no value yet"),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_bad_scripts(text, line, what):
    with pytest.raises(ScriptError) as raised:
        plan_of(text)
    assert [problem.place.line for problem in raised.value.problems if what in problem.what] == [line]
