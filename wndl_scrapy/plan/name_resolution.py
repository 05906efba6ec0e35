"""What `$name` means in a script without a Program: the nearest field on the way, else an input."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.extract.rule import Declared
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.model import Edge, Node, Script, Set, Variable
from wndl_scrapy.language.read.program import SPIDER_ARGUMENTS
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.address_checks import check_references
from wndl_scrapy.plan.builder import DeclaredColumn
from wndl_scrapy.plan.model import Compute, Filter, field_of, page_of, shown


class Computations(NamedTuple):
    """A node's Sets and Wheres."""

    before_edges: tuple[Compute | Filter, ...]
    # Those that need one of its Nests.
    after_edges: tuple[Compute | Filter, ...]


class MapNames:
    """Where a method takes a `path`, that is the nodes from an entrance to the one in question."""

    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        self._script = script
        self._diagnostics = diagnostics
        # The inputs that are declared, and those that a name turns out to be.
        self.inputs = dict(script.inputs)
        # For a node that an Else leads to, the node that it replaces. It fills that one's columns of the same names.
        self._replaces: dict[str, Node] = {}
        # The variables of the Sets that wait for a Nest.
        self._set_late: set[str] = set()
        self._find_replacements(script.entrance)
        for node in script.nodes.values():
            self._find_replacements(node.edges)

    def variable(self, node: str, name: str) -> str:
        """The variable for a node's field or Set."""
        replaced = self._replaces.get(node)
        return field_of(replaced.name if replaced and name in _names(replaced) else node, name)

    def nest_variable(self, node: str | None, name: str) -> str:
        """It is not that of a field, as the link to a list often has the list's name."""
        replaced = self._replaces.get(node or "")
        owner = replaced.name if replaced and name in _nests(replaced.edges) else node
        return field_of(page_of(owner or ""), name)

    def columns(self, reached: Collection[str]) -> Iterator[DeclaredColumn]:
        """The row's own. `reached` has the nodes outside every Nest."""
        for given in self.inputs.values():
            if given.is_column:
                yield DeclaredColumn(given.name, given.name, given.place)
        yield from self._nest_columns(None, self._script.entrance)
        yield from self.columns_of(reached)

    def columns_of(self, nodes: Collection[str]) -> Iterable[DeclaredColumn]:
        """In script order, with a node's Nests after its fields and Sets."""
        by_variable: dict[str, DeclaredColumn] = {}
        for node in self._script.nodes.values():
            for column in self._node_columns(node) if node.name in nodes else ():
                by_variable.setdefault(column.variable, column)
        return by_variable.values()

    def _node_columns(self, node: Node) -> Iterator[DeclaredColumn]:
        for declared in _fields_and_sets(node):
            if not declared.is_edge:
                yield DeclaredColumn(declared.name, self.variable(node.name, declared.name), declared.place)
        yield from self._nest_columns(node.name, node.edges)

    def _nest_columns(self, node: str | None, edges: Iterable[Edge]) -> Iterator[DeclaredColumn]:
        for name, place in _nests(edges).items():
            yield DeclaredColumn(name, self.nest_variable(node, name), place)

    def arguments(self, edge: Edge, path: Sequence[Node]) -> dict[str, Template]:
        """A reference to the variable for each name that the edge uses."""
        visible = self._visible(path)
        check_references(edge, [*visible, *self.inputs], self._diagnostics)
        url = edge.url.written
        if url in visible:
            self._diagnostics.add(
                edge.url.place, f'URL="{url}" is text, not the field', f'write URL="${url}"'
            )
        arguments = {}
        for formula in edge.formulas:
            for name in formula.names:
                if name in edge.names:
                    variable = self._resolve(name, formula, visible, path, is_url=formula is edge.url)
                    self._check_not_set_late([variable], formula.place)
                    arguments[name] = Template.reference(variable, formula.place)
        return arguments

    def computations(self, path: Sequence[Node]) -> Computations:
        """The Sets and Wheres of the path's last node. Each sees the node's Nests, and the Sets before it."""
        node = path[-1]
        lists = {name: self.nest_variable(node.name, name) for name in _nests(node.edges)}
        fields = {name: self.variable(node.name, name) for name in node.fields}
        visible, late = self._visible(path[:-1]) | lists | fields, set(lists.values())
        early_steps: list[Compute | Filter] = []
        late_steps: list[Compute | Filter] = []
        for step in node.computations:
            formula = step.value if isinstance(step, Set) else step.test
            names = {name: self._resolve(name, formula, visible, path) for name in formula.names}
            self._check_not_set_late(set(names.values()) - late, formula.place)
            steps = early_steps if late.isdisjoint(names.values()) else late_steps
            if isinstance(step, Set):
                visible[step.name] = self.variable(node.name, step.name)
                late.update([visible[step.name]] if steps is late_steps else ())
                steps.append(Compute(visible[step.name], step.value, names, page_of(node.name)))
            else:
                steps.append(Filter(step.test, names))
        self._set_late |= late
        return Computations(tuple(early_steps), tuple(late_steps))

    def _check_not_set_late(self, variables: Iterable[str], place: Place) -> None:
        for variable in self._set_late.intersection(variables):
            what = f"${shown(variable)} is computed from a Nest, so it has no value until its node's edges are done"
            self._diagnostics.add(place, what, "use it only in the Sets and Wheres of that node")

    def _find_replacements(self, edges: Iterable[Edge]) -> None:
        preferred = None
        for edge in edges:
            if edge.dest not in self._script.nodes:
                continue
            if not edge.is_fallback:
                preferred = self._script.nodes[edge.dest]
            elif preferred and edge.dest != preferred.name and preferred.name not in self._replaces:
                self._replaces.setdefault(edge.dest, preferred)

    def _visible(self, path: Sequence[Node]) -> dict[str, str]:
        """The variable for each name on the path. A later node's name hides an earlier one's."""
        visible = {}
        for node in path:
            for name in _names(node):
                visible[name] = self.variable(node.name, name)
        return visible

    def _resolve(
        self,
        name: str,
        formula: Template | Expression,
        visible: Mapping[str, str],
        path: Sequence[Node],
        is_url: bool = False,
    ) -> str:
        if name in visible:
            return visible[name]
        # A rule that could not be read may have had that field.
        if name in self.inputs or any(node.has_broken_rule for node in path):
            return name
        # In a test, or as a node's whole link, an unknown name is far more likely a typo than an input.
        if path and (isinstance(formula, Expression) or (is_url and formula.is_whole)):
            self._report_unknown_field(name, formula.place, visible)
        else:
            self._add_input(name, formula.place)
        return name

    def _report_unknown_field(self, name: str, place: Place, visible: Collection[str]) -> None:
        remedy = choose_from(name, visible, "add that field")
        is_a_suggestion = remedy.endswith("?")
        if not is_a_suggestion:
            remedy += ", or declare it with <Input>"
        self._diagnostics.add(place, f"${name} is no field on the way here", remedy)

    def _add_input(self, name: str, place: Place) -> None:
        if name in SPIDER_ARGUMENTS:
            self._diagnostics.add(place, f"{name} is an argument of the spider itself", "rename the input")
        elif name[0].isdigit():
            self._diagnostics.add(place, f"${name} is read as a reference", f"for text, write $${name}")
        else:
            self.inputs[name] = Variable(name, place, is_input=True)


def has_columns(node: Node) -> bool:
    return bool(_nests(node.edges)) or not all(declared.is_edge for declared in _fields_and_sets(node))


def _nests(edges: Iterable[Edge]) -> dict[str, Place]:
    found: dict[str, Place] = {}
    for edge in edges:
        if edge.nest:
            found.setdefault(edge.nest, edge.place)
    return found


def _fields_and_sets(node: Node) -> list[Declared | Set]:
    return [*node.fields.values(), *(step for step in node.computations if isinstance(step, Set))]


def _names(node: Node) -> list[str]:
    return [declared.name for declared in _fields_and_sets(node)]
