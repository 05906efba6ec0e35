"""Guessing which page a visit was made for. Each sign adds to a page's score, and the highest score wins."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.infer.classify import describes_one_thing, is_detour, is_same_site, is_search_result
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# What the page holds.
_DATA_LIST = 2.0
_ONE_RECORD = 1.8
_PLAIN_LIST = 1.0
_NOTHING = -6.0
# What the user did.
_PAGED = 3.0
_SEARCHED = 3.0
_OPENED_A_RECORD = 2.0
_SIGNED_IN = 1.0
_ON_THE_LAST_PATH = 0.9
# Signs that the page is beside the point.
_DETOUR = -4.0
_ONE_OFF_LINK = -2.0
_OTHER_SITE = -1.5
_WIDGET = -1.5
_LEFT_BEHIND = -1.5
# Puts a data request just ahead of the page that shows it.
_TIE_BREAK = 0.1

# A shorter value is in any page's text by chance.
_SHORTEST_SHOWN_VALUE = 3


def target_of(visit: Sequence[VisitedPage]) -> VisitedPage:
    pages = [each for each in visit if each.arrival.role is RequestRole.PAGE and not is_detour(each)]
    last_path = set(pages[-1].lineage()) if pages else set()

    def rank(visited: VisitedPage) -> tuple[float, int, int]:
        # Of equal data requests the largest wins, and of other equals the latest.
        is_sized = visited.is_data_request and not is_search_result(visited)
        return _score(visited, visit, last_path), len(visited.page.body) if is_sized else 0, visited.number

    return max(visit, key=rank)


def _score(visited: VisitedPage, visit: Sequence[VisitedPage], last_path: set[VisitedPage]) -> float:
    """`last_path` has the last page that the user saw, and the pages on the way to it."""
    host_page = visited.parent if visited.is_data_request else None
    signs = [
        (_PAGED, bool(visited.steps)),
        (_SEARCHED, is_search_result(visited)),
        (_DETOUR, is_detour(visited)),
        (_ONE_OFF_LINK, _is_one_off_link(visited)),
        (_OPENED_A_RECORD, _had_a_record_opened(visited, visit)),
        (_SIGNED_IN, any(other.is_login and other.number <= visited.number for other in visit)),
        (_ON_THE_LAST_PATH, (host_page or visited) in last_path),
        (_LEFT_BEHIND, _was_left_behind(visited, visit)),
        (_OTHER_SITE, _is_on_another_site(visited, visit[0])),
    ]
    score = _content_score(visited) + sum(weight for weight, holds in signs if holds)
    if host_page and not visited.per_record:
        score += _data_request_score(visited, host_page)
    # Sums of the same weights in another order must still tie.
    return round(score, 6)


def _was_left_behind(visited: VisitedPage, visit: Sequence[VisitedPage]) -> bool:
    """Whether it is a data request of a page from which the user went on to another list, without using this one."""
    if not visited.is_data_request or visited.steps or any(each.parent is visited for each in visit):
        return False
    return any(each.number > visited.number and _is_list_beyond(each, visited.parent) for each in visit)


def _is_list_beyond(visited: VisitedPage, start: VisitedPage | None) -> bool:
    page = visited.parent if visited.is_data_request else visited
    return bool(visited.data_listing and page and start in page.ancestors() and not is_detour(page))


def _content_score(visited: VisitedPage) -> float:
    if visited.is_lookup:
        return _NOTHING
    lists = visited.content_listings
    if lists and lists[0].is_data:
        return _DATA_LIST
    if describes_one_thing(visited.page):
        return _ONE_RECORD
    return _PLAIN_LIST if lists or visited.rendered_listing else _NOTHING


def _had_a_record_opened(visited: VisitedPage, visit: Sequence[VisitedPage]) -> bool:
    """A click in a page's minor list, such as its menu, counts for the page that it led to instead."""
    children = [child for child in visit if child.parent is visited and child.per_record]
    return _is_from_minor_list(visited) or not all(map(_is_from_minor_list, children))


def _is_from_minor_list(visited: VisitedPage) -> bool:
    if visited.parent is None or visited.per_record is None:
        return False
    lists = visited.parent.content_listings
    return bool(lists) and lists[0].records != visited.per_record.listing.records


def _is_on_another_site(visited: VisitedPage, first: VisitedPage) -> bool:
    """Whether a script or a referrer, and not a link or a record, led to another site."""
    if visited.trigger or visited.per_record or not (visited.is_data_request or visited.parent):
        return False
    return not is_same_site(visited.page, (visited.parent or first).page)


def _is_one_off_link(visited: VisitedPage) -> bool:
    """Whether one record led here, as a search result does to another site, and the others lead to no such page."""
    trigger, parent = visited.trigger, visited.parent
    if trigger is None or trigger.submission or visited.per_record or parent is None or parent.is_login:
        return False
    listing = parent.best_listing
    if listing is None or _is_navigation(listing, visited):
        return False
    return listing.record_around(trigger.element, trigger.page) is not None


def _is_navigation(listing: Listing, destination: VisitedPage) -> bool:
    return listing.is_boilerplate or (not listing.is_data and destination.data_listing is not None)


def _data_request_score(request: VisitedPage, host_page: VisitedPage) -> float:
    """How likely a data request is to hold the list of the page that made it."""
    listing, host_listing = next(iter(request.content_listings), None), host_page.data_listing
    if request.is_login or (listing is None and host_listing):
        return _NOTHING
    if listing and _is_hidden(listing, request):
        return _DETOUR
    if host_listing is None or host_listing.is_json:
        return _TIE_BREAK
    return _score_beside_a_list(request, host_page)


def _score_beside_a_list(request: VisitedPage, host_page: VisitedPage) -> float:
    """For a data request of a page that came with records of its own."""
    is_load_more = detect.is_past_the_start(request.sent.values) and not detect.next_page(host_page.page)
    if is_load_more:
        return _OPENED_A_RECORD + _TIE_BREAK
    # A widget gets no credit for its page's search.
    return _WIDGET - _SEARCHED if is_search_result(host_page) else _WIDGET


def _is_hidden(listing: Listing, request: VisitedPage) -> bool:
    """Whether the browser is known to have shown none of a data request's records."""
    shown: Page | None = request.arrival.shown
    if shown is None:
        return False
    text = visible_text(shown.document) or ""
    for row in listing.rows(request.page):
        for value in row.values():
            if isinstance(value, str) and len(value) >= _SHORTEST_SHOWN_VALUE and value in text:
                return False
    return True
