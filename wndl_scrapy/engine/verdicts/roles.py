"""What the checks need to know of a plan: the part that each of a node's fields plays."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from wndl_scrapy.engine.fetch import Extracted
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Follow, Plan, follows, hops


@dataclass
class NodeRoles:
    """Fields go by their index in a record."""

    node: Node
    # The fields that supply columns from the page's content.
    columns: set[int] = field(default_factory=set)
    # The fields that requests for next pages are made of, and those of them that serve for nothing else.
    paging: set[int] = field(default_factory=set)
    only_paging: set[int] = field(default_factory=set)
    has_next_pages: bool = False

    @cached_property
    def content(self) -> list[int]:
        """The fields that show that a page has something, unlike its address or its next link."""
        fields = enumerate(self.node.rule_set.fields)
        return [n for n, each in fields if not (each.is_response_metadata or n in self.only_paging)]

    @cached_property
    def listed(self) -> list[int]:
        """Those of them that each record of a list has its own value for."""
        rule_set = self.node.rule_set
        lists = (rule for rule in rule_set.rules if rule.is_list)
        names = {each.name for rule in lists for each in rule.fields if not each.is_repeated}
        return [n for n in self.content if rule_set.names[n] in names]

    def has_record(self, page: Extracted, is_next_page: bool) -> bool:
        """A next page is asked for its list, so a heading alone does not count there."""
        fields = (is_next_page and self.listed) or self.content
        if not fields:
            return bool(page.records)
        return any(record.findings[n] is not None for record in page.records for n in fields)


def node_roles(plan: Plan, dataflow: Dataflow) -> dict[str, NodeRoles]:
    roles = {hop.node.name: NodeRoles(hop.node) for hop in hops(plan.steps)}
    for step in follows(plan.steps):
        _add_step(roles[step.hop.node.name], step, dataflow)
    return roles


def _add_step(roles: NodeRoles, step: Follow, dataflow: Dataflow) -> None:
    paging = frozenset[str]().union(*(loop.reads for loop in step.next_page_loops))
    roles.has_next_pages |= bool(step.next_page_loops)
    for n, variable in step.all_binds:
        if variable in dataflow.sourced and not roles.node.rule_set.fields[n].is_response_metadata:
            roles.columns.add(n)
        if variable in paging:
            roles.paging.add(n)
        if variable in dataflow.next_links:
            roles.only_paging.add(n)
