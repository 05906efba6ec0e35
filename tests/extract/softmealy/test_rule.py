import pytest

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import ReadOptions, SourceLocation, TagFilter
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.charset import UTF8
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link

NEWS_RULE = """
    R(GB,RB):Big5(_)Punc(_)Html(_);
    L(GB,RB)::;
    R(RB,story)::;
    L(RB,story):Ptag(<b>);
    R(story,@story):Html(_);
    L(story,@story)::;
    R(@story,url):Ptag(<a>);
    L(@story,url)::;
    R(url,RE):Ptag(<img>);
    L(url,RE)::;
    R(RE,GE):Ttag(</a>)Ttag(</font>)Ptag(<!--end of
    the 新聞 list--->)Ptag(<!Zone_2>);
    L(RE,GE)::;
"""
NEWS = """<b>Menu</b> <a href=/home><img></a> 今日要聞：<hr>
<font><b>颱風來了</b> 全文 <a href="/n/1"><img src=go.gif></a></font>
<font><b>股市上漲</b><a href="/n/2"><img src=go.gif></a></font>
<!--end of the 新聞 list---> <!Zone_2>
<b>Advert</b><a href=/ad><img></a>"""
CELL = "R(GB,RB)::; L(RB,cell):Ptag(<td>); R(cell,RE):Ttag(</td>);"


def read(rule, text, encoding="utf-8", **options):
    page = Page("http://site.example/a/", text.encode(encoding), f"text/html; charset={encoding}")
    return load_rule(Source("rule", rule)).read(page, ReadOptions(**options))


def values(rule, text, **options):
    return [found.values for found in read(rule, text, **options)]


def link_value(text, rule=CELL):
    ((value,),) = values(rule, text, link_fields=frozenset({"cell"}))
    return value


@pytest.mark.parametrize("encoding", ["utf-8", "big5"])
def test_a_rule_in_the_form_of_the_thesis_skips_the_head_repeats_and_stops(encoding):
    assert values(NEWS_RULE, NEWS, encoding=encoding) == [
        ("颱風來了", "http://site.example/n/1"),
        ("股市上漲", "http://site.example/n/2"),
    ]


def test_a_record_that_the_page_cuts_short_is_dropped():
    assert values(NEWS_RULE, NEWS[: NEWS.index('<a href="/n/2"')]) == [
        ("颱風來了", "http://site.example/n/1")
    ]


@pytest.mark.parametrize(
    ("tag_filter", "value"),
    [
        (None, "A & http://site.example/a/x B C"),
        (TagFilter.NO_TAG, "A & B C"),
        (TagFilter.KEEP_ALL, "A &amp; <a href=x>B</a><br>C<script>a<b</script>"),
    ],
)
def test_tag_filters(tag_filter, value):
    page = "<td> A &amp; <a href=x>B</a><br>C<script>a<b</script> </td>"
    assert values(CELL, page, tag_filters={"cell": tag_filter} if tag_filter else {}) == [(value,)]


def test_a_filter_in_the_rule_wins_over_the_schemas():
    filters = {"cell": TagFilter.KEEP_ALL}
    assert values(f"Field(cell):NoTag; {CELL}", "<td><i>A</i></td>", tag_filters=filters) == [("A",)]


def test_one_tag_gives_several_attributes():
    rule = """Field(src):Attr(src); Field(alt):Attr(ALT);
        R(GB,RB)::; L(RB,src):Ptag(<p>); R(src,alt)::; R(alt,RE)::;"""
    assert values(rule, "<p> <img alt=One src=1.png><p><img src=2.png>") == [
        ("http://site.example/a/1.png", "One"),
        ("http://site.example/a/2.png", None),
    ]


def test_an_empty_cell_shifts_nothing():
    rule = """R(GB,RB)::; L(RB,a):Ptag(<tr>)Ptag(<td>); R(a,@a):Block(_);
        L(@a,b):Ptag(<td>); R(b,RE):Block(_);"""
    assert values(rule, "<tr><td><td>1<tr><td> <td> <tr><td>2<td></table>") == [(None, "1"), ("2", None)]


