"""What a run must remember, which grows with the site: the pages that it has read and the rows that wait.

It lies in a scratch database. SQLite keeps two megabytes of that in memory and the rest in a file with no
name, which it makes only when it needs it and which goes with the process.
"""

from __future__ import annotations

import itertools
import pickle
import sqlite3
from collections.abc import Iterator, Sequence, Set
from typing import Generic, TypeVar

_T = TypeVar("_T")
_BATCH = 64
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE keys (input_index, owner, key, number, PRIMARY KEY (input_index, owner, key)) WITHOUT ROWID;
CREATE TABLE items (id INTEGER PRIMARY KEY, input_index, owner, key, item);
CREATE INDEX in_order ON items (input_index, owner, id);
CREATE INDEX by_key ON items (input_index, owner, key, id);
BEGIN;
"""


class SpillStore:
    """The database that all of a run's sets and lists share."""

    def __init__(self) -> None:
        self.database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self.database.executescript(_SCHEMA)
        # Each set or list takes a number, which marks its rows.
        self.owners = itertools.count()

    def forget(self, input_index: int) -> None:
        """Frees all that an input row has stored."""
        self.database.execute("DELETE FROM keys WHERE input_index = ?", (input_index,))
        self.database.execute("DELETE FROM items WHERE input_index = ?", (input_index,))


class _Collection:
    __slots__ = ("_execute", "_input_index", "_owner")

    def __init__(self, store: SpillStore, input_index: int) -> None:
        self._execute = store.database.execute
        self._input_index = input_index
        self._owner = next(store.owners)


class SpillSet(_Collection):
    """A set of keys, each with a number."""

    __slots__ = ()

    def add(self, key: bytes) -> bool:
        """Returns whether the key is new."""
        insert = "INSERT OR IGNORE INTO keys VALUES (?, ?, ?, 0)"
        return bool(self._execute(insert, (self._input_index, self._owner, key)).rowcount)

    def add_all(self, keys: Sequence[int]) -> Set[int]:
        """Adds a page's worth of 64-bit keys in one statement, and returns those that were there before."""
        arguments = self._input_index, self._owner, str(list(keys))
        select = "SELECT key FROM keys WHERE input_index = ? AND owner = ? AND key IN (SELECT value FROM json_each(?))"
        known = {key for (key,) in self._execute(select, arguments)}
        self._execute("INSERT OR IGNORE INTO keys SELECT ?, ?, value, 0 FROM json_each(?)", arguments)
        return known

    def get(self, key: bytes | int) -> int | None:
        select = "SELECT number FROM keys WHERE input_index = ? AND owner = ? AND key = ?"
        found: tuple[int] | None = self._execute(select, (self._input_index, self._owner, key)).fetchone()
        return found[0] if found else None

    def set(self, key: bytes | int, number: int) -> None:
        self._execute("REPLACE INTO keys VALUES (?, ?, ?, ?)", (self._input_index, self._owner, key, number))


class SpillList(_Collection, Generic[_T]):
    """Pickled copies of items, in the order in which they came. Several items may have one key."""

    __slots__ = ("_last_id", "_size")

    def __init__(self, store: SpillStore, input_index: int) -> None:
        super().__init__(store, input_index)
        self._last_id = self._size = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[_T]:
        return (item for _, item in self.items())

    def add(self, item: _T, key: bytes = b"") -> None:
        insert = "INSERT INTO items VALUES (NULL, ?, ?, ?, ?)"
        cursor = self._execute(insert, (self._input_index, self._owner, key, pickle.dumps(item)))
        self._last_id = cursor.lastrowid or 0
        self._size += 1

    def has(self, key: bytes) -> bool:
        select = "SELECT 1 FROM items WHERE input_index = ? AND owner = ? AND key = ?"
        return bool(self._execute(select, (self._input_index, self._owner, key)).fetchone())

    def items(self) -> Iterator[tuple[bytes, _T]]:
        """The keys and items that are there now. Those added during the iteration are left out."""
        return self._read("INDEXED BY in_order WHERE", (), self._last_id)

    def under(self, key: bytes) -> Iterator[_T]:
        """The items that have this key now."""
        found = self._read("INDEXED BY by_key WHERE key = ? AND", (key,), self._last_id)
        return (item for _, item in found)

    def _read(self, where: str, arguments: tuple[bytes, ...], last_id: int) -> Iterator[tuple[bytes, _T]]:
        # A thousand of these may be paused at once, so each holds only a batch of ids, and no open cursor.
        select = (
            f"SELECT id FROM items {where} input_index = ? AND owner = ? AND id > ? AND id <= ? "
            "ORDER BY id LIMIT ?"
        )
        position = 0
        while position < last_id:
            parameters = (*arguments, self._input_index, self._owner, position, last_id, _BATCH)
            batch = self._execute(select, parameters).fetchall()
            for item_id in batch:
                key, item = self._execute("SELECT key, item FROM items WHERE id = ?", item_id).fetchone()
                yield key, pickle.loads(item)
            position = batch[-1][0] if len(batch) == _BATCH else last_id
