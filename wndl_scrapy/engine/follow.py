"""One row following one edge: its page, its next pages, and what becomes of it if they have nothing."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from wndl_scrapy.engine.compute import Computer
from wndl_scrapy.engine.fetch import Extracted, FailureKind, Gone
from wndl_scrapy.engine.pagination.chain import Chain, ChainEnd, PageRequest
from wndl_scrapy.engine.pagination.frontier import Frontier
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.reporter import Reporter
from wndl_scrapy.engine.request_builder import source_page
from wndl_scrapy.engine.rows import Row, as_text, digest, fill, join_key
from wndl_scrapy.engine.scope import InputRun, PendingFetch, Scope, Work
from wndl_scrapy.engine.spill import SpillList
from wndl_scrapy.extract.rule import is_blank, plain
from wndl_scrapy.extract.rule_set import Record
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import (
    Append,
    Fallback,
    Follow,
    IfNothing,
    LooseFilter,
    Step,
    hops,
    page_of,
)

Ask: TypeAlias = Callable[[InputRun, PageRequest], PendingFetch]

_SHARED_CURSOR = (
    "chains that began at different pages lead to this same request, so the server may keep a cursor, and "
    'rows already delivered may be under the wrong parent; write Stateful="true" on the Map, or "false" if not'
)


class Continuation(Protocol):
    def __call__(self, step: Step, rows: Iterable[Row], scope: Scope) -> Work: ...


@dataclass(slots=True)
class _Visit:
    """What one row has met at one step."""

    # For a loose filter, the rows by the name that their record has.
    candidates: SpillList[Row]
    names: dict[str, None] = field(default_factory=dict)
    found: bool = False
    failed: bool = False
    records: int = 0
    # The smallest total that the site has stated.
    total: float | None = None


class Follower:
    def __init__(
        self, routes: Dataflow, tally: Reporter, computer: Computer, ask: Ask, onward: Continuation
    ) -> None:
        self._routes, self._tally, self._computer, self._ask, self._onward = (
            routes,
            tally,
            computer,
            ask,
            onward,
        )

    def follow(self, step: Follow, row: Row, scope: Scope) -> Work:
        hop = step.hop
        has_page = hop.edge.source is None or source_page(hop, row.values) is not None
        if has_page and not self._computer.applies(hop, row.values):
            if step.if_nothing is not IfNothing.END:
                yield from self._pad(step, row, scope)
        elif asked := scope.run.asker.ask(hop, row.values):
            yield from self._visit(
                step, PageRequest(hop, asked, step.take, row.values, row.values), row, scope
            )
        else:
            if has_page and step.if_nothing not in (IfNothing.END, IfNothing.END_TRIP):
                node = self._tally.report.nodes[hop.node.name]
                node.missing_links += 1
                node.has_starved_a_row |= not self.holds_a_column(row)
            yield from self.found_nothing(step, row, scope)

    def _visit(self, step: Follow, first: PageRequest, row: Row, scope: Scope) -> Work:
        run, visit = scope.run, _Visit(scope.run.pile())
        chain = Chain(step, first, run, self._computer) if step.nexts else None
        # The next page loads while this one's rows go on, unless requests must go one at a time.
        frontier = chain and Frontier(step, run, None if self._routes.is_sequential else self._ask)
        for leg, ticket in itertools.chain([(first, None)], iter(frontier.pop, None) if frontier else ()):
            ticket = ticket or self._ask(run, leg)
            yield ticket
            outcome = ticket.outcome
            if leg.hop.may_keep_cursor and leg.came_from != ticket.came_from:
                outcome = Failure(
                    step.hop.node.name, *leg.asked.request[:2], _SHARED_CURSOR, FailureKind.REFUSED
                )
            if not isinstance(outcome, Extracted):
                if isinstance(outcome, Failure):
                    visit.failed = True
                    scope.lose(self._tally.failure(outcome, row if leg is first else None))
                if chain:
                    chain.note(ChainEnd.DEAD_LINK if isinstance(outcome, Gone) else ChainEnd.FAILED)
                continue
            if outcome.total is not None and (outcome.records or leg is first):
                visit.total = min(outcome.total, outcome.total if visit.total is None else visit.total)
            if chain and frontier:
                if not chain.admits(outcome, leg.take):
                    continue
                for onward in chain.legs(outcome, leg):
                    frontier.add(onward)
            visit.records += outcome.size
            yield from self._deliver(step, self._rows(step, leg, outcome, row), visit, scope)
        yield from self._conclude(step, first, chain, visit, row, scope)

    def _deliver(
        self, step: Follow, results: Iterator[tuple[Record, Row]], visit: _Visit, scope: Scope
    ) -> Work:
        if step.loose:
            for record, result in results:
                if name := as_text(record.values[step.loose.field]):
                    key = step.loose.matcher.key(name)
                    visit.names[key] = None
                    visit.candidates.add(result, digest(key))
        elif (first := next(results, None)) is not None:
            visit.found = True
            yield from self._onward(step, (result for _, result in itertools.chain([first], results)), scope)

    def _conclude(
        self, step: Follow, first: PageRequest, chain: Chain | None, visit: _Visit, row: Row, scope: Scope
    ) -> Work:
        name = step.hop.node.name
        if chain and visit.records:
            self._tally.report.nodes[name].chains[chain.ending.value] += 1
        if chain and chain.ending is ChainEnd.MAX:
            self._tally.report.has_reached_max = True
        if chain and chain.has_repeated_data:
            self._tally.report.note(
                f"two pages of node {name} differ only in their links, so their rows come twice"
            )
        if chain and chain.may_have_a_cursor:
            self._tally.report.note(
                f"the second page of node {name} is its own next page; "
                'if the site keeps a cursor, write Stateful="true" to get the rest'
            )
        if visit.failed:
            return
        if (
            visit.total is not None
            and visit.records < visit.total
            and not (chain and chain.ending is ChainEnd.MAX)
        ):
            scope.lose(self._tally.shortfall(name, first.asked.request.url, visit.records, visit.total))
        if step.loose and (best := _best(step.loose, row, visit.names)) is not None:
            yield from self._onward(step, visit.candidates.under(digest(best)), scope)
        elif not visit.found:
            yield from self.found_nothing(step, row, scope)

    def found_nothing(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        if step.if_nothing is IfNothing.END:
            return
        name = next(hops((step,))).node.name
        if step.if_nothing is IfNothing.END_TRIP:
            self._tally.report.nodes[name].ended_trips += 1
            return
        if isinstance(step, Follow) and (
            step.take.filters or (step.loose and not step.loose.keeps_unmatched)
        ):
            reason = f"no record of node {name} passed the filter"
        elif step.if_nothing is IfNothing.DROP:
            reason = f"node {name} is required, and gave nothing"
        elif step.if_nothing is IfNothing.KEEP or self.holds_a_column(row):
            yield from self._pad(step, row, scope)
            return
        else:
            scope.lose(self._tally.barren(f"node {name} gave nothing, and no earlier page gave a column"))
            return
        scope.lose(self._tally.drop(reason))

    def _pad(self, step: Follow | Append | Fallback, row: Row, scope: Scope) -> Work:
        if isinstance(step, Follow):
            names = frozenset({page_of(step.hop.node.name), *(name for _, name in step.take.binds)})
        else:
            names = step.binds
        sources = {**row.sources, **dict.fromkeys(names & self._routes.sourced)}
        return self._onward(step, [Row({**row.values, **dict.fromkeys(names)}, sources)], scope)

    def holds_a_column(self, row: Row) -> bool:
        return any(not is_blank(plain(row.values.get(name))) for name in row.sources)

    def _rows(
        self, step: Follow, leg: PageRequest, read: Extracted, row: Row
    ) -> Iterator[tuple[Record, Row]]:
        """The row, continued by each record that passes the filters and has something for it."""
        take, routes, fields = leg.take, self._routes, step.hop.node.passes.fields
        base = {**leg.base, page_of(step.hop.node.name): read.page}
        supplying = [(n, name) for n, name in take.binds if name in routes.sourced]
        needed = [
            n
            for n, name in take.binds
            if step.nexts and name not in routes.next_links and not fields[n].is_ambient
        ]
        for record in read.records:
            record_values, findings, _ = record
            # Its only real part may be the next-page link, with nulls for the rule that found nothing.
            if None in findings and needed and all(findings[n] is None for n in needed):
                continue
            values = base.copy()
            for n, name in take.binds:
                values[name] = record_values[n]
            if take.filters and not all(
                (key := join_key(record_values[n])) is not None and key == join_key(fill(wanted, values))
                for n, wanted in take.filters
            ):
                continue
            sources = row.sources.copy()
            for n, name in supplying:
                sources[name] = None if findings[n] is None else (read.identity, findings[n], n)
            yield record, Row(values, sources)


def _best(loose: LooseFilter, row: Row, names: dict[str, None]) -> str | None:
    wanted = as_text(row.values.get(loose.variable))
    if wanted is None:
        return None
    key = loose.matcher.key(wanted)
    return key if key in names else next((found for _, found in loose.matcher.pairs([key], names)), None)