def test_required_drops_a_record():
    rule = """Field(b):Required; L(GB,RB):NL(_); L(@,RB):NL(_);
        R(RB,a):Word(_); L(a,@a):Word(_); L(@a,b):Spc(_); L(b,@b):Num(_);"""
    assert values(rule, "Heading\nx 1\ny 2") == [("1", "x"), ("2", "y")]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("<a>", "123"),
        ("<a rel>", "12"),
        ("<a rel=next>", "1"),
        ('<a class="y x">', "2"),
        ("<A HREF^='/p/'>", "13"),
    ],
)
def test_attribute_tests(pattern, found):
    page = '<a rel=next href=/p/1 class=x>1</a><a rel class="x z y" href=/q>2</a><a href=/p/3>3</a>'
    rule = f"R(GB,RB)::; L(RB,n):Ptag({pattern}); R(n,RE):Html(_);"
    assert "".join(n for (n,) in values(rule, page)) == found


def test_moves_that_pass_no_token_cannot_stand_still():
    rule = "R(GB,RB)::; R(RB,@a)::; R(@a,@b)::; R(@b,n):Num(_); R(@b,@a)::; L(n,RE):Num(_);"
    assert values(rule, "x,y,1,z") == [("1",)]


@pytest.mark.parametrize(
    ("text", "href"),
    [
        ("<td><a name=top></a><a href='p?x=1&amp;y=2'>Next</a></td>", "p?x=1&y=2"),
        ("<td><iframe src=inner></iframe></td>", "inner"),
        ("<td> /page/2 </td>", "/page/2"),
    ],
)
def test_a_target_is_a_link_or_an_address(text, href):
    assert link_value(text).target == read_link(href)


def read_link(href):
    return Link(href, "http://site.example/a/", UTF8)


def test_a_target_is_the_link_around_its_text():
    rule = "R(GB,RB)::; L(RB,cell):Ptag(<b>); R(cell,RE):Html(_);"
    assert link_value("<a href=2><b>Next</b></a>", rule).target == read_link("2")
    assert link_value("<a href=1>Back</a><b>Next</b>", rule).target is None


def test_a_target_is_a_whole_form():
    rule = "R(GB,RB)::; R(RB,cell):Ptag(<form method=post>); L(cell,RE):Ptag(<form>);"
    page = "<form><input name=a></form>&nbsp;<table><form method=post action=go><tr><td><input name=q value=1></form>"
    form = link_value(page, rule).target
    assert (form.action, [(control.name, control.values) for control in form.controls]) == (
        "go",
        [("q", ("1",))],
    )


def test_a_target_is_a_button_of_its_form():
    form = link_value(
        "<form action=go><td><input type=hidden name=p value=2><input type=submit name=on></td></form>"
    ).target
    assert (form.action, form.button.name) == ("go", "on")


def test_locations():
    rule = "R(GB,RB)::; L(RB,a):Ptag(<b>); R(a,@a):Html(_); L(@a,b):Ptag(<i>); R(b,RE):Html(_);"
    (found,) = read(rule, "<p>\n&lt;<b> x</b><i></i>", with_locations=True)
    assert found.locations == (SourceLocation(None, 2, 8), None)


def test_too_many_records_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "PAGE_RECORDS", 2)
    with pytest.raises(PageError, match="more than the 2 records"):
        values(CELL, "<td>1</td>" * 3)


PRICED = "R(GB,RB)::; L(RB,title):Ptag(<b>); R(title,@title):Ttag(</b>); L(@title,price):Punc($); R(price,RE):Punc(;);"


@pytest.mark.parametrize("before", ["", "<b>Tea</b> $4;"])
def test_a_record_that_the_page_cuts_off_fails_the_page(before):
    with pytest.raises(PageError, match="ends inside the record at line 2"):
        read(PRICED, f"{before}\n<b>Rye</b> $3")


@pytest.mark.parametrize("footer", ["<b>Contact</b> us", "<b>Contact", "<b>Prices</b> in $"])
def test_a_footer_that_begins_as_a_record_does_is_no_record(footer):
    assert values(PRICED, f"<b>Tea</b> $4; {footer}") == [("Tea", "4")]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('<span style="display:none">Hale, <b>Ann</b></span>Ann Hale', "Ann Hale"),
        ("Ann<div><p hidden>R &amp; D</div>Hale", "Ann Hale"),
        ('Ann<br hidden>Hale<input type="hidden" hidden>!', "Ann Hale!"),
        ('<i aria-hidden="true">Cook</i><i class="sr-only">Cook</i>', "Cook"),
        ("<span hidden>key</span>", "key"),
        ('Ann <span class="more" hidden>Hale</span>', "Ann Hale"),
    ],
)
def test_a_value_is_what_a_reader_sees(cell, text):
    assert values(CELL, f"<h1>Staff</h1><table><tr><td>{cell}</td></table>") == [(text,)]
