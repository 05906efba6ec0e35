"""The rule that is made of `<Records>`, `<Field>` and `<Empty>`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.conversion import AsNumber, Conversion, glued_digits
from wndl_scrapy.extract.rule import (
    Declared,
    Found,
    LinkValue,
    Plain,
    ReadOptions,
    SourceLocation,
    TagFilter,
    Unreadable,
    Value,
    is_blank,
)
from wndl_scrapy.extract.selector import Context, Json, Match, Selector, holds, root_of
from wndl_scrapy.extract.sources import JsonPath
from wndl_scrapy.extract.values import PageValues, spot
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page


@dataclass(frozen=True, slots=True)
class Field:
    declared: Declared
    selector: Selector
    tag_filter: TagFilter | None = None
    regex: re.Pattern[str] | None = None
    conversion: Conversion | None = None


@dataclass(frozen=True)
class SelectorRule:
    place: Place
    # In script order. Those outside Records are `declared.is_repeated`.
    selected: tuple[Field, ...]
    records: Selector | None = None
    empty: tuple[Selector, ...] = ()

    @cached_property
    def fields(self) -> tuple[Declared, ...]:
        return tuple(field.declared for field in self.selected)

    @cached_property
    def needs_json(self) -> bool:
        """Whether it can find records only in a JSON response."""
        own = [self.records] if self.records else [field.selector for _, field in self._vital]
        return all(isinstance(selector, JsonPath) and not selector.inside for selector in own)

    @cached_property
    def _vital(self) -> list[tuple[int, Field]]:
        """The fields that make a record count. An address or a header is there even if the rule fits nothing."""
        own = [(n, field) for n, field in enumerate(self.selected) if not field.declared.is_repeated]
        return [(n, field) for n, field in own if not field.declared.is_ambient] or own

    def read(self, page: Page, wants: ReadOptions) -> list[Found]:
        return list(self.each(page, wants))

    def each(self, page: Page, wants: ReadOptions) -> Iterator[Found]:
        root, values = root_of(page), PageValues(page)
        contexts = [root] if self.records is None else records_of(self.records, page)
        if not contexts:
            return
        readers = [FieldReader(field, page, values, wants) for field in self.selected]
        vital = [(n, readers[n]) for n, _ in self._vital]
        record: list[Value] = [None] * len(readers)
        spots: list[SourceLocation | None] = [None] * len(readers)
        for n in set(range(len(readers))).difference(n for n, _ in vital):
            record[n] = readers[n].value(root)
            spots[n] = readers[n].spot(root) if wants.spots else None
        contexts.reverse()
        while contexts:
            # An element grows when it is read, so each is let go at once.
            context, alive = contexts.pop(), False
            for n, reader in vital:
                record[n] = value = reader.value(context)
                alive = alive or not is_blank(value)
                if wants.spots:
                    spots[n] = reader.spot(context)
            if alive:
                yield Found(tuple(record), tuple(spots) if wants.spots else None)

    def says_empty(self, page: Page) -> bool:
        return any(holds(selector, page) for selector in self.empty)


def records_of(selector: Selector, page: Page) -> list[Context]:
    contexts: list[Context] = []
    for match in selector.all(root_of(page), page):
        if isinstance(match, Json) and isinstance(match.value, list):
            contexts += (Json(member, f"{match.path} | [{n}]") for n, member in enumerate(match.value))
        elif isinstance(match, Element | Json):
            contexts.append(match)
        else:
            raise PageError(f"the Records selector {selector.source} gives text, where elements are needed")
    return contexts


class FieldReader:
    """One field, on one page."""

    def __init__(self, field: Field, page: Page, values: PageValues, wants: ReadOptions) -> None:
        self._field, self._page, self._values = field, page, values
        name = field.declared.name
        self._tag_filter = field.tag_filter or wants.tag_filters.get(name, TagFilter.NO_TAG)
        self._leads = name in wants.leads

    def value(self, context: Context) -> Value:
        field = self._field
        if field.declared.is_many:
            matches = (
                member for match in field.selector.all(context, self._page) for member in _members(match)
            )
            converted = (self._convert(match, self._text(match)) for match in matches)
            values = [value for value in converted if value is not None]
            return next((value for value in values if isinstance(value, Unreadable)), values)
        match = field.selector.first(context, self._page)
        if match is None:
            return None
        text = self._text(match)
        if not self._leads:
            return self._convert(match, text)
        target = self._values.link(str(text or "")) if field.regex else self._values.target(match)
        return None if text is None and target is None else LinkValue(text, target, field.declared.is_edge)

    def spot(self, context: Context) -> SourceLocation | None:
        match = self._field.selector.first(context, self._page)
        return None if match is None else spot(match, context)

    def _convert(self, match: Match, text: Plain) -> Value:
        conversion = self._field.conversion
        if conversion is None:
            return text
        if (
            isinstance(conversion, AsNumber)
            and isinstance(match, Element)
            and any(digits in str(text) for digits in glued_digits(match))
        ):
            remedy = 'select one part, or join them with XPath, as in string(.) or concat(b, ".", sup)'
            return Unreadable(str(text), f"runs together the digits of two elements; {remedy}")
        return conversion(text)

    def _text(self, match: Match) -> Plain:
        text = self._values.text(match, self._tag_filter)
        regex = self._field.regex
        if regex is None or text is None:
            return text
        found = regex.search(text if isinstance(text, str) else json.dumps(text, ensure_ascii=False))
        return (found and (found[1 if regex.groups else 0] or "").strip()) or None


def _members(match: Match) -> list[Match]:
    if isinstance(match, Json) and isinstance(match.value, list):
        return [Json(member, match.path) for member in match.value]
    return [match]
