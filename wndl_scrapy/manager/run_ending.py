"""What follows when a run's last job has ended: its verdict, its changes, the current rows, health and repair."""

from __future__ import annotations

import json
import sqlite3
import time
from dataclasses import dataclass

from wndl_scrapy.engine.report import ExtractionError, IncompleteError
from wndl_scrapy.manager.agents import Agent
from wndl_scrapy.manager.events import Events
from wndl_scrapy.manager.health import Health
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.repair_states import RepairStates
from wndl_scrapy.manager.snapshots import Snapshots
from wndl_scrapy.manager.store import changes
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.values import json_text

_ERRORS_IN_AN_EVENT = 20
# As in a single run, the most serious cause gives the status.
_MOST_SERIOUS_FIRST = (2, 1, 3, 4, 0)


@dataclass(frozen=True)
class _Ended:
    run: sqlite3.Row
    # The agent as it is stored, and as the agents file has it if it can still run.
    stored: sqlite3.Row
    agent: Agent | None
    outcomes: list[Outcome]
    status: int
    lost_columns: list[str]

    @property
    def keys(self) -> list[str]:
        return list(json.loads(self.stored["keyed_by"]))

    @property
    def doubt(self) -> str | None:
        """Why a complete run may lack rows or values that the site has."""
        if self.lost_columns:
            return f"null in every row, though once filled: {', '.join(self.lost_columns)}"
        doubts = (outcome.doubt for outcome in self.outcomes if outcome.doubt)
        return None if self.stored["accepted_at"] else next(doubts, None)

    @property
    def hides_rows(self) -> str | None:
        """Why a row that it lacks may still be on the site, other than for a Max."""
        if self.status:
            return "the run is not complete"
        reasons = (outcome.hides_rows for outcome in self.outcomes if outcome.hides_rows)
        return self.doubt or (None if self.stored["accepted_at"] else next(reasons, None))


