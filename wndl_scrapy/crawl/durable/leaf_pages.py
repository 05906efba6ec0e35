"""Which of a plan's pages lead to others. The rest, its leaves, only fill in columns."""

from __future__ import annotations

from collections.abc import Iterable

from wndl_scrapy.plan.model import Follow, Hop, HopKind, Plan, hops, page_of, walk


def next_hops(plan: Plan) -> frozenset[Hop]:
    follows = (step for step in walk(plan.steps) if isinstance(step, Follow))
    return frozenset(next_page.hop for step in follows for next_page in step.next_page_loops)


def leaf_hops(plan: Plan) -> frozenset[Hop]:
    """Files, and links to pages that supply columns and from which no request is made. A login supplies none."""
    files = {hop for hop in hops(plan.steps) if hop.kind is HopKind.FILE}
    return _leading_to_none_of(hops(plan.steps), plan) | files


def last_page_hops(plan: Plan) -> frozenset[Hop]:
    """Links to pages that supply columns, and that lead to no other page, though perhaps to files."""
    return _leading_to_none_of((hop for hop in hops(plan.steps) if hop.kind is not HopKind.FILE), plan)


def _leading_to_none_of(later: Iterable[Hop], plan: Plan) -> frozenset[Hop]:
    reads = frozenset[str]().union(*(hop.reads for hop in later))
    columns, leaves = plan.column_variables, set()
    for step in walk(plan.steps):
        if isinstance(step, Follow) and step.hop.is_a_link and not step.next_page_loops:
            bound = {page_of(step.hop.node.name), *(variable for _, variable in step.take.binds)}
            if bound & columns and not bound & reads:
                leaves.add(step.hop)
    return frozenset(leaves)
