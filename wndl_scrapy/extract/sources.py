"""Selectors for what is not in the tree: JSON, the response itself, and a table's grid."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from wndl_scrapy.errors import PageError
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
from wndl_scrapy.web.json_text import parse_json
from wndl_scrapy.web.page import Page

_LINK = re.compile(r"""<([^>]*)>((?:\s*;\s*[^;,"=]*(?:=\s*(?:"[^"]*"|[^;,]*))?)*)""")
_REL = re.compile(r""";\s*rel\s*=\s*(?:"([^"]*)"|([^;,\s]*))""", re.IGNORECASE)
_JSON_START = re.compile(r"(?<!<!)(?<!<!\[CDATA)[\[{]")
_END_OF_STATEMENT_OR_JSON_START = re.compile(r"[;\[{]")
_MENTIONS_TRIED = 100


_NULL = object()


class _NullFinder(TreeInterpreter):
    """JMESPath gives null for a key that is missing and for one that is null. This gives `_NULL` for the second."""

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        return _NULL if args[0] is _NULL else super().visit(node, *args, **kwargs)

    def visit_field(self, node: Any, value: Any) -> Any:
        is_null = isinstance(value, dict) and value.get(node["value"], _NULL) is None
        return _NULL if is_null else super().visit_field(node, value)

    def visit_index(self, node: Any, value: Any) -> Any:
        return _NULL if value in ([], [None]) else super().visit_index(node, value)

    def _through_null(self, node: Any, value: Any) -> Any:
        """A list that is null has no members, and a function of null has no value."""
        if any(self.visit(child, value) is _NULL for child in node["children"][:1]):
            return _NULL
        return getattr(TreeInterpreter, f"visit_{node['type']}")(self, node, value)

    visit_projection = visit_filter_projection = visit_value_projection = visit_flatten = _through_null
    visit_function_expression = _through_null


class JsonPath:
    """JMESPath over the page, over a record, or over the JSON in what `inside` selects."""

    def __init__(self, source: str, inside: Selector | None = None, after: str | None = None) -> None:
        self.source, self.inside = source, inside
        self._interpreter = TreeInterpreter()
        self._after = _whole_words(after) if after else None
        try:
            self._compiled = jmespath.compile(source)
        except (JMESPathError, RecursionError):
            remedy = 'write JMESPath, as in data.items or "odd-key"[0], with no $ before it'
            raise SelectorError(f"JSON {source} is not valid", remedy) from None
        for name in set(_functions(self._compiled.parsed)) - Functions.FUNCTION_TABLE.keys():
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
        finder._interpreter = _NullFinder()
        return finder

    def _matches(self, context: Context, page: Page, *, needs_all: bool) -> list[Match]:
        if self.inside is None and isinstance(context, Json):
            return list(self._search(context))
        if self.inside is None and isinstance(context, Document):
            return []
        holders = self.inside.all(context, page) if self.inside else [context]
        return self._matches_in(holders, needs_all=needs_all)

    def _matches_in(self, holders: Iterable[Match], *, needs_all: bool) -> list[Match]:
        """A holder with malformed JSON is an error, unless the others give all that is needed."""
        found: list[Match] = []
        malformed, is_lost = None, False
        for holder in holders:
            try:
                found += self._embedded(holder)
            except ValueError as error:
                malformed = error
                is_lost = is_lost or (needs_all and _is_meant_as_json(holder))
        if malformed and not found:
            raise PageError(f"the JSON in the page is malformed ({malformed})")
        if is_lost:
            remedy = "if that one holds no record, narrow the selector, as with :contains()"
            raise PageError(f"one of the page's pieces of JSON is malformed ({malformed}); {remedy}")
        return found

    def _embedded(self, holder: Match) -> list[Json]:
        """A name may be used, or set to a blank, before it gets its data. Raises ValueError."""
        text = holder.text if isinstance(holder, Node | TextMatch) else str(holder)
        malformed = None
        blank: list[Json] = []
        for start in itertools.islice(self._starts(text), _MENTIONS_TRIED):
            try:
                document = parse_json(text[start:], is_whole=False)
            except ValueError as error:
                malformed = malformed or error
                continue
            found = list(self._search(Json(document, "")))
            if document and found:
                return found
            blank = blank or found
        if malformed:
            raise malformed
        return blank

    def _starts(self, text: str) -> Iterator[int]:
        """The offsets at which the JSON may begin: the first bracket, or the first after each mention of `After`."""
        if self._after is None:
            if start := _JSON_START.search(text):
                yield start.start()
            return
        for mention in self._after.finditer(text):
            start = _END_OF_STATEMENT_OR_JSON_START.search(text, mention.end())
            if start is None:
                return
            if start[0] != ";":
                yield start.start()

    def _search(self, context: Json) -> Iterator[Json]:
        try:
            value = self._interpreter.visit(self._compiled.parsed, context.value)
        except (JMESPathError, TypeError) as error:
            # A function of a missing value is missing too.
            if isinstance(error, JMESPathTypeError) and error.current_value is None:
                return
            raise PageError(f"JSON {self.source} cannot be evaluated ({error})") from None
        if value is not None:
            yield Json(value, f"{context.path} | {self.source}" if context.path else self.source)


def _whole_words(text: str) -> re.Pattern[str]:
    """So that `var data` is not found in `var dataLayer`."""
    left, right = (r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (text[0], text[-1]))
    return re.compile(left + re.escape(text) + right, re.ASCII)


def _is_meant_as_json(holder: Match) -> bool:
    """Unlike a script, in which a brace mostly begins code."""
    script = holder.element if isinstance(holder, TextMatch) else holder
    return not (isinstance(script, Element) and script.matches("script:not([type*=json i])"))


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
        links = [href for href, parameters in _LINK.findall(value) if self._rel in _relations(parameters)]
        return [resolve(href, page.url) or href for href in links]


def _relations(link_parameters: str) -> list[str]:
    rel = _REL.search(link_parameters)
    return (rel[1] or rel[2] or "").lower().split() if rel else []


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
