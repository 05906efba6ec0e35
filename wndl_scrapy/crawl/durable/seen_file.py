"""The seen file: what earlier runs delivered. A run's own rows wait in temporary tables until it ends."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from wndl_scrapy.crawl.durable.database import Format, open_database, refusing
from wndl_scrapy.engine.plan import CHANGE, Plan
from wndl_scrapy.extract.rule import Plain

FORMAT = Format(
    "seen file",
    signature=0x574E4453,
    version=1,
    tables="""
    CREATE TABLE delivered (row BLOB PRIMARY KEY, job BLOB) WITHOUT ROWID;
    CREATE TABLE keyed (key BLOB PRIMARY KEY, row BLOB, job BLOB, change TEXT, cells TEXT);
    CREATE TABLE sightings (key BLOB, input BLOB, PRIMARY KEY (key, input)) WITHOUT ROWID;
    CREATE INDEX by_input ON sightings (input);
    """,
)
_OF_THIS_RUN = """
CREATE TEMP TABLE passed (number INTEGER PRIMARY KEY, key, row, change, cells);
CREATE TEMP TABLE found (key PRIMARY KEY, row) WITHOUT ROWID;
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
SELECT key, row, cells FROM keyed AS own
WHERE key IN (SELECT key FROM sightings WHERE input IN (SELECT input FROM inputs))
AND key NOT IN (SELECT key FROM found) AND NOT {_IS_ELSEWHERE} AND (change != 'removed' OR job = ?)
"""
_FORGET_SIGHTINGS = f"""
DELETE FROM sightings AS own WHERE input IN (SELECT input FROM inputs)
AND NOT EXISTS (SELECT 1 FROM sighted WHERE sighted.key = own.key AND sighted.input = own.input)
AND (key IN (SELECT key FROM found) OR {_IS_ELSEWHERE})
"""
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Passed(NamedTuple):
    number: int
    row: dict[str, Plain]


class SeenFile:
    """A job gets its own rows again, as each of its runs writes the whole feed."""

    def __init__(self, path: Path, plan: Plan, inputs: Iterable[Mapping[str, str]], job: bytes) -> None:
        """Raises InputError. Other methods raise sqlite3.Error."""
        self._plan, self._job = plan, job
        self._table = [plan.name, plan.session, sorted(plan.keys)]
        # Of the first two rows that differ and have one key.
        self.shared_key: dict[str, Plain] | None = None
        with refusing(path, FORMAT):
            self._database = open_database(path, FORMAT)
            self._database.executescript(_OF_THIS_RUN)
            if plan.keys:
                digests = (_digest([self._table, row]) for row in inputs)
                self._database.executemany("INSERT INTO inputs VALUES (?, ?)", enumerate(digests))

    def admit(self, row: dict[str, Plain], jar: int) -> Passed | None:
        mark, execute = _digest(row), self._database.execute
        if not self._plan.keys:
            is_old = execute(
                "SELECT 1 FROM delivered WHERE row = ? AND job != ?", (mark, self._job)
            ).fetchone()
            return None if is_old else self._pass(row, None, mark, None)
        cells = {column: row[column] for column in self._plan.keys}
        key = _digest([self._table, cells])
        execute("INSERT OR IGNORE INTO found VALUES (?, ?)", (key, mark))
        if execute("SELECT 1 FROM found WHERE key = ? AND row != ?", (key, mark)).fetchone():
            self.shared_key = self.shared_key or cells
        execute("INSERT OR IGNORE INTO sighted SELECT ?, input FROM inputs WHERE jar = ?", (key, jar))
        before = execute("SELECT row, job, change FROM keyed WHERE key = ?", (key,)).fetchone()
        if before is None or before[2] == "removed":
            return self._pass(row, key, mark, "added")
        if before[1] == self._job:
            return self._pass(row, key, mark, before[2])
        return None if before[0] == mark else self._pass(row, key, mark, "changed")

    def removed(self) -> Iterator[Passed]:
        """Only for a run that saw the whole site."""
        for key, mark, cells in self._database.execute(_REMOVED, (self._job,)):
            old = json.loads(cells)
            yield self._pass({column: old.get(column) for column in self._plan.columns}, key, mark, "removed")
        self._database.execute(_FORGET_SIGHTINGS)

    def withdraw(self, number: int) -> None:
        """The row was not stored after all."""
        self._database.execute("DELETE FROM passed WHERE number = ?", (number,))

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM passed").fetchone()[0])

    def commit(self) -> None:
        execute, job = self._database.execute, (self._job,)
        execute(
            "INSERT OR IGNORE INTO delivered SELECT row, ? FROM passed WHERE key IS NULL ORDER BY row", job
        )
        execute("REPLACE INTO keyed SELECT key, row, ?, change, cells FROM passed WHERE key NOT NULL", job)
        execute("INSERT OR IGNORE INTO sightings SELECT key, input FROM sighted")
        execute("COMMIT")

    def close(self) -> None:
        self._database.close()

    def _pass(self, row: dict[str, Plain], key: bytes | None, mark: bytes, change: str | None) -> Passed:
        entry = (key, mark, change, _encode(row) if key else None)
        number = self._database.execute("INSERT INTO passed VALUES (NULL, ?, ?, ?, ?)", entry).lastrowid
        return Passed(number or 0, {**row, CHANGE: change} if change else row)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(_encode(value).encode(), digest_size=16).digest()
