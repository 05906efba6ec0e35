"""What the manager shows, as plain data. The API sends it as it is, and the page's templates lay it out."""

from __future__ import annotations

import json
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from math import ceil
from typing import Any, TypeAlias

from wndl_scrapy.engine.report import ExtractionError
from wndl_scrapy.manager.job.orders import LOG
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.store.export import TIMES
from wndl_scrapy.manager.store.repository import RowScope, iso

View: TypeAlias = dict[str, Any]
Query: TypeAlias = Mapping[str, str]

PAGE_SIZE = 50
# Agents are listed in this order.
STATUSES = ("invalid", "broken", "late", "suspect", "ok", "new", "paused")
_CHARTED_RUNS = 20
_LISTED_RUNS = 10
_LATEST_ROWS = 10
_LARGEST_PAGE = 10_000
_LARGEST_ID = 10**15
_LISTED_ERRORS = 50
_LISTED_SHARDS = 20
_LOG_LINES = 200
_LATE_SECONDS = 15 * 60

_AGENTS = f"""SELECT agents.id, name, collection, runs.state AS activity, broken_since, CASE
        WHEN NOT is_listed THEN 'removed'
        WHEN problem NOT NULL THEN 'invalid'
        WHEN is_paused THEN 'paused'
        WHEN broken_since NOT NULL THEN 'broken'
        WHEN runs.state = 'queued' AND runs.queued < ? - {_LATE_SECONDS} THEN 'late'
        WHEN doubt NOT NULL THEN 'suspect'
        WHEN last_complete NOT NULL THEN 'ok'
        ELSE 'new' END AS status
    FROM agents LEFT JOIN runs INDEXED BY no_overlap ON runs.agent = agents.id AND runs.finished IS NULL"""


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _number(query: Query, name: str, default: int, most: int = _LARGEST_ID) -> int:
    text = query.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 18 and 1 <= int(text) <= most):
        raise RefusalError(400, f"{name} must be a whole number from 1 to {most:,}")
    return int(text)


