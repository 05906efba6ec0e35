"""Finding the lists that a page may be about: in its markup, in its JSON, or in JSON inside its scripts."""

from __future__ import annotations

import json
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from wndl_scrapy.errors import LearnError, PageError
from wndl_scrapy.extract.quoting import css_name, css_string
from wndl_scrapy.heuristics.names import stable_classes, stable_id
from wndl_scrapy.heuristics.page_purpose import is_auxiliary_list_name
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.details import details_of
from wndl_scrapy.learn.discover import Candidate, discover
from wndl_scrapy.learn.prove.rule_spec import Row, value_of
from wndl_scrapy.record.capture.json_paths import JsonPlace, jmespath_to, json_selector, last_key
from wndl_scrapy.record.infer.json_records import fields_of, grouped_records, record_lists
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

# A table with more labelled values than this is a list.
MOST_LABELLED_VALUES = 40

_MOST_CANDIDATES = 4
_FEWEST_RECORDS = 3
# A list is one record's labelled values if at least this share of its entries begin with different labels.
_LABELLED_SHARE = 0.7
# A list of links alone is data if they are this long, as titles are and a menu's entries are not.
_TITLE_LENGTH = 20
# A JSON object with no more fields than this may be only a section, which holds a part of a list.
_MOST_SECTION_FIELDS = 3
_ASSIGNED_JSON = re.compile(r'(?<![\w$.])([\w$.]{1,60} ?=)\s*(?:\[\s*)?\{\s*"')


@lru_cache(maxsize=4096)
def listings(page: Page) -> tuple[Listing, ...]:
    """The page's lists, best first. A table of one record's labelled values is not a list."""
    if page.is_json:
        return _json_lists(page.json)
    found = _markup_lists(page)
    if any(listing.is_data for listing in found):
        return found
    return (*_lists_in_scripts(page)[:1], *found)


def best_listing(page: Page) -> Listing | None:
    return next(iter(listings(page)), None)


def data_listing(page: Page) -> Listing | None:
    """The page's best list, if its records look like data."""
    best = best_listing(page)
    return best if best and best.is_data else None


def continues_on(listing: Listing, first: Page, other: Page) -> bool:
    """Whether the other page has more of the list that is on the first."""
    filled = listing.filled_fields(first)
    if listing.is_json or other.is_json:
        return len(filled & listing.filled_fields(other)) > len(filled) / 2
    records = listing.elements(first)
    # A rule that was made from one page may miss the next, so that page's own rule is tried too.
    for rule in (listing, *listings(other)[:1]):
        has_such_records = _are_of_one_kind(records, rule.elements(other))
        if has_such_records and len(rule.filled_fields(other)) > len(filled) / 2:
            return True
    return False


def _are_of_one_kind(records: Sequence[Element], others: Sequence[Element]) -> bool:
    """A featured record at the top of the list may lack the classes of the rest."""
    return _are_alike(records, others) or (
        len(records) > _FEWEST_RECORDS and _are_alike(records[-_FEWEST_RECORDS:], others)
    )


def _are_alike(records: Sequence[Element], others: Sequence[Element]) -> bool:
    """Whether one of the others has the records' tag, and a class that they all have, or has no class either."""
    if not records:
        return False
    shared = set.intersection(*(set(stable_classes(record)) for record in records))
    alike = [set(stable_classes(other)) for other in others if other.tag == records[0].tag]
    if shared:
        return any(2 * len(shared & own) > len(shared) for own in alike)
    return bool(alike) and not set.intersection(*alike)


def _markup_lists(page: Page) -> tuple[Listing, ...]:
    try:
        candidates = discover(page, _MOST_CANDIDATES)
    except (LearnError, PageError):
        return ()
    found = []
    for candidate in candidates:
        listing = Listing(candidate.selector.attributes, candidate.fields, candidate=candidate)
        texts = [record.text for record in candidate.records]
        if not _is_labelled_values(listing, texts, page):
            found.append(_classified(listing, candidate, page))
    return tuple(found)


def _is_labelled_values(listing: Listing, texts: Sequence[str], page: Page) -> bool:
    """Whether the entries are one record's properties, as in a table of specifications."""
    if len(texts) > MOST_LABELLED_VALUES:
        return False
    labels = {detail.label for detail in details_of(page) if detail.label}
    used = [label for label in labels if any(text.startswith(label) for text in texts)]
    if len(used) < max(2, _LABELLED_SHARE * len(texts)):
        return False
    linked = [record for record in listing.elements(page) if record.select_one("a[href]")]
    return len(linked) < len(texts)


