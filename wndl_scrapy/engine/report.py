"""What a run did and what it lost: the source of its exit status and of its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from wndl_scrapy.engine.fetch import FailureKind
from wndl_scrapy.errors import ExtractionError, FetchError, IncompleteError, RunError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.phrases import counted

_EXAMPLES = 3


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
        return [*self.examples, *([f"{more:,} more {plural}"] if more else [])]

    def __str__(self) -> str:
        return ", ".join([*self.examples, *(["…"] if self.count > len(self.examples) else [])])


@dataclass
class NodeReport:
    pages: int = 0
    records: int = 0
    # Pages on which a rule that supplies columns found a record; any rule, where none supplies one.
    fruitful_pages: int = 0
    # Pages with no record that an <Empty> explains.
    empty_pages: int = 0
    unmatched_pages: Sample = field(default_factory=Sample)
    dead_links: Sample = field(default_factory=Sample)
    failures: int = 0
    # Rows that had no link to the node.
    missing_links: int = 0
    # One of those had no column yet.
    has_starved_a_row: bool = False
    # Trips of a loop that found nothing here.
    ended_trips: int = 0
    # Why its chains of next pages ended.
    chains: Counter[str] = field(default_factory=Counter)
    # It is on one way of a fallback, and another way has worked.
    is_excused: bool = False

    @property
    def was_asked_for(self) -> bool:
        return bool(self.pages or self.dead_links.count or self.failures)


@dataclass
class Failure:
    node: str
    method: str
    url: str
    reason: str
    kind: FailureKind = FailureKind.UNKNOWN
    status: int | None = None
    held_back: int = 0
    # The columns so far of the first few rows held back.
    rows: list[dict[str, Plain]] = field(default_factory=list)
    is_listed: bool = field(default=False, repr=False)

    def hold(self, row: dict[str, Plain]) -> None:
        self.held_back += 1
        if row and len(self.rows) < _EXAMPLES:
            self.rows.append(row)


@dataclass
class Report:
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
    # A Max ended a loop or a list, so the site may have more.
    has_reached_max: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def mismatches(self) -> list[str]:
        """Where the script and the site do not fit."""
        found = [*self.misreads.lines("values could not be read"), *self.shortfalls.lines("lists fell short")]
        is_unexplained = not (
            self.rows or self.failures or any(node.empty_pages for node in self.nodes.values())
        )
        for name, node in self.nodes.items():
            if node.fruitful_pages or node.is_excused:
                continue
            if node.unmatched_pages.count:
                found.append(f"node {name} gave no record; mend its rule, or add an <Empty> if none is right")
            elif node.dead_links.count and not node.empty_pages:
                found.append(f"node {name} gave no record: every link to it is dead")
            elif node.has_starved_a_row and not node.was_asked_for and is_unexplained:
                found.append(f"node {name} was never reached: no page had the link or form that leads to it")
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
            lines += _node_lines(name, node)
        lines += (f"  dropped {counted(count, 'row')}: {why}" for why, count in self.dropped.items())
        lines += (f"  kept {counted(count, 'row')}: {why}" for why, count in self.kept.items())
        lines += (f"  fell back {counted(count, 'time')} to {way}" for way, count in self.fallbacks.items())
        if self.rows and self.unfilled:
            lines.append(f"  note: null in every row: {', '.join(self.unfilled)}")
        lines += (f"  note: {note}" for note in self.notes)
        for failure in self.failures:
            lines.append(f"  failed: {failure.method} {failure.url} (node {failure.node}): {failure.reason}")
            if failure.held_back:
                rows = "".join(f" {_shortened(str(row))}" for row in failure.rows)
                lines.append(f"    held back {counted(failure.held_back, 'row')}{rows and ':'}{rows}")
        lines += (f"  error: {error}" for error in (*self.mismatches, *self.errors))
        return "\n".join(lines)


def _node_lines(name: str, node: NodeReport) -> Iterator[str]:
    yield f"  node {name}: {counted(node.pages, 'page')}, {counted(node.records, 'record')}"
    if node.empty_pages:
        yield f"    {counted(node.empty_pages, 'page')} empty, as <Empty> allows"
    if node.unmatched_pages.count:
        yield f"    {counted(node.unmatched_pages.count, 'page')} with no record: {node.unmatched_pages}"
    if node.dead_links.count:
        yield f"    {counted(node.dead_links.count, 'dead link')}: {node.dead_links}"
    if node.missing_links:
        yield f"    {counted(node.missing_links, 'row')} with no link to it"
    if node.ended_trips:
        yield f"    {counted(node.ended_trips, 'trip')} of a loop found nothing here, and added no row"
    for ending, count in node.chains.items():
        yield f"    {counted(count, 'chain')} of next pages ended on {ending}"


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:199]}…"
