"""Learning the moves into and out of each field, once it is known where records begin."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count, permutations

from wndl_scrapy.extract.softmealy.model import ANYWHERE, RB, Context, Move, State, StateRole, TokenPattern
from wndl_scrapy.extract.softmealy.separators import listed, spread, spread_back
from wndl_scrapy.extract.softmealy.tokens import TAGS, TokenKind
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.endings import FieldEndSearch
from wndl_scrapy.learn.softmealy.objective import Objective, stretch, union, whole_windows
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.transitions import Transition, TransitionSearch


class FieldLearner:
    """Learns fields in page order, following the transducer so far over all the example pages."""

    def __init__(self, task: LearningTask, record_contexts: Sequence[Context]) -> None:
        """With no `record_contexts`, each page is one record."""
        self._task, self._table, self._separators = task, task.table, task.table.separators
        self._record_contexts = record_contexts
        if record_contexts:
            record_starts = union(map(self._separators.where, record_contexts))
            # A right context holds on both sides of a space, and the record begins at the first.
            record_starts &= ~((record_starts & self._separators.blanks) << 1)
        else:
            record_starts = self._separators.of(page.start for page in task.table.pages)
        self._transitions = TransitionSearch(task.table, task.search)
        self._record_starts = record_starts
        self._stops = record_starts >> 1 | task.table.page_ends
        starts, stops = listed(record_starts), listed(self._stops)
        # For each example, the separators of the record that it is in.
        self._extents = [
            range(starts[bisect_right(starts, record.start) - 1], stops[bisect_left(stops, record.start)] + 1)
            for record in task.records
        ]
        self._begins: dict[str, int] = {}
        # Where the state after each field starts to look for its next move.
        self._ends: dict[str, int] = {}

        self._dummies = set(task.candidates)
        self._windows = {name: self._example_windows(name) for name in task.candidates}
        self._endings: dict[str, FieldEndSearch] = {}
        self._order_varies = False
        self.moves: list[Move] = []

    def learn(self) -> list[Move]:
        for name in self._page_order():
            self._begins[name] = self._learn_beginning(name)
            self._learn_end(name)
        self._share_delimiters()
        return self.moves

    def _share_delimiters(self) -> None:
        """A later field's label ends a value whichever fields are missing. If the order varies, so does any mark."""
        for (n, name), (m, other) in permutations(enumerate(self._endings), 2):
            for context in self._endings[name].borrowed(self._endings[other]):
                if self._order_varies or (m > n and _is_label(context)):
                    self._add_first(Move(State(StateRole.FIELD, name), State(StateRole.DUMMY, name), context))

    def _add_first(self, move: Move) -> None:
        """Adds a move ahead of the others between its two states."""
        if move not in self.moves:
            states = [(old.source, old.target) for old in self.moves]
            self.moves.insert(states.index((move.source, move.target)), move)

    def _page_order(self) -> list[str]:
        orders = [sorted(record.spans, key=record.spans.__getitem__) for record in self._task.records]
        sorter = TopologicalSorter[str]()
        for order in orders:
            for n, name in enumerate(order):
                sorter.add(name, *order[:n])
        try:
            return list(sorter.static_order())
        except CycleError:
            self._order_varies = True
            orders.sort(key=len, reverse=True)
            return list(dict.fromkeys(chain.from_iterable(orders)))

    def _example_windows(self, name: str) -> int:
        records = [record for record in self._task.records if name in record.spans]
        windows = self._task.windows(name, (record.spans[name].start for record in records))
        # A field that began before another's tag would swallow it.
        for record in records:
            start = record.spans[name].start
            earlier = [span.stop for span in record.spans.values() if span.attribute and span.start < start]
            if earlier:
                windows &= ~spread_back(1 << max(earlier) - 1 & windows, windows)
        return windows

    def _objective(self, name: str) -> Objective:
        task, wanted = self._task, self._windows[name]
        sure, maybe = (task.windows(name, starts) for starts in task.candidates[name])
        given = self._area(name in record.spans for record in task.records)
        null = self._area(name in record.nulls for record in task.records)
        empty = 0 if task.attribute(name) else self._empty_places(name)
        forbidden = (given & ~wanted) | (null & ~empty)
        return Objective(
            wanted,
            forbidden,
            sure & ~(given | null),
            (maybe | empty) & ~forbidden,
            self._record_starts,
            self._stops,
        )

    def _area(self, chosen: Iterable[bool]) -> int:
        """The separators of the chosen example records."""
        extents = (extent for extent, is_chosen in zip(self._extents, chosen, strict=True) if is_chosen)
        return union(stretch(extent.start, extent.stop) for extent in extents)

    def _empty_places(self, name: str) -> int:
        """Where a field could begin and end at once, which gives null."""
        table = self._table
        closers = self._separators.matching(TokenPattern(TokenKind.CLOSING)) | table.line_ends
        for span in self._task.spans(name):
            token = table.tokens[span.stop]
            if token.kind is TokenKind.PUNCTUATION:
                closers |= self._separators.matching(TokenPattern(token.kind, token.key))
        return table.lead_in(closers)

    def _learn_beginning(self, name: str) -> int:
        """Adds the moves into a field, and returns the separators at which they are made."""
        objective, field = self._objective(name), State(StateRole.FIELD, name)
        for other in self._ends:
            if self._task.attribute(name) and self._windows[other] == objective.wanted:
                # Both are attributes of one tag.
                self.moves.append(Move(State(StateRole.DUMMY, other), field))
                return self._begins[other]
        transitions = self._best_transitions(name, objective)
        for source, transition in transitions.items():
            self._add_transition(source, transition, field)
        return union(transition.arrivals for transition in transitions.values())

    def _best_transitions(self, name: str, objective: Objective) -> dict[State, Transition]:
        """By source state: either one transition from anywhere, or one from each field that comes just before."""
        free = self._from_anywhere(name, objective)
        if free and free.is_named and free.score.merit > objective.likely_count - weights.PERFECT_MOVE_COST:
            return {ANYWHERE: free}
        chained = self._from_predecessors(name, objective)
        if chained and (free is None or _is_better(chained, free, objective)):
            return chained
        if free is None:
            raise NoContextError(name)
        return {ANYWHERE: free}

    def _from_anywhere(self, name: str, objective: Objective) -> Transition | None:
        others = union(windows for other, windows in self._windows.items() if other != name)
        objective = replace(objective, other_fields=others & ~objective.wanted)
        return self._transitions.best(objective, union(self._ends.values()), may_count=False)

    def _from_predecessors(self, name: str, objective: Objective) -> dict[State, Transition] | None:
        """Transitions from the states that the transducer is in when it comes to the examples' values."""
        if any(self._follows_unlearned_field(name, record) for record in self._task.records):
            return None
        transitions = {}
        for predecessor, starts in self._predecessors(name).items():
            transition = self._transitions.best(
                self._after(predecessor, starts, objective), 0, may_count=True
            )
            if transition is None:
                return None
            transitions[RB if predecessor is None else State(StateRole.DUMMY, predecessor)] = transition
        return transitions

    def _follows_unlearned_field(self, name: str, record: LabelledTokens) -> bool:
        if name not in record.spans:
            return False
        start = record.spans[name].start
        return any(span.start < start and other not in self._ends for other, span in record.spans.items())

    def _predecessors(self, name: str) -> dict[str | None, int]:
        """The starts of a field's examples, by the field that ends just before. None stands for the record's start."""
        ends = {other: listed(places) for other, places in self._ends.items()}
        starts: dict[str | None, int] = {}
        for record, extent in zip(self._task.records, self._extents, strict=True):
            if name not in record.spans:
                continue
            start = record.spans[name].start
            predecessor, latest_end = None, extent.start
            for other, places in ends.items():
                count_before = bisect_right(places, start)
                if count_before and places[count_before - 1] >= latest_end:
                    predecessor, latest_end = other, places[count_before - 1]
            starts[predecessor] = starts.get(predecessor, 0) | 1 << start
        return starts

    def _after(self, predecessor: str | None, starts: int, objective: Objective) -> Objective:
        """The part of an objective that falls to the move from one predecessor."""
        learned = list(self._ends)
        if predecessor is None:
            origins, later_fields = self._record_starts, learned
        else:
            origins, later_fields = self._ends[predecessor], learned[learned.index(predecessor) + 1 :]
        later = union(self._begins[other] for other in later_fields)
        # Where a later field begins at the very origin, the transducer has already left.
        origins, stops = origins & ~later, self._stops | later >> 1
        reach = spread(origins, self._separators.everywhere & ~stops)
        wanted = whole_windows(starts, objective.wanted)
        return replace(objective, wanted=wanted, likely=objective.likely & reach, starts=origins, stops=stops)

    def _add_transition(self, source: State, transition: Transition, field: State) -> None:
        for landmark in transition.landmarks:
            dummy = self._new_dummy(field)
            self.moves.append(Move(source, dummy, landmark))
            source = dummy
        self.moves += [Move(source, field, context) for context in transition.alternatives]

    def _new_dummy(self, field: State) -> State:
        names = (f"{field.name}.{n}" for n in count(1))
        name = next(name for name in names if name not in self._dummies)
        self._dummies.add(name)
        return State(StateRole.DUMMY, name)

    def _learn_end(self, name: str) -> None:
        begins = self._begins[name]
        contexts, ends = [Context()], begins
        if not self._task.attribute(name):
            area = self._area(name in record.spans for record in self._task.records)
            stops = self._record_starts & ~begins | self._table.page_ends
            self._endings[name] = FieldEndSearch(self._task, name, begins, area, stops)
            contexts, ends = self._endings[name].learn(self._record_contexts)
            # The left context that began an empty value is spent.
            ends = ends & ~begins | (ends & begins) << 1
        self._ends[name] = ends
        self.moves += [
            Move(State(StateRole.FIELD, name), State(StateRole.DUMMY, name), context) for context in contexts
        ]


def _is_label(context: Context) -> bool:
    """One character, such as a unit after a price, is no label: it is a part of too many words."""
    return any(pattern.kind is TokenKind.TEXT and len(pattern.literal or "") > 1 for pattern in context.right)


def _is_better(chained: dict[State, Transition], free: Transition, objective: Objective) -> bool:
    """Whether the transitions from a field's predecessors beat the one from anywhere."""
    if not all(map(_is_distinct, free.landmarks[:1] or free.alternatives)):
        return True
    merit = objective.score(union(each.arrivals for each in chained.values())).merit
    cost = sum(objective.score(each.arrivals).merit - each.score.merit for each in chained.values())
    return merit - cost > free.score.merit + weights.FROM_ANYWHERE_BONUS


def _is_distinct(context: Context) -> bool:
    """Whether a context rests on more than punctuation and spaces, which values hold too."""
    return any(
        pattern.kind in (*TAGS, TokenKind.TEXT) and pattern.literal
        for pattern in context.left + context.right
    )
