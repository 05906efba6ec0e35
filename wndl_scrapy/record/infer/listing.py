"""A rule that the recorder may write, and running it or a single selector on a page."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Match, root_of
from wndl_scrapy.extract.selector_rule import Field, FieldReader, SelectorRule
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.write import Attributes, FieldSpec, file_text, rule_lines
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

Row: TypeAlias = dict[str, Plain]


@dataclass(frozen=True)
class Listing:
    """A rule for a list of records. With no `records`, the page is its one record."""

    records: Attributes | None
    fields: tuple[FieldSpec, ...]
    # The list stands in a menu, a footer or the like.
    is_boilerplate: bool = False
    # Its records look like what someone would collect.
    is_data: bool = False

    @property
    def is_json(self) -> bool:
        first_field = self.fields[0].attributes if self.fields else ()
        return "JSON" in dict(self.records or first_field)

    @property
    def columns(self) -> list[FieldSpec]:
        return [field for field in self.fields if not field.is_edge]

    def rows(self, page: Page) -> list[Row]:
        return _rows(self, page) if self.fields else []

    def filled_fields(self, page: Page) -> set[str]:
        """The names of the fields that have a value in any of the page's records."""
        return {name for row in self.rows(page) for name, value in row.items() if value is not None}

    def needs_scripts(self, sent: Page, shown: Page) -> bool:
        """Whether one of its fields has a value only once the page's scripts have run."""
        return not sent.is_json and bool(self.filled_fields(shown) - self.filled_fields(sent))

    def elements(self, page: Page) -> list[Element]:
        if not self.records:
            return []
        return [match for match in matches(self.records, page) if isinstance(match, Element)]

    def record_around(self, element: Element, page: Page) -> Element | None:
        """The record that is the element or holds it."""
        around = {element, *element.ancestors}
        return next((record for record in self.elements(page) if record in around), None)


def matches(selector: Attributes, page: Page) -> list[Match]:
    field = _compiled(None, (FieldSpec("it", selector),)).selected[0]
    return field.selector.all(root_of(page), page)


def value_of(selector: Attributes, page: Page) -> Plain:
    rows = Listing(None, (FieldSpec("it", selector),)).rows(page)
    return rows[0]["it"] if rows else None


def field_in_record(selector: Attributes) -> Field:
    """The selector, compiled as a field inside Records."""
    return _compiled((("CSS", "*"),), (FieldSpec("it", selector),)).selected[0]


def value_within(selector: Attributes, record: Element, page: Page) -> Plain:
    reader = FieldReader(field_in_record(selector), page, PageValues(page), ReadOptions())
    return plain(reader.value(record))


@lru_cache(maxsize=512)
def _compiled(records: Attributes | None, fields: tuple[FieldSpec, ...]) -> SelectorRule:
    return load_selector_rule(file_text(rule_lines(records, fields)))


@lru_cache(maxsize=4096)
def _rows(listing: Listing, page: Page) -> list[Row]:
    names = [field.name for field in listing.fields]
    try:
        records = _compiled(listing.records, listing.fields).read(page, ReadOptions())
    except PageError:
        return []
    return [dict(zip(names, map(plain, record.values), strict=True)) for record in records]
