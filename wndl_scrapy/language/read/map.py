"""Reading a script's nodes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain

from wndl_scrapy.diagnostics import Diagnostics, choose_from
from wndl_scrapy.extract.conversion import AsNumber
from wndl_scrapy.extract.rule import Declared, TagFilter
from wndl_scrapy.extract.rule_set import RuleSet
from wndl_scrapy.extract.selector_rule import Field
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Edge, Node
from wndl_scrapy.language.read.common import by_name, computation
from wndl_scrapy.language.read.edge import read_charset, read_edge
from wndl_scrapy.language.read.rule import read_rule
from wndl_scrapy.language.read.selectors import read_field, read_selector
from wndl_scrapy.language.source import Source


def read_map(root: Tag, source: Source, diagnostics: Diagnostics) -> tuple[tuple[Edge, ...], dict[str, Node]]:
    """The entrance's edges, and the nodes."""
    tags = by_name(root.all("Map", "Node"), diagnostics)
    entrance = root.all("Map", "Entrance", "Edge")
    by_name([*entrance, *root.all("Map", "Node", "Edge")], diagnostics, "ID")
    nodes = {name: _read_node(tag, name, tags, source, diagnostics) for name, tag in tags.items()}
    return tuple(read_edge(tag, None, tags, diagnostics) for tag in entrance), nodes


def _read_node(tag: Tag, name: str, nodes: Collection[str], source: Source, diagnostics: Diagnostics) -> Node:
    rules = [read_rule(rule, source, diagnostics) for rule in tag.all("ExtractRule")]
    rule_set = RuleSet(tuple(filter(None, rules)))
    has_broken_rule = len(rule_set.rules) < len(rules)
    attrs = by_name(tag.all("Schema", "Attr"), diagnostics)
    declared = _declared(rule_set, diagnostics)
    if not has_broken_rule:
        _check_schema(name, attrs, declared, diagnostics)
    edges = tuple(read_edge(edge, name, nodes, diagnostics) for edge in tag.all("Edge"))
    total = tag.first("Total")
    computations = [computation(child, diagnostics) for child in tag.children]
    return Node(
        name,
        tag.place,
        rule_set,
        _in_schema_order(declared, attrs),
        _tag_filters(attrs),
        edges,
        read_charset(tag, diagnostics),
        has_broken_rule,
        expects=tuple(read_selector(expect, diagnostics) for expect in tag.all("Expect")),
        total=_read_total(total, diagnostics) if total else None,
        computations=tuple(filter(None, computations)),
    )


def _check_schema(
    node: str, attrs: Mapping[str, Tag], declared: Collection[str], diagnostics: Diagnostics
) -> None:
    for name, attr in attrs.items():
        if name not in declared:
            remedy = choose_from(name, declared, "add an <ExtractRule> with that field")
            diagnostics.add(attr.place, f"no rule of node {node} gives the field {name}", remedy)


def _in_schema_order(declared: Mapping[str, Declared], attrs: Mapping[str, Tag]) -> dict[str, Declared]:
    """The fields that the Schema lists, and then the others."""
    fields = {}
    for name, attr in attrs.items():
        field = declared.get(name, Declared(name, attr.place))
        fields[name] = replace(field, is_edge=True) if attr.get("Type") == "Edge" else field
    for name, field in declared.items():
        fields.setdefault(name, field)
    return fields


def _tag_filters(attrs: Mapping[str, Tag]) -> dict[str, TagFilter]:
    return {
        name: TagFilter(attr.attributes["TagFilter"]) for name, attr in attrs.items() if attr.get("TagFilter")
    }


def _read_total(tag: Tag, diagnostics: Diagnostics) -> Field:
    conversion = AsNumber(tag.attributes.pop("Decimal", None))
    return read_field(tag, Declared("Total", tag.place), conversion, False, diagnostics)


def _declared(rule_set: RuleSet, diagnostics: Diagnostics) -> dict[str, Declared]:
    declared: dict[str, Declared] = {}
    for group in rule_set.groups:
        for field in group[0].fields:
            if (first := declared.setdefault(field.name, field)) is not field:
                diagnostics.add(
                    field.place,
                    f"the field {field.name} is also in the rule at {first.place}, whose other fields differ",
                    "give both rules the same fields to append them, or rename this one to join them",
                )
        for field in chain.from_iterable(rule.fields for rule in group[1:]):
            if field.is_edge != declared[field.name].is_edge:
                what = f"the field {field.name} has another Type at {declared[field.name].place}"
                diagnostics.add(field.place, what, "make them the same")
            if field.is_file != declared[field.name].is_file:
                what = f'the field {field.name} is also at {declared[field.name].place}, and only one has As="File"'
                diagnostics.add(field.place, what, "make them the same")
            if _member_names(field) != _member_names(declared[field.name]):
                what = f"the column {field.name} holds other fields at {declared[field.name].place}"
                diagnostics.add(field.place, what, "make them the same")
    return declared


def _member_names(field: Declared) -> dict[str, object]:
    return {member.name: (member.is_file, _member_names(member)) for member in field.members}
