"""The plan of a session: how the rows of its episodes continue and combine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.model import Script, Session
from wndl_scrapy.plan.dataflow import reads
from wndl_scrapy.plan.episode_order import Stage, cut, independent, stages
from wndl_scrapy.plan.from_episode import Flow, StepPlanner
from wndl_scrapy.plan.model import Append, Gather, Join, Plan, Steps, hops


def plan_session(script: Script, session: Session, diagnostics: Diagnostics) -> Plan:
    if len(session.episodes) > limits.PLAN_DEPTH:
        what = f"the session has more than {limits.PLAN_DEPTH} episodes"
        raise diagnostics.fatal(session.place, what, "split it, or use an inputs file")
    return _SessionPlanner(script, session, diagnostics).whole()


@dataclass(frozen=True)
class _Table:
    """The rows of some episodes, before they are combined with others."""

    name: str
    steps: Steps
    binds: frozenset[str]


class _SessionPlanner(StepPlanner):
    def whole(self) -> Plan:
        variables = self.session.variables.values()
        given = {
            variable.name for variable in variables if variable.is_input or variable.constant is not None
        }
        flow = Flow(bound=set(given), fixed=set(given))
        self._stages(stages(self.session.episodes), flow)
        columns = [variable for variable in variables if variable.is_column]
        for variable in columns:
            if variable.name not in flow.bound and not flow.is_broken:
                remedy = f'bind a field to it with Value="${variable.name}", or make it Type="Tmp"'
                self.diagnostics.add(variable.place, f"the column {variable.name} never gets a value", remedy)
        self._check_matches(flow)
        headings = [(variable.heading, variable.name, variable.place) for variable in columns]
        return self.plan(self.session.name, variables, headings, tuple(flow.steps))

    def _check_matches(self, flow: Flow) -> None:
        for name, match in self.session.matches.items():
            if name not in self.matched and not flow.is_broken:
                remedy = 'bind it in two episodes; if they have the same columns, write Combine="Join"'
                self.diagnostics.add(match.place, f"nothing is joined or filtered on {name}", remedy)
        for match in [match for match in self.session.matches.values() if match.threshold][1:]:
            self.diagnostics.add(
                match.place, "a second variable is fuzzy", "combine the two with <Set>, and match that"
            )

    def _stages(self, among: Sequence[Stage], flow: Flow) -> None:
        groups = independent(among)
        if len(groups) > 1:
            self._combine(groups, flow)
        elif len(among) > 1:
            self._continue(*cut(among), flow)
        elif among:
            self._stage(among[0], flow)

    def _stage(self, stage: Stage, flow: Flow) -> None:
        def plan_trip(body: Flow) -> None:
            for episode in stage.episodes:
                self.episode(episode, body)

        if stage.is_cycle:
            self.loop(plan_trip, None, stage.episodes[0].place, flow)
        else:
            plan_trip(flow)

    def _continue(self, earlier: list[Stage], later: list[Stage], flow: Flow) -> None:
        before, start = set(flow.bound), len(flow.steps)
        self._stages(earlier, flow)
        shared, middle = flow.bound - before, len(flow.steps)
        is_appended = any(isinstance(step, Append) for step in flow.steps[start:])
        for stage in later:
            if is_appended and not all(stage.comes_after(other) for other in earlier):
                self.diagnostics.add(
                    stage.episodes[0].place,
                    f"{_names([stage])} depends on only some of the appended episodes {_names(earlier)}",
                    "depend on all of them, or give it a copy of the one that it needs",
                )
        self._stages(later, flow)
        rest = tuple(flow.steps[middle:])
        firsts = rest[0].branches if rest and isinstance(rest[0], Append | Join) else (rest,)
        if middle > start and not all(map(partial(_waits_for, shared), firsts)):
            # No value makes the later episodes wait for the earlier ones, so the plan has to.
            flow.steps[start:middle] = [Gather((tuple(flow.steps[start:middle]),))]

    def _combine(self, groups: list[list[Stage]], flow: Flow) -> None:
        """Tables with the same columns are appended, and what that leaves is joined."""
        branches = [flow.branch() for _ in groups]
        alike: dict[object, list[_Table]] = {}
        for group, branch in zip(groups, branches, strict=True):
            self._stages(group, branch)
            table = _Table(_names(group), tuple(branch.steps), frozenset(branch.bound - flow.bound))
            columns = frozenset(name for name in table.binds if self.session.variables[name].is_column)
            is_joined = self.session.combine == "Join" or (not columns and self.session.combine is None)
            key = table.name if is_joined else "all" if self.session.combine == "Union" else columns
            alike.setdefault(key, []).append(table)
        for branch in branches:
            flow.absorb(branch)
        joined, *others = map(self._append, alike.values())
        while others:
            # One that shares a variable goes first, so that no product is built only to be cut down.
            other = max(others, key=lambda table: bool(table.binds & joined.binds))
            others.remove(other)
            on = tuple(sorted(joined.binds & other.binds))
            keeps = self.session.keep is not None, self.session.keep == "All"
            step = Join((joined.steps, other.steps), on, (joined.name, other.name), self.matchers, keeps)
            self.matched.update(on)
            joined = _Table(f"{joined.name}, {other.name}", (step,), joined.binds | other.binds)
        flow.steps += joined.steps

    def _append(self, tables: list[_Table]) -> _Table:
        if len(tables) == 1:
            return tables[0]
        binds = frozenset(name for table in tables for name in table.binds)
        step = Append(tuple(table.steps for table in tables), binds, tag=self.variable(self.session.place))
        return _Table(", ".join(table.name for table in tables), (step,), binds)


def _names(group: Sequence[Stage]) -> str:
    return ", ".join(episode.name for stage in group for episode in stage.episodes)


def _waits_for(variables: set[str], steps: Steps) -> bool:
    """Whether the first request of these steps, if they make any, needs one of the variables."""
    first = next((n for n, step in enumerate(steps) if any(hops((step,)))), None)
    return first is None or bool(variables & reads(steps[: first + 1]))
