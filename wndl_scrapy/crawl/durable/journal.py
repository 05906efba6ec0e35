"""The job folder: each fetch's outcome and each input row's cookies, written as they come.

In the tables, `jar` is the index of an input row.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

from wndl_scrapy.crawl.durable.database import open_database, opening
from wndl_scrapy.crawl.durable.encryption import Cipher
from wndl_scrapy.crawl.durable.table_rows import TableRows
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.sqlite import DatabaseFormat

FILE = "journal.sqlite"
FORMAT = DatabaseFormat(
    "job folder",
    application_id=0x574E444A,
    migrations=[
        """
    CREATE TABLE job (id BLOB, began REAL, script BLOB, inputs BLOB, secrets BLOB);
    CREATE TABLE outcomes (jar INTEGER, request BLOB, trust INTEGER, outcome BLOB, UNIQUE (jar, request));
    CREATE TABLE jars (jar INTEGER PRIMARY KEY, cookies BLOB, is_whole INTEGER);
    CREATE TABLE feeds (path BLOB PRIMARY KEY, stretches BLOB);
    """,
        # Version 1 took any page with no record for an answer, a wall too. Those are fetched again, and judged.
        """
    UPDATE jars SET is_whole = 0 WHERE jar IN (SELECT jar FROM outcomes WHERE trust = 0);
    DELETE FROM outcomes WHERE trust = 0;
    CREATE TABLE tables (name BLOB PRIMARY KEY, feed INTEGER);
    CREATE TABLE table_rows (feed INTEGER, pending TEXT, row BLOB);
    """,
    ],
)


class Trust(IntEnum):
    """How long a stored page stays of use. The numbers are part of the format."""

    # It gave nothing, or did not fit its rule.
    DOUBTFUL = 0
    # Other pages are reached through it, so it belongs to one visit.
    LEADING = 1
    # It only fills in columns, and is as good in a new visit.
    LEAF = 2


class Journal:
    """Its methods raise sqlite3.Error."""

    def __init__(self, folder: Path, job: Job) -> None:
        """Raises InputError."""
        with opening(folder, FORMAT):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if not (folder / FILE).exists() and any(
                not p.name.startswith((".", FILE)) for p in folder.iterdir()
            ):
                raise InputError(
                    f"{folder}: this is not a job folder, as it holds other files; choose a new one"
                )
            self._folder = folder.resolve()
            self._database = open_database(folder / FILE, FORMAT)
            try:
                self._start_or_check_job(folder, job)
                folder.chmod(0o700)
            except BaseException:
                self.close()
                raise

    def _start_or_check_job(self, folder: Path, job: Job) -> None:
        execute = self._database.execute
        # A commit then outlives the process, and a power cut costs the last pages but never the file.
        execute("PRAGMA synchronous = NORMAL")
        stored = execute("SELECT id, began, script, inputs, secrets FROM job").fetchone()
        self.is_new = stored is None
        self.id: bytes = os.urandom(16) if self.is_new else stored[0]
        self.began: float = time.time() if self.is_new else stored[1]
        self.cipher, plain = Cipher(job.inputs.secrets, self.id), Cipher({}, b"")
        inputs = b""
        for row in job.inputs.public():
            inputs = plain.digest([inputs.hex(), sorted(row.items())])
        texts = [text.replace("\r\n", "\n") for text in job.compiled.texts]
        digests = {
            "another script or session, or other rules": plain.digest([texts, job.plan.session]),
            "other inputs": inputs,
            "other secret inputs": self.cipher.digest(None),
        }
        if self.is_new:
            execute("INSERT INTO job VALUES (?, ?, ?, ?, ?)", (self.id, self.began, *digests.values()))
            return
        for (what, current), stored_digest in zip(digests.items(), stored[2:], strict=True):
            if current != stored_digest:
                raise InputError(
                    f"{folder}: the job folder is from a run with {what}; give this job a new JOBDIR"
                )

    def close(self) -> None:
        self._database.close()

    def outcome(self, input_index: int, request: bytes) -> Any:
        """The time at which the outcome was stored and the outcome, or None."""
        return self._read("SELECT outcome FROM outcomes WHERE jar = ? AND request = ?", input_index, request)

    def leaf_outcomes(self) -> Iterator[tuple[int, Any]]:
        """Each with the index of its input row."""
        stored = self._database.execute("SELECT jar, outcome FROM outcomes WHERE trust = ?", (Trust.LEAF,))
        return ((input_index, self._unpack(outcome)[1]) for input_index, outcome in stored)

    def has_pages(self, input_index: int) -> bool:
        return bool(self._database.execute("SELECT 1 FROM outcomes WHERE jar = ?", (input_index,)).fetchone())

    def cookies(self, input_index: int) -> Any:
        return self._read("SELECT cookies FROM jars WHERE jar = ?", input_index)

    def is_whole(self, input_index: int) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM jars WHERE jar = ? AND is_whole", (input_index,)).fetchone()
        )

    def record(
        self, input_index: int, request: bytes, outcome: object, trust: Trust, cookies: object
    ) -> None:
        """Stores an outcome. `cookies` is None if they have not changed."""
        with self._database as database:
            database.execute("BEGIN")
            entry = (input_index, request, trust, self.cipher.pack([int(time.time()), outcome]))
            database.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", entry)
            if cookies is not None:
                database.execute(
                    "REPLACE INTO jars VALUES (?, ?, 0)", (input_index, self.cipher.pack(cookies))
                )

    def set_whole(self, input_index: int, is_whole: bool) -> None:
        self._database.execute(
            "INSERT INTO jars VALUES (?, NULL, ?) ON CONFLICT (jar) DO UPDATE SET is_whole = excluded.is_whole",
            (input_index, is_whole),
        )

    def forget_input(self, input_index: int, up_to: Trust) -> None:
        with self._database as database:
            database.execute("BEGIN")
            database.execute("DELETE FROM outcomes WHERE jar = ? AND trust <= ?", (input_index, up_to))
            database.execute("DELETE FROM jars WHERE jar = ?", (input_index,))

    def forget(self, up_to: Trust) -> bool:
        """Deletes the pages that are trusted this little, and says whether there were any.

        An input row that loses more than its doubtful pages starts again, so it loses its cookies too.
        """
        jars = "WHERE jar IN (SELECT jar FROM outcomes WHERE trust <= ?)"
        change = "UPDATE jars SET is_whole = 0" if up_to is Trust.DOUBTFUL else "DELETE FROM jars"
        with self._database as database:
            database.execute("BEGIN")
            database.execute(f"{change} {jars}", (up_to,))
            return bool(database.execute("DELETE FROM outcomes WHERE trust <= ?", (up_to,)).rowcount)

    def bookmarks(self, feed: Path) -> Any:
        """Where the job's rows are in a feed file."""
        found = (self._read("SELECT stretches FROM feeds WHERE path = ?", path) for path in self._paths(feed))
        return next(filter(None, found), None)

    def set_bookmarks(self, feed: Path, bookmarks: object) -> None:
        entries = [(path, self.cipher.pack(bookmarks)) for path in self._paths(feed)]
        with self._database as database:
            database.execute("BEGIN")
            database.executemany("REPLACE INTO feeds VALUES (?, ?)", entries)

    def table_rows(self, feed: Path | str, table: str, fingerprint: str) -> TableRows:
        """The rows that the job has put in a typed file, or in a database at an address."""
        places = self._paths(feed) if isinstance(feed, Path) else [self.cipher.digest(feed)]
        names = [place + self.cipher.digest(table) for place in places]
        return TableRows(self._database, self.cipher, self._table_number(names), fingerprint)

    def _table_number(self, names: list[bytes]) -> int:
        """A table keeps its number for as long as one of its names stays the same."""
        execute = self._database.execute
        found = (execute("SELECT feed FROM tables WHERE name = ?", (n,)).fetchone() for n in names)
        (number,) = next(filter(None, found), None) or execute("SELECT count(*) FROM tables").fetchone()
        self._database.executemany("REPLACE INTO tables VALUES (?, ?)", [(name, number) for name in names])
        return int(number)

    def _paths(self, feed: Path) -> list[bytes]:
        """The folder may have been moved alone, or together with the feed."""
        relative = os.path.relpath(feed, self._folder) if feed.anchor == self._folder.anchor else feed
        return [self.cipher.digest(str(path)) for path in (feed, relative)]

    def _read(self, query: str, *arguments: object) -> Any:
        found = self._database.execute(query, arguments).fetchone()
        return self._unpack(found[0]) if found and found[0] is not None else None

    def _unpack(self, entry: bytes) -> Any:
        try:
            return self.cipher.unpack(entry)
        except ValueError:
            raise sqlite3.DataError("the job folder is damaged, so give a new JOBDIR") from None
