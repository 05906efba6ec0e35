"""`wndl snapshot`: save a run beside its script."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from wndl_scrapy.cli.progress import Progress
from wndl_scrapy.cli.script_options import ScriptOptions, assignments_argument, settings_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.crawl.sample import sample
from wndl_scrapy.engine.report import Report
from wndl_scrapy.errors import InputError
from wndl_scrapy.phrases import counted
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.snapshot.create import take_snapshot
from wndl_scrapy.upkeep.snapshot.replay import replay
from wndl_scrapy.upkeep.snapshot.sample import DEFAULT_PAGE_LIMIT
from wndl_scrapy.upkeep.snapshot.store import (
    Snapshot,
    SnapshotError,
    check_replaceable,
    files_of,
    find_snapshot,
    snapshot_path,
)
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun


@click.command()
@click.argument("script")
@assignments_argument
@click.option(
    "--pages",
    type=click.IntRange(1),
    metavar="N",
    help=f"The most pages for each node, and the most input rows: as before, else {DEFAULT_PAGE_LIMIT}.",
)
@click.option("--all", "is_whole", is_flag=True, help="Save the whole run.")
@click.option(
    "--accept", is_flag=True, help="Replace a snapshot that is damaged, or that the site has drifted from."
)
@settings_option
def command(
    script: str,
    assignments: tuple[str, ...],
    pages: int | None,
    is_whole: bool,
    accept: bool,
    overrides: tuple[str, ...],
) -> None:
    """Run a sample of a script, and save its pages and rows beside it.

    wndl test replays the snapshot, every run checks the site against it, and wndl repair learns from it.
    With no NAME=VALUE, the inputs are those of the snapshot that is there.

    Example: wndl snapshot amazon.xml keyword=wells
    """
    if pages and is_whole:
        raise InputError("--pages and --all contradict each other; give one")
    options = ScriptOptions(script, assignments, overrides)
    path = snapshot_path(options.source, options.compiled, options.plan.session)
    check_replaceable(path)
    earlier = _earlier(options, accept)
    limit = None if is_whole else _page_limit(pages, earlier)
    orders = options.orders(earlier.traffic if earlier and not options.inputs else None)
    with Progress(is_shown=True) as progress:
        recording = sample(orders, limit, watch=progress.watch)
    report = recording.report if accept else _report_with_drift(options.plan, recording, earlier)
    if report.status:
        consequence = "The snapshot is as it was" if earlier else "Nothing was saved"
        click.echo(printable(f"{report}\n{consequence}."), err=True)
        sys.exit(report.status)
    snapshot = take_snapshot(options.compiled, options.plan, recording)
    files = files_of(snapshot)
    save({path: files})
    summary = _summary(path, options.plan, snapshot, size=sum(map(len, files.values())))
    click.echo(printable("\n".join(summary)), err=True)


def _page_limit(given: int | None, earlier: Snapshot | None) -> int | None:
    return given or (earlier.traffic.limit if earlier else DEFAULT_PAGE_LIMIT)


def _report_with_drift(plan: Plan, recording: RecordedRun, earlier: Snapshot | None) -> Report:
    report = recording.report
    if earlier is None or report.errors or report.failures:
        return report
    compared = replay(plan, recording.traffic, earlier.page_tables).report
    return compared if compared.drift else report


def _summary(path: Path, plan: Plan, snapshot: Snapshot, size: int) -> Iterator[str]:
    traffic = snapshot.traffic
    rows, requests = counted(len(snapshot.rows), "row"), counted(len(traffic.requests), "request")
    yield f"Saved {path}: {rows} from {requests}, {size // 1000 + 1:,} KB"
    for node, count in traffic.left_out.items():
        yield f"  node {node}: left out {counted(count, 'more request')}"
    for name in sorted(traffic.masked):
        yield f"  the input {name} is secret, and was not saved"
    for name in plan.columns:
        if all(row[name] in (None, []) for row in snapshot.rows):
            yield f"  the column {name} is empty in every row, so its drift cannot be seen"


def _earlier(options: ScriptOptions, accept: bool) -> Snapshot | None:
    try:
        stored = find_snapshot(options.source, options.compiled, options.plan.session)
        return stored.load() if stored else None
    except SnapshotError:
        if not accept:
            raise
        return None
