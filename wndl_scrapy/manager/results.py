"""Fetching an ended job's results from its node, and adding to its agent's rows those that can be trusted."""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wndl_scrapy.engine.report import IncompleteError
from wndl_scrapy.manager.agents import Agent
from wndl_scrapy.manager.job.orders import LOG, ROWS, Outcome
from wndl_scrapy.manager.nodes import ScrapydNode
from wndl_scrapy.manager.run_states import RunStates


@dataclass(frozen=True)
class Results:
    # None if the job did not reach its end, or must be run again.
    outcome: Outcome | None
    rows: int
    # How many of those stay with the run only.
    held_back: int


async def collect(run_states: RunStates, node: ScrapydNode, job: sqlite3.Row) -> Results:
    attempt, place = job["attempt"], (job["agent"], job["run"], job["shard"])
    outcome = await node.outcome(attempt)
    await node.download(attempt, LOG, run_states.archive.path(*place, LOG))
    rows = 0
    if await node.download(attempt, ROWS, run_states.archive.path(*place, ROWS)):
        rows = await asyncio.to_thread(run_states.archive.count_rows, *place)
    if outcome and outcome.status == 0 and rows != outcome.rows:
        # The node has lost or damaged them.
        outcome = None
    is_trusted = _trust(run_states.agent_set.agents.get(job["name"]), outcome)
    trusted = filter(is_trusted, islice(run_states.archive.rows(*place), rows))
    stored = await asyncio.to_thread(run_states.repository.add, job["agent"], trusted, time.time())
    return Results(outcome, rows, rows - stored)


def _trust(agent: Agent | None, outcome: Outcome | None) -> Callable[[dict[str, Any]], bool]:
    """A wrong row would stand beside the right one for ever, and be announced as new."""
    was_cut_short = outcome is None or outcome.status == IncompleteError.status
    # Drift is judged only at a job's end.
    is_unproved = was_cut_short and (agent is None or agent.script.has_snapshot)
    if is_unproved or (outcome and outcome.has_drifted):
        return lambda row: False
    return _is_whole if outcome is None or outcome.has_gaps else lambda row: True


def _is_whole(row: dict[str, Any]) -> bool:
    return all(map(_is_filled, row.values()))


def _is_filled(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and None not in value
    return value is not None
