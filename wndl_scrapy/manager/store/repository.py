"""Storing the rows that agents have collected: each once, and indexed for search."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.manager.store.columns import follow_columns, follow_key
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.search import RowScope, words_of
from wndl_scrapy.manager.store.twins import hide_twins
from wndl_scrapy.manager.store.values import RowValues, digest_of, json_text, key_of

# Few enough that a transaction keeps no other writer waiting for long.
_BATCH = 500

_SEEN_AGAIN = """UPDATE rows SET last_seen = max(last_seen, ?1), has_gaps = has_gaps AND ?2,
    twin_of = CASE WHEN ?2 THEN twin_of END WHERE id = ?3"""
# A row that a later one stands in for, with gaps, has not gone from the site.
_EXPIRED = """SELECT id FROM rows WHERE agent = ?1 AND last_seen < ?2
    AND NOT EXISTS (SELECT 1 FROM run_rows WHERE row = rows.id)
    AND id NOT IN (SELECT twin_of FROM rows WHERE agent = ?1 AND has_gaps AND twin_of NOT NULL AND last_seen >= ?2)"""


@dataclass(frozen=True)
class Delivery:
    """Where some rows come from."""

    agent: int
    run: int
    shard: int
    time: float
    # The script's Key, or None if the script is not at hand.
    keys: tuple[str, ...] | None = None
    # A null may stand for a value that the site has.
    has_gaps: bool = False


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, delivery: Delivery, rows: Iterable[RowValues]) -> int:
        """Gives their number. They take the place of the shard's earlier ones, so this is safe to repeat."""
        database, remaining, count = self._database, iter(rows), 0
        batch = list(islice(remaining, _BATCH))
        with database.writing() as sql:
            sql.execute("DELETE FROM run_rows WHERE run = ? AND shard = ?", (delivery.run, delivery.shard))
            if batch:
                follow_columns(sql, delivery.agent, batch)
            if batch and delivery.keys is not None and batch[0].keys() >= set(delivery.keys):
                follow_key(sql, delivery.agent, delivery.keys)
            _add_batch(sql, delivery, batch)
        while batch:
            count += len(batch)
            if batch := list(islice(remaining, _BATCH)):
                with database.writing() as sql:
                    _add_batch(sql, delivery, batch)
        hide_twins(database, delivery.agent, delivery.run, delivery.time)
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
        """Removes old rows with their history. The news of a removal is kept for as long again."""
        found = self._database.all(_EXPIRED, agent, unseen_since)
        for start in range(0, len(found), _BATCH):
            with self._database.writing() as sql:
                batch = found[start : start + _BATCH]
                sql.executemany("DELETE FROM words WHERE rowid = ?", batch)
                sql.executemany("DELETE FROM changes WHERE row = ? AND kind != 'removed'", batch)
                gone = sql.executemany("DELETE FROM rows WHERE id = ? AND twin_of IS NULL", batch).rowcount
                sql.executemany("DELETE FROM rows WHERE id = ?", batch)
                sql.execute("UPDATE agents SET rows = rows - ? WHERE id = ?", (gone, agent))
        self._database.change(
            "DELETE FROM changes WHERE agent = ? AND kind = 'removed' AND time < ? "
            "AND NOT EXISTS (SELECT 1 FROM rows WHERE id = changes.row)",
            agent,
            unseen_since,
        )


def _add_batch(sql: sqlite3.Connection, delivery: Delivery, batch: list[RowValues]) -> None:
    agent, seen = delivery.agent, delivery.time
    collection, known, keyed_by = sql.execute(
        "SELECT collection, columns, keyed_by FROM agents WHERE id = ?", (agent,)
    ).fetchone()
    scopes, columns, keys = _scopes(agent, collection), dict.fromkeys(json.loads(known)), json.loads(keyed_by)
    numbers, added = [], 0
    for row in batch:
        digest = digest_of(row)
        has_gaps = bool(columns.keys() - row) or (delivery.has_gaps and any(map(is_blank, row.values())))
        if old := sql.execute(
            "SELECT id FROM rows WHERE agent = ? AND digest = ?", (agent, digest)
        ).fetchone():
            number = old["id"]
            sql.execute(_SEEN_AGAIN, (seen, has_gaps, number))
        else:
            number = sql.execute(
                "INSERT INTO rows (agent, digest, first_seen, last_seen, data, key, has_gaps) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (agent, digest, seen, seen, json_text(row), key_of(row, keys), has_gaps),
            ).lastrowid
            sql.execute(
                "INSERT INTO words (rowid, scope, text) VALUES (?, ?, ?)", (number, scopes, words_of(row))
            )
            columns |= dict.fromkeys(row)
            added += 1
        numbers.append((delivery.run, delivery.shard, number))
    sql.executemany("INSERT INTO run_rows (run, shard, row) VALUES (?, ?, ?)", numbers)
    sql.execute(
        "UPDATE agents SET rows = rows + ?, columns = ? WHERE id = ?",
        (added, json.dumps(list(columns)), agent),
    )


def _scopes(agent: int, collection: str | None) -> str:
    words = [RowScope.of_agent(agent).word]
    if collection:
        words.append(RowScope.of_collection(collection).word)
    return " ".join(words)
