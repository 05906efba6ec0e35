"""The seen file: what earlier runs delivered. A run's own rows wait in temporary tables until it ends."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wndl_scrapy.crawl.durable.database import open_database, opening
from wndl_scrapy.crawl.durable.encryption import Cipher
from wndl_scrapy.crawl.durable.journal import Journal
from wndl_scrapy.crawl.job import Job
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.plan.model import CHANGE, Plan, hops
from wndl_scrapy.storage.sqlite import DatabaseFormat
from wndl_scrapy.web.json_text import dump_json

FORMAT = DatabaseFormat(
    "seen file",
    application_id=0x574E4453,
    migrations=[
        """
    CREATE TABLE salt (salt BLOB);
    CREATE TABLE delivered (row BLOB PRIMARY KEY, job BLOB) WITHOUT ROWID;
    CREATE TABLE keyed (key BLOB PRIMARY KEY, row BLOB, job BLOB, change TEXT, view BLOB, cells BLOB);
    CREATE TABLE visits (input BLOB PRIMARY KEY, job BLOB, began REAL) WITHOUT ROWID;
    CREATE TABLE sightings (key BLOB, input BLOB, PRIMARY KEY (key, input)) WITHOUT ROWID;
    CREATE INDEX by_input ON sightings (input);
    """
    ],
)
_OF_THIS_RUN = """
CREATE TEMP TABLE passed (number INTEGER PRIMARY KEY, key, row, change, cells);
CREATE TEMP TABLE held (key, change, cells);
CREATE TEMP TABLE found (key PRIMARY KEY, row, cells) WITHOUT ROWID;
CREATE TEMP TABLE sighted (key, input, PRIMARY KEY (key, input)) WITHOUT ROWID;
CREATE TEMP TABLE inputs (jar INTEGER PRIMARY KEY, input);
CREATE INDEX temp.inputs_by_input ON inputs (input);
BEGIN;
"""
# An input row that this run did not have may still lead to the row.
_IS_ELSEWHERE = """EXISTS (
    SELECT 1 FROM sightings AS other WHERE other.key = own.key AND other.input NOT IN (SELECT input FROM inputs)
)"""
_REMOVED = f"""
SELECT key, cells FROM keyed AS own
WHERE key IN (SELECT key FROM sightings WHERE input IN (SELECT input FROM inputs))
AND key NOT IN (SELECT key FROM found) AND NOT {_IS_ELSEWHERE} AND view = ?
AND (change != 'removed' OR job = ? OR row IS NULL)
"""
_FORGET_SIGHTINGS = f"""
DELETE FROM sightings AS own WHERE input IN (SELECT input FROM inputs)
AND NOT EXISTS (SELECT 1 FROM sighted WHERE sighted.key = own.key AND sighted.input = own.input)
AND (key IN (SELECT key FROM found) OR {_IS_ELSEWHERE})
"""
# A job's rows take the place of those that its earlier runs stored, so those count as delivered no longer.
_TAKE_BACK = "DELETE FROM delivered WHERE job = :job", "UPDATE keyed SET row = NULL WHERE job = :job"
_COMMIT = (
    "INSERT OR IGNORE INTO delivered SELECT row, :job FROM passed WHERE key IS NULL ORDER BY row",
    "REPLACE INTO keyed SELECT key, row, :job, change, :view, cells FROM passed WHERE key NOT NULL",
    """UPDATE keyed SET view = :view, cells = (SELECT cells FROM found WHERE found.key = keyed.key)
    WHERE key IN (SELECT key FROM found WHERE cells NOT NULL)""",
    "INSERT OR IGNORE INTO sightings SELECT key, input FROM sighted",
    """REPLACE INTO visits SELECT input, :job, :began
    FROM (SELECT input FROM sighted UNION SELECT input FROM inputs WHERE :saw_all)""",
)
_encode = partial(dump_json, ensure_ascii=True, sort_keys=True, separators=(",", ":"))


class AdmittedRow(NamedTuple):
    """A row that is let through, with the number by which it can be withdrawn."""

    number: int
    row: dict[str, Plain]


class SeenFile:
    """A job gets its own rows again, as each of its runs writes the whole feed."""

    def __init__(self, path: Path, job: Job, journal: Journal | None) -> None:
        """Raises InputError. Other methods raise sqlite3.Error."""
        plan = self._plan = job.plan
        self._job, self._began = (journal.id, journal.began) if journal else (os.urandom(16), time.time())
        self._is_resumed = bool(journal and not journal.is_new)
        self._table = [plan.name, plan.session, sorted(plan.keys)]
        self._saw_all = False
        # How many rows wait for the end of the run, as they have lost a value or have no key.
        self.held = 0
        # The first key that was found on two rows that differ.
        self.shared_key: dict[str, Plain] | None = None
        with opening(path, FORMAT):
            self._database = open_database(path, FORMAT)
            execute = self._database.execute
            execute("INSERT INTO salt SELECT ? WHERE NOT EXISTS (SELECT 1 FROM salt)", (os.urandom(16),))
            (salt,) = execute("SELECT salt FROM salt").fetchone()
            self._cipher = Cipher(job.inputs.secrets if plan.keys else {}, salt)
            # Another account or another entrance sees other rows, and cannot tell that this one's are gone.
            self._view = self._cipher.digest(_entrances(plan))
            self._database.executescript(_OF_THIS_RUN)
            if plan.keys:
                digests = (_digest([self._table, row]) for row in job.inputs.public())
                self._database.executemany("INSERT INTO inputs VALUES (?, ?)", enumerate(digests))
            later = "SELECT 1 FROM visits JOIN inputs USING (input) WHERE job != ? AND began > ?"
            if self._is_resumed and execute(later, (self._job, self._began)).fetchone():
                self.close()
                what = "a later job has used the seen file, so this job's pages would show false changes"
                raise InputError(f"{path}: {what}; give a new JOBDIR")

    def admit(self, row: dict[str, Plain], input_index: int) -> AdmittedRow | None:
        """The row to deliver, or None if another job has delivered it as it is, or if it is held."""
        if self._plan.keys:
            return self._admit_by_key(row, input_index)
        row_digest = _digest(row)
        query = "SELECT 1 FROM delivered WHERE row = ? AND job != ?"
        is_old = self._database.execute(query, (row_digest, self._job)).fetchone()
        return None if is_old else self._pass(row, None, row_digest, None)

    def _admit_by_key(self, row: dict[str, Plain], input_index: int) -> AdmittedRow | None:
        row_digest, execute = _digest(row), self._database.execute
        cells = {column: row[column] for column in self._plan.keys}
        key = _digest([self._table, cells])
        self._note_found(key, cells, row_digest, input_index)
        query = "SELECT row, job, change, view, cells FROM keyed WHERE key = ?"
        old_digest, job, change, view, old = execute(query, (key,)).fetchone() or (
            None,
            None,
            "removed",
            None,
            None,
        )
        if change == "removed":
            change, old = "added", None
        elif job != self._job and old_digest is not None:
            if old_digest == row_digest:
                if view != self._view:
                    execute("UPDATE found SET cells = ? WHERE key = ?", (self._cipher.pack(row), key))
                return None
            change = "changed"
        if self._must_wait(row, old):
            execute("INSERT INTO held VALUES (?, ?, ?)", (key, change, self._cipher.pack(row)))
            self.held += 1
            return None
        return self._pass(row, key, row_digest, change)

    def _note_found(self, key: bytes, cells: dict[str, Plain], row_digest: bytes, input_index: int) -> None:
        execute = self._database.execute
        execute("INSERT OR IGNORE INTO found VALUES (?, ?, NULL)", (key, row_digest))
        if execute("SELECT 1 FROM found WHERE key = ? AND row != ?", (key, row_digest)).fetchone():
            self.shared_key = self.shared_key or cells
        execute("INSERT OR IGNORE INTO sighted SELECT ?, input FROM inputs WHERE jar = ?", (key, input_index))

    def _must_wait(self, row: dict[str, Plain], old_cells: bytes | None) -> bool:
        """Whether the row has no key or has lost a value, either of which a broken selector would cause."""
        blank = {column for column, value in row.items() if is_blank(value)}
        if blank.issuperset(self._plan.keys):
            return True
        try:
            old = self._cipher.unpack(old_cells) if blank and old_cells else {}
        except ValueError:
            # It was stored under other secret inputs, so it may have had any of them.
            return True
        return not all(is_blank(old.get(column)) for column in blank)

    def release_held(self) -> Iterator[AdmittedRow]:
        """Call it only if the run is not in doubt."""
        for key, change, cells in self._database.execute("SELECT key, change, cells FROM held"):
            row = self._cipher.unpack(cells)
            self.held -= 1
            yield self._pass(row, key, _digest(row), change)

    def removed(self) -> Iterator[AdmittedRow]:
        """The stored rows that this run did not find. Call it only if the run saw the whole site."""
        self._saw_all = True
        for key, cells in self._database.execute(_REMOVED, (self._view, self._job)):
            try:
                old = self._cipher.unpack(cells)
            except ValueError:
                raise sqlite3.DataError("the seen file is damaged") from None
            row = {column: old.get(column) for column in self._plan.columns}
            yield self._pass(row, key, _digest(row), "removed")
        self._database.execute(_FORGET_SIGHTINGS)

    def withdraw(self, number: int) -> None:
        """The row was not stored after all."""
        self._database.execute("DELETE FROM passed WHERE number = ?", (number,))

    def withdraw_all(self) -> None:
        self._database.execute("DELETE FROM passed")

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM passed").fetchone()[0])

    def commit(self) -> None:
        values = {"job": self._job, "began": self._began, "view": self._view, "saw_all": self._saw_all}
        for statement in (*(_TAKE_BACK if self._is_resumed else ()), *_COMMIT, "COMMIT"):
            self._database.execute(statement, values)

    def close(self) -> None:
        self._database.close()

    def _pass(
        self, row: dict[str, Plain], key: bytes | None, row_digest: bytes, change: str | None
    ) -> AdmittedRow:
        entry = (key, row_digest, change, self._cipher.pack(row) if key else None)
        number = self._database.execute("INSERT INTO passed VALUES (NULL, ?, ?, ?, ?)", entry).lastrowid
        return AdmittedRow(number or 0, {**row, CHANGE: change} if change else row)


def _entrances(plan: Plan) -> list[tuple[Any, ...]]:
    """Each entrance's address and parameters, as they are written. Their digest is stored."""
    entrances: set[tuple[Any, ...]] = set()
    for hop in hops(plan.steps):
        if hop.edge.source is None:
            parameters = [(parameter.name, parameter.value.texts) for parameter in hop.edge.query]
            entrances.add((hop.edge.url.texts, *parameters))
    return sorted(entrances)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(_encode(value).encode(), digest_size=16).digest()
