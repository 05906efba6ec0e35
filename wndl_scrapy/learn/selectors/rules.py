"""Whole rules: for a page that is one record, and for a page that lists many."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from turbohtml import Element

from wndl_scrapy.learn.rule_text import write_rule
from wndl_scrapy.learn.selectors.alignment import Labelled, record_elements
from wndl_scrapy.learn.selectors.fields import Case, LearnedField, Scope, learn_field
from wndl_scrapy.learn.selectors.page_index import PageIndex, fork
from wndl_scrapy.learn.selectors.records import LearnedRecords, learn_records
from wndl_scrapy.learn.selectors.resemblance import Resemblance
from wndl_scrapy.learn.verify import squash

_DOUBT_WORTH_TRYING = 2.5
_FAR_FETCHED = 6.0
# What it is worth to find e times as many records.
_REACH_WORTH = 3.0


@dataclass(frozen=True, slots=True)
class Draft:
    fields: tuple[LearnedField, ...]
    records: LearnedRecords | None = None
    # Read once for the page.
    outside: tuple[LearnedField, ...] = ()

    @property
    def text(self) -> str:
        fields, outside = ([field.text for field in group] for group in (self.fields, self.outside))
        return write_rule(fields, self.records.query if self.records else None, outside)

    @property
    def cost(self) -> float:
        cost = sum(field.cost for field in self.fields + self.outside) / math.sqrt(
            len(self.fields + self.outside)
        )
        if self.records:
            cost += self.records.cost - _REACH_WORTH * math.log(max(1.0, self.records.count))
        return cost


class NoSelectorError(Exception):
    """Names the field that no selector gives, or None if the records cannot be told apart."""

    def __init__(self, field: str | None) -> None:
        super().__init__(field)
        self.field = field


def one_record(names: Sequence[str], records: Sequence[Labelled], indexes: Sequence[PageIndex]) -> Draft:
    scopes = [_whole(record.index) for record in records]
    peers = [_whole(index) for index in indexes if all(index is not record.index for record in records)]
    fields = _fields(names, records, scopes, peers)
    if missing := [name for name in names if name not in fields]:
        raise NoSelectorError(missing[0])
    return Draft(tuple(fields.values()))


def many_records(names: Sequence[str], records: Sequence[Labelled], indexes: Sequence[PageIndex]) -> Draft:
    shared = {name: field for name in names if (field := _of_the_page(name, records))}
    drafts: list[Draft] = []
    failures = []
    for elements, doubt in record_elements(records):
        if drafts and doubt > _DOUBT_WORTH_TRYING:
            break
        try:
            drafts.append(_around(elements, names, records, indexes, shared))
        except NoSelectorError as failure:
            failures.append(failure)
    if not drafts:
        raise failures[0] if failures else NoSelectorError(None)
    return min(drafts, key=lambda draft: draft.cost)


def _around(
    elements: Sequence[Element],
    names: Sequence[str],
    records: Sequence[Labelled],
    indexes: Sequence[PageIndex],
    shared: Mapping[str, LearnedField],
) -> Draft:
    """The rule in which these elements are the example records."""
    examples = [Scope(record.index, element) for record, element in zip(records, elements, strict=True)]
    resemblance = Resemblance(examples, indexes)
    fields = _fields(names, records, *resemblance.scopes())
    outside = []
    for name in names:
        if name in shared and (name not in fields or _is_apart(shared[name], fields[name], examples[0])):
            outside.append(shared[name])
            fields.pop(name, None)
        elif name not in fields:
            raise NoSelectorError(name)
    learned = learn_records(resemblance, list(fields.values())) if fields else None
    if learned is None:
        raise NoSelectorError(None)
    return Draft(tuple(fields.values()), learned, tuple(outside))


def _fields(
    names: Sequence[str], records: Sequence[Labelled], scopes: Sequence[Scope], peers: Sequence[Scope]
) -> dict[str, LearnedField]:
    """Those that can be learned, in order."""
    data = _data(records)
    cases = {
        name: [Case(s, r.values[name]) for s, r in zip(scopes, records, strict=True) if name in r.values]
        for name in names
    }
    fields = {name: field for name in names if (field := learn_field(name, cases[name], peers, data))}
    # Two fields that happen to be equal in the examples are still two things, if the page has two places.
    for one, other in itertools.combinations(fields, 2):
        first = next(case for case in cases[one] if case.value)
        if cases[one] == cases[other] and fields[one].node(first.scope) == fields[other].node(first.scope):
            moves = []
            for name, rival in ((other, fields[one]), (one, fields[other])):
                apart = [case._replace(rival=rival.node(case.scope)) for case in cases[name]]
                if moved := learn_field(name, apart, peers, data):
                    moves.append((moved.cost - fields[name].cost, name, moved))
            if moves:
                _, name, fields[name] = min(moves, key=lambda move: move[0])
    return fields


def _of_the_page(name: str, records: Sequence[Labelled]) -> LearnedField | None:
    """The field outside the records, if it has one value for each page and one place for it."""
    values = {(record.index, record.values[name]): None for record in records if name in record.values}
    if len(values) > len({index for index, _ in values}):
        return None
    field = learn_field(name, [Case(_whole(index), value) for index, value in values], [], _data(records))
    return field if field and not field.is_one_of_many else None


def _is_apart(of_the_page: LearnedField, of_the_record: LearnedField, example: Scope) -> bool:
    """Whether both read one element, which has nothing to do with the record."""
    node = of_the_page.node(_whole(example.index))
    own = of_the_record.node(example)
    if node is None or own is None or fork(node, example.context) is None:
        return False
    return fork(node, own) is None or of_the_record.cost > of_the_page.cost + _FAR_FETCHED


def _whole(index: PageIndex) -> Scope:
    return Scope(index, index.page.document)


def _data(records: Sequence[Labelled]) -> frozenset[str]:
    return frozenset(squash(value) for record in records for value in record.values.values() if value)
