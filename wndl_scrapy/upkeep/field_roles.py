"""What a plan does with each node's fields: which become columns, and which only lead to the next page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Follow, Plan, walk


def column_fields(plan: Plan) -> dict[str, set[str]]:
    """For each node, the fields whose values go into rows."""
    found: dict[str, set[str]] = defaultdict(set)
    for step in _follows(plan):
        found[step.hop.node.name] |= _fields_bound_to(step, plan.column_variables)
    return found


def next_page_fields(plan: Plan) -> dict[str, set[str]]:
    """For each node, the fields that only lead to its next page. The last page rightly lacks them."""
    found: dict[str, set[str]] = defaultdict(set)
    for step in _follows(plan):
        variables: set[str] = set()
        for next_page in step.next_page_loops:
            variables.update(next_page.reads)
        # A cursor that each record has, such as its id, is an ordinary field.
        found[step.hop.node.name] |= _fields_bound_to(step, variables) - _data_of_records(step.hop.node)
    return found


def nodes_binding(plan: Plan, variable: str) -> list[str]:
    """The nodes that have a field whose value goes into the variable."""
    names = [step.hop.node.name for step in _follows(plan) if _fields_bound_to(step, [variable])]
    return list(dict.fromkeys(names))


def _follows(plan: Plan) -> list[Follow]:
    return [step for step in walk(plan.steps) if isinstance(step, Follow)]


def _fields_bound_to(step: Follow, variables: Collection[str]) -> set[str]:
    names = step.hop.node.rule_set.names
    found: set[str] = set()
    for take in step.takes:
        found.update(names[index] for index, variable in take.binds if variable in variables)
    return found


def _data_of_records(node: Node) -> set[str]:
    """The fields within a `<Records>` that are not only for an edge."""
    names: set[str] = set()
    for rule in node.rule_set.rules:
        if rule.records is not None:
            names.update(field.name for field in rule.fields if not field.is_repeated)
    return {name for name in names if not node.fields[name].is_edge}
