"""Choosing the rule for a visited page: the list that it is about, or else its one record."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.record.infer.classify import describes_one_thing, fills_page
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.json_records import fields_of
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.naming import with_unique_names
from wndl_scrapy.record.infer.page_lists import best_listing, listings
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page

_PAGES_COMPARED = 4


def rule_for(visited: VisitedPage, children: Sequence[VisitedPage]) -> Listing:
    if settled := visited.chosen or visited.paged:
        return settled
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
    return is_from_menu or detect.next_page(visited.page) is not None or fills_page(listing, visited.page)


def one_record(visited: VisitedPage) -> Listing:
    """The rule for a detail page, with the fields that any of its instances has."""
    if visited.page.is_json:
        return Listing(None, fields_of([page.json for page in visited.pages if isinstance(page.json, dict)]))
    boilerplate = _parent_details(visited)
    fields: list[FieldSpec] = []
    for page in visited.pages[:_PAGES_COMPARED]:
        for field, value, label in details_of(page):
            is_own = label or (field, value) not in boilerplate
            if is_own and _is_new_field(field, fields):
                fields.append(field)
    return Listing(None, with_unique_names(fields))


def _is_new_field(field: FieldSpec, fields: Sequence[FieldSpec]) -> bool:
    """Pages may suggest different selectors for the heading. The first is kept."""
    is_second_heading = field.name == "heading" and any(other.name == "heading" for other in fields)
    return field not in fields and not is_second_heading


def _parent_details(visited: VisitedPage) -> set[tuple[FieldSpec, str]]:
    """What the list's page says too belongs to the site, and not to the record."""
    above = next((each.page for each in visited.ancestors() if not each.page.is_json), None)
    if above is None or visited.per_record is None:
        return set()
    return {(detail.field, detail.value) for detail in details_of(above)}


def widest_rule(rule: Listing, visited: VisitedPage) -> Listing:
    """The rule that gets the most from a list's pages. A later page may have fields that the first lacks."""
    pages = visited.pages[:_PAGES_COMPARED]
    if rule.is_json:
        return _with_all_json_fields(rule, pages)
    candidates = [rule]
    for page in pages[1:]:
        own = best_listing(page)
        if own and own.elements(visited.page) == rule.elements(visited.page):
            candidates.append(own)
    return max(candidates, key=lambda candidate: _yield_of(candidate, pages))


def _yield_of(rule: Listing, pages: Sequence[Page]) -> tuple[int, int]:
    """How many records and how many values the rule gets."""
    records = values = 0
    for page in pages:
        for row in rule.rows(page):
            records += 1
            values += sum(value not in (None, []) for value in row.values())
    return records, values


def _with_all_json_fields(rule: Listing, pages: Sequence[Page]) -> Listing:
    names = {field.attributes: field.name for field in rule.fields}
    for page in pages:
        for own in listings(page):
            if own.records == rule.records:
                names |= {field.attributes: field.name for field in own.fields}
    fields = with_unique_names(FieldSpec(name, selector) for selector, name in names.items())
    return Listing(rule.records, fields, is_data=rule.is_data)
