"""One parent row's chain of next pages.

Pages are taken in the order in which their links were found, whatever the order of the responses.
So "an earlier page" and `Max` mean the same on every run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from wndl_scrapy.engine.compute import Computer
from wndl_scrapy.engine.fetch import Asked, Extracted
from wndl_scrapy.engine.rows import contents, digest
from wndl_scrapy.engine.scope import InputRun
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.model import Compute, Follow, Hop, NextPageLoop, Take, page_of

# Equal pages with no data prove little, but a site that repeats its last page must not hold a run.
_REPEATS_OF_LINKS_ALONE = 20


class ChainEnd(StrEnum):
    NO_LINK = "no next link"
    CONDITION = "a condition"
    VISITED = "a link already visited"
    NO_NEW_DATA = "no new data"
    NO_RECORD = "a page with no record"
    DEAD_LINK = "a dead link"
    FAILED = "a failed page"
    MAX = "Max, so the site has more"


class PageRequest(NamedTuple):
    """The way to one page of a chain."""

    hop: Hop
    asked: Asked
    take: Take
    # The values that the request was made of, and those that the page's rows begin with.
    values: dict[str, Any]
    base: dict[str, Any]
    rank: int = 0
    # The identity of the page that the link was on; None for the first page.
    came_from: bytes | None = None


class Chain:
    def __init__(self, step: Follow, first: PageRequest, run: InputRun, computer: Computer) -> None:
        self._step, self._run, self._computer = step, run, computer
        self._visited, self._contents = run.marks(), run.marks()
        self._visited.add(digest(first.asked))
        self._followed = Counter[NextPageLoop]()
        self._feeds = frozenset[str]().union(*(next_page.reads for next_page in step.nexts))
        self._pages = self._records = 0
        self.ending = ChainEnd.NO_LINK
        # A page had an earlier one's data, and counted as new only for its links.
        self.has_repeated_data = False
        # A last page may link to itself, and so does every page of a server that keeps a cursor.
        self.may_have_a_cursor = False

    def note(self, ending: ChainEnd) -> None:
        """The last branch to end speaks for the chain, unless another left pages unseen."""
        if self.ending not in (ChainEnd.FAILED, ChainEnd.MAX):
            self.ending = ending

    def admits(self, read: Extracted, take: Take) -> bool:
        """Whether a page has anything new."""
        if not read.records:
            self.note(ChainEnd.NO_RECORD)
            return False
        node = self._step.hop.node
        feeding = {n for n, name in take.binds if name in self._feeds}
        fields = [(n, field.name) for n, field in enumerate(node.passes.fields) if not field.is_ambient]
        every_column = contents(read.records)
        columns = {name: every_column[n] for n, name in fields}
        links = [name for n, name in fields if n in feeding]
        kept = {name: c for name, c in columns.items() if name not in links or not c.is_uniform}
        if any(not node.fields[name].is_edge for name in kept):
            allowed = 1
        elif any(column.has_a_value for column in kept.values()):
            allowed = _REPEATS_OF_LINKS_ALONE
        else:
            return True
        if self._times_seen(kept) > allowed:
            self.note(ChainEnd.NO_NEW_DATA)
            return False
        data = {name: column for name, column in kept.items() if name not in links}
        if (
            allowed == 1
            and len(data) < len(kept)
            and any(column.has_a_value for column in data.values())
            and self._times_seen([data]) > 1
        ):
            self.has_repeated_data = True
        return True

    def _times_seen(self, page: object) -> int:
        key = digest(page)
        times = (self._contents.get(key) or 0) + 1
        self._contents.set(key, times)
        return times

    def legs(self, read: Extracted, leg: PageRequest) -> Iterator[PageRequest]:
        """The pages to go on to from this one."""
        self._pages += 1
        self._records += max(read.size, read.members or 0)
        self.note(ChainEnd.NO_LINK)
        feeding = [n for n, name in leg.take.binds if name in self._feeds]
        on_this_page = self._run.marks()
        for record in _one_for_each(feeding, read.records):
            values = {**leg.base, **{name: record.values[n] for n, name in leg.take.binds}}
            values[page_of(self._step.hop.node.name)] = read.page
            onward = None
            for next_page in self._step.nexts:
                if next_page.rank < leg.rank or (onward and next_page.hop.edge.is_fallback):
                    continue
                if (onward := self._leg(next_page, values, leg.base, read)) is None:
                    continue
                # A server that keeps a cursor answers one request with a new page each time.
                visited = on_this_page if next_page.hop.is_stateful else self._visited
                if visited.get(request := digest(onward.asked)) is not None:
                    self.note(ChainEnd.VISITED)
                    if self._pages == 2 and onward.asked == leg.asked and not next_page.hop.is_stateful:
                        self.may_have_a_cursor = True
                elif self._followed[next_page] == next_page.max:
                    self.note(ChainEnd.MAX)
                else:
                    visited.add(request)
                    self._followed[next_page] += 1
                    yield onward

    def _leg(
        self, next_page: NextPageLoop, values: dict[str, Any], base: dict[str, Any], read: Extracted
    ) -> PageRequest | None:
        hop, counter = next_page.hop, next_page.hop.edge.counter
        if counter:
            so_far = self._records if counter.counts_records else self._pages
            values = {**values, hop.arguments[counter.name].names[0]: counter.start + counter.step * so_far}
        elif _is_blank_cursor([values.get(name) for _, name in next_page.take.binds if name in hop.reads]):
            return None
        is_wanted = True
        for step in next_page.before:
            if isinstance(step, Compute):
                computed = {step.variable: self._computer.value(step, values)}
                values, base = values | computed, base | computed
            else:
                is_wanted = is_wanted and self._computer.passes(step, values)
        if not (is_wanted and self._computer.applies(hop, values)):
            self.note(ChainEnd.CONDITION)
            return None
        asked = self._run.asker.ask(hop, values)
        return asked and PageRequest(hop, asked, next_page.take, values, base, next_page.rank, read.identity)


def _is_blank_cursor(parts: list[Any]) -> bool:
    """Many APIs end with `""`, and would answer it with the first page again."""
    return bool(parts) and all(part == "" for part in parts)


def _one_for_each(feeding: list[int], records: Iterable[Record]) -> Iterator[Record]:
    """A link that belongs to the page is on every record, and is worked out once."""
    met = set()
    for record in records:
        if (findings := tuple([record.findings[n] for n in feeding])) not in met:
            met.add(findings)
            yield record
