"""`wndl rows`: print what an agent has collected."""

from __future__ import annotations

import sqlite3
import sys
from pathlib import Path

import click

from wndl_scrapy.cli.serve import data_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.export import MEDIA_TYPES, TYPED_FORMATS, export
from wndl_scrapy.manager.store.tables import ALL, CHANGES, CURRENT, Selection, Tables
from wndl_scrapy.manager.store.upgrade import open_data
from wndl_scrapy.manager.store.values import iso


@click.command()
@click.argument("agent")
@data_option
@click.option("--current", is_flag=True, help="Only the rows of the last complete run.")
@click.option("--changes", is_flag=True, help="What the last run added, changed and removed.")
@click.option(
    "--since", metavar="RUN", type=click.IntRange(0, 10**15), help="The changes of all runs after this one."
)
@click.option("--times", is_flag=True, help="Add _first_seen and _last_seen, or to changes _run and _time.")
@click.option("--search", metavar="WORDS", default="", help="Only rows that have all these words.")
@click.option("-f", "--format", "file_format", type=click.Choice(list(MEDIA_TYPES), False), default="jsonl")
def command(
    agent: str,
    data: Path,
    current: bool,
    changes: bool,
    since: int | None,
    times: bool,
    search: str,
    file_format: str,
) -> None:
    """Print all the rows that an agent has collected, oldest first. The manager need not be running.

    Example: wndl rows bookshop --current --data wndl-data
    """
    selection = Selection(_view(current, changes or since is not None), search, since=since)
    if file_format in TYPED_FORMATS and sys.stdout.isatty():
        raise InputError(f"{file_format} is not text; add > {agent}.{file_format}")
    database = open_data(data)
    with database.explaining():
        found = _find(database, agent)
        if current and found["current_run"] is None:
            raise InputError(
                f"{agent} has no current rows, as it has had no complete run; leave out --current"
            )
        table = Tables(database, [found]).select(selection)
        extras = (*table.marks, *(table.times if times else ()))
        sys.stdout.buffer.writelines(export(table, extras, file_format, agent, {}))
        sys.stdout.buffer.flush()
    if warning := _warning(found):
        age = f" These rows are from {iso(found['current_at'])}." if current else ""
        click.echo(printable(f"{warning}.{age}" if age else warning), err=True)


def _view(current: bool, changes: bool) -> str:
    if current and changes:
        raise InputError("--current and --changes are two views; give one")
    return CURRENT if current else CHANGES if changes else ALL


def _find(database: Database, name: str) -> sqlite3.Row:
    agents = {row["name"]: row for row in database.all("SELECT * FROM agents ORDER BY name")}
    if name not in agents:
        remedy = choose_from(name, agents, "`wndl serve` has read none yet")
        raise InputError(f"{database.folder}: there is no agent {name}; {remedy}")
    return agents[name]


def _warning(agent: sqlite3.Row) -> str | None:
    if agent["broken_since"]:
        cause = agent["cause"] or "it has not run since its files were changed"
        return f"{agent['name']} is broken, so rows may be missing or old: {cause}"
    return f"{agent['name']} may be broken: {agent['doubt']}" if agent["doubt"] else None
