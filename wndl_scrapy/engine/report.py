"""What a run did and what it lost: the source of its exit status and of its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.errors import WndlError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.phrases import counted, shortened

# Fewer records than this may all lack a field by chance.
FEWEST_TELLING_RECORDS = 20

_EXAMPLES = 3
_LONGEST_ROW = 200


@dataclass
class Sample:
    """How many there were, and the first few."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if len(self.examples) < _EXAMPLES:
            self.examples.append(example)

    def lines(self, plural: str) -> list[str]:
        more = self.count - len(self.examples)
        return [*self.examples, f"{more:,} more {plural}"] if more else list(self.examples)

    def __str__(self) -> str:
        listed = ", ".join(self.examples)
        return f"{listed}, …" if self.count > len(self.examples) else listed


@dataclass
class NodeReport:
    """What happened at one node."""

    pages: int = 0
    records: int = 0
    # Pages with a record that supplies a column. For a node that supplies none, any record counts.
    pages_with_records: int = 0
    # Pages with no record that an <Empty> explains.
    empty_pages: int = 0
    # Pages with no record that nothing explains.
    unmatched_pages: Sample = field(default_factory=Sample)
    dead_links: Sample = field(default_factory=Sample)
    failures: int = 0
    # Rows that had no link to the node.
    missing_links: int = 0
    # One of those had no column yet.
    was_needed_by_a_blank_row: bool = False
    # Iterations of a loop that found nothing here.
    empty_iterations: int = 0
    # Why its chains of next pages ended.
    chains: Counter[str] = field(default_factory=Counter)
    # It is in one branch of a fallback and another branch has worked, so it need not give a record.
    is_excused: bool = False
    # Pages that gave their records only when they were asked for again.
    recovered_pages: int = 0
    # Records that came again on a later page of their list, and were given once.
    repeats: int = 0
    # The fields that matched nothing, each with the number of records that it was looked for in.
    dead_fields: dict[str, int] = field(default_factory=dict)
    # Whether any of its lists got past its first page, and what one that did not says about having more.
    has_turned_a_page: bool = False
    stuck_list: str | None = None

    @property
    def was_requested(self) -> bool:
        return bool(self.pages or self.dead_links.count or self.failures)

    def lines(self, name: str) -> Iterator[str]:
        yield f"  node {name}: {counted(self.pages, 'page')}, {counted(self.records, 'record')}"
        if self.empty_pages:
            yield f"    {counted(self.empty_pages, 'page')} empty, as <Empty> allows"
        if self.unmatched_pages.count:
            yield f"    {counted(self.unmatched_pages.count, 'page')} with no record: {self.unmatched_pages}"
        yield from self.dead_link_lines()
        if self.missing_links:
            yield f"    {counted(self.missing_links, 'row')} with no link to it"
        if self.recovered_pages:
            yield f"    {counted(self.recovered_pages, 'page')} came only when asked for again"
        if self.repeats:
            yield f"    {counted(self.repeats, 'record')} came again on a later page, and gave no second row"
        if self.empty_iterations:
            iterations = counted(self.empty_iterations, "iteration")
            yield f"    {iterations} of a loop found nothing here, and added no row"
        for ending, count in self.chains.items():
            yield f"    {counted(count, 'chain')} of next pages ended on {ending}"

    def dead_link_lines(self) -> Iterator[str]:
        if self.dead_links.count:
            yield f"    {counted(self.dead_links.count, 'dead link')}: {self.dead_links}"

    def mismatch(self, *, is_run_unexplained: bool) -> str | None:
        """`is_run_unexplained` says that the run has no row, and nothing else tells why."""
        if self.pages_with_records:
            return None
        if self.unmatched_pages.count:
            return "gave no record; fix its rule, or add an <Empty> if none is right"
        if self.dead_links.count and not self.empty_pages:
            return "gave no record: every link to it is dead"
        if self.was_needed_by_a_blank_row and not self.was_requested and is_run_unexplained:
            return "was never reached: no page had the link or form that leads to it"
        return None


@dataclass
class Failure:
    """A request that failed for good, and the rows that waited on it."""

    node: str
    method: str
    url: str
    reason: str
    kind: FailureKind
    status: int | None = None
    held_back: int = 0
    # The columns so far of the first few rows held back.
    rows: list[dict[str, Plain]] = field(default_factory=list)
    # The line to write if the page is right after all.
    remedy: str | None = None
    # Only later pages showed that this one was refused, and by then it had been taken for an answer.
    is_late: bool = False
    is_listed: bool = field(default=False, repr=False)

    def hold_back(self, row: dict[str, Plain]) -> None:
        self.held_back += 1
        if row and len(self.rows) < _EXAMPLES:
            self.rows.append(row)


