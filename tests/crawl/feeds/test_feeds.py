import csv
import gzip
import io
import json
import lzma
import signal
import socket
from xml.etree import ElementTree

import pytest

from tests.support.scripts import (
    LIST,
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
from tests.support.server import finish, run, wait_until
from wndl_scrapy.crawl.feeds.exporters import JsonExporter
from wndl_scrapy.web.json_text import exact_float, load_json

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
    done.says(1)
    assert "No space left" in done.err.partition("Summary")[2]


def test_a_log_on_a_full_disk_gives_no_traceback(crawl):
    crawl(TITLES, LOG_FILE="/dev/full").says(1, "No space left")


def test_a_killed_run_leaves_the_old_feed_as_it_was(crawl, site, tmp_path):
    site.pages = {"/": listing("abc" * 2000, "/2"), "/2": lambda got: site.closing.wait() and 500}
    old = crawl.write('{"title": "old"}\n', "rows.jsonl")
    process = crawl.start(TITLES)
    wait_until(lambda: "/2" in site.targets)
    process.send_signal(signal.SIGKILL)
    finish(process, old).gives(titled(["old"]), status=-signal.SIGKILL)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows.jsonl", "test.xml"]


def test_a_failed_run_with_no_row_leaves_the_old_feed(crawl, site):
    site.pages = {"/": 503}
    assert crawl(TITLES, feed="new.json", RETRY_TIMES=0).feed.read_text().split() == ["[", "]"]
    crawl.write('{"title": "old"}\n', "rows.jsonl")
    crawl(TITLES, RETRY_TIMES=0).gives(titled(["old"]), status=3)


def test_a_feed_that_cannot_be_stored_is_in_the_logged_status(crawl, site, tmp_path):
    site.pages = {"/": lambda got: (tmp_path / "rows.jsonl").mkdir() or listing("a")}
    crawl(TITLES).says(1, "'wndl/status': 1", "could not be stored")


def test_an_error_does_not_show_the_password_of_a_feed(crawl, site):
    site.pages = {"/": listing("a")}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"ftp://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/rows.csv"
        done = crawl(TITLES, FEEDS=json.dumps({address: {}}), LOG_LEVEL="DEBUG")
    done.says(1, "ftp://me@127.0.0.1", "refused")
    assert "hunter2" not in done.err


def test_a_path_can_name_an_input(crawl, site, tmp_path):
    site.pages = {"/": listing("a")}
    text = script(start("/?q=${q}", "list"), LIST)
    crawl(text, "q=cats", feed="%(name)s/%(q)s 100%.csv").says(0)
    assert read_csv(tmp_path / "wndl/cats 100%.csv") == [["title"], ["a"]]
    inputs = crawl.write("q\na\nb\n", "in.csv")
    crawl(text, f"inputs={inputs}", feed="%(q)s.csv").says(2, "no value for %(q)s")
    crawl(text, "q=test", feed="%(q)s.xml").says(2, "the feed would replace it")
    assert len(site.log) == 1


@pytest.mark.parametrize(
    ("address", "options", "cause"),
    [
        ("file://feeds/%(name)s/rows.json", {}, "at the root of the disk"),
        ("/dev/null", {"format": "csv", "encoding": "utf-9"}, "no feed encoding utf-9"),
        ("rows-%(batch_time).csv", {"batch_item_count": 5}, "cannot use one of the feeds"),
    ],
)
def test_an_address_that_is_mistyped_is_refused(crawl, site, address, options, cause):
    crawl(TITLES, FEEDS=json.dumps({address: options})).says(2, cause)
    assert not site.log


@pytest.mark.parametrize(("suffix", "plugin", "module"), [("json", "Gzip", gzip), ("csv", "LZMA", lzma)])
def test_a_compressed_feed_can_be_added_to(crawl, site, tmp_path, suffix, plugin, module):
    plugins = [f"scrapy.extensions.postprocessing.{plugin}Plugin"]
    feeds = json.dumps({str(tmp_path / "packed"): {"format": suffix, "postprocessing": plugins}})
    for title in "abb":
        site.pages = {"/": listing(title)}
        crawl(TITLES, FEEDS=feeds, JOBDIR=tmp_path / title).says(0)
    (tmp_path / "plain").write_bytes(module.decompress((tmp_path / "packed").read_bytes()))
    assert READERS[suffix](tmp_path / "plain") == ["a", "b"]


@pytest.mark.parametrize(("encoding", "read_as"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16")])
def test_json_is_valid_and_whole_in_any_encoding(encoding, read_as):
    file, row = io.BytesIO(), {"title": "茶", "n": exact_float("0.12345678901234567890123")}
    exporter = JsonExporter(file, encoding=encoding)
    exporter.start_exporting()
    exporter.export_item(row)
    with pytest.raises(TypeError):
        exporter.export_item({"title": object()})
    exporter.export_item(row)
    exporter.finish_exporting()
    assert load_json(file.getvalue().decode(read_as)) == [row, row]


TWO_SPIDERS = """
import sys
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from wndl_scrapy import WndlSpider

class Other(Spider):
    name, start_urls = "other", ["data:,"]
    custom_settings = {"FEEDS": {"/dev/full": {"format": "csv"}, "/dev/null/x": {"format": "csv"}}}

    def parse(self, response):
        yield {"a": 1}

class Ours(WndlSpider):
    name = "ours"

process = AsyncCrawlerProcess({"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False})
ours = process.create_crawler(Ours)
process.crawl(ours, script=sys.argv[1])
process.crawl(Other)
process.start()
print(ours.stats.get_value("wndl/status"))
"""


def test_the_feed_error_of_another_spider_is_not_ours(crawl, site):
    site.pages = {"/": listing("a")}
    done = run("python", crawl.write(TWO_SPIDERS, "two.py"), crawl.write(TITLES))
    assert done.out == "0\n", done.err
    assert "ERROR" in done.err
