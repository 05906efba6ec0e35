"""A rule that the recorder may write, and running it or a single selector on a page."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache

from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Match, root_of
from wndl_scrapy.extract.selector_rule import Field, FieldReader, SelectorRule
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.language.grammar import CONVERTING_ATTRIBUTES
from wndl_scrapy.language.read.rule import load_selector_rule
from wndl_scrapy.language.write import Attributes, FieldSpec, file_text, rule_lines
from wndl_scrapy.learn.discover import Candidate
from wndl_scrapy.learn.prove.rule_spec import Row, RuleSpec
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page


@dataclass(frozen=True)
class Listing(RuleSpec):
    """A rule for a list of records, and what kind of list it is. With no `records`, the page is its one record."""

    # The list stands in a menu, a footer or the like.
    is_boilerplate: bool = False
    # Its records look like what someone would collect.
    is_data: bool = False
    # The selectors that were learned from the user's clicks. No better guess replaces them.
    picked: frozenset[Attributes] = frozenset()
    # What discovery made of it, which can be fitted to further pages.
    candidate: Candidate | None = field(default=None, compare=False, repr=False)

    @property
    def is_json(self) -> bool:
        first_field = self.fields[0].attributes if self.fields else ()
        return "JSON" in dict(self.records or first_field)

    def rows(self, page: Page) -> list[Row]:
        return _rows(self, page)

    def filled_fields(self, page: Page) -> set[str]:
        """The names of the fields that have a value in any of the page's records."""
        return {name for row in self.rows(page) for name, value in row.items() if value is not None}

    def values_of(self, spec: FieldSpec, page: Page) -> tuple[str, ...]:
        """A field's values as the page has them, in the records that have one."""
        rows = replace(self, fields=(unconverted(spec),)).rows(page)
        return tuple(str(row[spec.name]) for row in rows)

    def needs_scripts(self, sent: Page, shown: Page) -> bool:
        """Whether one of its fields has a value only once the page's scripts have run."""
        return not sent.is_json and bool(self.filled_fields(shown) - self.filled_fields(sent))

    def elements(self, page: Page) -> list[Element]:
        if not self.records:
            return []
        return [match for match in matches(self.records, page) if isinstance(match, Element)]

    def is_same_list(self, other: Listing, page: Page) -> bool:
        """Whether both rules have the same records on this page, whatever their fields."""
        own = self.elements(page)
        return self.records == other.records or (bool(own) and own == other.elements(page))

    def record_around(self, element: Element, page: Page) -> Element | None:
        """The record that is the element or holds it."""
        around = {element, *element.ancestors}
        return next((record for record in self.elements(page) if record in around), None)


def unconverted(spec: FieldSpec) -> FieldSpec:
    """The field that gives the value as the page has it."""
    kept = (pair for pair in spec.attributes if pair[0] not in CONVERTING_ATTRIBUTES)
    return replace(spec, attributes=tuple(kept))


def matches(selector: Attributes, page: Page) -> list[Match]:
    compiled = _compiled(None, (FieldSpec("it", selector),)).selected[0]
    return compiled.selector.all(root_of(page), page)


def field_in_record(selector: Attributes) -> Field:
    """The selector, compiled as a field inside Records."""
    return _compiled((("CSS", "*"),), (FieldSpec("it", selector),)).selected[0]


def value_within(selector: Attributes, record: Element, page: Page) -> Plain:
    reader = FieldReader(field_in_record(selector), page, PageValues(page), ReadOptions())
    return plain(reader.value(record))


@lru_cache(maxsize=512)
def _compiled(records: Attributes | None, fields: tuple[FieldSpec, ...]) -> SelectorRule:
    return load_selector_rule(file_text(rule_lines(records, fields)))


_rows = lru_cache(maxsize=4096)(RuleSpec.rows)
