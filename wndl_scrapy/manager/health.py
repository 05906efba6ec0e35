"""Whether each agent is healthy, and the events that tell the webhook of a change."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable

from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import iso

_ROWS_IN_AN_EVENT = 500
_ROWS_THAT_SHOW_THE_PAST = 1000


class Health:
    def __init__(self, database: Database, has_webhook: bool) -> None:
        self._database, self.has_webhook = database, has_webhook

    def mark_broken(self, agent: int, cause: str, **details: object) -> None:
        # A page's JSON can hold half a surrogate pair, which SQLite refuses.
        cause = cause.encode(errors="backslashreplace").decode()
        with self._database.writing() as sql:
            if not self._database.value("SELECT broken_since FROM agents WHERE id = ?", agent):
                self._announce("broke", agent, cause=cause, **details)
            sql.execute(
                "UPDATE agents SET broken_since = coalesce(broken_since, ?), cause = ? WHERE id = ?",
                (time.time(), cause, agent),
            )

    def mark_waiting_as_broken(self, cause: str) -> None:
        """Marks as broken every agent that has a run under way. The run goes on if it can, and the agent recovers."""
        with self._database.writing():
            for (agent,) in self._database.all(
                "SELECT agent FROM runs CROSS JOIN agents ON agents.id = agent "
                "WHERE finished IS NULL AND is_listed AND broken_since IS NULL"
            ):
                self.mark_broken(agent, cause)

    def mark_complete(self, agent: int, run: int, unfilled: Iterable[str]) -> None:
        """`unfilled` are the columns that the run found null in every row."""
        with self._database.writing() as sql:
            (was,) = sql.execute("SELECT * FROM agents WHERE id = ?", (agent,))
            doubt = self._doubt(agent, unfilled)
            sql.execute(
                "UPDATE agents SET last_complete = ?, doubt = ? WHERE id = ?", (time.time(), doubt, agent)
            )
            # One that has become invalid since the run began is not healthy.
            if was["broken_since"] and not was["problem"]:
                self._announce("recovered", agent, run=run)
                sql.execute("UPDATE agents SET broken_since = NULL, cause = NULL WHERE id = ?", (agent,))
            if doubt and doubt != was["doubt"]:
                self._announce("suspect", agent, run=run, cause=doubt)

    def _doubt(self, agent: int, unfilled: Iterable[str]) -> str | None:
        once_filled = (
            "SELECT 1 FROM (SELECT data FROM rows WHERE agent = ? ORDER BY id LIMIT ?), json_each(data) "
            "WHERE key = ? AND coalesce(value, '[]') != '[]' LIMIT 1"
        )
        lost = [
            column
            for column in sorted(unfilled)
            if self._database.value(once_filled, agent, _ROWS_THAT_SHOW_THE_PAST, column)
        ]
        remedy = "repair the script or, if that is right, take a snapshot"
        return f"null in every row, though once filled: {', '.join(lost)}; {remedy}" if lost else None

    def announce_rows(self, run: sqlite3.Row) -> int:
        """Gives the number of the run's new rows."""
        count, after = 0, run["last_old_row"]
        while batch := self._database.all(
            "SELECT id FROM rows WHERE agent = ? AND id > ? ORDER BY id LIMIT ?",
            run["agent"],
            after,
            _ROWS_IN_AN_EVENT,
        ):
            count, after = count + len(batch), batch[-1]["id"]
            self._announce("rows", run["agent"], (batch[0]["id"], after), run=run["id"])
        return count

    def _announce(
        self, event: str, agent: int, rows: tuple[int, int] | None = None, /, **details: object
    ) -> None:
        if self.has_webhook:
            name = self._database.value("SELECT name FROM agents WHERE id = ?", agent)
            self._database.change(
                "INSERT INTO events (body, agent, first_row, last_row) VALUES (?, ?, ?, ?)",
                json.dumps({"event": event, "agent": name, "time": iso(time.time()), **details}),
                agent,
                *(rows or (None, None)),
            )
