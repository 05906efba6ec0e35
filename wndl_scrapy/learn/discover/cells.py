"""Records that are a table's rows, whose values are best found by `Column`."""

from __future__ import annotations

from collections.abc import Sequence

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.labels import cells_of, is_marked_as_heading
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.discover.columns import AlignedColumn, split_elements
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.table import Grid
from wndl_scrapy.web.text import visible_text

_WIDEST_TABLE = 60
_SPANNING = ":scope > :is(td, th):is([rowspan]:not([rowspan='1']), [colspan]:not([colspan='1']))"
_HEADER_ROWS = 3


class RowRecords:
    """It has no rows unless every record is one row of a table."""

    def __init__(self, records: Sequence[SiblingSpan], outline: Outline) -> None:
        self._outline = outline
        rows = [span.first.element for span in records if span.is_one_part and span.first.tag == "tr"]
        tables = list(filter(None, (row.closest("table") for row in rows)))
        self._rows: list[tuple[Element, Grid]] = []
        self._headings: list[str] = []
        if len(tables) == len(records) and not outline.page.is_xml:
            self._rows = [(row, outline.page.grid(table)) for row, table in zip(rows, tables, strict=True)]
            self._headings = _headings(tables[0])

    def spanned_columns(self) -> list[AlignedColumn]:
        """The columns as a reader sees them, if cells that span would shift the others. Otherwise there are none."""
        if not self._headings or not any(row.select_one(_SPANNING) for row, _ in self._rows):
            return []
        parts: dict[object, Part] = {part.node: part for part in self._outline.parts}
        columns = []
        for number in range(1, _WIDEST_TABLE):
            cells = list(map(parts.get, self._cells(number)))
            if any(cells):
                columns += self._columns_of(cells, self._heading_of(number) or "")
        return columns

    def _columns_of(self, cells: Sequence[Part | None], heading: str) -> list[AlignedColumn]:
        """The cells' text, and the addresses in them."""
        whole = AlignedColumn([(cell,) if cell else None for cell in cells], heading=heading)
        return [whole, *(each for each in split_elements(whole, self._outline, 0) if each.is_address)]

    def selector(self, values: Sequence[str | None]) -> Attributes | None:
        """The `Column` whose cells are just these values, by its heading if it has one."""
        wanted = list(map(squash, values))
        for number in range(1, _WIDEST_TABLE if self._headings else 0):
            texts = (squash(visible_text(cell) if cell else None) for cell in self._cells(number))
            if all(text == value for text, value in zip(texts, wanted, strict=True)):
                return (("Column", self._heading_of(number) or str(number)),)
        return None

    def _cells(self, column: int | str) -> list[Element | None]:
        return [grid.cell(row, column) for row, grid in self._rows]

    def _heading_of(self, number: int) -> str | None:
        """A heading that is a number would be read as a position."""
        for heading in self._headings:
            try:
                if not heading.isdecimal() and self._cells(heading) == self._cells(number):
                    return heading
            except PageError:
                continue
        return None


def _headings(table: Element) -> list[str]:
    """The texts of the cells that are marked as headings, in the table's first rows."""
    texts: list[str | None] = []
    for row in table.select("tr")[:_HEADER_ROWS]:
        marked = list(filter(is_marked_as_heading, cells_of(row)))
        if len(marked) > 1 and row.closest("table") == table:
            texts += map(visible_text, marked)
    return [text for text in texts if text and is_writable(text)]
