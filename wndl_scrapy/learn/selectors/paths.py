"""The candidate selectors that lead from a page or a record to one node."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name, xpath_string
from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.selectors import weights
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up, first_element
from wndl_scrapy.learn.selectors.steps import SelectorStep, positions, rank, steps, tag_step
from wndl_scrapy.web.dom import Document, Element, Node, Text
from wndl_scrapy.web.text import BLOCKS

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "dt", "th", "legend", "caption"})
# Only so many of each are combined, which bounds the work for one node whatever the page.
_MOST_ANCHORS = 10
_MOST_STEPS = 4
_MOST_MINOR_STEPS = 3
_MOST_SIBLING_STEPS = 2
_MOST_TAILS = 10
_MOST_TEXT_PARENTS = 60
# How many levels above a node an ancestor or a sibling counts as near.
_NEAR_HEIGHT = 4
_SIBLING_HEIGHT = 3
_FARTHEST_SIBLING = 40
# Passing more matches than this is no riskier.
_HIGHEST_CHARGED_COUNT = 6


class Path(NamedTuple):
    """A selector in both languages. The XPath is written to follow another, so it begins with a slash."""

    # None if CSS cannot say it.
    css: str | None
    xpath: str
    cost: float
    is_named: bool = False
    is_positional: bool = False

    def then(self, combinator: str, step: SelectorStep, cost: float = 0.0) -> Path:
        """This path and one more step. `combinator` is CSS's: a space or `>`."""
        css = self.css
        if css is not None:
            css = f"{css} > {step.css}".lstrip() if combinator == ">" else f"{css} {step.css}".lstrip()
        return Path(
            css,
            f"{self.xpath}{'/' if combinator == '>' else '//'}{step.xpath}",
            self.cost + step.cost + cost,
            self.is_named or step.is_named,
            self.is_positional or step.is_positional,
        )

    def joined(self, tail: Path) -> Path:
        """This path and then another, in XPath alone."""
        is_named, is_positional = self.is_named or tail.is_named, self.is_positional or tail.is_positional
        return Path(None, self.xpath + tail.xpath, self.cost + tail.cost, is_named, is_positional)

    def to_attribute(self, name: str) -> Path:
        step = f"@{name}" if css_name(name) == name else f"@*[name()={xpath_string(name)}]"
        css = f"{self.css}::attr({name})" if self.css and css_name(name) == name else None
        return self._replace(css=css, xpath=f"{self.xpath}/{step}")

    def query(self, in_record: bool) -> Query:
        return Query("CSS", self.css) if self.css else self.xpath_query(in_record)

    def xpath_query(self, in_record: bool) -> Query:
        if not in_record:
            return Query("XPath", self.xpath)
        return Query("XPath", f".{self.xpath}" if self.xpath[1:2] in ("/", "") else self.xpath[1:])


HERE = Path("", "", 0.0)


class _Anchor(NamedTuple):
    """An ancestor that a path may start from."""

    # How many levels above the target it is.
    height: int
    path: Path


def inside(target: Element | Text, context: Node, hints: frozenset[str]) -> Iterator[Path]:
    """The paths to a node at or below the context."""
    if isinstance(target, Element):
        yield from _to_element(target, context, hints)
        return
    parents = cheapest(_to_element(element_of(target), context, hints), _MOST_TEXT_PARENTS)
    for tail in _own_texts(target):
        for path in parents:
            css = f"{path.css}::text" if path.css and tail.css else None
            yield path.joined(tail)._replace(css=css)


def cheapest(paths: Iterator[Path], count: int) -> list[Path]:
    """The cheapest paths, and also the costliest, which is the most exact and may be the only one that works."""
    ranked = sorted(paths, key=lambda path: path.cost)
    return ranked[:count] + ranked[count:][-1:]


def tails(target: Element | Text, context: Node, hints: frozenset[str]) -> list[Path]:
    """The few best paths onward from a node that another path has reached."""
    return [HERE] if target == context else cheapest(inside(target, context, hints), _MOST_TAILS)


def _to_element(target: Element, context: Node, hints: frozenset[str]) -> Iterator[Path]:
    chain = elements_up(target, context)
    if not chain:
        yield HERE
        return
    own_steps = steps(target, hints)[: 2 * _MOST_STEPS] + positions(target)
    for step in own_steps:
        yield HERE.then(" ", step)
    yield from _after_a_sibling(chain, hints)
    anchors = list(_anchors(chain, context, hints))
    yield from _from_anchors(anchors, chain, own_steps)
    yield from _through_an_ancestor(anchors, chain, own_steps, hints)
    yield _by_positions(chain, context)


