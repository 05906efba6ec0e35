"""`<Set>`, `<Where>` and `If`, for one row."""

from __future__ import annotations

from collections.abc import Mapping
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


class Evaluator:
    """An expression that has no value for a row gives null or false, and fails the run."""

    def __init__(self, report: Report, sourced: frozenset[str]) -> None:
        self._report, self._sourced = report, sourced

    def applies(self, hop: Hop, values: Mapping[str, Any], unknown: str | None = None) -> bool:
        """Whether the Request's If and the Edge's are true. In the Edge's, comparisons with `unknown` pass."""
        if hop.condition and not self._test(hop.condition, values):
            return False
        if hop.edge.condition is None:
            return True
        arguments = {name: fill(template, values) for name, template in hop.arguments.items()}
        condition = hop.edge.condition
        return self._test(condition.with_comparisons_passed(unknown) if unknown else condition, arguments)

    def keeps(self, step: Filter, values: Mapping[str, Any]) -> bool:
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
        """The row with the Set's variable bound."""
        value, sources = self.value(step, row.values), row.sources
        if step.variable in self._sourced:
            sources = {**sources, step.variable: _source_of(value, step, row)}
        return Row({**row.values, step.variable: value}, sources)

    def _test(self, test: Expression, values: Mapping[str, Any]) -> bool:
        try:
            return is_true(test, {name: plain(values.get(name)) for name in test.names})
        except EvaluationError as error:
            self._report.misreads.add(f"{test.place}: {error}")
            return False


def _operands(names: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values.get(variable) for name, variable in names.items()}


def _source_of(value: Value, step: Compute, row: Row) -> Derived | None:
    """None if the value is null and no record is behind it, as for a field of a page that was not found."""
    records: set[str] = set()
    for variable in step.names.values():
        source = row.sources.get(variable)
        if isinstance(source, Derived):
            records.update(source.records)
        elif source is not None:
            records.add(repr(source))
    if not records and value is None:
        return None
    return Derived(repr(comparable(value)), tuple(sorted(records)))
