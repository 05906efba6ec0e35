"""Walking a script that exists: which of its nodes each page of a visit is, and new nodes for the others."""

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
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.infer import draft
from wndl_scrapy.record.infer.generalise import add_stops
from wndl_scrapy.record.infer.listing import Row
from wndl_scrapy.record.infer.route import Route
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.web.address import resolve, without_fragment
from wndl_scrapy.web.form import Form
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import Link, submit

_DECLARED_ENCODING = re.compile(r"""\A(\s*<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""")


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
    url = script.entrance[0].url
    values = [(script.inputs[name].default if name in script.inputs else None) or "" for name in url.names]
    filled = "".join(
        text + quote(value, safe="") for text, value in zip(url.texts, [*values, ""], strict=True)
    )
    base = script.entrance[0].base
    return resolve(values[0] if url.is_whole else filled, base.written if base and not base.names else None)


def rows_of(node: Node, page: Page) -> list[Row]:
    """What the node's rules give, as the executor reads them."""
    try:
        records = node.passes.read(page, ReadOptions())
    except PageError:
        return []
    return [dict(zip(node.passes.names, map(plain, record.values), strict=True)) for record in records]


def nodes_of(script: Script, arrivals: Sequence[Arrival]) -> dict[Arrival, str]:
    """By the edges that the visit followed, so that a page is known even where its rule no longer fits."""
    found: dict[Arrival, str] = {}
    for arrival in arrivals:
        ways = [(edge, earlier) for earlier in reversed(found) for edge in script.nodes[found[earlier]].edges]
        taken = [
            e.dest for e, earlier in ways if _is_taken(e, script.nodes[found[earlier]], earlier, arrival)
        ]
        taken += (edge.dest for edge in script.entrance if _fits(edge, arrival.request.url))
        fits = {name: _fit(node, arrival.page) for name, node in script.nodes.items()}
        # Of two nodes at one address, such as a form and its results, the one whose rule fits.
        if taken or max(fits.values()) > 0.7:
            found[arrival] = max(taken or fits, key=fits.__getitem__)
    return found


def _fit(node: Node, page: Page) -> float:
    """The share of the node's fields that the page fills. One field alone says little."""
    rows = rows_of(node, page)
    filled = {name for row in rows for name, value in row.items() if not is_blank(value)}
    return len(filled) / max(2, len(node.fields))


def _is_taken(edge: Edge, node: Node, source: Arrival, arrival: Arrival) -> bool:
    url = arrival.request.url
    if not edge.url.is_whole:
        return _fits(edge, url)
    name = edge.url.names[0]
    if name not in node.passes.names:
        return False
    try:
        records = node.passes.read(source.page, ReadOptions(leads=frozenset({name})))
    except PageError:
        return False
    for value in (record.values[node.passes.names.index(name)] for record in records):
        target = value.target if isinstance(value, LinkValue) else None
        if isinstance(target, Link) and without_fragment(resolve(*target) or "") == url:
            return True
        made = submit(target) if isinstance(target, Form) else None
        if made and (made.method, made.url.partition("?")[0]) == (
            arrival.request.method,
            url.partition("?")[0],
        ):
            return True
    return False


def _fits(edge: Edge, url: str) -> bool:
    """Whether the edge's own address could be this one, whatever the query."""
    pattern = "[^/]*".join(map(re.escape, edge.url.texts)).partition(r"\?")[0].rstrip("/")
    address = url.partition("?")[0] if "://" in pattern else urlsplit(url).path
    return not edge.url.is_whole and re.fullmatch(pattern, address.rstrip("/")) is not None


def grafted(
    text: ScriptText, route: Route, known: Mapping[VisitedPage, str], typed: Mapping[str, str]
) -> ScriptText:
    """With nodes for the route's goal, and for the stops between it and one that the script knows."""
    way = list(route.goal.lineage())
    branch = next((stop for stop in way if stop in known), None)
    if branch is None:
        raise InputError(
            "No page of the script led here. Start at one that it knows, and click your way here."
        )
    name = known[branch]
    text = text.inlined(name)
    rule = text.listing(name)
    stub = draft.DraftNode(name, fields=list(rule.fields if rule else ()))
    new = draft.ScriptDraft("", taken=text.names, node_names=set(text.script.nodes))
    route.kept = way[: way.index(branch)][::-1]
    above = {stop: draft.DraftNode("") for stop in way[way.index(branch) + 1 :]}
    add_stops(new, route, {**above, branch: stub}, typed)
    if new.is_stateful and not text.script.is_stateful:
        raise InputError('This list needs Stateful="true" on the script\'s Map. Add it in an editor first.')
    for field in stub.fields[len(rule.fields) if rule else 0 :]:
        text = text.with_field(name, field)
    for field in stub.outside:
        text = text.with_lead(name, field)
    for edge in stub.edges:
        text = text.with_edge(name, edge)
    for node in new.nodes.values():
        text = text.with_node(node.lines())
    for name, default in new.inputs.items():
        text = text.declaring(name, default)
    return text
