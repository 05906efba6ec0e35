"""Maximal repeats in a string of tokens, and IEPAD's tests of whether one marks records.

IEPAD reads the repeats off a PAT tree. Sorted suffixes and their common prefixes give the same ones.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True, slots=True)
class MaximalRepeat:
    length: int
    # Where it occurs, in order.
    positions: tuple[int, ...]

    @property
    def irregularity(self) -> float:
        """The standard deviation of the gaps between occurrences, over their mean."""
        gaps = [b - a for a, b in pairwise(self.positions)]
        mean = sum(gaps) / len(gaps)
        return math.sqrt(sum((gap - mean) ** 2 for gap in gaps) / len(gaps)) / mean

    @property
    def density(self) -> float:
        """The share of its range that the occurrences fill. Above 1 they overlap."""
        return (len(self.positions) - 1) * self.length / (self.positions[-1] - self.positions[0])

    @property
    def reach(self) -> int:
        """The tokens from the start of the first occurrence to the end of the last."""
        return self.positions[-1] + self.length - self.positions[0]


def maximal_repeats(tokens: Sequence[int], longest: int) -> Iterator[MaximalRepeat]:
    """The substrings that occur twice or more, and would occur less often if made longer on either side.

    One that is longer than `longest` is given as its beginning, which keeps the work linear.
    """
    string = tuple(tokens)
    starts: dict[tuple[int, ...], list[int]] = {}
    for position in range(len(string)):
        starts.setdefault(string[position : position + longest], []).append(position)
    suffixes = sorted(starts)
    # The tree's nodes on the way to the current suffix: depth, and the positions found below so far.
    branch: list[tuple[int, list[int]]] = [(0, [])]
    for suffix, following in pairwise([*suffixes, ()]):
        shared = _common_prefix(suffix, following)
        if len(suffix) > branch[-1][0]:
            branch.append((len(suffix), []))
        branch[-1][1].extend(starts[suffix])
        while branch[-1][0] > shared:
            length, positions = branch.pop()
            if _is_left_maximal(string, positions):
                yield MaximalRepeat(length, tuple(sorted(positions)))
            if branch[-1][0] < shared:
                branch.append((shared, []))
            branch[-1][1].extend(positions)


def _is_left_maximal(string: tuple[int, ...], positions: list[int]) -> bool:
    """Whether the occurrences do not all follow the same token."""
    return len({string[position - 1] if position else None for position in positions}) > 1


def _common_prefix(a: tuple[int, ...], b: tuple[int, ...]) -> int:
    for length, (x, y) in enumerate(zip(a, b, strict=False)):
        if x != y:
            return length
    return min(len(a), len(b))
