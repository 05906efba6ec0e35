"""`wndl trace`: where each cell of a row came from."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

import click

from wndl_scrapy.cli.progress import Progress
from wndl_scrapy.cli.script_options import ScriptOptions, assignments_argument, settings_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.crawl.sample import observe
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.engine.host import drive
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.rows import as_text
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.phrases import shortened
from wndl_scrapy.upkeep.snapshot.replay import PlainRow, TrafficPlayer, inputs_for
from wndl_scrapy.upkeep.snapshot.sample import without_left_out
from wndl_scrapy.upkeep.snapshot.store import need_snapshot
from wndl_scrapy.upkeep.trace import CellOrigin, TracedCell, TracedRequest, TracedRun
from wndl_scrapy.web.json_text import dump_json

_LONGEST_VALUE = 160


@click.command()
@click.argument("script")
@assignments_argument
@click.option(
    "-w",
    "--where",
    "conditions",
    metavar="COLUMN=TEXT",
    multiple=True,
    help="The row's COLUMN contains TEXT, in any letter case; with no TEXT, it is null.",
)
@click.option(
    "-n", "--rows", "most", type=click.IntRange(1), default=1, show_default=True, help="How many rows."
)
@click.option("--snapshot", "is_offline", is_flag=True, help="Use the snapshot's pages, and make no request.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each row.")
@settings_option
def command(
    script: str,
    assignments: tuple[str, ...],
    conditions: tuple[str, ...],
    most: int,
    is_offline: bool,
    as_json: bool,
    overrides: tuple[str, ...],
) -> None:
    """Run a script until a row appears, and show the requests, the rule and the place behind each of its cells.

    Example: wndl trace details.xml --where title=emma
    """
    options = ScriptOptions(script, assignments, overrides)
    is_wanted = _row_test(conditions, list(options.plan.columns))
    if is_offline:
        run, report = _from_snapshot(options, is_wanted, most)
    else:
        with Progress(is_shown=True) as progress:
            run, report = observe(
                options.orders(),
                lambda job, masker: TracedRun(job.plan, job.inputs, is_wanted, most, masker),
                progress.watch,
            )
    traces = run.tracer.traces
    _print(traces, as_json)
    if not traces or (report.status and not run.tracer.has_enough):
        click.echo(printable(str(report)), err=True)
        if not traces:
            message = f"No row has {' and '.join(conditions)}." if conditions else "No row."
            click.echo(printable(message), err=True)
        sys.exit(report.status or 1)


def _print(traces: Sequence[Sequence[TracedCell]], as_json: bool) -> None:
    for index, cells in enumerate(traces):
        if as_json:
            row = {cell.column: cell.value for cell in cells}
            click.echo(dump_json({"row": row, "cells": list(map(asdict, cells))}))
            continue
        if index:
            click.echo()
        click.echo(printable("\n".join(_lines(cells))))


def _from_snapshot(
    options: ScriptOptions, is_wanted: Callable[[PlainRow], bool], most: int
) -> tuple[TracedRun, Report]:
    if options.inputs:
        raise InputError("--snapshot has its own inputs; leave out either it or the NAME=VALUEs")
    traffic = need_snapshot(options.source, options.compiled, options.plan.session).load().traffic
    run = TracedRun(options.plan, inputs_for(options.plan, traffic), is_wanted, most)
    drive(run, TrafficPlayer(options.plan, traffic).answer)
    return run, without_left_out(run.report)


def _row_test(conditions: Sequence[str], columns: Sequence[str]) -> Callable[[PlainRow], bool]:
    tests = []
    for condition in conditions:
        name, equals, text = condition.partition("=")
        if not equals:
            raise InputError(f"--where {condition} is not COLUMN=TEXT; name one of {', '.join(columns)}")
        alike = [column for column in columns if column.casefold() == name.strip().casefold()]
        if not alike:
            raise InputError(
                f"there is no column `{name}`; {choose_from(name, columns, 'the script has none')}"
            )
        tests.append((name if name in alike else alike[0], text.casefold()))
    return lambda row: all(_contains(row[column], text) for column, text in tests)


def _contains(value: Plain, text: str) -> bool:
    """An empty text asks for a null."""
    cell = as_text(value)
    return text in (cell or "").casefold() if text else cell is None


def _lines(cells: Sequence[TracedCell]) -> Iterator[str]:
    """Each request is listed once, and the cells refer to it by its number."""
    numbers = _numbered_routes(cells)
    for route, number in numbers.items():
        yield from _request_lines(route[-1], number, numbers.get(route[:-1]))
    for cell in cells:
        yield f"{cell.column} = {_short(dump_json(cell.value))}"
        if cell.note:
            yield f"  {cell.note}"
        for origin in cell.origins:
            yield from _origin_lines(origin, cell, numbers[tuple(origin.requests)])


def _numbered_routes(cells: Sequence[TracedCell]) -> dict[tuple[TracedRequest, ...], int]:
    """A number for each request, which is known by the whole route from the entrance to it."""
    numbers: dict[tuple[TracedRequest, ...], int] = {}
    for cell in cells:
        for origin in cell.origins:
            for length in range(1, len(origin.requests) + 1):
                numbers.setdefault(tuple(origin.requests[:length]), len(numbers) + 1)
    return numbers


def _request_lines(request: TracedRequest, number: int, previous: int | None) -> Iterator[str]:
    yield f"request {number}: {request.method} {request.url}"
    if request.body:
        yield f"  sending {_short(request.body)}"
    if request.ended_at:
        yield f"  ending at {request.ended_at}"
    source = f"from request {previous} " if previous else ""
    yield f"  to node {request.node}, {source}by the edge at {request.edge}"


def _origin_lines(origin: CellOrigin, cell: TracedCell, request: int) -> Iterator[str]:
    value = f" = {_short(dump_json(origin.value))}" if origin.value != cell.value else ""
    selectors = " in each ".join(filter(None, [origin.selector, origin.records])) or "SoftMealy"
    yield f"  field {origin.field}{value}, by the rule at {origin.rule}: {selectors}"
    position = f"line {origin.line}, column {origin.column}" if origin.line else None
    place = ", ".join(filter(None, [position, origin.path]))
    where = f", at {place}" if place else ", where it matched nothing" if origin.value is None else ""
    yield f"  in the page of request {request}{where}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return shortened(text, _LONGEST_VALUE)
