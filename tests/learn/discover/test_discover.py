"""Each layout is discovered on one page, and its rule is then run on another with other records."""

import contextlib
import random
import re
from html import escape

import pytest

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.learn import learn_rule
from wndl_scrapy.learn.discover import MOST_BYTES, discover
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.web.page import Page

URL = "https://shop.example/list"
WORDS = "amber basil cedar delta ember fjord grove heron indigo juniper kelp lotus maple nectar otter".split()  # noqa: SIM905


def page_of(body, head=""):
    return Page(URL, f"<!doctype html><meta charset=utf-8><title>Shop</title>{head}<body>{body}".encode())


def rows(rule_text, page):
    rule = rule_of(rule_text)
    names = [field.name for field in rule.fields]
    return [dict(zip(names, found.values, strict=True)) for found in rule.read(page, ReadOptions())]


def things(seed, count):
    chance = random.Random(seed)
    return [
        {
            "n": n,
            "title": " ".join(chance.sample(WORDS, 3)).title(),
            "url": f"https://shop.example/item/{seed}{n}",
            "image": f"https://shop.example/img/{seed}{n}.jpg",
            "price": f"${chance.randint(5, 900)}.{chance.randint(10, 99)}",
            "old": f"${chance.randint(901, 999)}.00" if (n + seed) % 3 == 0 else None,
            "about": " ".join(chance.choices(WORDS, k=18)) if (n + seed) % 4 else None,
            "long": " ".join(chance.choices(WORDS, k=18)),
            "author": " ".join(chance.sample(WORDS, 2)).title(),
            "year": str(chance.randint(1950, 2020)),
            "tags": chance.sample(WORDS, n % 4),
        }
        for n in range(count)
    ]


def each(template, items, between=""):
    """`[...]` in a template is left out of a record that has null for a name in it."""

    def one(item):
        parts = template.replace("]", "[").split("[")
        nulls = [f"{{{name}}}" for name, value in item.items() if value is None]
        return "".join(part for part in parts if not any(null in part for null in nulls)).format(**item)

    return between.join(map(one, items))


def menus(tag, count):
    return "".join(
        f"<{tag}><h4>{word.title()}</h4><ul>"
        + "".join(f'<li><a href="/{word}/{other}">{word} and {other}</a></li>' for other in WORDS)
        + f"</ul></{tag}>"
        for word in WORDS[:count]
    )


def shop(main):
    """Menus, filters and a footer that say several times as much as the records, and have no telling names."""
    facets = "".join(
        f'<label><input type="checkbox"> {w} <span>({n})</span></label>' for n, w in enumerate(WORDS)
    )
    return f'<div class="top">{menus("div", 12)}</div><div><div>{facets}</div>{main}</div><div>{menus("section", 5)}</div>'


def marked(text, n):
    words = text.split()
    return " ".join(f"<b>{word}</b>" if (k + n) % 7 == 0 else word for k, word in enumerate(words))


CARD = (
    '<div class="col-md-3"><div class="card"><a href="{url}"><img src="{image}"></a>'
    '<h3 class="card__title"><a href="{url}">{title}</a></h3>[<s class="old-price">{old}</s>]'
    '<span class="price">{price}</span><button>Add to cart</button></div></div>'
)
CARD_COLUMNS = {"url": "url", "image": "image", "title": "title", "old_price": "old", "price": "price"}
LINK = {"title": "title", "url": "url"}


def varied_card(n):
    core = '<h3><a href="{url}">{title}</a></h3><span class="price">{price}</span>'
    if n % 7 == 0:
        return f'<div class="featured item"><section class="frame"><div class="inner">{core}</div></section></div>'
    buttons = '<div class="actions"><button>Buy</button><button>Save</button></div>' * (n % 5 != 3)
    return f'<div class="item">{core}{buttons}</div>'