def _anchors(chain: list[Element], context: Node, hints: frozenset[str]) -> Iterator[_Anchor]:
    """`chain` is the target and its ancestors. A far ancestor is used only if more than its tag describes it."""
    far_ancestors = 0
    for height, ancestor in enumerate(chain[1:], 1):
        found = steps(ancestor, hints)
        if height > _NEAR_HEIGHT:
            found = [step for step in found if _is_distinctive(step, ancestor)]
            far_ancestors += bool(found)
            if far_ancestors > _MOST_ANCHORS:
                break
        else:
            found = found[:_MOST_STEPS] + positions(ancestor)
        for step in found[: _MOST_STEPS + 2]:
            yield _Anchor(height, HERE.then(" ", step, weights.PER_ANCESTOR_HEIGHT * height))
    if isinstance(context, Element):
        yield _Anchor(len(chain), HERE)


def _is_distinctive(step: SelectorStep, element: Element) -> bool:
    return step.css != element.tag or step.is_named or step.css == "body"


def _narrows(anchor: Path) -> bool:
    """Whether "anywhere below this anchor" leaves out a part of the page."""
    return anchor.css not in ("", "body", "html")


def _from_anchors(
    anchors: list[_Anchor], chain: list[Element], own_steps: list[SelectorStep]
) -> Iterator[Path]:
    """Such as `#main h1`, and `#main > div > h1`."""
    by_tag = [tag_step(element)._replace(cost=weights.CHILD_TAG) for element in chain]
    by_position = list(map(_position_unless_first, chain, by_tag))
    plain_steps = list(dict.fromkeys([by_tag[0], by_position[0]]))
    for height, anchor in anchors:
        if _narrows(anchor):
            cost = weights.BELOW_PARENT if height == 1 else weights.BELOW_ANCESTOR
            for step in own_steps:
                yield anchor.then(" ", step, cost)
        routes = [tuple(by_tag[1:height]), tuple(by_position[1:height])]
        if height <= _NEAR_HEIGHT:
            yield from _child_by_child(anchor, routes, own_steps)
        elif anchor.is_named or anchor == HERE:
            yield from _child_by_child(anchor, routes, plain_steps)


def _position_unless_first(element: Element, by_tag: SelectorStep) -> SelectorStep:
    return positions(element)[0] if rank(element) > 1 else by_tag


def _child_by_child(
    anchor: Path, routes: list[tuple[SelectorStep, ...]], last_steps: list[SelectorStep]
) -> Iterator[Path]:
    """Each route has a step for every element between the anchor and the target, innermost first."""
    for route in dict.fromkeys(routes):
        path = anchor
        for step in reversed(route):
            path = path.then(">", step)
        for step in last_steps:
            yield path.then(">", step)


def _through_an_ancestor(
    anchors: list[_Anchor], chain: list[Element], own_steps: list[SelectorStep], hints: frozenset[str]
) -> Iterator[Path]:
    """Such as `#main .offer span`."""
    named = [anchor for anchor in anchors if anchor.path.is_named and _narrows(anchor.path)]
    named.sort(key=lambda anchor: anchor.path.cost)
    last_steps = own_steps[:_MOST_MINOR_STEPS] + own_steps[-1:]
    for height, anchor in named[:_MOST_STEPS]:
        for between in chain[1 : min(height, _NEAR_HEIGHT)]:
            for middle in steps(between, hints)[:_MOST_MINOR_STEPS] + positions(between):
                for step in last_steps:
                    yield anchor.then(" ", middle).then(" ", step, weights.BELOW_ANCESTOR)


def _by_positions(chain: list[Element], context: Node) -> Path:
    """The last resort, which gives the position of every element on the way."""
    path = HERE
    for element in reversed(chain):
        path = path.then(">", positions(element)[0])
    return path._replace(css=None) if isinstance(context, Document) else path


def _after_a_sibling(chain: list[Element], hints: frozenset[str]) -> Iterator[Path]:
    """Such as `#description + p`."""
    for height, element in enumerate(chain[:_SIBLING_HEIGHT]):
        before = first_element(element.previous_siblings)
        if before is None:
            continue
        tag = tag_step(element)
        for mark in steps(before, hints)[:_MOST_STEPS]:
            xpath = f"//{mark.xpath}/following-sibling::*[1][self::{tag.xpath}]"
            path = Path(f"{mark.css} + {tag.css}", xpath, mark.cost + weights.AFTER_SIBLING, mark.is_named)
            if height:
                for step in steps(chain[0], hints)[:_MOST_SIBLING_STEPS]:
                    yield path.then(" ", step)
            else:
                yield path


def _own_texts(target: Text) -> Iterator[Path]:
    """The paths from an element to one of its own texts."""
    earlier = list(target.previous_siblings)
    number = 1 + sum(isinstance(node, Text) and not node.data.isspace() for node in earlier)
    if number == 1:
        yield Path("::text", "/text()", weights.FIRST_TEXT)
        return
    cost = weights.LATER_POSITION + weights.PER_POSITION * number
    yield Path(None, f"/text()[normalize-space()][{_text_rank(earlier)}]", cost, is_positional=True)
    if not any(isinstance(node, Text) and node.data.strip() for node in target.next_siblings):
        yield Path(None, "/text()[normalize-space()][last()]", weights.LAST_TEXT, is_positional=True)
    if isinstance(earlier[0], Element):
        for step in steps(earlier[0])[:_MOST_SIBLING_STEPS] + positions(earlier[0]):
            xpath = f"/{step.xpath}/following-sibling::text()[1]"
            yield Path(None, xpath, step.cost + weights.AFTER_SIBLING, step.is_named, step.is_positional)


