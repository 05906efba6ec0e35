"""Reading the aligned columns, and telling those with data from the template's labels, icons and fixed words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice, pairwise
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import TextMatch
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.column_words import says_control
from wndl_scrapy.heuristics.labels import TERM_TAGS, ends_with_colon
from wndl_scrapy.learn.discover.columns import AlignedColumn
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.prices import PriceRole, price_roles
from wndl_scrapy.learn.discover.runs import Run
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import BLOCKS, UNSEEN, collapse, visible_text
from wndl_scrapy.web.visibility import is_hidden

_NO_COLUMN = AlignedColumn([])
# A text has to occur this often before it can be taken for a part of the template.
_FEWEST_REPEATS = 3
_CONTROL_DEPTH = 4
# A longer text that every record has is a sentence of the template.
_LONGEST_SHARED_VALUE = 30
# Unicode's Miscellaneous Symbols and Dingbats, with stars and ticks.
_SYMBOLS = range(0x2600, 0x2800)


class DataColumn(NamedTuple):
    aligned: AlignedColumn
    # For each record.
    values: list[str | None]
    # The words that the page puts before the value.
    label: str
    # Fixed words beside the value, which may or may not say what it is.
    caption: str = ""


def data_columns(columns: Sequence[AlignedColumn], outline: Outline) -> list[DataColumn]:
    found = _with_prices_merged(list(_with_data(columns, outline)))
    icons = _icons(found)
    return [column for index, column in enumerate(found) if index not in icons]


def _with_prices_merged(columns: list[DataColumn]) -> list[DataColumn]:
    """A record on sale often has its price in other markup than the rest, but it is the same column."""
    by_role: dict[PriceRole, list[int]] = {role: [] for role in PriceRole}
    for index, role in price_roles(
        [(column.aligned, column.values, column.label) for column in columns]
    ).items():
        by_role[role].append(index)
    groups = (by_role[PriceRole.CURRENT] + by_role[PriceRole.OTHER], by_role[PriceRole.FORMER])
    merged = dict(enumerate(columns))
    for first, *others in filter(None, groups):
        for other in others:
            if _are_one_column(merged[first], merged[other]):
                merged[first] = _merged(merged[first], merged.pop(other))
    return list(merged.values())


def _are_one_column(a: DataColumn, b: DataColumn) -> bool:
    """Two labels, or two cells of a table, are two things."""
    are_cells = all(column.aligned.first_part.tag == "td" for column in (a, b))
    have_two_labels = bool(a.label and b.label) and a.label != b.label
    return a.aligned.excludes(b.aligned) and not are_cells and not have_two_labels


def _merged(a: DataColumn, b: DataColumn) -> DataColumn:
    values = [own or theirs for own, theirs in zip(a.values, b.values, strict=True)]
    return DataColumn(a.aligned.merged(b.aligned), values, "")


def text_between(first: Node, last: Node, *, with_hidden: bool = False) -> str | None:
    """What a reader sees in the siblings from one to the other, or `with_hidden` all that is written in them."""
    pieces = []
    for node in chain([first], first.next_siblings):
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, Element) and _is_read(node, even_if_hidden=with_hidden or node == first):
            pieces.append(_spaced_text(node, with_hidden))
        if node == last:
            break
    text = "".join(pieces)
    return " ".join(text.split()) if with_hidden else collapse(text)


def _is_read(element: Element, *, even_if_hidden: bool) -> bool:
    return element.tag not in UNSEEN and (even_if_hidden or not is_hidden(element))


def _spaced_text(element: Element, with_hidden: bool) -> str:
    """Its visible text, with a space on each side that is set apart from its neighbours."""
    text = visible_text(element, with_hidden=with_hidden) or ""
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
        if _is_data(column, given) and _is_new(column, values, seen):
            seen.add(tuple(values))
            applies = label and _is_label_of(label_column, column)
            yield DataColumn(column, values, label if applies else "", _caption(column, outline))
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


def _is_new(column: AlignedColumn, values: Sequence[str | None], seen: Set[tuple[str | None, ...]]) -> bool:
    """Two cells of a row, or two counts of 0, are equal only by chance."""
    given = set(filter(None, values))
    is_one_count = len(given) == 1 and given.pop().isdecimal()
    return tuple(values) not in seen or column.first_part.tag == "td" or is_one_count


def _caption(column: AlignedColumn, outline: Outline) -> str:
    """The words that stand before the value in every record, or else after it, with little else around."""
    for step in (-1, 1):
        texts = {_words_beside(run[0 if step < 0 else -1], step, outline) for run in column.present}
        if len(texts) == 1 and len(column.present) >= _FEWEST_REPEATS and (text := texts.pop()):
            return text
    return ""


def _words_beside(part: Part, step: int, outline: Outline) -> str:
    while part.parent and len(part.parent.children) == 1:
        part = part.parent
    siblings = part.parent.children if part.parent else []
    if not 0 <= part.index + step < len(siblings):
        return ""
    other = siblings[part.index + step]
    is_a_pair = len(siblings) == 2 and not other.first_link and other.tag not in ("td", "button")
    return outline.text_of(other) if is_a_pair or (other.text and step < 0) else ""


def _is_label_of(label: AlignedColumn, column: AlignedColumn) -> bool:
    """Whether it stands before the value in every record, and in the same box."""
    pairs = [(before, run) for before, run in zip(label.runs, column.runs, strict=True) if run]
    if not all(before for before, _ in pairs):
        return False
    before, run = pairs[0]
    assert before
    box = next((part for part in before[0].lineage() if part.first_text is not before[0].first_text), None)
    return box is None or box.contains(run[0]) or ends_with_colon(before[-1].node.text)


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
    if _is_a_control(column, values):
        return False
    if len(set(values)) > 1 or len(values) == 1:
        return True
    return not column.attribute and _may_vary_elsewhere(column, values)


def _is_a_control(column: AlignedColumn, values: Sequence[str]) -> bool:
    """A button may show a value, such as an address that opens a map. Its caption has few variants."""
    if not any(_is_pressed(part) for part in islice(column.first_part.lineage(), _CONTROL_DEPTH)):
        return False
    has_few_variants = len(set(values)) <= max(1, len(values) // 2)
    return column.attribute != "href" and (has_few_variants or all(map(says_control, values)))


def _is_pressed(part: Part) -> bool:
    if part.tag == "button" or part.attr("role") == "button":
        return True
    return part.is_link and not {"btn", "button"}.isdisjoint(part.classes)


def _leads_nowhere(address: str) -> bool:
    return address.lower().startswith("javascript:") or address.endswith("#")


def _may_vary_elsewhere(column: AlignedColumn, values: Sequence[str]) -> bool:
    """A page may say "In stock" of every record, and the next page not. "Read more" will never differ."""
    part, text = column.first_part, values[0]
    if text.isdecimal():
        return True
    if _is_caption_of_a_link(part, text) or says_control(text):
        return False
    if len(values) < _FEWEST_REPEATS:
        return True
    if _stands_beside_a_value(part) or len(text) > _LONGEST_SHARED_VALUE:
        return False
    return len(values) < len(column.runs) or _has_a_named_place(part)


def _is_caption_of_a_link(part: Part, text: str) -> bool:
    """A card may be one link, with all its values in it."""
    link = next((above for above in part.lineage() if above.is_link), None)
    return bool(part.first_link) or (link is not None and squash(link.node.text) == squash(text))


def _stands_beside_a_value(part: Part) -> bool:
    siblings = part.parent.children if part.parent and part.tag == TEXT else []
    return any(sibling.first_text for sibling in siblings if sibling is not part)


def _has_a_named_place(part: Part) -> bool:
    holder = part.parent if part.tag == TEXT and part.parent else part
    return bool(holder.names) or holder.tag in ("td", "dd")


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
