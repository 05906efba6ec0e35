"""What earlier releases stored must open whole. The files in the `version_` folders are never made again."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tests.engine.worlds import random_world, script_of, site_of
from tests.support import simulation
from tests.support.scripts import each, edge, field, link_field, listing, node, rule, script, start, titled
from tests.support.server import run
from wndl_scrapy.crawl.durable import outcomes
from wndl_scrapy.engine.fetch import Failed, Gone
from wndl_scrapy.engine.scheduler import Engine

STORED = Path(__file__).with_name("version_1")


def test_a_job_folder_of_version_1_resumes(tmp_path):
    """It was stopped after the search form and the first page of results."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    secret = {"WNDL_INPUT_keyword": "the"}
    fresh = run("wndl", "run", "shop.xml", cwd=tmp_path, env=secret)
    resumed = run("wndl", "run", "shop.xml", "-s", "JOBDIR=job", cwd=tmp_path, env=secret)
    assert len(fresh.rows) > 10
    resumed.gives(fresh.rows)
    assert "job folder: 2;" in resumed.err


def test_a_job_folder_of_version_2_resumes(tmp_path):
    """It was stopped in the middle of its list, and had added the rows so far to shop.sqlite."""
    shutil.copytree(STORED.with_name("version_2"), tmp_path, dirs_exist_ok=True)
    words = ["shop.xml", "keyword=the", "-sDOWNLOAD_DELAY=0"]
    fresh = run("wndl", "run", *words, cwd=tmp_path)
    resumed = run("wndl", "run", *words, "-sJOBDIR=job", "-o", "shop.sqlite", "--append", cwd=tmp_path)
    resumed.says(0, "pages from the job folder: 2;")
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        assert sorted(database.execute("SELECT title FROM shop")) == sorted(
            (row["title"],) for row in fresh.rows
        )


def test_a_seen_file_of_version_1_holds_back_its_rows(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for name in "shop.xml", "keyed.xml":
        done = run("wndl", "run", name, "keyword=wells", "seen=seen.db", cwd=tmp_path)
        done.says(0, ": 0 rows", "an earlier run delivered them")


def test_an_outcome_comes_back_as_it_was(monkeypatch):
    deliver, kinds = Engine.deliver, set()

    def stored(engine, fetch, outcome):
        if not isinstance(outcome, Failed):
            kinds.add(type(outcome))
            expected = outcome if isinstance(outcome, Gone) else replace(outcome, is_judged=True)
            assert outcomes.load(json.loads(json.dumps(outcomes.dump(outcome)))) == expected
        deliver(engine, fetch, outcome)

    monkeypatch.setattr(Engine, "deliver", stored)
    for seed in range(100):
        world = random_world(random.Random(seed), cycles=True, failures=True, required=True)
        simulation.simulate(script_of(world), site_of(world))
    form = "<form><input name=q value=é><input type=file name=f><li><button name=b formaction=/x>a</button><li><input type=image>"
    buttons = node("list", rule(each("li", link_field("go", "button, input"))), edge("$go", "data"))
    data = node("data", rule(*(field(name, JSON=name) for name in "abcd")))
    values = {"a": {"text": 1}, "b": [1.5, None], "c": True, "d": "\ud800"}
    result = simulation.simulate(
        script(start("/", "list"), buttons, data), lambda f: values if f.source else form
    )
    assert len(result.rows) == len(kinds) == 2


def test_walls_that_version_1_stored_as_pages_are_fetched_again(site, tmp_path):
    """That job finished with a wall for its second page, and a sign-in page for the books c and d."""
    shutil.copytree(STORED.with_name("version_1_with_walls"), tmp_path, dirs_exist_ok=True)
    site.pages = {"/": listing("abcd", "/2"), "/2": listing("e")}
    site.pages |= {f"/book/{title}": f"<h1>{title}</h1>" for title in "abcde"}
    words = ["walls.xml", "-sJOBDIR=job", "-sDOWNLOAD_DELAY=0"]
    # The job's addresses have no port, so the site answers as their proxy.
    run("wndl", "run", *words, cwd=tmp_path, env={"http_proxy": site.url}).gives(titled("abcde"))
    assert sorted(target[-1] for target in site.targets if "book" in target) == list("cde")
