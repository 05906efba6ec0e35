"""Selectors for what is not in the tree: JSON, the response itself, and a table's grid."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.json_lookup import FUNCTION_NAMES, ItemLookup, Lookup, NullLookup
from wndl_scrapy.extract.selector import (
    Context,
    FromAll,
    Json,
    Match,
    Selector,
    SelectorError,
    TextMatch,
    finds_blank,
)
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Document, Element, Node
from wndl_scrapy.web.flight import PUSH, flight_of
from wndl_scrapy.web.headers import links
from wndl_scrapy.web.items import read_items
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.nuxt import NUXT_DATA, unflattened
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.state import PageState, states_in

_LOOKUP, _ITEM_LOOKUP = Lookup(), ItemLookup()


class _Finding(NamedTuple):
    """What a path finds in one holder. The lower the rank, the likelier it is the page's data."""

    rank: int
    matches: list[Json]


_IN_JSON, _IN_A_LITERAL, _BLANK, _NOTHING = range(4)


class JsonPath:
    """JMESPath over the page, over a record, or over the data in what `inside` selects."""

    def __init__(self, source: str, inside: Selector | None = None, after: str | None = None) -> None:
        self.source, self.inside, self._after = source, inside, after
        self._lookup = _LOOKUP
        try:
            self._parsed = jmespath.compile(source).parsed
        except (JMESPathError, RecursionError):
            remedy = 'write JMESPath, as in data.items or "odd-key"[0], with no $ before it'
            raise SelectorError(f"JSON {source} is not valid", remedy) from None
        for name in set(_functions(self._parsed)) - FUNCTION_NAMES:
            raise SelectorError(f"JMESPath has no function {name}()", "use one of its own")

    def all(self, context: Context, page: Page) -> list[Match]:
        return self._matches(context, page, needs_all=True)

    def first(self, context: Context, page: Page) -> Match | None:
        return next(iter(self._matches(context, page, needs_all=False)), None)

    def finds_blank(self, context: Context, page: Page) -> bool:
        return self._null_finder.first(context, page) is not None

    @cached_property
    def _null_finder(self) -> JsonPath:
        finder = copy.copy(self)
        finder._lookup = NullLookup()
        return finder

    def _matches(self, context: Context, page: Page, *, needs_all: bool) -> list[Match]:
        if self.inside is None and isinstance(context, Json):
            return list(self._search(context))
        if self.inside is None and isinstance(context, Document):
            return []
        if isinstance(self.inside, ItemsOfType):
            return self._matches_in_items(self.inside, context, page, needs_all=needs_all)
        holders: list[Match] = self.inside.all(context, page) if self.inside else [context]
        return self._matches_in(_one_flight_script(holders), page, needs_all=needs_all)

    def _matches_in_items(
        self, items: ItemsOfType, context: Context, page: Page, *, needs_all: bool
    ) -> list[Match]:
        things, malformed = items.read(context, page)
        found: list[Match] = [match for thing in things for match in self._search(thing)]
        if malformed and (needs_all or not things):
            raise malformed
        return found

    def _matches_in(self, holders: Iterable[Match], page: Page, *, needs_all: bool) -> list[Match]:
        """A holder with malformed JSON is an error, unless the others give all that is needed."""
        findings = []
        malformed, is_lost = None, False
        for holder in holders:
            try:
                findings.append(self._best_finding(self._states(holder, page)))
            except ValueError as error:
                malformed = error
                is_lost = is_lost or (needs_all and _is_meant_as_json(holder))
        found = _matches_of(findings if needs_all else _ranked(findings))
        if malformed and not found:
            raise PageError(f"the JSON in the page is malformed ({malformed})")
        if is_lost:
            remedy = "if that one holds no record, narrow the selector, as with :contains()"
            raise PageError(f"one of the page's pieces of JSON is malformed ({malformed}); {remedy}")
        return found

    def _states(self, holder: Match, page: Page) -> Iterator[PageState]:
        text = _text_of(holder)
        element = _element_of(holder)
        if element and element.matches(NUXT_DATA):
            return iter([PageState(unflattened(parse_json(text)), is_json=True)])
        if PUSH not in text:
            return states_in(text, self._after)
        key = self._after and self._after.strip('\\": ')
        return (PageState(value, is_json=True) for value in flight_of(page.document).values(key))

    def _best_finding(self, states: Iterator[PageState]) -> _Finding:
        """A name may be used, or set to a blank or to defaults, before it gets its data. Raises ValueError."""
        findings = [_Finding(_NOTHING, [])]
        try:
            for state in states:
                if matches := list(self._search(Json(state.value, ""))):
                    findings.append(_Finding(_rank(state, matches[0]), matches))
                if findings[-1].rank == _IN_JSON:
                    break
        except ValueError:
            if _ranked(findings)[0].rank >= _BLANK:
                raise
        return _ranked(findings)[0]

    def _search(self, context: Json) -> Iterator[Json]:
        try:
            if context.is_item and self._lookup is _LOOKUP:
                values = _ITEM_LOOKUP.every(self._parsed, context.value)
            else:
                values = [self._lookup.visit(self._parsed, context.value)]
        except (JMESPathError, TypeError) as error:
            # A function of a missing value is missing too.
            if isinstance(error, JMESPathTypeError) and error.current_value is None:
                return
            raise PageError(f"JSON {self.source} cannot be evaluated ({error})") from None
        for value in values:
            if value is not None:
                yield Json(
                    value, f"{context.path} | {self.source}" if context.path else self.source, context.is_item
                )


