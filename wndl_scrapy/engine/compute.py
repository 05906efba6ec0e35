"""`<Set>`, `<Where>` and `If`, for one row."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.rows import Row, comparable, fill
from wndl_scrapy.extract.rule import Value, plain
from wndl_scrapy.language.evaluation import EvaluationError, evaluate, is_true
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.plan.model import Compute, Filter, Hop


class Derived(NamedTuple):
    """The source of a computed value: the records behind its operands, so that equal records stay apart."""

    value: str
    records: tuple[str, ...]


class Computer:
    """An expression that has no value for a row gives null or false, and fails the run."""

    def __init__(self, report: Report, sourced: frozenset[str]) -> None:
        self._report, self._sourced = report, sourced

    def applies(self, hop: Hop, values: Mapping[str, Any]) -> bool:
        """Whether the Request's If and the Edge's are true."""
        if hop.condition and not self._test(hop.condition, values):
            return False
        if hop.edge.condition is None:
            return True
        return self._test(
            hop.edge.condition, {name: fill(value, values) for name, value in hop.arguments.items()}
        )

    def passes(self, step: Filter, values: Mapping[str, Any]) -> bool:
        return self._test(step.test, _operands(step.names, values))

    def value(self, step: Compute, values: Mapping[str, Any]) -> Value:
        operands = _operands(step.names, values)
        if step.page and values.get(step.page) is None:
            return None
        if not isinstance(step.value, Expression):
            return fill(step.value, operands)
        try:
            return evaluate(step.value, {name: plain(value) for name, value in operands.items()})
        except EvaluationError as error:
            self._report.misreads.add(f"{step.value.place}: {error}")
            return None

    def computed(self, step: Compute, row: Row) -> Row:
        value, sources = self.value(step, row.values), row.sources
        if step.variable in self._sourced:
            behind = [row.sources.get(name) for name in step.names.values()]
            records = {record for source in behind for record in _records(source)}
            is_real = records or value is not None
            source = Derived(repr(comparable(value)), tuple(sorted(records))) if is_real else None
            sources = {**sources, step.variable: source}
        return Row({**row.values, step.variable: value}, sources)

    def _test(self, test: Expression, values: Mapping[str, Any]) -> bool:
        try:
            return is_true(test, {name: plain(values.get(name)) for name in test.names})
        except EvaluationError as error:
            self._report.misreads.add(f"{test.place}: {error}")
            return False


def _operands(names: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values.get(variable) for name, variable in names.items()}


def _records(source: Hashable) -> tuple[str, ...]:
    return source.records if isinstance(source, Derived) else () if source is None else (repr(source),)
