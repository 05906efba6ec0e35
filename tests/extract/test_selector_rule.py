import pytest

from tests.support.scripts import each, field, rule
from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import ReadOptions, SourceLocation, TagFilter
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import submit


def loaded(*parts):
    return load_rule(Source("rule.xml", rule(*parts)))


def page(body, content_type="text/html"):
    return Page("http://shop.test/a/b", body if isinstance(body, bytes) else body.encode(), content_type)


def read(body, *parts, content_type="text/html", **options):
    return [found.values for found in loaded(*parts).read(page(body, content_type), ReadOptions(**options))]


@pytest.mark.parametrize(
    ("html", "selector", "expected"),
    [
        ("<p> A&amp;B&nbsp;\n<b>c</b>d<!--x--><script>y</script><style>z</style>", {"CSS": "p"}, "A&B cd"),
        ("<div>a<br>b<p>c</p>d<table><tr><td>e<td>f</table></div>", {"CSS": "div"}, "a b c d e f"),
        ("<p>\n<b>x</b> y <i>z</i>w", {"CSS": "p::text"}, "y"),
        ("<p>\n<b>x</b> y", {"CSS": "p ::text"}, "x"),
        ("<p>\n<b>x</b> y", {"XPath": "//p/text()"}, "y"),
        ("<script type=application/ld+json>{}</script>", {"CSS": "script"}, "{}"),
        ("<a>1</a><a href=' ../c?q=é#f '>2</a>", {"CSS": "a::attr(href)"}, "http://shop.test/c?q=%C3%A9#f"),
        ("<base href=/z/><img src=i.png>", {"XPath": "//img/@src"}, "http://shop.test/z/i.png"),
        ("<i title=t></i><a href=x></a>", {"CSS": "a::attr(href), i::attr(title)"}, "t"),
        ("<table><tr><td>a</table>", {"CSS": "table > tbody > tr > td"}, "a"),
        ("<tr><td>a<td>b", {"CSS": "td + td"}, "b"),
        ("<template><p>draft</template><p>real", {"CSS": "p"}, "real"),
        ("<dt>ISBN<dd>1<dt>Year<dd>2", {"CSS": "dt:contains('Year') + dd"}, "2"),
        ("<p>a<p>b", {"XPath": "count(//p)"}, 2),
        ("<p>a<p><p>b", {"CSS": "p", "Many": "true"}, ["a", "b"]),
        ("<p>Only 12 left", {"CSS": "p", "Regex": r"(\d+) left"}, "12"),
        ("<p>a <a href=x>b</a>", {"CSS": "p", "TagFilter": "KeepLink"}, "a http://shop.test/a/x b"),
        ("<p>a <b>b</b>", {"CSS": "p", "TagFilter": "KeepAll"}, "<p>a <b>b</b></p>"),
    ],
)
def test_values(html, selector, expected):
    assert read(html, field("v", **selector)) == [(expected,)]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({"CSS": "div::attr(id)"}, "r"),
        ({"CSS": "div > p b"}, "in"),
        ({"CSS": "> b"}, "child"),
        ({"CSS": "section b"}, None),
        ({"CSS": "+ i"}, "after"),
        ({"CSS": "div + i::text"}, "after"),
        ({"CSS": "p + b"}, "child"),
        ({"CSS": "+ b"}, None),
        ({"XPath": "ancestor::section/h1"}, "above"),
    ],
)
def test_a_field_selects_from_its_record(selector, expected):
    html = "<section><h1>above</h1><div id=r><p><b>in</b></p><b>child</b></div><i>after</i></section>"
    assert read(html, each("#r", field("v", **selector), field("other", "p"))) == [(expected, "in")]


def test_a_missing_value_shifts_nothing_and_a_record_of_nulls_does_not_count():
    fields = each("li", field("a", "b"), field("tags", "i", Many="true"))
    html = "<h1>H</h1><li><i>1</i><li><b> </b><li><b>2</b>"
    assert read(html, field("h", "h1"), fields) == [("H", None, ["1"]), ("H", "2", [])]


def test_a_tag_filter_on_the_field_wins_over_the_schemas():
    filters = dict.fromkeys("ab", TagFilter.KEEP_ALL)
    assert read("<p>x", field("a", "p"), field("b", "p", TagFilter="NoTag"), tag_filters=filters) == [
        ("<p>x</p>", "x")
    ]


