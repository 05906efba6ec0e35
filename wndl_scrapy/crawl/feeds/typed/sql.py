"""A table in an SQL database, changed in one transaction.

The new rows are loaded into a temporary table, and a few statements merge that into the stored one. Values reach the
database only as data, and names only in quotes.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any, ClassVar

from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange, TableRow, TableSchema, type_clash
from wndl_scrapy.crawl.feeds.typed.values import ColumnProfile
from wndl_scrapy.extract.column_type import TypeKind

STAGED = '"wndl staged rows"'


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


class SqlTable(ABC):
    """A subclass gives what differs between databases. In statements, `stored` and `staged` name the two tables."""

    # The type of a new column of each kind.
    column_types: ClassVar[dict[TypeKind, str]]
    # Templates: two values are equal or both null; and what tells a table's rows apart.
    same: ClassVar[str]
    row_id: ClassVar[str]

    # It is open only inside `transaction`.
    connection: Any

    @abstractmethod
    def transaction(self, table: str) -> AbstractContextManager[None]:
        """Connects, and waits for other writers. What is not committed is undone. Errors become TableErrors."""

    @abstractmethod
    def stored_type(self, table: str, column: str) -> str | None:
        """None if there is no such column."""

    @abstractmethod
    def exists(self, table: str) -> bool: ...

    @abstractmethod
    def kind_of(self, stored_type: str) -> TypeKind:
        """A column for JSON counts as one of lists, and one of an unknown type as one of any values."""

    @abstractmethod
    def encode(self, value: Any, kind: TypeKind) -> Any:
        """A value that is not null, for a column of that kind."""

    @abstractmethod
    def load(self, columns: Sequence[str], rows: Iterable[list[Any]], keys: Sequence[str]) -> None:
        """Fills the staged table, and makes it quick to join on `keys`."""

    @abstractmethod
    def fit_column(self, table: str, column: str, stored_type: str, profile: ColumnProfile) -> None:
        """Makes a column able to hold these values."""

    def check(self, schema: TableSchema, appends: bool) -> None:
        """A trial with no rows meets a missing privilege or a bad name as the real change would."""
        with self.transaction(schema.name), closing(Spool(schema)) as no_rows:
            self._change(no_rows, TableChange())
            if not appends:
                self.connection.execute(f"DELETE FROM {quoted(schema.name)} WHERE 1 = 0")

    def has_rows(self, schema: TableSchema) -> bool:
        return self.fingerprint(schema) != "0"

    def fingerprint(self, schema: TableSchema) -> str:
        with self.transaction(schema.name):
            if not self.exists(schema.name):
                return "0"
            return str(self.connection.execute(f"SELECT count(*) FROM {quoted(schema.name)}").fetchone()[0])

    def write(self, rows: Spool, change: TableChange) -> None:
        with self.transaction(rows.schema.name):
            self._change(rows, change)
            self.connection.commit()

    def _change(self, rows: Spool, change: TableChange) -> None:
        merge, keys = _Merge(self, rows.schema.name, self._prepare_columns(rows)), rows.schema.keys
        if keys:
            has_no_key = " AND ".join(f"stored.{quoted(name)} IS NULL" for name in keys)
            merge.by_key(filter(rows.has_key, rows), keys, f"NOT ({has_no_key})", change)
            merge.by_key(
                (row for row in rows if not rows.has_key(row)), list(rows.columns), has_no_key, change
            )
            return
        if change.replaces:
            self.connection.execute(f"DELETE FROM {quoted(rows.schema.name)}")
        elif change.superseded is not None:
            merge.delete_one_of_each(change.superseded)
        merge.add(rows)

    def _prepare_columns(self, rows: Spool) -> dict[str, TypeKind]:
        """Creates the table or adds the columns that it lacks. Returns what each column is stored as."""
        table, execute = rows.schema.name, self.connection.execute
        definitions = {
            name: f"{quoted(name)} {self.column_types[profile.declared.kind]}"
            for name, profile in rows.columns.items()
        }
        if not self.exists(table):
            execute(f"CREATE TABLE {quoted(table)} ({', '.join(definitions.values())})")
        kinds = {}
        for name, profile in rows.columns.items():
            if self.stored_type(table, name) is None:
                execute(f"ALTER TABLE {quoted(table)} ADD COLUMN {definitions[name]}")
            stored_type = self.stored_type(table, name) or ""
            kinds[name] = self.kind_of(stored_type)
            if not _can_hold(kinds[name], profile.declared.kind):
                raise type_clash(name, kinds[name], profile.declared.kind)
            self.fit_column(table, name, stored_type, profile)
        return kinds


def _can_hold(stored: TypeKind, wanted: TypeKind) -> bool:
    if stored is TypeKind.LIST:
        return wanted in (TypeKind.LIST, TypeKind.OBJECT, TypeKind.ANY)
    return stored in (wanted, TypeKind.ANY) or (stored, wanted) == (TypeKind.TEXT, TypeKind.ANY)


class _Merge:
    def __init__(self, database: SqlTable, table: str, kinds: dict[str, TypeKind]) -> None:
        self._database, self._kinds = database, kinds
        self._execute = database.connection.execute
        self._table, self._columns = quoted(table), listed(kinds)

    def add(self, rows: Iterable[TableRow]) -> None:
        self._stage(rows)
        self._insert_staged()

    def by_key(self, rows: Iterable[TableRow], keys: Sequence[str], scope: str, change: TableChange) -> None:
        """Leaves alone each stored row that is already as it should be. `scope` picks those that may be deleted."""
        self._stage(rows, keys)
        same = self._database.same.format
        match = " AND ".join(same(f"stored.{quoted(name)}", f"staged.{quoted(name)}") for name in keys)
        if change.replaces:
            is_found = f"EXISTS (SELECT 1 FROM {STAGED} AS staged WHERE {match})"
            self._execute(f"DELETE FROM {self._table} AS stored WHERE {scope} AND NOT {is_found}")
        if new := {quoted(name): self._new_value(name, change) for name in self._kinds if name not in keys}:
            assignments = ", ".join(f"{column} = {value}" for column, value in new.items())
            is_equal = " AND ".join(same(f"stored.{column}", value) for column, value in new.items())
            self._execute(
                f"UPDATE {self._table} AS stored SET {assignments} FROM {STAGED} AS staged "
                f"WHERE {match} AND NOT ({is_equal})"
            )
        row_id = self._database.row_id.format("staged")
        matched = f"SELECT {row_id} FROM {self._table} AS stored CROSS JOIN {STAGED} AS staged WHERE {match}"
        self._execute(f"DELETE FROM {STAGED} AS staged WHERE {row_id} IN ({matched})")
        self._insert_staged()

    def delete_one_of_each(self, rows: Iterable[TableRow]) -> None:
        """Both tables are sorted into groups of equal rows. Each loses as many stored rows as it has staged ones."""
        self._stage(rows)
        row_id, columns = self._database.row_id.format("stored"), self._columns
        self._execute(f"""
            DELETE FROM {self._table} AS stored WHERE {row_id} IN (
                SELECT "wndl id" FROM (
                    SELECT "wndl id",
                        row_number() OVER (PARTITION BY {columns}, "wndl id" IS NULL ORDER BY "wndl id" DESC) AS copy,
                        count(*) FILTER (WHERE "wndl id" IS NULL) OVER (PARTITION BY {columns}) AS unwanted
                    FROM (
                        SELECT {row_id} AS "wndl id", {columns} FROM {self._table} AS stored
                        UNION ALL SELECT NULL, {columns} FROM {STAGED}
                    ) AS both_tables
                ) AS numbered WHERE copy <= unwanted
            )""")

    def _new_value(self, name: str, change: TableChange) -> str:
        value = f"staged.{quoted(name)}"
        if not change.keeps_values:
            return value
        if self._kinds[name] is TypeKind.LIST:
            value = f"NULLIF({value}, '[]')"
        return f"COALESCE({value}, stored.{quoted(name)})"

    def _stage(self, rows: Iterable[TableRow], keys: Sequence[str] = ()) -> None:
        self._execute(f"DROP TABLE IF EXISTS {STAGED}")
        self._execute(f"CREATE TEMP TABLE {STAGED} AS SELECT {self._columns} FROM {self._table} LIMIT 0")
        self._database.load(list(self._kinds), self._encoded(rows), keys)

    def _encoded(self, rows: Iterable[TableRow]) -> Iterator[list[Any]]:
        encode, kinds = self._database.encode, self._kinds.items()
        for row in rows:
            yield [None if row.get(name) is None else encode(row[name], kind) for name, kind in kinds]

    def _insert_staged(self) -> None:
        self._execute(f"INSERT INTO {self._table} ({self._columns}) SELECT {self._columns} FROM {STAGED}")
