"""The cheapest selector, with a Regex if it needs one, that gives one field's value in every example."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.selector import Match, Piece, Selector, SelectorError, XPath, css
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.learn.examples.patterns import ValuePattern, apply, least_cost, patterns
from wndl_scrapy.learn.rule_text import FieldText, Query
from wndl_scrapy.learn.selectors.labels import Wording, labelled
from wndl_scrapy.learn.selectors.page_index import (
    Occurrence,
    PageIndex,
    Reading,
    element_of,
    elements_up,
    fork,
    holds,
)
from wndl_scrapy.learn.selectors.paths import HEADINGS, Path, above, beside, cheapest, inside, nearest, tails
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.learn.verify import forms_of
from wndl_scrapy.web.dom import Element, Node, Text

_SIGHTINGS = 10
_TRIES = 900
_ARMS = 8
_LINK_IN_A_HEADING = ":is(h1, h2, h3, h4, h5, h6) > a"
_UNION_COST = 4.0
# The cost of being wrong on every one of the records that nobody labelled.
_PEERS_COST = 8.0


@dataclass(frozen=True, slots=True)
class FieldScope:
    """A record, or a whole page, to read a field from."""

    index: PageIndex
    context: Node
    # The ranks of the records before and after, between which a value must lie to be this record's.
    bounds: tuple[float, float] = (-math.inf, math.inf)


class FieldExample(NamedTuple):
    scope: FieldScope
    value: str | None
    # The node that another field, with the same value here, is read from.
    rival: Node | None = None


@dataclass(frozen=True, slots=True)
class LearnedField:
    text: FieldText
    selector: Selector
    profile: ValueProfile
    cost: float
    # Whether it picks one of several like places, which suggests a list.
    is_one_of_many: bool

    def node(self, scope: FieldScope) -> Node | None:
        return _node(_first(self.selector, scope))

    def read(self, scope: FieldScope) -> str | None:
        text = _text(_first(self.selector, scope), scope)
        return apply(self.text.regex, text) if self.text.regex else text


@lru_cache(maxsize=4096)
def compiled(query: Query, in_record: bool) -> Selector | None:
    try:
        return (css if query.language == "CSS" else XPath)(query.source, in_record=in_record)
    except SelectorError:
        return None


def learn_field(
    name: str,
    cases: Sequence[FieldExample],
    peers: Sequence[FieldScope],
    data: frozenset[str],
    limit: float = math.inf,
) -> LearnedField | None:
    """`peers` are unlabelled records, which a good selector reads too; `data` is every example value."""
    return _Search(name, cases, peers, data, limit).run()


class _Search:
    def __init__(
        self,
        name: str,
        cases: Sequence[FieldExample],
        peers: Sequence[FieldScope],
        data: frozenset[str],
        limit: float,
    ) -> None:
        self._name, self._peers, self._limit = name, peers, limit
        self._cases = sorted(cases, key=lambda case: case.value is None)
        self._given = [case for case in cases if case.value]
        self._forms = [forms_of(case.value, case.scope.index.page) for case in self._cases]
        self._in_record = isinstance(cases[0].scope.context, Element)
        self._profile = ValueProfile(case.value for case in cases)
        self._wording = Wording(words_of(name), data, len({case.value for case in self._given}) > 1)
        self._patterns: dict[tuple[Reading, ...], list[ValuePattern]] = {}
        self._best: LearnedField | None = None

    def run(self) -> LearnedField | None:
        # A selector that fits all examples fits the first, so the first is enough to suggest it.
        for case in self._given[:2]:
            sightings = _likeliest(case)
            # The likeliest place often leaves the others no chance.
            self._try_all(self._paths(case, sightings[:1]))
            self._try_all(self._paths(case, sightings[1:]))
            if self._best and self._best.cost < 2 * _UNION_COST:
                return self._best
        if len(self._given) > 1 and self._bound > _UNION_COST:
            self._try_unions()
        return self._best

    @property
    def _bound(self) -> float:
        return self._best.cost if self._best else self._limit

    def _try_all(self, paths: list[Path]) -> None:
        """Cheapest first. What a path costs as written is the least that it can cost in the end."""
        for path in paths:
            if path.cost >= self._bound:
                break
            self._try(path.query(self._in_record), path)

    def _paths(self, case: FieldExample, sightings: Sequence[Occurrence]) -> list[Path]:
        best: dict[Query, Path] = {}
        for sighting in sightings:
            for target, extra in _targets(sighting, case.scope):
                if extra >= self._bound:
                    continue
                vagueness = _vagueness(target, case.scope)
                for path in self._paths_to(target, sighting, case.scope):
                    path = path.to_attribute(sighting.attribute) if sighting.attribute else path
                    cost = path.cost + extra + (0.0 if path.is_named else vagueness)
                    query = path.query(self._in_record)
                    if query not in best or cost < best[query].cost:
                        best[query] = path._replace(cost=cost)
        ranked = sorted(best.values(), key=lambda path: path.cost)
        # The dearest are the most exact, and the last resort.
        return ranked[:_TRIES] + ranked[_TRIES:][-_TRIES // 6 :]

    def _paths_to(self, target: Element | Text, sighting: Occurrence, scope: FieldScope) -> Iterator[Path]:
        index, context, hints = scope.index, scope.context, self._wording.hints
        if holds(context, target):
            yield from inside(target, context, hints)
            yield from labelled(target, sighting, context, index, self._wording)
            return
        assert isinstance(context, Element)
        is_after = index.extents[target].order > index.extents[context].order
        siblings = fork(context, target)
        if siblings is None:
            yield from above(element_of(target), hints)
            return
        end = siblings[1]
        ways_down = tails(target, end, hints)
        if end != target:
            ways_down += cheapest(labelled(target, sighting, end, index, self._wording), 4)
        for hop in beside(context, *siblings, is_after, hints):
            yield from map(hop.joined, ways_down)
        yield from nearest(element_of(target), is_after, hints)

    def _try(self, query: Query, path: Path) -> None:
        selector = compiled(query, self._in_record)
        texts = self._texts(selector) if selector else None
        if selector is None or texts is None:
            return
        if all(text.squashed in forms for text, forms in zip(texts, self._forms, strict=True)):
            options = [ValuePattern("", 0.0)]
        else:
            options = self._patterns_for(texts, self._bound - path.cost)
        if not options or path.cost + options[0].cost >= self._bound:
            return
        ambiguity = self._ambiguity(selector, self._given[:3])
        if path.cost + options[0].cost + ambiguity >= self._bound:
            return
        unlabelled = self._read_peers(selector)
        for regex, cost in options:
            cost += path.cost + ambiguity + self._misfit(unlabelled, regex)
            if cost < self._bound:
                text = FieldText(self._name, query, regex or None)
                self._best = LearnedField(
                    text, selector, self._profile, cost, path.is_positional or ambiguity > 0
                )

    def _texts(self, selector: Selector) -> tuple[Reading, ...] | None:
        """What it gives in each case. None as soon as one lacks its value."""
        texts = []
        for (scope, value, rival), forms in zip(self._cases, self._forms, strict=True):
            match = _first(selector, scope)
            text = scope.index.read(match)
            if value and not any(form in text.squashed for form in forms):
                return None
            if rival is not None and _overlaps(match, rival):
                return None
            texts.append(text)
        return tuple(texts)

    def _patterns_for(self, texts: tuple[Reading, ...], limit: float) -> list[ValuePattern]:
        if texts not in self._patterns:
            pairs = [(text.text, case.value) for text, case in zip(texts, self._cases, strict=True)]
            if least_cost(pairs) >= limit:
                return []
            self._patterns[texts] = patterns(pairs, self._wording)
        return self._patterns[texts]

    def _ambiguity(self, selector: Selector, cases: Sequence[FieldExample]) -> float:
        """Being the first of several matches is a kind of position, and worse if they are unrelated."""
        total = 0.0
        for scope, *_ in cases:
            matches = selector.all(scope.context, scope.index.page)[:30]
            if len(matches) > 1:
                nodes = [node for node in map(_node, matches) if node is not None]
                places = len(set(map(scope.index.lineage, nodes)))
                are_equal = len({_text(match, scope) for match in matches[:4]}) == 1
                total += (
                    0.2 if are_equal else 0.9 + 0.8 * math.log(places or 1) + 0.1 * math.log(len(matches))
                )
        return total / len(cases) * (0.6 if self._in_record else 1.0)

    def _read_peers(self, selector: Selector) -> list[tuple[str | None, float]]:
        """Each peer's text, and how oddly it was found: in another record, or with more to it than usual."""
        if not self._peers:
            return []
        usual = [_Finding.of(selector, case.scope) for case in self._given]
        may_share = any(finding.is_taken for finding in usual)
        most_matches, most_texts = max(f.matches for f in usual), max(f.texts for f in usual)
        return [
            (
                finding.text,
                2.0 * (finding.is_taken and not may_share)
                + 0.1 * (finding.matches > most_matches == 1)
                + 0.05 * (finding.texts > most_texts == 1),
            )
            for finding in (_Finding.of(selector, scope) for scope in self._peers)
        ]

    def _misfit(self, unlabelled: list[tuple[str | None, float]], regex: str) -> float:
        total = 0.0
        for text, oddness in unlabelled:
            value = apply(regex, text) if regex else text
            if value is None:
                total += 0.7 if self._profile.is_required else 0.1
            else:
                total += oddness + self._profile.oddness(value)
        # Even one in many is a real fault, so the first few weigh most.
        return _PEERS_COST * math.sqrt(total / len(unlabelled)) if unlabelled else 0.0

    def _try_unions(self) -> None:
        """For examples from several templates: one selector for each, joined as alternatives."""
        # Each arm answers to fewer examples, which then cannot tell a label from data.
        self._wording = replace(self._wording, is_confirmed=False)
        arms: dict[frozenset[int], list[Path]] = {}
        for number, case in enumerate(self._cases):
            if case.value and not any(number in covered for covered in arms):
                for path, covered in self._arms(case, number):
                    arms.setdefault(covered, []).append(path)
        wanted = set(range(len(self._given)))
        for size in (2, 3, 4):
            for groups in itertools.islice(itertools.combinations(arms, size), _TRIES):
                if wanted <= frozenset().union(*groups):
                    for paths in itertools.islice(
                        itertools.product(*(arms[g] for g in groups)), (2 * _ARMS) ** 2
                    ):
                        cost = sum(path.cost for path in paths) / size + _UNION_COST * (size - 1)
                        if cost < self._bound:
                            self._try(self._union(paths), Path(None, "", cost))

    def _arms(self, case: FieldExample, number: int) -> list[tuple[Path, frozenset[int]]]:
        """Paths that hold this case's value, with the cases that they serve. One that strays into others is dearer."""
        clean: list[tuple[Path, frozenset[int]]] = []
        stray: list[tuple[Path, frozenset[int]]] = []
        for path in self._paths(case, _likeliest(case)):
            if len(clean) >= 2 * _ARMS:
                break
            selector = compiled(path.query(self._in_record), self._in_record)
            if selector is None or not self._has_value(selector, number):
                continue
            covered = frozenset(n for n in range(len(self._given)) if self._has_value(selector, n))
            others = (other.scope for n, other in enumerate(self._cases) if n not in covered)
            is_stray = any(_first(selector, scope) is not None for scope in others)
            if len(group := stray if is_stray else clean) < 2 * _ARMS:
                cost = path.cost + self._ambiguity(selector, [case]) + 1.5 * is_stray
                group.append((path._replace(cost=cost), covered))
        return [arm for group in (clean, stray) for arm in sorted(group, key=lambda arm: arm[0].cost)[:_ARMS]]

    def _has_value(self, selector: Selector, number: int) -> bool:
        scope = self._cases[number].scope
        match = _first(selector, scope)
        text = scope.index.read(match).squashed
        # Alternatives that reach into other records could be made to fit any mistake in the examples.
        return not _is_taken(match, scope) and any(
            form in text and len(text) < 2 * len(form) + 60 for form in self._forms[number]
        )

    def _union(self, paths: Sequence[Path]) -> Query:
        if all(path.css for path in paths):
            return Query("CSS", ", ".join(path.css or "" for path in paths))
        return Query("XPath", " | ".join(path.xpath_query(self._in_record).source for path in paths))


