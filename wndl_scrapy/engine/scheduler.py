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
from wndl_scrapy.engine.host import InputDone, Observer, Observers, Output, OutputRow
from wndl_scrapy.engine.nest import UnprovedRows
from wndl_scrapy.engine.operators import Operators
from wndl_scrapy.engine.pagination.reader import ListContext
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import PageRequest, RequestBuilder, source_page
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.scope import InputRun, Loss, PendingFetch, Scope, Task, Work
from wndl_scrapy.engine.spill import SpillStore
from wndl_scrapy.engine.verdicts.dispatcher import Dispatcher
from wndl_scrapy.engine.verdicts.roles import node_roles
from wndl_scrapy.engine.verdicts.run_evidence import SavedPages
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Plan

DEFAULT_RETRIES = 3


class Engine:
    """The innermost `Machine`. See `host` for what its methods mean."""

    def __init__(
        self,
        plan: Plan,
        inputs: Iterable[Mapping[str, str]],
        window: int = 1000,
        observers: Iterable[Observer] = (),
        *,
        retries: int = DEFAULT_RETRIES,
        saved_pages: SavedPages | None = None,
        judges: bool = True,
        downloads: bool = True,
    ) -> None:
        """`inputs` is read lazily. No new work begins while `window` tasks are waiting for pages.

        A refused page is asked for `retries` more times, unless its edge says otherwise. Without `judges`,
        each outcome is final as it comes, which suits a walk over pages that are known already. Without
        `downloads`, no file is asked for, and its field keeps its address.
        """
        self._plan = plan
        self._inputs = enumerate(inputs)
        self._window, self._judges = window, judges
        self._dataflow = Dataflow(plan)
        roles = node_roles(plan, self._dataflow)
        self._reporter = Reporter(plan, roles)
        self._store = SpillStore()
        self._stack: list[Task] = []
        self._outputs: deque[Output] = deque()
        # By the id of each fetch that has no final outcome: those who wait for it, its input row and its key.
        self._awaited: dict[int, tuple[PendingFetch, InputRun, bytes]] = {}
        self._sleeping_tasks = 0
        self.report = self._reporter.report
        self.observers = Observers()
        self._dispatcher = Dispatcher(
            plan,
            self._dataflow,
            roles,
            self.report,
            self.observers,
            self._outputs.append,
            self._settle,
            retries,
            saved_pages,
        )
        for observer in observers:
            self.observers.add(observer)
        lists = ListContext(plan, roles, self._dispatcher.sign_in.senders)
        self._unproved = UnprovedRows(self._reporter, self._emit)
        # The input rows that have only such rows left.
        self._unsettled: deque[InputRun] = deque()
        self._operators = Operators(
            plan, self._dataflow, self._reporter, lists, self._request_page, self._finish_row, downloads
        )
        self.input_index = 0
        self.has_finished = False

    @property
    def outstanding(self) -> list[Fetch]:
        untaken = {output.id for output in self._outputs if isinstance(output, Fetch)}
        return [fetch for fetch in self._dispatcher.outstanding if fetch.id not in untaken]

    def fetch(self, fetch_id: int) -> Fetch | None:
        return self._dispatcher.fetch(fetch_id)

    def is_withdrawn(self, fetch: Fetch) -> bool:
        return self._dispatcher.is_withdrawn(fetch)

    def take(self) -> Output | None:
        while not self._outputs:
            has_room = self._sleeping_tasks < self._window
            if has_room and self._stack:
                self._advance_checked(self._stack[-1])
            elif has_room and (entry := next(self._inputs, None)) is not None:
                self._begin_input(*entry)
            elif self._unsettled and not self._awaited:
                run = self._unsettled.popleft()
                self._start(self._settle_input(run), Scope(run))
            elif self._dispatcher.is_waiting or not self._dispatcher.resolve():
                self._finish_if_done()
                return None
        return self._outputs.popleft()

    def deliver(self, fetch: Fetch, outcome: Outcome) -> None:
        self._dispatcher.deliver(fetch, outcome, is_final=not self._judges)

    def _finish_if_done(self) -> None:
        if not (self._awaited or self.has_finished):
            self.has_finished = True
            self.observers.on_finish(self.report)

    def _settle(self, fetch: Fetch, outcome: Outcome) -> None:
        """Takes a fetch's final outcome, and wakes the tasks that wait for it."""
        pending, run, key = self._awaited.pop(fetch.id)
        if isinstance(outcome, Extracted) and outcome.page.fetch_id != fetch.id:
            # A wrapper has answered with a page that was stored, or that it fetched for itself.
            outcome = replace(outcome, page=replace(outcome.page, fetch_id=fetch.id))
        self.observers.on_outcome(fetch, outcome)
        pending.outcome = self._reporter.count_outcome(fetch, outcome)
        if not (fetch.hop.is_stateful or isinstance(pending.outcome, Failure)):
            del run.pending[key]
            run.answered.add((pending.outcome, pending.came_from), key)
        self._sleeping_tasks -= len(pending.waiting)
        self._stack += reversed(pending.waiting)
        pending.waiting.clear()

    def _finish_row(self, row: Row, run: InputRun) -> None:
        if self._dataflow.lists:
            self._unproved.emit_or_keep(row, run)
        else:
            self._emit(row)

    def _emit(self, row: Row) -> None:
        columns = OutputRow(self._reporter.count_row(row))
        columns.input_index = self.input_index
        self.observers.on_row(row, columns)
        self._outputs.append(columns)

    def _begin_input(self, input_index: int, inputs: Mapping[str, str]) -> None:
        given = {**self._plan.constants, **inputs}
        run = InputRun(input_index, given, RequestBuilder(self._plan, given), self._store)
        self._start(self._run_input(run), Scope(run))

    def _run_input(self, run: InputRun) -> Work:
        scope = Scope(run)
        yield self._dataflow.first, Row(dict(run.given), {}), scope
        yield scope
        if run.unproved:
            self._unsettled.append(run)
        else:
            self._end_input(run)

    def _settle_input(self, run: InputRun) -> Work:
        yield from self._unproved.settle(run)
        self._end_input(run)

    def _end_input(self, run: InputRun) -> None:
        self._store.forget(run.input_index)
        self._dispatcher.end_input(run.input_index)
        self._outputs.append(InputDone(run.input_index))

    def _start(self, work: Work, scope: Scope) -> None:
        scope.tasks += 1
        self._stack.append(Task(work, scope))

    def _advance_checked(self, task: Task) -> None:
        """An expression that has no value may cost a nested list an object, so its parent is held back."""
        errors = self.report.misreads.count
        self._advance(task)
        if task.scope.nested and self.report.misreads.count > errors:
            task.scope.lose(Loss(lambda: None, is_failure=True))

    def _advance(self, task: Task) -> None:
        """Runs the top task up to its next command, and carries that out."""
        self.input_index = task.scope.run.input_index
        command = next(task.work, None)
        if isinstance(command, tuple):
            if new_task := self._operators.send(*command):
                self._start(*new_task)
        elif isinstance(command, PendingFetch):
            if command.outcome is None:
                self._sleep_until(command)
        elif isinstance(command, Task):
            self._start(command.work, command.scope)
        elif isinstance(command, Scope):
            if command.tasks:
                command.waiting = self._stack.pop()
        else:
            # The task has ended. If it was its scope's last, the one that waits for the scope can go on.
            scope = self._stack.pop().scope
            scope.tasks -= 1
            if not scope.tasks and scope.waiting:
                self._stack.append(scope.waiting)
                scope.waiting = None

    def _sleep_until(self, pending: PendingFetch) -> None:
        """Where requests go one at a time, all the input row's tasks sleep. They lie together on the stack."""
        run = self._stack[-1].scope.run
        while True:
            pending.waiting.append(self._stack.pop())
            self._sleeping_tasks += 1
            if not (self._dataflow.is_sequential and self._stack and self._stack[-1].scope.run is run):
                return

    def _request_page(self, run: InputRun, request: PageRequest) -> PendingFetch:
        """A step makes each distinct request once, and every row that needs it shares the outcome."""
        hop = request.hop
        key = b"%d %d %b" % (hop.step, request.reading, request.prepared.key)
        if pending := run.pending.get(key):
            return pending
        for outcome, came_from in run.answered.under(key):
            return PendingFetch(outcome, came_from=came_from)
        pending = PendingFetch(came_from=request.came_from)
        if not hop.is_stateful:
            run.pending[key] = pending
        fetch = Fetch(
            id=self._dispatcher.new_id(),
            input_index=run.input_index,
            hop=hop,
            request=request.prepared.request,
            private_headers=request.prepared.private_headers,
            read_options=self._plan.read_options[hop.node.name],
            values=request.values,
            source=source_page(hop, request.values),
            is_written=run.request_builder.written_origin(hop) is not None,
            entrances=run.request_builder.entrances,
            reading=request.reading,
            moves_cursor=request.moves_cursor or (bool(hop.is_stateful) and hop.edge.source == hop.edge.dest),
            page_number=request.page_number,
        )
        self._awaited[fetch.id] = pending, run, key
        self._dispatcher.ask(fetch, run.request_builder)
        return pending
