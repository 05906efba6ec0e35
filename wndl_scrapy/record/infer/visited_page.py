"""One kind of page in a visit, with its next pages and the way in which it was reached."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.capture.triggers import FormSubmission, Trigger
from wndl_scrapy.record.infer.credentials import passwords_in
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import data_listing, listings
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.per_record import PerRecord
from wndl_scrapy.web.page import Page


class PaginationStep(NamedTuple):
    """A step from one page of a list to another."""

    source: Arrival
    arrival: Arrival
    # None if a script made the request, or the address was typed.
    trigger: Trigger | None

    @property
    def submission(self) -> FormSubmission | None:
        return self.trigger.submission if self.trigger else None

    @property
    def changes(self) -> dict[ParamSlot, str]:
        return detect.changes(self.source.request, self.arrival.request, self.source.page)


@dataclass(eq=False)
class VisitedPage:
    """It stands for all the pages of one list, or for the pages of all the records that were opened."""

    # The first arrival at a page of this kind.
    arrival: Arrival
    parent: VisitedPage | None = None
    # None for an address that was typed, or that a script made.
    trigger: Trigger | None = None
    # Set if the request came from one of the parent's records.
    per_record: PerRecord | None = None
    # The rule that the user chose for it, whose fields keep their names.
    chosen: Listing | None = None
    # The list that was paged through, and the steps from page to page.
    paged: Listing | None = None
    steps: list[PaginationStep] = field(default_factory=list)
    # All the arrivals at its pages, the first included.
    arrivals: list[Arrival] = field(default_factory=list)
    # A value in its request became an input of the script, as `q` does in `/search?q=lamp`.
    takes_input: bool = False
    # The first page of a search that this one repeats with other words. They share its number.
    first_search: VisitedPage | None = None
    # The arrivals of those repeats, once this page stands for them all, and the words that last replaced its own.
    other_searches: list[Arrival] = field(default_factory=list)
    later_terms: dict[str, str] = field(default_factory=dict)

    @property
    def number(self) -> int:
        return (self.first_search or self).arrival.number

    @property
    def page(self) -> Page:
        return self.arrival.page

    @property
    def pages(self) -> list[Page]:
        return list(dict.fromkeys(arrival.page for arrival in self.arrivals if arrival.page.body))

    @property
    def all_arrivals(self) -> list[Arrival]:
        return sorted([*self.arrivals, *self.other_searches], key=lambda arrival: arrival.number)

    @property
    def all_pages(self) -> list[Page]:
        """Its `pages`, and then those of the same search for other words."""
        return list(dict.fromkeys([*self.pages, *(arrival.page for arrival in self.other_searches)]))

    @property
    def is_lookup(self) -> bool:
        return self.per_record is not None and self.per_record.lookup is not None

    @property
    def parent_page(self) -> Page | None:
        return self.parent.page if self.parent else None

    @property
    def first_step(self) -> PaginationStep | None:
        return self.steps[0] if self.steps else None

    @cached_property
    def sent(self) -> RequestParams:
        return RequestParams(self.arrival.request)

    @property
    def submission(self) -> FormSubmission | None:
        """The form that led here, if one did."""
        return self.trigger.submission if self.trigger else None

    @property
    def has_typed_values(self) -> bool:
        """Whether a form led here that the user had filled in."""
        return self.trigger is not None and self.trigger.has_typed_values

    @property
    def is_data_request(self) -> bool:
        return self.arrival.role is RequestRole.DATA

    @property
    def is_login(self) -> bool:
        """Whether its request sent a password."""
        if self.trigger:
            return self.submission is not None and self.submission.has_password
        return bool(passwords_in(self.arrival, self.parent_page))

    @property
    def listings(self) -> tuple[Listing, ...]:
        """The lists that it may be about, best first."""
        settled = self.chosen or self.paged
        if settled is None:
            return listings(self.page)
        return (settled,) if settled.records else ()

    @property
    def best_listing(self) -> Listing | None:
        return next(iter(self.listings), None)

    @property
    def data_listing(self) -> Listing | None:
        """Its best list, if that looks like data."""
        best = self.best_listing
        return best if best and best.is_data else None

    @property
    def content_listings(self) -> list[Listing]:
        return [listing for listing in self.listings if not listing.is_boilerplate]

    @property
    def rendered_listing(self) -> Listing | None:
        """The list that is there only once the page's scripts have run."""
        if self.arrival.role is not RequestRole.PAGE or self.arrival.shown is None:
            return None
        listing = data_listing(self.arrival.shown)
        return listing if listing and not listing.rows(self.page) else None

    @property
    def is_below_a_record(self) -> bool:
        """Whether it, or a page on the way to it, was opened from a record."""
        return any(visited.per_record for visited in self.lineage())

    @property
    def varies(self) -> bool:
        """Whether it stands for other pages too: those of other records, or of other inputs."""
        return self.is_below_a_record or any(visited._depends_on_input for visited in self.lineage())

    @property
    def _depends_on_input(self) -> bool:
        return (self.takes_input or self.has_typed_values) and not self.is_login

    def as_shown(self) -> VisitedPage | None:
        """A copy, as if the server had sent the first page as its scripts left it."""
        if self.arrival.shown is None:
            return None
        arrival = replace(self.arrival, page=self.arrival.shown)
        return replace(self, arrival=arrival, chosen=None, paged=None, steps=[], arrivals=[arrival])

    def lineage(self) -> Iterator[VisitedPage]:
        """Itself, then its `ancestors`."""
        visited: VisitedPage | None = self
        while visited:
            yield visited
            visited = visited.parent

    def ancestors(self) -> list[VisitedPage]:
        """The pages on the way to it, the nearest first."""
        return list(self.lineage())[1:]
