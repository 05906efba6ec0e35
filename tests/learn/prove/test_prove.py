import pytest

from wndl_scrapy.language.write import FieldSpec, Query
from wndl_scrapy.learn.prove import RuleSpec, prove
from wndl_scrapy.learn.prove.conversions import conversion_for
from wndl_scrapy.learn.prove.keys import key_column
from wndl_scrapy.learn.prove.sample import following_pages, fruitless_search
from wndl_scrapy.web.page import Page

NUMBER, DATE = (("As", "Number"),), (("As", "Date"),)


def rule(records="li", **fields):
    specs = (FieldSpec(name, (("CSS", css),)) for name, css in fields.items())
    return RuleSpec((("CSS", records),), tuple(specs))


BOOKS = rule(title="a", url="a::attr(href)", price="b", note="i")


def shelf(numbers, around="", path="list"):
    books = "".join(
        f'<li><a href="/b/{n}">Book {n}</a><b>${n}.50</b>{"<i>Signed</i>" * (n % 4 == 0)}</li>'
        for n in numbers
    )
    return Page(f"https://shop.example/{path}", f"<main>{around}<ul>{books}</ul></main>".encode())


def test_a_proved_rule_has_what_the_pages_support():
    pages = [shelf(range(1, 6), "<p class=count>8 results</p>"), shelf(range(6, 9))]
    proof = prove(BOOKS, pages, is_whole_list=True)
    assert proof.rows[3] == {
        "title": "Book 4",
        "url": "https://shop.example/b/4",
        "price": 4.5,
        "note": "Signed",
    }
    assert (proof.key, proof.total[0], proof.doubts) == ("url", ("CSS", "p.count"), ())
    assert proof.report() == [
        "Tried on 2 pages: 8 records.",
        "  title  8 of 8",
        "  url    8 of 8, key",
        "  price  8 of 8, number",
        "  note   2 of 8, optional",
    ]


def test_a_refit_replaces_a_rule_that_loses_a_page_and_no_other():
    pages = [shelf(range(1, 6)), shelf(range(6, 9))]
    narrow = rule("li:has(a[href$='1'], a[href$='2'])", title="a")
    assert len(prove(narrow, pages, refit=lambda _: [BOOKS]).rows) == 8
    assert len(prove(BOOKS, pages, refit=lambda _: [narrow]).rows) == 8
    assert prove(narrow, pages).doubts == ("the rule finds no record on 1 page",)


def test_a_list_that_ends_before_its_total_is_doubted():
    proof = prove(BOOKS, [shelf(range(1, 6), "<p class=n>40 results</p>")], is_whole_list=True)
    assert proof.doubts == ("the page states 40 records, but no next page leads to the rest",)


def test_a_column_that_is_null_throughout_is_doubted_and_stays_required():
    proof = prove(rule(title="a", isbn="code"), [shelf(range(1, 6))])
    assert proof.doubts == ("the column isbn is null in every record",)
    assert not any(field.is_optional for field in proof.rule.fields)


@pytest.mark.parametrize(
    ("statement", "is_whole", "is_total"),
    [
        ("<p class=n>1-5 of 40</p>", False, True),
        ("<p class=n>5 books</p>", True, True),
        ("<p class=n>5 books</p>", False, False),
        ("<p class=n>40 reviews</p>", True, False),
        ("<p class=n>1,230,000 results</p>", False, False),
        ("<p class=n>About 40 results</p>", False, False),
        ("<div class=tabs><a href=/i>Issues 5</a> <a href=/p>Packages</a></div>", True, False),
    ],
)
def test_only_a_number_that_counts_the_list_is_its_total(statement, is_whole, is_total):
    assert bool(prove(BOOKS, [shelf(range(1, 6), statement)], is_whole_list=is_whole).total) == is_total


