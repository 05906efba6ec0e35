"""The dialect of the 2003 paper, turned into the tags of the language. Every tag keeps its true place."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain

from wndl_scrapy.diagnostics import Diagnostics, choose_from
from wndl_scrapy.language.markup import Tag, parse_markup
from wndl_scrapy.language.source import Source

_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<map[\s>]", re.IGNORECASE | re.DOTALL)
_UNTOUCHED = r"(<!--.*?-->|<!\[CDATA\[.*?]]>)|"
# What is not XML, and text of the same length that is.
_CORRECTIONS = (
    (r"""(?<=['"])&(?=[^\W\d][\w.-]*['"])""", "$"),
    (r"<QueryForm(?=\s*=)", "<QForm ref"),
    (r"""<header(\s(?:[^>'"]|'[^']*'|"[^"]*")*?)(?<!/)>(?!\s*</header)""", r"<heade\2/>"),
)
_SPELLINGS = {"qform": "queryform", "heade": "header"}
_SUBTYPES = ("link", "static", "form", "submit", "image")


def is_2003(source: Source) -> bool:
    return bool(_ROOT.match(source.text))


def parse_2003(source: Source, diagnostics: Diagnostics) -> Tag | None:
    text = source.text
    for pattern, corrected in _CORRECTIONS:
        text = re.sub(
            _UNTOUCHED + pattern,
            lambda match, corrected=corrected: match[1] or match.expand(corrected),  # type: ignore[misc]
            text,
            flags=re.IGNORECASE | re.DOTALL,
        )
    old = parse_markup(replace(source, text=text), diagnostics, allows_bare_ampersand=True)
    return _translate(old, diagnostics) if old else None


def _kind(tag: Tag) -> str:
    return _SPELLINGS.get(tag.name.lower(), tag.name.lower())


def _take_children(tag: Tag, kind: str) -> list[Tag]:
    taken = [child for child in tag.children if _kind(child) == kind]
    tag.children = [child for child in tag.children if _kind(child) != kind]
    return taken


def _key(tag: Tag, name: str) -> str | None:
    return next((key for key in tag.attributes if key.lower() == name), None)


def _get(tag: Tag, name: str) -> str | None:
    return tag.attributes.get(_key(tag, name) or "")


def _pop(tag: Tag, name: str) -> str | None:
    return tag.attributes.pop(_key(tag, name) or "", None)


def _move(tag: Tag, name: str, to: Tag, new_name: str) -> None:
    if key := _key(tag, name):
        to.attribute_places[new_name] = tag.at(key)
        to.attributes[new_name] = tag.attributes.pop(key)


def _translate(old: Tag, diagnostics: Diagnostics) -> Tag:
    root = Tag("WNDL", old.place, children=[old])
    _move(old, "name", root, "Name")
    for header in _take_children(old, "header"):
        _move(header, "inputvaluespath", root, "Inputs")
    entrance = Tag("Entrance", old.place)
    nodes = {_get(node, "name"): node for node in old.children if _kind(node) == "node"}
    edges = _take_edges(old, nodes)
    onward = [(source, _get(edge, "dest")) for edge, source in edges]
    for edge, source in edges:
        _translate_edge(edge, source is not None and _leads_to(_get(edge, "dest"), source, onward))
        if source is not None and source not in nodes:
            remedy = choose_from(source, filter(None, nodes), "add that node")
            diagnostics.add(edge.place, f"src='{source}' names no node", remedy)
        else:
            (entrance if source is None else nodes[source]).children.append(edge)
    for node in nodes.values():
        _translate_node(node, diagnostics)
    old.children.append(entrance)
    return root


def _take_edges(old: Tag, nodes: dict[str | None, Tag]) -> list[tuple[Tag, str | None]]:
    """Each edge with the name of its source node. An edge may stand in the map, an entrance or a node."""
    edges = [(edge, _pop(edge, "src")) for edge in _take_children(old, "edge")]
    for entrance in _take_children(old, "entrance"):
        edges += [(edge, None) for edge in _take_children(entrance, "edge")]
    for name, node in nodes.items():
        edges += [(edge, _pop(edge, "src") or name) for edge in _take_children(node, "edge")]
    return edges


def _leads_to(start: str | None, goal: str, onward: list[tuple[str | None, str | None]]) -> bool:
    reached = {start}
    while new := {dest for source, dest in onward if source in reached} - reached:
        reached |= new
    return goal in reached


def _translate_edge(edge: Tag, is_in_a_loop: bool) -> None:
    if _key(edge, "id"):
        _pop(edge, "name")
    _move(edge, "name", edge, "ID")
    # An edge that is in no loop is followed once, whatever `loops` says.
    _move(edge, "loops", edge if is_in_a_loop else Tag("", edge.place), "Max")
    if (_get(edge, "method") or "").strip().lower() in ("form", "link"):
        _pop(edge, "method")
    for form in _take_children(edge, "queryform"):
        for name in "ref", "value", "name":
            _move(form, name, edge, "URL")
    _add_timeout_and_query(edge)


def _add_timeout_and_query(edge: Tag) -> None:
    timeout = Tag("Timeout", edge.place)
    for name, new_name in ("timeouts", "Wait"), ("timeout", "Wait"), ("retry", "Retry"):
        _move(edge, name, timeout, new_name)
    query = Tag("Query", edge.place, children=_take_children(edge, "queryparam"))
    edge.children += [tag for tag in (timeout, query) if tag.attributes or tag.children]


def _translate_node(node: Tag, diagnostics: Diagnostics) -> None:
    """Each schema there has its own rule; here a node has one Schema, and its rules stand beside it."""
    schemas = _take_children(node, "schema")
    for schema in schemas:
        node.children += _take_children(schema, "extractrule")
    node.children.sort(key=lambda child: child.place)
    attrs: dict[object, Tag] = {}
    for attr in chain.from_iterable(schema.children for schema in schemas):
        subtype = _pop(attr, "subtype")
        if subtype is not None and subtype.strip().lower() not in _SUBTYPES:
            diagnostics.add(
                attr.place, f"subtype='{subtype}' is not valid", choose_from(subtype, _SUBTYPES, "")
            )
        # Two schemas with the same fields are two rules, whose records are appended.
        attrs.setdefault(_get(attr, "name") or attr.place, attr)
    if attrs:
        node.children.append(Tag("Schema", schemas[0].place, children=list(attrs.values())))
