"""Handing jobs to nodes, and following them to their end.

Each node has one task, which compares what the database says is out on the node with what the node says it runs.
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
from wndl_scrapy.manager.job.orders import LOG, WAITING, JobArgument, Outcome
from wndl_scrapy.manager.nodes import NodeError, ScrapydNode
from wndl_scrapy.manager.politeness import admit, shares
from wndl_scrapy.manager.results import Results, collect
from wndl_scrapy.manager.run_states import RunStates

logger = logging.getLogger("wndl.manager")

_BUSY_POLL_SECONDS = 0.2
_IDLE_POLL_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 10
# After a failed exchange, a node is left alone for this many times as long as the exchange took.
_RETRY_FACTOR = 5
_SHORTEST_NODE_TIMEOUT_SECONDS = 10
# The pause between copies of a job's log grows by a share of the job's age.
_LOG_SECONDS = 5
_LOG_SHARE_OF_AGE = 0.05
_LONGEST_LOG_SECONDS = 300
_MOST_CRASHES = 3
# Between asking a job to stop and killing it.
_GRACE_SECONDS = 10
# A job takes about this long to make its first request, which counts towards a host's delay.
_START_SECONDS = 1.0


class JobDispatcher:
    def __init__(self, run_states: RunStates) -> None:
        self._run_states = run_states
        self.nodes: dict[str, ScrapydNode] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        self._asked_to_stop: dict[int, float] = {}
        # Permits that an ended job holds until its host's delay has passed, each with that time.
        self._resting: list[tuple[float, dict[str, int]]] = []
        self._borrowed: list[dict[str, int]] = []
        self._next_admission = 0.0

    def wake(self) -> None:
        self._next_admission = 0
        self._woken.set()
        self._woken = asyncio.Event()

    def add(self, node: ScrapydNode, tasks: asyncio.TaskGroup) -> None:
        self.nodes[node.name] = node
        self._tasks[node.name] = tasks.create_task(self._poll_forever(node))

    def keep_only(self, names: Sequence[str]) -> None:
        for name in self.nodes.keys() - set(names):
            del self.nodes[name]
            self._tasks.pop(name).cancel()
        for job in self._run_states.jobs("out"):
            if job["node"] not in names:
                self._run_states.requeue(job)

    @asynccontextmanager
    async def borrowing_a_permit(self, hosts: Collection[str]) -> AsyncIterator[None]:
        """Holds a permit of each host, for requests that no job makes. No job takes one while this waits."""
        permits = dict.fromkeys(hosts, 1)
        earlier = list(self._borrowed)
        self._borrowed.append(permits)
        try:
            while True:
                held = [json.loads(job["lanes"]) for job in self._run_states.jobs("out")]
                held += (other for other in earlier if any(other is still for still in self._borrowed))
                if any(admit([(None, list(hosts))], held, self._run_states.agent_set.config.hosts, ())):
                    break
                await asyncio.sleep(_IDLE_POLL_SECONDS)
            yield
        finally:
            self._borrowed = [other for other in self._borrowed if other is not permits]
            self.wake()

    def _out_on(self, node: ScrapydNode) -> list[sqlite3.Row]:
        return [job for job in self._run_states.jobs("out") if job["node"] == node.name]

    async def _poll_forever(self, node: ScrapydNode) -> None:
        while True:
            woken, pause = self._woken, _IDLE_POLL_SECONDS
            try:
                began = time.monotonic()
                try:
                    await self._poll(node)
                except NodeError as error:
                    self._give_up_on(node, str(error))
                    # A node that refuses the egg starts a process each time that it is asked.
                    await asyncio.sleep(
                        min(1 + _RETRY_FACTOR * (time.monotonic() - began), _LONGEST_RETRY_SECONDS)
                    )
                    continue
                if self._out_on(node) or self._resting:
                    pause = _BUSY_POLL_SECONDS
            except (OSError, sqlite3.Error) as error:
                logger.error("Cannot store results, which wait on the node: %s", error)
                await asyncio.sleep(_LONGEST_RETRY_SECONDS)
            with suppress(TimeoutError):
                # In Python 3.11, wait_for can swallow a cancellation.
                async with asyncio.timeout(pause):
                    await woken.wait()

    async def _poll(self, node: ScrapydNode) -> None:
        agent_set = self._run_states.agent_set
        node.timeout = max(agent_set.config.node_timeout, _SHORTEST_NODE_TIMEOUT_SECONDS)
        if node.egg != agent_set.version:
            await node.deploy(agent_set.version, agent_set.egg)
            self.wake()
        active = await node.jobs()
        out = self._out_on(node)
        for unknown_job in active - {str(job["attempt"]) for job in out}:
            await node.signal(unknown_job, "KILL")
        for job in out:
            await self._check_job(node, job, is_active=str(job["attempt"]) in active)
        await node.drop_old_eggs({job["egg"] for job in out})
        while await self._send_one(node):
            # The node whose turn is next need not wait for its own poll.
            self.wake()
        # Only now, as a node may list its jobs and yet refuse to take one, or to give its results.
        if node.problem:
            logger.info("Node %s is up", node.name)
        node.problem, node.last_heard = None, time.monotonic()

    async def _check_job(self, node: ScrapydNode, job: sqlite3.Row, *, is_active: bool) -> None:
        if not is_active:
            try:
                await self._collect(node, job)
            except (NodeError, OSError, sqlite3.OperationalError):
                raise
            except Exception as error:
                # Trying again would give the same, and hold up every other agent.
                logger.exception("Agent %s: its results cannot be stored", job["name"])
                self._run_states.conclude(job, Outcome.failure(f"its results cannot be stored: {error!r}"))
        elif job["is_cancelled"] or time.time() > job["deadline"]:
            await self._stop(node, job["attempt"])
        else:
            await self._follow_log(node, job)

    def _give_up_on(self, node: ScrapydNode, problem: str) -> None:
        if not node.problem:
            logger.warning("Node %s is down: %s", node.name, problem)
        node.mark_down(problem)
        is_dead = time.monotonic() - node.last_heard >= self._run_states.agent_set.config.node_timeout
        has_other_node = any(other.is_up for other in self.nodes.values())
        # With nowhere else to run, a job is best left: its results may be there when the node returns.
        for job in self._out_on(node) if is_dead else ():
            if has_other_node or job["is_cancelled"]:
                logger.warning(
                    "Agent %s: shard %d is taken back from %s", job["name"], job["shard"], node.name
                )
                self._run_states.requeue(job)
                self.wake()

    async def _follow_log(self, node: ScrapydNode, job: sqlite3.Row) -> None:
        """Copies a long job's log from the node now and then, less often as it grows."""
        attempt, now = job["attempt"], time.monotonic()
        began, copied = node.followed.setdefault(attempt, (now, now))
        if now - copied > min(_LOG_SECONDS + (now - began) * _LOG_SHARE_OF_AGE, _LONGEST_LOG_SECONDS):
            node.followed[attempt] = (began, now)
            place = (job["agent"], job["run"], job["shard"])
            await node.download(attempt, LOG, self._run_states.archive.path(*place, LOG))

    async def _stop(self, node: ScrapydNode, attempt: int) -> None:
        if attempt not in self._asked_to_stop:
            self._asked_to_stop[attempt] = time.monotonic()
            await node.signal(str(attempt), "INT")
        elif time.monotonic() - self._asked_to_stop[attempt] > _GRACE_SECONDS:
            await node.signal(str(attempt), "KILL")

    async def _send_one(self, node: ScrapydNode) -> bool:
        """Starts the next waiting job on the node, and says whether there was one that could start."""
        run_states, agent_set, now = self._run_states, self._run_states.agent_set, time.monotonic()
        self._release_rested(now)
        out = run_states.jobs("out")
        if now < self._next_admission or node.egg != agent_set.version or not self._is_next(node, out):
            return False
        waiting = [(job, json.loads(job["hosts"])) for job in self._waiting(agent_set, out)]
        held = self._held_permits(out)
        if (
            admitted := next(admit(waiting, held, agent_set.config.hosts, run_states.shared_hosts()), None)
        ) is None:
            self._next_admission = now + _IDLE_POLL_SECONDS
            return False
        job, permits = admitted
        agent = agent_set.agents[job["name"]]
        # Written first: if the manager dies now, the node will not know the job, and it is sent again.
        attempt = run_states.send(job, node.name, agent_set.version, permits, agent.entry.timeout)
        uncollected = [other["attempt"] for other in out if other["node"] == node.name]
        argument = JobArgument(job["work"], *shares(permits, agent_set.config.hosts), uncollected)
        await node.start(attempt, agent_set.version, run_states.snapshots.instructed(argument, job, agent))
        return True

    def _release_rested(self, now: float) -> None:
        still_resting = [(until, permits) for until, permits in self._resting if until > now]
        if len(still_resting) < len(self._resting):
            self._resting, self._next_admission = still_resting, 0

    def _is_next(self, node: ScrapydNode, out: Sequence[sqlite3.Row]) -> bool:
        """Whether the node has room for a job, and no other node that is up has a lower load."""
        counts = Counter(job["node"] for job in out)
        loads = {other: counts[other.name] / other.entry.jobs for other in self.nodes.values() if other.is_up}
        return loads[node] < 1 and loads[node] <= min(loads.values())

    def _held_permits(self, out: Sequence[sqlite3.Row]) -> list[dict[str, int]]:
        of_running_jobs = [json.loads(job["lanes"]) for job in out]
        of_ended_jobs = [permits for _, permits in self._resting]
        return [*of_running_jobs, *of_ended_jobs, *self._borrowed]

    def _waiting(self, agent_set: AgentSet, out: Sequence[sqlite3.Row]) -> list[sqlite3.Row]:
        """The jobs that today's egg can run. A run whose agent has changed starts over."""
        current, outdated = [], {}
        for job in self._run_states.jobs("waiting"):
            agent = agent_set.agents.get(job["name"])
            if not (agent and job["work"] in agent.files):
                outdated[job["run"]] = job
            elif not job["is_cancelled"]:
                current.append(job)
        for run in outdated.keys() - {job["run"] for job in out}:
            self._run_states.start_over(outdated[run])
        return [job for job in current if job["run"] not in outdated]

    async def _collect(self, node: ScrapydNode, job: sqlite3.Row) -> None:
        """The job counts as done only once its rows are stored."""
        run_states, attempt = self._run_states, job["attempt"]
        results = await collect(run_states, node, job)
        has_crashed = results.outcome is None and attempt in node.accepted
        node.accepted.discard(attempt)
        node.followed.pop(attempt, None)
        was_stopped = self._asked_to_stop.pop(attempt, None) is not None
        stopped_at = (await node.read(attempt, WAITING)).decode(errors="replace") if was_stopped else None
        outcome = _final_outcome(job, results.outcome, node.name, stopped_at, has_crashed)
        if outcome is None:
            run_states.requeue(job, has_crashed=has_crashed)
        else:
            for host, count in json.loads(job["lanes"]).items():
                if (rest := outcome.hosts.get(host, 0) - _START_SECONDS) > 0:
                    self._resting.append((time.monotonic() + rest, {host: count}))
            await asyncio.to_thread(self._conclude, job, outcome, results)
        self.wake()

    def _conclude(self, job: sqlite3.Row, outcome: Outcome, results: Results) -> None:
        self._run_states.conclude(job, outcome, results.rows, results.held_back)
        if outcome.status and not job["is_cancelled"]:
            logger.warning("Agent %s: run %d failed: %s", job["name"], job["run"], outcome.cause)
        if agent := self._run_states.agent_set.agents.get(job["name"]):
            self._run_states.apply_retention(job["agent"], agent)


def _final_outcome(
    job: sqlite3.Row, reported: Outcome | None, node: str, stopped_at: str | None, has_crashed: bool
) -> Outcome | None:
    """The outcome to store for a job that has ended, or None if it is to be run again.

    `stopped_at` is None unless the job was stopped, and then has any address that it was waiting for.
    """
    has_succeeded = reported is not None and reported.status == 0
    if stopped_at is not None and not job["is_cancelled"] and not has_succeeded:
        return _timed_out(reported, stopped_at)
    if reported is None and job["is_cancelled"]:
        return Outcome.failure("the run was cancelled")
    if has_crashed and job["crashes"] + 1 >= _MOST_CRASHES:
        return Outcome.failure(
            f"the job's process died {_MOST_CRASHES} times, last on {node}; see that Scrapyd's log, "
            "and check that it has memory, a logs_dir and this release of wndl-scrapy"
        )
    return reported


def _timed_out(reported: Outcome | None, url: str) -> Outcome:
    reason = "the job ran past the agent's timeout (raise it, or lower shard_size), and was stopped"
    outcome = reported or Outcome(1, reason)
    error = {"reason": reason, "url": url} if url else {"reason": reason}
    return replace(outcome, errors=[error, *outcome.errors])
