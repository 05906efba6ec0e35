"""Learning a SoftMealy rule: a transducer whose moves are made where the tokens around a separator fit a context.

1. `token_table` turns the example pages into one row of tokens.
2. `align` decides where the example values are, and `candidates` guesses where the unlabelled ones are.
3. `records` learns where records begin, `fields` where each field begins, and `endings` where it ends. Each sets
   an `objective` for a move, and `transitions` and `contexts` search for the contexts that best meet it.
4. `evaluate` runs the transducer, and keeps headings and footers out of its rows.

The numbers that steer the search are in `weights`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.learn.examples.model import Example, field_names
from wndl_scrapy.learn.softmealy import weights
from wndl_scrapy.learn.softmealy.align import Alignment, LabelledTokens, alignments
from wndl_scrapy.learn.softmealy.candidates import PageCandidates, best_candidates
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.records import transducers
from wndl_scrapy.learn.softmealy.task import NoContextError
from wndl_scrapy.learn.softmealy.token_table import TokenTable
from wndl_scrapy.learn.verify import first_mismatch, quoted, squash

_ALIGNMENTS_TRIED = 4


def learn_softmealy(examples: Sequence[Example], *, many: bool | None = None) -> str:
    """Rule text that gives the examples. Raises LearnError, with the field and value at fault.

    `many` says whether a page with one example lists more records; None leaves that to the page.
    """
    for example in examples:
        try:
            _ = example.page.text
        except PageError as error:
            raise PageError(f"{example.name}: {error}") from None
    return _Learner(examples, many).learn()


class _Learner:
    def __init__(self, examples: Sequence[Example], many: bool | None) -> None:
        self._examples, self._many = examples, many
        self._table = TokenTable([example.page for example in examples])
        self._names = field_names(examples)
        self._faults: list[str] = []
        # The places of values for which no context was found.
        self._avoided: set[tuple[str, TokenSpan]] = set()

    def learn(self) -> str:
        found = alignments(self._table, self._examples)
        self._check_names(found[0])
        tried: list[list[LabelledTokens]] = []
        untried = found[:_ALIGNMENTS_TRIED]
        while untried:
            for records, candidates in self._ranked(untried):
                tried.append(records)
                if text := self._rule_for(records, candidates):
                    return text
            if not self._avoided or len(tried) >= _ALIGNMENTS_TRIED:
                break
            # A value that no context reaches may occur again, in a plainer place.
            found = alignments(self._table, self._examples, self._avoided)
            untried = [each for each in found[:_ALIGNMENTS_TRIED] if each.records not in tried]
        raise LearnError(self._faults[0])

    def _check_names(self, alignment: Alignment) -> None:
        for name in self._names:
            if not name:
                raise LearnError("a field has no name; give it one")
            if not any(name in record.spans for record in alignment.records):
                raise LearnError(f"{quoted(name)} is null in every example; give a record that has it")

    def _ranked(self, found: Sequence[Alignment]) -> Iterator[tuple[list[LabelledTokens], PageCandidates]]:
        """Records may show twice, as in a list and among its best sellers. The longer list is the one meant."""
        close = []
        if len(found[0].records) > len(self._table.pages):
            for fit, records in found:
                if fit > found[0].fit - weights.CLOSE_FIT:
                    candidates = best_candidates(self._table, records, self._names)
                    merit = fit + weights.CLOSE_FIT * math.log2(candidates.record_count)
                    close.append((merit, records, candidates))
        for _, records, candidates in sorted(close, key=lambda entry: -entry[0]):
            yield records, candidates
        for _, records in found[len(close) :]:
            yield records, best_candidates(self._table, records, self._names)

    def _rule_for(self, records: list[LabelledTokens], candidates: PageCandidates) -> str | None:
        """The rule for one alignment of the examples. If there is none, the reason is noted."""
        try:
            for transducer in transducers(self._table, records, candidates, self._many):
                text = rule_text(transducer)
                fault = _fault(text, self._examples)
                if fault is None:
                    return text
                self._faults.append(fault)
        except NoContextError as error:
            (name,) = error.args
            self._faults.append(_no_context(name, self._examples))
            self._avoided |= {(name, record.spans[name]) for record in records if name in record.spans}
        return None


def _fault(text: str, examples: Sequence[Example]) -> str | None:
    try:
        mismatch = first_mismatch(text, examples)
    except PageError as error:
        return f"the nearest rule cannot read the examples: {error}"
    return str(mismatch) if mismatch else None


def _no_context(name: str, examples: Sequence[Example]) -> str:
    page, value = next(_values_of(name, examples))
    return (
        f"{page}: nothing around {quoted(name)} = {quoted(value)} and its other examples tells them from "
        "the rest of the page; check that each is the same part of its record, or use selectors"
    )


def _values_of(name: str, examples: Sequence[Example]) -> Iterator[tuple[str, str | None]]:
    """A field's example values, each with its page's name."""
    for example in examples:
        for record in example.records:
            if squash(record.get(name)):
                yield example.name, record[name]
