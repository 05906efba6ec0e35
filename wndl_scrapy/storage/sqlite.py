"""What our SQLite files have in common: an application ID, a format version, migrations and error messages.

Connecting and locking are left to each user, as one file serves a single run and another many threads.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wndl_scrapy.errors import InputError

_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class DatabaseFormat(NamedTuple):
    # What messages call such a file.
    name: str
    application_id: int
    # SQL scripts. A file's version is the number of these that it has had: add to the end, and never edit one.
    migrations: Sequence[str]
    # What to do about a file that is not ours.
    remedy: str = "choose another path"

    def foreign_file(self, path: Path) -> InputError:
        return InputError(f"{path}: this is not a WNDL {self.name}; {self.remedy}")


def stored_version(connection: sqlite3.Connection, path: Path, file_format: DatabaseFormat) -> int:
    """The file's version, which is 0 if it is empty. Raises InputError if it is not ours, or is too new."""
    application_id, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application_id or tables) and application_id != file_format.application_id:
        raise file_format.foreign_file(path)
    if version > len(file_format.migrations):
        raise InputError(
            f"{path}: the {file_format.name} has format version {version}, and this release reads up to "
            f"{len(file_format.migrations)}; upgrade wndl-scrapy"
        )
    return int(version) if tables else 0


def migrate(connection: sqlite3.Connection, file_format: DatabaseFormat, version: int) -> None:
    """Brings a file from `version` up to date. Each migration is applied whole or not at all."""
    for number, script in enumerate(file_format.migrations[version:], version + 1):
        with connection:
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {script}; "
                f"PRAGMA application_id = {file_format.application_id}; PRAGMA user_version = {number}"
            )


@contextmanager
def explaining_errors(path: Path, file_format: DatabaseFormat) -> Iterator[None]:
    """Turns an error of SQLite's into an InputError that names the file, the cause and a remedy."""
    try:
        yield
    except sqlite3.Error as error:
        code, name = getattr(error, "sqlite_errorname", ""), file_format.name
        if code.startswith("SQLITE_BUSY"):
            problem = f"the {name} is in use by another run; wait for it to end"
        elif code.startswith(_DAMAGE_CODES):
            problem = f"the {name} is damaged ({error}); restore a backup, or {file_format.remedy}"
        else:
            problem = f"cannot use the {name}: {error}; check the path and the disk"
        raise InputError(f"{path}: {problem}") from None
