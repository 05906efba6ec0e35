"""The ways from a page or a record to one node."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from wndl_scrapy.learn.css import css_name, xpath_string
from wndl_scrapy.learn.rule_text import Query
from wndl_scrapy.learn.selectors.page_index import element_of, elements_up
from wndl_scrapy.learn.selectors.steps import SelectorStep, positions, rank, steps, tag_step
from wndl_scrapy.web.dom import Document, Element, Node, Text
from wndl_scrapy.web.text import BLOCKS

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "dt", "th", "legend", "caption"})
# Only so many of each are combined, which bounds the work for one node whatever the page.
_ANCHORS = 10
_STEPS = 4
_TAILS = 10
_CHAIN = 4
_FARTHEST_SIBLING = 40


class Path(NamedTuple):
    """A selector in both languages. The XPath is written to follow another, so it begins with a slash."""

    # None if CSS cannot say it.
    css: str | None
    xpath: str
    cost: float
    is_named: bool = False
    is_positional: bool = False

    def then(self, combinator: str, step: SelectorStep, cost: float = 0.0) -> Path:
        """`combinator` is CSS's: a space or `>`."""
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


def inside(target: Element | Text, context: Node, hints: frozenset[str]) -> Iterator[Path]:
    """To a node at or below the context."""
    if isinstance(target, Element):
        yield from _to_element(target, context, hints)
        return
    parents = cheapest(_to_element(element_of(target), context, hints), 6 * _TAILS)
    for tail in _own_texts(target):
        for path in parents:
            css = f"{path.css}::text" if path.css and tail.css else None
            yield path.joined(tail)._replace(css=css)


def cheapest(paths: Iterator[Path], count: int) -> list[Path]:
    """With the most exact way as well, which is dear but may be the only one that works."""
    ranked = sorted(paths, key=lambda path: path.cost)
    return ranked[:count] + ranked[count:][-1:]


def tails(target: Element | Text, context: Node, hints: frozenset[str]) -> list[Path]:
    """The few best ways on from a node that another path has reached."""
    return [HERE] if target == context else cheapest(inside(target, context, hints), _TAILS)


def _to_element(target: Element, context: Node, hints: frozenset[str]) -> Iterator[Path]:
    chain = elements_up(target, context)
    if not chain:
        yield HERE
        return
    own = steps(target, hints)[: 2 * _STEPS] + positions(target)
    yield from (HERE.then(" ", step) for step in own)
    yield from _after_a_sibling(chain, hints)
    # Each ancestor as a step in a chain of children: by its tag, and by its position where it has one.
    bare = [tag_step(element)._replace(cost=0.2) for element in chain]
    exact = [positions(e)[0] if rank(e) > 1 else tag for e, tag in zip(chain, bare, strict=True)]
    outer: list[tuple[int, Path]] = []
    for height, anchor in _anchors(chain, context, hints):
        if anchor.css not in ("", "body", "html"):
            yield from (anchor.then(" ", step, 0.15 if height == 1 else 0.1) for step in own)
            outer.append((height, anchor))
        if height <= _CHAIN or anchor.is_named or anchor == HERE:
            for links in dict.fromkeys([tuple(bare[1:height]), tuple(exact[1:height])]):
                path = anchor
                for link in reversed(links):
                    path = path.then(">", link)
                yield from (
                    path.then(">", step) for step in (own if height <= _CHAIN else {bare[0], exact[0]})
                )
    best = sorted((pair for pair in outer if pair[1].is_named), key=lambda pair: pair[1].cost)[:_STEPS]
    for height, anchor in best:
        for between in chain[1 : min(height, _CHAIN)]:
            for middle in steps(between, hints)[:3] + positions(between):
                yield from (anchor.then(" ", middle).then(" ", step, 0.1) for step in own[:3] + own[-1:])
    path = HERE
    for element in reversed(chain):
        path = path.then(">", positions(element)[0])
    yield path._replace(css=None) if isinstance(context, Document) else path


def _anchors(chain: list[Element], context: Node, hints: frozenset[str]) -> Iterator[tuple[int, Path]]:
    """The ancestors that a path may start from, with their height above the target."""
    named = 0
    for height, ancestor in enumerate(chain[1:], 1):
        found = steps(ancestor, hints)
        if height > _CHAIN:
            found = [
                step for step in found if step.css != ancestor.tag or step.is_named or step.css == "body"
            ]
            named += bool(found)
            if named > _ANCHORS:
                break
        else:
            found = found[:_STEPS] + positions(ancestor)
        # The farther up, the more can come between.
        yield from ((height, HERE.then(" ", step, 0.06 * height)) for step in found[: _STEPS + 2])
    if isinstance(context, Element):
        yield len(chain), HERE


