"""The bookkeeping of work in progress: tasks, and the two things that a task can wait for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.nesting import POSITION, NestedList, Position
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.request_builder import PageRequest, RequestBuilder
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.spill import SpillList, SpillSet, SpillStore
from wndl_scrapy.plan.dataflow import PlanPoint


@dataclass(slots=True, eq=False)
class PendingFetch:
    """One distinct request of one step, and the tasks that wait for its outcome."""

    outcome: Extracted | Gone | Failure | None = None
    waiting: list[Task] = field(default_factory=list)
    # For a next page, the identity of the page that first led to it.
    came_from: bytes | None = None


class Loss(NamedTuple):
    """Rows that were dropped or held back. It enters the report only if no fallback makes up for it."""

    add_to_report: Callable[[], None]
    is_failure: bool
    # The request that failed, if that is the cause.
    failure: Failure | None = None


class InputRun:
    """The run of the plan for one input row."""

    __slots__ = (
        "_store",
        "answered",
        "chains",
        "given",
        "input_index",
        "pending",
        "request_builder",
        "unproved",
    )

    def __init__(
        self, input_index: int, given: Mapping[str, str], request_builder: RequestBuilder, store: SpillStore
    ) -> None:
        self.input_index = input_index
        # The input row's values and the script's constants.
        self.given = given
        self.request_builder = request_builder
        self._store = store
        # Each request is in one of these two, under its digest. One that failed stays in the first.
        self.pending: dict[bytes, PendingFetch] = {}
        self.answered: SpillList[tuple[Extracted | Gone, bytes | None]] = self.new_list()
        # How many chains of next pages each step has begun.
        self.chains = Counter[int]()
        # Finished rows whose nested lists are not yet known to be whole.
        self.unproved: SpillList[Row] = self.new_list()

    def new_set(self) -> SpillSet:
        return SpillSet(self._store, self.input_index)

    def new_list(self) -> SpillList[Any]:
        return SpillList(self._store, self.input_index)


# Asks the engine for a page, which it fetches unless the step has asked for it before.
RequestPage: TypeAlias = Callable[[InputRun, PageRequest], PendingFetch]
# Takes a branch's number and a row that has reached its end. Gives the rows that go on after the block.
Collector: TypeAlias = Callable[[int, Row], Iterable[Row]]


@dataclass(slots=True, eq=False)
class Scope:
    """All the work under one parent row, inside one block. It has finished when no task is left in it."""

    run: InputRun
    parent: Scope | None = None
    collect: Collector = lambda branch, row: ()
    depth: int = 0
    # How many tasks it has, and the task outside it that waits for those to end.
    tasks: int = 0
    waiting: Task | None = None
    # The rows that have passed each point where equal rows merge.
    seen: SpillSet = field(init=False)
    # A row was held back or dropped here, so having no rows does not mean that nothing was there.
    has_lost_rows: bool = False
    has_failed: bool = False
    # Where a Nest, or a branch of a fallback, keeps its losses until it is known how they count.
    losses: list[Loss] | None = None
    # Inside a Nest: the list that its rows go to, and the earliest position at which each of `seen` has come.
    nested: NestedList | None = None
    _earliest: dict[bytes, Position] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.seen = self.run.new_set()

    def inner(
        self, collect: Collector, losses: list[Loss] | None = None, nested: NestedList | None = None
    ) -> Scope:
        return Scope(self.run, self, collect, self.depth + 1, losses=losses, nested=nested or self.nested)

    def is_earliest(self, key: bytes, row: Row) -> bool:
        """Inside a Nest, a row goes on after an equal one if it belongs before that in the list."""
        if self.nested is None:
            return False
        position, earliest = row.values[POSITION], self._earliest.get(key)
        if earliest is not None and earliest <= position:
            return False
        self._earliest[key] = position
        return True

    def outer(self, depth: int) -> Scope:
        """The enclosing scope at that depth."""
        scope = self
        while scope.depth > depth and scope.parent:
            scope = scope.parent
        return scope

    def lose(self, loss: Loss) -> None:
        """Passes a loss outwards, to the nearest fallback or Nest, or else to the report."""
        self.has_lost_rows = True
        self.has_failed |= loss.is_failure
        if self.losses is not None:
            self.losses.append(loss)
        elif self.parent:
            self.parent.lose(loss)
        else:
            loss.add_to_report()


@dataclass(slots=True, eq=False)
class Task:
    work: Work
    scope: Scope


# What a task asks of the engine: to send a row to a point of the plan, to begin another task, or to wait for a
# fetch or a scope.
Command: TypeAlias = tuple[PlanPoint, Row, Scope] | Task | PendingFetch | Scope
Work: TypeAlias = Iterator[Command]
