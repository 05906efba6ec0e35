"""The rule that is SoftMealy text: from a record's spans of tokens to its values."""

from __future__ import annotations

import html
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import (
    Declared,
    Found,
    LinkValue,
    ReadOptions,
    SourceLocation,
    TagFilter,
    Value,
    is_blank,
)
from wndl_scrapy.extract.softmealy.machine import run
from wndl_scrapy.extract.softmealy.model import FieldOptions, Transducer
from wndl_scrapy.extract.softmealy.separators import Separators
from wndl_scrapy.extract.softmealy.tokens import (
    BLANKS,
    TAGS,
    TEXTS,
    PageTokens,
    Token,
    TokenKind,
    is_plain_text,
    text_tokens,
)
from wndl_scrapy.extract.values import ADDRESS_ATTRIBUTES, PageValues
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.form import BUTTONS, Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.picture import picture_address
from wndl_scrapy.web.request import Link
from wndl_scrapy.web.text import collapse, visible_text
from wndl_scrapy.web.visibility import left_out

_LINK_ATTRIBUTES = {"a": "href", "area": "href", "link": "href", "frame": "src", "iframe": "src"}
_FORM_TAGS = frozenset({"form", "input", "button"})


@dataclass(frozen=True)
class SoftMealyRule:
    place: Place
    # In the order of `transducer.fields`.
    fields: tuple[Declared, ...]
    transducer: Transducer

    # It reads any page as a list, and has no selectors.
    is_list: ClassVar[bool] = True
    needs_json: ClassVar[bool] = False
    records: ClassVar[None] = None
    selected: ClassVar[tuple[()]] = ()
    empty: ClassVar[tuple[()]] = ()

    def each(self, page: Page, options: ReadOptions) -> Iterator[Found]:
        return iter(self.read(page, options))

    def read(self, page: Page, options: ReadOptions) -> list[Found]:
        source = PageTokens(page)
        reader = _Reader(page, source, options)
        fields = self.transducer.fields
        required = [n for n, field in enumerate(fields) if field.is_required]
        found: list[Found] = []
        for record, is_finished in run(self.transducer, Separators(source.tokens), 0, len(source.tokens)):
            values = tuple(reader.value(field, record.get(field.name, ())) for field in fields)
            if all(map(is_blank, values)) or any(is_blank(values[n]) for n in required):
                continue
            if not is_finished:
                # A footer may begin as a record does, but does not go on to have all that records have.
                if _lacks_a_usual_field(values, found):
                    continue
                raise _cut_short(record, reader)
            if len(found) == limits.PAGE_RECORDS:
                raise PageError(
                    f"the rule gives more than the {limits.PAGE_RECORDS:,} records one page may give"
                )
            found.append(
                Found(values, reader.locations(fields, record, values) if options.with_locations else None)
            )
        return found

    def matches(self, path: Sequence[str], page: Page, options: ReadOptions) -> bool:
        tokens = PageTokens(page).tokens
        return any(
            path[0] in record for record, _ in run(self.transducer, Separators(tokens), 0, len(tokens))
        )

    def says_empty(self, page: Page) -> bool:
        return False

    def count_members(self, page: Page) -> int | None:
        return None

    def selector_of(self, name: str) -> None:
        return None

    def unconverted(self, options: ReadOptions) -> SoftMealyRule:
        return self

    def content_of(self, page: Page) -> Page:
        return page

    def unwrapped(self) -> SoftMealyRule:
        return self


def _address_in(tag: Token) -> str | None:
    return tag.attribute(_LINK_ATTRIBUTES[tag.key]) if tag.key in _LINK_ATTRIBUTES else None


def _lacks_a_usual_field(values: tuple[Value, ...], earlier: list[Found]) -> bool:
    """Whether a field is blank that every earlier record has."""
    blanks = [n for n, value in enumerate(values) if is_blank(value)]
    return any(not any(is_blank(record.values[n]) for record in earlier) for n in blanks)


def _cut_short(record: Mapping[str, Sequence[range]], reader: _Reader) -> PageError:
    first = min((spans[0] for spans in record.values()), key=lambda span: span.start)
    return PageError(
        f"the page ends inside the record at line {reader.location(first).line}; if the page is whole, "
        "let End(_) end the record's last field, or add a move to GE before that line"
    )


