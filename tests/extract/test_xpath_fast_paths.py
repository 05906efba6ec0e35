"""The short cut for XPaths that begin at a sibling gives what the XPath library gives."""

import itertools
import random

import pytest

from wndl_scrapy.extract.selector import XPath
from wndl_scrapy.extract.xpath_fast_paths import fast_path
from wndl_scrapy.web import dom
from wndl_scrapy.web.page import Page

PARTS = ["<dt>a</dt>", "<dd class=x><b>b</b>c</dd>", "<dd id=y>d<b>e</b><b>f</b></dd>", "g", "<!-- h -->"]
TESTS = ["*", "dd", "*[self::dt or self::dd[@class='x']]", "*[self::dd]"]
RESTS = [
    "",
    "[self::dd]",
    "[self::dd[@class='x']]//b",
    "/b[2]",
    "/text()",
    "/@id",
    "[last()]/b",
    " | b",
    " = b",
]


@pytest.mark.parametrize("rest", RESTS)
def test_a_hop_equals_the_same_path_in_brackets(rest):
    page = Page("https://a.example/", f"<dl>{''.join(random.Random(1).choices(PARTS, k=30))}</dl>".encode())
    found = 0
    for axis, tag, number in itertools.product(["following", "preceding"], TESTS, [1, 2, 9]):
        source = f"{axis}-sibling::{tag}[{number}]{rest}"
        short, plain = XPath(source), XPath(f"({source})")
        for element in page.document.select("dl > *"):
            assert short.all(element, page) == plain.all(element, page), source
            found += len(plain.all(element, page))
    assert found


@pytest.mark.parametrize("call", ["str:concat({})", "string-join({}[not(self::comment())], ' ')"])
@pytest.mark.parametrize("end", ["dt[1]", "dd[2]", "br[1]"])
def test_the_text_up_to_a_sibling_equals_the_same_call_in_brackets(call, end):
    page = Page("https://a.example/", f"<div>{''.join(random.Random(2).choices(PARTS, k=30))}</div>".encode())
    source = call.format(f"set:leading(following-sibling::node(), following-sibling::{end})")
    short, plain = (
        [XPath(text).all(element, page) for element in page.document.select("div > *")]
        for text in (source, f"({source})")
    )
    assert short == plain
    assert any(text for (text,) in plain)


def random_tree(generator, depth=3):
    parts = []
    for _ in range(generator.choice([0, 2, 3, 40 if depth == 3 else 1])):
        inner = random_tree(generator, depth - 1) if depth else "t"
        parts.append(
            generator.choice([f"<div>{inner}</div>"] * 5 + [f"<div class=h>{inner}</div>", "<b>x</b>", "y"])
        )
    return "".join(parts)


@pytest.mark.parametrize("axis", ["preceding-sibling", "following-sibling", "preceding", "following"])
def test_a_step_to_a_neighbour_gives_what_the_library_gives(axis):
    generator = random.Random(axis)
    tests = ["div[@class='h']", "b", "*[b][not(@class)]", "text()", "node()", "div[. != ']']", "i"]
    frames = [
        "{}",
        "./{}/b",
        "../{}",
        "normalize-space({})",
        "{0} | {0}/@class",
        "div/{}",
        "{0}/{0}",
        "{}[b]",
    ]
    found = 0
    for _ in range(60):
        page = dom.parse(random_tree(generator))
        step = f"{axis}::{generator.choice(tests)}[{generator.choice(['1', '1', '3', 'last()'])}]"
        source = generator.choice(frames).format(step)
        short, plain = fast_path(source), dom.XPath(source, smart_strings=True)
        for element in page.select("div")[::3]:
            assert short(element) == plain(element), source
            found += bool(plain(element))
    assert found


@pytest.mark.parametrize(
    "source",
    [
        "preceding::b[count(i)][1]",
        "following::b[position() > 2][1]",
        ".//following::b[1]",
        "b[following::i[1]]",
    ],
)
def test_a_step_that_depends_on_more_than_its_start_is_left_to_the_library(source):
    assert fast_path(source) is None


@pytest.mark.parametrize("axis", ["preceding-sibling", "following-sibling", "preceding", "following"])
def test_each_row_of_a_long_table_is_tested_a_few_times_at_most(axis, monkeypatch):
    calls, compile_xpath = [], dom.XPath

    def counted(source, **options):
        compiled = compile_xpath(source, **options)
        return lambda node, **variables: calls.append(source) or compiled(node, **variables)

    monkeypatch.setattr(dom, "XPath", counted)
    page = dom.parse(f"<table><tr class=h><td>h{'<tr class=r><td>r' * 500}<tr class=h><td>h</table>")
    step = fast_path(f"string({axis}::tr[@class='h'][1]/td)")
    assert {step(row) for row in page.select("tr.r")} == {"h"}
    assert len(calls) < 20 * 500
