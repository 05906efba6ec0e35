"""The journal's copy of the rows that a job has put in a table with no key, so that its next run can replace them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from wndl_scrapy.crawl.durable.encryption import Cipher


class TableRows:
    """The table and the journal cannot change in one step, so new rows are first recorded as pending.

    `pending` holds the table's fingerprint from before the change. After a kill, that tells whether it was made.
    """

    def __init__(self, database: sqlite3.Connection, cipher: Cipher, table: int, fingerprint: str) -> None:
        self._database, self._cipher, self._table, self._fingerprint = database, cipher, table, fingerprint
        query = "SELECT pending FROM table_rows WHERE feed = ? AND pending NOT NULL"
        if pending := database.execute(query, (table,)).fetchone():
            self._settle(was_written=pending[0] != fingerprint)

    def __len__(self) -> int:
        query = "SELECT count(*) FROM table_rows WHERE feed = ? AND pending IS NULL"
        return int(self._database.execute(query, (self._table,)).fetchone()[0])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        query = "SELECT row FROM table_rows WHERE feed = ? AND pending IS NULL"
        return (self._cipher.unpack(row) for (row,) in self._database.execute(query, (self._table,)))

    @contextmanager
    def replaced_by(self, rows: Iterable[dict[str, Any]]) -> Iterator[None]:
        """The block changes the table. If it raises, the next run finds out whether it had done so."""
        entries = ((self._table, self._fingerprint, self._cipher.pack(row)) for row in rows)
        with self._database as database:
            database.execute("BEGIN")
            database.executemany("INSERT INTO table_rows VALUES (?, ?, ?)", entries)
        yield
        self._settle(was_written=True)

    def _settle(self, was_written: bool) -> None:
        with self._database as database:
            database.execute("BEGIN")
            outdated = "DELETE FROM table_rows WHERE feed = ? AND (pending IS NULL) = ?"
            database.execute(outdated, (self._table, was_written))
            database.execute("UPDATE table_rows SET pending = NULL WHERE feed = ?", (self._table,))
