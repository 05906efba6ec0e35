"""Conditions that may tell a list's records from the other elements that their selector matches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.field_paths import rests_on_a_value
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.selectors.steps import SelectorStep, is_heading_row, steps, tag_step
from wndl_scrapy.web.dom import Element, Node

# How much of a record and of the false matches is searched for conditions.
_RECORD_PARTS = 100
_DEEPEST_PATH = 5
_FALSE_MATCHES = 4
_FALSE_MATCH_PARTS = 8
_NEIGHBOURS = 2
# How many of an element's cheapest steps are tried: its own, a record's part's, and any other's.
_OWN_STEPS = 6
_PART_STEPS = 4
_OTHER_STEPS = 3

_STARTS_LINE = "not(preceding-sibling::node()[1][normalize-space()][self::text()])"
_HAS_TEXT_AFTER = "following-sibling::node()[1][normalize-space()]"


class RecordCondition(NamedTuple):
    # None if CSS cannot say it.
    css: str | None
    xpath: str
    cost: float

    def holds(self, element: Element) -> bool:
        return element.matches(self.css) if self.css else bool(element.xpath(f"self::*[{self.xpath}]"))


def conditions(
    anchors: Sequence[Part], false_matches: Sequence[Element], outline: Outline
) -> Iterator[RecordCondition]:
    """Guesses from one record and a few false matches. The caller tests them on all."""
    # The first record is often an odd one.
    model = anchors[1] if len(anchors) > 1 else anchors[0]
    if all(is_heading_row(element, model.element) for element in false_matches):
        yield _not_first(weights.NOT_HEADING_ROW_COST)
    yield from _by_contents(model, outline)
    for css, step in _own_marks(model.element):
        yield RecordCondition(css, f"self::{step.xpath}", _cost(weights.OWN_MARK_COST, step))
    yield from _by_neighbours(model.element)
    for element in spread(false_matches, _FALSE_MATCHES):
        yield from _unlike(element)
    yield _not_first(weights.NOT_FIRST_COST)
    yield RecordCondition(":not(:last-child)", "following-sibling::*[1]", weights.NOT_LAST_COST)
    yield from _every_nth(anchors)


def _cost(base: float, step: SelectorStep) -> float:
    return base + weights.STEP_SHARE * step.cost


def _not_first(cost: float) -> RecordCondition:
    return RecordCondition(":not(:first-child)", "preceding-sibling::*[1]", cost)


def _own_marks(element: Element) -> Iterator[tuple[str, SelectorStep]]:
    """The element's steps but the cheapest, each with its CSS as a condition, which has no tag."""
    tag = tag_step(element).css
    for step in steps(element)[1:_OWN_STEPS]:
        yield step.css.removeprefix(tag) or step.css, step


def _by_contents(record: Part, outline: Outline) -> Iterator[RecordCondition]:
    for part in outline.parts[record.start + 1 : min(record.end, record.start + _RECORD_PARTS)]:
        if part.tag != TEXT:
            yield from _has_element(record, part)
        elif part.is_label:
            yield RecordCondition(None, f"contains(., {xpath_string(part.text)})", weights.HAS_LABEL_COST)
    cell_count = sum(child.tag == "td" for child in record.children)
    if cell_count > 1:
        yield RecordCondition(
            f":has(> :nth-child({cell_count}))", f"*[{cell_count}]", weights.CELL_COUNT_COST
        )


def _has_element(record: Part, part: Part) -> Iterator[RecordCondition]:
    """That a record has such an element: anywhere in it, or at the same path."""
    surcharge = 0.0 if part.first_text else weights.TEXTLESS_PART_COST
    for step in steps(part.element)[:_PART_STEPS]:
        if rests_on_a_value(step.xpath, record.node.text):
            continue
        yield RecordCondition(
            f":has({step.css})", f".//{step.xpath}", _cost(weights.HAS_PART_COST, step) + surcharge
        )
    path = [tag_step(above.element) for above in part.lineage() if above.start > record.start]
    path.reverse()
    if len(path) <= _DEEPEST_PATH:
        css = " > ".join(step.css for step in path)
        xpath = "/".join(step.xpath for step in path)
        cost = weights.HAS_PATH_COST + weights.PATH_STEP_COST * len(path) + surcharge
        yield RecordCondition(f":has(> {css})", xpath, cost)


def _by_neighbours(record: Element) -> Iterator[RecordCondition]:
    for row, cost in _neighbour_rows(record.next_siblings):
        css = " + ".join(step.css for step in row)
        yield RecordCondition(f":has(+ {css})", _siblings_are("following", row), cost)
    for row, cost in _neighbour_rows(record.previous_siblings):
        css = " + ".join(step.css for step in reversed(row))
        yield RecordCondition(f":is({css} + *)", _siblings_are("preceding", row), cost)
    yield RecordCondition(None, _STARTS_LINE, weights.LINE_POSITION_COST)
    yield RecordCondition(None, _HAS_TEXT_AFTER, weights.LINE_POSITION_COST)


def _neighbour_rows(siblings: Iterable[Node]) -> Iterator[tuple[list[SelectorStep], float]]:
    """Steps for the nearest siblings, going outwards, with their cost. Only the last step may have a name."""
    nearer: list[SelectorStep] = []
    for sibling in islice((node for node in siblings if isinstance(node, Element)), _NEIGHBOURS):
        base = weights.NEIGHBOUR_COST + weights.NEIGHBOUR_DISTANCE_COST * (len(nearer) + 1)
        for step in steps(sibling)[:_OTHER_STEPS]:
            yield [*nearer, step], _cost(base, step)
        nearer.append(tag_step(sibling))


def _siblings_are(direction: str, row: Sequence[SelectorStep]) -> str:
    return " and ".join(f"{direction}-sibling::*[{n}][self::{step.xpath}]" for n, step in enumerate(row, 1))


def _unlike(false_match: Element) -> Iterator[RecordCondition]:
    """That an element lacks the false match's own marks, one of its parts, or its parent."""
    for css, step in _own_marks(false_match):
        yield RecordCondition(
            f":not({css})", f"not(self::{step.xpath})", _cost(weights.LACKS_MARK_COST, step)
        )
    for inner in islice(false_match.iter_elements(), _FALSE_MATCH_PARTS):
        if inner == false_match:
            continue
        for step in steps(inner)[:_OTHER_STEPS]:
            cost = weights.NOT_HEADING_ROW_COST if inner.tag == "th" else _cost(weights.LACKS_PART_COST, step)
            yield RecordCondition(f":not(:has({step.css}))", f"not(.//{step.xpath})", cost)
    if isinstance(false_match.parent, Element):
        for step in steps(false_match.parent)[:_OTHER_STEPS]:
            cost = _cost(weights.OTHER_PARENT_COST, step)
            yield RecordCondition(f":not({step.css} > *)", f"not(parent::{step.xpath})", cost)


def _every_nth(anchors: Sequence[Part]) -> Iterator[RecordCondition]:
    """That a record is, say, every third row, if the first three records are evenly spaced."""
    first = anchors[0]
    if not first.parent or len(anchors) < 3:
        return
    tags = [sibling.tag for sibling in first.parent.children]
    one, two, three = (tags[: anchor.index].count(first.tag) for anchor in anchors[:3])
    period = two - one
    if period > 1 and three - two == period:
        phase = one % period
        xpath = f"count(preceding-sibling::{tag_step(first.element).xpath}) mod {period} = {phase}"
        yield RecordCondition(f":nth-of-type({period}n+{phase + 1})", xpath, weights.EVERY_NTH_COST)
