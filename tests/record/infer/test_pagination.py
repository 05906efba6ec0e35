"""However a site turns its pages, the recorded script gives every row once, or its run fails."""

import base64
import json
from html import escape

import pytest

from tests.support.visits import THINGS, after, app, assert_holds, cards, details, html, named, paged, part

ALL = ("name", "price", "maker")
MAKERS = sorted({thing["maker"] for thing in THINGS})
MENU = "".join(f'<li><a href="/by/{maker.split()[0]}">{escape(maker)}</a>' for maker in MAKERS)
SHELVES = {f"/by/{m.split()[0]}": [thing for thing in THINGS if thing["maker"] == m] for m in MAKERS}


def web_form(request, has_numbers):
    """A search and a grid in one form. As in ASP.NET, a button that is sent wins over a link."""
    sent = request.params
    state = json.loads(base64.b64decode(sent.get("__VIEWSTATE", "e30=")))
    command, _, to = sent.get("__EVENTARGUMENT", "").partition("$")
    if "Main$Find" in sent:
        state = {"words": sent["Main$Words"], "at": 1, "order": "id"}
    elif command == "Select":
        return details()[f"/thing/{to}"]
    elif command == "Sort":
        state |= {"at": 1, "order": to}
    elif command == "Page":
        state["at"] = state["at"] + 1 if to == "Next" else int(to)

    def link(argument, text):
        return f"<a href=\"javascript:__doPostBack('Main$Grid','{argument}')\">{text}</a>"

    grid = ""
    if state:
        found, at = sorted(named(state["words"]), key=lambda thing: thing[state["order"]]), state["at"]
        last, low = (len(found) + 3) // 4, (at - 1) // 3 * 3 + 1
        cells = [link(f"Page${low - 1}", "...")] * (low > 1)
        cells += (
            f"<span>{n}</span>" if n == at else link(f"Page${n}", n)
            for n in range(low, min(last + 1, low + 3))
        )
        cells += [link(f"Page${low + 3}", "...")] * (low + 3 <= last)
        cells = cells if has_numbers else [link("Page$Next", "&gt;")] * (at < last)
        grid = f"<table id=Grid><tr><th><th>{link('Sort$name', 'Name')}<th>Price<th>Number"
        for t in found[4 * at - 4 : 4 * at]:
            grid += f"<tr><td>{link('Select$' + str(t['id']), 'Select')}<td>{t['name']}<td>{t['price']}<td>{t['id']}"
        grid += f"<tr class=pager><td colspan=4><table><tr><td>{'<td>'.join(cells)}</table></table>"
    return f"""<form method=post id=f><input type=hidden name=__EVENTTARGET><input type=hidden name=__EVENTARGUMENT>
      <input type=hidden name=__VIEWSTATE value="{base64.b64encode(json.dumps(state).encode()).decode()}">
      <input name=Main$Words value="{state.get("words", "")}"><input type=submit name=Main$Find value=Find>{grid}</form>
      <script>function __doPostBack(t, a) {{ f.__EVENTTARGET.value = t; f.__EVENTARGUMENT.value = a; f.submit() }}</script>"""


@pytest.mark.parametrize(
    ("has_numbers", "clicks"),
    [(True, []), (True, ["3", "Select"]), (True, ["Name", "2"]), (False, [">"])],
    ids=["no page turned", "a record opened", "sorted", "by an arrow"],
)
def test_a_grid_that_posts_back_beside_a_search_button(visit, site, has_numbers, clicks):
    site.pages = {"/": lambda request: web_form(request, has_numbers)}
    with visit():
        visit.page.fill("[name$=Words]", "red")
        visit.go("[type=submit]")
        for words in clicks:
            visit.go(f"a:text-is('{words}')")
    assert_holds(visit.evaluate(words="model"), THINGS, ALL if "Select" in clicks else ALL[:2])


def loader(things, address, attributes="", setup=""):
    """A page that comes with its first records, and asks for more as markup."""
    return html(f"""<div id=out {attributes}>{cards(things)}</div><button id=more>Load more</button><script>{setup}
      let n = 1; more.onclick = async () => out.insertAdjacentHTML("beforeend", await (await fetch({address})).text())
      </script>""")


def of_shelf(request):
    things = list(SHELVES.values())[int(request.params["cat"]) - 17]
    return things[2 * int(request.params["page"]) - 2 :][:2]


