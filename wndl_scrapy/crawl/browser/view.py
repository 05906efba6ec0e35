"""One state of a page in the browser, read with the node's rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from wndl_scrapy.crawl.browser.merge import ShownRecord
from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch
from wndl_scrapy.engine.read_page import read_page
from wndl_scrapy.extract.rule_set import Record, RuleSet
from wndl_scrapy.extract.selector import css
from wndl_scrapy.web.address import without_fragment
from wndl_scrapy.web.charset import UTF8, known_charset
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

HTML = "text/html; charset=utf-8"
_MARK = "data-wndl"


@dataclass(frozen=True)
class _Serialised(Page):
    """Its body is UTF-8, but its forms and links are still written in the charset that it came in."""

    original_charset: str = UTF8

    @cached_property
    def charset(self) -> str:
        return self.original_charset


@dataclass(frozen=True)
class DomState:
    """What page.js tells of a page. Two are equal if they show the same."""

    url: str
    charset: str
    html: str
    # The same markup with a mark on each element, or empty if the page is only to be read.
    marked: str
    is_loaded: bool = field(compare=False)
    # The seconds of its shortest timer that may yet bring something.
    timer: float | None = field(compare=False)


class RenderedState:
    def __init__(
        self, fetch: Fetch, dom_state: DomState, headers: Mapping[str, str], has_navigated: bool
    ) -> None:
        self._fetch, self._marked = fetch, dom_state.marked
        url, body = without_fragment(dom_state.url), dom_state.html.encode(errors="replace")
        self._has_moved = has_navigated or url != without_fragment(fetch.request.url)
        self.page = _Serialised(
            url, body, HTML, headers=headers, original_charset=known_charset(dom_state.charset) or UTF8
        )

    @cached_property
    def outcome(self) -> Extracted | Failed:
        fetch = replace(
            self._fetch, read_options=replace(self._fetch.read_options, with_locations=bool(self._marked))
        )
        return read_page(fetch, self.page, was_redirected=self._has_moved)

    @property
    def says_empty(self) -> bool:
        return isinstance(self.outcome, Extracted) and self.outcome.says_empty

    def has(self, selector: str) -> bool:
        return css(selector).first(self.page.document, self.page) is not None

    def elements(self, selector: str) -> list[str]:
        """The names by which page.js knows the elements that match."""
        matches = css(selector).all(self.page.document, self.page)
        marks = (self._marks.get((m.source_line, m.source_col)) for m in matches if isinstance(m, Element))
        return [mark[0] for mark in marks if mark]

    @cached_property
    def shown_records(self) -> list[ShownRecord]:
        records = self.outcome.records if isinstance(self.outcome, Extracted) else []
        own = _own_fields(self._fetch.hop.node.rule_set)
        return [ShownRecord(record, own, *self._mark_of(record, own)) for record in records]

    def _mark_of(self, record: Record, own: list[int]) -> tuple[str | None, str | None]:
        """The name and the position of the first element that gave the record one of its own values."""
        for n in own:
            location = record.locations[n] if record.locations else None
            if location and location.path:
                return self._marks.get((location.line, location.column), (None, None))
        return None, None

    @cached_property
    def _marks(self) -> dict[tuple[int | None, int | None], tuple[str, str | None]]:
        """Each element's name and position, by its place in the markup. Both markups give one tree."""
        marked_elements = Page(self.page.url, self._marked.encode(errors="replace"), HTML).document.select(
            "*"
        )
        marks = {}
        for element, marked in zip(self.page.document.select("*"), marked_elements, strict=False):
            if mark := marked.attr(_MARK):
                name, _, position = mark.partition(" ")
                marks[element.source_line, element.source_col] = name, position or None
        return marks


def _own_fields(rule_set: RuleSet) -> list[int]:
    """The fields that differ from record to record, unlike a count or a next link; all, if there are none."""
    names: set[str] = set()
    for rule in rule_set.rules:
        if rule.is_list:
            names.update(
                each.name for each in rule.fields if not (each.is_repeated or each.is_response_metadata)
            )
    return [n for n, name in enumerate(rule_set.names) if name in names or not names]