class _Reader:
    """Reads values out of the spans of one page."""

    def __init__(self, page: Page, source: PageTokens, options: ReadOptions) -> None:
        self._source, self._tokens, self._options = source, source.tokens, options
        self._values = PageValues(page)
        self._page, self._is_plain = page, is_plain_text(page)

    def value(self, field: FieldOptions, spans: Iterable[range]) -> Value:
        if field.is_many:
            texts = (self._text(field, span) for span in spans)
            return [text for text in texts if text is not None]
        for span in spans:
            text = self._text(field, span)
            target = self._target(field, span) if field.name in self._options.link_fields else None
            if text is not None or target is not None:
                return LinkValue(text, target) if field.name in self._options.link_fields else text
        return None

    def locations(
        self, fields: Sequence[FieldOptions], record: Mapping[str, Sequence[range]], values: tuple[Value, ...]
    ) -> tuple[SourceLocation | None, ...]:
        return tuple(
            None if is_blank(value) else self.location(record[field.name][0])
            for field, value in zip(fields, values, strict=True)
        )

    def location(self, span: range) -> SourceLocation:
        return SourceLocation(None, *self._source.position(self._first_non_blank(span)))

    def _first_non_blank(self, span: range) -> int:
        index = span.start
        while self._tokens[index].kind in BLANKS:
            index += 1
        return index

    def _attribute(self, name: str, span: range) -> str:
        """An empty span reads the tag that follows it, so that one tag can give several fields."""
        for index in range(span.start, max(span.stop, self._first_non_blank(span) + 1)):
            value = self._tokens[index].attribute(name)
            if (
                name == "src"
                and self._tokens[index].key == "img"
                and (picture := self._source.element(index))
            ):
                value = picture_address(picture)
            if value is not None:
                return value.strip()
        return ""

    def _text(self, field: FieldOptions, span: range) -> str | None:
        if field.attribute:
            value = self._attribute(field.attribute, span)
            return (self._values.absolute(value) if field.attribute in ADDRESS_ATTRIBUTES else value) or None
        tag_filter = field.tag_filter or self._options.tag_filters.get(field.name, TagFilter.KEEP_LINK)
        return self._filtered(tag_filter, span)

    def _filtered(self, tag_filter: TagFilter, span: range) -> str | None:
        tokens = self._tokens[span.start : span.stop]
        if tag_filter is TagFilter.KEEP_ALL:
            return self._markup(tokens)
        # A value that is all hidden has been asked for, as when a selector names a hidden element.
        return self._joined(tag_filter, self._seen(span)) or self._joined(tag_filter, tokens)

    def _seen(self, span: range) -> Iterator[Token]:
        """Without the hidden elements that begin in it. One may have no end tag, so its characters are counted."""
        hidden_characters = 0
        for index in span:
            token = self._tokens[index]
            if hidden_characters > 0:
                hidden_characters -= len(token.source) if token.kind in TEXTS else 0
            elif token.kind is TokenKind.OPENING and (hidden := self._hidden_element_at(index)):
                hidden_characters = len((visible_text(hidden, with_hidden=True) or "").replace(" ", ""))
                yield from text_tokens(self._gaps[hidden]) if hidden_characters else [token]
            else:
                yield token

    def _hidden_element_at(self, index: int) -> Element | None:
        element = self._source.element(index) if self._gaps else None
        return element if element in self._gaps else None

    @cached_property
    def _gaps(self) -> dict[Element, str]:
        return left_out(self._page.document) if not (self._page.is_xml or self._page.is_json) else {}

    def _joined(self, tag_filter: TagFilter, tokens: Iterable[Token]) -> str | None:
        parts = []
        for token in tokens:
            if token.kind not in TAGS:
                parts.append(token.source)
            elif token.is_block:
                parts.append(" ")
            elif tag_filter is TagFilter.KEEP_LINK and token.key == "a" and (href := token.attribute("href")):
                parts.append(f" {self._values.absolute(href)} ")
        return collapse("".join(parts))

    def _markup(self, tokens: list[Token]) -> str | None:
        """The tokens of a text have their entities decoded, so they are escaped again."""
        parts = (
            t.source if t.kind in TAGS or self._is_plain else html.escape(t.source, False) for t in tokens
        )
        return "".join(parts).strip() or None

    def _target(self, field: FieldOptions, span: range) -> Link | Form | None:
        """Where a value leads: to the first link, form or button in it, else to the link around it."""
        if field.attribute:
            return self._values.link(self._attribute(field.attribute, span))
        for index in span:
            token = self._tokens[index]
            if token.kind is not TokenKind.OPENING:
                continue
            if href := _address_in(token):
                return self._values.link(href)
            if token.key in _FORM_TAGS and (form := self._form_at(index)):
                return form
        return self._text_target(span)

    def _form_at(self, index: int) -> Form | None:
        element = self._source.element(index)
        if element is None or not element.matches(f"form, {BUTTONS}"):
            return None
        target = self._values.target(element)
        return target if isinstance(target, Form) else None

    def _text_target(self, span: range) -> Link | Form | None:
        text = self._filtered(TagFilter.NO_TAG, span)
        if text is None:
            return None
        before = bisect_left(self._link_tags, span.start)
        if before and (href := self._tokens[self._link_tags[before - 1]].attribute("href")):
            return self._values.link(href)
        return self._values.target(Element("span", children=[Text(text)]))

    @cached_property
    def _link_tags(self) -> list[int]:
        """Each `<a>` and `</a>`, and each tag that ends a link which was left open."""
        ends = ("a", "td", "th", "tr")
        return [n for n, token in enumerate(self._tokens) if token.kind in TAGS and token.key in ends]
