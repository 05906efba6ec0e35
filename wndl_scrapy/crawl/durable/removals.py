"""Whether a run saw enough of its site to say that a row has gone."""

from __future__ import annotations

from wndl_scrapy.crawl.durable.leaf_pages import last_page_hops
from wndl_scrapy.engine.linked_reports import SitemapReport
from wndl_scrapy.engine.report import Report
from wndl_scrapy.plan.model import Fallback, Follow, Plan, hops, walk


def why_rows_may_be_hidden(plan: Plan, report: Report) -> str | None:
    """Why a row that the run did not find may still be on the site."""
    if report.status:
        return "the run is not complete"
    if report.is_in_doubt:
        return "the run is in doubt"
    if report.has_reached_max:
        return "a Max was reached"
    return _why_pages_may_hide_rows(plan, report)


def _why_pages_may_hide_rows(plan: Plan, report: Report) -> str | None:
    holding, last = _nodes_that_hold_rows(plan), _last_fallback_nodes(plan)
    for name, node in report.nodes.items():
        if node.failures:
            return f"a page of node {name} failed, and its fallback may have fewer rows"
        if node.is_excused and name not in last:
            continue
        if isinstance(node, SitemapReport) and (reason := node.why_rows_may_be_hidden()):
            return reason
        if node.dead_links.count and name in holding:
            return f"a dead link to node {name} may hide rows"
        if node.unmatched_pages.count:
            return f"a page of node {name} had no record, and no <Empty> says that is right"
    return None


def _nodes_that_hold_rows(plan: Plan) -> set[str]:
    """Without a page of one of these, there is no telling which keys the site has."""
    keys, leaves = {plan.columns[heading] for heading in plan.keys}, last_page_hops(plan)
    return {
        step.hop.node.name
        for step in walk(plan.steps)
        if isinstance(step, Follow)
        and (step.hop not in leaves or any(variable in keys for _, variable in step.take.binds))
    }


def _last_fallback_nodes(plan: Plan) -> set[str]:
    """The nodes of each fallback's last branch. Nothing makes up for a page of theirs."""
    names: set[str] = set()
    for step in walk(plan.steps):
        if isinstance(step, Fallback):
            names.update(hop.node.name for hop in hops(step.branches[-1]))
    return names
