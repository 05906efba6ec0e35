"""The database, the rows in it, and the commands' refusals."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.manager import titles_at
from tests.support.scripts import listing, titled
from tests.support.server import run
from wndl_scrapy.manager.store.database import FILE_NAME, Database
from wndl_scrapy.manager.store.repository import Delivery, Repository
from wndl_scrapy.manager.store.tables import Tables
from wndl_scrapy.web.json_text import dump_json, parse_json


class Store:
    def __init__(self, folder):
        self.database = Database(folder, may_create=True)
        self.database.change("INSERT INTO agents (name) VALUES ('one'), ('two')")
        self.repository = Repository(self.database)

    def add(self, agent, rows, seen):
        self.repository.add(Delivery(agent, 1, 1, seen), rows)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def values(store, agent=1, query="", collection=None):
    agents = store.database.all("SELECT * FROM agents WHERE id = ?", agent)
    return list(Tables(store.database, agents, collection).ever_seen(query).every())


def test_long_numbers_keep_their_digits(store):
    text = '[{"n": 0.12345678901234567891}, {"n": 0.12345678901234567892}, {"n": 12345678901234567890123}]'
    store.add(1, parse_json(text), 0)
    assert dump_json(values(store)) == text


def test_a_row_is_the_same_in_any_order_of_columns_and_comes_back_as_it_was(store):
    odd = {"a": "\ud800\0 ", "b": [1, 2.5, None, {"c": True}]}
    store.add(1, [odd, dict(reversed(odd.items())), {"a": "1"}, {"a": 1}, {"a": None}], 10)
    store.add(2, [odd], 10)
    assert values(store) == [odd, {"a": "1"}, {"a": 1}, {"a": None}]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("北", "台北市政府 北京"),
        ("市政", "台北市政府"),
        ("台北 政府", "台北市政府"),
        ("北台", ""),
        ("iphone 手機", "iPhone手機"),
        ("ＩＰＨＯＮＥ", "iPhone手機"),
        ("とうきょう", "とうきょうと"),
        ("서울", "서울특별시"),
        ("creme", "Crème-AND-brûlée"),
        ('"and brulee"', "Crème-AND-brûlée"),
        ('"brulee and"', ""),
        ("AND", "Crème-AND-brûlée"),
        ("brul", "Crème-AND-brûlée"),
        ('"brul"', ""),
        ("br", ""),
        ("a1", ""),
        ("*", ""),
    ],
)
def test_search(store, query, found):
    titles = ["台北市政府", "北京", "iPhone手機", "とうきょうと", "서울특별시", "Crème-AND-brûlée"]
    store.add(1, titled(titles), 0)
    assert values(store, query=query) == titled(found.split())


@pytest.mark.parametrize(
    ("value", "finds", "misses"),
    [
        (["台南", "高雄"], "高雄 台南", "南高"),
        (["new", "york"], "york new", "“new york”"),
        ("Straße", "STRASSE", '"strass"'),
        ("Ελλάδα", "ΕΛΛΑΔΑ", "λλαδα"),
        ("Łódź İzmir", "lodz izmir", "odz"),
        ("Bib\xadlio\xadthek", "bibliothek", "thek"),
        ("🥰love❤️you", "love you", "loveyou"),
        ("किताब", "किताब", "कातिब"),
        ("สวัสดี", "ดี", "ดู"),
        ("がっこう", "か\u3099", "かっ"),
        ("كِتَاب", "كتاب", "كاتب"),
    ],
)
def test_a_search_keeps_to_each_scripts_spelling_and_to_one_value(store, value, finds, misses):
    store.add(1, titled([value]), 0)
    assert values(store, query=finds) == titled([value])
    assert values(store, query=misses) == []


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from('ab1é北京 "*^:(){}-+,\0\n') | st.characters(), max_size=12))
def test_no_text_is_syntax_and_a_row_is_found_by_its_own_text(store, text):
    row = {"title": f"word {text}"}
    store.add(1, [row], 0)
    assert row in values(store, query="word " + text.replace('"', " "))
    assert values(store, 2, text) == []


def test_rows_follow_their_agent_between_collections_and_can_be_forgotten(store):
    store.add(1, titled(["a", *range(1200), "b"]), 10)
    store.add(1, titled("b"), 20)
    store.repository.move(1, "old")
    store.repository.move(1, "new")
    store.repository.forget(1, 15)
    assert values(store, collection="old") == []
    assert values(store, collection="new") == titled("b")


def test_keep_rows_forgets_only_after_a_complete_run(own, site):
    site.pages["/"] = listing("ab")
    own.enter("shop", titles_at("/"), keep_rows="1d")
    own.start().run("shop")
    Database(own.data).change("UPDATE rows SET last_seen = last_seen - 2 * 86400")
    site.pages["/"] = 500
    own.run("shop")
    own.run("shop")
    assert own.stored("shop") == titled("ab")
    site.pages["/"] = listing("b")
    own.run("shop")
    own.until("shop", lambda agent: agent["rows"] == 1)
    assert own.stored("shop") == titled("b")

    second = run("wndl", "serve", "agents.toml", "--data", own.data, "--port", 0, cwd=own.folder)
    second.says(2, "another manager is using this folder")


def test_rows_refuses_what_it_cannot_print(tmp_path):
    def rows(name="wells", *options):
        return run("wndl", "rows", name, "--data", tmp_path, *options)

    file = tmp_path / FILE_NAME
    rows().says(2, "there is no data here")
    with closing(sqlite3.connect(file)) as other:
        other.execute("CREATE TABLE mine (x)")
    rows().says(2, "not a WNDL manager database")
    file.write_text("not a database, but long enough to have a header" * 9)
    rows().says(2, "damaged")
    file.unlink()
    Database(tmp_path, may_create=True).change("INSERT INTO agents (name) VALUES ('wells')")
    rows("well").says(2, "no agent well", "wells")
    rows("wells", "--current").says(2, "no complete run")
    rows("wells", "--current", "--changes").says(2, "give one")
    rows("wells", "--search", "a " * 300).says(2, "over 500 characters")


def test_serve_refuses_to_start_badly(tmp_path, site):
    def serve(*options, **environment):
        return run("wndl", "serve", "agents.toml", *options, cwd=tmp_path, env=environment)

    serve().says(2, "cannot read the agents file")
    (tmp_path / "agents.toml").touch()
    serve("--data", "agents.toml").says(2, "cannot keep data here")
    serve(WNDL_TOKEN="").says(2, "too weak")
    serve("--port", site.server_port).says(2, "in use")
    assert (tmp_path / "wndl-data/token").stat().st_mode & 0o077 == 0
    assert (tmp_path / "wndl-data").stat().st_mode & 0o077 == 0
