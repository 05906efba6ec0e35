"""The states of agents, runs and jobs. Each change is one transaction, with the events that it causes."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from wndl_scrapy.manager.agents import Agent, AgentSet
from wndl_scrapy.manager.events import Events
from wndl_scrapy.manager.health import Health
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.repair_states import RepairStates
from wndl_scrapy.manager.run_ending import RunEnding
from wndl_scrapy.manager.snapshots import Snapshots
from wndl_scrapy.manager.store.archive import Archive
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.repository import Repository

_JOBS = """SELECT jobs.*, runs.agent, runs.is_cancelled, agents.name FROM jobs
    CROSS JOIN runs ON runs.id = jobs.run CROSS JOIN agents ON agents.id = runs.agent"""


class RunStates:
    def __init__(self, database: Database, agent_set: AgentSet) -> None:
        self.database, self.agent_set = database, agent_set
        self.repository, self.archive = Repository(database), Archive(database.folder)
        self._events, self.repairs = Events(database), RepairStates(database)
        self.health, self.snapshots = Health(database, self._events), Snapshots(database, self.archive)
        self._ending = RunEnding(database, self._events, self.health, self.snapshots, self.repairs)

    def register(self, agent_set: AgentSet) -> None:
        """Brings the database into line with the agents file. An agent that has left it keeps its rows and runs."""
        self._list_agents(agent_set)
        self.agent_set = agent_set
        self._events.has_webhook = bool(agent_set.config.webhook)
        self._events.views = agent_set.config.webhook_views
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
                changed.append((row, agent))
        with self.database.writing():
            for row, agent in changed:
                self._note_revision(row, agent)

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

    def _note_revision(self, row: sqlite3.Row, agent: Agent) -> None:
        name = row["name"]
        self.database.change("UPDATE agents SET edition = ? WHERE id = ?", agent.revision, row["id"])
        self.snapshots.follow_script(row["id"], agent)
        is_repaired = self.repairs.is_applied(name)
        if not is_repaired:
            self.repairs.set(name, None)
        if row["is_paused"] and not is_repaired:
            # Its errors were those of its earlier files. It counts as broken until a run says otherwise.
            self.database.change("UPDATE agents SET cause = NULL, doubt = NULL WHERE id = ?", row["id"])
        elif row["broken_since"] or row["doubt"] or is_repaired:
            # Whoever has repaired an agent wants to know at once whether it worked.
            self.queue(name)

    def accept_site(self, name: str) -> None:
        """The agent's next complete run is taken as right, and gives it a new snapshot."""
        self.database.change("UPDATE agents SET accepted_at = ? WHERE name = ?", time.time(), name)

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
            name = self.database.value("SELECT name FROM agents WHERE id = ?", run["agent"])
            self._ending.close(run, self.agent_set.agents.get(name))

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
        # Only a complete run that is in no doubt shows that a row has gone from the site.
        latest = self.database.one("SELECT * FROM runs WHERE agent = ? ORDER BY id DESC LIMIT 1", number)
        if agent.entry.keep_rows and latest and latest["may_expire"]:
            self.repository.forget(number, latest["started"] - agent.entry.keep_rows)
