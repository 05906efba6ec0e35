"""Which stop a visit was for."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.infer.classify import has_facts, is_aside, is_searched, site_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.visit_tree import VisitedPage, rendered
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# What each sign adds to the belief that a stop is what the visit was for.
_DATA, _FACTS, _PLAIN_LIST, _NOTHING = 2.0, 1.8, 1.0, -6.0
_PAGED, _SEARCHED, _OPENED, _SIGNED_IN, _LAST = 3.0, 3.0, 2.0, 1.0, 0.9
_ASIDE, _OUTING, _FOREIGN, _WIDGET = -4.0, -2.0, -1.5, -1.5


def goal_of(stops: Sequence[VisitedPage]) -> VisitedPage:
    last = next((s for s in reversed(stops) if s.arrival.role is RequestRole.PAGE and not is_aside(s)), None)
    return max(stops, key=lambda stop: _merit(stop, stops, last))


def _merit(
    stop: VisitedPage, stops: Sequence[VisitedPage], last: VisitedPage | None
) -> tuple[float, int, int]:
    best = next((listing for listing in stop.listings if not listing.is_furniture), None)
    is_data = stop.arrival.role is RequestRole.DATA
    merit = (
        _DATA if best and best.is_data else _FACTS if has_facts(stop) else _PLAIN_LIST if best else _NOTHING
    )
    merit = max(merit, _PLAIN_LIST) if rendered(stop) else merit
    merit += _PAGED * bool(stop.turns) + _SEARCHED * is_searched(stop) + _ASIDE * is_aside(stop)
    merit += _OUTING * _is_outing(stop)
    # A click in a page's lesser list, such as its menu, speaks for the page that it led to.
    is_opened = any(child.each and not _is_from_lesser_list(child) for child in stops if child.parent is stop)
    merit += _OPENED * (is_opened or _is_from_lesser_list(stop))
    merit += _SIGNED_IN * any(other.is_login and other.number <= stop.number for other in stops)
    page = stop.parent if is_data and stop.parent else stop
    merit += _LAST * bool(last and page in last.lineage())
    if stop.lead is None and not stop.each:
        first = stop.parent or stops[0]
        merit += _FOREIGN * (site_of(stop.page) != site_of(first.page)) * (is_data or stop.parent is not None)
    if is_data and stop.parent and not stop.each:
        merit += _as_source(stop, stop.parent, best)
    return merit, len(stop.page.body) * is_data * (not is_searched(stop)), stop.number


def _as_source(stop: VisitedPage, page: VisitedPage, listing: Listing | None) -> float:
    """How likely a data request is to hold its page's list."""
    if stop.is_login or (listing is None and page.listings and page.listings[0].is_data):
        return _NOTHING
    if stop.arrival.shown and listing and not _is_shown(listing, stop.page, stop.arrival.shown):
        return _ASIDE
    if not any(own.is_data and not own.is_json for own in page.listings[:1]):
        return 0.1
    # "Load more" on a page that came with its first records.
    if detect.is_past_the_start(stop.sent.values) and not detect.next_page(page.page):
        return _OPENED + 0.1
    return _WIDGET - _SEARCHED * is_searched(page)


def _is_shown(listing: Listing, data: Page, shown: Page) -> bool:
    """Whether a page shows the records of a data request."""
    text = visible_text(shown.document) or ""
    rows = listing.rows(data)
    return any(isinstance(v, str) and len(v) > 2 and v in text for row in rows for v in row.values())


def _is_from_lesser_list(stop: VisitedPage) -> bool:
    lists = [own for own in stop.parent.listings if not own.is_furniture] if stop.parent else []
    return bool(stop.each and lists and lists[0].records != stop.each.listing.records)


def _is_outing(stop: VisitedPage) -> bool:
    """Whether one record led here, as a search result does to another site, and the others lead to no such page."""
    if not stop.lead or stop.lead.filling or stop.each or not stop.parent or stop.parent.is_login:
        return False
    around, is_list = (
        {stop.lead.element, *stop.lead.element.ancestors},
        any(own.is_data for own in stop.listings[:1]),
    )
    return any(
        not listing.is_furniture
        and (listing.is_data or not is_list)
        and not around.isdisjoint(listing.elements(stop.lead.page))
        for listing in stop.parent.listings[:1]
    )
