"""The plan of a script without a Program: every entrance, then every edge of each node reached.

The map is unfolded into a tree, so a node that two paths reach is planned once for each. Of a node's edges:

- one back to the node itself gives its next pages, and is part of the Follow that arrives there;
- one back to an earlier node of the path is a Repeat, which puts that node's steps inside a Cycle;
- those that name one Nest are its branch, which is planned in the same way;
- those that lead to the same columns are the branches of an Append;
- the others come one after another, which joins their rows on the parent row.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.model import Edge, Node, Script
from wndl_scrapy.plan.builder import PlanBuilder, sets_needed_for
from wndl_scrapy.plan.model import (
    Append,
    Compute,
    Cycle,
    Fallback,
    Follow,
    Hop,
    IfNothing,
    Nest,
    NextPageLoop,
    Plan,
    Repeat,
    Step,
    Steps,
    Take,
    branches,
    follows,
    page_of,
    walk_outside_nests,
)
from wndl_scrapy.plan.name_resolution import MapNames, has_columns

# An edge, and the Else edges that it falls back to.
_Choice: TypeAlias = list[Edge]
# The choices of one node that lead to the same nodes.
_Bundle: TypeAlias = list[_Choice]


@dataclass
class _PathNode:
    """A node on the path from an entrance to the one being planned."""

    node: Node
    # The edges by which this path reaches it, and the first one's hop.
    edges: Sequence[Edge]
    hop: Hop
    # The counter of its Cycle, should it turn out to need one, and the edges of the cycles that return to it.
    counter: str
    cycle: list[Edge] = field(default_factory=list)


_Path: TypeAlias = tuple[_PathNode, ...]


@dataclass
class _Level:
    """The row itself, or the objects of one Nest."""

    # The edges that say Nest, and the length of the path that they leave.
    entries: Sequence[Edge] = ()
    depth: int = 0
    # The nodes that give its columns.
    reached: set[str] = field(default_factory=set)


def plan_map(script: Script, diagnostics: Diagnostics) -> Plan:
    return _MapPlanner(script, diagnostics).build()


class _MapPlanner(PlanBuilder):
    def __init__(self, script: Script, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self._names = MapNames(script, diagnostics)
        # By source, destination, and whether a page has a part in the request.
        self._step_numbers: dict[tuple[str | None, str, bool], int] = {}
        self._reached: set[str] = set()
        self._level = _Level()
        self._in_a_cycle: set[Edge] = set()

    def build(self) -> Plan:
        steps = self._leave(self.script.entrance, ())
        for node in self.script.nodes.values():
            if node.name not in self._reached:
                self.diagnostics.warn(
                    node.place, f"no edge leads to node {node.name}", "add one, or remove it"
                )
        for edge in self.script.edges:
            if edge.max is not None and self._is_planned_outside_loops(edge):
                self.diagnostics.add(edge.place, "Max bounds a loop, and this edge is in none", "remove Max")
        return self.plan(None, self._names.inputs.values(), self._names.columns(self._level.reached), steps)

    def _is_planned_outside_loops(self, edge: Edge) -> bool:
        is_planned = edge.dest in self._reached and (edge.source is None or edge.source in self._reached)
        return is_planned and edge.source != edge.dest and edge not in self._in_a_cycle

    def _leave(self, edges: Iterable[Edge], path: _Path) -> Steps:
        """The steps for all the edges that leave the path's last node.

        Those that loop come first, so that a row which a later step drops has already led on.
        """
        positions = {earlier.node.name: n for n, earlier in enumerate(path)}
        steps: list[Step] = []
        bundles: dict[frozenset[str] | str, _Bundle] = defaultdict(list)
        for choice in self._choices(edges, positions):
            first = choice[0]
            if first.dest not in positions:
                bundles[self._nest_opened_by(first) or _destinations(choice)].append(choice)
            elif first.dest != first.source and self._may_go_back(first, positions[first.dest]):
                steps.append(self._go_back(choice, path, positions[first.dest]))
        groups = self._group_by_shared_columns(bundles.values(), positions)
        planned = [self._nest(group[0], path) or self._append(group, path) for group in groups]
        for group_steps in sorted(planned, key=_has_a_repeat, reverse=True):
            steps += group_steps
        return tuple(steps)

    def _choices(self, edges: Iterable[Edge], on_path: Collection[str]) -> list[_Choice]:
        choices: list[_Choice] = []
        for edge in edges:
            if edge.dest not in self.script.nodes:
                continue
            if not edge.is_fallback:
                choices.append([edge])
            elif not choices:
                remedy = "put it after the edge that it stands in for"
                self.diagnostics.add(edge.place, "Else has no edge before it", remedy)
            elif edge.nest not in (None, choices[-1][0].nest):
                what = "an Else fills the columns of the edge before it, and has a Nest of its own"
                self.diagnostics.add(edge.place, what, "give both edges the same Nest")
            elif _loops_elsewhere(choices[-1][0], edge, on_path):
                what = "an edge that loops and its Else must lead to one node"
                self.diagnostics.add(edge.place, what, "change Dest")
            else:
                choices[-1].append(edge)
        return choices

    def _nest_opened_by(self, edge: Edge) -> str | None:
        return None if edge in self._level.entries else edge.nest

    def _nest(self, bundle: _Bundle, path: _Path) -> Steps:
        """The step for the choices that name one Nest. There is none for other choices."""
        edges = _edges(bundle)
        first, name = edges[0], self._nest_opened_by(edges[0])
        if name is None:
            return ()
        outer, self._level = self._level, _Level(edges, len(path))
        steps = self._leave(edges, path)
        columns, self._level = self._names.columns_of(self._level.reached), outer
        nest = Nest(
            (steps,),
            self._names.nest_variable(first.source, name),
            self.members(name, first.place, columns, None),
            is_required=any(edge.required for edge in edges),
            entries=tuple(step.hop for step in follows(steps) if step.hop.edge in edges),
            page=page_of(first.source) if first.source else None,
        )
        return (nest,)

    def _may_go_back(self, edge: Edge, position: int) -> bool:
        """A list cannot hold rows of its parent's own kind."""
        name = edge.nest or (self._level.entries[0].nest if position < self._level.depth else None)
        if name:
            what = f"the edge goes back to node {edge.dest}, so the list {name} would hold itself"
            self.diagnostics.add(edge.place, what, "remove Nest, or give each level a node of its own")
        return not name

    def _go_back(self, choice: _Choice, path: _Path, position: int) -> Repeat:
        """The step for a choice that returns to the node at that position of the path."""
        head = path[position]
        head.cycle += choice
        for later in path[position + 1 :]:
            head.cycle += later.edges
        branch = (self._choose(choice, path, IfNothing.END),)
        return Repeat((branch,), head.counter)

    def _group_by_shared_columns(
        self, bundles: Iterable[_Bundle], on_path: Collection[str]
    ) -> list[list[_Bundle]]:
        """Paths that meet at a node with columns both give those, so their rows are appended, not joined."""
        groups: list[tuple[list[_Bundle], set[str]]] = []
        for bundle in bundles:
            starts = () if self._nest_opened_by(bundle[0][0]) else _destinations(bundle[0])
            nodes = self._nodes_with_columns_from(starts, on_path)
            members, all_nodes, unrelated = [], set(nodes), []
            for other_members, other_nodes in groups:
                if other_nodes & nodes:
                    members += other_members
                    all_nodes |= other_nodes
                else:
                    unrelated.append((other_members, other_nodes))
            groups = [*unrelated, ([*members, bundle], all_nodes)]
        return [members for members, _ in groups]

    def _nodes_with_columns_from(self, starts: Collection[str], on_path: Collection[str]) -> set[str]:
        """Those that can be reached from `starts` without going back to the path, or into a Nest."""
        reached, pending = set(starts), list(starts)
        while pending:
            for edge in _outside_nests(self.script.nodes[pending.pop()].edges):
                if edge.dest in self.script.nodes and edge.dest not in reached and edge.dest not in on_path:
                    reached.add(edge.dest)
                    pending.append(edge.dest)
        return {name for name in reached if has_columns(self.script.nodes[name])}

    def _append(self, group: list[_Bundle], path: _Path) -> Steps:
        """The steps that give the rows of each bundle in turn."""
        if_nothing = self._if_nothing([edge for bundle in group for edge in _edges(bundle)])
        bundles: list[_Bundle] = []
        for bundle in group:
            if _is_to_one_node(bundle[0]):
                bundles.append(bundle)
            else:
                # Choices among several nodes share no steps below.
                bundles += ([choice] for choice in bundle)
        if len(bundles) == 1:
            return self._arrive(bundles[0], path, if_nothing)
        parts = tuple(self._arrive(bundle, path, IfNothing.END) for bundle in bundles)
        return (Append(parts, _binds(parts), if_nothing),)

    def _if_nothing(self, edges: Sequence[Edge]) -> IfNothing:
        """On an edge that says Nest, Required is about the parent, and the Nest sees to it."""
        entries = self._level.entries
        if edges[0] in entries:
            return IfNothing.END_OBJECT if len(edges) == len(entries) else IfNothing.KEEP
        return IfNothing.DROP if any(edge.required for edge in edges) else IfNothing.KEEP

    def _arrive(self, bundle: _Bundle, path: _Path, if_nothing: IfNothing) -> Steps:
        """The steps that follow a bundle's edges, and then all that lies beyond them."""
        if not _is_to_one_node(bundle[0]):
            parts = tuple(self._arrive([[edge]], path, IfNothing.END) for edge in bundle[0])
            return (_fallback(parts, bundle[0], if_nothing),)
        node = self.script.nodes[bundle[0][0].dest]
        if len(path) >= limits.PLAN_DEPTH:
            what = f"node {node.name} is more than {limits.PLAN_DEPTH} edges from an entrance"
            raise self.diagnostics.fatal(node.place, what, "split the script")
        self._reached.add(node.name)
        self._level.reached.add(node.name)
        arrival = self._follow_bundle(bundle, path, if_nothing)
        first_hop = next(follows((arrival,))).hop
        here = _PathNode(node, _edges(bundle), first_hop, self.new_variable(node.place))
        path = (*path, here)
        computations = self._names.computations(_nodes(path))
        beyond = (*computations.before_edges, *self._leave(node.edges, path), *computations.after_edges)
        if not here.cycle:
            return arrival, *beyond
        self._in_a_cycle.update(here.cycle)
        returns = min((edge.max for edge in here.cycle if edge.max is not None), default=None)
        return arrival, Cycle((beyond,), here.counter, returns)

    def _follow_bundle(self, bundle: _Bundle, path: _Path, if_nothing: IfNothing) -> Step:
        if len(bundle) == 1:
            return self._choose(bundle[0], path, if_nothing)
        parts = tuple((self._choose(choice, path, IfNothing.END),) for choice in bundle)
        return Append(parts, _binds(parts), if_nothing)

    def _choose(self, choice: _Choice, path: _Path, if_nothing: IfNothing) -> Follow | Fallback:
        if len(choice) == 1:
            return self._follow(choice[0], path, if_nothing)
        parts = tuple((self._follow(edge, path, IfNothing.END),) for edge in choice)
        return _fallback(parts, choice, if_nothing)

    def _follow(self, edge: Edge, path: _Path, if_nothing: IfNothing) -> Follow:
        node, nodes = self.script.nodes[edge.dest], _nodes(path)
        hop = self._hop(edge, nodes, path[-1].hop if path else None)
        take = Take(tuple(enumerate(self._names.variable(node.name, name) for name in node.rule_set.names)))
        # On a return to the node, its next pages see the names that they saw the first time.
        earlier = nodes[: nodes.index(node)] if node in nodes else nodes
        return Follow(hop, take, if_nothing, self._next_page_loops(hop, take, [*earlier, node]))

    def _next_page_loops(self, arrival: Hop, take: Take, nodes: list[Node]) -> tuple[NextPageLoop, ...]:
        sets = [step for step in self._names.computations(nodes).before_edges if isinstance(step, Compute)]
        loops = []
        for edge in arrival.node.edges:
            if edge.dest == arrival.node.name:
                hop = self._hop(edge, nodes, arrival)
                loops.append(NextPageLoop(hop, take, edge.max, before=sets_needed_for(hop.reads, sets)))
        return tuple(loops)

    def _hop(self, edge: Edge, nodes: list[Node], before: Hop | None) -> Hop:
        """Edges between the same two nodes share a step number, so that a page they both lead to is fetched once."""
        arguments = self._names.arguments(edge, nodes)
        step = self.new_number(edge.place)
        if not (edge.render or edge.is_fallback):
            uses_a_field = any(value.names[0] not in self._names.inputs for value in arguments.values())
            step = self._step_numbers.setdefault((edge.source, edge.dest, uses_a_field), step)
        return self.hop(step, edge, arguments, self._names.inputs, before, self.script.is_stateful)


