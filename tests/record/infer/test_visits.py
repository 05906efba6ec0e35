"""Chromium visits a site and saves a HAR file. The script that is made of it must then give every row."""

import json
import secrets
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.server import Respond, moved, with_cookie
from tests.support.visits import (
    THINGS,
    after,
    app,
    assert_holds,
    cards,
    details,
    has_more,
    html,
    named,
    paged,
    part,
    shop,
)
from wndl_scrapy.record.capture.har import read_har
from wndl_scrapy.record.infer.generalise import script_of

ALL = ("name", "price", "maker")


def test_a_list_its_next_page_and_a_detail_without_the_trackers_and_detours(visit, site, other_site):
    other_site.pages["/collect"] = Respond(
        json.dumps({"ads": [{"id": n, "text": "Buy " * 50} for n in range(30)]}),
        headers={"Content-Type": "application/json", "Access-Control-Allow-Origin": "*"},
    )
    extras = f'<img src="{other_site.url}/pixel.gif"><link rel=stylesheet href=/s.css><script>fetch("{other_site.url}/collect?t=" + Date.now())</script>'
    site.pages = shop() | {"/list": lambda request: paged(request) + extras}
    with visit():
        visit.go("text=About us")
        visit.go("text=Home")
        visit.go("text=Catalogue")
        visit.go("text=Next")
        visit.go(".card a >> nth=2")
        visit.page.go_back()
        visit.go(".card a >> nth=3")
        visit.go("text=About us")
    assert other_site.url not in visit.text and "about" not in visit.text
    assert visit.text.count("<Node") == 3
    assert_holds(visit.run(), THINGS, ALL)


def test_a_category_from_the_menu_is_not_opened_for_every_record(visit, site):
    kinds = {"herbs": range(0, 8, 2), "trees": range(1, 8, 2)}

    def posts(numbers):
        menu = "".join(f'<a href="/kind/{kind}">{kind}</a> ' for kind in kinds)
        each = (
            f'<article><h2><a href="/post/{n}">The story of plant {n}</a></h2><time>2024-03-1{n}</time>'
            f'<a class="kind" href="/kind/{[*kinds][n % 2]}">{[*kinds][n % 2]}</a></article>'
            for n in numbers
        )
        return f"<nav>{menu}</nav><main>{''.join(each)}</main>"

    site.pages = {"/": posts(range(8))} | {f"/kind/{kind}": posts(own) for kind, own in kinds.items()}
    with visit():
        visit.go("nav >> text=trees")
    assert sorted(row["title"] for row in visit.run().rows) == [
        f"The story of plant {n}" for n in kinds["trees"]
    ]


def test_a_featured_record_does_not_make_the_first_page_another_kind(visit, site):
    def post(n):
        facts = f'<time>2024-03-1{n}</time><b class="author">Cook {n}</b>'
        return f'<h2><a href="/post/{n}">The story of plant {n}</a></h2>{facts}'

    def posts(numbers):
        return "<ol>" + "".join(f'<li><article class="entry">{post(n)}</article>' for n in numbers) + "</ol>"

    featured = f"<aside><article>{post(0)}</article></aside><h2>Other posts</h2>"
    site.pages["/"] = f'{featured}{posts(range(1, 5))}<p>Page 1 / 2 <a href="/index2.html">›</a></p>'
    site.pages["/index2.html"] = f"{posts(range(5, 10))}<p>Page 2 / 2</p>"
    with visit():
        visit.go("text=›")
    assert sorted(row["title"] for row in visit.run().rows) == [f"The story of plant {n}" for n in range(10)]


def test_saved_by_another_browser_it_gives_the_same_script(visit, site):
    site.pages = shop()
    with visit():
        visit.go("text=Catalogue")
        visit.go(".card a")
    har = json.loads(visit.har.read_text("utf-8"))
    for entry in har["log"]["entries"]:
        entry.pop("_resourceType", None)
        entry["request"]["headers"] = []
    har["log"]["entries"].reverse()
    visit.har.write_text(json.dumps(har), "utf-8-sig")
    assert script_of(read_har(visit.har)).text == visit.text


