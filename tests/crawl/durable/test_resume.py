"""JOBDIR: the same command after any stop gives an undisturbed run's rows."""

import itertools
import json
import random
import resource
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.scripts import (
    LIST,
    PRICES,
    TITLES,
    book_pages,
    each,
    field,
    listing,
    node,
    priced,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import Respond, finish, wait_until, with_cookie

BOOKS = [f"b{n}" for n in range(60)]


@pytest.fixture
def job(tmp_path):
    return tmp_path / "job"


def club(site, books=BOOKS):
    """Pages of ten books, for those who have the first page's cookie."""

    def members(page):
        return lambda got: page if "in=1" in got.cookies else 403

    pages = {f"/{n}": listing(books[n : n + 10], f"/{n + 10}") for n in range(0, len(books), 10)}
    pages[f"/{len(books) - 10}"] = listing(books[-10:])
    site.pages = {path: members(page) for path, page in (pages | book_pages(books)).items()}
    site.pages["/"] = with_cookie(pages["/0"], "in=1")


def stopped_at(crawl, site, hits, text=PRICES, *arguments, how=signal.SIGKILL, **options):
    """The site signals the run as it gets that many more requests, and holds back the later ones till then."""
    respond, count, sent = site.respond, itertools.count(1), threading.Event()

    def counting(received):
        if received.target != "/robots.txt" and (n := next(count)) >= hits:
            if n == hits:
                process.send_signal(how)
                sent.set()
            sent.wait()
        return respond(received)

    site.respond = counting
    process = crawl.start(text, *arguments, **options)
    done = finish(process)
    site.respond = respond
    assert done.status != 0, done.err
    return done


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_any_points_cost_no_row_and_few_requests(crawl, site, job, seed):
    club(site)
    chance = random.Random(seed)
    for _ in range(4):
        how = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
        stopped_at(crawl, site, chance.randint(1, 6), how=how, flag="-o", JOBDIR=job, CONCURRENT_REQUESTS=4)
    crawl(PRICES, flag="-o", JOBDIR=job).gives(priced(BOOKS))
    assert len(site.log) <= 66 + 4 * 8


def test_a_finished_job_gives_its_rows_again_with_no_request(crawl, site, job):
    club(site, BOOKS[:20])
    crawl(PRICES, JOBDIR=job)
    site.log.clear()
    done = crawl(PRICES, feed="again.jsonl", JOBDIR=job)
    done.gives(priced(BOOKS[:20]))
    done.says(0, "pages from the job folder: 22; fetched now: 0", "had already finished")
    assert not site.log


READERS = {
    "json": lambda text: [row["title"] for row in json.loads(text)],
    "csv": lambda text: [line.partition(",")[0] for line in text.split()[1:]],
    "xml": lambda text: [part.partition("<")[0] for part in text.split("<title>")[1:]],
}


@pytest.mark.parametrize("suffix", READERS)
def test_two_jobs_that_add_to_one_feed_each_keep_their_rows_once(crawl, site, tmp_path, suffix):
    def run(name, titles, broken):
        site.pages = {"/": listing(titles), **book_pages(titles), f"/book/{broken}": 500}
        site.log.clear()
        return crawl(PRICES, feed=f"rows.{suffix}", flag="-o", JOBDIR=tmp_path / name, RETRY_TIMES=0)

    assert [run("first", "abc", "b").status, run("second", "xya", "y").status] == [3, 3]
    assert (run("first", "abc", "").status, site.targets) == (0, ["/book/b"])
    done = run("second", "xya", "")
    assert sorted(READERS[suffix](done.feed.read_text())) == list("aabcxy")


def test_a_full_disk_stops_the_run_and_loses_nothing(crawl, site, job):
    club(site)
    first = site.pages["/"]

    def fill_the_disk(got):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (150_000, 150_000))
        return first

    site.pages["/"] = fill_the_disk
    process = crawl.start(PRICES, JOBDIR=job)
    done = finish(process)
    assert done.status == 1
    assert "check the disk" in done.err.partition("Summary")[2]
    assert 1 < len(site.log) < 66
    crawl(PRICES, JOBDIR=job).gives(priced(BOOKS))
    assert site.targets.count("/") == 1


def test_pages_that_did_not_fit_are_asked_for_again(crawl, site, job):
    site.pages = {"/": listing("ab"), "/book/a": "<b>Down for repairs</b>", "/book/b": 404}
    crawl(PRICES, JOBDIR=job).says(4, "node book gave no record")
    site.pages |= book_pages("ab")
    crawl(PRICES, JOBDIR=job).gives(priced("ab"))
    assert site.targets.count("/") == 1


def test_a_list_that_fell_short_of_its_total_is_asked_for_again(crawl, site, job):
    text = PRICES.replace("<ExtractRule>", tag("Total", CSS="b") + "<ExtractRule>", 1)
    site.pages = {"/": listing("a") + "<b>2</b>", **book_pages("ab")}
    crawl(text, JOBDIR=job).says(4, "1 of the 2 records")
    site.pages["/"] = listing("ab") + "<b>2</b>"
    crawl(text, JOBDIR=job).gives(priced("ab"))
    assert site.targets.count("/book/a") == 1


def test_a_job_moved_with_its_feed_still_knows_its_rows(crawl, site, tmp_path):
    site.pages = {"/": listing("a", "/2"), "/2": 500}
    crawl(TITLES, feed="old/rows.jsonl", flag="-o", JOBDIR=tmp_path / "old/job", RETRY_TIMES=0)
    (tmp_path / "old").rename(tmp_path / "new")
    site.pages["/2"] = listing("b")
    crawl(TITLES, feed="new/rows.jsonl", flag="-o", JOBDIR=tmp_path / "new/job").gives(titled("ab"))


