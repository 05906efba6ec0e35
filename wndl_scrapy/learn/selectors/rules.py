"""Whole rules: for a page that is one record, and for a page that lists many."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from turbohtml import Element

from wndl_scrapy.learn.rule_text import write_rule
from wndl_scrapy.learn.selectors.alignment import Labelled, record_elements
from wndl_scrapy.learn.selectors.fields import Case, LearnedField, Scope, learn_field
from wndl_scrapy.learn.selectors.likeness import ValueProfile
from wndl_scrapy.learn.selectors.page_index import PageIndex, holds
from wndl_scrapy.learn.selectors.records import LearnedRecords, Resemblance, learn_records
from wndl_scrapy.learn.verify import squash

_OUTSIDE_COST = 1.5
# What it is worth to find e times as many records.
_REACH_WORTH = 5.0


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
    return Draft(tuple(_of_the_page(name, records, indexes) for name in names))


def many_records(names: Sequence[str], records: Sequence[Labelled], indexes: Sequence[PageIndex]) -> Draft:
    drafts, failures = [], []
    for elements in record_elements(records):
        try:
            drafts.append(_around(elements, names, records, indexes))
        except NoSelectorError as failure:
            failures.append(failure)
    if not drafts:
        raise failures[0] if failures else NoSelectorError(None)
    return min(drafts, key=lambda draft: draft.cost)


def _of_the_page(name: str, records: Sequence[Labelled], indexes: Sequence[PageIndex]) -> LearnedField:
    values = {record.index: record.values[name] for record in records if name in record.values}
    cases = [Case(Scope(index, index.page.document), value) for index, value in values.items()]
    peers = [Scope(index, index.page.document) for index in indexes if index not in values]
    field = learn_field(name, cases, peers, _data(records))
    if field is None:
        raise NoSelectorError(name)
    return field


def _around(
    elements: Sequence[Element],
    names: Sequence[str],
    records: Sequence[Labelled],
    indexes: Sequence[PageIndex],
) -> Draft:
    """The rule in which these elements are the example records."""
    resemblance = Resemblance([Scope(r.index, element) for r, element in zip(records, elements, strict=True)])
    scopes, peers = resemblance.peers(indexes)
    fields, outside, profiles = [], [], {}
    for name in names:
        cases = [
            Case(scope, r.values[name]) for scope, r in zip(scopes, records, strict=True) if name in r.values
        ]
        profiles[name] = ValueProfile(case.value for case in cases)
        field = learn_field(name, cases, peers, _data(records))
        shared = _shared(name, cases, records, indexes)
        if shared and (field is None or shared.cost + _OUTSIDE_COST < field.cost):
            outside.append(shared)
        elif field:
            fields.append(field)
        else:
            raise NoSelectorError(name)
    learned = learn_records(resemblance, indexes, fields, profiles) if fields else None
    if learned is None:
        raise NoSelectorError(None)
    return Draft(tuple(fields), learned, tuple(outside))


def _shared(
    name: str, cases: Sequence[Case], records: Sequence[Labelled], indexes: Sequence[PageIndex]
) -> LearnedField | None:
    """The field as one of the page, if it has one value for each page, which stands there alone."""
    if len({(scope.index, value) for scope, value in cases}) > len({scope.index for scope, _ in cases}):
        return None
    for scope, value in cases:
        if value and any(s.is_whole and holds(scope.context, s.node) for s in scope.index.sightings(value)):
            return None
    try:
        field = _of_the_page(name, records, indexes)
    except NoSelectorError:
        return None
    return None if field.is_one_of_many else field


def _data(records: Sequence[Labelled]) -> frozenset[str]:
    return frozenset(squash(value) for record in records for value in record.values.values() if value)
