"""The database, the rows in it, and the commands' refusals."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.manager import titles_at
from tests.support.scripts import listing, titled
from tests.support.server import run
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store import database as schema
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import Repository, RowScope

VERSION_1 = Path(__file__).with_name("version-1")
AGENT = RowScope.of_agent(1)


@pytest.fixture
def repository(tmp_path):
    database = Database(tmp_path, may_create=True)
    database.change("INSERT INTO agents (name) VALUES ('one'), ('two')")
    return Repository(database)


def values(repository, scope=AGENT, query=""):
    return [row.values() for row in repository.every(scope, query)]


def test_a_row_is_the_same_in_any_order_of_columns_and_comes_back_as_it_was(repository):
    odd = {"a": "\ud800\0 ", "b": [1, 2.5, None, {"c": True}]}
    repository.add(1, [odd, dict(reversed(odd.items())), {"a": "1"}, {"a": 1}, {"a": None}], 10)
    repository.add(2, [odd], 10)
    assert values(repository) == [odd, {"a": "1"}, {"a": 1}, {"a": None}]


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
        ("a1", ""),
        ("*", ""),
    ],
)
def test_search(repository, query, found):
    titles = ["台北市政府", "北京", "iPhone手機", "とうきょうと", "서울특별시", "Crème-AND-brûlée"]
    repository.add(1, titled(titles), 0)
    assert values(repository, query=query) == titled(found.split())


@pytest.mark.parametrize(
    ("value", "finds", "misses"),
    [
        (["台南", "高雄"], "高雄 台南", "南高"),
        (["new", "york"], "york new", "“new york”"),
        ("Straße", "STRASSE", "strass"),
        ("Ελλάδα", "ΕΛΛΑΔΑ", "ελλα"),
        ("Łódź İzmir", "lodz izmir", "odz"),
        ("Bib\xadlio\xadthek", "bibliothek", "thek"),
        ("🥰love❤️you", "love you", "loveyou"),
        ("किताब", "किताब", "कातिब"),
        ("สวัสดี", "ดี", "ดู"),
        ("がっこう", "か\u3099", "かっ"),
        ("كِتَاب", "كتاب", "كاتب"),
    ],
)
def test_a_search_keeps_to_each_scripts_spelling_and_to_one_value(repository, value, finds, misses):
    repository.add(1, titled([value]), 0)
    assert values(repository, query=finds) == titled([value])
    assert values(repository, query=misses) == []


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from('ab1é北京 "*^:(){}-+,\0\n') | st.characters(), max_size=12))
def test_no_text_is_syntax_and_a_row_is_found_by_its_own_text(repository, text):
    row = {"title": f"word {text}"}
    repository.add(1, [row], 0)
    assert row in values(repository, query="word " + text.replace('"', " "))
    assert values(repository, RowScope.of_agent(2), text) == []


def test_rows_follow_their_agent_between_collections_and_can_be_forgotten(repository):
    repository.add(1, titled(["a", *range(1200), "b"]), 10)
    repository.add(1, titled("b"), 20)
    repository.move(1, "old")
    repository.move(1, "new")
    repository.forget(1, 15)
    assert values(repository, RowScope.of_collection("old")) == []
    assert values(repository, RowScope.of_collection("new")) == titled("b")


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


def test_version_1_opens_whole(own):
    shutil.copytree(VERSION_1, own.data)
    rows = own.rows("wells", "--times").rows
    assert sorted(row["Title"] for row in rows) == [
        "The Invisible Man",
        "The Time Machine",
        "The War of the Worlds",
    ]
    own.start()
    (stored,) = own.get("/agents/wells")["runs"]
    assert "3 rows, complete" in own.get(f"/runs/{stored['id']}")["jobs"][0]["summary"]
    assert len([*map(json.loads, own.ask(f"/api/runs/{stored['id']}/rows")[1].splitlines())]) == 3
    assert [row["Title"] for row in own.get("/agents/wells/rows?q=machine")["rows"]] == ["The Time Machine"]


def test_a_migration_is_applied_whole_or_not_at_all(tmp_path, monkeypatch):
    shutil.copy(VERSION_1 / schema.FILE_NAME, tmp_path)
    known, change = schema.MIGRATIONS, "ALTER TABLE agents ADD COLUMN later DEFAULT 7"
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, f"{change}; SELECT absent FROM agents"])
    with pytest.raises(InputError, match="absent"):
        Database(tmp_path)
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, change])
    assert Database(tmp_path).value("SELECT later + rows FROM agents") == 10
    monkeypatch.undo()
    with pytest.raises(InputError, match="upgrade wndl-scrapy"):
        Database(tmp_path)


def test_rows_refuses_what_it_cannot_print(tmp_path):
    def rows(name="wells"):
        return run("wndl", "rows", name, "--data", tmp_path)

    file = tmp_path / schema.FILE_NAME
    rows().says(2, "there is no data here")
    with closing(sqlite3.connect(file)) as other:
        other.execute("CREATE TABLE mine (x)")
    rows().says(2, "not a WNDL manager database")
    file.write_text("not a database, but long enough to have a header" * 9)
    rows().says(2, "damaged")
    shutil.copy(VERSION_1 / schema.FILE_NAME, file)
    rows("well").says(2, "no agent well", "wells")
    run("wndl", "rows", "wells", "--data", tmp_path, "--search", "a " * 300).says(2, "over 500 characters")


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
