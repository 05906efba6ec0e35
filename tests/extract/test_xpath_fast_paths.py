"""The short cut for XPaths that begin at a sibling gives what the XPath library gives."""

import itertools
import random

import pytest

from wndl_scrapy.extract.selector import XPath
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
