"""Finding the records in a JSON response."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from wndl_scrapy.heuristics.pagination.cursors import JsonMember, outside_lists
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.naming import name_from, with_unique_names
from wndl_scrapy.record.capture.json_paths import JsonPlace, json_selector
from wndl_scrapy.web.page import Page

_DEEPEST_LIST = 8
_DEEPEST_FIELD = 4
_MOST_FIELDS = 100


def record_lists(value: Any, place: JsonPlace = ()) -> Iterator[tuple[JsonPlace, list[Any]]]:
    """Each list of objects or of rows, but not the lists inside another's members."""
    if len(place) > _DEEPEST_LIST:
        return
    if isinstance(value, dict):
        for key, member in value.items():
            yield from record_lists(member, (*place, key))
    elif isinstance(value, list) and value and all(isinstance(member, dict | list) for member in value):
        yield from _wrapped_lists(value, place) or [(place, value)]


def _wrapped_lists(batch: list[Any], place: JsonPlace) -> list[tuple[JsonPlace, list[Any]]]:
    """A batch of one answer only wraps the lists in that answer."""
    if len(batch) != 1:
        return []
    return [(inner, records) for inner, records in record_lists(batch[0], (*place, 0)) if len(records) > 1]


def grouped_records(groups: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Each key under which every group has a list of objects, with all those objects in one list."""
    if not _are_all(groups, dict):
        return
    for key in groups[0]:
        lists = [group.get(key) for group in groups]
        if not _are_all(lists, list):
            continue
        members = [member for each in lists for member in each]
        if members and _are_all(members, dict):
            yield key, members


def _are_all(values: Sequence[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def page_members(page: Page) -> list[JsonMember]:
    """What a JSON response says beside its records, such as their total. Other pages have no members."""
    return list(outside_lists(page.json)) if page.is_json else []


def fields_of(records: Sequence[Any]) -> tuple[FieldSpec, ...]:
    """A field for each value that any of the records has."""
    places = _value_places(records)[:_MOST_FIELDS]
    # A wrapper that all the values share, such as GraphQL's `node`, is left out of their names.
    shared = 0
    while places and all(len(place) > shared + 1 and place[shared] == places[0][shared] for place in places):
        shared += 1
    fields = []
    for place in places:
        words = " ".join(map(str, place[shared:]))
        fields.append(FieldSpec(name_from(words, "value"), json_selector(place)))
    return with_unique_names(fields)


def _value_places(records: Sequence[Any]) -> list[JsonPlace]:
    """A member that is null in one record and an object in another counts as the object."""
    found: dict[JsonPlace, None] = {}
    for record in records:
        found |= dict.fromkeys(_places(record, ()))
    containers = {place[:length] for place in found for length in range(len(place))}
    return [place for place in found if place not in containers]


def _places(value: Any, place: JsonPlace) -> Iterator[JsonPlace]:
    if isinstance(value, dict) and len(place) < _DEEPEST_FIELD:
        for key, member in value.items():
            if key != "__typename":
                yield from _places(member, (*place, key))
    elif place:
        yield place
    elif isinstance(value, list):
        # The record is a row of cells.
        for index in range(len(value)):
            yield (index,)
