"""Running a transducer on the example pages, and keeping out the false rows: those that are no records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.machine import FieldSpans, run
from wndl_scrapy.extract.softmealy.model import ANYWHERE, GB, GE, RB, RE, Context, Move, Transducer
from wndl_scrapy.extract.softmealy.separators import listed
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TEXTS, WORDS, TokenKind
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.objective import Objective, first_window, stretch, union
from wndl_scrapy.learn.softmealy.task import LearningTask

# A list's border is looked for at this many separators at each end of the stretch where it may lie.
_BORDER_SEEDS = 10


class TransducerEvaluation(NamedTuple):
    transducer: Transducer
    # Values found that are like the examples, less those that are not.
    merit: float
    whole_records: int
    is_flawless: bool


class _Row(NamedTuple):
    page: int
    start: int
    stop: int
    # The first token of each value.
    values: dict[str, int]
    is_example: bool


@dataclass
class _ListBounds:
    """Where the pages' lists begin and end, as sets of separators."""

    # The pages that have records.
    pages: int = 0
    # Where each page's first record begins, and everything from there to the end of its last.
    firsts: int = 0
    lists: int = 0
    # Where a list may be said to begin and to end, so as to leave out the false rows around it.
    heads: int = 0
    tails: int = 0
    has_heading: bool = False
    has_footer: bool = False

    def add_page(
        self, page: range, rows: list[_Row], false_starts: set[int], record_starts: list[int]
    ) -> None:
        good = [n for n, row in enumerate(rows) if row.start not in false_starts]
        if not good:
            return
        earlier, later = rows[: good[0]], rows[good[-1] + 1 :]
        start, stop = rows[good[0]].start, rows[good[-1]].stop
        head = earlier[-1].stop if earlier else page.start
        first = max((n for n in record_starts if n <= start), default=head)
        self.pages |= stretch(page.start, page.stop)
        self.firsts |= 1 << first
        self.lists |= stretch(first, stop)
        self.heads |= stretch(head, first + 1)
        self.has_heading |= bool(earlier)
        self.has_footer |= 0 < len(later) < len(good)
        if later:
            self.tails |= stretch(stop, later[0].start)


def evaluate(task: LearningTask, transducer: Transducer) -> TransducerEvaluation:
    """How good a transducer is, once it has been changed to leave out what false rows it can.

    Headings and footers may begin as records do. But they lie outside the list, or lack a field. Requiring that
    field would lose the records that lack it too, so it is done only for what the list's bounds cannot keep out.
    """
    evaluator = _Evaluator(task)
    rows = evaluator.rows(transducer)
    false_starts = evaluator.false_starts(rows)
    if false_starts:
        transducer = _bounded(task, transducer, _list_bounds(task, transducer, rows, false_starts))
        rows = evaluator.rows(transducer)
    for name in evaluator.never_null:
        lacking = {row.start for row in rows if name not in row.values}
        if lacking and lacking <= false_starts:
            transducer = _requiring(name, transducer)
            rows = [row for row in rows if row.start not in lacking]
    return evaluator.evaluation(transducer, rows, false_starts)


def _requiring(name: str, transducer: Transducer) -> Transducer:
    fields = [
        replace(field, is_required=True) if field.name == name else field for field in transducer.fields
    ]
    return replace(transducer, fields=tuple(fields))


def _list_bounds(
    task: LearningTask, transducer: Transducer, rows: Sequence[_Row], false_starts: set[int]
) -> _ListBounds:
    contexts = [move.context for move in transducer.moves if move.source == GB]
    record_starts = listed(union(map(task.table.separators.where, contexts)))
    bounds = _ListBounds()
    for number, page in enumerate(task.table.pages):
        bounds.add_page(page, [row for row in rows if row.page == number], false_starts, record_starts)
    return bounds


def _bounded(task: LearningTask, transducer: Transducer, bounds: _ListBounds) -> Transducer:
    """The transducer, made to skip the false rows before the first record and to stop after the last."""
    moves = list(transducer.moves)
    if context := _list_start(task, bounds):
        # RE waits for the first record, as it does between two.
        moves = [move._replace(source=RE) if move.source == GB else move for move in moves]
        moves.insert(0, Move(GB, RE, context))
    if context := _list_end(task, bounds):
        next_record = [(move.source, move.target) for move in moves].index((ANYWHERE, RB))
        moves.insert(next_record, Move(ANYWHERE, GE, context))
    return replace(transducer, moves=tuple(moves))


def _list_start(task: LearningTask, bounds: _ListBounds) -> Context | None:
    if not bounds.has_heading:
        return None
    page_starts = task.table.separators.of(page.start for page in task.table.pages)
    forbidden = bounds.pages & ~bounds.heads
    return _border(task, Objective(bounds.heads, forbidden, starts=page_starts, stops=task.table.page_ends))


def _list_end(task: LearningTask, bounds: _ListBounds) -> Context | None:
    if not bounds.has_footer:
        return None
    outside = bounds.pages & ~bounds.lists
    objective = Objective(
        bounds.tails, bounds.lists, harmless=outside, starts=bounds.firsts, stops=task.table.page_ends
    )
    return _border(task, objective)


