"""Whether a request came from one record of a list, and how to make it for each of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from turbohtml import Element

from wndl_scrapy.record.draft import Field
from wndl_scrapy.record.leads import Lead, selector_within
from wndl_scrapy.record.listing import Listing, Row
from wndl_scrapy.record.sent import Sent, Slot
from wndl_scrapy.record.words import ASIDE, DEED, OFFSET, PAGE_NUMBER, slug
from wndl_scrapy.web.address import origin, resolve
from wndl_scrapy.web.page import Page

_KEY = re.compile(r"(?:^|_)(?:id|uid|uuid|pk|sku|slug|key|code|number|no|handle|isbn|ref)$")
# A shorter value is in many a request by chance.
_TELLING_LENGTH = 4
_ALIKE = 0.7


@dataclass(frozen=True)
class Each:
    """A way on from every record of a list."""

    listing: Listing
    # The record's field for each place in the request. Under None it is the whole link or form.
    fields: tuple[tuple[Slot | None, Field], ...]


def by_lead(lead: Lead, url: str, listing: Listing, *, is_dashboard: bool) -> Each | None:
    """None for a lead that is in no record, or in a menu. After a login, a list of bare links is a menu."""
    page = lead.page
    rows = listing.rows(page)
    field = None if lead.filling else _column_with(url, listing, rows, page)
    if field is None:
        records = listing.elements(page)
        around = {lead.clicked, *lead.clicked.ancestors}
        record = next((record for record in records if record in around), None)
        how = record and selector_within(
            lead.clicked, record, records, page, None if lead.filling else "href"
        )
        if not how:
            return None
        field = Field("link", how, is_edge=True)
    if listing.is_furniture or (lead.filling and lead.filling.typed):
        return None
    addresses = [str(row[field.name]) for row in Listing(listing.records, (field,)).rows(page)]
    # A title may hold any word, so a deed is what the other records' leads say too.
    if (
        sum(bool(DEED.search(slug(address.removeprefix(origin(url))))) for address in addresses)
        > len(addresses) / 2
    ):
        return None
    if lead.filling:
        return None if DEED.search(slug(urlsplit(url).path)) else Each(listing, ((None, field),))
    alike = [address for address in addresses if _shape(address, listing) == _shape(url, listing)]
    if len(set(alike)) < 2 or len(alike) < _ALIKE * len(addresses):
        return None
    is_numbered = all(any(map(str.isdigit, address.removeprefix(origin(url)))) for address in alike)
    if not is_numbered:
        folders = {urlsplit(address).path.strip("/").partition("/")[0] for address in alike}
        if not listing.is_data and len(folders) > 1:
            # The sections of a site, which have nothing in common.
            return None
        endings = [
            slug(urlsplit(address).path.rstrip("/").rpartition("/")[2].partition(".")[0])
            for address in addresses
        ]
        has_asides = any(ASIDE.fullmatch(ending) for ending in endings)
        if (has_asides and (len(rows) < 10 or not listing.is_data)) or (is_dashboard and not listing.is_data):
            return None
    return Each(listing, ((None, field),))


def _shape(url: str, listing: Listing) -> tuple[str, int]:
    """Equal for the addresses of one kind of page. Records may be filed at any depth."""
    parts = urlsplit(url)
    return parts.netloc, 0 if listing.is_data else parts.path.rstrip("/").count("/")


def _column_with(url: str, listing: Listing, rows: Sequence[Row], page: Page) -> Field | None:
    for field in listing.fields:
        texts = (value for row in rows if isinstance(value := row[field.name], str) and "/" in value)
        if any((resolve(text, page.base) or "").partition("#")[0] == url for text in texts):
            return field
    return None


def by_values(sent: Sent, listing: Listing, page: Page, own: Sent) -> Each | None:
    """For a request that a script made of a record's values. `own` is the request for the list."""
    rows, url = listing.rows(page), sent.request.url
    if listing.is_furniture or DEED.search(slug(urlsplit(url).path)):
        return None
    if sent.request.method == "GET" and (field := _column_with(url, listing, rows, page)):
        return Each(listing, ((None, field),))
    wanted = {
        slot: value
        for slot, value in sent.values.items()
        if value and own.values.get(slot) != value
        if not PAGE_NUMBER.fullmatch(slot.word) or slot.part == "path"
        if not OFFSET.fullmatch(slot.word) and slot.word not in ("limit", "size", "per_page", "v", "version")
    }
    fields = (*listing.fields, *_attributes(listing, page, set(wanted.values()), url))
    rows = Listing(listing.records, fields).rows(page)
    keys = [
        field
        for field in sorted(fields, key=lambda field: not _KEY.search(field.name))
        if 2 * len({str(row[field.name]) for row in rows}) > len(rows)
    ]
    best: dict[Slot | None, Field] = {}
    for row in rows:
        found: dict[Slot | None, Field] = {}
        for field in keys:
            text = str(row[field.name])
            if field.is_edge and "/" in text and resolve(text, page.base) == url:
                return Each(listing, ((None, field),))
            if _KEY.search(field.name) or len(text) >= _TELLING_LENGTH:
                found = {slot: field for slot, value in wanted.items() if value == text} | found
        best = max(best, found, key=len)
    # A title in a request is a search for it, unless the request has nothing else.
    is_key = any(_KEY.search(field.name) or (slot and slot.part == "path") for slot, field in best.items())
    return Each(listing, tuple(best.items())) if is_key else None


def _attributes(listing: Listing, page: Page, values: set[str], url: str) -> Iterator[Field]:
    """The attribute of a record, such as `data-id` or `onclick`, that holds one of the values or the address."""
    records = listing.elements(page)
    for record in records:
        for element in (record, *(node for node in record.descendants if isinstance(node, Element))):
            for name in (name for name in element.attrs if name.startswith("data-") or name == "onclick"):
                text = element.attr(name) or ""
                quoted = re.search(r"'([^']*)'", text) if name == "onclick" else None
                text = quoted[1] if quoted else text
                if text in values or ("/" in text and resolve(text, page.base) == url):
                    how = selector_within(element, record, records, page, name)
                    if how:
                        yield Field("key", (*how, *(("Regex", "'([^']*)'"),) * bool(quoted)), is_edge=True)
                        return
