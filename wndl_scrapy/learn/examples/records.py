"""The `<Records>` selector: it takes the examples and what is like them, and leaves the rest."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_model import FieldScope, LearnedField, compiled
from wndl_scrapy.learn.examples.record_similarity import ExampleSimilarity
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up, first_element, holds
from wndl_scrapy.learn.selectors.paths import Path, inside
from wndl_scrapy.learn.selectors.steps import is_heading_row, steps, tag_step
from wndl_scrapy.web.dom import Element

# The tags that HTML has for a record.
_RECORD_TAGS = frozenset({"li", "tr", "article", "dt", "item", "entry"})
# A step of an XPath that narrows it down, as the tags that every page has do not.
_TELLING_STEP = re.compile(r"/(?!/|html\b|body\b|tbody\b)")

_SELECTORS_TRIED = 300
_MOST_CONDITIONS = 2
_SELECTORS_REFINED = 3
_GROUP_SAMPLE = 12
_FALSE_MATCH_SAMPLE = 120
_MOST_FITTING_VALUES = 3
# How many parts, and how many steps for each, suggest a condition.
_RECORD_PARTS = 20
_PART_STEPS = 4
_SIBLING_STEPS = 3
_FALSE_MATCHES = 4
_FALSE_MATCH_STEPS = 5
_FALSE_MATCH_PARTS = 6


class LearnedRecords(NamedTuple):
    query: Query
    cost: float
    # About how many true records it finds on the example pages.
    found: float
    # Whether its elements only stand between the records, as `<br>` does.
    are_separators: bool


class _Option(NamedTuple):
    """A CSS selector, or a condition to append to one."""

    cost: float
    css: str


class _GroupWorth(NamedTuple):
    """About how many records and false matches there are among elements that no option tells apart."""

    member: Element
    records: float
    false_matches: float


def learn_records(similarity: ExampleSimilarity, fields: Sequence[LearnedField]) -> LearnedRecords | None:
    return _RecordsSearch(similarity, fields).run()


class _RecordsSearch:
    def __init__(self, similarity: ExampleSimilarity, fields: Sequence[LearnedField]) -> None:
        self._similarity, self._fields = similarity, fields
        self._examples = similarity.elements
        self._worths: dict[Element, float] = dict.fromkeys(self._examples, 1.0)
        # Of the selectors that match the same elements, only the cheapest matters.
        self._options: dict[frozenset[Element], _Option] = {}

    def run(self) -> LearnedRecords | None:
        discount = weights.RECORD_TAG_DISCOUNT if self._examples[0].tag in _RECORD_TAGS else 0.0
        for cost, css in islice(filter(self._fits, self._plain_options()), _SELECTORS_TRIED):
            self._add(_Option(cost - discount, css))
        if not self._options:
            return None
        for _ in range(_MOST_CONDITIONS):
            for learned, elements in self._ranked()[:_SELECTORS_REFINED]:
                self._refine(learned.query.source, elements)
        best, _ = self._ranked()[0]
        return best

    def _refine(self, css: str, elements: frozenset[Element]) -> None:
        """Adds the options that this selector gives with one more condition."""
        cost = self._options[elements].cost
        for condition in self._conditions(elements):
            option = _Option(cost + condition.cost, css + condition.css)
            if self._fits(option):
                self._add(option)

    def _plain_options(self) -> list[_Option]:
        tags = sorted({css_name(element.tag) for element in self._examples})
        if len(tags) > 1:
            return list(_mixed_tag_options(self._examples[0], tags))
        document = self._similarity.examples[0].index.page.document
        paths = inside(self._examples[0], document, frozenset())
        return sorted({_Option(_path_cost(path), path.css) for path in paths if path.css})

    def _fits(self, option: _Option) -> bool:
        try:
            return all(element.matches(option.css) for element in self._examples)
        except ValueError:
            return False

    def _add(self, option: _Option) -> None:
        matches = [index.page.document.select(option.css) for index in self._similarity.indexes]
        elements = frozenset(chain(*matches))
        is_cheapest = elements not in self._options or option < self._options[elements]
        if is_cheapest and compiled(Query("CSS", option.css), False):
            self._options[elements] = option

    def _ranked(self) -> list[tuple[LearnedRecords, frozenset[Element]]]:
        """The options, best first, each charged for the records that it misses and for its false matches."""
        groups = list(map(self._group_worth, self._groups()))
        attainable = sum(group.records for group in groups)
        are_empty = not any(element.text.strip() for element in self._examples)
        ranked = []
        for elements, (cost, css) in self._options.items():
            found = sum(group.records - group.false_matches for group in groups if group.member in elements)
            error = weights.PER_LOG_WRONG_RECORDS * math.log1p(max(0.0, attainable - found))
            ranked.append((LearnedRecords(Query("CSS", css), cost + error, found, are_empty), elements))
        return sorted(ranked, key=lambda pair: (pair[0].cost, pair[0].query.source))

    def _groups(self) -> list[frozenset[Element]]:
        """All matched elements, in groups that each option takes whole or leaves whole."""
        groups = [frozenset[Element]().union(*self._options)]
        for elements in self._options:
            parts = []
            for group in groups:
                parts += [group & elements, group - elements]
            groups = list(filter(None, parts))
        return groups

    def _group_worth(self, group: frozenset[Element]) -> _GroupWorth:
        worths = [self._worth(index, element) for index, element in self._sample(group, _GROUP_SAMPLE)]
        scale = len(group) / (len(worths) or 1)
        records = scale * sum(worth for worth in worths if worth > 0)
        false_matches = -scale * sum(worth for worth in worths if worth < 0)
        return _GroupWorth(next(iter(group)), records, false_matches)

    def _sample(self, elements: frozenset[Element], count: int) -> list[tuple[PageIndex, Element]]:
        ordered = []
        for index in self._similarity.indexes:
            on_page = [element for element in elements if element in index.extents]
            ordered += [(index, element) for element in sorted(on_page, key=index.order)]
        return spread(ordered, count)

    def _worth(self, index: PageIndex, element: Element) -> float:
        """From 1 for a record to -1 for something else."""
        if element not in self._worths:
            self._worths[element] = max(-1.0, min(1.0, self._estimate_worth(index, element)))
        return self._worths[element]

    def _estimate_worth(self, index: PageIndex, element: Element) -> float:
        oddnesses, required = [], []
        for field in self._fields:
            value = field.read(FieldScope(index, element))
            if value:
                oddnesses.append(field.profile.oddness(value))
            if field.profile.is_required:
                required.append(value)
        if not oddnesses:
            return weights.BLANK_WORTH
        if self._repeats_a_record(index, element):
            return -1.0
        missing = weights.MISSING_VALUES * required.count(None) / (len(required) or 1)
        worth = weights.WORTH_SCALE * (self._similarity.of(index, element) + _fit(oddnesses) - missing)
        is_card = not any(oddnesses) and self._similarity.is_a_card_of_the_list(index, element)
        return max(worth, weights.LEAST_WORTH_OF_A_CARD) if is_card else worth

    def _repeats_a_record(self, index: PageIndex, element: Element) -> bool:
        """Whether it is a wrapper or a part of a record, and would give that record's value again."""
        for field in self._fields:
            node = field.node(FieldScope(index, element))
            if node is not None:
                records = (each for each in elements_up(node) if self._is_likelier(index, each, element))
                return any(field.node(FieldScope(index, record)) == node for record in records)
        return False

    def _is_likelier(self, index: PageIndex, one: Element, other: Element) -> bool:
        """The box around a card that is set apart lies where the examples do, but the card is more like them."""
        similarity = self._similarity
        if similarity.is_in_place(other):
            is_inside = one != other and one.tag == other.tag and holds(other, one)
            return is_inside and similarity.of(index, one) > max(0.0, similarity.of(index, other))
        return similarity.is_in_place(one) and similarity.of(index, one) >= similarity.of(index, other)

    def _conditions(self, elements: frozenset[Element]) -> Iterator[_Option]:
        """Conditions that might keep out the false matches among some elements, such as a table's heading."""
        sample = self._sample(elements, _FALSE_MATCH_SAMPLE)
        false_matches = [
            element for index, element in sample if self._worth(index, element) < weights.BLANK_WORTH
        ]
        if not false_matches:
            return
        record = self._examples[0]
        if all(is_heading_row(element, record) for element in false_matches):
            yield _Option(weights.NOT_HEADING_ROW, ":not(:first-child)")
        yield from _conditions_for(record)
        for element in spread(false_matches, _FALSE_MATCHES):
            yield from _conditions_against(element)
        for css, cost in weights.POSITION_CONDITIONS.items():
            yield _Option(cost, css)


