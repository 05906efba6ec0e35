"""What a typed feed is asked to store, and what each kind of destination can do."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from wndl_scrapy.errors import WndlError
from wndl_scrapy.extract.column_type import ColumnType, TypeKind

if TYPE_CHECKING:
    from wndl_scrapy.crawl.feeds.typed.spool import Spool

TableRow: TypeAlias = dict[str, Any]

# How long to wait for another writer of the same database.
LOCK_SECONDS = 120


class TableError(WndlError):
    """A destination cannot be read or changed. It is as it was."""


@dataclass(frozen=True)
class TableSchema:
    name: str
    columns: Mapping[str, ColumnType]
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableChange:
    """How new rows meet the stored ones. A new row always takes the place of the one that has its key."""

    # Whether the other stored rows are deleted.
    replaces: bool = False
    # Whether a new null or empty list leaves the stored value, as the run that gave it is in doubt.
    keeps_values: bool = False
    # What an earlier run of the same job added. One stored copy of each is deleted.
    superseded: Iterable[TableRow] | None = None


class Destination(Protocol):
    """Its methods raise TableError."""

    def check(self, schema: TableSchema, appends: bool) -> None:
        """Finds out, without changing anything, whether rows of this schema could be written."""

    def has_rows(self, schema: TableSchema) -> bool: ...

    def fingerprint(self, schema: TableSchema) -> str:
        """Something that differs once rows have been added."""

    def write(self, rows: Spool, change: TableChange) -> None:
        """Makes the whole change, or none of it."""


def type_clash(column: str, stored: TypeKind, wanted: TypeKind) -> TableError:
    return TableError(
        f"its column {column} holds {stored}, and the script gives {wanted}; "
        "change the field's As, rename the column, or write to another table"
    )
