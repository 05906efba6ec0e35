import csv
import json
import signal
from xml.etree import ElementTree

import pytest

from tests.support.scripts import (
    TITLES,
    columns,
    each,
    field,
    grid,
    listing,
    node,
    rule,
    script,
    start,
    tag,
    titled,
)
from tests.support.server import finish, wait_until

TABLE = script(
    start("/", "n"), node("n", columns("Unit price", "2nd:é"), rule(field("tags", "i", Many="true")))
)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_csv_keeps_text_from_running_as_a_formula(crawl, site):
    site.pages = {"/": grid(["=1+1", ""], ["-5", "+1 555"], ["@a", "-1,200.50"]) + "<i>a,b</i><i>c</i>"}
    tags = '["a,b", "c"]'
    assert read_csv(crawl(TABLE, feed="rows.csv").feed) == [
        ["Unit price", "2nd:é", "tags"],
        ["'=1+1", "", tags],
        ["-5", "'+1 555", tags],
        ["'@a", "-1,200.50", tags],
    ]


def test_xml_has_legal_names_and_characters(crawl, site):
    site.pages = {"/": grid(["a\x01&lt;", ""]) + "<i>t</i>"}
    (item,) = ElementTree.parse(crawl(TABLE, feed="rows.xml").feed).getroot()
    assert [(cell.tag, cell.text) for cell in item.iter()][1:] == [
        ("Unit_price", "a\ufffd<"),
        ("_2nd_é", None),
        ("tags", None),
        ("value", "t"),
    ]


READERS = {
    "json": lambda path: [row["title"] for row in json.loads(path.read_text())],
    "xml": lambda path: [item.findtext("title") for item in ElementTree.parse(path).getroot()],
    "csv": lambda path: [title for (title,) in read_csv(path)[1:]],
    "jsonl": lambda path: [json.loads(line)["title"] for line in path.read_text().splitlines()],
}


@pytest.mark.parametrize("suffix", READERS)
def test_adding_to_a_feed_leaves_it_valid(crawl, site, suffix):
    text = script(start("/", "n"), node("n", rule(each("li", field("title", "h3")), tag("Empty", CSS="ul"))))
    for titles in "", "ab", "c":
        site.pages = {"/": listing(titles)}
        done = crawl(text, feed=f"rows.{suffix}", flag="-o")
    assert READERS[suffix](done.feed) == list("abc")


def test_rows_that_do_not_fit_the_old_file_are_set_aside(crawl, site):
    site.pages = {"/": listing("a")}
    old = crawl.write("other\nx\n", "rows.csv")
    done = crawl(TITLES, feed="rows.csv", flag="-o")
    assert (done.status, old.read_text()) == (1, "other\nx\n")
    assert "it has other columns" in done.err
    assert read_csv(old.with_name("rows-1.csv")) == [["title"], ["a"]]


@pytest.mark.parametrize(
    ("feed", "cause"), [("taken/rows.json", "Not a directory"), ("cut.json", "not a whole JSON feed")]
)
def test_a_feed_that_cannot_be_written_is_refused_before_any_request(crawl, site, feed, cause):
    crawl.write("", "taken")
    crawl.write('[{"title": "a"},', "cut.json")
    crawl(TITLES, feed=feed, flag="-o").says(2, cause)
    assert not site.log


def test_a_full_disk_fails_the_run(crawl, site):
    site.pages = {"/": listing("a")}
    done = crawl(TITLES, feed="/dev/full:jsonl")
    assert done.status == 1
    assert "No space left" in done.err.partition("Summary")[2]


def test_a_killed_run_leaves_the_old_feed_as_it_was(crawl, site, tmp_path):
    site.pages = {"/": listing("abc" * 2000, "/2"), "/2": lambda got: site.closing.wait() and 500}
    old = crawl.write('{"title": "old"}\n', "rows.jsonl")
    process = crawl.start(TITLES)
    wait_until(lambda: "/2" in site.targets)
    process.send_signal(signal.SIGKILL)
    finish(process, old).gives(titled(["old"]), status=-signal.SIGKILL)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows.jsonl", "test.xml"]
