"""Evaluating expressions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal, DecimalException
from itertools import product
from typing import Any

from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.language.expression import Call, Expression, Name, Term
from wndl_scrapy.language.functions import (
    FUNCTIONS,
    NAN,
    NotANumberError,
    Operand,
    as_number,
    boolean,
    members,
    number,
    operand,
)

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "div": operator.truediv,
    "mod": operator.mod,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITY = {"=": operator.eq, "!=": operator.ne}


class EvaluationError(ValueError):
    """An expression has no value for one row."""


def evaluate(expression: Expression, values: Mapping[str, Plain]) -> Plain:
    """An empty text and NaN are null."""
    return _plain(_guarded(expression, values))


def is_true(expression: Expression, values: Mapping[str, Plain]) -> bool:
    return boolean(_guarded(expression, values))


def _guarded(expression: Expression, values: Mapping[str, Plain]) -> Operand:
    try:
        return _value(expression.term, values)
    except NotANumberError as error:
        raise EvaluationError(str(error)) from None
    except DecimalException:
        raise EvaluationError("a number is out of range") from None


def _plain(value: Operand) -> Plain:
    if isinstance(value, list):
        return [_plain(member) for member in value] or None
    if isinstance(value, Decimal):
        if not math.isfinite(value):
            return None
        return int(value) if value == value.to_integral_value() else float(value)
    return None if value == "" else value


def _value(term: Term, values: Mapping[str, Plain]) -> Operand:
    if isinstance(term, Name):
        return operand(values.get(term.name))
    if not isinstance(term, Call):
        return term
    name, arguments = term.function, (_value(argument, values) for argument in term.arguments)
    if name in ("and", "or"):
        return (all if name == "and" else any)(map(boolean, arguments))
    if name in FUNCTIONS:
        return FUNCTIONS[name](*arguments)
    left, right = arguments
    return _arithmetic(name, left, right) if name in _ARITHMETIC else _comparison(name, left, right)


def _arithmetic(name: str, left: Operand, right: Operand) -> Decimal:
    if name in ("div", "mod") and not as_number(right):
        return NAN
    result: Decimal = _ARITHMETIC[name](as_number(left), as_number(right))
    return result


def _comparison(name: str, left: Operand, right: Operand) -> bool:
    """As in XPath, a comparison of lists is true if it is true of any pair of their members."""
    if name in _EQUALITY and (isinstance(left, bool) or isinstance(right, bool)):
        return bool(_EQUALITY[name](boolean(left), boolean(right)))
    return any(_compare(name, a, b) for a, b in product(members(left), members(right)))


def _compare(name: str, left: Operand, right: Operand) -> bool:
    compare: Callable[[Any, Any], bool] = _ORDER.get(name) or _EQUALITY[name]
    if name in _ORDER:
        left, right = as_number(left), as_number(right)
        return not (left.is_nan() or right.is_nan()) and compare(left, right)
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return compare(number(left), number(right))
    return compare(left, right)
