"""One page of a list, reduced to a number for each record, so that pages are cheap to compare and to remember."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from wndl_scrapy.engine.fetch import Extracted
from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.extract.packed import chunks, packed
from wndl_scrapy.extract.rule import LinkValue, Value, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.heuristics.tracking import may_have_tracking, without_tracking
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.request import Link

# Stands for a record that has no value for an identity.
NO_IDENTITY = 0
# A Key's fields are one identity. The other identities go by their field's index.
KEY = -1


class Column(NamedTuple):
    """One field of some records, as texts: what it shows, and where it leads. It may lack either."""

    data: Sequence[str | None] | None
    links: Sequence[str | None] | None


class ListPage:
    """Joining rules repeats a record. Here it is one *entry*, and entries go by their position."""

    def __init__(
        self, request: PageRequest, outcome: Extracted, roles: NodeRoles, key: Sequence[int]
    ) -> None:
        self.request, self.outcome, self._roles, self._key = request, outcome, roles, key
        self.has_record = roles.has_record(outcome, request.page_number > 1)
        # For each entry, a hash of all its values, one of those that are no links, and one of each identity.
        self.marks, self.data_marks = array("q"), array("q")
        self.identities: dict[int, array[int]] = {}
        self.has_data = False
        for entries in chunks(self.entries() if self.has_record and roles.content else ()):
            self._add(entries)

    def __len__(self) -> int:
        return len(self.marks)

    @property
    def is_joined_to_a_pager(self) -> bool:
        """Whether a list of links leads on, and not a single next link."""
        rule_set = self._roles.node.rule_set
        names = {rule_set.names[n] for n in self._roles.only_paging}
        lists = (rule for rule in rule_set.rules if rule.is_list)
        return any(field.name in names and not field.is_repeated for rule in lists for field in rule.fields)

    def entries(self) -> Iterator[Record]:
        if len(self._roles.node.rule_set.groups) < 2:
            return iter(self.outcome.records)
        return (record for record, _, is_first in self._positions() if is_first)

    def only(self, positions: Collection[int]) -> Extracted:
        """The outcome with the records of these entries."""
        records = packed(record for record, position, _ in self._positions() if position in positions)
        return replace(self.outcome, records=records)

    def columns(self, entries: Sequence[Record]) -> dict[int, Column]:
        node, values = self._roles.node, list(zip(*[record.values for record in entries], strict=True))
        return {n: _column(values[n], node.fields[node.rule_set.names[n]].is_edge) for n in self._compared}

    @property
    def _compared(self) -> list[int]:
        """What belongs to the whole page counts only if it is a column. A form's token, say, does not."""
        roles = self._roles
        return [n for n in roles.content if n in roles.listed or n in roles.columns]

    def _positions(self) -> Iterator[tuple[Record, int, bool]]:
        """Each record with its entry's position, and whether it is that entry's first."""
        if len(self._roles.node.rule_set.groups) < 2:
            yield from ((record, position, True) for position, record in enumerate(self.outcome.records))
            return
        known: dict[tuple[int | None, ...], int] = {}
        for record in self.outcome.records:
            findings, count = tuple([record.findings[n] for n in self._roles.content]), len(known)
            position = known.setdefault(findings, count)
            yield record, position, position == count

    def _add(self, entries: Sequence[Record]) -> None:
        columns = self.columns(entries)
        data = [column.data for column in columns.values() if column.data is not None]
        links = {n: column.links for n, column in columns.items() if column.links is not None}
        self.has_data |= bool(data)
        data_marks = _hashes(data, len(entries))
        self.data_marks.extend(data_marks)
        self.marks.extend(_hashes([data_marks, *links.values()], len(entries)) if links else data_marks)
        if self._key:
            keys = [columns[n].data or columns[n].links or () for n in self._key]
            self._add_identities(KEY, [None if None in key else key for key in zip(*keys, strict=True)])
            return
        for n in links.keys() & self._roles.listed:
            self._add_identities(n, links[n])

    def _add_identities(self, name: int, values: Sequence[object]) -> None:
        hashes = self.identities.setdefault(name, array("q"))
        hashes.extend([NO_IDENTITY] * (len(self.marks) - len(values) - len(hashes)))
        hashes.extend([NO_IDENTITY if value is None else hash(value) for value in values])


def _hashes(columns: Sequence[Sequence[object]], length: int) -> list[int]:
    return list(map(hash, zip(*columns, strict=True))) if columns else [0] * length


def _column(values: Sequence[Any], is_edge: bool) -> Column:
    kinds = set(map(type, values)) - {type(None)}
    if LinkValue in kinds:
        addresses = [_address(value) for value in values]
        # A link's text is often its address, as the page wrote it.
        texts = [_text(plain(value)) for value in values]
        return Column(None if is_edge or _are_addresses(texts) else texts, _untracked(addresses))
    texts = list(values) if kinds <= {str} else [_text(value) for value in values]
    if is_edge or _are_addresses(texts):
        return Column(None, _untracked(texts))
    return Column(texts, None)


def _are_addresses(texts: Sequence[str | None]) -> bool:
    return any(texts) and all(text is None or is_web(text) for text in texts)


def _untracked(addresses: list[str | None]) -> list[str | None]:
    if not may_have_tracking(" ".join(filter(None, addresses))):
        return addresses
    return [address and without_tracking(address) for address in addresses]


def _text(value: Value) -> str | None:
    return value if value is None or isinstance(value, str) else repr(value)


def _address(value: Value) -> str | None:
    if not isinstance(value, LinkValue) or value.target is None:
        return None
    return resolve(*value.target) if isinstance(value.target, Link) else value.key
