"""Hiding null twins: rows that are only a good row again, without the values that a run failed to get."""

from __future__ import annotations

import sqlite3

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.search import RowScope
from wndl_scrapy.manager.store.values import RowValues
from wndl_scrapy.web.json_text import load_json

_MOST_CANDIDATES = 50
# Those that are new, and those that the site had until now, as the good row may come second.
_WITH_GAPS = """SELECT id, data, last_seen FROM rows INDEXED BY rows_with_gaps
    WHERE agent = ? AND has_gaps AND twin_of IS NULL AND (id > ? OR (is_standing AND last_seen < ?))"""
# Two rows that one job gave are two things.
_CANDIDATES = f"""SELECT rows.id, data FROM words CROSS JOIN rows ON rows.id = words.rowid
    WHERE words MATCH ? AND last_seen != ? AND twin_of IS NULL ORDER BY words.rowid DESC LIMIT {_MOST_CANDIDATES}"""


def hide_twins(database: Database, agent: int, run: int, seen: float) -> None:
    """Call it when a job's rows have been added at the time `seen`."""
    last_old_row = database.value("SELECT last_old_row FROM runs WHERE id = ?", run) or 0
    first, last = (
        database.value(f"SELECT {end}(id) FROM rows WHERE agent = ?", agent) or 0 for end in ("min", "max")
    )
    if not first <= last_old_row < last:
        return
    rows = database.all(_WITH_GAPS, agent, last_old_row, seen)
    twins = [(good, row["id"]) for row in rows if (good := _good_row(database, agent, row))]
    if twins:
        with database.writing() as sql:
            sql.executemany("UPDATE rows SET twin_of = ? WHERE id = ?", twins)


def _good_row(database: Database, agent: int, row: sqlite3.Row) -> int | None:
    known = _filled(load_json(row["data"]))
    for other in database.all(_CANDIDATES, RowScope.of_agent(agent).holding(known), row["last_seen"]):
        values = _filled(load_json(other["data"]))
        if len(values) > len(known) and all(values.get(column) == known[column] for column in known):
            return int(other["id"])
    return None


def _filled(row: RowValues) -> RowValues:
    return {column: value for column, value in row.items() if not is_blank(value)}
