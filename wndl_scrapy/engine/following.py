"""One row following one edge: its page, its next pages, and what becomes of it if they have nothing."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from wndl_scrapy.engine.asking import source_page
from wndl_scrapy.engine.chain import Chain, Ending
from wndl_scrapy.engine.fetch import Asked, Read
from wndl_scrapy.engine.plan import Append, Follow, Hop, IfNothing, Step, Take, page_of, walk
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.routes import Routes
from wndl_scrapy.engine.rows import Row, as_text, fill
from wndl_scrapy.engine.scope import Run, Scope, Ticket, Work
from wndl_scrapy.engine.tally import Tally
from wndl_scrapy.extract.rule import is_blank, plain

Ask: TypeAlias = Callable[[Run, Hop, Asked, Mapping[str, Any]], Ticket]
Onward: TypeAlias = Callable[[Step, Iterable[Row], Scope], Work]


class Follower:
    def __init__(self, routes: Routes, tally: Tally, ask: Ask, onward: Onward) -> None:
        self._routes, self._tally, self._ask, self._onward = routes, tally, ask, onward
        self._report = tally.report

    def follow(self, step: Follow, row: Row, scope: Scope) -> Work:
        run, hop = scope.run, step.hop
        node = self._report.nodes[hop.node.name]
        asked = run.asker.ask(hop, row.values)
        if asked is None:
            has_page = hop.edge.source is None or source_page(hop, row.values) is not None
            node.missing_links += has_page and step.if_nothing is not IfNothing.END
            yield from self.found_nothing(step, row, scope)
            return
        chain = Chain(step, row.values, asked, run.asker) if step.nexts else None
        first = self._ask(run, hop, asked, row.values)
        pages = deque([(first, step.take, 0)])
        found = failed = False
        while pages:
            ticket, take, rank = pages.popleft()
            yield ticket
            outcome = ticket.outcome
            if not isinstance(outcome, Read):
                if isinstance(outcome, Failure):
                    failed = True
                    scope.lose_row()
                    if ticket is first:
                        self._tally.hold(outcome, row)
                if chain:
                    chain.note(Ending.FAILED if isinstance(outcome, Failure) else Ending.DEAD_LINK)
                continue
            if chain:
                if not chain.admits(outcome, take):
                    continue
                for next_page, link, values in chain.links(outcome, take, rank):
                    pages.append(
                        (self._ask(run, next_page.hop, link, values), next_page.take, next_page.rank)
                    )
            rows = self._rows(step, take, outcome, row)
            if (first_row := next(rows, None)) is not None:
                found = True
                yield from self._onward(step, itertools.chain([first_row], rows), scope)
        if chain and isinstance(first.outcome, Read) and first.outcome.records:
            node.chains[chain.ending.value] += 1
        if not found and not failed:
            yield from self.found_nothing(step, row, scope)

    def found_nothing(self, step: Follow | Append, row: Row, scope: Scope) -> Work:
        if step.if_nothing is IfNothing.END:
            return
        name = next(inner for inner in walk((step,)) if isinstance(inner, Follow)).hop.node.name
        if isinstance(step, Follow) and step.take.filters:
            reason = f"no record of node {name} passed the filter"
        elif step.if_nothing is IfNothing.DROP:
            reason = f"node {name} is required, and gave nothing"
        elif step.if_nothing is IfNothing.KEEP or self.holds_a_column(row):
            names = (
                step.binds if isinstance(step, Append) else {page_of(name), *(v for _, v in step.take.binds)}
            )
            sources = {**row.sources, **dict.fromkeys(names & self._routes.extracted)}
            yield from self._onward(step, [Row({**row.values, **dict.fromkeys(names)}, sources)], scope)
            return
        else:
            reason = f"node {name} gave nothing, and no earlier page gave a column"
        self._report.dropped[reason] += 1
        scope.lose_row()

    def holds_a_column(self, row: Row) -> bool:
        return any(not is_blank(plain(row.values.get(name))) for name in row.sources)

    def _rows(self, step: Follow, take: Take, read: Read, row: Row) -> Iterator[Row]:
        """The row, continued by each record that passes the filters and has something for it."""
        base = {**row.values, page_of(step.hop.node.name): read.page}
        supplying = [(n, name) for n, name in take.binds if name in self._routes.extracted]
        needed = [n for n, name in take.binds if name not in self._routes.next_links] if step.nexts else []
        for record_values, findings, _ in read.records:
            # Its only real part may be the next-page link, with nulls for the rule that found nothing.
            if None in findings and needed and all(findings[n] is None for n in needed):
                continue
            values = base.copy()
            for n, name in take.binds:
                values[name] = record_values[n]
            if take.filters and not all(
                (text := as_text(record_values[n])) is not None and text == as_text(fill(wanted, values))
                for n, wanted in take.filters
            ):
                continue
            sources = row.sources.copy()
            for n, name in supplying:
                sources[name] = None if findings[n] is None else (read.identity, findings[n], n)
            yield Row(values, sources)
