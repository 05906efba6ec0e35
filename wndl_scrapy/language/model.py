"""A script, as it was written. Every part knows its place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.extract.selector import Selector
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.language.body import Body
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.template import Template

# In the If of an edge that has a Sitemap, the date that the sitemap gives an address.
LASTMOD = "lastmod"


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    place: Place
    is_input: bool = False
    is_column: bool = False
    label: str | None = None
    constant: str | None = None
    default: str | None = None
    # Its value is the name of its input row's proxy, in WNDL_PROXIES.
    names_proxy: bool = False

    @property
    def heading(self) -> str:
        return self.label or self.name


@dataclass(frozen=True, slots=True)
class Param:
    """A query parameter or a header."""

    name: str
    value: Template


@dataclass(frozen=True, slots=True)
class Counter:
    """`start` is its value for a chain's first page."""

    name: str
    counts_records: bool
    start: int
    step: int


@dataclass(frozen=True, slots=True)
class Set:
    place: Place
    name: str
    value: Template | Expression
    # In a node: it is no column.
    is_edge: bool = False


@dataclass(frozen=True, slots=True)
class Where:
    place: Place
    test: Expression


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
    # The names in its EdgeInput, or None if it has none.
    takes: tuple[str, ...] | None = None
    query: tuple[Param, ...] = ()
    # A field that holds the form's button to click.
    button: Template | None = None
    headers: tuple[Param, ...] = ()
    body: Body | None = None
    counter: Counter | None = None
    condition: Expression | None = None
    # It is followed only if the edge before it fails or finds nothing.
    is_fallback: bool = False
    wait: float | None = None
    retry: int | None = None
    required: bool = False
    max: int | None = None
    render: Render | None = None
    # Its URL is a sitemap or a site, and it goes to each listed address in which this finds a match.
    sitemap: re.Pattern[str] | None = None
    # The column that holds all that lies beyond it.
    nest: str | None = None

    @property
    def addressing(self) -> Iterator[Template]:
        """The values that say which page is meant."""
        yield from filter(None, (self.url, self.base, self.button, self.body.template if self.body else None))
        yield from (param.value for param in self.query)

    @property
    def templates(self) -> Iterator[Template]:
        yield from self.addressing
        yield from (header.value for header in self.headers)

    @property
    def formulas(self) -> Iterator[Template | Expression]:
        yield from self.templates
        if self.condition:
            yield self.condition

    @property
    def names(self) -> tuple[str, ...]:
        """The names that the edge needs values for."""
        names = dict.fromkeys(chain.from_iterable(formula.names for formula in self.formulas))
        own = (self.counter and self.counter.name, self.sitemap and LASTMOD)
        return tuple(name for name in names if name not in own)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    name: str
    place: Place
    rule_set: RuleSet
    # In script order.
    fields: Mapping[str, Declared]
    tag_filters: Mapping[str, TagFilter]
    edges: tuple[Edge, ...]
    charset: str | None = None
    # A rule could not be read, so a field that seems missing is not reported as well.
    has_broken_rule: bool = False
    expects: tuple[Selector, ...] = ()
    total: Field | None = None
    computations: tuple[Set | Where, ...] = ()


@dataclass(frozen=True, slots=True)
class Binding:
    name: str
    value: Template
    place: Place


@dataclass(frozen=True, slots=True)
class Request:
    place: Place
    edge: str
    # Its VarBinds: those that give the edge a value, and those that take one from the node.
    sends: tuple[Binding, ...]
    takes: tuple[Binding, ...]
    required: bool = False
    condition: Expression | None = None

    @property
    def formulas(self) -> Iterator[Template | Expression]:
        yield from (binding.value for binding in (*self.sends, *self.takes))
        if self.condition:
            yield self.condition


@dataclass(frozen=True, slots=True)
class Loop:
    place: Place
    steps: tuple[Step, ...]
    max: int | None = None


@dataclass(frozen=True, slots=True)
class Try:
    place: Place
    # The steps that are tried first, then those of each Else.
    branches: tuple[tuple[Step, ...], ...]


@dataclass(frozen=True, slots=True)
class NestedSteps:
    """`name` is the variable that gets the list."""

    place: Place
    name: str
    steps: tuple[Step, ...]
    required: bool = False


Step: TypeAlias = Request | Loop | Set | Where | Try | NestedSteps


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    name: str
    place: Place
    after: tuple[str, ...]
    steps: tuple[Step, ...]
    # The user and the password.
    login: tuple[Template, Template] | None = None
    # None where the script does not say.
    is_stateful: bool | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    """How a join compares one variable: normalised, and with a threshold also by similarity."""

    place: Place
    threshold: float | None
    # What each name means.
    aliases: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    place: Place
    variables: Mapping[str, Variable]
    episodes: tuple[Episode, ...]
    # "Union" or "Join", where the script says.
    combine: str | None = None
    # "First" or "All": whose unmatched rows a join keeps.
    keep: str | None = None
    matches: Mapping[str, Match] = field(default_factory=dict)
    keys: Mapping[str, Place] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    place: Place
    inputs: Mapping[str, Variable]
    entrance: tuple[Edge, ...]
    nodes: Mapping[str, Node]
    # Empty where the map runs itself.
    sessions: Mapping[str, Session]
    # None where the script does not say.
    is_stateful: bool | None = None
    # The inputs file to use when a run is given no inputs, relative to the script.
    inputs_file: str | None = None
    # The columns that tell rows apart between runs, for each session that names none of its own.
    keys: Mapping[str, Place] = field(default_factory=dict)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return (*self.entrance, *chain.from_iterable(node.edges for node in self.nodes.values()))
