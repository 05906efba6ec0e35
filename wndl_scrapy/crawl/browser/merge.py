"""The records of a page's successive states as one list, in which each stands once.

A click or a scroll may add to a list, move a window along it or replace it. Equal values do not make two records
one: what counts is how a whole state lies against the one before it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.engine.rows import comparable, digest
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.extract.rule_set import Record


@dataclass(frozen=True)
class ShownRecord:
    """A record, as one state shows it."""

    record: Record
    # The indexes of its own values; the others belong to the page.
    own: Sequence[int]
    # The element behind it, and where that lies in what scrolls. None if that is not known.
    element: str | None = None
    position: str | None = None

    @cached_property
    def values(self) -> tuple[object, ...]:
        return tuple(comparable(self.record.values[n]) for n in self.own)

    @cached_property
    def key(self) -> str:
        return repr(self.values)


State: TypeAlias = Sequence[ShownRecord]
# For each record of the later state that is not new, its index in the earlier one.
Pairs: TypeAlias = dict[int, int]


class Merger:
    def __init__(self) -> None:
        # Each with the number of the last state that showed it.
        self._records: list[tuple[int, Record]] = []
        self._last: State = ()
        # Where the last state's records are in `_records`.
        self._indexes: list[int] = []
        self._states: set[bytes] = set()
        self._numbers = count()
        self._misreads: dict[int, Sequence[str]] = {}

    def add(self, state: State, *, by_click: bool = False, misreads: Sequence[str] = ()) -> int:
        """Takes the next state, and says how many records are new. Raises PageError."""
        if not state:
            return 0
        contents = digest([shown.key for shown in state])
        if by_click and contents in self._states and not _is_same(self._last, state):
            # The last page has led back to an earlier one.
            return 0
        self._states.add(contents)
        pairs = (_after_click if by_click else _after_scroll)(self._last, state)
        number, fresh = next(self._numbers), count(len(self._records))
        self._indexes = [self._indexes[pairs[n]] if n in pairs else next(fresh) for n in range(len(state))]
        for index, shown in zip(self._indexes, state, strict=True):
            self._records[index : index + 1] = [(number, shown.record)]
        self._last, self._misreads[number] = state, misreads
        if len(self._records) > limits.PAGE_RECORDS:
            raise PageError(f"the page has given over {limits.PAGE_RECORDS:,} records; add Max to <Render>")
        return len(state) - len(pairs)

    @property
    def misreads(self) -> tuple[str, ...]:
        """Those of the states that still supply a record: an earlier one may have shown a placeholder."""
        states = dict.fromkeys(state for state, _ in self._records)
        return tuple(dict.fromkeys(text for state in states for text in self._misreads[state]))

    @property
    def records(self) -> list[Record]:
        """In the order in which they appeared, each as it was last seen."""
        numbers: defaultdict[tuple[int, int], int] = defaultdict(count().__next__)
        return [
            record._replace(
                findings=tuple(None if n is None else numbers[state, n] for n in record.findings),
                locations=None,
            )
            for state, record in self._records
        ]


def _after_scroll(old: State, new: State) -> Pairs:
    """Scrolling goes by less than a screenful, so whatever can be an old record is one."""
    windows = list(_windows(old, new))
    for trait in _position, _element:
        for pairs in windows:
            if _agree(old, new, pairs, trait):
                # A page that reuses its elements may hold the other records in any order.
                _pair_off(old, new, pairs, _key, _position)
                return pairs
    if pairs := _equal_records(old, new, windows):
        # What has other values in the same place has been filled in or brought up to date.
        if _agree(old, new, pairs, _position):
            _pair_off(old, new, pairs, _position)
        return pairs
    return _updated_in_place(old, new) or _in_place(old, new) or {}


def _equal_records(old: State, new: State, windows: list[Pairs]) -> Pairs:
    """Pairs by values. The surest signs come first, as a list may have equal records."""
    pairs: Pairs = {}
    _pair_off(old, new, pairs, _key, _position)
    _pair_off(old, new, pairs, _key, _element)
    if not pairs and windows:
        pairs = windows[0]
    if not _repeats(old) or not pairs:
        _pair_off(old, new, pairs, _key)
    return pairs


def _updated_in_place(old: State, new: State) -> Pairs | None:
    """The same records at the same positions, though each has some other value."""
    if len(old) != len(new) or not (len(old) == 1 or _shares_a_column(old, new)):
        return None
    pairs = {n: n for n in range(len(old))}
    return pairs if _agree(old, new, pairs, _position) else None


def _after_click(old: State, new: State) -> Pairs:
    """A click may show the next page, so an equal record is an old one only if the lists show that it is."""
    if len(new) > len(old):
        kept: Pairs = {}
        _pair_off(old, new, kept, _key, _element)
        _pair_off(old, new, kept, _key)
        if len(kept) == len(old):
            return kept
    if pairs := _in_place(old, new):
        return pairs
    for pairs in _windows(old, new):
        if _agree(old, new, pairs, _element) or (len(pairs) > 1 and not _repeats(old)):
            return pairs
    if len(old) == len(new) > 1 and _shares_a_column(old, new) and _page_values(old) == _page_values(new):
        raise PageError(
            "after a click, the records kept the values of one field and changed others, so they may be new or "
            "only updated; add a field that tells the pages apart, or leave out the one that changes by itself"
        )
    return _pinned(old, new)


def _pinned(old: State, new: State) -> Pairs:
    """A record that stays where it is while the rest are replaced is pinned there, if its element is its own."""
    pinned: Pairs = {}
    _pair_off(old, new, pinned, _key, _element)
    reused = {shown.element for shown in old} & {shown.element for shown in new}
    return pinned if len(reused) == len(pinned) else {}


def _in_place(old: State, new: State) -> Pairs | None:
    """The old records at the head of the new ones, though some of their values may have changed."""
    if len(new) < len(old):
        return None
    pairs = {n: n for n in range(len(old))}
    is_filled_in = all(map(_fills_in, old, new))
    has_grown = len(new) > len(old) > 1 and _shares_a_column(old, new)
    return pairs if is_filled_in or has_grown else None


def _windows(old: State, new: State) -> Iterator[Pairs]:
    """Each way in which the old list ends as the new one begins, the longest first."""
    before, after = [shown.key for shown in old], [shown.key for shown in new]
    for start in range(max(0, len(old) - len(new)), len(old)):
        if before[start] == after[0] and before[start:] == after[: len(old) - start]:
            yield {n: start + n for n in range(len(old) - start)}


def _pair_off(old: State, new: State, pairs: Pairs, *traits: Callable[[ShownRecord], Hashable]) -> None:
    """Pairs the records that are still unpaired and have the same traits."""
    taken = set(pairs.values())
    unpaired: defaultdict[tuple[Hashable, ...], deque[int]] = defaultdict(deque)
    for n, shown in enumerate(old):
        if n not in taken and None not in (found := tuple(trait(shown) for trait in traits)):
            unpaired[found].append(n)
    for n, shown in enumerate(new):
        if n not in pairs and (alike := unpaired.get(tuple(trait(shown) for trait in traits))):
            pairs[n] = alike.popleft()


def _agree(old: State, new: State, pairs: Pairs, trait: Callable[[ShownRecord], Hashable]) -> bool:
    return all(trait(new[n]) is not None and trait(new[n]) == trait(old[o]) for n, o in pairs.items())


def _fills_in(old: ShownRecord, new: ShownRecord) -> bool:
    return all(
        before == after
        or is_blank(old.record.values[n])
        or (isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before)
        for n, before, after in zip(old.own, old.values, new.values, strict=True)
    )


def _shares_a_column(old: State, new: State) -> bool:
    """Whether a field that tells the old records apart begins with the same values in the new state."""
    before, after = (zip(*(s.values for s in state[: len(old)]), strict=True) for state in (old, new))
    return any(a == b and len(set(map(repr, a))) == len(a) for a, b in zip(before, after, strict=True))


def _page_values(state: State) -> list[object]:
    return [comparable(value) for n, value in enumerate(state[0].record.values) if n not in state[0].own]


def _is_same(old: State, new: State) -> bool:
    return list(map(_key, old)) == list(map(_key, new))


def _repeats(state: State) -> bool:
    return len(set(map(_key, state))) < len(state)


def _key(shown: ShownRecord) -> str:
    return shown.key


def _element(shown: ShownRecord) -> str | None:
    return shown.element


def _position(shown: ShownRecord) -> str | None:
    return shown.position
