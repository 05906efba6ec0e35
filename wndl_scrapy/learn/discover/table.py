"""From a list of records to the fields of a rule that reads it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.language.write import FieldSpec, Query, is_writable
from wndl_scrapy.learn.discover import texts
from wndl_scrapy.learn.discover.columns import aligned_columns
from wndl_scrapy.learn.discover.data_columns import DataColumn, data_columns, text_between
from wndl_scrapy.learn.discover.field_selector import FieldChooser
from wndl_scrapy.learn.discover.names import UnnamedColumn, column_names
from wndl_scrapy.learn.discover.outline import HEADINGS, Outline, Part
from wndl_scrapy.learn.discover.record_selector import are_whole_records
from wndl_scrapy.learn.discover.segment import SiblingSpan

MOST_COLUMNS = 60
# An even sample of the records is aligned, and unusual ones are added to it up to the second number.
_EVEN_SAMPLE = 20
_LARGEST_SAMPLE = 60


class _UnnamedField(NamedTuple):
    column: UnnamedColumn
    query: Query
    regex: str | None

    def named(self, name: str) -> FieldSpec:
        return FieldSpec.of(name, self.query, self.regex, is_many=self.column.aligned.is_list)


def fields_of(spans: Sequence[SiblingSpan], anchors: Sequence[Part], outline: Outline) -> list[FieldSpec]:
    """`anchors` are the elements that the rule selects for the records. Each field's selector starts there."""
    sample = _varied_sample(spans, outline)
    records = [spans[index] for index in sample]
    anchors = [anchors[index] for index in sample]
    unnamed, loses_text = _unnamed_fields(records, anchors, outline)
    names = column_names([field.column for field in unnamed], outline, spans[0].first)
    fields = [field.named(name) for field, name in zip(unnamed, names, strict=True)]
    if (loses_text or not fields) and are_whole_records(anchors, records):
        fields.append(FieldSpec.of("all_text" if fields else "text", Query("XPath", ".")))
    return fields


def _varied_sample(spans: Sequence[SiblingSpan], outline: Outline) -> list[int]:
    """The indexes of the records to align: some from all over, and any with a part or a size that those lack."""
    chosen: set[int] = set()
    signatures: set[int] = set()
    sizes = set()

    def choose(index: int) -> None:
        chosen.add(index)
        signatures.update(outline.signatures[slice(*spans[index].bounds)])
        sizes.add(spans[index].size)

    for index in (*spread(range(len(spans)), _EVEN_SAMPLE), len(spans) - 1):
        choose(index)
    for index, span in enumerate(spans):
        if len(chosen) >= _LARGEST_SAMPLE:
            break
        if span.size not in sizes or not signatures.issuperset(outline.signatures[slice(*span.bounds)]):
            choose(index)
    return sorted(chosen)


def _unnamed_fields(
    records: Sequence[SiblingSpan], anchors: Sequence[Part], outline: Outline
) -> tuple[list[_UnnamedField], bool]:
    """The fields, and whether they leave some of the records' text unread."""
    whole_texts = [text_between(span.first.node, span.last.node) or "" for span in records]
    chooser = FieldChooser(anchors, whole_texts, outline)
    columns = aligned_columns([span.parts for span in records], outline)
    fields: list[_UnnamedField] = []
    loses_text = False
    for column in data_columns(columns, outline):
        selector = chooser.choose(column.aligned, column.values) if len(fields) < MOST_COLUMNS else None
        if selector:
            fields += _fields_in(column, selector.query, records)
        if not column.aligned.attribute and not (selector and selector.is_exact):
            loses_text = True
    return fields, loses_text


def _fields_in(column: DataColumn, query: Query, records: Sequence[SiblingSpan]) -> Iterator[_UnnamedField]:
    """One field for each piece of the column's text. The column's label goes to the first."""
    record = next(span.first for span, run in zip(records, column.aligned.runs, strict=True) if run)
    label = column.label
    for piece in _pieces(column):
        values = [texts.cut(value, piece.regex) for value in column.values]
        if any(values):
            yield _UnnamedField(
                UnnamedColumn(column.aligned, values, piece.label or label, record), query, piece.regex
            )
            label = ""


def _pieces(column: DataColumn) -> list[texts.TextPiece]:
    whole = [texts.TextPiece(None)]
    part = column.aligned.first_part
    # A dash in a title divides nothing.
    if not column.aligned.is_plain_text or part.tag in HEADINGS or part.is_link:
        return whole
    pieces = texts.pieces(list(filter(None, column.values)))
    return pieces if all(is_writable(piece.regex or "") for piece in pieces) else whole
