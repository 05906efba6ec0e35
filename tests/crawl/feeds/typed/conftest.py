import json
import sqlite3
from contextlib import closing

import openpyxl
import psycopg
import pytest
from psycopg.rows import dict_row
from pyarrow import parquet

from tests.support.postgresql import postgresql_server
from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import TableChange
from wndl_scrapy.crawl.feeds.typed.writers import destination


@pytest.fixture(scope="session")
def server():
    with postgresql_server() as address:
        yield address


class Store:
    """A place for a table, read with its format's own library."""

    def __init__(self, feed_format, place):
        self.format, self.place = feed_format, place
        self.destination = destination(feed_format, place)

    def write(self, schema, rows, **change):
        with closing(Spool(schema, rows)) as spool:
            self.destination.write(spool, TableChange(**change))

    def sql(self, statement):
        if self.format == "postgresql":
            with psycopg.connect(self.place, row_factory=dict_row) as connection:
                cursor = connection.execute(statement)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.place, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            return list(map(dict, connection.execute(statement)))

    def rows(self, table="goods"):
        if self.format == "parquet":
            return parquet.read_table(self.place).to_pylist()
        if self.format == "xlsx":
            header, *rows = openpyxl.load_workbook(self.place).active.values
            return [dict(zip(header, row, strict=True)) for row in rows]
        return self.sql('SELECT * FROM "{}"'.format(table.replace('"', '""')))

    def cells(self):
        """The rows as sorted tuples, with a list that is JSON text read."""

        def cell(value):
            return json.loads(value) if isinstance(value, str) and value.startswith("[") else value

        return sorted((tuple(map(cell, row.values())) for row in self.rows()), key=str)


@pytest.fixture(params=["xlsx", "parquet", "sqlite", "postgresql"])
def store(request, tmp_path):
    if request.param != "postgresql":
        return Store(request.param, tmp_path / f"shop.{request.param}")
    store = Store("postgresql", request.getfixturevalue("server"))
    store.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return store
