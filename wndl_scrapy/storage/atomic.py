"""Atomic writes: a failure or a kill leaves the old content or the new, and never a part of it.

`replacing` streams one file. `write_file` and `save` write what a user asked for, and report a
failure as an InputError that names the path.
"""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from wndl_scrapy.errors import InputError

# The permissions of an ordinary new file, before the umask is applied.
_DEFAULT_MODE = 0o666
# A draft's name holds only the start of its target's, which may already be as long as a name can be.
_DRAFT_NAME_CHARACTERS = 50


@contextmanager
def replacing(path: Path, *, mode: int | None = None, fsync: bool = True) -> Iterator[IO[bytes]]:
    """Yields a draft that takes the place of `path` when the block ends without an error.

    The file gets the permissions `mode`, or else keeps those that it had. With `fsync`, it also
    survives a power cut.
    """
    # The name is random because runs in two containers may have the same process ID.
    draft = path.with_name(f".{os.urandom(4).hex()}-{path.name[:_DRAFT_NAME_CHARACTERS]}")
    try:
        draft.touch(_DEFAULT_MODE if mode is None else mode, exist_ok=False)
        with draft.open("wb") as file:
            if mode is None and path.exists():
                shutil.copymode(path, draft)
            yield file
            if fsync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if fsync:
        _sync_folder(path.parent)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until no other process is changing the file. Windows has no such lock.

    The lock is on a file beside it, as the file itself is replaced.
    """
    if sys.platform == "win32":
        yield
        return
    import fcntl

    lock = path.with_name(f".{path.name[:_DRAFT_NAME_CHARACTERS]}.lock")
    while True:
        with lock.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The process that had the lock has deleted its file, and then a new one must be locked.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return


def check_writable(path: Path) -> None:
    """Raises OSError if the file could not be made or replaced. It changes nothing."""
    tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()
    if path.exists():
        path.open("r+b").close()


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def free_name(path: Path) -> Path:
    """The first of `books-1.csv`, `books-2.csv` and so on that does not exist."""
    names = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def write_file(path: Path, text: str) -> None:
    """Writes UTF-8 text. A symbolic link, a pipe or a device is written through, not replaced."""
    data = text.encode()
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        with replacing(path.resolve()) as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}; check the path") from None


def save(contents: Mapping[Path, bytes | Mapping[str, bytes]]) -> None:
    """Replaces several files and folders together: all of them, or none.

    A folder is given as a mapping from relative names to contents. Everything is written beside
    its place first, and then renamed.
    """
    path = Path()
    try:
        with ExitStack() as stack:
            drafts = {}
            for path, content in contents.items():
                target = path.resolve()
                work = stack.enter_context(tempfile.TemporaryDirectory(dir=target.parent, prefix=".wndl-"))
                drafts[target] = Path(work, "new")
                _write_draft(drafts[target], target, content)
            with _signals_deferred(), ExitStack() as undo:
                for path, draft in drafts.items():
                    _swap(draft, path, undo)
                undo.pop_all()
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}; nothing was changed") from None


def _sync_folder(folder: Path) -> None:
    """Makes a rename durable, on the systems that can flush a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write_draft(draft: Path, target: Path, content: bytes | Mapping[str, bytes]) -> None:
    if isinstance(content, bytes):
        with replacing(draft) as file:
            file.write(content)
    else:
        for name, data in content.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
    if target.exists():
        if target.is_dir() != draft.is_dir():
            raise OSError("something else has its name")
        shutil.copymode(target, draft)


def _swap(draft: Path, target: Path, undo: ExitStack) -> None:
    """Puts the draft in the target's place, and adds to `undo` the steps that take it back."""
    old = draft.with_name("old")
    if target.is_dir():
        target.rename(old)
        undo.callback(old.rename, target)
    elif target.exists():
        # The old file is copied rather than moved, so that there is no moment without it.
        shutil.copy2(target, old)
        draft.replace(target)
        undo.callback(old.replace, target)
        return
    draft.rename(target)
    undo.callback(target.rename, draft)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Holds back a request to stop until the block has ended."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    stop_signals = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    caught: list[int] = []
    previous_handlers = {}
    for stop_signal in stop_signals:
        previous_handlers[stop_signal] = signal.signal(stop_signal, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for stop_signal, handler in previous_handlers.items():
            signal.signal(stop_signal, handler)
        if caught:
            signal.raise_signal(caught[0])
