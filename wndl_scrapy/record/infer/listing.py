"""The lists that a page may be about, whether it is HTML or JSON."""

from __future__ import annotations

import json
import re
import statistics
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.rule import Plain, ReadOptions, plain
from wndl_scrapy.extract.selector import Match, root_of
from wndl_scrapy.extract.selector_rule import FieldReader, SelectorRule
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.css import css_name, css_string, stable_classes, stable_id
from wndl_scrapy.learn.discover import discover
from wndl_scrapy.learn.discover.outline import Outline
from wndl_scrapy.learn.examples.model import LearnError
from wndl_scrapy.learn.verify import rule_of
from wndl_scrapy.record.capture.request_params import last_key
from wndl_scrapy.record.infer import json_records
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.draft import DraftField, How, how_of, rule_lines
from wndl_scrapy.record.infer.words import NOISE
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

Row: TypeAlias = dict[str, Plain]

_CANDIDATES = 4
# A table of more labelled values than this is a list.
MOST_FACTS = 40
# A list of links alone is data if they are this long, as titles are and a menu's entries are not.
_TITLE = 20
# The most fields of a JSON object that only holds a part of a list.
_SECTION = 3
_ASSIGNED_JSON = re.compile(r'(?<![\w$.])([\w$.]{1,60} ?=)\s*(?:\[\s*)?\{\s*"')

_NOT_THE_LIST = frozenset({"facets", "filters", "aggregations", "links", "errors", "breadcrumbs", "columns"})


@dataclass(frozen=True)
class Listing:
    """A rule. With no `records`, the page is its one record."""

    records: How | None
    fields: tuple[DraftField, ...]
    # It stands in a menu, a footer or the like.
    is_furniture: bool = False
    # Its records look like what someone would collect.
    is_data: bool = False

    @property
    def is_json(self) -> bool:
        return "JSON" in dict(self.records or (self.fields[0].how if self.fields else ()))

    @property
    def columns(self) -> list[DraftField]:
        return [field for field in self.fields if not field.is_edge]

    def needs_scripts(self, sent: Page, shown: Page) -> bool:
        """Whether one of its fields has a value only once the page's scripts have run."""
        return not sent.is_json and bool(_filled(self.rows(shown)) - _filled(self.rows(sent)))

    def rows(self, page: Page) -> list[Row]:
        return _rows(self, page) if self.fields else []

    def elements(self, page: Page) -> list[Element]:
        return (
            [match for match in matches(self.records, page) if isinstance(match, Element)]
            if self.records
            else []
        )

    def continues_on(self, first: Page, other: Page) -> bool:
        """Whether another page has more of the same list."""
        if self.is_json or other.is_json:
            mine, theirs = _filled(self.rows(first)), _filled(self.rows(other))
            return bool(theirs) and 2 * len(mine & theirs) > len(mine)
        rivals = [self, *listings(other)[:1]]
        kinds = {_kind(element) for element in self.elements(first)}
        columns = len(_filled(self.rows(first)))
        return any(
            not kinds.isdisjoint(map(_kind, rival.elements(other)))
            and 2 * len(_filled(rival.rows(other))) > columns
            for rival in rivals
        )


@lru_cache(maxsize=512)
def selector_rule(records: How | None, fields: tuple[DraftField, ...]) -> SelectorRule:
    rule = rule_of("\n".join(rule_lines(records, fields)))
    assert isinstance(rule, SelectorRule)
    return rule


def matches(how: How, page: Page) -> list[Match]:
    return selector_rule(None, (DraftField("it", how),)).selected[0].selector.all(root_of(page), page)


def value_of(how: How, page: Page) -> Plain:
    rows = Listing(None, (DraftField("it", how),)).rows(page)
    return rows[0]["it"] if rows else None


def value_within(how: How, record: Element, page: Page) -> Plain:
    field = selector_rule((("CSS", "*"),), (DraftField("it", how),)).selected[0]
    return plain(FieldReader(field, page, PageValues(page), ReadOptions()).value(record))


@lru_cache(maxsize=4096)
def _rows(listing: Listing, page: Page) -> list[Row]:
    names = [field.name for field in listing.fields]
    try:
        found = selector_rule(listing.records, listing.fields).read(page, ReadOptions())
    except PageError:
        return []
    return [dict(zip(names, map(plain, values), strict=True)) for values, _ in found]


