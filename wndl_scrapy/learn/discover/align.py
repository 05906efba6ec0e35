"""Multiple string alignment by the centre-star method."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

_CENTRES_TRIED = 6


def align(strings: Sequence[tuple[T, ...]], likeness: Callable[[T, T], float]) -> list[list[int | None]]:
    """The slots of the alignment, in order. Each has, for every string, a position in it or None for a gap.

    Tokens share a slot only if their `likeness` is above 0. The centre is the string most like all the
    others. What a string adds becomes a slot for those after it, so optional parts line up too.
    """
    counts = Counter(strings)
    common = [string for string, _ in counts.most_common()]
    rivals = common[:_CENTRES_TRIED]

    def closeness(centre: tuple[T, ...]) -> float:
        slots = [{token} for token in centre]
        return sum(counts[other] * _table(slots, other, likeness)[0][0] for other in rivals)

    centre = max(rivals, key=closeness) if len(rivals) > 1 else rivals[0]
    slots: list[dict[tuple[T, ...], int]] = []
    for string in sorted(common, key=lambda string: string != centre):
        slots = _merged(slots, string, likeness)
    return [[slot.get(string) for string in strings] for slot in slots]


def _merged(
    slots: list[dict[tuple[T, ...], int]], string: tuple[T, ...], likeness: Callable[[T, T], float]
) -> list[dict[tuple[T, ...], int]]:
    kinds = [{owner[position] for owner, position in slot.items()} for slot in slots]
    table = _table(kinds, string, likeness)
    merged = []
    s = t = 0
    while s < len(slots) or t < len(string):
        gain = _gain(kinds[s], string[t], likeness) if s < len(slots) and t < len(string) else 0
        if gain > 0 and table[s][t] == gain + table[s + 1][t + 1]:
            merged.append({**slots[s], string: t})
            s, t = s + 1, t + 1
        elif s < len(slots) and table[s][t] == table[s + 1][t]:
            merged.append(slots[s])
            s += 1
        else:
            merged.append({string: t})
            t += 1
    return merged


def _table(
    slots: Sequence[set[T]], string: tuple[T, ...], likeness: Callable[[T, T], float]
) -> list[list[float]]:
    """The best total likeness of each tail of the slots with each tail of the string."""
    table = [[0.0] * (len(string) + 1) for _ in range(len(slots) + 1)]
    for s in reversed(range(len(slots))):
        row, below = table[s], table[s + 1]
        for t in reversed(range(len(string))):
            row[t] = max(below[t], row[t + 1], _gain(slots[s], string[t], likeness) + below[t + 1])
    return table


def _gain(slot: set[T], token: T, likeness: Callable[[T, T], float]) -> float:
    return max(likeness(other, token) for other in slot)
