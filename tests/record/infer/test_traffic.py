"""Scripts from traffic that is made up in process, with no browser. Each is then run by the engine alone."""

import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.support.scripts import HOST
from tests.support.simulation import simulate
from tests.support.visits import THINGS, cards, details, has_more, html, named, part
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.infer.generalise import script_of
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest


class Recorded:
    """`answer(path, body, headers)` gives a page or JSON, perhaps with its headers.

    Each step is a path, or a path with a body or with headers. JSON is asked for by a script.
    """

    def __init__(self, answer, *steps):
        self._answer = answer if callable(answer) else lambda path, *_: answer.get(path, 404)
        self.draft = script_of(
            [self._exchange(*([step] if isinstance(step, str) else step)) for step in steps]
        )
        self.text = self.draft.text
        print(self.text)

    def _exchange(self, path, extra=""):
        body, headers = ("", extra) if isinstance(extra, dict) else (extra, {})
        kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
        request = HttpRequest("POST" if body else "GET", HOST + path, body.encode(), kind if body else None)
        page = self._page(request, headers)
        return HttpExchange(
            request, headers, 200, page, RequestRole.DATA if page.is_json else RequestRole.PAGE
        )

    def _page(self, request, headers):
        answer = self._answer(request.url.removeprefix(HOST), request.body.decode(), headers)
        if isinstance(answer, int):
            return answer
        content, own = answer if isinstance(answer, tuple) else (answer, {})
        if isinstance(content, str):
            return Page(request.url, content.encode(), "text/html; charset=utf-8", None, own)
        return Page(request.url, json.dumps(content).encode(), "application/json", None, own)

    def run(self, **inputs):
        def answer(fetch):
            return self._page(
                fetch.request, {each.name.lower(): each.value for each in fetch.private_headers}
            )

        return simulate(self.text, answer, **inputs)

    def column(self, name, **inputs):
        result = self.run(**inputs)
        assert result.report.status == 0, str(result.report)
        return [row[name] for row in result.rows]


def params(path):
    return {name: values[0] for name, values in parse_qs(urlsplit(path).query).items()}


def names(things):
    return [thing["name"] for thing in things]


# Lookups.

BUYERS = {n: {"id": n, "name": f"Buyer {n}", "town": f"Town {n}"} for n in range(1, 5)}
ORDERS = [{"id": n, "reference": f"R-{n}", "buyer_id": [2, 4, 2, 1, None, 3, 9][n % 7]} for n in range(1, 24)]
ID_LISTS = {
    "repeated": lambda ids: ("/buyers?" + "&".join(f"id={n}" for n in ids) + "&v=1",),
    "indexed": lambda ids: ("/buyers?" + "&".join(f"ids%5B{i}%5D={n}" for i, n in enumerate(ids)),),
    "commas": lambda ids: (f"/buyers?id=in.({','.join(map(str, ids))})",),
    "JSON in the query": lambda ids: (f"/buyers?filter=%7B%22id%22%3A%5B{'%2C'.join(map(str, ids))}%5D%7D",),
    "the path": lambda ids: (f"/buyers/{';'.join(map(str, ids))}",),
    "a body": lambda ids: ("/buyers", json.dumps({"ids": ids})),
}


def order_site(path, body, headers):
    if path.startswith("/orders"):
        return part(params(path)["page"], ORDERS)
    if path.startswith("/buyers"):
        asked = re.findall(r"\d+", re.sub(r"\[\d]=|v=1", "=", unquote(path)) + body)
        return [buyer for number, buyer in BUYERS.items() if str(number) in asked]
    return BUYERS.get(int(path[-1]), 404) if path.startswith("/people/") else html("")


def buyer_names():
    return [BUYERS.get(order["buyer_id"], {}).get("name") for order in ORDERS]


@pytest.mark.parametrize("way", ID_LISTS)
def test_a_lookup_joins_by_its_id_and_multiplies_nothing(way):
    ask = ID_LISTS[way]
    visit = Recorded(
        order_site, "/", "/orders?page=1", ask([4, 2, 1, 3]), "/orders?page=2", ask([9, 2, 4, 1])
    )
    assert sorted(zip(visit.column("id"), visit.column("buyer_name"), strict=True)) == list(
        enumerate(buyer_names(), 1)
    )
    assert '<Key Column="id"/>' in visit.text


