import re

import pytest

from tests.support.simulation import simulate
from wndl_scrapy.crawl.job import load_job
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import compile_script

SCRIPT = """<?xml version='1.0'?><!-- <QueryForm='&not this'/> -->
<map> <header inputValuesPath='./words.txt'>
  <edge name='in' dest='Pager' method='post' loops='5' url='http://shop.test/find?a=1&b=2'>
    <QueryParam FormInput='term' value='&word' />
  </edge>
  <node name='Pager'>
    <schema><Attr Name="form" type='edge' subtype='form' TagFilter='KeepAll'/><ExtractRule><Field Name='form' CSS='form'/></ExtractRule></schema>
    <schema><Attr Name="page" type='edge' subtype='image'/><ExtractRule><Records CSS='[type=image]'><Field Name='page' XPath='.'/></Records></ExtractRule></schema>
    <schema><Attr Name="more" type='edge' subtype='submit'/><ExtractRule><Field Name='more' CSS='[type=submit]::attr(name)' TagFilter='NoTag'/></ExtractRule></schema>
  </node>
  <edge ID='2' src='Pager' dest='Hits' method='form'><QueryForm='&form'/><QueryParam FormInput='&page'/></edge>
  <edge ID='3' src='Pager' dest='Pager' method='form'
        timeouts='20' retry='3' loops='1'><QueryForm='&form'/><QueryParam FormInput='&more'/></edge>
  <node name='Hits'>
    <schema><Attr Name="title" type='Data' TagFilter="NoTag"/></schema>
    <ExtractRule><Field Name='title' CSS='p'/></ExtractRule>
  </node>
</map>"""


def site(fetch):
    body = fetch.request.body.decode()
    if clicked := re.search(r"p(\d)\.x=0", body):
        return f"<p>hit {clicked[1]}"
    block = int(body[2]) + 1 if body.endswith("go=On") else 0
    images = "".join(f'<input type=image name="p{2 * block + n}">' for n in (0, 1))
    return f"<form method=post action=/q><input type=hidden name=b value={block}>{images}<input type=submit name=go value=On></form>"


def test_it_runs_as_printed():
    result = simulate(SCRIPT, site, word="a b")
    result.gives([{"title": f"hit {n}"} for n in range(4)])
    assert result.fetches[0].request[:3] == ("POST", "http://shop.test/find?a=1&b=2", b"term=a+b")


def test_it_reads_into_the_same_model_with_true_places():
    loop = compile_script(Source("s.xml", SCRIPT)).script.nodes["Pager"].edges[1]
    assert (loop.id, loop.wait, loop.retry, loop.max, loop.place.line) == ("3", 20, 3, 1, 12)
    assert SCRIPT[loop.place.start : loop.place.end].startswith("<edge ID='3'")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("retry='3'", "retry='x'", "s.xml:13: "),
        ("src='Pager' dest='Hits'", "src='Pagr' dest='Hits'", "s.xml:11: .*did you mean Pager"),
        ("subtype='image'", "subtype='imgae'", "s.xml:8: .*did you mean image"),
    ],
)
def test_mistakes_have_their_lines(old, new, expected):
    with pytest.raises(ScriptError, match=expected):
        compile_script(Source("s.xml", SCRIPT.replace(old, new)))


def test_the_header_names_the_inputs_unless_some_are_given(tmp_path):
    (tmp_path / "s.xml").write_text(SCRIPT)
    (tmp_path / "words.txt").write_text("word\na\nb\n")
    for arguments, words in ({}, "ab"), ({"word": "c"}, "c"):
        assert list(load_job(tmp_path / "s.xml", None, None, arguments, "scripts").inputs) == [
            {"word": w} for w in words
        ]
