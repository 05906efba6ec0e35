"""Adding to a finished plan the requests that no node is written for: those for sitemaps and for files.

Each gets a hop to a node that has no rule. So it is shared, retried, resumed and reported as a page is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from wndl_scrapy.diagnostics import Place
from wndl_scrapy.extract.rule import Declared
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.heuristics.credentials import is_credential_name
from wndl_scrapy.language.model import LASTMOD, Edge, Node
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.model import (
    ADDRESS,
    ENTRY_DATE,
    Block,
    Compute,
    Download,
    Filter,
    Follow,
    Hop,
    HopKind,
    Nest,
    SitemapHops,
    Step,
    Steps,
)

_FILES_NODE = "linked files"


def says_who_asks(header: str) -> bool:
    """Such a header goes with a page's files too. The others are about one edge's request."""
    return header.lower() in ("authorization", "cookie", "user-agent") or is_credential_name(header)


class LinkedRequests:
    def __init__(self, new_number: Callable[[Place], int]) -> None:
        self._new_number = new_number
        self._files_step: int | None = None
        # For the hop of each edge that has a Sitemap, the one that now stands for it.
        self._first_hops: dict[Hop, Hop] = {}

    def added_to(self, steps: Steps) -> Steps:
        """A Download comes after the Sets and Wheres that do not need it, so a dropped row costs no file."""
        result: list[Step] = []
        due: Download | None = None
        for step in steps:
            if due and not _can_come_before(step, due):
                result.append(due)
                due = None
            result.append(self._rewritten(step))
            if isinstance(step, Follow):
                due = self._download(step)
        return (*result, due) if due else tuple(result)

    def _rewritten(self, step: Step) -> Step:
        if isinstance(step, Follow) and step.hop.edge.sitemap:
            return self._through_sitemaps(step)
        if isinstance(step, Block):
            step = replace(step, branches=tuple(map(self.added_to, step.branches)))  # type: ignore[arg-type]
        if isinstance(step, Nest):
            return replace(step, entries=tuple(self._first_hops.get(hop, hop) for hop in step.entries))
        return step

    def _through_sitemaps(self, step: Follow) -> Follow:
        hop, edge = step.hop, step.hop.edge
        node = _node_without_rules(f"sitemaps of {edge.dest}", edge.place)
        is_about_entries = bool(edge.condition and LASTMOD in edge.condition.names)
        first = self._first_hops[hop] = replace(
            hop,
            step=self._new_number(edge.place),
            edge=replace(
                edge, dest=node.name, render=None, condition=None if is_about_entries else edge.condition
            ),
            node=node,
            kind=HopKind.SITEMAP,
        )
        part = _to_address(first, first.edge, kind=HopKind.SITEMAP_PART)
        page = _to_address(hop, replace(edge, sitemap=None), before=first)
        if is_about_entries:
            arguments = {
                **hop.arguments,
                **page.arguments,
                LASTMOD: Template.reference(ENTRY_DATE, edge.place),
            }
            page = replace(page, edge=replace(page.edge, condition=edge.condition), arguments=arguments)
        return replace(step, hop=page, sitemap=SitemapHops(first, part, replace(part, kind=HopKind.ROBOTS)))

    def _download(self, step: Follow) -> Download | None:
        node, edge = step.hop.node, step.hop.edge
        bound = {name: node.rule_set.fields[n] for n, name in step.all_binds}
        fields: Mapping[str, Declared] = {name: field for name, field in bound.items() if field.has_files}
        if not fields:
            return None
        place = next(iter(fields.values())).place
        # With one number for all, a file that several fields link to is fetched once.
        self._files_step = self._files_step or self._new_number(place)
        headers = tuple(header for header in edge.headers if says_who_asks(header.name))
        link = Edge(place, None, node.name, _FILES_NODE, edge.url, headers=headers, retry=edge.retry)
        target = _node_without_rules(_FILES_NODE, place)
        hop = _to_address(
            step.hop, link, step=self._files_step, node=target, before=step.hop, kind=HopKind.FILE
        )
        return Download(hop, fields)


def _can_come_before(step: Step, download: Download) -> bool:
    if not isinstance(step, Compute | Filter):
        return False
    is_rebinding = isinstance(step, Compute) and step.variable in download.hop.reads.union(download.fields)
    return download.fields.keys().isdisjoint(step.names.values()) and not is_rebinding


def _node_without_rules(name: str, place: Place) -> Node:
    return Node(name, place, RuleSet(()), {}, {}, ())


def _to_address(hop: Hop, edge: Edge, **changes: object) -> Hop:
    """A hop that gets the row's ADDRESS, with the edge's headers and manner."""
    url = Template.reference(ADDRESS, edge.place)
    edge = replace(edge, url=url, base=None, method=None, query=(), button=None, body=None, condition=None)
    arguments = {name: hop.arguments[name] for name in edge.names if name != ADDRESS} | {ADDRESS: url}
    from_pages = hop.from_pages.intersection(arguments) | {ADDRESS}
    moved = replace(hop, edge=edge, arguments=arguments, from_pages=from_pages, before=hop, condition=None)
    return replace(moved, **changes)  # type: ignore[arg-type]
