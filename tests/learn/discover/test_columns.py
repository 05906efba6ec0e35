"""Which columns a list gets, what they are called, and whether they hold on other records."""

import json

import pytest

from wndl_scrapy.learn.discover import discover, refitted
from wndl_scrapy.web.page import Page

WORDS = "amber basil cedar delta ember fjord grove heron indigo juniper kelp lotus".split()  # noqa: SIM905


def page_of(body):
    return Page("https://shop.example/list", f"<!doctype html><meta charset=utf-8><body>{body}".encode())


def cards(inner, numbers=range(12), classes=lambda n: "card"):
    """`inner(n)` is what a card has below its title."""
    title = '<h3><a href="/p/{0}">The {1} box {0}</a></h3>'.format
    return "".join(f'<div class="{classes(n)}">{title(n, WORDS[n % 12])}{inner(n)}</div>' for n in numbers)


def best(body):
    return discover(page_of(f"<div>{body}</div>"))[0]


def column(candidate, name, body=None):
    rows = candidate.spec.rows(page_of(f"<div>{body}</div>") if body else candidate.page)
    return [row[name] for row in rows]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("A box for {word} and for other things", "Updated <time>2024-03-0{n}</time>"),
        ("{n}0 m²", "Floor {n}"),
        ("555-010{n}", "{word}@shop.example"),
    ],
)
def test_a_missing_value_is_null_though_every_record_seen_had_it(first, second):
    def lines(n, templates=(first, second)):
        return "".join(
            f'<div class="line">{each.format(n=n % 9 + 1, word=WORDS[n])}</div>' for each in templates
        )

    found = best(cards(lines))
    name = found.columns[2]
    assert column(found, name)[0] == first.format(n=1, word="amber")
    assert column(found, name, cards(lambda n: lines(n, [second]), range(2))) == [None, None]


SALES = {
    "del and ins": (
        '<span class="price">{new}</span>',
        '<span class="price"><del>{old}</del> <ins>{new}</ins></span>',
    ),
    "classes": ('<b class="price">{new}</b>', '<b class="price old">{old}</b><b class="price">{new}</b>'),
    "other markup": ('<p class="regular">{new}</p>', '<div><i class="special">{new}</i> <s>{old}</s></div>'),
    "no marks": ("<b>{new}</b>", "<b>{new}</b> <i>{old}</i>"),
}


@pytest.mark.parametrize("markup", SALES)
def test_the_current_and_the_former_price_are_a_column_each(markup):
    found = best(cards(lambda n: SALES[markup][n % 3 == 0].format(new=f"${n + 20}.00", old=f"${n + 30}.00")))
    assert column(found, "price") == [f"${n + 20}.00" for n in range(12)]
    assert column(found, "old_price") == [None if n % 3 else f"${n + 30}.00" for n in range(12)]


def test_raised_cents_belong_to_their_price():
    found = best(cards(lambda n: f'<span class="price">${n + 10}<sup>95</sup></span>'))
    others = ["$1,299<sup>00</sup>", "$20", "$7.25", ""]
    later = cards(lambda n: f'<span class="price">{others[n]}</span>', range(4))
    assert found.columns == ("title", "url", "price")
    assert column(found, "price")[:2] == [10.95, 11.95]
    assert column(found, "price", later) == [1299, 20, 7.25, None]


def test_a_raised_footnote_is_no_cents():
    assert column(best(cards(lambda n: f"<b>${n + 10}.00</b><sup>1</sup>")), "price")[0] == "$10.00"


def test_cells_that_span_rows_shift_nothing():
    rows = "<tr><td>East<td>Gadby<td>410<tr><td rowspan=3>North<td>Ashby<td>120<tr><td>Birkby<td>340"
    found = best(
        f"<table><tr><th>Region<th>Town<th>People{rows}<tr><td>Coleby<td>560<tr><td>West<td>Firby<td>9</table>"
    )
    assert column(found, "region") == ["East", "North", "North", "North", "West"]
    assert column(found, "town") == ["Gadby", "Ashby", "Birkby", "Coleby", "Firby"]


def test_a_tables_column_is_found_by_its_heading():
    rows = "".join(f"<tr><td>{word}<td>{n}0" for n, word in enumerate(WORDS))
    found = best(f"<table><tr><th>Town<th>People{rows}</table>")
    assert column(found, "town", "<table><tr><th>People<th>Town<tr><td>5<td>Ashby</table>") == ["Ashby"]


def test_a_sponsored_card_is_a_record_and_a_suggested_one_is_not():
    def usual(n):
        return f'<p class="price">${n}.50</p><ul class="facts"><li class="size">{n} l</li></ul>'

    paid = cards(lambda _: "<div><div><em>Ad</em></div></div>", [50], lambda _: "card sponsored")
    suggested = f"<aside>{cards(lambda _: '', [60])}</aside>"
    found = best(f"{paid}<h2>All boxes</h2>{cards(usual)}{suggested}")
    assert [title.split()[-1] for title in column(found, "title")] == ["50", *map(str, range(12))]


