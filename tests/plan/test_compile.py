import pytest

from tests.support.scripts import columns, episode, grid, node, request, script, session, start, tag
from tests.support.simulation import plan_of, simulate
from wndl_scrapy.errors import InputError


def test_one_of_several_sessions_must_be_chosen():
    sessions = (session(episode("e", request("in", x="$X")), name=name, Out="X") for name in ("new", "used"))
    text = script(
        start("/c", "table", ID="in"), node("table", columns("x")), program=tag("Program", *sessions)
    )
    simulate(text, {"/c": grid("q7")}, session="used").gives([{"X": "q"}])
    for name, message in (None, "one of new, used"), ("usd", "did you mean used"):
        with pytest.raises(InputError, match=message):
            plan_of(text, name)
