"""The job folder: each fetch's outcome and each jar's cookies, written as they come."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path
from typing import Any

from wndl_scrapy.crawl.durable.database import Format, open_database, refusing
from wndl_scrapy.crawl.durable.seal import Seal
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.errors import InputError

FILE = "journal.sqlite"
FORMAT = Format(
    "job folder",
    signature=0x574E444A,
    version=1,
    tables="""
    CREATE TABLE job (id BLOB, script BLOB, inputs BLOB, secrets BLOB);
    CREATE TABLE outcomes (jar INTEGER, request BLOB, is_doubtful INTEGER, outcome BLOB, UNIQUE (jar, request));
    CREATE TABLE jars (jar INTEGER PRIMARY KEY, cookies BLOB, is_whole INTEGER);
    CREATE TABLE feeds (path BLOB PRIMARY KEY, stretches BLOB);
    """,
)


class Journal:
    """Its methods raise sqlite3.Error."""

    def __init__(self, folder: Path, job: Job) -> None:
        """Raises InputError."""
        with refusing(folder, FORMAT):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if not (folder / FILE).exists() and any(
                not p.name.startswith((".", FILE)) for p in folder.iterdir()
            ):
                raise InputError(
                    f"{folder}: this is not a job folder, as it holds other files; choose a new one"
                )
            self._database = open_database(folder / FILE, FORMAT)
            try:
                self._claim(folder, job)
            except BaseException:
                self.close()
                raise

    def _claim(self, folder: Path, job: Job) -> None:
        execute = self._database.execute
        # A commit then outlives the process, and a power cut costs the last pages but never the file.
        execute("PRAGMA synchronous = NORMAL")
        stored = execute("SELECT id, script, inputs, secrets FROM job").fetchone()
        self.is_new = stored is None
        self.id: bytes = os.urandom(16) if self.is_new else stored[0]
        self.seal, plain = Seal(job.inputs.secrets, self.id), Seal({}, b"")
        inputs = b""
        for row in job.inputs.public():
            inputs = plain.digest([inputs.hex(), sorted(row.items())])
        texts = [text.replace("\r\n", "\n") for text in job.compiled.texts]
        marks = {
            "another script or session, or other rules": plain.digest([texts, job.plan.session]),
            "other inputs": inputs,
            "other secret inputs": self.seal.digest(None),
        }
        if self.is_new:
            folder.chmod(0o700)
            execute("INSERT INTO job VALUES (?, ?, ?, ?)", (self.id, *marks.values()))
            return
        for (what, ours), theirs in zip(marks.items(), stored[1:], strict=True):
            if ours != theirs:
                raise InputError(
                    f"{folder}: the job folder is from a run with {what}; give this job a new JOBDIR"
                )

    def close(self) -> None:
        self._database.close()

    def outcome(self, jar: int, request: bytes) -> Any:
        return self._read("SELECT outcome FROM outcomes WHERE jar = ? AND request = ?", jar, request)

    def cookies(self, jar: int) -> Any:
        return self._read("SELECT cookies FROM jars WHERE jar = ?", jar)

    def is_whole(self, jar: int) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM jars WHERE jar = ? AND is_whole", (jar,)).fetchone()
        )

    def record(self, jar: int, request: bytes, outcome: object, is_doubtful: bool, cookies: object) -> None:
        """`cookies` is None if they are as they were."""
        with self._database as database:
            database.execute("BEGIN")
            entry = (jar, request, is_doubtful, self.seal.pack(outcome))
            database.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?)", entry)
            if cookies is not None:
                database.execute("REPLACE INTO jars VALUES (?, ?, 0)", (jar, self.seal.pack(cookies)))

    def mark_whole(self, jar: int) -> None:
        self._database.execute("REPLACE INTO jars VALUES (?, NULL, 1)", (jar,))

    def forget_jar(self, jar: int) -> None:
        with self._database as database:
            database.execute("BEGIN")
            database.execute("DELETE FROM outcomes WHERE jar = ?", (jar,))
            database.execute("DELETE FROM jars WHERE jar = ?", (jar,))

    def forget_all(self) -> None:
        self._database.executescript("BEGIN; DELETE FROM outcomes; DELETE FROM jars; COMMIT")

    def forget_doubtful(self) -> None:
        with self._database as database:
            database.execute("BEGIN")
            database.execute(
                "UPDATE jars SET is_whole = 0 WHERE jar IN (SELECT jar FROM outcomes WHERE is_doubtful)"
            )
            database.execute("DELETE FROM outcomes WHERE is_doubtful")

    def stretches(self, feed: Path) -> Any:
        return self._read("SELECT stretches FROM feeds WHERE path = ?", self.seal.digest(str(feed)))

    def set_stretches(self, feed: Path, stretches: object) -> None:
        entry = (self.seal.digest(str(feed)), self.seal.pack(stretches))
        self._database.execute("REPLACE INTO feeds VALUES (?, ?)", entry)

    def _read(self, query: str, *arguments: object) -> Any:
        found = self._database.execute(query, arguments).fetchone()
        try:
            return self.seal.unpack(found[0]) if found and found[0] is not None else None
        except ValueError:
            raise sqlite3.DataError("an entry of the job folder is damaged") from None
