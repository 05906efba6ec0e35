import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.scripts import (
    TITLES,
    columns,
    each,
    edge,
    grid,
    link_field,
    listing,
    node,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import BIN, finish, run, wait_until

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
    rules = columns("id", "price"), rule(link_field("next", "[rel=next]"))
    return script(start(path, "n"), node("n", *rules, edge("$next", "n", **paging)), inputs=KEY)


def changes(*rows):
    return [dict(zip(("id", "price", "_change"), row.split(), strict=True)) for row in rows]


def test_only_new_rows_pass_and_equal_ones_are_all_kept(crawl, site, seen):
    for titles, new in ("aab", "aab"), ("cabc", "cc"), ("", ""), ("ab", ""):
        site.pages = {"/": listing(titles)}
        crawl(TITLES, seen, feed=f"of-{titles}.jsonl").gives(titled(new), status=0 if titles else 4)


def test_a_row_that_a_pipeline_failed_on_comes_again(crawl, site, seen):
    site.pages = {"/": listing("abc")}
    crawl.write(PIPELINE, "picky.py")
    crawl(TITLES, seen, flag="-o", ITEM_PIPELINES='{"picky.Picky": 1}').gives(titled("ac"), status=1)
    crawl(TITLES, seen, flag="-o").gives(titled("abc"))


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
        ("<b>Busy</b>", 3, "not complete"),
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


def test_a_dead_page_among_numbered_ones_withholds_removals(crawl, site, seen):
    rules = columns("id", "price"), rule(each("a", link_field("next", "a")))
    text = script(start("/", "n"), node("n", *rules, edge("$next", "n")), inputs=KEY)
    site.pages = {"/": grid("a1") + "<a href=/2>2</a><a href=/3>3</a>", "/2": grid("b2"), "/3": grid("c3")}
    crawl(text, seen)
    del site.pages["/2"]
    crawl(text, seen).gives([])


def test_a_dead_category_withholds_removals(crawl, site, seen):
    shelves = node("shelves", rule(each("li", link_field("url", "a"))), edge("$url", "n"))
    text = script(start("/", "shelves"), shelves, node("n", columns("id", "price")), inputs=KEY)
    site.pages = {"/": listing("xy"), "/book/x": grid("a1"), "/book/y": grid("b2")}
    crawl(text, seen)
    del site.pages["/book/y"]
    crawl(text, seen).says(0, ": 0 rows", "a dead link to node n")
    site.pages["/book/y"] = grid(["", "2"])
    crawl(text, seen).gives([{"id": None, "price": "2", "_change": "added"}])


def test_a_fallback_that_hides_a_bad_page_withholds_removals(crawl, site, seen):
    ways = start("/new/${q}", "n") + start("/old/${q}", "m", Else="true")
    text = script(ways, *(node(name, columns("id", "price")) for name in "nm"), inputs=KEY)
    inputs = "inputs=" + str(crawl.write("q\nx\ny\nz\n", "in.csv"))
    site.pages = {"/new/x": grid("a1"), "/new/y": grid("b2", "c3"), "/new/z": "Moved", "/old/z": grid("d4")}
    crawl(text, seen, inputs)
    for new, old, status in (500, grid("b2"), 0), ("Busy", "Busy", 3):
        site.pages |= {"/new/y": new, "/old/y": old}
        crawl(text, seen, inputs, RETRY_TIMES=0).gives([], status)


def test_another_account_or_entrance_removes_nothing_and_no_secret_is_stored(crawl, site, seen, tmp_path):
    def visit(token, path="/"):
        return crawl(stock(path + "?t=${t}"), seen, env={"WNDL_INPUT_t": token})

    site.pages = {
        "/?t=hunter2": grid(["a", "hunter2"], "s0"),
        "/?t=other": grid("b2", "s0"),
        "/x": grid("c3"),
    }
    visit("hunter2")
    assert b"hunter2" not in (tmp_path / "seen.db").read_bytes()
    visit("other").gives(changes("b 2 added"))
    visit("other", "/x").gives(changes("c 3 added"))
    site.pages["/?t=other"] = grid("b2")
    visit("other").gives(changes("s 0 removed"))


def test_a_resumed_job_does_not_remove_a_row_that_slipped_to_a_stored_page(crawl, site, seen, tmp_path):
    more = '<a rel="next" href="/2">more</a>'
    site.pages = {"/": grid("a1", "b2") + more, "/2": grid("c3", "d4")}
    crawl(stock(), seen)
    site.pages["/2"] = 503
    crawl(stock(), seen, feed="new.jsonl", JOBDIR=tmp_path / "job", RETRY_TIMES=0).gives([], status=3)
    site.pages = {"/": grid("b2", "c3") + more, "/2": grid("d4")}
    crawl(stock(), seen, JOBDIR=tmp_path / "job").gives(changes("a 1 removed"))


def test_a_job_that_a_later_one_has_overtaken_is_refused(crawl, site, seen, tmp_path):
    site.pages = {"/": grid("a1")}
    crawl(stock(), seen, JOBDIR=tmp_path / "job")
    site.pages = {"/": grid("a2", "b2")}
    crawl(stock(), seen)
    crawl(stock(), seen, JOBDIR=tmp_path / "job").says(2, "a later job", "give a new JOBDIR")


@pytest.mark.parametrize("key", ["", tag("Key", Column="title")], ids=["whole rows", "keys"])
def test_a_row_that_its_job_took_out_of_the_feed_comes_again(crawl, site, seen, tmp_path, key):
    text = TITLES.replace("<Map>", f"{key}<Map>")
    site.pages = {"/": listing("abc")}
    crawl.write(PIPELINE, "picky.py")
    crawl(text, seen, flag="-o", JOBDIR=tmp_path / "job")
    crawl(text, seen, flag="-o", JOBDIR=tmp_path / "job", ITEM_PIPELINES='{"picky.Picky": 1}')
    assert sorted(row["title"] for row in crawl(text, seen, flag="-o").rows) == list("abc")


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_disk_that_fills_at_the_last_row_keeps_the_old_feed_and_owes_the_rows(crawl, site, seen, suffix):
    def fill_the_disk(got):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (5, 5))
        return listing("abc")

    site.pages = {"/": fill_the_disk}
    old = crawl.write("old", f"rows.{suffix}")
    process = crawl.start(TITLES, seen, feed=old.name)
    done = finish(process)
    done.says(1)
    assert old.read_text() == "old"
    assert "File too large" in done.err.partition("Summary")[2]
    site.pages = {"/": listing("abc")}
    crawl(TITLES, seen, feed="next.jsonl").gives(titled("abc"))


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


