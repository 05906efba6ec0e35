"""The engine's side of its dealings with the host: every fetch goes out, and every answer comes in, through here."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace

from wndl_scrapy.engine.compute import Evaluator
from wndl_scrapy.engine.fetch import Extracted, Failed, FailureKind, Fetch, Outcome
from wndl_scrapy.engine.host import Observer, Observers
from wndl_scrapy.engine.read_sitemap import missing_robots
from wndl_scrapy.engine.report import Report
from wndl_scrapy.engine.request_builder import RequestBuilder
from wndl_scrapy.engine.verdicts.dead_fields import FieldWatch
from wndl_scrapy.engine.verdicts.judge import Judge
from wndl_scrapy.engine.verdicts.page_facts import PageFactReader
from wndl_scrapy.engine.verdicts.refusals import explain_failure
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.engine.verdicts.run_evidence import RunEvidence, SavedPages
from wndl_scrapy.engine.verdicts.sign_in import RowSession
from wndl_scrapy.engine.verdicts.tracked_fetch import TrackedFetch
from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.page_signs import Ending
from wndl_scrapy.plan.dataflow import Dataflow
from wndl_scrapy.plan.model import HopKind, Plan
from wndl_scrapy.plan.sign_in_steps import SignInSteps
from wndl_scrapy.web.page import Page

# So many pages are kept while they wait for a verdict, to show the user if they are refused.
_MOST_KEPT_PAGES = 8


class Dispatcher(Observer):
    def __init__(
        self,
        plan: Plan,
        dataflow: Dataflow,
        roles: Mapping[str, NodeRoles],
        report: Report,
        observers: Observers,
        send: Callable[[Fetch], None],
        settle: Callable[[Fetch, Outcome], None],
        retries: int,
        saved_pages: SavedPages | None,
    ) -> None:
        """`send` hands a fetch to the host, and `settle` takes its final outcome."""
        self._report, self._observers, self._settle_fetch = report, observers, settle
        self._evaluator = Evaluator(report, dataflow.sourced)
        self.new_id = itertools.count(1).__next__
        self.sign_in = SignInSteps(plan, dataflow)
        self._evidence = RunEvidence(plan, roles, self.sign_in, saved_pages)
        self._judge = Judge(self._evidence, retries, send, self._settle, self.new_id)
        fields = FieldWatch(plan, dataflow)
        self._fact_reader = PageFactReader(roles, self._evidence.nodes, self.sign_in, fields, report)
        self._sessions: dict[int, RowSession] = {}
        self._kept_pages: dict[int, Page] = {}
        observers.add(self)
        observers.add(fields)

    @property
    def outstanding(self) -> list[Fetch]:
        return [tracked.sent for tracked in self._judge.asked.values()]

    @property
    def is_waiting(self) -> bool:
        return bool(self._judge.asked)

    def fetch(self, fetch_id: int) -> Fetch | None:
        tracked = self._judge.asked.get(fetch_id)
        return tracked.sent if tracked else None

    def is_withdrawn(self, fetch: Fetch) -> bool:
        tracked = self._judge.asked.get(fetch.id)
        return bool(
            tracked
            and tracked.session
            and tracked.session.is_renewing
            and tracked is not tracked.session.own_fetch
        )

    def ask(self, fetch: Fetch, builder: RequestBuilder) -> None:
        if self.sign_in.before and fetch.input_index not in self._sessions:
            self._sessions[fetch.input_index] = RowSession(
                self.sign_in, builder, self._evaluator, self._judge
            )
        self._judge.send(TrackedFetch(fetch, fetch, self._sessions.get(fetch.input_index)))

    def deliver(self, fetch: Fetch, outcome: Outcome, *, is_final: bool) -> None:
        if fetch.hop.kind is HopKind.ROBOTS:
            outcome = missing_robots(outcome)
        if is_final:
            self._settle(self._judge.take_back(fetch), outcome)
        else:
            self._judge.deliver(fetch, outcome)

    def resolve(self) -> bool:
        return self._judge.resolve()

    def end_input(self, input_index: int) -> None:
        if (session := self._sessions.pop(input_index, None)) and session.renewals:
            self._report.sign_ins += session.renewals

    def on_page(self, fetch: Fetch, page: Page, outcome: Outcome, was_redirected: bool) -> Outcome:
        tracked, outline = self._judge.asked.get(fetch.id), None
        if fetch.hop.kind is HopKind.PAGE:
            outcome, outline = self._add_facts(fetch, page, outcome)
        if tracked and not (tracked.session and tracked is tracked.session.own_fetch):
            tracked.outline = outline
            self._keep(fetch, page, outcome)
        return outcome

    def _add_facts(self, fetch: Fetch, page: Page, outcome: Outcome) -> tuple[Outcome, Hashable]:
        try:
            if isinstance(outcome, Extracted):
                return self._fact_reader.add_facts(fetch, page, outcome)
            return (explain_failure(fetch, page, outcome) if isinstance(outcome, Failed) else outcome), None
        except PageError as error:
            return Failed(str(error), FailureKind.UNREADABLE), None

    def on_finish(self, report: Report) -> None:
        for failure in self._evidence.late_failures():
            report.failures.append(failure)
            report.nodes[failure.node].failures += 1

    def _keep(self, fetch: Fetch, page: Page, outcome: Outcome) -> None:
        self._kept_pages.pop(fetch.id, None)
        may_be_refused = not isinstance(outcome, Extracted) or outcome.profile is not None
        if may_be_refused and len(self._kept_pages) < _MOST_KEPT_PAGES:
            # A copy has no tree, which is many times the page's size.
            self._kept_pages[fetch.id] = replace(page)

    def _settle(self, tracked: TrackedFetch, outcome: Outcome) -> None:
        page = self._kept_pages.pop(tracked.fetch.id, None)
        if isinstance(outcome, Failed) and outcome.sign and page:
            self._observers.on_refused(tracked.sent, page)
        elif tracked.refusals and _has_recovered(outcome):
            self._report.nodes[tracked.fetch.hop.node.name].recovered_pages += 1
        self._settle_fetch(tracked.fetch, outcome)


def _has_recovered(outcome: Outcome) -> bool:
    """A careless page is asked for twice as well, and comes as it did before."""
    if not (isinstance(outcome, Extracted) and outcome.records):
        return False
    return outcome.profile is None or outcome.profile.ending < Ending.OPEN
