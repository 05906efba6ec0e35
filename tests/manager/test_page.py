"""The page, in Chromium."""

import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.manager import TOKEN, titles_at
from tests.support.scripts import columns, each, field, grid, listing, node, rule, script, start
from tests.support.server import run, wait_until

PATIENCE = 120_000
HOSTILE = "<img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def anonymous_page(browser, manager):
    with browser.new_context(base_url=manager.url) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def page(anonymous_page, manager):
    """Signed in. It must raise no error, and ask no other server for anything."""
    anonymous_page.goto(f"/#token={TOKEN}")
    expect(anonymous_page.get_by_role("heading", name="Agents")).to_be_visible()
    faults = []
    anonymous_page.on("pageerror", lambda error: faults.append(error))
    anonymous_page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    anonymous_page.on(
        "request", lambda request: request.url.startswith(manager.url) or faults.append(request.url)
    )
    yield anonymous_page
    assert not faults


@pytest.fixture(scope="module")
def run_ids(manager):
    escaped = HOSTILE.replace("<", "&lt;")
    manager.site.pages |= {
        "/north": grid(
            [escaped, "javascript:alert(1)"], ["台北市政府", "https://north.example/" + "long" * 60]
        ),
        "/south": grid(*([f"高雄市政府 {n}", "far " * 80 + "south"] for n in range(60))),
        "/down": 500,
    }
    for name in "north", "south":
        manager.enter(
            name, script(start(f"/{name}", "t"), node("t", columns("a", "b"))), collection="notices"
        )
    manager.add("zebra <b>?#", titles_at("/down"))
    return [manager.run(name)["id"] for name in ("north", "south", "zebra <b>?#")]


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_signing_in_and_out(anonymous_page, run_ids):
    anonymous_page.goto("/agents/north")
    anonymous_page.get_by_label("token").fill("not the token")
    click(anonymous_page, "Sign in")
    expect(anonymous_page.get_by_role("alert")).to_have_text("That is not the token.")
    anonymous_page.get_by_label("token").fill(TOKEN)
    click(anonymous_page, "Sign in")
    expect(anonymous_page.get_by_role("heading", level=1)).to_have_text("north")
    assert TOKEN not in str([anonymous_page.url, anonymous_page.context.cookies()])
    click(anonymous_page, "Sign out")
    expect(anonymous_page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_what_broke_comes_first_and_leads_to_its_error_and_log(page, manager, run_ids):
    page.reload()
    first = page.locator(".agents tbody tr").first
    expect(first).to_contain_text("broken")
    expect(first.get_by_role("img")).to_have_accessible_name("Rows in the latest runs: 0")
    page.get_by_role("searchbox").fill("NOTICES")
    click(page, "Search")
    expect(page.locator(".agents .name a")).to_have_text(["north", "south"])
    page.goto("/?status=broken")
    page.get_by_role("link", name="zebra <b>?#").click()
    expect(page.locator("#errors").get_by_role("link")).to_have_text(f"{manager.site.url}/down")
    expect(page.locator(".map img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("link", name=f"#{run_ids[2]}").click()
    expect(page.locator(".log")).to_contain_text("NOT complete (exit status 3)")


def test_run_cancel_pause_and_resume(page, manager):
    gate = threading.Event()
    manager.site.pages["/slow"] = lambda _: gate.wait(300) and listing("s")
    manager.add("slow", titles_at("/slow"))
    page.goto("/agents/slow")
    click(page, "Run now")
    click(page, "Cancel")
    expect(page.locator("#runs")).to_contain_text("cancelled")
    gate.set()
    click(page, "Run now")
    # The page keeps itself fresh.
    expect(page.locator("#status")).to_have_text("ok")
    expect(page.locator("#rows td").first).to_have_text("s")
    page.goto("/?q=slow")
    click(page, "Pause")
    expect(page.locator(".agents .status")).to_have_text("paused")
    click(page, "Resume")
    expect(page.locator(".agents .status")).to_have_text("ok")


def test_one_box_searches_a_collection_and_scraped_text_stays_text(page, run_ids):
    page.get_by_role("link", name="Collections").click()
    page.get_by_role("searchbox").fill("政府")
    click(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(50)
    cell = page.locator("tbody details").first
    expect(cell).not_to_contain_text("south", use_inner_text=True)
    cell.click()
    expect(cell).to_contain_text("south", use_inner_text=True)
    page.get_by_role("link", name="Older rows").click()
    expect(page.locator("tbody tr")).to_have_count(11)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 62

    page.get_by_role("searchbox").fill(HOSTILE)
    click(page, "Search")
    expect(page.locator("tbody td").first).to_have_text(HOSTILE)
    expect(page.locator("main img, main script, a[href^=javascript]")).to_have_count(0)
    expect(page).to_have_title("notices · WNDL")


def test_no_view_is_wider_than_a_phone(page, run_ids):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in "/", "/agents/north", "/collections", "/collections/notices", f"/runs/{run_ids[2]}":
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_another_sites_page_cannot_act(anonymous_page, manager, run_ids):
    anonymous_page.goto(f"/#token={TOKEN}")
    expect(anonymous_page.get_by_role("heading", name="Agents")).to_be_visible()
    # It differs only in its port, so the browser does send the cookie.
    target = f"{manager.url}/api/agents/north/pause"
    manager.site.pages["/other"] = f'<form method="post" action="{target}"><button>Go</button></form>'
    anonymous_page.goto(f"{manager.site.url}/other")
    anonymous_page.evaluate(
        """target => Promise.allSettled([
            fetch(target, {method: "POST", credentials: "include", mode: "no-cors"}),
            fetch(target, {method: "POST", credentials: "include", headers: {"X-WNDL-Action": "1"}}),
        ])""",
        target,
    )
    with anonymous_page.expect_response(target) as answer:
        click(anonymous_page, "Go")
    assert answer.value.status == 403
    assert not manager.get("/agents/north")["paused"]


def test_drift_is_held_back_and_its_repair_is_shown_and_accepted(page, manager):
    books = {f"The Book of {word}": f"${n + 3}.{n}5" for n, word in enumerate("ABCDEFGHIJKL")}

    def shop(price_class, shown):
        items = (
            f'<li><h3>{title}</h3><span class="{price_class}">{books[title]}</span></li>' for title in shown
        )
        return f"<!DOCTYPE html><ul>{''.join(items)}</ul>"

    def rows(titles):
        return [{"title": title, "price": books[title]} for title in titles]

    old, new = list(books)[:10], list(books)[1:]
    manager.site.pages["/shop"] = shop("price", old)
    text = script(
        start("/shop", "list"), node("list", rule(each("li", field("title", "h3"), field("price", ".price"))))
    )
    manager.write("shop.xml", text)
    run("wndl", "snapshot", "shop.xml", cwd=manager.folder).says(0, "Saved")
    manager.add("shop", settings={"DEFAULT_REQUEST_HEADERS": {"X-Key": "key-4471"}})
    assert manager.run("shop")["state"] == "complete"

    command_lines = []

    def redesigned(received):
        command_lines.extend(process.as_dict(["cmdline"]) for process in manager.family)
        return shop("cost", new) if received.headers["X-Key"] == "key-4471" else 403

    manager.site.pages["/shop"] = redesigned
    drifted = manager.run("shop")
    assert (drifted["status"], drifted["drifted"], drifted["rows"], drifted["new_rows"]) == (4, True, 11, 0)
    page.goto("/agents/shop")
    expect(page.locator("#errors")).to_contain_text("drift in node list: the field price")
    expect(page.locator("#errors")).to_contain_text("11 of this run's rows may be wrong")
    expect(page.locator("#repair .added")).to_contain_text("cost")
    expect(page.locator("#repair tbody")).to_contain_text("$")
    assert ".price" in (manager.folder / "shop.xml").read_text()
    assert manager.ask("/api/agents/shop/repair/another", "POST")[0] == 409

    click(page, "Accept")
    expect(page.locator("#status")).to_have_text("ok")
    expect(page.locator("#repair")).to_have_count(0)
    assert "cost" in (manager.folder / "shop.xml").read_text()
    manager.rows("shop").gives(rows(books))
    assert "key-4471" not in str(command_lines)

    # A field that has really gone is not repaired.
    manager.site.pages["/shop"] = listing(new)
    click(page, "Run now")
    expect(page.locator("#repair")).to_contain_text("No repair could be proved")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    asked = len(manager.site.log)
    click(page, "Look again")
    wait_until(lambda: "/shop" in manager.site.targets[asked:])
