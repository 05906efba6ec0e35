"""What a visited page seems to be: a detour, a search, one record or a list."""

from __future__ import annotations

import json
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.page_purpose import (
    RECORD_MEMBERS,
    is_background_request,
    is_search_name,
    is_standard_page,
    mentions_unsafe_action,
    page_name,
)
from wndl_scrapy.learn.details import details_of
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import MOST_LABELLED_VALUES, best_listing, data_listing
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# A list is most of a page if it has more than this share of its JSON, or of its main text.
_MOST_OF_JSON = 0.9
_MOST_OF_TEXT = 0.6


def is_detour(visited: VisitedPage) -> bool:
    """Whether it is a page or a request that nobody visits a site for, such as Help or a tracker."""
    if visited.per_record or (visited.submission and not is_unsafe_action(visited)):
        return False
    path = urlsplit(visited.arrival.request.url).path
    if visited.is_data_request:
        return is_background_request(f"{urlsplit(visited.page.url).hostname} {path}")
    return (
        is_unsafe_action(visited) or is_standard_page(page_name(path)) or is_standard_page(_caption(visited))
    )


def is_unsafe_action(visited: VisitedPage) -> bool:
    """Whether its request bought, deleted or the like."""
    if visited.is_login or not visited.arrival.changes_state:
        return False
    return mentions_unsafe_action(f"{urlsplit(visited.arrival.request.url).path} {_caption(visited)}")


def _caption(visited: VisitedPage) -> str:
    return visited.trigger.text if visited.trigger else ""


def is_search_result(visited: VisitedPage) -> bool:
    if visited.has_typed_values:
        return not visited.is_login and not is_unsafe_action(visited)
    if visited.trigger is None and _has_search_term(visited):
        return True
    parent = visited.parent
    if parent is None or visited.per_record:
        return False
    return _shows_same_results(visited, parent) and is_search_result(parent)


def _has_search_term(visited: VisitedPage) -> bool:
    return any(value and is_search_name(slot.name) for slot, value in visited.sent.parameters.items())


def _shows_same_results(visited: VisitedPage, parent: VisitedPage) -> bool:
    """Whether it is the parent's data request, or the parent's results sorted or narrowed."""
    if visited.is_data_request:
        return True
    return visited.trigger is not None and urlsplit(visited.page.url).path == urlsplit(parent.page.url).path


def describes_one_thing(page: Page) -> bool:
    """Whether the page has several values of its own, outside any list."""
    if page.is_json:
        texts = [member for member in page_members(page) if isinstance(member.value, str) and member.value]
        listing = best_listing(page)
        return len(texts) > 1 and not (listing and fills_page(listing, page))
    labels = [detail.label for detail in details_of(page) if detail.label]
    return len(labels) > 1 and not _are_labels_of_a_list(labels, page)


def _are_labels_of_a_list(labels: list[str], page: Page) -> bool:
    text = visible_text(page.document) or ""
    repeated = [label for label in labels if text.count(label) > 1]
    are_many = len(labels) > MOST_LABELLED_VALUES or len(repeated) > len(labels) / 2
    return are_many and data_listing(page) is not None


def fills_page(listing: Listing, page: Page) -> bool:
    """Whether the list is most of what the page says."""
    if page.is_json:
        names = {member.name for member in page_members(page)}
        length = len(json.dumps(listing.rows(page)))
        return names.isdisjoint(RECORD_MEMBERS) or length > _MOST_OF_JSON * len(json.dumps(page.json))
    main = page.document.select_one("main") or page.document.select_one("body") or page.document
    length = sum(len(visible_text(record) or "") for record in listing.elements(page))
    return length > _MOST_OF_TEXT * len(visible_text(main) or "")


def is_same_site(page: Page, other: Page) -> bool:
    return _site_of(page) == _site_of(other)


def _site_of(page: Page) -> str:
    """The last two labels of the host, or an IP address with its port."""
    parts = urlsplit(page.url)
    host = parts.hostname or ""
    return ".".join(host.split(".")[-2:]) if host[-1:].isalpha() else parts.netloc
