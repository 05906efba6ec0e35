"""Tables in an SQLite file."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from wndl_scrapy.crawl.feeds.typed.sql import STAGED, SqlTable, listed
from wndl_scrapy.crawl.feeds.typed.table import LOCK_SECONDS, TableError, TableSchema
from wndl_scrapy.crawl.feeds.typed.values import INTEGER_RANGE, ColumnProfile, cell_text
from wndl_scrapy.extract.column_type import TypeKind
from wndl_scrapy.web.json_text import dump_json

# SQLite takes any words for a type. The first of these that is among them decides.
_KINDS = {
    "JSON": TypeKind.LIST,
    "DATE|TIME": TypeKind.DATE,
    "BOOL": TypeKind.BOOLEAN,
    "CHAR|CLOB|TEXT": TypeKind.TEXT,
    "INT|REAL|FLOA|DOUB|NUM|DEC": TypeKind.NUMBER,
}
_IN_MEMORY = ":memory:"


class SqliteTable(SqlTable):
    column_types: ClassVar[dict[TypeKind, str]] = {
        TypeKind.TEXT: "TEXT",
        TypeKind.NUMBER: "NUMERIC",
        TypeKind.DATE: "DATE",
        TypeKind.BOOLEAN: "BOOLEAN",
        # A column with no type keeps each value's own.
        TypeKind.ANY: "",
        TypeKind.LIST: "JSON TEXT",
        TypeKind.OBJECT: "JSON TEXT",
    }
    same = "{} IS {}"
    row_id = "{}._rowid_"

    def __init__(self, path: Path) -> None:
        self.path = path

    def check(self, schema: TableSchema, appends: bool) -> None:
        """Connecting would make the file, and a run that is refused must leave none."""
        SqlTable.check(self if self.path.exists() else SqliteTable(Path(_IN_MEMORY)), schema, appends)

    @contextmanager
    def transaction(self, table: str) -> Iterator[None]:
        try:
            with closing(sqlite3.connect(self.path, LOCK_SECONDS, isolation_level=None)) as self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            raise TableError(str(error)) from None

    def exists(self, table: str) -> bool:
        return bool(self.connection.execute("SELECT 1 FROM pragma_table_info(?)", (table,)).fetchall())

    def stored_type(self, table: str, column: str) -> str | None:
        query = "SELECT type FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE"
        found = self.connection.execute(query, (table, column)).fetchall()
        return found[0][0] if found else None

    def kind_of(self, stored_type: str) -> TypeKind:
        kinds = (kind for words, kind in _KINDS.items() if re.search(words, stored_type.upper()))
        return next(kinds, TypeKind.ANY)

    def fit_column(self, table: str, column: str, stored_type: str, profile: ColumnProfile) -> None:
        """Any column of the right kind holds any value of it."""

    def encode(self, value: Any, kind: TypeKind) -> Any:
        if kind is TypeKind.LIST:
            return dump_json(value)
        is_native = type(value) in (float, bool) or (type(value) is int and value in INTEGER_RANGE)
        if is_native and kind is not TypeKind.TEXT:
            return value
        # A column of numbers would round a text of many digits, and leaves a blob of them alone.
        return cell_text(value).encode() if kind is TypeKind.NUMBER else cell_text(value)

    def load(self, columns: Sequence[str], rows: Iterable[list[Any]], keys: Sequence[str]) -> None:
        self.connection.executemany(f"INSERT INTO {STAGED} VALUES ({', '.join('?' * len(columns))})", rows)
        if keys:
            self.connection.execute(f'CREATE INDEX temp."wndl staged keys" ON {STAGED} ({listed(keys)})')
