"""Noticing a selector that has gone dead: its field matches nothing in a whole run."""

from __future__ import annotations

from collections import Counter, defaultdict

from wndl_scrapy.engine.fetch import Extracted, Fetch, Outcome
from wndl_scrapy.engine.host import Observer
from wndl_scrapy.engine.report import FEWEST_TELLING_RECORDS, Report
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Compute, Follow, Plan, follows, hops_in_fallbacks, page_of, walk


class FieldWatch(Observer):
    def __init__(self, plan: Plan, dataflow: Dataflow) -> None:
        needed = _needed_variables(plan, dataflow)
        self._nodes: dict[str, Node] = {}
        # For each node, the fields that give a column, or lead to a node that has columns.
        self._needed = defaultdict[str, set[str]](set)
        for step in follows(plan.steps):
            node = self._nodes[step.hop.node.name] = step.hop.node
            names = node.rule_set.names
            self._needed[node.name].update(names[n] for n, variable in step.all_binds if variable in needed)
        # For each node, the records in which each field has been looked for in vain, and the fields that matched.
        self._misses = defaultdict[str, Counter[str]](Counter)
        self._matched = defaultdict[str, set[str]](set)
        self._sound_nodes = {name for name, fields in self._needed.items() if not fields}

    def is_watching(self, node: str) -> bool:
        return node not in self._sound_nodes

    def on_outcome(self, fetch: Fetch, outcome: Outcome) -> None:
        name = fetch.hop.node.name
        if not (isinstance(outcome, Extracted) and outcome.coverage):
            return
        misses, matched = self._misses[name], self._matched[name]
        for field in outcome.coverage:
            if field.has_match:
                matched.add(field.name)
                del misses[field.name]
            elif field.name.partition(".")[0] in self._needed[name] and field.name not in matched:
                misses[field.name] += 0 if fetch.reading else field.records
        if not misses:
            self._sound_nodes.add(name)

    def on_finish(self, report: Report) -> None:
        for name, misses in self._misses.items():
            dead = {field: records for field, records in misses.items() if records >= FEWEST_TELLING_RECORDS}
            if dead and report.nodes[name].pages_with_records:
                report.nodes[name].dead_fields = dead


def _needed_variables(plan: Plan, dataflow: Dataflow) -> set[str]:
    """Those that give a column, and those without which no page that gives one is asked for."""
    steps = list(walk(plan.steps))
    # The way before an Else may rightly never be there.
    spare = hops_in_fallbacks(plan.steps)
    needed = set(dataflow.sourced)
    while True:
        before = len(needed)
        for step in steps:
            if isinstance(step, Compute) and step.variable in needed:
                needed.update(step.names.values())
            elif isinstance(step, Follow) and step.hop not in spare and needed & step.binds:
                needed |= _requested_by(step)
        if len(needed) == before:
            return needed


def _requested_by(step: Follow) -> set[str]:
    """The variables that a request is made of. Those that only its If reads may rightly be null."""
    hop = step.first_hop
    names = {name for template in hop.edge.templates for name in template.names}
    variables = {variable for name in names for variable in hop.arguments[name].names}
    return variables | {page_of(hop.edge.source)} if hop.edge.source else variables
