"""Pages of many records: a few are labelled, and the rule must find the rest and nothing else."""

import random
from html import escape

import pytest

from wndl_scrapy.learn import Example, learn_rule
from wndl_scrapy.learn.verify import rows_of, rule_of
from wndl_scrapy.web.page import Page

WORDS = ["amber", "birch", "Cedar", "O'Dell", "émber", "fjord", "<grove>", "R&D", "inlet", '"jetty"', "larch"]
MENU = "<ul class=menu><li><a href=/>Home</a><li><a href=/help>Help</a></ul><h1>Results</h1>"
FOOTER = "<p><a href=/terms>Terms</a> <b>$0</b> delivery</p>"


def page(html):
    return Page("https://shop.example/", html.encode())


def make_records(rng, count):
    """The second has no note, and the first has one."""
    return [
        {
            "title": f"{' '.join(rng.choices(WORDS, k=rng.randint(1, 4)))} {rng.choice(WORDS)}{'x' * n}",
            "price": f"${rng.randint(1, 60)}.{rng.choice(['00', '50'])}",
            "note": rng.choice(["Signed", "Rare copy"]) if n == 0 or (n > 1 and rng.random() < 0.5) else None,
        }
        for n in range(count)
    ]


# Each: the list's frame, a record, and its optional note.
LAYOUTS = {
    "cards": (
        "<div class=grid>{}</div>",
        "<div class='card {parity}' id=item-{n}>{note}<h3><a href=/b/{n}>{title}</a></h3><span>{price}</span></div>",
        "<span class=flag>{}</span>",
    ),
    "a table with a heading and a total in plain cells": (
        "<table><tr><td>Title<td>Note<td>Price{}<tr><td colspan=3>Prices include tax</table>",
        "<tr><td><a href=/b/{n}>{title}</a><td>{note}<td>{price}",
        "{}",
    ),
    "terms and definitions": (
        "<dl>{}</dl>",
        "<dt>{title}</dt><dd class=cost>{price}</dd>{note}",
        "<dd class=remark>{}</dd>",
    ),
    "two rows for each record": (
        "<table>{}</table>",
        "<tr class=head><td><a href=/b/{n}>{title}</a><tr><td>{note}<b>{price}</b>",
        "<i>{}</i>",
    ),
    "a run of inline elements": (
        "<div>{}</div>",
        "<a href=/b/{n}>{title}</a> {note} - <b>{price}</b><br>",
        "<i>{}</i>",
    ),
    "labels with no classes": (
        "<ol>{}</ol>",
        "<li><a href=/b/{n}>{title}</a><br>{note}<b>Price:</b> {price}</li>",
        "<b>Note:</b> {}<br>",
    ),
    "parts of one text": ("<ol>{}</ol>", "<li>{title} | {price}{note}</li>", " ({})"),
}


def render(layout, records):
    frame, record, note = layout
    parts = (
        record.format(
            n=n,
            parity=["odd", "even"][n % 2],
            title=escape(values["title"]),
            price=values["price"],
            note=note.format(values["note"]) if values["note"] else "",
        )
        for n, values in enumerate(records)
    )
    return page(MENU + frame.format("".join(parts)) + FOOTER)


def learned(html, *records, many=None):
    return learn_rule([Example("page", page(html), records)], "selectors", many=many)


def values(rule, html):
    return [tuple(row.values()) for row in rows_of(rule_of(rule), page(html))]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_few_records_give_all_of_another_page(layout, seed):
    rng = random.Random(seed)
    seen, unseen = make_records(rng, 9), make_records(rng, 14)[::-1]
    labelled = [*seen[:2], rng.choice(seen[2:])]
    rng.shuffle(labelled)
    rule = learn_rule([Example("page", render(layout, seen), tuple(labelled))], "selectors")
    assert rows_of(rule_of(rule), render(layout, unseen)) == unseen, rule


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_one_record_is_enough_to_see_a_list(layout):
    records = [{**record, "note": None} for record in make_records(random.Random(7), 8)]
    rule = learn_rule([Example("page", render(layout, records), (records[2],))], "selectors")
    found = rows_of(rule_of(rule), render(layout, records))
    assert [{**row, "note": None} for row in found] == records, rule


def test_the_rule_is_the_one_a_person_would_write():
    records = make_records(random.Random(0), 6)
    assert learn_rule([Example("page", render(LAYOUTS["cards"], records), tuple(records[:3]))]) == (
        "<ExtractRule>\n"
        '  <Records CSS="div.card">\n'
        '    <Field Name="title" CSS="h3"/>\n'
        '    <Field Name="price" CSS="h3 + span"/>\n'
        '    <Field Name="note" CSS="span.flag" Optional="true"/>\n'
        "  </Records>\n"
        "</ExtractRule>\n"
    )


def test_the_caller_can_say_whether_a_page_is_a_list():
    html = "<ul><li>Emma<li>Kim<li>Dracula</ul>"
    assert values(learned(html, {"t": "Kim"}, many=False), html) == [("Kim",)]
    assert len(values(learned(html, {"t": "Kim"}, many=True), html)) == 3


def test_links_between_the_examples_are_not_records():
    html = "".join(f"<p><a href=/{n}>Title {n}</a> <a href=/c{n}>Cached</a></p>" for n in "abcde")
    rule = learned(html, *({"t": f"Title {n}"} for n in "abc"))
    assert values(rule, html) == [(f"Title {n}",) for n in "abcde"]


