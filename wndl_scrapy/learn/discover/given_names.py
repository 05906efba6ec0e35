"""What a page calls a column: by a label, a table's heading, its markup or its structured data."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

from wndl_scrapy.heuristics.column_words import name_in_class, name_of_icon, other_name_in_class, usual_name
from wndl_scrapy.heuristics.labels import cells_of, heading_row
from wndl_scrapy.heuristics.names import DATA_WORDS, slug
from wndl_scrapy.heuristics.value_names import name_in_addresses, name_in_values, name_of_format
from wndl_scrapy.heuristics.value_types import common_format
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.embedded_names import EmbeddedNames
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part, has_letters
from wndl_scrapy.web.text import visible_text

_LONGEST_NAME = 30
# A value may take its name from this many elements at and above it.
_LEVELS_INSPECTED = 4
_MOST_WORDS_IN_CAPTION = 3
_NAMES_OF_TAGS = {"time": "date", "relative-time": "date", "cite": "source"}
# The names that say more of a price or a date than its form does. Any other gives way to the form.
_FINER_NAMES = {
    "price": ("price", "salary", "shipping", "delivery", "discount", "saving", "amount"),
    "date": ("date", "time", "delivery", "duration", "availability"),
}


class NameSource(IntEnum):
    """Where a name comes from, the surest last."""

    NONE = 0
    HINT = 1
    FORMAT = 2
    MARKUP = 3
    LABEL = 4


class GivenName(NamedTuple):
    name: str
    source: NameSource


@dataclass(frozen=True, slots=True)
class UnnamedColumn:
    aligned: AlignedColumn
    values: Sequence[str | None]
    # The words that the page puts before the value.
    label: str
    # The first part of the first record that has the value.
    record: Part
    # Fixed words beside the value, which may or may not say what it is.
    caption: str = ""

    @property
    def given_values(self) -> list[str]:
        return list(filter(None, self.values))

    @property
    def holders(self) -> list[Part]:
        """From the value outwards, to just below the record."""
        return list(takewhile(lambda part: part.start > self.record.start, self.aligned.first_part.lineage()))


class ColumnNamer:
    def __init__(self, outline: Outline, first_record: Part) -> None:
        self._is_xml = outline.page.is_xml
        self._headings = _table_headings(first_record)
        self._embedded = EmbeddedNames(outline.pages)

    def name(self, column: UnnamedColumn) -> GivenName:
        if name := self._by_label(column):
            return GivenName(name, NameSource.LABEL)
        marked = _first_name(column, _data_names)
        if column.aligned.is_address:
            return GivenName(marked, NameSource.MARKUP if marked else NameSource.NONE)
        return self._of_text(column, marked)

    def _of_text(self, column: UnnamedColumn, marked: str) -> GivenName:
        values = column.given_values
        marked, form = marked or _as_name(self._embedded.name_of(values)), name_of_format(values)
        if marked and _agrees_with(marked, form, values):
            return GivenName(
                "tags" if marked == "tag" and column.aligned.is_list else marked, NameSource.MARKUP
            )
        if form:
            return GivenName(form, NameSource.FORMAT)
        if hint := next(filter(None, _hints(column)), ""):
            return GivenName(hint, NameSource.HINT)
        return GivenName(_plain_name(column), NameSource.NONE)

    def _by_label(self, column: UnnamedColumn) -> str:
        if name := _as_name(column.label):
            return usual_name(name)
        if column.aligned.heading:
            return _as_name(column.aligned.heading)
        holders = column.holders
        if not holders:
            return ""
        if self._is_xml:
            tag = next((part.tag for part in holders if part.tag != TEXT), "")
            return _as_name(tag.rpartition(":")[2])
        return self._by_heading(holders[-1], column)

    def _by_heading(self, cell: Part, column: UnnamedColumn) -> str:
        """A cell may hold several values, and its heading names the first."""
        row = column.record
        is_under_a_heading = cell.parent is row and len(self._headings) == len(row.children)
        opens_its_cell = cell.first_text in (None, column.aligned.first_part.first_text)
        return _as_name(self._headings[cell.index]) if is_under_a_heading and opens_its_cell else ""


def _agrees_with(name: str, form: str, values: Sequence[str]) -> bool:
    """A class may be that of a line, of which the value is one piece."""
    if name in _FINER_NAMES and 2 * sum(any(map(str.isdigit, value)) for value in values) < len(values):
        return False
    return form not in _FINER_NAMES or any(word in name for word in _FINER_NAMES[form])


def _own_holders(column: UnnamedColumn) -> Iterator[Part]:
    """An outer element's name is a value's own only if that value, or its caption, comes first in it."""
    first_text = column.aligned.first_part.first_text
    yield from _only_children(column.aligned.first_part)
    for part in column.holders[:_LEVELS_INSPECTED]:
        opens_it = part.first_text is first_text or (
            part.first_text and part.first_text.text == column.caption
        )
        if part.tag != TEXT and (opens_it or column.aligned.is_list):
            yield part


def _only_children(part: Part) -> list[Part]:
    """The elements below it that hold all its text, the innermost first."""
    found: list[Part] = []
    while len(inner := [child for child in part.children if child.first_text]) == 1 and inner[0].tag != TEXT:
        part = inner[0]
        found.insert(0, part)
    return found


def _first_name(column: UnnamedColumn, names_of: Callable[[Part], Iterator[str]]) -> str:
    return next((name for part in _own_holders(column) for name in names_of(part) if name), "")


def _data_names(part: Part) -> Iterator[str]:
    """The name that each of an element's attributes suggests, the surest first. Most are empty."""
    yield _as_name(part.attr("itemprop") or part.attr("data-label"))
    yield from map(name_in_class, (part.test_id, *part.attr("class").split()))
    yield _NAMES_OF_TAGS.get(part.tag, "")
    # `code` is a data word, but the tag is about looks.
    if part.tag != "code" and not part.tag.startswith("h") and part.tag.lower() in DATA_WORDS:
        yield part.tag.lower()


