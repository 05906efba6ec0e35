"""Running a transducer: one pass over the separators, which gives each record's spans of tokens."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from wndl_scrapy.extract.softmealy.model import ANYWHERE, GB, GE, RB, RE, Move, State, StateRole, Transducer
from wndl_scrapy.extract.softmealy.separators import Separators, bit_string

# For each field that a record has, the tokens of each of its values.
FieldSpans: TypeAlias = dict[str, list[range]]


def moves_from(transducer: Transducer) -> dict[State, list[Move]]:
    """The moves that each state tries, in order."""
    skipping = _skipping_states(transducer)
    table: dict[State, list[Move]] = defaultdict(list)
    for move in transducer.moves:
        for source in skipping if move.source == ANYWHERE else [move.source]:
            table[source].append(move)
    table[RE].sort(key=lambda move: move.target != GE)
    if all(move.target == GE for move in table[RE]):
        table[RE] += table[RB]
    return table


def _skipping_states(transducer: Transducer) -> set[State]:
    """RB and the dummy states, which pass over tokens that belong to no field."""
    states = {RB}
    for move in transducer.moves:
        states.update(state for state in (move.source, move.target) if state.role is StateRole.DUMMY)
    return states


class _MoveCursor:
    """Finds where one move fires next. It never looks at a separator twice, which keeps a run linear."""

    __slots__ = ("_fires", "_next", "consumes_left", "is_once", "target")

    def __init__(self, move: Move, separators: Separators, lists: set[State]) -> None:
        self._fires = bit_string(separators.where(move.context))
        self._next = -1
        self.target = move.target
        is_entry = move.target.role is not StateRole.MARK
        is_exit = move.source.role is StateRole.FIELD and move.target.role is StateRole.DUMMY
        # It fires at most once in a record.
        self.is_once = move.source == ANYWHERE and is_entry and move.target not in lists
        # Its left context serves no further move. Otherwise the `<td>` that opened an empty cell
        # would open the next field too.
        self.consumes_left = bool(move.context.left) and is_entry and not is_exit

    def first_from(self, separator: int, never: int) -> int:
        if self._next < separator:
            found = self._fires.find("1", separator)
            self._next = never if found < 0 else found
        return self._next


def _cursors(transducer: Transducer, separators: Separators) -> dict[State, list[_MoveCursor]]:
    lists = {State(StateRole.FIELD, field.name) for field in transducer.fields if field.is_many}
    cursors = {move: _MoveCursor(move, separators, lists) for move in transducer.moves}
    table = {}
    for state, moves in moves_from(transducer).items():
        table[state] = [cursors[move] for move in moves]
    return table


def run(
    transducer: Transducer, separators: Separators, start: int, stop: int
) -> Iterator[tuple[FieldSpans, bool]]:
    """The records between two separators, and whether each was finished. Only the last may not be."""
    table = _cursors(transducer, separators)
    state, here, consumed = GB, start, -1
    record: FieldSpans = {}
    in_record: set[State] = set()
    # The separator at which each state was last entered. Once is enough, so no cycle can stand still.
    entered: dict[State, int] = {}
    while state != GE:
        # The move that fires soonest is taken. This is the learner's innermost loop, so it makes few calls.
        chosen, there = None, stop
        for cursor in table.get(state, ()):
            if cursor.is_once and cursor.target in in_record:
                continue
            must_advance = entered.get(cursor.target) == here or (cursor.consumes_left and consumed == here)
            fires = cursor.first_from(here + must_advance, stop)
            if fires < there:
                chosen, there = cursor, fires
        if chosen is None:
            yield from _last_record(record, state, table.get(state, []), range(here, stop - 1))
            return
        if state.role is StateRole.FIELD:
            record.setdefault(state.name, []).append(range(here, there))
        state, here = chosen.target, there
        entered[state] = here
        if chosen.consumes_left:
            consumed = here
        if state.role is not StateRole.MARK:
            in_record.add(state)
        elif in_record:
            yield record, True
            record, in_record = {}, set()


def _last_record(
    record: FieldSpans, state: State, cursors: list[_MoveCursor], rest: range
) -> Iterator[tuple[FieldSpans, bool]]:
    """The record that is open when no move fires any more, if one is."""
    if state.role is StateRole.DUMMY:
        # The page's end finishes a record that was only waiting to be ended.
        yield record, any(cursor.target.role is StateRole.MARK for cursor in cursors)
    elif state.role is StateRole.FIELD:
        record.setdefault(state.name, []).append(rest)
        yield record, False
