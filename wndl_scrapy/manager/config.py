"""Reading the agents file. A fault in one agent's entry stays with that agent."""

from __future__ import annotations

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import webencodings

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.politeness import ANY_HOST, Limit
from wndl_scrapy.manager.schedule import Cron, Every, Schedule, parse_duration
from wndl_scrapy.manager.store.export import MEDIA_TYPES, feed_format
from wndl_scrapy.storage.bounded import read_bounded
from wndl_scrapy.web.address import resolve

FILE_BYTES = 32 * limits.MEGABYTE
LARGEST_SHARD = 1000
_MOST_JOBS = 1000
_MOST_CONCURRENCY = 1000
_LONGEST_DELAY_SECONDS = 3600

# What an agent takes from [defaults] unless it has its own.
_INHERITED = ("timezone", "timeout", "shard_size", "keep_runs", "keep_rows", "settings")
_AGENT_KEYS = (
    "name",
    "script",
    "session",
    "inputs",
    "secrets",
    "every",
    "cron",
    "collection",
    "feed",
    "feed_env",
    *_INHERITED,
)
_MANAGER_KEYS = ("jobs", "webhook", "webhook_env", "webhook_views", "node_timeout")
_WEBHOOK_VIEWS = ("rows", "changes", "current")
_NAME = re.compile(r"\w[^\x00-\x1f\x7f\ud800-\udfff/\\{}]{0,99}")
_NAME_RULE = "must begin with a letter or a digit, and have up to 100 characters and none of / \\ { }"
_VARIABLE = re.compile(r"[A-Za-z_]\w*")
_RESERVED_SETTINGS = {
    **dict.fromkeys(
        ("DOWNLOAD_DELAY", "CONCURRENT_REQUESTS_PER_DOMAIN", "DOWNLOAD_SLOTS"),
        'agents share a host\'s limit, so set it under [hosts."NAME"]',
    ),
    "FEEDS": 'the manager writes an agent\'s rows, so write feed = "FILE" in its place',
    **dict.fromkeys(("JOBDIR", "LOG_FILE"), "the manager keeps the rows and the log, so remove it"),
}
# A valid agent, with which [defaults] is checked by itself.
_ANY_AGENT = {"name": "any", "script": "any", "cron": "0 0 * * *"}
_KINDS: dict[type, str] = {str: "text in quotes", dict: "a table", list: "a list"}


@dataclass(frozen=True)
class Entry:
    """One [[agent]]."""

    name: str
    script: str
    schedule: Schedule
    session: str | None
    # A file's name, or the rows themselves.
    inputs: str | list[dict[str, object]] | None
    # For each secret input, the environment variable that holds it.
    secrets: dict[str, str]
    collection: str | None
    settings: dict[str, Any]
    timeout: float
    shard_size: int
    keep_runs: int
    keep_rows: float | None
    # A file, or a database's address, that is to hold its current rows.
    feed: str | None = field(repr=False)


@dataclass(frozen=True)
class NodeEntry:
    url: str
    jobs: int
    user: str = ""
    password: str = field(default="", repr=False)


@dataclass(frozen=True)
class Config:
    entries: dict[str, Entry]
    # Why each of the other agents cannot run.
    problems: dict[str, str]
    nodes: tuple[NodeEntry, ...]
    hosts: dict[str, Limit]
    # How many jobs the manager's own Scrapyd runs at once.
    jobs: int
    node_timeout: float
    webhook: str | None = field(repr=False)
    webhook_views: tuple[str, ...]
    default_settings: dict[str, Any] = field(repr=False)


def plain_key(written: str) -> str:
    return written.lower().replace("-", "_")


class _Table:
    def __init__(self, where: str, values: object, keys: tuple[str, ...]) -> None:
        self.where = where
        if not isinstance(values, dict):
            raise self.error("this is not a table; write keys and values under it")
        self.values: dict[str, Any] = {}
        for written, value in values.items():
            if (key := plain_key(written)) not in keys:
                raise self.error(f"there is no key `{written}`; {choose_from(key, keys, 'remove it')}")
            if key in self.values:
                raise self.error(f"{key} is spelt in two ways; write it in lower case")
            self.values[key] = value

    def error(self, text: str) -> InputError:
        return InputError(f"{self.where}: {text}")

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        if key in self.values and not isinstance(self.values[key], kind):
            raise self.error(f"{key} must be {_KINDS[kind]}")
        return self.values.get(key, default)

    def tables(self, key: str) -> list[object]:
        found = self.values.get(key, [])
        if not isinstance(found, list):
            raise self.error(f"write each {key} under [[{key}]], with two pairs of brackets")
        return found

    def count(self, key: str, default: int, most: int) -> int:
        value = self.values.get(key, default)
        if type(value) is not int or not 1 <= value <= most:
            raise self.error(f"{key} must be a whole number from 1 to {most:,}")
        return value

    def seconds(self, key: str, default: str = "") -> float:
        try:
            return parse_duration(str(self.values.get(key, default)))
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def name(self, key: str) -> str | None:
        name: str | None = self.get(key, str)
        if name is not None and not _NAME.fullmatch(name):
            raise self.error(f"{key} {_NAME_RULE}")
        return name

    def from_environment(self, key: str) -> str | None:
        variable = self.get(key, str)
        if variable is not None and not os.environ.get(variable):
            raise self.error(f"{key} names an environment variable that is not set; set it for `wndl serve`")
        return None if variable is None else os.environ[variable]


