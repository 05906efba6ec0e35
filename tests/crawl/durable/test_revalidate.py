"""What a site did between two runs of a job never passes for the end of its data."""

import itertools
import json

import pytest

from tests.support.scripts import (
    BOOK,
    LIST,
    LIST_RULE,
    PRICES,
    TITLES,
    book_pages,
    each,
    edge,
    field,
    link_field,
    listing,
    node,
    priced,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import moved, with_cookie


@pytest.fixture
def job(tmp_path):
    return {"JOBDIR": tmp_path / "job", "RETRY_TIMES": 0}


class Club:
    """Only the latest visitor's session is good."""

    def __init__(self, site, first, pages, refusal):
        self.session, self.broken, self._numbers = None, set(), itertools.count()
        self._first, self._refusal = first, refusal
        site.pages = {path: self._guarded(path, page) for path, page in pages.items()}
        site.pages |= {"/": self._enter, "/in": "<p>Please sign in</p>"}

    def _enter(self, got):
        self.session = f"s={next(self._numbers)}"
        return with_cookie(self._first, self.session)

    def _guarded(self, path, page):
        return lambda got: (
            503 if path in self.broken else page if got.cookies == self.session else self._refusal
        )


@pytest.mark.parametrize(
    "refusal",
    ["<b>Timed out</b>", "<i>No results</i>", 404, moved("/in"), listing("a", "/2")],
    ids=["a notice", "an empty list", "404", "a login page", "the first page"],
)
def test_an_expired_session_does_not_pass_for_the_end_of_a_list(crawl, site, job, refusal):
    pages = {"/2": listing("b", "/3"), "/3": listing("c"), **book_pages("abc")}
    club = Club(site, listing("a", "/2"), pages, refusal)
    text = PRICES.replace("</Records>", "</Records>" + tag("Empty", CSS="i"))
    club.broken = {"/3"}
    crawl(text, **job).gives(priced("ab"), status=3)
    club.session, club.broken = "expired", set()
    done = crawl(text, **job)
    done.gives(priced("abc"))
    assert "began again from its entrance" in done.err
    assert site.targets.count("/book/b") == 1


@pytest.mark.parametrize("refusal", [moved("/in"), "<p>Members only</p>"])
def test_what_a_guest_is_shown_is_not_taken_for_a_value(crawl, site, job, refusal):
    club = Club(site, listing("ab"), book_pages("ab"), refusal)
    club.broken = {"/book/b"}
    crawl(PRICES, **job).gives(priced("a"), status=3)
    club.session, club.broken = "expired", set()
    crawl(PRICES, **job).gives(priced("ab"))


def test_a_public_list_does_not_vouch_for_the_session(crawl, site, job):
    club = Club(site, listing("a", "/2"), book_pages("ab"), "<b>Timed out</b>")
    site.pages["/2"] = 503
    crawl(PRICES, **job).gives(priced("a"), status=3)
    club.session, site.pages["/2"] = "expired", listing("b")
    crawl(PRICES, **job).gives(priced("ab"))


def test_a_site_that_is_still_down_costs_no_stored_page(crawl, site, job):
    club = Club(site, listing("a", "/2"), {"/2": listing("b", "/3"), "/3": listing("c")}, 403)
    club.broken = {"/3"}
    crawl(TITLES, **job).gives(titled("ab"), status=3)
    crawl(TITLES, **job).gives(titled("ab"), status=3)
    club.broken = {"/2"}
    done = crawl(TITLES, **job)
    done.says(3, "the page before it could not be checked: HTTP 503")
    club.broken = set()
    crawl(TITLES, **job).gives(titled("abc"))
    assert site.targets == ["/", "/2", "/3", "/2", "/3", "/2", "/2", "/3"]


@pytest.mark.parametrize("refusal", ["<b>This form has expired</b>", 500])
def test_a_form_whose_token_is_spent_is_asked_for_again(crawl, site, job, refusal):
    tokens, numbers, answers = set(), itertools.count(), iter([503, listing("b")])

    def first(got):
        tokens.add(token := str(next(numbers)))
        return listing("a") + f"<form method=post action=/more><input name=t value={token}></form>"

    def more(got):
        if got.params["t"] not in tokens:
            return refusal
        tokens.remove(got.params["t"])
        return next(answers)

    site.pages = {"/": first, "/more": more}
    rules = rule(each("li", field("title", "h3")), link_field("more", "form"))
    text = script(start("/", "list"), node("list", rules, edge("$more", "list")))
    crawl(text, **job).gives(titled("a"), status=3)
    crawl(text, **job).gives(titled("ab"))


def test_a_login_whose_answer_no_rule_reads_is_not_sent_with_an_old_token(crawl, site, job):
    numbers = itertools.count()
    site.pages = {
        "/": lambda got: f"<form method=post action=/in><input name=t value={next(numbers)}></form>",
        "/in": 503,
        "/list": lambda got: listing("ab" if got.cookies else "a"),
    }
    text = script(
        start("/", "door"),
        node("door", rule(link_field("form", "form")), edge("$form", "hall")),
        node("hall", edge("/list", "list")),
        LIST,
    )
    crawl(text, **job).gives([], status=3)
    site.pages["/in"] = lambda got: with_cookie("", "in=1") if got.params["t"] == "1" else "Try again"
    crawl(text, **job).gives(titled("ab"))


def shelf(site, titles, pinned=""):
    site.pages = book_pages(pinned + titles)
    for n in range(0, len(titles), 3):
        more = f"/{n + 3}" if n + 3 < len(titles) else None
        site.pages[f"/{n or ''}"] = listing(pinned + titles[n : n + 3], more)


@pytest.mark.parametrize("titles", ["xabcdefgh", "bcdefgh"])
def test_a_list_that_has_shifted_neither_loses_nor_repeats_a_row(crawl, site, job, titles):
    shelf(site, "abcdefgh")
    site.pages["/6"] = 503
    crawl(PRICES, flag="-o", **job).gives(priced("abcdef"), status=3)
    shelf(site, titles)
    crawl(PRICES, flag="-o", **job).gives(priced(titles))
    assert site.targets.count("/book/b") == 1


def test_a_record_pinned_to_every_page_is_no_shift(crawl, site, job):
    shelf(site, "abcde", pinned="p")
    last, site.pages["/3"] = site.pages["/3"], 503
    crawl(TITLES, **job)
    site.pages["/3"] = last
    crawl(TITLES, **job).gives(titled("pabcpde"))
    assert site.targets == ["/", "/3", "/", "/3"]


def test_only_the_input_rows_in_doubt_begin_again(crawl, site, job):
    text = script(start("/${q}", "list"), node("list", LIST_RULE, edge("$url", "book")), BOOK)
    names = [f"q{n}" for n in range(30)]
    inputs = f"inputs={crawl.write(json.dumps([{'q': name} for name in names]), 'in.json')}"
    books = [f"{name}-{n}" for name in names for n in range(10)]
    site.pages = {f"/{name}": listing(books[10 * n : 10 * n + 10]) for n, name in enumerate(names)}
    site.pages |= book_pages(books[:50]) | {f"/book/{book}": 503 for book in books[50:]}
    crawl(text, inputs, **job).gives(priced(books[:50]), status=3)
    site.pages |= book_pages([*books, "new"]) | {"/book/q7-0": 403, "/q7": listing(["new"])}
    site.log.clear()
    crawl(text, inputs, WNDL_WINDOW=20, **job).gives(priced([*books[:70], "new", *books[80:]]))
    assert [target for target in site.targets if "book" not in target] == ["/q7"]
    assert len(set(site.targets)) == len(site.targets)
