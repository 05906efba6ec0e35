"""Queuing events for the webhook, in the transaction of whatever caused them."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Collection

from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.tables import CHANGES, CURRENT
from wndl_scrapy.manager.store.values import iso

NEW_ROWS = "rows"
_ROWS_IN_AN_EVENT = 500


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.has_webhook = False
        # Which events with rows in them are wanted.
        self.views: Collection[str] = ()

    def announce(
        self, event: str, agent: int, span: tuple[int, int] | None = None, /, **details: object
    ) -> None:
        """`span` is the first and the last id of what the event is to hold, which is read when it is sent."""
        if self.has_webhook:
            name = self._database.value("SELECT name FROM agents WHERE id = ?", agent)
            self._database.change(
                "INSERT INTO events (body, agent, first_row, last_row) VALUES (?, ?, ?, ?)",
                json.dumps({"event": event, "agent": name, "time": iso(time.time()), **details}),
                agent,
                *(span or (None, None)),
            )

    def announce_new_rows(self, run: sqlite3.Row) -> int:
        """Gives their number."""
        query = "SELECT id FROM rows WHERE agent = ? AND id > ? AND twin_of IS NULL ORDER BY id"
        batches = self._batches(query, run["agent"], run["last_old_row"])
        for batch in batches if NEW_ROWS in self.views else ():
            self.announce(NEW_ROWS, run["agent"], (batch[0], batch[-1]), run=run["id"])
        return sum(map(len, batches))

    def announce_changes(self, run: sqlite3.Row) -> None:
        if self.has_webhook and CHANGES in self.views:
            query = "SELECT id FROM changes WHERE agent = ? AND run = ? ORDER BY id"
            for batch in self._batches(query, run["agent"], run["id"]):
                self.announce(CHANGES, run["agent"], (batch[0], batch[-1]), run=run["id"])

    def announce_current(self, run: sqlite3.Row) -> None:
        """The events list their rows, as a later run may replace the current ones before they are sent."""
        if self.has_webhook and CURRENT in self.views:
            batches = self._batches("SELECT row FROM run_rows WHERE run = ? ORDER BY id", run["id"]) or [[]]
            for part, batch in enumerate(batches, 1):
                self.announce(CURRENT, run["agent"], run=run["id"], part=part, parts=len(batches), rows=batch)

    def _batches(self, query: str, *values: object) -> list[list[int]]:
        ids = [number for (number,) in self._database.all(query, *values)]
        return [ids[start : start + _ROWS_IN_AN_EVENT] for start in range(0, len(ids), _ROWS_IN_AN_EVENT)]
