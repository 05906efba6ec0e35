"""The join of two branches under one parent row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.engine.plan import Join
from wndl_scrapy.engine.rows import Row, join_key

Key: TypeAlias = tuple[str | None, ...]


class TooManyNamesError(Exception):
    """Comparing every name with every other would take too long."""


class Joiner:
    """Rows with equal keys pair as they come. Similar ones pair at the end, when the best is known."""

    def __init__(self, join: Join, of_the_right: frozenset[str]) -> None:
        self._join, self._of_the_right = join, of_the_right
        self._sides: list[dict[Key, list[Row]]] = [defaultdict(list), defaultdict(list)]
        self._similar: list[set[Key]] = [set(), set()]

    def add(self, side: int, row: Row) -> Iterator[Row]:
        key = tuple(self._key(name, row) for name in self._join.on)
        self._sides[side][key].append(row)
        partners = [] if None in key else list(self._sides[1 - side].get(key, ()))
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
            for key in self._unmatched_keys(side):
                if None not in key:
                    groups[key[:at] + key[at + 1 :]][side][str(key[at])] = key
        if (size := sum(len(lefts) * len(rights) for lefts, rights in groups.values())) > limits.FUZZY_PAIRS:
            raise TooManyNamesError(f"a fuzzy join of {size:,} pairs of names is over {limits.FUZZY_PAIRS:,}")
        for lefts, rights in groups.values():
            for left, right in self._join.matchers[fuzzy[0]].pairs(lefts, rights):
                self._similar[0].add(lefts[left])
                self._similar[1].add(rights[right])
                for row in self._sides[0][lefts[left]]:
                    yield from (self._paired(row, other) for other in self._sides[1][rights[right]])

    def unmatched(self, side: int) -> Iterator[Row]:
        return (row for key in self._unmatched_keys(side) for row in self._sides[side][key])

    def _unmatched_keys(self, side: int) -> Iterator[Key]:
        others, similar = self._sides[1 - side], self._similar[side]
        return (key for key in self._sides[side] if None in key or (key not in others and key not in similar))

    def _key(self, name: str, row: Row) -> str | None:
        text, matcher = join_key(row.values.get(name)), self._join.matchers.get(name)
        return matcher.key(text) if matcher and text else text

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
