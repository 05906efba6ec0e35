"""Names for columns: the page's own word for a value if it has one, else what the value looks like."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from wndl_scrapy.heuristics.column_words import name_in_class, usual_name
from wndl_scrapy.heuristics.labels import cells_of, heading_row
from wndl_scrapy.heuristics.names import DATA_WORDS, slug
from wndl_scrapy.heuristics.value_types import common_format
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.outline import HEADINGS, TEXT, Outline, Part, has_letters
from wndl_scrapy.learn.discover.script import NEXT_FIELD
from wndl_scrapy.web.text import visible_text

_LONGEST_NAME = 30
# A value may take its name from this many elements at and above it.
_LEVELS_INSPECTED = 4


@dataclass(frozen=True, slots=True)
class UnnamedColumn:
    aligned: AlignedColumn
    values: Sequence[str | None]
    # The words that the page puts before the value.
    label: str
    # The first part of the first record that has the value.
    record: Part


class _TitleSigns(NamedTuple):
    """The signs that a column is the records' title, the weightiest first."""

    is_distinct: bool
    is_heading: bool
    is_link_or_bold: bool
    has_no_other_name: bool


def column_names(columns: Sequence[UnnamedColumn], outline: Outline, first_record: Part) -> list[str]:
    """A distinct name for each column. In this module a column is referred to by its index."""
    headings = _table_headings(first_record)
    given = [_given_name(column, headings, outline.page.is_xml) for column in columns]
    names = {}
    for index, column in enumerate(columns):
        if not column.aligned.is_address:
            names[index] = given[index] or _name_by_values(column)
    title = _title(columns, names, given)
    if title is not None and given[title] in ("", "description"):
        names[title] = "title"
    names |= _link_names(columns, names, given, title)
    # The columns that are left hold the addresses of pictures.
    return _made_distinct([names.get(index, "image") for index in range(len(columns))], title)


def _made_distinct(names: list[str], title: int | None) -> list[str]:
    """Numbers each name that is taken already. The title has the first choice."""
    distinct, taken = list(names), {NEXT_FIELD}
    for index in sorted(range(len(names)), key=lambda index: index != title):
        number = 1
        while distinct[index] in taken:
            number += 1
            distinct[index] = f"{names[index]}_{number}"
        taken.add(distinct[index])
    return distinct


def _link_names(
    columns: Sequence[UnnamedColumn], text_names: Mapping[int, str], given: Sequence[str], title: int | None
) -> dict[int, str]:
    """The title's link, or else the first, is `url`. Another is named after its text, as in `author_url`."""
    names, main = {}, None
    for index, column in enumerate(columns):
        if column.aligned.attribute != "href":
            continue
        text = _text_of_link(column, columns)
        stem = given[index] if text is None else text_names[text]
        names[index] = "link" if stem in ("", "text") else f"{stem}_url"
        if main is None and text == title:
            main = index
    if names:
        names[min(names) if main is None else main] = "url"
    return names


def _text_of_link(link: UnnamedColumn, columns: Sequence[UnnamedColumn]) -> int | None:
    """The column of the text in the link, or of the heading around it."""
    for index, column in enumerate(columns):
        if not column.aligned.is_address and _are_nested(column.aligned, link.aligned):
            return index
    return None


def _are_nested(a: AlignedColumn, b: AlignedColumn) -> bool:
    """Whether one lies in the other, in the first record that has both."""
    for own, other in zip(a.runs, b.runs, strict=True):
        if own and other:
            return own[0].contains(other[0]) or other[0].contains(own[0])
    return False


def _title(columns: Sequence[UnnamedColumn], names: Mapping[int, str], given: Sequence[str]) -> int | None:
    """The column that names the record: one that is called so, else a heading, a link or bold text."""
    for word in ("title", "name", "headline"):
        for index, name in names.items():
            if name == word:
                return index
    signs = {}
    for index, name in names.items():
        if name in ("text", "description") or given[index]:
            signs[index] = _title_signs(columns[index], given[index])
    if not signs:
        return None
    best = max(signs, key=signs.__getitem__)
    return best if signs[best].is_heading or signs[best].is_link_or_bold else None


def _title_signs(column: UnnamedColumn, given_name: str) -> _TitleSigns:
    part = column.aligned.first_part
    return _TitleSigns(
        is_distinct=len(set(column.values)) > weights.DISTINCT_TITLES_SHARE * len(column.values),
        is_heading=any(above.tag in HEADINGS for above in islice(part.lineage(), _LEVELS_INSPECTED)),
        is_link_or_bold=part.in_link or bool(part.first_link) or part.tag in ("b", "strong", "dt"),
        has_no_other_name=not given_name,
    )


def _given_name(column: UnnamedColumn, headings: Sequence[str], is_xml: bool) -> str:
    """What the page calls the column: by a label, an XML tag, a table's heading or markup. It may be empty."""
    if name := _as_name(column.label):
        return usual_name(name)
    # From the value outwards, to just below the record.
    holders = list(
        takewhile(lambda part: part.start > column.record.start, column.aligned.first_part.lineage())
    )
    if not holders:
        return ""
    if is_xml:
        tag = next((part.tag for part in holders if part.tag != TEXT), "")
        return _as_name(tag.rpartition(":")[2])
    return _name_by_heading(holders[-1], column.record, headings) or _name_by_markup(column.aligned, holders)


def _name_by_heading(cell: Part, row: Part, headings: Sequence[str]) -> str:
    if cell.parent is not row or len(headings) != len(row.children):
        return ""
    return _as_name(headings[cell.index])


def _name_by_markup(column: AlignedColumn, holders: Sequence[Part]) -> str:
    first_text = column.first_part.first_text
    for part in holders[:_LEVELS_INSPECTED]:
        # An outer element's name is a value's own only if that value comes first in it.
        if part.tag == TEXT or not (part.first_text is first_text or column.is_list):
            continue
        if name := next(filter(None, _element_names(part)), ""):
            return "tags" if name == "tag" and column.is_list else name
    return ""


def _element_names(part: Part) -> Iterator[str]:
    """The name that each of an element's attributes suggests, the surest first. Most are empty."""
    yield _as_name(part.attr("itemprop") or part.attr("data-label"))
    for written in (part.attr("data-testid"), part.attr("data-test"), *part.attr("class").split()):
        yield name_in_class(written)
    if part.tag == "time":
        yield "date"
    # `code` is a data word, but the tag is about looks.
    elif part.tag != "code" and not part.tag.startswith("h") and part.tag.lower() in DATA_WORDS:
        yield part.tag.lower()


def _name_by_values(column: UnnamedColumn) -> str:
    values = list(filter(None, column.values))
    if name := common_format(values):
        return name
    return "description" if statistics.median(map(len, values)) > weights.LONGEST_PLAIN_TEXT else "text"


def _table_headings(first_record: Part) -> list[str]:
    """The texts of the row above a table's records."""
    row = heading_row(first_record.element) if first_record.tag == "tr" else None
    return [visible_text(cell) or "" for cell in cells_of(row)] if row else []


def _as_name(text: str) -> str:
    """A label or a heading as a column's name. It is empty if the text is too long or has no letter."""
    if text.strip() == "#":
        return "number"
    name = slug(text)
    return name if len(name) <= _LONGEST_NAME and has_letters(name) else ""