def test_rows_that_were_edited_in_the_feed_are_not_added_again(crawl, site, job):
    site.pages = {"/": listing("ab")}
    feed = crawl(TITLES, flag="-o", JOBDIR=job).feed
    feed.write_text(feed.read_text().replace('"b"', '"B"'))
    done = crawl(TITLES, flag="-o", JOBDIR=job)
    done.gives(titled("aB"), status=1)
    assert "rows-1.jsonl" in done.err


def test_a_csv_feed_in_utf_16_can_be_added_to(crawl, site):
    for title in "ab":
        site.pages = {"/": listing(title)}
        done = crawl(TITLES, feed="rows.csv", flag="-o", FEED_EXPORT_ENCODING="utf-16")
    assert done.feed.read_text("utf-16").split() == ["title", "a", "b"]


def test_a_stateful_row_starts_again_unless_it_had_finished(crawl, site, job):
    cursors, visitors = {}, itertools.count()

    def search(got):
        cursors[cookie := f"s={next(visitors)}"] = iter([f"{got.params['q']}{n}" for n in (2, 3)])
        return with_cookie(listing([f"{got.params['q']}1"], "/next"), cookie)

    def next_page(got):
        title = next(cursors[got.cookies])
        return listing([title], None if title.endswith("3") else "/next")

    site.pages = {"/": search, "/next": next_page}
    text = script(start("/?q=${q}", "list"), LIST, Stateful="true")
    inputs = "inputs=" + str(crawl.write("q\na\nb\n", "in.csv"))
    stopped_at(crawl, site, 6, text, inputs, JOBDIR=job, WNDL_WINDOW=1)
    site.log.clear()
    crawl(text, inputs, JOBDIR=job).gives(titled(["a1", "a2", "a3", "b1", "b2", "b3"]))
    assert site.targets == ["/?q=b", "/next", "/next"]


SEARCH = script(start("/?q=${q}", "list"), node("list", rule(File="list.xml")))


def test_a_folder_of_another_job_is_refused_and_the_feed_is_left(crawl, site, job):
    site.pages = {"/": listing("a")}
    crawl.write(rule(each("li", field("title", "h3"))), "list.xml")
    feed = crawl(SEARCH, "q=1", JOBDIR=job).feed
    crawl(SEARCH, "q=2", JOBDIR=job).says(2, "job folder", "other inputs")
    crawl(TITLES, JOBDIR=job).says(2, "another script")
    crawl.write(rule(each("li", field("title", "a"))), "list.xml")
    crawl(SEARCH, "q=1", JOBDIR=job).says(2, "other rules")
    crawl(TITLES, JOBDIR=job.parent).says(2, "holds other files")
    crawl(TITLES, JOBDIR=feed).says(2, "cannot use the job folder")
    assert (len(site.log), feed.read_text()) == (1, '{"title": "a"}\n')


def test_a_folder_in_use_is_refused(crawl, site, job):
    go = threading.Event()
    site.pages = {"/": lambda got: go.wait() and listing("a")}
    first = crawl.start(TITLES, JOBDIR=job)
    wait_until(lambda: site.log)
    second = crawl(TITLES, feed="other.jsonl", JOBDIR=job)
    go.set()
    second.says(2, "in use by another run")
    assert finish(first).status == 0


def test_a_damaged_or_newer_journal_is_refused(crawl, site, job):
    site.pages = {"/": listing("a")}
    crawl(TITLES, JOBDIR=job)
    with closing(sqlite3.connect(job / "journal.sqlite", isolation_level=None)) as database:
        database.execute("""UPDATE outcomes SET outcome = CAST(replace(outcome, '"a"', '"b"') AS BLOB)""")
    crawl(TITLES, JOBDIR=job).says(1, "damaged")
    with closing(sqlite3.connect(job / "journal.sqlite", isolation_level=None)) as database:
        database.execute("PRAGMA user_version = 99")
    crawl(TITLES, JOBDIR=job).says(2, "format version 99", "upgrade")
    (job / "journal.sqlite").write_text("not a database " * 100)
    crawl(TITLES, JOBDIR=job).says(2, "not a database")


def test_the_folder_is_private_and_holds_no_secret(crawl, site, job):
    secret = {"WNDL_INPUT_key": "hunter2-key"}
    text = script(start("/?key=${key}", "list"), LIST)
    site.pages = {
        "/": lambda got: Respond(listing([got.params["key"]], "/2"), 200, {"Set-Cookie": "k=hunter2"})
    }
    site.pages["/2"] = lambda got: listing([got.cookies])
    stopped_at(crawl, site, 2, text, env=secret, JOBDIR=job)
    for path in job, *job.iterdir():
        assert not path.stat().st_mode & 0o077
        assert path == job or b"hunter2" not in path.read_bytes()
    crawl(text, env={"WNDL_INPUT_key": "other"}, JOBDIR=job).says(2, "other secret inputs")
    done = crawl(text, env=secret, JOBDIR=job)
    done.gives(titled(["hunter2-key", "k=hunter2"]))
    assert "pages from the job folder: 1;" in done.err
    assert site.targets == ["/?key=hunter2-key", "/2"] * 2


def test_numbers_keep_their_digits_in_a_job_folder(crawl, site, job):
    body = '{"n": 1234567890.123456789012}'
    site.pages = {"/": Respond(body, headers={"Content-Type": "application/json"})}
    text = script(start("/", "n"), node("n", rule(field("n", JSON="n"))))
    assert [crawl(text, JOBDIR=job).feed.read_text().strip() for _ in range(2)] == [body, body]
    assert len(site.log) == 1
