"""The state machine that runs a plan.

Its host calls `take()` for the next thing to do, which is a fetch to make or a row to deliver, and
`deliver()` with each fetch's one outcome, in any order. The rows do not depend on that order.

Each row at each step is a task: a generator that sends rows on, and sleeps while a page or an inner scope
is outstanding. Tasks are kept on a stack and advanced only inside `take()`. So the work is depth first
and lazy: a page of 100,000 links is one task, and gives no more fetches than the window has room for.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.host import InputDone, Observer, Observers, Output
from wndl_scrapy.engine.operators import Operators
from wndl_scrapy.engine.pagination.chain import PageRequest
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import RequestBuilder, source_page
from wndl_scrapy.engine.rows import Row, digest
from wndl_scrapy.engine.scope import InputRun, PendingFetch, Scope, Task, Work
from wndl_scrapy.engine.spill import SpillStore
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Plan
from wndl_scrapy.web.page import Page

__all__ = ["Engine", "InputDone", "Output"]


class Engine:
    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        window: int = 1000,
        observers: Iterable[Observer] = (),
    ) -> None:
        """`inputs` is read lazily. No new work begins while `window` fetches or rows are waiting."""
        self._plan, self._window = plan, window
        self._inputs = enumerate(inputs)
        self._routes = Dataflow(plan)
        self._tally = Reporter(plan, self._routes)
        self.report = self._tally.report
        self.observers = Observers(observers)
        self._outputs: deque[Output] = deque()
        self._stations = Operators(plan, self._routes, self._tally, self._ask, self._emit)
        self._agenda: list[Task] = []
        self._memory = SpillStore()
        self._outstanding: dict[int, tuple[Fetch, PendingFetch, InputRun, bytes]] = {}
        self._fetches = 0
        self._asleep = 0
        # The input row that the latest output belongs to.
        self.input_index = 0
        self.has_finished = False

    @property
    def outstanding(self) -> list[Fetch]:
        """The fetches that have no outcome yet."""
        return [entry[0] for entry in self._outstanding.values()]

    def fetch(self, fetch_id: int) -> Fetch | None:
        """An outstanding fetch."""
        entry = self._outstanding.get(fetch_id)
        return entry[0] if entry else None

    def take(self) -> Output | None:
        """None means that the run has finished, or that nothing can be done before an outcome."""
        while not self._outputs:
            if self._asleep >= self._window:
                return None
            if self._agenda:
                self._advance(self._agenda[-1])
            elif (entry := next(self._inputs, None)) is not None:
                self._begin(*entry)
            else:
                if not (self._outstanding or self.has_finished):
                    self.has_finished = True
                    self.observers.on_finish(self.report)
                return None
        return self._outputs.popleft()

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        _, ticket, run, key = self._outstanding.pop(fetch.id)
        if isinstance(outcome, Extracted) and outcome.page.fetch_id != fetch.id:
            # A wrapper has answered with a page that was stored, or that it fetched for itself.
            outcome = replace(outcome, page=replace(outcome.page, fetch_id=fetch.id))
        self.observers.on_outcome(fetch, outcome)
        ticket.outcome = self._tally.count(fetch, outcome)
        if not (fetch.hop.is_stateful or isinstance(ticket.outcome, Failure)):
            del run.tickets[key]
            run.answers.add((ticket.outcome, ticket.came_from), key)
        self._asleep -= len(ticket.waiting)
        self._agenda += reversed(ticket.waiting)
        ticket.waiting.clear()

    def see(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        """A host shows each page before it delivers the outcome. A subclass may keep it, or add to the outcome."""
        return self.observers.on_page(fetch, page, outcome, was_redirected)

    def _emit(self, row: Row) -> None:
        columns = self._tally.deliver(row)
        self.observers.on_row(row, columns)
        self._outputs.append(columns)

    def _begin(self, input_index: int, inputs: Mapping[str, str]) -> None:
        given = {**self._plan.constants, **inputs}
        run = InputRun(input_index, given, RequestBuilder(self._plan, given), self._memory)
        self._start(self._walk(run), Scope(run))

    def _walk(self, run: InputRun) -> Work:
        scope = Scope(run)
        yield self._routes.first, Row(dict(run.given), {}), scope
        yield scope
        self._memory.forget(run.input_index)
        self._outputs.append(InputDone(run.input_index))

    def _start(self, work: Work, scope: Scope) -> None:
        scope.tasks += 1
        self._agenda.append(Task(work, scope))

    def _advance(self, task: Task) -> None:
        self.input_index = task.scope.run.input_index
        command = next(task.work, None)
        if isinstance(command, tuple):
            if begun := self._stations.send(*command):
                self._start(*begun)
        elif isinstance(command, PendingFetch):
            if command.outcome is None:
                self._sleep(command)
        elif isinstance(command, Scope):
            if command.tasks:
                command.waiting = self._agenda.pop()
        else:
            scope = self._agenda.pop().scope
            scope.tasks -= 1
            if not scope.tasks and scope.waiting:
                self._agenda.append(scope.waiting)
                scope.waiting = None

    def _sleep(self, ticket: PendingFetch) -> None:
        """Where requests go one at a time, all the input row's tasks sleep. They lie together on the stack."""
        run = self._agenda[-1].scope.run
        while True:
            ticket.waiting.append(self._agenda.pop())
            self._asleep += 1
            if not (self._routes.is_sequential and self._agenda and self._agenda[-1].scope.run is run):
                return

    def _ask(self, run: InputRun, leg: PageRequest) -> PendingFetch:
        hop = leg.hop
        key = digest((hop.step, leg.asked))
        if ticket := run.tickets.get(key):
            return ticket
        for outcome, came_from in run.answers.under(key):
            return PendingFetch(outcome, came_from=came_from)
        ticket = PendingFetch(came_from=leg.came_from)
        if not hop.is_stateful:
            run.tickets[key] = ticket
        self._fetches += 1
        fetch = Fetch(
            id=self._fetches,
            input_index=run.input_index,
            hop=hop,
            request=leg.asked.request,
            private_headers=leg.asked.private_headers,
            wants=self._plan.wants[hop.node.name],
            values=leg.values,
            source=source_page(hop, leg.values),
            is_written=run.asker.written_origin(hop) is not None,
            entrances=run.asker.entrances,
        )
        self._outstanding[fetch.id] = fetch, ticket, run, key
        self._outputs.append(fetch)
        return ticket
