"""From the agents file to what can run: scripts checked, inputs split into shards, and all of it in one egg."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from scrapy.settings import Settings

from wndl_scrapy.crawl.defaults import check_settings
from wndl_scrapy.crawl.job import read_inputs_file
from wndl_scrapy.engine.inputs import ENVIRONMENT_PREFIX, Inputs
from wndl_scrapy.engine.request_builder import RequestBuilder
from wndl_scrapy.errors import InputError, WndlError
from wndl_scrapy.language.lookup import SCRIPTS_DIR, find_script, snapshot_name
from wndl_scrapy.manager.config import Config, Entry, read_config
from wndl_scrapy.manager.job.egg import digest, pack, version_of
from wndl_scrapy.manager.job.orders import Order
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan, hops
from wndl_scrapy.upkeep.snapshot.store import INDEX, find_snapshot

# Stands for a secret that only the nodes hold. It passes for an address too.
_UNKNOWN_SECRET = "http://secret.invalid/"

Stamps: TypeAlias = dict[Path, tuple[int, int] | None]


@dataclass(frozen=True)
class Packed:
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
    script: Packed
    columns: tuple[str, ...]
    # For each shard, its order's name in the egg and the hosts of its entrances.
    shards: tuple[tuple[str, tuple[str, ...]], ...]
    files: Mapping[str, bytes]
    stamps: Stamps


@dataclass(frozen=True)
class AgentSet:
    config: Config
    agents: dict[str, Agent] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    # The files that it was made from, as they were before they were read.
    stamps: Stamps = field(default_factory=dict)
    version: str = ""
    egg: bytes = b""
    # Those on which more than one agent has an entrance.
    shared_hosts: frozenset[str] = frozenset()


def stamp(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            found = path.stat()
            stamps[path] = (found.st_mtime_ns, found.st_size)
        except (OSError, ValueError):
            stamps[path] = None
    return stamps


def load_fleet(path: Path, earlier: AgentSet) -> AgentSet:
    """Agents whose entry and files are unchanged are not read again. Raises InputError."""
    stamps = stamp([path])
    config = read_config(path)
    agents, problems = {}, dict(config.problems)
    scripts: dict[tuple[Path, str | None], Packed] = {}
    for name, entry in config.entries.items():
        agent, watched = earlier.agents.get(name), Stamps()
        try:
            if not (agent and agent.entry == entry and agent.stamps == stamp(agent.stamps)):
                agent = _prepare(entry, path.parent, watched, scripts)
            agents[name] = agent
            watched = agent.stamps
        except WndlError as error:
            problems[name] = str(error)
        except (OSError, ValueError) as error:
            problems[name] = f"{path.name}: agent {name}: cannot read its files: {error}"
        except Exception as error:  # noqa: BLE001
            problems[name] = f"{path.name}: agent {name}: it cannot be prepared: {error!r}"
        stamps |= watched
    for name, problem in list(_misfits(agents, earlier)):
        problems[name] = problem
        del agents[name]
    files = {name: data for agent in agents.values() for name, data in agent.files.items()}
    version = version_of(files)
    egg = earlier.egg if version == earlier.version else pack(files)
    users = Counter(
        host for agent in agents.values() for host in {h for _, hosts in agent.shards for h in hosts}
    )
    shared = frozenset(host for host, count in users.items() if count > 1)
    return AgentSet(config, agents, problems, stamps, version, egg, shared)


def _find(name: str, home: Path, watched: Stamps) -> Path:
    given = Path(name).expanduser() if name.startswith("~/") else Path(name)
    places = [home / given, home / SCRIPTS_DIR / given, given, SCRIPTS_DIR / given]
    found = next((place for place in places if place.is_file()), places[0])
    watched |= stamp([places[0], found])
    return found


def _read_script(path: Path, session: str | None, watched: Stamps) -> Packed:
    source = find_script(str(path))
    compiled = compile_script(source)
    session = compiled.plan(session).session
    rules = (Path(rule.place.file) for node in compiled.script.nodes.values() for rule in node.passes.rules)
    indexes = [path.with_name(snapshot_name(source, name)) / INDEX for name in (session, None)]
    watched |= stamp(indexes)
    stored = find_snapshot(source, compiled, session)
    # The drift check opens none of the snapshot's pages.
    kept = [file for file in Path(stored.name).glob("[!.]*") if file.is_file()] if stored else []
    parts = sorted({path, *rules, *kept})
    watched |= stamp(part for part in parts if part not in watched)
    contents = {Path(os.path.relpath(part, path.parent)).as_posix(): part.read_bytes() for part in parts}
    folder = f"{digest(repr([session, contents]).encode())}/"
    files = {folder + name: data for name, data in contents.items()}
    return Packed(path.absolute(), compiled, stored is not None, folder, files, dict(watched))


def _prepare(
    entry: Entry, home: Path, watched: Stamps, scripts: dict[tuple[Path, str | None], Packed]
) -> Agent:
    path = _find(entry.script, home, watched)
    if (script := scripts.get((path, entry.session))) is None:
        script = scripts[path, entry.session] = _read_script(path, entry.session, watched)
    watched |= script.stamps
    compiled, files = script.compiled, dict(script.files)
    plan = compiled.plan(entry.session)
    check_settings(Settings(entry.settings))

    table = entry.inputs
    if table is None and plan.inputs and compiled.script.inputs_file:
        table = str(script.path.parent / compiled.script.inputs_file)
    rows = (
        read_inputs_file(file := _find(table, home, watched), str(file)) if isinstance(table, str) else table
    )
    inputs = Inputs(plan, {}, rows, _environment(entry, plan))
    secrets, remaining, shards = inputs.secrets, iter(inputs), []
    # A node that lacks a WNDL_INPUT_ variable must fail, and not fall back on the input's Default.
    holders = {value: key for key, value in os.environ.items() if key.startswith(ENVIRONMENT_PREFIX)}
    variables = {name: entry.secrets.get(name) or holders[value] for name, value in secrets.items()}
    # Even shards end together, and none is too small to tell an empty answer from a broken rule.
    size = ceil(inputs.count / ceil(inputs.count / entry.shard_size))
    while shard := list(islice(remaining, size)):
        plain = [{name: value for name, value in row.items() if secrets.get(name) != value} for row in shard]
        order = Order(script.folder, path.name, entry.session, plain, variables, entry.settings)
        data = json.dumps(vars(order), default=str).encode()
        files[digest(data)] = data
        shards.append((digest(data), _entrance_hosts(plan, shard, secrets.values())))
    return Agent(entry, script, tuple(plan.columns), tuple(shards), files, watched)


def _environment(entry: Entry, plan: Plan) -> dict[str, str]:
    names = [variable.name for variable in plan.inputs]
    if unknown := [name for name in entry.secrets if name not in names]:
        raise InputError(f"{entry.script}: the secret {unknown[0]} is not one of its inputs; check the name")
    return dict(os.environ) | {
        ENVIRONMENT_PREFIX + name: os.environ.get(variable, _UNKNOWN_SECRET)
        for name, variable in entry.secrets.items()
    }


def _entrance_hosts(plan: Plan, rows: list[dict[str, str]], secrets: Iterable[str]) -> tuple[str, ...]:
    entrances = [hop for hop in hops(plan.steps) if hop.edge.source is None and not hop.from_pages]
    hosts = set()
    for row in rows:
        given = {**plan.constants, **row}
        asker = RequestBuilder(plan, given)
        for hop in entrances:
            if not hop.reads - given.keys() and (asked := asker.ask(hop, given)):
                hosts.add(urlsplit(asked.request.url).hostname or "")
    # Hosts go on the job's command line.
    hidden = [secret.lower() for secret in secrets if secret]
    return tuple(sorted(host for host in hosts if not any(secret in host for secret in hidden)))


def _misfits(agents: Mapping[str, Agent], earlier: AgentSet) -> Iterator[tuple[str, str]]:
    """A collection's columns are those of most of its agents. In a tie, a newcomer does not oust one that runs."""
    members = defaultdict(list)
    for agent in sorted(agents.values(), key=lambda agent: earlier.agents.get(agent.entry.name) is not agent):
        if agent.entry.collection:
            members[agent.entry.collection].append(agent)
    for collection, group in members.items():
        ((usual, _),) = Counter(frozenset(agent.columns) for agent in group).most_common(1)
        for agent in (agent for agent in group if set(agent.columns) != usual):
            yield (
                agent.entry.name,
                f"its columns are {', '.join(sorted(agent.columns))}, but those of the collection {collection} "
                f"are {', '.join(sorted(usual))}; rename its fields, or give it another collection",
            )
