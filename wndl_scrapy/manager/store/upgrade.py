"""The part of the migration from version 1 that SQL cannot do: finding each agent's current rows.

Each agent is one transaction, and has a `shape` once it is done. So the next start finishes what a kill cut short.
"""

from __future__ import annotations

import json
import sqlite3
import zlib
from pathlib import Path

from wndl_scrapy.manager.store.archive import Archive
from wndl_scrapy.manager.store.changes import leave_current, make_current
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.values import digest_of

_LAST_COMPLETE = "SELECT * FROM runs WHERE agent = ? AND state = 'complete' ORDER BY id DESC LIMIT 1"
_ADD = "INSERT INTO run_rows (run, shard, row) SELECT ?, ?, id FROM rows WHERE agent = ? AND digest = ?"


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
    run = sql.execute(_LAST_COMPLETE, (agent,)).fetchone()
    if run is None:
        return
    columns, count = [], 0
    try:
        for (shard,) in sql.execute("SELECT shard FROM jobs WHERE run = ? ORDER BY shard", (run["id"],)):
            for row in archive.rows(agent, run["id"], shard):
                columns = list(row)
                count += sql.execute(_ADD, (run["id"], shard, agent, digest_of(row))).rowcount
    except (OSError, EOFError, ValueError, zlib.error):
        count = -1
    if count != run["rows"]:
        leave_current(sql, run["id"])
        return
    if columns:
        sql.execute("UPDATE agents SET shape = ? WHERE id = ?", (json.dumps(columns), agent))
    sql.execute(
        "UPDATE rows SET is_standing = 1 WHERE id IN (SELECT row FROM run_rows WHERE run = ?)", (run["id"],)
    )
    make_current(sql, agent, run["id"], run["finished"], is_sure=True)
