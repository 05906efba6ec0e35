"""Data folders of each version open whole, whatever interrupts their migration."""

import gzip
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.manager import PRODUCTS, products, shop_script
from tests.support.server import BIN
from tests.support.simulation import bag
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store import database as opening
from wndl_scrapy.manager.store.database import FILE_NAME, Database
from wndl_scrapy.manager.store.tables import Tables
from wndl_scrapy.manager.store.upgrade import open_data
from wndl_scrapy.manager.store.values import digest_of
from wndl_scrapy.upkeep.snapshot.store import StoredSnapshot

VERSION_1, VERSION_2 = (Path(__file__).with_name(f"version-{n}") for n in (1, 2))
TITLES = ["The Invisible Man", "The Time Machine", "The War of the Worlds"]


def titles(database, view):
    tables = Tables(database, database.all("SELECT * FROM agents"))
    return sorted(row["Title"] for row in getattr(tables, view)().every())


def test_version_1_opens_whole(own):
    shutil.copytree(VERSION_1, own.data)
    with closing(sqlite3.connect(own.data / FILE_NAME)) as old:
        before = [json.loads(data) for (data,) in old.execute("SELECT data FROM rows ORDER BY id")]
    assert own.rows("wells").rows == before
    own.start()
    assert sorted(row["Title"] for row in own.stored("wells", "current")) == TITLES
    (stored,) = own.get("/agents/wells")["runs"]
    assert "3 rows, complete" in own.get(f"/runs/{stored['id']}")["jobs"][0]["summary"]
    assert len([*map(json.loads, own.ask(f"/api/runs/{stored['id']}/rows")[1].splitlines())]) == 3
    assert [row["Title"] for row in own.get("/agents/wells/rows?q=machine")["rows"]] == ["The Time Machine"]
    assert {own.ask(path)[0] for path in ("/", "/agents/wells", f"/runs/{stored['id']}")} == {200}

    # Its rows are what the next run is compared with, and begin each record's history.
    first = before[0]
    own.site.pages["/"] = [first | {"Price": "$1"}, *before[1:]]
    fields = "".join(f'<Field Name="{column}" JSON="{column}"/>' for column in first)
    text = shop_script("/", "Title")
    records = text[text.index("<Records") : text.index("</Records>")]
    own.add("wells", text.replace(records, f'<Records JSON="@">{fields}'))
    own.run("wells")
    (change,) = own.get("/agents/wells/rows?view=changes")["rows"]
    history = own.get(f"/agents/wells/records/{change['_record']}")["rows"]
    assert [row["Price"] for row in history] == ["$1", first["Price"]]


def test_version_2_opens_whole(own):
    shutil.copytree(VERSION_2, own.data)
    sale = products(PRODUCTS | {"Kettle": "$19"})
    assert own.rows("shop", "--current").rows == sale
    assert own.rows("shop", "--changes").rows == [sale[0] | {"_change": "changed", "_old": {"price": "$24"}}]
    assert own.rows("shop").rows == [*products(PRODUCTS), sale[0]]
    snapshot = StoredSnapshot(own.data / "snapshots/1", "1").load()
    baseline = zipfile.Path(io.BytesIO(Database(own.data).value("SELECT baseline FROM snapshots")))
    assert bag(snapshot.rows) == bag(sale)
    assert tuple(StoredSnapshot(baseline, "baseline").page_tables()) == snapshot.page_tables


# A child migrates a copy, and is killed at its Nth statement. This is done for each N until one is not reached.
KILLED = """
import itertools, os, shutil, signal, sqlite3, sys
from pathlib import Path
from wndl_scrapy.manager.store.upgrade import open_data

sample, folder = map(Path, sys.argv[1:])
connect = sqlite3.connect
for last in itertools.count(1, 3):
    shutil.copytree(sample, folder / str(last))
    if not os.fork():
        statements = itertools.count(1)
        def traced(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
            return connection
        sqlite3.connect = traced
        open_data(folder / str(last))
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


def test_a_kill_at_any_point_of_the_migration_spoils_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, VERSION_1, tmp_path], check=True)
    versions = set()
    for folder in tmp_path.iterdir():
        with closing(sqlite3.connect(folder / FILE_NAME)) as killed:
            versions.add(killed.execute("PRAGMA user_version").fetchone()[0])
        database = open_data(folder)
        assert titles(database, "current") == titles(database, "ever_seen") == TITLES
        assert database.value("SELECT count(*) FROM changes") == 3
    assert versions == {1, 2}


def test_without_its_runs_files_an_agent_has_no_current_rows_and_keeps_the_rest(tmp_path):
    shutil.copy(VERSION_1 / FILE_NAME, tmp_path)
    database = open_data(tmp_path)
    assert database.value("SELECT current_run FROM agents") is None
    assert titles(database, "ever_seen") == TITLES


@pytest.mark.parametrize("sample", [VERSION_1, VERSION_2])
def test_a_read_only_folder_is_read_and_left_as_it_is(tmp_path, sample):
    folder = shutil.copytree(sample, tmp_path / "data")
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    name = "wells" if sample == VERSION_1 else "shop"
    # Permissions bind root only once it has given up the right to override them.
    limit = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    (folder / FILE_NAME).chmod(0o444)
    folder.chmod(0o555)
    try:
        command = [*limit, BIN / "wndl", "rows", name, "--current", "--data", folder]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    finally:
        folder.chmod(0o755)
    assert (done.stderr, len(done.stdout.splitlines())) == ("", 3 if sample == VERSION_1 else 6)
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before


def test_a_migration_is_applied_whole_or_not_at_all(tmp_path, monkeypatch):
    shutil.copy(VERSION_1 / FILE_NAME, tmp_path)
    known, change = opening.MIGRATIONS, "ALTER TABLE agents ADD COLUMN later DEFAULT 7"
    monkeypatch.setattr(opening, "MIGRATIONS", [*known, f"{change}; SELECT absent FROM agents"])
    with pytest.raises(InputError, match="absent"):
        Database(tmp_path)
    monkeypatch.setattr(opening, "MIGRATIONS", [*known, change])
    assert Database(tmp_path).value("SELECT later + rows FROM agents") == 10
    monkeypatch.undo()
    with pytest.raises(InputError, match="upgrade wndl-scrapy"):
        Database(tmp_path)


@pytest.mark.parametrize(
    ("doubt", "current"), [("null in every row, though once filled: Price; mend the script", 1), (None, 2)]
)
def test_a_suspect_agent_keeps_the_rows_of_its_last_run_with_all_columns(tmp_path, doubt, current):
    folder = shutil.copytree(VERSION_1, tmp_path / "data")
    with closing(sqlite3.connect(folder / FILE_NAME)) as old, old:
        rows = [json.loads(data) | {"Price": None} for (data,) in old.execute("SELECT data FROM rows")]
        old.executemany(
            "INSERT INTO rows (agent, digest, first_seen, last_seen, data) VALUES (1, ?, 9, 9, ?)",
            [(digest_of(row), json.dumps(row)) for row in rows],
        )
        old.execute(
            "INSERT INTO runs (agent, state, queued, finished, last_old_row, rows) VALUES (1, 'complete', 9, 9, 3, 3)"
        )
        old.execute("INSERT INTO jobs (run, shard, work, hosts, state) VALUES (2, 1, '', '[]', 'done')")
        old.execute("UPDATE agents SET doubt = ?", (doubt,))
    lines = "".join(f"{json.dumps(row)}\n" for row in rows)
    (folder / "runs/1/2-1.rows.gz").write_bytes(gzip.compress(lines.encode()))
    assert open_data(folder).value("SELECT current_run FROM agents") == current
