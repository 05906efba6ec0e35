"""A row on its way through a plan, and how its values compare."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wndl_scrapy.extract.packed import chunks
from wndl_scrapy.extract.rule import LinkValue, Value, is_blank, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.language.template import Template
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.request import Link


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


def lightened(row: Row, needed: frozenset[str]) -> Row:
    """The row without the forms that it will not submit. One may be most of a page, and rows are stored."""
    spent = {
        name: value.text
        for name, value in row.values.items()
        if isinstance(value, LinkValue) and isinstance(value.target, Form) and name not in needed
    }
    return Row(row.values | spent, row.sources) if spent else row


def as_text(value: Value) -> str | None:
    """A value as it goes into a request."""
    value = plain(value)
    if isinstance(value, str):
        return value
    if is_blank(value):
        return None
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False
    )


def fill(template: Template, values: Mapping[str, Any]) -> Value:
    """Null if any value that it refers to is null."""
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


class Column(NamedTuple):
    """One field of a page's records. A value that joining or the page's layout repeats counts once."""

    digest: bytes
    is_uniform: bool
    has_a_value: bool


def contents(records: Sequence[Record]) -> list[Column]:
    """It holds few records at a time, as a page may have a million."""
    summaries = [_Summary() for _ in records[0].values] if records else []
    for chunk in chunks(records):
        for n, summary in enumerate(summaries):
            summary.add({record.findings[n]: record.values[n] for record in chunk})
    return [Column(s.state.digest(), len(s.texts) == 1, s.texts != {"None"}) for s in summaries]


class _Summary:
    def __init__(self) -> None:
        self.state = hashlib.blake2b(digest_size=16)
        # Enough of the distinct values to tell whether there are several.
        self.texts: set[str] = set()
        self._met = bytearray()

    def add(self, values: dict[int | None, Value]) -> None:
        met, texts = self._met, []
        for finding, value in values.items():
            place = 0 if finding is None else finding + 1
            if place >= len(met):
                met += bytes(place + 1)
            if not met[place]:
                met[place] = 1
                texts.append(repr(comparable(value)))
        self.state.update("\n".join([*texts, ""]).encode())
        if len(self.texts) < 2:
            self.texts.update(texts)


def digest(value: object) -> bytes:
    """Stands for a value in the engine's memory."""
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()
