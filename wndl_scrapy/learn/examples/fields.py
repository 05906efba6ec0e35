"""The cheapest selector, with a Regex if it needs one, that gives one field's value in every example."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice, product
from typing import NamedTuple

from wndl_scrapy.extract.selector import Match, Selector
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.heuristics.value_types import ValueType, has_price, kind_of
from wndl_scrapy.language.write import FieldSpec, Query
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_candidates import candidate_paths, candidates, likeliest_occurrences
from wndl_scrapy.learn.examples.field_evidence import ambiguity_cost, peers_cost, read_peers
from wndl_scrapy.learn.examples.field_model import (
    FieldCandidate,
    FieldExample,
    FieldScope,
    LearnedField,
    compiled,
    node_of,
    selector_of,
)
from wndl_scrapy.learn.examples.field_sources import excluding, former_price_exclusion, in_structured_data
from wndl_scrapy.learn.examples.look_alikes import by_content
from wndl_scrapy.learn.examples.patterns import ValuePattern, least_cost, patterns
from wndl_scrapy.learn.selectors.labels import Wording
from wndl_scrapy.learn.selectors.page_index import MatchText, element_of, holds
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
        self._is_price = all(map(_is_a_price, self._given))
        self._is_former_price = self._is_price and all(map(_is_a_former_price, self._given))
        values = [example.value for example in examples]
        # Only some goods are on sale, though all the examples may be.
        self._profile = ValueProfile([*values, None] if self._is_former_price else values)
        has_different_values = len({example.value for example in self._given}) > 1
        self._wording = Wording(words_of(name), all_values, is_confirmed=has_different_values)
        self._patterns: dict[tuple[MatchText, ...], list[ValuePattern]] = {}
        self._best: LearnedField | None = None
        self._best_path: Path | None = None

    def run(self) -> LearnedField | None:
        self._search()
        return self._told_from_look_alikes() or self._best

    def _search(self) -> None:
        # A selector that fits all examples fits the first, so the first is nearly always enough to suggest it.
        for example in self._given[:_SUGGESTING_EXAMPLES]:
            occurrences = likeliest_occurrences(example)
            self._try_all(list(in_structured_data(example, self._wording)))
            # The likeliest place often sets a bound that saves trying the others.
            self._try_all(candidates(example.scope, occurrences[:1], self._wording, self._bound))
            self._try_all(candidates(example.scope, occurrences[1:], self._wording, self._bound))
            if self._best and self._best.cost < weights.IMPLAUSIBLE_FIELD:
                return
        if len(self._given) > 1 and self._bound > weights.PER_FURTHER_ALTERNATIVE:
            self._try_unions()

    def _told_from_look_alikes(self) -> LearnedField | None:
        """The best field with a test of its content, if it has neighbours that could take its place."""
        best, path = self._best, self._best_path
        if best is None or path is None:
            return None
        for query in by_content(path, [example.scope for example in self._given], self._peers):
            selector = compiled(query, self._in_record)
            if selector and self._texts(selector) == self._texts(best.selector):
                return replace(best, text=FieldSpec.of(self._name, query, best.text.regex), selector=selector)
        return None

    @property
    def _bound(self) -> float:
        """The cost to beat."""
        return self._best.cost if self._best else self._limit

    @cached_property
    def _exclusion(self) -> str:
        """For a price, the condition that keeps former prices out."""
        scopes = [*(example.scope for example in self._given), *self._peers]
        return former_price_exclusion(scopes) if self._is_price else ""

    def _try_all(self, found: list[FieldCandidate]) -> None:
        """Trying a candidate only adds to its cost, so the cheapest come first."""
        if self._exclusion:
            found = found + [each for candidate in found for each in excluding(candidate, self._exclusion)]
        for candidate in sorted(found, key=lambda candidate: candidate.cost):
            if candidate.cost >= self._bound:
                break
            self._try(candidate)

    def _try(self, candidate: FieldCandidate) -> None:
        """Keeps the candidate if it fits and is the best so far. The quicker checks come first."""
        selector = selector_of(candidate.attributes, self._in_record)
        if selector is None:
            return
        options = self._fitting_patterns(selector, self._bound - candidate.cost)
        if not options or candidate.cost + options[0].cost >= self._bound:
            return
        ambiguity = ambiguity_cost(selector, self._given[:_EXAMPLES_FOR_AMBIGUITY])
        if candidate.cost + options[0].cost + ambiguity >= self._bound:
            return
        peer_texts = read_peers(selector, self._given, self._peers, self._is_price)
        for regex, cost in options:
            cost += (
                candidate.cost
                + ambiguity
                + self._role_cost(selector)
                + peers_cost(peer_texts, regex, self._profile)
            )
            if cost < self._bound:
                spec = FieldSpec(self._name, candidate.attributes + ((("Regex", regex),) if regex else ()))
                is_one_of_many = candidate.is_positional or ambiguity > 0
                self._best_path = candidate.path
                self._best = LearnedField(spec, selector, self._profile, cost, is_one_of_many)

    def _role_cost(self, selector: Selector) -> float:
        scope = self._given[0].scope
        node = node_of(scope.first(selector)) if self._is_former_price else None
        return 0.0 if node is None or scope.index.is_former_price(node) else weights.AROUND_A_FORMER_PRICE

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
                self._try(FieldCandidate(self._union(paths).attributes, cost))

    def _alternatives(self, number: int) -> list[_Alternative]:
        """Paths that give one example's value. Those that match something wrong in other examples come last."""
        example = self._given[number]
        exact: list[_Alternative] = []
        overreaching: list[_Alternative] = []
        for path in candidate_paths(
            example.scope, likeliest_occurrences(example), self._wording, self._bound
        ):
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


def _is_a_price(example: FieldExample) -> bool:
    """The currency may stand beside the value, in the same text."""
    if kind_of(example.value) is not ValueType.NUMBER:
        return kind_of(example.value) is ValueType.PRICE
    return any(has_price(element_of(occurrence.node).text) for occurrence in likeliest_occurrences(example))


def _is_a_former_price(example: FieldExample) -> bool:
    return any(example.scope.index.is_former_price(each.node) for each in likeliest_occurrences(example)[:1])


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
