"""Running a transducer: one pass over the separators, which gives each record's stretches of tokens."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from wndl_scrapy.extract.softmealy.model import ANYWHERE, GB, GE, RB, RE, Move, State, StateRole, Transducer
from wndl_scrapy.extract.softmealy.separators import Separators, bit_string

# For each field that a record has, the tokens of each of its values.
Stretches: TypeAlias = dict[str, list[range]]


def moves_from(transducer: Transducer) -> dict[State, list[Move]]:
    """The moves that each state tries, in order."""
    states = {RB} | {state for move in transducer.moves for state in (move.source, move.target)}
    skipping = [state for state in states if state == RB or state.role is StateRole.DUMMY]
    table: dict[State, list[Move]] = defaultdict(list)
    for move in transducer.moves:
        for source in skipping if move.source == ANYWHERE else [move.source]:
            table[source].append(move)
    table[RE].sort(key=lambda move: move.target != GE)
    if all(move.target == GE for move in table[RE]):
        table[RE] += table[RB]
    return table


class _Watch:
    """Where one move fires next. It never looks at a separator twice, which keeps a run linear."""

    __slots__ = ("_fires", "_next", "is_once", "spends_left", "target")

    def __init__(self, move: Move, separators: Separators, lists: set[State]) -> None:
        self._fires = bit_string(separators.where(move.context))
        self._next = -1
        self.target = move.target
        self.is_once = (
            move.source == ANYWHERE and move.target.role is not StateRole.MARK and move.target not in lists
        )
        is_entry = move.target.role is not StateRole.MARK
        is_exit = move.source.role is StateRole.FIELD and move.target.role is StateRole.DUMMY
        # Otherwise the `<td>` that opened an empty cell would open the next field too.
        self.spends_left = bool(move.context.left) and is_entry and not is_exit

    def first_from(self, separator: int, never: int) -> int:
        if self._next < separator:
            found = self._fires.find("1", separator)
            self._next = never if found < 0 else found
        return self._next


def run(
    transducer: Transducer, separators: Separators, start: int, stop: int
) -> Iterator[tuple[Stretches, bool]]:
    """The records between two separators, and whether each was finished. Only the last may not be."""
    lists = {State(StateRole.FIELD, field.name) for field in transducer.fields if field.is_many}
    watches = {move: _Watch(move, separators, lists) for move in transducer.moves}
    table = {state: [watches[move] for move in moves] for state, moves in moves_from(transducer).items()}
    state, here, spent = GB, start, -1
    record: Stretches = {}
    in_record: set[State] = set()
    # The separator at which each state was last entered. Once is enough, so no cycle can stand still.
    entered: dict[State, int] = {}
    while state != GE:
        chosen, there = None, stop
        for watch in table.get(state, ()):
            if watch.is_once and watch.target in in_record:
                continue
            is_barred = entered.get(watch.target) == here or (watch.spends_left and spent == here)
            if (fires := watch.first_from(here + is_barred, stop)) < there:
                chosen, there = watch, fires
        if chosen is None:
            # The page's end finishes a record that was only waiting to be ended.
            if state.role is StateRole.DUMMY:
                yield record, any(watch.target.role is StateRole.MARK for watch in table.get(state, ()))
            elif state.role is StateRole.FIELD:
                record.setdefault(state.name, []).append(range(here, stop - 1))
                yield record, False
            return
        if state.role is StateRole.FIELD:
            record.setdefault(state.name, []).append(range(here, there))
        state, here = chosen.target, there
        entered[state] = here
        if chosen.spends_left:
            spent = here
        if state.role is not StateRole.MARK:
            in_record.add(state)
        elif in_record:
            yield record, True
            record, in_record = {}, set()
