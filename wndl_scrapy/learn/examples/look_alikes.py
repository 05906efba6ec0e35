"""Telling a value from its look-alike neighbours by what they say, since their positions shift when one is absent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.extract.selector import Selector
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
    in_record = examples[0].is_record
    exact = path.xpath_query(in_record)
    loose = path._replace(xpath=_POSITION.sub("", path.xpath)).xpath_query(in_record) if path.css else exact
    selector, all_alike = compiled(exact, in_record), compiled(loose, in_record)
    # A label comes and goes with its value, but a heading stays.
    if not (path.css or _FROM_A_HEADING.match(path.xpath)) or selector is None or all_alike is None:
        return
    rows = [_Row(scope, selector, all_alike) for scope in examples]
    if not all(row.neighbours and row.value for row in rows):
        return
    size = min(len(row.neighbours) for row in rows)
    unlabelled = [_Row(scope, selector, all_alike) for scope in peers]
    # Nothing has shifted in these, so the position is right there, whatever the value's shape.
    whole = [row for row in unlabelled if len(row.neighbours) >= size and row.value]
    for source in _narrowed(exact.source, loose.source, rows + whole):
        yield Query("XPath", source)


class _Row:
    """In one record: the text that a selector reads, and those of the elements that look the same."""

    def __init__(self, scope: FieldScope, selector: Selector, all_alike: Selector) -> None:
        own = scope.first(selector)
        self.value = scope.text(own) or ""
        # By their distance from the value, which is negative for those before it.
        self.neighbours: dict[int, str] = {}
        if not isinstance(own, Element):
            return
        alike = [match for match in scope.all(all_alike) if _looks_like(match, own)]
        following = first_element(own.next_siblings)
        # A step to whatever comes next has one match, and the one after that would take its place.
        if alike == [own] and "following" in selector.source and following and _looks_like(following, own):
            alike.append(following)
        if own in alike and len(alike) <= _MOST_LOOK_ALIKES:
            texts = {n - alike.index(own): scope.text(element) for n, element in enumerate(alike)}
            self.neighbours = {distance: text for distance, text in texts.items() if distance and text}


def _looks_like(other: object, own: Element) -> bool:
    if not isinstance(other, Element) or other.tag in ("td", "th"):
        return False
    return other.tag == own.tag and _classes(own) <= _classes(other)


def _classes(element: Element) -> set[str]:
    return set((element.attr("class") or "").split())


def _narrowed(exact: str, loose: str, rows: Sequence[_Row]) -> Iterator[str]:
    values = [row.value for row in rows]
    neighbours = [text for row in rows for text in row.neighbours.values()]
    by_shape = [
        f"{loose}[{_test(shape)}]" for shape in shapes_of(values) if not _finds_any(shape, neighbours)
    ]
    others = _patterns_of_neighbours(rows, values)
    exclusions = "".join(f"[not({_test(pattern)})]" for pattern in others)
    excludes_all = all(any(re.search(pattern, text) for pattern in others) for text in neighbours)
    # The first of them has its place whenever it is there, so it may have any shape, as "Price on request" has.
    if excludes_all and min(rows[0].neighbours) > 0:
        yield exact + exclusions
    yield from by_shape
    if excludes_all:
        yield loose + exclusions
    if exclusions:
        yield exact + exclusions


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


def _test(pattern: str) -> str:
    return f"matches(., {xpath_string(pattern)})"
