"""Keeping the report up to date as a run goes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import cast

from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Gone, Outcome
from wndl_scrapy.engine.linked_reports import FilesReport, SitemapReport, new_report
from wndl_scrapy.engine.report import Failure, Report
from wndl_scrapy.engine.rows import Row, has_a_column
from wndl_scrapy.engine.scope import Loss
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.extract.rule import Plain, is_blank, plain
from wndl_scrapy.language.model import Node
from wndl_scrapy.plan.model import Fallback, Hop, HopKind, Plan, hops


class Reporter:
    """The methods that return a `Loss` change nothing yet, since a fallback may still make up for it."""

    def __init__(self, plan: Plan, roles: Mapping[str, NodeRoles]) -> None:
        self._plan = plan
        self._blank_rows = 0
        self.report = Report(plan.name if plan.session is None else f"{plan.name} (session {plan.session})")
        self.report.unfilled = list(plan.columns)
        if not plan.columns:
            self.report.note("the script has no columns, so it gives no rows")
        self._roles = roles
        self.report.nodes = {hop.node.name: new_report(hop) for hop in hops(plan.steps)}

    def count_outcome(self, fetch: Fetch, outcome: Outcome) -> Extracted | Gone | Failure:
        """A missing page is a dead link only if a page led to it. Otherwise the script or an input is wrong."""
        if isinstance(outcome, Extracted):
            if fetch.hop.kind is not HopKind.PAGE:
                self.report.nodes[fetch.hop.node.name].pages += 1
            elif not fetch.reading:
                # A page that is read again is counted only if its list takes it.
                self.count_page(fetch.hop, outcome)
            return outcome
        name, request = fetch.hop.node.name, fetch.request
        if isinstance(outcome, Gone):
            if fetch.hop.kind is HopKind.ROBOTS:
                return outcome
            if fetch.hop.is_a_link:
                self.report.nodes[name].dead_links.add(request.url)
                return outcome
            outcome = Failed(f"HTTP {outcome.status}", FailureKind.HTTP_STATUS, outcome.status)
        self.report.nodes[name].failures += 1
        failure = Failure(name, request.method, request.url, outcome.reason, outcome.kind, outcome.status)
        failure.remedy = outcome.remedy
        return failure

    def sitemaps_of(self, hop: Hop) -> SitemapReport:
        return cast(SitemapReport, self.report.nodes[hop.node.name])

    def files_of(self, hop: Hop) -> FilesReport:
        return cast(FilesReport, self.report.nodes[hop.node.name])

    def count_row(self, row: Row) -> dict[str, Plain]:
        """Counts a finished row, and returns its columns."""
        columns = self.columns(row)
        self.report.rows += 1
        if self.report.unfilled:
            self.report.unfilled = [heading for heading in self.report.unfilled if is_blank(columns[heading])]
        return columns

    def count_missing_link(self, name: str, row: Row) -> None:
        node = self.report.nodes[name]
        node.missing_links += 1
        node.was_needed_by_a_blank_row |= not has_a_column(row)

    def count_fallback(self, fallback: Fallback, working_branch: int) -> None:
        """Once one branch has worked, the nodes of the others need not give a record."""
        working_nodes = {hop.node.name for hop in hops(fallback.branches[working_branch])}
        for hop in hops((fallback,)):
            if hop.node.name not in working_nodes:
                self.report.nodes[hop.node.name].is_excused = True
        if working_branch > 0:
            self.report.fallbacks[f"line {fallback.lines[working_branch]}"] += 1

    def note_max(self, what: str) -> None:
        self.report.has_reached_max = True
        self.report.note(f"{what} reached its Max, so the site may have more")

    def columns(self, row: Row) -> dict[str, Plain]:
        return {heading: plain(row.values.get(name)) for heading, name in self._plan.columns.items()}

    def failure(self, failure: Failure, held_back: Row | None) -> Loss:
        """Many rows may wait for one request, so its failure is listed once and each row is counted."""

        def add_to_report() -> None:
            if not failure.is_listed:
                failure.is_listed = True
                self.report.failures.append(failure)
            if held_back:
                columns = self.columns(held_back)
                failure.hold_back({name: value for name, value in columns.items() if value is not None})

        return Loss(add_to_report, is_failure=True)

    def shortfall(self, node: str, url: str, records: int, total: float) -> Loss:
        text = f"node {node} gave {records:,} of the {total:,} records that {url} states"
        return self.broken_list(text)

    def broken_list(self, text: str) -> Loss:
        return Loss(lambda: self.report.shortfalls.add(text), is_failure=True)

    def drop(self, reason: str, count: int = 1) -> Loss:
        return Loss(lambda: self.report.dropped.update({reason: count}), is_failure=False)

    def drop_blank_row(self, reason: str) -> Loss:
        """For a row that got no column. Each page that is rightly empty explains one, which is not counted."""

        def add_to_report() -> None:
            self._blank_rows += 1
            if self._blank_rows > sum(node.empty_pages for node in self.report.nodes.values()):
                self.report.dropped[reason] += 1

        return Loss(add_to_report, is_failure=False)

    def count_page(self, hop: Hop, page: Extracted) -> None:
        name, url = hop.node.name, page.page.url
        node = self.report.nodes[name]
        records = self._records_with_columns(hop.node, page)
        node.pages += 1
        node.records += records
        if records:
            node.pages_with_records += 1
        elif page.says_empty:
            node.empty_pages += 1
        else:
            node.unmatched_pages.add(url)
        for misread in page.misreads:
            self.report.misreads.add(f"{url}: {misread}")
        if page.has_reached_max and hop.edge.render:
            self.note_max(f"the <Render> at {hop.edge.render.place}")
        if page.has_guessed_charset:
            guess = f"pages of node {name} declare no charset, and {page.page.charset} is a guess"
            self.report.note(f"{guess}; if the text looks wrong, give the Node a Charset")

    def _records_with_columns(self, node: Node, page: Extracted) -> int:
        """How many of the page's records supply a column. Where the node supplies none, all of them count."""
        fields = self._roles[node.name].columns
        if not fields:
            return len(page.records)
        found = (tuple([record.findings[n] for n in fields]) for record in page.records)
        # Joining a rule of links repeats each record, and the copies need not be side by side.
        is_joined = len(node.rule_set.groups) > 1
        distinct = set(found) if is_joined else (findings for findings, _ in itertools.groupby(found))
        nulls = (None,) * len(fields)
        return sum(findings != nulls for findings in distinct)
