"""What happens to a row at each station of a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from wndl_scrapy.engine.compute import Computer
from wndl_scrapy.engine.follow import Ask, Follower
from wndl_scrapy.engine.join import Joiner, TooManyNamesError
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.rows import Row, comparable, digest, lightened
from wndl_scrapy.engine.scope import Loss, Scope, Work
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.plan.dataflow import Dataflow, Emit, Exit, Identity, Station, binds
from wndl_scrapy.plan.model import (
    Append,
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
    page_of,
    walk,
)


class _Attempt(NamedTuple):
    """What one way of a Fallback came to."""

    rows: SpillList[Row]
    losses: list[Loss]

    @property
    def has_failed(self) -> bool:
        return any(loss.is_failure for loss in self.losses)


class Operators:
    def __init__(
        self, plan: Plan, routes: Dataflow, tally: Reporter, ask: Ask, emit: Callable[[Row], None]
    ) -> None:
        self._plan, self._routes, self._tally, self._emit = plan, routes, tally, emit
        self._computer = Computer(tally.report, routes.sourced)
        self._follower = Follower(routes, tally, self._computer, ask, self._onward)

    def send(self, station: Station, row: Row, scope: Scope) -> tuple[Work, Scope] | None:
        """The task that the row begins there, if any."""
        match station:
            case Emit():
                self._deliver(row)
                return None
            case Follow():
                return self._follower.follow(station, row, scope), scope
            case Compute():
                return self._onward(station, [self._computer.computed(station, row)], scope), scope
            case Filter():
                if self._computer.passes(station, row.values):
                    return self._onward(station, [row], scope), scope
                scope.lose(self._tally.drop(f"the Where on line {station.test.place.line} is false"))
                return None
            case Exit(block=Cycle() as cycle):
                return self._onward(cycle, [row], scope), scope
            case Exit(block=Repeat() as repeat):
                cycle, _ = self._routes.cycles[repeat.counter]
                return self._enter(cycle, row, row.values[cycle.counter] + 1, scope), scope
            case Exit():
                outer = scope.outer(scope.depth - 1)
                rows = scope.collect(station.branch, lightened(row, self._routes.live[station]))
                return self._onward(station.block, rows, outer), outer
            case Cycle():
                return self._enter(station, row, 0, scope), scope
            case Repeat():
                return self._repeat(station, row, scope), scope
            case Append():
                return self._append(station, row, scope), scope
            case Join():
                return self._join(station, row, scope), scope
            case Gather():
                return self._gather(station, row, scope), scope
            case Fallback():
                return self._fall_back(station, row, scope), scope

    def _onward(self, step: Step, rows: Iterable[Row], scope: Scope) -> Work:
        station, identity = self._routes.then[step], self._routes.leaving.get(step)
        seen = scope.run.marks() if identity and identity.is_local else scope.seen
        for row in rows:
            if identity is None or seen.add(_key(step, identity, row)):
                yield station, row, scope

    def _deliver(self, row: Row) -> None:
        """A row of nulls is kept only if real records gave all of them."""
        is_padded = any(row.sources.get(name) is None for name in self._routes.extracted)
        if is_padded and not self._follower.holds_a_column(row):
            self._tally.barren("no page gave any column").record()
        elif self._plan.columns:
            self._emit(row)

    def _enter(self, cycle: Cycle, row: Row, returns: int, scope: Scope) -> Work:
        """A row comes in again only by a shorter way than before, and only if Max makes that matter."""
        if cycle.returns is None:
            returns = 0
        elif returns > cycle.returns:
            self._tally.reach_max("a loop")
            return
        key = _key(cycle.counter, self._routes.entering[cycle], row)
        if (before := scope.seen.get(key)) is None or returns < before:
            scope.seen.set(key, returns)
            yield (
                self._routes.starts[cycle][0],
                Row({**row.values, cycle.counter: returns}, row.sources),
                scope,
            )

    def _repeat(self, repeat: Repeat, row: Row, scope: Scope) -> Work:
        cycle, depth = self._routes.cycles[repeat.counter]
        yield self._routes.then[repeat], row, scope
        if row.values[cycle.counter] == cycle.returns:
            self._tally.reach_max("a loop")
        else:
            yield self._routes.starts[repeat][0], row, scope.outer(depth)

    def _append(self, append: Append, row: Row, scope: Scope) -> Work:
        found = False

        def collect(branch: int, result: Row) -> Iterable[Row]:
            nonlocal found
            found = True
            return [Row({**result.values, append.tag: branch}, result.sources) if append.tag else result]

        inner = scope.inner(collect)
        for start in self._routes.starts[append]:
            yield start, _without(append.binds, row), inner
        yield inner
        if not found and not inner.has_lost_rows:
            yield from self._follower.found_nothing(append, row, scope)

    def _join(self, join: Join, row: Row, scope: Scope) -> Work:
        joiner = Joiner(join, self._routes.right_side[join], scope.run)
        inner = scope.inner(joiner.add)
        for start in self._routes.starts[join]:
            yield start, row, inner
        yield inner
        # After a failure, the best match or the missing one may be on the page that failed.
        is_whole = not inner.has_failed
        try:
            yield from self._onward(join, joiner.similar() if is_whole else (), scope)
        except TooManyNamesError as error:
            self._tally.report.errors.append(f"{error}; join on another variable as well, or split the run")
            is_whole = False
        on = f" on {', '.join(join.on)}" if join.on else ""
        for side, (name, other) in enumerate((join.names, join.names[::-1])):
            reason = f"of episode {name}, with no match{on} in {other}"
            reason += "" if is_whole else ", whose rows are not all there"
            if count := sum(1 for _ in joiner.unmatched(side)):
                if is_whole and join.keeps[side]:
                    self._tally.report.kept[reason] += count
                    yield from self._onward(join, joiner.unmatched(side), scope)
                else:
                    scope.lose(self._tally.drop(reason, count))

    def _gather(self, gather: Gather, row: Row, scope: Scope) -> Work:
        rows: SpillList[Row] = scope.run.pile()
        inner = scope.inner(_into(rows))
        yield self._routes.starts[gather][0], row, inner
        yield inner
        yield from self._onward(gather, rows, scope)

    def _fall_back(self, fallback: Fallback, row: Row, scope: Scope) -> Work:
        """A way's rows and losses wait until it has finished: if it fails half way, the next replaces it."""
        attempts = []
        for way, start in enumerate(self._routes.starts[fallback]):
            attempt = _Attempt(scope.run.pile(), [])
            inner = scope.inner(_into(attempt.rows), attempt.losses)
            yield start, _without(fallback.binds, row), inner
            yield inner
            if not self._has_found(fallback, way, attempt.rows):
                attempt = attempt._replace(rows=scope.run.pile())
            elif not attempt.has_failed:
                self._tally.fell_back(fallback, way)
                attempts = [attempt]
                break
            attempts.append(attempt)
        accepted = [attempt for attempt in attempts if attempt.has_failed] or attempts[-1:]
        losses = [loss for attempt in accepted for loss in attempt.losses]
        for loss in losses:
            scope.lose(loss)
        if rows := max((attempt.rows for attempt in accepted), key=len):
            yield from self._onward(fallback, rows, scope)
        elif not losses:
            yield from self._follower.found_nothing(fallback, row, scope)

    def _has_found(self, fallback: Fallback, way: int, rows: Iterable[Row]) -> bool:
        """Whether a row got a column on the way or got to its end, and was not just padded with nulls."""
        steps = fallback.branches[way]
        last = [page_of(step.hop.node.name) for step in walk(steps) if isinstance(step, Follow)][-1:]
        columns = binds(steps) & self._routes.fields & self._routes.sourced
        return any(
            all(row.values.get(page) for page in last) or any(row.sources.get(name) for name in columns)
            for row in rows
        )


def _into(rows: SpillList[Row]) -> Callable[[int, Row], Iterable[Row]]:
    def collect(branch: int, row: Row) -> Iterable[Row]:
        rows.add(row)
        return ()

    return collect


def _without(names: frozenset[str], row: Row) -> Row:
    """A loop's last trip may have left values in the variables of a branch that this row does not take."""
    sources = {name: source for name, source in row.sources.items() if name not in names}
    return Row({**row.values, **dict.fromkeys(names)}, sources)


def _key(point: Step | str, identity: Identity, row: Row) -> bytes:
    sources = [row.sources.get(name) for name in identity.by_record]
    values = [comparable(row.values.get(name)) for name in identity.by_value]
    return digest((point if isinstance(point, str) else id(point), sources, values))
