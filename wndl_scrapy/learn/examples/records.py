"""The `<Records>` selector: it takes the examples and what is like them, and leaves the rest."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.css import css_name
from wndl_scrapy.learn.examples.fields import FieldScope, LearnedField, compiled
from wndl_scrapy.learn.examples.record_similarity import Resemblance
from wndl_scrapy.learn.rule_text import Query
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up
from wndl_scrapy.learn.selectors.paths import Path, inside
from wndl_scrapy.learn.selectors.steps import is_heading_row, steps, tag_step
from wndl_scrapy.web.dom import Element

# The tags that HTML has for a record.
_ITEMS = frozenset({"li", "tr", "article", "dt", "item", "entry"})
_TRIES = 300
_SAMPLE = 12
_PARTS = 20
_ERROR_COST = 4.0
# An element that gives no values is no record here, but one like it may give some on another page.
_BLANK_WORTH = -0.1


class LearnedRecords(NamedTuple):
    query: Query
    cost: float
    # About how many true records it finds on the example pages.
    found: float
    # Whether its elements only stand between the records, as `<br>` does.
    are_separators: bool


def learn_records(resemblance: Resemblance, fields: Sequence[LearnedField]) -> LearnedRecords | None:
    return _Search(resemblance, fields).run()


class _Search:
    def __init__(self, resemblance: Resemblance, fields: Sequence[LearnedField]) -> None:
        self._resemblance, self._fields = resemblance, fields
        self._examples = resemblance.elements
        self._worths: dict[Element, float] = dict.fromkeys(self._examples, 1.0)
        # Of the selectors that match the same elements, only the cheapest matters.
        self._options: dict[frozenset[Element], tuple[float, str]] = {}

    def run(self) -> LearnedRecords | None:
        for source, cost in itertools.islice(filter(self._fits, self._plain()), _TRIES):
            self._offer(source, cost - 0.7 * (self._examples[0].tag in _ITEMS))
        if not self._options:
            return None
        for _ in range(2):
            for learned, elements in self._ranked()[:3]:
                base = self._options[elements][0]
                qualified = [
                    (learned.query.source + q, base + cost) for q, cost in self._qualifiers(elements)
                ]
                for source, cost in filter(self._fits, qualified):
                    self._offer(source, cost)
        return self._ranked()[0][0]

    def _plain(self) -> list[tuple[str, float]]:
        first = self._examples[0]
        tags = sorted({css_name(element.tag) for element in self._examples})
        if len(tags) > 1:
            either = f":is({', '.join(tags)})"
            found = [
                (step.css.removeprefix(css_name(first.tag)) or either, step.cost) for step in steps(first)
            ]
            found += [
                (f"{s.css} > {either}", s.cost) for parent in elements_up(first)[1:2] for s in steps(parent)
            ]
            return [(source, cost + 3) for source, cost in found]
        paths = inside(first, self._resemblance.examples[0].index.page.document, frozenset())
        return sorted({(path.css, _cost(path)) for path in paths if path.css}, key=lambda pair: pair[::-1])

    def _fits(self, option: tuple[str, float]) -> bool:
        try:
            return all(element.matches(option[0]) for element in self._examples)
        except ValueError:
            return False

    def _offer(self, source: str, cost: float) -> None:
        pages = (index.page.document.select(source) for index in self._resemblance.indexes)
        elements = frozenset(itertools.chain(*pages))
        if (cost, source) < self._options.get(elements, (math.inf, "")) and compiled(
            Query("CSS", source), False
        ):
            self._options[elements] = (cost, source)

    def _ranked(self) -> list[tuple[LearnedRecords, frozenset[Element]]]:
        """Each option, charged for the records that it misses and for what else it takes."""
        groups = [frozenset[Element]().union(*self._options)]
        for elements in self._options:
            groups = [part for group in groups for part in (group & elements, group - elements) if part]
        worths = [(next(iter(group)), self._worth_of_all(group)) for group in groups]
        attainable = sum(gain for _, (gain, _) in worths)
        are_empty = not any(element.text.strip() for element in self._examples)
        ranked = []
        for elements, (cost, source) in self._options.items():
            count = sum(gain - loss for member, (gain, loss) in worths if member in elements)
            error = _ERROR_COST * math.log1p(max(0.0, attainable - count))
            ranked.append((LearnedRecords(Query("CSS", source), cost + error, count, are_empty), elements))
        return sorted(ranked, key=lambda pair: (pair[0].cost, pair[0].query.source))

    def _worth_of_all(self, group: frozenset[Element]) -> tuple[float, float]:
        """The records among them, and the strangers. No option tells them apart, so a sample speaks for all."""
        worths = [self._worth(*pair) for pair in self._sample(group, _SAMPLE)]
        scale = len(group) / (len(worths) or 1)
        return scale * sum(w for w in worths if w > 0), -scale * sum(w for w in worths if w < 0)

    def _sample(self, elements: frozenset[Element], count: int) -> list[tuple[PageIndex, Element]]:
        ordered = [
            (index, element)
            for index in self._resemblance.indexes
            for element in sorted(filter(index.extents.__contains__, elements), key=index.order)
        ]
        return spread(ordered, count)

    def _worth(self, index: PageIndex, element: Element) -> float:
        """From 1 for a record to -1 for something else."""
        if element not in self._worths:
            values = [(field.profile, field.read(FieldScope(index, element))) for field in self._fields]
            odd = [profile.oddness(value) for profile, value in values if value]
            required = [value for profile, value in values if profile.is_required]
            worth = _BLANK_WORTH
            if odd and self._repeats_a_record(index, element):
                worth = -1.0
            elif odd:
                # One fitting value may be chance, but several together are hardly that.
                fit = 0.35 * min(3, max(0, odd.count(0) - 1)) - 0.5 * (max(odd) + sum(odd) / len(odd))
                missing = 1.2 * required.count(None) / (len(required) or 1)
                worth = 2 * (self._resemblance.of(index, element) + fit - missing)
            self._worths[element] = max(-1.0, min(1.0, worth))
        return self._worths[element]

    def _repeats_a_record(self, index: PageIndex, element: Element) -> bool:
        """Whether it is a wrapper or a part of a record, and would give that record's value again."""
        if self._resemblance.is_in_place(element):
            return False
        for field in self._fields:
            if (node := field.node(FieldScope(index, element))) is not None:
                records = filter(self._resemblance.is_in_place, elements_up(node))
                return any(field.node(FieldScope(index, record)) == node for record in records)
        return False

    def _qualifiers(self, elements: frozenset[Element]) -> Iterator[tuple[str, float]]:
        """Conditions that might keep out the strangers, such as a table's heading."""
        sample = self._sample(elements, 10 * _SAMPLE)
        strangers = [element for index, element in sample if self._worth(index, element) < _BLANK_WORTH]
        if not strangers:
            return
        model = self._examples[0]
        if all(is_heading_row(stranger, model) for stranger in strangers):
            yield ":not(:first-child)", 0.7
        for part in itertools.islice(model.iter_elements(), _PARTS):
            if part != model:
                child = "> " if part.parent == model else ""
                yield from ((f":has({child}{step.css})", 0.6 + 0.5 * step.cost) for step in steps(part)[:4])
        if (cells := sum(isinstance(child, Element) for child in model.children)) > 1:
            yield f":has(> :nth-child({cells}))", 1.4
        if after := next((node for node in model.next_siblings if isinstance(node, Element)), None):
            yield from ((f":has(+ {step.css})", 1.0 + 0.5 * step.cost) for step in steps(after)[:3])
        for stranger in spread(strangers, 4):
            for step in steps(stranger)[:5]:
                if mark := step.css.removeprefix(tag_step(stranger).css):
                    yield f":not({mark})", 1.0 + 0.5 * step.cost
            for part in itertools.islice(stranger.iter_elements(), 6):
                yield f":not(:has({tag_step(part).css}))", 1.0 if part.tag in ("th", stranger.tag) else 2.2
        yield from [(":not(:first-child)", 1.5), (":not(:last-child)", 1.8), (":first-child", 1.5)]
        yield from [(":nth-of-type(odd)", 3.0), (":nth-of-type(even)", 3.0)]


def _cost(path: Path) -> float:
    """Other pages hold other things, so a little more context is safer than the least that works here."""
    depth = len(re.findall(r"/(?!/|html\b|body\b|tbody\b)", path.xpath))
    vagueness = 0.0 if path.is_named else max(1.2, 2.4 - 0.5 * depth)
    return path.cost + vagueness + path.is_positional
