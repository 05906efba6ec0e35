"""Keeping stored rows in step with a script whose columns or Key have changed."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.manager.store.values import RowValues, digest_of, json_text, key_of
from wndl_scrapy.web.json_text import load_json

_COMPARED_ROWS = 5000
_SHARE_OF_SAME_VALUES = 0.5
_SHARE_OF_SAME_RECORDS = 0.9


def follow_columns(sql: sqlite3.Connection, agent: int, rows: Sequence[RowValues]) -> None:
    """`rows` are the first of a job. A column that has a new name and its old values is renamed everywhere."""
    (stored,) = sql.execute("SELECT shape FROM agents WHERE id = ?", (agent,)).fetchone()
    old, new = json.loads(stored or "[]"), list(rows[0])
    if old == new:
        return
    gone, fresh = _without(old, new), _without(new, old)
    names = _renamed(sql, agent, gone, fresh, rows) if gone and fresh else {}
    if names:
        _rename(sql, agent, names)
    if len(fresh) > len(names):
        # They lack the new column, and give way to the same rows with it.
        sql.execute("UPDATE rows SET has_gaps = 1 WHERE agent = ? AND is_standing", (agent,))
    sql.execute("UPDATE agents SET shape = ? WHERE id = ?", (json.dumps(new), agent))


def follow_key(sql: sqlite3.Connection, agent: int, keys: Sequence[str]) -> None:
    """A new Key applies to all that is stored, so a record's history reaches back before it."""
    written = json.dumps(list(keys))
    if not sql.execute(
        "UPDATE agents SET keyed_by = ?1 WHERE id = ?2 AND keyed_by != ?1", (written, agent)
    ).rowcount:
        return
    sql.create_function("key_of", 1, lambda data: key_of(load_json(data), keys))
    sql.execute("UPDATE rows SET key = key_of(data) WHERE agent = ?", (agent,))
    sql.execute(
        "UPDATE changes SET key = key_of(coalesce((SELECT data FROM rows WHERE id = changes.row), old)) "
        "WHERE agent = ?",
        (agent,),
    )


def _without(names: list[str], others: list[str]) -> list[str]:
    return [name for name in names if name not in others]


def _renamed(
    sql: sqlite3.Connection, agent: int, gone: list[str], fresh: list[str], rows: Sequence[RowValues]
) -> dict[str, str]:
    """The new name of each column whose values are now under another."""
    query = "SELECT data FROM rows WHERE agent = ? AND is_standing LIMIT ?"
    stored = [load_json(data) for (data,) in sql.execute(query, (agent, _COMPARED_ROWS))]
    before, after = (
        {name: _values(stored, name) for name in gone},
        {name: _values(rows, name) for name in fresh},
    )
    kept = _without(list(rows[0]), fresh)
    shares = {
        (old, new): share
        for old, new in product(gone, fresh)
        if (share := _shared(before[old], after[new])) >= _SHARE_OF_SAME_VALUES
        and not (_repeats(rows, new) and _records_disagree(stored, old, rows, new, kept))
    }
    return _best_pairs(shares)


def _best_pairs(shares: Mapping[tuple[str, str], float]) -> dict[str, str]:
    names: dict[str, str] = {}
    # The sort is stable, so columns that are alike keep their order.
    for old, new in sorted(shares, key=lambda pair: -shares[pair]):
        if old not in names and new not in names.values():
            names[old] = new
    return names


def _values(rows: Iterable[RowValues], column: str) -> set[str]:
    return {json_text(row[column]) for row in rows if not is_blank(row.get(column))}


def _shared(one: set[str], other: set[str]) -> float:
    if not one or not other:
        return float(one == other)
    return len(one & other) / min(len(one), len(other))


def _repeats(rows: Sequence[RowValues], column: str) -> bool:
    """Two columns of few values, such as yes and no, share them by chance."""
    return 2 * len(_values(rows, column)) <= sum(not is_blank(row.get(column)) for row in rows)


def _records_disagree(
    stored: Sequence[RowValues], old: str, rows: Sequence[RowValues], new: str, kept: list[str]
) -> bool:
    """A record is known by its values in the columns that are `kept`."""
    earlier = defaultdict[bytes | None, list[object]](list)
    for row in stored:
        earlier[key_of(row, kept)].append(row.get(old))
    agreements = [row.get(new) in values for row in rows if (values := earlier.get(key_of(row, kept)))]
    return sum(agreements) < _SHARE_OF_SAME_RECORDS * len(agreements)


def _rename(sql: sqlite3.Connection, agent: int, names: Mapping[str, str]) -> None:
    def renamed(data: str) -> RowValues:
        row = load_json(data)
        return {name if names.get(name) in row else names.get(name, name): row[name] for name in row}

    sql.create_function("renamed", 1, lambda data: json_text(renamed(data)))
    sql.create_function("renamed_digest", 1, lambda data: digest_of(renamed(data)))
    (count,) = sql.execute("SELECT count(*) FROM rows WHERE agent = ?", (agent,)).fetchone()
    # A row that is stored under both names already keeps both.
    done = sql.execute(
        "UPDATE OR IGNORE rows SET data = renamed(data), digest = renamed_digest(data) WHERE agent = ?",
        (agent,),
    ).rowcount
    sql.execute("UPDATE changes SET old = renamed(old) WHERE agent = ? AND old NOT NULL", (agent,))
    for listing in "columns", "current_columns", "keyed_by":
        (stored,) = sql.execute(f"SELECT {listing} FROM agents WHERE id = ?", (agent,)).fetchone()
        columns = [names.get(name, name) for name in json.loads(stored)]
        if listing == "columns" and done < count:
            columns += names
        sql.execute(
            f"UPDATE agents SET {listing} = ? WHERE id = ?", (json.dumps(list(dict.fromkeys(columns))), agent)
        )
