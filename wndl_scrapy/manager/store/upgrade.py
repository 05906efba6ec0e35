"""The part of the migration from version 1 that SQL cannot do: finding each agent's current rows.

Each agent is one transaction, and has a `shape` once it is done. So the next start finishes what a kill cut short.
"""

from __future__ import annotations

import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.manager.store.archive import Archive
from wndl_scrapy.manager.store.changes import leave_current, make_current
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.values import RowValues, digest_of

_COMPLETE = "SELECT * FROM runs WHERE agent = ? AND state = 'complete' ORDER BY id DESC"
# Version 1 kept the columns that a suspect agent had lost only in this sentence.
_LOST_COLUMNS = re.compile("though once filled: (.+?);")
_ADD = "INSERT INTO run_rows (run, shard, row) SELECT ?, ?, id FROM rows WHERE agent = ? AND digest = ?"
_UNREADABLE = (OSError, EOFError, ValueError, zlib.error)


def open_data(folder: Path, *, may_create: bool = False) -> Database:
    """Raises InputError."""
    database = Database(folder, may_create=may_create)
    with database.explaining():
        for (agent,) in database.all("SELECT id FROM agents WHERE shape IS NULL AND rows > 0"):
            with database.writing() as sql:
                # Another process may have done it meanwhile.
                if sql.execute(
                    "UPDATE agents SET shape = columns WHERE id = ? AND shape IS NULL", (agent,)
                ).rowcount:
                    _restore_current(sql, Archive(folder), agent)
    return database


def _restore_current(sql: sqlite3.Connection, archive: Archive, agent: int) -> None:
    """Only the run's own files know of equal rows. Without them there are no current rows until the next run."""
    runs = sql.execute(_COMPLETE, (agent,)).fetchall()
    if not runs:
        return
    # As in later versions, a run that has lost a column does not take the place of one that had it.
    lost = _lost_columns(sql, agent)
    sure = next((run for run in runs if _fills(sql, archive, run, lost)), None)
    run = sure or runs[0]
    columns, count = [], 0
    try:
        for shard, row in _rows_of(sql, archive, run):
            columns = list(row)
            count += sql.execute(_ADD, (run["id"], shard, agent, digest_of(row))).rowcount
    except _UNREADABLE:
        count = -1
    if count != run["rows"]:
        leave_current(sql, run["id"])
        return
    if columns:
        sql.execute("UPDATE agents SET shape = ? WHERE id = ?", (json.dumps(columns), agent))
    sql.execute(
        "UPDATE rows SET is_standing = 1 WHERE id IN (SELECT row FROM run_rows WHERE run = ?)", (run["id"],)
    )
    make_current(sql, agent, run["id"], run["finished"], is_sure=sure is not None)


def _lost_columns(sql: sqlite3.Connection, agent: int) -> list[str]:
    (doubt,) = sql.execute("SELECT doubt FROM agents WHERE id = ?", (agent,)).fetchone()
    found = _LOST_COLUMNS.search(doubt or "")
    return found[1].split(", ") if found else []


def _rows_of(sql: sqlite3.Connection, archive: Archive, run: sqlite3.Row) -> Iterator[tuple[int, RowValues]]:
    """Each row with its shard."""
    for (shard,) in sql.execute(
        "SELECT shard FROM jobs WHERE run = ? ORDER BY shard", (run["id"],)
    ).fetchall():
        yield from ((shard, row) for row in archive.rows(run["agent"], run["id"], shard))


def _fills(sql: sqlite3.Connection, archive: Archive, run: sqlite3.Row, columns: list[str]) -> bool:
    unfilled, rows = columns, _rows_of(sql, archive, run)
    with suppress(*_UNREADABLE):
        while unfilled and (found := next(rows, None)):
            unfilled = [column for column in unfilled if is_blank(found[1].get(column))]
    return not unfilled
