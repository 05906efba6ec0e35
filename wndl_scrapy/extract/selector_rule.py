"""The rule that is made of `<Records>`, `<Field>` and `<Empty>`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from turbohtml import Element, Node

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Declared, Found, Lead, Plain, Spot, TagFilter, Value, Wants, is_blank
from wndl_scrapy.extract.selector import Match, Selector
from wndl_scrapy.extract.values import PageValues, spot
from wndl_scrapy.web.page import Page


@dataclass(frozen=True, slots=True)
class Field:
    declared: Declared
    selector: Selector
    tag_filter: TagFilter | None = None
    regex: re.Pattern[str] | None = None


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

    def read(self, page: Page, wants: Wants) -> list[Found]:
        values = PageValues(page)
        readers = [_FieldReader(field, page, values, wants) for field in self.selected]
        document = page.document
        if self.records is None:
            contexts: list[Node] = [document]
            own = list(enumerate(readers))
        else:
            contexts = _elements(self.records, page)
            own = [(n, reader) for n, reader in enumerate(readers) if not self.fields[n].is_repeated]
        record: list[Value] = [None] * len(readers)
        spots: list[Spot | None] = [None] * len(readers)
        for n, reader in enumerate(readers):
            if self.records and self.fields[n].is_repeated and contexts:
                record[n] = reader.value(document)
                spots[n] = reader.spot(document) if wants.spots else None
        found = []
        for context in contexts:
            alive = False
            for n, reader in own:
                record[n] = value = reader.value(context)
                alive = alive or not is_blank(value)
                if wants.spots:
                    spots[n] = reader.spot(context)
            if alive:
                found.append(Found(tuple(record), tuple(spots) if wants.spots else None))
        return found

    def says_empty(self, page: Page) -> bool:
        return any(selector.first(page.document, page) for selector in self.empty)


def _elements(selector: Selector, page: Page) -> list[Node]:
    matches = selector.all(page.document, page)
    elements: list[Node] = [match for match in matches if isinstance(match, Element)]
    if len(elements) != len(matches):
        raise PageError(f"the Records selector {selector.source} gives text, where elements are needed")
    return elements


class _FieldReader:
    """One field, on one page."""

    def __init__(self, field: Field, page: Page, values: PageValues, wants: Wants) -> None:
        self._field, self._page, self._values = field, page, values
        name = field.declared.name
        self._tag_filter = field.tag_filter or wants.tag_filters.get(name, TagFilter.NO_TAG)
        self._leads = name in wants.leads

    def value(self, context: Node) -> Value:
        field = self._field
        if field.declared.is_many:
            texts = map(self._text, field.selector.all(context, self._page))
            return [text for text in texts if text is not None]
        match = field.selector.first(context, self._page)
        if match is None:
            return None
        text = self._text(match)
        if not self._leads:
            return text
        target = self._values.link(str(text or "")) if field.regex else self._values.target(match)
        return None if text is None and target is None else Lead(text, target)

    def spot(self, context: Node) -> Spot | None:
        match = self._field.selector.first(context, self._page)
        return None if match is None else spot(match, context)

    def _text(self, match: Match) -> Plain:
        text = self._values.text(match, self._tag_filter)
        regex = self._field.regex
        if regex is None or text is None:
            return text
        found = regex.search(str(text))
        return (found and (found[1 if regex.groups else 0] or "").strip()) or None
