"""What a stop seems to be: a detour, a search, one record or a list."""

from __future__ import annotations

import json
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.record.capture.traffic import RequestRole
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.json_records import outside_lists
from wndl_scrapy.record.infer.listing import MOST_FACTS, Listing, listings
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.infer.words import ASIDE, DEED, NOISE, SEARCH, ending_of
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text


def is_aside(stop: VisitedPage) -> bool:
    path = urlsplit(stop.arrival.request.url).path
    if stop.each or (stop.lead and stop.lead.filling and not is_deed(stop)):
        return False
    if stop.arrival.role is RequestRole.DATA:
        return bool(NOISE.search(slug(f"{urlsplit(stop.page.url).hostname} {path}")))
    return is_deed(stop) or bool(
        ASIDE.fullmatch(ending_of(path)) or (stop.lead and ASIDE.fullmatch(slug(stop.lead.words)))
    )


def is_deed(stop: VisitedPage) -> bool:
    said = f"{urlsplit(stop.arrival.request.url).path} {stop.lead.words if stop.lead else ''}"
    return not stop.is_login and stop.arrival.changes_state and bool(DEED.search(slug(said)))


def is_searched(stop: VisitedPage) -> bool:
    if stop.lead and stop.lead.filling and stop.lead.filling.typed:
        return not stop.is_login and not is_deed(stop)
    if stop.lead is None and any(
        v and s.part != "path" and SEARCH.fullmatch(s.word) for s, v in stop.sent.values.items()
    ):
        return True
    parent = stop.parent
    if parent is None or stop.each:
        return False
    # A search's data request, or the same results sorted or narrowed.
    is_same = stop.arrival.role is RequestRole.DATA or (
        urlsplit(stop.page.url).path == urlsplit(parent.page.url).path and stop.lead is not None
    )
    return is_same and is_searched(parent)


def has_facts(stop: VisitedPage) -> bool:
    page = stop.page
    if page.is_json:
        own = [value for _, value in outside_lists(page.json) if isinstance(value, str) and value]
        return len(own) > 1 and not any(is_mostly(listing, page) for listing in listings(page)[:1])
    return sum(detail.label is not None for detail in details_of(page)) > 1 and not _repeats_labels(page)


def _repeats_labels(page: Page) -> bool:
    """Whether the labels are those of a list's records."""
    labels = [detail.label for detail in details_of(page) if detail.label]
    text = visible_text(page.document) or ""
    return (
        len(labels) > MOST_FACTS or 2 * sum(text.count(label) > 1 for label in labels) > len(labels)
    ) and any(listing.is_data for listing in listings(page)[:1])


def is_mostly(listing: Listing, page: Page) -> bool:
    """Whether the list is most of what the page says."""
    if page.is_json:
        names = {str(place[-1]) for place, _ in outside_lists(page.json) if place}
        said = len(json.dumps(listing.rows(page)))
        return names.isdisjoint({"id", "name", "title", "sku"}) or said > 0.9 * len(json.dumps(page.json))
    main = page.document.select_one("main") or page.document.select_one("body") or page.document
    said = sum(len(visible_text(record) or "") for record in listing.elements(page))
    return said > 0.6 * len(visible_text(main) or "")


def site_of(page: Page) -> str:
    """The last two labels of the host, or an IP address with its port."""
    parts = urlsplit(page.url)
    host = parts.hostname or ""
    return parts.netloc if not host[-1:].isalpha() else ".".join(host.split(".")[-2:])
