"""Rows that wait on disk for the end of their run, checked against their types and their key as they come."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator

from wndl_scrapy.crawl.feeds.typed.table import TableRow, TableSchema
from wndl_scrapy.crawl.feeds.typed.values import ColumnProfile, MisfitError, canonical
from wndl_scrapy.extract.column_type import object_of
from wndl_scrapy.web.json_text import dump_json, load_json


class Spool:
    """Its methods raise sqlite3.Error if the disk is full."""

    def __init__(self, schema: TableSchema, rows: Iterable[TableRow] = ()) -> None:
        self.schema = schema
        self._profile = ColumnProfile(object_of(schema.columns))
        # With no name, the database is a temporary file that not even a kill leaves behind.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE rows (identity TEXT UNIQUE, row TEXT)")
        self._count = 0
        for row in rows:
            self.add(row)

    @property
    def columns(self) -> dict[str, ColumnProfile]:
        """The schema's, and then any others that rows have brought."""
        return self._profile.members

    def add(self, row: TableRow) -> None:
        """With a key, a row that has come before counts once. Raises ValueError if the row does not fit."""
        for name, value in row.items():
            try:
                self._profile.member(name).observe(value)
            except MisfitError as error:
                raise ValueError(f"the column {name} {error}") from error
        identity = self.identity(row) if self.schema.keys else None
        if self._database.execute(
            "INSERT OR IGNORE INTO rows VALUES (?, ?)", (identity, dump_json(row))
        ).rowcount:
            self._count += 1
        elif self._find(identity) != row:
            key = {name: row.get(name) for name in self.schema.keys}
            raise ValueError(f"two rows that differ have the key {key}; add a <Key> that tells them apart")

    def has_key(self, row: TableRow) -> bool:
        return any(row.get(name) is not None for name in self.schema.keys)

    def identity(self, row: TableRow) -> str:
        """A row is known by its key. One that has none, or a null one, is known by all its values."""
        names = self.schema.keys if self.has_key(row) else self.columns
        return dump_json([canonical(row.get(name), self.columns[name].declared) for name in names])

    def take_match(self, stored: TableRow) -> TableRow | None:
        """Removes and returns the row that has the stored row's key."""
        identity = self.identity(stored)
        if (row := self._find(identity)) is not None:
            self._database.execute("DELETE FROM rows WHERE identity = ?", (identity,))
            self._count -= 1
        return row

    def close(self) -> None:
        self._database.close()

    def __bool__(self) -> bool:
        """Scrapy takes a false file for one that is not open, and a run may have no rows."""
        return True

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[TableRow]:
        return (load_json(row) for (row,) in self._database.execute("SELECT row FROM rows ORDER BY rowid"))

    def _find(self, identity: str | None) -> TableRow | None:
        found = self._database.execute("SELECT row FROM rows WHERE identity = ?", (identity,)).fetchone()
        return load_json(found[0]) if found else None
