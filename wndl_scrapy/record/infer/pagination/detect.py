"""Telling a step to another page of a list from a step to another list."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.links import NextPage, find_next_page, says_next
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.triggers import Trigger, by_words
from wndl_scrapy.record.infer.words import (
    CHOICE,
    CURSOR,
    OFFSET,
    PAGE_NUMBER,
    PAGE_SIZE,
    SEARCH,
    TALLY,
    TOKEN,
)
from wndl_scrapy.web.address import origin, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_NUMBER = re.compile(r"[0-9]{1,9}")


@lru_cache(maxsize=256)
def next_page(page: Page) -> NextPage | None:
    return None if page.is_json else find_next_page(page)


def is_paging(slot: ParamSlot) -> bool:
    """Whether its name says that it holds a place in a list."""
    word = slot.word
    if slot.part == "path":
        return word == "page"
    return bool(PAGE_NUMBER.fullmatch(word) or OFFSET.fullmatch(word) or CURSOR.search(word))


def changes(before: HttpRequest, after: HttpRequest, page: Page) -> dict[ParamSlot, str]:
    """The values that are new in a request, but for time stamps and tokens. `page` answered the one before."""
    old = RequestParams(before).values
    return {
        slot: value
        for slot, value in RequestParams(after).values.items()
        if old.get(slot, "") != value
        and (is_paging(slot) or not (_is_stamp(slot, value, page) or TOKEN.search(slot.word)))
    }


def _is_stamp(slot: ParamSlot, value: str, page: Page) -> bool:
    """A count of requests or the time in milliseconds, which scripts add to get past a cache."""
    is_time = value.isdecimal() and len(value) == 13 and value not in page.text
    return is_time or (slot.part != "path" and bool(TALLY.fullmatch(slot.word)) and value[:1].isdecimal())


def _counts_on(slot: ParamSlot, old: str, new: str, size: int) -> bool:
    """Whether a value's first number has gone from that of a first page to the next, or on by a page's records."""
    before, after = _NUMBER.search(old or "0"), _NUMBER.search(new)
    if not before or not after or CHOICE.search(slot.word):
        return False
    first, second = int(before[0]), int(after[0])
    is_second_page = (first, second) in ((0, 1), (1, 2)) or (not old and second in (2, size + 1))
    return is_second_page or (second - first == size and slot.part != "path")


def is_turn(lead: Trigger, listing: Listing, arrival: Arrival) -> bool:
    """Whether a link or a form led to another page of the list."""
    page, url, words = lead.page, arrival.request.url, lead.words
    if listing.is_furniture or not listing.continues_on(page, arrival.page):
        return False
    has_news = is_new(listing, page, arrival.page)
    if lead.filling:
        href = (lead.filling.trigger and lead.filling.trigger.attr("href")) or ""
        if href and any(map(str.isalpha, words)) and not (says_next(words) or "page" in href.lower()):
            # Such as a column's heading, which sorts.
            return False
        typed = [slug(name) for name in lead.filling.typed]
        return has_news and all(PAGE_NUMBER.fullmatch(name) for name in typed)
    found = next_page(page)
    if (found and without_fragment(found.url) == url) or says_next(words):
        return True
    around = set(lead.element.ancestors)
    if not has_news or any(record in around for record in listing.elements(page)):
        return False
    changed = changes(HttpRequest("GET", page.url), arrival.request, page)
    if _resizes(changed) and adds_to(listing, page, arrival.page):
        return False
    if words.strip("[]() ").isdecimal() and len(words) < 4:
        return True
    paging = [slot for slot in changed if is_paging(slot)]
    if paging and all(slot in paging or changed[slot] == "page" for slot in changed):
        return True
    # The same words lead on again from there, as a category's name would not.
    onward = (link for how in by_words(lead.element) for link in matches(how, arrival.page)[:1])
    targets = (
        resolve(link.attr("href") or "", arrival.page.base) for link in onward if isinstance(link, Element)
    )
    return any(
        target and without_fragment(target) not in (url, arrival.page.url, page.url) for target in targets
    )


def is_scripted_turn(source: Arrival, listing: Listing, arrival: Arrival) -> bool:
    """The same, for a request that a script made or an address that was typed."""
    if (
        origin(source.request.url) != origin(arrival.request.url)
        or source.page.is_json != arrival.page.is_json
    ):
        return False
    is_same_path = urlsplit(source.request.url).path == urlsplit(arrival.request.url).path
    changed, old = changes(source.request, arrival.request, source.page), RequestParams(source.request).values
    if arrival.page.is_json and not listing.rows(arrival.page):
        # The request after the last page.
        return is_same_path and bool(changed) and all(map(is_paging, changed))
    if listing.is_furniture or not listing.continues_on(source.page, arrival.page):
        return False
    if not is_new(listing, source.page, arrival.page):
        return False
    if arrival.role is RequestRole.DATA and source.role is not RequestRole.DATA:
        return not _narrows(source, listing, arrival, changed)
    if not changed:
        # A header or the server keeps the place.
        return arrival.role is RequestRole.DATA and old.keys() == RequestParams(arrival.request).values.keys()
    if _resizes(changed) and any(map(is_paging, old)):
        return False
    size = len(listing.rows(source.page))
    counted = {slot for slot, value in changed.items() if _counts_on(slot, old.get(slot, ""), value, size)}
    moved = [
        slot for slot in changed if slot.part == "path" and not is_paging(slot) and changed[slot] != "page"
    ]
    if moved:
        return (
            arrival.role is RequestRole.DATA and changed.keys() == counted and changed[moved[0]].isdecimal()
        )
    if any(map(is_paging, changed)):
        return not any(
            old.get(s) and not is_paging(s) and not value.isdecimal() for s, value in changed.items()
        )
    said = {
        slot
        for slot, value in changed.items()
        if len(value) > 1 and re.search(rf'(?:"|: ?){re.escape(value)}["\s,}}]', source.page.text)
    }
    return is_same_path and bool(changed) and changed.keys() == counted | said


def is_past_the_start(values: Mapping[ParamSlot, str]) -> bool:
    return any(is_paging(slot) and value not in ("", "0", "1") for slot, value in values.items())


def _resizes(changed: Mapping[ParamSlot, str]) -> bool:
    """Whether the user chose how many records a page has."""
    return not is_past_the_start(changed) and any(PAGE_SIZE.fullmatch(slot.word) for slot in changed)


def _narrows(source: Arrival, listing: Listing, arrival: Arrival, changed: Mapping[ParamSlot, str]) -> bool:
    """Whether a page's request for records searched or filtered its list, and did not go on with it."""
    if is_past_the_start(changed):
        return False
    asked = {value.casefold() for value in RequestParams(source.request).values.values()}
    is_search = any(
        slot.part != "path" and SEARCH.fullmatch(slot.word) and value and value.casefold() not in asked
        for slot, value in changed.items()
    )
    seen = listing.rows(source.page)
    repeats = any(row in seen for row in listing.rows(arrival.page))
    return is_search or (repeats and not adds_to(listing, source.page, arrival.page))


def adds_to(listing: Listing, page: Page, other: Page) -> bool:
    """Whether the other page has all of this one's records again, and more."""
    seen, rows = listing.rows(page), listing.rows(other)
    return 1 < len(seen) < len(rows) and rows[: len(seen)] == seen


def is_new(listing: Listing, page: Page, other: Page) -> bool:
    """Whether the other page's records are mostly not this one's, or add to them. Sorting gives no new ones."""
    seen = {str(row) for row in listing.rows(page)}
    rows = [str(row) for row in listing.rows(other)]
    fresh = sum(row not in seen for row in rows)
    return not rows or 2 * fresh > len(rows) or (fresh > 0 and seen <= set(rows))
