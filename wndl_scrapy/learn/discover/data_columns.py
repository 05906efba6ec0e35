"""Reading the aligned columns, and telling those with data from the template's labels, icons and fixed words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import TextMatch
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.labels import TERM_TAGS, ends_with_colon
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.outline import TEXT, Outline
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import BLOCKS, UNSEEN, collapse, visible_text

_NO_COLUMN = AlignedColumn([])
# A text has to occur this often before it can be taken for a part of the template.
_FEWEST_REPEATS = 3
# In a list of at least this many records, a record may have this many columns that no other has.
_FEWEST_TO_COMPARE = 8
_MOST_OWN_COLUMNS = 5
# Unicode's Miscellaneous Symbols and Dingbats, with stars and ticks.
_SYMBOLS = range(0x2600, 0x2800)


class DataColumn(NamedTuple):
    aligned: AlignedColumn
    # For each record.
    values: list[str | None]
    # The words that the page puts before the value.
    label: str


def data_columns(columns: Sequence[AlignedColumn], outline: Outline) -> list[DataColumn]:
    found = list(_with_data(columns, outline))
    clutter = {*_icons(found), *_of_one_record(found)}
    return [column for index, column in enumerate(found) if index not in clutter]


def text_between(first: Node, last: Node) -> str | None:
    """What a reader sees in the siblings from one to the other."""
    pieces, node = [], first
    while True:
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, Element) and node.tag not in UNSEEN:
            pieces.append(_spaced_text(node))
        if node == last or node.next_sibling is None:
            return collapse("".join(pieces))
        node = node.next_sibling


def _spaced_text(element: Element) -> str:
    """Its visible text, with a space on each side that is set apart from its neighbours."""
    text = visible_text(element) or ""
    if element.tag in BLOCKS or element.select_one("br, div, p"):
        return f" {text} "
    written = element.text
    before = " " if written[:1].isspace() else ""
    after = " " if written[-1:].isspace() else ""
    return before + text + after


def _with_data(columns: Sequence[AlignedColumn], outline: Outline) -> Iterator[DataColumn]:
    """The columns that hold data. The others are the template's, and may be the label of the next text."""
    reader = PageValues(outline.page)
    seen: set[tuple[str | None, ...]] = set()
    label, label_column = "", _NO_COLUMN
    for column, following in pairwise([*columns, _NO_COLUMN]):
        values = [_value(run, column, reader) for run in column.runs]
        given = list(filter(None, values))
        if not _has_content("".join(given)):
            continue
        if _is_label(column, following, given):
            label, label_column = given[0], column
            continue
        if _is_data(column, given) and tuple(values) not in seen:
            seen.add(tuple(values))
            applies = label and _always_precedes(label_column, column)
            yield DataColumn(column, values, label if applies else "")
        # A label passes over pictures and addresses, to the next text.
        if not column.attribute:
            label = ""


def _value(run: Run | None, column: AlignedColumn, reader: PageValues) -> str | None:
    if run is None:
        return None
    if column.attribute:
        element = run[0].element
        attribute = TextMatch(element, column.attribute, element.attr(column.attribute) or "")
        value = reader.text(attribute, TagFilter.NO_TAG)
        return None if value is None else str(value)
    if column.is_list:
        return collapse(" ".join(visible_text(part.node) or "" for part in run if part.tag != TEXT))
    return text_between(run[0].node, run[-1].node)


def _has_content(text: str) -> bool:
    """Stars for a rating and ticks are content. The punctuation between values is not."""
    return any(character.isalnum() or ord(character) in _SYMBOLS for character in text)


def _always_precedes(label: AlignedColumn, column: AlignedColumn) -> bool:
    return all(before for before, run in zip(label.runs, column.runs, strict=True) if run)


def _is_label(column: AlignedColumn, following: AlignedColumn, values: Sequence[str]) -> bool:
    if column.attribute or len(set(values)) > 1:
        return False
    text, part = values[0], column.first_part
    if ends_with_colon(text) or text.lower() == "by" or part.tag in TERM_TAGS or part.tag == "label":
        return True
    if part.index > 0:
        return False
    return "label" in " ".join(part.classes).lower() or (text.isalpha() and _introduces(column, following))


def _introduces(column: AlignedColumn, following: AlignedColumn) -> bool:
    """Whether a plain word always has a value after it in the same element, as in `<s><i>Was</i> $9</s>`."""
    part = column.first_part
    if part.classes or part.is_block or part.in_link or len(column.present) < _FEWEST_REPEATS:
        return False
    in_same_records = list(map(bool, column.runs)) == list(map(bool, following.runs))
    return in_same_records and following.first_part.parent is part.parent


def _is_data(column: AlignedColumn, values: Sequence[str]) -> bool:
    if column.attribute == "href" and all(map(_leads_nowhere, values)):
        return False
    if len(set(values)) > 1 or len(values) == 1:
        return True
    return not column.attribute and _may_vary_elsewhere(column, len(values))


def _leads_nowhere(address: str) -> bool:
    return address.lower().startswith("javascript:") or address.endswith("#")


def _may_vary_elsewhere(column: AlignedColumn, value_count: int) -> bool:
    """A page may say "In stock" of every record, and the next page not. "Read more" will never differ."""
    part = column.first_part
    if part.in_link or part.first_link:
        return False
    holder = part.parent if part.tag == TEXT and part.parent else part
    is_optional = value_count < max(_FEWEST_REPEATS, len(column.runs))
    return is_optional or bool(holder.classes) or holder.tag == "td"


def _icons(columns: Sequence[DataColumn]) -> list[int]:
    """The indexes of the columns of pictures that mostly repeat. The most varied one is kept in any case."""
    distinct_counts = {}
    for index, column in enumerate(columns):
        if column.aligned.first_part.tag == "img":
            distinct_counts[index] = len(set(column.values))
    pictures = sorted(distinct_counts, key=lambda index: -distinct_counts[index])
    return [
        index for index in pictures[1:] if 2 * distinct_counts[index] < len(columns[index].aligned.present)
    ]


def _of_one_record(columns: Sequence[DataColumn]) -> list[int]:
    """The indexes of the many columns that one record alone has, such as a legend beside the first row."""
    only_record = {}
    for index, column in enumerate(columns):
        filled = [record for record, value in enumerate(column.values) if value]
        if len(filled) == 1 and len(column.values) >= _FEWEST_TO_COMPARE:
            only_record[index] = filled[0]
    counts = Counter(only_record.values())
    return [index for index, record in only_record.items() if counts[record] > _MOST_OWN_COLUMNS]
