"""`wndl rows`: print what an agent has collected."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from wndl_scrapy.cli.serve import data_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.errors import InputError
from wndl_scrapy.manager.store.database import Database
from wndl_scrapy.manager.store.export import MEDIA_TYPES, TIMES, export
from wndl_scrapy.manager.store.repository import Repository, RowScope


@click.command()
@click.argument("agent")
@data_option
@click.option("--times", is_flag=True, help="Add _first_seen and _last_seen to each row.")
@click.option("--search", metavar="WORDS", default="", help="Only rows that have all these words.")
@click.option("-f", "--format", "file_format", type=click.Choice(list(MEDIA_TYPES), False), default="jsonl")
def command(agent: str, data: Path, times: bool, search: str, file_format: str) -> None:
    """Print the rows that an agent has collected, oldest first. The manager need not be running.

    Example: wndl rows bookshop --data wndl-data
    """
    database = Database(data)
    with database.explaining():
        agents = {row["name"]: row for row in database.all("SELECT * FROM agents ORDER BY name")}
        if (found := agents.get(agent)) is None:
            remedy = choose_from(agent, agents, "`wndl serve` has read none yet")
            raise InputError(f"{data}: there is no agent {agent}; {remedy}")
        extras = TIMES if times else ()
        rows = (
            row.values(*extras) for row in Repository(database).every(RowScope.of_agent(found["id"]), search)
        )
        sys.stdout.buffer.writelines(export(rows, [*json.loads(found["columns"]), *extras], file_format))
        sys.stdout.buffer.flush()
    if found["broken_since"]:
        click.echo(printable(f"{agent} is broken, so rows may be missing or old: {found['cause']}"), err=True)
    elif found["doubt"]:
        click.echo(printable(f"{agent} may be broken: {found['doubt']}"), err=True)
