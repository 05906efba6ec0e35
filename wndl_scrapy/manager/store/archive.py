"""Each run's own rows, log and refused pages, as compressed files beside the database, and the files of all runs."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wndl_scrapy.manager.job.orders import ROWS
from wndl_scrapy.web.json_text import load_json


class Archive:
    def __init__(self, data: Path) -> None:
        self._folder, self._files = data / "runs", data / "files"

    def downloaded_file(self, path: str) -> Path:
        """`path` is the value of a field with As="File". Raises ValueError if it would lead elsewhere."""
        if {"", ".", ".."}.intersection(path.split("/")) or "\0" in path:
            raise ValueError(f"{path!r} is no path of a downloaded file")
        return self._files / path

    def path(self, agent: int, run: int, shard: int, kind: str) -> Path:
        return self._folder / str(agent) / f"{run}-{shard}.{kind}.gz"

    def lines(self, agent: int, run: int, shard: int, kind: str) -> Iterator[bytes]:
        """A job that was killed may have left half a line, or no file."""
        with suppress(FileNotFoundError), gzip.open(self.path(agent, run, shard, kind)) as file:
            yield from (line for line in file if line.endswith(b"\n"))

    def read(self, agent: int, run: int, shard: int, kind: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return gzip.decompress(self.path(agent, run, shard, kind).read_bytes())
        return None

    def rows(self, agent: int, run: int, shard: int) -> Iterator[dict[str, Any]]:
        return map(load_json, self.lines(agent, run, shard, ROWS))

    def count_rows(self, agent: int, run: int, shard: int) -> int:
        """Up to the first that is damaged."""
        count = 0
        with suppress(ValueError):
            for _ in self.rows(agent, run, shard):
                count += 1
        return count

    def remove(self, agent: int, run: int) -> None:
        # The second pattern finds the drafts that a kill has left behind.
        for pattern in f"{run}-*", f".????????-{run}-*":
            for file in (self._folder / str(agent)).glob(pattern):
                file.unlink(missing_ok=True)
