"""What happens to a row at each station of a plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from wndl_scrapy.engine.following import Ask, Follower
from wndl_scrapy.engine.plan import Append, Cycle, Follow, Gather, Join, Plan, Repeat, Step
from wndl_scrapy.engine.routes import Emit, Exit, Identity, Routes, Station
from wndl_scrapy.engine.rows import Row, as_text, comparable, digest
from wndl_scrapy.engine.scope import Scope, Work
from wndl_scrapy.engine.tally import Tally
from wndl_scrapy.extract.rule import Plain


class Stations:
    def __init__(
        self, plan: Plan, routes: Routes, tally: Tally, ask: Ask, emit: Callable[[dict[str, Plain]], None]
    ) -> None:
        self._plan, self._routes, self._tally, self._emit = plan, routes, tally, emit
        self._follower = Follower(routes, tally, ask, self._onward)

    def send(self, station: Station, row: Row, scope: Scope) -> tuple[Work, Scope] | None:
        """The task that the row begins there, if any."""
        match station:
            case Emit():
                self._deliver(row)
                return None
            case Follow():
                return self._follower.follow(station, row, scope), scope
            case Exit(block=Cycle() as cycle):
                return self._onward(cycle, [row], scope), scope
            case Exit(block=Repeat() as repeat):
                cycle, _ = self._routes.cycles[repeat.counter]
                return self._enter(cycle, row, row.values[cycle.counter] + 1, scope), scope
            case Exit():
                outer = scope.outer(scope.depth - 1)
                return self._onward(station.block, scope.collect(station.branch, row), outer), outer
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

    def _onward(self, step: Step, rows: Iterable[Row], scope: Scope) -> Work:
        station, identity = self._routes.then[step], self._routes.leaving.get(step)
        for row in rows:
            if identity is not None:
                key = _key(step, identity, row)
                if key in scope.seen:
                    continue
                scope.seen[key] = 0
            yield station, row, scope

    def _deliver(self, row: Row) -> None:
        """A row of nulls is kept only if real records gave all of them."""
        is_padded = any(row.sources.get(name) is None for name in self._routes.extracted)
        if is_padded and not self._follower.holds_a_column(row):
            self._tally.report.dropped["no page gave any column"] += 1
        elif self._plan.columns:
            self._tally.report.rows += 1
            self._emit(self._tally.columns(row))

    def _enter(self, cycle: Cycle, row: Row, returns: int, scope: Scope) -> Work:
        """A row comes in again only by a shorter way than before, and only if Max makes that matter."""
        if cycle.returns is None:
            returns = 0
        elif returns > cycle.returns:
            return
        key = _key(cycle.counter, self._routes.entering[cycle], row)
        if returns < scope.seen.get(key, returns + 1):
            scope.seen[key] = returns
            yield (
                self._routes.starts[cycle][0],
                Row({**row.values, cycle.counter: returns}, row.sources),
                scope,
            )

    def _repeat(self, repeat: Repeat, row: Row, scope: Scope) -> Work:
        cycle, depth = self._routes.cycles[repeat.counter]
        yield self._routes.then[repeat], row, scope
        if row.values[cycle.counter] == cycle.returns:
            self._tally.report.note("a loop reached its Max, so the site may have more")
        else:
            yield self._routes.starts[repeat][0], row, scope.outer(depth)

    def _append(self, append: Append, row: Row, scope: Scope) -> Work:
        found = False

        def collect(branch: int, result: Row) -> Iterable[Row]:
            nonlocal found
            found = True
            return [Row({**result.values, append.tag: branch}, result.sources) if append.tag else result]

        inner = scope.inner(collect)
        # A loop's last trip may have left values in the variables of a branch that this row does not take.
        blank = Row(
            {**row.values, **dict.fromkeys(append.binds)},
            {name: source for name, source in row.sources.items() if name not in append.binds},
        )
        for start in self._routes.starts[append]:
            yield start, blank, inner
        yield inner
        if not found and not inner.has_lost_rows:
            yield from self._follower.found_nothing(append, row, scope)

    def _join(self, join: Join, row: Row, scope: Scope) -> Work:
        sides: list[dict[tuple[str | None, ...], list[Row]]] = [defaultdict(list), defaultdict(list)]
        of_the_right = self._routes.right_side[join]

        def collect(branch: int, result: Row) -> Iterator[Row]:
            key = tuple(as_text(result.values.get(name)) for name in join.on)
            sides[branch][key].append(result)
            partners = [] if None in key else list(sides[1 - branch].get(key, ()))
            pairs = ((other, result) if branch else (result, other) for other in partners)
            return (_paired(left, right, join, of_the_right) for left, right in pairs)

        inner = scope.inner(collect)
        for start in self._routes.starts[join]:
            yield start, row, inner
        yield inner
        on = f" on {', '.join(join.on)}" if join.on else ""
        for side, others, (name, other) in zip(
            sides, sides[::-1], (join.names, join.names[::-1]), strict=True
        ):
            if unmatched := sum(len(rows) for key, rows in side.items() if None in key or key not in others):
                self._tally.report.dropped[f"of episode {name}, with no match{on} in {other}"] += unmatched

    def _gather(self, gather: Gather, row: Row, scope: Scope) -> Work:
        rows: list[Row] = []

        def collect(branch: int, result: Row) -> Iterable[Row]:
            rows.append(result)
            return ()

        inner = scope.inner(collect)
        yield self._routes.starts[gather][0], row, inner
        yield inner
        yield from self._onward(gather, rows, scope)


def _key(point: Step | str, identity: Identity, row: Row) -> bytes:
    sources = [row.sources.get(name) for name in identity.by_record]
    values = [comparable(row.values.get(name)) for name in identity.by_value]
    return digest((point if isinstance(point, str) else id(point), sources, values))


def _paired(left: Row, right: Row, join: Join, of_the_right: frozenset[str]) -> Row:
    # Both sides supply a column that they are joined on.
    both = {name: (left.sources[name], right.sources[name]) for name in join.on if name in left.sources}
    values = {name: right.values.get(name) for name in of_the_right}
    sources = {name: right.sources[name] for name in of_the_right if name in right.sources}
    return Row({**left.values, **values}, {**left.sources, **sources, **both})