def _hints(column: UnnamedColumn) -> Iterator[str]:
    """Words that may name the column, the likeliest first. Most are empty."""
    values = column.given_values
    yield usual_name(_as_caption(column.caption))
    yield _first_name(column, lambda part: iter([other_name_in_class(part.test_id)]))
    if _is_prose(values):
        return
    yield name_in_values(values)
    yield _first_name(column, _spoken_names) if _has_one_spoken_name(column.aligned) else ""
    yield name_in_addresses(_links_around(column.aligned), is_count=common_format(values) == "number")
    yield _first_name(column, lambda part: map(other_name_in_class, part.attr("class").split()))
    if len(set(values)) == 1 and 1 < len(values) < len(column.values):
        # Some records carry a mark, such as "Sponsored".
        yield _as_caption(values[0])


def _spoken_names(part: Part) -> Iterator[str]:
    """What a tooltip or a screen reader says of the element, or of an icon that opens it or stands before it."""
    before = part.parent.children[part.index - 1 : part.index] if part.parent else []
    icons = [icon for icon in (*before, *part.children[:1]) if icon.tag != TEXT and not icon.first_text]
    for holder in (part, *icons):
        for attribute in ("aria-label", "title", "alt"):
            yield _as_caption(holder.attr(attribute))
    for icon in icons:
        yield name_of_icon(icon.attr("class"))


def _has_one_spoken_name(column: AlignedColumn) -> bool:
    """A tooltip that differs from record to record is a value."""
    names = {tuple(_spoken_names(part)) for run in column.present for part in run[:1] if part.tag != TEXT}
    return len(names) <= 1


def _links_around(column: AlignedColumn) -> list[str]:
    links = (next((part for part in run[0].lineage() if part.is_link), None) for run in column.present)
    return [link.attr("href") for link in links if link]


def _is_prose(values: Sequence[str]) -> bool:
    return statistics.median(map(len, values)) > weights.LONGEST_PLAIN_TEXT


def _plain_name(column: UnnamedColumn) -> str:
    values = column.given_values
    if common_format(values):
        return "number"
    words = statistics.median(len(value.split()) for value in values)
    least = (
        weights.FEWEST_WORDS_IN_PARAGRAPH
        if column.aligned.first_part.tag == "p"
        else weights.FEWEST_WORDS_IN_SENTENCE
    )
    return "description" if _is_prose(values) or (words >= least and len(set(values)) > 1) else "text"


def _table_headings(first_record: Part) -> list[str]:
    """The texts of the row above a table's records."""
    row = heading_row(first_record.element) if first_record.tag == "tr" else None
    return [visible_text(cell) or "" for cell in cells_of(row)] if row else []


def _as_caption(text: str) -> str:
    is_short = len(text.split()) <= _MOST_WORDS_IN_CAPTION and not any(map(str.isdigit, text))
    return _as_name(text) if is_short else ""


def _as_name(text: str) -> str:
    """A label or a heading as a column's name. It is empty if the text is too long or has no letter."""
    if text.strip() == "#":
        return "number"
    name = slug(text)
    return name if len(name) <= _LONGEST_NAME and has_letters(name) else ""
