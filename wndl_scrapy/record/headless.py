"""A script from an address alone: the visit that a user would make, made in a browser with no window."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.pagination import buttons
from wndl_scrapy.record.capture.crawler import RenderedVisit, rendered_visit
from wndl_scrapy.record.capture.traffic import HttpExchange
from wndl_scrapy.record.infer.draft import ScriptDraft
from wndl_scrapy.record.infer.generalise import script_of
from wndl_scrapy.record.infer.page_lists import data_listing
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.pagination.totals import more_button
from wndl_scrapy.record.infer.selectors import css_for
from wndl_scrapy.web.page import Page

_ONCE = ("Max", "1")


def script_of_address(url: str, settings: Mapping[str, Any] | None = None) -> ScriptDraft:
    """The script for a list that a page's scripts draw. Raises InputError, PageError and LearnError."""
    first = rendered_visit(url, (("Scroll", "true"), _ONCE), settings or {})
    traffic = [replace(exchange, shown=first.shown) for exchange in first.traffic]
    if control := _next_page_control(first.shown):
        # If the click fails, the first page still gives a script, whose notes say what it may lack.
        with suppress(PageError):
            second = rendered_visit(url, (("Click", control), _ONCE), settings or {})
            traffic += _after_the_click(second, first)
    return script_of(traffic)


def _next_page_control(shown: Page) -> str | None:
    """The CSS selector of a control that only a script can follow."""
    listing = data_listing(shown)
    control = (listing and more_button(shown, listing)) or buttons.more_button(shown)
    return css_for(control, shown) if control and not next_page(shown) else None


def _after_the_click(second: RenderedVisit, first: RenderedVisit) -> list[HttpExchange]:
    """The requests that only the second visit made. A timestamp may change an address, but not its answer."""
    known = {exchange.page.body for exchange in first.traffic} | {each.request for each in first.traffic}
    new = [each for each in second.traffic if known.isdisjoint((each.page.body, each.request))]
    return [replace(exchange, shown=second.shown) for exchange in new]
