"""Keeping the work on disk at every step, without changing a script that the user has not saved over."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from pathlib import Path


class Autosave:
    def __init__(self, script: Path, saved: str | None, write: Callable[[Path, str], None]) -> None:
        """`saved` is what the script holds now. `write` raises InputError."""
        self.script, self.saved, self._write = script, saved, write
        names = (f"{script.stem}.draft{f'-{n}' * (n > 1)}{script.suffix}" for n in count(1))
        # One from an earlier visit may hold work too.
        self._draft = next(path for path in map(script.with_name, names) if not path.exists())
        self._latest = saved

    def keep(self, text: str) -> None:
        if text == self.saved:
            self._draft.unlink(missing_ok=True)
        elif text != self._latest:
            self._write(self._draft, text)
        self._latest = text

    def save(self, text: str) -> None:
        self._write(self.script, text)
        self.saved = text
        self.keep(text)

    def close(self) -> Path | None:
        """The file that has the latest work. A new script that was never saved is saved now."""
        if self.saved is None and self._latest is not None and not self.script.exists():
            self.save(self._latest)
        return None if self._latest is None else self.script if self._latest == self.saved else self._draft
