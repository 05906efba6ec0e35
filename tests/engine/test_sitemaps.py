"""Edges with a Sitemap."""

import gzip
import random

import pytest

from tests.support.scripts import (
    BOOK,
    HOST,
    book_pages,
    each,
    edge,
    episode,
    field,
    framed,
    link_field,
    node,
    program,
    request,
    rule,
    script,
    start,
)
from tests.support.simulation import Moved, plan_of, simulate
from wndl_scrapy.crawl.durable.removals import why_rows_may_be_hidden
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.plan.explain import plan_lines
from wndl_scrapy.web.page import Page

WALL = '<!DOCTYPE html><html><body><div class="g-recaptcha" data-sitekey="k"></div></body></html>'


def books(path="/", **attributes):
    return script(start(path, "book", **{"Sitemap": "/book/", **attributes}), BOOK)


def urlset(*paths, root="urlset", entry="url"):
    """A path may be followed by a space and its lastmod."""
    parts = (path.partition(" ") for path in paths)
    entries = "".join(
        f"<{entry}><loc>{HOST}{path}</loc>{date and f'<lastmod>{date}</lastmod>'}</{entry}>"
        for path, _, date in parts
    )
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def index(*paths):
    return urlset(*paths, root="sitemapindex", entry="sitemap")


def packed(text):
    return Page(f"{HOST}/part.gz", gzip.compress(text.encode()), "application/octet-stream")


def prices(titles):
    return [{"price": f"{title}$"} for title in titles]


def run(text, site, **options):
    return simulate(text, book_pages("abcdef") | site, **options)


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_every_sitemap_of_robots_txt_is_read_and_each_address_once(seed):
    site = {
        "/robots.txt": f"\ufeffSITEMAP: {HOST}/index.xml\r\nUser-agent: *\r# Sitemap: /no\nsitemap:/list.txt # text",
        "/index.xml": index("/1.xml", "/inner.xml", "/index.xml"),
        "/inner.xml": index("/index.xml", "/part.gz", "/1.xml", "/none.xml"),
        "/1.xml": urlset("/about", "/book/a", "/book/b"),
        "/none.xml": urlset(),
        "/part.gz": packed(urlset("/book/b#top", "/book/c", "/book/old", "/book/gone")),
        "/list.txt": f"{HOST}/book/d\r\n\r\n{HOST}/book/a?utm_source=map\r\n",
        "/book/old": Moved("/book/c"),
    }
    result = run(books(), site, seed=seed)
    result.gives(prices("abcd"))
    assert len(result.paths) == len(set(result.paths)) == 13
    assert "sitemaps of book: 7 read, 6 links followed" in str(result.report)


@pytest.mark.parametrize("robots", [404, 403, "User-agent: *\nAllow: /", framed("<h1>Welcome</h1>")])
@pytest.mark.parametrize("path", ["", "/", "/robots.txt", "/shop/index.html"])
def test_a_site_that_names_no_sitemap_has_it_at_the_usual_place(path, robots):
    site = {"/robots.txt": robots, "/sitemap.xml": urlset("/book/a"), "/shop/index.html": framed("Shop")}
    result = run(books(path), site)
    result.gives(prices("a"))
    assert why_rows_may_be_hidden(plan_of(books(path)), result.report) is None


@pytest.mark.parametrize(
    "text",
    [
        "\n " + urlset("/book/a"),
        f"<urlset><url><loc>\n <![CDATA[{HOST}/book/a]]> </loc></url></urlset>",
        "<urlset><url><loc>/book/a</loc><note>R&D</note></url><url/></urlset>",
        f'<s:urlset xmlns:s="urn:s" xmlns:i="urn:i"><s:url><i:image><i:loc>{HOST}/book/b</i:loc></i:image>'
        f"<s:loc>{HOST}/book/a</s:loc></s:url></s:urlset>",
        f"<rss><channel><link>{HOST}/book/b</link><item><link>{HOST}/book/a</link></item></channel></rss>",
        '<feed xmlns="urn:a"><entry><link rel="edit" href="/book/b"/><link href="/book/a"/></entry></feed>',
        f"# All the books\n{HOST}/book/a",
    ],
)
def test_the_forms_of_a_sitemap(text):
    page = Page(f"{HOST}/map", text.encode(), "application/xml" if "<" in text else "text/plain")
    run(books("/map"), {"/map": page}).gives(prices("a"))


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (500, "HTTP 500"),
        (404, "HTTP 404"),
        (urlset("/book/b", "/book/c")[:-30], "malformed"),
        (Page(f"{HOST}/2.xml", packed(urlset("/book/b")).body[:-9]), "cut short"),
        (WALL, "a bot wall's challenge"),
        (framed("<h1>Not found</h1>"), "is not a sitemap"),
        (f"Too many requests.\nPlease see\n{HOST}/help", "is not a sitemap"),
        ('<?xml version="1.0"?><Error>Access denied</Error>', "is not a sitemap"),
        ({"error": "later"}, "is not a sitemap"),
        ("", "is not a sitemap"),
    ],
)
def test_a_part_that_fails_is_a_failure(part, reason):
    result = run(
        books("/map"), {"/map": index("/2.xml", "/1.xml"), "/1.xml": urlset("/book/a"), "/2.xml": part}
    )
    result.gives(prices("a"), status=3)
    assert [(each.url, reason in each.reason) for each in result.report.failures] == [(f"{HOST}/2.xml", True)]