def _nodes(path: _Path) -> list[Node]:
    return [each.node for each in path]


def _edges(bundle: _Bundle) -> list[Edge]:
    return [edge for choice in bundle for edge in choice]


def _outside_nests(edges: Iterable[Edge]) -> Iterator[Edge]:
    """An Else is in the Nest of the edge before it."""
    is_nested = False
    for edge in edges:
        is_nested = bool(edge.nest) or (is_nested and edge.is_fallback)
        if not is_nested:
            yield edge


def _destinations(choice: _Choice) -> frozenset[str]:
    return frozenset(edge.dest for edge in choice)


def _is_to_one_node(choice: _Choice) -> bool:
    return len(_destinations(choice)) == 1


def _loops_elsewhere(edge: Edge, fallback: Edge, on_path: Collection[str]) -> bool:
    """Whether the two lead to different nodes, though one of them loops."""
    return edge.dest != fallback.dest and (edge.dest in on_path or fallback.dest in on_path)


def _has_a_repeat(steps: Steps) -> bool:
    return any(isinstance(step, Repeat) for step in walk_outside_nests(steps))


def _fallback(parts: tuple[Steps, ...], choice: _Choice, if_nothing: IfNothing) -> Fallback:
    return Fallback(parts, _binds(parts), if_nothing, tuple(edge.place.line for edge in choice))


def _binds(parts: Iterable[Steps]) -> frozenset[str]:
    """The variables that branches bind in the row itself. A Repeat binds those of a copy."""
    names: set[str] = set()
    for step in itertools.chain(*parts):
        if isinstance(step, Follow):
            names |= step.binds
        elif isinstance(step, Compute | Nest):
            names.add(step.variable)
        elif not isinstance(step, Repeat):
            names |= _binds(branches(step))
    return frozenset(names)
