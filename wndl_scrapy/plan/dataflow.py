"""Liveness analysis of a plan, which tells the engine when two rows are the same row.

This is the analysis that a compiler does. The plan is laid out as a control-flow graph, and a variable is
*live* at a point of that graph if a later step may read it before it is bound again. The columns are read at
the plan's end. The live sets are found in the usual way, by working backwards until nothing changes:

    live(point) = reads(point) | (live(successors of point) - writes(point))

Two rows that agree on every live variable have the same future, so only the first need go on. A variable that
supplies a column is compared by its *source*, the record that it came from, so that two equal records of a list
stay two rows. Any other variable is compared by its value.

For example, a page has two links to one book. Once the book has been fetched, the variable that held the link
is dead, so the two rows merge and the book comes out once. A loop ends for the same reason: sooner or later it
gives only rows that it has seen.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from wndl_scrapy.plan.model import (
    Append,
    Block,
    Compute,
    Cycle,
    Download,
    Fallback,
    Filter,
    Follow,
    Gather,
    Join,
    Nest,
    Plan,
    Repeat,
    Step,
    Steps,
    branches,
    follows,
    hops,
    nests,
    walk,
)


@dataclass(frozen=True, slots=True, eq=False)
class BranchEnd:
    """The end of one branch of a block."""

    block: Block
    branch: int


class PlanEnd:
    """The end of the plan, where a row is given out."""


# A place where a row can be: a node of the control-flow graph.
PlanPoint: TypeAlias = Step | BranchEnd | PlanEnd

# The blocks that run each parent row in a scope of its own.
_SCOPED = Append | Join | Fallback | Gather | Nest


@dataclass(frozen=True, slots=True)
class RowIdentity:
    """What tells rows apart at one point: the records behind some variables, and the values of others."""

    by_record: tuple[str, ...]
    by_value: tuple[str, ...]
    # Only rows of one page merge: on a stateful site, equal rows of two pages may stand for different states.
    is_local: bool = False


class Dataflow:
    def __init__(self, plan: Plan) -> None:
        self._classify_variables(plan)
        # Whether an input row makes one request at a time, depth first.
        self.is_sequential = any(hop.is_stateful for hop in hops(plan.steps))

        # The graph: the point after each step, and the first point of each branch of a block.
        self.after: dict[Step, PlanPoint] = {}
        self.starts: dict[Block, tuple[PlanPoint, ...]] = {}
        # Each Cycle by its counter, with the number of blocks around it that have a scope of their own.
        self.cycles: dict[str, tuple[Cycle, int]] = {}
        # For each Join, the variables that a joined row takes from the second branch.
        self.right_side: dict[Join, frozenset[str]] = {}
        end = PlanEnd()
        # For each Nest, what tells its objects apart.
        self.identity_of_objects: dict[Nest, RowIdentity] = {}
        self._points: list[PlanPoint] = [end]
        self.first = self._connect(plan.steps, end, 0)

        self.live = self._find_live_variables()

        # Where equal rows merge: on entering a loop, and after the steps that can give one row twice.
        self.identity_entering: dict[Cycle, RowIdentity] = {}
        for cycle, _ in self.cycles.values():
            self.identity_entering[cycle] = self._identity(self.live[self.starts[cycle][0]] - {cycle.counter})
        for nest in nests(plan.steps):
            self.identity_of_objects[nest] = self._identity(frozenset(nest.members.values()))
        self.identity_after: dict[Step, RowIdentity] = {}
        self._find_merge_points(plan.steps, True)

    def _classify_variables(self, plan: Plan) -> None:
        columns = frozenset(plan.columns.values())
        sets = [step for step in walk(plan.steps) if isinstance(step, Compute)]
        # The variables that are bound to fields, and those that Nests bind.
        self.fields = _bound_to_fields(plan.steps)
        self.lists = frozenset(nest.variable for nest in nests(plan.steps))
        from_pages = _with_results(self.fields | self.lists, sets)
        # The columns that pages supply: with the members of each Nest, and without.
        self.extracted = from_pages & plan.column_variables
        self.extracted_columns = from_pages & columns
        # Those columns and the variables that they are computed from. A row keeps a source for each of these.
        self.sourced = from_pages & _with_operands(plan.column_variables, sets)
        # The variables that do nothing but lead to next pages.
        self.next_links = _read_only_by_next_pages(plan.steps) - self.sourced
        # What is read at the plan's end.
        self._output = columns | {s.tag for s in walk(plan.steps) if isinstance(s, Append) and s.tag}
        # The variables that are the same in all the rows of one input row, and so tell none apart.
        inputs = frozenset(variable.name for variable in plan.inputs)
        self._unchanging = inputs.union(plan.constants) - binds(plan.steps)

    def _connect(self, steps: Steps, end: PlanPoint, depth: int) -> PlanPoint:
        """Adds steps that lead to `end` to the graph, and returns their first point."""
        for step in reversed(steps):
            self.after[step] = end
            self._points.append(step)
            if isinstance(step, Block):
                self._connect_block(step, depth)
            end = step
        return end

    def _connect_block(self, block: Block, depth: int) -> None:
        if isinstance(block, Cycle):
            self.cycles[block.counter] = block, depth
        elif isinstance(block, Join):
            self.right_side[block] = binds(block.branches[1]) - binds(block.branches[0])
        inner_depth = depth + 1 if isinstance(block, _SCOPED) else depth
        starts = []
        for number, branch in enumerate(block.branches):
            end = BranchEnd(block, number)
            self._points.append(end)
            starts.append(self._connect(branch, end, inner_depth))
        self.starts[block] = tuple(starts)

    def _successors(self, point: PlanPoint) -> Iterator[PlanPoint]:
        match point:
            case PlanEnd() | BranchEnd(block=Nest()):
                return
            case BranchEnd(block=Repeat() as repeat):
                cycle, _ = self.cycles[repeat.counter]
                yield self.starts[cycle][0]
            case BranchEnd():
                yield self.after[point.block]
            case Join() | Gather() | Cycle():
                yield from self.starts[point]
            case Append() | Fallback() | Repeat() | Nest():
                # A row can also pass these without going through a branch.
                yield from self.starts[point]
                yield self.after[point]
            case _:
                yield self.after[point]

    def _read_at(self, point: PlanPoint) -> frozenset[str]:
        if isinstance(point, PlanEnd):
            return self._output
        if isinstance(point, BranchEnd) and isinstance(point.block, Nest):
            return frozenset(point.block.members.values())
        if isinstance(point, BranchEnd):
            return frozenset(point.block.on if isinstance(point.block, Join) else ())
        if isinstance(point, Repeat) and self.cycles[point.counter][0].returns is not None:
            return frozenset({point.counter})
        return _reads(point)

    def _find_live_variables(self) -> dict[PlanPoint, frozenset[str]]:
        """The variables that may be read at or after each point."""
        live: dict[PlanPoint, frozenset[str]] = dict.fromkeys(self._points, frozenset())
        effects = [(p, self._read_at(p), _writes(p), list(self._successors(p))) for p in self._points]
        is_changing = True
        while is_changing:
            is_changing = False
            for point, read, written, successors in effects:
                live_after = frozenset[str]().union(*(live[successor] for successor in successors))
                live_here = read | (live_after - written)
                is_changing |= live_here != live[point]
                live[point] = live_here
        return live

    def _identity(self, live: frozenset[str], is_local: bool = False) -> RowIdentity:
        by_value = live - self.sourced - self._unchanging
        return RowIdentity(tuple(sorted(live & self.sourced)), tuple(sorted(by_value)), is_local)

    def _find_merge_points(self, steps: Steps, are_distinct: bool) -> None:
        """Remembering rows has a cost, so it is left out after steps that cannot give one row twice.

        `are_distinct` says that no two of the rows that come in have the same records behind their columns.
        """
        for step in steps:
            for branch in branches(step):
                self._find_merge_points(branch, isinstance(step, _SCOPED))
            if isinstance(step, Repeat) or (are_distinct and self._keeps_rows_distinct(step)):
                continue
            identity = self._identity(self.live[self.after[step]], self._merges_locally(step))
            self.identity_after[step] = identity
            are_distinct = self._leaves_rows_distinct(identity)

    def _merges_locally(self, step: Step) -> bool:
        if isinstance(step, Join | Gather) or isinstance(self.after[step], PlanEnd):
            return False
        return self.is_sequential

    def _leaves_rows_distinct(self, identity: RowIdentity) -> bool:
        # Rows that only the operands of a later Set tell apart may still come to be one.
        return not (identity.by_value or identity.is_local or self.cycles) and self.sourced == self.extracted

    def _keeps_rows_distinct(self, step: Step) -> bool:
        if isinstance(step, Follow):
            # Two of a sitemap's addresses may lead to one page.
            return not step.sitemap and self._gives_each_record_a_column(step)
        return isinstance(step, Filter | Nest | Download) or (
            isinstance(step, Compute) and step.variable not in self.fields
        )

    def _gives_each_record_a_column(self, step: Follow) -> bool:
        """Whether each record has a column of its own, and not just those that all of its page's records share."""
        rule_set = step.hop.node.rule_set
        if len(rule_set.groups) != 1 or any(take != step.take for take in step.takes):
            return False
        columns = {rule_set.names[n] for n, name in step.take.binds if name in self.extracted}
        for rule in rule_set.groups[0]:
            if not any(field.name in columns and not field.is_repeated for field in rule.fields):
                return False
        return True


