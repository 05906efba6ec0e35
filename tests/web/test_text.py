"""Text is what a reader sees: what must be left out, and what must stay."""

import random

import pytest

from tests.support.rules import read, value
from tests.support.scripts import each, field, rule
from wndl_scrapy.web.picture import srcset_candidates
from wndl_scrapy.web.text import collapse

EYE, EAR = '<span aria-hidden="true">{}</span>', '<span class="sr-only">{}</span>'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<span style="display:none">Hale, Ann</span>Ann Hale', "Ann Hale"),
        ('a<span style="color: red; DISPLAY : None !important; display: inline">x</span>b', "ab"),
        ('a<i style="visibility:hidden">x</i>b<i hidden>x</i>c<i data-wndl-hidden="display">x</i>', "abc"),
        ('<i hidden id="key">x</i>a<a href="#top"></a>', "a"),
        ('a<div class="modal" id="m" hidden>x</div><a data-bs-target="#m"></a>', "a"),
        ('a<div class="table" hidden>x</div>', "a"),
        ("<i hidden>x</i>", None),
        ("<ruby>本<rp>(</rp><rt>ほん</rt><rp>)</rp></ruby>を<dialog>x</dialog>", "本を"),
        (EYE.format("Cook") + EAR.format("Cook"), "Cook"),
        (EYE.format("Cook") + EAR.format("Cook, verified"), "Cook"),
        (EAR.format("$12.99") + EYE.format("$12<sup>99</sup>"), "$12.99"),
        (EAR.format("Head cook") + EYE.format("Head…"), "Head cook"),
        (EYE.format("Jan") + EAR.format("January"), "January"),
        ("Cook " + EAR.format("cook"), "Cook"),
        ("AB\u200b12\u00ad3\ufeff \u200e4\u200d5\u200c", "AB123 45"),
        ("\u200b", None),
    ],
)
def test_what_no_reader_sees_is_left_out(html, text):
    assert value(f"<h1>Shop</h1><article>{html}</article>", CSS="article") == text


@pytest.mark.parametrize(
    "html",
    [
        '<div role="tabpanel" hidden>b</div>',
        '<div class="tab-pane" style="display:none">b</div>',
        '<div class="accordion-item"><div hidden>b</div></div>',
        '<div class="accordionBody" data-wndl-hidden="display">b</div>',
        '<button aria-controls="p"></button><div id="p" hidden>b</div>',
        '<a href="#p"></a><div id="p" style="display: none">b</div>',
        '<span id="more" style="display:none">b</span>',
        '<div hidden="until-found">b</div>',
        "<details><p>b</p></details>",
        '<div hidden id="S:1">b</div>',
        '<i hidden style="display:block">b</i>',
        '<i style="display:none; display:inline">b</i>',
        '<i style="--display:none; overflow:hidden">b</i>',
        '<i class="hidden md:block">b</i>',
        EYE.format("b"),
        EYE.format("") + EAR.format("b"),
    ],
)
def test_what_a_reader_can_open_or_only_hear_stays(html):
    assert value(f"<article>a {html}</article>", CSS="article") == "a b"


@pytest.mark.parametrize(
    "html", ['<body style="display:none"><p>All of it', "<i>…</i><div hidden><p>All of it</p></div>"]
)
def test_a_page_that_is_hidden_until_a_script_runs_is_read(html):
    assert value(html, CSS="html").endswith("All of it")


@pytest.mark.parametrize(
    "text", ["می\u200cخواهم", "क्\u200dष", "അവന്\u200d", "👩\u200d🔬", "❤\ufe0f\u200d🔥", "שלום\u200f!"]
)
def test_joiners_that_matter_stay(text):
    assert collapse(text) == text


LINKED = '<link rel="stylesheet" href="/site.css">'


def styled(css):
    return f"<style>{css}</style>"


@pytest.mark.parametrize(
    ("head", "attributes"),
    [
        (LINKED, 'class="d-none"'),
        (LINKED, 'class="sortkey"'),
        (LINKED, 'class="hidden d-md-none"'),
        (styled(".k{display:none}"), 'class="a k"'),
        (styled(".k{display:none} .k b, nav .a{display:block}"), 'class="a k"'),
        (styled("article i{display:none} .menu i{display:block}"), ""),
        (styled(".tooltip{display:none} article:hover .tooltip{display:block}"), 'class="tooltip"'),
        (styled(".k{display:none}") + '<style media="print">.k{display:block}</style>', 'class="k"'),
        (styled("/* } */ i{display:inline} b, :is(p, article) > #k { display: NONE !important }"), 'id="k"'),
        (styled("article [data-k='a, b']{display:none} i::nonsense{display:none}"), 'data-k="a, b"'),
        (styled(r".is\:k{display:none} .other{display:block}"), 'class="is:k"'),
    ],
)
def test_what_a_style_sheet_hides_is_left_out(head, attributes):
    assert value(f"{head}<article>a<i {attributes}>x</i>b</article>", CSS="article") == "ab"


