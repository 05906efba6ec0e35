"""What happens to a row at each point of a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.files import FileFetcher
from wndl_scrapy.engine.follow import Follower
from wndl_scrapy.engine.join import Joiner, TooManyNamesError
from wndl_scrapy.engine.nest import Nester
from wndl_scrapy.engine.nesting import placed, returning
from wndl_scrapy.engine.pagination.reader import ListContext
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.rows import Row, cleared, has_a_column, row_key, without_unneeded_forms
from wndl_scrapy.engine.scope import Collector, InputRun, Loss, RequestPage, Scope, Work
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.plan.dataflow import BranchEnd, Dataflow, PlanEnd, PlanPoint, binds
from wndl_scrapy.plan.model import (
    Append,
    Block,
    Compute,
    Cycle,
    Download,
    Fallback,
    Filter,
    Follow,
    Gather,
    Join,
    Nest,
    Plan,
    Repeat,
    Step,
    Steps,
    page_of,
    walk_outside_nests,
)


class _Attempt(NamedTuple):
    """What one branch of a Fallback gave and lost."""

    rows: SpillList[Row]
    losses: list[Loss]

    @property
    def has_failed(self) -> bool:
        return any(loss.is_failure for loss in self.losses)


class Operators:
    def __init__(
        self,
        plan: Plan,
        dataflow: Dataflow,
        reporter: Reporter,
        lists: ListContext,
        request_page: RequestPage,
        emit: Callable[[Row, InputRun], None],
        downloads: bool,
    ) -> None:
        self._plan = plan
        self._dataflow = dataflow
        self._reporter = reporter
        self._emit = emit
        self._evaluator = Evaluator(reporter.report, dataflow.sourced)
        self._follower = Follower(dataflow, reporter, self._evaluator, lists, request_page, self._send_onward)
        files = FileFetcher(reporter, request_page, self._send_onward, dataflow.is_sequential)
        self._download = files.download if downloads else self._pass
        self._nester = Nester(plan, dataflow, reporter, self._evaluator, self._send_onward)

    def send(self, point: PlanPoint, row: Row, scope: Scope) -> tuple[Work, Scope] | None:
        """Takes a row that arrives at a point. Returns the task that it begins there, if any."""
        match point:
            case PlanEnd():
                self._finish_row(row, scope.run)
                return None
            case Follow():
                return self._follower.follow(point, row, scope), scope
            case Download():
                return self._download(point, row, scope), scope
            case Compute():
                return self._send_onward(point, [self._evaluator.computed(point, row)], scope), scope
            case Filter():
                if self._evaluator.keeps(point, row.values):
                    return self._send_onward(point, [row], scope), scope
                scope.lose(self._reporter.drop(f"the Where on line {point.test.place.line} is false"))
                return None
            case BranchEnd():
                return self._leave_branch(point, row, scope)
            case _:
                return self._enter_block(point, row, scope), scope

    def _pass(self, step: Download, row: Row, scope: Scope) -> Work:
        return self._send_onward(step, [row], scope)

    def _enter_block(self, block: Block, row: Row, scope: Scope) -> Work:
        match block:
            case Cycle():
                return self._iterate(block, row, 0, scope)
            case Repeat():
                return self._repeat(block, row, scope)
            case Append():
                return self._append(block, row, scope)
            case Join():
                return self._join(block, row, scope)
            case Gather():
                return self._gather(block, row, scope)
            case Fallback():
                return self._fall_back(block, row, scope)
            case Nest():
                return self._nester.nest(block, row, scope)

    def _leave_branch(self, end: BranchEnd, row: Row, scope: Scope) -> tuple[Work, Scope]:
        block = end.block
        if isinstance(block, Cycle):
            return self._send_onward(block, [row], scope), scope
        if isinstance(block, Repeat):
            cycle, _ = self._dataflow.cycles[block.counter]
            return self._iterate(cycle, row, row.values[cycle.counter] + 1, scope), scope
        outer = scope.outer(scope.depth - 1)
        rows = scope.collect(end.branch, without_unneeded_forms(row, self._dataflow.live[end]))
        return self._send_onward(block, rows, outer), outer

    def _send_onward(self, step: Step, rows: Iterable[Row], scope: Scope) -> Work:
        """Sends rows to the point after a step. Where equal rows merge, only the first of them goes on."""
        point = self._dataflow.after[step]
        identity = self._dataflow.identity_after.get(step)
        is_local = identity and identity.is_local
        seen = scope.run.new_set() if is_local else scope.seen
        for row in rows:
            if identity is not None:
                key = row_key(step, identity, row)
                is_earliest = not is_local and scope.is_earliest(key, row)
                if not (seen.add(key) or is_earliest):
                    continue
            yield point, row, scope

    def _finish_row(self, row: Row, run: InputRun) -> None:
        """A row of nulls is kept only if real records gave all of them."""
        is_padded = any(row.sources.get(name) is None for name in self._dataflow.extracted_columns)
        if is_padded and not has_a_column(row):
            self._reporter.drop_blank_row("no page gave any column").add_to_report()
        elif self._plan.columns:
            self._emit(row, run)

    def _iterate(self, cycle: Cycle, row: Row, returns: int, scope: Scope) -> Work:
        """Sends a row through a loop's body, unless an equal row has been through it.

        `returns` is how often the row has come back. With a Max, a row that has come back less often than its
        equal does go through again, since it may get further.
        """
        if cycle.returns is None:
            returns = 0
        elif returns > cycle.returns:
            self._reporter.note_max("a loop")
            return
        key = row_key(cycle.counter, self._dataflow.identity_entering[cycle], row)
        fewest_returns = scope.seen.get(key)
        goes_further = fewest_returns is None or returns < fewest_returns
        if goes_further:
            scope.seen.set(key, returns)
        if scope.is_earliest(key, row) or goes_further:
            counted_row = Row({**row.values, cycle.counter: returns}, row.sources)
            yield self._dataflow.starts[cycle][0], counted_row, scope

    def _repeat(self, repeat: Repeat, row: Row, scope: Scope) -> Work:
        cycle, depth = self._dataflow.cycles[repeat.counter]
        yield self._dataflow.after[repeat], row, scope
        if row.values[cycle.counter] == cycle.returns:
            self._reporter.note_max("a loop")
        else:
            yield self._dataflow.starts[repeat][0], returning(row), scope.outer(depth)

    def _append(self, append: Append, row: Row, scope: Scope) -> Work:
        found = False

        def collect(branch: int, result: Row) -> Iterable[Row]:
            nonlocal found
            found = True
            return [Row({**result.values, append.tag: branch}, result.sources) if append.tag else result]

        inner = scope.inner(collect)
        for branch, start in enumerate(self._dataflow.starts[append]):
            yield start, placed(cleared(row, append.binds), branch), inner
        yield inner
        if not found and not inner.has_lost_rows:
            yield from self._follower.found_nothing(append, row, scope)

    def _join(self, join: Join, row: Row, scope: Scope) -> Work:
        joiner = Joiner(join, self._dataflow.right_side[join], scope.run)
        inner = scope.inner(joiner.add)
        for start in self._dataflow.starts[join]:
            yield start, row, inner
        yield inner
        # After a failure, the best match or the missing one may be on the page that failed.
        is_complete = not inner.has_failed
        try:
            yield from self._send_onward(join, joiner.similar() if is_complete else (), scope)
        except TooManyNamesError as error:
            self._reporter.report.errors.append(
                f"{error}; join on another variable as well, or split the run"
            )
            is_complete = False
        for side in 0, 1:
            yield from self._keep_or_drop_unmatched(join, joiner, side, is_complete, scope)

    def _keep_or_drop_unmatched(
        self, join: Join, joiner: Joiner, side: int, is_complete: bool, scope: Scope
    ) -> Work:
        count = sum(1 for _ in joiner.unmatched(side))
        if not count:
            return
        on = f" on {', '.join(join.on)}" if join.on else ""
        reason = f"of episode {join.names[side]}, with no match{on} in {join.names[1 - side]}"
        if not is_complete:
            scope.lose(self._reporter.drop(f"{reason}, whose rows are not all there", count))
        elif join.keeps[side]:
            self._reporter.report.kept[reason] += count
            yield from self._send_onward(join, joiner.unmatched(side), scope)
        else:
            scope.lose(self._reporter.drop(reason, count))

    def _gather(self, gather: Gather, row: Row, scope: Scope) -> Work:
        rows: SpillList[Row] = scope.run.new_list()
        inner = scope.inner(_collect_into(rows))
        yield self._dataflow.starts[gather][0], row, inner
        yield inner
        yield from self._send_onward(gather, rows, scope)

    def _fall_back(self, fallback: Fallback, row: Row, scope: Scope) -> Work:
        """A branch's rows and losses wait until it has finished: if it fails half way, the next replaces it."""
        attempts = []
        for branch, start in enumerate(self._dataflow.starts[fallback]):
            attempt = _Attempt(scope.run.new_list(), [])
            inner = scope.inner(_collect_into(attempt.rows), attempt.losses)
            yield start, cleared(row, fallback.binds), inner
            yield inner
            if not self._has_found_something(fallback.branches[branch], attempt.rows):
                attempt = attempt._replace(rows=scope.run.new_list())
            elif not attempt.has_failed:
                self._reporter.count_fallback(fallback, branch)
                yield from self._accept(fallback, [attempt], row, scope)
                return
            attempts.append(attempt)
        # No branch has worked, so every failure stands. If there was none, the last branch says why.
        failed = [attempt for attempt in attempts if attempt.has_failed]
        yield from self._accept(fallback, failed or attempts[-1:], row, scope)

    def _accept(self, fallback: Fallback, attempts: list[_Attempt], row: Row, scope: Scope) -> Work:
        """Reports the losses of all these attempts, and sends on the rows of the one that has most."""
        for attempt in attempts:
            for loss in attempt.losses:
                scope.lose(loss)
        rows = max((attempt.rows for attempt in attempts), key=len)
        if rows:
            yield from self._send_onward(fallback, rows, scope)
        elif not any(attempt.losses for attempt in attempts):
            yield from self._follower.found_nothing(fallback, row, scope)

    def _has_found_something(self, branch: Steps, rows: Iterable[Row]) -> bool:
        """Whether a row reached the branch's last page or got a column, and was not just padded with nulls."""
        steps = [step for step in walk_outside_nests(branch) if isinstance(step, Follow | Nest)]
        ends = [step.variable if isinstance(step, Nest) else page_of(step.hop.node.name) for step in steps]
        bound = binds(branch)
        columns, lists = bound & self._dataflow.fields & self._dataflow.sourced, bound & self._dataflow.lists
        for row in rows:
            has_reached_the_end = not ends or row.values.get(ends[-1])
            if has_reached_the_end or any(map(row.sources.get, columns)) or any(map(row.values.get, lists)):
                return True
        return False


def _collect_into(rows: SpillList[Row]) -> Collector:
    def collect(branch: int, row: Row) -> Iterable[Row]:
        rows.add(row)
        return ()

    return collect
