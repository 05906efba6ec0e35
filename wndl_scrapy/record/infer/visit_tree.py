"""Arranging a visit as a tree: each kind of page under the page that led to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.page_purpose import is_background_request, is_write_button
from wndl_scrapy.heuristics.pagination.words import says_next
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.record.capture.request_params import RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.capture.triggers import Trigger, has_same_endpoint, triggers_of
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.logins import retried_login
from wndl_scrapy.record.infer.lookups import by_id_list, correct_key
from wndl_scrapy.record.infer.page_lists import continues_on, listings
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.per_record import by_menu, by_trigger, by_values
from wndl_scrapy.record.infer.searches import as_repeated_search, with_searches_merged
from wndl_scrapy.record.infer.visited_page import PaginationStep, VisitedPage
from wndl_scrapy.web.address import origin
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# How many pages back the source of a request is looked for.
_PAGES_SEARCHED = 30


def visited_pages(
    arrivals: Sequence[Arrival], chosen: Mapping[int, Listing], next_links: Mapping[int, Attributes]
) -> list[VisitedPage]:
    """The kinds of page, in the order in which they were first reached.

    `chosen` and `next_links` have the rules and next-page links that the user picked, by a page's number.
    """
    tree = _VisitTree(next_links)
    for arrival in arrivals:
        visited = tree.place(arrival)
        visited.chosen = chosen.get(visited.number)
        visited.arrivals.append(arrival)
        tree.placed[arrival] = visited
    visit = with_searches_merged(list(dict.fromkeys(tree.placed.values())))
    for visited in visit:
        correct_key(visited)
    return visit


class _VisitTree:
    def __init__(self, next_links: Mapping[int, Attributes]) -> None:
        self._next_links = next_links
        self.placed: dict[Arrival, VisitedPage] = {}

    def place(self, arrival: Arrival) -> VisitedPage:
        """The known page that the arrival is another instance of, or else a new one."""
        if visited := self._revisited(arrival):
            return visited
        sources = self._possible_sources(arrival)
        for source in sources:
            triggers = triggers_of(arrival.request, source.page)
            if not triggers:
                continue
            if arrival.request.method == "POST" and is_write_button(triggers[0].text):
                # The script must not save or buy again, but the visit goes on from the page that followed.
                return self.place(replace(arrival, request=HttpRequest("GET", arrival.page.url)))
            return self._place_triggered(arrival, source, triggers)
        return self._place_scripted(arrival, sources)

    def _revisited(self, arrival: Arrival) -> VisitedPage | None:
        """Back and Reload lead to a known page, unless a form may have changed the site since."""
        for earlier, visited in reversed(self.placed.items()):
            if earlier.request == arrival.request and earlier.page.url == arrival.page.url:
                return None if _has_moved_on(visited, earlier, arrival) else visited
            if earlier is visited.arrival and (earlier.changes_state or visited.is_login):
                break
        return None

    def _possible_sources(self, arrival: Arrival) -> list[Arrival]:
        """The pages that the request may have come from, the likeliest first."""
        pages = (
            each for each in reversed(self.placed) if each.role is not RequestRole.DATA or listings(each.page)
        )
        latest = list(islice(pages, _PAGES_SEARCHED))
        referrer = arrival.headers.get("referer", "")
        # To another site a browser names only the origin, which reads like the home page's address.
        if referrer.startswith(f"{origin(arrival.request.url)}/"):
            latest.sort(key=lambda earlier: earlier.page.url != referrer)
        return latest

    def _place_triggered(self, arrival: Arrival, source: Arrival, triggers: list[Trigger]) -> VisitedPage:
        """For a request that a link or a form of the source made."""
        parent, trigger = self.placed[source], triggers[0]
        if self._add_if_next_page(arrival, source, triggers):
            return parent
        if trigger.submission is None:
            if _is_another_record(arrival, parent, trigger):
                return parent
            if visited := self._from_same_menu(arrival, parent):
                return visited
        return (
            self._from_record(arrival, parent, triggers, parent.listings, is_after_login=parent.is_login)
            or retried_login(arrival, parent, trigger)
            or self._new(_second_attempt(arrival, parent, trigger) or VisitedPage(arrival, parent, trigger))
        )

    def _new(self, visited: VisitedPage) -> VisitedPage:
        return as_repeated_search(visited, reversed(dict.fromkeys(self.placed.values())))

    def _add_if_next_page(self, arrival: Arrival, source: Arrival, triggers: list[Trigger]) -> bool:
        """Whether the arrival is another page of the source's list. If so, the step is noted."""
        parent = self.placed[source]
        next_link = self._next_links.get(parent.number)
        if next_link and parent.chosen:
            for trigger in triggers:
                if trigger.clicked in matches(next_link, source.page):
                    _add_step(parent, parent.chosen, PaginationStep(source, arrival, trigger))
                    return True
        if _is_next_rendered_page(arrival, source, parent):
            return True
        # A list that is the same on both pages, such as a help text, is not the one that was paged.
        is_repeated = partial(_is_repeated, page=source.page, other=arrival.page)
        for listing in sorted(parent.listings, key=is_repeated):
            for trigger in triggers:
                if detect.is_pagination(trigger, listing, arrival):
                    _add_step(parent, listing, PaginationStep(source, arrival, trigger))
                    return True
        return False

    def _from_same_menu(self, arrival: Arrival, source: VisitedPage) -> VisitedPage | None:
        """When a second list of one kind is opened from a menu, the first comes to stand for all its links."""
        lineage = set(source.lineage())
        for visited in dict.fromkeys(reversed(self.placed.values())):
            is_from_link = visited.submission is None and visited.parent in lineage
            if is_from_link and _join_by_menu(visited, arrival):
                return visited
        return None

    def _from_record(
        self,
        arrival: Arrival,
        parent: VisitedPage,
        triggers: Sequence[Trigger],
        lists: Sequence[Listing],
        *,
        is_after_login: bool,
    ) -> VisitedPage | None:
        for listing in lists:
            for trigger in triggers:
                per_record = by_trigger(trigger, arrival.request.url, listing, is_after_login=is_after_login)
                if per_record:
                    return self._record_page(VisitedPage(arrival, parent, trigger, per_record))
        return None

    def _record_page(self, new: VisitedPage) -> VisitedPage:
        """The pages that one field of a list leads to are of one kind, so a known one is preferred."""
        for known in self.placed.values():
            if _are_opened_alike(known, new) and _fixed_segments(known) == _fixed_segments(new):
                return known
        return new

    def _place_scripted(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage:
        """For a request that no link or form in a page's source made."""
        latest_first = sorted(sources, key=lambda source: -source.number)
        return (
            self._as_lookup(arrival, latest_first)
            or self._scripted_next_page(arrival, latest_first)
            or self._from_record_values(arrival, latest_first)
            or self._from_rendered_link(arrival, sources)
            or self._new(VisitedPage(arrival, self._opener(arrival, sources)))
        )

    def _as_lookup(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage | None:
        for source in sources:
            parent = self.placed[source]
            listing = None if parent.is_lookup else parent.best_listing
            if listing and (per_record := by_id_list(arrival, listing, source.page)):
                return self._record_page(VisitedPage(arrival, parent, None, per_record))
        # A page whose records all refer to one thing asks for a single id.
        known = (each for each in self.placed.values() if each.is_lookup)
        return next((each for each in known if _has_same_parameters(each, arrival)), None)

    def _scripted_next_page(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage | None:
        for source in sources:
            visited = self.placed[source]
            listing = visited.best_listing
            if listing and detect.is_scripted_pagination(source, listing, arrival):
                _add_step(visited, listing, PaginationStep(source, arrival, None))
                return visited
        return None

    def _from_record_values(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage | None:
        path = urlsplit(arrival.request.url).path
        if not arrival.page.body or (arrival.role is RequestRole.DATA and is_background_request(path)):
            return None
        sent = RequestParams(arrival.request)
        for source in sources:
            parent = self.placed[source]
            listing = parent.best_listing
            per_record = (
                by_values(sent, listing, source.page, RequestParams(source.request)) if listing else None
            )
            if per_record:
                return self._record_page(VisitedPage(arrival, parent, None, per_record))
        return None

    def _from_rendered_link(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage | None:
        """For a link that only a page's scripts put there."""
        if arrival.role is not RequestRole.PAGE:
            return None
        for source in sources:
            parent = self.placed[source]
            listing = parent.rendered_listing if source.role is RequestRole.PAGE else None
            if listing is None or source.shown is None:
                continue
            if _is_next_rendered_page(arrival, source, parent):
                return parent
            triggers = triggers_of(arrival.request, source.shown)
            if visited := self._from_record(arrival, parent, triggers, [listing], is_after_login=False):
                return visited
        return None

    def _opener(self, arrival: Arrival, sources: list[Arrival]) -> VisitedPage | None:
        """The page whose script made the request. For a typed address, it is the page that set the site's cookie."""
        pages = [source for source in sources if source.role is not RequestRole.DATA]
        candidates = _of_origin(pages, arrival.headers.get("referer") or arrival.request.url)
        if arrival.role is RequestRole.DATA or arrival.request.method == "POST":
            candidates = candidates or pages
        elif "referer" not in arrival.headers:
            candidates = list(filter(_set_a_cookie, reversed(candidates)))
        return self.placed[candidates[0]] if candidates else None


def _is_repeated(listing: Listing, page: Page, other: Page) -> bool:
    return not detect.has_new_records(listing, page, other)


def _are_opened_alike(known: VisitedPage, new: VisitedPage) -> bool:
    if not (known.parent and new.parent and known.per_record and new.per_record):
        return False
    return known.parent.number == new.parent.number and known.per_record.way == new.per_record.way


def _has_same_parameters(visited: VisitedPage, arrival: Arrival) -> bool:
    is_same_endpoint = has_same_endpoint(visited.arrival.request, arrival.request)
    return is_same_endpoint and RequestParams(arrival.request).values.keys() == visited.sent.values.keys()


def _of_origin(arrivals: list[Arrival], url: str) -> list[Arrival]:
    return [arrival for arrival in arrivals if origin(arrival.page.url) == origin(url)]


def _set_a_cookie(arrival: Arrival) -> bool:
    return "set-cookie" in arrival.page.headers or arrival.redirect_set_cookie


def _has_moved_on(visited: VisitedPage, earlier: Arrival, arrival: Arrival) -> bool:
    """Whether the same request brought another page, as it does from a server that keeps a cursor."""
    listing = visited.best_listing
    if listing is None:
        return False
    if earlier is visited.arrival:
        return arrival.role is RequestRole.DATA and detect.has_new_records(
            listing, earlier.page, arrival.page
        )
    return listing.rows(earlier.page) != listing.rows(arrival.page)


def _add_step(visited: VisitedPage, listing: Listing, step: PaginationStep) -> None:
    visited.paged = (
        replace(listing, is_boilerplate=False, is_data=True) if listing.is_boilerplate else listing
    )
    visited.steps.append(step)


def _is_next_rendered_page(arrival: Arrival, source: Arrival, visited: VisitedPage) -> bool:
    if source.shown is None or visited.rendered_listing is None:
        return False
    next_page = detect.next_page(source.shown)
    return next_page is not None and next_page.url == arrival.request.url


def _is_another_record(arrival: Arrival, visited: VisitedPage, trigger: Trigger) -> bool:
    """Whether a link on one record's page, such as "You may also like", leads to another record's page."""
    if visited.per_record is None or visited.parent is None or says_next(trigger.text):
        return False
    old, new = visited.sent.values, RequestParams(arrival.request).values
    changed = [slot for slot in old if old[slot] != new.get(slot)]
    if list(old) != list(new) or len(changed) != 1:
        return False
    is_top_folder = changed[0].is_in_path and not changed[0].name
    return not is_top_folder


def _join_by_menu(visited: VisitedPage, arrival: Arrival) -> bool:
    """Whether the arrival is another list from the menu that led to the visited page. If so, that menu is noted."""
    trigger = visited.trigger
    listing = visited.data_listing if trigger else None
    if trigger is None or listing is None or not continues_on(listing, visited.page, arrival.page):
        return False
    if not detect.has_new_records(listing, visited.page, arrival.page):
        return False
    if visited.per_record is None:
        visited.per_record = by_menu(trigger, visited.arrival, arrival.request, listing)
    return visited.per_record is not None and visited.per_record.reaches(arrival.request.url, trigger.page)


def _second_attempt(arrival: Arrival, first: VisitedPage, trigger: Trigger) -> VisitedPage | None:
    """A second try at a form takes the place of the first."""
    if first.trigger is None or first.submission is None or first.per_record or not trigger.has_typed_values:
        return None
    again = triggers_of(arrival.request, first.trigger.page)
    if again and again[0].element == first.trigger.element:
        return VisitedPage(arrival, first.parent, again[0])
    return None


def _fixed_segments(visited: VisitedPage) -> list[str]:
    """The segments of a record's address that do not come from the record, as `reviews` in `/item/7/reviews`."""
    if visited.per_record is None or visited.per_record.link or visited.is_lookup:
        return []
    keys = dict(visited.per_record.keys)
    return [value for slot, value in visited.sent.values.items() if slot.is_in_path and slot not in keys]
