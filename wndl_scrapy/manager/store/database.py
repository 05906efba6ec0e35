"""The manager's SQLite database: opening it, and a connection for each thread."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store.schema import MIGRATIONS
from wndl_scrapy.storage.sqlite import DatabaseFormat, explaining_errors, migrate, stored_version

FILE_NAME = "manager.sqlite"
_APPLICATION_ID = int.from_bytes(b"WNDL")
_LOCK_SECONDS = 60


class Database:
    def __init__(self, folder: Path, *, may_create: bool = False) -> None:
        """Brings an older database up to date: a copy of it, if it is read-only. Raises InputError."""
        self.folder, self.path = folder, folder / FILE_NAME
        self._uri = self.path.absolute().as_uri()
        self._local = threading.local()
        self._writer = threading.RLock()
        if not may_create and not self.path.is_file():
            raise self._missing()
        self._format = DatabaseFormat(
            "manager database", _APPLICATION_ID, MIGRATIONS, "choose another --data"
        )
        is_read_only = not may_create and not all(os.access(path, os.W_OK) for path in (folder, self.path))
        if is_read_only:
            self._uri += _read_only_options(self.path)
        with self.explaining():
            version = stored_version(self._connection, self.path, self._format)
            if version == 0 and not may_create:
                raise self._missing()
            if is_read_only and version < len(MIGRATIONS):
                self._work_on_a_copy()
            migrate(self._connection, self._format, version)

    def _work_on_a_copy(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="wndl-")
        self._uri = Path(self._temporary.name, FILE_NAME).as_uri()
        with closing(self._connection) as original:
            self._local.connection = self._connect()
            original.backup(self._connection)

    def _missing(self) -> InputError:
        return InputError(f"{self.folder}: there is no data here; give the --data of `wndl serve`")

    def explaining(self) -> AbstractContextManager[None]:
        """Turns an error of SQLite's inside the block into an InputError."""
        return explaining_errors(self.path, self._format)

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._local.connection = self._connect()
        return connection

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, _LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which an inner use joins. Never await inside it: other tasks would join it too."""
        connection = self._connection
        if connection.in_transaction:
            yield connection
            return
        with self._writer, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def change(self, statement: str, *values: object) -> None:
        with self.writing() as sql:
            sql.execute(statement, values)

    def all(self, query: str, *values: object) -> Sequence[sqlite3.Row]:
        return self._connection.execute(query, values).fetchall()

    def stream(self, query: str, *values: object) -> Iterator[sqlite3.Row]:
        """The rows as they are at one moment, however slowly they are taken. Any thread may take the next."""
        with closing(self._connect()) as connection:
            yield from connection.execute(query, values)

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.all(query, *values)), None)

    def value(self, query: str, *values: object) -> Any:
        row = self.one(query, *values)
        return None if row is None else row[0]


def _read_only_options(path: Path) -> str:
    # With no log beside it, no manager has it open. SQLite would try to make one.
    return "?mode=ro" if path.with_name(f"{path.name}-wal").exists() else "?immutable=1"
