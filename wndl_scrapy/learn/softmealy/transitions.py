"""Getting from a state to the start of a value: by one context, by way of a landmark, or by counting.

A landmark is a context that is passed first, such as the heading of the section that the value is in.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.model import Context
from wndl_scrapy.extract.softmealy.separators import listed, spread_back
from wndl_scrapy.extract.softmealy.tokens import TEXTS, TokenKind
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.contexts import ContextCandidate, ContextSearch
from wndl_scrapy.learn.softmealy.objective import Objective, Score, first_window, touched, whole_windows
from wndl_scrapy.learn.softmealy.token_table import TokenTable

_MOST_ALTERNATIVES = 8
_MOST_HOPS = 40
# How many of the shortest contexts are tried after a landmark, and for counting.
_CONTEXTS_AFTER_LANDMARK = 2
_CONTEXTS_COUNTED = 4
# How many separators are searched for a context: at a window's start and end, and as landmarks.
_FIRST_SEEDS = 3
_LAST_SEEDS = 5
_OPENING_LANDMARKS = 6
_TEXT_LANDMARKS = 3


class Transition(NamedTuple):
    # The contexts of the landmarks on the way, and then the alternatives for the last move.
    landmarks: tuple[Context, ...]
    alternatives: tuple[Context, ...]
    # The separators at which the last move is made.
    arrivals: int
    score: Score
    is_named: bool


def seeds_in(window: int) -> list[int]:
    """The separators of a window from which contexts are grown."""
    places = listed(window)
    if len(places) <= _FIRST_SEEDS + _LAST_SEEDS:
        return places
    return places[:_FIRST_SEEDS] + places[-_LAST_SEEDS:]


class TransitionSearch:
    def __init__(self, table: TokenTable, search: ContextSearch) -> None:
        self._table, self._search = table, search

    def best(self, objective: Objective, passed: int, may_count: bool) -> Transition | None:
        """The best way to meet an objective. No landmark may lie before the `passed` separators of its record."""
        candidates = self._search.candidates(objective, seeds_in(first_window(objective.wanted)))
        best = candidates[0]
        options = [Transition((), (best.context,), objective.taken(best.fires), best.score, best.is_named)]
        if not objective.is_met_by(best.score) or best.cost > weights.DOUBTFUL_CONTEXT:
            options += filter(None, self._indirect(objective, candidates, passed, may_count))
        found = max(options, key=lambda option: option.score)
        return found if objective.is_met_by(found.score) else self.disjunction(objective)

    def _indirect(
        self, objective: Objective, candidates: list[ContextCandidate], passed: int, may_count: bool
    ) -> Iterator[Transition | None]:
        """Transitions whose last context holds at every example, but may hold at other places too."""
        count = objective.example_count
        fitting = [
            each
            for each in candidates
            if each.context.left and touched(each.fires, objective.wanted) == count
        ]
        cheapest = sorted(fitting, key=lambda each: each.cost)[:1]
        shortest = sorted(fitting, key=lambda each: (_length(each.context), each.cost))
        distinct = {each.context: each for each in cheapest + shortest[:_CONTEXTS_AFTER_LANDMARK]}
        for last in distinct.values():
            yield self._by_landmark(objective, last, passed)
        if may_count:
            for last in shortest[:_CONTEXTS_COUNTED]:
                yield self._by_counting(objective, last)

    def disjunction(self, objective: Objective, wants_name: bool = True) -> Transition | None:
        """As few contexts as give every example between them."""
        chosen: list[ContextCandidate] = []
        fires, remaining, likely = 0, objective.wanted, objective.likely
        while remaining:
            if len(chosen) == _MOST_ALTERNATIVES:
                return None
            window = first_window(remaining)
            rest = replace(
                objective,
                wanted=remaining,
                likely=likely,
                harmless=objective.harmless | objective.wanted | objective.likely,
            )
            found = self._search.best(rest, seeds_in(window), wants_name)
            if not found.score.is_consistent:
                found = self._search.best(replace(rest, wanted=window), seeds_in(window), wants_name)
            if not found.score.is_consistent:
                return None
            chosen.append(found)
            fires |= found.fires
            remaining &= ~whole_windows(objective.taken(fires), remaining)
            likely &= ~whole_windows(objective.taken(fires), likely)
        score = _charged(objective.score(fires), sum(each.cost for each in chosen))
        contexts = tuple(each.context for each in chosen)
        return Transition((), contexts, objective.taken(fires), score, all(each.is_named for each in chosen))

    def _by_landmark(self, objective: Objective, last: ContextCandidate, passed: int) -> Transition | None:
        # A landmark lies in the stretch just before a value, in which `last` does not hold.
        clear = self._table.separators.everywhere & ~(last.fires | objective.stops | passed >> 1)
        wanted = spread_back((last.fires & objective.wanted) >> 1 & clear, clear)
        likely = spread_back((last.fires & objective.likely) >> 1 & clear, clear)
        if touched(wanted, wanted) != objective.example_count:
            return None
        approach = replace(
            objective, wanted=wanted, likely=likely, forbidden=objective.forbidden & ~wanted, other_fields=0
        )
        landmark = self._search.best(approach, self._landmarks(listed(first_window(wanted))))
        if not landmark.score.is_consistent or not any(landmark.context):
            return None
        onward = replace(
            objective,
            starts=(approach.taken(landmark.fires) & ~objective.stops) << bool(landmark.context.left),
        )
        # The last move is held in check by the landmark, so it need not be named or rare.
        cost = landmark.cost + weights.PER_PATTERN_AFTER_LANDMARK * _length(last.context) + weights.LANDMARK
        score = _charged(replace(onward, other_fields=0).score(last.fires), cost)
        return Transition(
            (landmark.context,), (last.context,), onward.taken(last.fires), score, landmark.is_named
        )

    def _landmarks(self, window: list[int]) -> list[int]:
        """The separators after the elements that the value is in, and after the texts that precede it."""
        table = self._table
        tokens, start, stop = table.tokens, window[0], window[-1]
        openings = [box.opening + 1 for box in table.boxes[stop].lineage() if box.opening is not None]
        texts = [
            n
            for n in window
            if tokens[n - 1].kind in TEXTS and tokens[n].kind not in (*TEXTS, TokenKind.SPACES)
        ]
        return (
            [n for n in openings if start <= n <= stop][:_OPENING_LANDMARKS]
            + texts[-_TEXT_LANDMARKS:]
            + [stop]
        )

    def _by_counting(self, objective: Objective, last: ContextCandidate) -> Transition | None:
        """Passes the same context several times, as to reach a table's third cell."""
        step = objective
        for hops in range(1, _MOST_HOPS):
            passed = step.taken(last.fires)
            if passed & objective.wanted or not passed:
                return None
            step = replace(objective, starts=(passed & ~objective.stops) << 1, other_fields=0)
            if step.taken(last.fires) & objective.wanted:
                score = _charged(
                    step.score(last.fires), last.cost + weights.COUNTING + weights.PER_COUNTED_STEP * hops
                )
                return Transition(
                    (last.context,) * hops, (last.context,), step.taken(last.fires), score, False
                )
        return None


def _length(context: Context) -> int:
    return len(context.left) + len(context.right)


def _charged(score: Score, cost: float) -> Score:
    return score._replace(merit=score.merit - cost)