@pytest.mark.parametrize(
    ("message", "selector"),
    [
        ("<p class='alert no-results'>Sorry about that</p>", ("CSS", ".no-results")),
        (
            "<p class=alert>Nothing found for “qz7”</p>",
            ("XPath", "//p[text()[contains(normalize-space(), 'Nothing found for')]]"),
        ),
    ],
)
def test_the_empty_message_is_one_that_no_good_page_has(message, selector):
    good = shelf(range(1, 6), "<p class=alert>Free delivery today</p>")
    assert prove(BOOKS, [good], empty_pages=[shelf([], message)]).empty == (selector,)


def test_a_search_that_finds_something_for_any_word_gives_no_empty():
    suggestions = shelf(range(7, 9), "<p>Nothing found, but see these</p>")
    assert prove(BOOKS, [shelf(range(1, 6))], empty_pages=[suggestions]).empty is None


@pytest.mark.parametrize(
    ("name", "values", "conversion"),
    [
        ("price", "$1,200.50|$3.00", NUMBER),
        ("price", "1.200,50 €|3,00 €", (*NUMBER, ("Decimal", ","))),
        ("stock", "12|0", NUMBER),
        ("date", "May 3, 2024|June 12, 2023", DATE),
        ("date", "03/05/2024|25/05/2024", (*DATE, ("Format", "%d/%m/%Y"))),
        ("date", "03/05/2024|04/05/2024", ()),
        ("date", "May 3, 2024|2 days ago", ()),
        ("price", "1.200|3.400", ()),
        ("price", "$5.00|€5.00", ()),
        ("price", "$5.00|Free", ()),
        ("size", "5 MB|7 MB", ()),
        ("stars", "1.2k|30", ()),
        ("number", "0123|4567", ()),
        ("number", "555 0101|555 0177", ()),
        ("version", "3.10|3.9", ()),
    ],
)
def test_a_column_is_converted_only_if_nothing_is_lost(name, values, conversion):
    assert conversion_for(name, values.split("|") * 3) == conversion


def test_a_few_values_prove_no_type():
    assert conversion_for("stock", ["1", "2"]) == ()


@pytest.mark.parametrize(
    ("name", "values", "is_key"),
    [
        ("url", ["http://s/a", "http://s/b", "http://s/c", "http://s/a"], True),
        ("sku", ["A1", "B7", "C2"], True),
        ("url", ["http://s/a", None, "http://s/c"], False),
        ("url", [f"http://s/{n}?sid=ab12" for n in "abc"], False),
        ("number", ["1", "2", "3"], False),
        ("title", ["Emma", "Kim", "Dracula"], False),
    ],
)
def test_a_key_is_a_lasting_link_or_id_of_every_record(name, values, is_key):
    assert (key_column([{name: value} for value in values]) == name) == is_key


def test_a_link_that_two_different_records_share_is_no_key():
    rows = [{"url": f"http://s/{link}", "size": size} for link, size in ("aS", "aM", "bS", "cS", "dS")]
    assert key_column(rows) is None


@pytest.mark.parametrize(
    ("last_link", "most", "count", "is_whole", "failed"),
    [("", 5, 3, True, None), ("", 2, 2, False, None), ("1", 5, 3, True, None), ("9", 5, 3, False, "9")],
)
def test_next_pages_are_followed_to_the_end_the_limit_or_a_failure(last_link, most, count, is_whole, failed):
    links = {"1": "2", "2": "3", "3": last_link}
    pages = [shelf([], link and f"<a href=/{link}>Next</a>", path) for path, link in links.items()]
    site = {page.url: page for page in pages}
    sample = following_pages(
        pages[0], Query("CSS", "a::attr(href)"), lambda urls: list(map(site.get, urls)), most
    )
    assert sample == (pages[:count], is_whole, failed and f"https://shop.example/{failed}")


def test_only_a_search_is_tried_with_another_word():
    assert fruitless_search("https://s.example/?q=kim&sort=new").endswith("wkj&sort=new")
    assert fruitless_search("https://s.example/?sort=new") is None
