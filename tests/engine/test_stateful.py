from collections import defaultdict

import pytest

from tests.support.scripts import (
    HOST,
    LIST,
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
from tests.support.simulation import Moved, simulate

HOME = node("home", rule(each("a", field("shelf", "a"), link_field("href", "a"))), edge("$href", "list"))


class Cursor:
    """Each cookie jar has one open shelf, and /next gives its next page."""

    def __init__(self):
        self.open = defaultdict(list)

    def __call__(self, fetch):
        path = fetch.request.url.removeprefix(HOST)
        if path == "/":
            return "<a href=/x>x</a><a href=/y>y</a>"
        if path != "/next":
            self.open[fetch.input_index] = ["same", f"{path[1]}2", f"{path[1]}3"]
        left = self.open[fetch.input_index]
        return listing([left.pop(0)] if left else [], "/next" if left else None)


@pytest.mark.parametrize("seed", range(5))
def test_each_input_row_goes_depth_first_while_the_rows_go_side_by_side(seed):
    result = simulate(script(start("/", "home"), HOME, LIST, Stateful="true"), Cursor(), [{}, {}], seed=seed)
    result.gives([{"shelf": s, "title": t} for s in "xy" for t in ("same", f"{s}2", f"{s}3")] * 2)
    assert result.most_outstanding == 2


@pytest.mark.parametrize("seed", range(5))
def test_an_unmarked_cursor_is_noticed(seed):
    result = simulate(script(start("/", "home"), HOME, LIST), Cursor(), seed=seed)
    assert result.report.status == 3
    assert 'write Stateful="true"' in str(result.report)


SHARED = {
    "/": "<a href=/x>x</a><a href=/y>y</a>",
    "/x": listing("a", "/more"),
    "/y": listing("b", "/more"),
    "/more": listing("c"),
}


def test_a_script_can_say_that_the_server_keeps_none():
    result = simulate(script(start("/", "home"), HOME, LIST, Stateful="false"), SHARED)
    result.gives([{"shelf": s, "title": t} for s, t in ("xa", "xc", "yb", "yc")])


def test_chains_that_come_to_one_page_may_share_what_follows():
    assert simulate(script(start("/", "home"), HOME, LIST), SHARED | {"/y": Moved("/x")}).report.status == 0


def test_pages_that_look_alike_may_stand_for_different_states():
    chosen = []

    def site(fetch):
        path = fetch.request.url.removeprefix(HOST)
        chosen.append(path[1:])
        return {"/": SHARED["/"], "/list": listing([chosen[-2]] if path == "/list" else [])}.get(
            path, Moved("/ok")
        )

    home = node("home", rule(each("a", link_field("href", "a"))), edge("$href", "choice"))
    text = script(start("/", "home"), home, node("choice", edge("/list", "list")), LIST, Stateful="true")
    simulate(text, site).gives(titled("xy"))
