import json

import pytest

from tests.support.scripts import each, field, rule, tag
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.page import Page


def read(body, *parts, content_type="text/html", headers=None, **attributes):
    page = Page(
        "http://shop.test/a?p=1",
        (body if isinstance(body, str) else json.dumps(body)).encode(),
        content_type,
        None,
        headers or {},
    )
    rule_set = RuleSet((load_rule(Source("rule.xml", rule(*parts, **attributes))),))
    return [record.values for record in rule_set.read(page, ReadOptions())]


def test_json_values_keep_their_types_and_false_keeps_a_record():
    data = {"shop": "S", "items": [{"a": {"b": 1.5}, "t": ["x", None]}, {"a": {"b": False}}, {}]}
    records = tag(
        "Records",
        field("b", JSON="a.b"),
        field("t", JSON="t", Many="true"),
        field("n", JSON="length(t)"),
        JSON="items",
    )
    assert read(data, field("shop", JSON="shop"), records) == [("S", 1.5, ["x"], 2), ("S", False, [], None)]


def test_json_that_no_feed_could_hold_is_tamed():
    assert read('{"a": [NaN, 1e999, "\\ud83d!", "\\ud83d\\ude00"]}', field("a", JSON="a")) == [
        ([None, None, "\ufffd!", "😀"],)
    ]


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        ('{"a": ', "application/json", "malformed"),
        ("[" * 100_000, "application/json", "too deep"),
        ("<h1>Sign in", "text/html", "not JSON"),
    ],
    ids=["cut", "deep", "login wall"],
)
def test_an_answer_that_is_not_json_is_no_empty_result(body, content_type, cause):
    with pytest.raises(PageError, match=cause):
        read(body, field("a", JSON="a"), content_type=content_type)


def test_json_inside_a_page():
    html = """<script type="application/ld+json">{oops</script><script type="application/ld+json">{"name": "N"}</script>
    <script>var a = {"x": 0}; window.STATE = {"items": [{"x": 1}, {"x": 2}]}; go();</script><li data-p='{"y": 3}'>"""
    name = field("name", "script[type$=json]", JSON="name")
    records = tag(
        "Records", field("x", JSON="x"), CSS="script:not([type])", After="window.STATE", JSON="items"
    )
    assert read(html, name, records) == [("N", 1), ("N", 2)]
    assert read(html, each("li", field("y", "li::attr(data-p)", JSON="y"))) == [(3,)]
    with pytest.raises(PageError, match="malformed"):
        read("<script>{oops</script>", field("a", "script", JSON="a"))


@pytest.mark.parametrize("body", [{"html": "<li><a href=b>x</a>"}, "<li><a href=b>x</a>"])
def test_html_inside_json(body):
    assert read(body, each("li", field("u", "a::attr(href)")), Within="html") == [("http://shop.test/b",)]


def test_the_address_and_headers_are_fields_that_make_no_record_count():
    headers = {"x-total": "7", "link": '</x?a=1,2>; title="a, b"; rel="prev", <?p=2>; rel="next last"'}
    fields = (
        field("url", Page="URL"),
        field("n", Header="X-Total", As="Number"),
        field("next", Header="Link", Rel="next"),
        field("t", "h1"),
    )
    assert read("<h1>T", *fields, headers=headers) == [
        ("http://shop.test/a?p=1", 7, "http://shop.test/a?p=2", "T")
    ]
    assert read("<p>redesigned", *fields, headers=headers) == []


SPANS = """<table><thead><tr><th rowspan=2>Shop<th colspan=2>Price<tr><th>New<th>Used</thead>
<tr><td rowspan=2><a href=s>A</a><td>1<td>2<tr><td colspan=2>3<tr><td rowspan=0>B<td>4<td><table><tr><td>5</table><tr><td>6</table>"""


