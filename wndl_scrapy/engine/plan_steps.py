"""Planning the Requests and Loops of an episode, and checking the flow of its variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.engine.plan import Cycle, Follow, Hop, IfNothing, Login, NextPage, Repeat, Step, Take, walk
from wndl_scrapy.engine.planner import Planner, check_escapes
from wndl_scrapy.language import model
from wndl_scrapy.language.model import Binding, Edge, Episode, Loop, Node, Request, Script, Session
from wndl_scrapy.language.template import Template


@dataclass
class Flow:
    """The steps so far, and what is known of the rows that leave them."""

    bound: set[str]
    # The bound variables that no page gives a value.
    fixed: set[str]
    steps: list[Step] = field(default_factory=list)
    # The hop by which each node was last reached, the latest last.
    reached: dict[str, Hop] = field(default_factory=dict)
    in_loop: bool = False
    # A step could not be planned, so what it would have bound is not reported as well.
    is_broken: bool = False

    def branch(self) -> Flow:
        return Flow(set(self.bound), set(self.fixed), [], dict(self.reached), self.in_loop, self.is_broken)

    def absorb(self, branch: Flow) -> None:
        self.bound |= branch.bound
        self.fixed &= branch.fixed
        self.reached |= branch.reached
        self.is_broken |= branch.is_broken


class StepPlanner(Planner):
    def __init__(self, script: Script, session: Session, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self.session = session
        self._edges = {edge.id: edge for edge in script.edges if edge.id}
        self._login: Login | None = None

    def episode(self, episode: Episode, flow: Flow) -> None:
        self._login = Login(*episode.login, None) if episode.login else None
        for template in episode.login or ():
            self._check_reads(template, flow)
        self._steps(episode.steps, flow)

    def loop(self, plan_body: Callable[[Flow], None], limit: int | None, place: Place, flow: Flow) -> None:
        body = flow.branch()
        body.in_loop = True
        plan_body(body)
        follows = [step for step in walk(tuple(body.steps)) if isinstance(step, Follow)]
        if follows and not body.is_broken and not any(take.binds for s in follows for take in s.takes):
            remedy = "bind the fields that it reads, or put a next-page Loop right after its Request"
            self.diagnostics.add(place, "the loop binds no variable, so it would add nothing", remedy)
        counter = self.variable(place)
        if any(self.session.variables[name].is_column for name in body.bound - flow.bound):
            # The entering rows lack a column that only a trip gives, so they do not go on by themselves.
            steps: tuple[Step, ...] = (*body.steps, Repeat(((),), counter))
            limit = None if limit is None else limit - 1
        else:
            steps = (Repeat((tuple(body.steps),), counter),)
        flow.steps.append(Cycle((steps,), counter, limit))
        flow.absorb(body)

    def _steps(self, steps: Sequence[model.Step], flow: Flow) -> None:
        for step in steps:
            if isinstance(step, Request):
                self._request(step, flow)
            elif not self._next_pages(step, flow):
                self._general_loop(step, flow)

    def _general_loop(self, loop: Loop, flow: Flow) -> None:
        edges = [self._edges.get(step.edge) for step in loop.steps if isinstance(step, Request)]
        limit = min((edge.max for edge in edges if edge and edge.max is not None), default=None)
        limit = limit if loop.max is None else loop.max
        self.loop(lambda body: self._steps(loop.steps, body), limit, loop.place, flow)

    def _request(self, request: Request, flow: Flow) -> None:
        edge = self._edge(request)
        if edge is None:
            flow.is_broken = True
            return
        hop = self._hop(request, edge, flow)
        take = self._take(request.takes, hop.node, flow)
        if flow.in_loop:
            if_nothing = IfNothing.END
        elif request.required or edge.required:
            if_nothing = IfNothing.DROP
        else:
            if_nothing = IfNothing.KEEP_IF_IT_HOLDS_A_COLUMN
        flow.steps.append(Follow(hop, take, if_nothing))

    def _next_pages(self, loop: Loop, flow: Flow) -> bool:
        """Plans a one-request Loop back to the node just reached as that step's next pages."""
        last = flow.steps[-1] if flow.steps else None
        if len(loop.steps) != 1 or not isinstance(loop.steps[0], Request) or not isinstance(last, Follow):
            return False
        request = loop.steps[0]
        edge = self._edges.get(request.edge)
        node = last.hop.node
        if edge is None or not edge.source == edge.dest == node.name:
            return False
        hop = self._hop(request, edge, flow)
        inherited = last.takes[-1]
        restated = {(node.passes.names[n], value.written) for n, value in inherited.filters}
        body = replace(flow, in_loop=True)
        own = self._take([b for b in request.takes if (b.name, b.value.written) not in restated], node, body)
        rebound = {name for _, name in own.binds}
        kept = tuple(bind for bind in inherited.binds if bind[1] not in rebound)
        take = Take(kept + own.binds, inherited.filters + own.filters)
        next_page = NextPage(hop, take, edge.max if loop.max is None else loop.max, rank=len(last.nexts))
        flow.steps[-1] = replace(last, nexts=(*last.nexts, next_page))
        return True

    def _edge(self, request: Request) -> Edge | None:
        edge = self._edges.get(request.edge)
        if edge is None:
            remedy = choose_from(request.edge, self._edges, "give the edge an ID")
            self.diagnostics.add(request.place, f"no edge has the ID {request.edge}", remedy)
        return edge if edge and edge.dest in self.script.nodes else None

    def _hop(self, request: Request, edge: Edge, flow: Flow) -> Hop:
        if edge.source and edge.source not in flow.reached and not flow.is_broken:
            self.diagnostics.add(
                request.place,
                f"edge {edge.id} starts at node {edge.source}, which no earlier Request reaches",
                "request that node first, or depend on an episode that does",
            )
        before = flow.reached.get(edge.source or "") or next(reversed(flow.reached.values()), None)
        arguments = self._arguments(request, edge, flow)
        # In a loop, a later step may replace an input with what a page says.
        fixed = flow.fixed - self._rebound() if flow.in_loop else flow.fixed
        hop = self.hop(self.number(request.place), edge, arguments, fixed, before, self._login)
        if self._login and self._login.first is None:
            self._login = replace(self._login, first=hop)
        flow.reached.pop(edge.dest, None)
        flow.reached[edge.dest] = hop
        return hop

    def _rebound(self) -> set[str]:
        """The variables that some Request binds a field to."""
        pending = [step for episode in self.session.episodes for step in episode.steps]
        names: set[str] = set()
        while pending:
            step = pending.pop()
            if isinstance(step, Loop):
                pending += step.steps
            else:
                names.update(name for binding in step.takes for name in binding.value.names)
        return names

    def _arguments(self, request: Request, edge: Edge, flow: Flow) -> dict[str, Template]:
        check_escapes(edge, edge.takes or (), self.diagnostics)
        known = [*(edge.takes or ()), *edge.names]
        arguments = {}
        for binding in request.sends:
            value = arguments[binding.name] = binding.value
            self._check_reads(value, flow)
            if binding.name not in known:
                remedy = choose_from(binding.name, known, 'remove it, or make it Type="Node"')
                self.diagnostics.add(binding.place, f"edge {edge.id} takes no {binding.name}", remedy)
            elif value.written in self.session.variables and edge.url.written == f"${binding.name}":
                what = f'Value="{value.written}" is text, and the edge would fetch it as an address'
                self.diagnostics.add(value.place, what, f'write Value="${value.written}"')
        for template in edge.templates:
            for name in (name for name in template.names if name not in arguments):
                arguments[name] = Template.reference(name, template.place)
                if name in flow.bound or flow.is_broken:
                    continue
                if edge.takes is not None and name not in edge.takes:
                    remedy = choose_from(name, edge.takes, "add an <EdgeParam>")
                    self.diagnostics.add(template.place, f"${name} is not in the edge's EdgeInput", remedy)
                else:
                    remedy = f'add <VarBind Name="{name}" Type="Edge" Value="$…"/>'
                    self.diagnostics.add(request.place, f"edge {edge.id} gets no value for {name}", remedy)
        return {name: arguments[name] for name in edge.names}

    def _take(self, bindings: Sequence[Binding], node: Node, flow: Flow) -> Take:
        binds: dict[str, int] = {}
        filters = []
        for binding in bindings:
            value, index = binding.value, self._field(binding, node)
            variable = self.session.variables.get(value.names[0]) if value.is_whole else None
            is_free = variable and (variable.name not in flow.bound or flow.in_loop)
            if variable and is_free and variable.constant is None and variable.name not in binds:
                flow.bound.add(variable.name)
                flow.fixed.discard(variable.name)
                if index is not None:
                    binds[variable.name] = index
                continue
            self._check_reads(value, flow)
            if index is not None:
                filters.append((index, value))
        return Take(tuple((index, name) for name, index in binds.items()), tuple(filters))

    def _field(self, binding: Binding, node: Node) -> int | None:
        if binding.name in node.passes.names:
            return node.passes.names.index(binding.name)
        if not node.has_broken_rule and binding.name not in node.fields:
            remedy = choose_from(binding.name, node.fields, 'add it to a rule, or write Type="Edge"')
            self.diagnostics.add(binding.place, f"node {node.name} has no field {binding.name}", remedy)
        return None

    def _check_reads(self, template: Template, flow: Flow) -> None:
        for name in template.names:
            if name not in self.session.variables:
                remedy = choose_from(name, self.session.variables, "declare it with <SessionVar>")
                self.diagnostics.add(template.place, f"there is no variable {name}", remedy)
            elif name not in flow.bound and not flow.is_broken:
                remedy = (
                    'bind it in an earlier Request, depend on the episode that does, or make it Type="In"'
                )
                self.diagnostics.add(template.place, f"{name} has no value yet", remedy)
