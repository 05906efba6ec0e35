"""What `$name` means in a script without a Program: the nearest field on the way, else an input."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.extract.rule import Declared
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.model import Edge, Node, Script, Set, Variable
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.builder import check_escapes
from wndl_scrapy.plan.model import Compute, Filter, field_of, page_of


class MapNames:
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        self._script, self._diagnostics = script, diagnostics
        # Those declared, and those that a name turns out to be.
        self.inputs = dict(script.inputs)
        # A node that stands in for another fills that node's columns of the same names.
        self._stands_in_for: dict[str, Node] = {}
        for edges in script.entrance, *(node.edges for node in script.nodes.values()):
            first = None
            for edge in (edge for edge in edges if edge.dest in script.nodes):
                if not edge.is_fallback:
                    first = script.nodes[edge.dest]
                elif first and edge.dest != first.name and first.name not in self._stands_in_for:
                    self._stands_in_for.setdefault(edge.dest, first)

    def variable(self, node: str, name: str) -> str:
        other = self._stands_in_for.get(node)
        return field_of(other.name if other and name in _names(other) else node, name)

    def columns(self, reached: Collection[str]) -> Iterator[tuple[str, str, Place]]:
        yield from ((v.name, v.name, v.place) for v in self.inputs.values() if v.is_column)
        seen = set()
        for node in (node for node in self._script.nodes.values() if node.name in reached):
            for found in _named(node):
                variable = self.variable(node.name, found.name)
                if not found.is_edge and variable not in seen:
                    seen.add(variable)
                    yield found.name, variable, found.place

    def arguments(self, edge: Edge, way: Sequence[Node]) -> dict[str, Template]:
        nearest = self._nearest(way)
        check_escapes(edge, [*nearest, *self.inputs], self._diagnostics)
        if (name := edge.url.written) in nearest:
            self._diagnostics.add(
                edge.url.place, f'URL="{name}" is text, not the field', f'write URL="${name}"'
            )
        return {
            name: Template.reference(
                self._resolve(name, formula, nearest, way, formula is edge.url), formula.place
            )
            for formula in edge.formulas
            for name in formula.names
            if name in edge.names
        }

    def computations(self, way: Sequence[Node]) -> tuple[Compute | Filter, ...]:
        """The Sets and Wheres of the last node on the way. Each sees the Sets before it."""
        node = way[-1]
        nearest = self._nearest(way[:-1]) | {name: self.variable(node.name, name) for name in node.fields}
        steps: list[Compute | Filter] = []
        for step in node.computations:
            formula = step.value if isinstance(step, Set) else step.test
            names = {name: self._resolve(name, formula, nearest, way, False) for name in formula.names}
            if isinstance(step, Set):
                nearest[step.name] = self.variable(node.name, step.name)
                steps.append(Compute(nearest[step.name], step.value, names, page_of(node.name)))
            else:
                steps.append(Filter(step.test, names))
        return tuple(steps)

    def _nearest(self, way: Sequence[Node]) -> dict[str, str]:
        return {name: self.variable(node.name, name) for node in way for name in _names(node)}

    def _resolve(
        self,
        name: str,
        formula: Template | Expression,
        nearest: Mapping[str, str],
        way: Sequence[Node],
        is_url: bool,
    ) -> str:
        if name in nearest or name in self.inputs or any(node.has_broken_rule for node in way):
            return nearest.get(name, name)
        place = formula.place
        if way and (isinstance(formula, Expression) or (is_url and formula.is_whole)):
            remedy = choose_from(name, nearest, "add that field")
            remedy = remedy if remedy.endswith("?") else f"{remedy}, or declare it with <Input>"
            self._diagnostics.add(place, f"${name} is no field on the way here", remedy)
        elif name in SPIDER_ARGUMENTS:
            self._diagnostics.add(place, f"{name} is an argument of the spider itself", "rename the input")
        elif name[0].isdigit():
            self._diagnostics.add(place, f"${name} is read as a reference", f"for text, write $${name}")
        else:
            self.inputs[name] = Variable(name, place, is_input=True)
        return name


def _named(node: Node) -> list[Declared | Set]:
    return [*node.fields.values(), *(step for step in node.computations if isinstance(step, Set))]


def _names(node: Node) -> list[str]:
    return [found.name for found in _named(node)]


def has_columns(node: Node) -> bool:
    return not all(found.is_edge for found in _named(node))
