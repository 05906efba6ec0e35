"""Watching a site with real jobs: the views in each place that gives them, and the manager's own snapshots."""

import csv
import io
import json
import random
import sqlite3
from base64 import b64encode
from contextlib import closing

import openpyxl
import pytest
from pyarrow import parquet

from tests.support.manager import BY_WORD, PRODUCTS, products, shop_page, shop_script, titles_at
from tests.support.scripts import HOST, PRICES, book_pages, listing, node, priced, rule, script, start
from tests.support.server import run as run_command
from tests.support.server import wait_until
from tests.support.simulation import bag
from wndl_scrapy.manager.job.baseline import baseline_of
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import Traffic

MAINTENANCE = "<!DOCTYPE html><html><title>Shop</title><body><div><p>Back at nine.</p></div></body></html>"


def test_every_place_gives_the_same_views(manager):
    manager.site.pages["/views"] = shop_page(PRODUCTS)
    manager.add("views", shop_script("/views"), feed="views.sqlite")
    first = manager.run("views")
    prices = {name: price for name, price in PRODUCTS.items() if name != "Mixer"} | {
        "Kettle": "$19",
        "Whisk": "$5",
    }
    manager.site.pages["/views"] = shop_page(prices)
    run = manager.run("views")
    assert [run[kind] for kind in ("added", "changed", "removed")] == [1, 1, 1]
    changes = [
        {"name": "Mixer", "price": "$80", "_change": "removed", "_old": None},
        {"name": "Kettle", "price": "$19", "_change": "changed", "_old": {"price": "$24"}},
        {"name": "Whisk", "price": "$5", "_change": "added", "_old": None},
    ]
    current = products(prices)
    assert manager.rows("views", "--current").rows == manager.stored("views", "current") == current
    assert manager.rows("views", "--changes").rows == manager.stored("views", "changes") == changes
    assert len(manager.stored("views")) == 8
    assert {row["_run"] for row in manager.rows("views", "--since", 0, "--times").rows} == {
        first["id"],
        run["id"],
    }

    def posted(kind):
        events = manager.events("views", without=())
        return [event for event in events if event["event"] == kind and event["run"] == run["id"]]

    assert wait_until(lambda: posted("current"))[0]["rows"] == current
    assert [(event["rows"], event["text"]) for event in posted("changes")] == [
        (changes, "views has changes: 1 added, 1 changed, 1 removed")
    ]

    cells = [tuple(row.values()) for row in current]
    sheet = openpyxl.load_workbook(manager.export("views", "xlsx", "view=current")).active
    assert [row[:2] for row in sheet.values] == [("name", "price"), *cells]
    table = parquet.read_table(manager.export("views", "parquet", "view=changes&q=kettle")).to_pylist()
    assert [(row["price"], row["_run"]) for row in table] == [("$19", run["id"])]
    lines = csv.DictReader(io.TextIOWrapper(manager.export("views", "csv", "view=changes"), "utf-8-sig"))
    assert [row["_old"] for row in lines] == ["", '{"price": "$24"}', ""]

    def fed():
        with closing(sqlite3.connect(manager.folder / "views.sqlite")) as feed:
            return sorted(feed.execute("SELECT * FROM views")) == sorted(cells)

    wait_until(lambda: (manager.folder / "views.sqlite").exists() and fed(), pause=0.1)

    # The rows stay, and their age is told.
    manager.site.pages["/views"] = 500
    manager.run("views")
    done = manager.rows("views", "--current")
    done.says(0, "views is broken", "These rows are from 20")
    assert done.rows == current
    assert manager.stored("views", "changes") == []


def test_a_feed_that_cannot_be_written_is_told_without_its_password(manager):
    manager.site.pages["/unfed"] = listing("a")
    address = f"postgresql://me:hunter2@127.0.0.1:{manager.site.server_port}/shop?connect_timeout=2"
    manager.add("unfed", titles_at("/unfed"), feed=address)
    manager.run("unfed")
    problem = manager.until("unfed", lambda agent: agent["feed_problem"])["feed_problem"]
    assert problem in manager.get("/agents")["problems"]
    assert "hunter2" not in problem + manager.log


