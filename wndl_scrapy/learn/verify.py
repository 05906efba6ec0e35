"""Whether a rule, read back from its printed text, gives the examples that it was learned from."""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from wndl_scrapy.extract.rule import ReadOptions, Rule, plain
from wndl_scrapy.language.read.rule import load_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import collapse

Row: TypeAlias = Mapping[str, str | None]

_QUOTED_LENGTH = 80


def squash(text: str | None) -> str:
    """Text as it is compared. White space is left out, since a reader cannot see how much there is."""
    return unicodedata.normalize("NFC", (collapse(text) or "").replace(" ", "")) if text else ""


def has_values(record: Row) -> bool:
    """A record of nulls alone does not count, among examples as on a page."""
    return any(map(squash, record.values()))


def quoted(value: str | None) -> str:
    """A value for a message: short, on one line, and with no control character."""
    if value and len(value) > _QUOTED_LENGTH:
        value = value[: _QUOTED_LENGTH - 1] + "…"
    written = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in written)


@dataclass(frozen=True, slots=True)
class Mismatch:
    """An example's value that a rule does not give."""

    page: str
    # Counted from 1 among the page's examples.
    record: int
    field: str
    wanted: str | None
    # What the most similar of the rule's records holds instead.
    got: str | None

    def __str__(self) -> str:
        got = "nothing" if self.got is None else quoted(self.got)
        return (
            f"{self.page}: record {self.record}: no rule gives {quoted(self.field)} = {quoted(self.wanted)} "
            f"along with the other examples; the nearest rule gives {got}"
        )


def rule_of(rule_text: str) -> Rule:
    return load_rule(Source("the learned rule", rule_text))


def rows_of(rule: Rule, page: Page) -> list[Row]:
    """A page's records, with every value as text."""
    names = [field.name for field in rule.fields]
    rows: list[Row] = []
    for values, _ in rule.read(page, ReadOptions()):
        texts = [None if value is None else str(value) for value in map(plain, values)]
        rows.append(dict(zip(names, texts, strict=True)))
    return rows


def first_mismatch(rule_text: str, examples: Sequence[Example]) -> Mismatch | None:
    """Each example record needs a row of its own, in any order. A field that it leaves out may have any value."""
    rule = rule_of(rule_text)
    for example in examples:
        for mismatch in mismatches(rows_of(rule, example.page), example):
            return mismatch
    return None


def mismatches(rows: Sequence[Row], example: Example) -> Iterator[Mismatch]:
    """One for each of the example's records that is not among the rows."""
    free = dict(enumerate(rows))
    for number in _take_equal_rows(free, example.records):
        record = example.records[number]
        if not free:
            name = next(name for name in record if squash(record[name]))
            yield Mismatch(example.name, number + 1, name, record[name], None)
            continue
        nearest, differing = _nearest_row(free, record, example.page)
        if differing:
            name = differing[0]
            yield Mismatch(example.name, number + 1, name, record[name], free[nearest].get(name))
        else:
            del free[nearest]


def _take_equal_rows(free: dict[int, Row], records: Sequence[Row]) -> list[int]:
    """Removes an equal row from `free` for each record, and returns the indexes of the records that have none."""
    # For each set of fields that a record gives, the rows by their values in those fields.
    lookups: dict[tuple[str, ...], dict[tuple[str, ...], deque[int]]] = {}
    unmatched = []
    # Records that say more choose first, so that a vaguer one does not take their row.
    for number, record in sorted(enumerate(records), key=lambda pair: -len(pair[1])):
        names = tuple(sorted(record))
        if names not in lookups:
            lookups[names] = defaultdict(deque)
            for n, row in free.items():
                lookups[names][_squashed_values(row, names)].append(n)
        equal = lookups[names][_squashed_values(record, names)]
        while equal and equal[0] not in free:
            equal.popleft()
        if equal:
            del free[equal.popleft()]
        elif has_values(record):
            unmatched.append(number)
    return sorted(unmatched)


def _squashed_values(row: Row, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(squash(row.get(name)) for name in names)


def _nearest_row(rows: dict[int, Row], record: Row, page: Page) -> tuple[int, list[str]]:
    """The number of the row that differs least from a record, and the fields in which it does."""
    forms = {name: forms_of(value, page) for name, value in record.items()}
    differing = {}
    for n, row in rows.items():
        differing[n] = [name for name in record if squash(row.get(name)) not in forms[name]]
    return min(differing.items(), key=lambda pair: len(pair[1]))


def forms_of(value: str | None, page: Page) -> set[str]:
    """The squashed texts that count as this value.

    A link may be given as the page writes it, though rules make it absolute.
    """
    if not value or not value.strip():
        return {""}
    return {squash(value), squash(resolve(value.strip(), page.base, page.charset) or value)}
