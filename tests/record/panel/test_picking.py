"""What a click in the page becomes."""

import pytest

from tests.support.panel import User
from tests.support.scripts import HOST
from tests.support.visits import THINGS, cards, html, part
from wndl_scrapy.record.capture.traffic import RequestRole


def only_title(user):
    for name in user.columns[1:]:
        user.sends("drop", name=name)


def story(thing):
    return [f"The story of {thing['name']} has part {n} here." for n in range(1 + thing["id"] % 3)]


def story_page(thing):
    """The text stands first in a box for editing it, which is the easier to select."""
    paragraphs = "".join(f"<p>{paragraph}</p>" for paragraph in story(thing))
    source = f"<div id=source>{story(thing)[0]}</div>" * (thing["id"] in (101, 102))
    return html(
        f"{source}<dl><dt>Code<dd>C{thing['id']}<dt>Size<dd>L</dl><div><div>{paragraphs}</div></div>",
        thing["name"],
    )


@pytest.mark.parametrize("opened", [101, 102], ids=["several paragraphs", "one paragraph"])
def test_a_click_learns_from_its_own_element_and_takes_a_whole_text(tmp_path, opened):
    pages = {f"/thing/{thing['id']}": story_page(thing) for thing in part(1)}
    user = User(tmp_path, pages={"/": html(f"<div>{cards(part(1))}</div>"), **pages})
    user.sees("/")
    user.sees(f"/thing/{opened}")
    for name in user.columns[1:]:
        user.sends("drop", name=name)
    assert not user.clicks("main p")
    assert [row[user.columns[-1]] for row in user.run()] == [" ".join(story(thing)) for thing in part(1)]


def test_a_short_paragraph_among_others_is_a_value_of_its_own(tmp_path):
    items = "".join(
        f"<li><h3>{t['name']}</h3><div><p>{t['maker']}</p><p>{t['price']}</p></div>" for t in part(1)
    )
    user = User(tmp_path, pages={"/": html(f"<ul>{items}</ul>")})
    user.sees("/")
    only_title(user)
    assert not user.clicks("p")
    assert [row[user.columns[-1]] for row in user.run()] == [thing["maker"] for thing in part(1)]


def test_a_rename_keeps_the_earlier_clicks(tmp_path):
    def item(n):
        cost = f"<b class='now cost'>${n}5</b>" if n % 2 else f"<span class=cost>${n}5</span>"
        return f"<li><h3>The thing numbered {n}</h3><p><i>${n}9</i> {cost}</p></li>"

    user = User(tmp_path, pages={"/": html(f"<ul>{''.join(map(item, range(1, 7)))}</ul>")})
    user.sees("/")
    only_title(user)
    user.clicks("b")
    user.sends("rename", name=user.columns[-1], to="paid")
    user.clicks("span", name="paid")
    assert [
        len(picks) for (_, name), picks in user.controller.recording.state.picks.items() if name == "paid"
    ] == [2]
    assert [row["paid"] for row in user.run()] == [f"${n}5" for n in range(1, 7)]


RICH = html(
    "".join(
        f'<div class=card><h3><a href="/thing/{n}">The thing numbered {n}</a></h3>'
        f'<img src="data:," data-src="/small/{n}.png"><a class=shop href="/shop/{n}"><img src="/logo/{n}.png"> Shop {n}</a>'
        f"<ul class=tags><li>red {n}<li>new {n}</ul><ul class=sizes>{f'<li>size {n}' * n}</ul></div>"
        for n in range(1, 6)
    )
)


@pytest.fixture
def rich(tmp_path):
    user = User(tmp_path, pages={"/": RICH})
    user.sees("/", RICH.replace('src="data:," data-src', "src"))
    only_title(user)
    return user