def _border(task: LearningTask, objective: Objective) -> Context | None:
    window = listed(first_window(objective.wanted))
    if not window:
        return None
    seeds = sorted({*window[:_BORDER_SEEDS], *window[-_BORDER_SEEDS:]})
    found = task.search.best(objective, seeds, wants_name=False)
    is_sound = objective.is_met_by(found.score) and found.cost <= weights.COSTLIEST_LIST_BORDER
    return found.context if is_sound else None


class _Evaluator:
    def __init__(self, task: LearningTask) -> None:
        self._task, self._tokens = task, task.table.tokens
        self._sure = {name: set(starts.sure) for name, starts in task.candidates.items()}
        self._maybe = {name: set(starts.maybe) for name, starts in task.candidates.items()}
        self._attributes = set(filter(task.attribute, task.candidates))
        # Fields such as prices, where a word is more likely the column's heading than a value.
        self._wordless = set(filter(self._is_wordless, task.candidates))
        self._labelled: set[int] = set()
        nulls: set[str] = set()
        for record in task.records:
            self._labelled.update(span.start for span in record.spans.values())
            nulls |= record.nulls
        self.never_null = [name for name in task.candidates if name not in nulls]

    def _is_wordless(self, name: str) -> bool:
        kinds = {self._tokens[span.start].kind for span in self._task.spans(name)}
        return name not in self._attributes and kinds.isdisjoint(WORDS)

    def rows(self, transducer: Transducer) -> list[_Row]:
        required = {field.name for field in transducer.fields if field.is_required}
        rows = []
        for number, page in enumerate(self._task.table.pages):
            for record, is_finished in run(transducer, self._task.table.separators, page.start, page.stop):
                values = self._first_tokens(record) if is_finished else {}
                if values and required <= values.keys():
                    stop = max(record[name][0].stop for name in values)
                    is_example = not self._labelled.isdisjoint(values.values())
                    rows.append(_Row(number, min(values.values()), stop, values, is_example))
        return rows

    def _first_tokens(self, record: FieldSpans) -> dict[str, int]:
        firsts = {}
        for name, (indexes, *_) in record.items():
            if name in self._attributes:
                onward = range(indexes.start, len(self._tokens))
                first = next((n for n in onward if self._tokens[n].kind not in BLANKS), None)
            else:
                first = next((n for n in indexes if self._tokens[n].kind in TEXTS), None)
            if first is not None:
                firsts[name] = first
        return firsts

    def _agreement(self, row: _Row) -> int:
        """How many of a row's values are like the examples, less those that are not."""
        agreement = 0
        for name, n in row.values.items():
            if n in self._sure[name]:
                agreement += 1
            elif n not in self._maybe[name]:
                agreement -= 1
        return agreement

    def false_starts(self, rows: Sequence[_Row]) -> set[int]:
        """The starts of the rows that are no records."""
        starts: set[int] = set()
        for number in range(len(self._task.table.pages)):
            starts |= self._false_starts_on_page([row for row in rows if row.page == number])
        return starts

    def _false_starts_on_page(self, rows: list[_Row]) -> set[int]:
        typical = [row.start for row in rows if row.is_example or self._is_typical(row)]
        the_list = range(typical[0], typical[-1] + 1) if typical else range(0)
        unlabelled = [row for row in rows if not row.is_example]
        return {row.start for row in unlabelled if self._is_false(row, is_outside=row.start not in the_list)}

    def _is_whole(self, row: _Row) -> bool:
        return all(name in row.values for name in self.never_null)

    def _is_typical(self, row: _Row) -> bool:
        if not self._is_whole(row) or self._agreement(row) <= 0:
            return False
        return not self._is_heading(row) and not self._is_horizontal_rule(row)

    def _is_false(self, row: _Row, is_outside: bool) -> bool:
        if self._agreement(row) < 0 or self._is_horizontal_rule(row) or self._is_plain_line(row):
            return True
        lacks_half = 2 * len(row.values) <= len(self.never_null)
        return is_outside and (lacks_half or self._is_heading(row))

    def _is_plain_line(self, row: _Row) -> bool:
        """Whether a row has just one of several values, and neither a class nor a link marks that."""
        box = self._task.table.boxes[row.start]
        is_unmarked = not box.classes and (box.is_preformatted or box.tag != "a")
        return len(row.values) == 1 < len(self.never_null) and is_unmarked

    def _is_heading(self, row: _Row) -> bool:
        """Whether it has words wherever the examples have numbers."""
        kinds = {self._tokens[n].kind for name, n in row.values.items() if name in self._wordless}
        return bool(kinds) and kinds <= WORDS

    def _is_horizontal_rule(self, row: _Row) -> bool:
        kinds = {token.kind for token in self._tokens[row.start : row.stop]} & TEXTS
        return kinds == {TokenKind.PUNCTUATION}

    def evaluation(
        self, transducer: Transducer, rows: Sequence[_Row], false_starts: set[int]
    ) -> TransducerEvaluation:
        good = [row for row in rows if row.start not in false_starts]
        merit = sum(map(self._agreement, good)) - (len(rows) - len(good)) - weights.PER_ROW * len(rows)
        expected = min((len(self._sure[name]) for name in self.never_null), default=0)
        is_flawless = len(good) == len(rows) and sum(map(self._is_whole, good)) >= expected
        return TransducerEvaluation(transducer, merit, sum(map(self._is_typical, good)), is_flawless)
