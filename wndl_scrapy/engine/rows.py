"""A row on its way through a plan, and how its values compare."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from wndl_scrapy.extract.packed import chunks
from wndl_scrapy.extract.rule import LinkValue, Value, is_blank, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.dataflow import RowIdentity
from wndl_scrapy.plan.model import Step
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.json_text import dump_json
from wndl_scrapy.web.request import Link

_DIGEST_BYTES = 16


@dataclass(frozen=True, slots=True)
class PageRef:
    """What an edge needs of the page that it leaves."""

    url: str
    base: str
    charset: str
    # The rest says how a row came to the page, which must not make two rows differ.
    depth: int = field(default=0, repr=False, compare=False)
    # The fetch that gave the page. Waiting rows are stored as copies, so an observer cannot go by `id()`.
    fetch_id: int = field(default=0, repr=False, compare=False)


class Row(NamedTuple):
    """Neither dict is changed once the row is made. A variable that is missing is null."""

    # Values of fields and inputs, and those that the engine keeps for itself.
    values: dict[str, Any]
    # For each extracted column, the page, record and field behind it; None where a step or a rule found nothing.
    sources: dict[str, Hashable]


def has_a_column(row: Row) -> bool:
    """Whether a page has given the row a value that is not blank."""
    return any(not is_blank(plain(row.values.get(name))) for name in row.sources)


def is_only_padding(row: Row, columns: Collection[str]) -> bool:
    """A row of nulls counts only if real records gave all of them."""
    is_padded = any(row.sources.get(name) is None for name in columns)
    return is_padded and all(is_blank(plain(row.values.get(name))) for name in columns)


def cleared(row: Row, names: frozenset[str]) -> Row:
    """A loop's last iteration may have left values in the variables of a branch that this row does not take."""
    sources = {name: source for name, source in row.sources.items() if name not in names}
    return Row({**row.values, **dict.fromkeys(names)}, sources)


def row_key(where: Step | str, identity: RowIdentity, row: Row) -> bytes:
    """Equal for the rows that merge after a step, or on entering the loop that has this counter."""
    # With no record behind it a value is null or `[]`, and the order of responses must not choose between those.
    sources = [row.sources.get(name) or row.values.get(name) for name in identity.by_record]
    values = [comparable(row.values.get(name)) for name in identity.by_value]
    return digest((where if isinstance(where, str) else id(where), sources, values))


def without_unneeded_forms(row: Row, needed: frozenset[str]) -> Row:
    """Keeps only the text of forms that the row will not submit. One may be most of a page, and rows are stored."""
    texts = {}
    for name, value in row.values.items():
        if isinstance(value, LinkValue) and isinstance(value.target, Form) and name not in needed:
            texts[name] = value.text
    return Row(row.values | texts, row.sources) if texts else row


def as_text(value: Value) -> str | None:
    """A value as it goes into a request."""
    value = plain(value)
    if isinstance(value, str):
        return value
    if is_blank(value):
        return None
    if type(value) is float and value.is_integer():
        value = int(Decimal(repr(value)))
    return dump_json(value)


def fill(template: Template, values: Mapping[str, Any]) -> Value:
    """A template's value. It is null if any value that it refers to is null."""
    if template.is_whole:
        return values.get(template.names[0])
    text = template.texts[0]
    for name, after in zip(template.names, template.texts[1:], strict=True):
        if (value := as_text(values.get(name))) is None:
            return None
        text += value + after
    return text


def comparable(value: object) -> object:
    return value.key if isinstance(value, LinkValue) else value


def join_key(value: Value) -> str | None:
    """What a join or a filter compares. Null equals nothing."""
    if isinstance(value, LinkValue) and value.is_edge and isinstance(value.target, Link):
        return resolve(*value.target)
    return as_text(value)


class FieldSummary(NamedTuple):
    """What one field holds in all of a page's records."""

    digest: bytes
    is_uniform: bool
    has_a_value: bool


def summarize_fields(records: Sequence[Record]) -> list[FieldSummary]:
    """A summary of each field. It holds few records at a time, as a page may have a million."""
    if not records:
        return []
    hashers = [_FieldHasher() for _ in records[0].values]
    for chunk in chunks(records):
        for n, hasher in enumerate(hashers):
            hasher.add({record.findings[n]: record.values[n] for record in chunk})
    return [hasher.summary() for hasher in hashers]


class _FieldHasher:
    """Hashes a field's values. One that a join or the page's layout repeats has one finding, and counts once."""

    def __init__(self) -> None:
        self._hash = hashlib.blake2b(digest_size=_DIGEST_BYTES)
        # Enough of the distinct values to tell whether there are several.
        self._texts: set[str] = set()
        # A flag for each finding that has been hashed, after one for None. A set would take far more memory.
        self._seen = bytearray()

    def add(self, values_by_finding: dict[int | None, Value]) -> None:
        seen, texts = self._seen, []
        for finding, value in values_by_finding.items():
            index = 0 if finding is None else finding + 1
            if index >= len(seen):
                seen += bytes(index + 1)
            if not seen[index]:
                seen[index] = 1
                texts.append(repr(comparable(value)))
        self._hash.update("\n".join([*texts, ""]).encode())
        if len(self._texts) < 2:
            self._texts.update(texts)

    def summary(self) -> FieldSummary:
        return FieldSummary(self._hash.digest(), len(self._texts) == 1, self._texts != {"None"})


def digest(value: object) -> bytes:
    """A short key for a value, made from its `repr`."""
    return hashlib.blake2b(repr(value).encode(), digest_size=_DIGEST_BYTES).digest()