@pytest.mark.parametrize(
    ("kind", "first", "second", "addresses"),
    [
        ("link", "h3", ".shop img", ("/thing/3", "/shop/3")),
        ("picture", ".card > img", ".shop", ("/small/3.png", "/logo/3.png")),
    ],
)
def test_an_address_is_added_and_a_fix_keeps_it_an_address(rich, kind, first, second, addresses):
    assert not rich.clicks(first, part=kind)
    name = rich.columns[-1]
    assert rich.run()[2][name] == HOST + addresses[0]
    assert not rich.clicks(second, name=name)
    assert rich.run()[2][name] == HOST + addresses[1]
    assert f"no {kind} there" in rich.clicks(".tags li", name=name)


def test_a_list_of_values_is_added_and_a_fix_keeps_it_a_list(rich):
    assert not rich.clicks(".tags li", 1, isMany=True)
    name = rich.columns[-1]
    assert rich.run()[2][name] == ["red 3", "new 3"]
    assert not rich.clicks(".sizes li", name=name)
    assert rich.run()[2][name] == ["size 3"] * 3


@pytest.mark.parametrize(
    ("member", "shown"),
    [
        (lambda n: 1200.5 + n, lambda n: f"${1200.5 + n:,.2f}"),
        (lambda n: 120050 + 100 * n, lambda n: f"1.{200 + n},50 €"),
        (lambda n: f"2024-03-{n + 1:02}T10:00:00Z", lambda n: f"Mar {n + 1}, 2024"),
        (lambda n: 1709294400 + 86400 * n, lambda n: f"3/{n + 1}/2024"),
        (lambda n: f"in_stock_{n}", lambda n: f"In Stock {n}"),
        (lambda n: f"Text {n} that goes on for much longer than the page shows", lambda n: f"Text {n} that…"),
        (lambda n: 107 if n == 7 else n, lambda n: "107" if n == 7 else str(n)),
    ],
    ids=["amount", "cents", "date", "timestamp", "words", "cut short", "equal to another member"],
)
@pytest.mark.parametrize("clicked", [1, 7], ids=["first page", "loaded later"])
def test_a_value_of_a_json_list_is_found_however_the_page_shows_it(tmp_path, member, shown, clicked):
    things = [{"id": t["id"], "name": t["name"], "extra": member(n)} for n, t in enumerate(THINGS[:10])]
    pages = {"/": html(""), **{f"/api?page={n}": {"items": part(n, things)} for n in (1, 2, 3)}}
    user = User(tmp_path, pages=pages)
    user.loads("/")
    for number in 1, 2:
        user.loads(f"/api?page={number}", RequestRole.DATA)
    user.shows("/", html("".join(f"<p><b>{t['name']}</b> <i>{shown(n)}</i>" for n, t in enumerate(things))))
    user.sends("drop", name="extra")
    assert "not in the data" in user.clicks("h1")
    assert not user.clicks("i", clicked)
    assert [row["extra"] for row in user.run()] == [member(n) for n in range(10)]


PAGED = {
    "/": html(
        f"<p class=count>Showing 1-5 of 10</p><div>{cards(part(1))}</div>"
        "<p class=pager><span><a href='/?page=2'>Next</a></span><a id=on href='/?page=2'>Carry on</a></p>"
    ),
    "/?page=2": html(f"<p class=count>Showing 6-10 of 10</p><div>{cards(part(2))}</div>"),
}


@pytest.mark.parametrize("selector", ["h1", ".count", ".card a", ".price", "nav a", "nav a + a", "main"])
def test_what_is_no_next_page_is_refused(tmp_path, selector):
    user = User(tmp_path, pages=PAGED)
    user.sees("/")
    before = user.view["script"]
    assert user.clicks(selector, what="next")
    assert user.view["script"] == before and user.view["picking"]


@pytest.mark.parametrize("selector", ["#on", ".pager span"])
def test_a_marked_next_page_keeps_the_total(tmp_path, selector):
    user = User(tmp_path, pages=PAGED)
    user.sees("/")
    assert not user.clicks(selector, what="next")
    assert "<Total" in user.view["script"] and len(user.run()) == 10
