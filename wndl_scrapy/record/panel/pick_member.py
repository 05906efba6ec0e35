"""From a value that a page shows to the member of its JSON records that it was made from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from wndl_scrapy.errors import InputError
from wndl_scrapy.extract.conversion import AsNumber
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.record.capture.json_paths import JsonPlace, json_selector, last_key, leaves
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.panel.pointing import PickedValue, place_of
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

_PEERS_COMPARED = 20
# A page may show cents as an amount, and a fraction as a percentage.
_SCALES = (1, 0.01, 100)
# Seconds since 1970 have been this many since 2001, and milliseconds are a thousand times as many.
_LEAST_TIMESTAMP = 10**9
_ELLIPSES = ("…", "...")


def json_field(rule: Listing, pages: Sequence[Page], pick: PickedValue) -> FieldSpec:
    """Where several members fit the picked value, it is the one that fits the values beside it too."""
    columns: dict[JsonPlace, list[Any]] = defaultdict(list)
    for page in pages:
        for record in _records(rule, page):
            for place, leaf in leaves(record):
                # The members of a list of values are one column.
                is_listed = len(place) > 1 and isinstance(place[-1], int)
                columns[place[:-1] if is_listed else place].append(leaf)
    fitting = [place for place, values in columns.items() if place and _is_shown_as(values, pick.value)]
    if not fitting:
        raise InputError("That value is not in the data that these records come from. Take another list.")
    peers = _peer_texts(pick)

    def merit(place: JsonPlace) -> tuple[int, bool]:
        return sum(_is_shown_as(columns[place], text) for text in peers), pick.value in map(
            str, columns[place]
        )

    best = max(fitting, key=merit)
    return FieldSpec(name_from(last_key(best), "value"), json_selector(best))


def _records(rule: Listing, page: Page) -> list[Any]:
    if not rule.records:
        return [page.json] if page.is_json else []
    records = []
    for match in matches(rule.records, page):
        value = getattr(match, "value", None)
        if isinstance(value, list):
            records += value
    return records


def _peer_texts(pick: PickedValue) -> list[str]:
    """What the other records show in the picked element's place."""

    def position(element: Element) -> int:
        cell = element.closest("td") or element
        return sum(isinstance(node, Element) for node in cell.previous_siblings)

    element = pick.element
    same_tag = (each for each in pick.page.document.select("*") if each.tag == element.tag)
    peers = [
        each
        for each in same_tag
        if (place_of(each), position(each)) == (place_of(element), position(element))
    ]
    return [control_text(peer) for peer in peers[:_PEERS_COMPARED]]


def _is_shown_as(values: Sequence[Any], text: str) -> bool:
    """Whether a page could have made the text of one of the values."""
    read = (AsNumber(point)(text) for point in ".,")
    numbers = [number for number in read if isinstance(number, int | float)]
    return any(
        _is_as_words(value, text) or _is_as_number(value, numbers) or _is_as_date(value, text)
        for value in values
        if value is not None
    )


def _is_as_words(value: object, text: str) -> bool:
    """In another letter case, cut short, or with a few words around it."""
    own, shown = slug(str(value)), slug(text)
    if not own or not shown:
        return False
    if text.endswith(_ELLIPSES) and own.startswith(shown):
        return True
    is_address = text.startswith("http") and text.endswith(str(value)) and "/" in str(value)
    return is_address or (f"_{own}_" in f"_{shown}_" and 2 * len(own) >= len(shown))


def _is_as_number(value: Any, numbers: Sequence[float]) -> bool:
    """With separators, a unit or another scale, or rounded."""
    try:
        own = float(value)
    except (ValueError, OverflowError):
        return False
    for number in numbers:
        places = len(f"{number:f}".rstrip("0").partition(".")[2])
        is_rounded = bool(number) and round(own, places) == number
        if is_rounded or any(abs(own * scale - number) < 10**-9 for scale in _SCALES):
            return not isinstance(value, bool)
    return False


def _is_as_date(value: object, text: str) -> bool:
    """In any order, and with the month as a number or a word."""
    day = _date_of(value)
    if day is None:
        return False
    numbers = {int(digits) for digits in re.findall(r"\d{1,4}", text)}
    has_month = day.month in numbers or f"{day:%b}".lower() in text.lower()
    return has_month and day.day in numbers and not numbers.isdisjoint((day.year, day.year % 100))


def _date_of(value: object) -> date | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            return date.fromisoformat(value[:10])
        if type(value) is int and value >= _LEAST_TIMESTAMP:
            seconds = value / 1000 if value >= 1000 * _LEAST_TIMESTAMP else value
            return datetime.fromtimestamp(seconds, UTC).astimezone().date()
    return None
