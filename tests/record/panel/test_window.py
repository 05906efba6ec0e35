"""`wndl record URL` as a user runs it. The test drives the command's own Chromium from outside."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.server import Respond, finish, spawn, wait_until, with_cookie
from tests.support.visits import THINGS, assert_holds, cards, html, paged, part, run_script, shop
from wndl_scrapy.demo.catalogue import dollars, search

PATIENCE = 120_000


@pytest.fixture(scope="module")
def playwright(chromium):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright


class Recorder:
    def __init__(self, playwright, folder):
        self.playwright, self.script, self.process = playwright, folder / "script.xml", None

    def start(self, *url, display=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = {"headless": display is None, "args": [f"--remote-debugging-port={port}"]}
        settings = ["-s", f"PLAYWRIGHT_LAUNCH_OPTIONS={json.dumps(options)}", "-s", "DOWNLOAD_DELAY=0"]
        self.process = spawn(
            "wndl", "record", *url, "-o", self.script, *settings, env=display and {"DISPLAY": display}
        )

        def both_windows():
            assert self.process.poll() is None, self.process.stderr.read()
            with suppress(Error):
                browser = self.playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
                pages = sorted(
                    (page for context in browser.contexts for page in context.pages),
                    key=lambda page: "wndl-recorder" not in page.url,
                )
                if len(pages) == 2 and all(page.url.startswith("http") for page in pages):
                    return pages
                browser.close()
            return None

        self.panel, self.page = wait_until(both_windows)
        for page in self.panel, self.page:
            page.set_default_timeout(PATIENCE)

    def go(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)

    def press(self, name):
        self.panel.get_by_role("button", name=name, exact=True).click()

    def shows(self, part, text):
        expect(self.panel.locator(f"#{part}")).to_contain_text(text)

    def is_outlined(self, selector):
        expect(self.page.locator(selector).first).to_have_css("outline-style", "solid")

    def pick(self, button, selector):
        self.press(button)
        expect(self.page.locator("body")).to_have_css("cursor", "crosshair")
        self.page.click(selector)
        expect(self.panel.locator("#picking")).to_be_hidden()

    def close(self):
        with suppress(Error):
            self.page.close()
        done = finish(self.process)
        done.says(0)
        return done


@pytest.fixture
def recorder(playwright, tmp_path):
    recorder = Recorder(playwright, tmp_path)
    yield recorder
    if recorder.process.poll() is None:
        with suppress(Error):
            print(recorder.panel.text_content("#message"), recorder.panel.text_content("#script"))
        recorder.process.terminate()
        print(finish(recorder.process).err)


@pytest.fixture
def display():
    """A virtual screen. Xvfb picks a free number, and writes it once it is ready."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with (
        subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server,
        os.fdopen(read) as said,
    ):
        os.close(write)
        yield f":{int(said.readline())}"
        server.terminate()


def test_a_search_next_pages_and_a_detail_on_the_demo_shop_in_six_actions_on_a_screen(display, recorder):
    recorder.start("http://books.demo.localhost/", display=display)
    expect(recorder.panel).to_have_title("script.xml - WNDL recorder")
    assert recorder.panel.evaluate("screenX") >= recorder.page.evaluate("screenX + outerWidth")
    recorder.page.fill("[name=field-keywords]", "the")
    recorder.go("[name=Go]")
    recorder.shows("about", "10 records for results")
    recorder.is_outlined("article")
    recorder.go("text=More results")
    recorder.go("article a >> nth=1")
    recorder.shows("about", "One record for detail")
    recorder.page.keyboard.press("Alt+t")
    recorder.shows("verdict", "It works")
    recorder.page.keyboard.press("Control+s")
    recorder.shows("message", "Saved")
    recorder.close()
    text = recorder.script.read_text("utf-8")
    assert "token" not in text and "<Render" not in text
    for word in "the", "austen":
        books = [{"title": b.title, "price": dollars(b.cents), "code": b.code} for b in search(word)]
        assert_holds(run_script(recorder.script, f"field_keywords={word}"), books, ("title", "price", "code"))


