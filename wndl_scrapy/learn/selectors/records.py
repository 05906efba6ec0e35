"""The `<Records>` selector: it takes the examples and what is like them, and leaves the rest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from turbohtml import Element

from wndl_scrapy.learn.css import css_name, stable_classes, stable_id
from wndl_scrapy.learn.rule_text import Query
from wndl_scrapy.learn.selectors.fields import LearnedField, Scope, compiled
from wndl_scrapy.learn.selectors.likeness import ValueProfile, spread
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up, holds
from wndl_scrapy.learn.selectors.paths import inside
from wndl_scrapy.learn.selectors.steps import address_parts, steps, tag_step

_TRIES = 300
_SAMPLE = 12
_PEERS = 24
_PARTS = 60
_UNNAMED_COST = 1.0
_ERROR_COST = 4.0


class LearnedRecords(NamedTuple):
    query: Query
    cost: float
    # About how many true records it finds on the example pages.
    count: float


class _Traits(NamedTuple):
    """What an element is, apart from its values."""

    tags_above: tuple[str, ...]
    names_above: frozenset[str]
    own: frozenset[str]
    parts: frozenset[str]
    links: frozenset[str]


def _traits(element: Element) -> _Traits:
    above = elements_up(element)[1:]
    parts = list(itertools.islice(element.iter_elements(), _PARTS))
    looks = (
        f"{name}={element.attr(name)}"
        for name in ("align", "valign", "colspan", "width", "size")
        if name in element.attrs
    )
    return _Traits(
        tuple(ancestor.tag for ancestor in above),
        frozenset(
            name for ancestor in above for name in (stable_id(ancestor), *stable_classes(ancestor)) if name
        ),
        frozenset([element.tag, *stable_classes(element), *looks]),
        frozenset(
            f"{part.tag}.{name}" for part in parts if part != element for name in ("", *stable_classes(part))
        ),
        frozenset(part for link in (element, *parts) for part in address_parts(link)),
    )


class Resemblance:
    """Judges an unlabelled element by what all the example records have in common."""

    def __init__(self, examples: Sequence[Scope]) -> None:
        self.examples = examples
        self.elements = [scope.context for scope in examples if isinstance(scope.context, Element)]
        traits = list(map(_traits, self.elements))
        self._places = {each.tags_above for each in traits}
        self._names_above, self._own, self._parts, self._links = (
            frozenset.intersection(*sets) for sets in list(zip(*traits, strict=True))[1:]
        )

    def of_markup(self, element: Element) -> float:
        """1 for an element built and placed like the examples; below 0 for one that is likely no record."""
        traits = _traits(element)
        return (
            1.0
            - 0.9 * (traits.tags_above not in self._places)
            - 0.5 * (not self._names_above <= traits.names_above)
            - 0.8 * _lacking(self._own - {element.tag}, traits.own)
            - 0.9 * _lacking(self._parts, traits.parts)
            - (0.8 * _lacking(self._links, traits.links) - 0.3 if self._links else 0.0)
        )

    def peers(self, indexes: Sequence[PageIndex]) -> tuple[list[Scope], list[Scope]]:
        """The examples again and some unlabelled records, each with the bounds that its neighbours set."""
        bounds: dict[Element, tuple[float, float]] = {}
        found: list[Scope] = []
        known = set(self.elements)
        tags = ", ".join({tag_step(element).css for element in known})
        for index in indexes:
            elements = [e for e in index.page.document.select(tags) if e in index.extents]
            places = {index.lineage(e) for e in elements if e in known} or set(map(index.lineage, elements))
            elements = [e for e in elements if index.lineage(e) in places]
            chosen = {
                *spread(range(len(elements)), 3 * _PEERS),
                *(n for n, e in enumerate(elements) if e in known),
            }
            for n in sorted(chosen):
                if elements[n] in known or self.of_markup(elements[n]) > 0.5:
                    before = self._next_order(index, elements[max(0, n - 8) : n][::-1], -math.inf)
                    bounds[elements[n]] = (before, self._next_order(index, elements[n + 1 : n + 9], math.inf))
                    if elements[n] not in known:
                        found.append(Scope(index, elements[n], bounds[elements[n]]))
        examples = [
            scope._replace(bounds=bounds.get(element, scope.bounds))
            for scope, element in zip(self.examples, self.elements, strict=True)
        ]
        return examples, spread(found, _PEERS)

    def _next_order(self, index: PageIndex, elements: list[Element], default: float) -> float:
        return next((index.extents[e].order for e in elements if self.of_markup(e) > 0.5), default)


def _lacking(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted - found) / len(wanted) if wanted else 0.0


def learn_records(
    resemblance: Resemblance,
    indexes: Sequence[PageIndex],
    fields: Sequence[LearnedField],
    profiles: Mapping[str, ValueProfile],
) -> LearnedRecords | None:
    return _Search(resemblance, indexes, fields, profiles).run()


class _Search:
    def __init__(
        self,
        resemblance: Resemblance,
        indexes: Sequence[PageIndex],
        fields: Sequence[LearnedField],
        profiles: Mapping[str, ValueProfile],
    ) -> None:
        self._resemblance, self._indexes, self._fields, self._profiles = (
            resemblance,
            indexes,
            fields,
            profiles,
        )
        self._examples = resemblance.elements
        self._worths: dict[Element, float] = dict.fromkeys(self._examples, 1.0)
        # Of the selectors that match the same elements, only the cheapest matters.
        self._options: dict[frozenset[Element], tuple[float, str]] = {}

    def run(self) -> LearnedRecords | None:
        for source, cost in self._plain():
            self._offer(source, cost)
        if not self._options:
            return None
        for _ in range(2):
            ranked = self._ranked()
            for learned, elements in ranked[:3]:
                base = self._options[elements][0]
                for qualifier, cost in self._qualifiers(elements):
                    self._offer(learned.query.source + qualifier, base + cost)
        return self._ranked()[0][0]

    def _plain(self) -> Iterator[tuple[str, float]]:
        by_tag = {element.tag: element for element in reversed(self._examples)}
        if len(by_tag) > 1:
            first = self._examples[0]
            either = f":is({', '.join(sorted(map(css_name, by_tag)))})"
            for parent in elements_up(first)[1:2]:
                yield from ((f"{step.css} > {either}", step.cost + 3) for step in steps(parent))
            yield from ((step.css.removeprefix(first.tag) or either, step.cost + 3) for step in steps(first))
            return
        scope = self._resemblance.examples[0]
        paths = inside(self._examples[0], scope.index.page.document, frozenset())
        costs = {
            # Other pages hold other things, so a little more context is safer than the least that works here.
            path.css: path.cost
            + _UNNAMED_COST * (not path.is_named) * (2 if " " not in path.css else 1)
            + path.is_positional
            for path in paths
            if path.css
        }
        ranked = sorted(costs.items(), key=lambda pair: pair[1])
        fitting = (pair for pair in ranked if all(element.matches(pair[0]) for element in self._examples))
        yield from itertools.islice(fitting, _TRIES)

    def _offer(self, source: str, cost: float) -> None:
        if compiled(Query("CSS", source), False) is None:
            return
        if not all(element.matches(source) for element in self._examples):
            return
        elements = frozenset(
            itertools.chain(*(index.page.document.select(source) for index in self._indexes))
        )
        self._options[elements] = min((cost, source), self._options.get(elements, (math.inf, "")))

    def _ranked(self) -> list[tuple[LearnedRecords, frozenset[Element]]]:
        """Each option, charged for the records that it misses and for what else it takes."""
        groups = [frozenset().union(*self._options)]
        for elements in self._options:
            groups = [part for group in groups for part in (group & elements, group - elements) if part]
        worths = [(next(iter(group)), self._worth_of_all(group)) for group in groups]
        attainable = sum(max(0.0, worth) for _, worth in worths)
        ranked = []
        for elements, (cost, source) in self._options.items():
            count = sum(worth for member, worth in worths if member in elements)
            error = _ERROR_COST * math.log1p(max(0.0, attainable - count))
            ranked.append((LearnedRecords(Query("CSS", source), cost + error, count), elements))
        return sorted(ranked, key=lambda pair: (pair[0].cost, pair[0].query.source))

    def _worth_of_all(self, group: frozenset[Element]) -> float:
        """No option tells these apart, so a sample speaks for them all."""
        sample = self._sample(group, _SAMPLE)
        return len(group) * sum(map(self._worth, sample)) / len(sample)

    def _sample(self, elements: frozenset[Element], count: int) -> list[Element]:
        ordered = [
            e for index in self._indexes for e in sorted(elements & index.extents.keys(), key=index.order)
        ]
        return spread(ordered, count) or list(elements)[:1]

    def _worth(self, element: Element) -> float:
        """From 1 for a record to -1 for something else; 0 if it gives no values, and so no record."""
        if element not in self._worths:
            index = next(index for index in self._indexes if holds(index.page.document, element))
            values = {field.text.name: field.read(Scope(index, element)) for field in self._fields}
            required = [name for name in values if self._profiles[name].is_required]
            missing = sum(values[name] is None for name in required) / (len(required) or 1)
            odd = [self._profiles[name].oddness(value) for name, value in values.items() if value]
            worth = 0.0
            if odd:
                worth = (
                    self._resemblance.of_markup(element)
                    - 1.2 * missing
                    - 0.5 * (max(odd) + sum(odd) / len(odd))
                )
            self._worths[element] = max(-1.0, min(1.0, 2 * worth))
        return self._worths[element]

    def _qualifiers(self, elements: frozenset[Element]) -> Iterator[tuple[str, float]]:
        """Conditions that might keep out the strangers, such as a table's heading."""
        strangers = [element for element in self._sample(elements, 10 * _SAMPLE) if self._worth(element) < 0]
        if not strangers:
            return
        model = self._examples[0]
        for part in itertools.islice(model.iter_elements(), _PARTS // 3):
            if part != model:
                child = "> " if part.parent == model else ""
                for step in steps(part)[:4]:
                    yield f":has({child}{step.css})", 0.6 + 0.5 * step.cost
        cells = [child for child in model.children if isinstance(child, Element)]
        if len(cells) > 1:
            yield f":has(> :nth-child({len(cells)}))", 1.4
        for sibling in [
            node for node in itertools.islice(model.next_siblings, 4) if isinstance(node, Element)
        ][:1]:
            yield from ((f":has(+ {step.css})", 1.0 + 0.5 * step.cost) for step in steps(sibling)[:3])
        for stranger in spread(strangers, 4):
            for step in steps(stranger)[:5]:
                if mark := step.css.removeprefix(tag_step(stranger).css):
                    yield f":not({mark})", 0.6 + 0.5 * step.cost
            for part in itertools.islice(stranger.iter_elements(), 6):
                yield f":not(:has({tag_step(part).css}))", 1.0 if part.tag in ("th", stranger.tag) else 1.8
        yield ":not(:first-child)", 1.5
        yield ":not(:last-child)", 1.8