@pytest.mark.parametrize(
    "way",
    [
        ("`/more?cat=${out.dataset.shelf}&page=${++n}`", "data-shelf=#", ""),
        ("`/more?cat=${settings.categoryId}&page=${++n}`", "", "var settings = {categoryId: #};"),
        ("`${out.dataset.url}&page=${++n}`", "data-url=/more?cat=#", ""),
    ],
    ids=["attribute", "script", "address"],
)
def test_each_category_loads_more_by_a_number_that_only_its_first_page_has(visit, site, way):
    site.pages = {"/": html(f"<ul>{MENU}</ul>"), "/more": lambda request: cards(of_shelf(request))}
    for number, (path, things) in enumerate(SHELVES.items(), 17):
        site.pages[path] = loader(things[:2], *(text.replace("#", str(number)) for text in way))
    with visit():
        visit.go("text=Birchwood")
        visit.press("#more", "model 16")
    # This one has no more to load, and does not say its number.
    site.pages["/by/Elm"] = html(cards(SHELVES["/by/Elm"]))
    assert_holds(visit.evaluate(), THINGS)


@pytest.mark.parametrize("is_readable", [True, False])
def test_each_category_asks_for_its_records_by_a_number(visit, site, is_readable):
    site.pages = {"/": html(f"<ul>{MENU}</ul>"), "/api": lambda request: {"items": of_shelf(request)}}
    for number, path in enumerate(SHELVES, 17):
        said = number if is_readable else f"parseInt('{number:b}', 2)"
        site.pages[path] = app("fetch(`/api?cat=${category}&page=${n}`)", setup=f"const category = {said};")
    with visit():
        visit.go("text=Birchwood")
        visit.page.wait_for_selector("text=model 6")
        visit.press("#more", "model 16")
    assert_holds(visit.evaluate(), THINGS if is_readable else SHELVES["/by/Birchwood"])
    assert is_readable != any("only the page that you opened" in note for note in visit.draft.notes)


def test_a_link_for_more_that_only_the_first_page_has(visit, site):
    script = """let n = 1; more.onclick = async event => { event.preventDefault();
      out.insertAdjacentHTML("beforeend", await (await fetch(`/more?page=${++n}`)).text()) }"""
    first = f'<div id=out>{cards(part(1))}</div><a id=more rel=next href="/more?page=2">Load more</a>'
    site.pages = {
        "/": html(f"{first}<script>{script}</script>"),
        "/more": lambda r: cards(part(r.params["page"])),
    }
    with visit():
        visit.press("#more", "model 9")
    assert_holds(visit.evaluate(), THINGS)


def test_a_cursor_that_later_pages_give_in_another_place_is_left_to_a_browser(visit, site):
    site.pages = {
        "/": loader(part(1), "`/more?after=${out.dataset.after}`", "data-after=c2"),
        "/more": lambda request: cards(part(request.params["after"][1:])),
    }
    with visit():
        visit.press("#more", "model 9")
    assert 'Click="button#more"' in visit.text and "after" not in visit.text


def test_a_token_that_only_the_first_page_has_serves_for_all(visit, site):
    nonce = "9f3a7c21b4"
    site.pages = {
        "/": lambda r: loader(
            part(1), "`/more?nonce=${ajax.nonce}&page=${++n}`", setup=f'ajax = {{"nonce": "{nonce}"}};'
        ),
        "/more": lambda r: cards(part(r.params["page"])) if r.params["nonce"] == nonce else 403,
    }
    with visit():
        visit.press("#more", "model 9")
    nonce = "5d8e1b60aa"
    assert_holds(visit.evaluate(), THINGS)


@pytest.mark.parametrize(
    ("name", "red", "blue"), [("colour", "R", "B"), ("search", "8812", "9034"), ("q", "red", "blue")]
)
def test_more_results_are_those_of_the_input(visit, site, name, red, blue):
    colours = {"R": "red", "B": "blue", red: "red", blue: "blue"}

    def find(request):
        colour = colours[request.params["colour"]]
        said = {"red": red, "blue": blue}[colour]
        return loader(part(1, named(colour)), f"`/more?{name}={said}&page=${{++n}}`")

    site.pages = {
        "/": html(
            "<form action=/find><select name=colour><option><option>R<option>B</select><button>Go</button></form>"
        ),
        "/find": find,
        "/more": lambda r: cards(part(r.params["page"], named(colours[r.params[name]]))),
    }
    with visit():
        visit.page.select_option("select", "R")
        visit.go("button")
        visit.press("#more", "model 12")
    assert_holds(visit.evaluate(colour="B"), named("blue"))


def test_a_search_that_a_script_sends_is_no_next_page_of_the_list_before_it(visit, site):
    search = "async () => out.innerHTML = await (await fetch(`/some?q=${q.value}&page=1`)).text()"
    site.pages = {
        "/list": lambda r: (
            paged(r).replace("<section>", "<input id=q><button id=go>Go</button><section id=out>")
            + f"<script>go.onclick = {search}</script>"
        ),
        "/some": lambda r: cards(part(r.params["page"], named(r.params["q"]))),
    }
    with visit("/list"):
        visit.page.fill("#q", "blue")
        visit.press("#go", "model 9")
    assert_holds(visit.evaluate(q="red"), named("red"))


