"""One row at a Nest: it goes on with its whole list, or it is held back."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from wndl_scrapy import limits
from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.follow import SendOnward
from wndl_scrapy.engine.nesting import POSITION, Nested, NestedList, Position, stuck_nodes_of
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.rows import Row, cleared, row_key
from wndl_scrapy.engine.scope import InputRun, Loss, Scope, Work
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Nest, Plan, shown


class Nester:
    def __init__(
        self,
        plan: Plan,
        dataflow: Dataflow,
        reporter: Reporter,
        evaluator: Evaluator,
        send_onward: SendOnward,
    ) -> None:
        self._dataflow, self._reporter, self._evaluator = dataflow, reporter, evaluator
        self._send_onward = send_onward
        self._is_traced = any(options.with_locations for options in plan.read_options.values())

    def nest(self, step: Nest, row: Row, scope: Scope) -> Work:
        if step.page and row.values.get(step.page) is None:
            yield from self._finish(step, row, None, None, scope)
            return
        nested = NestedList(step, self._dataflow.extracted, scope.run.new_list(), self._is_traced)
        identity = self._dataflow.identity_of_objects[step]

        def collect(branch: int, result: Row) -> Iterable[Row]:
            nested.add(result, row_key("", identity, result))
            return ()

        losses: list[Loss] = []
        inner = scope.inner(collect, losses, nested)
        first = cleared(row, frozenset(step.members.values()))
        first.values[POSITION] = Position()
        yield self._dataflow.starts[step][0], first, inner
        yield inner
        if nested.is_too_large:
            what = (
                f"the column {shown(step.variable)} of one row has more than {limits.NEST_OBJECTS:,} objects"
            )
            inner.lose(self._reporter.broken_list(f"{what}; take them as rows, without Nest"))
        self._pass_on(losses, step, row, scope)
        if not inner.has_failed:
            yield from self._finish(step, row, *nested.finish(), scope)

    def _finish(self, step: Nest, row: Row, objects: Plain, source: Nested | None, scope: Scope) -> Work:
        if not objects and self._is_required(step, row):
            scope.lose(self._reporter.drop(f"the column {shown(step.variable)} is required, and is empty"))
        else:
            result = Row({**row.values, step.variable: objects}, {**row.sources, step.variable: source})
            yield from self._send_onward(step, [result], scope)

    def _is_required(self, step: Nest, row: Row) -> bool:
        """An edge whose If is false is not required."""
        applying = (self._evaluator.applies(hop, row.values) for hop in step.entries)
        return step.is_required and (not step.entries or any(applying))

    def _pass_on(self, losses: list[Loss], step: Nest, row: Row, scope: Scope) -> None:
        """A failed request holds back the parent, once, however many rows inside waited for it."""
        failed: set[int] = set()
        for loss in losses:
            if loss.failure is None:
                scope.lose(loss)
            elif id(loss.failure) not in failed:
                failed.add(id(loss.failure))
                scope.lose(self._reporter.failure(loss.failure, row)._replace(failure=loss.failure))
        if not (failed or scope.nested) and any(loss.is_failure for loss in losses):
            scope.lose(self._reporter.drop(f"held back, as the column {shown(step.variable)} is not whole"))


class UnprovedRows:
    """Finished rows with a nested list that never left its first page, though that page said that there is more.

    Such a list is whole if its node turns a page anywhere in the run, so the rows wait until that is known.
    """

    def __init__(self, reporter: Reporter, emit: Callable[[Row], None]) -> None:
        self._reporter, self._emit = reporter, emit

    def emit_or_keep(self, row: Row, run: InputRun) -> None:
        if _is_proved(row, self._reporter.report):
            self._emit(row)
        else:
            run.unproved.add(row)

    def settle(self, run: InputRun) -> Work:
        """For when no page is left to read."""
        for row in run.unproved:
            if _is_proved(row, self._reporter.report):
                self._emit(row)
                # Waiting for no task lets the row go out before the next is read.
                yield Scope(run)
            else:
                self._reporter.drop(
                    "held back, as a nested list never got past its first page"
                ).add_to_report()


def _is_proved(row: Row, report: Report) -> bool:
    nodes = (report.nodes[name] for name in stuck_nodes_of(row))
    return all(node.has_turned_a_page or node.is_excused for node in nodes)