# For each layout: the page's body from its records, and which of a record's values each column must hold.
LAYOUTS = {
    "cards": (lambda items: shop(f'<div class="row">{each(CARD, items)}</div>'), CARD_COLUMNS),
    "cards in rows of three": (
        lambda items: shop(
            "".join(f'<div class="row">{each(CARD, items[n : n + 3])}</div>' for n in range(0, len(items), 3))
        ),
        CARD_COLUMNS,
    ),
    "cards with an advertisement among them": (
        lambda items: (
            f'<div class="row">{each(CARD, items[:2])}<div class="col-md-3"><p>Join our club today</p></div>{each(CARD, items[2:])}</div>'
        ),
        CARD_COLUMNS,
    ),
    "utility classes, each card a link": (
        lambda items: shop(
            '<div class="grid gap-4 md:grid-cols-3">'
            + each(
                '<a class="group block p-4" href="{url}"><img class="w-full" src="data:," data-src="{image}">'
                '<div class="mt-2 flex"><p class="text-sm font-bold">{title}</p>'
                '<p class="text-lg text-gray-900">{price}</p></div></a>',
                items,
            )
            + "</div>"
        ),
        {"image": "image", "title": "title", "price": "price", "url": "url"},
    ),
    "generated classes": (
        lambda items: shop(
            '<ul class="css-1x9z8k2">'
            + each(
                '<li class="css-q8f3a1"><h2 class="css-7hj2k9"><a href="{url}">{title}</a></h2>'
                '<span data-testid="price">$<!-- -->{year}</span></li>',
                items,
            )
            + "</ul>"
        ),
        {**LINK, "price": lambda item: f"${item['year']}"},
    ),
    "a table with headings": (
        lambda items: (
            "<table><tr><th>Book<th>Written by<th>Year<th>Was"
            + each("<tr><td>{title}<td>{author}<td>{year}<td>[{old}]", items)
            + "</table>"
        ),
        {"book": "title", "written_by": "author", "year": "year", "was": "old"},
    ),
    "a table whose heading is a plain row": (
        lambda items: (
            "<table><tr><td>Book<td>Year<td>Cost" + each("<tr><td>{title}<td>{year}<td>{price}", items)
        ),
        {"book": "title", "year": "year", "cost": "price"},
    ),
    "dt and dd, with some dd missing": (
        lambda items: (
            "<dl>" + each('<dt><a href="{url}">{title}</a></dt>[<dd>{about}</dd>]', items) + "</dl>"
        ),
        {**LINK, "description": "about"},
    ),
    "three rows to a record": (
        lambda items: (
            "<table>"
            + each(
                '<tr class="item"><td class="title"><a href="{url}">{title}</a></td></tr>'
                '<tr><td class="meta"><span class="price">{price}</span> <span class="year">{year}</span></td></tr>'
                '<tr class="spacer"></tr>',
                items,
            )
            + '<tr><td><a href="?p=2">More</a></td></tr></table>'
        ),
        {**LINK, "price": "price", "year": "year"},
    ),
    "headings and paragraphs": (
        lambda items: (
            "<h1>News</h1>"
            + each('<h2><a href="{url}">{title}</a></h2>[<p>{about}</p>]<small>{year}</small>', items)
        ),
        {**LINK, "description": "about", "year": "year"},
    ),
    "lines between br": (
        lambda items: "<p>" + each("{title} - {price}", items, "<br>") + "</p>",
        {"text": "title", "price": "price"},
    ),
    "text between hr": (
        lambda items: (
            "<h1>Books</h1><hr>"
            + each("<b>{title}</b><br>Author: {author}<br>Price: {price}<hr>", items)
            + "<address>Write to us</address>"
        ),
        {"title": "title", "author": "author", "price": "price"},
    ),
    "bare text between hr": (
        lambda items: "<div>" + each("{title}<br>Price: {price}", items, "<hr>") + "</div>",
        {"text": "title", "price": "price"},
    ),
    "search results with marked words and no wrapper": (
        lambda items: "".join(
            f'{i["n"] + 1}. <a href="{i["url"]}">{i["title"]}</a><br>{marked(i["long"], i["n"])}<br><br>'
            for i in items
        ),
        {"number": lambda item: f"{item['n'] + 1}.", **LINK, "description": "long"},
    ),
    "labels, some missing": (
        lambda items: each(
            '<div class="book"><h3>{title}</h3>[<b>Was:</b> {old}<br>]<b>Year:</b> {year}<br></div>', items
        ),
        {"title": "title", "was": "old", "year": "year"},
    ),
    "a list within each record": (
        lambda items: "".join(
            f'<article><h2>{i["title"]}</h2> by <span class="author">{i["author"]}</span><div>Tags: '
            + ", ".join(f'<a class="tag" href="/t/{tag}">{tag}</a>' for tag in i["tags"])
            + "</div></article>"
            for i in items
        ),
        {"title": "title", "author": "author", "tags": "tags"},
    ),
    "records under several headings": (
        lambda items: "".join(
            f"<h2>Part {n}</h2><ul>"
            + each('<li><a href="{url}">{title}</a> ({year})</li>', items[n : n + 4])
            + "</ul>"
            for n in range(0, len(items), 4)
        ),
        {**LINK, "year": lambda item: f"({item['year']})"},
    ),
    "cards of which some are featured or bare": (
        lambda items: "<div>" + "".join(each(varied_card(i["n"]), [i]) for i in items) + "</div>",
        {"title": "title", "url": "url", "price": "price"},
    ),
    "rows that alternate in class": (
        lambda items: (
            "<table>"
            + "".join(
                each(f'<tr class="row{i["n"] % 2}">' + '<td><a href="{url}">{title}</a><td>{price}', [i])
                for i in items
            )
        ),
        {**LINK, "price": "price"},
    ),
    "a table with row headings and a total": (
        lambda items: (
            "<table><thead><tr><th>Book<th>Cost<tbody>"
            + each("<tr><th>{title}<td>{price}", items)
            + "<tfoot><tr><th>Total<td>$99.00</table>"
        ),
        {"book": "title", "cost": "price"},
    ),
    "posts beside a sidebar of others": (
        lambda items: (
            "<main>"
            + each(
                '<article><header><h2><a href="{url}">{title}</a></h2></header><footer><time>{year}</time></footer></article>',
                items,
            )
            + "</main><aside>"
            + each('<article><h2><a href="{url}">{title}</a></h2><p>{long}</p></article>', things(3, 12))
            + "</aside>"
        ),
        {**LINK, "date": "year"},
    ),
    "cards above a long text": (
        lambda items: (
            f"<div>{each(CARD, items)}</div><div>"
            + each("<h3>{title}</h3><p>{long} {long}</p>", things(3, 8))
            + "</div>"
        ),
        CARD_COLUMNS,
    ),
    "custom elements": (
        lambda items: shop(
            "<x-list>"
            + each('<x-job><a href="{url}">{title}</a><span class="company">{author}</span></x-job>', items)
            + "</x-list>"
        ),
        {**LINK, "company": "author"},
    ),
    "a directory listing": (
        lambda items: "<pre>" + each('<a href="{url}">{title}</a>     {year}\n', items) + "</pre>",
        {**LINK, "year": "year"},
    ),
}