class _Finding(NamedTuple):
    """What a selector finds in one record."""

    text: str | None
    is_taken: bool
    matches: int
    # How many text nodes the first match's element has.
    texts: int

    @classmethod
    def of(cls, selector: Selector, scope: FieldScope) -> _Finding:
        matches = selector.all(scope.context, scope.index.page)
        first = next(iter(matches), None)
        node = _node(first)
        texts = (
            scope.index.texts_between(*scope.index.extents[node][:2])
            if node is not None and node in scope.index.extents
            else 0
        )
        return cls(_text(first, scope), _is_taken(first, scope), len(matches), texts)


def _likeliest(case: FieldExample) -> list[Occurrence]:
    """Those in the record; if it has no whole one, also the nearest on either side of it."""
    index, context = case.scope.index, case.scope.context
    extent = index.extents[context]
    found = index.sightings(case.value or "")
    near = [s for s in found if extent.start <= s.start <= extent.end and holds(context, s.node)]
    near = sorted(sorted(near, key=lambda s: s.cost)[: 5 * _SIGHTINGS], key=index.doubt)[:_SIGHTINGS]
    if isinstance(context, Element) and not any(sighting.is_whole for sighting in near):
        others = [s for s in found if s not in near]
        for side in (
            [s for s in others if s.start >= extent.end],
            [s for s in others if s.start < extent.end],
        ):
            near += sorted(
                side, key=lambda s: s.cost + math.log1p(index.texts_between(extent.start, s.start))
            )[:2]
    return near