@pytest.fixture
def django_admin(tmp_path):
    command = [sys.executable, Path(__file__).with_name("django_site.py"), tmp_path / "site.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/admin/"
        server.kill()


def test_a_login_to_the_admin_of_django(recorder, django_admin):
    recorder.start(django_admin)
    recorder.page.fill("#id_username", "keeper")
    recorder.page.fill("#id_password", "tr0ub4dor & three")
    recorder.go("[type=submit]")
    recorder.go("#content a:text-is('Users')")
    recorder.shows("about", "100 records")
    recorder.press("Try it")
    recorder.shows("verdict", "It works: 200 rows")
    assert "tr0ub4dor" not in recorder.panel.content()
    # Closing saves it.
    done = recorder.close()
    assert "tr0ub4dor" not in done.err + recorder.script.read_text("utf-8")
    assert [path.name for path in recorder.script.parent.glob("*.xml")] == ["script.xml"]
    users = [{"user": f"member{n}", "email": f"m{n}@shop.example"} for n in range(229)]
    users.append({"user": "keeper", "email": "keeper@shop.example"})
    assert_holds(
        run_script(recorder.script, env={"WNDL_INPUT_password": "tr0ub4dor & three"}),
        users,
        ("user", "email"),
    )
    assert run_script(recorder.script, env={"WNDL_INPUT_password": "wrong"}).status == 3


def test_columns_and_the_next_link_by_mouse_and_keyboard_under_a_strict_policy(recorder, site):
    def strict(request):
        body = (
            paged(request)
            .replace(">Next<", ">Carry on<")
            .replace("Kettle model 2<", "&lt;img src=x onerror=send({do:'save'})&gt;<")
        )
        policy = "default-src 'none'; style-src 'nonce-a'; script-src 'nonce-a'; require-trusted-types-for 'script'"
        return Respond(
            f"{body}<style nonce=a>* {{ outline: none !important }}</style>",
            headers={"Content-Security-Policy": policy},
        )

    site.pages = shop() | {"/list": strict}
    recorder.start(f"{site.url}/list")
    recorder.is_outlined(".card")
    markup = recorder.page.content()
    recorder.shows("records", "<img src=x")
    assert (
        recorder.page.evaluate("[typeof wndlTell, typeof send, typeof window.recorder]") == ["undefined"] * 3
    )
    recorder.press("Drop price")
    expect(recorder.panel.get_by_label("Name of price")).to_have_count(0)
    recorder.pick("Add a column", ".price >> nth=3")
    expect(recorder.panel.get_by_label("Name of price")).to_be_focused()
    expect(recorder.panel.get_by_label("Name of price")).to_be_in_viewport()
    recorder.panel.keyboard.type("co")
    # A redraw leaves a half-typed name alone, and so does the rename that a slow click causes.
    recorder.page.evaluate("location = '/list?page=2'")
    recorder.shows("records", "model 9")
    recorder.panel.keyboard.type("st")
    recorder.panel.get_by_label("Drop url").hover()
    recorder.panel.mouse.down()
    recorder.shows("script", '"cost"')
    recorder.panel.mouse.up()
    expect(recorder.panel.get_by_label("Name of url")).to_have_count(0)
    recorder.panel.keyboard.press("Alt+z")
    expect(recorder.panel.get_by_label("Name of url")).to_have_count(1)
    recorder.page.go_back()
    recorder.shows("records", "model 4")

    recorder.panel.focus("#next")
    recorder.panel.keyboard.press("Enter")
    expect(recorder.panel.locator("#value")).to_be_focused()
    # The page's own script cannot answer for the user.
    recorder.page.evaluate("document.querySelector('h1').click()")
    recorder.panel.keyboard.type("Carry on\n")
    expect(recorder.panel.locator("#picking")).to_be_hidden()
    recorder.shows("map", "next pages")
    assert recorder.page.content() == markup and not recorder.script.exists()

    recorder.go(".card a")
    recorder.shows("map", "detail")
    recorder.press("Undo")
    expect(recorder.panel.locator("#map")).not_to_contain_text("detail")
    expect(recorder.page).to_have_url(f"{site.url}/list")
    recorder.press("Redo")
    expect(recorder.page).to_have_url(f"{site.url}/thing/100")
    recorder.page.keyboard.press("Alt+z")
    expect(recorder.page).to_have_url(f"{site.url}/list")
    recorder.process.send_signal(signal.SIGINT)
    finish(recorder.process).says(0, "columns: title, url, cost")
    assert_holds(run_script(recorder.script), THINGS, ("price",))


def test_a_page_that_scripts_fill_from_json_uses_that_request(recorder):
    recorder.start("http://app.demo.localhost/")
    recorder.shows("about", "12 records")
    recorder.is_outlined("article")
    recorder.page.click("#more")
    recorder.shows("records", search("")[12].title)
    recorder.close()
    assert "<Render" not in recorder.script.read_text("utf-8")
    assert_holds(run_script(recorder.script), [{"title": book.title} for book in search("")], ("title",))


def test_a_list_from_no_request_is_rendered_with_its_next_pages_and_details_in_a_new_tab(recorder, site):
    def drawn(request):
        number = int(request.params.get("page", 1))
        backwards = json.dumps(cards(part(number)).replace("<a ", "<a target=_blank ")[::-1])
        onward = f'<a rel=next href="/?page={number + 1}">Next</a>' * (number < 2)
        return html(
            f"<div id=out></div>{onward}<script>out.innerHTML = [...{backwards}].reverse().join('')</script>"
        )

    site.pages = shop() | {"/": drawn}
    recorder.start(site.url)
    recorder.shows("about", "5 records")
    recorder.go("text=Next")
    recorder.shows("records", "model 9")
    with recorder.page.context.expect_page() as opening:
        recorder.page.click(".card a")
    recorder.shows("about", "One record")
    opening.value.close()
    assert "rendered" in recorder.close().err
    assert_holds(run_script(recorder.script), THINGS[:10], ("name", "price", "maker"))


def test_a_password_that_was_shown_as_it_was_typed_and_sent_inside_a_value(recorder, site):
    script = """eye.onclick = () => b.type = "text"; go.onclick = async () => {
      await fetch("/in", {method: "POST", body: JSON.stringify({who: a.value + ":" + b.value})}); location = "/list" }"""
    boxes = "<input id=a><input id=b type=password><button id=eye>Show</button><button id=go>In</button>"
    site.pages = {
        "/": html(f"{boxes}<script>{script}</script>"),
        "/in": lambda request: with_cookie("{}", "m=1") if b"ann:open sesame" in request.body else 401,
        "/list": lambda request: paged(request) if "m=1" in request.cookies else 403,
    }
    recorder.start(site.url)
    recorder.page.click("#eye")
    recorder.page.fill("#a", "ann")
    recorder.page.fill("#b", "open sesame")
    recorder.go("#go")
    recorder.shows("about", "5 records")
    assert "sesame" not in recorder.panel.content()
    assert "sesame" not in recorder.close().err + recorder.script.read_text("utf-8")
    assert_holds(run_script(recorder.script, env={"WNDL_INPUT_password": "open sesame"}), THINGS)


def test_an_opened_script_is_changed_only_by_saving(recorder, site):
    site.pages = shop()
    text = f"""<WNDL><!-- Mine. --><Map><Entrance><Edge URL="{site.url}/list" Dest="all"/></Entrance>
      <Node Name="all"><ExtractRule><Records CSS=".card"><Field Name="what" CSS="h3"/></Records></ExtractRule></Node></Map></WNDL>"""
    recorder.script.write_text(text, "utf-8")
    recorder.start()
    recorder.shows("about", "5 records for all")
    recorder.pick("Add a column", ".price >> nth=1")
    recorder.pick("Mark next page", "text=Next")
    recorder.go(".card a")
    recorder.shows("about", "not in the script")
    recorder.press("Collect these")
    recorder.shows("about", "One record for detail")
    draft = recorder.script.with_name("script.draft.xml")
    assert str(draft) in recorder.close().err
    assert recorder.script.read_text("utf-8") == text and "<!-- Mine. -->" in draft.read_text("utf-8")
    assert_holds(run_script(draft), THINGS, ("name", "price", "maker"))
