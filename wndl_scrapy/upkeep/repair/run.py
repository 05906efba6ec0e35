"""A whole repair: sample the site, mend what is broken, and go on to the pages that the mends open."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wndl_scrapy.errors import ExtractionError, FetchError, IncompleteError
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.upkeep.repair import Refusal, RepairedPart
from wndl_scrapy.upkeep.repair.diagnose import Diagnosis, examine
from wndl_scrapy.upkeep.repair.model import folded, is_telling, text_sought
from wndl_scrapy.upkeep.repair.patch import PatchedScript, Texts
from wndl_scrapy.upkeep.snapshot.create import UnfitError, sheets_of, take_snapshot
from wndl_scrapy.upkeep.snapshot.mask import STAND_IN
from wndl_scrapy.upkeep.snapshot.replay import Replay, Row, replay
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun, SentRequest, Traffic
from wndl_scrapy.upkeep.snapshot.values import Way

# A live sample of a script, which also asks for some addresses again.
Sample = Callable[[Source, Sequence[tuple[str, SentRequest]]], RecordedRun]
_REVISITS = 30


@dataclass(frozen=True)
class Repair:
    findings: Sequence[Diagnosis]
    # What else stands in the way.
    problems: Sequence[str] = ()
    status: int = 0
    # The rest is set only if the repair is proved.
    draft: PatchedScript | None = None
    diff: str = ""
    snapshot: Snapshot | None = None
    rows: Sequence[Row] = field(default_factory=list)

    @property
    def id(self) -> str | None:
        """It does not depend on the path that the script was named by."""
        lines = [line for line in self.diff.splitlines() if not line.startswith(("--- ", "+++ "))]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12] if lines else None


def repair(texts: Texts, session: str | None, snapshot: Snapshot, sample: Sample) -> Repair:
    """Each round judges the script as the user wrote it, on all the pages that the last round's mends reached."""
    plan, draft = texts.compiled.plan(session), texts.edited([])
    # Each round gets at least one node further.
    for _ in range(len(plan.wants) + 2):
        recording = sample(draft, _revisits(snapshot))
        if recording.report.errors:
            return Repair([], recording.report.errors, IncompleteError.status)
        findings = _that_matter(examine(texts, plan, snapshot, recording.traffic), recording)
        sampled = draft
        draft = texts.edited(edit for finding in findings if finding.change for edit in finding.change.edits)
        compiled = compile_script(draft)
        result = replay(compiled.plan(session), recording.traffic, snapshot.sheets)
        if not result.strays or draft == sampled:
            break
    else:
        return Repair(findings, ["each sample of the site calls for another repair"], ExtractionError.status)
    findings = [_if_it_arrives(f, compiled, session, snapshot, recording.traffic) for f in findings]
    return _concluded(texts, draft, compiled, compiled.plan(session), findings, recording.traffic, result)


def _concluded(
    texts: Texts,
    draft: PatchedScript,
    compiled: Compiled,
    plan: Plan,
    findings: Sequence[Diagnosis],
    today: Traffic,
    result: Replay,
) -> Repair:
    report = result.report
    failures = [f"{f.method} {f.url} (node {f.node}) failed: {f.reason}" for f in report.failures]
    if any(isinstance(finding.verdict, Refusal) for finding in findings):
        # What follows from a field that was not mended would only repeat it.
        return Repair(findings, failures, FetchError.status if failures else ExtractionError.status)
    if report.status:
        return Repair(findings, [*failures, *report.mismatches], report.status)
    if not findings:
        return Repair([], rows=result.rows)
    try:
        fresh = take_snapshot(compiled, plan, RecordedRun(today, report))
    except UnfitError as error:
        return Repair(findings, [str(error)], error.status)
    return Repair(findings, draft=draft, diff=texts.diff(draft), snapshot=fresh, rows=result.rows)


def _revisits(snapshot: Snapshot) -> list[tuple[str, SentRequest]]:
    """A list may have moved on, while the pages of the snapshot's records are still there."""
    by_node: dict[str, list[tuple[str, SentRequest]]] = {}
    for trip in snapshot.traffic.trips:
        if trip.page and trip.sent.method == "GET" and not STAND_IN.search(trip.sent.url):
            by_node.setdefault(trip.node, []).append((trip.node, trip.sent))
    return [revisit for revisits in by_node.values() for revisit in revisits[:_REVISITS]]


def _that_matter(findings: list[Diagnosis], recording: RecordedRun) -> list[Diagnosis]:
    """A node that cannot be mended is left alone while another way of its fallback works."""
    nodes = recording.report.nodes
    refused = {finding.node for finding in findings if isinstance(finding.verdict, Refusal)}
    excused = {name for name in refused if nodes[name].is_excused and not nodes[name].fruitful_pages}
    return [finding for finding in findings if finding.node not in excused]


def _if_it_arrives(
    finding: Diagnosis, compiled: Compiled, session: str | None, snapshot: Snapshot, today: Traffic
) -> Diagnosis:
    """A way to new addresses is proved by the pages there, which must have what the old ones had."""
    mend = finding.verdict
    if not (isinstance(mend, RepairedPart) and mend.leads_elsewhere):
        return finding
    sheets = sheets_of(compiled, compiled.plan(session), today)
    old = set(_values_beyond(finding, snapshot.sheets, snapshot.traffic))
    new = set(_values_beyond(finding, sheets, today))
    if old and new and 4 * len(old & new) >= min(len(old), len(new)):
        return finding
    reason = "what looks like it leads to other addresses now, and their pages lack the snapshot's values"
    return replace(finding, verdict=Refusal(mend.name, reason), change=None)


def _values_beyond(
    finding: Diagnosis, sheets: Sequence[PageTables], traffic: Traffic
) -> Iterator[tuple[str, str]]:
    """The telling values of the pages that a field leads to."""
    own = (
        entry for sheet in sheets if sheet.node == finding.node for table in sheet.tables for entry in table
    )
    ways = {text_sought(way) for entry in own if isinstance(way := entry.get(finding.verdict.name), Way)}
    for sheet in sheets:
        trip = traffic.trips[sheet.trip]
        if not trip.is_revisit and ways & {trip.sent.url, trip.sent.url.partition("?")[0]}:
            values = (pair for table in sheet.tables for entry in table for pair in entry.items())
            texts = ((name, text_sought(value)) for name, value in values if not isinstance(value, Way))
            yield from (
                (name, folded(text)) for name, text in texts if text and (is_telling(text) or len(text) > 3)
            )