def test_a_grid_gives_its_cells_and_not_its_rows():
    html = "<table>" + "".join(f"<tr><td><b>{r}1</b><td><b>{r}2</b><td><b>{r}3</b>" for r in "abc")
    assert len(values(learned(html, {"t": "a1"}, {"t": "a2"}), html)) == 9


def test_a_value_of_the_page_stands_outside_the_records():
    html = "<h1>Poetry</h1><ul><li><b>Odes</b><li><b>Sonnets</b><li><b>Elegies</b></ul>"
    rule = learned(html, {"t": "Odes", "shelf": "Poetry"}, {"t": "Sonnets", "shelf": "Poetry"})
    assert '</Records>\n  <Field Name="shelf" CSS="h1"/>' in rule


def test_a_heading_goes_to_the_records_under_it():
    html = "<h2>Verse</h2><ul><li>Odes<li>Elegies</ul><h2>Prose</h2><ul><li>Emma<li>Kim</ul><h2>Maps</h2><ul><li>Peru"
    rule = learned(html, {"t": "Odes", "shelf": "Verse"}, {"t": "Elegies", "shelf": "Verse"})
    assert values(rule, html)[2:] == [("Emma", "Prose"), ("Kim", "Prose"), ("Peru", "Maps")]


def test_equal_records_are_found_apart():
    html = "<ul><li><b>Jeans</b> <i>$20</i><li><b>Jeans</b> <i>$20</i><li><b>Cap</b> <i>$5</i></ul>"
    rule = learned(html, *[{"t": "Jeans", "p": "$20"}] * 2)
    assert values(rule, html) == [("Jeans", "$20"), ("Jeans", "$20"), ("Cap", "$5")]


def test_a_full_title_and_an_address_come_from_attributes():
    html = "".join(f"<article><a href=/b/{n} title='The tale of {n}'>The ta…</a></article>" for n in "xyz")
    rule = learned(html, *({"t": f"The tale of {n}", "u": f"https://shop.example/b/{n}"} for n in "xy"))
    assert values(rule, html)[2] == ("The tale of z", "https://shop.example/b/z")


def test_a_field_that_a_record_leaves_out_is_free():
    html = "<ul><li><b>Odes</b> <i>$1</i><li><b>Emma</b> <i>$2</i><li><b>Kim</b> <i>$3</i></ul>"
    rule = learned(html, {"t": "Odes"}, {"p": "$2"})
    assert values(rule, html) == [("Odes", "$1"), ("Emma", "$2"), ("Kim", "$3")]


def test_one_odd_record_among_many_examples_is_heeded():
    items = [f"<li><b>Book {n}</b> <span class=cost>${n}</span>" for n in range(40)]
    items[11] = "<li><b>Book 11</b> <s>$99</s> <em class=offer>$11</em>"
    records = [{"t": f"Book {n}", "p": f"${n}"} for n in range(40)]
    html = f"<ul>{''.join(items)}</ul>"
    assert rows_of(rule_of(learned(html, *records)), page(html)) == records


def test_an_xml_feed():
    items = "".join(f"<item><title>{t}</title><dc:creator>By {t}</dc:creator></item>" for t in "ABC")
    xml = f"<?xml version='1.0'?><rss xmlns:dc='urn:dc'><channel><title>News</title>{items}</channel></rss>"
    rule = learned(xml, {"t": "A", "by": "By A"}, {"t": "B", "by": "By B"})
    assert values(rule, xml) == [(t, f"By {t}") for t in "ABC"]


def test_wrappers_do_not_repeat_their_records():
    def cell(n):
        parts = f"<b>Book {n}</b><i>${n}</i><u>Code {n}</u><s>{n} kg</s>"
        return f"<div><div><a href=/books/{n}>{parts}</a></div></div>"

    html = "".join(f"<div>{cell(n)}{cell(n + 1)}</div>" for n in (1, 3, 5))
    records = [{"t": f"Book {n}", "p": f"${n}", "c": f"Code {n}", "w": f"{n} kg"} for n in range(1, 7)]
    assert rows_of(rule_of(learned(html, *records[:3])), page(html)) == records


def test_replies_inside_comments_are_records_too():
    def comment(name, replies=""):
        return f"<div class=comment><b class=by>{name}</b><p class=says>Hello from {name}</p>{replies}</div>"

    html = comment("Ash", comment("Elm", comment("Fir"))) + comment("Oak") + comment("Yew")
    rule = learned(html, *({"by": name, "says": f"Hello from {name}"} for name in ("Oak", "Yew")))
    assert [by for by, _ in values(rule, html)] == ["Ash", "Elm", "Fir", "Oak", "Yew"]


def test_a_comment_and_its_reply_can_both_be_examples():
    def comment(name, replies=""):
        return f"<div class=comment><b class=by>{name}</b><p class=says>Hello from {name}</p>{replies}</div>"

    html = comment("Ash", comment("Elm", comment("Fir"))) + comment("Oak")
    rule = learned(html, *({"by": name, "says": f"Hello from {name}"} for name in ("Ash", "Elm", "Oak")))
    assert [by for by, _ in values(rule, html)] == ["Ash", "Elm", "Fir", "Oak"]
