"""A table that is a whole file. To add to it, its rows are read, merged with the new ones, and written again."""

from __future__ import annotations

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, ClassVar

from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange, TableError, TableRow, TableSchema, type_clash
from wndl_scrapy.crawl.feeds.typed.values import ColumnProfile, MisfitError
from wndl_scrapy.extract.column_type import ColumnType
from wndl_scrapy.extract.rule import is_blank
from wndl_scrapy.storage.atomic import has_content, locked, replacing


class TableFile(ABC):
    # What the format's library raises for a file that it cannot read or write.
    errors: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def stored_columns(self) -> dict[str, ColumnType]: ...

    @abstractmethod
    def read(self, columns: Mapping[str, ColumnType]) -> Iterator[TableRow]:
        """`columns` says how to read what the format has no type for."""

    @abstractmethod
    def dump(self, rows: Spool, file: IO[bytes]) -> None: ...

    def check(self, schema: TableSchema, appends: bool) -> None:
        if not (appends and has_content(self.path)):
            return
        profiles = {name: ColumnProfile(declared) for name, declared in schema.columns.items()}
        with self._explaining_errors():
            for row in self.read(schema.columns):
                for name in profiles.keys() & row.keys():
                    try:
                        profiles[name].observe(row[name])
                    except MisfitError as error:
                        raise type_clash(name, error.found, error.wanted) from None

    def has_rows(self, schema: TableSchema) -> bool:
        return has_content(self.path)

    def fingerprint(self, schema: TableSchema) -> str:
        return str(self.path.stat().st_mtime_ns) if self.path.exists() else ""

    def write(self, rows: Spool, change: TableChange) -> None:
        with self._explaining_errors(), locked(self.path), replacing(self.path) as file:
            if change.replaces or not has_content(self.path):
                self.dump(rows, file)
                return
            columns = self.stored_columns() | dict(rows.schema.columns)
            merged = _merged(self.read(columns), rows, change)
            with closing(Spool(TableSchema(rows.schema.name, columns), merged)) as whole:
                self.dump(whole, file)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        errors: tuple[type[Exception], ...] = (OSError, ValueError, sqlite3.Error, *self.errors)
        try:
            yield
        except errors as error:
            raise TableError(getattr(error, "strerror", None) or str(error)) from None


def _merged(stored: Iterable[TableRow], rows: Spool, change: TableChange) -> Iterator[TableRow]:
    """The stored rows keep their places, and the new ones follow."""
    if change.superseded is not None:
        stored = _without(stored, change.superseded, rows)
    if not rows.schema.keys:
        yield from stored
        yield from rows
        return
    with closing(Spool(rows.schema, rows)) as unmatched:
        for old in stored:
            new = unmatched.take_match(old) or {}
            yield old | {name: v for name, v in new.items() if not (change.keeps_values and is_blank(v))}
        yield from unmatched


def _without(stored: Iterable[TableRow], unwanted: Iterable[TableRow], rows: Spool) -> Iterator[TableRow]:
    """Leaves out one stored row for each unwanted one that equals it."""
    with closing(sqlite3.connect("")) as database:
        database.executescript("CREATE TABLE unwanted (row); CREATE INDEX by_row ON unwanted (row)")
        database.executemany("INSERT INTO unwanted VALUES (?)", ((rows.identity(row),) for row in unwanted))
        take_one = "DELETE FROM unwanted WHERE rowid = (SELECT rowid FROM unwanted WHERE row = ?)"
        for row in stored:
            if not database.execute(take_one, (rows.identity(row),)).rowcount:
                yield row
