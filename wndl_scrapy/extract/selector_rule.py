"""The rule that is made of `<Records>`, `<Field>` and `<Empty>`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
from wndl_scrapy.extract.selector import (
    Context,
    Json,
    Match,
    Selector,
    TextMatch,
    finds_blank,
    holds,
    root_of,
)
from wndl_scrapy.extract.sources import JsonPath
from wndl_scrapy.extract.values import PageValues, location_of
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.picture import is_fallback_copy


@dataclass(frozen=True, slots=True)
class Field:
    declared: Declared
    selector: Selector
    tag_filter: TagFilter | None = None
    regex: re.Pattern[str] | None = None
    conversion: Conversion | None = None

    def unconverted(self, options: ReadOptions) -> Field:
        """The field without its conversion, and giving text in place of markup.

        A Regex was written for the markup that its TagFilter leaves, so a field with one keeps that filter.
        """
        tag_filter = self.effective_tag_filter(options) if self.regex else TagFilter.NO_TAG
        return replace(self, conversion=None, tag_filter=tag_filter)

    def effective_tag_filter(self, options: ReadOptions) -> TagFilter:
        return self.tag_filter or options.tag_filters.get(self.declared.name, TagFilter.NO_TAG)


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

    @property
    def is_list(self) -> bool:
        return self.records is not None

    @cached_property
    def needs_json(self) -> bool:
        own = [self.records] if self.records else [self.selected[n].selector for n in self._per_record]
        return all(isinstance(selector, JsonPath) and not selector.inside for selector in own)

    @cached_property
    def _per_record(self) -> list[int]:
        """The indexes of the fields that are read for each record. If all are blank, the record does not count.

        The page's address or a header is there even if the rule fits nothing, so it counts only on its own.
        """
        own = [n for n, field in enumerate(self.fields) if not field.is_repeated]
        return [n for n in own if not self.fields[n].is_response_metadata] or own

    @cached_property
    def _per_page(self) -> list[int]:
        return [n for n in range(len(self.fields)) if n not in self._per_record]

    def each(self, page: Page, options: ReadOptions) -> Iterator[Found]:
        root, values = root_of(page), PageValues(page)
        contexts = [root] if self.records is None else records_of(self.records, page)
        if not contexts:
            return
        readers = [FieldReader(field, page, values, options) for field in self.selected]
        record: list[Value] = [None] * len(readers)
        locations: list[SourceLocation | None] = [None] * len(readers)
        with_locations = options.with_locations
        for n in self._per_page:
            record[n] = readers[n].value(root)
            locations[n] = readers[n].location(root) if with_locations else None
        per_record = [(n, readers[n]) for n in self._per_record]
        contexts.reverse()
        while contexts:
            # An element takes more memory once it has been read, so each is let go at once.
            context, has_value = contexts.pop(), False
            for n, reader in per_record:
                record[n] = value = reader.value(context)
                has_value = has_value or not is_blank(value)
                if with_locations:
                    locations[n] = reader.location(context)
            if has_value:
                yield Found(tuple(record), tuple(locations) if with_locations else None)

    def read(self, page: Page, options: ReadOptions) -> list[Found]:
        return list(self.each(page, options))

    def matches(self, name: str, page: Page, options: ReadOptions) -> bool:
        field = next(field for field in self.selected if field.declared.name == name)
        is_of_the_page = self.records is None or field.declared.is_repeated
        contexts = records_of(self.records, page) if self.records and not is_of_the_page else [root_of(page)]
        return any(map(FieldReader(field, page, PageValues(page), options).matches, contexts))

    def says_empty(self, page: Page) -> bool:
        return any(holds(selector, page) for selector in self.empty)

    def count_members(self, page: Page) -> int | None:
        if self.records and page.is_json and holds(self.records, page):
            return len(records_of(self.records, page))
        return None

    def selector_of(self, name: str) -> Selector | None:
        return next((field.selector for field in self.selected if field.declared.name == name), None)

    def unconverted(self, options: ReadOptions) -> SelectorRule:
        return replace(self, selected=tuple(field.unconverted(options) for field in self.selected))

    def content_of(self, page: Page) -> Page:
        return page

    def unwrapped(self) -> SelectorRule:
        return self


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

    def __init__(self, field: Field, page: Page, values: PageValues, options: ReadOptions) -> None:
        self._field, self._page, self._values = field, page, values
        self._tag_filter = field.effective_tag_filter(options)
        self._is_link = field.declared.name in options.link_fields

    def value(self, context: Context) -> Value:
        field = self._field
        if field.declared.is_many:
            return self._all_values(context)
        match = field.selector.first(context, self._page)
        if match is None:
            return None
        text = self._text(match)
        if not self._is_link:
            return self._convert(match, text)
        target = self._values.link(str(text or "")) if field.regex else self._values.target(match)
        return None if text is None and target is None else LinkValue(text, target, field.declared.is_edge)

    def _all_values(self, context: Context) -> Value:
        """One value that cannot be read makes the whole list unreadable."""
        values = []
        for match in self._field.selector.all(context, self._page):
            for member in _members(match):
                value = self._convert(member, self._text(member))
                if isinstance(value, Unreadable):
                    return value
                if value is not None:
                    values.append(value)
        return values

    def matches(self, context: Context) -> bool:
        """A text in which the Regex finds nothing is no match."""
        selector = self._field.selector
        match = selector.first(context, self._page)
        if match is not None and self._values.text(match, self._tag_filter) not in (None, ""):
            return self._text(match) is not None
        return finds_blank(selector, context, self._page)

    def location(self, context: Context) -> SourceLocation | None:
        match = self._field.selector.first(context, self._page)
        return None if match is None else location_of(match, context)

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
        regex = self._field.regex
        if regex is None:
            return self._values.text(match, self._tag_filter)
        text = self._values.searched_text(match, self._tag_filter)
        if text is None:
            return None
        found = regex.search(text if isinstance(text, str) else json.dumps(text, ensure_ascii=False))
        kept = found and found[1 if regex.groups else 0]
        return (kept.strip() or None) if kept else None


def _members(match: Match) -> list[Match]:
    if isinstance(match, Json) and isinstance(match.value, list):
        return [Json(member, match.path) for member in match.value]
    is_repeat = isinstance(match, TextMatch) and match.attribute == "src" and is_fallback_copy(match.element)
    return [] if is_repeat else [match]
