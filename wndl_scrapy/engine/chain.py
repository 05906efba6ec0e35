"""One parent row's chain of next pages.

Pages are taken in the order in which their links were found, whatever the order of the responses.
So "an earlier page" and `Max` mean the same on every run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from wndl_scrapy.engine.asking import Asker
from wndl_scrapy.engine.fetch import Asked, Read
from wndl_scrapy.engine.plan import Follow, NextPage, Take, page_of
from wndl_scrapy.engine.rows import comparable, digest

# Equal pages with no data prove little, but a site that repeats its last page must not hold a run.
_REPEATS_OF_LINKS_ALONE = 20


class Ending(StrEnum):
    NO_LINK = "no next link"
    VISITED = "a link already visited"
    NO_NEW_DATA = "no new data"
    NO_RECORD = "a page with no record"
    DEAD_LINK = "a dead link"
    FAILED = "a failed page"
    MAX = "Max, so the site has more"


class Chain:
    def __init__(self, step: Follow, parent: dict[str, Any], first: Asked, asker: Asker) -> None:
        self._step, self._parent, self._asker = step, parent, asker
        self._visited = {digest(first.request)}
        self._contents = Counter[bytes]()
        self._followed = Counter[NextPage]()
        self._feeds = frozenset[str]().union(*(next_page.hop.reads for next_page in step.nexts))
        self.ending = Ending.NO_LINK

    def note(self, ending: Ending) -> None:
        """The last branch to end speaks for the chain, unless another left pages unseen."""
        if self.ending not in (Ending.FAILED, Ending.MAX):
            self.ending = ending

    def admits(self, read: Read, take: Take) -> bool:
        """Whether a page has anything new."""
        if not read.records:
            self.note(Ending.NO_RECORD)
            return False
        node = self._step.hop.node
        feeding = {n for n, name in take.binds if name in self._feeds}
        columns = zip(*(record.values for record in read.records), strict=True)
        kept = {
            node.passes.names[n]: [comparable(value) for value in column]
            for n, column in enumerate(columns)
            if n not in feeding or column.count(column[0]) < len(column)
        }
        if any(not node.fields[name].is_edge for name in kept):
            allowed = 1
        elif any(value is not None for column in kept.values() for value in column):
            allowed = _REPEATS_OF_LINKS_ALONE
        else:
            return True
        contents = digest(kept)
        self._contents[contents] += 1
        if self._contents[contents] > allowed:
            self.note(Ending.NO_NEW_DATA)
            return False
        return True

    def links(self, read: Read, take: Take, rank: int) -> Iterator[tuple[NextPage, Asked, dict[str, Any]]]:
        """The pages to go on to, each with the values that led to it."""
        feeding = [n for n, name in take.binds if name in self._feeds]
        records = {tuple(record.findings[n] for n in feeding): record for record in read.records}.values()
        self.note(Ending.NO_LINK)
        for record in records:
            values = {**self._parent, **{name: record.values[n] for n, name in take.binds}}
            values[page_of(self._step.hop.node.name)] = read.page
            for next_page in self._step.nexts:
                if next_page.rank < rank or (asked := self._asker.ask(next_page.hop, values)) is None:
                    continue
                if (request := digest(asked.request)) in self._visited:
                    self.note(Ending.VISITED)
                elif self._followed[next_page] == next_page.max:
                    self.note(Ending.MAX)
                else:
                    self._visited.add(request)
                    self._followed[next_page] += 1
                    yield next_page, asked, values
