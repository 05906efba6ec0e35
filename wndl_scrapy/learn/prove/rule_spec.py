"""A rule that may be written, and what it gives on a page."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, Rule, plain
from wndl_scrapy.extract.selector import root_of
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.write import Attributes, FieldSpec, file_text, rule_lines
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

Row: TypeAlias = dict[str, Plain]


@dataclass(frozen=True)
class RuleSpec:
    """An `<ExtractRule>` that is to be written. With no `records`, the page is its one record."""

    records: Attributes | None
    fields: tuple[FieldSpec, ...]
    within: str | None = None

    @property
    def columns(self) -> list[FieldSpec]:
        return [field for field in self.fields if not field.is_edge]

    @property
    def text(self) -> str:
        """The text of a rule file."""
        return file_text(self.lines())

    def lines(self, outside: Iterable[FieldSpec] = (), empty: Attributes | None = None) -> list[str]:
        return rule_lines(self.records, self.fields, outside, empty, self.within)

    def rows(self, page: Page) -> list[Row]:
        """What the printed rule gives. A page that it cannot read gives nothing."""
        if not self.fields:
            return []
        rule = _compiled(self.text)
        names = [field.name for field in rule.fields]
        try:
            records = rule.read(page, ReadOptions())
        except PageError:
            return []
        return [dict(zip(names, map(plain, record.values), strict=True)) for record in records]

    def elements(self, page: Page) -> list[Element]:
        """The elements that `records` selects."""
        if not self.records or not self.fields:
            return []
        rule = _compiled(self.text)
        assert rule.records
        content = rule.content_of(page)
        return [match for match in rule.records.all(root_of(content), content) if isinstance(match, Element)]


def value_of(selector: Attributes, page: Page) -> Plain:
    """What a Field with these attributes gives, outside any Records."""
    rows = RuleSpec(None, (FieldSpec("it", selector),)).rows(page)
    return rows[0]["it"] if rows else None


@lru_cache(maxsize=512)
def _compiled(text: str) -> Rule:
    return load_rule(Source("the proposed rule", text))
