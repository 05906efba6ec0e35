"""Telling a step to another page of a list from a step to another list."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.credentials import is_token_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.page_purpose import is_cache_buster_name, is_filter_name, is_search_name
from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page
from wndl_scrapy.heuristics.pagination.words import (
    PAGE_NUMBER,
    PAGE_SEGMENT,
    PAGE_SIZE,
    is_paging_name,
    mentions_page,
    says_next,
)
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.capture.triggers import FormSubmission, Trigger
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.page_lists import continues_on, listings
from wndl_scrapy.record.infer.selectors import selectors_by_text
from wndl_scrapy.web.address import origin, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_NUMBER = re.compile(r"[0-9]{1,9}")
_DIGITS_IN_A_TIMESTAMP = 13
# A longer number on a link is more likely a year.
_LONGEST_PAGE_LABEL = 3


@lru_cache(maxsize=256)
def next_page(page: Page) -> NextPage | None:
    return None if page.is_json else find_next_page(page)


def is_paging(slot: ParamSlot) -> bool:
    """Whether the slot's name says that it holds a position in a list."""
    return slot.slug == PAGE_SEGMENT if slot.is_in_path else is_paging_name(slot.slug)


def is_past_the_start(values: Mapping[ParamSlot, str]) -> bool:
    return any(is_paging(slot) and value not in ("", "0", "1") for slot, value in values.items())


def is_page_number(text: str) -> bool:
    """Whether a link's text is a number, perhaps in brackets."""
    return text.strip("[]() ").isdecimal()


def changes(before: HttpRequest, after: HttpRequest, page: Page) -> dict[ParamSlot, str]:
    """The values that are new in a request, except for timestamps and tokens. `page` answered the one before."""
    old = RequestParams(before).values
    changed = {}
    for slot, value in RequestParams(after).values.items():
        if old.get(slot, "") == value:
            continue
        if is_paging(slot) or not (_is_cache_buster(slot, value, page) or is_token_name(slot.name)):
            changed[slot] = value
    return changed


def _is_cache_buster(slot: ParamSlot, value: str, page: Page) -> bool:
    """Whether it is the time in milliseconds or a count of requests, which scripts add to get past a cache."""
    if value.isdecimal() and len(value) == _DIGITS_IN_A_TIMESTAMP and value not in page.text:
        return True
    return not slot.is_in_path and is_cache_buster_name(slot.name) and value[:1].isdecimal()


def extends_list(listing: Listing, page: Page, other: Page) -> bool:
    """Whether the other page has all of this one's records again, and more."""
    seen, rows = listing.rows(page), listing.rows(other)
    return 1 < len(seen) < len(rows) and rows[: len(seen)] == seen


def has_new_records(listing: Listing, page: Page, other: Page) -> bool:
    """Whether the other page's records are mostly not this one's, or add to them. Sorting gives no new ones."""
    seen = {str(row) for row in listing.rows(page)}
    rows = [str(row) for row in listing.rows(other)]
    new = sum(row not in seen for row in rows)
    return not rows or new > len(rows) / 2 or (new > 0 and seen <= set(rows))


def _changes_page_size(changed: Mapping[ParamSlot, str]) -> bool:
    """Whether the user chose how many records a page has."""
    return not is_past_the_start(changed) and any(PAGE_SIZE.fullmatch(slot.slug) for slot in changed)


def is_pagination(trigger: Trigger, listing: Listing, arrival: Arrival) -> bool:
    """Whether a link or a form led to another page of the list."""
    page = trigger.page
    if not continues_on(listing, page, arrival.page):
        return False
    is_new = has_new_records(listing, page, arrival.page)
    if listing.is_boilerplate:
        # A list that was taken for a menu or a filter is none, if the pager brought new records into it.
        return is_new and _is_next_link(trigger, arrival) and listing == _best_in_markup(page)
    if trigger.submission:
        return is_new and _is_pager_form(trigger.submission, trigger.text)
    return _is_next_link(trigger, arrival) or (is_new and _is_pager_link(trigger, listing, arrival))


def _best_in_markup(page: Page) -> Listing | None:
    return next((listing for listing in listings(page) if not listing.is_json), None)


def _is_next_link(trigger: Trigger, arrival: Arrival) -> bool:
    found = next_page(trigger.page)
    return says_next(trigger.text) or bool(found and without_fragment(found.url) == arrival.request.url)


def _is_pager_form(submission: FormSubmission, text: str) -> bool:
    link = submission.postback_link
    href = (link.attr("href") or "") if link else ""
    if href and any(map(str.isalpha, text)) and not says_next(text) and not mentions_page(href):
        # It is another postback link, such as a column's heading, which sorts.
        return False
    return all(PAGE_NUMBER.fullmatch(slug(name)) for name in submission.typed)


def _is_pager_link(trigger: Trigger, listing: Listing, arrival: Arrival) -> bool:
    """For a link that does not say "next"."""
    page = trigger.page
    if not set(trigger.element.ancestors).isdisjoint(listing.elements(page)):
        return False
    changed = changes(HttpRequest("GET", page.url), arrival.request, page)
    if _changes_page_size(changed) and extends_list(listing, page, arrival.page):
        return False
    is_numbered = is_page_number(trigger.text) and len(trigger.text) <= _LONGEST_PAGE_LABEL
    return is_numbered or _changes_only_the_page(changed) or _leads_on_again(trigger, arrival)


def _changes_only_the_page(changed: Mapping[ParamSlot, str]) -> bool:
    others = [value for slot, value in changed.items() if not is_paging(slot)]
    return len(others) < len(changed) and all(value == PAGE_SEGMENT for value in others)


