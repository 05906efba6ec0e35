"""Generalising the tokens around an example's separator into the context that best meets an objective.

Each side grows outwards from the separator by a beam search, one of the `token_patterns` at a time. The most
promising left and right sides are then paired.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from wndl_scrapy.extract.softmealy.model import Context, TokenPattern
from wndl_scrapy.extract.softmealy.tokens import TEXTS, TokenKind
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.align import LabelledTokens
from wndl_scrapy.learn.softmealy.objective import Objective, Score, touched
from wndl_scrapy.learn.softmealy.token_patterns import LEFT, RIGHT, PatternChoice, TokenPatterns
from wndl_scrapy.learn.softmealy.token_table import TokenTable

_BEAM_WIDTH = 6
_LONGEST_SIDE = {LEFT: 8, RIGHT: 4}
_SIDES_PAIRED = {LEFT: 16, RIGHT: 8}
_CACHED_BITS = 400_000_000
# A word of a list's template occurs once for each example, and within these bounds.
_FEWEST_TEMPLATE_OCCURRENCES = 2
_ENOUGH_TEMPLATE_OCCURRENCES = 3
_TEXT_KINDS = TEXTS | {TokenKind.TEXT, TokenKind.WORD}
_BY_PROMISE = attrgetter("promise")


class ContextCandidate(NamedTuple):
    score: Score
    context: Context
    # The separators at which it holds.
    fires: int
    cost: float
    # Whether it holds a label or a class, and so says what the value is and not only where.
    is_named: bool


class _Side(NamedTuple):
    """The left or the right half of a context."""

    patterns: tuple[TokenPattern, ...]
    # The next token outwards.
    following: int
    fires: int
    cost: float = 0
    is_named: bool = False
    # Whether it has passed some text, after which a name would be that text's.
    is_remote: bool = False
    # Its wildcards for text. A row of them describes the examples' values, and no template.
    wildcards: int = 0


class _RatedSide(NamedTuple):
    # The examples that it covers, and then an estimate of the merit that it may grow to.
    promise: tuple[int, float]
    # The separator that it grew from.
    seed: int
    side: _Side


class _SideRater:
    """Rates the sides of one search. It remembers the best consistent one, to drop those that cannot beat it."""

    def __init__(self, objective: Objective, wants_name: bool) -> None:
        self._objective = objective
        self._unnamed_cost = weights.UNNAMED_CONTEXT if wants_name else 0.0
        self._to_beat: tuple[int, float] = (0, -math.inf)

    def promise(self, side: _Side) -> tuple[int, float] | None:
        objective, fires = self._objective, side.fires
        covered, reachable = touched(fires, objective.wanted), touched(fires, objective.likely)
        # Growing only adds cost and loses separators.
        if (covered, reachable - side.cost) < self._to_beat:
            return None
        is_consistent, examples, merit = objective.score(fires)
        cost = side.cost if side.is_named else side.cost + self._unnamed_cost
        if is_consistent and examples:
            self._to_beat = max(self._to_beat, (examples, merit - cost - weights.PRUNING_MARGIN))
        estimate = weights.PROMISE_PER_REACHABLE_VALUE * reachable + weights.PROMISE_PER_MERIT * merit
        if is_consistent:
            estimate += weights.PROMISE_OF_CONSISTENCY
        return covered, estimate - cost + weights.PROMISE_PER_LOG_FIRINGS * math.log2(fires.bit_count())


class ContextSearch:
    def __init__(self, table: TokenTable, records: Sequence[LabelledTokens], is_list: bool) -> None:
        self._table, self._is_list = table, is_list
        self._patterns = TokenPatterns(table, records, is_list)
        in_a_list = max(_FEWEST_TEMPLATE_OCCURRENCES, min(len(records), _ENOUGH_TEMPLATE_OCCURRENCES))
        self._template_occurrences = in_a_list if is_list else len(table.pages)
        self._fires: dict[tuple[int, tuple[TokenPattern, ...]], int] = {}

    def is_template(self, index: int) -> bool:
        """Whether a text token could be the page's own wording, and not data."""
        token = self._table.tokens[index]
        if token.kind is TokenKind.NUMBER or index in self._patterns.value_tokens:
            return False
        occurrences = self._table.separators.matching(TokenPattern(token.kind, token.key)).bit_count()
        return token.kind is TokenKind.PUNCTUATION or occurrences >= self._template_occurrences

    def best(self, objective: Objective, seeds: Sequence[int], wants_name: bool = True) -> ContextCandidate:
        return self.candidates(objective, seeds, wants_name)[0]

    def candidates(
        self, objective: Objective, seeds: Sequence[int], wants_name: bool = True
    ) -> list[ContextCandidate]:
        """Contexts that hold at one of the `seeds`, best first. `wants_name` favours labels and classes."""
        if len(self._fires) * len(self._table.tokens) > _CACHED_BITS:
            self._fires.clear()
        at_seeds = self._table.separators.of(seeds)
        lefts = self._sides(objective, seeds, LEFT, wants_name)
        rights = self._sides(objective, seeds, RIGHT, wants_name)
        expected = objective.expected
        found = []
        for left, right in product(lefts, rights):
            fires = left.fires & right.fires
            if not fires & at_seeds:
                continue
            context = Context(left.patterns, right.patterns)
            cost, is_named = left.cost + right.cost, left.is_named or right.is_named
            if wants_name and any(context):
                cost += self._vagueness_cost(is_named, fires.bit_count() / expected)
            found.append(ContextCandidate(_score(objective, fires, cost), context, fires, cost, is_named))
        return sorted(found, key=lambda candidate: candidate.score, reverse=True)

    def _vagueness_cost(self, is_named: bool, firings_per_value: float) -> float:
        weight = weights.PER_LOG_FIRINGS_IN_LIST if self._is_list else weights.PER_LOG_FIRINGS_ON_PAGE
        return (0.0 if is_named else weights.UNNAMED_CONTEXT) + weight * math.log2(max(1, firings_per_value))

    def _sides(self, objective: Objective, seeds: Sequence[int], step: int, wants_name: bool) -> list[_Side]:
        """The empty side, the most promising ones, and all those of a single pattern."""
        everywhere, expected = self._table.separators.everywhere, objective.expected
        rater = _SideRater(objective, wants_name)
        beam = [(seed, _Side((), seed - 1 if step == LEFT else seed, everywhere)) for seed in seeds]
        # Of the sides that hold at the same separators, only the most promising matters.
        kept: dict[int, _RatedSide] = {}
        for _ in range(_LONGEST_SIDE[step]):
            grown = self._grown_beam(beam, step, expected, rater)
            for rated in grown:
                if rated.side.fires not in kept or kept[rated.side.fires].promise < rated.promise:
                    kept[rated.side.fires] = rated
            grown.sort(key=_BY_PROMISE, reverse=True)
            beam = [(rated.seed, rated.side) for rated in grown[:_BEAM_WIDTH]]
        return [_Side((), 0, everywhere), *_best_and_shortest(list(kept.values()), _SIDES_PAIRED[step])]

    def _grown_beam(
        self, beam: list[tuple[int, _Side]], step: int, expected: int, rater: _SideRater
    ) -> list[_RatedSide]:
        """Each side with one more pattern, in every way that still holds at its seed."""
        grown: dict[tuple[TokenPattern, ...], _RatedSide] = {}
        for seed, side in beam:
            for longer in self._grown(side, step, expected):
                if not longer.fires >> seed & 1 or longer.patterns in grown:
                    continue
                if promise := rater.promise(longer):
                    grown[longer.patterns] = _RatedSide(promise, seed, longer)
        return list(grown.values())

    def _grown(self, side: _Side, step: int, expected: int) -> Iterator[_Side]:
        for choice in self._patterns.choices(side.following, step):
            pattern = choice.pattern
            patterns = (pattern, *side.patterns) if step == LEFT else (*side.patterns, pattern)
            is_text = pattern.kind in _TEXT_KINDS
            is_wildcard = is_text and pattern.literal is None
            passes_text = is_wildcard or (is_text and len(pattern.literal or "") > 1)
            yield _Side(
                patterns,
                choice.following,
                self._where(patterns, step),
                side.cost + _growth_cost(side, choice, is_wildcard, step, expected),
                is_named=side.is_named or (choice.is_name and self._names_the_value(side, is_text)),
                is_remote=side.is_remote or passes_text,
                wildcards=side.wildcards + is_wildcard,
            )

    def _names_the_value(self, side: _Side, is_text: bool) -> bool:
        """Whether a label or a class just beyond a side would be the value's own."""
        if side.is_remote:
            return False
        # In a list, a class further out than a closing tag is a neighbour's.
        is_past_element = self._is_list and any(
            pattern.kind is TokenKind.CLOSING for pattern in side.patterns
        )
        return is_text or not is_past_element

    def _where(self, patterns: tuple[TokenPattern, ...], step: int) -> int:
        if (step, patterns) not in self._fires:
            separators = self._table.separators
            fires = separators.after(patterns) if step == LEFT else separators.before(patterns)
            self._fires[step, patterns] = fires
        return self._fires[step, patterns]


def _growth_cost(side: _Side, choice: PatternChoice, is_wildcard: bool, step: int, expected: int) -> float:
    """What one more pattern costs, where `expected` values are at stake."""
    cost = choice.cost
    if choice.is_data or (is_wildcard and side.wildcards):
        cost += expected * weights.WILDCARD_SHARE
    elif is_wildcard:
        cost += expected * weights.FIRST_WILDCARD_SHARE
    return cost if step == LEFT else cost * weights.RIGHT_SIDE_FACTOR


def _best_and_shortest(sides: list[_RatedSide], count: int) -> list[_Side]:
    best = sorted(sides, key=_BY_PROMISE, reverse=True)[:count]
    shortest = [rated for rated in sides if len(rated.side.patterns) == 1 and rated not in best]
    return [rated.side for rated in best + shortest]


def _score(objective: Objective, fires: int, cost: float) -> Score:
    is_consistent, examples, merit = objective.score(fires)
    is_useful = examples > 0 or not objective.wanted
    return Score(is_consistent and is_useful, examples, merit - cost)
