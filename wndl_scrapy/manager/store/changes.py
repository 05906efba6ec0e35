"""What an ended run changes: its news of added, changed and removed rows, and its agent's current rows.

News is measured against the *standing* rows: those that were reported, and not since as changed or removed.
After a complete run that saw the whole site they are the current rows. After any other they may be more.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from dataclasses import dataclass

from wndl_scrapy.manager.store.values import RowValues, has_lost_a_value
from wndl_scrapy.web.json_text import load_json

_IN_THE_RUN = "run_rows CROSS JOIN rows ON rows.id = run_rows.row WHERE run = :run"
# Without a Key, only a twin tells that it is the record that has lost its values.
_NEW = f"""SELECT rows.id, key FROM {_IN_THE_RUN} AND NOT is_standing AND (key NOT NULL OR twin_of IS NULL)
    GROUP BY rows.id ORDER BY min(run_rows.id)"""
_GONE = f"""SELECT id, key FROM rows INDEXED BY standing_rows WHERE agent = :agent AND is_standing
    AND NOT EXISTS (SELECT 1 FROM run_rows WHERE row = rows.id AND run = :run)
    AND id NOT IN (SELECT twin_of FROM {_IN_THE_RUN} AND key IS NULL AND twin_of NOT NULL)"""
_REPORT = """INSERT INTO changes (agent, run, time, kind, key, row, old)
    SELECT agent, ?, ?, ?, key, id, (SELECT data FROM rows WHERE id = ?) FROM rows WHERE id = ?"""


@dataclass(frozen=True)
class Tally:
    added: int
    changed: int
    removed: int
    # Rows or values that the run lacks, and whose loss is not reported.
    withheld: int


def report_changes(
    sql: sqlite3.Connection, agent: int, run: int, now: float, *, may_null: bool, may_remove: bool
) -> Tally:
    added, pairs, missing = _differences(sql, agent, run)
    changed = [
        (old, new)
        for old, new in pairs
        if may_null or not has_lost_a_value(_values(sql, new), _values(sql, old))
    ]
    removed = missing if may_remove else []
    # Removals come first, so that a record's history ends on what it is now.
    sql.executemany(_REPORT, ((run, now, "removed", number, number) for number in removed))
    sql.executemany(_REPORT, ((run, now, "changed", old, number) for old, number in changed))
    sql.executemany(_REPORT, ((run, now, "added", None, number) for number in added))
    _set_standing(sql, False, [*removed, *(old for old, _ in changed)])
    _set_standing(sql, True, [*added, *(new for _, new in changed)])
    return Tally(
        len(added), len(changed), len(removed), len(pairs) - len(changed) + len(missing) - len(removed)
    )


def _differences(
    sql: sqlite3.Connection, agent: int, run: int
) -> tuple[list[int], list[tuple[int, int]], list[int]]:
    """The ids of the rows with a new key, of each old and new row that share one, and of those that the run lacks."""
    about = {"agent": agent, "run": run}
    gone = defaultdict[bytes | None, list[int]](list)
    for number, key in sql.execute(_GONE, about):
        gone[key].append(number)
    added, pairs = [], []
    for number, key in sql.execute(_NEW, about):
        if key is not None and gone.get(key):
            pairs.append((gone[key].pop(), number))
        else:
            added.append(number)
    return added, pairs, sorted(number for numbers in gone.values() for number in numbers)


def has_keyless_row(sql: sqlite3.Connection, run: int) -> bool:
    return bool(sql.execute(f"SELECT 1 FROM {_IN_THE_RUN} AND key IS NULL LIMIT 1", {"run": run}).fetchone())


def row_with_a_shared_key(sql: sqlite3.Connection, run: int) -> RowValues | None:
    """One of two rows of the run that differ and have one key."""
    query = f"SELECT min(row) FROM {_IN_THE_RUN} AND key NOT NULL GROUP BY key HAVING min(row) != max(row) LIMIT 1"
    found = sql.execute(query, {"run": run}).fetchone()
    return _values(sql, found[0]) if found else None


def has_same_rows(sql: sqlite3.Connection, run: int, other: int | None) -> bool:
    query = """SELECT 1 FROM run_rows WHERE run IN (?1, ?2)
        GROUP BY row HAVING sum(run = ?1) != sum(run = ?2) LIMIT 1"""
    return other is not None and not sql.execute(query, (run, other)).fetchone()


def make_current(sql: sqlite3.Connection, agent: int, run: int, now: float, *, is_sure: bool) -> None:
    sql.execute("DELETE FROM run_rows WHERE run = (SELECT current_run FROM agents WHERE id = ?)", (agent,))
    sql.execute(
        "UPDATE agents SET previous_run = current_run, current_run = ?1, current_at = ?2, is_current_sure = ?3, "
        "current_columns = coalesce(shape, '[]'), current_rows = (SELECT count(*) FROM run_rows WHERE run = ?1) "
        "WHERE id = ?4",
        (run, now, is_sure, agent),
    )


def leave_current(sql: sqlite3.Connection, run: int) -> None:
    """For a run whose rows do not become the current ones."""
    sql.execute("DELETE FROM run_rows WHERE run = ?", (run,))


def _values(sql: sqlite3.Connection, row: int) -> RowValues:
    return dict(load_json(sql.execute("SELECT data FROM rows WHERE id = ?", (row,)).fetchone()[0]))


def _set_standing(sql: sqlite3.Connection, is_standing: bool, rows: list[int]) -> None:
    sql.executemany("UPDATE rows SET is_standing = ? WHERE id = ?", ((is_standing, row) for row in rows))