@pytest.mark.parametrize("flag", ["-O", "-o"])
def test_running_a_failed_command_again_loses_no_row(crawl, site, seen, flag):
    site.pages = {"/": listing("a", "/2"), "/2": 503}
    crawl(TITLES, seen, flag=flag, RETRY_TIMES=0).gives(titled("a"), status=3)
    site.pages["/2"] = listing("b")
    crawl(TITLES, seen, flag=flag).gives(titled("ab"))


def test_a_shell_that_overwrites_a_file_counts_as_a_feed_that_is_replaced(crawl, site, seen, tmp_path):
    command = f"{BIN}/wndl run {crawl.write(TITLES)} {seen} -s RETRY_TIMES=0 > new.jsonl"
    for second_page in 503, listing("b"):
        site.pages = {"/": listing("a", "/2"), "/2": second_page}
        run("/bin/sh", "-c", command, cwd=tmp_path)
    assert len((tmp_path / "new.jsonl").read_text().splitlines()) == 2


def test_only_a_run_that_is_not_in_doubt_turns_a_value_to_null(crawl, site, seen):
    site.pages = {"/": grid("a1", "b2")}
    crawl(stock(), seen)
    site.pages = {"/": grid(["a", ""], "b3") + '<a rel="next" href="/2">more</a>', "/2": 503}
    done = crawl(stock(), seen, flag="-o", feed="new.jsonl", RETRY_TIMES=0)
    done.gives(changes("b 3 changed"), status=3)
    assert "held back 1 row" in done.err
    site.pages["/"] = grid(["a", ""], "b3")
    done = crawl(stock(), seen)
    done.gives([{"id": "a", "price": None, "_change": "changed"}])
    assert "middleware or a subclass" not in done.err