@pytest.mark.parametrize(
    ("head", "attributes"),
    [
        ("", 'class="hidden"'),
        (LINKED, 'class="hidden md:block"'),
        (LINKED, 'class="d-none d-lg-flex"'),
        (LINKED, 'class="hidden" style="display:inline"'),
        (LINKED, 'class="hidden read-more"'),
        (f'<html data-wndl-hidden="done">{LINKED}', 'class="hidden"'),
        (styled(".k{display:none} @media (min-width:40em){.k{display:inline}}"), 'class="k"'),
        (styled(".k{display:none} .k.on{display:inline}"), 'class="k on"'),
        (styled("@media print{.k{display:none}}"), 'class="k"'),
        (styled(".k::after{display:none} nav .k{display:none} .k:hover{display:none}"), 'class="k"'),
        (styled(".k{display:none} .on.k{display:inline}"), 'class="k"'),
        (styled("article .k{display:none} .open .k{display:inline}"), 'class="k"'),
        (styled("article i{display:none} article.open > i{display:inline}"), ""),
        (styled(".k{display:none} input:checked ~ .k{display:inline}"), 'class="k"'),
        (styled(".k{display:none} .k:target{display:inline}"), 'class="k"'),
        (styled(".k{display:none} article:hover .k{display:inline}"), 'class="k"'),
        (styled("article:not(.open) .k{display:none}"), 'class="k"'),
        (
            styled(".k{display:none}") + '<style media="(min-width:40em)">.k{display:inline}</style>',
            "class=k",
        ),
        (styled(".k{display:none}") + f"<noscript>{styled('.k{display:inline}')}</noscript>", 'class="k"'),
        (styled(".moretext{display:none}"), 'class="moretext"'),
        (LINKED, 'class="hidden full-text"'),
        (styled("[v-cloak]{display:none}"), "v-cloak"),
        ('<style media="print">.k{display:none}</style>', 'class="k"'),
        (f"<noscript>{styled('.k{display:none}')}</noscript>", 'class="k"'),
    ],
)
def test_what_a_style_sheet_may_show_stays(head, attributes):
    assert value(f"{head}<article>a<i {attributes}>x</i>b</article>", CSS="article") == "axb"


def test_a_cell_that_a_style_sheet_hides_is_no_column():
    html = styled(".k{display:none}") + "<table><tr><th>Name<th>Age<tr><td class=k>7<td>Ann<td>30</table>"
    assert read(rule(each("tr", field("age", Column="Age"))), html) == [{"age": "30"}]


def test_a_selector_that_names_a_hidden_element_reads_it():
    assert value("<p><span hidden>key<i hidden>x</i></span>a", CSS="span") == "key"


def test_hidden_means_nothing_in_xml():
    assert value("<?xml version='1.0'?><a>b <c hidden='no'>c</c></a>", "text/xml", CSS="a") == "b c"


def test_markup_lacks_the_browsers_mark():
    assert value('<p><i data-wndl-hidden="display">x</i>', CSS="p", TagFilter="KeepAll") == "<p><i>x</i></p>"


def scrambled(address):
    return bytes([7, *(byte ^ 7 for byte in address.encode())]).hex()


def test_a_scrambled_address_is_restored():
    code = scrambled("zoë<b>@shop.test")
    html = f'<a href="/cdn-cgi/l/email-protection#{code}"><span data-cfemail="{code}">[email&#160;protected]</span></a>'
    assert value(html, CSS="a") == "zoë<b>@shop.test"
    assert value(html, CSS="a::attr(href)").startswith("mailto:zo")
    assert value(html.replace(code, "zz"), CSS="a") is None


@pytest.mark.parametrize("quote", ['"', "'"])
def test_a_hidden_input_stays_in_its_row(quote):
    control = f"<input value=7 type={quote}hidden{quote}>"
    html = f"<p>It’s here<script>{control}</script><table><tr>{control}<td>a</table>"
    assert value(html, CSS="tr > input::attr(value)") == "7"
    assert value(html, CSS="script") == control


