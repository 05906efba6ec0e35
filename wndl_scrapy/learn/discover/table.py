"""From a list of records to the fields of a rule that reads it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wndl_scrapy.extract.rule import TagFilter
from wndl_scrapy.extract.selector import Piece
from wndl_scrapy.extract.values import PageValues
from wndl_scrapy.heuristics.value_profile import spread
from wndl_scrapy.learn.discover import texts
from wndl_scrapy.learn.discover.columns import HEADINGS, ColumnValues, Run, slots
from wndl_scrapy.learn.discover.field_selector import FieldChooser
from wndl_scrapy.learn.discover.names import Unnamed, column_names
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.rule_text import FieldText, Query, is_writable
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import BLOCKS, UNSEEN, collapse, visible_text

MOST_COLUMNS = 60
_ALIGNED = 20
_MOST_ALONE = 5


class _Column(NamedTuple):
    slot: ColumnValues
    values: list[str | None]
    label: str


def text_between(first: Node, last: Node) -> str | None:
    """What a reader sees in the siblings from one to the other."""
    pieces, node = [], first
    while True:
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, Element) and node.tag not in UNSEEN:
            source = " " if node.tag in BLOCKS or node.select_one("br, div, p") else node.text
            pieces += [" " * source[:1].isspace(), visible_text(node) or "", " " * source[-1:].isspace()]
        if node == last or node.next_sibling is None:
            return collapse("".join(pieces))
        node = node.next_sibling


def fields_of(spans: Sequence[SiblingSpan], anchors: Sequence[Part], outline: Outline) -> list[FieldText]:
    sample = _varied(spans, outline)
    records = [spans[n] for n in sample]
    anchors = [anchors[n] for n in sample]
    wholes = [text_between(span.first.node, span.last.node) or "" for span in records]
    chooser = FieldChooser(anchors, wholes, outline)
    found: list[tuple[Unnamed, Query, str | None]] = []
    loses_text = False
    for slot, values, label in _without_clutter(
        list(_data(slots([span.parts for span in records], outline), outline))
    ):
        choice = chooser.choose(slot, values) if len(found) < MOST_COLUMNS else None
        loses_text |= not slot.attribute and not (choice and choice.is_exact)
        record = next(span.first for span, run in zip(records, slot.runs, strict=True) if run)
        for regex, own_label in _pieces(slot, values) if choice else ():
            parts = [texts.cut(value, regex) for value in values]
            if choice and any(parts):
                found.append((Unnamed(slot, parts, own_label or label, record), choice.query, regex))
                label = ""
    names = column_names([column for column, _, _ in found], outline, spans[0].first)
    fields = [
        FieldText(name, query, regex, is_many=column.slot.is_list)
        for name, (column, query, regex) in zip(names, found, strict=True)
    ]
    if (loses_text or not fields) and all(span == (a, a) for span, a in zip(records, anchors, strict=True)):
        fields.append(FieldText("all_text" if fields else "text", Query("XPath", ".")))
    return fields


def _varied(spans: Sequence[SiblingSpan], outline: Outline) -> list[int]:
    """The numbers of the records to align: some from all over, and any that has a part that those lack."""
    chosen = {*spread(range(len(spans)), _ALIGNED), len(spans) - 1}
    seen = {look for n in chosen for look in outline.looks[slice(*spans[n].bounds)]}
    sizes = {spans[n].size for n in chosen}
    for n, span in enumerate(spans):
        looks = outline.looks[slice(*span.bounds)]
        if len(chosen) < 3 * _ALIGNED and not (seen.issuperset(looks) and span.size in sizes):
            chosen.add(n)
            seen.update(looks)
            sizes.add(span.size)
    return sorted(chosen)


def _data(all_slots: Sequence[ColumnValues], outline: Outline) -> Iterator[_Column]:
    """The slots that hold data. The others are the template's, and may be labels for the next."""
    reader = PageValues(outline.page)
    seen: set[tuple[str | None, ...]] = set()
    label, labelled = "", ColumnValues([])
    for slot, following in pairwise([*all_slots, ColumnValues([])]):
        values = [_value(run, slot, reader) if run else None for run in slot.runs]
        given = [value for value in values if value]
        if not any(character.isalnum() for value in given for character in value) and not _are_symbols(given):
            continue
        if not slot.attribute and len(set(given)) == 1 and _is_label(slot, following, given[0]):
            label, labelled = given[0], slot
        elif _is_data(slot, given) and tuple(values) not in seen:
            seen.add(tuple(values))
            applies = label and all(
                before for before, run in zip(labelled.runs, slot.runs, strict=True) if run
            )
            yield _Column(slot, values, label if applies else "")
            label = label if slot.attribute else ""
        elif not slot.attribute:
            label = ""


