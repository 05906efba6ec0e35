"""A rule for a document that is inside a response, such as HTML in JSON or in a comment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.extract.inner_document import inner_page
from wndl_scrapy.extract.rule import Declared, Found, ReadOptions, Rule
from wndl_scrapy.extract.selector import Selector, root_of
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.extract.sources import JsonPath
from wndl_scrapy.web.page import Page


@dataclass(frozen=True)
class Within:
    """Where the document is in JSON, a page that is HTML itself, as a list's first page is, is read as it is."""

    rule: Rule
    steps: tuple[Selector, ...]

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
        return self.rule.each(self._content(page), options)

    def read(self, page: Page, options: ReadOptions) -> list[Found]:
        return list(self.each(page, options))

    def matches(self, path: Sequence[str], page: Page, options: ReadOptions) -> bool:
        return self.rule.matches(path, self._content(page), options)

    def says_empty(self, page: Page) -> bool:
        return bool(self.empty) and (self.rule.says_empty(page) or self.rule.says_empty(self._content(page)))

    def count_members(self, page: Page) -> int | None:
        content = self._content(page)
        return self.rule.count_members(content) if content.is_json else None

    def selector_of(self, name: str) -> Selector | None:
        return self.rule.selector_of(name)

    def unconverted(self, options: ReadOptions) -> Within:
        return replace(self, rule=self.rule.unconverted(options))

    def content_of(self, page: Page) -> Page:
        return self.rule.content_of(self._content(page))

    def unwrapped(self) -> Rule:
        return self.rule.unwrapped()

    def _content(self, page: Page) -> Page:
        needs_json = isinstance(self.steps[0], JsonPath) and not self.steps[0].inside
        return page if needs_json and not page.is_json else inner_page(self.steps, root_of(page), page)
