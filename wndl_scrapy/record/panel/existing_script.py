"""Browsing with an existing script: which of its nodes each page belongs to, and new nodes for the others."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.errors import InputError, PageError, ScriptError
from wndl_scrapy.extract.rule import LinkValue, ReadOptions, is_blank, plain
from wndl_scrapy.language.dialect_2003 import is_2003
from wndl_scrapy.language.model import Edge, Node, Script
from wndl_scrapy.language.source import open_source
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.capture.triggers import has_same_endpoint
from wndl_scrapy.record.infer.draft import DraftNode, ScriptDraft
from wndl_scrapy.record.infer.nodes import add_nodes
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest, Link, submit

_DECLARED_ENCODING = re.compile(r"""\A(\s*<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""")
# A page that no edge led to still belongs to a node if it fills more than this share of the node's fields.
_GOOD_FIT = 0.7


def open_script(path: Path) -> ScriptText:
    """Raises ScriptError and InputError."""
    diagnostics = Diagnostics()
    source = open_source(path, diagnostics)
    if source is None:
        raise ScriptError(diagnostics.problems)
    if is_2003(source):
        raise InputError(f"{path}: the recorder cannot change a script in the 2003 dialect; record a new one")
    # It will be saved as UTF-8.
    text = _DECLARED_ENCODING.sub(r"\1UTF-8", source.text).replace("\r\n", "\n")
    opened = ScriptText(replace(source, text=text))
    _ = opened.script
    return opened


def start_of(script: Script) -> str | None:
    """The first entrance's address, with its inputs' defaults."""
    url, base = script.entrance[0].url, script.entrance[0].base
    defaults = {name: each.default or "" for name, each in script.inputs.items()}
    if url.is_whole:
        address = defaults.get(url.names[0], "")
    else:
        address = url.texts[0]
        for name, text in zip(url.names, url.texts[1:], strict=True):
            address += quote(defaults.get(name, ""), safe="") + text
    return resolve(address, base.written if base and not base.names else None)


def rows_of(node: Node, page: Page) -> list[Row]:
    """What the node's rules give, as the executor reads them."""
    try:
        records = node.rule_set.read(page, ReadOptions())
    except PageError:
        return []
    return [dict(zip(node.rule_set.names, map(plain, record.values), strict=True)) for record in records]


def nodes_of(script: Script, arrivals: Sequence[Arrival]) -> dict[Arrival, str]:
    """Each arrival's node. It is found by the edges, so that a page is known even if its rule no longer fits."""
    found: dict[Arrival, str] = {}
    for arrival in arrivals:
        reached = _destinations(script, found, arrival)
        fits = {name: _fit(node, arrival.page) for name, node in script.nodes.items()}
        # Of two nodes at one address, such as a form and its results, the one whose rule fits best is taken.
        if reached or max(fits.values()) > _GOOD_FIT:
            found[arrival] = max(reached or fits, key=fits.__getitem__)
    return found


def _destinations(script: Script, known: Mapping[Arrival, str], arrival: Arrival) -> list[str]:
    """The destination of each edge that could have made the arrival's request, from the latest page back."""
    reached = []
    for source, name in reversed(list(known.items())):
        node = script.nodes[name]
        reached += [edge.dest for edge in node.edges if _could_make(edge, node, source.page, arrival.request)]
    return reached + [edge.dest for edge in script.entrance if _could_have_address(edge, arrival.request.url)]


def _fit(node: Node, page: Page) -> float:
    """The share of the node's fields that the page fills. One field alone says little."""
    rows = rows_of(node, page)
    filled = {name for row in rows for name, value in row.items() if not is_blank(value)}
    return len(filled) / max(2, len(node.fields))


def _could_make(edge: Edge, node: Node, page: Page, request: HttpRequest) -> bool:
    if not edge.url.is_whole:
        return _could_have_address(edge, request.url)
    name, rules = edge.url.names[0], node.rule_set
    if name not in rules.names:
        return False
    try:
        records = rules.read(page, ReadOptions(link_fields=frozenset({name})))
    except PageError:
        return False
    return any(_leads_to(record.values[rules.names.index(name)], request) for record in records)


def _leads_to(value: object, request: HttpRequest) -> bool:
    target = value.target if isinstance(value, LinkValue) else None
    if isinstance(target, Link):
        return without_fragment(resolve(*target) or "") == request.url
    submitted = submit(target) if isinstance(target, Form) else None
    return submitted is not None and has_same_endpoint(submitted, request)


def _could_have_address(edge: Edge, url: str) -> bool:
    """Whether the edge's own address could be this one, whatever the query."""
    pattern = "[^/]*".join(map(re.escape, edge.url.texts)).partition(r"\?")[0].rstrip("/")
    address = url.partition("?")[0] if "://" in pattern else urlsplit(url).path
    return not edge.url.is_whole and re.fullmatch(pattern, address.rstrip("/")) is not None


def with_new_nodes(
    text: ScriptText, route: Route, known: Mapping[VisitedPage, str], typed: Mapping[str, str]
) -> ScriptText:
    """The script with nodes for the route's target, and for the pages between it and one that the script knows."""
    path = list(route.target.lineage())
    branch = next((index for index, visited in enumerate(path) if visited in known), None)
    if branch is None:
        raise InputError(
            "No page of the script led here. Start at one that it knows, and click your way here."
        )
    name = known[path[branch]]
    text = text.inlined(name)
    rule = text.listing(name)
    old_fields = rule.fields if rule else ()
    # The new nodes are drafted below a copy of the known one, and what that copy gains is then added to the text.
    parent = DraftNode(name, fields=list(old_fields))
    above = {visited: DraftNode("") for visited in path[branch + 1 :]}
    draft = ScriptDraft("", taken=text.names, node_names=set(text.script.nodes))
    route.kept = path[:branch][::-1]
    add_nodes(draft, route, {**above, path[branch]: parent}, typed)
    if draft.is_stateful and not text.script.is_stateful:
        raise InputError('This list needs Stateful="true" on the script\'s Map. Add it in an editor first.')
    parent.fields = parent.fields[len(old_fields) :]
    return _with_additions(text, parent, draft)


def _with_additions(text: ScriptText, parent: DraftNode, draft: ScriptDraft) -> ScriptText:
    for field in parent.fields:
        text = text.with_field(parent.name, field)
    for field in parent.outside:
        text = text.with_page_field(parent.name, field)
    for edge in parent.edges:
        text = text.with_edge(parent.name, edge)
    for node in draft.nodes.values():
        text = text.with_node(node.lines())
    for name, default in draft.inputs.items():
        text = text.declaring(name, default)
    return text
