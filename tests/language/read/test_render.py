import pytest

from tests.support.scripts import LIST, script, start, tag
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"WaitFor": "li["}, "WaitFor: CSS li[ is not valid"),
        ({"Click": "//a"}, "Click: CSS //a is not valid"),
        ({"Click": "a::attr(href)"}, "cannot be clicked; remove its ::text or ::attr()"),
        ({"Max": 3}, "neither clicks nor scrolls"),
    ],
)
def test_mistakes(attributes, message):
    with pytest.raises(ScriptError) as raised:
        compile_script(Source("s.xml", script(start("/", "list", tag("Render", **attributes)), LIST)))
    (problem,) = map(str, raised.value.problems)
    assert problem.startswith("s.xml:2: ")
    assert message in problem
