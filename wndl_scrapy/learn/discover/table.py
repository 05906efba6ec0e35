"""From a list of records to the fields of a rule that reads it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.heuristics.sampling import spread
from wndl_scrapy.language.write import Attributes, FieldSpec, Query, is_writable
from wndl_scrapy.learn.discover import texts, weights
from wndl_scrapy.learn.discover.cells import RowRecords
from wndl_scrapy.learn.discover.cents import with_a_point
from wndl_scrapy.learn.discover.clutter import OfferedColumn, worth_keeping
from wndl_scrapy.learn.discover.columns import aligned_columns
from wndl_scrapy.learn.discover.data_columns import DataColumn, data_columns, text_between
from wndl_scrapy.learn.discover.field_selector import FieldChooser, FieldSelector
from wndl_scrapy.learn.discover.given_names import ColumnNamer, UnnamedColumn
from wndl_scrapy.learn.discover.names import made_distinct, with_roles
from wndl_scrapy.learn.discover.outline import HEADINGS, Outline, Part
from wndl_scrapy.learn.discover.record_selector import are_whole_records
from wndl_scrapy.learn.discover.segment import SiblingSpan

MOST_COLUMNS = 60
# An even sample of the records is aligned, and unusual ones are added to it up to the second number.
_EVEN_SAMPLE = 20
_LARGEST_SAMPLE = 60
# A column's fill is counted in this many records.
_RECORDS_COUNTED = 120


class _UnnamedField(NamedTuple):
    column: UnnamedColumn
    attributes: Attributes
    # The share of the records that have a value.
    fill: float


def fields_of(spans: Sequence[SiblingSpan], anchors: Sequence[Part], outline: Outline) -> list[FieldSpec]:
    """`anchors` are the elements that the rule selects for the records. Each field's selector starts there."""
    finder = _FieldFinder(spans, anchors, outline)
    fields = _named(finder.fields(), ColumnNamer(outline, spans[0].first))
    has_room = len(fields) < weights.USUAL_MOST_COLUMNS
    if ((finder.loses_text and has_room) or not fields) and are_whole_records(anchors, spans):
        fields.append(FieldSpec.of("all_text" if fields else "text", Query("XPath", ".")))
    return fields


def _named(unnamed: Sequence[_UnnamedField], namer: ColumnNamer) -> list[FieldSpec]:
    """Those of the fields that are worth keeping."""
    columns = [field.column for field in unnamed]
    given = with_roles(columns, list(map(namer.name, columns)))
    offered = [
        OfferedColumn(field.column, name, field.fill) for field, name in zip(unnamed, given, strict=True)
    ]
    kept = worth_keeping(offered)
    names = made_distinct([columns[index] for index in kept], [given[index] for index in kept])
    return [FieldSpec(name, unnamed[index].attributes) for index, name in zip(kept, names, strict=True)]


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


class _FieldFinder:
    def __init__(self, spans: Sequence[SiblingSpan], anchors: Sequence[Part], outline: Outline) -> None:
        sample = _varied_sample(spans, outline)
        self._outline = outline
        self._records = [spans[index] for index in sample]
        self._counted = spread(anchors, _RECORDS_COUNTED)
        whole_texts = [text_between(span.first.node, span.last.node) or "" for span in self._records]
        self._chooser = FieldChooser([anchors[index] for index in sample], whole_texts, outline)
        self._rows = RowRecords(self._records, outline)
        # Whether the fields leave a text unread that many records have.
        self.loses_text = False

    def fields(self) -> list[_UnnamedField]:
        outline = self._outline
        aligned = self._rows.spanned_columns() or aligned_columns(
            [span.parts for span in self._records], outline
        )
        fields: list[_UnnamedField] = []
        for column in _fullest(data_columns(aligned, outline)):
            fields += self._fields_in(column)
        return fields[:MOST_COLUMNS]

    def _fields_in(self, column: DataColumn) -> Iterator[_UnnamedField]:
        aligned, fill = column.aligned, sum(map(bool, column.values)) / len(column.values)
        selector = self._chooser.choose(aligned, column.values)
        if in_a_cell := self._by_cell(column, selector):
            yield from self._pieces_of(column, in_a_cell, fill)
            return
        if not aligned.attribute and fill > weights.LEAST_FILL_OF_LOST_TEXT:
            self.loses_text |= selector is None or not selector.is_exact
        if selector:
            fill = self._chooser.fill(selector, aligned, self._counted)
            yield from self._pieces_of(column, self._attributes(selector, column), fill)

    def _by_cell(self, column: DataColumn, selector: FieldSelector | None) -> Attributes | None:
        """A `Column` is better than any selector that counts cells."""
        has_a_name = selector is not None and not selector.may_shift and not column.aligned.heading
        return None if has_a_name or not column.aligned.is_plain_text else self._rows.selector(column.values)

    def _attributes(self, selector: FieldSelector, column: DataColumn) -> Attributes:
        if column.aligned.is_list:
            return (*selector.query.attributes, ("Many", "true"))
        elements = [run[0] for run in column.aligned.present if len(run) == 1]
        is_price = column.aligned.is_plain_text and selector.xpath
        joined = with_a_point(selector.xpath, elements, self._outline) if is_price else None
        return joined or selector.query.attributes

    def _pieces_of(self, column: DataColumn, attributes: Attributes, fill: float) -> Iterator[_UnnamedField]:
        """One field for each piece of the column's text. The column's label goes to the first."""
        runs = column.aligned.runs
        record = next(span.first for span, run in zip(self._records, runs, strict=True) if run)
        label = column.label
        for piece in [texts.TextPiece(None)] if "As" in dict(attributes) else _pieces(column):
            values = [texts.cut(value, piece.regex) for value in column.values]
            if any(values):
                unnamed = UnnamedColumn(column.aligned, values, piece.label or label, record, column.caption)
                yield _UnnamedField(
                    unnamed, (*attributes, ("Regex", piece.regex)) if piece.regex else attributes, fill
                )
                label = ""


def _fullest(columns: Sequence[DataColumn]) -> list[DataColumn]:
    """As many as are worth a search for selectors, in page order."""
    by_fill = sorted(range(len(columns)), key=lambda index: -sum(map(bool, columns[index].values)))
    return [columns[index] for index in sorted(by_fill[:MOST_COLUMNS])]


def _pieces(column: DataColumn) -> list[texts.TextPiece]:
    whole = [texts.TextPiece(None)]
    part = column.aligned.first_part
    # A dash in a title divides nothing.
    if (
        not column.aligned.is_plain_text
        or part.is_link
        or any(each.tag in HEADINGS for each in part.lineage())
    ):
        return whole
    pieces = texts.pieces(list(filter(None, column.values)))
    return pieces if all(is_writable(piece.regex or "") for piece in pieces) else whole
