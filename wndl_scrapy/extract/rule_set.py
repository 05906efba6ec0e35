"""All the rules of one node, as one table of records."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy import limits
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.packed import packed
from wndl_scrapy.extract.rule import Declared, ReadOptions, Rule, SourceLocation, Value
from wndl_scrapy.web.page import Page


class Record(NamedTuple):
    """Each tuple has one entry for each of the node's fields."""

    values: tuple[Value, ...]
    # Which of the page's findings gave the value, or None if its rule found nothing.
    # Joining rules repeats a finding on many records, and this tells it from an equal one.
    findings: tuple[int | None, ...]
    spots: tuple[SourceLocation | None, ...] | None = None


@dataclass(frozen=True)
class RuleSet:
    """Rules that declare the same fields are appended; the others are joined."""

    rules: tuple[Rule, ...]

    @cached_property
    def groups(self) -> tuple[tuple[Rule, ...], ...]:
        groups: dict[frozenset[str], list[Rule]] = {}
        for rule in self.rules:
            if rule.fields:
                groups.setdefault(frozenset(field.name for field in rule.fields), []).append(rule)
        return tuple(map(tuple, groups.values()))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @cached_property
    def fields(self) -> tuple[Declared, ...]:
        return tuple(field for group in self.groups for field in group[0].fields)

    @cached_property
    def converts(self) -> bool:
        return any(field.is_converted for rule in self.rules for field in rule.fields)

    @cached_property
    def _needs_json(self) -> bool:
        rules = [rule for rule in self.rules if not all(field.is_ambient for field in rule.fields)]
        return bool(rules) and all(rule.needs_json for rule in rules)

    def read(self, page: Page, wants: ReadOptions) -> Sequence[Record]:
        if self._needs_json and not page.is_json and page.body.strip():
            raise PageError(
                f"the page is not JSON, but {page.content_type.partition(';')[0] or 'something else'}"
            )
        numbers = itertools.count()
        tables = [packed(_appended(group, page, wants, numbers)) for group in self.groups]
        size = math.prod(len(table) or 1 for table in tables)
        if size > limits.PAGE_RECORDS:
            sizes = " × ".join(f"{len(table):,}" for table in tables if table)
            raise PageError(f"the rules give {sizes} records; one page may give {limits.PAGE_RECORDS:,}")
        if len(tables) == 1:
            return tables[0]
        # The page's address and headers are there even where no rule fits.
        content = [
            t for t, g in zip(tables, self.groups, strict=True) if not all(f.is_ambient for f in g[0].fields)
        ]
        if tables and not any(content or tables):
            return []
        padded = [table or [_nulls(group)] for table, group in zip(tables, self.groups, strict=True)]
        return packed(_joined(parts, wants.spots) for parts in _product(padded))

    def members(self, page: Page) -> int | None:
        """How long a JSON response's list is, with the members that give no record. None if it has none."""
        counts = (rule.count_members(page) for rule in self.rules if rule.records)
        return next(counts, None)

    def size(self, records: Sequence[Record]) -> int:
        """How many records the node's list has, however many times joining has repeated them."""
        if len(self.groups) < 2:
            return len(records)
        return len({record.findings[self._listed] for record in records} - {None})

    @cached_property
    def _listed(self) -> int:
        """A field of the first rule that has Records."""
        lists = (rule for rule in self.rules if rule.is_list)
        own = (field.name for rule in lists for field in rule.fields if not field.is_repeated)
        return self.names.index(next(own, self.names[0]))

    def says_empty(self, page: Page) -> bool:
        return any(rule.says_empty(page) for rule in self.rules)


def _appended(
    group: tuple[Rule, ...], page: Page, wants: ReadOptions, numbers: Iterator[int]
) -> Iterator[Record]:
    for rule in group:
        names = [field.name for field in rule.fields]
        order = [names.index(field.name) for field in group[0].fields]
        is_reordered = order != sorted(order)
        repeated = [rule.fields[n].is_repeated for n in order]
        of_the_page = next(numbers)
        for values, spots in rule.each(page, wants):
            if is_reordered:
                values = tuple(values[n] for n in order)
                spots = spots and tuple(spots[n] for n in order)
            own = next(numbers)
            yield Record(values, tuple([of_the_page if r else own for r in repeated]), spots)


def _product(tables: Sequence[Sequence[Record]]) -> Iterable[tuple[Record, ...]]:
    """itertools.product would unpack a long table whole."""
    if not tables:
        return [()]
    return ((*parts, record) for parts in _product(tables[:-1]) for record in tables[-1])


def _nulls(group: tuple[Rule, ...]) -> Record:
    nulls = (None,) * len(group[0].fields)
    return Record(nulls, nulls, nulls)


def _joined(parts: tuple[Record, ...], with_spots: bool) -> Record:
    return Record(
        tuple(value for part in parts for value in part.values),
        tuple(finding for part in parts for finding in part.findings),
        tuple(spot for part in parts for spot in part.spots or ()) if with_spots else None,
    )
