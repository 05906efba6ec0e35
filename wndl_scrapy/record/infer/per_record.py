"""Whether a request came from one record of a list, and how to make it for each of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from wndl_scrapy.heuristics.page_purpose import (
    begins_with_unsafe_action,
    is_api_option_name,
    is_key_name,
    is_standard_page,
    mentions_unsafe_action,
    mentions_view_option,
    page_name,
)
from wndl_scrapy.heuristics.page_regions import is_boilerplate_tag
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.words import OFFSET, PAGE_NUMBER
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.learn.selectors.paths import cheapest, inside
from wndl_scrapy.record.capture import postbacks
from wndl_scrapy.record.capture.request_params import ParamSlot, RequestParams, form_slot
from wndl_scrapy.record.capture.traffic import Arrival
from wndl_scrapy.record.capture.triggers import FormSubmission, Trigger, triggers_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import continues_on
from wndl_scrapy.record.infer.selectors import PATHS_TRIED, selector_within
from wndl_scrapy.web.address import origin, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# A shorter value is in many requests by chance.
_SHORTEST_KEY = 4
# At least this share of the records must link to the same kind of page.
_ALIKE_SHARE = 0.7
# A shorter list that links to a page such as Help is a menu, however much it looks like data.
_LONGER_THAN_A_MENU = 10
_QUOTED = "'([^']*)'"
_MENU_TEXT = FieldSpec("group", (("XPath", "."),))
_MENU_LINK = FieldSpec("link", (("XPath", "@href"),), is_edge=True)


@dataclass(frozen=True)
class LookupRequest:
    """A request for what several records refer to, cut down to one of them."""

    request: HttpRequest
    # The texts around the id in its slot, as in `in.(7)`.
    before: str
    after: str
    # The rule for the answer.
    rule: Listing


@dataclass(frozen=True)
class PerRecord:
    """A request that can be made for every record of a list: by a link or a form, or from the record's values."""

    listing: Listing
    # The record's field that is the link or the form.
    link: FieldSpec | None = None
    # Or else the record's field for each slot of the request.
    keys: tuple[tuple[ParamSlot, FieldSpec], ...] = ()
    lookup: LookupRequest | None = None

    @property
    def way(self) -> tuple[object, ...]:
        """Equal for the requests of one kind, even if they came from different pages of the list."""
        keys = [(slot, field.attributes) for slot, field in self.keys]
        return self.listing.records, self.link and self.link.attributes, keys

    def addresses(self, page: Page) -> list[str]:
        """Where the page's records link to."""
        rows = Listing(self.listing.records, (self.link,)).rows(page) if self.link else []
        return [str(address) for row in rows for address in row.values()]

    def reaches(self, url: str, page: Page) -> bool:
        """Whether one of the page's records links to the address."""
        if self.link is None:
            return False
        return _field_linking_to(url, Listing(self.listing.records, (self.link,)), page) is not None


def by_trigger(trigger: Trigger, url: str, listing: Listing, *, is_after_login: bool) -> PerRecord | None:
    """For a link or a form. None if it is in no record, or is not one to follow for every record."""
    submission = trigger.submission
    if listing.is_boilerplate or trigger.has_typed_values:
        return None
    if submission and submission.postback_link:
        return _by_postback(submission, submission.postback_link, listing, trigger.page)
    field = _field_for(trigger, url, listing)
    if field is None:
        return None
    addresses = [str(row[field.name]) for row in Listing(listing.records, (field,)).rows(trigger.page)]
    if _is_unsafe(trigger, url, addresses):
        return None
    if submission or _are_record_links(addresses, url, listing, trigger.page, is_after_login):
        return PerRecord(listing, field)
    return None


def _field_for(trigger: Trigger, url: str, listing: Listing) -> FieldSpec | None:
    """The list's own column for the link, or else a new field for what was clicked."""
    page, is_link = trigger.page, trigger.submission is None
    if is_link and (column := _field_linking_to(url, listing, page)):
        return column
    record = listing.record_around(trigger.clicked, page)
    if record is None:
        return None
    selector = selector_within(
        trigger.clicked, record, listing.elements(page), page, "href" if is_link else None
    )
    return FieldSpec("link", selector, is_edge=True) if selector else None


def _field_linking_to(url: str, listing: Listing, page: Page) -> FieldSpec | None:
    rows = listing.rows(page)
    for field in listing.fields:
        for row in rows:
            value = row[field.name]
            if (
                isinstance(value, str)
                and "/" in value
                and without_fragment(resolve(value, page.base) or "") == url
            ):
                return field
    return None


def _is_unsafe(trigger: Trigger, url: str, addresses: Sequence[str]) -> bool:
    """Whether following it for every record would buy, delete or the like."""
    if trigger.submission and mentions_unsafe_action(urlsplit(url).path):
        return True
    # A title in an address may hold any word, so most of the records' addresses must name the action.
    unsafe = [address for address in addresses if mentions_unsafe_action(address.removeprefix(origin(url)))]
    return len(unsafe) > len(addresses) / 2 and not _is_a_title(trigger)


