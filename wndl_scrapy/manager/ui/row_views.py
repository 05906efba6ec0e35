"""The views of rows, as plain data: the current ones, changes, all that were ever seen, and a record's history."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.learn.prove.keys import key_column
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.export import export
from wndl_scrapy.manager.store.tables import (
    ALL,
    CURRENT,
    HISTORY,
    StoredTable,
    Tables,
    old_values,
    row_values,
)
from wndl_scrapy.manager.store.values import RowValues, iso
from wndl_scrapy.manager.ui.charts import charts_of
from wndl_scrapy.manager.ui.queries import Query, RefusalError, View, given_number, page_size, selection_of
from wndl_scrapy.plan.column_types import column_types

_ROWS_TO_CHOOSE_A_KEY_BY = 1000
_VERSIONS_SHOWN = 500
_LONGEST_KEY = 200
_LATEST_CHANGE = """SELECT kind, old FROM changes INDEXED BY changes_by_row
    WHERE row = ? AND run > ? AND run <= ? AND kind != 'removed' ORDER BY id DESC LIMIT 1"""


class RowViews:
    def __init__(self, run_states: RunStates) -> None:
        self._run_states, self._database = run_states, run_states.database

    def find(self, name: str) -> sqlite3.Row:
        if agent := self._database.one("SELECT * FROM agents WHERE name = ?", name):
            return agent
        raise RefusalError(404, f"There is no agent {name}")

    def of_agent(self, query: Query, name: str) -> View:
        agent = self.find(name)
        view, found = self._page(query, "agents", name)
        keys = json.loads(agent["keyed_by"])
        if view["view"] == CURRENT and agent["previous_run"]:
            for row, stored in zip(view["rows"], found, strict=True):
                row |= self._mark(agent, stored["row"], row, view["columns"])
        return (
            view
            | self._age(agent)
            | {"keys": keys, "likely_key": self._likely_key(agent) if view["view"] == CURRENT else None}
        )

    def newest(self, name: str, count: int) -> View:
        return self._page({"limit": str(count)}, "agents", name)[0]

    def of_collection(self, query: Query, name: str) -> View:
        return self._page(query, "collections", name)[0]

    def history(self, query: Query, name: str, record: str) -> View:
        view = self.of_agent(
            {"limit": str(_VERSIONS_SHOWN), **query, "view": HISTORY, "record": record}, name
        )
        versions = view["rows"]
        if not versions:
            raise RefusalError(
                404, f"{name} has no such record; its Key may have changed, or the record expired"
            )
        has_gone = versions[0]["_change"] == "removed"
        end = (
            datetime.fromisoformat(versions[0]["_time"]).timestamp()
            if has_gone
            else self._last_seen(name, record)
        )
        columns = [column for column in view["columns"] if column not in view["keys"]]
        return view | {"has_gone": has_gone, "charts": charts_of(versions[::-1], columns, end)}

    def exported(self, query: Query, kind: str, name: str, file_format: str) -> Iterator[bytes]:
        table = self._table(query, kind, name)[1]
        extras = (*table.marks, *(("_agent",) if kind == "collections" else ()), *table.times)
        agent = self._run_states.agent_set.agents.get(self._members(kind, name)[0]["name"])
        return export(table, extras, file_format, name, column_types(agent.plan) if agent else {})

    def _members(self, kind: str, name: str) -> Sequence[sqlite3.Row]:
        if kind == "agents":
            return [self.find(name)]
        query = """SELECT name, columns, current_columns, sum(rows) AS rows, sum(current_rows) AS current_rows
            FROM agents WHERE collection = ? GROUP BY columns, current_columns"""
        if members := self._database.all(query, name):
            return members
        raise RefusalError(404, f"There is no collection {name}")

    def _table(self, query: Query, kind: str, name: str) -> tuple[Tables, StoredTable]:
        selection, collection = selection_of(query), name if kind == "collections" else None
        if collection and selection.view not in (ALL, CURRENT):
            raise RefusalError(
                400, "A collection has the views all and current; ask its agents for their changes"
            )
        tables = Tables(self._database, self._members(kind, name), collection)
        return tables, tables.select(selection)

    def _page(self, query: Query, kind: str, name: str) -> tuple[View, list[sqlite3.Row]]:
        selection, (tables, table) = selection_of(query), self._table(query, kind, name)
        found, before = table.page(page_size(query), given_number(query, "before"))
        view = {
            "kind": kind,
            "name": name,
            "view": selection.view,
            "search": selection.search,
            "run": selection.run,
            "since": selection.since,
            "record": selection.record.hex(),
            "columns": table.columns,
            "total": tables.count(selection.view) if selection.view in (ALL, CURRENT) else None,
            "totals": {view: tables.count(view) for view in (CURRENT, ALL)},
            "rows": [row_values(row, (*table.marks, "_agent", "_record", *table.times)) for row in found],
            "before": before,
        }
        return view, found

    def _mark(self, agent: sqlite3.Row, number: int, row: RowValues, columns: list[str]) -> RowValues:
        """What has happened to a current row since the current rows before these."""
        change = self._database.one(_LATEST_CHANGE, number, agent["previous_run"], agent["current_run"])
        if change is None:
            return {}
        values = {column: row.get(column) for column in columns}
        return {"_change": change["kind"], "_old": old_values(change["kind"], change["old"], values)}

    def _age(self, agent: sqlite3.Row) -> View:
        """How old the current rows are, and how many runs have since failed to replace them."""
        query = "SELECT count(*) FROM runs WHERE agent = ? AND id > ? AND state IN ('complete', 'failed')"
        return {
            "current_run": agent["current_run"],
            "current_at": iso(agent["current_at"]),
            "runs_since": self._database.value(query, agent["id"], agent["current_run"]),
        }

    def _last_seen(self, name: str, record: str) -> float:
        query = "SELECT max(last_seen) FROM rows WHERE agent = ? AND is_standing AND key = ?"
        return float(self._database.value(query, self.find(name)["id"], bytes.fromhex(record)) or time.time())

    def _likely_key(self, stored: sqlite3.Row) -> str | None:
        agent = self._run_states.agent_set.agents.get(stored["name"])
        if agent is None or agent.plan.keys:
            return None
        found, _ = Tables(self._database, [stored]).current().page(_ROWS_TO_CHOOSE_A_KEY_BY)
        rows = [row_values(row, ()) for row in found]
        return likely_key([{column: row.get(column) for column in agent.plan.columns} for row in rows])


def likely_key(rows: Sequence[RowValues]) -> str | None:
    """A link or an id, or else the first column of names that tells the rows apart. A person confirms it."""
    if len(rows) < 2:
        return None
    return key_column(rows) or next((column for column in rows[0] if _names_each_row(column, rows)), None)


def _names_each_row(column: str, rows: Sequence[RowValues]) -> bool:
    by_value: dict[str, RowValues] = {}
    for row in rows:
        value = row[column]
        if not isinstance(value, str) or len(value) > _LONGEST_KEY or by_value.setdefault(value, row) != row:
            return False
    return kind_of(next(iter(by_value))) in (ValueType.WORDS, ValueType.ADDRESS) or column == next(
        iter(rows[0])
    )
