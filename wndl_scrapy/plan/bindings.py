"""The variables of a Program: which have a value at each step, and what a Request sends and takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.language import model
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.model import (
    Binding,
    Edge,
    Loop,
    NestedSteps,
    Node,
    Request,
    Session,
    Set,
    Try,
    Variable,
    Where,
)
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.address_checks import check_references
from wndl_scrapy.plan.model import Compute, Filter, Hop, Step, Take


@dataclass
class Flow:
    """The steps planned so far, and what is known of the rows that leave them."""

    # The variables that have a value, and those of them that no page gives a value.
    bound: set[str]
    fixed: set[str]
    steps: list[Step] = field(default_factory=list)
    # The hop by which each node was last reached, the latest last.
    reached: dict[str, Hop] = field(default_factory=dict)
    in_loop: bool = False
    # A step could not be planned, so the lack of what it would have bound is not reported as well.
    is_broken: bool = False
    in_nest: bool = False

    def branch(self) -> Flow:
        """A flow for the inside of a block, which begins with what is known here."""
        return replace(
            self, bound=set(self.bound), fixed=set(self.fixed), steps=[], reached=dict(self.reached)
        )

    def absorb(self, branch: Flow) -> None:
        """Takes over what a branch has learned, but not its steps."""
        self.bound |= branch.bound
        self.fixed &= branch.fixed
        self.reached |= branch.reached
        self.is_broken |= branch.is_broken

    def bind(self, name: str) -> None:
        self.bound.add(name)
        self.fixed.discard(name)


class Binder:
    """Plans the parts of a step that read or bind variables, and reports those that cannot work."""

    def __init__(self, session: Session, diagnostics: Diagnostics) -> None:
        self._variables = session.variables
        self._diagnostics = diagnostics
        # The variables that some step of the session gives a value.
        self.ever_bound: set[str] = set()
        for episode in session.episodes:
            self.ever_bound.update(_bound_by(episode.steps))

    def check_reads(self, formula: Template | Expression, flow: Flow) -> None:
        for name in formula.names:
            if name not in self._variables:
                self._report_undeclared(name, formula.place)
            elif name not in flow.bound and not flow.is_broken:
                remedy = (
                    'bind it in an earlier Request, depend on the episode that does, or make it Type="In"'
                )
                self._diagnostics.add(formula.place, f"{name} has no value yet", remedy)

    def computation(self, step: Set | Where, flow: Flow) -> Compute | Filter:
        formula = step.value if isinstance(step, Set) else step.test
        self.check_reads(formula, flow)
        names = {name: name for name in formula.names}
        if isinstance(step, Where):
            return Filter(step.test, names)
        variable = self._variables.get(step.name)
        if variable is None:
            self._report_undeclared(step.name, step.place)
        elif variable.constant is not None:
            remedy = "remove its Value, or set another variable"
            self._diagnostics.add(step.place, f"{step.name} is a constant", remedy)
        else:
            flow.bind(step.name)
        return Compute(step.name, step.value, names)

    def bind_list(self, nest: NestedSteps, flow: Flow) -> None:
        if nest.name not in self._variables:
            self._report_undeclared(nest.name, nest.place)
        elif nest.name in flow.bound:
            self._diagnostics.add(nest.place, f"{nest.name} has a value already", "name another variable")
        else:
            flow.bind(nest.name)

    def arguments(self, request: Request, edge: Edge, flow: Flow) -> dict[str, Template]:
        """The value of each name that the edge refers to: what the Request sends, else the variable so named."""
        check_references(edge, edge.takes or (), self._diagnostics)
        arguments = {}
        for binding in request.sends:
            self.check_reads(binding.value, flow)
            self._check_sent(binding, edge)
            arguments[binding.name] = binding.value
        for formula in edge.formulas:
            for name in formula.names:
                if name in edge.names and name not in arguments:
                    self._check_unsent(name, formula.place, request, edge, flow)
                    arguments[name] = Template.reference(name, formula.place)
        return {name: arguments[name] for name in edge.names}

    def take(self, bindings: Sequence[Binding], node: Node, flow: Flow) -> Take:
        """A VarBind binds its field to a variable that is free. With any other value, it filters."""
        binds: dict[str, int] = {}
        filters = []
        for binding in bindings:
            index = self._field_index(binding, node)
            variable = self._variable_named_by(binding.value, flow)
            if variable and _is_free(variable, flow) and variable.name not in binds:
                flow.bind(variable.name)
                if index is not None:
                    binds[variable.name] = index
                continue
            self.check_reads(binding.value, flow)
            if index is not None:
                filters.append((index, binding.value))
        return Take(tuple((index, name) for name, index in binds.items()), tuple(filters))

    def _check_sent(self, binding: Binding, edge: Edge) -> None:
        value, known = binding.value, [*(edge.takes or ()), *edge.names]
        if binding.name not in known:
            remedy = choose_from(binding.name, known, 'remove it, or make it Type="Node"')
            self._diagnostics.add(binding.place, f"edge {edge.id} takes no {binding.name}", remedy)
        elif value.written in self._variables and edge.url.written == f"${binding.name}":
            what = f'Value="{value.written}" is text, and the edge would fetch it as an address'
            self._diagnostics.add(value.place, what, f'write Value="${value.written}"')

    def _check_unsent(self, name: str, place: Place, request: Request, edge: Edge, flow: Flow) -> None:
        if name in flow.bound or flow.is_broken:
            return
        if edge.takes is not None and name not in edge.takes:
            remedy = choose_from(name, edge.takes, "add an <EdgeParam>")
            self._diagnostics.add(place, f"${name} is not in the edge's EdgeInput", remedy)
        else:
            remedy = f'add <VarBind Name="{name}" Type="Edge" Value="$…"/>'
            self._diagnostics.add(request.place, f"edge {edge.id} gets no value for {name}", remedy)

    def _variable_named_by(self, value: Template, flow: Flow) -> Variable | None:
        """A name that lacks its `$` is reported, and then taken as meant so that no further errors follow."""
        if value.written in self._variables and value.written not in flow.bound:
            what = f'Value="{value.written}" is text, and would keep only the records that say just that'
            self._diagnostics.add(value.place, what, f'write Value="${value.written}"')
            return self._variables[value.written]
        return self._variables.get(value.names[0]) if value.is_whole else None

    def _field_index(self, binding: Binding, node: Node) -> int | None:
        if binding.name in node.rule_set.names:
            return node.rule_set.names.index(binding.name)
        if not node.has_broken_rule and binding.name not in node.fields:
            remedy = choose_from(binding.name, node.fields, 'add it to a rule, or write Type="Edge"')
            self._diagnostics.add(binding.place, f"node {node.name} has no field {binding.name}", remedy)
        return None

    def _report_undeclared(self, name: str, place: Place) -> None:
        remedy = choose_from(name, self._variables, "declare it with <SessionVar>")
        self._diagnostics.add(place, f"there is no variable {name}", remedy)


def _is_free(variable: Variable, flow: Flow) -> bool:
    """Inside a loop, a variable that has a value takes a new one."""
    return variable.constant is None and (variable.name not in flow.bound or flow.in_loop)


def _bound_by(steps: Iterable[model.Step]) -> Iterator[str]:
    for step in steps:
        match step:
            case Loop():
                yield from _bound_by(step.steps)
            case NestedSteps():
                yield step.name
                yield from _bound_by(step.steps)
            case Try():
                for branch in step.branches:
                    yield from _bound_by(branch)
            case Set():
                yield step.name
            case Request():
                for binding in step.takes:
                    yield from binding.value.names
