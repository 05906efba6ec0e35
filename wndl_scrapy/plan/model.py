"""A plan: the steps that every row goes through. A Program and a map that runs itself both become one.

A plan is like a database's query plan. It begins with one row, which holds the inputs, and each step turns a row
into none, one or many. `Follow` fetches pages, `Compute` and `Filter` work on the row alone, and the *blocks* have
branches of steps inside them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from wndl_scrapy.extract.rule import Declared, ReadOptions
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.model import Edge, Node, Variable
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.fuzzy_match import Matcher

# XML cannot hold this character, so no name in a script can collide with one that we make.
_MARK = "\x1f"
# The column that says how a row differs from an earlier run's.
CHANGE = "_change"


def field_of(node: str, name: str) -> str:
    """The variable for a field, where the map runs itself."""
    return f"{node}{_MARK}{name}"


def page_of(node: str) -> str:
    """The variable for the page at which a row reached a node; null if it did not."""
    return f"{_MARK}page {node}{_MARK}"


def hidden(number: int) -> str:
    """A variable that only the engine uses."""
    return f"{_MARK}{number}{_MARK}"


# These have a value only while one request is made: its address, which a sitemap or a field gave, and its lastmod.
ADDRESS, ENTRY_DATE = hidden(-1), hidden(-2)


def shown(variable: str) -> str:
    """A variable's name as the script has it; empty for those that only the engine uses."""
    return variable.rpartition(_MARK)[2]


@dataclass(frozen=True, slots=True)
class Login:
    """An episode's User and Passwd, for HTTP Basic authentication."""

    user: Template
    password: Template
    # The episode's first hop, whose origin the password is for. None on that hop itself.
    first: Hop | None


class HopKind(Enum):
    """What a hop asks for."""

    PAGE = auto()
    FILE = auto()
    # The address that an edge with a Sitemap gives, which may prove to be a site's.
    SITEMAP = auto()
    # A sitemap that a robots.txt or an index names.
    SITEMAP_PART = auto()
    ROBOTS = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    """One use of an edge."""

    # Hops with the same number share their requests: each distinct one is made once.
    step: int
    edge: Edge
    node: Node
    # For each name that the edge refers to, its value in terms of the row's variables.
    arguments: Mapping[str, Template]
    # The names among those whose values come from pages.
    from_pages: frozenset[str]
    # The hop that led here.
    before: Hop | None
    login: Login | None = None
    # The Request's own If. The edge's is in terms of `arguments`.
    condition: Expression | None = None
    # None where the script does not say.
    is_stateful: bool | None = None
    kind: HopKind = HopKind.PAGE

    @property
    def may_keep_cursor(self) -> bool:
        """Whether the script leaves it open that the server keeps a cursor."""
        return self.is_stateful is None

    @property
    def is_a_link(self) -> bool:
        """Whether a page chose where it goes, so that finding nothing there is no fault of the script's."""
        if self.kind is HopKind.SITEMAP_PART:
            # Nothing tells which pages a missing part had.
            return False
        edge = self.edge
        return edge.source == edge.dest or any(self.from_pages.intersection(t.names) for t in edge.addressing)

    @property
    def reads(self) -> frozenset[str]:
        """The variables that its request is made of."""
        names: set[str] = set()
        for template in self.arguments.values():
            names.update(template.names)
        if self.login:
            names.update(self.login.user.names, self.login.password.names)
        if self.condition:
            names.update(self.condition.names)
        if self.edge.source is not None:
            names.add(page_of(self.edge.source))
        return frozenset(names - {ADDRESS, ENTRY_DATE})


@dataclass(frozen=True, slots=True)
class Take:
    """What a row takes from a record. Fields go by their index in the record."""

    # Each field with the variable that it is bound to.
    binds: tuple[tuple[int, str], ...] = ()
    # Each field with the value that it must have.
    filters: tuple[tuple[int, Template], ...] = ()


@dataclass(frozen=True, slots=True)
class LooseFilter:
    """Keeps the records whose field best matches a variable."""

    field: int
    variable: str
    matcher: Matcher
    keeps_unmatched: bool


@dataclass(frozen=True, slots=True, eq=False)
class Compute:
    """A `<Set>`."""

    variable: str
    value: Template | Expression
    # The variable for each name in `value`.
    names: Mapping[str, str]
    # A node's Set gives null to a row that has no such page.
    page: str | None = None

    @property
    def is_copy(self) -> bool:
        return isinstance(self.value, Template) and self.value.is_whole


@dataclass(frozen=True, slots=True, eq=False)
class Filter:
    """A `<Where>`."""

    test: Expression
    names: Mapping[str, str]


@dataclass(frozen=True, slots=True, eq=False)
class NextPageLoop:
    """An edge from a node back to itself, by which a Follow goes on to its next pages."""

    hop: Hop
    take: Take
    max: int | None
    # A page is left by edges of its own rank or later: a second Loop does not go back to the first.
    rank: int = 0
    # What is computed and tested on each page, before its next link is followed.
    before: tuple[Compute | Filter, ...] = ()

    @property
    def reads(self) -> frozenset[str]:
        return self.hop.reads.union(*(step.names.values() for step in self.before))


class IfNothing(Enum):
    """What becomes of a row for which a step finds nothing."""

    KEEP = auto()
    KEEP_IF_IT_HOLDS_A_COLUMN = auto()
    DROP = auto()
    # The row goes on by another branch, so nothing is lost and nothing is counted.
    END = auto()
    # This iteration of a loop adds no row.
    END_ITERATION = auto()
    # The first step of a Nest adds no object to its list.
    END_OBJECT = auto()


class SitemapHops(NamedTuple):
    """The requests by which a Follow learns the addresses of its pages."""

    first: Hop
    part: Hop
    robots: Hop