def _filled(rows: list[Row]) -> set[str]:
    return {name for row in rows for name, value in row.items() if value is not None}


def _kind(record: Element) -> tuple[str, ...]:
    return record.tag, *stable_classes(record)[:1]


@lru_cache(maxsize=4096)
def listings(page: Page) -> tuple[Listing, ...]:
    """Best first. A table of labelled values is none."""
    if page.is_json:
        return _of_json(page.json)
    found = _of_markup(page)
    return found if any(listing.is_data for listing in found) else (*_in_scripts(page)[:1], *found)


def _in_scripts(page: Page) -> list[Listing]:
    """The lists that a page carries as JSON, for its scripts to draw. The longest comes first."""
    holders: list[How] = []
    for script in page.document.select("script:not([src], [type*='ld+json'])"):
        if "json" in (script.attr("type") or ""):
            mark = (
                f"#{css_name(name)}"
                if (name := stable_id(script))
                else f"[type={css_string(script.attr('type') or '')}]"
            )
            holders.append((("CSS", f"script{mark}"),))
        else:
            assigned = islice(_ASSIGNED_JSON.finditer(script.text), _CANDIDATES)
            holders += ((("CSS", "script"), ("After", found[1])) for found in assigned)
    found = [
        replace(listing, records=(*holder, *(listing.records or ())))
        for holder in dict.fromkeys(holders)
        for listing in _of_json(value_of((*holder, ("JSON", "@")), page))
        if listing.is_data
    ]
    return sorted(
        (each for each in found if len(each.rows(page)) > 2), key=lambda each: -len(str(each.rows(page)))
    )


def _of_markup(page: Page) -> tuple[Listing, ...]:
    try:
        candidates = discover(page, _CANDIDATES)
    except (LearnError, PageError):
        return ()
    outline = Outline(page)
    parts = {part.node: part for part in outline.parts}
    labels = tuple({detail.label for detail in details_of(page) if detail.label})
    found = []
    for candidate in candidates:
        listing = Listing(how_of(candidate.selector), tuple(map(DraftField.of, candidate.fields)))
        texts = [record.text for record in candidate.records]
        begun = [label for text in texts for label in labels if text.startswith(label)]
        is_facts = len(texts) <= MOST_FACTS and len(set(begun)) >= max(2, 0.7 * len(texts))
        if is_facts and sum(bool(e.select_one("a[href]")) for e in listing.elements(page)) < len(texts):
            continue
        first = next((parts[element] for element in listing.elements(page) if element in parts), None)
        is_furniture = first is None or outline.in_furniture(first) or outline.is_beside_main(first)
        is_data = not is_furniture and _is_data(listing.rows(page), first is not None and first.tag == "p")
        found.append(replace(listing, is_furniture=is_furniture, is_data=is_data))
    return tuple(found)


def _is_data(rows: list[Row], is_prose: bool) -> bool:
    columns = [[str(row[name]) for row in rows if row[name] is not None] for name in rows[0]]
    varied = [values for values in columns if len(set(values)) > 1]
    texts = [values for values in varied if not all(value.startswith("http") for value in values)]
    if len(texts) != 1 or is_prose:
        return len(texts) > 1
    return len(rows) > 2 and (len(varied) == 1 or statistics.median(map(len, texts[0])) >= _TITLE)


def _of_json(value: object) -> tuple[Listing, ...]:
    rated = []
    for place, records in json_records.lists(value):
        if fields := json_records.fields_of(records):
            word = slug(last_key(place))
            is_furniture = word in _NOT_THE_LIST or bool(NOISE.search(word))
            is_data = not is_furniture and len(fields) > 1
            listing = Listing(json_records.by_json(place), fields, is_furniture, is_data)
            size = len(json.dumps(records))
            rated.append(((is_data, size), listing))
            for key, members in json_records.grouped(records) if is_data else ():
                path = "[].".join(json_records.by_json(each)[0][1] for each in (place, (key,)))
                inner = Listing((("JSON", f"{path}[]"),), json_records.fields_of(members), is_data=True)
                # Sections with little but a title are no records. Orders with their lines are.
                is_preferred = len(fields) <= _SECTION < len(inner.fields)
                rated += [((True, size + (1 if is_preferred else -1)), inner)] * bool(inner.fields)
    return tuple(listing for _, listing in sorted(rated, key=lambda pair: pair[0], reverse=True))[
        :_CANDIDATES
    ]
