"""Collecting the rows beyond a Nest into one column of their parent.

Responses come in any order, so each row inside a Nest carries its `Position`, and the list is sorted by that.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from wndl_scrapy import limits
from wndl_scrapy.engine.rows import Row, digest, is_only_padding
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.extract.rule import Plain, plain
from wndl_scrapy.plan.model import Nest, hidden

# The variable that holds a row's Position. Rows outside every Nest lack it.
POSITION = hidden(0)


class Position(NamedTuple):
    """Where a row would come if pages were read one at a time."""

    # A loop's later iterations come after its earlier ones.
    returns: int = 0
    # The numbers of the branches, pages and records on the row's way.
    path: tuple[int, ...] = ()

    def then(self, *numbers: int) -> Position:
        return Position(self.returns, self.path + numbers)


def placed(row: Row, number: int) -> Row:
    """The row as one of several that come from it."""
    position = row.values.get(POSITION)
    return Row({**row.values, POSITION: position.then(number)}, row.sources) if position else row


def returning(row: Row) -> Row:
    """The row as it goes back to the start of a loop."""
    position = row.values.get(POSITION)
    if position is None:
        return row
    return Row({**row.values, POSITION: Position(position.returns + 1, position.path)}, row.sources)


@dataclass(frozen=True, slots=True)
class Nested:
    """The source of a Nest's column."""

    # It stands for the records behind all the objects.
    records: bytes
    # The objects, at any depth.
    size: int = field(repr=False)
    # The nodes that gave it a first page which said that there is more, and no second.
    stuck_nodes: frozenset[str] = field(repr=False)
    # The row behind each object, where a trace asks for them.
    rows: tuple[Row, ...] = field(repr=False, compare=False)


def stuck_nodes_of(row: Row) -> frozenset[str]:
    return frozenset[str]().union(*(source.stuck_nodes for source in _nested_sources(row)))


def _nested_sources(row: Row) -> Iterable[Nested]:
    return (source for source in row.sources.values() if isinstance(source, Nested))


class _Entry(NamedTuple):
    position: Position
    # Equal for rows that are one.
    key: bytes
    members: dict[str, Plain]
    size: int
    row: Row | None


class NestedList:
    """One parent's list. It waits on disk until it is whole."""

    def __init__(
        self, nest: Nest, extracted: Collection[str], entries: SpillList[Any], keeps_rows: bool
    ) -> None:
        self._members: Mapping[str, str] = nest.members
        self._extracted = [name for name in nest.members.values() if name in extracted]
        self._entries: SpillList[_Entry] = entries
        self._keeps_rows = keeps_rows
        self._size = 0
        self.stuck_nodes: set[str] = set()

    @property
    def is_too_large(self) -> bool:
        return self._size > limits.NEST_OBJECTS

    def add(self, row: Row, key: bytes) -> None:
        if self.is_too_large or is_only_padding(row, self._extracted or self._members.values()):
            return
        inner = (row.sources.get(name) for name in self._members.values())
        size = 1 + sum(source.size for source in inner if isinstance(source, Nested))
        self._size += size
        self.stuck_nodes |= stuck_nodes_of(row)
        members = {heading: plain(row.values.get(name)) for heading, name in self._members.items()}
        self._entries.add(_Entry(row.values[POSITION], key, members, size, row if self._keeps_rows else None))

    def finish(self) -> tuple[list[dict[str, Plain]], Nested]:
        """The column's value and its source. An object that was reached in several ways has the earliest's place."""
        distinct: dict[bytes, _Entry] = {}
        for entry in sorted(self._entries, key=attrgetter("position", "key")):
            distinct.setdefault(entry.key, entry)
        entries = distinct.values()
        rows = tuple(entry.row for entry in entries if entry.row)
        size = sum(entry.size for entry in entries)
        source = Nested(digest(list(distinct)), size, frozenset(self.stuck_nodes), rows)
        return [entry.members for entry in entries], source
