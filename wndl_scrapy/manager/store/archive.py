"""Each run's own rows and log, as compressed files beside the database."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wndl_scrapy.manager.job.orders import ROWS


class Archive:
    def __init__(self, data: Path) -> None:
        self._folder = data / "runs"

    def path(self, agent: int, run: int, shard: int, kind: str) -> Path:
        return self._folder / str(agent) / f"{run}-{shard}.{kind}.gz"

    def lines(self, agent: int, run: int, shard: int, kind: str) -> Iterator[bytes]:
        """A job that was killed may have left half a line, or no file."""
        with suppress(FileNotFoundError), gzip.open(self.path(agent, run, shard, kind)) as file:
            yield from (line for line in file if line.endswith(b"\n"))

    def rows(self, agent: int, run: int, shard: int) -> Iterator[dict[str, Any]]:
        return map(json.loads, self.lines(agent, run, shard, ROWS))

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