class Views:
    def __init__(self, manager: Manager) -> None:
        self._manager, self._database, self._run_states = manager, manager.database, manager.run_states

    def find(self, name: str) -> sqlite3.Row:
        if agent := self._database.one("SELECT * FROM agents WHERE name = ?", name):
            return agent
        raise RefusalError(404, f"There is no agent {name}")

    def agents(self, query: Query) -> View:
        agents = self._database.all(f"{_AGENTS} WHERE is_listed", time.time())
        counts = Counter(agent["status"] for agent in agents) + Counter(agent["activity"] for agent in agents)
        shown = sorted((agent for agent in agents if _matches(agent, query)), key=_listing_order)
        page, size = _number(query, "page", 1), _number(query, "limit", PAGE_SIZE, _LARGEST_PAGE)
        return {
            "total": len(agents),
            "counts": {name: counts[name] for name in (*STATUSES, "running", "queued")},
            "rows": self._database.value("SELECT coalesce(sum(rows), 0) FROM agents WHERE is_listed"),
            "matching": len(shown),
            "page": page,
            "pages": max(1, ceil(len(shown) / size)),
            "agents": [self._summary(agent) for agent in shown[(page - 1) * size : page * size]],
            "nodes": self._nodes(),
            "problems": list(filter(None, (self._manager.file_problem, self._manager.webhook.problem))),
            **self.collections(query),
        }

    def _nodes(self) -> list[View]:
        jobs = Counter(job["node"] for job in self._run_states.jobs("out"))
        return [
            {
                "name": name,
                "up": node.is_up,
                "problem": node.problem,
                "jobs": jobs[name],
                "slots": node.entry.jobs,
            }
            for name, node in list(self._manager.dispatcher.nodes.items())
        ]

    def _summary(self, state: sqlite3.Row) -> View:
        agent = self.find(state["name"])
        runs = self._database.all(
            "SELECT * FROM runs WHERE agent = ? AND finished NOT NULL ORDER BY id DESC LIMIT ?",
            agent["id"],
            _CHARTED_RUNS,
        )
        is_timed = state["status"] not in ("removed", "invalid", "paused")
        return {
            "name": agent["name"],
            "status": state["status"],
            "activity": state["activity"],
            "has_proposal": json.loads(agent["repair"] or "{}").get("outcome") == "proposed",
            "paused": bool(agent["is_paused"]),
            "cause": agent["problem"] or agent["cause"] or agent["doubt"],
            "broken_since": iso(agent["broken_since"]),
            "last_complete": iso(agent["last_complete"]),
            "next_run": iso(agent["due"]) if is_timed else None,
            "schedule": agent["timed_by"],
            "collection": agent["collection"],
            "rows": agent["rows"],
            "history": [
                {"time": iso(run["finished"]), "rows": run["rows"], "state": run["state"]}
                for run in reversed(runs)
            ],
        }

    def agent(self, query: Query, name: str) -> View:
        stored, ready = self.find(name), self._run_states.agent_set.agents.get(name)
        (state,) = self._database.all(f"{_AGENTS} WHERE name = ?", time.time(), name)
        runs = self._database.all(
            "SELECT * FROM runs WHERE agent = ? AND id < ? ORDER BY id DESC LIMIT ?",
            stored["id"],
            _number(query, "before", _LARGEST_ID),
            _LISTED_RUNS + 1,
        )
        latest = self._database.one(
            "SELECT * FROM runs WHERE agent = ? AND state IN ('complete', 'failed') ORDER BY id DESC LIMIT 1",
            stored["id"],
        )
        return self._summary(state) | {
            "script": ready.entry.script if ready else None,
            "shards": len(ready.shards) if ready else None,
            "runs": [_run(run) for run in runs[:_LISTED_RUNS]],
            "older_runs": runs[_LISTED_RUNS - 1]["id"] if len(runs) > _LISTED_RUNS else None,
            "errors": self._errors(latest["id"]) if latest else [],
            "last_run": _run(latest) if latest else None,
            "mismatched": latest is not None and _has_mismatched(latest),
            "has_snapshot": bool(ready and ready.script.has_snapshot),
            "repair": json.loads(stored["repair"] or "null"),
            "latest": self.agent_rows({"limit": str(_LATEST_ROWS)}, name),
        }

    def _outcomes(self, run: int) -> Iterator[View]:
        failing_first = (
            "ORDER BY json_extract(outcome, '$.status') > 0 IS NOT 1, state != 'out', outcome IS NULL, shard"
        )
        for job in self._database.all(f"SELECT * FROM jobs WHERE run = ? {failing_first}", run):
            outcome = json.loads(job["outcome"] or "{}")
            yield {"shard": job["shard"], "state": job["state"], "node": job["node"], **outcome}

    def _errors(self, run: int) -> list[View]:
        errors = (error for outcome in self._outcomes(run) for error in outcome.get("errors", ()))
        return list(islice(errors, _LISTED_ERRORS))

    def find_run(self, number: str) -> sqlite3.Row:
        query = "SELECT runs.*, name FROM runs JOIN agents ON agents.id = agent WHERE runs.id = ?"
        if run := self._database.one(query, _number({"run": number}, "run", 1)):
            return run
        raise RefusalError(404, f"There is no run {number}; it may be older than keep_runs allows")

    def run(self, query: Query, number: str) -> View:
        run = self.find_run(number)
        jobs = list(self._outcomes(run["id"]))
        log = deque(
            self._run_states.archive.lines(run["agent"], run["id"], jobs[0]["shard"], LOG), _LOG_LINES
        )
        return _run(run) | {
            "agent": run["name"],
            "errors": self._errors(run["id"]),
            "shards": len(jobs),
            "shards_done": sum("status" in job for job in jobs),
            "jobs": [
                {key: job.get(key) for key in ("shard", "state", "node", "status", "summary")}
                for job in jobs[:_LISTED_SHARDS]
            ],
            "log_end": b"".join(log).decode(errors="replace"),
        }

    def run_lines(self, run: sqlite3.Row, kind: str) -> Iterator[bytes]:
        for (shard,) in self._database.all("SELECT shard FROM jobs WHERE run = ? ORDER BY shard", run["id"]):
            yield from self._run_states.archive.lines(run["agent"], run["id"], shard, kind)

    def collections(self, query: Query) -> View:
        found = self._database.all(
            "SELECT collection AS name, count(*) AS agents, sum(rows) AS rows FROM agents "
            "WHERE collection > '' GROUP BY collection"
        )
        return {"collections": [dict(collection) for collection in found]}

    def table(self, kind: str, name: str) -> tuple[RowScope, list[str], int]:
        """An agent's or a collection's scope, columns and number of rows."""
        if kind == "agents":
            members = [self.find(name)]
            scope = RowScope.of_agent(members[0]["id"])
        else:
            query = "SELECT columns, sum(rows) AS rows FROM agents WHERE collection = ? GROUP BY columns"
            members, scope = list(self._database.all(query, name)), RowScope.of_collection(name)
        if not members:
            raise RefusalError(404, f"There is no collection {name}")
        columns = dict.fromkeys(column for member in members for column in json.loads(member["columns"]))
        return scope, list(columns), sum(member["rows"] for member in members)

    def agent_rows(self, query: Query, name: str) -> View:
        return self._rows(query, "agents", name)

    def collection_rows(self, query: Query, name: str) -> View:
        return self._rows(query, "collections", name)

    def _rows(self, query: Query, kind: str, name: str) -> View:
        scope, columns, total = self.table(kind, name)
        size = _number(query, "limit", PAGE_SIZE, _LARGEST_PAGE)
        found = self._run_states.repository.newest(
            scope, query.get("q", ""), size + 1, _number(query, "before", _LARGEST_ID)
        )
        return {
            "kind": kind,
            "name": name,
            "columns": columns,
            "total": total,
            "rows": [row.values("_agent", *TIMES) for row in found[:size]],
            "before": found[size - 1].id if found[size:] else None,
        }


def _matches(agent: sqlite3.Row, query: Query) -> bool:
    """Whether the agent passes the list's status filter and its search."""
    status = query.get("status")
    if status and status not in (agent["status"], agent["activity"]):
        return False
    text = f"{agent['name']} {agent['collection'] or ''}".casefold()
    return all(word in text for word in query.get("q", "").casefold().split())


def _listing_order(agent: sqlite3.Row) -> tuple[int, float, str]:
    return STATUSES.index(agent["status"]), agent["broken_since"] or 0, agent["name"].casefold()


def _has_mismatched(run: sqlite3.Row) -> bool:
    return bool(run["has_drifted"] or run["status"] == ExtractionError.status)


def _run(run: sqlite3.Row) -> View:
    return {
        **{
            key: run[key] for key in ("id", "state", "status", "rows", "new_rows", "held_back", "cpu_seconds")
        },
        **{key: iso(run[key]) for key in ("queued", "started", "finished")},
        "seconds": round(run["finished"] - run["started"], 1) if run["finished"] and run["started"] else None,
        "drifted": bool(run["has_drifted"]),
    }
