"""Keeping the report as a run goes."""

from __future__ import annotations

import itertools

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.report import Failure, NodeReport, Report
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.engine.scope import Loss
from wndl_scrapy.extract.rule import Plain, is_blank, plain
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import Fallback, Follow, Plan, hops, walk


class Reporter:
    def __init__(self, plan: Plan, routes: Dataflow) -> None:
        self._plan = plan
        self.report = Report(plan.name if plan.session is None else f"{plan.name} (session {plan.session})")
        # For each node, the fields that supply columns.
        self._supplying: dict[str, set[int]] = {}
        for step in walk(plan.steps):
            if isinstance(step, Follow):
                node = step.hop.node
                self.report.nodes.setdefault(node.name, NodeReport())
                taken = (n for take in step.takes for n, variable in take.binds if variable in routes.sourced)
                supplying = self._supplying.setdefault(node.name, set())
                supplying.update(n for n in taken if not node.passes.fields[n].is_ambient)
        self._barren = 0
        self.report.unfilled = list(plan.columns)
        if not plan.columns:
            self.report.note("the script has no columns, so it gives no rows")

    def count(self, fetch: Fetch, outcome: Outcome) -> Extracted | Gone | Failure:
        """A missing page is a dead link only if a page led to it; else the script or an input is wrong."""
        name = fetch.hop.node.name
        node = self.report.nodes[name]
        if isinstance(outcome, Extracted):
            self._count_page(node, outcome, self._supplying[name], len(fetch.hop.node.passes.groups) > 1)
            if outcome.has_reached_max and (render := fetch.hop.edge.render):
                self.reach_max(f"the <Render> at {render.place}")
            if outcome.has_guessed_charset:
                guess = f"pages of node {name} declare no charset, and {outcome.page.charset} is a guess"
                self.report.note(f"{guess}; if the text looks wrong, give the Node a Charset")
            return outcome
        if isinstance(outcome, Gone) and fetch.hop.is_a_link:
            node.dead_links.add(fetch.request.url)
            return outcome
        node.failures += 1
        if isinstance(outcome, Gone):
            outcome = Failed(f"HTTP {outcome.status}", FailureKind.HTTP_STATUS, outcome.status)
        request = fetch.request
        return Failure(name, request.method, request.url, outcome.reason, outcome.kind, outcome.status)

    def reach_max(self, what: str) -> None:
        self.report.has_reached_max = True
        self.report.note(f"{what} reached its Max, so the site may have more")

    def columns(self, row: Row) -> dict[str, Plain]:
        return {heading: plain(row.values.get(name)) for heading, name in self._plan.columns.items()}

    def failure(self, failure: Failure, held_back: Row | None) -> Loss:
        def record() -> None:
            if not failure.is_listed:
                failure.is_listed = True
                self.report.failures.append(failure)
            if held_back:
                failure.hold(
                    {name: value for name, value in self.columns(held_back).items() if value is not None}
                )

        return Loss(record, is_failure=True)

    def shortfall(self, node: str, url: str, records: int, total: float) -> Loss:
        text = f"node {node} gave {records:,} of the {total:,} records that {url} states"
        return Loss(lambda: self.report.shortfalls.add(text), is_failure=True)

    def drop(self, reason: str, count: int = 1) -> Loss:
        return Loss(lambda: self.report.dropped.update({reason: count}), is_failure=False)

    def barren(self, reason: str) -> Loss:
        """A row that no page gave a column. Each page that is rightly empty accounts for one."""

        def record() -> None:
            self._barren += 1
            if self._barren > sum(node.empty_pages for node in self.report.nodes.values()):
                self.report.dropped[reason] += 1

        return Loss(record, is_failure=False)

    def deliver(self, row: Row) -> dict[str, Plain]:
        columns = self.columns(row)
        self.report.rows += 1
        if self.report.unfilled:
            self.report.unfilled = [heading for heading in self.report.unfilled if is_blank(columns[heading])]
        return columns

    def fell_back(self, fallback: Fallback, way: int) -> None:
        """Once one way has worked, the nodes of the others need not."""
        nodes = [{hop.node.name for hop in hops(branch)} for branch in fallback.branches]
        for name in set[str]().union(*nodes) - nodes[way]:
            self.report.nodes[name].is_excused = True
        if way:
            self.report.fallbacks[f"line {fallback.lines[way]}"] += 1

    def _count_page(self, node: NodeReport, read: Extracted, supplying: set[int], is_joined: bool) -> None:
        node.pages += 1
        if supplying:
            # Joining a rule of links repeats the records, but gives no more of them.
            found = (tuple([record.findings[n] for n in supplying]) for record in read.records)
            distinct = set(found) if is_joined else (findings for findings, _ in itertools.groupby(found))
            nulls = (None,) * len(supplying)
            records = sum(findings != nulls for findings in distinct)
        else:
            records = len(read.records)
        node.records += records
        for misread in read.misreads:
            self.report.misreads.add(f"{read.page.url}: {misread}")
        if records:
            node.fruitful_pages += 1
        elif read.says_empty:
            node.empty_pages += 1
        else:
            node.unmatched_pages.add(read.page.url)
