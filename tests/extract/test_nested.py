"""Named Records, and documents inside values."""

import html
import json
import random

import pytest

from tests.extract.test_coverage import coverage
from tests.support.rules import read, value
from tests.support.scripts import each, field, node, rule, script, start, tag
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.extract.rule import plain
from wndl_scrapy.language.diagram import map_tree
from wndl_scrapy.language.read.script import read_script
from wndl_scrapy.language.source import Source


def named(name, *children, **selector):
    return tag("Records", *children, Name=name, **selector)


def any_tree(chance, depth):
    return [
        {"n": chance.randrange(5), **({"parts": any_tree(chance, depth - 1)} if depth else {})}
        for _ in range(chance.randrange(4))
    ]


def as_html(tree):
    return "".join(f"<li><b>{each['n']}</b><ul>{as_html(each.get('parts', []))}</ul></li>" for each in tree)


def test_any_tree_is_read_back_from_html_and_from_json():
    chance = random.Random(6)
    for _ in range(40):
        depth = chance.randint(1, 4)
        tree = any_tree(chance, depth)
        in_html, in_json = [field("n", "b", As="Number")], [field("n", JSON="n")]
        for _ in range(depth):
            in_html = [in_html[0], named("parts", *in_html, CSS="> ul > li")]
            in_json = [in_json[0], named("parts", *in_json, JSON="parts")]
        assert read(rule(each("body > li", *in_html)), as_html(tree)) == tree
        assert read(rule(tag("Records", *in_json, JSON="@")), json.dumps(tree)) == tree


def test_a_record_is_not_its_own_part_and_blank_parts_do_not_count():
    text = rule(each("body > div", named("parts", field("n", "b"), field("url", Page="URL"), CSS="div")))
    page = "<div><b>1</b><div><b>2</b></div><div></div></div><div><b>3</b></div>"
    assert read(text, page) == [{"parts": [{"n": "2", "url": "http://shop.test/"}]}]


def test_named_records_beside_a_list_are_repeated():
    text = rule(each("p", field("n", "b")), named("tags", field("tag", "i"), CSS="i"))
    assert read(text, "<i>x</i><p><b>1</b><p><b>2</b>") == [{"n": n, "tags": [{"tag": "x"}]} for n in "12"]


def test_a_misread_inside_is_reported_and_the_rest_is_kept():
    text = rule(named("sizes", field("price", "b", As="Number"), CSS="b"))
    (record,) = read(text, "<b>4</b><b>5 or 6</b>")
    assert str(record["sizes"]).startswith('"5 or 6" in price holds more than one number')
    assert plain(record["sizes"]) == [{"price": 4}, {"price": None}]


def test_fields_inside_are_counted_by_their_own_records():
    inner = field("by", "b"), field("blank", "i"), field("dead", "u"), field("rare", "u", Optional="true")
    text = rule(each("div", named("reviews", *inner, CSS="p"), named("sizes", field("size", "b"), CSS="li")))
    found = coverage(text, "<div><p><b>a</b><p><b>b</b><i></i></div>" * 2)
    assert {name: (each.records, each.has_match) for name, each in found.items()} == {
        "reviews": (2, True),
        "reviews.blank": (4, True),
        "reviews.by": (4, True),
        "reviews.dead": (4, False),
        "sizes": (2, False),
        "sizes.size": (0, False),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rule(each("a", field("n", "b")), each("b", field("m", "b"))), "second <Records>; give it a Name"),
        (rule(each("a", each("b", field("n", "b")))), "inside Records has no Name"),
        (rule(named("r", CSS="a")), "has no <Field>"),
        (rule(named("r", field("n", "b", Type="Edge"), CSS="a")), "no edge can use it"),
        (rule(named("r", field("n", "b"), field("n", "i"), CSS="a")), "already on line"),
        (rule(field("r", "b"), named("r", field("n", "b"), CSS="a")), "already on line"),
        (rule(each("a", named("r", field("n", "b"), XPath="//p"))), "starts from the page's root"),
        (rule(named("r", field("n", "b"), JSON="a")), "records are JSON"),
        (rule(each("a", tag("Within", CSS="p"), field("n", "b"))), "move it up"),
        (rule(field("n", Item="Product")), "names no property"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(ScriptError, match=message):
        read(text, "")


ROWS = "<table><tr><td>Emma<tr><td>Kim</table>"


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (f"<!-- ad --><div><!-- {ROWS} --></div>", [{"XPath": "//comment()"}]),
        (f"<code><!-- {ROWS} --></code>", [{"CSS": "code"}]),
        (f"<script type=text/html>{ROWS}</script>", [{"CSS": "script"}]),
        (f'<iframe srcdoc="{html.escape(ROWS)}"></iframe>', [{"CSS": "iframe::attr(srcdoc)"}]),
        (f"<rss><text><![CDATA[{ROWS}]]></text></rss>", [{"CSS": "text"}]),
        (f"<feed><text>{html.escape(ROWS)}</text></feed>", [{"CSS": "text"}]),
        (json.dumps({"d": json.dumps({"rows": ROWS})}), [{"JSON": "d"}, {"JSON": "rows"}]),
        (f"<script>S = {{rows: '{ROWS}'}}</script>", [{"CSS": "script", "JSON": "rows"}]),
    ],
)
def test_a_document_inside_a_value(body, steps):
    within = [tag("Within", **step) for step in steps]
    titles = [{"title": "Emma"}, {"title": "Kim"}]
    assert read(rule(*within, each("tr", field("title", "td"))), body) == titles
    assert read(rule(named("all", *within, field("title", "td"), CSS="tr")), body) == [{"all": titles}]
    assert read(rule(tag("Field", *within, Name="title", CSS="td")), body) == titles[:1]


def test_each_record_has_its_own_inner_document():
    feed = "".join(f"<item><text><![CDATA[<img src='/{n}.jpg'>]]></text></item>" for n in "ab")
    text = rule(each("item", tag("Field", tag("Within", CSS="text"), Name="v", CSS="img::attr(src)")))
    assert read(text, f"<rss>{feed}</rss>") == [{"v": f"http://shop.test/{n}.jpg"} for n in "ab"]


def test_an_objects_keys_are_a_column():
    text = rule(
        tag("Records", field("code", JSON="key"), field("rate", JSON="value.rate"), JSON="entries(rates)")
    )
    assert read(text, '{"rates": {"EUR": {"rate": 2}}}') == [{"code": "EUR", "rate": 2}]
    assert read(text, '{"rates": []}') == read(text, '{"other": 1}') == []
    assert value('{"a": {"x": 1, "y": 2}}', JSON="entries(a)[*].key") == ["x", "y"]


def test_the_map_shows_what_a_column_holds():
    reviews = named("reviews", field("by", "b"), named("replies", field("text", "i"), CSS="i"), CSS="p")
    text = script(start("/", "book"), node("book", rule(field("title", "h1"), reviews)))
    assert map_tree(read_script(Source("s.xml", text), Diagnostics()))[0].endswith(
        "[title, reviews [by, replies [text]]]"
    )
