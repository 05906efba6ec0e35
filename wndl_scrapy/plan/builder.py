"""What planning a Program and planning a map have in common."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.extract.rule import ReadOptions
from wndl_scrapy.language.model import Edge, Script, Variable
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.model import CHANGE, Compute, Follow, Hop, Plan, Steps, hidden, hops, walk
from wndl_scrapy.web.address import is_web, resolve

# Before `=` it is a parameter's name, as in OData's `$skip=`.
_UNBRACED = re.compile(r"([^$])\$([^\W\d]\w*+)(?!=)")
_SAMPLE_BASE = "http://base.example/"


class PlanBuilder:
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        self.script, self.diagnostics = script, diagnostics
        self._count = 0

    def number(self, place: Place) -> int:
        self._count += 1
        if self._count > limits.PLAN_STEPS:
            what = f"the plan has more than {limits.PLAN_STEPS:,} steps"
            raise self.diagnostics.fatal(place, what, "split the script")
        return self._count

    def variable(self, place: Place) -> str:
        return hidden(self.number(place))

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
            arguments = {
                **arguments,
                edge.counter.name: Template.reference(self.variable(edge.place), edge.place),
            }
        from_pages = frozenset(
            key for key, value in arguments.items() if any(n not in fixed for n in value.names)
        )
        return Hop(
            step, edge, self.script.nodes[edge.dest], arguments, from_pages, before, is_stateful=is_stateful
        )

    def plan(
        self,
        session: str | None,
        variables: Iterable[Variable],
        columns: Iterable[tuple[str, str, Place]],
        steps: Steps,
    ) -> Plan:
        """Each of `columns` is a heading, its variable and where it is declared."""
        headings: dict[str, tuple[str, Place]] = {}
        for heading, variable, place in columns:
            if heading in headings:
                remedy = "change one Label" if session else 'rename one, or mark it Type="Edge"'
                what = f"there is already a column {heading}, at {headings[heading][1]}"
                self.diagnostics.add(place, what, remedy)
            headings.setdefault(heading, (variable, place))
        keys = (session and self.script.sessions[session].keys) or self.script.keys
        for key in keys:
            if key not in headings:
                self.diagnostics.add(
                    keys[key], f"there is no column {key}", choose_from(key, headings, "remove it")
                )
        if keys and CHANGE in headings:
            self.diagnostics.add(
                headings[CHANGE][1], f"a <Key> adds its own column {CHANGE}", "rename this one"
            )
        variables = list(variables)
        return Plan(
            name=self.script.name,
            session=session,
            inputs=tuple(variable for variable in variables if variable.is_input),
            constants={v.name: v.constant for v in variables if v.constant is not None},
            columns={heading: variable for heading, (variable, _) in headings.items()},
            steps=steps,
            wants=self._wants(steps),
            keys=tuple(keys),
        )

    def _wants(self, steps: Steps) -> dict[str, ReadOptions]:
        """A field is read as a lead if any edge follows a variable that it is bound to."""
        followed = {
            argument.names[0]
            for hop in hops(steps)
            for template in (hop.edge.url, hop.edge.button)
            if template and template.is_whole and (argument := hop.arguments.get(template.names[0]))
            if argument.is_whole
        }
        for step in reversed(list(walk(steps))):
            is_copy = isinstance(step, Compute) and isinstance(step.value, Template) and step.value.is_whole
            if isinstance(step, Compute) and is_copy and step.variable in followed:
                followed.update(step.names.values())
        leads: dict[str, set[str]] = defaultdict(set)
        for step in walk(steps):
            if isinstance(step, Follow):
                node = step.hop.node
                for take in step.takes:
                    leads[node.name] |= {node.passes.names[n] for n, name in take.binds if name in followed}
        for name, fields in leads.items():
            for field in (self.script.nodes[name].fields[field] for field in fields):
                if field.is_converted:
                    what = f"the field {field.name} is converted, and an edge follows it"
                    self.diagnostics.add(
                        field.place, what, f"remove As, or write ${{{field.name}}} inside an address"
                    )
                if field.is_many:
                    what = f"the field {field.name} is a list, and an edge follows it"
                    self.diagnostics.add(
                        field.place, what, "remove Many, and select each link with <Records>"
                    )
        nodes = self.script.nodes.values()
        return {node.name: ReadOptions(frozenset(leads[node.name]), node.tag_filters) for node in nodes}


def check_address(edge: Edge, diagnostics: Diagnostics) -> None:
    """What the script writes of an address must be able to give a web address."""
    url, base = edge.url, edge.base
    if base and not base.is_whole and not is_web(resolve("1".join(base.texts)) or ""):
        diagnostics.add(base.place, f'Base="{base.written}" is not a web address', "begin it with https://")
    if url.is_whole or not url.written.strip():
        return
    has_base = base is not None or edge.source is not None
    if is_web(resolve("1".join(url.texts), _SAMPLE_BASE if has_base else None) or ""):
        return
    remedy = "write a whole address that begins with http:// or https://"
    if url.names and not url.texts[0]:
        remedy = f'${{…}} is escaped, so put the site in Base="${url.names[0]}" and the rest in URL'
    diagnostics.add(url.place, f'URL="{url.written}" is not a web address', remedy)


def check_escapes(edge: Edge, names: Collection[str], diagnostics: Diagnostics) -> None:
    """`$$next` is the text "$next", which nobody means where `next` is a name that the edge could use."""
    for match in _UNBRACED.finditer(edge.url.written):
        if match[2] in names or match[1] == "=":
            what = f"${match[2]} inside an address is sent as it stands"
            diagnostics.add(edge.url.place, what, f"write ${{{match[2]}}}, or %24{match[2]} for that text")
    for template in edge.templates:
        name = template.written[2:]
        is_unused_input = name in (edge.takes or ()) and name not in edge.names
        if template.written.startswith("$$") and (
            is_unused_input or (template is edge.url and name in names)
        ):
            diagnostics.add(
                template.place, f'"$${name}" is the text ${name}, not a reference', f'write "${name}"'
            )


def needed(sets: list[Compute], reads: frozenset[str]) -> tuple[Compute, ...]:
    """Those of the Sets that the variables in `reads` are made of."""
    found: list[Compute] = []
    for step in reversed(sets):
        if step.variable in reads:
            reads |= set(step.names.values())
            found.insert(0, step)
    return tuple(found)