@pytest.mark.parametrize(
    ("html", "href"),
    [
        ("<a class=v href=n><img></a>", "n"),
        ("<li class=v><a href=n>Next</a>", "n"),
        ("<a href=n><b class=v>Next</b></a>", "n"),
        ("<p class=v> /n?p=2 ", "/n?p=2"),
        ("<span class=v>Next</span>", None),
        ("<a class=v>1/2</a>", None),
        ("<p class=v>N/A", None),
        ("<a class=v href=#>Next</a>", None),
    ],
)
def test_where_a_value_leads(html, href):
    ((link,),) = read(html, field("v", ".v"), link_fields=frozenset("v"))
    assert (link.target and link.target.href) == href


@pytest.mark.parametrize(
    ("picked", "query"), [("form", "h=1&s=2&go=3"), ("[name=h]", "h=1&s=2"), ("select", "h=1&s=2")]
)
def test_a_control_that_is_no_button_submits_its_form_by_none(picked, query):
    html = "<form><input type=hidden name=h value=1><select name=s><option>2</select><button name=go value=3>"
    ((link,),) = read(html, field("v", picked), link_fields=frozenset("v"))
    assert submit(link.target).url.partition("?")[2] == query


def test_it_says_where_each_value_came_from():
    parts = field("h", XPath="//h1/text()"), each("li", field("u", "a::attr(href)"), field("x", "i"))
    (found,) = loaded(*parts).read(page("<h1>H</h1><li>\n  <a href=x>"), ReadOptions(with_locations=True))
    assert found.locations == (
        SourceLocation("/html/body/h1/text()", 1, 0),
        SourceLocation("/html/body/li/a/@href", 2, 2),
        None,
    )


def test_xml_is_read_as_xml():
    feed = '<feed xmlns="urn:a" xmlns:dc="urn:b"><Entry><link>u</link><dc:by><![CDATA[<é>]]></dc:by></Entry></feed>'
    body = f'<?xml version="1.0" encoding="ISO-8859-1"?>{feed}'.encode("latin-1")
    records = f'<Records XPath="//Entry">{field("link", "link")}{field("by", XPath="dc:by/text()")}</Records>'
    assert read(body, records, content_type="application/atom+xml") == [("u", "<é>")]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<p>許".encode("big5"), "text/html; charset=Big5"),
        ("<meta charset=big5><p>許".encode("big5"), "text/html; charset=nonsense"),
        ("<p>許".encode("utf-16"), "text/html; charset=big5"),
        ("<p>許".encode(), ""),
    ],
)
def test_charsets(body, content_type):
    assert read(body, field("v", "p"), content_type=content_type) == [("許",)]


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [("<a><b></a>", "text/xml", "XML is malformed"), ("<div>" * 600 + "<p>x", "text/html", "512 deep")],
    ids=["malformed", "deep"],
)
def test_a_page_that_would_be_misread_is_refused(body, content_type, cause):
    with pytest.raises(PageError, match=cause):
        read(body, field("v", "p"), content_type=content_type)


def read_together(html, *rules):
    return [record.values for record in RuleSet(tuple(map(loaded, rules))).read(page(html), ReadOptions())]


def test_rules_with_the_same_fields_are_appended_and_others_joined():
    first, swapped = field("a", "b") + field("c", "i"), field("c", "b") + field("a", "i")
    html = "<b>1</b><i>2</i><p>x<p>y"
    assert read_together(html, first, swapped, each("p", field("p", "p")), field("none", "q")) == [
        (*pair, p, None) for pair in ("12", "21") for p in "xy"
    ]
    assert read_together(html, field("a", "q"), field("b", "q")) == []
    assert read_together(html) == [()]


def test_rules_may_not_multiply_past_the_limit():
    with pytest.raises(
        PageError, match=f"101 × 101 × 101 records; one page may give {limits.PAGE_RECORDS:,}"
    ):
        read_together("<p>x" * 101, *(each("p", field(name, "p")) for name in "abc"))


def test_html_inside_xml_and_xhtml():
    assert read(
        "<r><d><![CDATA[<html>]]></d><link>u</link></r>", field("v", "link"), content_type="text/xml"
    ) == [("u",)]
    assert read(
        '<html><script src="x"/><p>a<br/>b</p></html>', field("v", "p"), content_type="application/xhtml+xml"
    ) == [("a b",)]
