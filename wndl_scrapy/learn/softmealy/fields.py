"""Learning the moves into and out of each field, once it is known where records begin."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import count, permutations

from wndl_scrapy.extract.softmealy.model import ANYWHERE, RB, Context, Move, State, StateRole, TokenPattern
from wndl_scrapy.extract.softmealy.separators import listed, spread, spread_back
from wndl_scrapy.extract.softmealy.tokens import TAGS, TokenKind
from wndl_scrapy.learn.softmealy.endings import FieldEndSearch
from wndl_scrapy.learn.softmealy.objective import Goal, stretch, touched, union
from wndl_scrapy.learn.softmealy.task import LearningTask, NoContextError
from wndl_scrapy.learn.softmealy.transitions import Router, Transition, whole_windows


class FieldLearner:
    """Learns fields in page order, following the transducer so far over the whole sheet."""

    def __init__(self, task: LearningTask, record_contexts: Sequence[Context]) -> None:
        """With no `record_contexts`, each page is one record."""
        self._task, self._sheet, self._separators = task, task.sheet, task.sheet.separators
        self._record_contexts = record_contexts
        if record_contexts:
            record_starts = union(map(self._separators.where, record_contexts))
            # A right context holds on both sides of a space, and the record begins at the first.
            record_starts &= ~((record_starts & self._separators.blanks) << 1)
        else:
            record_starts = self._separators.of(page.start for page in task.sheet.pages)
        self._router = Router(task.sheet, task.search)
        self._record_starts = record_starts
        self._stops = record_starts >> 1 | task.sheet.page_ends
        starts, stops = listed(record_starts), listed(self._stops)
        # For each example, the separators of the record that it is in.
        self._extents = [
            range(starts[bisect_right(starts, record.start) - 1], stops[bisect_left(stops, record.start)] + 1)
            for record in task.records
        ]
        self._begins: dict[str, int] = {}
        # Where the state after each field starts to look for its next move.
        self._ends: dict[str, int] = {}

        self._dummies = set(task.alike)
        self._windows = {name: self._example_windows(name) for name in task.alike}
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
                # One character, such as a unit after a price, is a part of too many words.
                is_label = any(p.kind is TokenKind.TEXT and len(p.literal or "") > 1 for p in context.right)
                move = Move(State(StateRole.FIELD, name), State(StateRole.DUMMY, name), context)
                if (self._order_varies or (is_label and m > n)) and move not in self.moves:
                    self.moves.insert(
                        next(k for k, old in enumerate(self.moves) if old[:2] == move[:2]), move
                    )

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
            return list(
                dict.fromkeys(name for order in sorted(orders, key=len, reverse=True) for name in order)
            )

    def _example_windows(self, name: str) -> int:
        records = [record for record in self._task.records if name in record.spans]
        windows = self._task.windows(name, (record.spans[name].start for record in records))
        # A field that began before another's tag would swallow it.
        for record in records:
            start = record.spans[name].start
            if earlier := [
                span.stop for span in record.spans.values() if span.attribute and span.start < start
            ]:
                windows &= ~spread_back(1 << max(earlier) - 1 & windows, windows)
        return windows

    def _goal(self, name: str) -> Goal:
        task, wanted = self._task, self._windows[name]
        sure, maybe = (task.windows(name, starts) for starts in task.alike[name])
        given = self._area(name in record.spans for record in task.records)
        null = self._area(name in record.nulls for record in task.records)
        empty = 0 if task.attribute(name) else self._empty_places(name)
        forbidden = (given & ~wanted) | (null & ~empty)
        return Goal(
            wanted,
            forbidden,
            sure & ~(given | null),
            (maybe | empty) & ~forbidden,
            self._record_starts,
            self._stops,
        )

    def _area(self, chosen: Iterable[bool]) -> int:
        extents = (extent for extent, is_chosen in zip(self._extents, chosen, strict=True) if is_chosen)
        return union(stretch(extent.start, extent.stop) for extent in extents)

    def _empty_places(self, name: str) -> int:
        """Where a field could begin and end at once, which gives null."""
        sheet = self._sheet
        closers = self._separators.matching(TokenPattern(TokenKind.CLOSING)) | sheet.line_ends
        for span in self._task.spans(name):
            token = sheet.tokens[span.stop]
            if token.kind is TokenKind.PUNCTUATION:
                closers |= self._separators.matching(TokenPattern(token.kind, token.key))
        return sheet.lead_in(closers)

    def _learn_beginning(self, name: str) -> int:
        goal, field = self._goal(name), State(StateRole.FIELD, name)
        for other in self._ends:
            if self._task.attribute(name) and self._windows[other] == goal.wanted:
                self.moves.append(Move(State(StateRole.DUMMY, other), field))
                return self._begins[other]
        rivals = union(windows for other, windows in self._windows.items() if other != name) & ~goal.wanted
        passed = union(self._ends.values())
        free = self._router.route(replace(goal, rivals=rivals), passed, may_count=False)
        is_perfect = free and free.score.merit > touched(goal.likely, goal.likely) - 0.5
        chain = None if free and free.is_named and is_perfect else self._chain(name, goal)
        if chain and free and self._is_distinct(free):
            merit = goal.score(union(route.arrivals for route in chain.values())).merit
            cost = sum(goal.score(route.arrivals).merit - route.score.merit for route in chain.values())
            # A move from anywhere still works when the field before it is missing.
            chain = chain if merit - cost > free.score.merit + 0.25 else None
        routes = chain or (free and {ANYWHERE: free})
        if not routes:
            raise NoContextError(name)
        for source, route in routes.items():
            self._add_route(source, route, field)
        return union(route.arrivals for route in routes.values())

    @staticmethod
    def _is_distinct(route: Transition) -> bool:
        """Whether a route rests on more than punctuation and spaces, which values hold too."""
        contexts = route.landmarks[:1] or route.alternatives
        return all(
            any(p.kind in (*TAGS, TokenKind.TEXT) and p.literal for p in c.left + c.right) for c in contexts
        )

    def _chain(self, name: str, goal: Goal) -> dict[State, Transition] | None:
        """Routes from the states that the transducer is in when it comes to the examples' values."""
        ends = {other: listed(places) for other, places in self._ends.items()}
        sources: dict[str | None, int] = {}
        for record, extent in zip(self._task.records, self._extents, strict=True):
            if name not in record.spans:
                continue
            start = record.spans[name].start
            if any(span.start < start and other not in ends for other, span in record.spans.items()):
                return None
            latest: tuple[int, str | None] = extent.start, None
            for other, places in ends.items():
                if (before := bisect_right(places, start)) and places[before - 1] >= latest[0]:
                    latest = places[before - 1], other
            sources[latest[1]] = sources.get(latest[1], 0) | 1 << start
        routes = {}
        order = [None, *ends]
        for source, starts in sources.items():
            later = union(
                self._begins[other] for other in order[order.index(source) + 1 :] if other is not None
            )
            origins = self._record_starts if source is None else self._ends[source]
            # Where a later field begins at the very origin, the transducer has already left.
            origins, stops = origins & ~later, self._stops | later >> 1
            reach = spread(origins, self._separators.everywhere & ~stops)
            wanted = whole_windows(starts, goal.wanted)
            part = replace(goal, wanted=wanted, likely=goal.likely & reach, starts=origins, stops=stops)
            route = self._router.route(part, 0, may_count=True)
            if route is None:
                return None
            routes[RB if source is None else State(StateRole.DUMMY, source)] = route
        return routes

    def _add_route(self, source: State, route: Transition, field: State) -> None:
        for landmark in route.landmarks:
            name = next(name for n in count(1) if (name := f"{field.name}.{n}") not in self._dummies)
            self._dummies.add(name)
            self.moves.append(Move(source, State(StateRole.DUMMY, name), landmark))
            source = State(StateRole.DUMMY, name)
        self.moves += [Move(source, field, context) for context in route.alternatives]

    def _learn_end(self, name: str) -> None:
        begins = self._begins[name]
        contexts, ends = [Context()], begins
        if not self._task.attribute(name):
            area = self._area(name in record.spans for record in self._task.records)
            stops = self._record_starts & ~begins | self._sheet.page_ends
            self._endings[name] = FieldEndSearch(self._task, name, begins, area, stops)
            contexts, ends = self._endings[name].learn(self._record_contexts)
            # The left context that began an empty value is spent.
            ends = ends & ~begins | (ends & begins) << 1
        self._ends[name] = ends
        self.moves += [
            Move(State(StateRole.FIELD, name), State(StateRole.DUMMY, name), context) for context in contexts
        ]
