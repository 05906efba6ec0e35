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

from wndl_scrapy.learn.examples import Example, LearnError
from wndl_scrapy.learn.selectors.alignment import Labelled
from wndl_scrapy.learn.selectors.likeness import spread
from wndl_scrapy.learn.selectors.page_index import PageIndex
from wndl_scrapy.learn.selectors.rules import NoSelectorError, draft
from wndl_scrapy.learn.verify import Row, first_mismatch, quoted, squash

# A rule is drafted from a few records. Any other that it gets wrong joins them, and it is drafted again.
_FIRST_RECORDS = 6
_ROUNDS = 12

_Key = tuple[int, int]


def learn_selectors(examples: Sequence[Example], *, many: bool | None = None) -> str:
    """The text of a rule that gives the examples. Raises LearnError."""
    indexes = [PageIndex(example.page) for example in examples]
    records = {
        (page, number): {name: value if squash(value) else None for name, value in record.items()}
        for page, example in enumerate(examples)
        for number, record in enumerate(example.records)
        if any(map(squash, record.values()))
    }
    named = dict.fromkeys(name for record in records.values() for name in record)
    names = [name for name in named if any(record.get(name) for record in records.values())]
    if len({page for page, _ in records}) < len(records):
        many = True
    chosen = _varied(records, names)
    for _ in range(_ROUNDS):
        for page, number in chosen:
            _check_is_on_page(records[page, number], number, examples[page], indexes[page])
        labelled = [Labelled(indexes[page], records[page, number]) for page, number in sorted(chosen)]
        try:
            text = draft(names, labelled, indexes, many).text
        except NoSelectorError as failure:
            raise _explained(failure, chosen, records, examples) from None
        mismatch = first_mismatch(text, examples)
        if mismatch is None:
            return text
        keys = [
            key for key in records if (examples[key[0]].name, key[1] + 1) == (mismatch.page, mismatch.record)
        ]
        if set(keys) <= set(chosen):
            break
        chosen += [key for key in keys if key not in chosen]
    raise LearnError(str(mismatch))


def _varied(records: dict[_Key, Row], names: Sequence[str]) -> list[_Key]:
    """Records from all over the examples, and for each field one that has it and one that lacks it."""
    keys = list(records)
    chosen = dict.fromkeys(keys[:2] + spread(keys[2:], _FIRST_RECORDS - 2))
    for name in names:
        for is_null in (False, True):
            fitting = [
                key for key in keys if name in records[key] and (records[key][name] is None) == is_null
            ]
            if fitting and not chosen.keys() & fitting:
                chosen[fitting[0]] = None
    return list(chosen)


def _check_is_on_page(record: Row, number: int, example: Example, index: PageIndex) -> None:
    for name, value in record.items():
        if value and not index.sightings(value):
            texts = {" ".join(node.data.split()) for node in index.texts if len(node.data) < 1000}
            folded = {text.casefold(): text for text in sorted(texts)}
            near = difflib.get_close_matches(value.casefold()[:1000], folded, n=1, cutoff=0.7)
            remedy = (
                f"the nearest text is {quoted(folded[near[0]])}" if near else "copy it from the page's source"
            )
            raise LearnError(
                f"{example.name}: record {number + 1}: {quoted(name)} = {quoted(value)} is not on the page; {remedy}"
            )


def _explained(
    failure: NoSelectorError, chosen: list[_Key], records: dict[_Key, Row], examples: Sequence[Example]
) -> LearnError:
    return LearnError(f"no selector {failure.field}")