def _vagueness(target: Element | Text, scope: FieldScope) -> float:
    """What it costs to reach a node by bare tags. On a whole page such a path is right only by luck."""
    if not isinstance(scope.context, Element):
        return 2.0
    element = element_of(target)
    return 0.8 * (element != scope.context and element.tag in ("div", "span", "p", "dd"))


def _targets(sighting: Occurrence, scope: FieldScope) -> Iterator[tuple[Element | Text, float]]:
    """The nodes to read a sighted value from, each with what the choice costs."""
    index = scope.index
    doubt = index.doubt(sighting)
    if sighting.attribute:
        yield sighting.node, doubt
        return
    if isinstance(sighting.node, Text):
        yield sighting.node, doubt
    sizes = [(sighting.start, sighting.end)]
    for element in elements_up(sighting.node)[:8]:
        size = index.extents[element][:2]
        if size not in sizes:
            sizes.append(size)
        if len(sizes) > 3 or (holds(element, scope.context) and element != scope.context):
            break
        excess = 0.5 * (len(sizes) - 1) if sighting.is_whole else 0.2 * (len(sizes) - 2)
        if element.tag != "a" or isinstance(scope.context, Element):
            yield element, doubt + excess
        elif element.matches(_LINK_IN_A_HEADING):
            # A heading is there on every page, and is a link only on some.
            yield element, doubt + excess + 0.6
        else:
            yield element, doubt + excess
            # What holds one link here often holds several elsewhere, and the value is the link's.
            doubt += 0.6


def _first(selector: Selector, scope: FieldScope) -> Match | None:
    try:
        return selector.first(scope.context, scope.index.page)
    except PageError:
        return None


def _text(match: Match | None, scope: FieldScope) -> str | None:
    return scope.index.read(match).text


def _node(match: Match | None) -> Node | None:
    return match.element if isinstance(match, Piece) else match if isinstance(match, Node) else None


def _overlaps(match: Match | None, other: Node) -> bool:
    node = _node(match)
    return node is not None and (holds(node, other) or holds(other, node))


def _is_taken(match: Match | None, scope: FieldScope) -> bool:
    """Whether a match lies in or beyond a neighbouring record. A heading over a group is everyone's."""
    node = _node(match)
    if node is None or node not in scope.index.extents or fork(scope.context, node) is None:
        return False
    before, after = scope.bounds
    if scope.index.order(node) <= before:
        return not any(element.tag in HEADINGS for element in elements_up(node)[:3])
    return scope.index.order(node) >= after