@dataclass(frozen=True, slots=True, eq=False)
class Follow:
    """Fetch a page, and its next pages; a row goes on for each record."""

    hop: Hop
    take: Take
    if_nothing: IfNothing
    next_page_loops: tuple[NextPageLoop, ...] = ()
    loose: LooseFilter | None = None
    sitemap: SitemapHops | None = None

    @property
    def first_hop(self) -> Hop:
        """The one whose address is as the script wrote it."""
        return self.sitemap.first if self.sitemap else self.hop

    @property
    def reads(self) -> frozenset[str]:
        """The variables that the requests for its first pages are made of."""
        return self.hop.reads | self.first_hop.reads

    @property
    def takes(self) -> tuple[Take, ...]:
        return (self.take, *(next_page.take for next_page in self.next_page_loops))

    @property
    def all_binds(self) -> list[tuple[int, str]]:
        """Each field and its variable, on the first page and on next pages."""
        return [bind for take in self.takes for bind in take.binds]

    @property
    def binds(self) -> frozenset[str]:
        """The variables that every row gets here, if only as nulls."""
        return frozenset({page_of(self.hop.node.name), *(name for _, name in self.take.binds)})

    @property
    def drops_unmatched_rows(self) -> bool:
        return bool(self.take.filters or (self.loose and not self.loose.keeps_unmatched))


@dataclass(frozen=True, slots=True, eq=False)
class Download:
    """Stores the files at the addresses that some variables hold, and puts their paths in their place."""

    hop: Hop
    # The field that each of those variables is bound to.
    fields: Mapping[str, Declared]


@dataclass(frozen=True, slots=True, eq=False)
class Append:
    """The rows of each branch. With `tag`, that variable keeps equal rows of two branches apart."""

    branches: tuple[Steps, ...]
    binds: frozenset[str]
    if_nothing: IfNothing = IfNothing.END
    tag: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Join:
    """The pairs of rows from two branches that agree on the variables `on`."""

    branches: tuple[Steps, Steps]
    on: tuple[str, ...]
    # What the summary calls each branch.
    names: tuple[str, str]
    # For the variables that need not agree exactly.
    matchers: Mapping[str, Matcher] = field(default_factory=dict)
    # For each branch, whether its unmatched rows go on.
    keeps: tuple[bool, bool] = (False, False)


@dataclass(frozen=True, slots=True, eq=False)
class Fallback:
    """The rows of the first branch that finds something and does not fail."""

    branches: tuple[Steps, ...]
    binds: frozenset[str]
    if_nothing: IfNothing
    # Where each branch is written.
    lines: tuple[int, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Gather:
    """Holds its rows until all of them are there."""

    branches: tuple[Steps]


@dataclass(frozen=True, slots=True, eq=False)
class Cycle:
    """Each distinct row goes through the body once, whether it comes from before or from a Repeat."""

    branches: tuple[Steps]
    # The variable that counts a row's returns, and their limit. Below 0, no row enters.
    counter: str
    returns: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Repeat:
    """The row goes on, and a copy of it goes through the branch and back to the Cycle with that counter."""

    branches: tuple[Steps]
    counter: str


@dataclass(frozen=True, slots=True, eq=False)
class Nest:
    """The row goes on once, with the rows of the branch as a list of objects in one variable."""

    branches: tuple[Steps]
    variable: str
    # The variable under each of an object's names, in order.
    members: Mapping[str, str]
    # A row whose list is empty is dropped.
    is_required: bool = False
    # In a map: the hops of the edges that say Nest, and the page that they leave. A row with no such page gets null.
    entries: tuple[Hop, ...] = ()
    page: str | None = None


Block: TypeAlias = Append | Join | Fallback | Gather | Cycle | Repeat | Nest
Step: TypeAlias = Follow | Download | Compute | Filter | Block
Steps: TypeAlias = tuple[Step, ...]


def branches(step: Step) -> tuple[Steps, ...]:
    return step.branches if isinstance(step, Block) else ()


def walk(steps: Steps) -> Iterator[Step]:
    """Every step, those inside blocks included."""
    for step in steps:
        yield step
        for branch in branches(step):
            yield from walk(branch)


def walk_outside_nests(steps: Steps) -> Iterator[Step]:
    """Every step that the row itself may go through."""
    for step in steps:
        yield step
        for branch in () if isinstance(step, Nest) else branches(step):
            yield from walk_outside_nests(branch)


def nests(steps: Steps) -> Iterator[Nest]:
    return (step for step in walk(steps) if isinstance(step, Nest))


def follows(steps: Steps) -> Iterator[Follow]:
    return (step for step in walk(steps) if isinstance(step, Follow))


def hops(steps: Steps) -> Iterator[Hop]:
    for step in walk(steps):
        if isinstance(step, Follow | Download):
            yield step.hop
        if isinstance(step, Follow):
            yield from (next_page.hop for next_page in step.next_page_loops)
            yield from step.sitemap or ()


def hops_in_fallbacks(steps: Steps) -> frozenset[Hop]:
    """Those for which another way may make up."""
    return frozenset(hops(tuple(step for step in walk(steps) if isinstance(step, Fallback))))


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    # The script's name, and the session's where there is a Program.
    name: str
    session: str | None
    inputs: tuple[Variable, ...]
    constants: Mapping[str, str]
    # The variable under each heading, in order.
    columns: Mapping[str, str]
    steps: Steps
    # How each node's rules should read its pages.
    read_options: Mapping[str, ReadOptions]
    # The columns that tell one row from another between runs.
    keys: tuple[str, ...] = ()

    @property
    def column_variables(self) -> frozenset[str]:
        """Those that give a column, or a member of a Nest's objects."""
        return frozenset(self.columns.values()).union(*(nest.members.values() for nest in nests(self.steps)))
