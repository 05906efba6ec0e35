"""Keeping the work in a draft file at every step. The script itself changes only when the user saves."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from wndl_scrapy.errors import InputError


class ChangedElsewhereError(InputError):
    """Another program has written the script since the recorder last read or wrote it."""


class Autosave:
    def __init__(self, script: Path, saved: str | None, write: Callable[[Path, str], None]) -> None:
        """`saved` is what the script holds now. `write` raises InputError."""
        self.script, self._write = script, write
        self.start_from(saved)

    def start_from(self, saved: str | None) -> None:
        """Takes the script's file as it is now. Any earlier draft may hold work, so it is left as it is."""
        self.saved = self._latest = saved
        self._draft = _unused_path(self.script, "draft")
        self._on_disk = _content(self.script)

    def keep(self, text: str) -> None:
        if text == self.saved and not self._was_changed_elsewhere():
            self._draft.unlink(missing_ok=True)
        elif text != self._latest:
            self._write(self._draft, text)
        self._latest = text

    def save(self, text: str) -> None:
        if self._was_changed_elsewhere():
            self._write(self._draft, text)
            raise ChangedElsewhereError(
                f"{self.script.name} was changed by another program, so it was not saved. "
                f"Your work is in {self._draft.name}."
            )
        self._write(self.script, text)
        self.saved, self._on_disk = text, _content(self.script)
        self.keep(text)

    def save_anyway(self, text: str) -> Path:
        """Returns where the other program's version is kept."""
        other = _unused_path(self.script, "other")
        try:
            other.write_bytes(self.script.read_bytes())
        except OSError as error:
            raise InputError(
                f"{other} could not be written ({error.strerror}), so nothing was saved."
            ) from None
        self._on_disk = _content(self.script)
        self.save(text)
        return other

    def close(self) -> Path | None:
        """The file that has the latest work. A new script that was never saved is saved now."""
        if self.saved is None and self._latest is not None and not self._was_changed_elsewhere():
            self.save(self._latest)
        if self._latest is None:
            return None
        return self._draft if self._draft.exists() else self.script

    def _was_changed_elsewhere(self) -> bool:
        return _content(self.script) not in (self._on_disk, None)


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else None
    return None


def _unused_path(script: Path, kind: str) -> Path:
    marks = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
    paths = (script.with_name(f"{script.stem}.{mark}{script.suffix}") for mark in marks)
    return next(path for path in paths if not path.exists())