def _after_a_sibling(chain: list[Element], hints: frozenset[str]) -> Iterator[Path]:
    """Such as `#description + p`."""
    for height, element in enumerate(chain[:3]):
        before = next((node for node in element.previous_siblings if isinstance(node, Element)), None)
        for mark in steps(before, hints)[:_STEPS] if before else ():
            tag = tag_step(element)
            xpath = f"//{mark.xpath}/following-sibling::*[1][self::{tag.xpath}]"
            path = Path(f"{mark.css} + {tag.css}", xpath, mark.cost + 1.2, mark.is_named)
            if height:
                yield from (path.then(" ", step) for step in steps(chain[0], hints)[:2])
            else:
                yield path


def _own_texts(target: Text) -> Iterator[Path]:
    """From an element to one of its own texts."""
    earlier = list(target.previous_siblings)
    number = 1 + sum(isinstance(node, Text) and not node.data.isspace() for node in earlier)
    if number == 1:
        yield Path("::text", "/text()", 0.6)
        return
    yield Path(None, f"/text()[normalize-space()][{_text_rank(earlier)}]", 1.8 + 0.15 * number, False, True)
    if not any(isinstance(node, Text) and node.data.strip() for node in target.next_siblings):
        yield Path(None, "/text()[normalize-space()][last()]", 2.0, False, True)
    if isinstance(earlier[0], Element):
        for step in steps(earlier[0])[:2] + positions(earlier[0]):
            xpath = f"/{step.xpath}/following-sibling::text()[1]"
            yield Path(None, xpath, step.cost + 1.2, step.is_named, step.is_positional)


def _text_rank(passed: list[Node]) -> int:
    """XPath's white space is narrower than Python's: a no-break space is text to it."""
    return 1 + sum(isinstance(node, Text) and bool(node.data.strip(" \t\r\n")) for node in passed)


def above(ancestor: Element, hints: frozenset[str]) -> Iterator[Path]:
    """From a record to an element that holds it."""
    for step in steps(ancestor, hints)[:_STEPS]:
        yield Path(None, f"/ancestor::{step.xpath}[1]", step.cost + 2.0, step.is_named)


def beside(record: Element, start: Node, end: Node, is_after: bool, hints: frozenset[str]) -> Iterator[Path]:
    """From a record up to `start`, and on to its sibling: more of the record, or a heading over a group."""
    climb = len(elements_up(record, start))
    # Counting back from a record's end is less safe: what is optional mostly follows what it belongs to.
    up = Path(None, "/.." * climb, 1.0 + 0.5 * climb + 0.5 * (not is_after))
    return map(up.joined, hops(start, end, is_after, hints, is_guarded=not climb))


def nearest(target: Element, is_after: bool, hints: frozenset[str]) -> Iterator[Path]:
    """From a record to the nearest element of a kind, wherever it is."""
    axis = "following" if is_after else "preceding"
    for step in steps(target, hints)[:_STEPS]:
        yield Path(None, f"/{axis}::{step.xpath}[1]", step.cost + 4.0, step.is_named)


def hops(
    start: Node, end: Node, is_after: bool, hints: frozenset[str], is_guarded: bool = False
) -> Iterator[Path]:
    """To a sibling. Guarded hops stop at the next element like `start`, so as not to take its value."""
    axis = "following-sibling" if is_after else "preceding-sibling"
    siblings = start.next_siblings if is_after else start.previous_siblings
    passed = list(itertools.takewhile(lambda node: node != end, siblings))
    if not isinstance(end, Element):
        number = 1 + sum(isinstance(node, Text) for node in passed)
        yield Path(None, f"/{axis}::text()[{number}]", 0.3 + 0.6 * (number - 1), False, number > 1)
        if number > 1:
            xpath = f"/{axis}::text()[normalize-space()][{_text_rank(passed)}]"
            yield Path(None, xpath, 0.6 * _text_rank(passed), False, True)
        return
    between = [node for node in passed if isinstance(node, Element)]
    for step in steps(end, hints)[:_STEPS]:
        number = 1 + sum(element.matches(step.css) for element in between)
        counted = f"{axis}::{step.xpath}[{number}]"
        cost = step.cost + 0.7 * min(number - 1, 6)
        yield Path(None, f"/{counted}", cost + 1.5 * is_guarded, step.is_named, number > 1)
        if not is_guarded or len(between) > _FARTHEST_SIBLING:
            continue
        # Within a line, an icon or a remark may come between on another page.
        risk = 0.5 * len(between) + 0.7 * (end.tag not in BLOCKS)
        xpath = f"/{axis}::*[{len(between) + 1}][self::{step.xpath}]"
        yield Path(None, xpath, step.cost + risk, step.is_named, bool(between))
        assert isinstance(start, Element)
        for stop in steps(start)[:3]:
            if number == 1 and not end.matches(stop.css):
                xpath = f"/{axis}::*[self::{step.xpath} or self::{stop.xpath}][1][self::{step.xpath}]"
                yield Path(
                    None, xpath, cost + (0.3 + 0.1 * stop.cost if stop.is_named else 0.6), step.is_named
                )
