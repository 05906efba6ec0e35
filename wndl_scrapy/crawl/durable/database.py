"""Opening a file of ours that one run at a time may use, and that only its owner may read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wndl_scrapy.errors import InputError


class Format(NamedTuple):
    name: str
    # SQLite's application_id and user_version.
    signature: int
    version: int
    tables: str


def open_database(path: Path, form: Format) -> sqlite3.Connection:
    """The connection keeps the file locked until it is closed or its process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    elif not path.is_file():
        raise InputError(f"{path}: this is not a WNDL {form.name}; choose another path")
    database = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        signature, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (signature or tables) and signature != form.signature:
            raise InputError(f"{path}: this is not a WNDL {form.name}; choose another path")
        if version > form.version:
            what = f"the {form.name} has format version {version}, and this release reads {form.version}"
            raise InputError(f"{path}: {what}; upgrade wndl-scrapy")
        if not tables:
            path.chmod(0o600)
        database.execute("PRAGMA journal_mode = WAL")
        if not tables:
            stamp = f"PRAGMA application_id = {form.signature}; PRAGMA user_version = {form.version};"
            database.executescript(f"BEGIN; {form.tables} {stamp} COMMIT;")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def refusing(path: Path, form: Format) -> Iterator[None]:
    """Turns whatever keeps the file from opening into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot use the {form.name}: {error.strerror}; choose another path"
        ) from None
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise InputError(
                f"{path}: the {form.name} is in use by another run; wait for it to end"
            ) from None
        raise InputError(
            f"{path}: cannot use the {form.name}: {error}; check the path and the disk"
        ) from None
