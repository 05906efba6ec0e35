"""Asking `wndl repair` for a proposal when an agent has drifted, and applying one that a person accepts."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any, TypeAlias

from wndl_scrapy.engine.inputs import ENVIRONMENT_PREFIX
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.agents import Agent
from wndl_scrapy.manager.dispatcher import JobDispatcher
from wndl_scrapy.manager.politeness import one_permit_settings
from wndl_scrapy.manager.repair_states import ACCEPTED, ASKED, PENDING, PROPOSED, WANTED, WRITTEN, RepairState
from wndl_scrapy.manager.run_states import RunStates
from wndl_scrapy.manager.ui.access import TOKEN_VARIABLE
from wndl_scrapy.manager.wording import without_flags

logger = logging.getLogger("wndl.manager")

# A script's path, and the digest of its session and files. The agents that share them share a repair.
_ScriptKey: TypeAlias = tuple[Path, str]

_POLL_SECONDS = 1.0
_AT_ONCE = 2
_LONGEST_SECONDS = 1800
_ERROR_CHARACTERS = 2000


class Repairs:
    def __init__(self, run_states: RunStates, dispatcher: JobDispatcher) -> None:
        self._run_states, self._dispatcher, self._database = run_states, dispatcher, run_states.database
        self._states = run_states.repairs
        self._busy: set[_ScriptKey] = set()

    def ask(self, name: str) -> None:
        """Raises InputError."""
        agent = self._run_states.agent_set.agents.get(name)
        number = self._database.value("SELECT id FROM agents WHERE name = ?", name)
        if agent is None or not self._run_states.snapshots.watches(number, agent):
            raise InputError(f"{name} has no snapshot to learn from, as it has had no healthy run")
        if self._states.of(name).get("outcome") not in PENDING:
            self._states.set(name, {"outcome": ASKED})

    def accept(self, name: str, proposal: str) -> None:
        """Raises InputError."""
        repair = self._states.of(name)
        if repair.get("outcome") != PROPOSED or repair["id"] != proposal:
            raise InputError(f"{name} has no proposal with this id; look at its page again")
        self._states.set(name, repair | {"outcome": ACCEPTED})

    async def run(self, tasks: asyncio.TaskGroup) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for name, outcome in self._database.all(
                "SELECT name, json_extract(repair, '$.outcome') AS outcome FROM agents "
                "WHERE repair NOT NULL AND outcome IN (?, ?, ?)",
                *PENDING,
            ):
                agent = self._run_states.agent_set.agents.get(name)
                # A repair that a person is waiting for does not wait for the others.
                may_start = outcome != WANTED or len(self._busy) < _AT_ONCE
                if agent and may_start and _script_key(agent) not in self._busy:
                    self._busy.add(_script_key(agent))
                    tasks.create_task(self._answer(agent))

    async def _answer(self, agent: Agent) -> None:
        name, request = agent.entry.name, self._states.of(agent.entry.name)
        try:
            known = (
                self._states.of(other) for other in self._sharing(agent) if request.get("outcome") == WANTED
            )
            answer = next((repair for repair in known if repair.get("outcome") == PROPOSED), None)
            answer = answer or await self._run_command(agent, request)
            logger.info("Agent %s: its repair is %s", name, answer["outcome"])
            # If the script has changed meanwhile, a proposal is out of date, and its request is gone.
            for other in self._sharing(agent):
                outcome = self._states.of(other).get("outcome")
                if outcome and (outcome != ACCEPTED or request.get("outcome") == ACCEPTED):
                    self._states.set(other, answer)
                    self._follow_up(other, answer)
        finally:
            self._busy.remove(_script_key(agent))

    def _follow_up(self, name: str, answer: RepairState) -> None:
        if answer["outcome"] == WRITTEN:
            # The repair has just been proved on today's pages, and the old snapshot may not fit it.
            self._run_states.accept_site(name)

    def _sharing(self, agent: Agent) -> list[str]:
        agents = self._run_states.agent_set.agents.items()
        return [name for name, other in agents if _script_key(other) == _script_key(agent)]

    async def _run_command(self, agent: Agent, request: RepairState) -> RepairState:
        (stored,) = self._database.all("SELECT id, hosts FROM agents WHERE name = ?", agent.entry.name)
        hosts = {*agent.shards[0][1], *json.loads(stored["hosts"])}
        settings = agent.entry.settings | one_permit_settings(hosts, self._run_states.agent_set.config.hosts)
        snapshot = None if agent.script.has_snapshot else self._run_states.snapshots.folder(stored["id"])
        arguments, environment = _arguments(agent, request, settings, snapshot), _environment(agent)
        try:
            async with self._dispatcher.borrowing_a_permit(hosts), asyncio.timeout(_LONGEST_SECONDS):
                out, err = await _command(arguments, agent.script.path.parent, environment)
        except TimeoutError:
            return _declined(f"wndl repair took over {_LONGEST_SECONDS // 60} minutes; run it by hand")
        except OSError as error:
            return _declined(f"wndl repair could not start: {error}")
        try:
            answer = dict(json.loads(out))
        except ValueError:
            return _declined(
                err.decode(errors="replace").strip()[-_ERROR_CHARACTERS:] or "wndl repair was killed"
            )
        return answer | {"problems": list(map(without_flags, answer["problems"]))}


def _script_key(agent: Agent) -> _ScriptKey:
    return agent.script.path, agent.script.folder


def _arguments(
    agent: Agent, request: RepairState, settings: dict[str, Any], snapshot: Path | None
) -> list[str]:
    """The arguments of `wndl`."""
    arguments = [
        "repair",
        "--json",
        *(f"--set={name}={_setting_text(value)}" for name, value in settings.items()),
    ]
    if snapshot:
        arguments.append(f"--snapshot={snapshot}")
    if request.get("outcome") == ACCEPTED:
        arguments += ["--write", f"--only={request['id']}"]
    arguments += ["--", agent.script.path.name]
    if agent.entry.session:
        arguments.append(f"session={agent.entry.session}")
    return arguments


def _environment(agent: Agent) -> dict[str, str]:
    """The manager's own, with the agent's secrets as inputs and without the manager's token."""
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    for name, variable in agent.entry.secrets.items():
        if variable in os.environ:
            environment[ENVIRONMENT_PREFIX + name] = os.environ[variable]
    return environment


def _setting_text(value: object) -> str:
    """A setting's value, as `-s` takes it."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def _declined(problem: str) -> RepairState:
    return {
        "outcome": "declined",
        "status": 1,
        "problems": [without_flags(problem)],
        "changes": [],
        "declined": [],
    }


async def _command(arguments: list[str], folder: Path, environment: dict[str, str]) -> tuple[bytes, bytes]:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "wndl_scrapy.manager.command_main"),
        cwd=folder,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.write(f"{json.dumps(arguments)}\n".encode())
        return await asyncio.gather(process.stdout.read(), process.stderr.read())
    finally:
        process.stdin.close()
        await process.wait()
