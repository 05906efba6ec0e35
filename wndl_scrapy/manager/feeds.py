"""Keeping each agent's feed, a file or a database's table, equal to its current rows."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
import time
from pathlib import Path

from wndl_scrapy.crawl.feeds.address import hide_password
from wndl_scrapy.crawl.feeds.typed.table import TableSchema
from wndl_scrapy.errors import WndlError
from wndl_scrapy.extract.column_type import ANY
from wndl_scrapy.manager.agents import Agent
from wndl_scrapy.manager.job.egg import digest
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.store.export import TEXT_FORMATS, export, feed_format, write_typed
from wndl_scrapy.manager.store.tables import Tables
from wndl_scrapy.plan.column_types import column_types
from wndl_scrapy.storage.atomic import replacing

logger = logging.getLogger("wndl.manager")

_POLL_SECONDS = 1.0
_RETRY_SECONDS = 60


class AgentFeeds:
    def __init__(self, run_states: RunStates, home: Path) -> None:
        self._run_states, self._database, self._home = run_states, run_states.database, home
        # For each agent whose feed is out of date: why, what was to be written, and when to try that again.
        self._failures: dict[str, tuple[str, str, float]] = {}

    @property
    def problems(self) -> dict[str, str]:
        return {name: problem for name, (problem, _, _) in self._failures.copy().items()}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            agents = {
                name: agent for name, agent in self._run_states.agent_set.agents.items() if agent.entry.feed
            }
            self._failures = {name: failure for name, failure in self._failures.items() if name in agents}
            if agents:
                await asyncio.to_thread(self._update_all, agents)

    def _update_all(self, agents: dict[str, Agent]) -> None:
        for stored in self._database.all("SELECT * FROM agents WHERE current_run NOT NULL"):
            if agent := agents.get(stored["name"]):
                self._update(stored, agent, agent.entry.feed or "")

    def _update(self, stored: sqlite3.Row, agent: Agent, address: str) -> None:
        name, wanted = stored["name"], digest(f"{stored['current_run']} {address}".encode())
        _, failed, retry = self._failures.get(name, ("", "", 0))
        if stored["fed"] == wanted or (failed == wanted and time.monotonic() < retry):
            return
        try:
            self._write(stored, agent, address)
            self._database.change("UPDATE agents SET fed = ? WHERE id = ?", wanted, stored["id"])
        except (WndlError, OSError, ValueError, sqlite3.Error) as error:
            problem = f"The feed of {name} is out of date: {hide_password(str(error), address)}"
            logger.warning("%s", problem)
            self._failures[name] = problem, wanted, time.monotonic() + _RETRY_SECONDS
        else:
            self._failures.pop(name, None)

    def _write(self, stored: sqlite3.Row, agent: Agent, address: str) -> None:
        table, types = Tables(self._database, [stored]).current(), column_types(agent.plan)
        file_format, path = feed_format(address) or "", self._home / Path(address).expanduser()
        if file_format in TEXT_FORMATS:
            with replacing(path) as file:
                file.writelines(export(table, (), file_format, stored["name"], types))
            return
        schema = TableSchema(stored["name"], {column: types.get(column, ANY) for column in table.columns})
        write_typed(file_format, address if file_format == "postgresql" else path, schema, table.every)
