"""Finding a script, or a file that goes with it: as given, then in the scripts folder."""

from __future__ import annotations

import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources.abc import Traversable
from pathlib import Path, PurePath
from urllib.parse import quote

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import ScriptError
from wndl_scrapy.language.source import Source, read_source

SCRIPTS_DIR = "scripts"
SNAPSHOT_SUFFIX = ".snapshot"


def find_script(name: str, scripts_dir: str = SCRIPTS_DIR) -> Source:
    """Raises ScriptError."""
    diagnostics = Diagnostics()
    file, folder = find_file(name, scripts_dir)
    source = read_source(file, str(file), folder, diagnostics)
    if source is None:
        raise ScriptError(diagnostics.problems)
    return source


def find_file(name: str, scripts_dir: str) -> tuple[Traversable, Traversable]:
    """The file and its folder. One that is nowhere is as given, so that a message names it as the user did."""
    given = Path(name)
    with suppress(OSError, RuntimeError):
        given = given.expanduser()
        for root in [] if given.exists() else _project_roots():
            for path in PurePath(scripts_dir, name), PurePath(name):
                folder = root.joinpath(path.parent.as_posix()) if path.parent.parts else root
                if folder.joinpath(path.name).is_file():
                    return folder.joinpath(path.name), folder
    return given, given.parent


def snapshot_name(source: Source, session: str | None = None) -> str:
    of_session = f".{quote(session, safe='')}" if session else ""
    return PurePath(source.name).stem + of_session + SNAPSHOT_SUFFIX


def snapshot_folders(source: Source, session: str | None) -> list[Traversable]:
    """Those beside a script that may hold a session's snapshot. The script may have gained or lost a session."""
    names = dict.fromkeys([snapshot_name(source, session), snapshot_name(source)])
    folders = [source.folder.joinpath(name) for name in names] if source.folder else []
    return [folder for folder in folders if folder.is_dir() and any(folder.iterdir())]


def _project_roots() -> Iterator[Traversable]:
    # Scrapyd puts a project's egg on the path, zipped, and runs it in a folder of its own.
    yield from (
        zipfile.Path(entry) for entry in sys.path if entry.endswith(".egg") and zipfile.is_zipfile(entry)
    )
    yield Path()
    yield from (folder for folder in Path.cwd().parents if (folder / "scrapy.cfg").is_file())