def read_config(path: Path) -> Config:
    """Raises InputError for a fault that is not inside one agent."""
    return parse_config(path, read_bounded(path, FILE_BYTES, "the agents file", "move inputs to files"))


def parse_config(path: Path, data: bytes) -> Config:
    root = _Table(str(path), parse_toml(path, data), ("agent", "defaults", "manager", "node", "hosts"))
    manager = _Table(f"{path}: [manager]", root.get("manager", dict, {}), _MANAGER_KEYS)
    defaults = _Table(f"{path}: [defaults]", root.get("defaults", dict, {}), _INHERITED)
    # A fault here is the file's, or it would stop every agent.
    usual = _entry(_Table(defaults.where, _ANY_AGENT | defaults.values, _AGENT_KEYS), {})
    entries, problems = _entries(path, root.tables("agent"), defaults)
    nodes = tuple(_node(f"{path}: node {n}", values) for n, values in enumerate(root.tables("node"), 1))
    if len({node.url for node in nodes}) < len(nodes):
        raise root.error("two nodes have the same url; remove one")
    webhook = manager.from_environment("webhook_env") or manager.get("webhook", str)
    if webhook is not None and not _is_address(webhook):
        raise manager.error("the webhook is not an address; begin it with http:// or https://")
    return Config(
        entries,
        problems,
        nodes,
        _limits(path, root.get("hosts", dict, {})),
        manager.count("jobs", 4 * (os.cpu_count() or 1), _MOST_JOBS),
        manager.seconds("node_timeout", "30s"),
        webhook,
        _webhook_views(manager),
        usual.settings,
    )


def _webhook_views(manager: _Table) -> tuple[str, ...]:
    views = tuple(str(view).lower() for view in manager.get("webhook_views", list, _WEBHOOK_VIEWS[:2]))
    for view in set(views).difference(_WEBHOOK_VIEWS):
        raise manager.error(f"there is no view `{view}`; {choose_from(view, _WEBHOOK_VIEWS, 'remove it')}")
    return views


def _entries(path: Path, agents: list[object], defaults: _Table) -> tuple[dict[str, Entry], dict[str, str]]:
    """The agents that could be read, and the problem of each of the others."""
    names = [agent_name(values, n) for n, values in enumerate(agents, 1)]
    uses = Counter(names)
    entries: dict[str, Entry] = {}
    problems: dict[str, str] = {}
    for name, values in zip(names, agents, strict=True):
        try:
            table = _Table(f"{path.name}: agent {name}", values, _AGENT_KEYS)
            if name in entries:
                # The first keeps the name and its rows, as it may have been running before the copy was made.
                name = f"{name} (one of {uses[name]})"
                raise table.error("an earlier agent has this name; rename this one")
            entries[name] = _entry(table, defaults.values)
        except InputError as error:
            problems[name] = str(error)
    return entries, {name: problem for name, problem in problems.items() if name not in entries}


