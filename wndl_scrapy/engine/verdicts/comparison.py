"""A page beside what the run knows of its node's other pages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from wndl_scrapy.engine.fetch import Extracted, Fetch
from wndl_scrapy.engine.verdicts.evidence import Layout, NodeEvidence, SiteEvidence, destination_of
from wndl_scrapy.engine.verdicts.profile import PageProfile
from wndl_scrapy.engine.verdicts.roles import NodeRoles
from wndl_scrapy.plan.sign_in_steps import SignInSteps

# The layouts of a node's pages in the script's snapshot, by the node's name.
SavedLayouts: TypeAlias = Callable[[str], Iterable[Layout]]


class ComparedPage:
    def __init__(
        self,
        fetch: Fetch,
        outcome: Extracted,
        roles: NodeRoles,
        evidence: Mapping[str, NodeEvidence],
        sign_in: SignInSteps,
        saved_layouts: SavedLayouts,
    ) -> None:
        assert outcome.profile is not None
        self.fetch, self.outcome, self.roles, self.saved_layouts = fetch, outcome, roles, saved_layouts
        self.profile: PageProfile = outcome.profile
        self.node, self.url = roles.node, outcome.page.url
        self.has_record = roles.has_record(outcome, fetch.is_next_page)
        self.has_signed_in = fetch.hop in sign_in.before
        # The script's Expect has matched, or the script signs in from this page, which rightly asks for a password.
        self.is_expected = bool(self.node.expects) or any(
            hop.edge.source == self.node.name for hop in sign_in.senders
        )
        # None unless it was redirected to another place.
        self.destination = destination_of(fetch.request.url, self.url)
        self._evidence = evidence
        self.node_evidence = evidence[self.node.name]
        # A wall may be on a site of its own, so the site that was asked counts if it has given anything.
        self.own_site, asked = self.node_evidence.site(self.url), self.node_evidence.site(fetch.request.url)
        self.site = asked if asked.layouts else self.own_site

    @property
    def source_site(self) -> SiteEvidence:
        """The pages of the node that led here. They show what the site is like when this node has no good page."""
        source = self._evidence.get(self.fetch.hop.edge.source or "")
        return source.site(self.url) if source else SiteEvidence()

    @property
    def answers_several_requests(self) -> bool:
        return self.own_site.answers_several_requests(self.profile)

    @property
    def is_the_only_answer(self) -> bool:
        """Whether several requests gave this page, and none has given another with a record."""
        return self.answers_several_requests and self.site.answers_by_boxes.total() == 1

    @property
    def is_sent_elsewhere(self) -> bool:
        """Whether it was redirected to a place unlike those that good pages were redirected to."""
        return self.destination is not None and not self.site.is_usual_destination(self.destination)

    @property
    def has_only_a_heading(self) -> bool:
        """Whether the rules found just what any page has, and it lacks a part that the node's own pages all have."""
        usual = self.site.direct_parts
        return self.profile.is_only_a_heading and usual is not None and not usual <= self.profile.shape