@pytest.mark.parametrize("robots", [503, 429, WALL])
def test_a_robots_txt_that_fails_may_have_named_other_sitemaps(robots):
    run(books(), {"/robots.txt": robots, "/sitemap.xml": urlset("/book/a")}).gives([], status=3)


def test_a_site_with_no_sitemap_fails_unless_an_else_makes_up_for_it():
    run(books(), {}).gives([], status=3)
    both = start("/", "book", Sitemap="/book/") + start("/book/a", "book", Else="true")
    run(script(both, BOOK), {}).gives(prices("a"))


def test_a_wall_that_passes_costs_nothing():
    answers = iter([WALL, urlset("/book/a")])
    result = simulate(books("/map.xml"), lambda fetch: next(answers, "<p>a$</p>"))
    result.gives(prices("a"))


def test_indexes_cannot_go_on_for_ever():
    result = simulate(books("/map"), lambda fetch: index(f"/map?n={fetch.id}"))
    result.gives([], status=4)
    assert "more than 20 indexes" in str(result.report)


@pytest.mark.parametrize("paths", [(), ("/about", "/film/a")])
def test_a_regex_that_matches_nothing_fails(paths):
    result = run(books("/map"), {"/map": urlset(*paths)})
    result.gives([], status=4)
    assert f"{HOST}/map ({len(paths)} listed)" in str(result.report)


@pytest.mark.parametrize(
    ("since", "wanted"),
    [("2026-03-01", "abc"), ("2026-03-02", "bc"), ("2026-03-02T12:00:00Z", "c"), ("2027-01-01", "")],
)
def test_lastmod_is_there_for_the_if(since, wanted):
    listed = urlset(
        "/book/c 2020-01-01",
        "/book/a 2026-03-01",
        "/book/b 2026-03-02T13:00:00+02:00",
        "/book/c 2026-03-02",
        "/book/d",
    )
    text = books("/map", If="$lastmod >= $since")
    result = run(text, {"/map": listed}, since=since)
    result.gives(prices(wanted + "d"))
    assert "1 link followed with no lastmod" in str(result.report)
    assert why_rows_may_be_hidden(plan_of(text), result.report)


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("$lastmod > '2026-01-01' and '2027-01-01' > $lastmod", "ab"),
        ("starts-with($lastmod, '2026')", "ab"),
        ("not('2026-01-01' > $lastmod)", "ab"),
        ("not($lastmod)", "a"),
        ("$lastmod and $lastmod > '2026-01-01'", "b"),
        ("$lastmod > '2026-01-01' and 1 = 2", ""),
    ],
)
def test_an_address_with_no_date_is_left_out_only_on_purpose(condition, wanted):
    listed = urlset("/book/a", "/book/b 2026-05-01", "/book/c 2020-01-01")
    run(books("/map", If=condition), {"/map": listed}).gives(prices(wanted))


def test_only_the_written_address_counts_as_written():
    result = run(books("/map"), {"/map": index("/1.xml"), "/1.xml": urlset("/book/a")})
    assert [(fetch.is_written, fetch.entrances) for fetch in result.fetches] == [
        (True, (HOST,)),
        *[(False, (HOST,))] * 2,
    ]


def test_an_address_that_is_not_on_the_web_is_never_asked_for():
    result = run(books("/map"), {"/map": index("/1.xml").replace(HOST, "file://")})
    result.gives([], status=4)
    assert result.paths == ["/map"]


@pytest.mark.parametrize("seed", range(4))
def test_a_nest_has_the_sitemaps_order_and_is_whole_or_held_back(seed):
    titles = random.Random(seed).sample("abcdef", 6)
    shops = rule(each("li", field("shop", "a"), link_field("map", "a")))
    text = script(
        start("/", "shops"), node("shops", shops, edge("$map", "book", Sitemap="/book/", Nest="books")), BOOK
    )
    site = {
        "/": "".join(f'<li><a href="/{name}.xml">{name}</a></li>' for name in ("all", "none", "broken")),
        "/all.xml": urlset(*(f"/book/{title}" for title in titles)),
        "/none.xml": urlset("/about"),
        "/broken.xml": index("/all.xml", "/lost.xml"),
    }
    run(text, site, seed=seed).gives(
        [{"shop": "all", "books": prices(titles)}, {"shop": "none", "books": []}], status=3
    )


def test_a_program_takes_a_sitemap():
    entrance = start("/map", "book", ID="all", Sitemap="/book/", If="$lastmod > '2026-01-01'")
    text = script(entrance, BOOK, program=program(episode("e", request("all", price="$price")), Out="price"))
    run(text, {"/map": urlset("/book/a 2026-02-01", "/book/b 2025-02-01")}).gives(prices("a"))
    assert "GET each listed address that matches /book/ if $lastmod > '2026-01-01' → book" in "\n".join(
        plan_lines(plan_of(text))
    )


def test_a_long_sitemap_keeps_to_the_window():
    listed = urlset(*(f"/book/{n}" for n in range(300)))
    result = simulate(
        books("/map"), lambda fetch: listed if fetch.id == 1 else f"<p>{fetch.id}</p>", window=50
    )
    assert (len(result.rows), result.most_outstanding) == (300, 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (books(Sitemap="("), r"test.xml:2:.*Sitemap \( is not valid"),
        (books("/map?d=${lastmod}"), r"test.xml:2:.*\$lastmod has no value"),
        (
            script(start("/", "a"), node("a", rule(field("x", "p")), edge("/m", "a", Sitemap="."))),
            "test.xml:3:.*next pages",
        ),
    ],
)
def test_the_checker(text, message):
    with pytest.raises(ScriptError, match=message):
        plan_of(text)
