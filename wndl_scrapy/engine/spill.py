"""What a run must remember, which grows with the site: the pages that it has read and the rows that wait.

It lies in a scratch database. SQLite keeps two megabytes of that in memory and the rest in a file with no
name, which it makes only when it needs it and which goes with the process.
"""

from __future__ import annotations

import itertools
import pickle
import sqlite3
from collections.abc import Iterator
from typing import Generic, TypeVar

_T = TypeVar("_T")
_BATCH = 64
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE marks (jar, owner, key, number, PRIMARY KEY (jar, owner, key)) WITHOUT ROWID;
CREATE TABLE things (id INTEGER PRIMARY KEY, jar, owner, key, thing);
CREATE INDEX in_order ON things (jar, owner, id);
CREATE INDEX by_key ON things (jar, owner, key, id);
BEGIN;
"""


class SpillStore:
    def __init__(self) -> None:
        self.database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self.database.executescript(_SCHEMA)
        self.owners = itertools.count()

    def forget(self, input_index: int) -> None:
        """Frees all that an input row has stored."""
        self.database.execute("DELETE FROM marks WHERE jar = ?", (input_index,))
        self.database.execute("DELETE FROM things WHERE jar = ?", (input_index,))


class _Part:
    __slots__ = ("_execute", "_jar", "_owner")

    def __init__(self, memory: SpillStore, input_index: int) -> None:
        self._execute, self._jar, self._owner = memory.database.execute, input_index, next(memory.owners)


class SpillSet(_Part):
    """A set of keys, each with a number."""

    __slots__ = ()

    def add(self, key: bytes) -> bool:
        """Whether the key is new."""
        insert = "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, 0)"
        return bool(self._execute(insert, (self._jar, self._owner, key)).rowcount)

    def get(self, key: bytes) -> int | None:
        select = "SELECT number FROM marks WHERE jar = ? AND owner = ? AND key = ?"
        found: tuple[int] | None = self._execute(select, (self._jar, self._owner, key)).fetchone()
        return found[0] if found else None

    def set(self, key: bytes, number: int) -> None:
        self._execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", (self._jar, self._owner, key, number))


class SpillList(_Part, Generic[_T]):
    """Copies of things, in the order in which they came, each under a key."""

    __slots__ = ("_last", "_size")

    def __init__(self, memory: SpillStore, input_index: int) -> None:
        super().__init__(memory, input_index)
        self._last = self._size = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[_T]:
        return (thing for _, thing in self.items())

    def add(self, thing: _T, key: bytes = b"") -> None:
        insert = "INSERT INTO things VALUES (NULL, ?, ?, ?, ?)"
        self._last = self._execute(insert, (self._jar, self._owner, key, pickle.dumps(thing))).lastrowid or 0
        self._size += 1

    def has(self, key: bytes) -> bool:
        select = "SELECT 1 FROM things WHERE jar = ? AND owner = ? AND key = ?"
        return bool(self._execute(select, (self._jar, self._owner, key)).fetchone())

    def items(self) -> Iterator[tuple[bytes, _T]]:
        """What is there now: things that are added during the walk are left out."""
        return self._walk("INDEXED BY in_order WHERE", (), self._last)

    def under(self, key: bytes) -> Iterator[_T]:
        return (thing for _, thing in self._walk("INDEXED BY by_key WHERE key = ? AND", (key,), self._last))

    def _walk(self, where: str, arguments: tuple[bytes, ...], last: int) -> Iterator[tuple[bytes, _T]]:
        # A thousand walks may be asleep at once, so each holds only numbers, and no open cursor.
        select = (
            f"SELECT id FROM things {where} jar = ? AND owner = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?"
        )
        position = 0
        while position < last:
            batch = self._execute(
                select, (*arguments, self._jar, self._owner, position, last, _BATCH)
            ).fetchall()
            for number in batch:
                key, thing = self._execute("SELECT key, thing FROM things WHERE id = ?", number).fetchone()
                yield key, pickle.loads(thing)
            position = batch[-1][0] if len(batch) == _BATCH else last
