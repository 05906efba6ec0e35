"""All that a run has learned of its pages: gathering it, and applying the rules to one page."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from wndl_scrapy.engine.fetch import Extracted, Failed, Fetch
from wndl_scrapy.engine.report import Failure
from wndl_scrapy.engine.verdicts.comparison import ComparedPage
from wndl_scrapy.engine.verdicts.evidence import Layout, NodeEvidence, SiteEvidence, destination_of
from wndl_scrapy.engine.verdicts.profile import profile_of
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.engine.verdicts.rules import PageVerdict, verdict_on
from wndl_scrapy.engine.verdicts.tracked_fetch import TrackedFetch
from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.tracking import without_tracking
from wndl_scrapy.plan.model import Plan, hops_in_fallbacks
from wndl_scrapy.plan.sign_in_steps import SignInSteps
from wndl_scrapy.web.page import Page

_MOST_TRUSTED = 32
_MOST_HEADINGS = 16

# Gives a node's good pages in the script's snapshot. It is called only if a page would otherwise be refused.
SavedPages: TypeAlias = Callable[[str], Iterable[Page]]


class RunEvidence:
    def __init__(
        self, plan: Plan, roles: Mapping[str, NodeRoles], sign_in: SignInSteps, saved_pages: SavedPages | None
    ) -> None:
        self._roles, self.sign_in, self._saved_pages = roles, sign_in, saved_pages
        self._spare_hops = hops_in_fallbacks(plan.steps)
        self._saved_layouts = cache(self._read_saved_layouts)
        self.nodes = {name: NodeEvidence() for name in roles}
        # How many pages with a profile have been accepted as good.
        self.good_pages = 0
        # For each node, some of the pages that were taken on trust, by the id of their fetch.
        self._trusted = defaultdict[str, dict[int, TrackedFetch]](dict)

    def has_record(self, tracked: TrackedFetch) -> bool:
        fetch, outcome = tracked.fetch, tracked.outcome
        roles = self._roles[fetch.hop.node.name]
        return isinstance(outcome, Extracted) and roles.has_record(outcome, fetch.is_next_page)

    def may_repeat(self, fetch: Fetch) -> bool:
        return not (fetch.moves_cursor or fetch.hop in self.sign_in.senders)

    def request_of(self, tracked: TrackedFetch) -> int:
        """Equal for two that ask the same. A form that only leads on has a new token each time."""
        request = tracked.fetch.request
        body = request.body if self._roles[tracked.fetch.hop.node.name].columns else b""
        return hash((without_tracking(request.url), body))

    def see(self, tracked: TrackedFetch) -> bool:
        """Takes note of an answer. Returns whether it may bear on other pages."""
        outcome = tracked.outcome
        if not (isinstance(outcome, Extracted) and outcome.profile and self.has_record(tracked)):
            return False
        self._site_of(tracked, outcome).see(outcome.profile, self.request_of(tracked))
        return True

    def verdict(self, tracked: TrackedFetch) -> PageVerdict | Failed:
        outcome, fetch = tracked.outcome, tracked.sent
        if isinstance(outcome, Failed):
            return outcome
        if not isinstance(outcome, Extracted) or outcome.profile is None or outcome.is_judged:
            return PageVerdict.GOOD if self.has_record(tracked) else PageVerdict.EMPTY
        roles = self._roles[fetch.hop.node.name]
        return verdict_on(ComparedPage(fetch, outcome, roles, self.nodes, self.sign_in, self._saved_layouts))

    def accept(self, tracked: TrackedFetch, verdict: PageVerdict) -> None:
        fetch, outcome = tracked.fetch, tracked.outcome
        assert isinstance(outcome, Extracted)
        has_record, trusted = self.has_record(tracked), self._trusted[fetch.hop.node.name]
        is_made_up_for = fetch.hop in self._spare_hops and not has_record
        if verdict is PageVerdict.UNPROVEN and not is_made_up_for and len(trusted) < _MOST_TRUSTED:
            first_records = replace(outcome, records=list(itertools.islice(outcome.records, 1)))
            trusted[fetch.id] = TrackedFetch(fetch, tracked.sent, outcome=first_records)
        if has_record and fetch.is_next_page and fetch.source:
            # No wall has a link to the list's next page.
            trusted.pop(fetch.source.fetch_id, None)
        if has_record:
            self._learn_from(tracked, outcome)

    def _learn_from(self, tracked: TrackedFetch, outcome: Extracted) -> None:
        node, profile = self.nodes[tracked.fetch.hop.node.name], outcome.profile
        node.has_good_page = True
        if profile is None:
            return
        self.good_pages += 1
        site = self._site_of(tracked, outcome)
        site.accept(profile, destination_of(tracked.sent.request.url, outcome.page.url))
        if tracked.outline:
            site.accept_outline(tracked.outline)
        if profile.password_boxes and len(node.sign_in_headings) < _MOST_HEADINGS:
            node.sign_in_headings.add(profile.heading)

    def late_failures(self) -> list[Failure]:
        """The pages that were taken on trust, and that the whole run's evidence refuses."""
        found = []
        for name, fetches in self._trusted.items():
            for tracked in fetches.values():
                if isinstance(failed := self.verdict(tracked), Failed):
                    method, url, *_ = tracked.fetch.request
                    reason = f"{failed.reason}; only later pages showed this, so its rows may be wrong"
                    found.append(
                        Failure(name, method, url, reason, failed.kind, remedy=failed.remedy, is_late=True)
                    )
        return found

    def _site_of(self, tracked: TrackedFetch, outcome: Extracted) -> SiteEvidence:
        return self.nodes[tracked.fetch.hop.node.name].site(outcome.page.url)

    def _read_saved_layouts(self, node: str) -> list[Layout]:
        site = SiteEvidence()
        for page in self._saved_pages(node) if self._saved_pages else ():
            with suppress(PageError):
                site.see(profile_of(page, ()), 0)
        return site.layouts
