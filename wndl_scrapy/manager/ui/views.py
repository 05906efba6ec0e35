"""What the manager shows, as plain data. The API sends it as it is, and the page's templates lay it out."""

from __future__ import annotations

import json
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import ceil

from wndl_scrapy.engine.report import ExtractionError
from wndl_scrapy.manager.job.orders import LOG
from wndl_scrapy.manager.schedule import Cron
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.manager.store.search import has_words
from wndl_scrapy.manager.store.tables import CHANGES, CURRENT
from wndl_scrapy.manager.store.values import iso
from wndl_scrapy.manager.ui.queries import LARGEST_ID, Query, RefusalError, View, page_size, whole_number
from wndl_scrapy.manager.ui.row_views import RowViews

# Agents are listed in this order.
STATUSES = ("invalid", "broken", "late", "suspect", "ok", "new", "paused")
_IN_NEED = STATUSES[:4]
_ACTIVITIES = ("running", "queued", "stopping")
_CHANGE_KINDS = ("added", "changed", "removed")
_RUN_COLUMNS = ("id", "status", "rows", "new_rows", "held_back", *_CHANGE_KINDS, "note", "cpu_seconds")
_CHARTED_RUNS = 20
_LISTED_RUNS = 10
_LATEST_ROWS = 10
_FIRST_ROWS = 20
_LISTED_ERRORS = 50
_LISTED_SHARDS = 20
_LOG_LINES = 200
_LATE_SECONDS = 15 * 60

# `health` is the status that an agent would have if it were not paused.
_AGENTS = f"""SELECT *,
        CASE WHEN is_paused AND health NOT IN ('removed', 'invalid') THEN 'paused' ELSE health END AS status
    FROM (SELECT agents.id, name, collection, broken_since, is_paused,
        CASE WHEN runs.is_cancelled THEN 'stopping' ELSE runs.state END AS activity,
        CASE
            WHEN NOT is_listed THEN 'removed'
            WHEN problem NOT NULL THEN 'invalid'
            WHEN broken_since NOT NULL AND (cause NOT NULL OR NOT is_paused) THEN 'broken'
            WHEN runs.state = 'queued' AND runs.queued < ? - {_LATE_SECONDS} THEN 'late'
            WHEN doubt NOT NULL THEN 'suspect'
            WHEN last_complete NOT NULL THEN 'ok'
            ELSE 'new' END AS health
        FROM agents LEFT JOIN runs INDEXED BY no_overlap ON runs.agent = agents.id AND runs.finished IS NULL)"""