def parse_toml(path: Path, data: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(webencodings.decode(data, webencodings.UTF8, errors="strict")[0])
    except UnicodeError:
        raise InputError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the TOML is malformed: {error}; correct it") from None


def check_name(name: str) -> None:
    """Raises InputError."""
    if not _NAME.fullmatch(name):
        raise InputError(f"The name {_NAME_RULE}")


def agent_name(values: object, position: int) -> str:
    name = {plain_key(k): v for k, v in values.items()}.get("name") if isinstance(values, dict) else None
    return name if isinstance(name, str) and _NAME.fullmatch(name) else f"(entry {position})"


def _entry(table: _Table, defaults: Mapping[str, Any]) -> Entry:
    # Scrapy would ignore a name in lower case.
    settings: dict[str, Any] = {}
    for written in defaults.get("settings", {}), table.get("settings", dict, {}):
        settings |= {name.upper(): value for name, value in written.items()}
    table.values = {**defaults, **table.values}
    name, script = table.name("name"), table.get("script", str)
    if not name or not script:
        raise table.error('an agent needs name = "…" and script = "FILE"')
    for setting in settings.keys() & _RESERVED_SETTINGS.keys():
        raise table.error(f"an agent cannot set {setting}: {_RESERVED_SETTINGS[setting]}")
    inputs, secrets = _inputs(table), _secrets(table)
    return Entry(
        name,
        script,
        _schedule(table),
        table.get("session", str),
        inputs,
        secrets,
        table.name("collection"),
        settings,
        table.seconds("timeout", "12h"),
        table.count("shard_size", 200, LARGEST_SHARD),
        table.count("keep_runs", 30, 1_000_000),
        _keep_rows(table),
        _feed(table),
    )


def _feed(table: _Table) -> str | None:
    feed: str | None = table.from_environment("feed_env") or table.get("feed", str)
    if feed is not None and feed_format(feed) is None:
        raise table.error(
            f"feed must be a postgresql:// address, or a file that ends in .{', .'.join(MEDIA_TYPES)}"
        )
    return feed


def _inputs(table: _Table) -> str | list[dict[str, object]] | None:
    inputs = table.values.get("inputs")
    if inputs is None or isinstance(inputs, str):
        return inputs
    rows = [inputs] if isinstance(inputs, dict) else inputs
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise table.error('inputs must be a file\'s name, { name = "value" } or a list of such tables')
    return rows


def _secrets(table: _Table) -> dict[str, str]:
    secrets: dict[str, Any] = table.get("secrets", dict, {})
    if not all(isinstance(variable, str) and _VARIABLE.fullmatch(variable) for variable in secrets.values()):
        raise table.error(
            'secrets holds names of environment variables; write { password = "SHOP_PASSWORD" }'
        )
    return secrets


def _keep_rows(table: _Table) -> float | None:
    if "keep_rows" not in table.values:
        return None
    if re.fullmatch(r"\s*[0-9.]+ *m\s*", str(table.values["keep_rows"])):
        # Someone who meant months would lose rows.
        raise table.error('keep_rows: m could be months or minutes; write a time such as "180d" or "6min"')
    return table.seconds("keep_rows")


def _schedule(table: _Table) -> Schedule:
    if ("every" in table.values) == ("cron" in table.values):
        raise table.error('an agent needs one schedule; write either every = "1h" or cron = "0 6 * * *"')
    if "every" in table.values:
        return Every(table.seconds("every"), table.values["every"])
    try:
        return Cron.parse(table.get("cron", str), table.get("timezone", str))
    except ValueError as error:
        raise table.error(str(error)) from None


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _node(where: str, values: object) -> NodeEntry:
    table = _Table(where, values, ("url", "jobs", "user", "password_env"))
    url = table.get("url", str, "")
    if not _is_address(url):
        raise table.error('the url is not an address; write url = "http://HOST:6800"')
    if "@" in url:
        raise table.error("a password in the url would be shown and logged; use user and password_env")
    user, password = table.get("user", str, ""), table.from_environment("password_env") or ""
    if bool(user) != bool(password) or ":" in user:
        raise table.error("give both user, with no colon in it, and password_env")
    return NodeEntry(url.rstrip("/"), table.count("jobs", 4, _MOST_JOBS), user, password)


def _limits(path: Path, hosts: Mapping[str, object]) -> dict[str, Limit]:
    def read(host: str, usual: Limit) -> Limit:
        values = hosts.get(host, {})
        if isinstance(values, dict) and any(isinstance(value, dict) for value in values.values()):
            raise InputError(
                f'{path}: [hosts.{host}…]: write the host in quotes, as in [hosts."shop.example"]'
            )
        table = _Table(f'{path}: [hosts."{host}"]', values, ("concurrency", "delay"))
        if host != ANY_HOST and (re.search(r"[/*]|:\d+$", host) or not _as_in_addresses(host)):
            raise table.error("write the host's name alone, with no scheme, port, path or wildcard")
        delay = table.values.get("delay", usual.delay)
        if type(delay) not in (int, float) or not 0 <= delay <= _LONGEST_DELAY_SECONDS:
            raise table.error(f"delay must be a number of seconds from 0 to {_LONGEST_DELAY_SECONDS:,}")
        return Limit(table.count("concurrency", usual.concurrency, _MOST_CONCURRENCY), delay)

    usual = read(ANY_HOST, Limit())
    return {ANY_HOST: usual} | {
        _as_in_addresses(host): read(host, usual) for host in hosts if host != ANY_HOST
    }


def _as_in_addresses(host: str) -> str:
    address = resolve(f"http://{host}/", "")
    return (address and urlsplit(address).hostname) or ""
