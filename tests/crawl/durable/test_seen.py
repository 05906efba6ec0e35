import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.scripts import (
    TITLES,
    columns,
    edge,
    grid,
    lead,
    listing,
    node,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import finish, run, wait_until

KEY = tag("Key", Column="id")
PIPELINE = """
class Picky:
    def process_item(self, item):
        if item["title"] == "b":
            raise OSError("the database is away")
        return dict(item)
"""


@pytest.fixture
def seen(tmp_path):
    return f"seen={tmp_path / 'seen.db'}"


def stock(path="/", **paging):
    rules = columns("id", "price"), rule(lead("next", "[rel=next]"))
    return script(start(path, "n"), node("n", *rules, edge("$next", "n", **paging)), inputs=KEY)


def changes(*rows):
    return [dict(zip(("id", "price", "_change"), row.split(), strict=True)) for row in rows]


def test_only_new_rows_pass_and_equal_ones_are_all_kept(crawl, site, seen):
    for titles, new in ("aab", "aab"), ("cabc", "cc"), ("", ""), ("ab", ""):
        site.pages = {"/": listing(titles)}
        crawl(TITLES, seen).gives(titled(new), status=0 if titles else 4)


def test_a_row_that_a_pipeline_failed_on_comes_again(crawl, site, seen):
    site.pages = {"/": listing("abc")}
    crawl.write(PIPELINE, "picky.py")
    crawl(TITLES, seen, ITEM_PIPELINES='{"picky.Picky": 1}').gives(titled("ac"), status=1)
    crawl(TITLES, seen).gives(titled("b"))


def test_rows_that_reached_no_file_come_again(crawl, site, seen):
    site.pages = {"/": listing("ab", "/2"), "/2": lambda got: site.closing.wait() and 500}
    killed = crawl.start(TITLES, seen)
    wait_until(lambda: "/2" in site.targets)
    crawl(TITLES, seen).says(2, "seen file is in use")
    killed.send_signal(signal.SIGKILL)
    finish(killed)
    site.pages["/2"] = listing("c")
    assert crawl(TITLES, seen, feed="/dev/full:jsonl").status == 1
    run("scrapy", "crawl", "wndl", "-a", f"script={crawl.write(TITLES)}", "-a", seen).says(
        0, "no feed or pipeline"
    )
    crawl(TITLES, seen).gives(titled("abc"))


def test_a_job_gets_its_own_rows_again(crawl, site, seen, tmp_path):
    site.pages = {"/": listing("a")}
    crawl(TITLES, seen)
    site.pages = {"/": listing("ab", "/2"), "/2": 500}
    crawl(TITLES, seen, JOBDIR=tmp_path / "job", RETRY_TIMES=0).gives(titled("b"), status=3)
    site.pages["/2"] = listing("c")
    crawl(TITLES, seen, JOBDIR=tmp_path / "job").gives(titled("bc"))
    crawl(TITLES, seen).gives([])


def test_keys_report_what_was_added_changed_and_removed(crawl, site, seen, tmp_path):
    site.pages = {"/": grid("a1", "b2", "c3")}
    crawl(stock(), seen).gives(changes("a 1 added", "b 2 added", "c 3 added"))
    site.pages = {"/": grid("a1", "b5", "d4")}
    for _ in range(2):
        done = crawl(stock(), seen, JOBDIR=tmp_path / "job")
        done.gives(changes("b 5 changed", "c 3 removed", "d 4 added"))
    assert crawl(stock(), seen, feed="rows.csv").feed.read_text() == "id,price,_change\n"
    site.pages = {"/": grid("a1", "b2", "c3", "d4")}
    crawl(stock(), seen).gives(changes("b 2 changed", "c 3 added"))


def test_no_removal_comes_from_a_partial_view(crawl, site, seen):
    first = grid("a1") + '<a rel="next" href="/2">more</a>'
    site.pages = {"/": first, "/2": grid("b2")}
    crawl(stock(), seen)
    crawl(stock(Max=0), seen).says(0, "0 rows", "not reported, as a Max was reached")
    for page, status, cause in (
        (500, 3, "not complete"),
        (404, 0, "dead link"),
        ("<b>Busy</b>", 0, "no record"),
    ):
        site.pages["/2"] = page
        done = crawl(stock(), seen, RETRY_TIMES=0)
        done.gives([], status)
        assert cause in done.err.partition("removed rows are not reported")[2]
    site.pages["/"] = grid("a1")
    crawl(stock(), seen).gives(changes("b 2 removed"))


def test_a_row_is_removed_only_when_every_input_that_found_it_has_lost_it(crawl, site, seen):
    text = stock("/${q}")
    site.pages = {"/x": grid("a1", "s0"), "/y": grid("b2", "s0")}
    crawl(text, seen, "q=x")
    crawl(text, seen, "q=y").gives(changes("b 2 added"))
    site.pages = {"/x": grid("a1"), "/y": grid("b2")}
    crawl(text, seen, "q=x").gives([])
    crawl(text, seen, "q=y").gives(changes("s 0 removed"))


def test_a_key_that_two_rows_share_fails_the_run(crawl, site, seen):
    site.pages = {"/": grid("a1", "a2")}
    done = crawl(stock(), seen)
    done.gives(changes("a 1 added", "a 2 added"), status=1)
    assert "have the key {'id': 'a'}" in done.err


def test_a_wrong_key_or_file_is_refused_and_left_alone(crawl, site, tmp_path):
    crawl(stock().replace('Column="id"', 'Column="prices"')).says(2, "no column prices; did you mean price")
    notes = crawl.write("my notes\n" * 50, "notes.txt")
    with closing(sqlite3.connect(tmp_path / "mine.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    for path, cause in (
        (notes, "not a database"),
        (tmp_path / "mine.db", "not a WNDL seen file"),
        ("", "no file"),
    ):
        crawl(TITLES, f"seen={path}").says(2, cause)
    crawl(TITLES, f"seen={tmp_path / 'rows.jsonl'}").says(2, "the feed would replace it")
    assert (notes.read_text(), site.log) == ("my notes\n" * 50, [])
