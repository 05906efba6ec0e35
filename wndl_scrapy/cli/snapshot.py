"""`wndl snapshot`: save a run beside its script."""

from __future__ import annotations

import sys

import click

from wndl_scrapy.cli.progress import Progress
from wndl_scrapy.cli.script_options import ScriptOptions, assignments_argument, settings_option
from wndl_scrapy.cli.table import printable
from wndl_scrapy.crawl.sample import sample
from wndl_scrapy.errors import InputError
from wndl_scrapy.phrases import counted
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.snapshot.create import take_snapshot
from wndl_scrapy.upkeep.snapshot.replay import replay
from wndl_scrapy.upkeep.snapshot.sample import USUAL_LIMIT
from wndl_scrapy.upkeep.snapshot.store import (
    Snapshot,
    SnapshotError,
    check_replaceable,
    files_of,
    find_snapshot,
    snapshot_path,
)


@click.command()
@click.argument("script")
@assignments_argument
@click.option(
    "--pages",
    type=click.IntRange(1),
    metavar="N",
    help=f"The most pages for each node, and the most input rows: as before, else {USUAL_LIMIT}.",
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
    subject = ScriptOptions(script, assignments, overrides)
    path = snapshot_path(subject.source, subject.compiled, subject.plan.session)
    check_replaceable(path)
    earlier = _earlier(subject, accept)
    limit = None if is_whole else pages or (earlier.traffic.limit if earlier else USUAL_LIMIT)
    orders = subject.orders(earlier.traffic if earlier and not subject.inputs else None)
    with Progress(is_shown=True) as progress:
        recording = sample(orders, limit, watch=progress.watch)
    report = recording.report
    if earlier and not accept and not (report.errors or report.failures):
        drifted = replay(subject.plan, recording.traffic, earlier.sheets).report
        report = drifted if drifted.drift else report
    if report.status:
        click.echo(
            printable(f"{report}\n{'The snapshot is as it was' if earlier else 'Nothing was saved'}."),
            err=True,
        )
        sys.exit(report.status)
    snapshot = take_snapshot(subject.compiled, subject.plan, recording)
    files = files_of(snapshot)
    save({path: files})
    traffic = snapshot.traffic
    size = sum(map(len, files.values())) // 1000 + 1
    rows, requests = counted(len(snapshot.rows), "row"), counted(len(traffic.trips), "request")
    lines = [f"Saved {path}: {rows} from {requests}, {size:,} KB"]
    lines += (
        f"  node {node}: left out {counted(count, 'more request')}"
        for node, count in traffic.left_out.items()
    )
    lines += (f"  the input {name} is secret, and was not saved" for name in sorted(traffic.masked))
    unfilled = [
        name for name in subject.plan.columns if all(row[name] in (None, []) for row in snapshot.rows)
    ]
    lines += (f"  the column {name} is empty in every row, so its drift cannot be seen" for name in unfilled)
    click.echo(printable("\n".join(lines)), err=True)


def _earlier(subject: ScriptOptions, accept: bool) -> Snapshot | None:
    try:
        stored = find_snapshot(subject.source, subject.compiled, subject.plan.session)
        return stored.load() if stored else None
    except SnapshotError:
        if not accept:
            raise
        return None
