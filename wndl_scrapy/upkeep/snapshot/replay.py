"""Running a script on stored traffic, and comparing its rows with a snapshot's."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wndl_scrapy.engine.fetch import Fetch
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.upkeep.drift.monitor import DriftMonitor
from wndl_scrapy.upkeep.snapshot.mask import STAND_IN
from wndl_scrapy.upkeep.snapshot.sample import LEFT_OUT, SampledResponse, drive, without_left_out
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot, row_text
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, SentRequest, Traffic

Row = dict[str, Plain]
_LISTED_REQUESTS = 3


class Player:
    """Gives each stored answer once, so a request that a server answers anew each time replays in order."""

    def __init__(self, plan: Plan, traffic: Traffic) -> None:
        self._nodes = plan.wants.keys()
        self._unused: dict[SentRequest, list[RecordedRequest]] = defaultdict(list)
        for trip in traffic.trips:
            if not trip.is_revisit:
                self._unused[trip.sent].append(trip)
        self._masked = {sent: _pattern(sent) for sent in self._unused if STAND_IN.search(_spelt(sent))}
        self.unanswered: dict[str, list[SentRequest]] = defaultdict(list)

    @property
    def unused(self) -> list[RecordedRequest]:
        return [trip for trips in self._unused.values() for trip in trips]

    def answer(self, fetch: Fetch) -> SampledResponse:
        sent, node = SentRequest.of(fetch), fetch.hop.node.name
        for stored in self._like(sent):
            for trip in self._unused.get(stored, ()):
                # A node that the script no longer has may have been renamed.
                if trip.node == node or trip.node not in self._nodes:
                    self._unused[stored].remove(trip)
                    return SampledResponse(trip.answer, trip.was_redirected)
        self.unanswered[node].append(sent)
        return SampledResponse(LEFT_OUT)

    def _like(self, sent: SentRequest) -> Iterator[SentRequest]:
        yield sent
        # A password that is written in the script has its stand-in only in what was stored.
        yield from (stored for stored, pattern in self._masked.items() if pattern.fullmatch(_spelt(sent)))


def _spelt(sent: SentRequest) -> str:
    return "\n".join([str(sent.input_index), sent.method, sent.url, *sent.headers, sent.body])


def _pattern(sent: SentRequest) -> re.Pattern[str]:
    """A stand-in takes any value but another stand-in."""
    first, *rest = re.split(f"({STAND_IN.pattern})", _spelt(sent))
    pairs = list(zip(rest[::2], rest[1::2], strict=True))
    parts = [f"(?:{name}|(?!masked-)[^&\n]*?){re.escape(after)}" for name, after in pairs]
    # Atomic groups keep the time linear however many stand-ins there are.
    return re.compile(re.escape(first) + "".join(f"(?>{part})" for part in parts[:-1]) + parts[-1])


def inputs_for(plan: Plan, traffic: Traffic) -> list[dict[str, str]]:
    """The stored inputs, for a script that may have gained or lost some. Raises InputError."""
    rows = []
    for stored in traffic.inputs:
        row = {variable.name: stored.get(variable.name, variable.default) for variable in plan.inputs}
        if missing := [name for name, value in row.items() if value is None]:
            raise InputError(
                f"the snapshot has no value for the input {missing[0]}; take another with wndl snapshot"
            )
        rows.append({name: value or "" for name, value in row.items()})
    return rows


def live_inputs(plan: Plan, traffic: Traffic, given: Iterable[str] = ()) -> list[dict[str, str]]:
    """The stored inputs for another live run, without the secrets and those that are `given` anew."""
    folded = {name.casefold() for name in given}
    kept = {v.name for v in plan.inputs if folded.isdisjoint([v.name.casefold(), v.heading.casefold()])}
    rows = ({n: v for n, v in row.items() if n in kept - traffic.masked} for row in traffic.inputs)
    return list(rows)


@dataclass(frozen=True)
class Replay:
    rows: list[Row]
    report: Report
    # How its requests differ from those that were stored.
    strays: list[str]


def replay(plan: Plan, traffic: Traffic, sheets: Sequence[PageTables] = ()) -> Replay:
    """With `sheets`, the report has the drift from them."""
    inputs, player = inputs_for(plan, traffic), Player(plan, traffic)
    engine = DriftMonitor(plan, inputs, sheets) if sheets else Engine(plan, inputs)
    rows = drive(engine, player.answer)
    strays = _listed((f"{trip.sent} (node {trip.node})" for trip in player.unused), "no longer asks for")
    # The left-out requests were only counted, and a node that was renamed keeps its share.
    spare = sum(count for node, count in traffic.left_out.items() if node not in plan.wants)
    for node, requests in player.unanswered.items():
        if len(requests) > traffic.left_out.get(node, spare):
            strays += _listed(
                (f"{sent} (node {node})" for sent in requests), "asks for a page that was not saved:"
            )
    return Replay(rows, without_left_out(engine.report), strays)


def _listed(requests: Iterable[str], what: str) -> list[str]:
    lines = [f"the script {what} {request}" for request in requests]
    more = len(lines) - _LISTED_REQUESTS
    return lines[:_LISTED_REQUESTS] + ([f"and {more:,} more such"] if more > 0 else [])


@dataclass
class Difference:
    """How a replay's rows differ from the snapshot's. Their order does not count."""

    lost: list[Row] = field(default_factory=list)
    gained: list[Row] = field(default_factory=list)
    # Each row as it was and as it is.
    changed: list[tuple[Row, Row]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained or self.changed or self.problems)


def compare(plan: Plan, snapshot: Snapshot) -> Difference:
    result = replay(plan, snapshot.traffic)
    lost, gained = _only_in(snapshot.rows, result.rows), _only_in(result.rows, snapshot.rows)
    difference = _paired(lost, gained)
    report = result.report
    difference.problems = [
        *result.strays,
        *(f"{f.method} {f.url} (node {f.node}) failed: {f.reason}" for f in report.failures),
        *report.mismatches,
        *report.errors,
    ]
    if difference:
        difference.problems += (
            f"{file} was edited or damaged after it was saved" for file in snapshot.edited
        )
    return difference


def _only_in(rows: Iterable[Row], others: Iterable[Row]) -> list[Row]:
    counts, found = Counter(map(row_text, others)), []
    for row in rows:
        counts[text := row_text(row)] -= 1
        found += [row] if counts[text] < 0 else []
    return found


def _paired(lost: list[Row], gained: list[Row]) -> Difference:
    """Two rows are one if they alone share a cell."""
    olds, news = dict(enumerate(lost)), dict(enumerate(gained))
    changed = []
    for column in lost[0] if lost else ():
        old_cells, new_cells = _unique(olds, column), _unique(news, column)
        changed += [(olds.pop(n), news.pop(new_cells[c])) for c, n in old_cells.items() if c in new_cells]
    return Difference(list(olds.values()), list(news.values()), changed)


def _unique(rows: Mapping[int, Row], column: str) -> dict[str, int]:
    cells = {n: repr(row[column]) for n, row in rows.items() if row.get(column) is not None}
    counts = Counter(cells.values())
    return {cell: n for n, cell in cells.items() if counts[cell] == 1}
