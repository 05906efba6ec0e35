"""Where each agent's repair stands.

An agent's `repair` is the JSON of `wndl repair`. Until there is an answer its outcome is `wanted` (by a failed run),
`asked` (by a person) or `accepted`, so a restart takes the work up again. One that was `written` is `confirmed`
by the next complete run.
"""

from __future__ import annotations

import json
import sqlite3
from typing import Any, TypeAlias

from wndl_scrapy.manager.store.database import Database

RepairState: TypeAlias = dict[str, Any]

WANTED, ASKED, ACCEPTED = PENDING = "wanted", "asked", "accepted"
PROPOSED, WRITTEN, CONFIRMED = "proposed", "written", "confirmed"


class RepairStates:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, name: str) -> RepairState:
        return dict(
            json.loads(self._database.value("SELECT repair FROM agents WHERE name = ?", name) or "{}")
        )

    def set(self, name: str, repair: RepairState | None) -> None:
        self._database.change(
            "UPDATE agents SET repair = ? WHERE name = ?", repair and json.dumps(repair), name
        )

    def is_applied(self, name: str) -> bool:
        return self.of(name).get("outcome") in (ACCEPTED, WRITTEN)

    def note_success(self, agent: sqlite3.Row) -> None:
        if agent["repair"] or agent["failures"]:
            self.set(agent["name"], {"outcome": CONFIRMED} if self.is_applied(agent["name"]) else None)
            self._database.change(
                "UPDATE agents SET failing_look = NULL, failures = 0 WHERE id = ?", agent["id"]
            )

    def note_failure(self, agent: sqlite3.Row, look: str, *, may_be_repaired: bool) -> None:
        """An answer stands while the site looks the same. It may have been given during an outage that no run
        saw, so one without a proposal is also asked for again, after ever more failures."""
        name, failures = agent["name"], self._count_failure(agent, look)
        has_changed = failures == 1
        outcome = self.of(name).get("outcome")
        if outcome in PENDING:
            return
        has_no_answer = outcome in (None, WRITTEN, CONFIRMED)
        is_due = has_changed or (outcome != PROPOSED and failures.bit_count() == 1)
        if may_be_repaired and (has_no_answer or is_due):
            self.set(name, {"outcome": WANTED})
        elif has_no_answer or (has_changed and outcome != PROPOSED):
            self.set(name, None)

    def _count_failure(self, agent: sqlite3.Row, look: str) -> int:
        """How many runs in a row have now failed on pages with this look."""
        failures: int = agent["failures"] + 1 if look == agent["failing_look"] else 1
        self._database.change(
            "UPDATE agents SET failing_look = ?, failures = ? WHERE id = ?", look, failures, agent["id"]
        )
        return failures
