"""`wndl test`: replay snapshots with no network."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path

import click

from wndl_scrapy.cli.table import printable
from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.atomic import write_file
from wndl_scrapy.upkeep.snapshot.suite import ReplayVerdict, ScriptResult, junit, results

_COLOURS = {ReplayVerdict.PASSED: "green", ReplayVerdict.UPDATED: "yellow", ReplayVerdict.SKIPPED: "yellow"}
_LINES_SHOWN = 20


@click.command()
@click.argument("paths", metavar="SCRIPT|FOLDER...", nargs=-1, required=True)
@click.option(
    "--junit",
    "junit_file",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write the results as JUnit XML.",
)
@click.option("--strict", is_flag=True, help="Fail for a script in a FOLDER that has no snapshot.")
@click.option("--update", is_flag=True, help="Save the rows that a changed script gives on the saved pages.")
@click.option("-v", "--verbose", is_flag=True, help="Show every row that differs.")
def command(
    paths: tuple[str, ...], junit_file: Path | None, strict: bool, update: bool, verbose: bool
) -> None:
    """Run scripts on the pages in their snapshots, and show the rows that differ. It makes no request.

    The exit status is 1 if rows differ, and 2 if a script or a snapshot cannot be read.

    Example: wndl test scripts --junit report.xml
    """
    done = []
    for result in results(paths, is_strict=strict, updates=update):
        done.append(result)
        _show(result, verbose)
    if junit_file:
        write_file(junit_file, junit(done))
    counts = Counter(result.verdict for result in done)
    if counts[ReplayVerdict.SKIPPED] == len(done):
        raise InputError(
            f"no script in {', '.join(paths)} has a snapshot; take one with wndl snapshot SCRIPT"
        )
    totals = [f"{counts[verdict]:,} {verdict.lower()}" for verdict in ReplayVerdict if counts[verdict]]
    click.echo(", ".join(totals), err=True)
    if counts[ReplayVerdict.FAILED] and not update:
        click.echo("If the new rows are right, as after an upgrade, save them with --update.", err=True)
    sys.exit(_exit_status(counts))


def _show(result: ScriptResult, verbose: bool) -> None:
    heading = printable(f"{result.verdict:7} {result.name}: {result.summary}")
    click.secho(heading, fg=_COLOURS.get(result.verdict, "red"), err=True)
    shown = result.details if verbose else result.details[:_LINES_SHOWN]
    for line in shown:
        click.echo(printable(f"    {line}"), err=True)
    if more := len(result.details) - len(shown):
        click.echo(f"    and {more:,} more; -v shows them", err=True)


def _exit_status(counts: Counter[ReplayVerdict]) -> int:
    if counts[ReplayVerdict.UNREADABLE]:
        return InputError.status
    return 1 if counts[ReplayVerdict.FAILED] else 0
