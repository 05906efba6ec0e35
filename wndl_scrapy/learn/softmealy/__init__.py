"""Learning a SoftMealy rule from a few examples.

`align` places the values on the `sheet` of tokens, and `likeness` guesses where the unlabelled ones are.
`records` and `fields` then set a `goal` for each move, for which `routes` and `contexts` search;
`endings` finds where values stop. `trial` runs the result, and keeps headings and footers out of it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.softmealy.align import LabelledTokens, Placing, alignments
from wndl_scrapy.learn.softmealy.candidates import Likeness, best_likeness
from wndl_scrapy.learn.softmealy.locate import TokenSpan
from wndl_scrapy.learn.softmealy.records import transducers
from wndl_scrapy.learn.softmealy.task import NoContextError
from wndl_scrapy.learn.softmealy.token_table import TokenTable
from wndl_scrapy.learn.verify import first_mismatch, quoted, squash

__all__ = ["learn_softmealy"]

_PLACINGS_TRIED = 4
_CLOSE_FIT = 0.4


def learn_softmealy(examples: Sequence[Example], *, many: bool | None = None) -> str:
    """Rule text that gives the examples. Raises LearnError, with the field and value at fault.

    `many` says whether a page with one example lists more records; None leaves that to the page.
    """
    for example in examples:
        try:
            _ = example.page.text
        except PageError as error:
            raise PageError(f"{example.name}: {error}") from None
    sheet = TokenTable([example.page for example in examples])
    placings = alignments(sheet, examples)
    names = list(dict.fromkeys(name for example in examples for record in example.records for name in record))
    for name in names:
        if not name:
            raise LearnError("a field has no name; give it one")
        if not any(name in record.spans for record in placings[0].records):
            raise LearnError(f"{quoted(name)} is null in every example; give a record that has it")
    faults: list[str] = []
    shunned: set[tuple[str, TokenSpan]] = set()
    tried = []
    while placings := [placing for placing in placings[:_PLACINGS_TRIED] if placing.records not in tried]:
        for records, likeness in _ranked(sheet, placings, names):
            tried.append(records)
            try:
                for transducer in transducers(sheet, records, likeness, many):
                    text = rule_text(transducer)
                    if (fault := _fault(text, examples)) is None:
                        return text
                    faults.append(fault)
            except NoContextError as error:
                (name,) = error.args
                faults.append(_no_context(name, examples))
                shunned |= {(name, record.spans[name]) for record in records if name in record.spans}
        # A value that no context reaches may occur again, in a plainer place.
        placings = alignments(sheet, examples, shunned) if shunned and len(tried) < _PLACINGS_TRIED else []
    raise LearnError(faults[0])


def _fault(text: str, examples: Sequence[Example]) -> str | None:
    try:
        mismatch = first_mismatch(text, examples)
    except PageError as error:
        return f"the nearest rule cannot read the examples: {error}"
    return str(mismatch) if mismatch else None


def _ranked(
    sheet: TokenTable, placings: Sequence[Placing], names: Sequence[str]
) -> Iterator[tuple[list[LabelledTokens], Likeness]]:
    """Records may show twice, as in a list and among its best sellers. The longer list is the one meant."""
    is_list = len(placings[0].records) > len(sheet.pages)
    close = [placing for placing in placings if is_list and placing.fit > placings[0].fit - _CLOSE_FIT]
    read = [(placing, best_likeness(sheet, placing.records, names)) for placing in close]
    read.sort(key=lambda pair: -pair[0].fit - _CLOSE_FIT * math.log2(pair[1].fewest))
    yield from ((placing.records, likeness) for placing, likeness in read)
    yield from ((records, best_likeness(sheet, records, names)) for _, records in placings[len(close) :])


def _no_context(name: str, examples: Sequence[Example]) -> str:
    page, value = next((e.name, r[name]) for e in examples for r in e.records if squash(r.get(name)))
    return (
        f"{page}: nothing around {quoted(name)} = {quoted(value)} and its other examples tells them from "
        "the rest of the page; check that each is the same part of its record, or use selectors"
    )
