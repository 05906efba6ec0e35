"""Learning a rule of CSS and XPath selectors from examples.

Each value is looked up on its page (`page_index`). Every place that holds it suggests many selectors: by
names (`steps`, `paths`) and by the words next to it (`labels`), with a Regex if the value is a part of a
text (`patterns`). Each has a cost, which stands for the chance that it fails on a page not yet seen, and
the cheapest that fits all examples wins (`fields`). On a list, `alignment` guesses which elements are the
records, and `records` selects those and their like. The records that nobody labelled are evidence too: a
good selector finds in them values that are like the examples (`likeness`).
"""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.examples.alignment import LabelledRecord
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.examples.rules import NoSelectorError, RuleDraft, draft, fits_plainly
from wndl_scrapy.learn.selectors.page_index import PageIndex
from wndl_scrapy.learn.verify import Row, has_values, mismatches, quoted, rows_of, rule_of, squash

# A rule is drafted from a few records. Any other that it gets wrong joins them, and it is drafted again.
_FIRST_RECORDS = 6
_ROUNDS = 12
_LONGEST_HINT = 300


class _Record(NamedTuple):
    """Both numbers count from 0."""

    page: int
    number: int


def learn_selectors(examples: Sequence[Example], *, many: bool | None = None) -> RuleDraft:
    """A rule whose text gives the examples. Raises LearnError."""
    return _Lesson(examples, many).learn()


class _Lesson:
    def __init__(self, examples: Sequence[Example], many: bool | None) -> None:
        self._examples = examples
        self._indexes = [PageIndex(example.page) for example in examples]
        self._values: dict[_Record, Row] = {
            _Record(page, number): {name: value if squash(value) else None for name, value in record.items()}
            for page, example in enumerate(examples)
            for number, record in enumerate(example.records)
            if has_values(record)
        }
        is_list = len({record.page for record in self._values}) < len(self._values)
        self._many = True if is_list else many

    def learn(self) -> RuleDraft:
        chosen = self._varied()
        for _ in range(_ROUNDS):
            for record in chosen:
                self._check_is_on_page(record)
            try:
                rule = draft(self._names(chosen), self._labelled(chosen), self._indexes, self._many)
            except NoSelectorError as failure:
                raise self._explained(failure, chosen) from None
            loaded = rule_of(rule.text)
            faults = (
                (_Record(page, mismatch.record - 1), mismatch)
                for page, example in enumerate(self._examples)
                for mismatch in mismatches(rows_of(loaded, example.page), example)
            )
            if (fault := next(faults, None)) is None:
                return rule
            record, mismatch = fault
            if record in chosen:
                break
            chosen = sorted([*chosen, record])
        raise LearnError(str(mismatch))

    def _names(self, records: Sequence[_Record]) -> list[str]:
        named = dict.fromkeys(name for values in self._values.values() for name in values)
        return [name for name in named if any(self._values[record].get(name) for record in records)]

    def _labelled(self, records: Sequence[_Record]) -> list[LabelledRecord]:
        return [LabelledRecord(self._indexes[record.page], self._values[record]) for record in records]

    def _varied(self) -> list[_Record]:
        """The first records, some from all over, and for each field one that has it and one that lacks it."""
        records = list(self._values)
        half = _FIRST_RECORDS // 2
        chosen = {*records[:half], *spread(records[half:], half)}
        for name in self._names(records):
            told = [record for record in records if name in self._values[record]]
            for is_null in (False, True):
                fitting = [record for record in told if (self._values[record][name] is None) == is_null]
                if chosen.isdisjoint(fitting):
                    chosen.update(fitting[:1])
        return sorted(chosen)

    def _check_is_on_page(self, record: _Record) -> None:
        index = self._indexes[record.page]
        for name, value in self._values[record].items():
            if value and not index.sightings(value):
                if any(value in script.text for script in index.page.document.select("script")):
                    remedy = 'read it with a Field such as CSS="script" JSON="price", or with a Regex'
                    raise LearnError(f"{self._at(record, name)} is only in a script of the page; {remedy}")
                nearest = _nearest_text(value, index)
                remedy = (
                    f"the nearest text is {quoted(nearest)}"
                    if nearest
                    else "check its spelling, and that the page holds it before any script runs"
                )
                raise LearnError(f"{self._at(record, name)} is not on the page; {remedy}")

    def _explained(self, failure: NoSelectorError, chosen: Sequence[_Record]) -> LearnError:
        """Blames a record without which the rest can be learned, or else the first with the field."""
        name = failure.field
        culprit = next(record for record in chosen if name is None or self._values[record].get(name))
        for suspect in reversed(chosen[:_FIRST_RECORDS] if len(chosen) > 1 else []):
            rest = [record for record in chosen if record != suspect]
            if fits_plainly(self._names(rest), self._labelled(rest), self._indexes, bool(self._many)):
                culprit = suspect
                break
        values = self._values[culprit]
        if name is None or name not in values:
            name = next(filter(values.get, values))
            what = "has no element of its own, apart from the other records"
            return LearnError(f"{self._at(culprit, name)} {what}; check that no record is listed twice")
        what = "fits no selector along with the other examples"
        return LearnError(f"{self._at(culprit, name)} {what}; check that each is the same part of its record")

    def _at(self, record: _Record, name: str) -> str:
        value = self._values[record][name]
        return f"{self._examples[record.page].name}: record {record.number + 1}: {quoted(name)} = {quoted(value)}"


def _nearest_text(value: str, index: PageIndex) -> str | None:
    """Such as the same words in another letter case, which a style sheet may have changed."""
    texts = (" ".join(node.data.split()) for node in index.texts)
    folded = {text[:_LONGEST_HINT].casefold(): text for text in texts}
    near = difflib.get_close_matches(value[:_LONGEST_HINT].casefold(), folded, n=1, cutoff=0.7)
    return folded[near[0]] if near else None
