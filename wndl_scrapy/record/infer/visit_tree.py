"""A visit as a tree. A stop is a kind of page, with its next pages, and the way by which it was reached."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.links import says_next
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.infer.credentials import passwords_in
from wndl_scrapy.record.infer.draft import How
from wndl_scrapy.record.infer.listing import Listing, listings, matches
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.per_record import Each, by_lead, by_menu, by_values
from wndl_scrapy.record.infer.triggers import Trigger, leads_to
from wndl_scrapy.record.infer.words import DEED, NOISE, SEARCH, WRITE
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# How many pages back a link or a list is looked for.
_MEMORY = 30


class Turn(NamedTuple):
    """A step from one page of a list to another."""

    source: Arrival
    arrival: Arrival
    lead: Trigger | None

    @property
    def changes(self) -> dict[ParamSlot, str]:
        return detect.changes(self.source.request, self.arrival.request, self.source.page)


@dataclass(eq=False)
class VisitedPage:
    arrival: Arrival
    parent: VisitedPage | None = None
    # None for an address that was typed, or that a script made.
    lead: Trigger | None = None
    each: Each | None = None
    # The rule that the user chose for it, whose fields keep their names.
    chosen: Listing | None = None
    # The list that was paged through.
    paged: Listing | None = None
    turns: list[Turn] = field(default_factory=list)
    # All its pages, the first included.
    arrivals: list[Arrival] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.arrival.number

    @property
    def page(self) -> Page:
        return self.arrival.page

    @property
    def pages(self) -> list[Page]:
        return list(dict.fromkeys(arrival.page for arrival in self.arrivals if arrival.page.body))

    @cached_property
    def sent(self) -> RequestParams:
        return RequestParams(self.arrival.request)

    @property
    def listings(self) -> tuple[Listing, ...]:
        """The lists that it may be about, best first."""
        settled = self.chosen or self.paged
        return listings(self.page) if settled is None else (settled,) * bool(settled.records)

    @property
    def is_login(self) -> bool:
        if self.lead:
            return bool(self.lead.filling and self.lead.filling.has_password)
        return bool(passwords_in(self.arrival, self.parent.page if self.parent else None))

    @property
    def varies(self) -> bool:
        """Whether it stands for other pages too: those of other records, or of other inputs."""
        return any(
            stop.each or (stop.lead and stop.lead.filling and stop.lead.filling.typed and not stop.is_login)
            for stop in self.lineage()
        )

    def as_shown(self) -> VisitedPage | None:
        """As if its server had sent the first page as scripts left it."""
        arrival = self.arrival.shown and replace(self.arrival, page=self.arrival.shown)
        return (
            VisitedPage(arrival, self.parent, self.lead, self.each, arrivals=[arrival]) if arrival else None
        )

    def lineage(self) -> Iterator[VisitedPage]:
        """Itself, then the stops on the way to it."""
        stop: VisitedPage | None = self
        while stop:
            yield stop
            stop = stop.parent


def stops_of(
    arrivals: Sequence[Arrival], chosen: Mapping[int, Listing], marked: Mapping[int, How]
) -> list[VisitedPage]:
    """In the order in which they were first reached. `chosen` rules and `marked` next links are by a stop's number."""
    tree = _Tree(marked)
    for arrival in arrivals:
        stop = tree.place(arrival)
        stop.chosen = chosen.get(stop.number)
        stop.arrivals.append(arrival)
        tree.places[arrival] = stop
    return list(dict.fromkeys(tree.places.values()))