def expected(columns, items):
    return [
        {name: key(item) if callable(key) else item[key] for name, key in columns.items()} for item in items
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_best_candidate_is_the_list_and_its_rule_reads_another_page(layout):
    body, columns = LAYOUTS[layout]
    best = discover(page_of(body(things(1, 9))))[0]
    assert [record.values for record in best.records] == expected(columns, things(1, 9))
    assert rows(best.rule, page_of(body(things(2, 14)))) == expected(columns, things(2, 14))


def test_a_record_of_several_siblings_has_all_their_text():
    items = things(1, 9)
    best = discover(page_of(LAYOUTS["text between hr"][0](items)))[0]
    assert [record.text for record in best.records] == [
        f"{item['title']} Author: {item['author']} Price: {item['price']}" for item in items
    ]


def test_a_second_list_is_the_second_candidate():
    news = each('<li><a href="{url}">{title}</a> <time>{year}</time></li>', things(2, 4))
    found = discover(page_of(f"<ul>{news}</ul><div>{each(CARD, things(1, 9))}</div>"))
    assert [(len(candidate.records), candidate.columns[-1]) for candidate in found] == [
        (9, "price"),
        (4, "date"),
    ]


def test_a_title_that_is_cut_short_is_taken_whole():
    body = each('<p><a href="{url}" title="{title}">{title:.8}...</a> <i>{price}</i></p>', things(1, 5))
    titles = [record.values["title"] for record in discover(page_of(body))[0].records]
    assert titles == [item["title"] for item in things(1, 5)]


def test_a_feed_names_its_own_columns():
    items = each(
        "<item><title>{title}</title><link>{url}</link><pubDate>{year}</pubDate></item>", things(1, 4)
    )
    feed = f'<?xml version="1.0"?><rss><channel><title>News</title>{items}</channel></rss>'
    best = discover(Page(URL, feed.encode()))[0]
    wanted = expected({"title": "title", "link": "url", "pub_date": "year"}, things(1, 4))
    assert [record.values for record in best.records] == wanted


@pytest.mark.parametrize("method", ["selectors", "softmealy"])
def test_a_candidate_teaches_a_learner(method):
    body, columns = LAYOUTS["text between hr"]
    page = page_of(body(things(1, 9)))
    learned = learn_rule([discover(page)[0].as_example("books", page)], method)
    assert rows(learned, page_of(body(things(2, 5)))) == expected(columns, things(2, 5))


def test_names_and_labels_from_the_page_stay_text():
    label = "a\"b'<c> (d):"
    body = "".join(
        f'<x:y class="p&quot;]\'q"><b>{escape(label)}</b> {n}7<br><i>{word}</i></x:y><hr>'
        for n, word in enumerate(WORDS)
    )
    best = discover(page_of(body))[0]
    assert [list(record.values.values()) for record in best.records] == [
        [f"{n}7", w] for n, w in enumerate(WORDS)
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<h1>About us</h1><p>We sell books.</p>", "no markup on the page repeats"),
        (b"", "has no text"),
        (b"<div id=app></div><script>render()</script>", "save it from a browser"),
        (b'[{"title": "Emma"}, {"title": "Kim"}]', "is JSON"),
    ],
)
def test_a_page_with_no_list_says_why(body, cause):
    with pytest.raises(LearnError, match=cause):
        discover(Page(URL, body))


