"""Whatever is killed, and whenever, every row arrives once."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from tests.support.manager import BY_WORD, IMPOLITE, Scrapyd, Served, is_gone, table, titles_at
from tests.support.scripts import listing, titled
from tests.support.server import run as run_command
from tests.support.server import wait_until
from tests.support.simulation import bag

FORKING = "launcher = wndl_scrapy.manager.job.launcher.ForkingLauncher\n"


def catalogue(served, count, size=3):
    """An agent whose words have two pages each. Second pages wait for the gate. Gives that, and the titles."""
    gate, titles = threading.Event(), []
    for word in (f"w{n}" for n in range(count)):
        first, second = ([f"{word}-{page}-{n}" for n in range(size)] for page in (1, 2))
        served.site.pages[f"/word/{word}"] = listing(first, f"/more/{word}")
        served.site.pages[f"/more/{word}"] = lambda _, second=second: gate.wait(300) and listing(second)
        titles += first + second
    served.write("words.csv", "\n".join(["word", *(f"w{n}" for n in range(count))]))
    return gate, titles


def waiting(site):
    return [target for target in site.targets if target.startswith("/more/")]


def posted(site):
    events = {(event := json.loads(got.body))["id"]: event for got in site.log if got.target == "/hook"}
    return list(events.values())


def posted_rows(site):
    return [row for event in posted(site) for row in event.get("rows", ())]


@pytest.fixture
def nodes(tmp_path):
    """One is Scrapyd as it comes; the other has a password, and the forking launcher."""
    both = (
        Scrapyd(tmp_path / "plain"),
        Scrapyd(tmp_path / "guarded", f"{FORKING}username = u\npassword = pw-5521\n"),
    )
    yield [node.start() for node in both]
    for node in both:
        node.kill()


def test_two_nodes_share_the_shards_and_a_killed_ones_work_is_done_by_the_other(own, site, nodes):
    plain, guarded = nodes
    gate, titles = catalogue(own, 8)
    site.pages["/hook"] = ""
    own.head += table("[manager]", node_timeout="2s", webhook=f"{site.url}/hook")
    own.head += table("[[node]]", url=plain.url, jobs=1)
    own.head += table("[[node]]", url=guarded.url, jobs=1, user="u", password_env="NODE_PASSWORD")
    own.enter("words", BY_WORD, inputs="words.csv", shard_size=2)
    own.start(NODE_PASSWORD="pw-5521")
    wait_until(lambda: all(node["up"] for node in own.get("/agents")["nodes"]), pause=0.1)
    number = own.act("words", "run")["run"]
    wait_until(lambda: len(waiting(site)) == 4)
    assert {job["node"] for job in own.get(f"/runs/{number}")["jobs"]} == {plain.url, guarded.url, None}
    # The job is half done: it has written the rows of its first pages.
    wait_until(lambda: [file for file in plain.folder.rglob("*.rows") if file.read_text().count("\n") == 6])

    plain.kill()
    gate.set()
    run = own.finished(number)
    assert (run["state"], run["rows"], run["new_rows"]) == ("complete", len(titles), len(titles))
    assert {job["node"] for job in run["jobs"]} == {guarded.url}
    own.rows("words").gives(titled(titles))
    assert sorted(Counter(waiting(site)).values()) == [1] * 6 + [2] * 2
    wait_until(lambda: len(posted_rows(site)) >= len(titles))
    assert bag(posted_rows(site)) == bag(titled(titles))
    assert [node["up"] for node in own.get("/agents")["nodes"]] == [False, True]

    # It rejoins. A job on it outlives a manager that is killed, and is not run again.
    guarded.kill()
    plain.start()
    gate.clear()
    site.log.clear()
    own.enter("words", inputs="words.csv")
    own.save()
    own.until("words", lambda agent: agent["shards"] == 1)
    number = own.act("words", "run")["run"]
    wait_until(lambda: len(waiting(site)) == 8)
    own.kill()
    gate.set()
    run = own.start(NODE_PASSWORD="pw-5521").finished(number)
    assert (run["state"], run["rows"], run["new_rows"]) == ("complete", len(titles), 0)
    assert len(waiting(site)) == 8
    assert "pw-5521" not in own.log

    # Rows that a power cut takes from a finished job are fetched again.
    gate.clear()
    site.pages["/word/w7"] = listing(["late"], "/more/w7")
    number = own.act("words", "run")["run"]
    wait_until(lambda: len(waiting(site)) == 16)
    own.kill()
    gate.set()
    rows = max(plain.folder.rglob("*.rows"))
    wait_until(rows.with_suffix(".outcome").exists)
    rows.write_bytes(rows.read_bytes()[:30])
    run = own.start(NODE_PASSWORD="pw-5521").finished(number)
    assert (run["state"], run["rows"], run["new_rows"]) == ("complete", len(titles) - 2, 1)


def test_a_node_that_refuses_says_why(own, tmp_path):
    node = Scrapyd(tmp_path / "node", "username = u\npassword = right\n").start()
    try:
        own.head += table("[[node]]", url=node.url) + table("[[node]]", url=own.site.url)
        own.start()
        wait_until(lambda: "refused the password" in own.log and "not Scrapyd's" in own.log)
    finally:
        node.kill()


def test_an_agent_that_no_node_will_run_is_broken_until_one_does(own, site):
    well = {"status": "ok", "versions": [], "pending": [], "running": []}
    site.pages |= dict.fromkeys(["/listversions.json", "/addversion.json", "/listjobs.json"], well)
    site.pages |= {
        "/schedule.json": {"status": "error", "message": "disk full"},
        "/hook": "",
        "/": listing("a"),
    }
    own.head += table("[manager]", node_timeout="1s", webhook=f"{site.url}/hook")
    own.entries["node"] = table("[[node]]", url=site.url)
    own.enter("shop", titles_at("/"))
    number = own.start().act("shop", "run")["run"]
    assert "disk full" in own.until("shop", lambda agent: agent["status"] == "broken")["cause"]
    assert "disk full" in own.ask("/agents/shop")[1]
    del own.entries["node"]
    own.save()
    assert own.finished(number)["state"] == "complete"
    wait_until(lambda: len(posted(site)) == 3)
    assert [event["event"] for event in posted(site)] == ["broke", "rows", "recovered"]


def test_pausing_cancels_a_queued_run_and_says_so(own, site):
    own.head += table("[[node]]", url=site.url)
    own.enter("shop", titles_at("/"))
    number = own.start().act("shop", "run")["run"]
    assert "its queued run is cancelled" in own.act("shop", "pause")["message"]
    assert own.get(f"/runs/{number}")["state"] == "cancelled"


def test_an_agent_whose_inputs_change_during_every_run_is_broken(own, site):
    turns = threading.Semaphore(0)
    site.pages |= {f"/word/{n}": lambda got: turns.acquire(timeout=300) and listing("a") for n in range(20)}
    own.head += table("[manager]", jobs=1)

    def enter(first):
        own.enter("words", BY_WORD, inputs=[{"word": first + n} for n in range(first // 5 + 2)], shard_size=1)
        own.save()

    enter(0)
    own.start().act("words", "run")
    for change, status in (1, "new"), (2, "broken"):
        wait_until(lambda change=change: len(site.log) == change)
        enter(5 * change)
        own.until("words", lambda agent, change=change: agent["shards"] == change + 2)
        turns.release()
        own.until("words", lambda agent, change=change: agent["runs"][change:])
        assert own.get("/agents/words")["status"] == status
    turns.release(4)
    own.until("words", lambda agent: agent["status"] == "ok")


def test_the_manager_is_killed_again_and_again(own, site):
    gate, titles = catalogue(own, 6, size=400)
    site.pages["/hook"] = ""
    own.head += table("[manager]", jobs=2, webhook=f"{site.url}/hook")
    own.enter("words", BY_WORD, inputs="words.csv", shard_size=1)
    number = own.start().act("words", "run")["run"]
    wait_until(lambda: waiting(site))
    # This also waits for its Scrapyd and its jobs to end.
    own.kill()
    gate.set()
    chance, stored = random.Random(8), 0
    for _ in range(3):
        own.start()
        assert own.get("/agents/words")["rows"] >= stored
        # Just as rows are being stored, or soon after.
        wait_until(lambda least=stored: own.get("/agents/words")["rows"] > min(least, len(titles) - 1))
        time.sleep(chance.choice([0, 0.02, 0.1]))
        stored = own.get("/agents/words")["rows"]
        own.kill()
    run = own.start().finished(number)
    assert (run["state"], run["rows"], run["new_rows"]) == ("complete", len(titles), len(titles))
    wait_until(lambda: len(posted_rows(site)) >= len(titles), pause=0.1)
    assert bag(posted_rows(site)) == bag(titled(titles))
    own.kill()
    own.rows("words").gives(titled(titles))


def test_its_own_scrapyd_is_started_again_and_a_job_that_keeps_dying_fails(own, site):
    gate, titles = catalogue(own, 1)
    own.enter("words", BY_WORD, inputs="words.csv")
    own.enter("doomed", titles_at("/doomed"))
    number = own.start().act("words", "run")["run"]
    wait_until(lambda: waiting(site))
    (scrapyd,) = psutil.Process(own.process.pid).children()
    scrapyd.kill()
    wait_until(lambda: len(waiting(site)) == 2)
    gate.set()
    assert own.finished(number)["state"] == "complete"
    assert bag(own.stored("words")) == bag(titled(titles))

    def kill_the_job(_):
        for process in own.family:
            with suppress(psutil.Error):
                if any(file.path.endswith(".rows") for file in process.open_files()):
                    process.kill()
        return 500

    site.pages["/doomed"] = kill_the_job
    run = own.run("doomed")
    assert run["state"] == "failed"
    assert "died 3 times" in run["errors"][0]["reason"]


@pytest.mark.parametrize("end", [Served.stop, Served.kill])
def test_a_repair_in_mid_request_ends_with_the_manager(own, site, end):
    site.pages["/"] = listing("abc")
    own.enter("shop", titles_at("/"))
    run_command("wndl", "snapshot", "shop.xml", cwd=own.folder).says(0, "Saved")
    site.pages["/"] = lambda _: site.closing.wait(300) and 500
    site.log.clear()
    own.start().act("shop", "repair")
    wait_until(lambda: site.log)
    family = own.family
    end(own)
    wait_until(lambda: all(map(is_gone, family)))


def test_events_wait_for_a_webhook_that_is_down(own, site):
    site.pages |= {"/": listing("ab"), "/hook": 503}
    own.head += table("[manager]", webhook_env="HOOK")
    own.enter("shop", titles_at("/"))
    own.start(HOOK=f"{site.url}/hook?key=k-8812").run("shop")
    wait_until(lambda: "HTTP 503" in str(own.get("/agents")["problems"]), pause=0.1)
    assert "k-8812" not in own.log
    own.kill()
    site.pages["/hook"] = ""
    site.log.clear()
    own.start(HOOK=f"{site.url}/hook")
    assert bag(wait_until(lambda: posted_rows(site))) == bag(titled("ab"))


def test_agents_share_a_hosts_limit(own, site):
    lock, under_way, most = threading.Lock(), Counter(), Counter()

    def page(received):
        with lock:
            under_way["now"] += 1
            most["ever"] = max(most["ever"], under_way["now"])
        time.sleep(0.2)
        with lock:
            under_way["now"] -= 1
        return listing([received.target])

    site.pages |= {f"/word/{n}": page for n in range(4)}
    own.head = IMPOLITE.replace("concurrency = 16", "concurrency = 2").replace("delay = 0", "delay = 0.2")
    for name in "abc":
        inputs = [{"word": n} for n in range(4)]
        own.enter(name, BY_WORD, inputs=inputs, settings={"DOWNLOAD_DELAY_JITTER": 0})
    own.start()
    runs = [own.act(name, "run")["run"] for name in "abc"]
    assert [own.finished(number)["rows"] for number in runs] == [4, 4, 4]
    assert most["ever"] <= 2
    times = [received.time for received in site.log]
    # Two permits can start at once, and then each waits twice the delay.
    assert times[-1] - times[0] >= 0.2 * (len(times) - 2)