def _text_rank(passed: list[Node]) -> int:
    """The position of the text after these nodes, among those that are not blank.

    XPath's white space is narrower than Python's: a no-break space is text to it.
    """
    return 1 + sum(isinstance(node, Text) and bool(node.data.strip(" \t\r\n")) for node in passed)


def above(ancestor: Element, hints: frozenset[str]) -> Iterator[Path]:
    """The paths from a record to an element that holds it."""
    for step in steps(ancestor, hints)[:_MOST_STEPS]:
        yield Path(None, f"/ancestor::{step.xpath}[1]", step.cost + weights.TO_ANCESTOR, step.is_named)


def beside(record: Element, start: Node, end: Node, is_after: bool, hints: frozenset[str]) -> Iterator[Path]:
    """The paths from a record up to `start`, and on to its sibling `end`.

    That sibling is more of the record, or a heading over a group of records.
    """
    climb = len(elements_up(record, start))
    cost = weights.TO_SIBLING + weights.PER_LEVEL_CLIMBED * climb
    if not is_after:
        cost += weights.BACKWARDS
    up = Path(None, "/.." * climb, cost)
    return map(up.joined, hops(start, end, is_after, hints, is_guarded=not climb))


def nearest(target: Element, is_after: bool, hints: frozenset[str]) -> Iterator[Path]:
    """The paths from a record to the nearest element of a kind, wherever it is."""
    axis = "following" if is_after else "preceding"
    for step in steps(target, hints)[:_MOST_STEPS]:
        yield Path(None, f"/{axis}::{step.xpath}[1]", step.cost + weights.TO_NEAREST, step.is_named)


def hops(
    start: Node, end: Node, is_after: bool, hints: frozenset[str], is_guarded: bool = False
) -> Iterator[Path]:
    """The paths from a node to its sibling.

    Guarded paths stop at the next element like `start`, so that a record does not take its neighbour's value.
    """
    axis = "following-sibling" if is_after else "preceding-sibling"
    siblings = start.next_siblings if is_after else start.previous_siblings
    passed = list(itertools.takewhile(lambda node: node != end, siblings))
    if not isinstance(end, Element):
        return _to_sibling_text(axis, passed)
    between = [node for node in passed if isinstance(node, Element)]
    return _to_sibling_element(axis, start, between, end, hints, is_guarded)


def _to_sibling_text(axis: str, passed: list[Node]) -> Iterator[Path]:
    number = 1 + sum(isinstance(node, Text) for node in passed)
    cost = weights.ADJACENT_TEXT + weights.PER_TEXT_PASSED * (number - 1)
    yield Path(None, f"/{axis}::text()[{number}]", cost, is_positional=number > 1)
    if number > 1:
        position = _text_rank(passed)
        xpath = f"/{axis}::text()[normalize-space()][{position}]"
        yield Path(None, xpath, weights.PER_TEXT_PASSED * position, is_positional=True)


def _to_sibling_element(
    axis: str, start: Node, between: list[Element], end: Element, hints: frozenset[str], is_guarded: bool
) -> Iterator[Path]:
    for step in steps(end, hints)[:_MOST_STEPS]:
        number = 1 + sum(element.matches(step.css) for element in between)
        cost = step.cost + weights.PER_MATCH_PASSED * min(number - 1, _HIGHEST_CHARGED_COUNT)
        risk = weights.UNGUARDED if is_guarded else 0.0
        yield Path(None, f"/{axis}::{step.xpath}[{number}]", cost + risk, step.is_named, number > 1)
        if not is_guarded or len(between) > _FARTHEST_SIBLING:
            continue
        risk = weights.PER_ELEMENT_PASSED * len(between)
        if end.tag not in BLOCKS:
            risk += weights.INLINE_SIBLING
        xpath = f"/{axis}::*[{len(between) + 1}][self::{step.xpath}]"
        yield Path(None, xpath, step.cost + risk, step.is_named, bool(between))
        if number == 1:
            assert isinstance(start, Element)
            yield from _before_the_next_record(axis, start, end, step)


def _before_the_next_record(axis: str, start: Element, end: Element, step: SelectorStep) -> Iterator[Path]:
    """The paths to the nearest sibling that fits `step`, unless one like `start` comes first."""
    for guard in steps(start)[:_MOST_MINOR_STEPS]:
        if end.matches(guard.css):
            continue
        xpath = f"/{axis}::*[self::{step.xpath} or self::{guard.xpath}][1][self::{step.xpath}]"
        risk = weights.UNNAMED_GUARD
        if guard.is_named:
            risk = weights.NAMED_GUARD + weights.GUARD_SHARE * guard.cost
        yield Path(None, xpath, step.cost + risk, step.is_named)
