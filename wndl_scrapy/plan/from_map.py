"""The plan of a script without a Program: every entrance, then every edge of each node reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.model import Edge, Node, Script
from wndl_scrapy.plan.builder import PlanBuilder, needed
from wndl_scrapy.plan.model import (
    Append,
    Compute,
    Cycle,
    Fallback,
    Follow,
    Hop,
    IfNothing,
    NextPageLoop,
    Plan,
    Repeat,
    Step,
    Steps,
    Take,
    branches,
    page_of,
    walk,
)
from wndl_scrapy.plan.name_resolution import MapNames, has_columns

# An edge, and those that it falls back to.
Choice: TypeAlias = list[Edge]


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


Way: TypeAlias = tuple[_Stop, ...]


class _MapPlanner(PlanBuilder):
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self._names = MapNames(script, diagnostics)
        self._steps: dict[tuple[str | None, str, bool], int] = {}
        self._reached: set[str] = set()
        self._in_a_cycle: set[Edge] = set()

    def whole(self) -> Plan:
        steps = self._branch_out(self.script.entrance, ())
        for node in self.script.nodes.values():
            if node.name not in self._reached:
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
        return self.plan(None, self._names.inputs.values(), self._names.columns(self._reached), steps)

    def _choices(self, edges: Iterable[Edge], behind: Iterable[str]) -> list[Choice]:
        choices: list[Choice] = []
        for edge in (edge for edge in edges if edge.dest in self.script.nodes):
            if not edge.is_fallback:
                choices.append([edge])
            elif not choices:
                self.diagnostics.add(
                    edge.place, "Else has no edge before it", "put it after the edge that it stands in for"
                )
            elif edge.dest != choices[-1][0].dest and {edge.dest, choices[-1][0].dest} & set(behind):
                self.diagnostics.add(
                    edge.place, "an edge that loops and its Else must lead to one node", "mend Dest"
                )
            else:
                choices[-1].append(edge)
        return choices

    def _branch_out(self, edges: Iterable[Edge], way: Way) -> Steps:
        """Returns come first, so that a row that a later step drops has already led on."""
        stops = {stop.node.name: n for n, stop in enumerate(way)}
        returns: list[Step] = []
        onward: dict[frozenset[str], list[Choice]] = defaultdict(list)
        for choice in self._choices(edges, stops):
            first = choice[0]
            if first.dest not in stops:
                onward[frozenset(edge.dest for edge in choice)].append(choice)
            elif first.dest != first.source:
                head = way[stops[first.dest]]
                head.cycle += [
                    *choice,
                    *(edge for stop in way[stops[first.dest] + 1 :] for edge in stop.edges),
                ]
                returns.append(Repeat(((self._choose(choice, way, IfNothing.END),),), head.counter))
        groups = [
            self._append([onward[dests] for dests in group], way) for group in self._meeting(onward, way)
        ]
        groups.sort(key=lambda steps: not any(isinstance(step, Repeat) for step in walk(steps)))
        return (*returns, *(step for steps in groups for step in steps))

    def _meeting(self, starts: Iterable[frozenset[str]], way: Way) -> list[list[frozenset[str]]]:
        """Ways that meet at a node with columns both give those, so their rows are appended, not joined."""
        groups: list[tuple[list[frozenset[str]], set[str]]] = []
        behind = {stop.node.name for stop in way}
        for dests in starts:
            reach, pending = set(dests), list(dests)
            while pending:
                onward = {edge.dest for edge in self.script.nodes[pending.pop()].edges}
                new = (onward & self.script.nodes.keys()) - reach - behind
                reach |= new
                pending += new
            reach = {name for name in reach if has_columns(self.script.nodes[name])}
            met = [group for group in groups if group[1] & reach]
            groups = [group for group in groups if not group[1] & reach]
            groups.append(
                ([*(d for group in met for d in group[0]), dests], reach.union(*(g[1] for g in met)))
            )
        return [members for members, _ in groups]

    def _append(self, bundles: list[list[Choice]], way: Way) -> Steps:
        """Each bundle is the choices that lead to the same nodes."""
        required = any(edge.required for bundle in bundles for choice in bundle for edge in choice)
        if_nothing = IfNothing.DROP if required else IfNothing.KEEP
        # Choices among several nodes share no steps below.
        bundles = [
            part for b in bundles for part in ([b] if _is_to_one_node(b[0]) else ([choice] for choice in b))
        ]
        if len(bundles) == 1:
            return self._arrive(bundles[0], way, if_nothing)
        ways = tuple(self._arrive(bundle, way, IfNothing.END) for bundle in bundles)
        return (Append(ways, _binds(ways), if_nothing),)

    def _arrive(self, choices: list[Choice], way: Way, if_nothing: IfNothing) -> Steps:
        if not _is_to_one_node(choices[0]):
            ways = tuple(self._arrive([[edge]], way, IfNothing.END) for edge in choices[0])
            return (Fallback(ways, _binds(ways), if_nothing, tuple(edge.place.line for edge in choices[0])),)
        node = self.script.nodes[choices[0][0].dest]
        if len(way) >= limits.PLAN_DEPTH:
            what = f"node {node.name} is more than {limits.PLAN_DEPTH} edges from an entrance"
            raise self.diagnostics.fatal(node.place, what, "split the script")
        self._reached.add(node.name)
        if len(choices) == 1:
            arrival: Step = self._choose(choices[0], way, if_nothing)
        else:
            ways = tuple((self._choose(choice, way, IfNothing.END),) for choice in choices)
            arrival = Append(ways, _binds(ways), if_nothing)
        hop = next(step.hop for step in walk((arrival,)) if isinstance(step, Follow))
        stop = _Stop(node, [edge for choice in choices for edge in choice], hop, self.variable(node.place))
        computations = self._names.computations([*(earlier.node for earlier in way), node])
        below = self._branch_out(node.edges, (*way, stop))
        if not stop.cycle:
            return (arrival, *computations, *below)
        self._in_a_cycle.update(stop.cycle)
        returns = min((edge.max for edge in stop.cycle if edge.max is not None), default=None)
        return arrival, Cycle(((*computations, *below),), stop.counter, returns)

    def _choose(self, choice: Choice, way: Way, if_nothing: IfNothing) -> Follow | Fallback:
        if len(choice) == 1:
            return self._follow(choice[0], way, if_nothing)
        ways = tuple((self._follow(edge, way, IfNothing.END),) for edge in choice)
        return Fallback(ways, _binds(ways), if_nothing, tuple(edge.place.line for edge in choice))

    def _follow(self, edge: Edge, way: Way, if_nothing: IfNothing) -> Follow:
        node = self.script.nodes[edge.dest]
        nodes = [stop.node for stop in way]
        hop = self._hop(edge, nodes, way[-1].hop if way else None)
        take = Take(
            tuple((n, self._names.variable(node.name, name)) for n, name in enumerate(node.passes.names))
        )
        # On a return, the node's next pages see what they saw the first time.
        here = [*(nodes[: nodes.index(node)] if node in nodes else nodes), node]
        sets = [step for step in self._names.computations(here) if isinstance(step, Compute)]
        nexts = []
        for loop in (loop for loop in node.edges if loop.dest == node.name):
            next_hop = self._hop(loop, here, hop)
            nexts.append(NextPageLoop(next_hop, take, loop.max, before=needed(sets, next_hop.reads)))
        return Follow(hop, take, if_nothing, tuple(nexts))

    def _hop(self, edge: Edge, nodes: list[Node], before: Hop | None) -> Hop:
        arguments = self._names.arguments(edge, nodes)
        number = self.number(edge.place)
        key = (
            edge.source,
            edge.dest,
            any(value.names[0] not in self._names.inputs for value in arguments.values()),
        )
        step = self._steps.setdefault(key, number) if not (edge.render or edge.is_fallback) else number
        return self.hop(step, edge, arguments, self._names.inputs, before, self.script.is_stateful)


def _is_to_one_node(choice: Choice) -> bool:
    return all(edge.dest == choice[0].dest for edge in choice)


def _binds(ways: Iterable[Steps]) -> frozenset[str]:
    return frozenset(name for steps in ways for name in _own_variables(steps))


def _own_variables(steps: Steps) -> Iterator[str]:
    """A Repeat binds the variables of a copy, not of the row itself."""
    for step in steps:
        if isinstance(step, Follow):
            yield from (page_of(step.hop.node.name), *(name for _, name in step.take.binds))
        elif isinstance(step, Compute):
            yield step.variable
        elif not isinstance(step, Repeat):
            yield from _binds(branches(step))
