"""Choosing the rule for a visited page: the list that it is about, or else its one record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from wndl_scrapy.extract.rule import Plain, is_blank
from wndl_scrapy.heuristics.page_purpose import is_interface_text_name
from wndl_scrapy.heuristics.pagination.words import PAGE_IN_ADDRESS
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.details import detail_rule
from wndl_scrapy.learn.discover import refitted
from wndl_scrapy.learn.naming import with_unique_names
from wndl_scrapy.record.infer.classify import describes_one_thing, fills_page
from wndl_scrapy.record.infer.json_records import fields_of
from wndl_scrapy.record.infer.listing import Listing, unconverted, value_within
from wndl_scrapy.record.infer.page_lists import listings
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page

_PAGES_COMPARED = 4


def rule_for(visited: VisitedPage, children: Sequence[VisitedPage]) -> Listing:
    if settled := visited.chosen or visited.paged:
        return settled
    if visited.per_record and visited.per_record.lookup:
        return visited.per_record.lookup.rule
    return _main_list(visited, children) or visited.rendered_listing or one_record(visited)


def _main_list(visited: VisitedPage, children: Sequence[VisitedPage]) -> Listing | None:
    if not visited.content_listings:
        return None
    best = visited.content_listings[0]
    # The lists from which the user opened a record.
    opened = [child.per_record.listing for child in children if child.per_record]
    if visited.is_below_a_record:
        return best if best in opened or _is_list_of_a_record(best, visited) else None
    if opened:
        return best if best.is_data else opened[-1]
    return None if _is_beside_a_record(best, visited.page) else best


def _is_beside_a_record(listing: Listing, page: Page) -> bool:
    """Whether the page is about one thing, and the list is only an addition, such as related products."""
    return describes_one_thing(page) and not (listing.is_data and fills_page(listing, page))


def _is_list_of_a_record(listing: Listing, visited: VisitedPage) -> bool:
    """Whether a record's page is itself a list, as a category's is."""
    if not listing.is_data or describes_one_thing(visited.page):
        return False
    is_from_menu = visited.per_record is not None and not visited.per_record.listing.is_data
    return is_from_menu or _has_own_next_page(visited.page) or fills_page(listing, visited.page)


def _has_own_next_page(page: Page) -> bool:
    """A post's "Next" link leads to another post, and not further below its own address."""
    found = detect.next_page(page)
    own_path = urlsplit(page.url).path.rpartition(".")[0] or urlsplit(page.url).path
    return found is not None and (
        urlsplit(found.url).path.startswith(own_path) or bool(PAGE_IN_ADDRESS.search(found.url))
    )


def one_record(visited: VisitedPage) -> Listing:
    """The rule for a detail page, with the fields that any of its instances has."""
    if visited.page.is_json:
        objects = [_own_members(page.json) for page in visited.pages if isinstance(page.json, dict)]
        return Listing(None, fields_of(objects))
    # What the list's page says too belongs to the site, and not to the record.
    above = next((each.page for each in visited.ancestors() if not each.page.is_json), None)
    return _detail_rule(tuple(visited.pages[:_PAGES_COMPARED]), above if visited.per_record else None)


@lru_cache(maxsize=256)
def _detail_rule(pages: tuple[Page, ...], list_page: Page | None) -> Listing:
    return Listing(None, detail_rule(pages, list_page).fields if pages else ())


def _own_members(answer: dict[str, Any]) -> dict[str, Any]:
    """Without the texts that an answer carries for the page's interface."""
    return {name: value for name, value in answer.items() if not is_interface_text_name(name)}


def fitted_rule(rule: Listing, visited: VisitedPage) -> Listing:
    """The rule, fitted to the list's other pages too. A later page may have fields that the first lacks."""
    pages = visited.all_pages[:_PAGES_COMPARED]
    if rule.is_json:
        return _with_all_json_fields(rule, pages)
    return _refitted(rule, tuple(page for page in pages if not page.is_json and listings(page)))


@lru_cache(maxsize=256)
def _refitted(rule: Listing, pages: tuple[Page, ...]) -> Listing:
    if rule.candidate is None:
        return rule
    own = rule.candidate.page
    fitted = refitted(rule.candidate, [page for page in pages if page != own])
    rival = replace(rule, records=fitted.selector.attributes, fields=fitted.fields)
    # The way to each record's page was worked out from the first rule's records.
    return rival if rival.is_same_list(rule, own) else rule


def with_fuller_fields(chosen: Listing, visited: VisitedPage) -> Listing:
    """A rule that the user has worked on keeps its columns and names, but is still fitted to the pages seen since."""
    own = next((each for each in listings(visited.page) if each.is_same_list(chosen, visited.page)), None)
    if own is None or own.is_json:
        return chosen
    pages = visited.all_pages[:_PAGES_COMPARED]
    rivals = {field: _values(field, chosen, pages) for field in fitted_rule(own, visited).fields}

    def fullest(field: FieldSpec) -> FieldSpec:
        values = [] if unconverted(field).attributes in chosen.picked else _values(field, chosen, pages)
        fuller = next((rival for rival in rivals if _fills_the_gaps(rivals[rival], values)), None)
        return replace(field, attributes=fuller.attributes, is_optional=False) if fuller else field

    return replace(chosen, fields=tuple(map(fullest, chosen.fields)))


def _values(field: FieldSpec, rule: Listing, pages: Sequence[Page]) -> list[Plain]:
    selector = unconverted(field).attributes
    return [value_within(selector, record, page) for page in pages for record in rule.elements(page)]


def _fills_the_gaps(rival: Sequence[Plain], values: Sequence[Plain]) -> bool:
    """Whether the rival has all these values, and more."""
    given = [index for index, value in enumerate(values) if not is_blank(value)]
    has_more = sum(not is_blank(value) for value in rival) > len(given)
    return len(given) > 1 and has_more and all(rival[index] == values[index] for index in given)


def _with_all_json_fields(rule: Listing, pages: Sequence[Page]) -> Listing:
    names = {field.attributes: field.name for field in rule.fields}
    for page in pages:
        for own in listings(page):
            if own.records == rule.records:
                names |= {field.attributes: field.name for field in own.fields}
    fields = with_unique_names(FieldSpec(name, selector) for selector, name in names.items())
    return Listing(rule.records, fields, is_data=rule.is_data)
