"""The running manager: it follows the agents file, and keeps the scheduler, the nodes and the webhook going."""

from __future__ import annotations

import asyncio
import logging
import time
from dataclasses import replace
from pathlib import Path

import aiohttp

from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.agents import AgentSet, load_agents, stamp
from wndl_scrapy.manager.config import Config, NodeEntry
from wndl_scrapy.manager.dispatcher import JobDispatcher
from wndl_scrapy.manager.feeds import AgentFeeds
from wndl_scrapy.manager.nodes import ScrapydNode
from wndl_scrapy.manager.own_node import supervise
from wndl_scrapy.manager.repairs import Repairs
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.scheduler import Scheduler
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.webhook import Webhook

logger = logging.getLogger("wndl.manager")

OWN_NODE = "this machine"
_WATCH_SECONDS = 1.0
_WATCHED_FILES_A_SECOND = 2000
# A script that cannot be read does not tell which rule files to watch.
_RETRY_SECONDS = 15
# Long enough for a node to restart.
_TIMEOUTS_IN_AN_OUTAGE = 4


class Manager:
    def __init__(
        self, path: Path, config: Config, database: Database, session: aiohttp.ClientSession
    ) -> None:
        self.path, self.database, self._session = path, database, session
        self.run_states = RunStates(database, AgentSet(config))
        self.dispatcher = JobDispatcher(self.run_states)
        self.repairs = Repairs(self.run_states, self.dispatcher)
        self.webhook = Webhook(self.run_states, session)
        self.feeds = AgentFeeds(self.run_states, path.parent)
        self._scheduler = Scheduler(database, self._on_due)
        # Why the agents file, as it is now, is not in use.
        self.file_problem: str | None = None
        self._reloading = asyncio.Lock()
        self._own_node: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Runs until it is cancelled."""
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._scheduler.run())
            self._tasks.create_task(self.webhook.deliver())
            self._tasks.create_task(self.repairs.run(self._tasks))
            self._tasks.create_task(self.feeds.run())
            self._tasks.create_task(self._watch_for_an_outage())
            await self._follow_files()

    def run_now(self, name: str) -> int | None:
        if run := self.run_states.queue(name):
            self.dispatcher.wake()
        return run

    def pause(self, agent: int) -> bool:
        """A run that has begun goes on, and one that is queued is cancelled. Tells whether there was such a one."""
        with self.database.writing() as sql:
            sql.execute("UPDATE agents SET is_paused = 1 WHERE id = ?", (agent,))
            run = self.run_states.active_run(agent)
            return run is not None and run["state"] == "queued" and self.cancel(agent)

    def resume(self, name: str) -> None:
        self.database.change("UPDATE agents SET is_paused = 0 WHERE name = ?", name)
        if self.database.value("SELECT broken_since AND cause IS NULL FROM agents WHERE name = ?", name):
            # Its files were changed while it was paused, and no run has shown whether that helped.
            self.run_now(name)

    def cancel(self, agent: int) -> bool:
        if run := self.run_states.active_run(agent):
            self.run_states.cancel(run["id"])
            self.dispatcher.wake()
        return run is not None

    def _on_due(self, name: str) -> None:
        if not self.database.value("SELECT is_paused FROM agents WHERE name = ?", name):
            self.run_now(name)

    async def _watch_for_an_outage(self) -> None:
        """With no node to run them, agents would wait for ever and look healthy."""
        served = time.monotonic()
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            agent_set, nodes = self.run_states.agent_set, self.dispatcher.nodes.values()
            if not agent_set.agents or any(not node.problem for node in nodes):
                served = time.monotonic()
            elif time.monotonic() - served > _TIMEOUTS_IN_AN_OUTAGE * agent_set.config.node_timeout:
                why = next(
                    (f"{node.name} is down: {node.problem}" for node in nodes), "see the manager's log"
                )
                await asyncio.to_thread(
                    self.run_states.health.mark_waiting_as_broken, f"no node can run it; {why}"
                )

    async def _follow_files(self) -> None:
        while True:
            stamps = await asyncio.to_thread(stamp, [self.path, *self.run_states.agent_set.stamps])
            if await self.reload():
                stamps = self.run_states.agent_set.stamps
            retry, seen = time.monotonic() + _RETRY_SECONDS, stamps
            while True:
                await asyncio.sleep(max(_WATCH_SECONDS, len(stamps) / _WATCHED_FILES_A_SECOND))
                earlier, seen = seen, await asyncio.to_thread(stamp, stamps)
                is_due = seen != stamps or (self.run_states.agent_set.problems and time.monotonic() > retry)
                # A file that is still changing may be half written.
                if is_due and seen == earlier:
                    break

    async def reload(self) -> bool:
        """Reads the agents file now, and tells whether it is in use."""
        async with self._reloading:
            return await self._reload()

    async def _reload(self) -> bool:
        earlier = self.run_states.agent_set
        try:
            agent_set = await asyncio.to_thread(load_agents, self.path, earlier)
        except InputError as error:
            if str(error) != self.file_problem:
                logger.error("%s. The agents run on as they were", error)
            self.file_problem = str(error)
            return False
        self.file_problem = None
        if agent_set == earlier:
            return True
        await asyncio.to_thread(self.run_states.register, agent_set)
        self._scheduler.update({name: agent.entry.schedule for name, agent in agent_set.agents.items()})
        self._update_nodes(agent_set.config)
        self.dispatcher.wake()
        for name, problem in agent_set.problems.items():
            if problem != earlier.problems.get(name):
                logger.error("Agent %s cannot run: %s", name, problem)
        logger.info(
            "Read %s: %d of %d agents can run",
            self.path,
            len(agent_set.agents),
            len(agent_set.agents | agent_set.problems),
        )
        return True

    def _update_nodes(self, config: Config) -> None:
        self.dispatcher.keep_only([entry.url for entry in config.nodes] or [OWN_NODE])
        for entry in config.nodes:
            self._set_node(entry.url, entry)
        if config.nodes and self._own_node:
            self._own_node.cancel()
            self._own_node = None
        elif not config.nodes and not self._own_node:
            folder = self.database.folder / "scrapyd"
            self._own_node = self._tasks.create_task(supervise(folder, self._set_own_node))
        elif node := self.dispatcher.nodes.get(OWN_NODE):
            node.entry = replace(node.entry, jobs=config.jobs)

    def _set_own_node(self, entry: NodeEntry) -> None:
        self._set_node(OWN_NODE, replace(entry, jobs=self.run_states.agent_set.config.jobs))
        self.dispatcher.nodes[OWN_NODE].egg = None

    def _set_node(self, name: str, entry: NodeEntry) -> None:
        if node := self.dispatcher.nodes.get(name):
            node.entry = entry
        else:
            project = self.database.value("SELECT project FROM fleet")
            self.dispatcher.add(ScrapydNode(name, entry, project, self._session), self._tasks)
