"""Opening a file of ours that one run at a time may use, and that only its owner may read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wndl_scrapy.errors import InputError
from wndl_scrapy.storage.sqlite import DatabaseFormat, explaining_errors, migrate, stored_version

_OWNER_ONLY = 0o600


def open_database(path: Path, file_format: DatabaseFormat) -> sqlite3.Connection:
    """The connection keeps the file locked until it is closed or its process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, _OWNER_ONLY))
    elif not path.is_file():
        raise file_format.foreign_file(path)
    database = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        version = stored_version(database, path, file_format)
        if version == 0:
            path.chmod(_OWNER_ONLY)
        database.execute("PRAGMA journal_mode = WAL")
        migrate(database, file_format, version)
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def opening(path: Path, file_format: DatabaseFormat) -> Iterator[None]:
    """Turns whatever keeps the file from opening into an InputError."""
    try:
        with explaining_errors(path, file_format):
            yield
    except OSError as error:
        problem = f"cannot use the {file_format.name}: {error.strerror}"
        raise InputError(f"{path}: {problem}; {file_format.remedy}") from None
