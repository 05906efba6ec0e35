"""The page, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.manager import PRODUCTS, TOKEN, products, shop_page, shop_script, titles_at
from tests.support.nginx import tls_proxy
from tests.support.scripts import HOST, columns, each, field, framed, grid, listing, node, rule, script, start
from tests.support.server import ROOT, wait_until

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
    # Chromium logs each refusal by the API as an error.
    anonymous_page.on(
        "console", lambda line: line.type == "error" and "409" not in line.text and faults.append(line.text)
    )
    anonymous_page.on("dialog", lambda dialog: dialog.accept())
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


def assert_fits_a_phone(page):
    usual = page.viewport_size
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 320, page.url
    page.set_viewport_size(usual)


def test_signing_in_and_out(anonymous_page, manager, run_ids):
    anonymous_page.goto("/agents/north")
    anonymous_page.get_by_label("token").fill("not the token")
    click(anonymous_page, "Sign in")
    expect(anonymous_page.get_by_role("alert")).to_have_text("That is not the token.")
    anonymous_page.get_by_label("token").fill(TOKEN)
    click(anonymous_page, "Sign in")
    expect(anonymous_page.get_by_role("heading", level=1)).to_have_text("north")
    assert TOKEN not in str([anonymous_page.url, anonymous_page.context.cookies()])
    (cookie,) = anonymous_page.context.cookies()
    copied = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert manager.ask("/api/agents", headers=copied)[0] == 200
    click(anonymous_page, "Sign out")
    expect(anonymous_page.get_by_role("heading", level=1)).to_have_text("Sign in")
    assert manager.ask("/api/agents", headers=copied)[0] == 401


def test_it_works_behind_the_manuals_tls_proxy(browser, manager, run_ids, tmp_path):
    location = re.search(
        r"```nginx\n(.*?)```", (ROOT / "docs/manager-operations.md").read_text("utf-8"), re.DOTALL
    )
    with (
        tls_proxy(tmp_path, location[1].replace("http://127.0.0.1:8700", manager.url)) as address,
        browser.new_context(base_url=address, ignore_https_errors=True) as context,
    ):
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(f"/agents/south#token={TOKEN}")
        click(page, "Pause")
        click(page, "Resume")
        expect(page.get_by_role("status")).to_have_text("south is on its timer again.")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert len(download.value.path().read_text("utf-8").splitlines()) == 61


def test_what_broke_comes_first_and_leads_to_its_error_and_log(page, manager, run_ids):
    page.reload()
    first = page.locator(".agents tbody tr").first
    expect(first).to_contain_text("broken")
    expect(first.get_by_role("img")).to_have_accessible_name("Rows in the latest runs: 0")
    page.get_by_role("searchbox").fill("NOTICES")
    click(page, "Search")
    expect(page.locator(".agents .name a")).to_have_text(["north", "south"])
    expect(page.locator("#only-all")).to_have_text("all 2")
    page.goto("/?status=broken")
    page.get_by_role("searchbox").fill("ZÉB")
    click(page, "Search")
    expect(page).to_have_url(re.compile("status=broken&q="))
    page.get_by_role("link", name="zebra <b>?#").click()
    expect(page.locator("#errors").get_by_role("link")).to_have_text(f"{manager.site.url}/down")
    expect(page.locator(".map img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("link", name=f"#{run_ids[2]}").click()
    expect(page.locator(".log")).to_contain_text("NOT complete (exit status 3)")


def test_run_cancel_pause_and_resume(page, manager, run_ids):
    gate = threading.Event()
    manager.site.pages["/slow"] = lambda _: gate.wait(300) and listing("s")
    manager.add("slow", titles_at("/slow"))
    page.goto("/agents/slow")
    page.get_by_role("button", name="Run now").dblclick(delay=150)
    wait_until(lambda: "/slow" in manager.site.targets)
    assert manager.get("/agents/slow")["activity"] == "running"
    click(page, "Cancel")
    expect(page.locator("#status")).to_contain_text("stopping")
    gate.set()
    expect(page.locator("#runs")).to_contain_text("cancelled")
    click(page, "Run now")
    # The page keeps itself fresh.
    expect(page.locator("#status")).to_have_text("ok")
    expect(page.locator("#rows td").first).to_have_text("s")

    page.goto("/")
    north = page.locator("#agent-north")
    north.get_by_role("button", name="Pause").dblclick(delay=300)
    expect(north.locator(".status")).to_have_text("paused")
    assert [agent["name"] for agent in manager.get("/agents?status=paused")["agents"]] == ["north"]
    # The list is sorted once the pointer has left it, and the focus goes with the row.
    page.mouse.move(0, 0)
    expect(page.locator(".agents tbody tr").last).to_have_id("agent-north")
    expect(north.get_by_role("button", name="Resume")).to_be_focused()
    page.get_by_role("searchbox").fill("half a wo")
    manager.act("north", "resume")
    expect(north.locator(".status")).to_have_text("ok")
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("half a wo")


def test_a_site_is_watched_from_its_current_rows_to_a_records_history(page, manager):
    manager.site.pages["/watched"] = shop_page(PRODUCTS)
    manager.add("watched", shop_script("/watched", key=None))
    manager.run("watched")
    page.goto("/agents/watched")
    expect(page.locator("#offer b")).to_have_text("name")
    click(page, "Make it the Key")
    expect(page.locator("#rows th .key")).to_be_visible()
    manager.until("watched", lambda agent: not agent["activity"])

    manager.site.pages["/watched"] = shop_page(PRODUCTS | {"Kettle": "$19", "Whisk": "$5"})
    number = manager.run("watched")["id"]
    page.reload()
    expect(page.locator("#rows tbody tr")).to_have_count(7)
    expect(page.locator("#rows .badge")).to_have_text(["changed", "added"])
    expect(page.locator("#rows :is(del, ins)")).to_have_text(["$24", "$19"])
    page.get_by_role("link", name=f"#{number}").click()
    expect(page.locator("#changes tbody tr")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="JSONL").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 2
    page.locator("tr.changed").get_by_role("link", name="History").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Kettle")
    expect(page.locator(".plot svg")).to_have_accessible_name("price over time: $24, $19")
    assert_fits_a_phone(page)

    manager.site.pages["/watched"] = (
        f"<!DOCTYPE html>{HOSTILE}<h1>Sign in</h1><form><input><input type=password></form>"
    )
    manager.run("watched")
    page.goto("/agents/watched")
    expect(page.locator("#age")).to_contain_text("The run since then has failed")
    expect(page.locator("#rows tbody tr")).to_have_count(7)
    assert_fits_a_phone(page)
    refused = page.context.new_page()
    refused.goto(page.locator("#refused a").get_attribute("href"))
    expect(refused.get_by_role("heading")).to_have_text("Sign in")
    assert refused.title() != "owned"
    page.get_by_role("link", name="Ever seen").click()
    page.get_by_role("searchbox").fill("kett")
    click(page, "Search")
    expect(page.locator("#rows tbody tr")).to_have_count(2)


def test_an_agent_is_made_from_an_address_then_retimed_and_removed(page, manager, run_ids):
    def card(n, name):
        link = f'<h3><a href="/item/{n}">{name} deluxe</a></h3>'
        return f'<li class="product">{link}<span class="price">{PRODUCTS[name]}.00</span><p class="maker">Maker {n}</p></li>'

    manager.site.pages["/store"] = framed(
        f"<ul>{''.join(card(n, name) for n, name in enumerate(PRODUCTS))}</ul>"
    )
    for n, name in enumerate(PRODUCTS):
        facts = f"<dl><dt>Weight</dt><dd>{n + 1} kg</dd><dt>Colour</dt><dd>Shade {n}</dd></dl>"
        manager.site.pages[f"/item/{n}"] = framed(f"<h1>{name} deluxe</h1>{facts}")
    file = manager.folder / "agents.toml"
    page.get_by_role("link", name="New agent").click()
    page.get_by_label("Address").fill(f"{manager.site.url}/store")
    click(page, "Find the rows")
    expect(page.locator(".preview")).to_contain_text("Shade 3")
    assert_fits_a_phone(page)
    page.get_by_label("Name of title").fill("product")
    page.get_by_label("Keep url").uncheck()
    page.get_by_label("Keep maker").uncheck()
    page.get_by_label("Key", exact=True).select_option(label="product")
    page.get_by_label("Name", exact=True).fill("north")
    page.get_by_label("Timer").fill("0 0 29 2 *")
    # Someone edits the file meanwhile.
    file.write_text(before := file.read_text("utf-8") + "\n# A note of Ida's.\n", "utf-8")
    click(page, "Save and run")
    expect(page.get_by_role("alert")).to_contain_text("There is already an agent north")
    page.get_by_label("Name", exact=True).fill("Café store")
    click(page, "Save and run")
    expect(page.locator("#rows tbody tr")).to_have_count(6)
    expect(page.locator("#rows th")).to_contain_text(["product Key", "price", "weight", "colour"])
    assert manager.get("/agents/Café store")["current"]["columns"] == ["product", "price", "weight", "colour"]
    script_name = manager.get("/agents/Café store")["script"]
    added = f'\n[[agent]]\nname = "Café store"\nscript = "{script_name}"\n'
    assert file.read_text("utf-8") == f'{before}{added}cron = "0 0 29 2 *"\n'

    page.get_by_label("Timer").fill("soon")
    click(page, "Save the timer")
    expect(page.get_by_role("alert")).to_contain_text("not a length of time")
    page.get_by_label("Timer").fill("7 days")
    click(page, "Save the timer")
    expect(page.locator("#facts")).to_contain_text("every 7 days")
    assert file.read_text("utf-8") == f'{before}{added}every = "7 days"\n'
    click(page, "Remove")
    expect(page.locator("#status")).to_contain_text("removed")
    assert file.read_text("utf-8") == f"{before}\n"
    page.goto("/?q=cafe")
    page.locator("#only-removed").click()
    page.get_by_role("link", name="Café store").click()
    expect(page.locator("#rows tbody tr")).to_have_count(6)


def test_a_script_is_uploaded_and_an_address_with_no_rows_says_why(page, manager, run_ids):
    manager.site.pages["/uploaded"] = shop_page(PRODUCTS)
    text = shop_script("/${where}").replace(HOST, manager.site.url)
    page.goto("/new")
    page.get_by_label("Script file").set_input_files(
        {"name": "uploaded.xml", "mimeType": "text/xml", "buffer": text.encode("utf-16")}
    )
    page.get_by_label("Inputs").fill("where = uploaded")
    click(page, "Upload and save")
    expect(page.locator("#rows tbody tr")).to_have_count(6)
    assert manager.stored("uploaded") == products(PRODUCTS)

    page.goto("/new")
    page.get_by_label("Address").fill(f"{manager.site.url}/down")
    click(page, "Find the rows")
    expect(page.locator("#errors")).to_contain_text("500")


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
    paths = [
        "/",
        "/new",
        "/agents/north",
        "/agents/north/rows?view=changes",
        "/collections",
        "/collections/notices",
    ]
    for path in *paths, f"/runs/{run_ids[2]}":
        page.goto(path)
        assert_fits_a_phone(page)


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
    manager.add("shop", text, settings={"DEFAULT_REQUEST_HEADERS": {"X-Key": "key-4471"}})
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

    # A paused agent, too, is run once it is repaired.
    click(page, "Pause")
    click(page, "Accept")
    expect(page.locator("#repaired")).to_be_visible()
    expect(page.locator("#repair, #errors")).to_have_count(0)
    click(page, "Resume")
    expect(page.locator("#status")).to_have_text("ok")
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