def test_columns_follow_cells_that_span():
    fields = (
        field("shop", Column="shop"),
        field("new", Column=2),
        field("used", Column="Price Used"),
        field("a", "a", Column=1),
    )
    assert read(SPANS, each("body > table > * > tr", *fields)) == [
        ("A", "1", "2", "A"),
        ("A", "3", "3", "A"),
        ("B", "4", "5", None),
        ("B", "6", None, None),
    ]


def test_a_first_row_of_plain_cells_can_be_the_header():
    assert read("<table><tr><td>x<td>y<tr><td>1<td>2", each("tr", field("y", Column="Y"))) == [("2",)]


@pytest.mark.parametrize("price", ["$19<sup>99</sup>", "<s>20</s><b>15</b>", "<i>007</i>5"])
def test_digits_that_only_markup_divides_are_not_one_number(price):
    ((value,),) = read(f"<p>{price}", field("n", "p", As="Number"))
    assert "two elements" in str(value)


def test_markup_inside_a_number_is_harmless_where_a_mark_or_the_rule_says_how_to_read_it():
    assert read("<p>$19<sup>.99</sup>", field("n", "p", As="Number")) == [(19.99,)]
    assert read("<p>1<b>2</b>", field("n", XPath="string(//p)", As="Number")) == [(12,)]
    assert read("<p>1<b>2</b> at $5", field("n", "p", Regex=r"\$(.+)", As="Number")) == [(5,)]


@pytest.mark.parametrize(
    "before",
    [
        'var dataLayer = [{"n": 0}];',
        'var data = null; track([{"n": 0}]);',
        "var data = [];",
        "if (data) { go() }",
    ],
)
def test_after_finds_the_value_that_the_name_is_given(before):
    records = tag("Records", field("n", JSON="n"), CSS="script", After="data", JSON="@")
    assert read(f'<script>{before} data = [{{"n": 1}}]</script>', records) == [(1,)]


def test_a_malformed_piece_of_json_is_not_a_record_less():
    records = tag("Records", field("n", JSON="n"), CSS="script", JSON="@")
    good = """<script type="application/ld+json">/*<![CDATA[*/ {"n": 1} /*]]>*/</script>"""
    assert read(good + "<script>if (a) { b() }</script>", records) == [(1,)]
    with pytest.raises(PageError, match="malformed"):
        read(good + '<script type="application/ld+json">{"n": "a "b""}</script>', records)


def test_json_is_never_read_in_pythons_spelling():
    assert read({"a": [True, "x"]}, field("a", JSON="a", Regex="(.+)")) == [('[true, "x"]',)]
    with pytest.raises(PageError, match="gives JSON"):
        read({"html": {"a": "<li>x"}}, each("li", field("t", "li")), Within="html")


@pytest.mark.parametrize(
    "table",
    [
        "<tr><th>Name<th>2023<tr><td>a<td>1<tr><th>2023<th>Name<tr><td>2<td>b",
        "<tr><td colspan=2>Sales<tr><th>Name<th>2023<tr><td>a<td>1<tr><td>b<td>2",
        "<tr><td><th>Name ▲<th>2023[a]<tr><th>x<td>a<td>1<tr><th>y<td>b<td>2",
        "<tr><th>Name<th>2023<tr><th>a<th>1<tr><td>b<td>2",
        "<tr><td>Name<td>2023<tr><td>a<td>1<tr><td>b<td>2",
    ],
    ids=["headings again", "a title", "a corner and marks", "a bold first record", "no header markup"],
)
def test_columns_are_found_under_headings_as_tables_print_them(table):
    records = each("tr", field("name", Column="Name"), field("sales", Column="2023"))
    assert read(f"<table>{table}</table>", records) == [("a", "1"), ("b", "2")]


def test_a_heading_over_two_values_does_not_pick_one():
    with pytest.raises(PageError, match="stands over 2 columns"):
        read("<table><tr><th colspan=2>Price<tr><td>1<td>2</table>", each("tr", field("p", Column="Price")))
