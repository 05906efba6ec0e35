"""Learning a rule of CSS and XPath selectors from examples.

Each value is looked up on its page, and every place that holds it suggests many selectors (`field_candidates`),
with a Regex if the value is a part of a text (`patterns`). Each selector has a cost, which stands for the chance
that it fails on a page not yet seen (`weights`), and the cheapest that fits all examples wins (`fields`).

On a list, `alignment` guesses which elements are the example records, `record_similarity` finds the elements
like them, and `records` writes their selector. These unlabelled records, the examples' *peers*, are evidence
too: a good selector finds values in them that are like the examples (`field_evidence`). `rules` puts the parts
together.
"""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from wndl_scrapy.errors import LearnError
from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.learn.examples.alignment import LabelledRecord
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.examples.rules import NoSelectorError, RuleDraft, draft, fits_plainly
from wndl_scrapy.learn.selectors.page_index import PageIndex
from wndl_scrapy.learn.verify import Mismatch, Row, has_values, mismatches, quoted, rows_of, rule_of, squash

# A rule is drafted from a few records. Any other that it gets wrong joins them, and it is drafted again.
_FIRST_RECORDS = 6
_ROUNDS = 12
_LONGEST_HINT = 300
_LEAST_HINT_SIMILARITY = 0.7


class _RecordId(NamedTuple):
    """Which example record is meant. Both numbers count from 0."""

    page: int
    number: int


def learn_selectors(examples: Sequence[Example], *, many: bool | None = None) -> RuleDraft:
    """A rule whose text gives the examples. Raises LearnError."""
    return _Learner(examples, many).learn()


class _Learner:
    def __init__(self, examples: Sequence[Example], many: bool | None) -> None:
        self._examples = examples
        self._indexes = [PageIndex(example.page) for example in examples]
        self._values: dict[_RecordId, Row] = {}
        for page, example in enumerate(examples):
            for number, record in enumerate(example.records):
                if has_values(record):
                    self._values[_RecordId(page, number)] = _blanks_as_null(record)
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
            fault = self._first_fault(rule)
            if fault is None:
                return rule
            record, mismatch = fault
            if record in chosen:
                break
            chosen = sorted([*chosen, record])
        raise LearnError(str(mismatch))

    def _first_fault(self, draft: RuleDraft) -> tuple[_RecordId, Mismatch] | None:
        """The first example that the rule gets wrong when it is read back from its text."""
        rule = rule_of(draft.text)
        for page, example in enumerate(self._examples):
            for mismatch in mismatches(rows_of(rule, example.page), example):
                return _RecordId(page, mismatch.record - 1), mismatch
        return None

    def _names(self, records: Sequence[_RecordId]) -> list[str]:
        """The fields that these records give a value for, in the user's order."""
        named = dict.fromkeys(chain.from_iterable(self._values.values()))
        return [name for name in named if any(self._values[record].get(name) for record in records)]

    def _labelled(self, records: Sequence[_RecordId]) -> list[LabelledRecord]:
        return [LabelledRecord(self._indexes[record.page], self._values[record]) for record in records]

    def _varied(self) -> list[_RecordId]:
        """The first records, some from all over, and for each field one that has it and one that lacks it."""
        records = list(self._values)
        half = _FIRST_RECORDS // 2
        chosen = {*records[:half], *spread(records[half:], half)}
        for name in self._names(records):
            mentioning = [record for record in records if name in self._values[record]]
            for is_null in (False, True):
                fitting = [record for record in mentioning if (self._values[record][name] is None) == is_null]
                if chosen.isdisjoint(fitting):
                    chosen.update(fitting[:1])
        return sorted(chosen)

    def _check_is_on_page(self, record: _RecordId) -> None:
        index = self._indexes[record.page]
        for name, value in self._values[record].items():
            if value and not (index.occurrences(value) or (not self._many and index.properties_with(value))):
                raise LearnError(f"{self._at(record, name)} {_why_not_found(value, index)}")

    def _culprit(self, name: str | None, chosen: Sequence[_RecordId]) -> _RecordId:
        """A record without which the rest can be learned, or else the first that has the field."""
        suspects = chosen[:_FIRST_RECORDS] if len(chosen) > 1 else []
        for suspect in reversed(suspects):
            rest = [record for record in chosen if record != suspect]
            if fits_plainly(self._names(rest), self._labelled(rest), self._indexes, bool(self._many)):
                return suspect
        return next(record for record in chosen if name is None or self._values[record].get(name))

    def _explained(self, failure: NoSelectorError, chosen: Sequence[_RecordId]) -> LearnError:
        name = failure.field
        culprit = self._culprit(name, chosen)
        values = self._values[culprit]
        if name is None or name not in values:
            name = next(filter(values.get, values))
            what = "has no element of its own, apart from the other records"
            return LearnError(f"{self._at(culprit, name)} {what}; check that no record is listed twice")
        what = "fits no selector along with the other examples"
        return LearnError(f"{self._at(culprit, name)} {what}; check that each is the same part of its record")

    def _at(self, record: _RecordId, name: str) -> str:
        value = self._values[record][name]
        return f"{self._examples[record.page].name}: record {record.number + 1}: {quoted(name)} = {quoted(value)}"


def _blanks_as_null(record: Row) -> Row:
    return {name: value if squash(value) else None for name, value in record.items()}


def _why_not_found(value: str, index: PageIndex) -> str:
    if any(value in script.text for script in index.page.document.select("script")):
        remedy = 'read it with a Field such as CSS="script" JSON="price", or with a Regex'
        return f"is only in a script of the page; {remedy}"
    if nearest := _nearest_text(value, index):
        return f"is not on the page; the nearest text is {quoted(nearest)}"
    return "is not on the page; check its spelling, and that the page holds it before any script runs"


def _nearest_text(value: str, index: PageIndex) -> str | None:
    """The page's text that is most like a value, such as the same words in another letter case."""
    texts = (" ".join(node.data.split()) for node in index.texts)
    folded = {text[:_LONGEST_HINT].casefold(): text for text in texts}
    near = difflib.get_close_matches(
        value[:_LONGEST_HINT].casefold(), folded, n=1, cutoff=_LEAST_HINT_SIMILARITY
    )
    return folded[near[0]] if near else None
