"""Tables in a PostgreSQL database."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from wndl_scrapy.crawl.feeds.address import hide_password, password_in
from wndl_scrapy.crawl.feeds.typed.sql import STAGED, SqlTable, quoted
from wndl_scrapy.crawl.feeds.typed.table import LOCK_SECONDS, TableError
from wndl_scrapy.crawl.feeds.typed.values import ColumnProfile, DatePrecision, cell_text
from wndl_scrapy.extract.column_type import TypeKind
from wndl_scrapy.web.json_text import dump_json

# The server would cut a longer name short, with no error.
_NAME_BYTES = 63
_CONNECTION_DEFAULTS = {"connect_timeout": 30, "fallback_application_name": "wndl"}
_DATE_TYPES = {DatePrecision.DAY: "date", DatePrecision.TIME: "timestamp", DatePrecision.ZONE: "timestamptz"}
_KINDS = {
    **dict.fromkeys(("text", "varchar", "bpchar", "citext"), TypeKind.TEXT),
    **dict.fromkeys(("numeric", "int2", "int4", "int8", "float4", "float8"), TypeKind.NUMBER),
    **dict.fromkeys(_DATE_TYPES.values(), TypeKind.DATE),
    **dict.fromkeys(("json", "jsonb"), TypeKind.LIST),
    "bool": TypeKind.BOOLEAN,
}
# An escaped backslash, or the escape of the one character that PostgreSQL cannot store.
_BACKSLASH_OR_NUL = re.compile(r"(\\\\)|\\u0000")


class PostgresqlTable(SqlTable):
    column_types: ClassVar[dict[TypeKind, str]] = {
        TypeKind.TEXT: "text",
        TypeKind.NUMBER: "numeric",
        TypeKind.DATE: "date",
        TypeKind.BOOLEAN: "boolean",
        TypeKind.ANY: "text",
        TypeKind.LIST: "jsonb",
        TypeKind.OBJECT: "jsonb",
    }
    # IS NOT DISTINCT FROM means the same, but the server joins on it by trying every pair of rows.
    same = "ARRAY[{}] = ARRAY[{}]"
    row_id = "{0}.tableoid::text || {0}.ctid::text"

    def __init__(self, address: str) -> None:
        self._address = address

    @contextmanager
    def transaction(self, table: str) -> Iterator[None]:
        try:
            with closing(self._connect()) as self.connection:
                self.connection.execute(
                    f"SET LOCAL timezone = 'UTC'; SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
                )
                self.connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", (f"wndl {table}",))
                yield
        except (psycopg.Error, sqlite3.Error) as error:
            raise TableError(hide_password(str(error), self._address).partition("\n")[0]) from None

    def _connect(self) -> psycopg.Connection[Any]:
        if re.search("[@/]", password_in(self._address) or ""):
            # The library would take a part of the password for the host, and show it in its error.
            raise TableError("its password has an @ or a /; write them as %40 and %2F, or set PGPASSWORD")
        options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(self._address)
        options["client_encoding"] = "UTF8"
        return psycopg.connect(**options)

    def exists(self, table: str) -> bool:
        _check_name(table)
        return bool(self.connection.execute("SELECT to_regclass(%s)", (quoted(table),)).fetchone()[0])

    def stored_type(self, table: str, column: str) -> str | None:
        _check_name(column)
        found = self.connection.execute(
            "SELECT typname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid "
            "WHERE attrelid = to_regclass(%s) AND attname = %s AND attnum > 0",
            (quoted(table), column),
        ).fetchone()
        return found[0] if found else None

    def kind_of(self, stored_type: str) -> TypeKind:
        return _KINDS.get(stored_type, TypeKind.ANY)

    def fit_column(self, table: str, column: str, stored_type: str, profile: ColumnProfile) -> None:
        """A column of dates would drop a time, and one of times a zone, with no error."""
        narrower = [name for precision, name in _DATE_TYPES.items() if precision < profile.precision]
        if stored_type in narrower:
            wider = _DATE_TYPES[profile.precision]
            self.connection.execute(f"ALTER TABLE {quoted(table)} ALTER COLUMN {quoted(column)} TYPE {wider}")

    def encode(self, value: Any, kind: TypeKind) -> str:
        if kind is TypeKind.LIST:
            return _BACKSLASH_OR_NUL.sub(lambda found: found[1] or "\ufffd", dump_json(value))
        return cell_text(value).replace("\0", "\ufffd")

    def load(self, columns: Sequence[str], rows: Iterable[list[Any]], keys: Sequence[str]) -> None:
        with self.connection.cursor().copy(f"COPY {STAGED} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        self.connection.execute(f"ANALYZE {STAGED}")


def _check_name(name: str) -> None:
    if len(name.encode()) > _NAME_BYTES:
        raise TableError(f"the name {name} is longer than PostgreSQL's {_NAME_BYTES} bytes; shorten it")
