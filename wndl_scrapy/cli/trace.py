"""`wndl trace`: where each cell of a row came from."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

import click

from wndl_scrapy.cli.progress import Progress
from wndl_scrapy.cli.script_options import ScriptOptions, assignments_argument, settings_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.crawl.sample import observe
from wndl_scrapy.diagnostics import choose_from
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.rows import as_text
from wndl_scrapy.errors import InputError
from wndl_scrapy.phrases import shortened
from wndl_scrapy.upkeep.snapshot.replay import Player, Row, inputs_for
from wndl_scrapy.upkeep.snapshot.sample import drive, without_left_out
from wndl_scrapy.upkeep.snapshot.store import need_snapshot
from wndl_scrapy.upkeep.trace import Cell, Origin, TracedRequest, Tracer

_LONGEST = 160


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
    subject = ScriptOptions(script, assignments, overrides)
    is_wanted = _row_test(conditions, list(subject.plan.columns))
    if is_offline:
        tracer, report = _from_snapshot(subject, is_wanted, most)
    else:
        with Progress(is_shown=True) as progress:
            tracer, report = observe(
                subject.orders(),
                lambda job, masker: Tracer(job.plan, job.inputs, is_wanted, most, masker),
                progress.watch,
            )
    for number, cells in enumerate(traces := tracer.traces):
        if as_json:
            click.echo(
                json.dumps({"row": {c.column: c.value for c in cells}, "cells": list(map(asdict, cells))})
            )
        else:
            click.echo("\n" * bool(number) + printable("\n".join(_lines(cells))))
    if not traces or (report.status and not tracer.has_enough):
        click.echo(printable(str(report)), err=True)
        if not traces:
            click.echo(printable(f"No row{' has ' * bool(conditions)}{' and '.join(conditions)}."), err=True)
        sys.exit(report.status or 1)


def _from_snapshot(
    subject: ScriptOptions, is_wanted: Callable[[Row], bool], most: int
) -> tuple[Tracer, Report]:
    if subject.inputs:
        raise InputError("--snapshot has its own inputs; leave out either it or the NAME=VALUEs")
    traffic = need_snapshot(subject.source, subject.compiled, subject.plan.session).load().traffic
    tracer = Tracer(subject.plan, inputs_for(subject.plan, traffic), is_wanted, most)
    drive(tracer, Player(subject.plan, traffic).answer)
    return tracer, without_left_out(tracer.report)


def _row_test(conditions: Sequence[str], columns: Sequence[str]) -> Callable[[Row], bool]:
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
    return lambda row: all(
        text in (as_text(row[name]) or "").casefold() if text else as_text(row[name]) is None
        for name, text in tests
    )


def _lines(cells: Sequence[Cell]) -> Iterator[str]:
    """Each request is listed once, and the cells refer to it by its number."""
    numbers: dict[tuple[TracedRequest, ...], int] = {}
    for origin in (origin for cell in cells for origin in cell.origins):
        for length in range(1, len(origin.requests) + 1):
            numbers.setdefault(tuple(origin.requests[:length]), len(numbers) + 1)
    for way, number in numbers.items():
        step, source = way[-1], f"from request {numbers[way[:-1]]} " if way[:-1] else ""
        yield f"request {number}: {step.method} {step.url}"
        yield from [f"  sending {_short(step.body)}"] if step.body else []
        yield from [f"  ending at {step.ended_at}"] if step.ended_at else []
        yield f"  to node {step.node}, {source}by the edge at {step.edge}"
    for cell in cells:
        yield f"{cell.column} = {_short(json.dumps(cell.value, ensure_ascii=False))}"
        yield from [f"  {cell.note}"] if cell.note else []
        for origin in cell.origins:
            yield from _origin_lines(origin, cell, numbers[tuple(origin.requests)])


def _origin_lines(origin: Origin, cell: Cell, request: int) -> Iterator[str]:
    value = f" = {_short(json.dumps(origin.value, ensure_ascii=False))}" if origin.value != cell.value else ""
    selectors = " in each ".join(filter(None, [origin.selector, origin.records])) or "SoftMealy"
    yield f"  field {origin.field}{value}, by the rule at {origin.rule}: {selectors}"
    position = f"line {origin.line}, column {origin.column}" if origin.line else None
    place = ", ".join(filter(None, [position, origin.path]))
    where = f", at {place}" if place else ", where it matched nothing" if origin.value is None else ""
    yield f"  in the page of request {request}{where}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return shortened(text, _LONGEST)
