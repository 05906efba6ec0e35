"""A script from an address alone: the visit that a user would make, made in a browser with no window."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.heuristics.page_purpose import mentions_unsafe_action
from wndl_scrapy.heuristics.pagination import buttons
from wndl_scrapy.learn.access import Access
from wndl_scrapy.record.capture.crawler import RenderedVisit, rendered_visit
from wndl_scrapy.record.capture.traffic import HttpExchange, RequestRole
from wndl_scrapy.record.infer.draft import ScriptDraft, reference
from wndl_scrapy.record.infer.generalise import script_of
from wndl_scrapy.record.infer.page_lists import data_listing
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.pagination.totals import more_button
from wndl_scrapy.record.infer.selectors import css_for
from wndl_scrapy.web.address import is_web, origin, resolve
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

_ONCE = ("Max", "1")


def script_of_page(page: Page, access: Access, *, opens_details: bool = False) -> ScriptDraft:
    """The script for a page whose records come as JSON, or are drawn by its scripts.

    A browser is started only if the page does not hold them itself. Raises InputError, PageError and LearnError.
    """
    listing = data_listing(page)
    if page.is_json or (listing and listing.is_json and not opens_details):
        role = RequestRole.DATA if page.is_json else RequestRole.PAGE
        traffic = [HttpExchange(HttpRequest("GET", page.url), {}, 200, page, role)]
    else:
        traffic = _browse(page.url, access, opens_details)
    draft = script_of(traffic)
    _add_headers(draft, access, origin(page.url))
    return draft


def _browse(url: str, access: Access, opens_details: bool) -> list[HttpExchange]:
    """Loads the page, scrolls down, turns one page and perhaps opens a record."""
    first = rendered_visit(url, (("Scroll", "true"), _ONCE), access)
    traffic = [replace(exchange, shown=first.shown) for exchange in first.traffic]
    if control := _next_page_control(first.shown):
        # If the click fails, the first page still gives a script, whose notes say what it may lack.
        with suppress(PageError):
            traffic += _new_exchanges(rendered_visit(url, (("Click", control), _ONCE), access), traffic)
    if opens_details:
        traffic += _new_exchanges(rendered_visit(_record_address(first.shown), (), access), traffic)
    return traffic


def _record_address(shown: Page) -> str:
    listing = data_listing(shown)
    for record in listing.elements(shown) if listing else ():
        link = record.closest("a[href]") or record.select_one("a[href]")
        if link is None or mentions_unsafe_action(buttons.control_text(link)):
            continue
        address = resolve(link.attr("href") or "", shown.base)
        if address and origin(address) == origin(shown.url):
            return address
    raise LearnError("its records have no links to pages of their own; open one with wndl record URL")


def _next_page_control(shown: Page) -> str | None:
    """The CSS selector of a control that only a script can follow."""
    listing = data_listing(shown)
    control = (listing and more_button(shown, listing)) or buttons.more_button(shown)
    return css_for(control, shown) if control and not next_page(shown) else None


def _new_exchanges(visit: RenderedVisit, earlier: Sequence[HttpExchange]) -> list[HttpExchange]:
    """The requests that only this visit made. A timestamp may change an address, but not its answer."""
    known = {exchange.page.body for exchange in earlier} | {exchange.request for exchange in earlier}
    new = [each for each in visit.traffic if known.isdisjoint((each.page.body, each.request))]
    return [replace(exchange, shown=visit.shown) for exchange in new]


def _add_headers(draft: ScriptDraft, access: Access, site: str) -> None:
    """The user's headers are for that site alone. A run keeps them there when it follows a link."""
    edges = [edge for edge in draft.edges if edge.url.startswith(f"{site}/") or not is_web(edge.url)]
    for header, (stem, value) in zip(access.headers, access.inputs.items(), strict=True):
        is_secret = stem in access.secret_names
        given = draft.secret(stem, value) if is_secret else reference(draft.new_input(stem, value))
        for edge in edges:
            edge.headers = [
                *(pair for pair in edge.headers if pair[0].lower() != header.lower()),
                (header, given),
            ]
