import pytest

from tests.support.scripts import (
    BOOK,
    columns,
    each,
    edge,
    episode,
    field,
    grid,
    node,
    program,
    request,
    rule,
    script,
    start,
    tag,
)
from tests.support.simulation import simulate

PRICED = rule(each("tr", field("title", "td"), field("usd", "td + td", As="Number")))


def test_a_column_computed_from_equal_records_keeps_them_all():
    steps = (
        request("in", usd="$U"),
        tag("Set", Name="Double", Expr="$U * 2"),
        tag("Set", Name="Shop", Value="S"),
    )
    text = script(
        start("/", "n", ID="in"),
        node("n", PRICED),
        program=program(episode("e", *steps), Out="Shop Double", Tmp="U"),
    )
    simulate(text, {"/": grid("a1", "b1")}).gives([{"Shop": "S", "Double": 2}] * 2)


def test_a_node_computes_and_filters_in_a_map():
    steps = (
        tag("Set", Name="slug", Expr="upper-case($title)", Type="Edge"),
        tag("Where", Test="$usd > 1"),
        tag("Set", Name="cents", Expr="$usd * 100"),
    )
    result = simulate(
        script(start("/", "n"), node("n", PRICED, *steps, edge("/${slug}", "book")), BOOK),
        {"/": grid("a1", "b2"), "/B": "<p>x"},
    )
    result.gives([{"title": "b", "usd": 2, "cents": 200, "price": "x"}])
    assert "dropped 1 row: the Where on line 3 is false" in str(result.report)


def test_a_next_link_can_be_computed():
    steps = tag("Set", Name="after", Expr="$usd + 1", Type="Edge"), edge("/${after}", "n")
    assert simulate(
        script(start("/1", "n"), node("n", PRICED, *steps)), {"/1": grid("a1"), "/2": grid("b2")}
    ).paths == ["/1", "/2", "/3"]


def test_a_number_that_would_be_a_guess_is_null_and_fails_the_run():
    result = simulate(script(start("/", "n"), node("n", PRICED)), {"/": grid(["a", "12,50"], "b2")})
    result.gives([{"title": "a", "usd": None}, {"title": "b", "usd": 2}], status=4)
    assert 'the field usd: "12,50" is no number with Decimal="."' in str(result.report)


def test_arithmetic_on_text_fails_the_run():
    result = simulate(
        script(start("/", "n"), node("n", columns("usd"), tag("Where", Test="$usd < 9"))),
        {"/": grid(["$5"], "5")},
    )
    result.gives([{"usd": "5"}], status=4)
    assert 'test.xml:3: "$5" is no number' in str(result.report)


@pytest.mark.parametrize("required", [None, "true"])
def test_an_edge_whose_condition_is_false_is_skipped(required):
    text = script(
        start("/", "n"), node("n", PRICED, edge("/${title}", "book", If="$usd > 1", Required=required)), BOOK
    )
    result = simulate(text, {"/": grid("a1", "b2"), "/b": "<p>x"})
    result.gives([{"title": "a", "usd": 1, "price": None}, {"title": "b", "usd": 2, "price": "x"}])
    assert result.paths == ["/", "/b"]


def test_a_request_can_have_a_condition_of_its_own():
    login = tag("Request", Edge="login", If="$member = 'yes'")
    text = script(
        start("/login", "door", ID="login") + start("/", "n", ID="in"),
        node("door"),
        node("n", PRICED),
        program=program(episode("e", login, request("in", title="$T")), In="member", Out="T"),
    )
    assert [simulate(text, lambda fetch: grid("a1"), member=member).paths for member in ("yes", "no")] == [
        ["/login", "/"],
        ["/"],
    ]
