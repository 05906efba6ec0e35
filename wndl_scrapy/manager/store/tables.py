"""The views of stored rows, which the page, the API, exports and `wndl rows` all read from here."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.search import RowScope
from wndl_scrapy.manager.store.values import RowValues, iso
from wndl_scrapy.web.json_text import load_json

ALL, CURRENT, CHANGES, HISTORY = VIEWS = "all", "current", "changes", "history"
TIMES = ("_first_seen", "_last_seen")
CHANGE_COLUMNS, CHANGE_TIMES = ("_change", "_old"), ("_run", "_time")

_ROW = "rows.id AS row, name, rows.key, data, first_seen, last_seen"
_FOUND = """words CROSS JOIN rows ON rows.id = words.rowid CROSS JOIN agents ON agents.id = rows.agent
    WHERE words MATCH ?"""
_CHANGES = """SELECT changes.id AS place, 1 AS copies, name, changes.key, coalesce(data, old) AS data,
        kind, old, run, time
    FROM agents CROSS JOIN changes ON changes.agent = agents.id LEFT JOIN rows ON rows.id = changes.row
    WHERE agents.id = ?"""


@dataclass(frozen=True)
class Selection:
    view: str = ALL
    search: str = ""
    # Changes are those of one run, or of all the runs after one, or else of the last run that has ended.
    run: int | None = None
    since: int | None = None
    # The key of the record whose history is wanted.
    record: bytes = b""


@dataclass(frozen=True)
class StoredTable:
    """A query whose rows have a `place` to order them by, and a number of `copies`."""

    database: Database
    columns: list[str]
    # The columns that say what happened to a row, and those that say when.
    marks: tuple[str, ...]
    times: tuple[str, ...]
    query: str
    values: tuple[object, ...]
    order: str
    is_newest_first: bool = True
    # What orders the rows in the same way, and has an index.
    leading_order: tuple[str, ...] = ()

    def page(self, size: int, past: int | None = None) -> tuple[list[sqlite3.Row], int | None]:
        """Some rows, and the `past` for the next ones if there are more."""
        sign, direction = ("<", "DESC") if self.is_newest_first else (">", "ASC")
        bound, values = (f"AND {self.order} {sign} ?", [past]) if past else ("", [])
        query = f"{self.query} {bound} {self._ordering(direction)} LIMIT ?"
        found = self.database.all(query, *self.values, *values, size + 1)
        rows = [copy for row in found[:size] for copy in repeat(row, row["copies"])]
        return rows, found[size - 1]["place"] if found[size:] else None

    def every(self, extras: Sequence[str] = ()) -> Iterator[RowValues]:
        """Oldest first."""
        for row in self.database.stream(f"{self.query} {self._ordering('ASC')}", *self.values):
            yield from repeat(row_values(row, extras), row["copies"])

    def where(self, condition: str, *values: object) -> StoredTable:
        return replace(self, query=f"{self.query} AND {condition}", values=(*self.values, *values))

    def _ordering(self, direction: str) -> str:
        return "ORDER BY " + ", ".join(f"{term} {direction}" for term in (*self.leading_order, self.order))


class Tables:
    """The tables of one agent, or of the agents in a collection. Each method raises InputError."""

    def __init__(
        self, database: Database, agents: Sequence[sqlite3.Row], collection: str | None = None
    ) -> None:
        self._database, self._agents, self._collection = database, agents, collection
        self._scope = RowScope.of_collection(collection) if collection else RowScope.of_agent(agents[0]["id"])

    def count(self, view: str) -> int:
        return sum(agent["current_rows" if view == CURRENT else "rows"] for agent in self._agents)

    def select(self, selection: Selection) -> StoredTable:
        if selection.view == CHANGES:
            return self.changes(selection.search, selection.run, selection.since)
        if selection.view == HISTORY:
            return self._changes("").where("changes.key = ?", selection.record)
        return (
            self.current(selection.search) if selection.view == CURRENT else self.ever_seen(selection.search)
        )

    def ever_seen(self, search: str = "") -> StoredTable:
        query = f"SELECT words.rowid AS place, 1 AS copies, {_ROW} FROM {_FOUND} AND twin_of IS NULL"
        match = (self._scope.matching(search),)
        return StoredTable(self._database, self._columns("columns"), (), TIMES, query, match, "words.rowid")

    def current(self, search: str = "") -> StoredTable:
        """An agent's rows are in the order of their run, unless they are searched."""
        table = replace(
            self.ever_seen(search), columns=self._columns("current_columns"), is_newest_first=False
        )
        if search.strip() or self._collection:
            copies = "(SELECT count(*) FROM run_rows WHERE row = rows.id AND run = current_run)"
            query = f"SELECT words.rowid AS place, {copies} AS copies, {_ROW} FROM {_FOUND} AND copies"
            return replace(table, query=query)
        query = f"""SELECT run_rows.id AS place, 1 AS copies, {_ROW} FROM run_rows
            CROSS JOIN rows ON rows.id = run_rows.row CROSS JOIN agents ON agents.id = rows.agent
            WHERE run = (SELECT current_run FROM agents WHERE id = ?)"""
        return replace(table, query=query, values=(self._agents[0]["id"],), order="run_rows.id")

    def changes(self, search: str = "", run: int | None = None, since: int | None = None) -> StoredTable:
        table = self._changes(search)
        if since is not None:
            return replace(table.where("run > ?", since), leading_order=("run",))
        last = "SELECT max(id) FROM runs WHERE agent = ? AND finished NOT NULL AND started NOT NULL"
        return table.where("run = ?", run or self._database.value(last, self._agents[0]["id"]))

    def _changes(self, search: str) -> StoredTable:
        agent, columns = (self._agents[0]["id"],), self._columns("columns")
        table = StoredTable(
            self._database, columns, CHANGE_COLUMNS, CHANGE_TIMES, _CHANGES, agent, "changes.id"
        )
        if search.strip():
            found = "+changes.row IN (SELECT rowid FROM words WHERE words MATCH ?)"
            return table.where(found, self._scope.matching(search))
        return table

    def _columns(self, listing: str) -> list[str]:
        listings = dict.fromkeys(agent[listing] for agent in self._agents)
        return list(dict.fromkeys(column for columns in listings for column in json.loads(columns)))


def row_values(row: sqlite3.Row, extras: Sequence[str]) -> RowValues:
    """The row's own values, and then what is known about it."""
    values = load_json(row["data"])
    return {**values, **{name: _about(row, values, name) for name in extras}}


def old_values(kind: str, old: str | None, values: RowValues) -> RowValues | None:
    """For a changed row, what was in the columns that changed."""
    if kind != "changed" or old is None:
        return None
    before = load_json(old)
    return {name: before.get(name) for name in values | before if before.get(name) != values.get(name)}


def _about(row: sqlite3.Row, values: RowValues, name: str) -> Any:
    match name:
        case "_agent":
            return row["name"]
        case "_record":
            return row["key"] and row["key"].hex()
        case "_change":
            return row["kind"]
        case "_old":
            return old_values(row["kind"], row["old"], values)
        case "_run":
            return row["run"]
    return iso(row[name.removeprefix("_")])
