"""From an address to a proved script: by discovery where the records are markup, and else by the recorder's ways."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from wndl_scrapy.crawl.child import call_in_child
from wndl_scrapy.crawl.download import browse
from wndl_scrapy.errors import InputError, LearnError, PageError
from wndl_scrapy.heuristics.pagination.buttons import control_text, more_button_after
from wndl_scrapy.heuristics.pagination.numbers import has_page_numbers
from wndl_scrapy.heuristics.pagination.words import says_load_more, says_next
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.discover import Candidate
from wndl_scrapy.learn.discover.candidates import picked
from wndl_scrapy.learn.discover.script import ListScript
from wndl_scrapy.learn.discover.site import ProvedScript, SiteTrial
from wndl_scrapy.learn.prove.sample import FetchPages
from wndl_scrapy.record.headless import script_of_page
from wndl_scrapy.record.infer.draft import ScriptDraft
from wndl_scrapy.record.infer.page_lists import data_listing
from wndl_scrapy.web.page import Page

# A list with more columns and records than this, outside any menu, is what its page is about.
_FEW = 2
_STOPS_SHORT = (
    "the list goes on by a control that this script cannot follow, so its Total fails a run; "
    "use wndl record URL, or delete the Total to take the first page alone"
)


@dataclass(frozen=True)
class AddressOrder:
    url: str
    access: Access = field(default_factory=Access)
    # Each record's own page is opened too.
    with_details: bool = False
    # The number of the candidate, from 1. With none, the best is taken, be it markup or JSON.
    pick: int | None = None


def discover_address(order: AddressOrder) -> ProvedScript:
    """Raises InputError, PageError and LearnError. It crawls in a child process, so it can be called at any time."""
    return call_in_child(_script_alone, order)


def page_and_script(order: AddressOrder) -> tuple[Page, ProvedScript]:
    """The same in this process, which can do it once, with the page at the address."""
    markup = browse(order.url, order.access, partial(_from_markup, order))
    page, found = markup.page, markup.found
    if not markup.may_need_scripts:
        if isinstance(found, LearnError):
            raise found
        return page, found
    try:
        return page, _proved(script_of_page(page, order.access, opens_details=order.with_details))
    except (InputError, LearnError, PageError) as error:
        if isinstance(found, LearnError):
            raise LearnError(f"no records found: {error}") from None
        note = f"the page's scripts may draw more records, but none were found: {error}"
        return page, replace(found, notes=(*found.notes, note))


def script_of_json(page: Page) -> ProvedScript | None:
    """For a page whose best list is JSON: all of it, or a part of one of its scripts. It needs no browser."""
    listing = data_listing(page)
    return _proved(script_of_page(page, Access())) if listing and listing.is_json else None


def _script_alone(order: AddressOrder) -> ProvedScript:
    return page_and_script(order)[1]


class _FromMarkup(NamedTuple):
    page: Page
    found: ProvedScript | LearnError
    # The markup has no list, or a minor one, or one that goes on by a button.
    may_need_scripts: bool


def _from_markup(order: AddressOrder, page: Page, fetch: FetchPages) -> _FromMarkup:
    try:
        candidate = picked(page, order.pick or 1)
    except LearnError as error:
        return _FromMarkup(page, error, page.is_json or _has_scripts(page))
    is_minor = order.pick is None and _is_minor(candidate)
    trial = SiteTrial(order.url, fetch, order.access)
    try:
        script = trial.script(candidate, with_details=order.with_details)
    except LearnError as error:
        return _FromMarkup(page, error, is_minor)
    if script.next_page is None and _shows_more_pages(candidate):
        proved = trial.proved(_with_a_total(script))
        return _FromMarkup(page, replace(proved, notes=(*proved.notes, _STOPS_SHORT)), order.pick is None)
    return _FromMarkup(page, trial.proved(script), is_minor)


def _with_a_total(script: ListScript) -> ListScript:
    """One that the first page alone does not meet, so that a run cannot pass for complete."""
    one_more = (("XPath", str(len(script.proof.rows) + 1)),)
    return replace(script, proof=replace(script.proof, total=script.proof.total or one_more))


def _is_minor(candidate: Candidate) -> bool:
    """Whether the markup has only a menu or the like, and scripts may draw the page's own list."""
    is_plain = not candidate.is_boilerplate and min(len(candidate.columns), len(candidate.records)) > _FEW
    if is_plain or not _has_scripts(candidate.page):
        return False
    listing = data_listing(candidate.page)
    return listing is None or listing.is_json


def _shows_more_pages(candidate: Candidate) -> bool:
    if has_page_numbers(candidate.page):
        return True
    records = candidate.spec.elements(candidate.page)
    button = more_button_after(records[-1])
    return button is not None and (says_load_more(control_text(button)) or says_next(control_text(button)))


def _has_scripts(page: Page) -> bool:
    return page.document.select_one("script:not([type*='ld+json'])") is not None


def _proved(draft: ScriptDraft) -> ProvedScript:
    """Raises LearnError if the draft reads no list."""
    listed = next((proof for proof in draft.proofs.values() if proof.rule.records), None)
    if listed is None:
        raise LearnError("the page's scripts draw no list")
    columns = tuple(field.name for field in listed.rule.columns)
    rows = tuple({name: row[name] for name in columns} for row in listed.rows)
    report, notes = tuple(draft.report()), tuple(draft.notes)
    return ProvedScript(draft.text, listed.rule.text, columns, rows, draft.key, report, notes)
