"""Pages of one record: what is learned from a page or two must hold on a third that differs."""

import pytest

from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, rule_of
from wndl_scrapy.web.page import Page


def page(html):
    return Page("https://shop.example/books/", html.encode())


def learned(*pairs):
    examples = [Example(f"page {n}", page(html), (values,)) for n, (html, values) in enumerate(pairs)]
    return learn_rule(examples, "selectors")


# Each: a template, two example values, a changed page, and the value that it holds.
CASES = {
    "the cell under a heading, though a column is gone": (
        "<table><thead><tr><th>Height<th>Weight<th>Age<tbody><tr><td>180<td>{}<td>30</table>",
        ["71", "82"],
        "<table><thead><tr><th>Weight<th>Age<tbody><tr><td>93<td>30</table>",
        "93",
    ),
    "the chosen option, wherever it stands": (
        "<select><option>Krone<option selected>{}<option>Yen</select>",
        ["Peso", "Rand"],
        "<select><option>Krone<option>Peso<option selected>Yen</select>",
        "Yen",
    ),
    "a heading, though it is no link": (
        "<h5>Menu</h5><div class=item><h5><a class=name href=/x>{}</a></h5></div>",
        ["Emma", "Kim"],
        "<h5>Menu</h5><div class=item><h5>Dracula</h5></div>",
        "Dracula",
    ),
    "a number with its sign and its multiplier": (
        "<p class=move>Change: {} today</p>",
        ["1.5", "22"],
        "<p class=move>Change: -1.2k today</p>",
        "-1.2k",
    ),
    "the cell after a label, though a row is added above it": (
        "<table><tr><th>Pages<td>90<tr><th>ISBN<td>{}<tr><th>Year<td>1990</table>",
        ["111-1", "222-2"],
        "<table><tr><th>Series<td>A<tr><th>Pages<td>90<tr><th>ISBN<td>333-3</table>",
        "333-3",
    ),
    "nothing, where the label is gone and another row has its place": (
        "<table><tr><th>Pages<td>90<tr><th>ISBN<td>{}</table>",
        ["111-1", "222-2"],
        "<table><tr><th>Pages<td>90<tr><th>Year<td>1990</table>",
        None,
    ),
    "a class, though a wrapper is added": (
        "<div><span>New</span><span class=cost>{}</span></div>",
        ["$5", "$6"],
        "<div><p><span class=cost>$7</span></p><span>Old</span></div>",
        "$7",
    ),
    "not a class that a build tool made": (
        "<p class=css-9zz1ab>Ad</p><section class=story><p class=css-1a2b3c>{}</p></section>",
        ["One tale", "Another tale"],
        "<p class=css-1a2b3c>Ad</p><section class=story><p class=css-7q8r9s>A third</p></section>",
        "A third",
    ),
    "the text after a bold label": (
        "<p><b>Binding:</b> cloth<br><b>Publisher:</b> {}<br><b>Year:</b> 1990</p>",
        ["Heron", "Otter Press"],
        "<p><b>Publisher:</b> Vole &amp; Sons<br><b>Year:</b> 1991</p>",
        "Vole & Sons",
    ),
    "a label in the same text": (
        "<ul><li>Open daily<li>Phone: {}<li>Fax: 555 0199</ul>",
        ["555 0100", "555 0111"],
        "<ul><li>Fax: 555 0198<li>Phone: (0) 555-0122</ul>",
        "(0) 555-0122",
    ),
    "a label with a no-break space and both quotes": (
        '<dl><dt>Size<dd>A4<dt>Editor\'s&nbsp;"pick":<dd>{}</dl>',
        ["yes", "never"],
        '<dl><dt>Editor\'s&nbsp;"pick":<dd>once<dt>Size<dd>A5</dl>',
        "once",
    ),
    "a number in a sentence": (
        "<p class=stock>In stock ({} available)</p>",
        ["22", "3"],
        "<p class=stock>In stock (1,200 available)</p>",
        "1,200",
    ),
    "words before a mark, however many": (
        "<h1>{} - a novel</h1>",
        ["Emma", "Kim"],
        "<h1>The Well-Beloved - a novel</h1>",
        "The Well-Beloved",
    ),
    "the heading, and not the trail that repeats it": (
        "<ul class=breadcrumb><li>Home<li class=here>{0}</ul><div class=main><h2>{0}</h2></div>",
        ["Emma", "Kim"],
        "<ul class=breadcrumb><li>Home<li class=here>The Well…</ul><div class=main><h2>The Well-Beloved</h2>",
        "The Well-Beloved",
    ),
    "a link, given as the page writes it": (
        "<a href=/>Home</a><a class=sample href={}>Read</a>",
        ["a.pdf", "../b.pdf"],
        "<a href=/>Home</a><a href=/help>Help</a><a class=sample href=c.pdf>Read</a>",
        "https://shop.example/books/c.pdf",
    ),
    "an attribute": (
        "<meta name=author content=Us><meta property=og:type content={}><p>Text",
        ["novel", "atlas"],
        "<meta property=og:type content=diary><p>Text",
        "diary",
    ),
    "a part of an attribute": (
        "<p class=lead>Hello</p><p class='stars {}'></p>",
        ["Three", "Five"],
        "<p class=lead>Hello</p><p class='stars One'></p>",
        "One",
    ),
    "Chinese, which has no spaces": (
        "<p>價格：300元</p><p>作者：{}著</p>",
        ["魯迅", "張愛玲"],
        "<p>作者：老舍著</p>",
        "老舍",
    ),
}


