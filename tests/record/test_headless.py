import json

import pytest

from tests.support.server import QUICK
from tests.support.simulation import simulate
from tests.support.visits import THINGS, after, app, assert_holds, run_script
from wndl_scrapy.errors import PageError
from wndl_scrapy.record.headless import script_of_address
from wndl_scrapy.record.infer.generalise import script_of_page
from wndl_scrapy.web.page import Page


def by_cursor(request):
    items, start = after(request.params.get("after", "").removeprefix("c"))
    return {"items": items, "meta": {"next_cursor": start and f"c{start}"}}


def test_the_visit_presses_load_more_and_so_learns_the_cursors_parameter(chromium, site, tmp_path):
    site.pages = {
        "/": app("fetch(answer ? `/api?after=${answer.meta.next_cursor}` : '/api')"),
        "/api": by_cursor,
    }
    text = script_of_address(f"{site.url}/", QUICK).text
    assert "<Render" not in text
    (tmp_path / "script.xml").write_text(text, "utf-8")
    assert_holds(run_script(tmp_path / "script.xml"), THINGS, ("name", "price", "maker"))


def test_the_visit_obeys_robots_txt(chromium, site):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /", "/": app("fetch('/api')")}
    with pytest.raises(PageError, match=r"robots\.txt"):
        script_of_address(f"{site.url}/", {**QUICK, "ROBOTSTXT_OBEY": True})
    assert not site.targets


def test_an_address_that_answers_in_json_needs_no_browser():
    def answer(fetch):
        start = int(fetch.request.url.partition("offset=")[2])
        body = json.dumps({"items": after(start)[0], "total": len(THINGS)}).encode()
        return Page(fetch.request.url, body, "application/json")

    body = json.dumps({"items": after(0)[0], "total": len(THINGS)}).encode()
    draft = script_of_page(Page("http://shop.example/api?offset=0", body, "application/json"))
    assert [row["name"] for row in simulate(draft.text, answer).rows] == [thing["name"] for thing in THINGS]