def test_dead_detail_links_leave_no_twins_and_a_renamed_column_none_either(manager):
    manager.site.pages |= {"/dead": listing("pqr"), **book_pages("pqr")}
    text = PRICES.replace(f'"{HOST}/"', f'"{HOST}/dead"')
    manager.add("dead", text, keep_rows="1s")
    manager.run("dead")
    manager.site.pages["/book/q"] = 404
    run = manager.run("dead")
    assert (run["state"], run["new_rows"], run["removed"]) == ("complete", 0, 0)
    assert {"title": "q", "price": None} in manager.stored("dead", "current")
    assert bag(manager.stored("dead")) == bag(priced("pqr"))

    manager.write("dead.xml", text.replace('"price"', '"cost"'))
    manager.until("dead", lambda agent: not agent["has_snapshot"])
    assert manager.run("dead")["new_rows"] == 0
    assert bag(manager.stored("dead")) == bag({"title": title, "cost": f"{title}$"} for title in "pqr")


def test_a_snapshot_costs_no_request_is_a_sample_and_is_renewed_only_by_a_healthy_run(manager):
    titles = [f"t{n}" for n in range(30)]
    manager.site.pages |= {"/sample": listing(titles[:20], "/sample/2"), "/sample/2": listing(titles[20:])}
    manager.site.pages |= book_pages(titles)
    manager.add("sample", PRICES.replace(f'"{HOST}/"', f'"{HOST}/sample"'))
    earlier = set(manager.data.glob("snapshots/*"))
    manager.run("sample")
    assert sorted(target for target in manager.site.targets if "/book/t" in target) == sorted(
        book_pages(titles)
    )
    (folder,) = set(manager.data.glob("snapshots/*")) - earlier
    assert len(list(folder.glob("pages/book-*"))) == 10
    assert not list(manager.folder.glob("*.snapshot"))

    def saved():
        return (folder / "rows.jsonl").read_text()

    manager.site.pages |= dict.fromkeys(book_pages(titles), "<p>7$</p>") | {"/book/t0": 500}
    assert manager.run("sample")["status"] == 3
    assert '"7$"' not in saved()
    manager.site.pages |= {path: page.replace("$", "€") for path, page in book_pages(titles).items()}
    assert manager.run("sample")["status"] == 0
    assert "€" in saved()


def test_drift_is_seen_with_no_snapshot_by_hand_and_the_user_may_accept_it(manager):
    manager.site.pages["/drift"] = shop_page(PRODUCTS)
    manager.add("drift", shop_script("/drift"))
    manager.run("drift")
    manager.site.pages["/drift"] = shop_page(dict.fromkeys(PRODUCTS, ""))
    run = manager.run("drift")
    assert (run["status"], run["drifted"], run["changed"]) == (4, True, 0)
    assert "--" not in run["jobs"][0]["summary"]
    assert manager.stored("drift") == manager.stored("drift", "current") == products(PRODUCTS)
    # An edit that mends nothing does not pass for a mend.
    manager.write("drift.xml", shop_script("/drift") + "<!-- A note. -->")
    agent = manager.until("drift", lambda agent: agent["last_run"]["id"] > run["id"])
    assert agent["last_run"]["drifted"]
    assert manager.finished(manager.act("drift", "snapshot")["run"])["changed"] == 6
    assert manager.run("drift")["state"] == "complete"
    assert manager.get("/agents/drift")["status"] == "ok"


def test_a_repair_that_was_declined_during_maintenance_is_tried_again_when_the_site_changes(manager):
    manager.site.pages["/closed"] = shop_page(PRODUCTS)
    manager.add("closed", shop_script("/closed"))
    manager.run("closed")

    def outcome_after_a_run():
        assert manager.run("closed")["status"] in (3, 4)
        agent = manager.until("closed", lambda agent: (agent["repair"] or {}).get("outcome") != "wanted")
        return (agent["repair"] or {}).get("outcome")

    # The run meets the new design, and the repair only the notice.
    answers = iter([shop_page(PRODUCTS, "cost")])
    manager.site.pages["/closed"] = lambda _: next(answers, MAINTENANCE)
    assert outcome_after_a_run() == "declined"
    manager.site.pages["/closed"] = shop_page(PRODUCTS, "cost")
    assert outcome_after_a_run() == "proposed"