def _classified(listing: Listing, candidate: Candidate, page: Page) -> Listing:
    first = listing.elements(page)[0]
    is_data = _is_data(listing.rows(page), is_prose=first.tag == "p")
    if candidate.is_boilerplate and not (is_data and _is_row_of_a_wide_table(first)):
        return replace(listing, is_boilerplate=True)
    return replace(listing, is_data=is_data)


def _is_row_of_a_wide_table(record: Element) -> bool:
    """No menu has several column headings, whatever its classes say. A calendar has, but it is no list."""
    table = record.closest("table") if record.tag == "tr" else None
    has_headings = table is not None and table.select_one("th + th + th") is not None
    return has_headings and not record.closest(
        "aside, nav, header, footer, [class*=calendar i], [id*=calendar i]"
    )


def _is_data(rows: list[Row], *, is_prose: bool) -> bool:
    """Two columns of text are data. A single one may be a menu, or the paragraphs of an article."""
    varied = _varied_columns(rows)
    texts = [values for values in varied if not all(value.startswith("http") for value in values)]
    if len(texts) != 1 or is_prose:
        return len(texts) > 1
    has_no_links = len(varied) == 1
    has_titles = statistics.median(map(len, texts[0])) >= _TITLE_LENGTH
    return len(rows) >= _FEWEST_RECORDS and (has_no_links or has_titles)


def _varied_columns(rows: list[Row]) -> list[list[str]]:
    columns = []
    for name in rows[0]:
        values = [str(row[name]) for row in rows if row[name] is not None]
        if len(set(values)) > 1:
            columns.append(values)
    return columns


def _lists_in_scripts(page: Page) -> list[Listing]:
    """The lists that a page carries as JSON, for its scripts to draw. The longest comes first."""
    found = []
    for holder in dict.fromkeys(_json_holders(page)):
        for in_json in _json_lists(value_of((*holder, ("JSON", "@")), page)):
            listing = replace(in_json, records=(*holder, *(in_json.records or ())))
            if listing.is_data and len(listing.rows(page)) >= _FEWEST_RECORDS:
                found.append(listing)
    return sorted(found, key=lambda listing: -len(str(listing.rows(page))))


def _json_holders(page: Page) -> Iterator[Attributes]:
    """Selectors for the JSON in a page's scripts: a whole script, or a value that one assigns."""
    for script in page.document.select("script:not([src], [type*='ld+json'])"):
        script_type = script.attr("type") or ""
        if "json" not in script_type:
            for assignment in islice(_ASSIGNED_JSON.finditer(script.text), _MOST_CANDIDATES):
                yield ("CSS", "script"), ("After", assignment[1])
        elif name := stable_id(script):
            yield (("CSS", f"script#{css_name(name)}"),)
        else:
            yield (("CSS", f"script[type={css_string(script_type)}]"),)


def _json_lists(value: object) -> tuple[Listing, ...]:
    """Lists of data come first, and of those the largest."""
    sized: list[tuple[int, Listing]] = []
    for place, records in record_lists(value):
        sized += _sized_lists(place, records)
    sized.sort(key=lambda pair: (pair[1].is_data, pair[0]), reverse=True)
    return tuple(listing for _, listing in sized[:_MOST_CANDIDATES])


def _sized_lists(place: JsonPlace, records: list[Any]) -> Iterator[tuple[int, Listing]]:
    """A JSON list, and any list that its members hold in parts, each with the size that ranks it."""
    fields = fields_of(records)
    if not fields:
        return
    is_boilerplate = is_auxiliary_list_name(last_key(place))
    is_data = not is_boilerplate and len(fields) > 1
    size = len(json.dumps(records))
    yield size, Listing(json_selector(place), fields, is_boilerplate=is_boilerplate, is_data=is_data)
    if not is_data:
        return
    for key, members in grouped_records(records):
        if inner_fields := fields_of(members):
            path = f"{jmespath_to(place)}[].{jmespath_to((key,))}[]"
            # Sections with little but a title are not records themselves. Orders with their lines are.
            are_sections = len(fields) <= _MOST_SECTION_FIELDS < len(inner_fields)
            yield size + (1 if are_sections else -1), Listing((("JSON", path),), inner_fields, is_data=True)
