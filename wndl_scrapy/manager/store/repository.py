"""The rows that agents have collected: each stored once, and indexed for search."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.search import phrases_of, words_of

# Few enough that a transaction keeps no other writer waiting for long.
_BATCH = 500
_NO_ROW = 2**63 - 1


@dataclass(frozen=True)
class RowScope:
    """One agent's rows, or a collection's. `word` stands for it in the index."""

    word: str

    @classmethod
    def of_agent(cls, agent: int) -> RowScope:
        return cls(f"a{agent}")

    @classmethod
    def of_collection(cls, name: str) -> RowScope:
        return cls(f"c{name.encode().hex()}")


@dataclass(frozen=True)
class StoredRow:
    id: int
    agent: str
    first_seen: float
    last_seen: float
    data: str

    def values(self, *extras: str) -> dict[str, Any]:
        """The row, then any of `_agent`, `_first_seen` and `_last_seen`."""
        about = {"_agent": self.agent, "_first_seen": iso(self.first_seen), "_last_seen": iso(self.last_seen)}
        return {**json.loads(self.data), **{name: about[name] for name in extras}}


def iso(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def json_text(value: object) -> str:
    """A page's JSON can hold half a surrogate pair, which only an escape can carry."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, agent: int, rows: Iterable[dict[str, Any]], seen: float) -> int:
        """Gives their number. Adding a row again changes only its last time, so this is safe to repeat."""
        remaining, count = iter(rows), 0
        while batch := list(islice(remaining, _BATCH)):
            count += len(batch)
            digests = [
                hashlib.sha256(json.dumps(row, sort_keys=True).encode()).digest()[:16] for row in batch
            ]
            with self._database.writing() as sql:
                collection, known = sql.execute(
                    "SELECT collection, columns FROM agents WHERE id = ?", (agent,)
                ).fetchone()
                scopes, columns, added = _scopes(agent, collection), dict.fromkeys(json.loads(known)), 0
                for row, digest in zip(batch, digests, strict=True):
                    if sql.execute(
                        "UPDATE rows SET last_seen = max(last_seen, ?) WHERE agent = ? AND digest = ?",
                        (seen, agent, digest),
                    ).rowcount:
                        continue
                    number = sql.execute(
                        "INSERT INTO rows (agent, digest, first_seen, last_seen, data) VALUES (?, ?, ?, ?, ?)",
                        (agent, digest, seen, seen, json_text(row)),
                    ).lastrowid
                    sql.execute(
                        "INSERT INTO words (rowid, scope, text) VALUES (?, ?, ?)",
                        (number, scopes, words_of(row)),
                    )
                    columns |= dict.fromkeys(row)
                    added += 1
                sql.execute(
                    "UPDATE agents SET rows = rows + ?, columns = ? WHERE id = ?",
                    (added, json.dumps(list(columns)), agent),
                )
        return count

    def move(self, agent: int, collection: str | None) -> None:
        """Until it is done the agent's collection is blank, so a move that a kill cut short is made again."""
        database, scopes, after = self._database, _scopes(agent, collection), 0
        query = "SELECT ?, id FROM rows WHERE agent = ? AND id > ? ORDER BY id LIMIT ?"
        while True:
            with database.writing() as sql:
                batch = database.all(query, scopes, agent, after, _BATCH)
                sql.executemany("UPDATE words SET scope = ? WHERE rowid = ?", batch)
                is_done = len(batch) < _BATCH
                sql.execute(
                    "UPDATE agents SET collection = ? WHERE id = ?", (collection if is_done else "", agent)
                )
            if is_done:
                return
            after = batch[-1]["id"]
            # Other writers get their turn.
            time.sleep(0.001)

    def forget(self, agent: int, unseen_since: float) -> None:
        found = self._database.all(
            "SELECT id FROM rows WHERE agent = ? AND last_seen < ?", agent, unseen_since
        )
        for start in range(0, len(found), _BATCH):
            with self._database.writing() as sql:
                batch = found[start : start + _BATCH]
                sql.executemany("DELETE FROM words WHERE rowid = ?", batch)
                gone = sql.executemany("DELETE FROM rows WHERE id = ?", batch).rowcount
                sql.execute("UPDATE agents SET rows = rows - ? WHERE id = ?", (gone, agent))

    def newest(self, scope: RowScope, search: str, limit: int, before: int | None = None) -> list[StoredRow]:
        """Raises InputError."""
        order = "words.rowid < ? ORDER BY words.rowid DESC"
        return self._find(_match(scope, search), order, before or _NO_ROW, limit)

    def every(self, scope: RowScope, search: str = "") -> Iterator[StoredRow]:
        """Oldest first. Raises InputError at once."""
        return self._every(_match(scope, search))

    def _every(self, match: str) -> Iterator[StoredRow]:
        """No cursor stays open between batches, so any thread may take the next."""
        after = 0
        while batch := self._find(match, "words.rowid > ? ORDER BY words.rowid", after, 4 * _BATCH):
            yield from batch
            after = batch[-1].id

    def _find(self, match: str, order: str, bound: int, limit: int) -> list[StoredRow]:
        found: Sequence[sqlite3.Row] = self._database.all(
            "SELECT rows.id, agents.name, first_seen, last_seen, data FROM words "
            "CROSS JOIN rows ON rows.id = words.rowid CROSS JOIN agents ON agents.id = rows.agent "
            f"WHERE words MATCH ? AND {order} LIMIT ?",
            match,
            bound,
            limit,
        )
        return [StoredRow(*row) for row in found]


def _match(scope: RowScope, search: str) -> str:
    # An empty phrase finds nothing, as a search for punctuation should.
    phrases = phrases_of(search) or ([""] if search.strip() else [])
    return " AND ".join([f"scope:{scope.word}", *(f'text:"{phrase}"' for phrase in phrases)])


def _scopes(agent: int, collection: str | None) -> str:
    words = [RowScope.of_agent(agent).word]
    if collection:
        words.append(RowScope.of_collection(collection).word)
    return " ".join(words)
