"""Multiple string alignment by the centre-star method."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias, TypeVar

T = TypeVar("T", bound=Hashable)
_Similarity: TypeAlias = Callable[[T, T], float]
# One column of the alignment: for each string that has a token there, that token's position.
_Slot: TypeAlias = dict[tuple[T, ...], int]

_CENTRES_TRIED = 6


def align(strings: Sequence[tuple[T, ...]], similarity: _Similarity[T]) -> list[list[int | None]]:
    """The slots of the alignment, in order. Each has, for every string, a position in it or None for a gap.

    Tokens share a slot only if their `similarity` is above 0. The centre is the string most like all the
    others. What a string adds becomes a slot for those after it, so optional parts line up too.
    """
    counts = Counter(strings)
    distinct = [string for string, _ in counts.most_common()]
    commonest = distinct[:_CENTRES_TRIED]

    def closeness(centre: tuple[T, ...]) -> float:
        tokens = [{token} for token in centre]
        return sum(counts[other] * _score_table(tokens, other, similarity)[0][0] for other in commonest)

    centre = max(commonest, key=closeness) if len(commonest) > 1 else commonest[0]
    distinct.remove(centre)
    slots: list[_Slot[T]] = []
    for string in (centre, *distinct):
        slots = _merged(slots, string, similarity)
    return [_positions(slot, strings) for slot in slots]


def _positions(slot: _Slot[T], strings: Sequence[tuple[T, ...]]) -> list[int | None]:
    return [slot.get(string) for string in strings]


def _tokens_in(slot: _Slot[T]) -> set[T]:
    return {string[position] for string, position in slot.items()}


def _merged(slots: list[_Slot[T]], string: tuple[T, ...], similarity: _Similarity[T]) -> list[_Slot[T]]:
    """The slots with one more string in them. `s` counts slots, and `t` the string's tokens."""
    tokens = list(map(_tokens_in, slots))
    table = _score_table(tokens, string, similarity)
    merged = []
    s = t = 0
    while s < len(slots) and t < len(string):
        gain = _gain(tokens[s], string[t], similarity)
        if gain > 0 and table[s][t] == gain + table[s + 1][t + 1]:
            merged.append({**slots[s], string: t})
            s, t = s + 1, t + 1
        elif table[s][t] == table[s + 1][t]:
            merged.append(slots[s])
            s += 1
        else:
            merged.append({string: t})
            t += 1
    return merged + slots[s:] + [{string: rest} for rest in range(t, len(string))]


def _score_table(
    slots: Sequence[set[T]], string: tuple[T, ...], similarity: _Similarity[T]
) -> list[list[float]]:
    """`table[s][t]` is the best total similarity of `slots[s:]` with `string[t:]`."""
    table = [[0.0] * (len(string) + 1) for _ in range(len(slots) + 1)]
    for s in reversed(range(len(slots))):
        row, below = table[s], table[s + 1]
        for t in reversed(range(len(string))):
            row[t] = max(below[t], row[t + 1], _gain(slots[s], string[t], similarity) + below[t + 1])
    return table


def _gain(slot: set[T], token: T, similarity: _Similarity[T]) -> float:
    return max(similarity(other, token) for other in slot)