@pytest.mark.parametrize(
    ("html", "selector"),
    [
        ('<img src="data:image/gif;base64,R0" data-src="a.jpg">', "img::attr(src)"),
        ('<img src="/i/blank.gif" data-original="a.jpg">', "img::attr(src)"),
        ('<img src="tiny.jpg" class="lazyload" data-src="a.jpg">', "img::attr(src)"),
        ('<img src="logo.png" data-src="a.jpg"><img src="logo.png" data-src="b.jpg">', "img::attr(src)"),
        ('<img data-lazy-src="a.jpg">', "img::attr(src)"),
        ('<img src="/i/no-image.png" data-original="a.jpg">', "img::attr(src)"),
        ('<img src="/i/ph.svg" data-src="a.jpg">', "img::attr(src)"),
        ('<img src="1.gif" data-srcset="s.jpg, a.jpg 2x">', "img::attr(src)"),
        ('<img src="data:," data-id="7" data-hi-res="a.jpg">', "img::attr(src)"),
        ('<img src="a.jpg" data-zoom="zoom.jpg" data-srcset="b.jpg 2x">', "img::attr(src)"),
        ('<img srcset="s.jpg 100w, a.jpg 900w,m.jpg 400w">', "img::attr(src)"),
        ('<picture><source data-srcset="s.jpg, a.jpg 2x"><img src=""></picture>', "img::attr(src)"),
        ('<img src="data:,"><noscript><img src="a.jpg"></noscript>', "img::attr(src)"),
        ('<img src="a.jpg" data-src="zoom.jpg" srcset="b.jpg 2x">', "img::attr(src)"),
        ('<img src="s.jpg" srcset="s.jpg 1x, a.jpg 2x">', "img::attr(srcset)"),
        ('<img data-src=" a.jpg">', "img::attr(data-src)"),
        ('<div data-src="a.jpg">', "div::attr(data-src)"),
    ],
)
def test_a_picture_has_one_real_address(html, selector):
    assert value(html, CSS=selector) == "http://shop.test/a.jpg"


def test_what_only_resembles_a_picture_is_left_alone():
    star = '<img src="star-grey.png" data-hover="star.png">'
    assert value(star, CSS="img::attr(src)") == "http://shop.test/star-grey.png"
    assert value('<b data-original="19.99">', CSS="b::attr(data-original)") == "19.99"
    assert value('<img src="data:image/png;base64,iV">', CSS="img::attr(src)") == "data:image/png;base64,iV"


def test_a_regex_chooses_in_a_srcset():
    html = '<img srcset="s.jpg 1x, a.jpg 2x">'
    assert value(html, CSS="img::attr(srcset)", Regex=r"(\S+) 1x") == "http://shop.test/s.jpg"


def test_a_pictures_copy_in_noscript_is_not_listed():
    html = (
        '<img data-src="a.jpg"><noscript><img src="a.jpg"></noscript><noscript><img src="b.jpg"></noscript>'
    )
    assert value(html, CSS="img::attr(src)", Many="true") == [
        "http://shop.test/a.jpg",
        "http://shop.test/b.jpg",
    ]


def test_any_srcset_is_read_back():
    chance = random.Random(1)
    for _ in range(300):
        addresses = ["a" + "".join(chance.choices("b,/_.", k=chance.randrange(6))) + "c" for _ in range(4)]
        candidates = [(address, chance.choice(["", "1.5x", "300w"])) for address in addresses]
        written = [
            f"{a} {size}{chance.choice([',', ', ', ' ,'])}" if size else f"{a}, " for a, size in candidates
        ]
        assert srcset_candidates("".join(written).rstrip(", ")) == candidates


def column(name, *rows):
    html = "<table>" + "".join(f"<tr>{row}" for row in rows)
    return [record["v"] for record in read(rule(each("tr", field("v", Column=name))), html)]


@pytest.mark.parametrize(
    ("name", "rows", "values"),
    [
        ("B", ["<th>A<th>B", "<td hidden>9<td>1<td>2"], ["2"]),
        ("2", ["<th hidden>Id<th>A<th>B", "<td hidden>9<td>1<td>2"], ["2"]),
        ("Id", ["<th hidden>Id<th>A<th>B", "<td hidden>9<td>1<td>2"], ["9"]),
        ("B", ["<th>A<th>B", "<td rowspan=2>1<td>2", "<td hidden>1<td>3"], ["2", "3"]),
        ("B", ["<th>A<th>B", "<td hidden>1<td>2", "<td style='visibility:hidden'>1<td>3"], ["2", "3"]),
        ("B", ["<th hidden>A<th hidden>B", "<td>1<td>2"], ["2"]),
        (
            "B",
            ["<th>A<th colspan=3>B", "<td>a<td>$<td>5<td>", "<td>b<td><td>(6<td>)", "<td>c<td><td>7<td>"],
            ["$5", "(6)", "7"],
        ),
        (
            "B",
            ["<th>A<th>B<th>", "<td>a<td>€<td>5", "<td>b<td>6<td>%", "<td>c<td>7<td>buy"],
            ["€5", "6%", "7"],
        ),
        ("B", ["<th>A<th>B<th>C", "<td>a<td>€<td>5"], ["€"]),
    ],
)
def test_hidden_cells_and_signs_shift_no_column(name, rows, values):
    assert column(name, *rows) == values
