"""The ways in which JMESPath is evaluated."""

from __future__ import annotations

from typing import Any

from jmespath.exceptions import ArityError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.json_functions import JMESPATH_OPTIONS
from wndl_scrapy.web.items import Alternatives
from wndl_scrapy.web.javascript import Code, code_in

FUNCTION_NAMES = {*Functions.FUNCTION_TABLE, "entries"}

# What `NullLookup` gives for a null that is written in the JSON.
_NULL = object()


def as_data(value: Any) -> Any:
    """Raises PageError if any part of the value is code."""
    if isinstance(value, dict | list | Code) and (code := code_in(value)):
        raise PageError(f"the page's script computes a value ({code.source}); give the edge a <Render>")
    return value


class Lookup(TreeInterpreter):
    """Code on the way to a value is an error, where JMESPath would give null."""

    def __init__(self) -> None:
        super().__init__(JMESPATH_OPTIONS)

    def visit_field(self, node: Any, value: Any) -> Any:
        found = value.get(node["value"]) if isinstance(value, dict) else None
        if type(found) is Code or type(value) is Code:
            as_data([value] if found is None else found)
        return found

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        """`entries(object)` lists an object's members as `{key, value}`, so that a key can be a column."""
        if node["value"] != "entries":
            return super().visit_function_expression(node, value)
        if len(node["children"]) != 1:
            raise ArityError(1, len(node["children"]), "entries")
        members = self.visit(node["children"][0], value)
        # PHP sends an object that is empty, or whose keys count from 0, as a list.
        if isinstance(members, list):
            members = {str(n): member for n, member in enumerate(members)}
        if not isinstance(members, dict):
            raise JMESPathTypeError("entries", members, type(members).__name__, ["object"])
        return [{"key": key, "value": member} for key, member in members.items()]


class ItemLookup(Lookup):
    """In schema.org any property may have one value or a list, so the same path reads both."""

    def visit_field(self, node: Any, value: Any) -> Any:
        found = (Lookup.visit_field(self, node, member) for member in _as_list(value))
        first = next((each for each in found if each is not None), None)
        return list(first) if isinstance(first, Alternatives) else first

    def visit_index(self, node: Any, value: Any) -> Any:
        return super().visit_index(node, _as_list(value))

    def _over_a_list(self, node: Any, value: Any) -> Any:
        base, *rest = node["children"]
        found = self.visit(base, value)
        as_list = {"type": "literal", "value": None if found is None else _as_list(found), "children": []}
        return getattr(Lookup, f"visit_{node['type']}")(self, node | {"children": [as_list, *rest]}, value)

    visit_projection = visit_filter_projection = visit_flatten = _over_a_list

    def every(self, node: Any, value: Any) -> list[Any]:
        """A path of plain names leads through every member of a list on its way."""
        steps = node["children"] if node["type"] == "subexpression" else [node]
        if any(step["type"] != "field" for step in steps):
            return [self.visit(node, value)]
        found = [value]
        for step in steps:
            found = [Lookup.visit_field(self, step, member) for each in found for member in _as_list(each)]
        return [one for each in found for one in (each if isinstance(each, Alternatives) else [each])]


class NullLookup(Lookup):
    """JMESPath gives null for a key that is missing and for one that is null. This tells them apart."""

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        return _NULL if args[0] is _NULL else super().visit(node, *args, **kwargs)

    def visit_field(self, node: Any, value: Any) -> Any:
        is_null = isinstance(value, dict) and value.get(node["value"], _NULL) is None
        return _NULL if is_null else super().visit_field(node, value)

    def visit_index(self, node: Any, value: Any) -> Any:
        return _NULL if value in ([], [None]) else super().visit_index(node, value)

    def _through_null(self, node: Any, value: Any) -> Any:
        """A list that is null has no members, and a function of null has no value."""
        if any(self.visit(child, value) is _NULL for child in node["children"][:1]):
            return _NULL
        return getattr(Lookup, f"visit_{node['type']}")(self, node, value)

    visit_projection = visit_filter_projection = visit_value_projection = visit_flatten = _through_null
    visit_function_expression = _through_null


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
