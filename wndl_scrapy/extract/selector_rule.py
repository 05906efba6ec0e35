"""The rule that is made of `<Records>`, `<Field>` and `<Empty>`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.conversion import Conversion, ConversionEvidence
from wndl_scrapy.extract.inner_document import inner_page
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
    plain,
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
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.picture import is_fallback_copy


@dataclass(frozen=True, slots=True)
class Field:
    """A `<Field>`, or named `<Records>`, whose selector picks the objects and whose `members` fill them."""

    declared: Declared
    selector: Selector
    tag_filter: TagFilter | None = None
    regex: re.Pattern[str] | None = None
    conversion: Conversion | None = None
    # The selector applies to the document that these lead to.
    within: tuple[Selector, ...] = ()
    members: tuple[Field, ...] = ()

    def unconverted(self, options: ReadOptions) -> Field:
        """The field without its conversion, and giving text in place of markup.

        A Regex was written for the markup that its TagFilter leaves, so a field with one keeps that filter.
        """
        tag_filter = self.effective_tag_filter(options) if self.regex else TagFilter.NO_TAG
        members = tuple(member.unconverted(ReadOptions()) for member in self.members)
        return replace(self, conversion=None, tag_filter=tag_filter, members=members)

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
        fields = [self.selected[n] for n in self._per_record]
        own = [self.records] if self.records else [(*field.within, field.selector)[0] for field in fields]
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
        readers = [self._reader(field, page, values, options) for field in self.selected]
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

    def matches(self, path: Sequence[str], page: Page, options: ReadOptions) -> bool:
        field = next(field for field in self.selected if field.declared.name == path[0])
        reader = self._reader(field, page, PageValues(page), options)
        return any(reader.matches(context, path[1:]) for context in self._contexts_of(field, page))

    def _reader(self, field: Field, page: Page, values: PageValues, options: ReadOptions) -> FieldReader:
        return FieldReader(field, page, values, options, lambda: self._contexts_of(field, page))

    def _contexts_of(self, field: Field, page: Page) -> list[Context]:
        return (
            records_of(self.records, page)
            if self.records and not field.declared.is_repeated
            else [root_of(page)]
        )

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


def records_of(selector: Selector, page: Page, context: Context | None = None) -> list[Context]:
    """Those of the page, or those in one record."""
    contexts: list[Context] = []
    for match in selector.all(root_of(page) if context is None else context, page):
        if isinstance(match, Json) and isinstance(match.value, list):
            contexts += (
                Json(member, f"{match.path} | [{n}]", match.is_item) for n, member in enumerate(match.value)
            )
        elif isinstance(match, Element | Json):
            contexts.append(match)
        else:
            raise PageError(f"the Records selector {selector.source} gives text, where elements are needed")
    return contexts


class FieldReader:
    """One field, on one page."""

    def __init__(
        self,
        field: Field,
        page: Page,
        values: PageValues,
        options: ReadOptions,
        contexts: Callable[[], Iterable[Context]] = tuple,
    ) -> None:
        """`contexts` gives all the records that the field is read in, whose values explain an unclear number."""
        self._field, self._page, self._values, self._options = field, page, values, options
        self._contexts = contexts
        self._tag_filter = field.effective_tag_filter(options)
        self._is_link = field.declared.name in options.link_fields

    def value(self, context: Context) -> Value:
        field = self._field
        if field.within:
            reader, root = self._inner(context)
            return reader.value(root)
        if field.declared.is_many:
            return self._objects(context) if field.members else self._all_values(context)
        match = field.selector.first(context, self._page)
        if match is None:
            return None
        return self._link(match) if self._is_link else self._converted(match)

    def matches(self, context: Context, path: Sequence[str] = ()) -> bool:
        """Whether it matches, or the member that `path` names does. A text that the Regex misses is no match."""
        if self._field.within:
            reader, root = self._inner(context)
            return reader.matches(root, path)
        if path:
            member = self._members[path[0]]
            return any(member.matches(each, path[1:]) for each in self._records_in(context))
        selector = self._field.selector
        match = selector.first(context, self._page)
        if self._field.members:
            is_only_itself = match == context and not self._records_in(context)
            return not is_only_itself and finds_blank(selector, context, self._page)
        if match is not None and self._values.text(match, self._tag_filter) not in (None, ""):
            if self._field.declared.is_file:
                return self._file_address(match) is not None
            return self._text(match) is not None
        return finds_blank(selector, context, self._page)

    def location(self, context: Context) -> SourceLocation | None:
        """A value from an inner document is placed at what holds that document."""
        match = (*self._field.within, self._field.selector)[0].first(context, self._page)
        return None if match is None else location_of(match, context)

    def _inner(self, context: Context) -> tuple[FieldReader, Context]:
        page = inner_page(self._field.within, context, self._page)
        root = root_of(page)
        return FieldReader(
            replace(self._field, within=()), page, PageValues(page), self._options, lambda: [root]
        ), root

    def _link(self, match: Match) -> LinkValue | None:
        text = self._text(match)
        target = self._values.link(str(text or "")) if self._field.regex else self._values.target(match)
        return (
            None if text is None and target is None else LinkValue(text, target, self._field.declared.is_edge)
        )

    def _all_values(self, context: Context) -> Value:
        """One value that cannot be read makes the whole list unreadable."""
        values = []
        for match in self._all_matches(context):
            value = self._converted(match)
            if isinstance(value, Unreadable):
                return value
            if value is not None:
                values.append(value)
        return values

    def _all_matches(self, context: Context) -> Iterator[Match]:
        for match in self._field.selector.all(context, self._page):
            yield from _members(match)

    def _objects(self, context: Context) -> Value:
        """As among a rule's records, one whose own fields are all blank does not count."""
        objects: list[Plain] = []
        misread = None
        for record in self._records_in(context):
            values = {name: member.value(record) for name, member in self._members.items()}
            if not all(is_blank(values[name]) for name in self._own_members):
                objects.append({name: plain(value) for name, value in values.items()})
                misread = misread or _first_misread(values)
        return replace(misread, rest=objects) if misread else objects

    def _records_in(self, context: Context) -> list[Context]:
        """`li` inside an `li` means those below it, though a field's `li` can be the record itself."""
        found = records_of(self._field.selector, self._page, context)
        return [each for each in found if isinstance(each, Json) or each != context]

    @cached_property
    def _members(self) -> dict[str, FieldReader]:
        def contexts() -> Iterator[Context]:
            return (each for context in self._contexts() for each in self._records_in(context))

        return {
            member.declared.name: FieldReader(member, self._page, self._values, ReadOptions(), contexts)
            for member in self._field.members
        }

    @cached_property
    def _own_members(self) -> list[str]:
        return [member.name for member in self._field.declared.members if not member.is_response_metadata]

    def _converted(self, match: Match) -> Plain | Unreadable:
        if self._field.declared.is_file:
            return self._file_address(match)
        conversion, text = self._field.conversion, self._text(match)
        if conversion is None:
            return text
        whole = self._values.text(match, self._tag_filter) if self._field.regex else text
        return conversion.of_match(match, text, whole, self._evidence)

    def _file_address(self, match: Match) -> str | None:
        link = (
            self._values.link(str(self._text(match) or "")) if self._field.regex else self._values.file(match)
        )
        return link and self._values.absolute(link.href)

    @cached_property
    def _evidence(self) -> ConversionEvidence:
        return ConversionEvidence(self._page, self._texts)

    def _texts(self) -> Iterator[Plain]:
        most = None if self._field.declared.is_many else 1
        for context in self._contexts():
            yield from map(self._text, itertools.islice(self._all_matches(context), most))

    def _text(self, match: Match) -> Plain:
        regex = self._field.regex
        if regex is None:
            return self._values.text(match, self._tag_filter)
        text = self._values.searched_text(match, self._tag_filter)
        if text is None:
            return None
        found = regex.search(text if isinstance(text, str) else dump_json(text))
        kept = found and found[1 if regex.groups else 0]
        return (kept.strip() or None) if kept else None


def _first_misread(values: dict[str, Value]) -> Unreadable | None:
    for name, value in values.items():
        if isinstance(value, Unreadable):
            return replace(value, reason=f"in {name} {value.reason}")
    return None


def _members(match: Match) -> list[Match]:
    if isinstance(match, Json) and isinstance(match.value, list):
        return [match._replace(value=member) for member in match.value]
    is_repeat = isinstance(match, TextMatch) and match.attribute == "src" and is_fallback_copy(match.element)
    return [] if is_repeat else [match]
