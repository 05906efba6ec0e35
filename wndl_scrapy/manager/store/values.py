"""How rows and times are written in the database, and the digests by which rows are known."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypeAlias

from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.web.json_text import dump_json

RowValues: TypeAlias = dict[str, Any]


def iso(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def json_text(value: object) -> str:
    """A page's JSON can hold half a surrogate pair, which only an escape can carry."""
    return dump_json(value).encode(errors="backslashreplace").decode()


def digest_of(value: object) -> bytes:
    """This is part of the database's format."""
    return hashlib.sha256(dump_json(value, ensure_ascii=True, sort_keys=True).encode()).digest()[:16]


def key_of(row: RowValues, keys: Sequence[str]) -> bytes | None:
    """The columns' names are no part of it, so it outlasts a renaming."""
    values = [row.get(column) for column in keys]
    return None if all(map(is_blank, values)) else digest_of(values)


def has_lost_a_value(row: RowValues, old: RowValues) -> bool:
    return any(is_blank(value) and not is_blank(old.get(column)) for column, value in row.items())
