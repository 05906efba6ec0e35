"""The type of a field or a column, as the script declares it. Any value may also be null."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class TypeKind(StrEnum):
    """Each is named as messages name it."""

    TEXT = "text"
    NUMBER = "numbers"
    # ISO text, with or without a time and a zone.
    DATE = "dates"
    BOOLEAN = "true or false"
    # Whatever the site's JSON holds.
    ANY = "JSON values"
    LIST = "lists"
    OBJECT = "objects"


@dataclass(frozen=True, slots=True)
class ColumnType:
    kind: TypeKind
    # What a list holds.
    element: ColumnType | None = None
    # What an object holds, in script order.
    members: Mapping[str, ColumnType] = field(default_factory=dict)


TEXT = ColumnType(TypeKind.TEXT)
NUMBER = ColumnType(TypeKind.NUMBER)
DATE = ColumnType(TypeKind.DATE)
BOOLEAN = ColumnType(TypeKind.BOOLEAN)
ANY = ColumnType(TypeKind.ANY)


def list_of(element: ColumnType) -> ColumnType:
    return ColumnType(TypeKind.LIST, element)


def object_of(members: Mapping[str, ColumnType]) -> ColumnType:
    return ColumnType(TypeKind.OBJECT, members=members)


def common_type(types: Iterable[ColumnType]) -> ColumnType:
    """The type of a column that several fields fill. One that none fills holds an input, which is text."""
    first, *others = list(types) or [TEXT]
    return first if all(other == first for other in others) else ANY
