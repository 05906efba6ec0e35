"""Agents' lives, on the manager's own Scrapyd."""

import csv
import io
import json
import threading
from urllib.error import HTTPError
from urllib.request import urlopen
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.manager import BY_WORD, TOKEN, titles_at
from tests.support.scripts import (
    HOST,
    LIST,
    PRICES,
    book_pages,
    columns,
    each,
    field,
    grid,
    listing,
    node,
    priced,
    query,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import run as run_command
from tests.support.server import wait_until
from tests.support.simulation import bag


def hang(manager, path, page=""):
    """Two events: the page was asked for, and it may answer."""
    asked, release = threading.Event(), threading.Event()

    def answer(_):
        asked.set()
        release.wait(300)
        return page

    manager.site.pages[path] = answer
    return asked, release


def test_rows_are_stored_once_with_their_times_and_new_ones_are_posted(manager):
    manager.site.pages["/once"] = listing("aab")
    manager.add("once", titles_at("/once"))
    first = manager.run("once")
    assert (first["state"], first["status"], first["rows"], first["new_rows"]) == ("complete", 0, 3, 2)
    assert "3 rows, complete" in first["jobs"][0]["summary"]
    assert "Spider closed" in manager.ask(f"/api/runs/{first['id']}/log")[1]
    seen = manager.get("/agents/once/rows")["rows"][0]["_last_seen"]

    manager.site.pages["/once"] = listing("bc")
    # Times are given to the second.
    while (second := manager.run("once"))["started"] <= seen:
        pass
    manager.rows("once").gives(titled("abc"))
    times = {row["title"]: row for row in manager.rows("once", "--times").rows}
    assert times["a"]["_first_seen"] == times["a"]["_last_seen"] == times["b"]["_first_seen"]
    assert times["b"]["_first_seen"] < times["b"]["_last_seen"] == times["c"]["_last_seen"]
    own_rows = manager.ask(f"/api/runs/{second['id']}/rows")[1]
    assert bag(map(json.loads, own_rows.splitlines())) == bag(titled("bc"))
    wait_until(lambda: len(manager.events("once")) == 2)
    assert [bag(event["rows"]) for event in manager.events("once")] == [bag(titled("ab")), bag(titled("c"))]


def test_an_agent_breaks_once_keeps_what_it_got_and_recovers(manager):
    pages = manager.site.pages
    pages |= {"/": listing("xy"), **book_pages("x"), "/book/y": 500}
    manager.add("shop", PRICES)
    assert [manager.run("shop")["status"] for _ in range(2)] == [3, 3]
    agent = manager.get("/agents/shop")
    assert agent["status"] == "broken"
    assert [error["url"] for error in agent["errors"]] == [f"{manager.site.url}/book/y"]
    done = manager.rows("shop")
    done.gives(priced("x"))
    done.says(0, "shop is broken", "500")

    pages |= book_pages("y")
    manager.run("shop")
    assert manager.get("/agents/shop")["status"] == "ok"
    wait_until(lambda: len(manager.events("shop")) == 4)
    assert [event["event"] for event in manager.events("shop")] == ["rows", "broke", "rows", "recovered"]


def test_a_rule_that_no_longer_matches_fails_with_its_address_and_its_nulls_are_not_new_rows(manager):
    manager.site.pages |= {"/changed": listing("mn"), **book_pages("mn")}
    manager.add("changed", PRICES.replace(f'"{HOST}/"', f'"{HOST}/changed"'))
    manager.run("changed")
    manager.site.pages |= dict.fromkeys(book_pages("mn"), "<div>Redesigned</div>")
    run = manager.run("changed")
    assert [run[key] for key in ("state", "status", "rows", "new_rows", "held_back")] == [
        "failed",
        4,
        2,
        0,
        2,
    ]
    assert f"{manager.site.url}/book/m" in [error.get("url") for error in run["errors"]]
    assert bag(manager.stored("changed")) == bag(priced("mn"))


def test_a_value_that_cannot_be_read_holds_back_only_its_row(manager):
    manager.site.pages["/sums"] = grid(["a", "1"], ["b", "2 or 3"])
    fields = field("name", "td"), field("sum", "td + td", As="Number")
    manager.add("sums", script(start("/sums", "t"), node("t", rule(each("tr", *fields)))))
    assert manager.run("sums")["status"] == 4
    assert manager.stored("sums") == [{"name": "a", "sum": 1}]


def test_a_column_that_has_emptied_makes_a_complete_run_suspect(manager):
    def run_with(price):
        manager.site.pages["/emptied"] = grid(*([title, price] for title in "abcde"))
        assert manager.run("emptied")["state"] == "complete"
        return manager.get("/agents/emptied")["status"]

    manager.add(
        "emptied",
        script(start("/emptied", "t"), node("t", columns("title", "price", "never"))),
        settings={"WNDL_DRIFT": False},
    )
    assert [run_with("$1"), run_with(""), run_with("")] == ["ok", "suspect", "suspect"]
    manager.rows("emptied").says(0, "emptied may be broken", "once filled: price;")
    assert manager.stored("emptied") == manager.stored("emptied", "current")
    assert {row["price"] for row in manager.stored("emptied")} == {"$1"}
    assert run_with("$2") == "ok"
    wait_until(lambda: len(manager.events("emptied")) == 3)
    assert [event["event"] for event in manager.events("emptied")] == ["rows", "suspect", "rows"]


def test_an_agent_that_becomes_invalid_during_a_run_does_not_recover_by_it(manager):
    asked, release = hang(manager, "/spoilt", listing("s"))
    manager.add("spoilt", titles_at("/spoilt"))
    number = manager.act("spoilt", "run")["run"]
    assert asked.wait(120)
    manager.write("spoilt.xml", "<WNDL>")
    manager.until("spoilt", lambda agent: agent["broken_since"])
    release.set()
    assert manager.finished(number)["state"] == "complete"
    manager.rows("spoilt").says(0, "spoilt is broken")


def test_the_timer_runs_an_agent_but_never_twice_at_once_nor_while_paused(manager):
    asked, release = hang(manager, "/timed", listing("t"))
    manager.site.pages["/clock"] = listing("c")
    manager.enter("clock", titles_at("/clock"), every="1s", keep_runs=2)
    manager.add("timed", titles_at("/timed"), every="1s")

    def let_time_pass():
        ticks = manager.site.targets.count("/clock")
        wait_until(lambda: manager.site.targets.count("/clock") >= ticks + 3)

    assert asked.wait(120)
    let_time_pass()
    assert manager.ask("/api/agents/timed/run", "POST")[0] == 409
    manager.act("timed", "pause")
    release.set()
    manager.until("timed", lambda agent: agent["rows"] and not agent["activity"])
    let_time_pass()
    assert manager.site.targets.count("/timed") == 1
    manager.act("timed", "resume")
    wait_until(lambda: manager.site.targets.count("/timed") > 1)

    for name in "timed", "clock":
        manager.act(name, "pause")
    clock = manager.until(
        "clock",
        lambda agent: not agent["activity"] and sum(bool(run["started"]) for run in agent["runs"]) <= 2,
    )
    kept = {f"{run['id']}-1.{kind}.gz" for run in clock["runs"] if run["started"] for kind in ("log", "rows")}
    (folder,) = {file.parent for file in manager.data.glob(f"runs/*/{min(kept)}")}
    assert {file.name for file in folder.iterdir()} == kept


def test_a_cancelled_run_keeps_its_rows_and_shows_its_log_meanwhile(manager):
    manager.site.pages["/long"] = listing("k", "/long/2")
    _, release = hang(manager, "/long/2", listing("l", "/long/3"))
    _, release_next = hang(manager, "/long/3")
    manager.add("long", titles_at("/long"))
    number = manager.act("long", "run")["run"]
    wait_until(lambda: "Spider opened" in manager.get(f"/runs/{number}")["log_end"], pause=0.2)
    manager.act("long", "cancel")
    assert manager.get("/agents/long")["activity"] == manager.get(f"/runs/{number}")["state"] == "stopping"
    # Its page never comes, so the job has to be killed.
    run = manager.finished(number)
    release.set()
    release_next.set()
    assert (run["state"], run["rows"]) == ("cancelled", 1)
    assert manager.stored("long") == titled("k")
    assert manager.get("/agents/long")["status"] == "new"
    assert manager.ask("/api/agents/long/cancel", "POST")[0] == 409


def test_a_job_past_its_timeout_fails(manager):
    manager.site.pages["/endless"] = lambda got: listing([n := got.params.get("n", "0")], f"?n={int(n) + 1}")
    manager.add("endless", titles_at("/endless"), timeout="2s")
    run = manager.run("endless")
    assert run["state"] == "failed"
    assert "timeout" in run["errors"][0]["reason"]
    assert run["errors"][0]["url"].startswith(f"{manager.site.url}/endless")


def test_rows_that_were_not_checked_for_drift_stay_with_their_run(manager):
    manager.site.pages["/unproved"] = listing("uvw")
    manager.write("unproved.xml", titles_at("/unproved"))
    run_command("wndl", "snapshot", "unproved.xml", cwd=manager.folder).says(0, "Saved")
    manager.site.pages["/unproved"] = listing("uvw", "/unproved/2")
    manager.add("unproved", settings={"CLOSESPIDER_ITEMCOUNT": 1})
    run = manager.run("unproved")
    assert (run["status"], run["new_rows"]) == (1, 0)
    assert run["rows"]


def test_a_bad_entry_stops_no_other_and_runs_once_it_is_corrected(manager):
    manager.site.pages["/good"] = listing("g")
    manager.enter("misspelt", titles_at("/good"), evry="1h")
    manager.enter("malformed", "<WNDL><Map>")
    manager.add("good", titles_at("/good"))
    assert "every" in manager.get("/agents/misspelt")["cause"]
    assert "malformed.xml:1" in manager.get("/agents/malformed")["cause"]
    assert manager.get("/agents")["agents"][0]["status"] == "invalid"
    assert manager.ask("/api/agents/malformed/run", "POST")[0] == 409

    manager.write("agents.toml", "[[agent]\n")
    wait_until(lambda: "TOML is malformed" in str(manager.get("/agents")["problems"]), pause=0.1)
    assert manager.run("good")["state"] == "complete"

    del manager.entries["good"]
    manager.write("malformed.xml", titles_at("/good"))
    manager.save()
    manager.until("malformed", lambda agent: agent["status"] == "ok")
    assert manager.get("/agents")["problems"] == []
    assert manager.get("/agents/good")["status"] == "removed"
    assert manager.stored("good") == titled("g")


def test_an_inputs_file_is_split_into_shards_and_followed(manager):
    words = [f"w{n}" for n in range(7)]
    manager.site.pages |= {f"/word/{word}": listing([word, "common"]) for word in words}
    manager.write("words.csv", "\ufeffWord\r\n" + "\r\n".join(words[:5]))
    manager.add("words", BY_WORD, inputs="words.csv", shard_size=2)
    run = manager.run("words")
    assert (run["shards"], run["rows"], run["new_rows"]) == (3, 10, 6)
    assert sorted(target for target in manager.site.targets if "/word/" in target) == [
        f"/word/{w}" for w in words[:5]
    ]
    manager.write("words.csv", "\n".join(["word", *words]))
    manager.until("words", lambda agent: agent["shards"] == 4)
    assert manager.run("words")["new_rows"] == 2


def test_rule_files_travel_with_their_script(manager):
    (manager.folder / "rules").mkdir()
    manager.write("rules/cells.xml", columns("name"))
    manager.site.pages["/cells"] = grid(["n", "m"])
    manager.add("ruled", script(start("/cells", "t"), node("t", rule(File="rules/cells.xml"))))
    manager.run("ruled")
    assert manager.stored("ruled") == [{"name": "n"}]


def test_a_secret_reaches_the_site_and_nothing_else(manager):
    secret = "open-sesame-9731"
    asked, release = hang(manager, "/login", 500)
    text = script(
        start("/login", "list", query(password="$password")), LIST, inputs=tag("Input", Name="password")
    )
    settings = {"LOG_LEVEL": "DEBUG", "HTTPAUTH_PASS": "pass-6620", "HTTPAUTH_DOMAIN": "shop.test"}
    manager.add("login", text, secrets={"password": "SHOP_PASSWORD"}, settings=settings)
    number = manager.act("login", "run")["run"]
    assert asked.wait(120)
    command_lines = str([process.as_dict(["cmdline"]) for process in manager.family])
    release.set()
    run = manager.finished(number)
    assert f"/login?password={secret}" in manager.site.targets
    assert "/login?password=" in run["errors"][0]["url"]
    wait_until(lambda: manager.events("login"))
    files = [file.read_bytes() for file in manager.data.rglob("*") if file.is_file()]
    everything = [
        command_lines,
        manager.log,
        run,
        manager.ask(f"/api/runs/{number}/log"),
        manager.events("login"),
    ]
    assert secret not in str([everything, files])
    assert TOKEN not in str([everything, files])
    assert "pass-6620" not in str(everything)


def test_a_secret_that_is_not_set_fails_the_run(manager):
    manager.add("unset", BY_WORD, secrets={"word": "NOT_SET_ANYWHERE"})
    run = manager.run("unset")
    assert run["status"] == 2
    assert "the secret word is not set" in run["errors"][0]["reason"]


def test_a_collection_is_searched_and_exported_across_its_agents(manager):
    manager.site.pages |= {
        "/north": grid(["=1+1", "台北市政府採購公告"], ["Café", "road works"]),
        "/south": grid(["台南", "高雄市政府"], ["road", "closed"]),
    }
    for name in "north", "south":
        manager.add(name, script(start(f"/{name}", "t"), node("t", columns("a", "b"))), collection="公告")
        manager.run(name)
    assert "the collection 公告 are a, b" in manager.add("odd", titles_at("/"), collection="公告")["cause"]

    def found(words):
        return [(row["_agent"], row["a"]) for row in manager.get(f"/collections/公告?q={words}")["rows"]]

    assert found("政府") == [("south", "台南"), ("north", "=1+1")]
    assert found("cafe ROAD") == [("north", "Café")]
    assert found("府政") == []
    table = list(csv.reader(io.StringIO(manager.ask("/api/collections/公告/export.csv?q=採購")[1])))
    assert [row[:3] for row in table] == [["a", "b", "_agent"], ["'=1+1", "台北市政府採購公告", "north"]]
    assert len(manager.get("/collections/公告/export.json")) == 4
    assert len(ElementTree.fromstring(manager.ask("/api/collections/公告/export.xml")[1])) == 4
    manager.rows("south", "--search", "高雄").gives([{"a": "台南", "b": "高雄市政府"}])


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/agents/nobody", 404),
        ("/agents/nobody/map.svg", 404),
        ("/collections/none/export.csv", 404),
        ("/runs/99999", 404),
        ("/runs/x", 400),
        ("/agents?page=0", 400),
        ("/agents?limit=99999999999999999999", 400),
        ("/nothing", 404),
    ],
)
def test_a_bad_request_is_refused_in_words(manager, path, status):
    given, body, _ = manager.ask(f"/api{path}")
    assert given == status
    assert json.loads(body)["error"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}])
def test_nothing_is_given_or_done_without_the_token(manager, headers):
    paths = [
        "/",
        "/agents/a",
        "/api/agents",
        "/api/runs/1/log",
        "/api/agents/a/export.csv",
        "/static/../api/agents",
    ]
    assert {manager.ask(path, headers=headers)[0] for path in paths[:-1]} == {401}
    assert manager.ask(paths[-1], headers=headers)[0] in (401, 403, 404)
    assert {manager.ask(path, "POST", headers)[0] for path in ("/api/agents/a/run", "/api/session")} == {401}


def test_everything_listens_on_loopback_and_scrapyd_wants_a_password(manager):
    wait_until(lambda: any(node["up"] for node in manager.get("/agents")["nodes"]), pause=0.1)
    processes = [psutil.Process(manager.process.pid), *psutil.Process(manager.process.pid).children()]
    ours, scrapyd = (
        c.laddr for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN
    )
    assert ours.ip == scrapyd.ip == "127.0.0.1"
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"http://127.0.0.1:{scrapyd.port}/listprojects.json")
