"""A password, or a token of the user's own, is written nowhere, wherever a request holds it."""

import json
from base64 import b64encode
from itertools import pairwise

import pytest

from tests.support.server import Respond, moved
from tests.support.visits import THINGS, assert_holds, html, paged
from wndl_scrapy.record.capture.har import read_har
from wndl_scrapy.record.infer.generalise import script_of

TOKEN = "4e5c0b017404ba1dff67c6aba3cef468"
LOGINS = {
    "a PIN": "body: JSON.stringify({user: 'ann', pin: typed})",
    "GraphQL": """body: JSON.stringify({query: `mutation { signIn(user: "ann", password: "${typed}") { token } }`})""",
    "XML": "headers: {'Content-Type': 'text/xml'}, body: `<in><user>ann</user><password>${typed}</password></in>`",
    "a header": "headers: {'X-User': 'ann', 'X-Password': typed}",
}


def running(script, typed):
    """The value is not in the page's text, as one that was typed or stored is not."""
    known = f"const typed = atob('{b64encode(typed.encode()).decode()}');"
    return html(f"<script type=module>{known} {script}; document.body.append('done')</script>")


@pytest.mark.parametrize("way", LOGINS)
def test_a_password_in_any_part_of_a_request(visit, site, way):
    password = "sesame"
    script = f"""const {{token}} = await (await fetch("/in", {{method: "POST", {LOGINS[way]}}})).json();
      await fetch("/api", {{headers: {{"X-Auth-Token": token}}}})"""
    site.pages = {
        "/": running(script, password),
        "/in": lambda r: {"token": TOKEN} if password in f"{r.body} {r.headers}" else 401,
        "/api": lambda r: THINGS if r.headers["X-Auth-Token"] == TOKEN else 401,
    }
    with visit():
        visit.page.wait_for_selector("text=done")
    assert password not in visit.text and TOKEN not in visit.text
    password = "another"
    assert_holds(visit.evaluate(password=password), THINGS)


@pytest.mark.parametrize("asked", ["'/api?access_token=' + typed", "'/api', {headers: {'X-Api-Key': typed}}"])
def test_a_token_that_the_browser_had_stored_is_a_secret(visit, site, asked):
    site.pages = {
        "/": running(f"await fetch({asked})", TOKEN),
        "/api": lambda r: THINGS if TOKEN in f"{r.target} {r.headers}" else 401,
    }
    with visit():
        visit.page.wait_for_selector("text=done")
    assert TOKEN not in visit.text + str(visit.draft.notes)
    assert_holds(visit.evaluate(token=TOKEN), THINGS)


def test_a_login_that_is_refused_in_json_fails_the_run(visit, site):
    sent = "{method: 'POST', body: JSON.stringify({user: 'ann', password: typed})}"
    site.pages = {
        "/": running(f"await fetch('/in', {sent}); await fetch('/api')", "sesame"),
        "/in": lambda request: {"success": b"sesame" in request.body},
        "/api": THINGS,
    }
    with visit():
        visit.page.wait_for_selector("text=done")
    assert_holds(visit.evaluate(password="sesame"), THINGS)
    visit.evaluate(password="wrong").says(3)


def test_a_key_that_the_site_gives_to_everyone_is_none(visit, site):
    script = f"fetch('/api?key=name&api_key={TOKEN}').then(() => document.body.append('done'))"
    site.pages = {
        "/": html("<script src=/app.js></script>"),
        "/app.js": Respond(script, headers={"Content-Type": "text/javascript"}),
        "/api": lambda r: THINGS if r.params["api_key"] == TOKEN else 401,
    }
    with visit():
        visit.page.wait_for_selector("text=done")
    assert_holds(visit.evaluate(), THINGS)


def test_a_login_in_two_steps_with_tokens_for_one_use_as_each_browser_saves_it(visit, site):
    tokens, used = [], set()

    def form(action, box):
        tokens.append(f"{TOKEN}{len(tokens)}")
        hidden = f"<input type=hidden name=authenticity_token value={tokens[-1]}>"
        return html(f"<form method=post action={action}>{hidden}{box}<button>Next</button></form>")

    def is_fresh(request):
        token = request.params["authenticity_token"]
        return token in tokens and token not in used and not used.add(token)

    site.pages = {
        "/": lambda r: form("/who", "<input name=user[email] type=email>"),
        "/who": lambda r: form("/in", "<input name=user[password] type=password>") if is_fresh(r) else 422,
        "/in": lambda r: moved("/list", Set_Cookie="m=1") if is_fresh(r) and b"sesame" in r.body else 422,
        "/list": lambda r: paged(r) if "m=1" in r.cookies else moved("/"),
    }
    with visit():
        visit.page.fill("[type=email]", "ann@shop.example")
        visit.go("button")
        visit.page.fill("[type=password]", "sesame")
        visit.go("button")
        visit.go("text=Next")
    assert "sesame" not in visit.text and TOKEN not in visit.text
    assert_holds(visit.run(WNDL_INPUT_password="sesame"), THINGS)

    def script_after(change):
        har = json.loads(visit.har.read_text("utf-8"))
        change(har["log"]["entries"])
        (path := visit.har.with_name("changed.har")).write_text(json.dumps(har), "utf-8")
        return script_of(read_har(path)).text

    def as_chrome(entries):
        for message in (entry[side] for entry in entries for side in ("request", "response")):
            message["headers"] = [h for h in message["headers"] if "cookie" not in h["name"].lower()]

    def as_firefox(entries):
        for entry, onward in pairwise(entries):
            entry.pop("_resourceType", None)
            if entry["response"]["status"] == 302:
                entry["response"]["content"] = onward["response"]["content"]

    def as_safari(entries):
        (number,) = (n for n, entry in enumerate(entries) if entry["response"]["status"] == 302)
        posted = entries.pop(number)["request"]["postData"]
        entries[number]["request"]["postData"] = {"mimeType": "", "text": posted["text"], "params": []}

    assert [script_after(change) for change in (as_chrome, as_firefox, as_safari)] == [visit.text] * 3
