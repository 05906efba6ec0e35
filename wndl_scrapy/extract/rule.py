"""What every kind of extraction rule has in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link

# What a column can hold.
Plain: TypeAlias = str | int | float | bool | list[Any] | dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Lead:
    """A value that an edge follows: its text, and where it goes (None for nowhere)."""

    text: Plain
    target: Link | Form | None


Value: TypeAlias = Plain | Lead


def plain(value: Value) -> Plain:
    return value.text if isinstance(value, Lead) else value


def is_blank(value: Value) -> bool:
    """Null, or a list of nothing: neither keeps a record alive."""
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
    # Type="Edge": it only leads somewhere, and is no column.
    is_edge: bool = False
    # Read once for the page, and repeated on each record.
    is_repeated: bool = False
    # Its value is a list.
    is_many: bool = False


@dataclass(frozen=True, slots=True)
class Wants:
    """What a caller asks of a rule, beyond its own text."""

    # The fields to give as Leads.
    leads: frozenset[str] = frozenset()
    # The filters that a Schema gives its fields; one on the field itself wins.
    tag_filters: Mapping[str, TagFilter] = field(default_factory=dict)
    # Whether to say where each value came from.
    spots: bool = False


class Spot(NamedTuple):
    """Where in a page a value came from. Lines count from 1, columns from 0."""

    # An XPath to the element, attribute or text; None from a rule that reads the source, not the tree.
    path: str | None
    line: int | None
    column: int | None


class Found(NamedTuple):
    """One record of a rule: a value, and if wanted a spot, for each declared field."""

    values: tuple[Value, ...]
    spots: tuple[Spot | None, ...] | None = None


class Rule(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def fields(self) -> tuple[Declared, ...]: ...

    def read(self, page: Page, wants: Wants) -> list[Found]:
        """The page's records in page order, none of them all null. Raises PageError."""

    def says_empty(self, page: Page) -> bool:
        """Whether the page says that having no record is the right answer."""
