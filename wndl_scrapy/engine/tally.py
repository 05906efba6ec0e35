"""Keeping the report as a run goes."""

from __future__ import annotations

from wndl_scrapy.engine.fetch import Failed, Fetch, Gone, Outcome, Read
from wndl_scrapy.engine.plan import Follow, Plan, walk
from wndl_scrapy.engine.report import Failure, NodeReport, Report
from wndl_scrapy.engine.routes import Routes
from wndl_scrapy.engine.rows import Row
from wndl_scrapy.extract.rule import Plain, plain


class Tally:
    def __init__(self, plan: Plan, routes: Routes) -> None:
        self._plan = plan
        self.report = Report(plan.name if plan.session is None else f"{plan.name} (session {plan.session})")
        # For each node, the fields that supply columns.
        self._supplying: dict[str, set[int]] = {}
        for step in walk(plan.steps):
            if isinstance(step, Follow):
                name = step.hop.node.name
                self.report.nodes.setdefault(name, NodeReport())
                fields = self._supplying.setdefault(name, set())
                fields.update(
                    n for take in step.takes for n, variable in take.binds if variable in routes.extracted
                )
        if not plan.columns:
            self.report.note("the script has no columns, so it gives no rows")

    def count(self, fetch: Fetch, outcome: Outcome) -> Read | Gone | Failure:
        """A missing page is a dead link only if a page led to it; else the script or an input is wrong."""
        name = fetch.hop.node.name
        node = self.report.nodes[name]
        if isinstance(outcome, Read):
            self._count_page(node, outcome, self._supplying[name])
            return outcome
        if isinstance(outcome, Gone) and fetch.hop.from_pages:
            node.dead_links.add(fetch.request.url)
            return outcome
        node.failures += 1
        reason = outcome.reason if isinstance(outcome, Failed) else f"HTTP {outcome.status}"
        self.report.failures.append(Failure(name, fetch.request.method, fetch.request.url, reason))
        return self.report.failures[-1]

    def columns(self, row: Row) -> dict[str, Plain]:
        return {heading: plain(row.values.get(name)) for heading, name in self._plan.columns.items()}

    def hold(self, failure: Failure, row: Row) -> None:
        failure.hold({heading: value for heading, value in self.columns(row).items() if value is not None})

    def _count_page(self, node: NodeReport, read: Read, supplying: set[int]) -> None:
        node.pages += 1
        if supplying:
            # Joining a rule of links repeats the records, but gives no more of them.
            found = {tuple([record.findings[n] for n in supplying]) for record in read.records}
            records = len(found - {(None,) * len(supplying)})
        else:
            records = len(read.records)
        node.records += records
        if records:
            node.fruitful_pages += 1
        elif read.says_empty:
            node.empty_pages += 1
        else:
            node.unmatched_pages.add(read.page.url)
