"""Keeping the work in a draft file at every step. The script itself changes only when the user saves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path


class Autosave:
    def __init__(self, script: Path, saved: str | None, write: Callable[[Path, str], None]) -> None:
        """`saved` is what the script holds now. `write` raises InputError."""
        self.script, self.saved, self._write = script, saved, write
        # A draft from an earlier visit may hold work too, so it is not overwritten.
        self._draft = next(path for path in _draft_paths(script) if not path.exists())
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
        if self._latest is None:
            return None
        return self.script if self._latest == self.saved else self._draft


def _draft_paths(script: Path) -> Iterator[Path]:
    yield script.with_name(f"{script.stem}.draft{script.suffix}")
    for number in count(2):
        yield script.with_name(f"{script.stem}.draft-{number}{script.suffix}")
