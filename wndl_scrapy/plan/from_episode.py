"""Planning the Requests, Loops and other steps of one episode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from wndl_scrapy.diagnostics import Diagnostics, Place, choose_from
from wndl_scrapy.language import model
from wndl_scrapy.language.model import Edge, Episode, Loop, Request, Script, Session, Set, Try, Where
from wndl_scrapy.plan.bindings import Binder, Flow
from wndl_scrapy.plan.builder import DeclaredColumn, PlanBuilder, sets_needed_for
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
    Nest,
    NextPageLoop,
    Repeat,
    Step,
    Steps,
    Take,
    follows,
    hops,
    page_of,
)


class EpisodePlanner(PlanBuilder):
    """Each method that takes a `Flow` adds its steps to that."""

    def __init__(self, script: Script, session: Session, diagnostics: Diagnostics) -> None:
        super().__init__(script, diagnostics)
        self.session = session
        self.matchers = {name: Matcher(match) for name, match in session.matches.items()}
        # The variables whose Match has a join or a filter to apply to.
        self.matched: set[str] = set()
        # The variables that are members of a Nest's objects.
        self.nested: set[str] = set()
        self._binder = Binder(session, diagnostics)
        self._edges = {edge.id: edge for edge in script.edges if edge.id}
        # These two are of the episode being planned.
        self._login: Login | None = None
        self._is_stateful: bool | None = None

    def episode(self, episode: Episode, flow: Flow) -> None:
        self._login = Login(*episode.login, None) if episode.login else None
        self._is_stateful = self.script.is_stateful if episode.is_stateful is None else episode.is_stateful
        for template in episode.login or ():
            self._binder.check_reads(template, flow)
        self._steps(episode.steps, flow)

    def loop(self, plan_body: Callable[[Flow], None], limit: int | None, place: Place, flow: Flow) -> None:
        """A loop that runs to a fixed point, or for `limit` iterations."""
        body = flow.branch()
        body.in_loop = True
        plan_body(body)
        body_steps = tuple(body.steps)
        if not body.is_broken and _fetches_without_binding(body_steps):
            remedy = "bind the fields that it reads, or put a next-page Loop right after its Request"
            self.diagnostics.add(place, "the loop binds no variable, so it would add nothing", remedy)
        counter = self.new_variable(place)
        steps: Steps
        if any(self.session.variables[name].is_column for name in body.bound - flow.bound):
            # The entering rows lack a column that only the body gives, so they go through it before going on.
            steps = (*body_steps, Repeat(branches=((),), counter=counter))
            returns = None if limit is None else limit - 1
        else:
            steps = (Repeat(branches=(body_steps,), counter=counter),)
            returns = limit
        flow.steps.append(Cycle((steps,), counter, returns))
        flow.absorb(body)

    def _steps(self, steps: Sequence[model.Step], flow: Flow) -> None:
        for step in steps:
            match step:
                case Request():
                    self._request(step, flow)
                case Try():
                    self._try(step, flow)
                case model.NestedSteps():
                    self._nest(step, flow)
                case Set() | Where():
                    flow.steps.append(self._binder.computation(step, flow))
                case Loop() if self._is_next_page_loop(step, flow):
                    self._next_page_loop(step, flow)
                case Loop():
                    self._general_loop(step, flow)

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
        bound_before = set(flow.bound)
        take = self._binder.take(request.takes, hop.node, flow)
        take, loose = self._split_off_loose_filter(take, bound_before)
        if_nothing = _if_nothing(flow, is_required=request.required or edge.required)
        flow.steps.append(Follow(hop, take, if_nothing, loose=loose))

    def _split_off_loose_filter(self, take: Take, bound_before: set[str]) -> tuple[Take, LooseFilter | None]:
        """A filter on a variable is a join too, so the session's Match applies to it."""
        for index, value in take.filters:
            name = value.names[0] if value.is_whole else ""
            if name in self.matchers and name in bound_before:
                self.matched.add(name)
                exact = tuple(other for other in take.filters if other != (index, value))
                loose = LooseFilter(index, name, self.matchers[name], keeps_unmatched=bool(self.session.keep))
                return Take(take.binds, exact), loose
        return take, None

    def _try(self, step: Try, flow: Flow) -> None:
        branches, lines = [], []
        new_variables: set[str] = set()
        for steps in step.branches:
            branch = flow.branch()
            self._steps(steps, branch)
            branches.append(branch)
            lines.append(steps[0].place.line if steps else step.place.line)
            new_variables |= branch.bound - flow.bound
            new_variables.update(map(page_of, branch.reached.keys() - flow.reached.keys()))
        parts = tuple(tuple(branch.steps) for branch in branches)
        if not any(hops(parts[0])) and not branches[0].is_broken:
            self.diagnostics.add(step.place, "<Try> makes no request before its <Else>", "add one")
        flow.steps.append(Fallback(parts, frozenset(new_variables), _if_nothing(flow), tuple(lines)))
        for branch in branches:
            flow.absorb(branch)

    def _nest(self, step: model.NestedSteps, flow: Flow) -> None:
        """Its objects hold the columns that get their first value inside it. Nothing else leaves it."""
        body = flow.branch()
        body.fixed = self._fixed(flow)
        body.in_loop, body.in_nest = False, True
        self._steps(step.steps, body)
        variables = self.session.variables.values()
        own = [v for v in variables if v.is_column and v.name in body.bound - flow.bound]
        self.nested.update(variable.name for variable in own)
        flow.is_broken |= body.is_broken
        columns = [DeclaredColumn(v.heading, v.name, v.place) for v in own]
        members = {} if body.is_broken else self.members(step.name, step.place, columns, self.session.name)
        self._binder.bind_list(step, flow)
        if step.name in members.values():
            what = f"{step.name} is the list, and is bound inside it too"
            self.diagnostics.add(step.place, what, "give one of the two another variable")
        flow.steps.append(Nest((tuple(body.steps),), step.name, members, step.required))

    def _general_loop(self, loop: Loop, flow: Flow) -> None:
        edges = [edge for edge in map(self._edge_of, loop.steps) if edge]
        if len(loop.steps) == len(edges) == 1:
            self._check_not_a_late_next_page_loop(loop, edges[0], flow)
        limit = loop.max
        if limit is None:
            limit = min((edge.max for edge in edges if edge.max is not None), default=None)
        self.loop(lambda body: self._steps(loop.steps, body), limit, loop.place, flow)

    def _check_not_a_late_next_page_loop(self, loop: Loop, edge: Edge, flow: Flow) -> None:
        if edge.source != edge.dest or edge.dest not in flow.reached:
            return
        latest = next(reversed(flow.reached))
        if latest != edge.dest:
            self.diagnostics.add(
                loop.place,
                f"the next pages of node {edge.dest} would get the values that node {latest} gave its first page",
                f"move the Loop up, right after the Request that reaches {edge.dest}",
            )

    def _is_next_page_loop(self, loop: Loop, flow: Flow) -> bool:
        """Whether it is one Request back to the node just reached, perhaps after some Sets and Wheres."""
        first_page = _latest_fetching_step(flow.steps)
        edge = self._edge_of(loop.steps[-1]) if loop.steps else None
        if not (
            isinstance(first_page, Follow) and edge and edge.source == edge.dest == first_page.hop.node.name
        ):
            return False
        return all(isinstance(step, Set | Where) for step in loop.steps[:-1])

    def _next_page_loop(self, loop: Loop, flow: Flow) -> None:
        """It becomes part of the Follow before it, so that the steps between the two apply to every page's rows."""
        first_page, request = _latest_fetching_step(flow.steps), loop.steps[-1]
        assert isinstance(first_page, Follow) and isinstance(request, Request)
        position, edge = flow.steps.index(first_page), self._edges[request.edge]
        sets_between = [step for step in flow.steps[position + 1 :] if isinstance(step, Compute)]
        own_steps = [self._binder.computation(s, flow) for s in loop.steps if isinstance(s, Set | Where)]
        self._check_not_set_twice(sets_between, own_steps)
        next_pages = NextPageLoop(
            hop=self._hop(request, edge, flow),
            take=self._inherited_take(first_page, request, flow),
            max=edge.max if loop.max is None else loop.max,
            rank=len(first_page.next_page_loops),
            before=tuple(own_steps),
        )
        before = (*sets_needed_for(next_pages.reads, sets_between), *own_steps)
        needed = next_pages.reads.union(*(step.names.values() for step in before))
        self._check_needs_no_list(loop, needed, flow.steps[position + 1 :])
        flow.steps[position] = replace(
            first_page, next_page_loops=(*first_page.next_page_loops, replace(next_pages, before=before))
        )

    def _check_needs_no_list(self, loop: Loop, needed: frozenset[str], between: Sequence[Step]) -> None:
        for step in between:
            if isinstance(step, Nest) and step.variable in needed:
                what = f"the next pages need the list {step.variable}, which is made after they are asked for"
                self.diagnostics.add(loop.place, what, "use only fields of the page")

    def _check_not_set_twice(self, sets_between: list[Compute], in_loop: list[Compute | Filter]) -> None:
        set_in_loop = {step.variable for step in in_loop if isinstance(step, Compute)}
        for step in sets_between:
            if step.variable in set_in_loop:
                what = f"{step.variable} is set both before the next-page Loop and in it"
                self.diagnostics.add(step.value.place, what, "move this Set before the first page's Request")
                return

    def _inherited_take(self, first_page: Follow, request: Request, flow: Flow) -> Take:
        """Next pages bind and filter as the page before them does, but for what their own Request binds."""
        node, inherited = first_page.hop.node, first_page.takes[-1]
        # A filter that is written again must stay a filter, though inside a loop it would bind.
        filters = {(node.rule_set.names[n], value.written) for n, value in inherited.filters}
        if first_page.loose:
            filters.add((node.rule_set.names[first_page.loose.field], f"${first_page.loose.variable}"))
        bindings = [each for each in request.takes if (each.name, each.value.written) not in filters]
        own = self._binder.take(bindings, node, replace(flow, in_loop=True))
        rebound = {name for _, name in own.binds}
        kept = tuple((n, name) for n, name in inherited.binds if name not in rebound)
        return Take(kept + own.binds, inherited.filters + own.filters)

    def _edge_of(self, step: model.Step) -> Edge | None:
        return self._edges.get(step.edge) if isinstance(step, Request) else None

    def _edge(self, request: Request) -> Edge | None:
        """None if the Request cannot be planned. An unknown Dest has been reported already."""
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
        arguments = self._binder.arguments(request, edge, flow)
        fixed = self._fixed(flow)
        hop = self.hop(self.new_number(request.place), edge, arguments, fixed, before, self._is_stateful)
        hop = replace(hop, login=self._login, condition=request.condition)
        if request.condition:
            self._binder.check_reads(request.condition, flow)
        if self._login and self._login.first is None:
            self._login = replace(self._login, first=hop)
        flow.reached.pop(edge.dest, None)
        flow.reached[edge.dest] = hop
        return hop

    def _fixed(self, flow: Flow) -> set[str]:
        """In a loop, a later step may replace an input with what a page says."""
        return flow.fixed - self._binder.ever_bound if flow.in_loop else set(flow.fixed)


def _if_nothing(flow: Flow, is_required: bool = False) -> IfNothing:
    if flow.in_loop:
        return IfNothing.END_ITERATION
    if is_required:
        return IfNothing.DROP
    if flow.in_nest:
        # A Nest leaves out the rows of nulls itself.
        return IfNothing.KEEP if any(hops(tuple(flow.steps))) else IfNothing.END_OBJECT
    return IfNothing.KEEP_IF_IT_HOLDS_A_COLUMN


def _fetches_without_binding(steps: Steps) -> bool:
    requests = list(follows(steps))
    return bool(requests) and not any(step.all_binds for step in requests)


def _latest_fetching_step(steps: Sequence[Step]) -> Step | None:
    """The last step that is not a Set, a Where or a Nest."""
    return next((step for step in reversed(steps) if not isinstance(step, Compute | Filter | Nest)), None)
