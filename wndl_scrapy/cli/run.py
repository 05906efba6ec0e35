"""`wndl run`: run a script with no Scrapy project."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import click
from itemadapter import ItemAdapter
from rich.console import Console
from scrapy import signals

from wndl_scrapy.cli.progress import Progress
from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.crawl.feeds.address import POSTGRESQL_SCHEMES, scheme_of, shown
from wndl_scrapy.crawl.generic import GenericSpider
from wndl_scrapy.crawl.launch import launch, standalone
from wndl_scrapy.errors import InputError

FORMATS = ("jsonl", "json", "csv", "xml", "xlsx", "parquet", "sqlite")
_SUFFIXES = {"jl": "jsonl", "jsonlines": "jsonl", "ndjson": "jsonl", "sqlite3": "sqlite", "db": "sqlite"}
_TABLE_ROWS = 1000


@click.command()
@click.argument("script")
@click.argument("assignments", metavar="[NAME=VALUE]...", nargs=-1)
@click.option(
    "-o",
    "-O",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help="Write the rows to FILE, or to a postgresql:// address, replacing those that it has. It can be repeated.",
)
@click.option("--append", is_flag=True, help="Add to FILE instead.")
@click.option(
    "-f",
    "--format",
    "feed_format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, from FILE's ending; with no FILE, a table on a terminal and otherwise jsonl.",
)
@click.option("-a", "more", metavar="NAME=VALUE", multiple=True, help="An input, as for scrapy crawl.")
@click.option("-s", "--set", "overrides", metavar="NAME=VALUE", multiple=True, help="A Scrapy setting.")
@click.option("-v", "--verbose", is_flag=True, help="Log every request.")
def command(
    script: str,
    assignments: tuple[str, ...],
    outputs: tuple[str, ...],
    append: bool,
    feed_format: str | None,
    more: tuple[str, ...],
    overrides: tuple[str, ...],
    verbose: bool,
) -> None:
    """Run a script, and print or save its rows.

    Each NAME=VALUE is an input, or inputs=FILE, session=NAME or seen=FILE.
    Example: wndl run amazon.xml keyword=wells -o books.csv
    """
    arguments = parse_assignments([f"script={script}", *assignments, *more])
    settings: dict[str, Any] = {"LOG_LEVEL": "DEBUG"} if verbose else {}
    settings |= parse_assignments(overrides)
    as_table = not outputs and not feed_format and sys.stdout.isatty()
    if not as_table:
        settings["FEEDS"] = {}
        for output in outputs or ["-"]:
            settings["FEEDS"] |= _feed(output, feed_format, append)

    shares_the_screen = verbose or ("stdout:" in settings.get("FEEDS", ()) and sys.stdout.isatty())
    rows: list[dict[str, Any]] = []

    def keep(item: Any) -> None:
        if len(rows) < _TABLE_ROWS:
            rows.append(ItemAdapter(item).asdict())

    with Progress(is_shown=not shares_the_screen) as progress:
        process, crawler = standalone(GenericSpider, settings)
        # The summary is printed below, after the table.
        logging.getLogger("wndl.summary").disabled = not crawler.settings["LOG_FILE"]
        progress.watch(crawler)
        if as_table:
            crawler.signals.connect(keep, signals.item_scraped)
        report = launch(process, crawler, arguments)
    if rows:
        _print_table(rows, report.rows)
    headline, _, details = printable(str(report)).partition("\n")
    click.secho(headline, fg="red" if report.status else "green", bold=True, err=True)
    click.echo(details, err=True)
    sys.exit(report.status)


def _feed(output: str, feed_format: str | None, append: bool) -> dict[Any, dict[str, Any]]:
    """One entry of Scrapy's FEEDS setting."""
    if output in ("", "-"):
        return {"stdout:": {"format": feed_format or "jsonl"}}
    if scheme_of(output) in POSTGRESQL_SCHEMES:
        return {output: {"overwrite": not append}}
    place = output if scheme_of(output) else Path(output)
    return {place: {"format": feed_format or _format_of(output), "overwrite": not append}}


def _print_table(rows: list[dict[str, Any]], total: int) -> None:
    columns = dict.fromkeys(chain.from_iterable(rows))
    Console().print(table(list(columns), rows))
    if total > len(rows):
        click.echo(f"These are the first {len(rows):,} rows; -o FILE saves them all.", err=True)
    click.echo(err=True)


def parse_assignments(words: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not name:
            raise InputError(f"`{word}` is not NAME=VALUE; put a value with spaces in quotes")
        if values.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice; for several values, use inputs=FILE")
    return values


def _format_of(output: str) -> str:
    suffix = Path(output).suffix.lower().removeprefix(".")
    if (feed_format := _SUFFIXES.get(suffix, suffix)) not in FORMATS:
        raise InputError(
            f"{shown(output)}: the format is unknown; end the name in .{', .'.join(FORMATS)}, or use --format"
        )
    return feed_format
