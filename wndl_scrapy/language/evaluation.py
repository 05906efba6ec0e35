"""Evaluating expressions."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Context, Decimal, DecimalException, Inexact, getcontext, localcontext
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
from wndl_scrapy.web.json_text import exact_float


def _divide(left: Decimal, right: Decimal) -> Decimal:
    """Exact if it comes out even."""
    quotient = left / right
    if len(quotient.as_tuple().digits) < _EXACT.prec:
        return quotient
    return Context(max(_QUOTIENT_DIGITS, quotient.adjusted() + _EXACT_PLACES + 4)).plus(quotient)


_ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "div": _divide,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "mod": operator.mod,
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITY = {"=": operator.eq, "!=": operator.ne}
# Enough digits for the product of any two numbers that a float's range allows.
_EXACT = Context(prec=1000)
_QUOTIENT_DIGITS = 28
# A result with more decimal places than this, after a division that did not come out even, is an approximation.
_EXACT_PLACES = 12


class EvaluationError(ValueError):
    """An expression has no value for one row."""


def evaluate(expression: Expression, values: Mapping[str, Plain]) -> Plain:
    """An empty text and NaN are null."""
    with localcontext(_EXACT):
        return _plain(_guarded(expression, values))


def is_true(expression: Expression, values: Mapping[str, Plain]) -> bool:
    with localcontext(_EXACT):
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
        return _plain_number(value) if math.isfinite(value) else None
    return None if value == "" else value


def _plain_number(value: Decimal) -> int | float | None:
    if value == value.to_integral_value():
        return int(value)
    is_approximate = getcontext().flags[Inexact] and value != round(value, _EXACT_PLACES)
    return float(value) if is_approximate else exact_float(str(value.normalize()))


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
    return _ARITHMETIC[name](as_number(left), as_number(right))


def _comparison(name: str, left: Operand, right: Operand) -> bool:
    """As in XPath, a comparison of lists is true if it is true of any pair of their members."""
    if name in _EQUALITY and (isinstance(left, bool) or isinstance(right, bool)):
        return bool(_EQUALITY[name](boolean(left), boolean(right)))
    return any(_compare(name, a, b) for a, b in product(members(left), members(right)))


def _moment(value: Operand) -> datetime | None:
    """An ISO date as a time, which is in UTC if it names no zone."""
    if not (isinstance(value, str) and _ISO_DATE.match(value)):
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _compare_order(compare: Callable[[Any, Any], bool], left: Operand, right: Operand) -> bool:
    first, second = _moment(left), _moment(right)
    if first and second:
        # A date with no time stands for its whole day.
        is_by_day = _ISO_DATE.fullmatch(str(left)) or _ISO_DATE.fullmatch(str(right))
        return compare(first.date(), second.date()) if is_by_day else compare(first, second)
    if (first or second) and "" in (left, right):
        return False
    left, right = as_number(left), as_number(right)
    return not (left.is_nan() or right.is_nan()) and compare(left, right)


def _compare(name: str, left: Operand, right: Operand) -> bool:
    compare: Callable[[Any, Any], bool] = _ORDER.get(name) or _EQUALITY[name]
    if name in _ORDER:
        return _compare_order(compare, left, right)
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return compare(number(left), number(right))
    return compare(left, right)
