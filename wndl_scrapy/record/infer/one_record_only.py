"""When a record that the user opened was only the way to something, and the script must not open all the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wndl_scrapy.record.infer.classify import is_detour
from wndl_scrapy.record.infer.visited_page import VisitedPage


def single_out(visit: Sequence[VisitedPage], choices: Mapping[int, bool]) -> list[VisitedPage]:
    """Returns the pages that no longer stand for all records. `choices` has the user's word, by a page's number."""
    opened = [visited for visited in visit if visited.per_record and not visited.is_lookup]
    singled = [
        visited for visited in opened if choices.get(visited.number, _was_passed_through(visited, visit))
    ]
    for visited in singled:
        _detach(visited)
    return singled


def _detach(visited: VisitedPage) -> None:
    """Its address is written if it can be, since the list may not have this record on another day."""
    visited.per_record = None
    if visited.submission is None:
        needed = (each for each in visited.ancestors() if each.is_login or not each.is_data_request)
        visited.parent, visited.trigger = next(needed, None), None


def _was_passed_through(visited: VisitedPage, visit: Sequence[VisitedPage]) -> bool:
    """Whether one entry of a widget, a feed or a menu was opened, and the user went on from there to a list."""
    parent = visited.parent
    if parent is None or parent.steps or len({arrival.request for arrival in visited.arrivals}) > 1:
        return False
    children = [child for child in visit if child.parent is visited]
    if not any(map(_is_section, children)):
        return False
    return _is_widget(parent) or _is_shared_link(visited, parent) or _is_entry_with_tabs(visited, children)


def _is_entry_with_tabs(visited: VisitedPage, children: Sequence[VisitedPage]) -> bool:
    """Whether a bare link led to something like a project, whose own page the user only left by one of its tabs."""
    if visited.per_record is None or visited.per_record.listing.is_data or visited.steps:
        return False
    has_tab = any(_is_section(child) and child.page.url.startswith(visited.page.url) for child in children)
    return has_tab and not any(child.per_record for child in children)


def _is_section(child: VisitedPage) -> bool:
    return child.trigger is not None and child.per_record is None and not is_detour(child)


def _is_widget(visited: VisitedPage) -> bool:
    """Whether it is a data request of a page that has a list of its own."""
    return visited.is_data_request and visited.parent is not None and visited.parent.data_listing is not None


def _is_shared_link(visited: VisitedPage, parent: VisitedPage) -> bool:
    """Whether several records have one address in that link, as a feed's entries have their project's."""
    if visited.per_record is None:
        return False
    addresses = visited.per_record.addresses(parent.page)
    return len(set(addresses)) < len(addresses)
