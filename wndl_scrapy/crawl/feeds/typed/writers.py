"""The destination of each typed format. Its library is imported only when it is used."""

from __future__ import annotations

import importlib
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import IO

from wndl_scrapy.crawl.feeds.typed.spool import Spool
from wndl_scrapy.crawl.feeds.typed.table import Destination, TableChange, TableRow, TableSchema
from wndl_scrapy.errors import InputError

# By format, which is also the name of the module and of the extra that installs its library.
_CLASSES = {
    "xlsx": "XlsxFile",
    "parquet": "ParquetFile",
    "sqlite": "SqliteTable",
    "postgresql": "PostgresqlTable",
}


def destination(feed_format: str, place: Path | str) -> Destination:
    """`place` is a file's path, or a database's address. Raises InputError if the library is missing."""
    try:
        module = importlib.import_module(f"{__package__}.{feed_format}")
    except ImportError as error:
        raise InputError(
            f"a {feed_format} feed needs {error.name or 'a library'}; "
            f"in a clone of wndl-scrapy, run pip install '.[{feed_format}]'"
        ) from None
    found: Destination = getattr(module, _CLASSES[feed_format])(place)
    return found


def export_table(file: IO[bytes], feed_format: str, schema: TableSchema, rows: Iterable[TableRow]) -> None:
    """Writes a new XLSX, Parquet or SQLite file to a stream.

    Raises InputError for a missing library, ValueError for a row that does not fit, and TableError.
    """
    with tempfile.TemporaryDirectory() as folder, closing(Spool(schema, rows)) as spool:
        path = Path(folder, "table")
        destination(feed_format, path).write(spool, TableChange(replaces=True))
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)
