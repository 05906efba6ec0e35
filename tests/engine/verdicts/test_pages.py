"""Good, empty and refused pages, from both sides."""

import pytest

from tests.engine.verdicts.shops import (
    LIST_RULE,
    SIGN_IN,
    SIGN_IN_FORM,
    WALLS,
    Shop,
    book,
    books,
    shelf,
    shop_script,
)
from tests.support.scripts import HOST, each, edge, field, framed, node, rule, script, start, tag, titled
from tests.support.simulation import Moved, plan_of, simulate
from wndl_scrapy.engine.host import Answer, drive
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.web.page import Page

LISTED = script(start("/", "list"), node("list", LIST_RULE, edge("$next", "list")))
COUNTER = edge("/${n}", "list", tag("Counter", Name="n"))
ITEMS = rule(tag("Records", field("title", JSON="t"), JSON="items"))


def reasons(result):
    return [failure.reason for failure in result.report.failures]


@pytest.mark.parametrize(
    ("third", "reason"),
    [
        (WALLS[0], "page 3 has no record, and is not built like the node's good pages"),
        (WALLS[2], "page 3 is a bot wall's challenge"),
        ("", "page 3 is blank"),
        (SIGN_IN, "page 3 is a sign-in page"),
        (Moved("/door", SIGN_IN), f"page 3 was redirected to a sign-in page ({HOST}/door)"),
        (
            Moved("/home", framed("<h2>Hello</h2>")),
            f"page 3 was redirected to a page with no record ({HOST}/home)",
        ),
        ({"items": []}, "page 3 has no record, and is JSON where the node's good pages are HTML"),
        (shelf("ef").partition("f</h3>")[0], "page 3 is cut short: it ends in the middle of its markup"),
    ],
)
def test_the_summary_says_what_a_refused_page_was_and_which_line_would_allow_it(third, reason):
    result = simulate(LISTED, {"/": shelf("ab", "/2"), "/2": shelf("cd", "/3"), "/3": third})
    result.gives(titled("abcd"), status=3)
    assert reasons(result) == [reason]
    assert result.paths.count("/3") == 4
    assert "hint: if " in str(result.report)


def test_empty_and_expect_outrank_every_guess():
    guarded = LISTED.replace("</ExtractRule>", '<Empty CSS="center"/></ExtractRule>')
    simulate(guarded, {"/": shelf("ab", "/2"), "/2": WALLS[1]}).gives(titled("ab"))
    shop = Shop("abcd", instead=lambda path, _: "<h1>Book d</h1>" if path.endswith("=d") else None)
    simulate(shop_script(tag("Expect", CSS="h1")), shop).gives(books("abcd"))


def test_a_first_page_must_match_the_empty_that_its_node_has():
    search = node("list", rule(each("li", field("title", "h3")), tag("Empty", CSS=".none")))
    site = {"/a": shelf("a"), "/b": framed("<p class=none></p>"), "/c": framed("<p>Later, please.</p>")}
    result = simulate(script(start("/${q}", "list"), search), site, [{"q": q} for q in "cba"])
    assert [failure.url for failure in result.report.failures] == [f"{HOST}/c"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("wall", WALLS)
def test_one_good_page_shows_up_many_walls_that_fit_the_rule(wall, seed):
    titles = [f"t{n}" for n in range(20)]
    shop = Shop(titles, 20, lambda path, _: wall if "id=" in path and not path.endswith("t19") else None)
    simulate(shop_script(), shop, seed=seed).gives(books(["t19"]), status=3)


@pytest.mark.parametrize("wall", [WALLS[0], Moved("/login", SIGN_IN)])
def test_a_wall_on_every_page_of_a_node_is_no_data(wall):
    shop = Shop("abcd", instead=lambda path, _: wall if "id=" in path else None)
    simulate(shop_script(), shop).gives([], status=3)


@pytest.mark.parametrize("head", ["", SIGN_IN_FORM])
def test_a_redesign_is_a_node_that_does_not_fit(head):
    result = simulate(LISTED, {"/": framed("<article>Emma</article>", head)})
    assert (result.report.status, result.report.failures) == (4, [])


def test_a_wall_on_the_entrance_is_got_over():
    shop = Shop("ab", instead=lambda path, times: WALLS[0] if path == "/list" and times < 3 else None)
    simulate(shop_script(), shop).gives(books("ab"))


def test_a_site_that_refuses_everything_is_not_asked_four_times_for_each_page():
    titles = [f"t{n}" for n in range(200)]
    shop = Shop(titles, 10, lambda path, _: WALLS[2] if "id=" in path else None)
    assert simulate(shop_script(), shop, window=10).report.status == 3
    assert shop.asked.total() < 2 * len(titles)


@pytest.mark.parametrize(
    "odd",
    [
        book("d", foot="<form><textarea></textarea><div class=g-recaptcha data-sitekey=k></div></form>"),
        Moved("/editions/d", book("d")),
        Moved("http://elsewhere.test/d", "<html><body><h1>Book d</h1></body></html>"),
        book("d") + "<script>" + "var late;" * 200 + "</script>",
        book("d").replace("</body></html>", ""),
    ],
    ids=["comment form", "moved", "another site", "script after the end", "minified"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_good_page_may_differ_from_the_others(odd, seed):
    if isinstance(odd, Moved) and odd.to.startswith("http"):
        odd = Moved("", Page(odd.to, odd.page.encode(), "text/html"))
    shop = Shop("abcd", instead=lambda path, _: odd if path.endswith("=d") else None)
    simulate(shop_script(), shop, seed=seed).gives(books("abcd"))


def test_a_protected_post_in_a_list_is_no_sign_in_page():
    locked = shelf("cd").replace("</ul>", "<li><form><input type=password name=p></form></ul>")
    simulate(LISTED, {"/": shelf("ab", "/2"), "/2": locked}).gives(titled("abcd"))


def test_a_sign_in_box_on_the_first_page_alone_is_no_sign():
    simulate(LISTED, {"/": shelf("ab", "/2", head=SIGN_IN_FORM), "/2": shelf("cd")}).gives(titled("abcd"))


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"code": 0, "items": []}, 0),
        ({"code": 0, "items": None, "msg": "没有更多"}, 0),
        ({"code": 0}, 0),
        ({"code": "ZERO_RESULTS", "items": []}, 0),
        (Page(f"{HOST}/2", b"", "application/json", status=204), 0),
        (Page(f"{HOST}/2", b"", "application/json"), 3),
        ({"code": 429, "items": []}, 3),
        ({"code": 0, "error": "slow down"}, 3),
        ({"fout": "te snel"}, 3),
        ([], 3),
        ({"code": 0, "items": [], "message": "Rate limit exceeded"}, 3),
        (Page(f"{HOST}/2", b'{"items": [{"t": "b"', "application/json"), 3),
    ],
)
def test_the_end_of_an_api_list(last, status):
    text = script(start("/", "list"), node("list", ITEMS, COUNTER))
    simulate(text, {"/": {"code": 0, "items": [{"t": "a"}]}, "/2": last}).gives(titled("a"), status)


