"""The rule that is SoftMealy text: from a record's stretches of tokens to its values."""

from __future__ import annotations

import html
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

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
from wndl_scrapy.extract.softmealy.tokens import BLANKS, TAGS, PageTokens, TokenKind, is_plain_text
from wndl_scrapy.extract.values import ADDRESS_ATTRIBUTES, PageValues
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.form import BUTTONS, Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link
from wndl_scrapy.web.text import collapse

_LINK_ATTRIBUTES = {"a": "href", "area": "href", "link": "href", "frame": "src", "iframe": "src"}
_FORM_TAGS = frozenset({"form", "input", "button"})


@dataclass(frozen=True)
class SoftMealyRule:
    place: Place
    # In the order of `transducer.fields`.
    fields: tuple[Declared, ...]
    transducer: Transducer

    def read(self, page: Page, wants: ReadOptions) -> list[Found]:
        source = PageTokens(page)
        reader = _Reader(page, source, wants)
        fields = self.transducer.fields
        required = [n for n, field in enumerate(fields) if field.is_required]
        found: list[Found] = []
        for record, is_finished in run(self.transducer, Separators(source.tokens), 0, len(source.tokens)):
            values = tuple(reader.value(field, record.get(field.name, ())) for field in fields)
            if all(map(is_blank, values)) or any(is_blank(values[n]) for n in required):
                continue
            if not is_finished:
                # A footer may begin as a record does, but does not go on to have all that records have.
                usual = (n for n in range(len(fields)) if not any(is_blank(f.values[n]) for f in found))
                if any(is_blank(values[n]) for n in usual):
                    continue
                first = min((stretches[0] for stretches in record.values()), key=lambda s: s.start)
                raise PageError(
                    f"the page ends inside the record at line {reader.spot(first).line}; if the page is whole, "
                    "let End(_) end the record's last field, or add a move to GE before that line"
                )
            if len(found) == limits.PAGE_RECORDS:
                raise PageError(
                    f"the rule gives more than the {limits.PAGE_RECORDS:,} records one page may give"
                )
            spots = None
            if wants.spots:
                pairs = zip(fields, values, strict=True)
                spots = tuple(None if is_blank(v) else reader.spot(record[f.name][0]) for f, v in pairs)
            found.append(Found(values, spots))
        return found

    def says_empty(self, page: Page) -> bool:
        return False


class _Reader:
    """Reads values out of the stretches of one page."""

    def __init__(self, page: Page, source: PageTokens, wants: ReadOptions) -> None:
        self._source, self._tokens, self._wants = source, source.tokens, wants
        self._values = PageValues(page)
        self._is_plain = is_plain_text(page)

    def value(self, field: FieldOptions, stretches: Iterable[range]) -> Value:
        if field.is_many:
            return [text for stretch in stretches if (text := self._text(field, stretch)) is not None]
        for stretch in stretches:
            text = self._text(field, stretch)
            target = self._target(field, stretch) if field.name in self._wants.leads else None
            if text is not None or target is not None:
                return LinkValue(text, target) if field.name in self._wants.leads else text
        return None

    def spot(self, stretch: range) -> SourceLocation:
        return SourceLocation(None, *self._source.position(self._first_solid(stretch)))

    def _first_solid(self, stretch: range) -> int:
        index = stretch.start
        while self._tokens[index].kind in BLANKS:
            index += 1
        return index

    def _attribute(self, name: str, stretch: range) -> str:
        """An empty stretch reads the tag that follows it, so that one tag can give several fields."""
        indexes = range(stretch.start, max(stretch.stop, self._first_solid(stretch) + 1))
        return next((v for n in indexes if (v := self._tokens[n].attribute(name)) is not None), "").strip()

    def _text(self, field: FieldOptions, stretch: range) -> str | None:
        if field.attribute:
            value = self._attribute(field.attribute, stretch)
            return (self._values.absolute(value) if field.attribute in ADDRESS_ATTRIBUTES else value) or None
        tag_filter = field.tag_filter or self._wants.tag_filters.get(field.name, TagFilter.KEEP_LINK)
        return self._filtered(tag_filter, stretch)

    def _filtered(self, tag_filter: TagFilter, stretch: range) -> str | None:
        tokens = self._tokens[stretch.start : stretch.stop]
        if tag_filter is TagFilter.KEEP_ALL:
            markup = (
                t.source if t.kind in TAGS or self._is_plain else html.escape(t.source, False) for t in tokens
            )
            return "".join(markup).strip() or None
        parts = []
        for token in tokens:
            if token.kind not in TAGS:
                parts.append(token.source)
            elif token.is_block:
                parts.append(" ")
            elif tag_filter is TagFilter.KEEP_LINK and token.key == "a" and (href := token.attribute("href")):
                parts.append(f" {self._values.absolute(href)} ")
        return collapse("".join(parts))

    def _target(self, field: FieldOptions, stretch: range) -> Link | Form | None:
        """Where a value leads: to the first link, form or button in it, else to the link around it."""
        if field.attribute:
            return self._values.link(self._attribute(field.attribute, stretch))
        for index in stretch:
            token = self._tokens[index]
            if token.kind is not TokenKind.OPENING:
                continue
            if token.key in _LINK_ATTRIBUTES and (href := token.attribute(_LINK_ATTRIBUTES[token.key])):
                return self._values.link(href)
            element = self._source.element(index) if token.key in _FORM_TAGS else None
            if element is None or not element.matches(f"form, {BUTTONS}"):
                continue
            if isinstance(form := self._values.target(element), Form):
                return form
        text = self._filtered(TagFilter.NO_TAG, stretch)
        if text is None:
            return None
        before = bisect_left(self._link_tags, stretch.start)
        if before and (href := self._tokens[self._link_tags[before - 1]].attribute("href")):
            return self._values.link(href)
        return self._values.target(Element("span", children=[Text(text)]))

    @cached_property
    def _link_tags(self) -> list[int]:
        """Each `<a>` and `</a>`, and each tag that ends a link which was left open."""
        ends = ("a", "td", "th", "tr")
        return [n for n, token in enumerate(self._tokens) if token.kind in TAGS and token.key in ends]
