"""Signing in again."""

from collections import Counter

import pytest

from tests.engine.verdicts.shops import SIGN_IN, Shop, books, shop_script
from tests.support.scripts import (
    HOST,
    edge,
    episode,
    field,
    framed,
    loop,
    node,
    program,
    query,
    request,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.simulation import Moved, simulate

TITLES = [f"t{n}" for n in range(12)]


def test_the_summary_counts_the_sign_ins():
    shop = Shop(TITLES, session=10)
    result = simulate(shop_script(signs_in=True), shop)
    result.gives(books(TITLES))
    assert shop.sign_ins == 2
    assert "signed in again 1 time, as the session had ended" in str(result.report)


@pytest.mark.parametrize(("answer", "attempts"), [(SIGN_IN, 1), (Moved("/hall", framed("<p>Błąd</p>")), 2)])
def test_a_wrong_password_is_sent_at_most_twice(answer, attempts):
    shop = Shop(TITLES, session=0)
    shop.sign_in = lambda: answer
    result = simulate(shop_script(signs_in=True), shop)
    result.gives([], status=3)
    assert sent_passwords(result) == attempts


def sent_passwords(result):
    return sum(fetch.request.method == "POST" for fetch in result.fetches)


@pytest.mark.parametrize("window", [1, 1000])
@pytest.mark.parametrize(("who", "attempts"), [("ann", 1), ("${q}", 5)])
def test_input_rows_try_a_wrong_password_once_for_each_account(who, attempts, window):
    shop = Shop(TITLES, session=0)
    shop.sign_in = lambda: SIGN_IN
    text = shop_script(signs_in=True).replace('"ann"', f'"{who}"').replace('"/list"', '"/list?q=${q}"')
    result = simulate(text, shop, [{"q": q} for q in "abcde"], window=window)
    result.gives([], status=3)
    assert (sent_passwords(result), len(result.report.failures)) == (attempts, 5)


def test_input_rows_all_sign_in_with_a_right_password():
    text = shop_script(signs_in=True).replace('"/list"', '"/list?q=${q}"')
    result = simulate(text, Shop("ab", session=99), [{"q": q} for q in "abc"])
    result.gives(books("ab") * 3)
    assert sent_passwords(result) == 3


@pytest.mark.parametrize("guest", ["", "<h1>Sesja wygasła</h1>", Moved("/home", framed("<h2>Witaj</h2>"))])
def test_a_password_that_the_site_has_rejected_is_not_sent_again(guest):
    shop = Shop(TITLES, session=9)
    shop.guest, sign_in = guest, shop.sign_in
    shop.sign_in = lambda: SIGN_IN if shop.sign_ins else sign_in()
    result = simulate(shop_script(signs_in=True), shop)
    assert (result.report.status, sent_passwords(result)) == (3, 2)


@pytest.mark.parametrize("window", [1, 1000])
def test_pages_that_no_member_may_see_cause_one_sign_in_and_a_later_expiry_is_still_got_over(window):
    titles = [f"t{n}" for n in range(40)]
    closed = {f"/book?id={title}" for title in titles[2:12:3]}
    shop = Shop(
        titles, session=999, instead=lambda path, _: Moved("/door", SIGN_IN) if path in closed else None
    )
    result = simulate(shop_script(signs_in=True), shop, window=window)
    result.gives(books(title for title in titles if f"/book?id={title}" not in closed), status=3)
    assert shop.sign_ins == 2
    assert "was redirected to a sign-in page" in str(result.report)
    assert "; signing in again did not help" in str(result.report)

    shop = Shop(titles, session=35, instead=shop.instead)
    assert len(simulate(shop_script(signs_in=True), shop, window=window).rows) == len(titles) - len(closed)


@pytest.mark.parametrize("seed", range(3))
def test_a_page_that_a_guest_may_see_too_shows_the_end_of_the_session_by_its_menu(seed):
    shop = Shop(TITLES, session=7)

    def site(fetch):
        path = fetch.request.url.removeprefix(HOST)
        if path == "/login":
            return SIGN_IN
        if shop.left or path == "/door":
            return shop(fetch)
        return Shop(TITLES[::2], head="<a href='/login?back=1'>Wejdź</a>").page(path)

    simulate(shop_script(signs_in=True).replace(f"{HOST}/door", f"{HOST}/login"), site, seed=seed).gives(
        books(TITLES)
    )


def test_a_sign_in_form_whose_selector_is_dead_is_a_node_that_does_not_fit():
    text = shop_script(signs_in=True).replace('CSS="form"', 'CSS="form#old"')
    simulate(text, Shop(TITLES, session=9)).gives([], status=4)


def test_a_404_for_a_guest_is_no_dead_link_when_the_password_has_stopped_working():
    shop = Shop(TITLES, session=8, guest=404)

    def site(fetch):
        if shop.sign_ins:
            shop.session = 0
        return shop(fetch)

    result = simulate(shop_script(signs_in=True), site)
    assert (result.report.status, shop.sign_ins) == (3, 2)
    assert all(row["heading"] for row in result.rows)


def test_a_dead_link_in_a_sound_session_is_believed():
    shop = Shop("abc", session=99, instead=lambda path, _: 404 if path.endswith("=c") else None)
    simulate(shop_script(signs_in=True), shop).gives([*books("ab"), {"title": "c", "heading": None}])
    assert shop.sign_ins == 1


def test_a_stateful_script_does_not_sign_in_again_as_its_cursor_would_be_lost():
    shop = Shop(TITLES, session=6)
    result = simulate(shop_script(signs_in=True).replace("<Map>", '<Map Stateful="true">'), shop)
    assert (result.report.status, shop.sign_ins) == (3, 1)


class Api:
    """A token is good for three requests."""

    def __init__(self, refusal):
        self.refusal, self.tokens, self.uses = refusal, 0, Counter()

    def __call__(self, fetch):
        if fetch.request.url.endswith("/token"):
            self.tokens += 1
            return {"access": f"k{self.tokens}"}
        token = fetch.private_headers[0].value
        self.uses[token] += 1
        if self.uses[token] > 3:
            return self.refusal
        n = int(fetch.request.url.removeprefix(f"{HOST}/"))
        return {"items": [{"t": str(n)}], "next": n + 1 if n < 7 else None}


ITEMS = rule(tag("Records", field("title", JSON="t"), JSON="items"), field("next", JSON="next", Type="Edge"))
TOKEN = rule(field("access", JSON="access", Type="Edge"))
BEARER = tag("Header", Name="Authorization", Value="$bearer")
BY_MAP = script(
    start("/token", "auth", Method="Post"),
    node(
        "auth",
        TOKEN,
        tag("Set", Name="bearer", Expr="concat('Bearer ', $access)", Type="Edge"),
        start("/1", "list", BEARER),
    ),
    node("list", ITEMS, edge("/${next}", "list", BEARER)),
)
BY_PROGRAM = script(
    start("/token", "auth", query(client_secret="s"), ID="in", Method="Post")
    + start("/1", "list", BEARER, ID="first"),
    node("auth", TOKEN),
    node("list", ITEMS, edge("/${next}", "list", BEARER, ID="more")),
    program=program(
        episode("in", request("in", access="$bearer")),
        episode("read", request("first", title="$title", next="$next"), loop(request("more")), after=["in"]),
        Out="title",
        Tmp="bearer next",
    ),
)


@pytest.mark.parametrize("text", [BY_MAP, BY_PROGRAM], ids=["map", "program"])
@pytest.mark.parametrize("refusal", [401, 403, {"error": "invalid_token"}, {"fout": "verlopen"}])
def test_the_row_goes_on_with_a_new_token(text, refusal):
    simulate(text, Api(refusal)).gives(titled("1234567"))
