"""Fetching an ended job's results from its node, and adding to its agent's rows those that can be trusted."""

from __future__ import annotations

import asyncio
import hashlib
import json
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wndl_scrapy.engine.report import IncompleteError
from wndl_scrapy.manager.job.orders import FILES, LOG, MANIFEST, REFUSED, ROWS, SNAPSHOT, Outcome
from wndl_scrapy.manager.nodes import ScrapydNode
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.repository import Delivery
from wndl_scrapy.manager.store.values import RowValues


@dataclass(frozen=True)
class Results:
    # None if the job did not reach its end, or must be run again.
    outcome: Outcome | None
    rows: int
    # How many of those stay with the run only.
    held_back: int


async def collect(run_states: RunStates, node: ScrapydNode, job: sqlite3.Row) -> Results:
    archive, attempt, place = run_states.archive, job["attempt"], (job["agent"], job["run"], job["shard"])
    outcome = await node.outcome(attempt)
    for kind in _kinds_to_keep(outcome):
        await node.download(attempt, kind, archive.path(*place, kind))
    rows = 0
    if await node.download(attempt, ROWS, archive.path(*place, ROWS)):
        rows = await asyncio.to_thread(archive.count_rows, *place)
    has_lost_rows = outcome and outcome.status == 0 and rows != outcome.rows
    if has_lost_rows or (outcome and outcome.files and not await _fetch_files(run_states, node, attempt)):
        outcome = None
    stored = await asyncio.to_thread(_store, run_states, job, outcome, rows)
    return Results(outcome, rows, rows - stored)


def _kinds_to_keep(outcome: Outcome | None) -> list[str]:
    left = {LOG: True, SNAPSHOT: outcome and outcome.rows_digest, REFUSED: outcome and outcome.refused}
    return [kind for kind, is_left in left.items() if is_left]


async def _fetch_files(run_states: RunStates, node: ScrapydNode, attempt: int) -> bool:
    """Fetches those that the data folder lacks. False if the node has lost or damaged one."""
    manifest = await node.read(attempt, MANIFEST)
    if not manifest.endswith(b"}"):
        return False
    for path, checksum in json.loads(manifest).items():
        target = run_states.archive.downloaded_file(path)
        if await asyncio.to_thread(_has_checksum, target, checksum):
            continue
        await node.download(attempt, f"{FILES}/{checksum}", target, compresses=False)
        if not await asyncio.to_thread(_has_checksum, target, checksum):
            target.unlink(missing_ok=True)
            return False
    return True


def _has_checksum(file: Path, checksum: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == checksum


def _store(run_states: RunStates, job: sqlite3.Row, outcome: Outcome | None, rows: int) -> int:
    number, agent = job["agent"], run_states.agent_set.agents.get(job["name"])
    is_watched = agent is None or run_states.snapshots.watches(number, agent)
    found = islice(run_states.archive.rows(number, job["run"], job["shard"]), rows)
    has_gaps = outcome is None or bool(
        outcome.hides_rows or outcome.has_dead_pages or run_states.health.lost_columns(number, [outcome])
    )
    keys = agent.plan.keys if agent else None
    delivery = Delivery(number, job["run"], job["shard"], time.time(), keys, has_gaps)
    return run_states.repository.add(delivery, filter(_trust(outcome, is_watched), found))


def _trust(outcome: Outcome | None, is_watched: bool) -> Callable[[RowValues], bool]:
    """A wrong row would stand beside the right one for ever, and be announced as new."""
    was_cut_short = outcome is None or outcome.status == IncompleteError.status
    # Drift is judged only at a job's end.
    is_unproved = was_cut_short and is_watched
    if is_unproved or (outcome and (outcome.has_drifted or outcome.has_wrong_rows)):
        return lambda row: False
    return _is_whole if outcome is None or outcome.has_gaps else lambda row: True


def _is_whole(row: RowValues) -> bool:
    return all(map(_is_filled, row.values()))


def _is_filled(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and None not in value
    return value is not None
