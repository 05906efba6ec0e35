import pytest

from tests.support.scripts import BOOK, episode, program, request, script, start, tag
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.read.script import read_script
from wndl_scrapy.language.source import Source


def proxy(element, name, **attributes):
    return tag(element, Name=name, Proxy="true", **attributes)


def session_with(variable):
    return program(episode("e", request("open", price="$price")), more=variable, Out="price")


@pytest.mark.parametrize(
    ("parts", "problems"),
    [
        ({"inputs": proxy("Input", "a")}, []),
        ({"program": session_with(proxy("SessionVar", "a", Type="In"))}, []),
        ({"inputs": proxy("Input", "a") + proxy("Input", "b")}, ["both a and b name the row's proxy"]),
        ({"program": session_with(proxy("SessionVar", "a"))}, ["a names a proxy but is no input"]),
    ],
)
def test_one_input_may_name_the_rows_proxy(parts, problems):
    diagnostics = Diagnostics()
    read_script(Source("s.xml", script(start("/", "book", ID="open"), BOOK, **parts)), diagnostics)
    assert [problem.what for problem in diagnostics.problems] == problems