def test_a_page_past_the_limit_is_refused():
    with pytest.raises(PageError, match="larger than 8 MB"):
        discover(Page(URL, b" " * (MOST_BYTES + 1)))


def soup(chance, depth=0):
    """Markup with no sense to it, where parts repeat with small changes."""
    tags = [
        "div",
        "p",
        "a href=/x",
        "b",
        "span class=k",
        "li",
        "tr",
        "td",
        "table",
        "dt",
        "o:p",
        "font",
        "pre",
        "h2",
    ]
    leaves = [
        "<br>",
        "<hr>",
        "<img src=i>",
        "Size:",
        " - ",
        "<!-- c -->",
        "&nbsp;",
        "\x01'\"",
        "@ ",
        "@ ",
        "<a href=/@>@</a>",
    ]
    parts = []
    for _ in range(chance.randint(1, 4)):
        tag = chance.choice(tags)
        is_leaf = depth > 2 or chance.random() < 0.5
        parts.append(
            chance.choice(leaves) if is_leaf else f"<{tag}>{soup(chance, depth + 1)}</{tag.split()[0]}>"
        )
    copies = chance.choice([1, 1, 2, 5] if depth else [3, 6])
    return "".join(part for _ in range(copies) for part in parts if chance.random() < 0.9)


def test_on_any_markup_a_rule_gives_the_records_shown():
    checked = 0
    for seed in range(60):
        chance = random.Random(seed)
        page = page_of(re.sub("@", lambda _: chance.choice(WORDS), soup(chance)))  # noqa: B023
        with contextlib.suppress(LearnError):
            for candidate in discover(page, 2):
                assert [record.values for record in candidate.records] == rows(candidate.rule, page), seed
                checked += 1
    assert checked > 30


def test_a_row_without_a_link_is_not_left_out_with_the_headings():
    def table(titles):
        cells = "".join(f"<tr><td>{title}<td>19{n}0<td>${n}.50" for n, title in enumerate(titles, 1))
        return page_of(f"<table><tr><td><b>Title</b><td><b>Year</b><td><b>Price</b>{cells}</table>")

    first, second = table(f"<a href=/{w}>{w}</a>" for w in WORDS[:5]), table(["<a href=/a>a</a>", "b"])
    best = discover(first)[0]
    for rule in best.rule, learn_rule([best.as_example("first", first)], "selectors"):
        assert [row["year"] for row in rows(rule, second)] == ["1910", "1920"]


