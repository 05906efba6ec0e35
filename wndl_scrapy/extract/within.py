"""A rule for HTML that comes inside a JSON response, as "load more" requests often send it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Declared, Found, ReadOptions, Rule
from wndl_scrapy.extract.selector import Json, Selector, root_of
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.web.page import Page


@dataclass(frozen=True)
class Within:
    """A page that is HTML itself, as a list's first page is, is read as it is."""

    rule: Rule
    path: Selector

    @property
    def place(self) -> Place:
        return self.rule.place

    @property
    def fields(self) -> tuple[Declared, ...]:
        return self.rule.fields

    @property
    def is_list(self) -> bool:
        return self.rule.is_list

    @property
    def needs_json(self) -> bool:
        return False

    @property
    def records(self) -> Selector | None:
        return self.rule.records

    @property
    def selected(self) -> tuple[Field, ...]:
        return self.rule.selected

    @property
    def empty(self) -> tuple[Selector, ...]:
        return self.rule.empty

    def each(self, page: Page, options: ReadOptions) -> Iterator[Found]:
        return self.rule.each(self._html(page), options)

    def read(self, page: Page, options: ReadOptions) -> list[Found]:
        return list(self.each(page, options))

    def matches(self, name: str, page: Page, options: ReadOptions) -> bool:
        return self.rule.matches(name, self._html(page), options)

    def says_empty(self, page: Page) -> bool:
        return self.rule.says_empty(page) or self.rule.says_empty(self._html(page))

    def count_members(self, page: Page) -> int | None:
        return None

    def selector_of(self, name: str) -> Selector | None:
        return self.rule.selector_of(name)

    def unconverted(self, options: ReadOptions) -> Within:
        return replace(self, rule=self.rule.unconverted(options))

    def content_of(self, page: Page) -> Page:
        return self.rule.content_of(self._html(page))

    def unwrapped(self) -> Rule:
        return self.rule.unwrapped()

    def _html(self, page: Page) -> Page:
        if not page.is_json:
            return page
        match = self.path.first(root_of(page), page)
        value = match.value if isinstance(match, Json) else ""
        parts = value if isinstance(value, list) else [value]
        if any(isinstance(part, dict | list) for part in parts):
            raise PageError(f"Within={self.path.source} gives JSON, where a text of HTML is needed")
        html = "".join(part for part in parts if isinstance(part, str))
        return replace(page, body=html.encode(), content_type="text/html; charset=utf-8", forced_charset=None)
