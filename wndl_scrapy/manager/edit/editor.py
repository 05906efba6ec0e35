"""Adding, changing and removing agents, as a person would in the agents file and beside it."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import InputError, ScriptError
from wndl_scrapy.heuristics.credentials import is_credential_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.language import edit
from wndl_scrapy.language.lookup import SNAPSHOT_SUFFIX
from wndl_scrapy.language.source import Source, open_source
from wndl_scrapy.manager.agents import check_agent, find_file
from wndl_scrapy.manager.config import Entry, check_name, parse_config
from wndl_scrapy.manager.edit.agents_file import AgentsFile
from wndl_scrapy.manager.edit.scripts import with_key
from wndl_scrapy.manager.service import Manager
from wndl_scrapy.plan.compile import compile_script
from wndl_scrapy.storage.atomic import save

_LONGEST_STEM = 50


@dataclass(frozen=True)
class NewAgent:
    name: str
    script: bytes
    timer: str
    inputs: Mapping[str, str]


class AgentEditor:
    """Every method raises InputError or ScriptError, and returns once the manager has read the change."""

    def __init__(self, manager: Manager) -> None:
        self._manager, self._path = manager, manager.path
        self._lock = asyncio.Lock()

    async def add(self, agent: NewAgent) -> None:
        await self._apply(lambda: self._add(agent))
        # An earlier agent of this name may have been paused.
        self._manager.resume(agent.name)
        self._manager.run_now(agent.name)

    async def set_timer(self, name: str, timer: str) -> None:
        def change() -> None:
            file = AgentsFile.read(self._path).with_timer(name, _timer(timer))
            _entry(file, name)
            file.save()

        await self._apply(change)

    async def set_key(self, name: str, column: str) -> None:
        await self._apply(lambda: self._set_key(name, column))
        self._manager.run_now(name)

    async def remove(self, name: str, number: int) -> None:
        """Its script, its rows and its runs are kept."""
        await self._apply(lambda: AgentsFile.read(self._path).without_agent(name).save())
        self._manager.cancel(number)

    async def _apply(self, change: Callable[[], None]) -> None:
        async with self._lock:
            await asyncio.to_thread(change)
            await self._manager.reload()

    def _add(self, agent: NewAgent) -> None:
        file = AgentsFile.read(self._path)
        check_name(agent.name)
        if agent.name in file.names:
            raise InputError(f"There is already an agent {agent.name}; choose another name")
        for name in filter(is_credential_name, agent.inputs):
            raise InputError(
                f"The input {name} would be saved in plain text; set WNDL_INPUT_{name} for the manager"
            )
        script = _unused_script(file, agent.name)
        inputs = {"inputs": dict(agent.inputs)} if agent.inputs else {}
        file = file.with_agent({"name": agent.name, "script": script.name, **inputs, **_timer(agent.timer)})
        _check_alone(_entry(file, agent.name), agent.script)
        try:
            with script.open("xb") as stream:
                stream.write(agent.script)
        except OSError as error:
            raise InputError(f"{script.name} cannot be written: {error.strerror}") from None
        try:
            file.save()
        except InputError:
            script.unlink()
            raise

    def _set_key(self, name: str, column: str) -> None:
        if (agent := self._manager.run_states.agent_set.agents.get(name)) is None:
            raise InputError(f"{name} has no script that can be read")
        path = agent.script.path
        if not path.resolve().is_relative_to(self._path.parent.resolve()):
            raise InputError(
                f"{agent.entry.script} is outside the agents file's folder; add its <Key> by hand"
            )
        source = with_key(_read(path), agent.plan.session, column)
        compile_script(source)
        save({path: edit.encoded(source, path.read_bytes())})


def _unused_script(file: AgentsFile, agent: str) -> Path:
    """A file beside the agents file is found first, so it would take the place of one in `scripts/`."""
    # The stem is only letters, digits and hyphens, so it cannot lead out of the folder.
    stem, home, named = (
        slug(agent)[:_LONGEST_STEM].replace("_", "-") or "agent",
        file.path.parent,
        file.file_names,
    )

    def is_unused(path: Path) -> bool:
        others = (find_file(path.name, home, {}), path.with_suffix(SNAPSHOT_SUFFIX))
        return path.name.lower() not in named and not any(other.exists() for other in others)

    stems = chain([stem], (f"{stem}-{n}" for n in count(1)))
    return next(filter(is_unused, (home / f"{each}.xml" for each in stems)))


def _timer(typed: str) -> dict[str, str]:
    """An interval has a number and a unit, and a cron schedule five fields or an @."""
    text = typed.strip().removeprefix("every ").removeprefix("cron ")
    is_cron = text.startswith("@") or "*" in text or len(text.split()) == 5
    return {"cron" if is_cron else "every": text}


def _entry(file: AgentsFile, name: str) -> Entry:
    config = parse_config(file.path, file.data)
    if name not in config.entries:
        raise InputError(config.problems[name].removeprefix(f"{file.path.name}: agent {name}: "))
    return config.entries[name]


def _check_alone(entry: Entry, script: bytes) -> None:
    """A script from the page is checked in an empty folder, so it can name no file of this machine."""
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, entry.script)
        path.write_bytes(script)
        source = _read(path)
        if compile_script(Source(entry.script, source.text)).script.inputs_file:
            raise InputError("The script names an inputs file; remove that, and give its inputs here")
        if problem := check_agent(entry, path.parent):
            raise InputError(problem.replace(f"{name}/", ""))


def _read(path: Path) -> Source:
    diagnostics = Diagnostics()
    if (source := open_source(path, diagnostics)) is None:
        raise InputError(str(ScriptError(diagnostics.problems)).replace(f"{path.parent}/", ""))
    return source
