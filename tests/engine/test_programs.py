"""Sessions: filters, loops, and how episodes continue and combine."""

import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
    LIST_RULE,
    book_pages,
    columns,
    edge,
    episode,
    grid,
    listing,
    loop,
    node,
    priced,
    program,
    request,
    script,
    start,
    tag,
)
from tests.support.simulation import plan_of, simulate
from wndl_scrapy.errors import ScriptError


def tables(*episodes, **options):
    """Every edge leads to a two-column table. Edge `find` takes a key."""
    entrance = "".join(start(f"/{name}", "table", ID=name) for name in "abc") + start(
        "/find/${k}", "table", ID="find"
    )
    return script(entrance, node("table", columns("x", "y")), program=program(*episodes, **options))


def rows(names, *values):
    return [dict(zip(names, row, strict=True)) for row in values]


SHOPS = {"/a": grid("p1", "q2", "q3"), "/b": grid("q4", "r5", ["", "6"]), "/c": grid("q7")}


def test_labels_constants_and_types_make_the_columns():
    more = tag("SessionVar", Name="Y", Label="Unit price") + tag("SessionVar", Name="S", Value="$$hop")
    result = simulate(
        tables(episode("e", request("c", x="$X", y="$Y")), InOut="I", In="H", Tmp="X", more=more),
        SHOPS,
        I="i",
        H="h",
    )
    assert [list(row.items()) for row in result.rows] == [[("I", "i"), ("Unit price", "7"), ("S", "$hop")]]


@pytest.mark.parametrize("wanted", ["q", "$W", "${W}"])
def test_a_constant_or_a_bound_variable_filters(wanted):
    simulate(tables(episode("e", request("a", x=wanted, y="$Y")), In="W", Out="Y"), SHOPS, W="q").gives(
        rows("Y", "2", "3")
    )


def test_a_row_that_no_record_passes_is_dropped_and_a_null_passes_none():
    result = simulate(
        tables(episode("e", request("b", x="$X", y="$Y"), request("b", x="$X", y="4")), Out="X Y"), SHOPS
    )
    result.gives(rows("XY", "q4"))
    assert "dropped 2 rows: no record of node table passed the filter" in str(result.report)


def test_a_null_causes_no_request():
    result = simulate(
        tables(episode("e", request("b", x="$X", y="$Y"), request("find", {"k": "$X"}, y="$Z")), Out="X Y Z"),
        SHOPS | {"/find/q": grid("-8")},
    )
    result.gives(rows("XYZ", "q48", ["r", "5", None], [None, "6", None]))
    assert result.paths == ["/b", "/find/q", "/find/r"]


def test_another_step_asks_again():
    result = simulate(tables(episode("e", request("c", x="$X"), request("c", y="$Y")), Out="X Y"), SHOPS)
    assert result.paths == ["/c", "/c"]


def test_episodes_with_the_same_columns_are_appended_even_from_one_page():
    episodes = (
        episode(name, request(page, x="$X", y="$Y")) for name, page in [("1", "a"), ("2", "c"), ("3", "c")]
    )
    simulate(tables(*episodes, Out="X Y"), SHOPS).gives(rows("XY", "p1", "q2", "q3", "q7", "q7"))


TWO_PRICES = episode("one", request("a", x="$X", y="$Y")), episode("two", request("b", x="$X", y="$Z"))


def test_other_episodes_are_joined_and_the_unmatched_counted():
    result = simulate(tables(*TWO_PRICES, Out="X Y Z"), SHOPS)
    result.gives(rows("XYZ", "q24", "q34"))
    assert sorted(result.report.dropped.values()) == [1, 2]


def test_combine_overrides():
    union = simulate(tables(*TWO_PRICES, Out="X Y Z", combine="Union"), SHOPS)
    assert len(union.rows) == 6
    assert {"X": "r", "Y": None, "Z": "5"} in union.rows
    same = episode("one", request("a", x="$X")), episode("two", request("b", x="$X"))
    simulate(tables(*same, Out="X", combine="Join"), SHOPS).gives(rows("X", "q", "q"))


def test_a_dependent_episode_continues_rows_and_asks_once_for_each_value():
    episodes = (
        episode("look", request("find", {"k": "$X"}, y="$Z"), after=["list"]),
        episode("list", request("a", x="$X", y="$Y")),
    )
    result = simulate(
        tables(*episodes, Tmp="X", Out="Y Z"), SHOPS | {"/find/p": grid("-8"), "/find/q": grid("-9")}
    )
    result.gives(rows("YZ", "18", "29", "39"))
    assert len(result.paths) == 3