class Views:
    def __init__(self, manager: Manager) -> None:
        self._manager, self._database, self._run_states = manager, manager.database, manager.run_states
        self.rows = RowViews(manager.run_states)

    def agents(self, query: Query) -> View:
        agents = self._database.all(_AGENTS, time.time())
        found = _searched(agents, query.get("q", ""))
        counts, overall = _counts(found), _counts(agents)
        wanted = query.get("status") or "listed"
        shown = sorted((agent for agent in found if wanted in _filters(agent)), key=_listing_order)
        page, size = whole_number(query, "page", 1), page_size(query)
        (sums,) = self._database.all("SELECT total(rows), total(current_rows) FROM agents WHERE is_listed")
        manager = self._manager
        return {
            "total": overall["listed"],
            "need_attention": overall["attention"],
            "activity": {name: overall[name] for name in _ACTIVITIES},
            "found": counts["listed"],
            "counts": {name: counts[name] for name in ("attention", *STATUSES, *_ACTIVITIES, "removed")},
            "rows": int(sums[0]),
            "current_rows": int(sums[1]),
            "matching": len(shown),
            "page": page,
            "pages": max(1, ceil(len(shown) / size)),
            "agents": [self._summary(agent) for agent in shown[(page - 1) * size : page * size]],
            "nodes": self._nodes(),
            "problems": [
                *filter(None, (manager.file_problem, manager.webhook.problem)),
                *manager.feeds.problems.values(),
            ],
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
        agent = self.rows.find(state["name"])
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
            "current_rows": agent["current_rows"],
            "needs_attention": state["health"] in _IN_NEED,
            "last_changes": {kind: runs[0][kind] or 0 for kind in _CHANGE_KINDS} if runs else None,
            "history": [
                {"time": iso(run["finished"]), "rows": run["rows"], "state": run["state"]}
                for run in reversed(runs)
            ],
        }

    def summary(self, name: str) -> View:
        (state,) = self._database.all(f"{_AGENTS} WHERE name = ?", time.time(), self.rows.find(name)["name"])
        return self._summary(state)

    def agent_rows(self, query: Query, name: str) -> View:
        return self.rows.of_agent(query, name) | {"agent": self.summary(name)}

    def agent(self, query: Query, name: str) -> View:
        stored, summary = self.rows.find(name), self.summary(name)
        runs = self._database.all(
            "SELECT * FROM runs WHERE agent = ? AND id < ? ORDER BY id DESC LIMIT ?",
            stored["id"],
            whole_number(query, "before", LARGEST_ID),
            _LISTED_RUNS + 1,
        )
        return {
            **summary,
            **self._setup(stored),
            **self._last_verdict(stored["id"], is_standing=bool(summary["cause"])),
            "runs": [_run(run) for run in runs[:_LISTED_RUNS]],
            "older_runs": runs[_LISTED_RUNS - 1]["id"] if len(runs) > _LISTED_RUNS else None,
            "repair": json.loads(stored["repair"] or "null"),
            "latest": self.rows.newest(name, _LATEST_ROWS),
            "current": self.rows.of_agent({"view": CURRENT, "limit": str(_FIRST_ROWS)}, name),
        }

    def _last_verdict(self, agent: int, *, is_standing: bool) -> View:
        """The errors of a paused agent stop standing when its files change."""
        query = (
            "SELECT * FROM runs WHERE agent = ? AND state IN ('complete', 'failed') ORDER BY id DESC LIMIT 1"
        )
        run = self._database.one(query, agent)
        if not (run and run["status"] and is_standing):
            return {"last_run": run and _run(run), "errors": [], "refused_pages": [], "mismatched": False}
        return {
            "last_run": _run(run),
            "errors": self._errors(run["id"]),
            "refused_pages": self._refused_pages(run["id"]),
            "mismatched": _has_mismatched(run),
        }

    def _setup(self, stored: sqlite3.Row) -> View:
        """What the agents file says of an agent, and how it is watched."""
        agent = self._run_states.agent_set.agents.get(stored["name"])
        if agent is None:
            return dict.fromkeys(("script", "shards", "timer", "snapshot", "feed_problem")) | {
                "has_snapshot": False
            }
        schedule = agent.entry.schedule
        return {
            "script": agent.entry.script,
            "shards": len(agent.shards),
            "timer": schedule.expression if isinstance(schedule, Cron) else schedule.written,
            "has_snapshot": self._run_states.snapshots.watches(stored["id"], agent),
            "snapshot": {"owner": "script"} if agent.script.has_snapshot else self._managed_snapshot(stored),
            "feed_problem": self._manager.feeds.problems.get(stored["name"]),
        }

    def _managed_snapshot(self, stored: sqlite3.Row) -> View:
        snapshot = self._run_states.snapshots.of(stored["id"])
        query = "SELECT json_extract(outcome, '$.snapshot_problem') FROM jobs WHERE run = ? AND shard = 1"
        return {
            "owner": "manager",
            "taken": iso(snapshot["taken"]) if snapshot else None,
            "problem": self._database.value(query, stored["current_run"]),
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

    def _refused_pages(self, run: int) -> list[View]:
        pages = (
            {"name": name, "path": f"/api/runs/{run}/refused/{outcome['shard']}/{name}"}
            for outcome in self._outcomes(run)
            for name in outcome.get("refused", ())
        )
        return list(islice(pages, _LISTED_SHARDS))

    def find_run(self, number: str) -> sqlite3.Row:
        query = "SELECT runs.*, name FROM runs JOIN agents ON agents.id = agent WHERE runs.id = ?"
        if run := self._database.one(query, whole_number({"run": number}, "run", 1)):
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
            "refused_pages": self._refused_pages(run["id"]),
            "changes": self.rows.of_agent(
                {"view": CHANGES, "run": number, "limit": str(_FIRST_ROWS)}, run["name"]
            ),
            "log_end": b"".join(log).decode(errors="replace"),
        }

    def run_lines(self, run: sqlite3.Row, kind: str) -> Iterator[bytes]:
        for (shard,) in self._database.all("SELECT shard FROM jobs WHERE run = ? ORDER BY shard", run["id"]):
            yield from self._run_states.archive.lines(run["agent"], run["id"], shard, kind)

    def collections(self, query: Query) -> View:
        found = self._database.all(
            "SELECT collection AS name, count(*) AS agents, sum(rows) AS rows, sum(current_rows) AS current_rows "
            "FROM agents "
            "WHERE collection > '' GROUP BY collection"
        )
        return {"collections": [dict(collection) for collection in found]}


def _searched(agents: Sequence[sqlite3.Row], search: str) -> Sequence[sqlite3.Row]:
    if not search.strip():
        return agents
    return [agent for agent in agents if has_words(f"{agent['name']} {agent['collection'] or ''}", search)]


def _filters(agent: sqlite3.Row) -> list[str]:
    """The names of the filters that the agent passes."""
    if agent["status"] == "removed":
        return ["removed"]
    return [
        "listed",
        agent["status"],
        agent["activity"],
        *(["attention"] if agent["health"] in _IN_NEED else []),
    ]


def _counts(agents: Iterable[sqlite3.Row]) -> Counter[str]:
    return Counter(name for agent in agents for name in _filters(agent))


def _listing_order(agent: sqlite3.Row) -> tuple[int, float, str]:
    status = agent["health"] if agent["health"] in _IN_NEED else agent["status"]
    return (*STATUSES, "removed").index(status), agent["broken_since"] or 0, agent["name"].casefold()


def _has_mismatched(run: sqlite3.Row) -> bool:
    return bool(run["has_drifted"] or run["status"] == ExtractionError.status)


def _run(run: sqlite3.Row) -> View:
    return {
        **{key: run[key] for key in _RUN_COLUMNS},
        "state": "stopping" if run["is_cancelled"] and not run["finished"] else run["state"],
        **{key: iso(run[key]) for key in ("queued", "started", "finished")},
        "seconds": round(run["finished"] - run["started"], 1) if run["finished"] and run["started"] else None,
        "drifted": bool(run["has_drifted"]),
    }
