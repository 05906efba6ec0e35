"""Handing jobs to nodes, and following them to their end.

Each node has one task, which compares what the ledger says is out on the node with what the node says it runs.
So a restart of either side needs no steps of its own.
"""

from __future__ import annotations

import asyncio
import json
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from wndl_scrapy.manager.agents import AgentSet
from wndl_scrapy.manager.job.orders import LOG, JobArgument, Outcome
from wndl_scrapy.manager.nodes import NodeError, ScrapydNode
from wndl_scrapy.manager.politeness import admit, shares
from wndl_scrapy.manager.results import Results, collect
from wndl_scrapy.manager.run_states import RunStates

logger = logging.getLogger("wndl.manager")

_BUSY_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.2, 2.0
_LONGEST_RETRY_SECONDS = 10
_LOG_SECONDS, _LONGEST_LOG_SECONDS = 5, 300
_CRASHES = 3
# Between asking a job to stop and killing it.
_GRACE_SECONDS = 10
# A job takes about this long to make its first request, which counts towards a host's delay.
_START_SECONDS = 1.0


class Dispatcher:
    def __init__(self, ledger: RunStates) -> None:
        self._ledger = ledger
        self.nodes: dict[str, ScrapydNode] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._news = asyncio.Event()
        self._asked_to_stop: dict[int, float] = {}
        # Lanes that an ended job still holds, and until when.
        self._resting: list[tuple[float, dict[str, int]]] = []
        self._borrowed: list[dict[str, int]] = []
        self._look_again = 0.0

    def wake(self) -> None:
        self._look_again = 0
        self._news.set()
        self._news = asyncio.Event()

    def add(self, node: ScrapydNode, tasks: asyncio.TaskGroup) -> None:
        self.nodes[node.name] = node
        self._tasks[node.name] = tasks.create_task(self._attend(node))

    def keep_only(self, names: Sequence[str]) -> None:
        for name in self.nodes.keys() - set(names):
            del self.nodes[name]
            self._tasks.pop(name).cancel()
        for job in self._ledger.jobs("out"):
            if job["node"] not in names:
                self._ledger.take_back(job)

    @asynccontextmanager
    async def borrowing_a_lane(self, hosts: Collection[str]) -> AsyncIterator[None]:
        """For requests that no job makes. No job takes the lane while this waits for it."""
        lanes = dict.fromkeys(hosts, 1)
        earlier = list(self._borrowed)
        self._borrowed.append(lanes)
        try:
            while True:
                held = [json.loads(job["lanes"]) for job in self._ledger.jobs("out")]
                held += (other for other in earlier if any(other is still for still in self._borrowed))
                if any(admit([(None, list(hosts))], held, self._ledger.fleet.config.hosts, ())):
                    break
                await asyncio.sleep(_IDLE_POLL_SECONDS)
            yield
        finally:
            self._borrowed = [other for other in self._borrowed if other is not lanes]
            self.wake()

    def _out_on(self, node: ScrapydNode) -> list[sqlite3.Row]:
        return [job for job in self._ledger.jobs("out") if job["node"] == node.name]

    async def _attend(self, node: ScrapydNode) -> None:
        while True:
            news, pause = self._news, _IDLE_POLL_SECONDS
            try:
                began = time.monotonic()
                try:
                    await self._visit(node)
                except NodeError as error:
                    self._give_up_on(node, str(error))
                    # A node that refuses the egg starts a process each time that it is asked.
                    await asyncio.sleep(min(1 + 5 * (time.monotonic() - began), _LONGEST_RETRY_SECONDS))
                    continue
                if self._out_on(node) or self._resting:
                    pause = _BUSY_POLL_SECONDS
            except (OSError, sqlite3.Error) as error:
                logger.error("Cannot store results, which wait on the node: %s", error)
                await asyncio.sleep(_LONGEST_RETRY_SECONDS)
            with suppress(TimeoutError):
                # In Python 3.11, wait_for can swallow a cancellation.
                async with asyncio.timeout(pause):
                    await news.wait()

    async def _visit(self, node: ScrapydNode) -> None:
        fleet = self._ledger.fleet
        node.patience = max(fleet.config.node_timeout, 10)
        if node.egg != fleet.version:
            await node.deploy(fleet.version, fleet.egg)
            self.wake()
        active = await node.jobs()
        out = self._out_on(node)
        for stray in active - {str(job["attempt"]) for job in out}:
            await node.signal(stray, "KILL")
        for job in out:
            if str(job["attempt"]) not in active:
                try:
                    await self._collect(node, job)
                except (NodeError, OSError, sqlite3.OperationalError):
                    raise
                except Exception as error:
                    # Trying again would give the same, and hold up every other agent.
                    logger.exception("Agent %s: its results cannot be stored", job["name"])
                    self._ledger.conclude(job, Outcome.failure(f"its results cannot be stored: {error!r}"))
            elif job["is_cancelled"] or time.time() > job["deadline"]:
                await self._stop(node, job["attempt"])
            else:
                await self._follow_log(node, job)
        await node.drop_old_eggs({job["egg"] for job in out})
        while await self._send_one(node):
            # The node whose turn is next need not wait for its own poll.
            self.wake()
        # Only now, as a node may list its jobs and yet refuse to take one, or to give its results.
        if node.problem:
            logger.info("Node %s is up", node.name)
        node.problem, node.last_heard = None, time.monotonic()

    def _give_up_on(self, node: ScrapydNode, problem: str) -> None:
        if not node.problem:
            logger.warning("Node %s is down: %s", node.name, problem)
        node.mark_down(problem)
        is_dead = time.monotonic() - node.last_heard >= self._ledger.fleet.config.node_timeout
        has_relief = any(other.is_up for other in self.nodes.values())
        # With nowhere else to run, a job is best left: its results may be there when the node returns.
        for job in self._out_on(node) if is_dead else ():
            if has_relief or job["is_cancelled"]:
                logger.warning(
                    "Agent %s: shard %d is taken back from %s", job["name"], job["shard"], node.name
                )
                self._ledger.take_back(job)
                self.wake()

    async def _follow_log(self, node: ScrapydNode, job: sqlite3.Row) -> None:
        """Brings a long job's log home now and then, less often as it grows."""
        attempt, now = job["attempt"], time.monotonic()
        began, copied = node.followed.setdefault(attempt, (now, now))
        if now - copied > min(_LOG_SECONDS + (now - began) / 20, _LONGEST_LOG_SECONDS):
            node.followed[attempt] = (began, now)
            place = (job["agent"], job["run"], job["shard"])
            await node.download(attempt, LOG, self._ledger.archive.path(*place, LOG))

    async def _stop(self, node: ScrapydNode, attempt: int) -> None:
        if attempt not in self._asked_to_stop:
            self._asked_to_stop[attempt] = time.monotonic()
            await node.signal(str(attempt), "INT")
        elif time.monotonic() - self._asked_to_stop[attempt] > _GRACE_SECONDS:
            await node.signal(str(attempt), "KILL")

    async def _send_one(self, node: ScrapydNode) -> bool:
        ledger, fleet, now = self._ledger, self._ledger.fleet, time.monotonic()
        if any(until <= now for until, _ in self._resting):
            self._resting, self._look_again = [rest for rest in self._resting if rest[0] > now], 0
        out = ledger.jobs("out")
        counts = Counter(job["node"] for job in out)
        loads = {other: counts[other.name] / other.entry.jobs for other in self.nodes.values() if other.is_up}
        if now < self._look_again or node.egg != fleet.version or not min(loads.values()) >= loads[node] < 1:
            return False
        waiting = [(job, json.loads(job["hosts"])) for job in self._waiting(fleet, out)]
        held = [*(json.loads(job["lanes"]) for job in out), *(lanes for _, lanes in self._resting)]
        held += self._borrowed
        if (admitted := next(admit(waiting, held, fleet.config.hosts, ledger.shared_hosts()), None)) is None:
            self._look_again = now + _IDLE_POLL_SECONDS
            return False
        job, lanes = admitted
        timeout = fleet.agents[job["name"]].entry.timeout
        # Written first: if the manager dies now, the node will not know the job, and it is sent again.
        attempt = ledger.send(job, node.name, fleet.version, lanes, timeout)
        uncollected = [other["attempt"] for other in out if other["node"] == node.name]
        await node.start(
            attempt, fleet.version, JobArgument(job["work"], *shares(lanes, fleet.config.hosts), uncollected)
        )
        return True

    def _waiting(self, fleet: AgentSet, out: Sequence[sqlite3.Row]) -> list[sqlite3.Row]:
        """The jobs that today's egg can run. A run whose agent has changed starts over."""
        current, outdated = [], {}
        for job in self._ledger.jobs("waiting"):
            agent = fleet.agents.get(job["name"])
            if not (agent and job["work"] in agent.files):
                outdated[job["run"]] = job
            elif not job["is_cancelled"]:
                current.append(job)
        for run in outdated.keys() - {job["run"] for job in out}:
            self._ledger.start_over(outdated[run])
        return [job for job in current if job["run"] not in outdated]

    async def _collect(self, node: ScrapydNode, job: sqlite3.Row) -> None:
        """The job counts as done only once its rows are stored."""
        ledger, attempt = self._ledger, job["attempt"]
        results = await collect(ledger, node, job)
        outcome = results.outcome
        has_crashed = outcome is None and attempt in node.accepted
        node.accepted.discard(attempt)
        node.followed.pop(attempt, None)
        was_stopped = self._asked_to_stop.pop(attempt, None) is not None
        if was_stopped and not job["is_cancelled"] and not (outcome and outcome.status == 0):
            late = Outcome.failure("the job ran past the agent's timeout; raise it, or lower shard_size")
            outcome = replace(outcome, errors=[*late.errors, *outcome.errors]) if outcome else late
        elif outcome is None and job["is_cancelled"]:
            outcome = Outcome.failure("the run was cancelled")
        elif has_crashed and job["crashes"] + 1 >= _CRASHES:
            outcome = Outcome.failure(
                f"the job's process died {_CRASHES} times, last on {node.name}; see that Scrapyd's log, "
                "and check that it has memory, a logs_dir and this release of wndl-scrapy"
            )
        if outcome is None:
            ledger.take_back(job, has_crashed=has_crashed)
        else:
            for host, count in json.loads(job["lanes"]).items():
                if (rest := outcome.hosts.get(host, 0) - _START_SECONDS) > 0:
                    self._resting.append((time.monotonic() + rest, {host: count}))
            await asyncio.to_thread(self._conclude, job, outcome, results)
        self.wake()

    def _conclude(self, job: sqlite3.Row, outcome: Outcome, results: Results) -> None:
        self._ledger.conclude(job, outcome, results.rows, results.held_back)
        if outcome.status and not job["is_cancelled"]:
            logger.warning("Agent %s: run %d failed: %s", job["name"], job["run"], outcome.cause)
        if agent := self._ledger.fleet.agents.get(job["name"]):
            self._ledger.tidy(job["agent"], agent)
