import json

import pytest

from tests.support.server import QUICK
from tests.support.simulation import simulate
from tests.support.visits import THINGS, after, app, assert_holds, details, run_script
from wndl_scrapy.errors import PageError
from wndl_scrapy.learn.access import Access
from wndl_scrapy.record.headless import script_of_page
from wndl_scrapy.web.page import Page


def by_cursor(request):
    items, start = after(request.params.get("after", "").removeprefix("c"))
    return {"items": items, "meta": {"next_cursor": start and f"c{start}"}}


def test_the_visit_presses_load_more_opens_a_record_and_sends_the_users_header(chromium, site, tmp_path):
    def guarded(page):
        return lambda r: (page(r) if callable(page) else page) if r.headers["X-Api-Key"] == "sesame" else 403

    home = app("fetch(answer ? `/api?after=${answer.meta.next_cursor}` : '/api')")
    home = home.replace("<b>${t.name}</b>", "<a href=/thing/${t.id}>${t.name}</a>")
    site.pages = {"/": guarded(home), "/api": guarded(by_cursor), **details()}
    access = Access(QUICK, {"X-Api-Key": "sesame"})
    text = script_of_page(Page(f"{site.url}/", home.encode()), access, opens_details=True).text
    assert "<Render" not in text and "sesame" not in text
    (tmp_path / "script.xml").write_text(text, "utf-8")
    done = run_script(tmp_path / "script.xml", env={"WNDL_INPUT_x_api_key": "sesame"})
    assert_holds(done, [thing | {"code": f"C{thing['id']}"} for thing in THINGS], ("name", "price", "code"))


def test_the_visit_obeys_robots_txt(chromium, site):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /", "/": app("fetch('/api')")}
    with pytest.raises(PageError, match=r"robots\.txt"):
        script_of_page(Page(f"{site.url}/", b"<p>"), Access({**QUICK, "ROBOTSTXT_OBEY": True}))
    assert not site.targets


def test_an_address_that_answers_in_json_needs_no_browser():
    def answer(fetch):
        start = int(fetch.request.url.partition("offset=")[2])
        body = json.dumps({"items": after(start)[0], "total": len(THINGS)}).encode()
        return Page(fetch.request.url, body, "application/json")

    body = json.dumps({"items": after(0)[0], "total": len(THINGS)}).encode()
    draft = script_of_page(Page("http://shop.example/api?offset=0", body, "application/json"), Access())
    assert [row["name"] for row in simulate(draft.text, answer).rows] == [thing["name"] for thing in THINGS]
