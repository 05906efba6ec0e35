"""Trying a transducer on the example pages, and fencing out the rows that are no records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.machine import Stretches, run
from wndl_scrapy.extract.softmealy.model import ANYWHERE, GB, GE, RB, RE, Context, Move, Transducer
from wndl_scrapy.extract.softmealy.separators import listed
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TEXTS, WORDS, TokenKind
from wndl_scrapy.learn.softmealy.objective import Goal, stretch, touched, union
from wndl_scrapy.learn.softmealy.task import LearningTask
from wndl_scrapy.learn.softmealy.transitions import first_window

_PLAIN_COST = 0.45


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


def fenced(task: LearningTask, transducer: Transducer) -> TransducerEvaluation:
    """Headings and footers may begin as records do. They lack a field, or lie outside the list."""
    judge = _Judge(task)
    rows = judge.rows(transducer)
    junk = judge.junk(rows)
    for name in judge.always:
        lacking = {row.start for row in rows if name not in row.values}
        if lacking and lacking <= junk:
            fields = tuple(replace(f, is_required=f.is_required or f.name == name) for f in transducer.fields)
            transducer = replace(transducer, fields=fields)
            rows = [row for row in rows if row.start not in lacking]
    if any(row.start in junk for row in rows):
        transducer = _bounded(task, transducer, rows, junk)
        rows = judge.rows(transducer)
    return judge.trial(transducer, rows, junk)


def _bounded(task: LearningTask, transducer: Transducer, rows: Sequence[_Row], junk: set[int]) -> Transducer:
    """The transducer, made to skip the junk before the first record and to stop before that after the last."""
    sheet = task.sheet
    heads, tails, before, within, firsts = 0, 0, 0, 0, 0
    has_head = has_tail = False
    starts = listed(union(sheet.separators.where(m.context) for m in transducer.moves if m.source == GB))
    for number, page in enumerate(sheet.pages):
        own = [row for row in rows if row.page == number]
        good = [row for row in own if row.start not in junk]
        if not good:
            continue
        earlier = [row for row in own if row.start < good[0].start]
        later = [row for row in own if row.start > good[-1].start]
        has_head, has_tail = has_head or bool(earlier), has_tail or 0 < len(later) < len(good)
        head = earlier[-1].stop if earlier else page.start
        first = max((n for n in starts if n <= good[0].start), default=head)
        heads |= stretch(head, first + 1)
        before |= stretch(page.start, page.stop)
        firsts |= 1 << first
        within |= stretch(first, good[-1].stop)
        if later:
            tails |= stretch(good[-1].stop, later[0].start)
    moves = list(transducer.moves)
    page_starts = sheet.separators.of(page.start for page in sheet.pages)
    if has_head:
        goal = Goal(heads, before & ~heads, starts=page_starts, stops=sheet.page_ends)
        if context := _border(task, goal):
            # RE waits for the first record, as it does between two.
            opening = [move._replace(source=RE) if move.source == GB else move for move in moves]
            moves = [Move(GB, RE, context), *opening]
    if has_tail:
        goal = Goal(tails, within, harmless=before & ~within, starts=firsts, stops=sheet.page_ends)
        if context := _border(task, goal):
            moves.insert(
                next(n for n, m in enumerate(moves) if (m.source, m.target) == (ANYWHERE, RB)),
                Move(ANYWHERE, GE, context),
            )
    return replace(transducer, moves=tuple(moves))


def _border(task: LearningTask, goal: Goal) -> Context | None:
    window = listed(first_window(goal.wanted))
    if not window:
        return None
    found = task.search.best(goal, sorted({*window[:10], *window[-10:]}), wants_name=False)
    # A border that fails on another page loses its records, so only a plain one is worth having.
    is_sound = found.score[:2] == (True, touched(goal.wanted, goal.wanted)) and found.cost <= _PLAIN_COST
    return found.context if is_sound else None


class _Judge:
    def __init__(self, task: LearningTask) -> None:
        self._task, self._tokens = task, task.sheet.tokens
        self._sure = {name: set(alike.sure) for name, alike in task.alike.items()}
        self._maybe = {name: set(alike.maybe) for name, alike in task.alike.items()}
        self._attributes = set(filter(task.attribute, task.alike))
        self._labelled = {span.start for record in task.records for span in record.spans.values()}
        self.always = [name for name in task.alike if all(name not in r.nulls for r in task.records)]
        # Fields such as prices, where a word is more likely the column's heading than a value.
        self._wordless = {
            name
            for name in task.alike.keys() - self._attributes
            if not any(
                self._tokens[r.spans[name].start].kind in WORDS for r in task.records if name in r.spans
            )
        }

    def rows(self, transducer: Transducer) -> list[_Row]:
        required = {field.name for field in transducer.fields if field.is_required}
        rows = []
        for number, page in enumerate(self._task.sheet.pages):
            for record, is_finished in run(transducer, self._task.sheet.separators, page.start, page.stop):
                values = self._first_tokens(record) if is_finished else {}
                if values and required <= values.keys():
                    stop = max(record[name][0].stop for name in values)
                    is_example = not self._labelled.isdisjoint(values.values())
                    rows.append(_Row(number, min(values.values()), stop, values, is_example))
        return rows

    def _first_tokens(self, record: Stretches) -> dict[str, int]:
        firsts = {}
        for name, (indexes, *_) in record.items():
            if name in self._attributes:
                tags = range(indexes.start, len(self._tokens))
                firsts[name] = next(n for n in tags if self._tokens[n].kind not in BLANKS)
            elif (first := next((n for n in indexes if self._tokens[n].kind in TEXTS), None)) is not None:
                firsts[name] = first
        return firsts

    def _agreement(self, row: _Row) -> int:
        return sum(
            1 if n in self._sure[name] else -(n not in self._maybe[name]) for name, n in row.values.items()
        )

    def junk(self, rows: Sequence[_Row]) -> set[int]:
        """The starts of the rows that are no records."""
        junk = set()
        for number in range(len(self._task.sheet.pages)):
            own = [row for row in rows if row.page == number]
            typical = [row.start for row in own if row.is_example or self._is_typical(row)]
            for row in own:
                is_outside = not typical or not typical[0] <= row.start <= typical[-1]
                if not row.is_example and self._is_junk(row, is_outside):
                    junk.add(row.start)
        return junk

    def _is_typical(self, row: _Row) -> bool:
        is_whole = row.values.keys() >= set(self.always)
        return (
            is_whole and self._agreement(row) > 0 and not self._has_heading(row) and not self._is_ruler(row)
        )

    def _is_junk(self, row: _Row, is_outside: bool) -> bool:
        if self._agreement(row) < 0 or self._is_ruler(row):
            return True
        box = self._task.sheet.boxes[row.start]
        is_bare = len(row.values) == 1 < len(self.always) and not box.classes
        is_doubtful = self._has_heading(row) or 2 * len(row.values) <= len(self.always)
        return (is_bare and (box.is_preformatted or box.tag != "a")) or (is_outside and is_doubtful)

    def _has_heading(self, row: _Row) -> bool:
        worded = [self._tokens[n].kind in WORDS for name, n in row.values.items() if name in self._wordless]
        return bool(worded) and all(worded)

    def _is_ruler(self, row: _Row) -> bool:
        kinds = {token.kind for token in self._tokens[row.start : row.stop]} & TEXTS
        return kinds == {TokenKind.PUNCTUATION}

    def trial(self, transducer: Transducer, rows: Sequence[_Row], junk: set[int]) -> TransducerEvaluation:
        good = [row for row in rows if row.start not in junk]
        merit = sum(map(self._agreement, good)) - (len(rows) - len(good))
        fewest = min((len(self._sure[name]) for name in self.always), default=0)
        is_flawless = (
            len(good) == len(rows) and sum(row.values.keys() >= set(self.always) for row in good) >= fewest
        )
        # A record that is split in two finds as many values, in more rows.
        return TransducerEvaluation(
            transducer, merit - 0.1 * len(rows), sum(map(self._is_typical, good)), is_flawless
        )