def between(first, last):
    return THINGS[int(first) : int(last) + 1]


GAPS = [*THINGS[:2], None, *THINGS[2:8], None, *THINGS[8:]]
DATED = [thing | {"at": 1_800_000_000_000 - thing["id"]} for thing in THINGS]
FOLLOWED = {
    "start and end": ("`/api?_start=${5 * n - 5}&_end=${5 * n}`", lambda r: THINGS[int(r.params["_start"]) : int(r.params["_end"])]),
    "page and offset": ("`/api?page=${n}&offset=${5 * n - 5}`", lambda r: after(r.params["offset"])[0]),
    "JSON in the query": ("'/api?variables=' + encodeURIComponent(JSON.stringify({page: n}))", lambda r: part(json.loads(r.params["variables"])["page"])),
    "a query in JSON": ("'/api', {method: 'POST', body: JSON.stringify({params: `query=&page=${n - 1}`})}", lambda r: part(int(r.body.split(b"=")[-1][:-2]) + 1)),
    "a tally": ("'/api', {method: 'POST', body: new URLSearchParams({draw: n, start: 5 * n - 5, length: 5})}", lambda r: after(r.params["start"])[0]),
    "pages with gaps": ("`/api?offset=${6 * n - 6}&limit=6`", lambda r: list(filter(None, GAPS[int(r.params["offset"]) :][:6]))),
    "the last id": ("answer ? `/api?since_id=${answer.at(-1).id}` : '/api'", lambda r: after(int(r.params.get("since_id", 99)) - 99)[0]),
    "the last time": ("answer ? `/api?before=${answer.at(-1).at}` : '/api'", lambda r: [t for t in DATED if t["at"] < int(r.params.get("before", 2e12))][:5]),
    "a range": ("`/api?range=${5 * n - 5}-${5 * n - 1}`", lambda r: between(*r.params["range"].split("-"))),
    "a header": ("'/api', {headers: {Range: `items=${5 * n - 5}-`}}", lambda r: after(r.headers["Range"][6:-1])[0]),
    "the path": ("`/api/${n}.json`", None),
}  # fmt: skip
REFUSED = {
    "a growing limit": ("`/api?limit=${5 * n}`", lambda r: THINGS[: int(r.params["limit"])]),
}  # fmt: skip


@pytest.mark.parametrize("way", FOLLOWED | REFUSED)
def test_a_request_for_more_is_made_as_the_site_makes_it_or_the_run_fails(visit, site, way):
    asked, answer = (FOLLOWED | REFUSED)[way]
    site.pages = {"/": app(f"fetch({asked})", "answer"), "/api": answer}
    site.pages |= {f"/api/{number}.json": part(number) for number in range(1, 6)}
    with visit():
        visit.page.wait_for_selector("text=model 4")
        visit.press("#more", "model 9")
    if way in FOLLOWED:
        assert_holds(visit.evaluate(), THINGS)
    else:
        visit.evaluate().says(4, "gave 5 of")
        assert any("a run will fail" in note for note in visit.draft.notes)