class ItemsOfType(FromAll):
    """The things of some schema.org types, or the OpenGraph tags, that a page or a record describes."""

    def __init__(self, types: str) -> None:
        self.source = types

    def all(self, context: Context, page: Page) -> list[Match]:
        things, malformed = self.read(context, page)
        if malformed:
            raise malformed
        return list(things)

    def read(self, context: Context, page: Page) -> tuple[list[Json], PageError | None]:
        things, malformed = read_items(
            page, self.source, context.value if isinstance(context, Json) else context
        )
        return [Json(thing, f"{self.source}[{n}]", is_item=True) for n, thing in enumerate(things)], malformed


def _matches_of(findings: list[_Finding]) -> list[Match]:
    return [match for finding in findings for match in finding.matches]


def _rank(state: PageState, match: Json) -> int:
    if state.is_json:
        return _IN_JSON if state.value else _BLANK
    return _IN_A_LITERAL if state.value and match.value not in ([], {}) else _BLANK


def _ranked(findings: list[_Finding]) -> list[_Finding]:
    return sorted(findings, key=lambda finding: finding.rank)


def _text_of(holder: Match) -> str:
    return holder.text if isinstance(holder, Node | TextMatch) else str(holder)


def _one_flight_script(holders: list[Match]) -> list[Match]:
    """All the scripts of flight data hold one text between them, which the first stands for."""
    is_flight = [PUSH in _text_of(holder) for holder in holders]
    first = is_flight.index(True) if any(is_flight) else None
    return [holder for n, holder in enumerate(holders) if n == first or not is_flight[n]]


def _is_meant_as_json(holder: Match) -> bool:
    """Unlike a script, in which a brace mostly begins code."""
    script = _element_of(holder)
    return not (script and script.matches("script:not([type*=json i])"))


def _element_of(holder: Match) -> Element | None:
    element = holder.element if isinstance(holder, TextMatch) else holder
    return element if isinstance(element, Element) else None


def _functions(tree: Any) -> Iterator[str]:
    if isinstance(tree, dict):
        if tree["type"] == "function_expression":
            yield tree["value"]
        for child in tree["children"]:
            yield from _functions(child)


class PageAddress(FromAll):
    source = "URL"

    def all(self, context: Context, page: Page) -> list[Match]:
        return [page.url]


class ResponseHeader(FromAll):
    """With `rel`, the addresses of that relation in a Link header."""

    def __init__(self, name: str, rel: str | None) -> None:
        self.source, self._rel = name, rel and rel.lower()

    def all(self, context: Context, page: Page) -> list[Match]:
        value = page.headers.get(self.source.lower())
        if value is None:
            return []
        if self._rel is None:
            return [value]
        return [resolve(href, page.url) or href for href in links(value, self._rel)]


class ColumnCell(FromAll):
    """The cell of a record's row in one column, or what `inside` selects in that cell."""

    def __init__(self, column: str, inside: Selector | None) -> None:
        self.source, self._inside = column, inside
        self._column = int(column) if re.fullmatch("[0-9]{1,4}", column) else " ".join(column.split())

    def all(self, context: Context, page: Page) -> list[Match]:
        cell = self._cell(context, page)
        if cell is None:
            return []
        return self._inside.all(cell, page) if self._inside else [cell]

    def finds_blank(self, context: Context, page: Page) -> bool:
        cell = self._cell(context, page)
        return cell is not None and (self._inside is None or finds_blank(self._inside, cell, page))

    def _cell(self, context: Context, page: Page) -> Element | None:
        row = context.closest("tr") if isinstance(context, Element) else None
        table = row.closest("table") if row else None
        return page.grid(table).cell(row, self._column) if row and table else None