@pytest.mark.parametrize(
    "pager", ["1 <a href=/2>2</a>", "<table><tr><td>1<td><a href=/2>2</a><td><a href=/2>&gt;</a></table>"]
)
def test_a_grids_pager_is_no_record_though_a_book_of_digits_is(pager):
    titles = ["Emma", "1984", "Middlemarch", "Bleak House", "Kim"]
    books = "".join(f"<tr><td><a href=/b/{n}>{t}</a><td>{1815 + 30 * n}<td>{n}" for n, t in enumerate(titles))
    page = page_of(f"<table><tr><th>Title<th>Year<th>Stock{books}<tr><td colspan=3>{pager}</table>")
    assert [record.values["title"] for record in discover(page)[0].records] == titles


def test_a_pager_above_the_headings_does_not_make_them_a_record():
    titles = ["Emma", "Dracula", "Middlemarch", "Bleak House", "Kim", "Ulysses"]
    books = "".join(f"<tr><td><a href=/b/{n}>{t}</a><td>{1815 + 30 * n}<td>{n}" for n, t in enumerate(titles))
    headings = "<tr><td><a href=?by=t>Title</a><td>Year<td>Stock"
    page = page_of(f"<table><tr><td colspan=3>1 <a href=/2>2</a>{headings}{books}</table>")
    assert [record.values["title"] for record in discover(page)[0].records] == titles


def test_a_title_with_a_number_and_a_colon_is_not_a_label():
    def result(n, about):
        return f"<div><a href=/r/{n}>{WORDS[n]} paper</a><br>{about}<br><i>{n}0 KB</i></div>"

    abouts = [f"Report {n % 2 + 1}: {' '.join(WORDS[n:])}" for n in range(6)]
    best = discover(page_of("".join(map(result, range(6), abouts))))[0]
    assert any([record.values[name] for record in best.records] == abouts for name in best.columns)


def blog(lead_url, between="<h2>Other posts</h2>"):
    def facts(thing):
        return f'<time>{thing["year"]}-03-04</time><b class="author">{thing["author"]}</b>'

    lead, *others = things(3, 7)
    top = f'<h2 class="big"><a href="{lead_url}">{lead["title"]}</a></h2>{facts(lead)}<p>{lead["long"]}</p>'
    items = "".join(
        f'<li><article class="post"><header><h2><a href="{thing["url"]}">{thing["title"]}</a></h2></header>'
        f'<div class="content">{facts(thing)}<p>{thing["long"]}</p></div></article></li>'
        for thing in others
    )
    return page_of(
        f'<aside id="featured"><article>{top}</article></aside><div>{between}<ol>{items}</ol></div>'
    )


def test_a_featured_record_above_the_list_is_one_of_its_records():
    records = discover(blog("/item/30"))[0].records
    expected = [(thing["title"], thing["author"]) for thing in things(3, 7)]
    assert [(record.values["title"], record.values["author"]) for record in records] == expected


@pytest.mark.parametrize(
    "page",
    [blog(URL), blog("/item/33"), blog("/item/30", "<p>That was an advertisement.</p>")],
    ids=["the page's own article", "one of the list again", "set apart by text"],
)
def test_what_only_looks_like_a_featured_record(page):
    assert len(discover(page)[0].records) == 6


@pytest.mark.parametrize(
    ("name", "opening"), [("searchmatch", "Wheat "), ("search_hit", "Wheat "), ("badge", "")]
)
def test_a_highlighted_search_word_stays_in_its_title_and_a_badge_does_not(name, opening):
    items = "".join(
        f'<li><h3><a href="{thing["url"]}"><span class="{name}">Wheat</span> {thing["title"]}</a></h3>'
        f"<p>{thing['long']}</p></li>"
        for thing in things(1, 6)
    )
    titles = [record.values["title"] for record in discover(page_of(f"<ul>{items}</ul>"))[0].records]
    assert titles == [opening + thing["title"] for thing in things(1, 6)]
