"""Whatever cuts a table short shows in the exit status and the summary."""

import signal

import pytest

from tests.support.scripts import PRICES, TITLES, book_pages, listing, priced, titled
from tests.support.server import finish, wait_until

COMPONENTS = """
from scrapy.exceptions import DropItem
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

class Raises:
    def process_item(self, item):
        if item["title"] == "b":
            raise KeyError("no b")
        return item

class Drops:
    def process_item(self, item):
        if item["title"] == "b":
            raise DropItem("unwanted")
        return item

class FailsToClose:
    def close_spider(self):
        raise OSError("not flushed")

class AddsAField:
    def process_item(self, item):
        return {**item, "late": 1} if item["title"] == "b" else item

class LosesARequest(BaseSpiderMiddleware):
    def get_processed_request(self, request, response):
        return None if request.url.endswith("/b") else request
"""


@pytest.mark.parametrize(
    ("settings", "titles", "status", "summary"),
    [
        ({"ITEM_PIPELINES": '{"parts.Raises": 1}'}, "a", 1, "a pipeline raised KeyError('no b')"),
        ({"ITEM_PIPELINES": '{"parts.Drops": 1}'}, "a", 0, "dropped 1 row: by a pipeline"),
        ({"ITEM_PIPELINES": '{"parts.FailsToClose": 1}'}, "ab", 1, "OSError: not flushed"),
        (
            {"SPIDER_MIDDLEWARES": '{"parts.LosesARequest": 1}'},
            "a",
            3,
            "/book/b (node book): a Scrapy setting",
        ),
        ({"DEPTH_LIMIT": 1}, "a", 3, "/book/b (node book): DEPTH_LIMIT=1"),
        ({"CLOSESPIDER_PAGECOUNT": 1}, "", 1, "Scrapy ended the run: closespider_pagecount"),
    ],
)
def test_components_and_limits(crawl, site, settings, titles, status, summary):
    site.pages = {"/": listing("a", "/2"), "/2": listing("b"), **book_pages("ab")}
    crawl.write(COMPONENTS, "parts.py")
    done = crawl(PRICES, **settings)
    done.gives(priced(titles), status)
    assert summary in done.err.partition("Summary")[2]


def test_a_field_that_the_csv_has_no_column_for_fails_the_run(crawl, site):
    site.pages = {"/": listing("ab")}
    crawl.write(COMPONENTS, "parts.py")
    done = crawl(TITLES, feed="rows.csv", ITEM_PIPELINES='{"parts.AddsAField": 1}')
    assert done.status == 1
    assert "the CSV has no column for late" in done.err.partition("Summary")[2]


def test_a_redesigned_site_gives_status_4_even_with_no_log(crawl, site):
    site.pages = {"/": "<p>New look"}
    crawl(TITLES, LOG_ENABLED=False).says(4, "node list gave no record")


def test_a_bad_script_or_input_gives_status_2_and_touches_nothing(crawl, site, tmp_path):
    old = crawl.write('{"title": "old"}\n', "rows.jsonl")
    crawl(TITLES.replace("$next", "$nxt"), LOG_FILE=tmp_path / "log").says(2, "test.xml:3: $nxt")
    crawl(TITLES, "colour=red", "crawler=x").says(2, "no input `colour`", "no input `crawler`")
    crawl(TITLES, "inputs=absent.csv").says(2, "absent.csv")
    crawl(TITLES, DOWNLOAD_DELAY="slow").says(2, "DOWNLOAD_DELAY=slow")
    crawl(TITLES, feed="test.xml").says(2, "the feed would replace it")
    crawl(None).says(2, "-a script=FILE")
    assert "test.xml:3: $nxt" in (tmp_path / "log").read_text()
    assert (site.log, old.read_text()) == ([], '{"title": "old"}\n')


@pytest.mark.parametrize("signals", [1, 2])
def test_an_interrupted_run_is_not_a_success(crawl, site, tmp_path, signals):
    site.pages = {"/": listing("a", "/2"), "/2": lambda got: site.closing.wait() and listing("b", "/3")}
    log = tmp_path / "log"
    process = crawl.start(TITLES, LOG_FILE=log)
    wait_until(lambda: "/2" in site.targets)
    for message in ("gracefully", "forcing")[:signals]:
        process.send_signal(signal.SIGINT)
        wait_until(lambda message=message: message in log.read_text())
    if signals == 1:
        site.closing.set()
    done = finish(process, tmp_path / "rows.jsonl")
    done.says(1, "NOT complete")
    if signals == 1:
        done.gives(titled("ab"), status=1)
