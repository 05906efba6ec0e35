"""Reading a script's nodes and edges."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from wndl_scrapy.diagnostics import Diagnostics, choose_from
from wndl_scrapy.extract.passes import Passes
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Edge, Node, QueryParam
from wndl_scrapy.language.naming import by_name, template
from wndl_scrapy.language.read_render import read_render
from wndl_scrapy.language.read_rule import read_rule
from wndl_scrapy.language.source import Source
from wndl_scrapy.web.charset import known_charset


def read_map(root: Tag, source: Source, diagnostics: Diagnostics) -> tuple[tuple[Edge, ...], dict[str, Node]]:
    """The entrance's edges, and the nodes."""
    tags = by_name(root.all("Map", "Node"), diagnostics)
    entrance = root.all("Map", "Entrance", "Edge")
    by_name([*entrance, *root.all("Map", "Node", "Edge")], diagnostics, "ID")
    nodes = {name: _read_node(tag, name, tags, source, diagnostics) for name, tag in tags.items()}
    return tuple(_read_edge(tag, None, tags, diagnostics) for tag in entrance), nodes


def _read_node(tag: Tag, name: str, nodes: Collection[str], source: Source, diagnostics: Diagnostics) -> Node:
    rules = [read_rule(rule, source, diagnostics) for rule in tag.all("ExtractRule")]
    passes = Passes(tuple(filter(None, rules)))
    has_broken_rule = len(passes.rules) < len(rules)
    declared = _declared(passes, diagnostics)
    fields, tag_filters = {}, {}
    for field, attr in by_name(tag.all("Schema", "Attr"), diagnostics).items():
        if field not in declared and not has_broken_rule:
            remedy = choose_from(field, declared, "add an <ExtractRule> with that field")
            diagnostics.add(attr.place, f"no rule of node {name} gives the field {field}", remedy)
        fields[field] = declared.get(field, Declared(field, attr.place))
        if attr.get("Type") == "Edge":
            fields[field] = replace(fields[field], is_edge=True)
        if tag_filter := attr.get("TagFilter"):
            tag_filters[field] = TagFilter(tag_filter)
    fields |= {field: found for field, found in declared.items() if field not in fields}
    edges = tuple(_read_edge(edge, name, nodes, diagnostics) for edge in tag.all("Edge"))
    return Node(
        name, tag.place, passes, fields, tag_filters, edges, _charset(tag, diagnostics), has_broken_rule
    )


def _declared(passes: Passes, diagnostics: Diagnostics) -> dict[str, Declared]:
    declared: dict[str, Declared] = {}
    for group in passes.groups:
        for field in group[0].fields:
            if (first := declared.setdefault(field.name, field)) is not field:
                diagnostics.add(
                    field.place,
                    f"the field {field.name} is also in the rule at {first.place}, whose other fields differ",
                    "give both rules the same fields to append them, or rename this one to join them",
                )
    return declared


def _read_edge(tag: Tag, source: str | None, nodes: Collection[str], diagnostics: Diagnostics) -> Edge:
    dest = tag.get("Dest")
    if dest is not None and dest not in nodes:
        remedy = choose_from(dest, nodes, "add that node")
        diagnostics.add(tag.at("Dest"), f'Dest="{dest}" names no node', remedy)
    if (url := tag.get("URL")) is not None and not url.strip():
        diagnostics.add(tag.at("URL"), "URL is empty", "write an address, or $name for a field")
    timeout = tag.first("Timeout")
    wait = timeout and timeout.get("Wait")
    method = tag.get("Method")
    return Edge(
        place=tag.place,
        id=tag.get("ID"),
        source=source,
        dest=dest or "",
        url=template(tag, "URL", diagnostics),
        base=template(tag, "Base", diagnostics) if tag.get("Base") else None,
        method=method and method.upper(),
        charset=_charset(tag, diagnostics),
        takes=tuple(by_name(tag.all("EdgeInput", "EdgeParam"), diagnostics))
        if tag.all("EdgeInput")
        else None,
        query=tuple(
            QueryParam(param.get("FormInput") or "", template(param, "Value", diagnostics))
            for param in tag.all("Query", "QueryParam")
        ),
        wait=float(wait) if wait else None,
        retry=timeout.count("Retry") if timeout else None,
        required=tag.flag("Required"),
        max=tag.count("Max"),
        render=read_render(tag, diagnostics),
    )


def _charset(tag: Tag, diagnostics: Diagnostics) -> str | None:
    label = tag.get("Charset")
    charset = known_charset(label)
    if label and not charset:
        remedy = "use a name that browsers know, such as UTF-8, Big5 or windows-1252"
        diagnostics.add(tag.at("Charset"), f"{label} is not a charset", remedy)
    return charset
