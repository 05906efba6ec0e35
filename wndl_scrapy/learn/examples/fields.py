"""The cheapest selector, with a Regex if it needs one, that gives one field's value in every example."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice, product
from typing import NamedTuple

from wndl_scrapy.extract.selector import Match, Selector
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.language.write import FieldSpec, Query
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_candidates import candidate_paths, likeliest_occurrences
from wndl_scrapy.learn.examples.field_evidence import ambiguity_cost, peers_cost, read_peers
from wndl_scrapy.learn.examples.field_model import FieldExample, FieldScope, LearnedField, compiled, node_of
from wndl_scrapy.learn.examples.patterns import ValuePattern, least_cost, patterns
from wndl_scrapy.learn.selectors.labels import Wording
from wndl_scrapy.learn.selectors.page_index import MatchText, Occurrence, holds
from wndl_scrapy.learn.selectors.paths import Path
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import forms_of
from wndl_scrapy.web.dom import Node

_SUGGESTING_EXAMPLES = 2
_EXAMPLES_FOR_AMBIGUITY = 3
_NO_REGEX = ValuePattern("", 0.0)

# Limits on the search for a union of selectors.
_UNION_SIZES = (2, 3, 4)
_ALTERNATIVES_COMPARED = 16
_ALTERNATIVES_KEPT = 8
_GROUPINGS_TRIED = 900
_UNIONS_PER_GROUPING = 256
# An alternative's text may be twice as long as the value, plus this many characters.
_EXTRA_CHARACTERS = 60


class _Alternative(NamedTuple):
    """One selector of a union."""

    path: Path
    # The numbers of the examples whose values it gives.
    covered: frozenset[int]


def learn_field(
    name: str,
    examples: Sequence[FieldExample],
    peers: Sequence[FieldScope],
    all_values: frozenset[str],
    limit: float = math.inf,
) -> LearnedField | None:
    """None if no selector that costs less than `limit` fits.

    `peers` are unlabelled records, which a good selector reads too. `all_values` are every field's examples.
    """
    return _FieldSearch(name, examples, peers, all_values, limit).run()


class _FieldSearch:
    def __init__(
        self,
        name: str,
        examples: Sequence[FieldExample],
        peers: Sequence[FieldScope],
        all_values: frozenset[str],
        limit: float,
    ) -> None:
        self._name, self._peers, self._limit = name, peers, limit
        # Those with a value come first, so each has the same number in both lists.
        self._examples = sorted(examples, key=lambda example: example.value is None)
        self._given = [example for example in examples if example.value]
        self._forms = [forms_of(example.value, example.scope.index.page) for example in self._examples]
        self._in_record = examples[0].scope.is_record
        self._profile = ValueProfile(example.value for example in examples)
        has_different_values = len({example.value for example in self._given}) > 1
        self._wording = Wording(words_of(name), all_values, is_confirmed=has_different_values)
        self._patterns: dict[tuple[MatchText, ...], list[ValuePattern]] = {}
        self._best: LearnedField | None = None

    def run(self) -> LearnedField | None:
        # A selector that fits all examples fits the first, so the first is nearly always enough to suggest it.
        for example in self._given[:_SUGGESTING_EXAMPLES]:
            occurrences = likeliest_occurrences(example)
            # The likeliest place often sets a bound that saves trying the others.
            self._try_all(self._paths(example, occurrences[:1]))
            self._try_all(self._paths(example, occurrences[1:]))
            if self._best and self._best.cost < weights.IMPLAUSIBLE_FIELD:
                return self._best
        if len(self._given) > 1 and self._bound > weights.PER_FURTHER_ALTERNATIVE:
            self._try_unions()
        return self._best

    @property
    def _bound(self) -> float:
        """The cost to beat."""
        return self._best.cost if self._best else self._limit

    def _paths(self, example: FieldExample, occurrences: Sequence[Occurrence]) -> list[Path]:
        return candidate_paths(example.scope, occurrences, self._wording, self._bound)

    def _try_all(self, paths: list[Path]) -> None:
        """The paths come cheapest first, and trying one only adds to its cost."""
        for path in paths:
            if path.cost >= self._bound:
                break
            self._try(path.query(self._in_record), path)

    def _try(self, query: Query, path: Path) -> None:
        """Keeps the selector if it fits and is the best so far. The quicker checks come first."""
        selector = compiled(query, self._in_record)
        if selector is None:
            return
        options = self._fitting_patterns(selector, self._bound - path.cost)
        if not options or path.cost + options[0].cost >= self._bound:
            return
        ambiguity = ambiguity_cost(selector, self._given[:_EXAMPLES_FOR_AMBIGUITY])
        if path.cost + options[0].cost + ambiguity >= self._bound:
            return
        peer_texts = read_peers(selector, self._given, self._peers)
        for regex, cost in options:
            cost += path.cost + ambiguity + peers_cost(peer_texts, regex, self._profile)
            if cost < self._bound:
                spec = FieldSpec.of(self._name, query, regex or None)
                is_one_of_many = path.is_positional or ambiguity > 0
                self._best = LearnedField(spec, selector, self._profile, cost, is_one_of_many)

    def _fitting_patterns(self, selector: Selector, limit: float) -> list[ValuePattern]:
        """The Regexes that cut the examples' values out of what the selector gives, cheapest first."""
        texts = self._texts(selector)
        if texts is None:
            return []
        if all(text.squashed in forms for text, forms in zip(texts, self._forms, strict=True)):
            return [_NO_REGEX]
        if texts not in self._patterns:
            pairs = [(text.text, example.value) for text, example in zip(texts, self._examples, strict=True)]
            if least_cost(pairs) >= limit:
                return []
            self._patterns[texts] = patterns(pairs, self._wording)
        return self._patterns[texts]

    def _texts(self, selector: Selector) -> tuple[MatchText, ...] | None:
        """What a selector gives in each example. None as soon as one lacks its value."""
        texts = []
        for (scope, value, excluded), forms in zip(self._examples, self._forms, strict=True):
            match = scope.first(selector)
            text = scope.index.read(match)
            if value and not any(form in text.squashed for form in forms):
                return None
            if excluded is not None and _overlaps(match, excluded):
                return None
            texts.append(text)
        return tuple(texts)

    def _try_unions(self) -> None:
        """For examples from several templates: one selector for each, joined as alternatives."""
        # Each alternative rests on fewer examples, which then cannot tell a label from data.
        self._wording = replace(self._wording, is_confirmed=False)
        by_coverage: dict[frozenset[int], list[Path]] = {}
        for number in range(len(self._given)):
            if not any(number in covered for covered in by_coverage):
                for path, covered in self._alternatives(number):
                    by_coverage.setdefault(covered, []).append(path)
        for paths in _covering_unions(by_coverage, len(self._given)):
            mean_cost = sum(path.cost for path in paths) / len(paths)
            cost = mean_cost + weights.PER_FURTHER_ALTERNATIVE * (len(paths) - 1)
            if cost < self._bound:
                self._try(self._union(paths), Path(None, "", cost))

    def _alternatives(self, number: int) -> list[_Alternative]:
        """Paths that give one example's value. Those that match something wrong in other examples come last."""
        example = self._given[number]
        exact: list[_Alternative] = []
        overreaching: list[_Alternative] = []
        for path in self._paths(example, likeliest_occurrences(example)):
            if len(exact) >= _ALTERNATIVES_COMPARED:
                break
            selector = compiled(path.query(self._in_record), self._in_record)
            if selector is None or not self._has_value(selector, number):
                continue
            covered = frozenset(n for n in range(len(self._given)) if self._has_value(selector, n))
            group, risk = exact, 0.0
            if self._matches_outside(covered, selector):
                group, risk = overreaching, weights.ALTERNATIVE_MATCHES_ELSEWHERE
            if len(group) < _ALTERNATIVES_COMPARED:
                cost = path.cost + ambiguity_cost(selector, [example]) + risk
                group.append(_Alternative(path._replace(cost=cost), covered))
        return _cheapest(exact) + _cheapest(overreaching)

    def _matches_outside(self, covered: frozenset[int], selector: Selector) -> bool:
        others = [example for n, example in enumerate(self._examples) if n not in covered]
        return any(example.scope.first(selector) is not None for example in others)

    def _has_value(self, selector: Selector, number: int) -> bool:
        scope = self._examples[number].scope
        match = scope.first(selector)
        # Alternatives that reach into other records could be made to fit any mistake in the examples.
        if scope.is_neighbours(match):
            return False
        text = scope.index.read(match).squashed
        return any(
            form in text and len(text) < 2 * len(form) + _EXTRA_CHARACTERS for form in self._forms[number]
        )

    def _union(self, paths: Sequence[Path]) -> Query:
        if all(path.css for path in paths):
            return Query("CSS", ", ".join(path.css or "" for path in paths))
        return Query("XPath", " | ".join(path.xpath_query(self._in_record).source for path in paths))


def _covering_unions(
    by_coverage: dict[frozenset[int], list[Path]], example_count: int
) -> Iterator[tuple[Path, ...]]:
    """Sets of paths that together cover every example, the smallest sets first."""
    for size in _UNION_SIZES:
        for groups in islice(combinations(by_coverage, size), _GROUPINGS_TRIED):
            if len(frozenset[int]().union(*groups)) == example_count:
                choices = [by_coverage[covered] for covered in groups]
                yield from islice(product(*choices), _UNIONS_PER_GROUPING)


def _cheapest(alternatives: list[_Alternative]) -> list[_Alternative]:
    return sorted(alternatives, key=lambda alternative: alternative.path.cost)[:_ALTERNATIVES_KEPT]


def _overlaps(match: Match | None, other: Node) -> bool:
    node = node_of(match)
    return node is not None and (holds(node, other) or holds(other, node))
