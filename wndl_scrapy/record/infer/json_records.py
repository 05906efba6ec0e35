"""Finding the records in a JSON response."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.record.capture.request_params import JsonPlace, last_key
from wndl_scrapy.record.infer.draft import DraftField, How, unused
from wndl_scrapy.record.infer.words import name_from
from wndl_scrapy.web.page import Page

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DEEPEST_LIST, _DEEPEST_FIELD, _MOST_FIELDS = 8, 4, 100


def by_json(place: JsonPlace) -> How:
    """JMESPath to a place."""
    steps = (
        f"[{key}]" if isinstance(key, int) else f".{key if _IDENTIFIER.fullmatch(key) else json.dumps(key)}"
        for key in place
    )
    return (("JSON", "".join(steps).removeprefix(".") or "@"),)


def lists(value: Any, place: JsonPlace = ()) -> Iterator[tuple[JsonPlace, list[Any]]]:
    """Each list of objects or of rows, but not those inside the members of another."""
    if len(place) > _DEEPEST_LIST:
        return
    if isinstance(value, dict):
        for key, member in value.items():
            yield from lists(member, (*place, key))
    elif isinstance(value, list) and value and all(isinstance(member, dict | list) for member in value):
        # A batch of one answer is a wrapper, not a list.
        inner = (
            [found for found in lists(value[0], (*place, 0)) if len(found[1]) > 1] if len(value) == 1 else []
        )
        yield from inner or [(place, value)]


def grouped(groups: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Each key under which all of a list's members have a list of objects, with those objects in one list."""
    for key in groups[0] if all(isinstance(group, dict) for group in groups) else ():
        if all(isinstance(group.get(key), list) for group in groups):
            members = [member for group in groups for member in group[key]]
            if members and all(isinstance(member, dict) for member in members):
                yield key, members


def outside_lists(value: Any, place: JsonPlace = ()) -> Iterator[tuple[JsonPlace, Any]]:
    """The values that speak of the whole response, such as its next page. A list counts as one."""
    if isinstance(value, list) and len(value) == 1 and len(place) < 2:
        yield from outside_lists(value[0], (*place, 0))
    elif isinstance(value, dict) and len(place) < _DEEPEST_LIST:
        for key, member in value.items():
            yield from outside_lists(member, (*place, key))
    else:
        yield place, value


def facts_of(page: Page) -> Iterator[tuple[str, How, object]]:
    """What a JSON response says beside its records: each value with its key in words, and the way to it."""
    for place, value in outside_lists(page.json) if page.is_json else ():
        yield slug(last_key(place)), by_json(place), value


def fields_of(records: Sequence[Any]) -> tuple[DraftField, ...]:
    """A field for each value that any of the records has."""
    found = list(dict.fromkeys(place for record in records for place in _places(record, ())))
    holders = {place[:n] for place in found for n in range(len(place))}
    places = [place for place in found if place not in holders][:_MOST_FIELDS]
    # A wrapper that all share, such as `node`, says nothing.
    shared = 0
    while places and all(len(place) > shared + 1 and place[shared] == places[0][shared] for place in places):
        shared += 1
    fields: dict[str, DraftField] = {}
    for place in places:
        name = unused(name_from(" ".join(map(str, place[shared:])), "value"), fields)
        fields[name] = DraftField(name, by_json(place))
    return tuple(fields.values())


def _places(value: Any, place: JsonPlace) -> Iterator[JsonPlace]:
    if isinstance(value, dict) and len(place) < _DEEPEST_FIELD:
        for key, member in value.items():
            yield from () if key == "__typename" else _places(member, (*place, key))
    elif isinstance(value, list) and not place:
        yield from ((n,) for n in range(len(value)))
    elif place:
        yield place
