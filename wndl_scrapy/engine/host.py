"""How the engine is run, and the two ways to extend it.

The engine does no I/O. A *host*, such as the spider or `drive` below, takes fetches from a `Machine`, makes
them, and delivers one outcome for each. When the answer to a fetch is a page, the host does this:

    outcome = read_page(fetch, page)
    outcome = machine.observers.on_page(fetch, page, outcome, was_redirected)
    machine.deliver(fetch, outcome)

The engine judges each answer, and may hand a fetch out again, under the same id, before it takes one as final.

To watch a run, give the engine an `Observer`. To change which fetches are made, or to answer some without the
host, put a `MachineWrapper` around it. A run can have any number of each.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome
from wndl_scrapy.engine.read_page import read_page
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.web.page import Page

# The engine numbers its fetches from 1. All wrappers share this counter, so that they can be stacked.
_EXTRA_IDS = itertools.count(-1, -1)


@dataclass(frozen=True, slots=True)
class InputDone:
    """An input row has finished, and its cookie jar is no longer needed."""

    input_index: int


class OutputRow(dict[str, Plain]):
    """A finished row's columns, and the input row that it belongs to."""

    __slots__ = ("input_index",)
    input_index: int


# A fetch to make, a row to deliver, or the end of an input row.
Output: TypeAlias = Fetch | dict[str, Plain] | InputDone


class Observer:
    """Watches a run. A subclass overrides the methods that it needs."""

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        """A page has been read. Returns the outcome to deliver, which may be a changed one.

        A resumed job has stored outcomes but no pages, so what only the page can tell belongs in the outcome.
        """
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        """One of the engine's own fetches has its outcome, whether from the host or from a wrapper.

        This is called once for each, with its first attempt, and only when the verdict on the page is final.
        """

    def on_refused(self, fetch: Fetch, page: Page) -> None:
        """A page has been refused for good. This is called just before `on_outcome`, and for some pages only."""

    def on_row(self, row: Row, columns: dict[str, Plain]) -> None:
        """A row is complete. `columns` is what the host will get, and `row` has the values behind it."""

    def on_finish(self, report: Report) -> None:
        """The engine has no work left. This is called once, and not at all if the run is stopped early."""


class Observers(Observer):
    """Passes each event to several observers, in the order in which they were added."""

    def __init__(self, observers: Iterable[Observer] = ()) -> None:
        self._observers = list(observers)

    def add(self, observer: Observer) -> None:
        self._observers.append(observer)

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        for observer in self._observers:
            outcome = observer.on_page(fetch, page, outcome, was_redirected)
        return outcome

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        for observer in self._observers:
            observer.on_outcome(fetch, outcome)

    def on_refused(self, fetch: Fetch, page: Page) -> None:
        for observer in self._observers:
            observer.on_refused(fetch, page)

    def on_row(self, row: Row, columns: dict[str, Plain]) -> None:
        for observer in self._observers:
            observer.on_row(row, columns)

    def on_finish(self, report: Report) -> None:
        for observer in self._observers:
            observer.on_finish(report)


class Machine(Protocol):
    """What a host runs: the engine, or a wrapper around it."""

    @property
    def report(self) -> Report: ...

    @property
    def observers(self) -> Observers: ...

    @property
    def input_index(self) -> int:
        """The input row that the engine's latest output belongs to."""

    @property
    def has_finished(self) -> bool: ...

    @property
    def outstanding(self) -> list[Fetch]:
        """The fetches that the host has taken, and has not yet answered."""

    def fetch(self, fetch_id: int) -> Fetch | None:
        """The outstanding fetch that has this id, if there is one."""

    def is_withdrawn(self, fetch: Fetch) -> bool:
        """Whether its input row is about to sign in again. The host may then fail it as NOT_TRIED, unsent."""

    def take(self) -> Output | None:
        """The next thing to do. None means that the run has finished, or that it is waiting for an outcome."""

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        """Gives a fetch its one outcome. Outcomes may come in any order."""


class ExtraFetches:
    """The fetches that a wrapper makes for itself. They have negative ids, and the engine never sees them."""

    def __init__(self) -> None:
        self._unsent = deque[Fetch]()
        self._sent: dict[int, Fetch] = {}
        self._originals: dict[int, Fetch] = {}

    def __len__(self) -> int:
        """How many have no outcome yet, whether they have been sent or not."""
        return len(self._originals)

    def __contains__(self, fetch: Fetch) -> bool:
        return fetch.id in self._originals

    @property
    def outstanding(self) -> list[Fetch]:
        return list(self._sent.values())

    def get(self, fetch_id: int) -> Fetch | None:
        return self._sent.get(fetch_id)

    def add(self, original: Fetch, **changes: Any) -> None:
        """Queues a copy of a fetch, with a new id and with `changes` to its other attributes."""
        copy = replace(original, id=next(_EXTRA_IDS), **changes)
        self._originals[copy.id] = original
        self._unsent.append(copy)

    def take(self) -> Fetch | None:
        """The next one to hand to the host."""
        if not self._unsent:
            return None
        fetch = self._unsent.popleft()
        self._sent[fetch.id] = fetch
        return fetch

    def finish(self, fetch: Fetch) -> Fetch:
        """Forgets a fetch whose outcome has come, and returns the one that it was copied from."""
        del self._sent[fetch.id]
        return self._originals.pop(fetch.id)


class MachineWrapper:
    """A machine that passes everything on to another. A subclass overrides `take` and `deliver`.

    One that adds to `extra` hands those fetches out in its `take`, and finishes them in its `deliver`.
    """

    def __init__(self, inner: Machine) -> None:
        self.inner = inner
        self.extra = ExtraFetches()

    @property
    def report(self) -> Report:
        return self.inner.report

    @property
    def observers(self) -> Observers:
        return self.inner.observers

    @property
    def input_index(self) -> int:
        return self.inner.input_index

    @property
    def has_finished(self) -> bool:
        return self.inner.has_finished and not self.extra

    @property
    def outstanding(self) -> list[Fetch]:
        return [*self.inner.outstanding, *self.extra.outstanding]

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self.extra.get(fetch_id) or self.inner.fetch(fetch_id)

    def is_withdrawn(self, fetch: Fetch) -> bool:
        return self.inner.is_withdrawn(fetch)

    def take(self) -> Output | None:
        return self.inner.take()

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self.inner.deliver(fetch, outcome)


class Answer(NamedTuple):
    """What a site, or a saved copy of one, says to a fetch."""

    content: Page | Gone | Failed
    was_redirected: bool = False


def drive(machine: Machine, answer: Callable[[Fetch], Answer]) -> list[dict[str, Plain]]:
    """The simplest host: it answers each fetch in turn by calling `answer`, and returns the rows."""
    rows = []
    waiting = deque[Fetch]()
    while True:
        for output in iter(machine.take, None):
            if isinstance(output, Fetch):
                waiting.append(output)
            elif isinstance(output, dict):
                rows.append(output)
        if not waiting:
            return rows
        fetch = waiting.popleft()
        deliver_answer(machine, fetch, answer(fetch))


def deliver_answer(machine: Machine, fetch: Fetch, answer: Answer) -> None:
    """Delivers the outcome of an answer. A page is first read, and shown to the observers."""
    content, was_redirected = answer
    if not isinstance(content, Page):
        machine.deliver(fetch, content)
        return
    page = replace(content, forced_charset=fetch.hop.node.charset)
    outcome = read_page(fetch, page, was_redirected=was_redirected)
    machine.deliver(fetch, machine.observers.on_page(fetch, page, outcome, was_redirected))
