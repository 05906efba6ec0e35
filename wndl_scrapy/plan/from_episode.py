"""Planning the Requests and Loops of an episode, and checking the flow of its variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.language import model
from wndl_scrapy.language.expression import Expression
from wndl_scrapy.language.model import (
    Binding,
    Edge,
    Episode,
    Loop,
    Node,
    Request,
    Script,
    Session,
    Set,
    Try,
    Where,
)
from wndl_scrapy.language.template import Template
from wndl_scrapy.plan.builder import PlanBuilder, check_escapes, needed
from wndl_scrapy.plan.fuzzy_match import Matcher
from wndl_scrapy.plan.model import (
    Compute,
    Cycle,
    Fallback,
    Filter,
    Follow,
    Hop,
    IfNothing,
    Login,
    LooseFilter,
    NextPageLoop,
    Repeat,
    Step,
    Take,
    hops,
    page_of,
    walk,
)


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


class StepPlanner(PlanBuilder):
    def __init__(self, script: Script, session: Session, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self.session = session
        self._edges = {edge.id: edge for edge in script.edges if edge.id}
        self._login: Login | None = None
        self._is_stateful: bool | None = None
        self.matchers = {name: Matcher(match) for name, match in session.matches.items()}
        # The variables whose Match has a join or a filter to apply to.
        self.matched: set[str] = set()

    def episode(self, episode: Episode, flow: Flow) -> None:
        self._login = Login(*episode.login, None) if episode.login else None
        self._is_stateful = self.script.is_stateful if episode.is_stateful is None else episode.is_stateful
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
            match step:
                case Request():
                    self._request(step, flow)
                case Try():
                    self._try(step, flow)
                case Set() | Where():
                    flow.steps.append(self._computation(step, flow))
                case Loop() if not self._next_pages(step, flow):
                    self._general_loop(step, flow)

    def _computation(self, step: Set | Where, flow: Flow) -> Compute | Filter:
        formula = step.value if isinstance(step, Set) else step.test
        self._check_reads(formula, flow)
        names = {name: name for name in formula.names}
        if isinstance(step, Where):
            return Filter(step.test, names)
        variable = self.session.variables.get(step.name)
        if variable is None:
            remedy = choose_from(step.name, self.session.variables, "declare it with <SessionVar>")
            self.diagnostics.add(step.place, f"there is no variable {step.name}", remedy)
        elif variable.constant is not None:
            self.diagnostics.add(
                step.place, f"{step.name} is a constant", "remove its Value, or set another variable"
            )
        else:
            flow.bound.add(step.name)
            flow.fixed.discard(step.name)
        return Compute(step.name, step.value, names)

    def _try(self, attempt: Try, flow: Flow) -> None:
        ways = [flow.branch() for _ in attempt.ways]
        for steps, way in zip(attempt.ways, ways, strict=True):
            self._steps(steps, way)
        if not any(hops(tuple(ways[0].steps))) and not ways[0].is_broken:
            self.diagnostics.add(attempt.place, "<Try> makes no request before its <Else>", "add one")
        new = {name for way in ways for name in way.bound - flow.bound}
        new |= {page_of(node) for way in ways for node in way.reached.keys() - flow.reached.keys()}
        if_nothing = IfNothing.END_TRIP if flow.in_loop else IfNothing.KEEP_IF_IT_HOLDS_A_COLUMN
        lines = tuple((steps[0] if steps else attempt).place.line for steps in attempt.ways)
        flow.steps.append(
            Fallback(tuple(tuple(way.steps) for way in ways), frozenset(new), if_nothing, lines)
        )
        for way in ways:
            flow.absorb(way)

    def _general_loop(self, loop: Loop, flow: Flow) -> None:
        edges = [self._edges.get(step.edge) for step in loop.steps if isinstance(step, Request)]
        limit = min((edge.max for edge in edges if edge and edge.max is not None), default=None)
        limit = limit if loop.max is None else loop.max
        only, latest = edges[0] if len(loop.steps) == len(edges) == 1 else None, list(flow.reached)[-1:]
        if only and only.source == only.dest and only.dest in flow.reached and [only.dest] != latest:
            self.diagnostics.add(
                loop.place,
                f"the next pages of node {only.dest} would get the values that node {latest[0]} gave its first page",
                f"move the Loop up, right after the Request that reaches {only.dest}",
            )
        self.loop(lambda body: self._steps(loop.steps, body), limit, loop.place, flow)

    def _request(self, request: Request, flow: Flow) -> None:
        edge = self._edge(request)
        if edge is None:
            flow.is_broken = True
            return
        hop = self._hop(request, edge, flow)
        if edge.counter:
            remedy = "put this Request alone in a Loop, right after the one for the first page"
            self.diagnostics.add(
                request.place, f"edge {edge.id} has a Counter, which counts next pages", remedy
            )
        earlier = set(flow.bound)
        take, loose = self._loosened(self._take(request.takes, hop.node, flow), earlier)
        if flow.in_loop:
            if_nothing = IfNothing.END_TRIP
        elif request.required or edge.required:
            if_nothing = IfNothing.DROP
        else:
            if_nothing = IfNothing.KEEP_IF_IT_HOLDS_A_COLUMN
        flow.steps.append(Follow(hop, take, if_nothing, loose=loose))

    def _loosened(self, take: Take, earlier: set[str]) -> tuple[Take, LooseFilter | None]:
        """A filter is a join too, so the session's Match applies to it."""
        for index, value in take.filters:
            if value.is_whole and (name := value.names[0]) in self.matchers and name in earlier:
                self.matched.add(name)
                exact = tuple(other for other in take.filters if other != (index, value))
                return Take(take.binds, exact), LooseFilter(
                    index, name, self.matchers[name], bool(self.session.keep)
                )
        return take, None

    def _next_pages(self, loop: Loop, flow: Flow) -> bool:
        """Plans a one-request Loop back to the node just reached as that step's next pages."""
        # Sets and Wheres between the Request and the Loop go on to apply to every page's rows.
        at = max(
            (n for n, step in enumerate(flow.steps) if not isinstance(step, Compute | Filter)), default=-1
        )
        last = flow.steps[at] if at >= 0 else None
        before = [step for step in loop.steps[:-1] if isinstance(step, Set | Where)]
        if len(before) != len(loop.steps) - 1 or not isinstance(last, Follow):
            return False
        request = loop.steps[-1]
        if not isinstance(request, Request):
            return False
        edge = self._edges.get(request.edge)
        node = last.hop.node
        if edge is None or not edge.source == edge.dest == node.name:
            return False
        between = [step for step in flow.steps[at + 1 :] if isinstance(step, Compute)]
        computations = [self._computation(step, flow) for step in before]
        if carried := [
            step
            for step in between
            if step.variable in {c.variable for c in computations if isinstance(c, Compute)}
        ]:
            what = f"{carried[0].variable} is set both before the next-page Loop and in it"
            self.diagnostics.add(
                carried[0].value.place, what, "move this Set before the first page's Request"
            )
        hop = self._hop(request, edge, flow)
        inherited = last.takes[-1]
        restated = {(node.passes.names[n], value.written) for n, value in inherited.filters}
        if last.loose:
            restated.add((node.passes.names[last.loose.field], f"${last.loose.variable}"))
        body = replace(flow, in_loop=True)
        own = self._take([b for b in request.takes if (b.name, b.value.written) not in restated], node, body)
        rebound = {name for _, name in own.binds}
        kept = tuple(bind for bind in inherited.binds if bind[1] not in rebound)
        take = Take(kept + own.binds, inherited.filters + own.filters)
        next_page = NextPageLoop(
            hop, take, edge.max if loop.max is None else loop.max, len(last.nexts), tuple(computations)
        )
        next_page = replace(next_page, before=(*needed(between, next_page.reads), *computations))
        flow.steps[at] = replace(last, nexts=(*last.nexts, next_page))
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
        hop = self.hop(self.number(request.place), edge, arguments, fixed, before, self._is_stateful)
        hop = replace(hop, login=self._login, condition=request.condition)
        if request.condition:
            self._check_reads(request.condition, flow)
        if self._login and self._login.first is None:
            self._login = replace(self._login, first=hop)
        flow.reached.pop(edge.dest, None)
        flow.reached[edge.dest] = hop
        return hop

    def _rebound(self) -> set[str]:
        """The variables that some step gives a value."""
        pending = [step for episode in self.session.episodes for step in episode.steps]
        names: set[str] = set()
        while pending:
            step = pending.pop()
            match step:
                case Loop():
                    pending += step.steps
                case Try():
                    pending += (inner for way in step.ways for inner in way)
                case Set():
                    names.add(step.name)
                case Request():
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
        for template in edge.formulas:
            for name in (name for name in template.names if name in edge.names and name not in arguments):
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
            if value.written in self.session.variables and value.written not in flow.bound:
                what = f'Value="{value.written}" is text, and would keep only the records that say just that'
                self.diagnostics.add(value.place, what, f'write Value="${value.written}"')
                variable = self.session.variables[value.written]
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

    def _check_reads(self, template: Template | Expression, flow: Flow) -> None:
        for name in template.names:
            if name not in self.session.variables:
                remedy = choose_from(name, self.session.variables, "declare it with <SessionVar>")
                self.diagnostics.add(template.place, f"there is no variable {name}", remedy)
            elif name not in flow.bound and not flow.is_broken:
                remedy = (
                    'bind it in an earlier Request, depend on the episode that does, or make it Type="In"'
                )
                self.diagnostics.add(template.place, f"{name} has no value yet", remedy)
