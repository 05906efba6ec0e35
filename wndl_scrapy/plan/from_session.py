"""The plan of a session: how the rows of its episodes continue and combine."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wndl_scrapy import limits
from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.model import Script, Session
from wndl_scrapy.plan.bindings import Flow
from wndl_scrapy.plan.builder import DeclaredColumn
from wndl_scrapy.plan.dataflow import reads
from wndl_scrapy.plan.episode_order import Stage, earlier_and_later, independent_groups, stages
from wndl_scrapy.plan.from_episode import EpisodePlanner
from wndl_scrapy.plan.model import Append, Gather, Join, Plan, Steps, hops


def plan_session(script: Script, session: Session, diagnostics: Diagnostics) -> Plan:
    if len(session.episodes) > limits.PLAN_DEPTH:
        what = f"the session has more than {limits.PLAN_DEPTH} episodes"
        raise diagnostics.fatal(session.place, what, "split it, or use an inputs file")
    return _SessionPlanner(script, session, diagnostics).build()


@dataclass(frozen=True)
class _Table:
    """The rows of some episodes, before they are combined with others."""

    name: str
    steps: Steps
    binds: frozenset[str]


class _SessionPlanner(EpisodePlanner):
    def build(self) -> Plan:
        variables = self.session.variables.values()
        given = {
            variable.name for variable in variables if variable.is_input or variable.constant is not None
        }
        flow = Flow(bound=set(given), fixed=set(given))
        self._stages(stages(self.session.episodes), flow)
        columns = list(self._columns(flow))
        self._check_matches(flow)
        return self.plan(self.session.name, variables, columns, tuple(flow.steps))

    def _columns(self, flow: Flow) -> Iterator[DeclaredColumn]:
        """Those that get a value only inside a Nest belong to its objects."""
        only_nested = self.nested - flow.bound
        for variable in self.session.variables.values():
            if not variable.is_column or variable.name in only_nested:
                continue
            if variable.name not in flow.bound and not flow.is_broken:
                remedy = f'bind a field to it with Value="${variable.name}", or make it Type="Tmp"'
                self.diagnostics.add(variable.place, f"the column {variable.name} never gets a value", remedy)
            yield DeclaredColumn(variable.heading, variable.name, variable.place)

    def _check_matches(self, flow: Flow) -> None:
        for name, match in self.session.matches.items():
            if name not in self.matched and not flow.is_broken:
                remedy = 'bind it in two episodes; if they have the same columns, write Combine="Join"'
                self.diagnostics.add(match.place, f"nothing is joined or filtered on {name}", remedy)
        fuzzy = [match for match in self.session.matches.values() if match.threshold]
        for match in fuzzy[1:]:
            self.diagnostics.add(
                match.place, "a second variable is fuzzy", "combine the two with <Set>, and match that"
            )

    def _stages(self, among: Sequence[Stage], flow: Flow) -> None:
        groups = independent_groups(among)
        if len(groups) > 1:
            self._combine(groups, flow)
        elif len(among) > 1:
            self._one_after_another(*earlier_and_later(among), flow)
        elif among:
            self._stage(among[0], flow)

    def _stage(self, stage: Stage, flow: Flow) -> None:
        def plan_episodes(body: Flow) -> None:
            for episode in stage.episodes:
                self.episode(episode, body)

        if stage.is_cycle:
            self.loop(plan_episodes, None, stage.episodes[0].place, flow)
        else:
            plan_episodes(flow)

    def _one_after_another(self, earlier: list[Stage], later: list[Stage], flow: Flow) -> None:
        """The later stages continue the rows of the earlier ones."""
        bound_before, start = set(flow.bound), len(flow.steps)
        self._stages(earlier, flow)
        newly_bound, middle = flow.bound - bound_before, len(flow.steps)
        earlier_steps = tuple(flow.steps[start:])
        if any(isinstance(step, Append) for step in earlier_steps):
            self._check_depend_on_all(earlier, later)
        self._stages(later, flow)
        if earlier_steps and not _waits_for(newly_bound, tuple(flow.steps[middle:])):
            # No value makes the later episodes wait for the earlier ones, so the plan has to.
            flow.steps[start:middle] = [Gather((earlier_steps,))]

    def _check_depend_on_all(self, appended: list[Stage], later: list[Stage]) -> None:
        for stage in later:
            if not stage.comes_after_all(appended):
                self.diagnostics.add(
                    stage.episodes[0].place,
                    f"{_names([stage])} depends on only some of the appended episodes {_names(appended)}",
                    "depend on all of them, or give it a copy of the one that it needs",
                )

    def _combine(self, groups: list[list[Stage]], flow: Flow) -> None:
        """Tables with the same columns are appended, and the tables that this leaves are joined."""
        branches = [flow.branch() for _ in groups]
        to_append: dict[Hashable, list[_Table]] = {}
        for group, branch in zip(groups, branches, strict=True):
            self._stages(group, branch)
            table = _Table(_names(group), tuple(branch.steps), frozenset(branch.bound - flow.bound))
            to_append.setdefault(self._append_key(table), []).append(table)
        for branch in branches:
            flow.absorb(branch)
        flow.steps += self._join(map(self._append, to_append.values())).steps

    def _append_key(self, table: _Table) -> Hashable:
        """Equal for the tables that are appended to each other."""
        if self.session.combine == "Union":
            return None
        columns = frozenset(name for name in table.binds if self.session.variables[name].is_column)
        if self.session.combine == "Join" or not columns:
            return table.name
        return columns

    def _join(self, tables: Iterable[_Table]) -> _Table:
        joined, *others = tables
        keeps = self.session.keep is not None, self.session.keep == "All"
        while others:
            # One that shares a variable goes first, so that no product is built only to be cut down.
            other = next((table for table in others if table.binds & joined.binds), others[0])
            others.remove(other)
            on = tuple(sorted(joined.binds & other.binds))
            self.matched.update(on)
            step = Join((joined.steps, other.steps), on, (joined.name, other.name), self.matchers, keeps)
            joined = _Table(f"{joined.name}, {other.name}", (step,), joined.binds | other.binds)
        return joined

    def _append(self, tables: list[_Table]) -> _Table:
        if len(tables) == 1:
            return tables[0]
        binds = frozenset[str]().union(*(table.binds for table in tables))
        step = Append(
            tuple(table.steps for table in tables), binds, tag=self.new_variable(self.session.place)
        )
        return _Table(", ".join(table.name for table in tables), (step,), binds)


def _names(group: Sequence[Stage]) -> str:
    return ", ".join(episode.name for stage in group for episode in stage.episodes)


def _waits_for(variables: set[str], steps: Steps) -> bool:
    """Whether the steps can make no request before one of the variables has its value."""
    if steps and isinstance(steps[0], Append | Join):
        return all(_first_request_reads(variables, branch) for branch in steps[0].branches)
    return _first_request_reads(variables, steps)


def _first_request_reads(variables: set[str], steps: Steps) -> bool:
    """Whether the first request of these steps, if they make any, needs one of the variables."""
    first = next((n for n, step in enumerate(steps) if any(hops((step,)))), None)
    return first is None or bool(variables & reads(steps[: first + 1]))
