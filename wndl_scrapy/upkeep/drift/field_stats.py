"""What a field's values are like over a run, and when two runs differ by more than new data would explain."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.heuristics.item_types import TITLE_NAMES
from wndl_scrapy.heuristics.value_types import ValueType, kind_of
from wndl_scrapy.phrases import shortened

# The most values of a page whose type is looked at. More would cost time and tell nothing.
_CLASSIFIED_PER_PAGE = 12
# The most distinct values that are remembered, and the most values that are searched for them.
_REMEMBERED_VALUES = 500
_SEARCHED_VALUES = 4 * _REMEMBERED_VALUES
_LONGEST_EXAMPLE = 40
# How unlikely a difference must be, were the values drawn from one source.
_CHANCE_OF_EMPTYING = 0.01
_CHANCE_OF_NEW_TYPE = 0.001
# Records of one page are alike: a sale puts a badge on many or on none. So a page counts as this many at most.
_INDEPENDENT_ON_A_PAGE = 6
# A field that is filled in fewer of the records than these shares is rare, or merely common.
_RARE = 0.5
_COMMON = 0.9
# A field that was always filled has nearly gone if only one record in so many has it.
_NEARLY_GONE_ONE_IN = 20
# A field has a usual type if this share of its values have it, and has lost it if one in so many does.
_USUAL_TYPE_SHARE = 0.7
_TYPE_LOST_ONE_IN = 10
# So many values show that they have moved to another field, or that words have turned into figures.
_SEVERAL = 3
# A field has collapsed if at least so many values, this share of them distinct, are now all the same.
_FEWEST_COLLAPSED = 5
_DISTINCT_SHARE = 0.8
_SHORTEST_KEY = 4
_PICTURE = re.compile(r"(?:https?://|/)[^\s?]+\.(?:gif|png|jpe?g|svg|webp|avif)(?:\?|$)", re.IGNORECASE)


@dataclass
class FieldStats:
    """Counts of one field's values. Its size does not grow with the run's."""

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
        if given and self.first is None:
            self.first = given[0]
        if len(self.values) < _REMEMBERED_VALUES and self.filled - len(given) < _SEARCHED_VALUES:
            self.values.update(hash(str(value)) for value in given[:_REMEMBERED_VALUES])
        if has_kind:
            self._count_types(given)

    def _count_types(self, values: Sequence[Plain]) -> None:
        step = len(values) // _CLASSIFIED_PER_PAGE + 1
        for value in values[::step]:
            kind = kind_of(value)
            self.kinds[kind] += 1
            if kind not in self.examples:
                self.examples[kind] = f'"{shortened(str(value), _LONGEST_EXAMPLE)}"'

    @property
    def is_always_filled(self) -> bool:
        return self.filled == self.records

    @property
    def is_distinct(self) -> bool:
        """Whether there are several values, and no two are the same."""
        return len(self.values) >= min(self.filled, _REMEMBERED_VALUES) > 1

    @property
    def independent_records(self) -> int:
        return min(self.records, _INDEPENDENT_ON_A_PAGE * self.pages)


class FieldChange(NamedTuple):
    field: str
    # What happened, to follow the field's name.
    what: str


def changes(before: Mapping[str, FieldStats], after: Mapping[str, FieldStats]) -> Iterator[FieldChange]:
    """The drift among the fields of one node."""
    names = [name for name in before if name in after and after[name].records]
    for name in names:
        old, new = before[name], after[name]
        if what := _change_among(name, before, after):
            yield FieldChange(name, what)
        elif not old.values & new.values:
            for other in names:
                is_vacated = not before[other].values & after[other].values
                if is_vacated and len(before[other].values & new.values) >= _SEVERAL:
                    yield FieldChange(name, f"now holds the values that the field {other} had")
                    break


def _change_among(name: str, before: Mapping[str, FieldStats], after: Mapping[str, FieldStats]) -> str | None:
    return change_of(before[name], after[name]) or _became_constant(name, before, after)


def change_of(old: FieldStats, new: FieldStats) -> str | None:
    return _emptied(old, new) or _changed_kind(old, new) or _became_a_placeholder(old, new)


def has_collapsed(old: FieldStats, new: FieldStats) -> bool:
    """Whether each record had a value of its own, and all now have the same."""
    were_distinct = len(old.values) >= max(
        _FEWEST_COLLAPSED, _DISTINCT_SHARE * min(old.filled, _REMEMBERED_VALUES)
    )
    return were_distinct and len(new.values) == 1 and new.filled >= _FEWEST_COLLAPSED


def _became_constant(
    name: str, before: Mapping[str, FieldStats], after: Mapping[str, FieldStats]
) -> str | None:
    """A search for one author rightly gives one author.

    So the field must be the pages' title, or else the records must be the snapshot's own.
    """
    old, new = before[name], after[name]
    if not (old.is_distinct and len(new.values) == 1 < new.filled and set(old.kinds) == {ValueType.WORDS}):
        return None
    is_title_of_pages = name.casefold() in TITLE_NAMES and new.records == new.pages >= _SEVERAL
    if is_title_of_pages or any(
        _has_same_records(before[key], after[key]) for key in before.keys() & after.keys()
    ):
        shown = shortened(str(new.first), _LONGEST_EXAMPLE)
        return f'had a value of its own in each record, and is now "{shown}" in all {new.filled:,}'
    return None


def _has_same_records(old: FieldStats, new: FieldStats) -> bool:
    """Whether a field that tells records apart has mostly the same values in both. Ranks and prices tell nothing."""
    is_key = (
        old.is_distinct and new.is_distinct and set(old.kinds).isdisjoint([ValueType.PRICE, ValueType.DATE])
    )
    is_key = is_key and len(str(old.first)) >= _SHORTEST_KEY
    return is_key and len(old.values & new.values) > max(1, min(len(old.values), len(new.values)) / 2)


def _became_a_placeholder(old: FieldStats, new: FieldStats) -> str | None:
    """A page that loads its pictures lazily has one blank picture where each of them stood."""
    if has_collapsed(old, new) and _PICTURE.match(str(new.first)):
        return f"held a picture for each record, and now holds {new.first} in all {new.filled:,}"
    return None


def _emptied(old: FieldStats, new: FieldStats) -> str | None:
    if not old.filled:
        return None
    had = f"the snapshot has it in {old.filled:,} of {old.records:,}"
    if new.filled:
        # A sample is the start of a run, so a run that has as many as it did has lost none.
        too_few = min(old.filled / 2, new.records / _NEARLY_GONE_ONE_IN)
        if old.is_always_filled and new.filled < too_few:
            return f"is filled in only {new.filled:,} of {new.records:,} records; {had}"
        return None
    if old.is_always_filled or _chance_of_emptying(old, new) < _CHANCE_OF_EMPTYING:
        where = "its one record" if new.records == 1 else f"all {new.records:,} records"
        return f"is empty in {where}; {had}"
    return None


def _chance_of_emptying(old: FieldStats, new: FieldStats) -> float:
    """The rarer a field is, the more its values cluster on a few pages, and the less each record says."""
    if old.filled < _RARE * old.records:
        return _chance_of_none(old.filled_pages, old.pages, new.pages)
    if old.filled < _COMMON * old.records:
        filled = round(old.independent_records * old.filled / old.records)
        return _chance_of_none(filled, old.independent_records, new.independent_records)
    return _chance_of_none(old.filled, old.records, new.records)


def _changed_kind(old: FieldStats, new: FieldStats) -> str | None:
    if not old.kinds or not new.kinds:
        return None
    usual, now = old.kinds.most_common(1)[0][0], new.kinds.most_common(1)[0][0]
    if not _has_lost_type(old.kinds, new.kinds, usual, now):
        return None
    return f"held {usual}, such as {old.examples[usual]}, and now holds {now}, such as {new.examples[now]}"


def _has_lost_type(
    old: Counter[ValueType], new: Counter[ValueType], usual: ValueType, now: ValueType
) -> bool:
    had, has = old.total(), new.total()
    if old[usual] < _USUAL_TYPE_SHARE * had or new[usual] > min(has / _TYPE_LOST_ONE_IN, old[usual] / 2):
        return False
    # A book may be called 1984, so one or two figures in place of words prove nothing.
    is_weak = usual is ValueType.WORDS and now in (ValueType.WORDS, ValueType.NUMBER, ValueType.DATE)
    if old[usual] == had and (not is_weak or min(had, has) >= _SEVERAL):
        return True
    return _chance_of_none(old[usual], had, has - new[usual]) < _CHANCE_OF_NEW_TYPE


def _chance_of_none(hits: int, trials: int, later_trials: int) -> float:
    """The chance that all the hits fall among the first trials by luck: Fisher's exact test."""
    return math.prod((trials - n) / (trials + later_trials - n) for n in range(hits))