class _Tree:
    def __init__(self, marked: Mapping[int, How]) -> None:
        self._marked = marked
        self.places: dict[Arrival, VisitedPage] = {}

    def place(self, arrival: Arrival) -> VisitedPage:
        if stop := self._revisited(arrival):
            return stop
        recent = self._recent(arrival)
        for source in recent:
            if leads := leads_to(arrival.request, source.page):
                if _writes(leads[0], arrival):
                    # The script must not do it again, but the visit goes on from the page that followed.
                    return self.place(replace(arrival, request=HttpRequest("GET", arrival.page.url)))
                return self._led(arrival, source, leads)
        stop = self._unled(arrival, recent)
        if stop.arrival is arrival and not stop.each and arrival.role is RequestRole.PAGE:
            return self._drawn(arrival, recent) or stop
        return stop

    def _drawn(self, arrival: Arrival, recent: list[Arrival]) -> VisitedPage | None:
        """For a link that only a page's scripts put there."""
        for source in (source for source in recent if source.role is RequestRole.PAGE):
            parent = self.places[source]
            listing = rendered(parent)
            onward = listing and source.shown and detect.next_page(source.shown)
            if onward and onward.url == arrival.request.url:
                return parent
            for lead in leads_to(arrival.request, source.shown) if listing and source.shown else ():
                if listing and (each := by_lead(lead, arrival.request.url, listing, is_dashboard=False)):
                    return self._for_each(arrival, parent, lead, each)
        return None

    def _recent(self, arrival: Arrival) -> list[Arrival]:
        """The pages that the request may have come from, the likeliest first."""
        latest = [a for a in reversed(self.places) if a.role is not RequestRole.DATA or listings(a.page)][
            :_MEMORY
        ]
        referrer = arrival.headers.get("referer", "")
        # To another site a browser names only the origin, which reads like the home page's address.
        is_exact = referrer.startswith(f"{origin(arrival.request.url)}/")
        return sorted(latest, key=lambda earlier: not (is_exact and earlier.page.url == referrer))

    def _revisited(self, arrival: Arrival) -> VisitedPage | None:
        """Back and Reload lead to a stop that is known, unless a form may have changed the site since."""
        for earlier, stop in reversed(self.places.items()):
            if earlier.request == arrival.request and earlier.page.url == arrival.page.url:
                first = next(iter(stop.listings), None)
                # A server that keeps a cursor answers one request with a new page each time.
                if first and earlier is stop.arrival:
                    is_turned = arrival.role is RequestRole.DATA and detect.is_new(
                        first, earlier.page, arrival.page
                    )
                else:
                    is_turned = bool(first and first.rows(earlier.page) != first.rows(arrival.page))
                return None if is_turned else stop
            if earlier is stop.arrival and (earlier.changes_state or stop.is_login):
                break
        return None

    def _led(self, arrival: Arrival, source: Arrival, leads: list[Trigger]) -> VisitedPage:
        parent = self.places[source]
        if (mark := self._marked.get(parent.number)) and parent.chosen:
            for lead in (lead for lead in leads if lead.clicked in matches(mark, source.page)):
                return _turned(parent, parent.chosen, Turn(source, arrival, lead))
        onward = rendered(parent) and source.shown and detect.next_page(source.shown)
        if onward and onward.url == arrival.request.url:
            return parent
        for listing in parent.listings:
            turns = (lead for lead in leads if detect.is_turn(lead, listing, arrival))
            for lead in turns:
                return _turned(parent, listing, Turn(source, arrival, lead))
        if parent.each and parent.parent and not leads[0].filling and _is_sibling(arrival, parent, leads[0]):
            return parent
        if not leads[0].filling and (stop := self._of_one_menu(arrival, parent)):
            return stop
        for listing in parent.listings:
            for lead in leads:
                if each := by_lead(lead, arrival.request.url, listing, is_dashboard=parent.is_login):
                    return self._for_each(arrival, parent, lead, each)
        lead = leads[0]
        if lead.filling and parent.lead and parent.lead.filling and not parent.each:
            # A second try at a search or a login takes the place of the first.
            again = leads_to(arrival.request, parent.lead.page)
            if again and again[0].element == parent.lead.element and lead.filling.typed:
                return VisitedPage(arrival, parent.parent, again[0])
        return VisitedPage(arrival, parent, lead)

    def _of_one_menu(self, arrival: Arrival, source: VisitedPage) -> VisitedPage | None:
        """A second list of one kind from the same menu makes the first one's stop that of all the menu's links."""
        way = set(source.lineage())
        for stop in dict.fromkeys(reversed(self.places.values())):
            if stop.lead is None or stop.lead.filling or stop.parent not in way:
                continue
            for listing in (own for own in stop.listings[:1] if own.is_data):
                if listing.continues_on(stop.page, arrival.page) and detect.is_new(
                    listing, stop.page, arrival.page
                ):
                    if stop.each is None:
                        stop.each = by_menu(stop.lead, stop.arrival, arrival.request, listing)
                    if stop.each and stop.each.reaches(arrival.request.url, stop.lead.page):
                        return stop
        return None

    def _unled(self, arrival: Arrival, recent: list[Arrival]) -> VisitedPage:
        sent = RequestParams(arrival.request)
        lists = [(a, self.places[a]) for a in sorted(recent, key=lambda earlier: -earlier.number)]
        for source, stop in lists:
            for listing in stop.listings[:1]:
                if detect.is_scripted_turn(source, listing, arrival):
                    return _turned(stop, listing, Turn(source, arrival, None))
        is_noise = arrival.role is RequestRole.DATA and NOISE.search(slug(urlsplit(arrival.request.url).path))
        for source, stop in () if is_noise or not arrival.page.body else lists:
            for listing in stop.listings[:1]:
                if each := by_values(sent, listing, source.page, RequestParams(source.request)):
                    return self._for_each(arrival, stop, None, each)
        return VisitedPage(arrival, self._opener(arrival, recent))

    def _opener(self, arrival: Arrival, recent: list[Arrival]) -> VisitedPage | None:
        """The page whose script made the request. For a typed address, the page that gave the site's cookie."""
        pages = [earlier for earlier in recent if earlier.role is not RequestRole.DATA]
        home = origin(arrival.headers.get("referer") or arrival.request.url)
        near = [earlier for earlier in pages if origin(earlier.page.url) == home]
        if arrival.role is RequestRole.DATA or arrival.request.method == "POST":
            near = near or pages
        elif "referer" not in arrival.headers:
            near = [e for e in reversed(near) if "set-cookie" in e.page.headers or e.was_marked]
        return self.places[near[0]] if near else None

    def _for_each(
        self, arrival: Arrival, parent: VisitedPage, lead: Trigger | None, each: Each
    ) -> VisitedPage:
        """Pages that one field of a list leads to are one stop."""
        stop = VisitedPage(arrival, parent, lead, each)

        def rest(other: VisitedPage) -> list[str]:
            varied = dict(each.fields)
            return (
                []
                if None in varied
                else [v for s, v in other.sent.values.items() if s.part == "path" and s not in varied]
            )

        known = (
            s for s in self.places.values() if s.parent is parent and s.each == each and rest(s) == rest(stop)
        )
        return next(known, stop)


