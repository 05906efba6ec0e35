"""The bookkeeping of work in progress: tasks, and the two things that a task can wait for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from wndl_scrapy.engine.fetch import Extracted, Gone
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.request_builder import RequestBuilder
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.spill import SpillList, SpillSet, SpillStore
from wndl_scrapy.plan.dataflow import Station


@dataclass(slots=True, eq=False)
class PendingFetch:
    """One distinct request of one step."""

    outcome: Extracted | Gone | Failure | None = None
    waiting: list[Task] = field(default_factory=list)
    # For a next page, the identity of the page that first led to it.
    came_from: bytes | None = None


class Loss(NamedTuple):
    """Rows that were dropped or held back. It enters the report only if no fallback makes up for it."""

    record: Callable[[], None]
    is_failure: bool


class InputRun:
    """The walk of the plan for one input row."""

    __slots__ = ("answers", "asker", "given", "input_index", "memory", "tickets")

    def __init__(
        self, input_index: int, given: Mapping[str, str], asker: RequestBuilder, memory: SpillStore
    ) -> None:
        self.input_index, self.given, self.asker, self.memory = input_index, given, asker, memory
        # The requests that are under way or have failed. The others have their answers in memory.
        self.tickets: dict[bytes, PendingFetch] = {}
        self.answers: SpillList[tuple[Extracted | Gone, bytes | None]] = self.pile()

    def marks(self) -> SpillSet:
        return SpillSet(self.memory, self.input_index)

    def pile(self) -> SpillList[Any]:
        return SpillList(self.memory, self.input_index)


@dataclass(slots=True, eq=False)
class Scope:
    """All the work under one parent row, inside one block. It has finished when no task is left in it."""

    run: InputRun
    parent: Scope | None = None
    # Takes a row that reaches the end of a branch, and gives the rows that go on after the block.
    collect: Callable[[int, Row], Iterable[Row]] = lambda branch, row: ()
    depth: int = 0
    tasks: int = 0
    waiting: Task | None = None
    # The rows that have passed each point where equal rows merge.
    seen: SpillSet = field(init=False)
    # A row was held back or dropped here, so having no rows does not mean that nothing was there.
    has_lost_rows: bool = False
    has_failed: bool = False
    # Where a fallback's way keeps its losses until it is known whether they count.
    losses: list[Loss] | None = None

    def __post_init__(self) -> None:
        self.seen = self.run.marks()

    def inner(self, collect: Callable[[int, Row], Iterable[Row]], losses: list[Loss] | None = None) -> Scope:
        return Scope(self.run, self, collect, self.depth + 1, losses=losses)

    def outer(self, depth: int) -> Scope:
        scope = self
        while scope.depth > depth and scope.parent:
            scope = scope.parent
        return scope

    def lose(self, loss: Loss) -> None:
        self.has_lost_rows = True
        self.has_failed |= loss.is_failure
        if self.losses is not None:
            self.losses.append(loss)
        elif self.parent:
            self.parent.lose(loss)
        else:
            loss.record()


# What a task asks of the engine: to send a row to a station, or to wait for a fetch or for a scope to finish.
Command: TypeAlias = tuple[Station, Row, Scope] | PendingFetch | Scope
Work: TypeAlias = Iterator[Command]


class Task(NamedTuple):
    work: Work
    scope: Scope
