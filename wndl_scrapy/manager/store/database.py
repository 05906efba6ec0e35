"""The manager's SQLite database: its schema, its version, and a connection for each thread."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.sqlite import DatabaseFormat, explaining_errors, migrate, stored_version

FILE_NAME = "manager.sqlite"
_APPLICATION_ID = int.from_bytes(b"WNDL")
_LOCK_SECONDS = 60

# The database's version is the number of these that it has had. Add to the end, and never edit one.
MIGRATIONS = [
    """
    CREATE TABLE fleet (project TEXT NOT NULL);
    INSERT INTO fleet VALUES ('wndl_' || lower(hex(randomblob(6))));

    CREATE TABLE agents (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        is_listed INTEGER NOT NULL DEFAULT 1,    -- It is in the agents file.
        is_paused INTEGER NOT NULL DEFAULT 0,
        problem TEXT,                            -- Why it cannot run.
        edition TEXT,                            -- A digest of its script and inputs.
        collection TEXT,
        timed_by TEXT,
        due REAL,
        stagger REAL,                            -- How long after its schedule's time it starts.
        broken_since REAL,
        cause TEXT,
        last_complete REAL,
        doubt TEXT,                              -- Why that run may be wrong all the same.
        rows INTEGER NOT NULL DEFAULT 0,
        columns TEXT NOT NULL DEFAULT '[]',      -- All that its rows have had.
        hosts TEXT NOT NULL DEFAULT '[]',        -- Those that its last run asked.
        repair TEXT
    );

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        agent INTEGER NOT NULL REFERENCES agents,
        state TEXT NOT NULL DEFAULT 'queued',    -- Then running, then complete, failed or cancelled.
        is_cancelled INTEGER NOT NULL DEFAULT 0,
        queued REAL NOT NULL,
        last_turn REAL,                          -- When it last had a job sent out.
        started REAL,
        finished REAL,
        last_old_row INTEGER NOT NULL,           -- The agent's later rows are new in this run.
        status INTEGER,
        rows INTEGER,
        new_rows INTEGER,
        held_back INTEGER,                       -- Rows that were not added to the agent's.
        has_drifted INTEGER NOT NULL DEFAULT 0,
        cpu_seconds REAL
    );
    CREATE INDEX runs_by_agent ON runs (agent, id);
    CREATE UNIQUE INDEX no_overlap ON runs (agent) WHERE finished IS NULL;

    CREATE TABLE jobs (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        shard INTEGER NOT NULL,
        work TEXT NOT NULL,                      -- Its order's name in the egg.
        hosts TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'waiting',   -- Then out, then done or waiting again.
        node TEXT,
        attempt INTEGER,                         -- Scrapyd's ID for it.
        egg TEXT,
        lanes TEXT,
        deadline REAL,
        crashes INTEGER NOT NULL DEFAULT 0,
        rows INTEGER NOT NULL DEFAULT 0,
        held_back INTEGER NOT NULL DEFAULT 0,
        outcome TEXT,
        PRIMARY KEY (run, shard)
    );
    CREATE INDEX jobs_by_state ON jobs (state);

    CREATE TABLE rows (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        agent INTEGER NOT NULL REFERENCES agents,
        digest BLOB NOT NULL,
        first_seen REAL NOT NULL,
        last_seen REAL NOT NULL,
        data TEXT NOT NULL,
        UNIQUE (agent, digest)
    );
    CREATE INDEX rows_by_agent ON rows (agent, id);
    CREATE VIRTUAL TABLE words USING fts5 (scope, text, tokenize = 'ascii');

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        body TEXT NOT NULL,
        agent INTEGER NOT NULL REFERENCES agents,
        first_row INTEGER,
        last_row INTEGER
    );
    """,
]


class Database:
    def __init__(self, folder: Path, *, may_create: bool = False) -> None:
        """Brings an older database up to date. Raises InputError."""
        self.folder, self.path = folder, folder / FILE_NAME
        self._local = threading.local()
        self._writer = threading.RLock()
        if not may_create and not self.path.is_file():
            raise self._missing()
        self._format = DatabaseFormat(
            "manager database", _APPLICATION_ID, MIGRATIONS, "choose another --data"
        )
        with self.explaining():
            version = stored_version(self._connection, self.path, self._format)
            if version == 0 and not may_create:
                raise self._missing()
            migrate(self._connection, self._format, version)

    def _missing(self) -> InputError:
        return InputError(f"{self.folder}: there is no data here; give the --data of `wndl serve`")

    def explaining(self) -> AbstractContextManager[None]:
        """Turns an error of SQLite's inside the block into an InputError."""
        return explaining_errors(self.path, self._format)

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._local.connection = sqlite3.connect(
                self.path, _LOCK_SECONDS, isolation_level=None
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

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.all(query, *values)), None)

    def value(self, query: str, *values: object) -> Any:
        row = self.one(query, *values)
        return None if row is None else row[0]
