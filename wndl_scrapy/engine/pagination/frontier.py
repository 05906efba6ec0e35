"""The pages of a chain that are still to be read, first in, first out."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from wndl_scrapy.engine.pagination.chain import PageRequest
from wndl_scrapy.engine.scope import InputRun, PendingFetch
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.plan.model import Follow

# Twice Scrapy's usual number of requests at once, so that one chain can keep the downloader busy.
_AHEAD = 32


class Frontier:
    """A page may link to every other page of its site, so only the first few are asked for and held."""

    def __init__(
        self, step: Follow, run: InputRun, ask: Callable[[InputRun, PageRequest], PendingFetch] | None
    ) -> None:
        """With no `ask`, nothing is asked for ahead of its turn."""
        self._run, self._ask = run, ask
        self._ways = [(next_page.hop, next_page.take) for next_page in step.nexts]
        self._ahead: deque[tuple[PageRequest, PendingFetch | None]] = deque()
        # The stored legs are read from one pile while new ones go to the next.
        self._earlier: Iterator[tuple[Any, ...]] = iter(())
        self._later: SpillList[tuple[Any, ...]] = run.pile()
        self._stored = 0

    def add(self, leg: PageRequest) -> None:
        if self._stored or len(self._ahead) >= _AHEAD:
            self._later.add((self._ways.index((leg.hop, leg.take)), leg.asked, *leg[3:]))
            self._stored += 1
        else:
            self._hold(leg)

    def pop(self) -> tuple[PageRequest, PendingFetch | None] | None:
        if self._stored:
            if (stored := next(self._earlier, None)) is None:
                self._earlier, self._later = iter(self._later), self._run.pile()
                stored = next(self._earlier)
            self._stored -= 1
            hop, take = self._ways[stored[0]]
            self._hold(PageRequest(hop, stored[1], take, *stored[2:]))
        return self._ahead.popleft() if self._ahead else None

    def _hold(self, leg: PageRequest) -> None:
        self._ahead.append((leg, self._ask(self._run, leg) if self._ask else None))
