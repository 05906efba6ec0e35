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

# A row's value for each variable that the join is on.
_Key: TypeAlias = tuple[str | None, ...]
# For the left and the right side, keys by the name that is compared loosely.
_Names: TypeAlias = tuple[dict[str, _Key], dict[str, _Key]]

# Where the rows are stored whose key has a null.
_MATCHES_NOTHING = b""


class TooManyNamesError(Exception):
    """Comparing every name with every other would take too long."""


class Joiner:
    """Rows with equal keys pair as they come. Similar ones pair at the end, when the best is known.

    Side 0 is the left branch, and side 1 the right.
    """

    def __init__(self, join: Join, right_variables: frozenset[str], run: InputRun) -> None:
        self._join = join
        self._right_variables = right_variables
        # Each side's rows, under the digests of their keys.
        self._sides: tuple[SpillList[Row], SpillList[Row]] = run.new_list(), run.new_list()
        # The digests of the keys that have been paired with a similar one.
        self._similar: tuple[set[bytes], set[bytes]] = set(), set()

    def add(self, side: int, row: Row) -> Iterator[Row]:
        """Stores a row, and returns its pairs with those that the other side has so far."""
        key = self._key(row)
        if None in key:
            self._sides[side].add(row, _MATCHES_NOTHING)
            return iter(())
        key_digest = digest(key)
        self._sides[side].add(row, key_digest)
        partners = self._sides[1 - side].under(key_digest)
        return (self._paired(other, row) if side else self._paired(row, other) for other in partners)

    def similar(self) -> Iterator[Row]:
        """The pairs of a fuzzy join among the rows that have no equal. Raises TooManyNamesError."""
        fuzzy = self._fuzzy_variable()
        if fuzzy is None:
            return
        groups = self._unmatched_names(self._join.on.index(fuzzy))
        size = sum(len(lefts) * len(rights) for lefts, rights in groups)
        if size > limits.FUZZY_PAIRS:
            raise TooManyNamesError(f"a fuzzy join of {size:,} pairs of names is over {limits.FUZZY_PAIRS:,}")
        for lefts, rights in groups:
            for left, right in self._join.matchers[fuzzy].pairs(lefts, rights):
                yield from self._pair_similar(digest(lefts[left]), digest(rights[right]))

    def unmatched(self, side: int) -> Iterator[Row]:
        others, similar = self._sides[1 - side], self._similar[side]
        for key_digest, row in self._sides[side].items():
            if key_digest == _MATCHES_NOTHING or not (key_digest in similar or others.has(key_digest)):
                yield row

    def _fuzzy_variable(self) -> str | None:
        for name in self._join.on:
            if name in self._join.matchers and self._join.matchers[name].threshold:
                return name
        return None

    def _unmatched_names(self, position: int) -> list[_Names]:
        """The names at that position of the keys, grouped by the other variables, which must still agree."""
        groups: dict[_Key, _Names] = defaultdict(lambda: ({}, {}))
        for side in 0, 1:
            for key in map(self._key, self.unmatched(side)):
                if None not in key:
                    rest = key[:position] + key[position + 1 :]
                    groups[rest][side][str(key[position])] = key
        return list(groups.values())

    def _pair_similar(self, left_digest: bytes, right_digest: bytes) -> Iterator[Row]:
        self._similar[0].add(left_digest)
        self._similar[1].add(right_digest)
        for left in self._sides[0].under(left_digest):
            for right in self._sides[1].under(right_digest):
                yield self._paired(left, right)

    def _key(self, row: Row) -> _Key:
        parts = []
        for name in self._join.on:
            text, matcher = join_key(row.values.get(name)), self._join.matchers.get(name)
            parts.append(matcher.key(text) if matcher and text else text)
        return tuple(parts)

    def _paired(self, left: Row, right: Row) -> Row:
        values, sources = left.values.copy(), left.sources.copy()
        for name in self._right_variables:
            values[name] = right.values.get(name)
            if name in right.sources:
                sources[name] = right.sources[name]
        # Both sides supply a column that they are joined on.
        for name in self._join.on:
            if name in left.sources:
                sources[name] = left.sources[name], right.sources.get(name)
        return Row(values, sources)