def test_requests_for_each_referred_thing_are_not_taken_for_the_records_own_pages():
    visit = Recorded(order_site, "/", "/orders?page=1", *(f"/people/{n}" for n in (4, 2, 1, 3)))
    assert dict(zip(visit.column("id"), visit.column("name"), strict=True)) == dict(
        enumerate(buyer_names(), 1)
    )


def test_a_request_that_answers_each_id_with_several_records_is_left_out():
    def site(path, *rest):
        notes = [{"id": 50 + n, "order_id": 1 + n // 2, "text": f"Note {n}"} for n in range(6)]
        return notes if path.startswith("/notes") else order_site(path, *rest)

    visit = Recorded(site, "/", "/orders?page=1", "/notes?order_id=1&order_id=2&order_id=3", "/orders?page=2")
    assert visit.column("id") == list(range(1, 24))


# Ranges and headers.


def ranged(path, body, headers):
    if not path.startswith("/api"):
        return html("")
    first, last = map(int, re.findall(r"\d+", params(path).get("range") or headers["range"]))
    things = THINGS[first : last + 1]
    return things, {"content-range": f"things {first}-{first + len(things) - 1}/{len(THINGS)}"}


@pytest.mark.parametrize("pages", [1, 2])
@pytest.mark.parametrize(
    "ask",
    [lambda n: f"/api?range=%5B{n}%2C{n + 4}%5D", lambda n: ("/api", {"range": f"{n}-{n + 4}"})],
    ids=["in the query", "in a header"],
)
def test_a_list_that_is_paged_by_a_range(ask, pages):
    visit = Recorded(ranged, "/", *map(ask, (0, 5)[:pages]))
    assert visit.column("name") == names(THINGS) and '<Total Header="Content-Range"' in visit.text


def test_a_page_number_in_a_header_and_a_total_in_another():
    def site(path, body, headers):
        stated = {"x-ratelimit-total": "900", "x-total-count": "23"}
        return (part(headers["x-page"]), stated) if path == "/api" else html("")

    visit = Recorded(site, "/", ("/api", {"x-page": "1"}), ("/api", {"x-page": "2"}))
    assert visit.column("name") == names(THINGS) and '<Total Header="X-Total-Count"/>' in visit.text


@pytest.mark.parametrize(
    ("counts", "pages"),
    [("things_count", [1]), ("things_count", [1, 2]), ("records_filtered", [1, 2, 3])],
)
def test_a_total_of_the_whole_site_is_not_taken_for_that_of_a_search(counts, pages):
    def site(path, *_):
        if path == "/":
            return html("")
        found = named(params(path)["q"])
        things = part(params(path)["page"], found)
        return {"total": len(THINGS), "count": len(things), counts: len(found), "things": things}

    visit = Recorded(site, "/", *(f"/api?q=red&page={number}" for number in pages))
    assert visit.column("name", q="blue") == names(named("blue"))
    assert f'<Total JSON="{counts}"/>' in visit.text


def test_a_records_json_with_a_list_in_it_is_one_record():
    def mail(thing):
        return {
            "ID": str(thing["id"]),
            "Subject": thing["name"],
            "Text": f"About {thing['maker']}. " * 9,
            "To": list(BUYERS.values()),
        }

    pages = {"/": html(""), "/api": part(1), **{f"/api/{thing['id']}": mail(thing) for thing in THINGS}}
    assert Recorded(pages, "/", "/api", "/api/101").column("subject") == names(part(1))


# Searches.


def search_site(path, body, headers):
    sent = params(path)
    form = "<form action=/find><input name=q></form>"
    if path == "/":
        return html(form)
    if path == "/other":
        return html("<form action=/quick><input name=keywords></form>")
    if path.startswith("/thing"):
        return details()[path]
    word, number = sent.get("q") or sent["keywords"], int(sent.get("page", 1))
    onward = f'<a href="/find?q={word}&page={number + 1}">Next</a>' * has_more(number, named(word))
    found = cards(part(number, named(word))) or "<p class=no-results>Nothing was found.</p>"
    return html(f"{form}<div>{found}</div>{onward}")


@pytest.mark.parametrize(
    "steps",
    [
        ("/", "/find?q=red", "/find?q=rug"),
        ("/", "/find?q=red", "/find?q=red&page=2", "/thing/110", "/find?q=rug"),
        ("/find?q=red", "/find?q=rug"),
    ],
    ids=["at once", "after browsing", "from a bookmark"],
)
def test_a_second_search_has_the_one_input_which_is_a_column(steps):
    visit = Recorded(search_site, *steps)
    assert visit.draft.inputs == {"q": "rug"}
    assert sorted(visit.column("title", q="blue")) == sorted(names(named("blue")))
    assert visit.column("q") == ["rug"] * len(named("rug"))
    assert ("maker" in visit.text) == ("/thing/110" in steps)


@pytest.mark.parametrize("attribute", ["name", "id", "class"])
def test_a_form_is_not_selected_by_a_name_that_each_visit_changes(attribute):
    marks = iter(["56936f7c", "0a1b2c3d"])

    def site(path, *rest):
        page = search_site(path, *rest)
        return page.replace("<form", f"<form {attribute}=form-{next(marks)}") if path == "/" else page

    assert Recorded(site, "/", "/find?q=rug").column("title") == names(named("rug"))


def test_a_search_that_had_one_page_raises_no_alarm_where_only_numbers_lead_on():
    def site(path, *rest):
        page, at = search_site(path, *rest), int(params(path).get("page", 1))
        return page.replace(">Next<", f">{at + 1}<").replace(
            '</div><a href="/find', f'</div><b>{at}</b> <a href="/find'
        )

    assert Recorded(site, "/", "/find?q=rug").column("title", q="model") == names(THINGS)


def test_a_search_that_only_led_to_another_form_is_no_input():
    visit = Recorded(search_site, "/other", "/quick?keywords=red", "/find?q=rug")
    assert visit.draft.inputs == {"q": "rug"}
    assert visit.column("title", q="blue") == names(named("blue"))


def test_a_search_that_found_nothing_shows_what_an_empty_page_says():
    visit = Recorded(search_site, "/", "/find?q=red", "/find?q=zebra")
    assert visit.draft.inputs == {"q": "red"} and "<Empty" in visit.text
    assert visit.column("title", q="yak") == []


# Logins, and what lies on the way.

SIGN_IN = (
    "<form method=post action=%s><input name=who><input type=password name=pin><button>In</button></form>"
)


@pytest.mark.parametrize(
    ("retry_at", "between"),
    [("/in", ()), ("/retry", ()), ("/in", ("/again",))],
    ids=["same", "elsewhere", "by a link"],
)
def test_a_mistyped_password_is_no_step(retry_at, between):
    def site(path, body, headers):
        if "pin=sesame" in body:
            return html(f"<div>{cards(part(1))}</div>")
        if body:
            return html("<a href=/again>Try again</a>" if between else SIGN_IN % retry_at)
        return html(SIGN_IN % "/in")

    visit = Recorded(site, "/", ("/in", "who=ann&pin=sesamy"), *between, (retry_at, "who=ann&pin=sesame"))
    assert visit.draft.inputs == {"who": "ann", "password": None}
    assert visit.run(password="sesame").paths == ["/", "/in"]


PROJECTS = [{"id": n, "name": f"Project {n}", "url": f"/p/{n}", "about": "Words. " * 40} for n in range(1, 6)]
FEED = "".join(f"<li><b>Somebody did thing number {n}</b> <i>day {n}</i></li>" for n in range(6))


def dashboard(feed):
    return {
        "/": html(f"{feed}<a href=/list>Catalogue</a>"),
        "/widget": {"total": 48, "projects": PROJECTS},
        "/list": html(f"<div>{cards(part(1))}</div>"),
        **{f"/p/{n}": html(f"<a href=/p/{n}/things>Things</a>") for n in range(1, 6)},
        **{f"/p/{n}/things": html(f"<div>{cards(part(n))}</div>") for n in range(1, 6)},
    }


@pytest.mark.parametrize("feed", [f"<ul>{FEED}</ul>", ""], ids=["beside a list", "alone"])
def test_a_widget_on_the_way_is_not_the_goal_and_states_no_total(feed):
    visit = Recorded(dashboard(feed), "/", "/widget", "/list")
    assert visit.column("title") == names(part(1)) and "<Total" not in visit.text


def test_one_entry_of_a_widget_is_only_the_way_to_a_list():
    visit = Recorded(dashboard(f"<ul>{FEED}</ul>"), "/", "/widget", "/p/2", "/p/2/things")
    assert visit.column("title") == names(part(2)) and "widget" not in visit.text
    assert any("only /p/2" in note for note in visit.draft.notes)


def test_one_link_of_a_menu_of_projects_is_only_the_way_to_its_tab():
    menu = "".join(f"<li><a href=/p/{n}>Project {n}</a>" for n in range(1, 6))
    visit = Recorded(dashboard("") | {"/": html(f"<ul>{menu}</ul>")}, "/", "/p/2", "/p/2/things")
    assert visit.column("title") == names(part(2))
    assert any("only /p/2" in note for note in visit.draft.notes)


def test_the_entries_of_a_pages_own_list_are_all_opened():
    pages = dashboard("") | {"/widget": {"projects": PROJECTS}}
    visit = Recorded(pages, "/", "/widget", "/p/2", "/p/2/things")
    assert sorted(visit.column("title")) == sorted(names(THINGS))


def test_the_captions_that_a_records_page_asks_for_are_no_columns():
    captions = {"edits": {}, "i18n": {"edit": "Edit", "remove": "Remove"}}
    pages = {"/": html(f"<div>{cards(part(1))}</div>"), "/thing/101/history": captions, **details()}
    assert "history" not in Recorded(pages, "/", "/thing/101", "/thing/101/history").text


def test_a_post_with_a_link_to_the_next_post_is_one_record():
    def post(thing):
        text = f"<p>This is the long story of {thing['name']}, which goes on for some time.</p>" * 2
        tags = "".join(f"<li>Filed on shelf number {n} of the store</li>" for n in range(3))
        return html(
            f"<div>{text * 3}</div><ul>{tags}</ul><a rel=next href=/thing/{thing['id'] + 1}>Next</a>",
            thing["name"],
        )

    pages = {"/": html(f"<div>{cards(part(1))}</div>"), **{f"/thing/{t['id']}": post(t) for t in THINGS}}
    assert Recorded(pages, "/", "/thing/101").column("heading") == names(part(1))


def test_a_list_that_was_paged_is_the_goal_wherever_on_its_page_it_stands():
    def site(path, *_):
        if path == "/":
            return html(f"<ul>{FEED}</ul><a href=/list>All</a>")
        number = int(params(path).get("page", 1))
        onward = f'<a href="/list?page={number + 1}">Next</a>' * has_more(number)
        return html(f"<aside class=sidebar>{cards(part(number))}</aside>{onward}")

    assert Recorded(site, "/", "/list", "/list?page=2").column("title") == names(THINGS)


def test_a_table_with_headings_is_no_menu_and_outranks_the_options_in_a_script():
    rows = "".join(f"<tr class=has-menu><td>{t['name']}<td>{t['maker']}<td>{t['price']}" for t in part(1))
    options = json.dumps({"values": [[f"State {n}", n] for n in range(6)]})
    table = f"<table><thead><tr><th>Name<th>Maker<th>Price<tbody>{rows}</table>"
    assert Recorded({"/": html(f"<script>filters = {options}</script>{table}")}, "/").column("name") == names(
        part(1)
    )


# Proving.


def test_a_rule_gets_its_types_its_key_and_optional_from_all_the_pages():
    def site(path, *_):
        number = int(params(path).get("page", 1))
        listed = cards(part(number)).replace("model 7</a></h3>", "model 7</a></h3><b class=badge>Sale</b>")
        listed = listed.replace("model 8</a></h3>", "model 8</a></h3><b class=badge>New</b>")
        return html(f"<div>{listed}</div>" + f'<a href="/?page={number + 1}">Next</a>' * has_more(number))

    visit = Recorded(site, "/", "/?page=2")
    assert visit.column("price") == [float(thing["price"][1:]) for thing in THINGS]
    assert (
        re.search('<Field Name="badge".* Optional="true"', visit.text) and '<Key Column="url"/>' in visit.text
    )
    assert any(re.search(r"badge +2 of 10", line) for line in visit.draft.report())