@dataclass
class Report:
    """`str()` gives the summary that a run ends with."""

    name: str
    rows: int = 0
    nodes: dict[str, NodeReport] = field(default_factory=dict)
    # Rows by the reason for dropping them.
    dropped: Counter[str] = field(default_factory=Counter)
    # Rows that a join kept though they had no match, and rows by the fallback that served them.
    kept: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)
    # Values that could not be converted or computed, and lists that fell short of their Total.
    misreads: Sample = field(default_factory=Sample)
    shortfalls: Sample = field(default_factory=Sample)
    failures: list[Failure] = field(default_factory=list)
    # How the run differs from the script's snapshot, beyond ordinary change.
    drift: list[str] = field(default_factory=list)
    # The columns that are null in every row.
    unfilled: list[str] = field(default_factory=list)
    # What else a user should know, once each.
    notes: list[str] = field(default_factory=list)
    # Why the run is incomplete: an interruption, a feed, a pipeline, a bug.
    errors: list[str] = field(default_factory=list)
    # Why rows may be missing though the run has not failed.
    doubts: list[str] = field(default_factory=list)
    # The files that hold the first few refused pages.
    refused_files: list[str] = field(default_factory=list)
    # How often an input row signed in again, or fetched a new token.
    sign_ins: int = 0
    # A Max ended a loop or a list, so the site may have more.
    has_reached_max: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a row or a value that this run lacks may still be on the site, for a reason other than Max."""
        return bool(self.status or self.doubts)

    @property
    def mismatches(self) -> list[str]:
        """Where the script and the site do not fit."""
        found = [*self.misreads.lines("values could not be read"), *self.shortfalls.lines("lists fell short")]
        for name, node in self.nodes.items():
            problem = node.mismatch(is_run_unexplained=self._is_empty_for_no_reason())
            if problem and not node.is_excused:
                found.append(f"node {name} {problem}")
            found += _dead_selectors(name, node)
        return found + self.drift

    @property
    def error(self) -> RunError | None:
        if self.errors:
            return IncompleteError(self)
        if self.failures:
            return FetchError(self)
        return ExtractionError(self) if self.mismatches else None

    @property
    def status(self) -> int:
        return error.status if (error := self.error) else 0

    def __str__(self) -> str:
        verdict = f"NOT complete (exit status {self.status})" if self.status else "complete"
        lines = [f"{self.name}: {counted(self.rows, 'row')}, {verdict}"]
        for name, node in self.nodes.items():
            lines += node.lines(name)
        lines += self._row_lines()
        lines += (f"  note: {note}" for note in (*self.notes, *self.doubts))
        for failure in self.failures:
            lines += _failure_lines(failure)
        lines += (
            f"  hint: {remedy}" for remedy in dict.fromkeys(each.remedy for each in self.failures) if remedy
        )
        lines += (f"  a refused page is kept in {file}" for file in self.refused_files)
        lines += (f"  error: {error}" for error in (*self.mismatches, *self.errors))
        return "\n".join(lines)

    def _is_empty_for_no_reason(self) -> bool:
        return not (self.rows or self.failures or any(node.empty_pages for node in self.nodes.values()))

    def _row_lines(self) -> Iterator[str]:
        for why, count in self.dropped.items():
            yield f"  dropped {counted(count, 'row')}: {why}"
        for why, count in self.kept.items():
            yield f"  kept {counted(count, 'row')}: {why}"
        for branch, count in self.fallbacks.items():
            yield f"  fell back {counted(count, 'time')} to {branch}"
        if self.sign_ins:
            yield f"  signed in again {counted(self.sign_ins, 'time')}, as the session had ended"
        if self.rows and self.unfilled:
            yield f"  note: null in every row: {', '.join(self.unfilled)}"


def _dead_selectors(name: str, node: NodeReport) -> Iterator[str]:
    for field_name, records in node.dead_fields.items():
        yield (
            f"the field {field_name} of node {name} matched nothing in {records:,} records; "
            'mend its selector, or write Optional="true" on it if that is right'
        )
    if node.stuck_list and not (node.has_turned_a_page or node.is_excused):
        yield f"node {name} never got past a first page, {node.stuck_list}"


def _failure_lines(failure: Failure) -> Iterator[str]:
    yield f"  failed: {failure.method} {failure.url} (node {failure.node}): {failure.reason}"
    if failure.held_back:
        line = f"    held back {counted(failure.held_back, 'row')}"
        examples = " ".join(shortened(str(row), _LONGEST_ROW) for row in failure.rows)
        yield f"{line}: {examples}" if examples else line


class RunError(WndlError):
    """A run did not give the whole table. Its `report` says why."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class FetchError(RunError):
    """A request failed for good, and the rows that waited on it were held back."""

    status = 3


class ExtractionError(RunError):
    """A node's rules matched none of its pages."""

    status = 4


class IncompleteError(RunError):
    """The run was interrupted or cut short, or a feed or a pipeline failed."""
