"""Learning a SoftMealy rule from a few examples.

`align` places the values on the `sheet` of tokens, and `likeness` guesses where the unlabelled ones are.
`records` and `fields` then set a `goal` for each move, for which `routes` and `contexts` search.
`trial` runs the result, and keeps headings and footers out of it.
"""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.softmealy.printing import rule_text
from wndl_scrapy.learn.examples import Example, LearnError
from wndl_scrapy.learn.softmealy.align import alignments
from wndl_scrapy.learn.softmealy.fields import NoContextError
from wndl_scrapy.learn.softmealy.records import transducers
from wndl_scrapy.learn.softmealy.sheet import Sheet
from wndl_scrapy.learn.verify import first_mismatch, quoted, squash

__all__ = ["learn_softmealy"]

_PLACINGS_TRIED = 3


def learn_softmealy(examples: Sequence[Example]) -> str:
    """Rule text that gives the examples. Raises LearnError, with the field and value at fault."""
    for example in examples:
        try:
            _ = example.page.text
        except PageError as error:
            raise PageError(f"{example.name}: {error}") from None
    sheet = Sheet([example.page for example in examples])
    placings = alignments(sheet, examples)
    names = list(dict.fromkeys(name for example in examples for record in example.records for name in record))
    for name in names:
        if not name:
            raise LearnError("a field has no name; give it one")
        if not any(name in record.spans for record in placings[0]):
            raise LearnError(f"{quoted(name)} is null in every example; give a record that has it")
    faults = []
    for records in placings[:_PLACINGS_TRIED]:
        try:
            for transducer in transducers(sheet, records, names):
                text = rule_text(transducer)
                if (mismatch := first_mismatch(text, examples)) is None:
                    return text
                faults.append(str(mismatch))
        except NoContextError as error:
            faults.append(_no_context(error.args[0], examples))
    raise LearnError(faults[0])


def _no_context(name: str, examples: Sequence[Example]) -> str:
    page, value = next((e.name, r[name]) for e in examples for r in e.records if squash(r.get(name)))
    return (
        f"{page}: nothing around {quoted(name)} = {quoted(value)} and its other examples tells them from "
        "the rest of the page; check that each is the same part of its record, or use selectors"
    )