@pytest.mark.parametrize("enctype", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_a_posted_search_takes_a_fresh_token_and_other_words(visit, site, enctype):
    tokens = []

    def form(request):
        tokens.append(secrets.token_hex(12))
        return html(
            f'<form method=post action=/find enctype="{enctype}"><input type=hidden name=csrf value={tokens[-1]}>'
            "<input name=words><button>Find</button></form>"
        )

    def find(request):
        if tokens[-1].encode() not in request.body:
            return 403
        return moved(f"/found?w={'red' if b'red' in request.body else 'blue'}", 303)

    def found(request):
        word, number = request.params["w"], int(request.params.get("p", 1))
        onward = f'<a href="?w={word}&p={number + 1}">Next »</a>' * has_more(number, named(word))
        return html(f"<div>{cards(part(number, named(word)))}</div>{onward}")

    site.pages = {"/": form, "/find": find, "/found": found}
    with visit():
        visit.page.fill("[name=words]", "red")
        visit.go("button")
    assert tokens[0] not in visit.text and '<Input Name="words" Default="red" Type="InOut"/>' in visit.text
    assert_holds(visit.run("words=blue"), named("blue"))


def with_login(pages, password="pa&ss wörd"):
    def login(request):
        if request.method == "POST" and request.params.get("pin") == password:
            return moved("/", Set_Cookie="member=1")
        return html(
            "<form method=post action=/login><input name=who><input type=password name=pin><button>In</button></form>"
        )

    def guarded(page):
        return lambda r: (page(r) if callable(page) else page) if "member=1" in r.cookies else moved("/login")

    return {path: guarded(page) for path, page in pages.items()} | {"/login": login}


def test_a_password_is_a_secret_and_a_wrong_try_is_forgotten(visit, site):
    site.pages = with_login(shop())
    with visit():
        for password in "mistyped", "pa&ss wörd":
            visit.page.fill("[name=who]", "ann")
            visit.page.fill("[name=pin]", password)
            visit.go("button")
        visit.go("text=Catalogue")
    assert "wörd" not in visit.text and "mistyped" not in visit.text
    assert_holds(visit.run(WNDL_INPUT_password="pa&ss wörd"), THINGS)
    assert visit.run(WNDL_INPUT_password="wrong").status == 3


def test_a_visit_that_began_signed_in_says_so(visit, site):
    site.pages = with_login({"/list": lambda request: paged(request) + "<a href=/out>Sign out</a>"})
    cookie = {"name": "member", "value": "1", "domain": "127.0.0.1", "path": "/", "expires": -1}
    with visit("/list", storage_state={"cookies": [cookie]}):
        visit.go("text=Next")
    assert any("signed in" in note for note in visit.draft.notes)
    assert visit.run().status == 3


def test_basic_authentication_is_a_secret_too(visit, site):
    def guarded(request):
        is_known = request.headers.get("Authorization") == "Basic YW5uOnNlc2FtZQ=="
        return paged(request) if is_known else Respond("", 401, {"WWW-Authenticate": "Basic realm=x"})

    site.pages = {"/list": guarded}
    with visit("/list", extra_http_headers={"Authorization": "Basic YW5uOnNlc2FtZQ=="}):
        visit.go("text=Next")
    assert "sesame" not in visit.text and "YW5u" not in visit.text
    assert_holds(visit.run(WNDL_INPUT_token="YW5uOnNlc2FtZQ=="), THINGS)


@pytest.mark.parametrize(
    ("charset", "word"), [("big5", "檯燈"), ("windows-1252", "café"), ("shift_jis", "時計")]
)
def test_other_charsets(visit, site, charset, word):
    things = [thing | {"name": f"{word} {thing['name']}"} for thing in THINGS[:6]]

    def encoded(body):
        return Respond(
            f"<meta charset={charset}>{body}".encode(charset), headers={"Content-Type": "text/html"}
        )

    def find(request):
        asked = parse_qs(urlsplit(request.target).query, encoding=charset)["q"]
        return encoded(html(cards(things if asked == [word] else [])))

    site.pages = {
        "/": encoded(f"<form action=/find><input name=q><input type=submit name=go value={word}></form>"),
        "/find": find,
    }
    with visit():
        visit.page.fill("[name=q]", word)
        visit.go("[type=submit]")
    assert f'Default="{word}"' in visit.text
    assert_holds(visit.run(), things)


def by_cursor(request):
    items, start = after(request.params.get("after", "").removeprefix("c"))
    return {"items": items, "meta": {"next_cursor": start and f"c{start}"}}


def by_address(request):
    items, start = after(request.params.get("s"))
    return {"count": len(THINGS), "next": start and f"/api?s={start}", "items": items}


def by_graph(request):
    items, start = after(json.loads(request.body)["variables"]["after"])
    info = {"endCursor": str(start or 99), "hasNextPage": bool(start)}
    return {"data": {"things": {"edges": [{"node": item} for item in items], "pageInfo": info}}}


def by_count(request):
    number = int(request.params["page"])
    return {"items": part(number), "total_pages": 5} if number <= 5 else 400


POST = '{method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(%s)}'
APIS = {
    "page": (app("fetch(`/api?page=${n}&_=${Date.now()}`)"), lambda r: {"items": part(r.params["page"])}),
    "from zero": (app("fetch(`/api?page=${n - 1}`)", "answer"), lambda r: part(int(r.params["page"]) + 1)),
    "counted": (app("fetch(`/api?page=${n}`)"), by_count),
    "offset": (app("fetch(`/api?offset=${5 * n - 5}&limit=5`)"), lambda r: {"items": after(r.params["offset"])[0], "total": 23}),
    "cursor": (app("fetch(answer ? `/api?after=${answer.meta.next_cursor}` : '/api')"), by_cursor),
    "address": (app("fetch(answer?.next ?? '/api')"), by_address),
    "posted": (app(f"fetch('/api', {POST % '{page: n, size: 5}'})"), lambda r: {"items": part(json.loads(r.body)["page"])}),
    "graph": (
        app(
            "fetch('/api', %s)" % (POST % "{query: 'query($after: ID) { things }', variables: {after: answer?.data.things.pageInfo.endCursor ?? null}}"),
            "answer.data.things.edges.map(e => e.node)",
        ),
        by_graph,
    ),
}  # fmt: skip


@pytest.mark.parametrize("way", APIS)
def test_a_list_from_json_is_paged_over_plain_http(visit, site, way):
    site.pages = dict(zip(("/", "/api"), APIS[way], strict=True))
    with visit():
        visit.page.wait_for_selector("text=model 4")
        visit.press("#more", "model 9")
    assert "<Render" not in visit.text
    assert_holds(visit.evaluate(), THINGS, ALL)

    # Had the visit turned no page, the script would still give every row, or fail.
    visit.text = script_of(read_har(visit.har)[:2]).text
    done = visit.evaluate()
    if way == "cursor":
        # Nothing in the visit names the parameter that takes the cursor.
        done.says(4)
    else:
        assert_holds(done, THINGS, ALL)


def test_a_json_login_its_token_and_a_json_detail(visit, site):
    tokens = []

    def login(request):
        tokens.append(secrets.token_hex(16))
        return {"access_token": tokens[-1]} if json.loads(request.body)["password"] == "sesame" else 401

    def guarded(answer):
        return lambda r: answer(r) if r.headers.get("Authorization") == f"Bearer {tokens[-1]}" else 401

    script = """const {access_token} = await (await fetch("/api/login", %s)).json();
      const get = async path => (await fetch(path, {headers: {Authorization: "Bearer " + access_token}})).json();
      await get("/api/things?page=1"); await get("/api/things?page=2"); await get("/api/things/107");
      document.body.append("done")""" % (POST % '{username: "ann", password: atob("c2VzYW1l")}')
    site.pages = {
        "/": html(f"<script type=module>{script}</script>"),
        "/api/login": login,
        "/api/things": guarded(
            lambda r: [{k: t[k] for k in ("id", "name", "price")} for t in part(r.params["page"])]
        ),
        **{f"/api/things/{t['id']}": guarded(lambda r, t=t: t) for t in THINGS},
    }
    with visit():
        visit.page.wait_for_selector("text=done")
    assert "sesame" not in visit.text and tokens[0] not in visit.text
    assert_holds(visit.evaluate(password="sesame"), THINGS, ALL)


def test_a_token_in_the_page_is_read_afresh_for_a_header(visit, site):
    tokens = []

    def home(request):
        tokens.append(secrets.token_hex(16))
        ask = "fetch(`/api?page=${n}`, {headers: {'X-CSRF-Token': document.querySelector('[name=csrf]').content}})"
        return f"<meta name=csrf content={tokens[-1]}>{app(ask)}"

    site.pages = {
        "/": home,
        "/api": lambda r: (
            {"items": part(r.params["page"])} if r.headers["X-CSRF-Token"] == tokens[-1] else 403
        ),
    }
    with visit():
        visit.press("#more", "model 9")
    assert_holds(visit.evaluate(), THINGS)


POST_BACK = "<script>function __doPostBack(t) { const f = document.forms[0]; f.__EVENTTARGET.value = t; f.submit() }</script>"
MORE = "<div id=out>%s</div><button id=more>Show more</button><script>let n = 1; more.onclick = async () => out.insertAdjacentHTML('beforeend', %s)</script>"


@pytest.mark.parametrize(
    ("adds", "answer"),
    [
        ("await (await fetch(`/more?page=${++n}`)).text()", lambda r: cards(part(r.params["page"]))),
        ("(await (await fetch(`/more?page=${++n}`)).json()).html", lambda r: {"html": cards(part(r.params["page"]))}),
        ("(await (await fetch(`/more?page=${++n}`)).json()).items.map(t => t.name)", lambda r: {"items": part(r.params["page"])}),
    ],
    ids=["html", "html in json", "json"],
)  # fmt: skip
def test_load_more_on_a_page_that_came_with_its_first_records(visit, site, adds, answer):
    site.pages = {"/": html(MORE % (cards(part(1)), adds)), "/more": answer}
    with visit():
        visit.press("#more", "model 9")
    assert_holds(visit.evaluate(), THINGS)


def test_a_load_more_button_that_was_never_pressed_is_rendered(visit, site):
    adds = "await (await fetch(`/more?page=${++n}`)).text()"
    site.pages = {"/": html(MORE % (cards(part(1)), adds)), "/more": lambda r: cards(part(r.params["page"]))}
    with visit():
        pass
    assert_holds(visit.run(), THINGS)


def test_a_list_that_states_more_than_can_be_reached_fails_the_run(visit, site):
    site.pages = {"/": html(f"<p>Showing 1-5 of 23</p><div>{cards(part(1))}</div>")}
    with visit():
        pass
    assert any("more pages" in note for note in visit.draft.notes)
    visit.evaluate().says(4, "23")


def test_a_pager_that_posts_back_a_control_for_each_number(visit, site):
    def grid(request):
        at = int(request.params.get("__EVENTTARGET", "0")[-1]) + 1
        link = """<a href="javascript:__doPostBack('grid$ctl0%d','')">%d</a>"""
        pager = " ".join(f"<span>{n}</span>" if n == at else link % (n - 1, n) for n in range(1, 6))
        return html(
            f"<form method=post><input type=hidden name=__EVENTTARGET><div>{cards(part(at))}</div><p>{pager}</form>{POST_BACK}"
        )

    site.pages = {"/": grid}
    with visit():
        visit.go("a:text-is('2')")
    assert_holds(visit.evaluate(), THINGS)


def test_a_pager_that_posts_back_its_state(visit, site):
    def grid(request):
        sent = request.params
        number = int(sent["__STATE"]) + (1 if sent["__EVENTTARGET"] == "grid$next" else -1) if sent else 1
        onward = "<a href=\"javascript:__doPostBack('grid$next','')\">Next</a>" * has_more(number)
        return html(
            f"<form method=post><input type=hidden name=__EVENTTARGET><input type=hidden name=__STATE value={number}>"
            f"<div>{cards(part(min(number, 5)))}</div>{onward}</form>{POST_BACK}"
        )

    site.pages = {"/": grid}
    with visit():
        visit.go("text=Next")
    assert_holds(visit.evaluate(), THINGS)


def test_a_next_button_in_a_form(visit, site):
    def grid(request):
        number = int(request.params.get("at", 0)) + (-1 if request.params.get("go") == "Back" else 1)
        buttons = "<input type=submit name=go value=Back>" * (
            number > 1
        ) + "<input type=submit name=go value=Onward>" * has_more(number)
        return html(
            f"<div>{cards(part(number))}</div><form method=post><input type=hidden name=at value={number}>{buttons}</form>"
        )

    site.pages = {"/": grid}
    with visit():
        visit.go("[value=Onward]")
    assert_holds(visit.evaluate(), THINGS)


def test_a_pager_of_numbers_alone(visit, site):
    def numbered(request):
        at = int(request.params.get("n", 1))
        links = "".join(
            f"<b>{n}</b> " if n == at else f'<a href="/?n={n}">{n}</a> '
            for n in range(max(1, at - 2), min(5, at + 2) + 1)
        )
        return html(f"<div>{cards(part(at))}</div><div>{links}</div>")

    site.pages = {"/": numbered}
    with visit():
        visit.go("a:text-is('3')")
    assert_holds(visit.evaluate(), THINGS)


def test_a_visit_that_began_on_a_later_page_starts_at_the_first(visit, site):
    site.pages = shop()
    with visit("/list?page=3"):
        visit.go("text=Next")
    assert_holds(visit.evaluate(), THINGS)


def test_categories_then_lists_then_details(visit, site):
    makers = sorted({thing["maker"] for thing in THINGS})

    def of_maker(request):
        own = [thing for thing in THINGS if thing["maker"] == makers[int(request.params["m"])]]
        at = int(request.params.get("page", 0))
        onward = f'<a rel=next href="/maker?m={request.params["m"]}&page=1">Next</a>' * (at == 0)
        return html(f"<div>{cards(own[3 * at : 3 * at + 3])}</div>{onward}")

    menu = "".join(f'<li><a href="/maker?m={n}">{maker}</a></li>' for n, maker in enumerate(makers))
    site.pages = {"/": html(f"<ul>{menu}</ul>"), "/maker": of_maker, **details()}
    with visit():
        visit.go("text=Birchwood")
        visit.go(".card a")
    assert_holds(visit.evaluate(), THINGS, ALL)


def test_a_cookie_that_a_consent_form_sets_is_fetched_again(visit, site):
    site.pages = {
        "/": lambda r: paged(r) if "ok=1" in r.cookies else html("<form method=post action=/agree><button>I agree</button></form>"),
        "/agree": moved("/", Set_Cookie="ok=1"),
        "/list": lambda r: paged(r) if "ok=1" in r.cookies else 403,
    }  # fmt: skip
    with visit():
        visit.go("button")
    assert_holds(visit.run(), THINGS)


def test_a_typed_address_still_gets_the_cookie_of_the_first_page(visit, site):
    site.pages = {
        "/": with_cookie(html(""), "s=1"),
        "/list": lambda r: paged(r) if "s=1" in r.cookies else 403,
    }
    with visit():
        visit.page.goto(f"{site.url}/list")
    assert_holds(visit.run(), THINGS)


def test_a_list_in_a_frame(visit, site):
    site.pages = shop() | {"/": html('<iframe src="/list"></iframe>')}
    with visit():
        pass
    assert_holds(visit.evaluate(), THINGS)


@pytest.mark.parametrize(
    "script",
    ["<script>var data = %s; draw(data)</script>", "<script id=state type=application/json>%s</script>"],
)
def test_records_in_a_script_need_no_browser(visit, site, script):
    def page(request):
        number = int(request.params.get("page", 1))
        return html(
            script % json.dumps({"props": {"things": part(number)}})
            + f'<a href="/?page={number + 1}">Next</a>' * has_more(number)
        )

    site.pages = {"/": page}
    with visit():
        visit.go("text=Next")
    assert_holds(visit.evaluate(), THINGS, ALL)


def test_a_search_with_one_page_of_results_and_no_sight_of_a_pager(visit, site):
    def find(request):
        found, number = named(request.params["q"]), int(request.params.get("page", 1))
        onward = f'<a href="?q={request.params["q"]}&page={number + 1}">Next</a>' * has_more(number, found)
        return html(f"<div>{cards(part(number, found))}</div>{onward}")

    site.pages = {"/": html("<form action=/find><input name=q><button>Go</button></form>"), "/find": find}
    with visit():
        visit.page.fill("[name=q]", "lamp")
        visit.go("button")
    assert_holds(visit.evaluate(q="red"), named("red"))


def test_what_changes_the_site_is_left_out(visit, site):
    def shelf(request):
        buy = "<form method=post action=/cart/add><input type=hidden name=id value=%d><button>Add to cart</button></form></div>"
        return html(
            "<section>" + "".join(cards([t]).replace("</div>", buy % t["id"]) for t in THINGS) + "</section>"
        )

    site.pages = {"/": shelf, "/cart/add": moved("/"), **details()}
    with visit():
        visit.go("button >> nth=1")
        visit.go(".card a")
    site.log.clear()
    assert_holds(visit.run(), THINGS, ALL)
    assert "/cart/add" not in site.targets


@pytest.mark.parametrize(
    "control", ['<a href="/next">Next</a>', "<form method=post action=/next><button>Next</button></form>"]
)
def test_a_server_that_keeps_the_place_in_the_list(visit, site, control):
    places = {}

    def shown(name):
        places[name] = places.get(name, 0) + 1
        return with_cookie(
            html(f"<div>{cards(part(places[name]))}</div>{control * has_more(places[name])}"), name
        )

    site.pages = {
        "/": lambda request: shown(f"visit={len(places)}"),
        "/next": lambda request: shown(request.cookies),
    }
    with visit():
        visit.go("text=Next")
    assert_holds(visit.run(), THINGS)


def test_a_search_that_a_script_sends_and_details_that_are_pages(visit, site):
    script = """document.forms[0].onsubmit = async event => { event.preventDefault();
      const found = await (await fetch("/api?q=" + event.target.q.value + "&$top=50")).json();
      out.innerHTML = found.map(t => `<p><a href="/thing/${t.id}">${t.name}</a></p>`).join("") }"""
    site.pages = {
        "/": html(
            f"<form><input name=q><button>Go</button></form><div id=out></div><script>{script}</script>"
        ),
        "/api": lambda r: [{k: t[k] for k in ("id", "name", "price")} for t in named(r.params["q"])],
        **details(),
    }
    with visit():
        visit.page.fill("[name=q]", "lamp")
        visit.press("button", "model 7")
        visit.go("#out a >> nth=1")
    assert_holds(visit.evaluate(q="blue"), named("blue"), ALL)


def test_a_login_on_another_host_and_records_behind_a_redirect(visit, site, other_site):
    def listed(request):
        if "member=1" not in request.cookies:
            return moved(f"{other_site.url}/sso?state={secrets.token_hex(8)}")
        return paged(request).replace('href="/thing/', 'href="/click?to=')

    other_site.pages["/sso"] = lambda r: (
        moved(f"{site.url}/back?code={secrets.token_hex(8)}")
        if r.params.get("pass") == "sesame"
        else html(
            "<form method=post><input type=email name=email><input type=password name=pass><button>Continue</button></form>"
        )
    )
    site.pages = {
        "/list": listed,
        "/back": moved("/list", Set_Cookie="member=1"),
        "/click": lambda r: moved(f"/thing/{r.params['to']}"),
        **details(),
    }
    with visit("/list"):
        visit.page.fill("[name=email]", "ann@shop.example")
        visit.page.fill("[name=pass]", "sesame")
        visit.go("button")
        visit.go(".card a")
    assert_holds(visit.run(WNDL_INPUT_password="sesame"), THINGS, ALL)


def test_a_search_with_a_menu_and_a_box_and_a_posted_next_page(visit, site):
    def find(request):
        sent = request.params
        found = [t for t in named(sent["colour"]) if sent.get("all") or t["id"] < 104]
        at = int(sent.get("page", 1))
        hidden = "".join(
            f"<input type=hidden name={n} value={v}>" for n, v in (sent | {"page": at + 1}).items()
        )
        onward = f"<form method=post action=/find>{hidden}<button>Next</button></form>" * has_more(at, found)
        return html(f"<div>{cards(part(at, found))}</div>{onward}")

    form = "<form method=post action=/find><select name=colour><option>red<option>blue</select><input type=checkbox name=all><button>Go</button></form>"
    site.pages = {"/": html(form), "/find": find}
    with visit():
        visit.page.select_option("select", "blue")
        visit.page.check("[name=all]")
        visit.go("button")
        visit.go("button")
    assert_holds(visit.evaluate(colour="red"), named("red"))


def test_a_box_that_was_unticked_is_not_sent(visit, site):
    form = (
        "<form action=/find><input name=q><input type=checkbox name=cheap checked><button>Go</button></form>"
    )
    site.pages = {
        "/": html(form),
        "/find": lambda r: html(cards(named(r.params["q"])[: 2 if "cheap" in r.params else None])),
    }
    with visit():
        visit.page.fill("[name=q]", "red")
        visit.page.uncheck("[name=cheap]")
        visit.go("button")
    assert_holds(visit.evaluate(q="blue"), named("blue"))


def test_categories_and_their_records_that_both_come_as_json(visit, site):
    script = """for (const {id, name} of await (await fetch("/api/categories")).json()) {
      const onclick = async () => out.textContent = await (await fetch("/api/products?category=" + id)).text();
      out.before(Object.assign(document.createElement("button"), {textContent: name, onclick})) }"""
    site.pages = {
        "/": html(f"<div id=out></div><script type=module>{script}</script>"),
        "/api/categories": [{"id": n, "name": f"Room {n}"} for n in range(1, 6)],
        "/api/products": lambda request: part(request.params["category"]),
    }
    with visit():
        visit.press("text=Room 1", "model 4")
        visit.press("text=Room 2", "model 9")
    assert "<Counter" not in visit.text
    assert_holds(visit.evaluate(), THINGS, ALL)


def test_a_detour_to_another_list_does_not_take_the_goal(visit, site):
    posts = "".join(
        f'<article><h2><a href="/post/{n}">What we learned in week {n}</a></h2><time>May {n}</time></article>'
        for n in range(1, 7)
    )
    site.pages = shop() | {
        "/": html('<a href="/list">Catalogue</a> <a href="/blog">Blog</a>'),
        "/blog": html(posts),
    }
    with visit():
        visit.go("text=Catalogue")
        visit.go("text=Next")
        visit.go("text=Home")
        visit.go("text=Blog")
    assert_holds(visit.evaluate(), THINGS)
