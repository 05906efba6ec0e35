"""What every kind of extraction rule has in common."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link

if TYPE_CHECKING:
    from wndl_scrapy.extract.selector import Selector
    from wndl_scrapy.extract.selector_rule import Field

_LONGEST_KEY = 200

# What a column can hold.
Plain: TypeAlias = str | int | float | bool | list[Any] | dict[str, Any] | None


@dataclass(frozen=True)
class LinkValue:
    """A value that an edge follows: its text, and where it goes (None for nowhere)."""

    text: Plain
    target: Link | Form | None
    # Its field has Type="Edge", so it is compared by its address, not by a text such as "more".
    is_edge: bool = False

    @cached_property
    def key(self) -> str:
        """Equal for two values that have the same text and the same target, wherever they were found."""
        target = self.target
        place: object = None
        if isinstance(target, Link):
            place = resolve(*target)
        elif target:
            place = target.fingerprint, target.button
        key = f"{self.text!r} {place}"
        # A form may be most of its page, and is compared once for each record.
        return key if len(key) < _LONGEST_KEY else hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A text that could not be converted without a guess. It counts as null, and is reported."""

    text: str
    reason: str
    # Where the text is inside named Records: their value, with null in its place.
    rest: Plain = None

    def __str__(self) -> str:
        return f'"{self.text[:80]}" {self.reason}'


Value: TypeAlias = Plain | LinkValue | Unreadable


def plain(value: Value) -> Plain:
    if isinstance(value, LinkValue):
        return value.text
    return value.rest if isinstance(value, Unreadable) else value


def is_blank(value: Value) -> bool:
    """Null, or a list of nothing: a record with only such values does not count."""
    return value is None or value == []


class TagFilter(StrEnum):
    NO_TAG = "NoTag"
    KEEP_LINK = "KeepLink"
    KEEP_ALL = "KeepAll"


@dataclass(frozen=True, slots=True)
class Declared:
    """A field that a rule declares."""

    name: str
    place: Place
    # Type="Edge": it is there for an edge to use, and is no column.
    is_edge: bool = False
    # Read once for the page, and repeated on each record.
    is_repeated: bool = False
    # Its value is a list.
    is_many: bool = False
    # It is the response's address or one of its headers, so it says nothing of whether the rule fits.
    is_response_metadata: bool = False
    # Its value may be Unreadable.
    is_converted: bool = False
    # It is right for it to match nothing in a whole run.
    is_optional: bool = False
    # As="File": it selects an address, whose file is to be downloaded.
    is_file: bool = False
    # For named Records, whose value is a list of objects: the fields of each object.
    members: tuple[Declared, ...] = ()

    @property
    def has_files(self) -> bool:
        return self.is_file or any(member.has_files for member in self.members)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What a caller asks of a rule, beyond its own text."""

    # The fields to give as LinkValues.
    link_fields: frozenset[str] = frozenset()
    # The filters that a Schema gives its fields; one on the field itself wins.
    tag_filters: Mapping[str, TagFilter] = field(default_factory=dict)
    # Whether to say where each value came from.
    with_locations: bool = False


class SourceLocation(NamedTuple):
    """Where in a page a value came from. Lines count from 1, columns from 0."""

    # An XPath to the element, attribute or text, or a JMESPath; None from a rule that reads the source.
    path: str | None
    line: int | None
    column: int | None


class Found(NamedTuple):
    """One record of a rule: a value, and if asked for a location, for each declared field."""

    values: tuple[Value, ...]
    locations: tuple[SourceLocation | None, ...] | None = None


class Coverage(NamedTuple):
    """How one field fared on one page."""

    # In named Records, the names that lead to it, as in `reviews.by`.
    name: str
    # The records that it was looked for in.
    records: int
    # Whether it matched in any of them. A blank element, or a JSON null, is a match.
    has_match: bool


class Rule(Protocol):
    """Everything that the rest of the program may ask of a rule, so that it need not know the rule's kind."""

    @property
    def place(self) -> Place: ...

    @property
    def fields(self) -> tuple[Declared, ...]: ...

    @property
    def is_list(self) -> bool:
        """Whether a page can give many records. If not, the whole page is the one record."""

    @property
    def needs_json(self) -> bool:
        """Whether it can find records only in a JSON response."""

    @property
    def records(self) -> Selector | None:
        """The selector of its `<Records>`, if it has one. Like all its selectors, it applies to `content_of`."""

    @property
    def selected(self) -> tuple[Field, ...]:
        """Its `<Field>`s in script order. A rule that is not made of selectors has none."""

    @property
    def empty(self) -> tuple[Selector, ...]:
        """The selectors of its `<Empty>`s."""

    def each(self, page: Page, options: ReadOptions) -> Iterator[Found]:
        """The page's records in page order, none of them all null. Raises PageError."""

    def read(self, page: Page, options: ReadOptions) -> list[Found]:
        """All the records of `each`."""

    def matches(self, path: Sequence[str], page: Page, options: ReadOptions) -> bool:
        """Whether a field matches anywhere on the page, even a blank. `path` names it, after any named Records."""

    def says_empty(self, page: Page) -> bool:
        """Whether the page says that having no record is the right answer."""

    def count_members(self, page: Page) -> int | None:
        """The length of the JSON list that it reads, with the members that give no record, if there is one."""

    def selector_of(self, name: str) -> Selector | None:
        """The selector of one of its fields, if the field has one of its own."""

    def unconverted(self, options: ReadOptions) -> Rule:
        """The same rule with each `<Field>` giving the page's plain text. See `Field.unconverted`."""

    def content_of(self, page: Page) -> Page:
        """The part of the response that `unwrapped()` reads. Without `Within`, that is all of it."""

    def unwrapped(self) -> Rule:
        """The rule without its `Within`."""
