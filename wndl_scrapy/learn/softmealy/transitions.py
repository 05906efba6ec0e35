"""Getting from a state to the start of a value: by one context, by way of a landmark, or by counting."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.model import Context
from wndl_scrapy.extract.softmealy.separators import listed, spread, spread_back
from wndl_scrapy.extract.softmealy.tokens import TEXTS, TokenKind
from wndl_scrapy.learn.softmealy.contexts import ContextCandidate, ContextSearch
from wndl_scrapy.learn.softmealy.objective import Goal, Score, touched
from wndl_scrapy.learn.softmealy.token_table import TokenTable

_MOST_ALTERNATIVES = 8
_MOST_HOPS = 40
# A context that costs more than this is long or vague enough for a landmark to be worth looking for.
_DOUBTFUL_COST = 0.4


class Transition(NamedTuple):
    # The contexts of the landmarks on the way, and then the alternatives for the last move.
    landmarks: tuple[Context, ...]
    alternatives: tuple[Context, ...]
    # The separators at which the last move is made.
    arrivals: int
    score: Score
    is_named: bool


def first_window(windows: int) -> int:
    lowest = windows & -windows
    return windows & ~(windows + lowest)


def seeds_in(window: int) -> list[int]:
    places = listed(window)
    return places if len(places) <= 8 else places[:3] + places[-5:]


def whole_windows(places: int, windows: int) -> int:
    """The windows that hold one of these separators."""
    inside = places & windows
    return spread_back(spread(inside, windows) & windows, windows)


class Router:
    def __init__(self, sheet: TokenTable, search: ContextSearch) -> None:
        self._sheet, self._search = sheet, search

    def route(self, goal: Goal, passed: int, may_count: bool) -> Transition | None:
        """The best way to a goal. No landmark may lie before the `passed` separators of its own record."""
        wanted = touched(goal.wanted, goal.wanted)
        candidates = self._search.candidates(goal, seeds_in(first_window(goal.wanted)))
        best = candidates[0]
        routes = [Transition((), (best.context,), goal.taken(best.fires), best.score, best.is_named)]
        if best.score[:2] != (True, wanted) or best.cost > _DOUBTFUL_COST:
            fitting = [c for c in candidates if c.context.left and touched(c.fires, goal.wanted) == wanted]
            cheapest = sorted(fitting, key=lambda c: c.cost)[:1]
            shortest = sorted(fitting, key=lambda c: (sum(map(len, c.context)), c.cost))
            for last in {c.context: c for c in cheapest + shortest[:2]}.values():
                routes += filter(None, [self._by_landmark(goal, last, passed)])
            if may_count:
                routes += filter(None, (self._by_counting(goal, last) for last in shortest[:4]))
        found = max(routes, key=lambda route: route.score)
        return found if found.score[:2] == (True, wanted) else self.disjunction(goal)

    def disjunction(self, goal: Goal, wants_name: bool = True) -> Transition | None:
        """As few contexts as give every example between them."""
        chosen: list[ContextCandidate] = []
        fires, left, likely = 0, goal.wanted, goal.likely
        while left:
            if len(chosen) == _MOST_ALTERNATIVES:
                return None
            window = first_window(left)
            rest = replace(
                goal, wanted=left, likely=likely, harmless=goal.harmless | goal.wanted | goal.likely
            )
            found = self._search.best(rest, seeds_in(window), wants_name)
            if not found.score.is_consistent:
                found = self._search.best(replace(rest, wanted=window), seeds_in(window), wants_name)
            if not found.score.is_consistent:
                return None
            chosen.append(found)
            fires |= found.fires
            left &= ~whole_windows(goal.taken(fires), left)
            likely &= ~whole_windows(goal.taken(fires), likely)
        score = _charged(goal.score(fires), sum(c.cost for c in chosen))
        contexts = tuple(c.context for c in chosen)
        return Transition((), contexts, goal.taken(fires), score, all(c.is_named for c in chosen))

    def _by_landmark(self, goal: Goal, last: ContextCandidate, passed: int) -> Transition | None:
        clear = self._sheet.separators.everywhere & ~(last.fires | goal.stops | passed >> 1)
        wanted, likely = (
            spread_back((last.fires & w) >> 1 & clear, clear) for w in (goal.wanted, goal.likely)
        )
        if touched(wanted, wanted) != touched(goal.wanted, goal.wanted):
            return None
        approach = replace(goal, wanted=wanted, likely=likely, forbidden=goal.forbidden & ~wanted, rivals=0)
        landmark = self._search.best(approach, self._landmarks(listed(first_window(wanted))))
        if not landmark.score.is_consistent or not any(landmark.context):
            return None
        onward = replace(
            goal, starts=(approach.taken(landmark.fires) & ~goal.stops) << bool(landmark.context.left)
        )
        # The last move is held in check by the landmark, so it need not be named or rare.
        score = _charged(
            replace(onward, rivals=0).score(last.fires),
            landmark.cost + 0.15 * sum(map(len, last.context)) + 0.1,
        )
        return Transition(
            (landmark.context,), (last.context,), onward.taken(last.fires), score, landmark.is_named
        )

    def _landmarks(self, window: list[int]) -> list[int]:
        """The separators after the elements that the value is in, and after the texts that precede it."""
        sheet = self._sheet
        tokens, start, stop = sheet.tokens, window[0], window[-1]
        openings = [box.opening + 1 for box in sheet.boxes[stop].lineage() if box.opening is not None]
        texts = [
            n
            for n in window
            if tokens[n - 1].kind in TEXTS and tokens[n].kind not in (*TEXTS, TokenKind.SPACES)
        ]
        return [n for n in openings if start <= n <= stop][:6] + texts[-3:] + [stop]

    def _by_counting(self, goal: Goal, last: ContextCandidate) -> Transition | None:
        step = goal
        for hops in range(1, _MOST_HOPS):
            passed = step.taken(last.fires)
            if passed & goal.wanted or not passed:
                return None
            step = replace(goal, starts=(passed & ~goal.stops) << 1, rivals=0)
            if step.taken(last.fires) & goal.wanted:
                score = _charged(step.score(last.fires), last.cost + 0.3 + 0.02 * hops)
                return Transition(
                    (last.context,) * hops, (last.context,), step.taken(last.fires), score, False
                )
        return None


def _charged(score: Score, cost: float) -> Score:
    return score._replace(merit=score.merit - cost)
