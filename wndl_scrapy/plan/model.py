"""A plan: the steps that every row goes through. A Program and a map that runs itself both become one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from wndl_scrapy.extract.rule import ReadOptions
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
    return f"{_MARK}{number}{_MARK}"


def shown(variable: str) -> str:
    """A variable's name as the script has it; empty for those that only the engine uses."""
    return variable.rpartition(_MARK)[2]


@dataclass(frozen=True, slots=True)
class Login:
    user: Template
    password: Template
    # The episode's first hop, whose origin the password is for. None on that hop itself.
    first: Hop | None


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    """One use of an edge."""

    # Hops with one number make each distinct request once between them.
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

    @property
    def may_keep_cursor(self) -> bool:
        return self.is_stateful is None

    @property
    def is_a_link(self) -> bool:
        """Whether a page chose where it goes, so that finding nothing there is no fault of the script's."""
        edge = self.edge
        return edge.source == edge.dest or any(self.from_pages.intersection(t.names) for t in edge.addressing)

    @property
    def reads(self) -> frozenset[str]:
        login = (self.login.user, self.login.password) if self.login else ()
        names = {name for template in (*self.arguments.values(), *login) for name in template.names}
        names.update(self.condition.names if self.condition else ())
        return frozenset(names if self.edge.source is None else {*names, page_of(self.edge.source)})


@dataclass(frozen=True, slots=True)
class Take:
    """What a row takes from a record. Fields go by their index in the record."""

    binds: tuple[tuple[int, str], ...] = ()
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
    variable: str
    value: Template | Expression
    # The variable for each name in `value`.
    names: Mapping[str, str]
    # A node's Set gives null to a row that has no such page.
    page: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Filter:
    test: Expression
    names: Mapping[str, str]


@dataclass(frozen=True, slots=True, eq=False)
class NextPageLoop:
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
    # The row goes on by another way, so nothing is lost and nothing is counted.
    END = auto()
    # A trip of a loop adds no row.
    END_TRIP = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Follow:
    """Fetch a page, and its next pages; a row goes on for each record."""

    hop: Hop
    take: Take
    if_nothing: IfNothing
    nexts: tuple[NextPageLoop, ...] = ()
    loose: LooseFilter | None = None

    @property
    def takes(self) -> tuple[Take, ...]:
        return (self.take, *(next_page.take for next_page in self.nexts))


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
    names: tuple[str, str]
    # For those of them that need not agree exactly.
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


Block: TypeAlias = Append | Join | Fallback | Gather | Cycle | Repeat
Step: TypeAlias = Follow | Compute | Filter | Block
Steps: TypeAlias = tuple[Step, ...]


def branches(step: Step) -> tuple[Steps, ...]:
    return step.branches if isinstance(step, Block) else ()


def walk(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        for branch in branches(step):
            yield from walk(branch)


def hops(steps: Steps) -> Iterator[Hop]:
    for step in walk(steps):
        if isinstance(step, Follow):
            yield step.hop
            yield from (next_page.hop for next_page in step.nexts)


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
    # What each node's rules are asked for.
    wants: Mapping[str, ReadOptions]
    # The columns that tell one row from another between runs.
    keys: tuple[str, ...] = ()
