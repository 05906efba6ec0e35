"""Replacing several files and folders together: all of them, or none."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wndl_scrapy.errors import InputError


def save(contents: Mapping[Path, bytes | Mapping[str, bytes]]) -> None:
    """A mapping is a whole folder. Everything is written beside its place first, and then renamed."""
    path = Path()
    try:
        with ExitStack() as stack:
            drafts = {}
            for path, content in contents.items():
                target = path.resolve()
                work = stack.enter_context(tempfile.TemporaryDirectory(dir=target.parent, prefix=".wndl-"))
                drafts[target] = _draft(Path(work, "new"), target, content)
            with _uninterrupted(), ExitStack() as undo:
                for path, draft in drafts.items():
                    _swap(draft, path, undo)
                undo.pop_all()
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}; nothing was changed") from None


def _draft(draft: Path, target: Path, content: bytes | Mapping[str, bytes]) -> Path:
    files = (
        {draft: content} if isinstance(content, bytes) else {draft / n: data for n, data in content.items()}
    )
    for file, data in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            stream.write(data)
            if file == draft:
                stream.flush()
                os.fsync(stream.fileno())
    if target.exists() and target.is_dir() != draft.is_dir():
        raise OSError("something else has its name")
    if target.exists():
        shutil.copymode(target, draft)
    return draft


def _swap(draft: Path, target: Path, undo: ExitStack) -> None:
    old = draft.with_name("old")
    if target.is_dir():
        target.rename(old)
        undo.callback(old.rename, target)
    elif target.exists():
        # A copy, so that there is no moment without the file.
        shutil.copy2(target, old)
        draft.replace(target)
        undo.callback(old.replace, target)
        return
    draft.rename(target)
    undo.callback(target.rename, draft)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """The renames take a moment, and a request to stop waits for them."""
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    caught: list[int] = []
    handlers = {stop: signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in caught[:1]:
            signal.raise_signal(number)