@pytest.mark.parametrize("seed", range(5))
def test_an_episode_that_shares_no_variable_waits_for_its_prerequisite(seed):
    login = episode("login", request("a", x="$K"), request("find", {"k": "$K"}))
    text = tables(login, episode("read", request("c", x="$X"), after=["login"]), Tmp="K", Out="X")
    answered = []

    def site(fetch):
        answered.append(fetch.request.url.removeprefix(HOST))
        return SHOPS.get(answered[-1], grid("ok"))

    simulate(text, site, seed=seed).gives(rows("X", "q"))
    assert answered[-1] == "/c"


def test_a_failed_login_keeps_the_dependent_episode_from_starting():
    text = tables(
        episode("login", request("a")), episode("read", request("c", x="$X"), after=["login"]), Out="X"
    )
    result = simulate(text, SHOPS | {"/a": 403})
    result.gives([], status=3)
    assert result.paths == ["/a"]


FRIENDS = {"/c": grid("-a"), "/find/a": grid("ab", "ac"), "/find/b": grid("bc"), "/find/c": grid("ca", "cd")}
STEP = request("find", {"k": "$Y"}, x="$X", y="$Y")


@pytest.mark.parametrize(
    "episodes",
    [
        [episode("e", request("c", y="$Y"), loop(STEP))],
        [episode("e", request("c", y="$Y"), loop(loop(STEP, Max=1)))],
        [episode("seed", request("c", y="$Y")), episode("walk", STEP, after=["seed", "walk"])],
        [
            episode("idle", after=["walk"]),
            episode("seed", request("c", y="$Y")),
            episode("walk", STEP, after=["seed", "idle"]),
        ],
    ],
)
def test_loops_and_cycles_reach_a_fixed_point(episodes):
    result = simulate(tables(*episodes, Out="X Y"), FRIENDS)
    result.gives(rows("XY", "ab", "ac", "bc", "ca", "cd"))
    assert len(result.paths) == 5


@pytest.mark.parametrize(("limit", "expected"), [(0, ["-a"]), (1, ["-a", "ab", "ac"])])
def test_entering_rows_go_on_if_they_have_the_loops_columns(limit, expected):
    text = tables(episode("e", request("c", x="$X", y="$Y"), loop(STEP, Max=limit)), Out="X Y")
    simulate(text, FRIENDS).gives(rows("XY", *expected))


def paged(*steps, **types):
    shelf = node("list", LIST_RULE, edge("$link", "list", ID="more"), edge("$link", "book", ID="open"))
    return script(start("/", "list", ID="in"), shelf, BOOK, program=program(episode("e", *steps), **types))


MORE = loop(request("more", {"link": "$N"}))


def test_a_request_after_next_pages_sees_every_page():
    steps = (
        request("in", title="$title", url="$U", next="$N"),
        MORE,
        request("open", {"link": "$U"}, price="$price"),
    )
    site = {"/": listing("a", "/2"), "/2": listing("b"), **book_pages("ab")}
    simulate(paged(*steps, Out="title price", Tmp="U N"), site).gives(priced("ab"))


def test_next_pages_inherit_a_filter_and_go_on_past_pages_that_it_empties():
    text = paged(request("in", title="c", url="$U", next="$N"), MORE, Out="U", Tmp="N")
    site = {"/": listing("a", "/2"), "/2": listing("b", "/3"), "/3": listing("cd")}
    simulate(text, site).gives([{"U": "see"}])


def test_a_password_is_for_the_origin_of_its_episodes_first_request():
    login = episode("e", request("a", x="$X"), request("far"), User="$U", Passwd="pw")
    text = tables(login, In="U", Out="X").replace(
        "</Entrance>", edge("http://far.test/", "table", ID="far") + "</Entrance>"
    )
    headers = {fetch.private_headers for fetch in simulate(text, SHOPS, U="me").fetches}
    assert headers == {((HOST, "Authorization", "Basic bWU6cHc="),)}


def test_a_join_on_a_field_that_only_leads_somewhere_compares_addresses():
    shelf = node("list", LIST_RULE, edge("$link", "book", ID="open"))
    prices = episode("prices", request("in", url="$U"), request("open", {"link": "$U"}, price="$price"))
    steps = program(
        prices, episode("titles", request("in", title="$title", url="$U")), Out="title price", Tmp="U"
    )
    site = {"/": listing("ab"), **book_pages("ab")}
    simulate(script(start("/", "list", ID="in"), shelf, BOOK, program=steps), site).gives(priced("ab"))


def test_the_summary_counts_the_iterations_that_add_no_row():
    result = simulate(tables(episode("e", request("c", y="$Y"), loop(STEP)), Out="X Y"), FRIENDS)
    assert "1 iteration of a loop found nothing here" in str(result.report)


def test_a_next_page_loop_after_the_detail_request_is_refused():
    steps = request("in", url="$U", next="$N"), request("open", {"link": "$U"}, price="$P")
    with pytest.raises(ScriptError, match="move the Loop up"):
        plan_of(paged(*steps, loop(request("more", {"link": "$N"}, url="$U", next="$N")), Out="P", Tmp="U N"))
