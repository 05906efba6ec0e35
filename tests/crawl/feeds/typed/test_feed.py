"""Typed feeds in a real crawl."""

import io
import json
import sqlite3

import pytest
from pyarrow import parquet

from tests.support.postgresql import PASSWORD
from tests.support.scripts import each, edge, field, link_field, node, rule, script, start, tag
from tests.support.server import BIN, QUICK, run
from wndl_scrapy.crawl.durable.encryption import Cipher
from wndl_scrapy.crawl.durable.table_rows import TableRows

KEY = tag("Key", Column="name")
OTHER_PROJECT = """
import scrapy
SPIDER_MODULES = ["project"]
class Other(scrapy.Spider):
    name = "other"
"""


def only(*formats):
    return pytest.mark.parametrize("store", formats, indirect=True)


def shop(key="", **price):
    fields = each("li", field("name", "b"), field("price", "i", **price)), link_field("next", "[rel=next]")
    text = script(start("/", "list"), node("list", rule(*fields), edge("$next", "list")), inputs=key)
    return text.replace('Name="test"', 'Name="goods"')


def shelf(*goods, more=False):
    return (
        "".join(f"<li><b>{name}</b><i>{price}</i>" for name, price in goods)
        + more * "<a rel=next href=/2>2</a>"
    )


@pytest.fixture
def load(crawl, store, tmp_path):
    def load(flag, text, *words):
        words += tuple(f"-s{name}={value}" for name, value in (QUICK | {"RETRY_TIMES": 0}).items())
        arguments = ["-a", f"script={crawl.write(text, 'goods.xml')}", flag, store.place, *words]
        (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = project\n")
        (tmp_path / "project.py").write_text('ADDONS = {"wndl_scrapy.Addon": 0}\n')
        done = run("scrapy", "crawl", "wndl", *arguments, cwd=tmp_path)
        assert PASSWORD not in done.err
        return done

    return load


def test_a_failed_run_neither_replaces_nor_empties_a_table(load, store, site, tmp_path):
    text = shop(KEY, As="Number")
    site.pages = {"/": shelf(("a", "$4.50"), ("b", 7))}
    load("-O", text).says(0)
    site.pages = {"/": shelf(("a", "sold out"), ("c", 1), more=True), "/2": 503}
    load("-O", text).says(3, "is as it was")
    assert store.cells() == [("a", 4.5), ("b", 7)]
    (aside,) = tmp_path.glob("*-1.jsonl")
    assert [json.loads(line)["name"] for line in aside.read_text().splitlines()] == ["a", "c"]
    load("-o", text).says(3)
    assert store.cells() == [("a", 4.5), ("b", 7), ("c", 1)]


@only("sqlite", "parquet")
def test_a_run_with_nothing_new_leaves_the_table_and_succeeds(load, store, site):
    site.pages = {"/": shelf(("a", 1))}
    for _ in range(2):
        load("-o", shop(As="Number"), "-aseen=seen.db").says(0)
    assert store.cells() == [("a", 1)]


@only("sqlite", "parquet", "xlsx")
def test_a_run_with_nothing_new_empties_a_table_that_it_replaces(load, store, site):
    site.pages = {"/": shelf(("a", 1))}
    for cells in [("a", 1)], []:
        load("-O", shop(As="Number"), "-aseen=seen.db").says(0)
        assert store.cells() == cells


@only("parquet", "postgresql")
def test_each_row_of_a_job_is_added_once(load, store, site):
    text = shop(As="Number")
    site.pages = {"/": shelf(("a", 1), more=True), "/2": 503}
    load("-o", text, "-sJOBDIR=other").says(3)
    load("-o", text, "-sJOBDIR=job").says(3)
    site.pages["/2"] = shelf(("b", 2))
    for _ in range(2):
        load("-o", text, "-sJOBDIR=job").says(0)
    assert store.cells() == [("a", 1), ("a", 1), ("b", 2)]


@pytest.mark.parametrize(("fingerprint", "known"), [("1", [{"n": 1}]), ("2", [{"n": 1}, {"n": 2}])])
def test_after_a_kill_the_table_shows_which_rows_it_got(fingerprint, known):
    database, cipher = sqlite3.connect(":memory:", isolation_level=None), Cipher({}, b"")
    database.execute("CREATE TABLE table_rows (feed, pending, row)")
    with TableRows(database, cipher, 0, "0").replaced_by([{"n": 1}]):
        pass
    with pytest.raises(SystemExit), TableRows(database, cipher, 0, "1").replaced_by([{"n": 1}, {"n": 2}]):
        raise SystemExit
    assert list(TableRows(database, cipher, 0, fingerprint)) == known


@only("sqlite")
def test_with_a_seen_file_a_table_says_what_became_of_each_row(load, store, site):
    for goods in [("a", 1), ("b", 2), ("c", 3)], [("a", 1), ("b", 5)]:
        site.pages = {"/": shelf(*goods)}
        load("-o", shop(KEY, As="Number"), "-aseen=shop.seen").says(0)
    assert store.cells() == [("a", 1, "added"), ("b", 5, "changed"), ("c", 3, "removed")]


@only("postgresql")
def test_a_clash_or_a_bad_login_is_refused_before_any_request(load, store, site):
    store.sql("CREATE TABLE goods (name text, price text)")
    load("-O", shop(As="Number")).says(2, "column price holds text")
    address = store.place
    for password, cause in (
        (f"{PASSWORD}x", "authentication failed"),
        (f"x@{PASSWORD}", "%40"),
        (f"{PASSWORD}%", "percent"),
    ):
        store.place = address.replace(PASSWORD, password)
        load("-o", shop()).says(2, cause)
    assert not site.log


@only("postgresql")
def test_wndl_run_and_the_feeds_setting_reach_a_database(crawl, store, site):
    site.pages = {"/": shelf(("a", 1))}
    path = crawl.write(shop(As="Number"), "goods.xml")
    run("wndl", "run", path, "-o", store.place).says(0)
    feeds = {store.place: {"table": "other", "fields": {"price": "cost"}}}
    run("scrapy", "crawl", "wndl", "-a", f"script={path}", "-s", f"FEEDS={json.dumps(feeds)}").says(0)
    assert (store.cells(), store.rows("other")) == ([("a", 1)], [{"cost": 1}])


def test_another_spider_is_told_that_the_format_is_not_for_it(tmp_path):
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = project\n")
    (tmp_path / "project.py").write_text(OTHER_PROJECT)
    run("scrapy", "crawl", "other", "-o", "rows.xlsx", cwd=tmp_path).says(2, "Only a WNDL spider")


def test_a_typed_file_can_go_to_any_storage(crawl, site, tmp_path):
    site.pages = {"/": shelf(("a", 1))}
    out = tmp_path / "out"
    command = f"{BIN}/wndl run {crawl.write(shop())} -f parquet > {out}"
    assert run("/bin/sh", "-c", command).status == 0
    assert parquet.read_table(io.BytesIO(out.read_bytes())).to_pylist() == [{"name": "a", "price": "1"}]
