"""From the agents file to what can run: scripts checked, inputs split into shards, and all of it in one egg."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from scrapy.settings import Settings

from wndl_scrapy import limits
from wndl_scrapy.crawl.defaults import check_settings
from wndl_scrapy.crawl.job import read_inputs_file, rule_files
from wndl_scrapy.engine.inputs import ENVIRONMENT_PREFIX, Inputs
from wndl_scrapy.engine.request_builder import RequestBuilder
from wndl_scrapy.errors import InputError, WndlError
from wndl_scrapy.language.lookup import SCRIPTS_DIR, find_script, snapshot_name
from wndl_scrapy.language.rows_file import RowsFile
from wndl_scrapy.manager.config import Config, Entry, read_config
from wndl_scrapy.manager.job.egg import digest, pack, version_of
from wndl_scrapy.manager.job.orders import Order
from wndl_scrapy.manager.wording import without_flags
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.snapshot.store import INDEX, find_snapshot

# Stands for a secret that only the nodes hold. It passes for an address too.
_UNKNOWN_SECRET = "http://secret.invalid/"
_SNAPSHOT_PAGES_BYTES = 2 * limits.MEGABYTE

Stamps: TypeAlias = dict[Path, tuple[int, int] | None]


@dataclass(frozen=True)
class PackedScript:
    """A script with its rule files and its snapshot, as a folder of the egg."""

    path: Path
    compiled: Compiled
    has_snapshot: bool
    folder: str
    files: Mapping[str, bytes]
    stamps: Stamps


@dataclass(frozen=True)
class Agent:
    entry: Entry
    script: PackedScript
    columns: tuple[str, ...]
    # For each shard, its order's name in the egg and the hosts of its entrances.
    shards: tuple[tuple[str, tuple[str, ...]], ...]
    files: Mapping[str, bytes]
    stamps: Stamps

    @property
    def plan(self) -> Plan:
        return self.script.compiled.plan(self.entry.session)

    @property
    def revision(self) -> str:
        """A digest that changes with the agent's script, rules, snapshot, inputs and settings."""
        return digest(repr(self.shards).encode())


@dataclass(frozen=True)
class AgentSet:
    config: Config
    agents: dict[str, Agent] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    # The files that it was made from, as they were before they were read.
    stamps: Stamps = field(default_factory=dict)
    version: str = ""
    egg: bytes = b""
    # The hosts on which more than one agent has an entrance.
    shared_hosts: frozenset[str] = frozenset()


def stamp(paths: Iterable[Path]) -> Stamps:
    """The time and size of each file, by which a change is noticed."""
    stamps: Stamps = {}
    for path in paths:
        try:
            found = path.stat()
            stamps[path] = (found.st_mtime_ns, found.st_size)
        except (OSError, ValueError):
            stamps[path] = None
    return stamps


def load_agents(path: Path, earlier: AgentSet) -> AgentSet:
    """Agents whose entry and files are unchanged are not read again. Raises InputError."""
    stamps = stamp([path])
    config = read_config(path)
    agents, problems = {}, dict(config.problems)
    scripts: dict[tuple[Path, str | None], PackedScript] = {}
    for name, entry in config.entries.items():
        agent, watched = earlier.agents.get(name), Stamps()
        try:
            if agent is None or not _is_current(agent, entry):
                agent = _prepare(entry, path.parent, watched, scripts)
            agents[name] = agent
            watched = agent.stamps
        except Exception as error:  # noqa: BLE001 - no fault in one agent may stop the others
            problems[name] = _explain(error, f"{path.name}: agent {name}")
        stamps |= watched
    for name, problem in list(_column_conflicts(agents, earlier)):
        problems[name] = problem
        del agents[name]
    files: dict[str, bytes] = {}
    for agent in agents.values():
        files |= agent.files
    version = version_of(files)
    egg = earlier.egg if version == earlier.version else pack(files)
    return AgentSet(config, agents, problems, stamps, version, egg, _shared_hosts(agents.values()))


def check_agent(entry: Entry, home: Path) -> str | None:
    """Why the agent could not run, if it could not."""
    try:
        _prepare(entry, home, {}, {})
    except (WndlError, OSError, ValueError) as error:
        return _explain(error, entry.script)
    return None


def _is_current(agent: Agent, entry: Entry) -> bool:
    return agent.entry == entry and agent.stamps == stamp(agent.stamps)


def _explain(error: Exception, label: str) -> str:
    """Why an agent cannot run. A WndlError already names its file."""
    if isinstance(error, WndlError):
        return without_flags(str(error))
    if isinstance(error, OSError | ValueError):
        return f"{label}: cannot read its files: {error}"
    return f"{label}: it cannot be prepared: {error!r}"


def _shared_hosts(agents: Iterable[Agent]) -> frozenset[str]:
    users = Counter[str]()
    for agent in agents:
        users.update(set[str]().union(*(hosts for _, hosts in agent.shards)))
    return frozenset(host for host, count in users.items() if count > 1)


def find_file(name: str, home: Path, watched: Stamps) -> Path:
    given = Path(name).expanduser() if name.startswith("~/") else Path(name)
    places = [home / given, home / SCRIPTS_DIR / given, given, SCRIPTS_DIR / given]
    found = next((place for place in places if place.is_file()), places[0])
    watched |= stamp([places[0], found])
    return found


