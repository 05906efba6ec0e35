"""Telling a value from its look-alike neighbours by what they say, since their positions shift when one is absent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.extract.selector import Match, Selector
from wndl_scrapy.heuristics.value_shapes import shapes_of, wording_of
from wndl_scrapy.language.write import Query
from wndl_scrapy.learn.examples.field_model import FieldScope, compiled
from wndl_scrapy.learn.selectors.page_index import first_element
from wndl_scrapy.learn.selectors.paths import Path
from wndl_scrapy.web.dom import Element

# A position among the elements of a tag. A table's cells keep theirs, and `*[1]` is a step to the next sibling.
_POSITION = re.compile(r"(?<!/td)(?<!/th)(?<!\*)\[(?:\d+|last\(\))]")
_FROM_A_HEADING = re.compile(r"//h[1-6]\[")
_MOST_LOOK_ALIKES = 6


def by_content(path: Path, examples: Sequence[FieldScope], peers: Sequence[FieldScope]) -> Iterator[Query]:
    """Selectors that read what the path does, but give null where it would take a neighbour. The best come first.

    `examples` are the records that have the value, and `peers` are the unlabelled ones.
    """
    # A label comes and goes with its value, but a heading stays.
    if not (path.css or _FROM_A_HEADING.match(path.xpath)):
        return
    in_record = examples[0].is_record
    exact = path.xpath_query(in_record)
    loose = path._replace(xpath=_POSITION.sub("", path.xpath)).xpath_query(in_record) if path.css else exact
    selector, all_alike = compiled(exact, in_record), compiled(loose, in_record)
    rows = _whole_rows(selector, all_alike, examples, peers) if selector and all_alike else []
    for source in _narrowed(exact.source, loose.source, rows) if rows else ():
        yield Query("XPath", source)


class _Row(NamedTuple):
    """In one record: the text that a selector reads, and those of the elements that look the same."""

    value: str
    # By their distance from the value, which is negative for those before it.
    neighbours: dict[int, str]


def _whole_rows(
    selector: Selector, all_alike: Selector, examples: Sequence[FieldScope], peers: Sequence[FieldScope]
) -> list[_Row]:
    """The examples, and the peers in which nothing has shifted. There are none if an example has no look-alike."""
    rows = [_row(scope, selector, all_alike) for scope in examples]
    size = min(len(row.neighbours) for row in rows)
    if not size:
        return []
    unlabelled = (_row(scope, selector, all_alike) for scope in peers)
    return rows + [row for row in unlabelled if len(row.neighbours) >= size]


def _row(scope: FieldScope, selector: Selector, all_alike: Selector) -> _Row:
    own = scope.first(selector)
    value = scope.text(own)
    alike = _look_alikes(own, scope, all_alike) if isinstance(own, Element) else []
    if not value or own not in alike:
        return _Row("", {})
    texts = {n - alike.index(own): scope.text(element) for n, element in enumerate(alike)}
    return _Row(value, {distance: text for distance, text in texts.items() if distance and text})


def _look_alikes(own: Element, scope: FieldScope, all_alike: Selector) -> list[Match]:
    alike = [match for match in scope.all(all_alike) if _looks_like(match, own)]
    following = first_element(own.next_siblings)
    # A step to whatever comes next has one match, and the one after that would take its place.
    if alike == [own] and "following" in all_alike.source and following and _looks_like(following, own):
        alike.append(following)
    return alike if len(alike) <= _MOST_LOOK_ALIKES else []


def _looks_like(other: object, own: Element) -> bool:
    if not isinstance(other, Element) or other.tag in ("td", "th"):
        return False
    return other.tag == own.tag and _classes(own) <= _classes(other)


def _classes(element: Element) -> set[str]:
    return set((element.attr("class") or "").split())


def _narrowed(exact: str, loose: str, rows: Sequence[_Row]) -> Iterator[str]:
    values = [row.value for row in rows]
    neighbours = list(chain.from_iterable(row.neighbours.values() for row in rows))
    others = _patterns_of_neighbours(rows, values)
    exclusions = "".join(f"[not({_test(pattern)})]" for pattern in others)
    excludes_all = _finds_each(others, neighbours)
    # The first of them has its place whenever it is there, so it may have any shape, as "Price on request" has.
    if excludes_all and min(rows[0].neighbours) > 0:
        yield exact + exclusions
    for shape in shapes_of(values):
        if not _finds_any(shape, neighbours):
            yield f"{loose}[{_test(shape)}]"
    if exclusions:
        yield (loose if excludes_all else exact) + exclusions


def _patterns_of_neighbours(rows: Sequence[_Row], values: Sequence[str]) -> list[str]:
    """For each neighbour that every record has, a pattern that finds it and no value."""
    patterns = []
    for distance in rows[0].neighbours:
        texts = [row.neighbours.get(distance, "") for row in rows]
        # The same words in just two records may be the same value.
        wording = wording_of(texts) if len(set(texts)) > 1 or len(texts) > 2 else None
        options = filter(None, [wording, *shapes_of(texts)])
        patterns += [pattern for pattern in options if not _finds_any(pattern, values)][:1]
    return list(dict.fromkeys(patterns))


def _finds_any(pattern: str, texts: Sequence[str]) -> bool:
    return any(re.search(pattern, text) for text in texts)


def _finds_each(patterns: Sequence[str], texts: Sequence[str]) -> bool:
    return all(any(re.search(pattern, text) for pattern in patterns) for text in texts)


def _test(pattern: str) -> str:
    return f"matches(., {xpath_string(pattern)})"
