"""The type of each of a plan's columns, worked out from the script alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal

from wndl_scrapy.extract.column_type import (
    ANY,
    BOOLEAN,
    DATE,
    NUMBER,
    TEXT,
    ColumnType,
    common_type,
    list_of,
    object_of,
)
from wndl_scrapy.extract.conversion import AsDate, AsNumber
from wndl_scrapy.extract.rule import Rule
from wndl_scrapy.extract.selector import XPath, root_of
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.extract.sources import JsonPath
from wndl_scrapy.language.expression import Call, Expression, Name, Term
from wndl_scrapy.plan.model import Compute, Follow, Nest, Plan, walk
from wndl_scrapy.web.page import Page

# Every other function gives text.
_RESULT_TYPES = {
    **dict.fromkeys(("+", "-", "*", "div", "mod", "number", "count", "sum", "string-length"), NUMBER),
    **dict.fromkeys(("floor", "ceiling", "round", "abs"), NUMBER),
    **dict.fromkeys(("and", "or", "=", "!=", "<", "<=", ">", ">=", "boolean", "not"), BOOLEAN),
    **dict.fromkeys(("true", "false", "contains", "starts-with", "ends-with"), BOOLEAN),
}


def column_types(plan: Plan) -> dict[str, ColumnType]:
    """By heading, in order."""
    extracted, computed = (
        defaultdict[str, list[ColumnType]](list),
        defaultdict[str, list[Compute | Nest]](list),
    )
    for step in walk(plan.steps):
        if isinstance(step, Compute | Nest):
            computed[step.variable].append(step)
        elif isinstance(step, Follow):
            for index, variable in step.all_binds:
                extracted[variable] += _extracted_types(plan, step, index)

    def type_of(variable: str, path: frozenset[Compute | Nest]) -> ColumnType:
        # A Set in a loop may read the variable that it binds.
        steps = [step for step in computed[variable] if step not in path]
        types = [_computed_type(step, lambda operand: type_of(operand, path.union(steps))) for step in steps]
        return common_type(extracted[variable] + types)

    return {heading: type_of(variable, frozenset()) for heading, variable in plan.columns.items()}


def _extracted_types(plan: Plan, step: Follow, index: int) -> list[ColumnType]:
    """Several of a node's rules may declare the field."""
    node = step.hop.node
    name = node.rule_set.names[index]
    is_link = name in plan.read_options[node.name].link_fields
    rules = (rule for rule in node.rule_set.rules if any(field.name == name for field in rule.fields))
    return [_type_in_rule(rule, name, is_link) for rule in rules]


def _type_in_rule(rule: Rule, name: str, is_link: bool) -> ColumnType:
    field = next((field for field in rule.selected if field.declared.name == name), None)
    if field is None:
        return TEXT
    # An address is not converted.
    return _selected_type(field) if is_link and not field.declared.is_many else _field_type(field)


def _field_type(field: Field) -> ColumnType:
    if field.members:
        return list_of(object_of({member.declared.name: _field_type(member) for member in field.members}))
    if isinstance(field.conversion, AsNumber | AsDate):
        value = NUMBER if isinstance(field.conversion, AsNumber) else DATE
    else:
        value = _selected_type(field)
    return list_of(value) if field.declared.is_many else value


def _selected_type(field: Field) -> ColumnType:
    if field.regex or field.declared.is_file:
        return TEXT
    if isinstance(field.selector, XPath):
        # An XPath's result has one type whatever the page, so any page shows whether it counts or tests.
        page = Page("http://localhost/", b"<p>", "text/html; charset=utf-8")
        result = field.selector.first(root_of(page), page)
        return BOOLEAN if isinstance(result, bool) else NUMBER if isinstance(result, float) else TEXT
    return ANY if isinstance(field.selector, JsonPath) else TEXT


def _computed_type(step: Compute | Nest, type_of: Callable[[str], ColumnType]) -> ColumnType:
    if isinstance(step, Nest):
        return list_of(object_of({heading: type_of(variable) for heading, variable in step.members.items()}))
    if not isinstance(step.value, Expression):
        return type_of(step.names[step.value.names[0]]) if step.value.is_whole else TEXT
    term: Term = step.value.term
    if isinstance(term, Name):
        # An expression turns an object into its JSON text.
        operand = type_of(step.names[term.name])
        return list_of(TEXT) if operand.element and operand.element.members else operand
    if isinstance(term, Call):
        return _RESULT_TYPES.get(term.function, TEXT)
    return NUMBER if isinstance(term, Decimal) else TEXT
