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
from wndl_scrapy.extract.rule import (
    Coverage,
    Declared,
    ReadOptions,
    Rule,
    SourceLocation,
    Value,
    is_blank,
    plain,
)
from wndl_scrapy.extract.time_limit import TimeLimit
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.wrong_charset import check_charset


class Record(NamedTuple):
    """Each tuple has one entry for each of the node's fields."""

    values: tuple[Value, ...]
    # A number for the record of one rule that gave the value, or None if that rule found nothing.
    # Joining rules repeats such a record many times, and the number tells a repeat from an equal record.
    findings: tuple[int | None, ...]
    locations: tuple[SourceLocation | None, ...] | None = None


@dataclass(frozen=True)
class RuleSet:
    """Rules that declare the same fields are appended; the others are joined."""

    rules: tuple[Rule, ...]

    @cached_property
    def groups(self) -> tuple[tuple[Rule, ...], ...]:
        """The rules, grouped by the fields that they declare."""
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
    def needs_json(self) -> bool:
        rules = [rule for rule in self.rules if _reads_content(rule)]
        return bool(rules) and all(rule.needs_json for rule in rules)

    @cached_property
    def time_limit(self) -> TimeLimit:
        return TimeLimit()

    def read(self, page: Page, options: ReadOptions) -> Sequence[Record]:
        """Raises PageError."""
        if self.needs_json and not page.is_json and page.content.strip():
            raise _not_json(page)
        numbers = itertools.count()
        with self.time_limit.for_page(len(page.content)):
            tables = [packed(_appended(group, page, options, numbers)) for group in self.groups]
        _check_size(tables)
        records = tables[0] if len(tables) == 1 else self._join(tables, options)
        if self.rules and not page.forced_charset:
            check_charset(page.content, page.read_charset, (record.values for record in records))
        return records

    def _join(self, tables: list[Sequence[Record]], options: ReadOptions) -> Sequence[Record]:
        """A rule that found nothing gives nulls, unless no rule found anything."""
        content, padded = [], []
        for table, group in zip(tables, self.groups, strict=True):
            padded.append(table or [_nulls(group)])
            if _reads_content(group[0]):
                content.append(table)
        if tables and not any(content or tables):
            return []
        return packed(_joined(parts, options.with_locations) for parts in _product(padded))

    def coverage(self, page: Page, records: Sequence[Record], options: ReadOptions) -> tuple[Coverage, ...]:
        """How each field that is not Optional fared, given what `read` found. Raises PageError.

        The page is looked at again only for a field that is blank in every record.
        """
        found = []
        with self.time_limit.for_page(len(page.content)):
            for n, field in enumerate(self.fields):
                rules = [rule for rule in self.rules if _declared_in(rule, field.name)]
                declarations = [own for rule in rules for own in _declared_in(rule, field.name)]
                for path, count, has_value in _tallies(declarations, _own_values(records, n, field)):
                    has_match = has_value or any(rule.matches(path, page, options) for rule in rules)
                    found.append(Coverage(".".join(path), count, has_match))
        return tuple(found)

    def members(self, page: Page) -> int | None:
        """How long a JSON response's list is, with the members that give no record. None if it has none."""
        counts = (rule.count_members(page) for rule in self.rules if rule.records)
        return next(counts, None)

    def size(self, records: Sequence[Record]) -> int:
        """How many records the node's list has, however many times joining has repeated them."""
        if len(self.groups) < 2:
            return len(records)
        return len({record.findings[self._list_field_index] for record in records} - {None})

    @cached_property
    def _list_field_index(self) -> int:
        """The first field that each record of a list has its own value for."""
        for rule in self.rules:
            for field in rule.fields:
                if rule.is_list and not field.is_repeated:
                    return self.names.index(field.name)
        return 0

    def says_empty(self, page: Page) -> bool:
        if not any(rule.empty for rule in self.rules):
            return False
        with self.time_limit.for_page(len(page.content)):
            return any(rule.says_empty(page) for rule in self.rules)


def _not_json(page: Page) -> PageError:
    stated = "" if "json" in page.media_type else page.media_type
    return PageError(f"the page is not JSON, but {stated or 'something else'}")


def _declared_in(rule: Rule, name: str) -> list[Declared]:
    return [field for field in rule.fields if field.name == name]


def _own_values(records: Sequence[Record], n: int, field: Declared) -> list[Value]:
    """Named Records that are repeated on each record have their objects counted once."""
    if field.members:
        return list({record.findings[n]: plain(record.values[n]) for record in records}.values())
    # Only blankness matters, and a long list's values need not all be held.
    return [None if is_blank(record.values[n]) else True for record in records]


def _tallies(
    declarations: list[Declared], values: list[Value]
) -> Iterator[tuple[tuple[str, ...], int, bool]]:
    """For a field and each inside it: its path, the records that it was read in, and whether any has a value."""
    name = declarations[0].name
    if not any(field.is_optional for field in declarations):
        yield (name,), len(values), not all(map(is_blank, values))
    objects = [each for value in values if isinstance(value, list) for each in value]
    for members in zip(
        *(sorted(field.members, key=lambda member: member.name) for field in declarations), strict=True
    ):
        for path, count, has_value in _tallies(list(members), [each[members[0].name] for each in objects]):
            yield (name, *path), count, has_value


def _reads_content(rule: Rule) -> bool:
    """A page's address and headers are there even where no rule fits, so finding those proves nothing."""
    return not all(field.is_response_metadata for field in rule.fields)


def _check_size(tables: Sequence[Sequence[Record]]) -> None:
    if math.prod(len(table) or 1 for table in tables) > limits.PAGE_RECORDS:
        sizes = " × ".join(f"{len(table):,}" for table in tables if table)
        raise PageError(f"the rules give {sizes} records; one page may give {limits.PAGE_RECORDS:,}")


def _appended(
    group: tuple[Rule, ...], page: Page, options: ReadOptions, numbers: Iterator[int]
) -> Iterator[Record]:
    """The records of each rule in turn, with their values in the order of the first rule's fields."""
    for rule in group:
        order = _field_order(rule, group[0])
        is_reordered = order != sorted(order)
        is_repeated = [rule.fields[n].is_repeated for n in order]
        page_number = next(numbers)
        for values, locations in rule.each(page, options):
            if is_reordered:
                values = tuple(values[n] for n in order)
                locations = locations and tuple(locations[n] for n in order)
            own_number = next(numbers)
            findings = [page_number if repeated else own_number for repeated in is_repeated]
            yield Record(values, tuple(findings), locations)


def _field_order(rule: Rule, model: Rule) -> list[int]:
    """For each field of `model`, its index in `rule`."""
    names = [field.name for field in rule.fields]
    return [names.index(field.name) for field in model.fields]


def _product(tables: Sequence[Sequence[Record]]) -> Iterable[tuple[Record, ...]]:
    """itertools.product would unpack a long table whole."""
    if not tables:
        return [()]
    return ((*parts, record) for parts in _product(tables[:-1]) for record in tables[-1])


def _nulls(group: tuple[Rule, ...]) -> Record:
    nulls = (None,) * len(group[0].fields)
    return Record(tuple([] if field.members else None for field in group[0].fields), nulls, nulls)


def _joined(parts: tuple[Record, ...], with_locations: bool) -> Record:
    values: tuple[Value, ...] = ()
    findings: tuple[int | None, ...] = ()
    locations: tuple[SourceLocation | None, ...] = ()
    for part in parts:
        values += part.values
        findings += part.findings
        if with_locations:
            locations += part.locations or ()
    return Record(values, findings, locations if with_locations else None)