def test_a_long_text_does_not_outrank_a_short_list():
    text = "".join(
        f"<h2>On {word}</h2><p>{word} {' '.join(WORDS) * 3} <a href=/{word}>more</a></p>"
        for word in WORDS * 3
    )
    found = best(f"<div>{cards(lambda n: f'<b>{n} left</b>', range(3))}</div><div>{text}</div>")
    assert len(found.records) == 3


def test_controls_repeats_and_near_empty_columns_are_left_out():
    def inner(n):
        return (
            f'<span class="price">${n}.50</span>{"<u>Staff pick</u>" * (n == 3)}<a href="/p/{n}#top">Details</a>'
            f'<a href="/cart/add/{n}">Add to cart</a><button>Save</button><label>Select The {WORDS[n]} box {n}</label>'
        )

    assert best(cards(inner)).columns == ("title", "url", "price")


@pytest.mark.parametrize(
    ("markup", "name"),
    [
        ('<span class="a-size-base text-muted">{word}</span>', "text"),
        ('<span><span itemprop="programmingLanguage">{word}</span></span>', "programming_language"),
        ('<span class="css-1x2y3z" data-testid="card-brand">{word}</span>', "brand"),
        ('<span class="Card_seller__1a2Bc">{word}</span>', "seller"),
        ('<span class="card__flavour">{word}</span>', "flavour"),
        ('<span class="preis">{n}9 €</span>', "price"),
        ("<span>{n}2 comments</span>", "comments"),
        ("<span>{n}5 m²</span>", "area"),
        ("<span>Directed by {word}</span>", "directed_by"),
        ("<span>4054{n} Bremen</span>", "address"),
        ('<span><i class="fa fa-bed"></i> {n}</span>', "bed"),
        ('<a href="/p/{n}/forks">{n}</a>', "forks"),
    ],
)
def test_a_column_is_named_by_what_the_page_says_of_it(markup, name):
    assert best(cards(lambda n: markup.format(n=n % 10, word=WORDS[n]))).columns[2] == name


def test_a_column_is_named_by_the_pages_structured_data():
    data = json.dumps({"itemListElement": [{"item": {"brand": {"name": word}}} for word in WORDS]})
    body = cards(lambda n: f"<span>{WORDS[n]}</span>") + f'<script type="application/ld+json">{data}</script>'
    assert best(body).columns[2] == "brand"


def test_classes_of_one_record_are_in_no_selector():
    def posts(numbers, tag):
        return cards(
            lambda n: f"<time>2024-03-{n % 9 + 10}</time>", numbers, lambda n: f"post-{n} tag-{tag} post"
        )

    assert len(column(best(posts(range(50, 60), "wheat")), "title", posts(range(7), "cocoa"))) == 7


def test_a_refit_takes_a_column_that_only_a_later_page_has():
    first = best(cards(lambda n: f'<b class="price">${n}.50</b>'))
    later = cards(lambda n: f'<b class="price">${n}.50</b><i class="brand">Make {n}</i>', range(12, 20))
    found = refitted(first, [page_of(f"<div>{later}</div>")])
    assert column(found, "brand", later) == [f"Make {n}" for n in range(12, 20)]
    assert len(found.records) == 12


def test_an_owner_that_one_page_has_throughout_is_in_no_selector():
    def projects(owner):
        links = f'<a class="name" href="/{owner}">{owner}</a>/<a class="name" href="/{owner}/{{0}}">{{0}}</a>'
        return "".join(
            f"<div><div>{links.format(word)}</div><p>About {word} and more</p></div>" for word in WORDS
        )

    assert column(best(projects("boss")), "url", projects("ann"))[0] == "https://shop.example/ann/amber"


@pytest.mark.parametrize("mark", ['span class="highlight token-0"', 'span class="x-found"', "mark", "em"])
def test_a_title_with_a_marked_word_stays_whole(mark):
    titles = [
        (f"Old {{}} of {word}", f"{{}} for {word}", f"The {word} {{}}")[n % 3] for n, word in enumerate(WORDS)
    ]
    marked = f"<{mark}>pump</{mark.split()[0]}>"
    links = (
        f'<p><a href="/i/{n}">{title.format(marked)}</a> <i>{n}0</i></p>' for n, title in enumerate(titles)
    )
    assert column(best("".join(links)), "title") == [title.format("pump") for title in titles]


def test_a_badge_after_a_title_is_no_part_of_it():
    links = (
        f'<p><a href="/{word}">The {word} <b class="badge">{n} new</b></a></p>'
        for n, word in enumerate(WORDS)
    )
    assert column(best("".join(links)), "title") == [f"The {word}" for word in WORDS]


def test_rows_that_have_a_menu_are_not_one():
    def inner(n):
        return f"<b>{n} left</b>"

    assert not best(cards(inner, classes=lambda _: "hascontextmenu")).is_boilerplate
    assert best(cards(inner, classes=lambda _: "contextmenu")).is_boilerplate
