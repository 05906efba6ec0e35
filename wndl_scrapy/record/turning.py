"""Telling a step to another page of a list from a step to another list."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import urlsplit

from turbohtml import Element

from wndl_scrapy.learn.discover.next_page import NextPage, find_next_page, says_next
from wndl_scrapy.record.leads import Lead, by_words
from wndl_scrapy.record.listing import Listing, matches
from wndl_scrapy.record.sent import Sent, Slot
from wndl_scrapy.record.traffic import Arrival, Role
from wndl_scrapy.record.words import CURSOR, OFFSET, PAGE_NUMBER, TOKEN, slug
from wndl_scrapy.web.address import origin, resolve, without_fragment
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest


@lru_cache(maxsize=256)
def next_page(page: Page) -> NextPage | None:
    return None if page.is_json else find_next_page(page)


def is_paging(slot: Slot) -> bool:
    """Whether its name says that it holds a place in a list."""
    word = slot.word
    if slot.part == "path":
        return word == "page"
    return bool(PAGE_NUMBER.fullmatch(word) or OFFSET.fullmatch(word) or CURSOR.search(word))


def changes(before: HttpRequest, after: HttpRequest) -> dict[Slot, str]:
    """The values that are new in a request, but for time stamps and tokens."""
    old = Sent(before).values
    return {
        slot: value
        for slot, value in Sent(after).values.items()
        if old.get(slot, "") != value
        and (is_paging(slot) or not (is_stamp(value) or TOKEN.search(slot.word)))
    }


def is_stamp(value: str) -> bool:
    """The time in milliseconds, which scripts add to get past a cache."""
    return value.isdecimal() and len(value) == 13


def is_turn(lead: Lead, listing: Listing, arrival: Arrival) -> bool:
    """Whether a link or a form led to another page of the list."""
    page, url, words = lead.page, arrival.request.url, lead.words
    if listing.is_furniture or not listing.continues_on(page, arrival.page):
        return False
    is_new = _is_new(listing, page, arrival.page)
    if lead.filling:
        typed = [slug(name) for name in lead.filling.typed]
        return is_new and all(PAGE_NUMBER.fullmatch(name) for name in typed)
    found = next_page(page)
    if (found and without_fragment(found.url) == url) or says_next(words):
        return True
    around = set(lead.element.ancestors)
    if not is_new or any(record in around for record in listing.elements(page)):
        return False
    changed = changes(HttpRequest("GET", page.url), arrival.request)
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
    if arrival.page.is_json and not listing.rows(arrival.page):
        # The request after the last page.
        changed = changes(source.request, arrival.request)
        return is_same_path and bool(changed) and all(map(is_paging, changed))
    if listing.is_furniture or not listing.continues_on(source.page, arrival.page):
        return False
    if not _is_new(listing, source.page, arrival.page):
        return False
    if source.role is not Role.DATA and arrival.role is Role.DATA:
        return True
    changed = changes(source.request, arrival.request)
    if any(
        slot.part == "path" and not is_paging(slot) and value != "page" for slot, value in changed.items()
    ):
        return False
    old = Sent(source.request).values
    is_reset = any(
        old.get(slot) and not is_paging(slot) and not value.isdecimal() for slot, value in changed.items()
    )
    is_said = any(len(value) > 1 and f'"{value}"' in source.page.text for value in changed.values())
    if any(map(is_paging, changed)):
        return not is_reset
    return is_same_path and len(changed) == 1 and (is_said or any(map(str.isdecimal, changed.values())))


def _is_new(listing: Listing, page: Page, other: Page) -> bool:
    """Whether the other page's records are mostly not this one's, or add to them. Sorting gives no new ones."""
    seen = {str(row) for row in listing.rows(page)}
    rows = [str(row) for row in listing.rows(other)]
    fresh = sum(row not in seen for row in rows)
    return not rows or 2 * fresh > len(rows) or (fresh > 0 and seen <= set(rows))
