"""Places in a JSON value, and the JMESPath expressions that select them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from wndl_scrapy.language.write import Attributes

# The keys and indexes that lead from the root to a value.
JsonPlace: TypeAlias = tuple[str | int, ...]

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def leaves(value: Any, place: JsonPlace = ()) -> Iterator[tuple[JsonPlace, Any]]:
    """Each value that is neither a list nor an object, with its place."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, (*place, key))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from leaves(member, (*place, index))
    else:
        yield place, value


def last_key(place: JsonPlace) -> str:
    return next((key for key in reversed(place) if isinstance(key, str)), "")


def jmespath_to(place: JsonPlace) -> str:
    path = ""
    for key in place:
        if isinstance(key, int):
            path += f"[{key}]"
        else:
            path += f".{key if _IDENTIFIER.fullmatch(key) else json.dumps(key)}"
    return path.removeprefix(".") or "@"


def json_selector(place: JsonPlace) -> Attributes:
    return (("JSON", jmespath_to(place)),)
