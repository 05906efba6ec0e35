"""Trying each node's rule on all the pages of its kind that the visit saw, and writing what they support."""

from __future__ import annotations

from dataclasses import replace

from wndl_scrapy.learn.prove import Proof, RuleSpec, prove
from wndl_scrapy.record.infer.draft import DraftNode, ScriptDraft
from wndl_scrapy.record.infer.listing import unconverted
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page


def prove_nodes(draft: ScriptDraft, route: Route) -> None:
    """Gives the draft's fields their types and `Optional`, its lists their `Empty`, and the script its `Key`."""
    for visited in route.rules:
        if node := draft.nodes.get(visited.number):
            draft.proofs[node.name] = _prove_node(node, visited)
    lists = [visited for visited, rule in route.rules.items() if rule.records and not visited.is_lookup]
    # Below a second list, a record is in several rows. Under several categories it may be too.
    if len(lists) == 1 and lists[0].number in draft.nodes:
        draft.key = draft.proofs[draft.nodes[lists[0].number].name].key


def _prove_node(node: DraftNode, visited: VisitedPage) -> Proof:
    rule = RuleSpec(node.records, tuple(node.fields))
    pages = _pages(visited, node)
    # A search may rightly find nothing. A next page with no record is a doubt.
    searches = {arrival.page for arrival in visited.other_searches}
    empty_pages = [page for page in pages if page in searches and not rule.rows(page)]
    good_pages = [page for page in pages if page not in empty_pages]
    proof = prove(rule, good_pages, empty_pages=empty_pages, converts=not visited.chosen)
    # A value that goes into a request must stay as the site wrote it.
    node.fields = [unconverted(field) if field.name in node.sent else field for field in proof.rule.fields]
    node.empty = node.empty or proof.empty
    return replace(proof, rule=replace(proof.rule, fields=tuple(node.fields)))


def _pages(visited: VisitedPage, node: DraftNode) -> list[Page]:
    if not node.is_rendered:
        return visited.all_pages
    return list(dict.fromkeys(arrival.shown for arrival in visited.all_arrivals if arrival.shown))
