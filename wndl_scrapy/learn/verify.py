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

Row: TypeAlias = Mapping[str, str | None]

_QUOTED_LENGTH = 80


def squash(text: str | None) -> str:
    """Text as it is compared. White space is left out, since a reader cannot see how much there is."""
    return unicodedata.normalize("NFC", "".join(text.split())) if text else ""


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
    return [
        {name: None if v is None else str(v) for name, v in zip(names, map(plain, values), strict=True)}
        for values, _ in rule.read(page, ReadOptions())
    ]


def first_mismatch(rule_text: str, examples: Sequence[Example]) -> Mismatch | None:
    """Each example record needs a record of its own, in any order. A field that it leaves out is free."""
    rule = rule_of(rule_text)
    return next((m for example in examples for m in mismatches(rows_of(rule, example.page), example)), None)


def mismatches(rows: Sequence[Row], example: Example) -> Iterator[Mismatch]:
    """One for each of the example's records that is not among the rows."""
    page = example.page
    free = dict(enumerate(rows))
    indexes: dict[tuple[str, ...], dict[tuple[str, ...], deque[int]]] = {}
    unmatched = []
    # Records that say more choose first, so that a vaguer one does not take their row.
    for number, record in sorted(enumerate(example.records, 1), key=lambda pair: -len(pair[1])):
        names = tuple(sorted(record))
        if names not in indexes:
            indexes[names] = defaultdict(deque)
            for n, row in free.items():
                indexes[names][tuple(squash(row.get(name)) for name in names)].append(n)
        equal = indexes[names][tuple(squash(record[name]) for name in names)]
        while equal and equal[0] not in free:
            equal.popleft()
        if equal:
            del free[equal.popleft()]
        elif has_values(record):
            unmatched.append((number, record))
    for number, record in sorted(unmatched, key=lambda pair: pair[0]):
        forms = {name: forms_of(value, page) for name, value in record.items()}
        faults = {
            n: [name for name in record if squash(row.get(name)) not in forms[name]]
            for n, row in free.items()
        }
        nearest = min(faults, key=lambda n: len(faults[n]), default=None)
        if nearest is None:
            name = next(name for name in record if squash(record[name]))
            yield Mismatch(example.name, number, name, record[name], None)
        elif faults[nearest]:
            name = faults[nearest][0]
            yield Mismatch(example.name, number, name, record[name], free[nearest].get(name))
        else:
            del free[nearest]


def forms_of(value: str | None, page: Page) -> set[str]:
    """A link may be given as the page writes it, though rules make it absolute."""
    if not value or not value.strip():
        return {""}
    return {squash(value), squash(resolve(value.strip(), page.base, page.charset) or value)}
