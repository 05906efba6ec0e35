"""What a field's values are like over a run, and when two runs differ by more than new data would explain."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.phrases import shortened

# From each page. Looking at more would cost time and tell nothing.
_CLASSIFIED = 12
_REMEMBERED = 500
_SHOWN = 40
# How unlikely a difference must be, were the values drawn from one source.
_CHANCE = 0.01
# Records of one page are alike: a sale puts a badge on many or on none.
_INDEPENDENT_ON_A_PAGE = 6
_MOVED_VALUES = 3
_MANY = 5
_PICTURE = re.compile(r"(?:https?://|/)[^\s?]+\.(?:gif|png|jpe?g|svg|webp|avif)(?:\?|$)", re.IGNORECASE)


@dataclass
class Profile:
    """Its size does not grow with the run's."""

    pages: int = 0
    records: int = 0
    filled: int = 0
    filled_pages: int = 0
    kinds: Counter[ValueType] = field(default_factory=Counter)
    examples: dict[ValueType, str] = field(default_factory=dict)
    first: Plain = None
    # The hashes of the first values.
    values: set[int] = field(default_factory=set)

    def add(self, values: Sequence[Plain], *, has_kind: bool = True) -> None:
        """One page's values, with nulls."""
        given = [value for value in values if not is_blank(value) and value != ""]
        self.pages += 1
        self.records += len(values)
        self.filled += len(given)
        self.filled_pages += bool(given)
        self.first = given[0] if given and self.first is None else self.first
        if len(self.values) < _REMEMBERED and self.filled - len(given) < 4 * _REMEMBERED:
            self.values.update(hash(str(value)) for value in given[:_REMEMBERED])
        for value in given[:: len(given) // _CLASSIFIED + 1] if has_kind else ():
            self.kinds[kind := kind_of(value)] += 1
            if kind not in self.examples:
                text = str(value)
                self.examples[kind] = f'"{shortened(text, _SHOWN)}"'


class FieldChange(NamedTuple):
    field: str
    # What happened, to follow the field's name.
    what: str


def changes(before: Mapping[str, Profile], after: Mapping[str, Profile]) -> Iterator[FieldChange]:
    """Among the fields of one node."""
    names = [name for name in before if name in after and after[name].records]
    for name in names:
        old, new = before[name], after[name]
        if what := change_of(old, new):
            yield FieldChange(name, what)
        elif not old.values & new.values:
            for other in names:
                is_vacated = not before[other].values & after[other].values
                if is_vacated and len(before[other].values & new.values) >= _MOVED_VALUES:
                    yield FieldChange(name, f"now holds the values that the field {other} had")
                    break


def change_of(old: Profile, new: Profile) -> str | None:
    return _emptied(old, new) or _changed_kind(old, new) or _became_a_placeholder(old, new)


def has_collapsed(old: Profile, new: Profile) -> bool:
    """Whether each record had a value of its own, and all now have the same."""
    were_distinct = len(old.values) >= max(_MANY, 0.8 * min(old.filled, _REMEMBERED))
    return were_distinct and len(new.values) == 1 and new.filled >= _MANY


def _became_a_placeholder(old: Profile, new: Profile) -> str | None:
    """A page that loads its pictures lazily has one blank picture where each of them stood."""
    if has_collapsed(old, new) and _PICTURE.match(str(new.first)):
        return f"held a picture for each record, and now holds {new.first} in all {new.filled:,}"
    return None


def _emptied(old: Profile, new: Profile) -> str | None:
    if not old.filled:
        return None
    had = f"the snapshot has it in {old.filled:,} of {old.records:,}"
    if new.filled:
        # A sample is the start of a run, so a run that has as many as it did has lost none.
        is_nearly_gone = old.filled == old.records and new.filled < min(old.filled / 2, new.records / 20)
        return (
            f"is filled in only {new.filled:,} of {new.records:,} records; {had}" if is_nearly_gone else None
        )
    counts = old.filled, old.records, new.records
    if 2 * old.filled < old.records:
        counts = old.filled_pages, old.pages, new.pages
    elif old.filled < 0.9 * old.records:
        trials = [min(profile.records, _INDEPENDENT_ON_A_PAGE * profile.pages) for profile in (old, new)]
        counts = round(trials[0] * old.filled / old.records), trials[0], trials[1]
    if old.filled == old.records or _chance_of_none(*counts) < _CHANCE:
        return (
            f"is empty in {'its one record' if new.records == 1 else f'all {new.records:,} records'}; {had}"
        )
    return None


def _changed_kind(old: Profile, new: Profile) -> str | None:
    if not old.kinds or not new.kinds:
        return None
    (usual, count), (now, _) = old.kinds.most_common(1)[0], new.kinds.most_common(1)[0]
    had, has = old.kinds.total(), new.kinds.total()
    if count < 0.7 * had or new.kinds[usual] > min(has / 10, count / 2):
        return None
    # A book may be called 1984, and a code may lack digits.
    is_weak = {usual, now} <= {ValueType.WORDS, ValueType.NUMBER, ValueType.DATE} and usual is ValueType.WORDS
    is_sure = (count == had and not is_weak) or (count == had and has >= 3 and had >= 3)
    if is_sure or _chance_of_none(count, had, has - new.kinds[usual]) < _CHANCE / 10:
        return (
            f"held {usual}, such as {old.examples[usual]}, and now holds {now}, such as {new.examples[now]}"
        )
    return None


def _chance_of_none(hits: int, trials: int, later_trials: int) -> float:
    """That all the hits fall among the first trials by luck: Fisher's exact test."""
    return math.prod((trials - n) / (trials + later_trials - n) for n in range(hits))
