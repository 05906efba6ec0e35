"""Walls whose heading fits the rule or that stand in the site's template, and the healthy pages that resemble them."""

import itertools

import pytest

from tests.engine.verdicts.shops import SIGN_IN, SIGN_IN_FORM, Shop, book, books, shop_script
from tests.support.scripts import framed
from tests.support.simulation import Moved, simulate

CAPTCHA = "<div class=x-captcha></div>"
CONSENT = framed("<h1>Evästeet</h1><form method=post><button>OK</button></form>")
PLACES = itertools.count(1)
ORDERS = pytest.mark.parametrize("seed", [None, 1])


def bare(body, title="x"):
    return f"<html><head><title>{title}</title></head><body>{body}</body></html>"


def shop_with(answer, titles, **frame):
    """`answer` takes a title, and replaces the pages of these books."""

    def instead(path, _):
        return answer(path[-1]) if "id=" in path and path[-1] in titles else None

    return Shop("abcdef", 6, instead, **frame)


def queue():
    return bare(f"<h1>Jesteś {next(PLACES)}. w kolejce</h1>")


@ORDERS
@pytest.mark.parametrize(
    ("answer", "titles"),
    [
        (lambda _: queue(), "a"),
        (lambda _: queue(), "abc"),
        (lambda title: bare("<h1>Estetty</h1>", title), "abcde"),
        (lambda _: bare(f"<div><h1>Çerezler</h1><p>{'Çerez kullanıyoruz. ' * 200}</p></div>"), "abcde"),
        (lambda _: framed(f"<h1>Ihminen?</h1><form>{CAPTCHA}</form>"), "a"),
        (lambda _: framed(f"<h1>Ihminen?</h1><form>{CAPTCHA}</form>"), "abcdef"),
        (lambda _: framed(f"<form>{CAPTCHA}</form>"), "af"),
        (lambda _: SIGN_IN, "abcdef"),
        (lambda _: Moved("/", framed("<h1>Tervetuloa</h1>")), "a"),
        (lambda _: Moved("/", framed("<h1>Tervetuloa</h1>")), "abcdef"),
        (lambda title: Moved(f"/ok?then=%2Fbook%3Fid%3D{title}", CONSENT), "a"),
        (lambda _: Moved("/ok", CONSENT), "abcde"),
        (lambda _: Moved("/login", framed("<h1>Kuka?</h1><form><input type=email></form>")), "a"),
    ],
)
def test_a_wall_gives_no_row(answer, titles, seed):
    result = simulate(shop_script(), shop_with(answer, titles), seed=seed)
    result.gives(books(title for title in "abcdef" if title not in titles), status=3)


@ORDERS
@pytest.mark.parametrize(
    ("answer", "titles", "heading"),
    [
        (lambda _: Moved("/merged", book("x")), "ab", "Book x"),
        (lambda _: Moved("/?book=x", book("x")), "a", "Book x"),
        (lambda _: Moved("/new", framed("<h1>Book x</h1>")), "a", "Book x"),
        (lambda _: Moved("/how-to-login", book("x")), "a", "Book x"),
        (lambda _: framed(f"<form><textarea></textarea>{CAPTCHA}</form>"), "a", None),
        (lambda _: framed("", foot=CAPTCHA), "a", None),
    ],
)
def test_a_page_that_has_moved_or_has_a_comment_form_is_good(answer, titles, heading, seed):
    # With these links the pages are not bare.
    shop = shop_with(lambda title: with_a_menu(answer(title)), titles)
    rows = [row | {"heading": heading} if row["title"] in titles else row for row in books("abcdef")]
    simulate(shop_script(), shop, seed=seed).gives(rows)


def with_a_menu(answer):
    return answer if isinstance(answer, Moved) else answer.replace("</nav>", "<a href=/>x</a>" * 3 + "</nav>")


@ORDERS
@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("b", lambda _: "in stock"),
        ("h1", lambda title: "yes" if title < "d" else "no"),
        ("h1", lambda title: f"Order 10000{ord(title)}"),
    ],
)
def test_small_pages_may_rightly_say_the_same(tag, text, seed):
    shop = shop_with(lambda title: bare(f"<{tag}>{text(title)}</{tag}>"), "abcdef")
    result = simulate(shop_script().replace('"h1"', f'"{tag}"'), shop, seed=seed)
    result.gives([{"title": title, "heading": text(title)} for title in "abcdef"])


@pytest.mark.parametrize("is_redirected", [False, True])
@pytest.mark.parametrize("box", [SIGN_IN_FORM, f"</header><div class=bar>{SIGN_IN_FORM}</div><header>"])
def test_a_redesign_of_pages_that_all_have_a_sign_in_box_is_no_sign_in_page(box, is_redirected):
    def answer(title):
        page = framed(f"<h2>{title}</h2>", box)
        return Moved(f"/books/{title}", page) if is_redirected else page

    result = simulate(shop_script(), shop_with(answer, "abcdef", head=box))
    assert (result.report.status, result.report.failures) == (4, [])
