"""Whether a request came from one record of a list, and how to make it for each of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.selectors.paths import cheapest, inside
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.infer import postbacks
from wndl_scrapy.record.infer.draft import DraftField, how_of
from wndl_scrapy.record.infer.listing import Listing, Row
from wndl_scrapy.record.infer.triggers import Filling, Trigger, leads_to, selector_within, words_on
from wndl_scrapy.record.infer.words import ASIDE, DEED, OFFSET, PAGE_NUMBER, ending_of
from wndl_scrapy.web.address import origin, resolve
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_KEY = re.compile(r"(?:^|_)(?:id|uid|uuid|pk|sku|slug|key|code|number|no|handle|isbn|ref)$")
# A shorter value is in many a request by chance.
_TELLING_LENGTH = 4
_ALIKE = 0.7
_PATHS_TRIED = 40
# A menu of these shows one list in several ways.
_SAME_RECORDS = re.compile(
    r"(?:^|_)(?:sort|order|orderby|sortby|view|lang|locale|currency|limit|size|per_page)(?:_|$)"
)


@dataclass(frozen=True)
class Each:
    """A way on from every record of a list."""

    listing: Listing
    # The record's field for each place in the request. Under None it is the whole link or form.
    fields: tuple[tuple[ParamSlot | None, DraftField], ...]

    def reaches(self, url: str, page: Page) -> bool:
        links = Listing(self.listing.records, tuple(field for slot, field in self.fields if slot is None))
        return _column_with(url, links, links.rows(page), page) is not None


def by_lead(lead: Trigger, url: str, listing: Listing, *, is_dashboard: bool) -> Each | None:
    """None for a lead that is in no record, or in a menu. After a login, a list of bare links is a menu."""
    page = lead.page
    if lead.filling and lead.filling.trigger:
        return _by_postback(lead.filling, lead.filling.trigger, listing, page)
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
        field = DraftField("link", how, is_edge=True)
    if listing.is_furniture or (lead.filling and lead.filling.typed):
        return None
    addresses = [str(row[field.name]) for row in Listing(listing.records, (field,)).rows(page)]
    # A title may hold any word, so a deed is what the other records' leads say too.
    deeds = sum(bool(DEED.search(slug(address.removeprefix(origin(url))))) for address in addresses)
    if deeds > len(addresses) / 2 and not _is_a_title(lead):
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
        has_asides = any(ASIDE.fullmatch(ending_of(address)) for address in addresses)
        if (has_asides and (len(rows) < 10 or not listing.is_data)) or (is_dashboard and not listing.is_data):
            return None
    return Each(listing, ((None, field),))


def _is_a_title(lead: Trigger) -> bool:
    """Whether a link says what no other does, as a house under `/buy/` does and a button "Buy" does not."""
    links = lead.page.document.select("a[href]")
    namesakes = {link.attr("href") for link in links if words_on(link) == lead.words}
    return len(namesakes) == 1 and not lead.filling and not DEED.match(slug(lead.words))


def _by_postback(filling: Filling, link: Element, listing: Listing, page: Page) -> Each | None:
    records, around = listing.elements(page), {link, *link.ancestors}
    record = next((record for record in records if record in around), None)
    how = record and selector_within(link, record, records, page, "href")
    if not how or listing.is_furniture or filling.typed:
        return None
    readings = postbacks.readings(link, postbacks.names_for(link, filling.changes), how)
    fields = tuple(
        (ParamSlot("form", (), name), DraftField("key", way, is_edge=True)) for name, way in readings.items()
    )
    return Each(listing, fields)


def by_menu(lead: Trigger, first: Arrival, second: HttpRequest, listing: Listing) -> Each | None:
    """For the menu that has both the `lead` to one page of the `listing`, and a link to a second."""
    page = lead.page
    other = next((each.element for each in leads_to(second, page) if not each.filling), None)
    if other is None or _SAME_RECORDS.search(slug(f"{first.request.url} {second.url}")):
        return None
    if listing.continues_on(first.page, page) and not leads_to(first.request, first.page):
        # The menu leaves out the list that is open, and so its page's own.
        return None
    menu = next(above for above in lead.element.ancestors if above in set(other.ancestors))
    for path in cheapest(inside(lead.element, page.document, frozenset()), _PATHS_TRIED):
        fields = (
            DraftField("group", (("XPath", "."),)),
            DraftField("link", (("XPath", "@href"),), is_edge=True),
        )
        links = Listing(how_of(path.query(in_record=False)), fields)
        found = links.elements(page)
        if {lead.element, other} <= set(found) and all(menu in set(link.ancestors) for link in found):
            endings = (ending_of(str(row["link"])) for row in links.rows(page))
            is_of_the_site = any(ASIDE.fullmatch(ending) or DEED.search(ending) for ending in endings)
            return None if is_of_the_site else Each(links, ((None, fields[1]),))
    return None


def _shape(url: str, listing: Listing) -> tuple[str, int]:
    """Equal for the addresses of one kind of page. Records may be filed at any depth."""
    parts = urlsplit(url)
    return parts.netloc, 0 if listing.is_data else parts.path.rstrip("/").count("/")


def _column_with(url: str, listing: Listing, rows: Sequence[Row], page: Page) -> DraftField | None:
    for field in listing.fields:
        texts = (value for row in rows if isinstance(value := row[field.name], str) and "/" in value)
        if any((resolve(text, page.base) or "").partition("#")[0] == url for text in texts):
            return field
    return None


def by_values(sent: RequestParams, listing: Listing, page: Page, own: RequestParams) -> Each | None:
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
    best: dict[ParamSlot | None, DraftField] = {}
    for row in rows:
        found: dict[ParamSlot | None, DraftField] = {}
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


def _attributes(listing: Listing, page: Page, values: set[str], url: str) -> Iterator[DraftField]:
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
                        yield DraftField(
                            "key", (*how, *(("Regex", "'([^']*)'"),) * bool(quoted)), is_edge=True
                        )
                        return
