"""Where a row goes after each step of a plan, and where equal rows must merge.

A row is the records that supply its columns. Two rows that have those in common, and agree on every
variable that a later step reads, have the same future, so only the first goes on. That is why records
that only lead somewhere multiply nothing, and why a loop comes to an end.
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
    Fallback,
    Filter,
    Follow,
    Gather,
    Join,
    Plan,
    Repeat,
    Step,
    Steps,
    branches,
    hops,
    page_of,
    walk,
)


@dataclass(frozen=True, slots=True, eq=False)
class Exit:
    """The end of one branch of a block."""

    block: Block
    branch: int


class Emit:
    """The end of the plan."""


Station: TypeAlias = Step | Exit | Emit

# The blocks that run each parent row in a scope of its own.
_SCOPED = Append | Join | Fallback | Gather


@dataclass(frozen=True, slots=True)
class Identity:
    """What tells rows apart at one point: the records behind some variables, and the values of others."""

    by_record: tuple[str, ...]
    by_value: tuple[str, ...]
    # Only rows of one page merge: on a stateful site, equal rows of two pages may stand for different states.
    is_local: bool = False


def reads(steps: Steps) -> frozenset[str]:
    return frozenset(name for step in walk(steps) for name in _reads(step))


def _reads(step: Step, *, of_next_pages: bool = True) -> frozenset[str]:
    if isinstance(step, Compute | Filter):
        return frozenset(
            [*step.names.values(), *([step.page] if isinstance(step, Compute) and step.page else [])]
        )
    if not isinstance(step, Follow):
        return frozenset()
    later = {name for take in step.takes for _, value in take.filters for name in value.names}
    later.update(*(next_page.reads for next_page in step.nexts if of_next_pages))
    return step.hop.reads | (later - _writes(step)) | ({step.loose.variable} if step.loose else set())


def _writes(step: Station) -> frozenset[str]:
    if isinstance(step, Follow):
        return frozenset({page_of(step.hop.node.name), *(name for _, name in step.take.binds)})
    if isinstance(step, Append | Fallback):
        return step.binds
    return frozenset(
        {step.counter} if isinstance(step, Cycle) else {step.variable} if isinstance(step, Compute) else ()
    )


def binds(steps: Steps) -> frozenset[str]:
    """Every variable that the steps may give a value."""
    names: set[str | None] = set()
    for step in walk(steps):
        names |= _writes(step)
        if isinstance(step, Follow):
            names.update(name for take in step.takes for _, name in take.binds)
            names.update(*(binds(next_page.before) for next_page in step.nexts))
        elif isinstance(step, Append):
            names.add(step.tag)
    return frozenset(filter(None, names))


def _closure(names: frozenset[str], implications: list[tuple[set[str], set[str]]]) -> frozenset[str]:
    while new := {name for causes, effects in implications if causes & names for name in effects} - names:
        names |= new
    return names


class Dataflow:
    def __init__(self, plan: Plan) -> None:
        steps = list(walk(plan.steps))
        follows = [step for step in steps if isinstance(step, Follow)]
        columns = frozenset(plan.columns.values())
        # The variables that are bound to fields.
        self.fields = frozenset(name for step in follows for take in step.takes for _, name in take.binds)
        sets = [(set(step.names.values()), {step.variable}) for step in steps if isinstance(step, Compute)]
        from_pages = _closure(self.fields, sets)
        # The columns that pages supply; and with them, the variables that such a column is computed from.
        self.extracted = from_pages & columns
        self.sourced = from_pages & _closure(columns, [(result, operands) for operands, result in sets])
        # The variables that do nothing but lead to next pages.
        self.next_links = {name for step in follows for next_page in step.nexts for name in next_page.reads}
        self.next_links -= self.sourced.union(*(_reads(step, of_next_pages=False) for step in steps))
        self._output = columns | {step.tag for step in steps if isinstance(step, Append) and step.tag}
        self._given = frozenset({*plan.constants, *(variable.name for variable in plan.inputs)}) - binds(
            plan.steps
        )
        # The variables that a joined row takes from the second branch.
        self.right_side = {
            s: binds(s.branches[1]) - binds(s.branches[0]) for s in steps if isinstance(s, Join)
        }
        # Whether an input row makes one request at a time, depth first.
        self.is_sequential = any(hop.is_stateful for hop in hops(plan.steps))

        self.then: dict[Step, Station] = {}
        self.starts: dict[Block, tuple[Station, ...]] = {}
        # Each Cycle by its counter, with the number of blocks around it that have a scope of their own.
        self.cycles: dict[str, tuple[Cycle, int]] = {}
        self._stations: list[Station] = [Emit()]
        self.first = self._wire(plan.steps, self._stations[0], 0)

        # The variables that may be read at or after each station.
        self.live: dict[Station, frozenset[str]] = dict.fromkeys(self._stations, frozenset())
        self._find_live()
        self.entering = {
            c: self._identity(self.live[self.starts[c][0]] - {c.counter}) for c, _ in self.cycles.values()
        }
        # Only for the steps that can give one row twice.
        self.leaving: dict[Step, Identity] = {}
        self._find_repeats(plan.steps, True)

    def _wire(self, steps: Steps, end: Station, depth: int) -> Station:
        for step in reversed(steps):
            self.then[step] = end
            self._stations.append(step)
            end = step
            if not isinstance(step, Block):
                continue
            if isinstance(step, Cycle):
                self.cycles[step.counter] = step, depth
            exits = [Exit(step, n) for n in range(len(step.branches))]
            self._stations += exits
            inner = depth + isinstance(step, _SCOPED)
            self.starts[step] = tuple(
                self._wire(b, e, inner) for b, e in zip(step.branches, exits, strict=True)
            )
        return end

    def _successors(self, station: Station) -> Iterator[Station]:
        if isinstance(station, Exit):
            block = station.block
            yield (
                self.starts[self.cycles[block.counter][0]][0]
                if isinstance(block, Repeat)
                else self.then[block]
            )
        elif not isinstance(station, Emit):
            if isinstance(station, Block):
                yield from self.starts[station]
            if not isinstance(station, Join | Gather | Cycle):
                yield self.then[station]

    def _uses(self, station: Station) -> frozenset[str]:
        if isinstance(station, Emit):
            return self._output
        if isinstance(station, Exit):
            return frozenset(station.block.on if isinstance(station.block, Join) else ())
        if isinstance(station, Repeat) and self.cycles[station.counter][0].returns is not None:
            return frozenset({station.counter})
        return _reads(station)

    def _find_live(self) -> None:
        effects = [(s, self._uses(s), _writes(s), list(self._successors(s))) for s in self._stations]
        is_changing = True
        while is_changing:
            is_changing = False
            for station, uses, writes, successors in effects:
                live = uses | (frozenset[str]().union(*(self.live[s] for s in successors)) - writes)
                is_changing |= live != self.live[station]
                self.live[station] = live

    def _identity(self, live: frozenset[str], is_local: bool = False) -> Identity:
        by_value = live - self.sourced - self._given
        return Identity(tuple(sorted(live & self.sourced)), tuple(sorted(by_value)), is_local)

    def _find_repeats(self, steps: Steps, is_keyed: bool) -> None:
        """`is_keyed`: no two of the rows that come in have the same records behind their columns."""
        for step in steps:
            for branch in branches(step):
                self._find_repeats(branch, isinstance(step, _SCOPED))
            if isinstance(step, Repeat) or (is_keyed and self._keeps_rows_apart(step)):
                continue
            is_local = self.is_sequential and not isinstance(step, Join | Gather)
            is_local = is_local and not isinstance(self.then[step], Emit)
            identity = self.leaving[step] = self._identity(self.live[self.then[step]], is_local)
            # Rows that only the operands of a later Set tell apart may still come to be one.
            is_keyed = not (identity.by_value or is_local or self.cycles) and self.sourced == self.extracted

    def _keeps_rows_apart(self, step: Step) -> bool:
        if isinstance(step, Follow):
            return self._gives_each_record_a_row(step)
        return isinstance(step, Filter) or (isinstance(step, Compute) and step.variable not in self.fields)

    def _gives_each_record_a_row(self, step: Follow) -> bool:
        passes = step.hop.node.passes
        if len(passes.groups) != 1 or any(take != step.take for take in step.takes):
            return False
        columns = {passes.names[n] for n, name in step.take.binds if name in self.extracted}
        rules = passes.groups[0]
        return all(any(f.name in columns and not f.is_repeated for f in rule.fields) for rule in rules)