def _without_clutter(columns: list[_Column]) -> list[_Column]:
    """Leaves out icons, and what one record has a lot of alone, such as a legend beside the first row."""
    pictures = [column for column in columns if column.slot.present[0][0].tag == "img"]
    pictures.sort(key=lambda column: -len(set(column.values)))
    icons = [column for column in pictures[1:] if 2 * len(set(column.values)) < len(column.slot.present)]
    lone = [c for c in columns if len(c.values) >= 8 and sum(map(bool, c.values)) == 1]
    owners = Counter(next(n for n, value in enumerate(column.values) if value) for column in lone)
    crowd = [column for column in lone if any(column.values[n] for n in owners if owners[n] > _MOST_ALONE)]
    return [column for column in columns if not any(column is other for other in icons + crowd)]


def _are_symbols(values: Sequence[str]) -> bool:
    """Stars for a rating, or ticks, as against the punctuation between values."""
    return any(character >= "\u2600" and character < "\u2800" for value in values for character in value)


def _value(run: Run, slot: ColumnValues, reader: PageValues) -> str | None:
    if slot.attribute:
        element = run[0].element
        value = reader.text(
            Piece(element, slot.attribute, element.attr(slot.attribute) or ""), TagFilter.NO_TAG
        )
        return None if value is None else str(value)
    if slot.is_list:
        return collapse(" ".join(visible_text(part.node) or "" for part in run if part.tag != TEXT))
    return text_between(run[0].node, run[-1].node)


def _is_label(slot: ColumnValues, following: ColumnValues, text: str) -> bool:
    """`text` is all that the slot ever says."""
    part = slot.present[0][0]
    # Such as `<s><i>Was</i> $9</s>`: a word that opens an element, and always has a value after it.
    is_inseparable = list(map(bool, slot.runs)) == list(map(bool, following.runs))
    is_opening = text.isalpha() and part.index == 0 and not (part.classes or part.is_block or part.in_link)
    if (
        is_inseparable
        and is_opening
        and len(slot.present) > 2
        and following.present[0][0].parent is part.parent
    ):
        return True
    is_named_so = any("label" in name.lower() for name in part.classes) and part.index == 0
    return (
        text.endswith((":", "：")) or text.lower() == "by" or part.tag in ("dt", "th", "label") or is_named_so
    )


def _is_data(slot: ColumnValues, values: Sequence[str]) -> bool:
    if slot.attribute == "href" and all(
        value.lower().startswith("javascript:") or value.endswith("#") for value in values
    ):
        return False
    if len(set(values)) > 1 or len(values) == 1:
        return True
    part = slot.present[0][0]
    if slot.attribute:
        return False
    # "In stock" may be all that this page says, but the next may differ. "Read more" will not.
    is_control = part.in_link or bool(part.first_link)
    holder = part.parent if part.tag == TEXT and part.parent else part
    return not is_control and (
        len(values) < max(3, len(slot.runs)) or bool(holder.classes) or holder.tag == "td"
    )


def _pieces(slot: ColumnValues, values: Sequence[str | None]) -> list[texts.TextPiece]:
    part = slot.present[0][0]
    # A dash in a title divides nothing.
    if slot.attribute or slot.is_list or part.tag in HEADINGS or part.is_link:
        return [texts.TextPiece(None)]
    pieces = texts.pieces([value for value in values if value])
    return pieces if all(is_writable(piece.regex or "") for piece in pieces) else [texts.TextPiece(None)]