def _is_a_menus_link(url: str, addresses: Sequence[str], listing: Listing, page: Page) -> bool:
    """Whether the records share such links, as they do their categories, and a menu has this one too."""
    if 2 * len(set(addresses)) > len(addresses):
        return False
    for link in page.document.select("a[href]"):
        if resolve(link.attr("href") or "", page.base) != url or listing.record_around(link, page):
            continue
        if any(is_boilerplate_tag(above) for above in link.ancestors if isinstance(above, Element)):
            return True
    return False


def _is_a_title(trigger: Trigger) -> bool:
    """Whether a link says what no other does, as a house under `/buy/` does and a button "Buy" does not."""
    if trigger.submission or begins_with_unsafe_action(trigger.text):
        return False
    links = trigger.page.document.select("a[href]")
    return len({link.attr("href") for link in links if control_text(link) == trigger.text}) == 1


def _are_record_links(
    addresses: Sequence[str], url: str, listing: Listing, page: Page, is_after_login: bool
) -> bool:
    """Whether the records link to pages of one kind, as the entries of a site's menu do not."""
    shape = _address_shape(url, listing)
    alike = [address for address in addresses if _address_shape(address, listing) == shape]
    if len(set(alike)) < 2 or len(alike) < _ALIKE_SHARE * len(addresses):
        return False
    if _is_a_menus_link(url, addresses, listing, page):
        return False
    return _are_numbered(alike, origin(url)) or not _are_a_menu(
        addresses, alike, listing, page, is_after_login
    )


def _are_a_menu(
    addresses: Sequence[str], alike: Sequence[str], listing: Listing, page: Page, is_after_login: bool
) -> bool:
    has_standard_page = any(map(is_standard_page, map(page_name, addresses)))
    if listing.is_data:
        return has_standard_page and len(listing.rows(page)) < _LONGER_THAN_A_MENU
    # Bare links are a menu if they lead to a site's different sections, or stand on the page after a login.
    return has_standard_page or is_after_login or _span_sections(alike)


def _are_numbered(addresses: Sequence[str], site: str) -> bool:
    return all(any(map(str.isdigit, address.removeprefix(site))) for address in addresses)


def _span_sections(addresses: Sequence[str]) -> bool:
    return len({urlsplit(address).path.strip("/").partition("/")[0] for address in addresses}) > 1


def _address_shape(url: str, listing: Listing) -> tuple[str, int]:
    """Equal for the addresses of one kind of page. The records of a list of data may be filed at any depth."""
    parts = urlsplit(url)
    depth = 0 if listing.is_data else parts.path.rstrip("/").count("/")
    return parts.netloc, depth


def _by_postback(submission: FormSubmission, link: Element, listing: Listing, page: Page) -> PerRecord | None:
    record = listing.record_around(link, page)
    href = selector_within(link, record, listing.elements(page), page, "href") if record else None
    if href is None:
        return None
    controls = postbacks.controls_filled_by(link, submission.changes)
    keys = []
    for name, selector in postbacks.argument_selectors(link, controls, href).items():
        keys.append((form_slot(name), FieldSpec("key", selector, is_edge=True)))
    return PerRecord(listing, keys=tuple(keys))


def by_menu(trigger: Trigger, first: Arrival, second: HttpRequest, listing: Listing) -> PerRecord | None:
    """For a menu of lists. Its link `trigger` led to the `first` list, and another of its links to the `second`."""
    page = trigger.page
    other = next((each.element for each in triggers_of(second, page) if not each.submission), None)
    if other is None or mentions_view_option(f"{first.request.url} {second.url}"):
        return None
    if continues_on(listing, first.page, page) and not triggers_of(first.request, first.page):
        # The menu leaves out the list that is open, so a script would miss the list on the menu's own page.
        return None
    menu = _menu_of(trigger.element, other, page)
    if menu is None or _is_site_menu(menu, page):
        return None
    return PerRecord(menu, _MENU_LINK)


def _menu_of(link: Element, other: Element, page: Page) -> Listing | None:
    """The rule that has both links as records, and no link from outside the element that they share."""
    container = next(ancestor for ancestor in link.ancestors if ancestor in set(other.ancestors))
    for path in cheapest(inside(link, page.document, frozenset()), PATHS_TRIED):
        menu = Listing(path.query(in_record=False).attributes, (_MENU_TEXT, _MENU_LINK))
        found = menu.elements(page)
        if {link, other} <= set(found) and all(container in set(each.ancestors) for each in found):
            return menu
    return None


def _is_site_menu(menu: Listing, page: Page) -> bool:
    names = [page_name(str(row[_MENU_LINK.name])) for row in menu.rows(page)]
    return any(is_standard_page(name) or mentions_unsafe_action(name) for name in names)