@dataclass(frozen=True)
class RunEnding:
    database: Database
    events: Events
    health: Health
    snapshots: Snapshots
    repairs: RepairStates

    def close(self, run: sqlite3.Row, agent: Agent | None) -> None:
        with self.database.writing() as sql:
            ended = self._note_verdict(sql, run, agent)
            tally = self._note_changes(sql, ended)
            self._note_hosts(ended)
            if ended.status == 0:
                self._note_success(sql, ended, tally)
            else:
                changes.leave_current(sql, run["id"])
                if not run["is_cancelled"]:
                    self._note_failure(ended)
            self.snapshots.discard_draft(run)
            # Accepting a site's change holds for one run, and not for one that had begun before.
            query = "UPDATE agents SET accepted_at = NULL WHERE id = ? AND accepted_at <= ?"
            sql.execute(query, (run["agent"], run["started"]))

    def _note_verdict(self, sql: sqlite3.Connection, run: sqlite3.Row, agent: Agent | None) -> _Ended:
        number = run["id"]
        sql.execute("UPDATE jobs SET state = 'done' WHERE run = ?", (number,))
        jobs = self.database.all(
            "SELECT rows, held_back, outcome FROM jobs WHERE run = ? ORDER BY shard", number
        )
        outcomes = [Outcome(**json.loads(job["outcome"])) for job in jobs if job["outcome"]]
        status = _status_of_run(outcomes, len(jobs))
        self.database.change(
            "UPDATE runs SET state = ?, finished = ?, status = ?, rows = ?, new_rows = ?, held_back = ?, "
            "has_drifted = ?, cpu_seconds = ? WHERE id = ?",
            _final_state(status, run["is_cancelled"]),
            time.time(),
            status,
            sum(job["rows"] for job in jobs),
            self.events.announce_new_rows(run),
            sum(job["held_back"] for job in jobs),
            any(outcome.has_drifted for outcome in outcomes),
            sum(outcome.cpu_seconds for outcome in outcomes),
            number,
        )
        (stored,) = sql.execute("SELECT * FROM agents WHERE id = ?", (run["agent"],))
        return _Ended(run, stored, agent, outcomes, status, self._lost_columns(run, agent, outcomes))

    def _lost_columns(self, run: sqlite3.Row, agent: Agent | None, outcomes: list[Outcome]) -> list[str]:
        # The user's own snapshot says which columns may be empty.
        is_judged = agent is not None and agent.script.has_snapshot
        return [] if is_judged else self.health.lost_columns(run["agent"], outcomes)

    def _note_changes(self, sql: sqlite3.Connection, ended: _Ended) -> changes.Tally:
        run, reason = ended.run, _why_no_removals(sql, ended)
        is_sure = not (ended.status or ended.doubt)
        tally = changes.report_changes(
            sql, run["agent"], run["id"], time.time(), may_null=is_sure, may_remove=reason is None
        )
        note = f"removed rows are not reported, as {reason}" if reason and tally.withheld else None
        sql.execute(
            "UPDATE runs SET added = ?, changed = ?, removed = ?, note = ?, may_expire = ? WHERE id = ?",
            (tally.added, tally.changed, tally.removed, note, ended.hides_rows is None, run["id"]),
        )
        # Without a Key, the event of new rows says nearly the same.
        if ended.keys:
            self.events.announce_changes(run)
        return tally

    def _note_hosts(self, ended: _Ended) -> None:
        # A host that only some shards ask belongs to their inputs, and must not hold the others up.
        if known_hosts := [set(outcome.hosts) for outcome in ended.outcomes if outcome.hosts]:
            hosts = json.dumps(sorted(set.intersection(*known_hosts)))
            self.database.change("UPDATE agents SET hosts = ? WHERE id = ?", hosts, ended.run["agent"])

    def _note_failure(self, ended: _Ended) -> None:
        number, outcomes = ended.run["agent"], ended.outcomes
        errors = [error for outcome in outcomes for error in outcome.errors][:_ERRORS_IN_AN_EVENT]
        failed = next((outcome for outcome in outcomes if outcome.status), Outcome(ended.status, ""))
        self.health.mark_broken(number, failed.cause, run=ended.run["id"], status=ended.status, errors=errors)
        has_mismatched = any(each.status == ExtractionError.status or each.has_drifted for each in outcomes)
        is_watched = ended.agent is not None and self.snapshots.watches(number, ended.agent)
        self.repairs.note_failure(ended.stored, failed.look, may_be_repaired=has_mismatched and is_watched)

    def _note_success(self, sql: sqlite3.Connection, ended: _Ended, tally: changes.Tally) -> None:
        run, number = ended.run, ended.run["agent"]
        would_lose_rows = bool(ended.doubt and tally.withheld and ended.stored["is_current_sure"])
        if ended.lost_columns or would_lose_rows:
            changes.leave_current(sql, run["id"])
            suspicion: str | None = f"{ended.doubt}; its current rows are still those of an earlier run"
        else:
            suspicion = _shared_key(sql, ended)
            self._make_current(sql, ended, tally)
        if ended.agent and not ended.doubt:
            self.snapshots.renew(run, ended.agent, ended.outcomes[0])
        self.health.mark_complete(number, run["id"], suspicion)
        self.repairs.note_success(ended.stored)

    def _make_current(self, sql: sqlite3.Connection, ended: _Ended, tally: changes.Tally) -> None:
        run, stored = ended.run, ended.stored
        is_the_same = changes.has_same_rows(sql, run["id"], stored["current_run"])
        is_sure = not (ended.doubt and (tally.withheld or not stored["is_current_sure"]))
        changes.make_current(sql, run["agent"], run["id"], time.time(), is_sure=is_sure)
        if not is_the_same:
            self.events.announce_current(run)


def _why_no_removals(sql: sqlite3.Connection, ended: _Ended) -> str | None:
    if ended.hides_rows:
        return ended.hides_rows
    if any(outcome.has_reached_max for outcome in ended.outcomes):
        return "a Max was reached"
    return (
        "a row has no value in its key"
        if ended.keys and changes.has_keyless_row(sql, ended.run["id"])
        else None
    )


def _shared_key(sql: sqlite3.Connection, ended: _Ended) -> str | None:
    row = changes.row_with_a_shared_key(sql, ended.run["id"]) if ended.keys else None
    if row is None:
        return None
    cells = json_text({column: row.get(column) for column in ended.keys})
    return f"two rows that differ have the key {cells}; add a <Key> that tells them apart"


def _status_of_run(outcomes: list[Outcome], jobs: int) -> int:
    statuses = {outcome.status for outcome in outcomes}
    if len(outcomes) < jobs:
        statuses.add(IncompleteError.status)
    return next((status for status in _MOST_SERIOUS_FIRST if status in statuses), IncompleteError.status)


def _final_state(status: int, is_cancelled: bool) -> str:
    if status == 0:
        return "complete"
    return "cancelled" if is_cancelled else "failed"
