"""The snapshots that the manager keeps for agents whose scripts have none of their own."""

from __future__ import annotations

import json
import logging
import re
import sqlite3
import time
from dataclasses import replace
from pathlib import Path

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.agents import Agent
from wndl_scrapy.manager.job.baseline import BASELINE, seal
from wndl_scrapy.manager.job.egg import unzipped
from wndl_scrapy.manager.job.orders import SNAPSHOT, JobArgument, Outcome
from wndl_scrapy.manager.store.archive import Archive
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.storage.atomic import save

logger = logging.getLogger("wndl.manager")

# The shard whose job takes the snapshot.
_SHARD = 1
# A design may change little by little while the rows stay the same.
_RENEWAL_SECONDS = 86400
_FILE_NAME = re.compile(r"(pages/)?[\w-]*\.\w+")


class Snapshots:
    def __init__(self, database: Database, archive: Archive) -> None:
        self._database, self._archive = database, archive

    def folder(self, agent: int) -> Path:
        return self._database.folder / "snapshots" / str(agent)

    def of(self, agent: int) -> sqlite3.Row | None:
        return self._database.one("SELECT * FROM snapshots WHERE agent = ?", agent)

    def watches(self, number: int, agent: Agent) -> bool:
        """Whether the agent's runs are checked against a snapshot, its script's or the manager's."""
        return agent.script.has_snapshot or self.of(number) is not None

    def instructed(self, argument: JobArgument, job: sqlite3.Row, agent: Agent) -> JobArgument:
        """With what the job is to check its pages against, and when it is to take a new snapshot."""
        if agent.script.has_snapshot:
            return argument
        stored, unless = self._binding(job["agent"]), ""
        if stored:
            argument = replace(argument, baseline=seal(stored["baseline"], agent.files[job["work"]]))
            is_fresh = (
                stored["script"] == agent.script.folder and time.time() - stored["taken"] < _RENEWAL_SECONDS
            )
            unless = stored["rows_digest"] if is_fresh else ""
        return replace(argument, snapshot_unless=unless if job["shard"] == _SHARD else None)

    def follow_script(self, number: int, agent: Agent) -> None:
        """An edit is the user's word, unless it is meant to mend drift. Then the snapshot is its test."""
        has_drifted = self._database.value(
            "SELECT has_drifted FROM runs WHERE agent = ? AND state IN ('complete', 'failed') ORDER BY id DESC LIMIT 1",
            number,
        )
        if not has_drifted:
            self._database.change(
                "DELETE FROM snapshots WHERE agent = ? AND script != ?", number, agent.script.folder
            )

    def renew(self, run: sqlite3.Row, agent: Agent, outcome: Outcome) -> None:
        """Call it for a healthy run, with the outcome of its first shard."""
        stored = self._binding(run["agent"])
        # Drift cannot be told from a few rows, so such a run may have lost a column unnoticed.
        has_lost_a_column = stored and not set(outcome.unfilled) <= set(json.loads(stored["unfilled"]))
        packed = self._archive.read(run["agent"], run["id"], _SHARD, SNAPSHOT)
        if not (packed and outcome.rows_digest) or has_lost_a_column:
            return
        files, folder = unzipped(packed), self.folder(run["agent"])
        try:
            folder.parent.mkdir(exist_ok=True)
            save({folder: {name: data for name, data in files.items() if _FILE_NAME.fullmatch(name)}})
        except (InputError, OSError) as error:
            logger.warning("Agent %s: its snapshot cannot be saved: %s", agent.entry.name, error)
            return
        self._database.change(
            "REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)",
            *(run["agent"], time.time(), agent.script.folder, outcome.rows_digest),
            *(json.dumps(outcome.unfilled), files[BASELINE]),
        )

    def discard_draft(self, run: sqlite3.Row) -> None:
        self._archive.path(run["agent"], run["id"], _SHARD, SNAPSHOT).unlink(missing_ok=True)

    def _binding(self, agent: int) -> sqlite3.Row | None:
        """The snapshot, unless the user has said that the site is right as it is now."""
        return (
            None
            if self._database.value("SELECT accepted_at FROM agents WHERE id = ?", agent)
            else self.of(agent)
        )
