"""The states of agents, runs and jobs. Each change is one transaction, with the events that it causes."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from wndl_scrapy.engine.report import ExtractionError, IncompleteError
from wndl_scrapy.manager.agents import Agent, AgentSet
from wndl_scrapy.manager.health import Health
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.store.archive import Archive
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import Repository

WANTED = "wanted"
# Fewer rows may all lack an optional value by chance.
_ROWS_TO_JUDGE_BY = 5
_ERRORS_IN_AN_EVENT = 20
# As in a single run, the most serious cause gives the status.
_MOST_SERIOUS_FIRST = (2, 1, 3, 4, 0)
_JOBS = """SELECT jobs.*, runs.agent, runs.is_cancelled, agents.name FROM jobs
    CROSS JOIN runs ON runs.id = jobs.run CROSS JOIN agents ON agents.id = runs.agent"""


class RunStates:
    def __init__(self, database: Database, agent_set: AgentSet) -> None:
        self.database, self.agent_set = database, agent_set
        self.repository, self.archive = Repository(database), Archive(database.folder)
        self.health = Health(database, bool(agent_set.config.webhook))

    def register(self, agent_set: AgentSet) -> None:
        """Brings the database into line with the agents file. An agent that has left it keeps its rows and runs."""
        self._list_agents(agent_set)
        self.agent_set = agent_set
        self.health.has_webhook = bool(agent_set.config.webhook)
        changed = []
        for row in self.database.all("SELECT * FROM agents"):
            if row["name"] in agent_set.problems:
                self._mark_invalid(row, agent_set.problems[row["name"]])
                continue
            agent = agent_set.agents.get(row["name"])
            collection = agent.entry.collection if agent else None
            if collection != row["collection"]:
                self.repository.move(row["id"], collection)
            if agent and row["edition"] != agent.revision:
                changed.append((row, agent.revision))
        with self.database.writing():
            for row, revision in changed:
                self._note_revision(row, revision)

    def _list_agents(self, agent_set: AgentSet) -> None:
        names = [*agent_set.agents, *agent_set.problems]
        with self.database.writing() as sql:
            sql.executemany("INSERT OR IGNORE INTO agents (name) VALUES (?)", ((name,) for name in names))
            sql.execute("UPDATE agents SET is_listed = 0, problem = NULL")
            sql.executemany(
                "UPDATE agents SET is_listed = 1, problem = ? WHERE name = ?",
                ((agent_set.problems.get(name), name) for name in names),
            )

    def _mark_invalid(self, row: sqlite3.Row, problem: str) -> None:
        if row["cause"] != problem or row["edition"]:
            self.health.mark_broken(row["id"], problem)
            self.database.change("UPDATE agents SET edition = NULL WHERE id = ?", row["id"])

    def _note_revision(self, row: sqlite3.Row, revision: str) -> None:
        self.database.change("UPDATE agents SET edition = ?, repair = NULL WHERE id = ?", revision, row["id"])
        # Whoever has repaired an agent wants to know at once whether it worked.
        if (row["broken_since"] or row["doubt"]) and not row["is_paused"]:
            self.queue(row["name"])

    def queue(self, name: str) -> int | None:
        """The new run, or None if the agent has one under way or cannot run."""
        if (agent := self.agent_set.agents.get(name)) is None:
            return None
        with self.database.writing() as sql:
            number, known_hosts = sql.execute(
                "SELECT id, hosts FROM agents WHERE name = ?", (name,)
            ).fetchone()
            if self.active_run(number):
                return None
            run = sql.execute(
                "INSERT INTO runs (agent, queued, last_old_row) SELECT ?, ?, coalesce(max(id), 0) FROM rows",
                (number, time.time()),
            ).lastrowid
            sql.executemany(
                "INSERT INTO jobs (run, shard, work, hosts) VALUES (?, ?, ?, ?)",
                (
                    (run, shard, order, json.dumps(sorted({*hosts, *json.loads(known_hosts)})))
                    for shard, (order, hosts) in enumerate(agent.shards, 1)
                ),
            )
        return run

    def active_run(self, agent: int) -> sqlite3.Row | None:
        return self.database.one("SELECT * FROM runs WHERE agent = ? AND finished IS NULL", agent)

    def jobs(self, state: str) -> Sequence[sqlite3.Row]:
        # Runs take turns, a job at a time, so a large agent and many small ones do not starve each other.
        return self.database.all(
            f"{_JOBS} WHERE jobs.state = ? ORDER BY coalesce(last_turn, queued), jobs.run, jobs.shard", state
        )

    def shared_hosts(self) -> set[str]:
        """The hosts that more than one agent asks."""
        known_hosts = self.database.all(
            "SELECT value FROM agents, json_each(hosts) WHERE is_listed GROUP BY value HAVING count(*) > 1"
        )
        return {*self.agent_set.shared_hosts, *(host for (host,) in known_hosts)}

    def send(self, job: sqlite3.Row, node: str, egg: str, permits: Mapping[str, int], timeout: float) -> int:
        """Gives the attempt's number. These rise, which tells a job whose results are older than its own."""
        with self.database.writing() as sql:
            latest = self.database.value("SELECT max(attempt) FROM jobs WHERE state = 'out'") or 0
            attempt, now = max(time.time_ns() // 1000, latest + 1), time.time()
            sql.execute(
                "UPDATE jobs SET state = 'out', node = ?, attempt = ?, egg = ?, lanes = ?, deadline = ? "
                "WHERE run = ? AND shard = ?",
                (node, attempt, egg, json.dumps(permits), now + timeout, job["run"], job["shard"]),
            )
            sql.execute(
                "UPDATE runs SET state = 'running', started = coalesce(started, ?1), last_turn = ?1 WHERE id = ?2",
                (now, job["run"]),
            )
        return attempt

    def requeue(self, job: sqlite3.Row, *, has_crashed: bool = False) -> None:
        with self.database.writing() as sql:
            sql.execute(
                "UPDATE jobs SET state = 'waiting', crashes = crashes + ? "
                "WHERE run = ? AND shard = ? AND state = 'out'",
                (has_crashed, job["run"], job["shard"]),
            )
            self._close_if_done(job["run"])

    def conclude(self, job: sqlite3.Row, outcome: Outcome, rows: int = 0, held_back: int = 0) -> None:
        with self.database.writing() as sql:
            sql.execute(
                "UPDATE jobs SET state = 'done', outcome = ?, rows = ?, held_back = ? WHERE run = ? AND shard = ?",
                (json.dumps(asdict(outcome)), rows, held_back, job["run"], job["shard"]),
            )
            self._close_if_done(job["run"])

    def cancel(self, run: int) -> None:
        """The run ends once its nodes have stopped the jobs that are out."""
        with self.database.writing() as sql:
            sql.execute("UPDATE runs SET is_cancelled = 1 WHERE id = ? AND finished IS NULL", (run,))
            self._close_if_done(run)

    def start_over(self, job: sqlite3.Row) -> None:
        """Replaces a run whose agent has changed since it was queued. It must have no job out."""
        with self.database.writing() as sql:
            sql.execute("DELETE FROM runs WHERE id = ? AND started IS NULL", (job["run"],))
            latest = self.database.all(
                "SELECT id, state FROM runs WHERE agent = ? ORDER BY id DESC LIMIT 2", job["agent"]
            )
            is_second_restart = [run["state"] for run in latest] == ["running", "cancelled"]
            if is_second_restart and job["name"] in self.agent_set.agents:
                self.health.mark_broken(
                    job["agent"],
                    "its files change faster than its runs end, so its last shards are never run",
                )
            self.cancel(job["run"])
            self.queue(job["name"])

    def _close_if_done(self, number: int) -> None:
        run = self.database.one("SELECT * FROM runs WHERE id = ? AND finished IS NULL", number)
        if run is None:
            return
        unfinished_job = self.database.one(
            "SELECT 1 FROM jobs WHERE run = ? AND (state = 'out' OR (state = 'waiting' AND NOT ?)) LIMIT 1",
            number,
            run["is_cancelled"],
        )
        if unfinished_job is None:
            self._close(run)

    def _close(self, run: sqlite3.Row) -> None:
        database, number = self.database, run["id"]
        database.change("UPDATE jobs SET state = 'done' WHERE run = ?", number)
        jobs = database.all("SELECT rows, held_back, outcome FROM jobs WHERE run = ? ORDER BY shard", number)
        outcomes = [Outcome(**json.loads(job["outcome"])) for job in jobs if job["outcome"]]
        status = _status_of_run(outcomes, len(jobs))
        state = _final_state(status, run["is_cancelled"])
        database.change(
            "UPDATE runs SET state = ?, finished = ?, status = ?, rows = ?, new_rows = ?, held_back = ?, "
            "has_drifted = ?, cpu_seconds = ? WHERE id = ?",
            state,
            time.time(),
            status,
            sum(job["rows"] for job in jobs),
            self.health.announce_rows(run),
            sum(job["held_back"] for job in jobs),
            any(outcome.has_drifted for outcome in outcomes),
            sum(outcome.cpu_seconds for outcome in outcomes),
            number,
        )
        self._note_hosts(run["agent"], outcomes)
        if state == "failed":
            self._note_failure(run["agent"], number, status, outcomes)
        elif state == "complete":
            self._note_success(run["agent"], number, outcomes)

    def _note_hosts(self, agent: int, outcomes: list[Outcome]) -> None:
        # A host that only some shards ask belongs to their inputs, and must not hold the others up.
        if known_hosts := [set(outcome.hosts) for outcome in outcomes if outcome.hosts]:
            hosts = json.dumps(sorted(set.intersection(*known_hosts)))
            self.database.change("UPDATE agents SET hosts = ? WHERE id = ?", hosts, agent)

    def _note_failure(self, agent: int, run: int, status: int, outcomes: list[Outcome]) -> None:
        errors = [error for outcome in outcomes for error in outcome.errors]
        cause = next((outcome.cause for outcome in outcomes if outcome.status), f"exit status {status}")
        self.health.mark_broken(agent, cause, run=run, status=status, errors=errors[:_ERRORS_IN_AN_EVENT])
        if any(outcome.status == ExtractionError.status or outcome.has_drifted for outcome in outcomes):
            self._want_repair(agent)

    def _note_success(self, agent: int, run: int, outcomes: list[Outcome]) -> None:
        unfilled = set[str]()
        # Where there is a snapshot, the drift check has judged the columns.
        if sum(outcome.rows for outcome in outcomes) >= _ROWS_TO_JUDGE_BY and not self._has_snapshot(agent):
            unfilled = set.intersection(*(set(outcome.unfilled) for outcome in outcomes if outcome.rows))
        self.health.mark_complete(agent, run, unfilled)
        self.database.change("UPDATE agents SET repair = NULL WHERE id = ?", agent)

    def _has_snapshot(self, number: int) -> bool:
        agent = self.agent_set.agents.get(self.database.value("SELECT name FROM agents WHERE id = ?", number))
        return agent is not None and agent.script.has_snapshot

    def _want_repair(self, number: int) -> None:
        """Asks for a repair. An earlier answer stands unless its cause was temporary, such as a failed page."""
        if self._has_snapshot(number):
            self.database.change(
                "UPDATE agents SET repair = ? WHERE id = ? "
                "AND (repair IS NULL OR json_extract(repair, '$.status') NOT IN (0, ?))",
                json.dumps({"outcome": WANTED}),
                number,
                ExtractionError.status,
            )

    def apply_retention(self, number: int, agent: Agent) -> None:
        """Applies an agent's retention settings."""
        old = self.database.all(
            "SELECT id FROM runs WHERE agent = ? AND finished NOT NULL ORDER BY id DESC LIMIT -1 OFFSET ?",
            number,
            agent.entry.keep_runs,
        )
        for (run,) in old:
            self.archive.remove(number, run)
            self.database.change("DELETE FROM runs WHERE id = ?", run)
        # Only a complete run shows that a row has gone from the site.
        latest = self.database.one("SELECT * FROM runs WHERE agent = ? ORDER BY id DESC LIMIT 1", number)
        if agent.entry.keep_rows and latest and latest["state"] == "complete":
            self.repository.forget(number, latest["started"] - agent.entry.keep_rows)


def _status_of_run(outcomes: list[Outcome], jobs: int) -> int:
    statuses = {outcome.status for outcome in outcomes}
    if len(outcomes) < jobs:
        statuses.add(IncompleteError.status)
    return next((status for status in _MOST_SERIOUS_FIRST if status in statuses), IncompleteError.status)


def _final_state(status: int, is_cancelled: bool) -> str:
    if status == 0:
        return "complete"
    return "cancelled" if is_cancelled else "failed"