@pytest.mark.parametrize(
    ("path", "good", "last", "status"),
    [
        ("items", {"items": [{"t": "a"}]}, {}, 0),
        ("items", {"items": [{"t": "a"}]}, {"items": [], "code": 40001}, 3),
        ("@", [{"t": "a"}], [], 0),
        ("@", [{"t": "a"}], {"bericht": "te snel"}, 3),
    ],
)
def test_the_end_of_an_api_list_whose_good_answers_have_no_code(path, good, last, status):
    text = script(start("/", "list"), node("list", ITEMS.replace('"items"', f'"{path}"'), COUNTER))
    simulate(text, {"/": good, "/2": last}).gives(titled("a"), status)


def test_an_api_that_refuses_its_first_request_is_asked_again():
    text = script(start("/", "list"), node("list", ITEMS))
    simulate(text, {"/": {"message": "Too many requests"}}).gives([], status=3)
    answers = iter([{"bericht": "te snel"}, {"items": [{"t": "a"}]}])
    simulate(text, lambda _: next(answers)).gives(titled("a"))


@pytest.mark.parametrize(("last", "status"), [("", 0), ("<ul></ul>", 0), ("<p>Te veel verzoeken</p>", 3)])
def test_the_end_of_a_list_of_fragments(last, status):
    text = script(start("/", "list"), node("list", LIST_RULE, COUNTER))
    site = {"/": shelf("a"), "/2": "<ul><li><h3>b</h3></li></ul>", "/3": last}
    simulate(text, site).gives(titled("ab"), status)


@pytest.mark.parametrize(("saved", "status"), [([], 3), ([framed("<ul><li><h3>old</h3></ul>")], 0)])
def test_a_page_may_be_built_like_those_of_the_snapshot(saved, status):
    site = {
        "/": "<html><body><ul><li><h3>a</h3></ul><a rel=next href=/2></a></body></html>",
        "/2": framed(""),
    }
    site["/"] = (
        site["/"]
        .replace("<ul>", "<table><tr><td><dl><dd><ol class=x>")
        .replace("</ul>", "</ol></dl></table>")
    )
    pages = [Page(HOST, text.encode(), "text/html") for text in saved]
    engine = Engine(plan_of(LISTED), [{}], saved_pages=lambda node: pages)

    def answer(fetch):
        return Answer(
            Page(fetch.request.url, site[fetch.request.url.removeprefix(HOST)].encode(), "text/html")
        )

    assert drive(engine, answer) == titled("a")
    assert engine.report.status == status


@pytest.mark.parametrize(
    ("price", "attributes", "count", "status"),
    [("", {}, 20, 4), ("", {}, 19, 0), ("", {"Optional": "true"}, 20, 0), ("<b></b>", {}, 20, 0)],
)
def test_a_field_that_matches_nothing_in_twenty_records_is_dead(price, attributes, count, status):
    text = script(
        start("/", "list"), node("list", rule(each("li", field("t", "i"), field("price", "b", **attributes))))
    )
    result = simulate(text, {"/": "".join(f"<li><i>{n}</i>{price}" for n in range(count))})
    assert result.report.status == status
    assert ("the field price of node list matched nothing in 20 records" in str(result.report)) == bool(
        status
    )


def test_so_is_a_link_to_a_node_with_columns():
    shop = Shop([f"t{n}" for n in range(20)])
    result = simulate(shop_script().replace('Name="url" CSS="a"', 'Name="url" CSS="a.gone"'), shop)
    assert "the field url of node list matched nothing" in str(result.report)