@pytest.mark.parametrize(("template", "values", "unseen", "wanted"), CASES.values(), ids=CASES)
def test_the_rule_finds(template, values, unseen, wanted):
    rule = learned(*((template.format(value), {"value": value}) for value in values))
    assert rows_of(rule_of(rule), page(unseen)) == ([{"value": wanted}] if wanted else []), rule


def test_a_null_keeps_a_neighbour_out():
    sale = "<h1>Emma</h1><div><span class=price>$5</span><span class='price was'>$9</span></div>"
    plain = "<h1>Kim</h1><div><span class=price>$6</span></div>"
    rule = learned((sale, {"price": "$5", "was": "$9"}), (plain, {"price": "$6", "was": None}))
    assert 'CSS="span.was"' in rule


def test_two_templates_give_alternatives():
    old, new = "<div><b>Ad</b><i class=maker>{}</i></div>", "<p><u>Ad</u><em id=brand>{}</em></p>"
    rule = rule_of(learned((old.format("Heron"), {"v": "Heron"}), (new.format("Otter"), {"v": "Otter"})))
    assert [rows_of(rule, page(html.format("Vole"))) for html in (old, new)] == [[{"v": "Vole"}]] * 2


def test_fields_that_are_equal_by_chance_get_a_place_each():
    html = "<p><span class=x1>{}</span><span class=x2>{}</span></p>"
    rule = learned((html.format("Oslo", "Oslo"), {"born": "Oslo", "lives": "Oslo"}))
    (row,) = rows_of(rule_of(rule), page(html.format("Rome", "Lima")))
    assert set(row.values()) == {"Rome", "Lima"}


def test_a_page_with_no_records_is_evidence():
    first = Example("a", page("<h1>Emma</h1><div id=item><p class=name>Emma</p></div>"), ({"v": "Emma"},))
    other = Example("b", page("<div id=item><p class=name>Kim</p></div>"), ())
    assert rows_of(rule_of(learn_rule([first])), other.page) == []
    assert rows_of(rule_of(learn_rule([first, other])), other.page) == [{"v": "Kim"}]


def test_a_table_of_facts_is_not_taken_for_a_list():
    html = "<h1>Emma</h1><table><tr><th>Pages<td>90<tr><th>Year<td>1815<tr><th>Weight<td>300</table>"
    assert "<Records" not in learned((html, {"pages": "90", "year": "1815"}))