def _leads_on_again(trigger: Trigger, arrival: Arrival) -> bool:
    """Whether a link with the same text leads from the new page to a third, as a category's name would not."""
    known = (arrival.request.url, arrival.page.url, trigger.page.url)
    for selector in selectors_by_text(trigger.element):
        # The site's menu may have another link with that text.
        is_the_link = _target(selector, trigger.page) == arrival.request.url
        if is_the_link and _target(selector, arrival.page) not in (None, *known):
            return True
    return False


def _target(selector: Attributes, page: Page) -> str | None:
    link = next(iter(matches(selector, page)), None)
    address = resolve(link.attr("href") or "", page.base) if isinstance(link, Element) else None
    return address and without_fragment(address)


def is_scripted_pagination(source: Arrival, listing: Listing, arrival: Arrival) -> bool:
    """Whether a script's request, or an address that was typed, brought another page of the source's list."""
    is_same_origin = origin(source.request.url) == origin(arrival.request.url)
    if not is_same_origin or source.page.is_json != arrival.page.is_json:
        return False
    changed = changes(source.request, arrival.request, source.page)
    if arrival.page.is_json and not listing.rows(arrival.page):
        return _is_past_the_last_page(source, arrival, changed)
    if not _brings_more(listing, source.page, arrival.page):
        return False
    if arrival.role is RequestRole.DATA and source.role is not RequestRole.DATA:
        return not _narrows(source, listing, arrival, changed)
    return _is_next_request(source, listing, arrival, changed)


def _has_same_path(source: Arrival, arrival: Arrival) -> bool:
    return urlsplit(source.request.url).path == urlsplit(arrival.request.url).path


def _is_past_the_last_page(source: Arrival, arrival: Arrival, changed: Mapping[ParamSlot, str]) -> bool:
    return _has_same_path(source, arrival) and bool(changed) and all(map(is_paging, changed))


def _brings_more(listing: Listing, page: Page, other: Page) -> bool:
    if listing.is_boilerplate:
        return False
    return continues_on(listing, page, other) and has_new_records(listing, page, other)


def _narrows(source: Arrival, listing: Listing, arrival: Arrival, changed: Mapping[ParamSlot, str]) -> bool:
    """Whether a page's request for records searched or filtered its list, and did not go on with it."""
    if is_past_the_start(changed):
        return False
    if _is_new_search(source, changed):
        return True
    seen = listing.rows(source.page)
    repeats_records = any(row in seen for row in listing.rows(arrival.page))
    return repeats_records and not extends_list(listing, source.page, arrival.page)


def _is_new_search(source: Arrival, changed: Mapping[ParamSlot, str]) -> bool:
    known = {value.casefold() for value in RequestParams(source.request).values.values()}
    for slot, value in changed.items():
        if not slot.is_in_path and is_search_name(slot.name) and value and value.casefold() not in known:
            return True
    return False


def _is_next_request(
    source: Arrival, listing: Listing, arrival: Arrival, changed: Mapping[ParamSlot, str]
) -> bool:
    """Whether two requests of one kind differ only as those for successive pages do."""
    old, is_data = RequestParams(source.request).values, arrival.role is RequestRole.DATA
    if not changed:
        # A header or the server keeps the position.
        return is_data and old.keys() == RequestParams(arrival.request).values.keys()
    if _changes_page_size(changed) and any(map(is_paging, old)):
        return False
    counters = _counters(old, changed, len(listing.rows(source.page)))
    if segment := _changed_segment(changed):
        return is_data and changed.keys() == counters and segment.isdecimal()
    if any(map(is_paging, changed)):
        return not _changes_a_filter(old, changed)
    return _has_same_path(source, arrival) and changed.keys() == counters | _cursors(changed, source.page)


def _changed_segment(changed: Mapping[ParamSlot, str]) -> str | None:
    """The first new segment of the path, other than those of `/page/2`."""
    for slot, value in changed.items():
        if slot.is_in_path and not is_paging(slot) and value != PAGE_SEGMENT:
            return value
    return None


def _changes_a_filter(old: Mapping[ParamSlot, str], changed: Mapping[ParamSlot, str]) -> bool:
    return any(
        old.get(slot) and not is_paging(slot) and not value.isdecimal() for slot, value in changed.items()
    )


def _cursors(changed: Mapping[ParamSlot, str], page: Page) -> set[ParamSlot]:
    """The slots whose new value stands in the page, as a value in JSON or in an attribute."""
    found = set()
    for slot, value in changed.items():
        if len(value) > 1 and re.search(rf'(?:"|: ?){re.escape(value)}["\s,}}]', page.text):
            found.add(slot)
    return found


def _counters(old: Mapping[ParamSlot, str], changed: Mapping[ParamSlot, str], size: int) -> set[ParamSlot]:
    return {slot for slot, value in changed.items() if _counts_on(slot, old.get(slot, ""), value, size)}


def _counts_on(slot: ParamSlot, old: str, new: str, size: int) -> bool:
    """Whether a value's first number went from that of a first page to the next, or grew by a page's `size`."""
    before, after = _NUMBER.search(old or "0"), _NUMBER.search(new)
    if not before or not after or is_filter_name(slot.name):
        return False
    first, second = int(before[0]), int(after[0])
    is_second_page = (first, second) in ((0, 1), (1, 2)) or (not old and second in (2, size + 1))
    return is_second_page or (second - first == size and not slot.is_in_path)
