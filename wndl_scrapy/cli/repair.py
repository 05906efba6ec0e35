"""`wndl repair`: relearn a script's broken rules from its snapshot."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from wndl_scrapy.cli.script_options import ScriptOptions, assignments_argument, settings_option
from wndl_scrapy.cli.table import printable, table
from wndl_scrapy.crawl.sample import sample_apart
from wndl_scrapy.engine.report import ExtractionError
from wndl_scrapy.language.source import Source
from wndl_scrapy.storage.atomic import save
from wndl_scrapy.upkeep.repair.model import Refusal, RepairedPart
from wndl_scrapy.upkeep.repair.patch import ScriptFiles
from wndl_scrapy.upkeep.repair.run import Repair, repair
from wndl_scrapy.upkeep.snapshot.store import StoredSnapshot, check_replaceable, files_of, need_snapshot
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun, SentRequest

_ROWS_IN_JSON = 10
_ROWS_SHOWN = 5
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("script")
@assignments_argument
@click.option("--write", is_flag=True, help="Apply the repair, and refresh the snapshot.")
@click.option("--only", metavar="ID", help="Decline any repair but the proposal with this id.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--snapshot",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Learn from the snapshot in this folder, and not from the one beside the script.",
)
@settings_option
def command(
    script: str,
    assignments: tuple[str, ...],
    write: bool,
    only: str | None,
    as_json: bool,
    folder: Path | None,
    overrides: tuple[str, ...],
) -> None:
    """Find the snapshot's values on today's pages, and relearn the selectors that no longer give them.

    It prints the diff, and changes nothing without --write. If any part cannot be proved, it declines
    with status 4. The inputs are the snapshot's; a secret one must be given again.

    Example: wndl repair amazon.xml --write
    """
    options = ScriptOptions(script, assignments, overrides)
    session = options.plan.session
    stored = (
        StoredSnapshot(folder, str(folder))
        if folder
        else need_snapshot(options.source, options.compiled, session)
    )
    snapshot, script_files = stored.load(), ScriptFiles(options.source)
    if write:
        check_replaceable(Path(stored.name))

    def sample(draft: Source, revisits: Sequence[tuple[str, SentRequest]]) -> RecordedRun:
        if sys.stderr.isatty():
            click.secho("Fetching a sample of the site…", dim=True, err=True)
        return sample_apart(options.orders(snapshot.traffic, draft), snapshot.traffic.limit, revisits)

    result = repair(script_files, session, snapshot, sample)
    if only and result.id not in (None, only):
        problem = f"today's repair is not the proposal {only}; look at it again without --only"
        result = Repair(result.findings, [problem], ExtractionError.status)
    outcome = _outcome(result, write)
    if write and result.draft and result.snapshot:
        save({**script_files.to_save(result.draft), Path(stored.name): files_of(result.snapshot)})
    if as_json:
        click.echo(json.dumps(_as_json(options, result, outcome), indent=2))
    else:
        _show(options, result, outcome)
    sys.exit(result.status)


def _outcome(result: Repair, write: bool) -> str:
    if result.status:
        return "declined"
    if result.draft is None:
        return "healthy"
    return "written" if write else "proposed"


def _as_json(options: ScriptOptions, result: Repair, outcome: str) -> dict[str, Any]:
    changes, declined = [], []
    for finding in result.findings:
        verdict, change = finding.verdict, finding.change
        what = {"node": finding.node, "field": verdict.name, "place": str(finding.place)}
        if isinstance(verdict, Refusal):
            declined.append(what | {"reason": verdict.reason})
        elif change:
            changes.append(
                what | {"before": change.before, "after": change.after, "evidence": verdict.evidence}
            )
    return {
        "version": 1,
        "script": options.source.name,
        "session": options.plan.session,
        "outcome": outcome,
        "status": result.status,
        "id": result.id,
        "changes": changes,
        "declined": declined,
        "problems": list(result.problems),
        "diff": result.diff,
        "columns": list(options.plan.columns),
        "rows": result.rows[:_ROWS_IN_JSON],
    }


def _show(options: ScriptOptions, result: Repair, outcome: str) -> None:
    def say(text: str, colour: str | None = None) -> None:
        click.secho(printable(text), fg=colour, err=True)

    for finding in result.findings:
        verdict, what = finding.verdict, f"{finding.place}: node {finding.node}, {finding.verdict.name}"
        if isinstance(verdict, Refusal):
            say(f"{what}: cannot be mended: {verdict.reason}", "red")
        elif isinstance(verdict, RepairedPart) and finding.change:
            say(f"{what}: {finding.change.after} {verdict.evidence}")
    for problem in result.problems:
        say(problem, "red")
    for line in result.diff.splitlines():
        # A tab is part of the script's layout.
        click.secho("\t".join(map(printable, line.split("\t"))), fg=_DIFF_COLOURS.get(line[0]))
    if result.draft:
        say("\nToday it gives rows such as these:")
        Console(stderr=True).print(table(list(options.plan.columns), result.rows[:_ROWS_SHOWN]))
        say("")
    say(f"{options.source.name}: {_conclusion(result, outcome)}", "red" if result.status else "green")


def _conclusion(result: Repair, outcome: str) -> str:
    remedy = ""
    if any(isinstance(finding.verdict, Refusal) for finding in result.findings):
        remedy = " Mend or remove by hand what cannot be mended, and repair again for the rest."
    endings = {
        "healthy": "it reads today's pages as it read the snapshot's, so there is nothing to mend.",
        "proposed": "nothing was changed. To apply this, run the same command with --write.",
        "written": "repaired, and its snapshot is refreshed.",
        "declined": f"not repaired, and nothing was changed.{remedy}",
    }
    return endings[outcome]
