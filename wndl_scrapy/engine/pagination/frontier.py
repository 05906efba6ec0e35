"""The pages of a chain that are still to be read, first in, first out."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, TypeAlias

from wndl_scrapy.engine.request_builder import PageRequest
from wndl_scrapy.engine.scope import InputRun, PendingFetch, RequestPage
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.plan.model import Follow

# Twice Scrapy's usual number of requests at once, so that one chain can keep the downloader busy.
_MOST_IN_MEMORY = 32

# The parts of a plan cannot be stored, so a request is stored as its loop's number and its other attributes.
_Stored: TypeAlias = tuple[int, dict[str, Any]]


class Frontier:
    """A page may link to every other page of its site, so all but the first few requests are spilled."""

    def __init__(self, step: Follow, run: InputRun, prefetch: RequestPage | None) -> None:
        """With `prefetch`, the requests that are in memory are made before they are needed."""
        self._run = run
        self._prefetch = prefetch
        self._loops = [(loop.hop, loop.take) for loop in step.next_page_loops]
        self._in_memory: deque[tuple[PageRequest, PendingFetch | None]] = deque()
        # Spilled requests are read from one list while new ones are written to the next.
        self._reading: Iterator[_Stored] = iter(())
        self._writing: SpillList[_Stored] = run.new_list()
        self._spilled = 0

    def add(self, request: PageRequest) -> None:
        if self._spilled or len(self._in_memory) >= _MOST_IN_MEMORY:
            self._spill(request)
        else:
            self._keep_in_memory(request)

    def pop(self) -> tuple[PageRequest, PendingFetch | None] | None:
        if self._spilled:
            self._keep_in_memory(self._unspill())
        return self._in_memory.popleft() if self._in_memory else None

    def _keep_in_memory(self, request: PageRequest) -> None:
        pending = self._prefetch(self._run, request) if self._prefetch else None
        self._in_memory.append((request, pending))

    def _spill(self, request: PageRequest) -> None:
        attributes = request._asdict()
        number = self._loops.index((attributes.pop("hop"), attributes.pop("take")))
        self._writing.add((number, attributes))
        self._spilled += 1

    def _unspill(self) -> PageRequest:
        stored = next(self._reading, None)
        if stored is None:
            self._reading, self._writing = iter(self._writing), self._run.new_list()
            stored = next(self._reading)
        self._spilled -= 1
        number, attributes = stored
        hop, take = self._loops[number]
        return PageRequest(hop=hop, take=take, **attributes)
