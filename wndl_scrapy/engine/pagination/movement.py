"""Whether a list has moved between two of its pages, which would skip records or give them twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

# A longer overlap is not looked for, except that of a whole page.
_LONGEST_OVERLAP = 200


def overlap(before: Sequence[int], page: Sequence[int]) -> range:
    """The positions at which a page begins as the one before it ended. Pinned records are left aside."""
    if before == page:
        return range(len(page))
    if set(before).isdisjoint(page):
        return range(0)
    top = _common_start(before, page)
    ending = before[top : len(before) - _common_start(before[top:][::-1], page[top:][::-1])]
    for length in range(min(len(ending), len(page) - top, _LONGEST_OVERLAP), 0, -1):
        if ending[-length:] == page[top : top + length]:
            return range(top, top + length)
    return range(0)


def is_unmoved(old: Sequence[int], new: Sequence[int]) -> bool:
    """Whether a page that was read again ends where it did. A few of its records may have changed in place."""
    if len(old) != len(new):
        return False
    changed = [n for n in range(len(old)) if old[n] != new[n]]
    has_shifted = not {old[n] for n in changed}.isdisjoint(new[n] for n in changed)
    return not changed or (not has_shifted and 2 * len(changed) < len(old) and old[-1] == new[-1])


def ends_elsewhere(old: Sequence[int], new: Sequence[int]) -> bool:
    """Whether a page that was read again has moved for certain. An advert that rotates does not make it so."""
    if not old or not new or old[-1] == new[-1]:
        return False
    has_moved_up = old[-1] in new and set(old) != set(new)
    return has_moved_up or 2 * len(set(old) - set(new)) > len(old)


def newcomers(old: Sequence[int], new: Sequence[int]) -> list[int]:
    """The positions of the records that a page has gained since it was first read."""
    known, found = Counter(old), []
    for position, name in enumerate(new):
        known[name] -= 1
        if known[name] < 0:
            found.append(position)
    return found


def _common_start(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
