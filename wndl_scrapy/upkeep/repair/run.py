"""A whole repair: sample the site, repair what is broken, and go on to the pages that the repairs open."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wndl_scrapy.engine.report import ExtractionError, FetchError, IncompleteError
from wndl_scrapy.language.edit import Edit
from wndl_scrapy.language.source import Source
from wndl_scrapy.plan.compile import Compiled, compile_script
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.upkeep.repair import weights
from wndl_scrapy.upkeep.repair.diagnose import Diagnosis, diagnose, unfit_nodes
from wndl_scrapy.upkeep.repair.model import Refusal, RepairedPart, folded, is_distinctive, search_text
from wndl_scrapy.upkeep.repair.patch import PatchedScript, ScriptFiles
from wndl_scrapy.upkeep.snapshot.create import UnfitRunError, page_tables_of, take_snapshot
from wndl_scrapy.upkeep.snapshot.mask import PLACEHOLDER
from wndl_scrapy.upkeep.snapshot.replay import PlainRow, Replay, failure_lines, replay
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRun, SentRequest, Traffic
from wndl_scrapy.upkeep.snapshot.values import Reading, SavedLink

# A live sample of a script, which also asks for some addresses again.
TakeSample = Callable[[Source, Sequence[tuple[str, SentRequest]]], RecordedRun]
_MOST_REVISITS_PER_NODE = 30
_ID_LENGTH = 12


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
    rows: Sequence[PlainRow] = field(default_factory=list)

    @property
    def id(self) -> str | None:
        """Names a proposal. It does not depend on the path that the script was named by."""
        lines = [line for line in self.diff.splitlines() if not line.startswith(("--- ", "+++ "))]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:_ID_LENGTH] if lines else None


def repair(files: ScriptFiles, session: str | None, snapshot: Snapshot, sample: TakeSample) -> Repair:
    """Each round judges the script as the user wrote it, on all the pages that the last round's repairs reached."""
    plan, draft = files.compiled.plan(session), files.edited([])
    # Each round gets at least one node further.
    for _ in range(len(plan.read_options) + 2):
        recording = sample(draft, _revisits(snapshot))
        today = recording.traffic
        if recording.report.errors:
            return Repair([], recording.report.errors, IncompleteError.status)
        if problems := list(_unfit_pages(plan, snapshot, recording)):
            return Repair([], problems, FetchError.status)
        findings = _without_excused_nodes(diagnose(files, plan, snapshot, today), recording)
        sampled, draft = draft, files.edited(edits_of(findings))
        compiled = compile_script(draft)
        result = replay(compiled.plan(session), today, snapshot.page_tables)
        if not result.request_differences or draft == sampled:
            break
    else:
        return Repair(findings, ["each sample of the site calls for another repair"], ExtractionError.status)
    findings = [
        _with_destination_checked(finding, compiled, session, snapshot, today) for finding in findings
    ]
    return _concluded(files, draft, compiled, compiled.plan(session), findings, today, result)


def edits_of(findings: Sequence[Diagnosis]) -> Iterator[Edit]:
    for finding in findings:
        if finding.change:
            yield from finding.change.edits


def _concluded(
    files: ScriptFiles,
    draft: PatchedScript,
    compiled: Compiled,
    plan: Plan,
    findings: Sequence[Diagnosis],
    today: Traffic,
    result: Replay,
) -> Repair:
    report = result.report
    failures = failure_lines(report)
    if any(isinstance(finding.verdict, Refusal) for finding in findings):
        # What follows from a field that was not repaired would only repeat it.
        return Repair(findings, failures, FetchError.status if failures else ExtractionError.status)
    if report.status:
        return Repair(findings, [*failures, *report.mismatches], report.status)
    if not findings:
        return Repair([], rows=result.rows)
    try:
        fresh = take_snapshot(compiled, plan, RecordedRun(today, report))
    except UnfitRunError as error:
        return Repair(findings, [str(error)], error.status)
    return Repair(findings, draft=draft, diff=files.diff(draft), snapshot=fresh, rows=result.rows)


def _revisits(snapshot: Snapshot) -> list[tuple[str, SentRequest]]:
    """A list may have moved on, while the pages of the snapshot's records are still there."""
    revisits = []
    counts = Counter[str]()
    for recorded in snapshot.traffic.requests:
        is_repeatable = recorded.sent.method == "GET" and not PLACEHOLDER.search(recorded.sent.url)
        if recorded.page and is_repeatable and counts[recorded.node] < _MOST_REVISITS_PER_NODE:
            counts[recorded.node] += 1
            revisits.append((recorded.node, recorded.sent))
    return revisits


def _unfit_pages(plan: Plan, snapshot: Snapshot, recording: RecordedRun) -> Iterator[str]:
    for name, reason in unfit_nodes(plan, snapshot, recording.traffic).items():
        if not recording.report.nodes[name].is_excused:
            yield f"node {name}: {reason}, so nothing is learned from them; try again when the site answers"


def _without_excused_nodes(findings: list[Diagnosis], recording: RecordedRun) -> list[Diagnosis]:
    """A node that cannot be repaired is left alone while another branch of its fallback works."""
    nodes = recording.report.nodes
    refused = {finding.node for finding in findings if isinstance(finding.verdict, Refusal)}
    excused = {name for name in refused if nodes[name].is_excused and not nodes[name].pages_with_records}
    return [finding for finding in findings if finding.node not in excused]


def _with_destination_checked(
    finding: Diagnosis, compiled: Compiled, session: str | None, snapshot: Snapshot, today: Traffic
) -> Diagnosis:
    """A link to new addresses is proved by the pages there, which must have what the old ones had."""
    verdict = finding.verdict
    if not (isinstance(verdict, RepairedPart) and verdict.leads_elsewhere):
        return finding
    old = _destination_values(finding, snapshot.page_tables, snapshot.traffic)
    new = _destination_values(finding, page_tables_of(compiled, compiled.plan(session), today), today)
    if old and new and len(old & new) >= weights.SAME_DESTINATION_SHARE * min(len(old), len(new)):
        return finding
    reason = "what looks like it leads to other addresses now, and their pages lack the snapshot's values"
    return replace(finding, verdict=Refusal(verdict.name, reason), change=None)


def _destination_values(
    finding: Diagnosis, pages: Sequence[PageTables], traffic: Traffic
) -> set[tuple[str, str]]:
    """The distinctive values, by field, of the pages that the finding's field leads to."""
    addresses: set[str | None] = set()
    for page in pages:
        if page.node == finding.node:
            addresses.update(_addresses(page, finding.verdict.name))
    values: set[tuple[str, str]] = set()
    for page in pages:
        recorded = traffic.requests[page.request_index]
        # A form's address is its action, to which the request adds a query.
        spellings = {recorded.sent.url, recorded.sent.url.partition("?")[0]}
        if addresses & spellings and not recorded.is_revisit:
            values.update(_distinctive_values(page))
    return values


def _addresses(page: PageTables, field_name: str) -> Iterator[str | None]:
    for name, value in _cells(page):
        if name == field_name and isinstance(value, SavedLink):
            yield value.address


def _distinctive_values(page: PageTables) -> Iterator[tuple[str, str]]:
    for name, value in _cells(page):
        text = None if isinstance(value, SavedLink) else search_text(value)
        if text and (is_distinctive(text) or len(text) >= weights.SHORTEST_DESTINATION_VALUE):
            yield name, folded(text)


def _cells(page: PageTables) -> Iterator[tuple[str, Reading]]:
    for table in page.tables:
        for record in table:
            yield from record.items()
