import pytest

from tests.support.scripts import (
    BOOK,
    LIST,
    LIST_RULE,
    TITLES,
    columns,
    edge,
    episode,
    field,
    grid,
    link_field,
    listing,
    node,
    program,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import simulate

MIRRORED = script(start("/", "list") + start("/mirror", "list", Else="true"), LIST)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "first",
    [{"/": 500}, {}, {"/": "<p>nothing"}, {"/": listing("x", "/2"), "/2": 500}],
    ids=["fails", "missing", "empty", "fails half way"],
)
def test_a_branch_that_fails_or_finds_nothing_is_replaced_whole(first, seed):
    result = simulate(MIRRORED, {**first, "/mirror": listing("ab")}, seed=seed)
    result.gives(titled("ab"))
    assert "fell back 1 time to line 2" in str(result.report)


def test_a_branch_that_works_is_the_only_one_taken():
    assert simulate(MIRRORED, {"/": listing("a")}).paths == ["/"]


@pytest.mark.parametrize("mirror", [500, "<p>nothing"])
def test_a_failure_stands_if_no_other_branch_works(mirror):
    result = simulate(MIRRORED, {"/": listing("a", "/2"), "/2": 503, "/mirror": mirror})
    result.gives(titled("a"), status=3)
    assert "HTTP 503" in str(result.report)


def test_each_row_falls_back_by_itself_to_a_node_that_fills_the_same_columns():
    edges = edge("/new/${title}", "book"), edge("/old/${title}", "archive", Else="true")
    text = script(
        start("/", "n"), node("n", columns("title"), *edges), BOOK, node("archive", rule(field("price", "b")))
    )
    result = simulate(text, {"/": grid("a", "b", "c"), "/new/a": "<p>1", "/new/b": 403, "/old/b": "<b>2"})
    result.gives([{"title": "a", "price": "1"}, {"title": "b", "price": "2"}, {"title": "c", "price": None}])


def test_a_next_link_can_have_a_fallback():
    edges = edge("$next", "list"), edge("$other", "list", Else="true")
    text = script(start("/", "list"), node("list", LIST_RULE, rule(link_field("other", "#o")), *edges))
    site = {
        "/": listing("a", "/2") + "<a id=o href=/wrong></a>",
        "/2": listing("b") + "<a id=o href=/3></a>",
        "/3": listing("c"),
    }
    assert simulate(text, site).paths == ["/", "/2", "/3"]


def tried(*otherwise):
    attempt = tag("Try", request("new", {"t": "$T"}, price="$P"), tag("Else", *otherwise))
    entrance = start("/", "n", ID="in") + start("/new/${t}", "book", ID="new") + start("/old", "n", ID="old")
    return script(
        entrance,
        node("n", columns("title", "price")),
        BOOK,
        program=program(episode("e", request("in", title="$T"), attempt), Out="T P"),
    )


def test_try_in_a_program_and_a_first_node_that_never_fits():
    site = {"/": grid("a", "b"), "/new/a": "<h1>redesigned", "/new/b": 500, "/old": grid("a1", "b2")}
    simulate(tried(request("old", title="$T", price="$P")), site).gives(
        [{"T": "a", "P": "1"}, {"T": "b", "P": "2"}]
    )


def test_an_else_with_no_request_gives_a_default():
    site = {"/": grid("a", "b"), "/new/a": "<p>1", "/new/b": 500}
    simulate(tried(tag("Set", Name="P", Value="unknown")), site).gives(
        [{"T": "a", "P": "1"}, {"T": "b", "P": "unknown"}]
    )


@pytest.mark.parametrize(("second", "status"), [("<h1>Sign in</h1>", 3), ("<p class=none>", 0)])
def test_a_page_that_is_not_what_the_node_expects_is_a_failure(second, status):
    text = TITLES.replace(
        "</ExtractRule>", f"{tag('Empty', CSS='.none')}</ExtractRule>{tag('Expect', CSS='ul')}"
    )
    simulate(text, {"/": listing("a", "/2"), "/2": second}).gives(titled("a"), status)
