"""The join of two branches under one parent row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.engine.rows import Row, digest, join_key
from wndl_scrapy.engine.scope import InputRun
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.plan.model import Join

Key: TypeAlias = tuple[str | None, ...]

_MATCHES_NOTHING = b""


class TooManyNamesError(Exception):
    """Comparing every name with every other would take too long."""


class Joiner:
    """Rows with equal keys pair as they come. Similar ones pair at the end, when the best is known."""

    def __init__(self, join: Join, of_the_right: frozenset[str], run: InputRun) -> None:
        self._join, self._of_the_right = join, of_the_right
        self._sides: tuple[SpillList[Row], SpillList[Row]] = run.pile(), run.pile()
        self._similar: tuple[set[bytes], set[bytes]] = set(), set()

    def add(self, side: int, row: Row) -> Iterator[Row]:
        key = self._key(row)
        mark = _MATCHES_NOTHING if None in key else digest(key)
        self._sides[side].add(row, mark)
        partners = () if mark == _MATCHES_NOTHING else self._sides[1 - side].under(mark)
        return (self._paired(other, row) if side else self._paired(row, other) for other in partners)

    def similar(self) -> Iterator[Row]:
        """Raises TooManyNamesError."""
        fuzzy = [
            name
            for name in self._join.on
            if name in self._join.matchers and self._join.matchers[name].threshold
        ]
        if not fuzzy:
            return
        at = self._join.on.index(fuzzy[0])
        # The other variables must still agree.
        groups: dict[Key, tuple[dict[str, Key], dict[str, Key]]] = defaultdict(lambda: ({}, {}))
        for side in 0, 1:
            for key in map(self._key, self.unmatched(side)):
                if None not in key:
                    groups[key[:at] + key[at + 1 :]][side][str(key[at])] = key
        if (size := sum(len(lefts) * len(rights) for lefts, rights in groups.values())) > limits.FUZZY_PAIRS:
            raise TooManyNamesError(f"a fuzzy join of {size:,} pairs of names is over {limits.FUZZY_PAIRS:,}")
        for lefts, rights in groups.values():
            for left, right in self._join.matchers[fuzzy[0]].pairs(lefts, rights):
                marks = digest(lefts[left]), digest(rights[right])
                self._similar[0].add(marks[0])
                self._similar[1].add(marks[1])
                for row in self._sides[0].under(marks[0]):
                    yield from (self._paired(row, other) for other in self._sides[1].under(marks[1]))

    def unmatched(self, side: int) -> Iterator[Row]:
        others, similar = self._sides[1 - side], self._similar[side]
        return (
            row
            for mark, row in self._sides[side].items()
            if mark == _MATCHES_NOTHING or not (mark in similar or others.has(mark))
        )

    def _key(self, row: Row) -> Key:
        texts = ((join_key(row.values.get(name)), self._join.matchers.get(name)) for name in self._join.on)
        return tuple(matcher.key(text) if matcher and text else text for text, matcher in texts)

    def _paired(self, left: Row, right: Row) -> Row:
        values = {name: right.values.get(name) for name in self._of_the_right}
        sources = {name: right.sources[name] for name in self._of_the_right if name in right.sources}
        # Both sides supply a column that they are joined on.
        both = {
            name: (left.sources[name], right.sources.get(name))
            for name in self._join.on
            if name in left.sources
        }
        return Row({**left.values, **values}, {**left.sources, **sources, **both})
