"""A script, as it was written. Every part knows its place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.extract.passes import Passes
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.language.template import Template


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    place: Place
    is_input: bool = False
    is_column: bool = False
    label: str | None = None
    constant: str | None = None
    default: str | None = None

    @property
    def heading(self) -> str:
        return self.label or self.name


@dataclass(frozen=True, slots=True)
class QueryParam:
    name: str
    value: Template


@dataclass(frozen=True, slots=True)
class Render:
    """`wait_for` and `click` are CSS selectors. `max` bounds the clicks or scrolls."""

    place: Place
    wait_for: str | None = None
    click: str | None = None
    scroll: bool = False
    max: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Edge:
    place: Place
    id: str | None
    # None for an entrance.
    source: str | None
    dest: str
    url: Template
    base: Template | None = None
    # "GET" or "POST", where the script says.
    method: str | None = None
    charset: str | None = None
    # None where the edge has no EdgeInput.
    takes: tuple[str, ...] | None = None
    query: tuple[QueryParam, ...] = ()
    wait: float | None = None
    retry: int | None = None
    required: bool = False
    max: int | None = None
    render: Render | None = None

    @property
    def templates(self) -> Iterator[Template]:
        yield self.url
        if self.base:
            yield self.base
        yield from (param.value for param in self.query)

    @property
    def names(self) -> tuple[str, ...]:
        """The names that the edge refers to."""
        return tuple(dict.fromkeys(name for template in self.templates for name in template.names))


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    name: str
    place: Place
    passes: Passes
    # In script order.
    fields: Mapping[str, Declared]
    tag_filters: Mapping[str, TagFilter]
    edges: tuple[Edge, ...]
    charset: str | None = None
    # A rule could not be read, so a field that seems missing is not reported as well.
    has_broken_rule: bool = False


@dataclass(frozen=True, slots=True)
class Binding:
    name: str
    value: Template
    place: Place


@dataclass(frozen=True, slots=True)
class Request:
    place: Place
    edge: str
    sends: tuple[Binding, ...]
    takes: tuple[Binding, ...]
    required: bool = False


@dataclass(frozen=True, slots=True)
class Loop:
    place: Place
    steps: tuple[Step, ...]
    max: int | None = None


Step: TypeAlias = Request | Loop


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    name: str
    place: Place
    after: tuple[str, ...]
    steps: tuple[Step, ...]
    # The user and the password.
    login: tuple[Template, Template] | None = None


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    place: Place
    variables: Mapping[str, Variable]
    episodes: tuple[Episode, ...]
    # "Union" or "Join", where the script says.
    combine: str | None = None


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    place: Place
    inputs: Mapping[str, Variable]
    entrance: tuple[Edge, ...]
    nodes: Mapping[str, Node]
    # Empty where the map runs itself.
    sessions: Mapping[str, Session]

    @property
    def edges(self) -> tuple[Edge, ...]:
        return (*self.entrance, *(edge for node in self.nodes.values() for edge in node.edges))