def by_values(
    sent: RequestParams, listing: Listing, page: Page, list_request: RequestParams
) -> PerRecord | None:
    """For a request that a script made from a record's values."""
    url = sent.request.url
    if listing.is_boilerplate or mentions_unsafe_action(urlsplit(url).path):
        return None
    if sent.request.method == "GET" and (column := _field_linking_to(url, listing, page)):
        return PerRecord(listing, column)
    wanted = _possible_keys(sent, list_request)
    fields = (*listing.fields, *_key_attribute(listing, page, set(wanted.values()), url))
    rows = Listing(listing.records, fields).rows(page)
    distinctive = _distinctive_fields(fields, rows)
    if link := _attribute_linking_to(url, distinctive, rows, page):
        return PerRecord(listing, link)
    named = [field for field in fields if _is_named_after(field, wanted, url)]
    keys = max(_best_keys(rows, named, wanted), _best_keys(rows, [*named, *distinctive], wanted), key=len)
    return PerRecord(listing, keys=tuple(keys.items())) if _identify_a_record(keys) else None


def _is_named_after(field: FieldSpec, slots: Iterable[ParamSlot], url: str) -> bool:
    """Whether the field is named after what the request asks for, as `customer_id` is after `/customers/7`."""
    stem, _, last_word = field.name.rpartition("_")
    asked_for = (slot.slug if slot.is_in_path else page_name(url) for slot in slots)
    is_reference = bool(stem) and is_key_name(last_word)
    return is_reference and any(name.startswith(stem.removesuffix("y")) for name in asked_for)


def _best_keys(
    rows: Sequence[Row], fields: Sequence[FieldSpec], wanted: Mapping[ParamSlot, str]
) -> dict[ParamSlot, FieldSpec]:
    return max((_keys_in(row, fields, wanted) for row in rows), key=len, default={})


def _possible_keys(sent: RequestParams, list_request: RequestParams) -> dict[ParamSlot, str]:
    """The request's values that the request for the list did not have, and that are not for paging."""
    found = {}
    for slot, value in sent.values.items():
        is_page_number = PAGE_NUMBER.fullmatch(slot.slug) and not slot.is_in_path
        is_option = is_page_number or OFFSET.fullmatch(slot.slug) or is_api_option_name(slot.name)
        if value and list_request.values.get(slot) != value and not is_option and not sent.is_in_a_list(slot):
            found[slot] = value
    return found


def _distinctive_fields(fields: Sequence[FieldSpec], rows: Sequence[Row]) -> list[FieldSpec]:
    """The fields in which most records differ. Those that are named as keys come first."""
    found = []
    for field in sorted(fields, key=lambda field: not is_key_name(field.name)):
        if len({str(row[field.name]) for row in rows}) > len(rows) / 2:
            found.append(field)
    return found


def _attribute_linking_to(
    url: str, fields: Sequence[FieldSpec], rows: Sequence[Row], page: Page
) -> FieldSpec | None:
    for row in rows:
        for field in fields:
            if field.is_edge and _is_address(str(row[field.name]), url, page):
                return field
    return None


def _is_address(text: str, url: str, page: Page) -> bool:
    return "/" in text and resolve(text, page.base) == url


def _keys_in(
    row: Row, fields: Sequence[FieldSpec], wanted: Mapping[ParamSlot, str]
) -> dict[ParamSlot, FieldSpec]:
    """For each slot, the first field that has its value in this record."""
    found: dict[ParamSlot, FieldSpec] = {}
    for field in fields:
        text = str(row[field.name])
        if is_key_name(field.name) or len(text) >= _SHORTEST_KEY:
            found = {slot: field for slot, value in wanted.items() if value == text} | found
    return found


def _identify_a_record(keys: Mapping[ParamSlot, FieldSpec]) -> bool:
    """A record's title in a query is a search for it, and not a request for its page."""
    return any(is_key_name(field.name) or slot.is_in_path for slot, field in keys.items())


def _key_attribute(listing: Listing, page: Page, values: set[str], url: str) -> list[FieldSpec]:
    """A field for the first attribute, such as `data-id` or `onclick`, that has one of the values or the address."""
    records = listing.elements(page)
    for record in records:
        for element, name, text in _script_attributes(record):
            quoted = re.search(_QUOTED, text) if name == "onclick" else None
            value = quoted[1] if quoted else text
            if value not in values and not _is_address(value, url, page):
                continue
            if selector := selector_within(element, record, records, page, name):
                regex = (("Regex", _QUOTED),) if quoted else ()
                return [FieldSpec("key", (*selector, *regex), is_edge=True)]
    return []


def _script_attributes(record: Element) -> Iterator[tuple[Element, str, str]]:
    """The element, name and value of each attribute in a record that is there for a script."""
    for element in (record, *record.descendants):
        if isinstance(element, Element):
            for name in element.attrs:
                if name.startswith("data-") or name == "onclick":
                    yield element, name, element.attr(name) or ""
