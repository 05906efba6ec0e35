"""Telling a list that has ended from a next-page field that no longer works. Both give a null, and no error."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from wndl_scrapy.engine.fetch import Extracted
from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import LinkValue, Value
from wndl_scrapy.heuristics.pagination.buttons import ENABLED_CONTROLS, more_button
from wndl_scrapy.heuristics.pagination.cursors import has_more_flag, has_next_cursor, possible_cursors
from wndl_scrapy.upkeep.snapshot.values import FormSignature, Reading, SavedLink, destination
from wndl_scrapy.web.address import is_web, resolve
from wndl_scrapy.web.page import Page

# Looking for a page's next link takes far longer than reading the page.
_MOST_EXAMINED_PAGES = 20
_MOST_REMEMBERED_PAGES = 200
# So many lists that all end with exactly one full page are no coincidence.
_SUSPICIOUS_FULL_ENDINGS = 4
_VARYING_PART = re.compile(r"=[^&]*|\d+")


class PaginationMonitor:
    """What a snapshot says of one next-page field, and what a run has shown."""

    def __init__(self) -> None:
        # From the snapshot: where the field led, by the address of its page, and how many records those had.
        self._old_targets: dict[str, str | FormSignature | None] = {}
        self._full_sizes: set[int] = set()
        # From the run.
        self._has_led_on = False
        self._examined_pages = 0
        self._missed_on: str | None = None
        self._strayed_on: str | None = None
        self._full_pages = 0
        self._other_pages = 0

    def add_saved_page(self, url: str, value: Reading, size: int) -> None:
        if value is not None and len(self._old_targets) < _MOST_REMEMBERED_PAGES:
            self._old_targets[url] = value.to if isinstance(value, SavedLink) else str(value)
            self._full_sizes.add(size)

    def add_live_page(self, name: str, values: Sequence[Value], extracted: Extracted) -> None:
        self._has_led_on = self._has_led_on or _lead_on(values)
        if name in extracted.missed_links:
            self._missed_on = self._missed_on or extracted.page.url
        if name in extracted.strayed_links:
            self._strayed_on = self._strayed_on or extracted.page.url
        if self._full_sizes == {extracted.size} and extracted.size > 1:
            self._full_pages += 1
        elif extracted.records:
            self._other_pages += 1

    @property
    def problem(self) -> str | None:
        if self._missed_on and not self._has_led_on:
            return f"finds no next page, though {self._missed_on} has one"
        if self._strayed_on:
            return f"does not lead to the next page of {self._strayed_on}"
        if self._full_pages >= _SUSPICIOUS_FULL_ENDINGS and not (self._other_pages or self._has_led_on):
            return f"finds no next page, though all {self._full_pages:,} lists end with a full page"
        return None

    def misses_next_page(self, page: Page, values: Sequence[Value], size: int) -> bool:
        """Whether it is null on a page that seems to go on. That counts only if no page of the run has it."""
        if not self._old_targets or self._has_led_on or _lead_on(values) or not self._may_examine():
            return False
        old_target, is_full = self._old_targets.get(page.url), self._is_full(size)
        with suppress(PageError):
            if page.is_json:
                return _json_goes_on(page, old_target, is_full)
            return self._html_goes_on(page, old_target, is_full)
        return False

    def leads_astray(self, page: Page, values: Sequence[Value], size: int, came_from: str | None) -> bool:
        """Whether it passes over a next link that it once took, or leads only back. One such page is proof."""
        targets = {destination(value.target) for value in values if isinstance(value, LinkValue)} - {None}
        if not self._is_judged(targets, values, size):
            return False
        old_target = self._old_targets.get(page.url)
        goes_back = targets == {came_from}
        if not (goes_back or _is_passed_over(old_target, targets)) or not self._may_examine():
            return False
        next_address = _next_address(page)
        if next_address is None or next_address in targets:
            return False
        return goes_back or next_address == old_target

    def _is_judged(
        self, targets: set[str | FormSignature | None], values: Sequence[Value], size: int
    ) -> bool:
        """Only links are judged, and the lack of one on a full page. Forms and cursors are not."""
        if not self._old_targets:
            return False
        if targets:
            return all(isinstance(target, str) for target in targets)
        return not _lead_on(values) and self._is_full(size)

    def _html_goes_on(self, page: Page, old_target: str | FormSignature | None, is_full: bool) -> bool:
        if isinstance(old_target, FormSignature):
            return is_full and not old_target.button and _has_form_like(page, old_target)
        if next_address := _next_address(page):
            return is_full or self._is_like_an_old_target(next_address)
        if not is_full or old_target is None:
            return False
        # A button may have taken the link's place, which only a browser can follow.
        return _links_to(page, old_target) or more_button(page) is not None

    def _is_like_an_old_target(self, address: str) -> bool:
        patterns = {_VARYING_PART.sub("", old) for old in self._old_targets.values() if isinstance(old, str)}
        return _VARYING_PART.sub("", address) in patterns

    def _is_full(self, size: int) -> bool:
        return size >= min(self._full_sizes)

    def _may_examine(self) -> bool:
        self._examined_pages += 1
        return self._examined_pages <= _MOST_EXAMINED_PAGES


def _lead_on(values: Sequence[Value]) -> bool:
    return any((value.target if isinstance(value, LinkValue) else value) is not None for value in values)


def _is_passed_over(old_target: str | FormSignature | None, targets: set[str | FormSignature | None]) -> bool:
    return isinstance(old_target, str) and is_web(old_target) and old_target not in targets


def _next_address(page: Page) -> str | None:
    # Only runs that doubt their next link pay for this import.
    from wndl_scrapy.heuristics.pagination.links import find_next_page

    with suppress(PageError):
        if not page.is_json and (found := find_next_page(page)):
            return found.url
    return None


def _has_form_like(page: Page, old: FormSignature) -> bool:
    for form in page.document.select("form"):
        if {control.attr("name") or "" for control in form.select("[name]")} == set(old.controls):
            return True
    return False


def _links_to(page: Page, address: str) -> bool:
    hrefs = (control.attr("href") for control in page.document.select(ENABLED_CONTROLS))
    return any(href is not None and resolve(href, page.base) == address for href in hrefs)


def _json_goes_on(page: Page, old_target: str | FormSignature | None, is_full: bool) -> bool:
    flag = has_more_flag(page)
    if flag is not None:
        return flag
    if isinstance(old_target, str) and any(
        old_target.endswith(each.value) for each in possible_cursors(page)
    ):
        return True
    return is_full and has_next_cursor(page)
