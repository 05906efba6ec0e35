"""The plan of a script without a Program: every entrance, then every edge of each node reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics, choose_from
from wndl_scrapy.engine.plan import (
    Append,
    Cycle,
    Follow,
    Hop,
    IfNothing,
    NextPage,
    Plan,
    Repeat,
    Step,
    Steps,
    Take,
    field_of,
    page_of,
    walk,
)
from wndl_scrapy.engine.planner import Planner, check_escapes
from wndl_scrapy.language.model import Edge, Node, Script, Variable
from wndl_scrapy.language.read_program import SPIDER_ARGUMENTS
from wndl_scrapy.language.template import Template


def plan_map(script: Script, diagnostics: Diagnostics) -> Plan:
    return _MapPlanner(script, diagnostics).whole()


@dataclass
class _Stop:
    """A node on the way from an entrance to the one being planned."""

    node: Node
    # The edges by which this way reaches it, and the first one's hop.
    edges: Sequence[Edge]
    hop: Hop
    counter: str
    # The edges of the cycles that return to it.
    cycle: list[Edge] = field(default_factory=list)


class _MapPlanner(Planner):
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self._inputs = dict(script.inputs)
        self._steps: dict[tuple[str | None, str, bool], int] = {}
        self._reached: set[str] = set()
        self._in_a_cycle: set[Edge] = set()

    def whole(self) -> Plan:
        steps = self._branch_out(self.script.entrance, ())
        inputs = (variable for variable in self._inputs.values() if variable.is_column)
        columns = [(variable.name, variable.name, variable.place) for variable in inputs]
        for node in self.script.nodes.values():
            if node.name in self._reached:
                data = (found for found in node.fields.values() if not found.is_edge)
                columns += [(found.name, field_of(node.name, found.name), found.place) for found in data]
            else:
                self.diagnostics.warn(
                    node.place, f"no edge leads to node {node.name}", "add one, or remove it"
                )
        for edge in self.script.edges:
            is_planned = edge.dest in self._reached and edge.source in {None, *self._reached}
            if (
                edge.max is not None
                and is_planned
                and edge.source != edge.dest
                and edge not in self._in_a_cycle
            ):
                self.diagnostics.add(edge.place, "Max bounds a loop, and this edge is in none", "remove Max")
        return self.plan(None, self._inputs.values(), columns, steps)

    def _branch_out(self, edges: Iterable[Edge], way: tuple[_Stop, ...]) -> Steps:
        """Returns come first, so that a row that a later step drops has already led on."""
        stops = {stop.node.name: n for n, stop in enumerate(way)}
        returns: list[Step] = []
        onward: dict[str, list[Edge]] = defaultdict(list)
        for edge in edges:
            if edge.dest not in self.script.nodes or edge.dest == edge.source:
                continue
            if edge.dest in stops:
                head = way[stops[edge.dest]]
                head.cycle += [edge, *(e for stop in way[stops[edge.dest] + 1 :] for e in stop.edges)]
                returns.append(Repeat(((self._follow(edge, way, IfNothing.END),),), head.counter))
            else:
                onward[edge.dest].append(edge)
        groups = [self._append([onward[dest] for dest in group], way) for group in self._meeting(onward, way)]
        groups.sort(key=lambda steps: not any(isinstance(step, Repeat) for step in walk(steps)))
        return (*returns, *(step for steps in groups for step in steps))

    def _meeting(self, dests: Iterable[str], way: tuple[_Stop, ...]) -> list[list[str]]:
        """Ways that meet at a node give that node's columns, so their rows are appended, not joined."""
        groups: list[tuple[list[str], set[str]]] = []
        behind = {stop.node.name for stop in way}
        for dest in dests:
            reach, pending = {dest}, [dest]
            while pending:
                onward = {edge.dest for edge in self.script.nodes[pending.pop()].edges}
                new = (onward & self.script.nodes.keys()) - reach - behind
                reach |= new
                pending += new
            met = [group for group in groups if group[1] & reach]
            groups = [group for group in groups if not group[1] & reach]
            groups.append(
                ([*(d for group in met for d in group[0]), dest], reach.union(*(g[1] for g in met)))
            )
        return [members for members, _ in groups]

    def _append(self, bundles: list[list[Edge]], way: tuple[_Stop, ...]) -> Steps:
        """Each bundle is the edges to one node."""
        required = any(edge.required for bundle in bundles for edge in bundle)
        if_nothing = IfNothing.DROP if required else IfNothing.KEEP
        if len(bundles) == 1:
            return self._arrive(bundles[0], way, if_nothing)
        return (_either([self._arrive(bundle, way, IfNothing.END) for bundle in bundles], if_nothing),)

    def _arrive(self, edges: list[Edge], way: tuple[_Stop, ...], if_nothing: IfNothing) -> Steps:
        node = self.script.nodes[edges[0].dest]
        if len(way) >= limits.PLAN_DEPTH:
            what = f"node {node.name} is more than {limits.PLAN_DEPTH} edges from an entrance"
            raise self.diagnostics.fatal(node.place, what, "split the script")
        self._reached.add(node.name)
        follows = [
            self._follow(edge, way, if_nothing if len(edges) == 1 else IfNothing.END) for edge in edges
        ]
        arrival = follows[0] if len(edges) == 1 else _either([(follow,) for follow in follows], if_nothing)
        stop = _Stop(node, edges, follows[0].hop, self.variable(node.place))
        below = self._branch_out(node.edges, (*way, stop))
        if not stop.cycle:
            return (arrival, *below)
        self._in_a_cycle.update(stop.cycle)
        returns = min((edge.max for edge in stop.cycle if edge.max is not None), default=None)
        return arrival, Cycle((below,), stop.counter, returns)

    def _follow(self, edge: Edge, way: tuple[_Stop, ...], if_nothing: IfNothing) -> Follow:
        node = self.script.nodes[edge.dest]
        nodes = [stop.node for stop in way]
        hop = self._hop(edge, nodes, way[-1].hop if way else None)
        take = Take(tuple((n, field_of(node.name, name)) for n, name in enumerate(node.passes.names)))
        # On a return, the node's next pages see what they saw the first time.
        above = nodes[: nodes.index(node)] if node in nodes else nodes
        nexts = tuple(
            NextPage(self._hop(loop, [*above, node], hop), take, loop.max)
            for loop in node.edges
            if loop.dest == node.name
        )
        return Follow(hop, take, if_nothing, nexts)

    def _hop(self, edge: Edge, nodes: list[Node], before: Hop | None) -> Hop:
        nearest = {name: field_of(node.name, name) for node in nodes for name in node.fields}
        check_escapes(edge, nearest, self.diagnostics)
        if edge.url.written in nearest:
            name = edge.url.written
            self.diagnostics.add(
                edge.url.place, f'URL="{name}" is text, not the field', f'write URL="${name}"'
            )
        arguments = {}
        for template in edge.templates:
            for name in template.names:
                if name not in nearest and name not in self._inputs:
                    self._add_input(name, template, edge, nodes)
                arguments[name] = Template.reference(nearest.get(name, name), template.place)
        number = self.number(edge.place)
        key = (edge.source, edge.dest, any(name in nearest for name in arguments))
        return self.hop(self._steps.setdefault(key, number), edge, arguments, self._inputs, before)

    def _add_input(self, name: str, template: Template, edge: Edge, nodes: list[Node]) -> None:
        if any(node.has_broken_rule for node in nodes):
            return
        if nodes and template is edge.url and template.is_whole:
            fields = [found for node in nodes for found in node.fields]
            remedy = choose_from(name, fields, "add that field, or declare it with <Input>")
            self.diagnostics.add(template.place, f"${name} is no field on the way here", remedy)
        elif name in SPIDER_ARGUMENTS:
            self.diagnostics.add(
                template.place, f"{name} is an argument of the spider itself", "rename the input"
            )
        elif name[0].isdigit():
            self.diagnostics.add(
                template.place, f"${name} is read as a reference", f"for text, write $${name}"
            )
        else:
            self._inputs[name] = Variable(name, template.place, is_input=True)


def _either(branches: list[Steps], if_nothing: IfNothing) -> Append:
    follows = [step for branch in branches for step in _onward(branch)]
    binds = {name for step in follows for _, name in step.take.binds}
    return Append(tuple(branches), frozenset(binds | {page_of(s.hop.node.name) for s in follows}), if_nothing)


def _onward(steps: Steps) -> Iterable[Follow]:
    """The steps that bind this row's variables; a Repeat binds those of a copy."""
    for step in steps:
        if isinstance(step, Follow):
            yield step
        elif not isinstance(step, Repeat):
            for branch in step.branches:
                yield from _onward(branch)