def rendered(stop: VisitedPage) -> Listing | None:
    """The list that only the page's scripts put there."""
    shown = stop.arrival.shown if stop.arrival.role is RequestRole.PAGE else None
    best = next(iter(listings(shown)), None) if shown else None
    return best if best and best.is_data and not best.rows(stop.page) else None


def _writes(lead: Trigger, arrival: Arrival) -> bool:
    """Whether a form saved, bought or deleted something."""
    words = slug(lead.words)
    is_search = any(SEARCH.fullmatch(word) for word in words.split("_"))
    return (
        arrival.request.method == "POST" and not is_search and bool(WRITE.search(words) or DEED.search(words))
    )


def _turned(stop: VisitedPage, listing: Listing, turn: Turn) -> VisitedPage:
    stop.paged = listing
    stop.turns.append(turn)
    return stop


def _is_sibling(arrival: Arrival, stop: VisitedPage, lead: Trigger) -> bool:
    """Whether a link on one record's page, such as "You may also like", leads to another record's."""
    mine, theirs = stop.sent.values, RequestParams(arrival.request).values
    changed = [slot for slot in mine if mine[slot] != theirs.get(slot)]
    is_same_folder = all(slot.part != "path" or slot.name for slot in changed)
    return list(mine) == list(theirs) and len(changed) == 1 and is_same_folder and not says_next(lead.words)