def test_a_snapshot_beside_the_script_is_used_and_repaired_in_place_of_the_managers(manager):
    manager.site.pages["/by-hand"] = shop_page(PRODUCTS)
    manager.write("by_hand.xml", shop_script("/by-hand"))
    run_command("wndl", "snapshot", "by_hand.xml", cwd=manager.folder).says(0, "Saved")
    manager.site.pages["/by-hand"] = shop_page(PRODUCTS, "cost")
    assert manager.add("by-hand")["snapshot"] == {"owner": "script"}
    assert manager.run("by-hand")["drifted"]
    proposal = manager.until("by-hand", lambda agent: agent["repair"].get("id"))["repair"]["id"]
    manager.act("by-hand", f"repair/{proposal}")
    manager.until("by-hand", lambda agent: agent["status"] == "ok")
    assert "cost" in (manager.folder / "by_hand.snapshot/pages/list-01.html").read_text()


def test_a_paused_agent_needs_attention_until_its_script_is_mended(manager):
    manager.site.pages["/mended"] = listing("m")
    manager.add("paused-one", titles_at("/absent"))
    manager.run("paused-one")
    manager.act("paused-one", "pause")
    listed = manager.get("/agents?status=attention&q=paused-one")
    assert [agent["status"] for agent in listed["agents"]] == ["paused"]
    manager.write("paused_one.xml", titles_at("/mended"))
    agent = manager.until("paused-one", lambda agent: not agent["cause"])
    assert (agent["errors"], agent["needs_attention"], agent["activity"]) == ([], False, None)
    manager.act("paused-one", "resume")
    manager.until("paused-one", lambda agent: agent["status"] == "ok")


GOOD = {"name": "upload", "script": titles_at("/"), "timer": "1h"}


@pytest.mark.parametrize(
    ("change", "status", "phrase"),
    [
        ({"name": "../up"}, 409, "must begin with a letter"),
        ({"name": ""}, 409, "must begin with a letter"),
        ({"name": 7}, 400, "name must be text"),
        ({"timer": "soon"}, 409, "`soon` is not a length of time"),
        ({"timer": "61 * * * *"}, 409, "not a cron schedule"),
        ({"script": "<WNDL><Map>"}, 409, "upload.xml:1"),
        ({"script": ""}, 409, "upload.xml"),
        ({"script": None, "script_base64": b64encode(b"\xff\xfe\xfa").decode()}, 409, "upload.xml"),
        ({"script": " " * 5_000_000}, 413, "2 MB at most"),
        ({"script": BY_WORD}, 409, "the input word has no value"),
        ({"script": BY_WORD.replace("word", "password"), "inputs": {"password": "p"}}, 409, "plain text"),
        ({"script": BY_WORD.replace("<WNDL ", '<WNDL Inputs="../words.csv" ')}, 409, "inputs file"),
        (
            {"script": script(start("/", "t"), node("t", rule(File="agents.toml")))},
            409,
            "write the rule inline",
        ),
        ({"draft": "absent"}, 404, "paste the address again"),
    ],
)
def test_a_new_agent_that_is_refused_says_why_and_changes_nothing(manager, change, status, phrase):
    def files():
        return {file: file.read_bytes() for kind in ("*.xml", "*.toml") for file in manager.folder.glob(kind)}

    before = files()
    given, body, _ = manager.ask("/api/agents", "POST", data=GOOD | change)
    assert (given, files()) == (status, before)
    assert phrase in json.loads(body)["error"]


@pytest.mark.parametrize("url", ["", "file:///tmp/page.html", "ftp://shop.test/", "http://me:pw@shop.test/"])
def test_only_a_plain_web_address_is_read(manager, url):
    assert manager.ask("/api/drafts", "POST", data={"url": url})[0] == 409


def test_a_baseline_fits_in_an_argument_however_large_the_pages_are():
    def records(page):
        return [{"text": b64encode(random.Random(f"{page}{n}").randbytes(300)).decode()} for n in range(500)]

    pages = tuple(PageTables(n, "list", f"{HOST}/{n}", False, (records(n),)) for n in range(4))
    assert 30_000 < len(baseline_of(Snapshot(None, Traffic((), (), 10, {}), pages, ()))) <= 72_000


def test_a_new_script_takes_the_place_of_no_other_file(manager):
    (manager.folder / "scripts").mkdir(exist_ok=True)
    manager.write("scripts/rival.xml", titles_at("/rival"))
    manager.add("first-rival", script="rival.xml", feed="rival-1.xml")
    (manager.folder / "rival-2.snapshot").mkdir()
    data = GOOD | {"name": "rival", "script": titles_at("/").replace(HOST, manager.site.url)}
    assert manager.ask("/api/agents", "POST", data=data)[0] == 201
    assert [file.name for file in manager.folder.glob("rival*.xml")] == ["rival-3.xml"]