def reads(steps: Steps) -> frozenset[str]:
    """Every variable that the steps may read."""
    return frozenset[str]().union(*map(_reads, walk(steps)))


def binds(steps: Steps) -> frozenset[str]:
    """Every variable that the steps may give a value."""
    names = set(_bound_to_fields(steps))
    for step in walk(steps):
        names |= _writes(step)
        if isinstance(step, Follow):
            for loop in step.next_page_loops:
                names |= binds(loop.before)
        elif isinstance(step, Append) and step.tag:
            names.add(step.tag)
    return frozenset(names)


def _reads(step: Step, *, with_next_pages: bool = True) -> frozenset[str]:
    """What a step reads of the row that comes to it. A block's branches are points of their own."""
    if isinstance(step, Follow):
        return _reads_of_follow(step, with_next_pages)
    if isinstance(step, Download):
        return step.hop.reads.union(step.fields)
    if isinstance(step, Compute) and step.page:
        return frozenset({*step.names.values(), step.page})
    if isinstance(step, Compute | Filter):
        return frozenset(step.names.values())
    if isinstance(step, Nest) and step.page:
        return frozenset({step.page})
    return frozenset()


def _reads_of_follow(step: Follow, with_next_pages: bool) -> frozenset[str]:
    # These are read once a page has come, by which time the step has bound its own variables.
    read_later: set[str] = set()
    for take in step.takes:
        for _, wanted in take.filters:
            read_later.update(wanted.names)
    if with_next_pages:
        read_later.update(*(loop.reads for loop in step.next_page_loops))
    names = step.reads | (read_later - step.binds)
    return names | {step.loose.variable} if step.loose else names


