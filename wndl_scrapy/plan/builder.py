"""What planning a Program and planning a map have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.extract.rule import Declared, ReadOptions
from wndl_scrapy.language.model import Edge, Script, Variable
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.linked import LinkedRequests
from wndl_scrapy.plan.model import (
    CHANGE,
    Compute,
    Hop,
    Plan,
    Steps,
    follows,
    hidden,
    hops,
    nests,
    shown,
    walk,
)


class DeclaredColumn(NamedTuple):
    heading: str
    variable: str
    place: Place


class PlanBuilder:
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        self.script = script
        self.diagnostics = diagnostics
        self._last_number = 0

    def new_number(self, place: Place) -> int:
        """Job folders store pages under their steps' numbers, so one script must always be numbered alike."""
        self._last_number += 1
        if self._last_number > limits.PLAN_STEPS:
            what = f"the plan has more than {limits.PLAN_STEPS:,} steps"
            raise self.diagnostics.fatal(place, what, "split the script")
        return self._last_number

    def new_variable(self, place: Place) -> str:
        """A variable for the engine's own use."""
        return hidden(self.new_number(place))

    def hop(
        self,
        step: int,
        edge: Edge,
        arguments: Mapping[str, Template],
        fixed: Collection[str],
        before: Hop | None,
        is_stateful: bool | None,
    ) -> Hop:
        """`fixed` are the variables that no page gives a value."""
        if edge.counter:
            count = Template.reference(self.new_variable(edge.place), edge.place)
            arguments = {**arguments, edge.counter.name: count}
        from_pages = set()
        for name, template in arguments.items():
            if any(variable not in fixed for variable in template.names):
                from_pages.add(name)
        node = self.script.nodes[edge.dest]
        return Hop(step, edge, node, arguments, frozenset(from_pages), before, is_stateful=is_stateful)

    def plan(
        self,
        session: str | None,
        variables: Iterable[Variable],
        columns: Iterable[DeclaredColumn],
        steps: Steps,
    ) -> Plan:
        by_heading = self._by_heading(columns, session)
        keys = (session and self.script.sessions[session].keys) or self.script.keys
        self._check_keys(keys, by_heading, steps)
        variables = list(variables)
        steps = LinkedRequests(self.new_number).added_to(steps)
        return Plan(
            name=self.script.name,
            session=session,
            inputs=tuple(variable for variable in variables if variable.is_input),
            constants={v.name: v.constant for v in variables if v.constant is not None},
            columns={heading: column.variable for heading, column in by_heading.items()},
            steps=steps,
            read_options=self._read_options(steps),
            keys=tuple(keys),
        )

    def members(
        self, name: str, place: Place, columns: Iterable[DeclaredColumn], session: str | None
    ) -> dict[str, str]:
        """The variable under each name of a Nest's objects."""
        by_heading = self._by_heading(columns, session)
        if not by_heading:
            remedy = 'bind a variable of Type="Out" in it' if session else "add a field beyond the edge"
            self.diagnostics.add(place, f"the objects of {name} would hold nothing", remedy)
        return {heading: column.variable for heading, column in by_heading.items()}

    def _by_heading(
        self, columns: Iterable[DeclaredColumn], session: str | None
    ) -> dict[str, DeclaredColumn]:
        found: dict[str, DeclaredColumn] = {}
        for column in columns:
            if earlier := found.get(column.heading):
                what = f"there is already a column {column.heading}, at {earlier.place}"
                remedy = "change one Label" if session else 'rename one, or mark it Type="Edge"'
                self.diagnostics.add(column.place, what, remedy)
            else:
                found[column.heading] = column
        return found

    def _check_keys(
        self, keys: Mapping[str, Place], columns: Mapping[str, DeclaredColumn], steps: Steps
    ) -> None:
        nested = {heading: shown(nest.variable) for nest in nests(steps) for heading in nest.members}
        for key, place in keys.items():
            if key not in columns and key in nested:
                what = f"{key} is inside the list {nested[key]}, and is no column"
                self.diagnostics.add(place, what, "name a column of the row itself")
            elif key not in columns:
                self.diagnostics.add(
                    place, f"there is no column {key}", choose_from(key, columns, "remove it")
                )
        if keys and CHANGE in columns:
            what = f"a <Key> adds its own column {CHANGE}"
            self.diagnostics.add(columns[CHANGE].place, what, "rename this one")

    def _read_options(self, steps: Steps) -> dict[str, ReadOptions]:
        """A field is read as a link or a form, and not as mere text, if an edge follows it."""
        followed = _followed_fields(steps)
        for name, fields in followed.items():
            for field in fields:
                self._check_can_be_followed(self.script.nodes[name].fields[field])
        nodes = [*self.script.nodes.values(), *(hop.node for hop in hops(steps))]
        return {node.name: ReadOptions(frozenset(followed[node.name]), node.tag_filters) for node in nodes}

    def _check_can_be_followed(self, field: Declared) -> None:
        if field.is_converted:
            what = f"the field {field.name} is converted, and an edge follows it"
            self.diagnostics.add(
                field.place, what, f"remove As, or write ${{{field.name}}} inside an address"
            )
        if field.is_file:
            what = f"the field {field.name} holds a stored file's path, and an edge follows it"
            self.diagnostics.add(field.place, what, "remove As, or give the edge a field of its own")
        if field.is_many:
            what = f"the field {field.name} is a list, and an edge follows it"
            self.diagnostics.add(field.place, what, "remove Many, and select each link with <Records>")


def sets_needed_for(variables: frozenset[str], sets: list[Compute]) -> tuple[Compute, ...]:
    """Those of the Sets that the variables are computed by, in order."""
    found: list[Compute] = []
    for step in reversed(sets):
        if step.variable in variables:
            variables |= set(step.names.values())
            found.insert(0, step)
    return tuple(found)


def _followed_fields(steps: Steps) -> defaultdict[str, set[str]]:
    """For each node, the fields that are bound to a variable that an edge follows."""
    variables = _followed_variables(steps)
    fields = defaultdict[str, set[str]](set)
    for step in follows(steps):
        node = step.hop.node
        fields[node.name] |= {node.rule_set.names[n] for n, name in step.all_binds if name in variables}
    return fields


def _followed_variables(steps: Steps) -> set[str]:
    """The variables that are the whole of an edge's URL or Button, directly or through a Set that copies them."""
    followed = set()
    for hop in hops(steps):
        for template in hop.edge.url, hop.edge.button:
            name = _whole_reference(template)
            if name and (variable := _whole_reference(hop.arguments.get(name))):
                followed.add(variable)
    for step in reversed(list(walk(steps))):
        if isinstance(step, Compute) and step.is_copy and step.variable in followed:
            followed.update(step.names.values())
    return followed


def _whole_reference(template: Template | None) -> str | None:
    """The name, if the template is `$name` and nothing else."""
    return template.names[0] if template and template.is_whole else None
