"""Running a script on stored traffic, and comparing its rows with a snapshot's."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wndl_scrapy.engine.fetch import Fetch
from wndl_scrapy.engine.host import Answer, drive
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.scheduler import Engine
from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.upkeep.drift.monitor import DriftObserver
from wndl_scrapy.upkeep.snapshot.mask import PLACEHOLDER
from wndl_scrapy.upkeep.snapshot.sample import LEFT_OUT, without_left_out
from wndl_scrapy.upkeep.snapshot.store import PageTables, Snapshot, row_text
from wndl_scrapy.upkeep.snapshot.traffic import RecordedRequest, SentRequest, Traffic

PlainRow = dict[str, Plain]
_LISTED_REQUESTS = 3


class TrafficPlayer:
    """Gives each stored answer once, so a request that a server answers anew each time replays in order."""

    def __init__(self, plan: Plan, traffic: Traffic) -> None:
        self._nodes = plan.read_options.keys()
        self._unused: dict[SentRequest, list[RecordedRequest]] = defaultdict(list)
        for recorded in traffic.requests:
            if not recorded.is_revisit:
                # An earlier release may have stored a header that is now known to hold a credential.
                self._unused[recorded.sent.without_credentials()].append(recorded)
        self._masked = {sent: _pattern(sent) for sent in self._unused if PLACEHOLDER.search(_as_text(sent))}
        self._given: dict[tuple[str, SentRequest], Answer] = {}
        self.unanswered: dict[str, list[SentRequest]] = defaultdict(list)

    @property
    def unused(self) -> list[RecordedRequest]:
        return list(itertools.chain.from_iterable(self._unused.values()))

    def answer(self, fetch: Fetch) -> Answer:
        sent, node = SentRequest.of(fetch), fetch.hop.node.name
        answer = None if fetch.attempt else self._unused_answer(sent, node)
        if answer is None and (fetch.attempt or fetch.reading):
            # Only a page's last attempt is stored, and an earlier release did not check its lists.
            answer = self._given.get((node, sent))
        if answer is None:
            self.unanswered[node].append(sent)
            return Answer(LEFT_OUT)
        self._given[node, sent] = answer
        return answer

    def _unused_answer(self, sent: SentRequest, node: str) -> Answer | None:
        for stored in self._matching(sent):
            for recorded in self._unused.get(stored, ()):
                # A node that the script no longer has may have been renamed.
                if recorded.node == node or recorded.node not in self._nodes:
                    self._unused[stored].remove(recorded)
                    return Answer(recorded.answer, recorded.was_redirected)
        return None

    def _matching(self, sent: SentRequest) -> Iterator[SentRequest]:
        yield sent
        # A password that is written in the script has its placeholder only in what was stored.
        text = _as_text(sent)
        yield from (stored for stored, pattern in self._masked.items() if pattern.fullmatch(text))


def _as_text(sent: SentRequest) -> str:
    return "\n".join([str(sent.input_index), sent.method, sent.url, *sent.headers, sent.body])


def _pattern(sent: SentRequest) -> re.Pattern[str]:
    """Matches the request with any value, other than another placeholder, in the place of each placeholder."""
    first, *rest = re.split(f"({PLACEHOLDER.pattern})", _as_text(sent))
    pairs = zip(rest[::2], rest[1::2], strict=True)
    parts = [f"(?:{name}|(?!masked-)[^&\n]*?){re.escape(after)}" for name, after in pairs]
    # Atomic groups keep the time linear however many placeholders there are.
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
    given_names = {name.casefold() for name in given}
    kept = set()
    for variable in plan.inputs:
        is_given = not given_names.isdisjoint([variable.name.casefold(), variable.heading.casefold()])
        if not is_given and variable.name not in traffic.masked:
            kept.add(variable.name)
    return [{name: row[name] for name in row if name in kept} for row in traffic.inputs]


@dataclass(frozen=True)
class Replay:
    rows: list[PlainRow]
    report: Report
    # How its requests differ from those that were stored.
    request_differences: list[str]


def replay(plan: Plan, traffic: Traffic, snapshot_pages: Sequence[PageTables] = ()) -> Replay:
    """With `snapshot_pages`, the report has the drift from them."""
    player = TrafficPlayer(plan, traffic)
    engine = Engine(plan, inputs_for(plan, traffic), downloads=False)
    if snapshot_pages:
        engine.observers.add(DriftObserver(plan, snapshot_pages))
    rows = drive(engine, player.answer)
    return Replay(rows, without_left_out(engine.report), _request_differences(plan, traffic, player))


def _request_differences(plan: Plan, traffic: Traffic, player: TrafficPlayer) -> list[str]:
    unused = [f"{recorded.sent} (node {recorded.node})" for recorded in player.unused]
    lines = _listed(unused, "no longer asks for")
    # The left-out requests were only counted, and a node that was renamed keeps its share.
    of_renamed_nodes = sum(count for node, count in traffic.left_out.items() if node not in plan.read_options)
    for node, requests in player.unanswered.items():
        if len(requests) > traffic.left_out.get(node, of_renamed_nodes):
            unanswered = [f"{sent} (node {node})" for sent in requests]
            lines += _listed(unanswered, "asks for a page that was not saved:")
    return lines


def _listed(requests: Iterable[str], what: str) -> list[str]:
    lines = [f"the script {what} {request}" for request in requests]
    more = len(lines) - _LISTED_REQUESTS
    return lines[:_LISTED_REQUESTS] + ([f"and {more:,} more such"] if more > 0 else [])


@dataclass
class RowDifference:
    """How a replay's rows differ from the snapshot's. Their order does not count."""

    lost: list[PlainRow] = field(default_factory=list)
    gained: list[PlainRow] = field(default_factory=list)
    # Each row as it was and as it is.
    changed: list[tuple[PlainRow, PlainRow]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained or self.changed or self.problems)


def compare(plan: Plan, snapshot: Snapshot) -> RowDifference:
    result = replay(plan, snapshot.traffic)
    lost, gained = _only_in(snapshot.rows, result.rows), _only_in(result.rows, snapshot.rows)
    difference = _paired(lost, gained)
    report = result.report
    for node in report.nodes.values():
        # A field that has lost its values shows in the rows. Any other was as rare in the snapshot.
        node.dead_fields = {}
    difference.problems = [
        *result.request_differences,
        *failure_lines(report),
        *report.mismatches,
        *report.errors,
    ]
    if difference:
        difference.problems += (
            f"{file} was edited or damaged after it was saved" for file in snapshot.edited
        )
    return difference


def failure_lines(report: Report) -> list[str]:
    return [f"{each.method} {each.url} (node {each.node}) failed: {each.reason}" for each in report.failures]


def _only_in(rows: Iterable[PlainRow], others: Iterable[PlainRow]) -> list[PlainRow]:
    counts, found = Counter(map(row_text, others)), []
    for row in rows:
        text = row_text(row)
        counts[text] -= 1
        if counts[text] < 0:
            found.append(row)
    return found


def _paired(lost: list[PlainRow], gained: list[PlainRow]) -> RowDifference:
    """A lost row and a gained one count as one changed row if they share a cell that no other has."""
    olds, news = dict(enumerate(lost)), dict(enumerate(gained))
    changed = []
    for column in lost[0] if lost else ():
        old_cells, new_cells = _unique_cells(olds, column), _unique_cells(news, column)
        for cell, number in old_cells.items():
            if cell in new_cells:
                changed.append((olds.pop(number), news.pop(new_cells[cell])))
    return RowDifference(list(olds.values()), list(news.values()), changed)


def _unique_cells(rows: Mapping[int, PlainRow], column: str) -> dict[str, int]:
    cells = {n: repr(row[column]) for n, row in rows.items() if row.get(column) is not None}
    counts = Counter(cells.values())
    return {cell: n for n, cell in cells.items() if counts[cell] == 1}
