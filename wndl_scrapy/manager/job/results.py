"""On a node: turning an ended crawl into the results that the manager fetches."""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from wndl_scrapy.crawl.durable.removals import why_rows_may_be_hidden
from wndl_scrapy.engine.report import Report, Sample
from wndl_scrapy.manager.job.egg import zipped
from wndl_scrapy.manager.job.orders import Outcome
from wndl_scrapy.manager.wording import without_flags
from wndl_scrapy.phrases import shortened
from wndl_scrapy.plan.model import Plan

_LISTED_ERRORS = 200
# The log has all of it.
_SUMMARY_CHARACTERS = 20_000


def outcome_of(plan: Plan, report: Report) -> Outcome:
    # The manager shows the refused pages, and their paths on the node would be of no use.
    summary = str(replace(report, refused_files=[]))
    return Outcome(
        report.status,
        without_flags(shortened(summary, _SUMMARY_CHARACTERS)),
        _errors(report),
        report.rows,
        has_drifted=bool(report.drift),
        has_gaps=bool(replace(report, shortfalls=Sample()).mismatches),
        unfilled=report.unfilled,
        has_wrong_rows=any(failure.is_late for failure in report.failures),
        doubt=next(iter(report.doubts), None),
        hides_rows=why_rows_may_be_hidden(plan, replace(report, has_reached_max=False)),
        has_reached_max=report.has_reached_max,
        has_dead_pages=any(
            node.dead_links.count or node.unmatched_pages.count for node in report.nodes.values()
        ),
    )


def _errors(report: Report) -> list[dict[str, str]]:
    errors = [{"reason": without_flags(reason)} for reason in (*report.errors, *report.mismatches)]
    for failure in report.failures:
        error = {"reason": f"node {failure.node}: {without_flags(failure.reason)}", "url": failure.url}
        errors.append(error | {"hint": failure.remedy} if failure.remedy else error)
    for name, node in report.nodes.items() if report.mismatches else ():
        errors += ({"reason": f"node {name}: no record", "url": url} for url in node.unmatched_pages.examples)
    return errors[:_LISTED_ERRORS]


def list_files(store: Path, folder: Path, manifest: Path) -> int:
    """Gives their number. Each is renamed to its checksum, as Scrapyd serves some names in ways of its own."""
    checksums = {}
    for file in sorted(path for path in store.rglob("[!.]*") if path.is_file()):
        with file.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        checksums[file.relative_to(store).as_posix()] = checksum
        folder.mkdir(exist_ok=True)
        file.replace(folder / checksum)
    if checksums:
        manifest.write_text(json.dumps(checksums))
    return len(checksums)


def pack_folder(folder: Path, target: Path) -> list[str]:
    """Gives the names of its files."""
    contents = {file.name: file.read_bytes() for file in sorted(folder.glob("*"))}
    if contents:
        target.write_bytes(zipped(contents))
    return list(contents)
