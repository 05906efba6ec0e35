"""The records that a list has given, so that one that comes again is given once.

A record's *identity* is its Key, or else a link field whose value no single page of the chain has twice. Records
with no identity may be equal and yet be two things, so they are all kept.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wndl_scrapy.engine.pagination.list_page import KEY, NO_IDENTITY, ListPage
from wndl_scrapy.engine.scope import InputRun
from wndl_scrapy.engine.spill import SpillList, SpillSet


class NewAndRepeated(NamedTuple):
    """A page's entries, by position."""

    new: Sequence[int]
    # An earlier page of this reading had them. Those that an earlier reading gave are in neither list.
    repeats: Sequence[int]


class _Given(NamedTuple):
    marks: array[int]
    identities: dict[int, array[int]]


class GivenRecords:
    def __init__(self, run: InputRun, counts_identities: bool) -> None:
        self._run, self._counts_identities = run, counts_identities
        self._possible: set[int] = set()
        self._varied: set[int] = set()
        self._ruled_out: set[int] = set()
        self._marks = run.new_set()
        self._log: SpillList[_Given] = run.new_list()
        self._given = 0
        # For each identity, its values so far, and how many records had one that an earlier record had.
        self._values: dict[int, SpillSet] = {}
        self._renamed: dict[int, int] = {}
        # While a list is read again: how often earlier readings gave each record that this one has not yet met.
        self._earlier: SpillSet | None = None
        self._earlier_identity: int | None = None
        self.unmet = 0

    @property
    def identity(self) -> int | None:
        return min(self._possible - self._ruled_out, default=None)

    @property
    def _proved_identity(self) -> int | None:
        """A link that has been alone on each page may be the same for every record."""
        return self.identity if self.identity in self._varied else None

    @property
    def distinct(self) -> int:
        """How many records have been given. Where a Total asks, those with one identity count once."""
        return self._given - (
            0 if self._proved_identity is None else self._renamed.get(self._proved_identity, 0)
        )

    def see(self, page: ListPage) -> None:
        """Rules out the link fields that have a value twice on this page."""
        for name, hashes in page.identities.items():
            if not (given := len(hashes) - hashes.count(NO_IDENTITY)):
                continue
            self._possible.add(name)
            if name == KEY or given > 1:
                self._varied.add(name)
            if name != KEY and len(set(hashes) - {NO_IDENTITY}) < given:
                self._ruled_out.add(name)

    def names_of(self, page: ListPage) -> Sequence[int]:
        """What tells each entry from the others: its identity, or for want of one its values."""
        return _names(page.marks, page.identities, self._proved_identity)

    def admit(self, page: ListPage, positions: Sequence[int]) -> NewAndRepeated:
        if self._earlier:
            positions = self._not_given_earlier(page, positions, self._earlier)
        repeats = self._repeats(page, positions)
        new = [n for n in positions if n not in repeats] if repeats else positions
        given = _Given(
            _picked(page.marks, new), {name: _picked(each, new) for name, each in page.identities.items()}
        )
        self._log.add(given)
        self._given += len(new)
        if self._counts_identities:
            self._count_identities(given)
        return NewAndRepeated(new, sorted(repeats))

    def add_released(self, count: int) -> None:
        """Counts records that were taken for repeats, until a later page showed that they have no identity."""
        self._given += count

    def begin_again(self) -> None:
        self._earlier, self._earlier_identity, self.unmet = self._run.new_set(), self._proved_identity, 0
        for given in self._log:
            for name in _names(given.marks, given.identities, self._proved_identity):
                self._earlier.set(name, (self._earlier.get(name) or 0) + 1)
                self.unmet += 1

    def _not_given_earlier(self, page: ListPage, positions: Iterable[int], earlier: SpillSet) -> list[int]:
        names, left = _names(page.marks, page.identities, self._earlier_identity), []
        for n in positions:
            if times := earlier.get(names[n]):
                earlier.set(names[n], times - 1)
                self.unmet -= 1
            else:
                left.append(n)
        return left

    def _repeats(self, page: ListPage, positions: Sequence[int]) -> set[int]:
        marks = page.marks
        identities = [hashes for name, hashes in page.identities.items() if name not in self._ruled_out]
        if not identities:
            return set()
        known = self._marks.add_all(_picked(marks, positions))
        return (
            {n for n in positions if marks[n] in known and any(any(each[n : n + 1]) for each in identities)}
            if known
            else set()
        )

    def _count_identities(self, given: _Given) -> None:
        for name in given.identities.keys() - self._ruled_out:
            values = [value for value in given.identities[name] if value != NO_IDENTITY]
            if name not in self._values:
                self._values[name] = self._run.new_set()
            unknown = set(values) - self._values[name].add_all(values)
            self._renamed[name] = self._renamed.get(name, 0) + len(values) - len(unknown)


def _names(marks: Sequence[int], identities: dict[int, array[int]], identity: int | None) -> Sequence[int]:
    if identity is None or len(hashes := identities.get(identity, ())) != len(marks):
        return marks
    return [own or mark for own, mark in zip(hashes, marks, strict=True)]


def _picked(values: array[int], positions: Sequence[int]) -> array[int]:
    return (
        values
        if len(positions) == len(values)
        else array("q", [values[n] for n in positions if n < len(values)])
    )