def _read_script(path: Path, session: str | None, watched: Stamps) -> PackedScript:
    source = find_script(str(path))
    compiled = compile_script(source)
    session = compiled.plan(session).session
    indexes = [path.with_name(snapshot_name(source, name)) / INDEX for name in (session, None)]
    watched |= stamp(indexes)
    stored = find_snapshot(source, compiled, session)
    kept = _snapshot_files(Path(stored.name)) if stored else []
    parts = sorted({path, *rule_files(compiled.script), *kept})
    watched |= stamp(part for part in parts if part not in watched)
    contents = {Path(os.path.relpath(part, path.parent)).as_posix(): part.read_bytes() for part in parts}
    folder = f"{digest(repr([session, contents]).encode())}/"
    files = {folder + name: data for name, data in contents.items()}
    return PackedScript(path.absolute(), compiled, stored is not None, folder, files, dict(watched))


def _snapshot_files(folder: Path) -> list[Path]:
    """The drift check opens no page. A run is judged a little better with them, but the egg is held in memory."""
    pages = [file for file in folder.glob("pages/[!.]*") if file.is_file()]
    is_small = sum(file.stat().st_size for file in pages) <= _SNAPSHOT_PAGES_BYTES
    return [file for file in folder.glob("[!.]*") if file.is_file()] + (pages if is_small else [])


def _prepare(
    entry: Entry, home: Path, watched: Stamps, scripts: dict[tuple[Path, str | None], PackedScript]
) -> Agent:
    path = find_file(entry.script, home, watched)
    if (script := scripts.get((path, entry.session))) is None:
        script = scripts[path, entry.session] = _read_script(path, entry.session, watched)
    watched |= script.stamps
    compiled, files = script.compiled, dict(script.files)
    plan = compiled.plan(entry.session)
    check_settings(Settings(entry.settings))

    inputs = Inputs(plan, {}, _input_rows(entry, script, home, watched), _environment(entry, plan))
    secrets, remaining, shards = inputs.secrets, iter(inputs), []
    # A node that lacks a WNDL_INPUT_ variable must fail, and not fall back on the input's Default.
    variable_by_value = {
        value: key for key, value in os.environ.items() if key.startswith(ENVIRONMENT_PREFIX)
    }
    variables = {name: entry.secrets.get(name) or variable_by_value[value] for name, value in secrets.items()}
    # Even shards end together, and none is too small to tell an empty answer from a broken rule.
    size = ceil(inputs.count / ceil(inputs.count / entry.shard_size))
    while shard := list(islice(remaining, size)):
        public_rows = [_without_secrets(row, secrets) for row in shard]
        order = Order(script.folder, path.name, entry.session, public_rows, variables, entry.settings)
        data = json.dumps(vars(order), default=str).encode()
        files[digest(data)] = data
        shards.append((digest(data), _entrance_hosts(plan, shard, secrets.values())))
    return Agent(entry, script, tuple(plan.columns), tuple(shards), files, watched)


def _input_rows(
    entry: Entry, script: PackedScript, home: Path, watched: Stamps
) -> RowsFile | list[dict[str, object]] | None:
    """From the agent's entry, or else from the inputs file that the script names."""
    table, own_file = entry.inputs, script.compiled.script.inputs_file
    if table is None and own_file and script.compiled.plan(entry.session).inputs:
        table = str(script.path.parent / own_file)
    if not isinstance(table, str):
        return table
    file = find_file(table, home, watched)
    return read_inputs_file(file, str(file))


def _without_secrets(row: Mapping[str, str], secrets: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in row.items() if secrets.get(name) != value}


def _environment(entry: Entry, plan: Plan) -> dict[str, str]:
    names = [variable.name for variable in plan.inputs]
    if unknown := [name for name in entry.secrets if name not in names]:
        raise InputError(f"{entry.script}: the secret {unknown[0]} is not one of its inputs; check the name")
    return dict(os.environ) | {
        ENVIRONMENT_PREFIX + name: os.environ.get(variable, _UNKNOWN_SECRET)
        for name, variable in entry.secrets.items()
    }


def _entrance_hosts(plan: Plan, rows: list[dict[str, str]], secrets: Collection[str]) -> tuple[str, ...]:
    entrances = [hop for hop in hops(plan.steps) if hop.edge.source is None and not hop.from_pages]
    hosts = set()
    for row in rows:
        given = {**plan.constants, **row}
        builder = RequestBuilder(plan, given)
        for hop in entrances:
            if not hop.reads - given.keys() and (asked := builder.build(hop, given)):
                hosts.add(urlsplit(asked.request.url).hostname or "")
    # Hosts go on the job's command line, so one that holds a secret is left out.
    return tuple(sorted(host for host in hosts if not _holds_a_secret(host, secrets)))


def _holds_a_secret(host: str, secrets: Iterable[str]) -> bool:
    return any(secret and secret.lower() in host for secret in secrets)


def _column_conflicts(agents: Mapping[str, Agent], earlier: AgentSet) -> Iterator[tuple[str, str]]:
    """A collection's columns are those of most of its agents. In a tie, those that already run win."""
    members = defaultdict(list)
    for agent in sorted(agents.values(), key=lambda agent: earlier.agents.get(agent.entry.name) is not agent):
        if agent.entry.collection:
            members[agent.entry.collection].append(agent)
    for collection, group in members.items():
        ((usual, _),) = Counter(frozenset(agent.columns) for agent in group).most_common(1)
        for agent in group:
            if set(agent.columns) == usual:
                continue
            yield (
                agent.entry.name,
                f"its columns are {', '.join(sorted(agent.columns))}, but those of the collection {collection} "
                f"are {', '.join(sorted(usual))}; rename its fields, or give it another collection",
            )
