"""A field while it is learned: its examples, the records that it is read from, and the selector found for it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from wndl_scrapy.errors import PageError, ScriptError
from wndl_scrapy.extract.selector import Match, Selector, SelectorError, TextMatch, XPath, css
from wndl_scrapy.heuristics.value_profile import ValueProfile
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.write import Attributes, FieldSpec, Query, write_rule
from wndl_scrapy.learn.examples.patterns import apply
from wndl_scrapy.learn.selectors.labels import is_in_heading
from wndl_scrapy.learn.selectors.page_index import PageIndex, elements_up, fork
from wndl_scrapy.learn.selectors.paths import Path
from wndl_scrapy.web.dom import Element, Node


@dataclass(frozen=True, slots=True)
class FieldScope:
    """A record, or a whole page, to read a field from."""

    index: PageIndex
    context: Node
    # Where the previous record ends and the next begins, in page order. This record's values lie between.
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def is_record(self) -> bool:
        return isinstance(self.context, Element)

    def first(self, selector: Selector) -> Match | None:
        try:
            return selector.first(self.context, self.index.page)
        except PageError:
            return None

    def all(self, selector: Selector) -> list[Match]:
        try:
            return selector.all(self.context, self.index.page)
        except PageError:
            return []

    def text(self, match: Match | None) -> str | None:
        return self.index.read(match).text

    def is_neighbours(self, match: Match | None) -> bool:
        """Whether a match lies in or beyond a neighbouring record.

        A heading over a group of records, or a cell that spans their rows, belongs to them all.
        """
        node = node_of(match)
        if node is None or node not in self.index.extents or fork(self.context, node) is None:
            return False
        before, after = self.bounds
        if self.index.order(node) <= before:
            return not (is_in_heading(node) or any(each.matches("td[rowspan]") for each in elements_up(node)))
        return self.index.order(node) >= after


class FieldExample(NamedTuple):
    scope: FieldScope
    value: str | None
    # A node that the field must not be read from, because another field with the same value is.
    excluded: Node | None = None


class FieldCandidate(NamedTuple):
    """A way to read a field, before it is tried on the examples."""

    # The selecting attributes of a <Field>.
    attributes: Attributes
    cost: float
    is_positional: bool = False
    # Set if the candidate is just this path.
    path: Path | None = None

    @classmethod
    def of(cls, path: Path, in_record: bool) -> FieldCandidate:
        return cls(path.query(in_record).attributes, path.cost, path.is_positional, path)


@dataclass(frozen=True, slots=True)
class LearnedField:
    text: FieldSpec
    selector: Selector
    profile: ValueProfile
    cost: float
    # Whether it picks one of several similar places, which suggests a list.
    is_one_of_many: bool

    def node(self, scope: FieldScope) -> Node | None:
        return node_of(scope.first(self.selector))

    def read(self, scope: FieldScope) -> str | None:
        text, regex = scope.text(scope.first(self.selector)), self.text.regex
        return apply(regex, text) if regex else text


@lru_cache(maxsize=4096)
def compiled(query: Query, in_record: bool) -> Selector | None:
    """None for a query that a rule would refuse."""
    try:
        return (css if query.language == "CSS" else XPath)(query.source, in_record=in_record)
    except SelectorError:
        return None


def selector_of(attributes: Attributes, in_record: bool) -> Selector | None:
    """What a Field's selecting attributes make. None for those that a rule would refuse."""
    (language, source), *others = attributes
    if not others and language in ("CSS", "XPath"):
        return compiled(Query("CSS" if language == "CSS" else "XPath", source), in_record)
    try:
        text = write_rule([FieldSpec("it", attributes)], Query("CSS", "tr") if in_record else None)
        return load_selector_rule(text).selected[0].selector
    except ScriptError:
        return None


def node_of(match: Match | None) -> Node | None:
    if isinstance(match, TextMatch):
        return match.element
    return match if isinstance(match, Node) else None
