"""Lookups: requests that fetch what a list's records refer to by id, such as the customers of its orders.

A page asks for the ids of all its records at once. A script asks for each record's own, so that each row gets one
answer, and the engine makes the request for an id only once.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from urllib.parse import quote, unquote_plus

from wndl_scrapy.heuristics.names import split_words
from wndl_scrapy.heuristics.page_purpose import is_key_name
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.record.capture.request_params import RequestParams
from wndl_scrapy.record.capture.traffic import Arrival, RequestRole
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import best_listing
from wndl_scrapy.record.infer.per_record import LookupRequest, PerRecord
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.request import HttpRequest

# Stands for the id while a request is taken apart. It is valid as a number, as a text and in an address.
_ANY_ID = "90817263540918"
_QUOTE = "(?:[\"']|%2[27])?"
_BETWEEN_IDS = rf"{_QUOTE}(?:[,|;]|%2[Cc]|%7[Cc]|%3[Bb])(?:[ +]|%20)*{_QUOTE}"
# The index in `ids[0]=4&ids[1]=7`.
_INDEX = re.compile(r"\[\d+]$")


def by_id_list(arrival: Arrival, listing: Listing, page: Page) -> PerRecord | None:
    """For a request that names several values of one column, and is answered with one record for each."""
    answers = (
        best_listing(arrival.page) if arrival.role is RequestRole.DATA and arrival.page.is_json else None
    )
    if answers is None:
        return None
    columns = {field: _values(field, listing.rows(page)) for field in listing.fields}
    # The records' own small ids include other ids by chance, so the column with the fewest values comes first.
    for field in sorted(columns, key=lambda field: len(columns[field])):
        key = _answering_key(answers, arrival.page, columns[field])
        request = _for_any_id(arrival.request, columns[field]) if key else None
        if key and request:
            return _lookup(listing, field, request, _joined_rule(answers, key, field))
    return None


def _values(field: FieldSpec, rows: Collection[Row]) -> set[str]:
    return {str(row[field.name]) for row in rows if type(row[field.name]) in (str, int)} - {""}


def _answering_key(answers: Listing, page: Page, ids: set[str]) -> FieldSpec | None:
    """The field by which each answer belongs to another of the ids."""
    rows = answers.rows(page)
    for field in answers.fields:
        own = _values(field, rows)
        if is_key_name(field.name) and own <= ids and len(own) == len(rows) > 1:
            return field
    return None


def _for_any_id(request: HttpRequest, ids: set[str]) -> HttpRequest | None:
    """The request with `_ANY_ID` in place of its list of these ids. None if it has no such list."""
    spellings = sorted({*ids, *(quote(each, safe="") for each in ids)}, key=len, reverse=True)
    one = f"(?:{'|'.join(map(re.escape, spellings))})"
    several = re.compile(
        rf"(?:(?<![\w%-])|(?<=%[\dA-Fa-f]{{2}}))(?<!%\w){one}(?:{_BETWEEN_IDS}{one})+(?![\w-])"
    )
    body = request.body.decode(errors="replace")
    for changed in (
        *(request._replace(url=url) for url in _without_repeats(request.url, ids)),
        request._replace(url=several.sub(_ANY_ID, request.url, 1)),
        request._replace(body=several.sub(_ANY_ID, body, 1).encode()),
    ):
        if _ANY_ID in changed.url or _ANY_ID.encode() in changed.body:
            return changed
    return None


def _without_repeats(url: str, ids: set[str]) -> Iterator[str]:
    """For a parameter that is repeated for each id, as in `id=4&id=7`."""
    address, _, query = url.partition("?")
    pairs = [pair.partition("=") for pair in query.split("&")]
    places = defaultdict(list)
    for index, (name, _, _) in enumerate(pairs):
        places[_INDEX.sub("", unquote_plus(name))].append(index)
    for first, *others in places.values():
        if others and all(unquote_plus(pairs[index][2]) in ids for index in (first, *others)):
            changed = [*pairs[:first], (pairs[first][0], "=", _ANY_ID), *pairs[first + 1 :]]
            kept = ("".join(pair) for index, pair in enumerate(changed) if index not in others)
            yield f"{address}?{'&'.join(kept)}"


def _lookup(listing: Listing, field: FieldSpec, request: HttpRequest, rule: Listing) -> PerRecord | None:
    for slot, value in RequestParams(request).whole_values.items():
        before, found, after = value.partition(_ANY_ID)
        if found:
            return PerRecord(
                listing, keys=((slot, field),), lookup=LookupRequest(request, before, after, rule)
            )
    return None


def _joined_rule(answers: Listing, key: FieldSpec, reference: FieldSpec) -> Listing:
    """The answer's fields but its id, named after the column that refers to it: `customer_name` for `customer_id`."""
    stem = [word for word in split_words(reference.name) if not is_key_name(word)]
    fields = (replace(field, name="_".join([*stem, field.name])) for field in answers.fields if field != key)
    return replace(answers, fields=tuple(fields))


def correct_key(visited: VisitedPage) -> None:
    """For requests such as `/users/3`, which fit the record with that id, but were made for each `author` in turn."""
    per_record = visited.per_record
    if per_record is None or per_record.lookup or len(per_record.keys) != 1 or not visited.is_data_request:
        return
    ((slot, key),) = per_record.keys
    asked = {RequestParams(arrival.request).values.get(slot, "") for arrival in visited.arrivals}
    fitting = _fields_with_just(asked, per_record.listing, visited.parent.pages if visited.parent else [])
    if len(asked) > 1 and key not in fitting and fitting:
        visited.per_record = replace(per_record, keys=((slot, fitting[0]),))


def _fields_with_just(values: set[str], listing: Listing, pages: Collection[Page]) -> list[FieldSpec]:
    rows = [row for page in pages for row in listing.rows(page)]
    return [field for field in listing.fields if _values(field, rows) == values]