def _writes(point: PlanPoint) -> frozenset[str]:
    """The variables whose earlier values are gone after this point."""
    if isinstance(point, Follow | Append | Fallback):
        return point.binds
    if isinstance(point, Cycle):
        return frozenset({point.counter})
    if isinstance(point, Compute | Nest):
        return frozenset({point.variable})
    return frozenset()


def _bound_to_fields(steps: Steps) -> frozenset[str]:
    names: set[str] = set()
    for step in follows(steps):
        names.update(name for _, name in step.all_binds)
    return frozenset(names)


def _read_only_by_next_pages(steps: Steps) -> frozenset[str]:
    names: set[str] = set()
    for follow in follows(steps):
        names.update(*(loop.reads for loop in follow.next_page_loops))
    for step in walk(steps):
        names -= _reads(step, with_next_pages=False)
    return frozenset(names)


def _with_results(names: frozenset[str], sets: list[Compute]) -> frozenset[str]:
    """The variables, and all that are computed from them, however indirectly."""
    while True:
        results = {step.variable for step in sets if not names.isdisjoint(step.names.values())}
        if results <= names:
            return names
        names |= results


def _with_operands(names: frozenset[str], sets: list[Compute]) -> frozenset[str]:
    """The variables, and all that they are computed from, however indirectly."""
    while True:
        operands = set[str]().union(*(step.names.values() for step in sets if step.variable in names))
        if operands <= names:
            return names
        names |= operands