@pytest.mark.parametrize("kind", ["numbers", "linked numbers", "arrow"])
def test_a_small_category_stands_for_large_ones(visit, site, kind):
    groups = [THINGS[:4], THINGS[4:16], THINGS[16:]]

    def category(request):
        group, at = int(request.params["c"]), int(request.params.get("page", 1))
        links = [
            f'<li><a href="?c={group}&page={n}">{n}</a>' for n in range(1, (len(groups[group]) + 9) // 5)
        ]
        if kind == "arrow":
            links = [link.replace(f">{at + 1}<", " aria-label='Next page'>›<") for link in links[at : at + 1]]
        else:
            links[at - 1] = (
                f"<li>{at}" if kind == "numbers" else links[at - 1].replace("<li", "<li class=active")
            )
        return html(f"<div>{cards(part(at, groups[group]))}</div><ul>{''.join(links)}</ul>")

    menu = "".join(
        f'<li><a href="/in?c={n}">{room}</a>' for n, room in enumerate(["Hall", "Kitchen", "Study"])
    )
    site.pages = {"/": html(f"<ul>{menu}</ul>"), "/in": category}
    with visit():
        visit.go("text=Hall")
    assert_holds(visit.evaluate(), THINGS)


def test_a_site_that_shows_fewer_than_it_states_fails_the_run(visit, site):
    def find(request):
        found, at = named(request.params["q"]), int(request.params.get("page", 1))
        count = f"<p class=count>Showing {5 * at - 4}–{5 * at} of {len(found)}</p>" * (len(found) > 5)
        onward = f'<a href="?q={request.params["q"]}&page={at + 1}">Next</a>' * (at < 3 and len(found) > 5)
        return html(f"{count}<div>{cards(part(at, found))}</div>{onward}")

    site.pages = {"/": html("<form action=/find><input name=q><button>Go</button></form>"), "/find": find}
    with visit():
        visit.page.fill("[name=q]", "red")
        visit.go("button")
    visit.evaluate(q="model").says(4, "15 of the 23")
    for word in "blue", "lamp":
        assert_holds(visit.evaluate(q=word), named(word))


@pytest.mark.parametrize("is_turned", [True, False])
def test_numbers_that_only_a_script_follows(visit, site, is_turned):
    def page(request):
        at = int(request.params.get("pageNo", 1)) if "find" not in request.params else 1
        link = "<a href=# onclick='f.pageNo.value = %d; f.submit()'>%d</a>"
        pager = " ".join(f"<b>{n}</b>" if n == at else link % (n, n) for n in range(1, 6))
        form = f"<form id=f method=post><input type=hidden name=pageNo value={at}><input type=submit name=find></form>"
        return html(f"{form}<div>{cards(part(at))}</div><p>{pager}")

    site.pages = {"/": page}
    with visit():
        if is_turned:
            visit.page.click("a:text-is('3')")
            visit.page.wait_for_selector("text=model 14")
    if is_turned:
        assert_holds(visit.evaluate(), THINGS)
    else:
        visit.evaluate().says(4)


@pytest.mark.parametrize("makers", [["Birchwood"], ["Birchwood", "Cedar", "Damson"]], ids=["one", "several"])
def test_two_links_of_a_menu_stand_for_all_of_it(visit, site, makers):
    aside = f"<aside><ul>{MENU}</ul></aside>"
    site.pages = {path: html(f"<div>{cards(things)}</div>") + aside for path, things in SHELVES.items()}
    site.pages |= {"/": html(f"<h2>New</h2><div>{cards(THINGS[:3])}</div>") + aside, **details()}
    with visit():
        for maker in makers:
            visit.go(f"aside >> text={maker}")
        visit.go(".card a")
    assert_holds(visit.evaluate(), THINGS if len(makers) > 1 else SHELVES["/by/Birchwood"], ALL)


def test_a_choice_of_page_size_is_no_next_page(visit, site):
    def page(request):
        size, at = int(request.params.get("size", 5)), int(request.params.get("page", 1))
        onward = f'<a href="?size={size}&page={at + 1}">Next</a>' * (at * size < len(THINGS))
        things = THINGS[size * (at - 1) :][:size]
        return html(f'<p>Show <a href="?size=10">10</a></p><div>{cards(things)}</div>{onward}')

    asked = "fetch('/api?' + ['start=0&length=5', 'start=0&length=10', 'start=10&length=10'][n - 1])"
    site.pages = {
        "/": page,
        "/app": app(asked, "answer"),
        "/api": lambda request: THINGS[int(request.params["start"]) :][: int(request.params["length"])],
    }
    with visit():
        visit.go("a:text-is('10')")
        visit.go("text=Next")
    assert_holds(visit.evaluate(), THINGS)
    with visit("/app"):
        visit.page.wait_for_selector("text=model 4")
        visit.press("#more", "model 9")
        visit.press("#more", "model 19")
    assert_holds(visit.evaluate(), THINGS)


def test_a_menu_of_orders_does_not_repeat_the_list(visit, site):
    def ordered(request):
        things = sorted(THINGS, key=lambda thing: thing[request.params.get("sort", "id")])
        at = int(request.params.get("page", 1))
        menu = " ".join(f'<a href="/?sort={key}">By {key}</a>' for key in ALL)
        onward = f'<a href="/?sort={request.params.get("sort", "id")}&page={at + 1}">Next</a>' * (at < 5)
        return html(f"<p>{menu}</p><div>{cards(part(at, things))}</div>{onward}")

    site.pages = {"/": ordered}
    with visit():
        visit.go("text=By name")
        visit.go("text=By maker")
    assert_holds(visit.evaluate(), THINGS)


def test_categories_beside_a_home_page_with_a_list_of_its_own(visit, site):
    site.pages = {path: html(f"<div>{cards(things)}</div>") for path, things in SHELVES.items()}
    site.pages["/"] = html(f"<div>{cards(THINGS[:6])}</div><ul>{MENU}</ul>")
    with visit():
        visit.go("text=Birchwood")
    assert_holds(visit.evaluate(), THINGS)


def test_records_that_are_filed_under_buy(visit, site):
    site.pages = {path.replace("thing", "buy"): page for path, page in details().items()}
    site.pages["/list"] = lambda request: paged(request).replace("/thing/", "/buy/")
    with visit("/list"):
        visit.go(".card a")
    assert_holds(visit.evaluate(), THINGS, ALL)