def _fit(oddnesses: list[float]) -> float:
    """How well an element's values fit their fields."""
    further_fitting = min(_MOST_FITTING_VALUES, max(0, oddnesses.count(0) - 1))
    oddness = max(oddnesses) + sum(oddnesses) / len(oddnesses)
    return weights.PER_FITTING_VALUE * further_fitting - weights.ODD_VALUES * oddness


def _mixed_tag_options(record: Element, tags: list[str]) -> Iterator[_Option]:
    """For example records that differ in their tags."""
    any_tag = f":is({', '.join(tags)})"
    for step in steps(record):
        yield _Option(step.cost + weights.MIXED_TAGS, step.css.removeprefix(css_name(record.tag)) or any_tag)
    if isinstance(record.parent, Element):
        for step in steps(record.parent):
            yield _Option(step.cost + weights.MIXED_TAGS, f"{step.css} > {any_tag}")


def _conditions_for(record: Element) -> Iterator[_Option]:
    """Conditions that a record meets."""
    share = weights.CONDITION_STEP_SHARE
    for part in islice(record.iter_elements(), _RECORD_PARTS):
        if part == record:
            continue
        combinator = "> " if part.parent == record else ""
        for step in steps(part)[:_PART_STEPS]:
            yield _Option(weights.HAS_PART + share * step.cost, f":has({combinator}{step.css})")
    child_count = sum(isinstance(child, Element) for child in record.children)
    if child_count > 1:
        yield _Option(weights.HAS_CHILD_COUNT, f":has(> :nth-child({child_count}))")
    if following := first_element(record.next_siblings):
        for step in steps(following)[:_SIBLING_STEPS]:
            yield _Option(weights.HAS_NEXT_SIBLING + share * step.cost, f":has(+ {step.css})")


def _conditions_against(false_match: Element) -> Iterator[_Option]:
    """Conditions that a false match fails."""
    for step in steps(false_match)[:_FALSE_MATCH_STEPS]:
        if test := step.css.removeprefix(tag_step(false_match).css):
            yield _Option(weights.NOT_NAMED + weights.CONDITION_STEP_SHARE * step.cost, f":not({test})")
    for part in islice(false_match.iter_elements(), _FALSE_MATCH_PARTS):
        is_telling = part.tag in ("th", false_match.tag)
        cost = weights.HAS_NO_HEADING_OR_NESTED_RECORD if is_telling else weights.HAS_NO_TAG
        yield _Option(cost, f":not(:has({tag_step(part).css}))")


def _path_cost(path: Path) -> float:
    cost = path.cost
    if not path.is_named:
        discount = weights.PER_LEVEL_DISCOUNT * len(_TELLING_STEP.findall(path.xpath))
        cost += max(weights.LEAST_FOR_UNNAMED_RECORDS, weights.UNNAMED_RECORDS - discount)
    return cost + weights.POSITIONAL_RECORDS if path.is_positional else cost
