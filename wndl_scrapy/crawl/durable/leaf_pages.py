"""Which of a plan's pages lead to others. The rest, its leaves, only fill in columns."""

from __future__ import annotations

from wndl_scrapy.plan.model import Fallback, Follow, Hop, Plan, hops, page_of, walk


def next_hops(plan: Plan) -> frozenset[Hop]:
    follows = (step for step in walk(plan.steps) if isinstance(step, Follow))
    return frozenset(next_page.hop for step in follows for next_page in step.next_page_loops)


def leaf_hops(plan: Plan) -> frozenset[Hop]:
    """Links to pages that supply columns, and from which no request is made. A login supplies none."""
    reads = frozenset[str]().union(*(hop.reads for hop in hops(plan.steps)))
    columns, leaves = set(plan.columns.values()), set()
    for step in walk(plan.steps):
        if isinstance(step, Follow) and step.hop.is_a_link and not step.next_page_loops:
            bound = {page_of(step.hop.node.name), *(variable for _, variable in step.take.binds)}
            if bound & columns and not bound & reads:
                leaves.add(step.hop)
    return frozenset(leaves)


def nodes_that_hold_rows(plan: Plan) -> set[str]:
    """Without a page of one of these, there is no telling which keys the site has."""
    keys, leaves = {plan.columns[heading] for heading in plan.keys}, leaf_hops(plan)
    return {
        step.hop.node.name
        for step in walk(plan.steps)
        if isinstance(step, Follow)
        and (step.hop not in leaves or any(variable in keys for _, variable in step.take.binds))
    }


def last_fallback_nodes(plan: Plan) -> set[str]:
    """The nodes of each fallback's last branch. Nothing makes up for a page of theirs."""
    names: set[str] = set()
    for step in walk(plan.steps):
        if isinstance(step, Fallback):
            names.update(hop.node.name for hop in hops(step.branches[-1]))
    return names
