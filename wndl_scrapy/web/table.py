"""A table as the grid that a reader sees, in which a cell may span rows and columns."""

from __future__ import annotations

import re
from collections import defaultdict

from turbohtml import Element

from wndl_scrapy.web.text import visible_text

_LEADING_NUMBER = re.compile(r"\s*\+?(\d{1,9})")
_WIDEST_SPAN = 1000


class Grid:
    def __init__(self, table: Element) -> None:
        self._rows: dict[Element, dict[int, Element]] = {}
        # For each column, the headings above it.
        self._headings: dict[int, list[str]] = defaultdict(list)
        is_in_header = True
        for section in _children(table, "thead", "tbody", "tfoot"):
            # For each column, a cell from above and the rows that it has left. No span leaves its section.
            hanging: dict[int, tuple[Element, float]] = {}
            for row in _children(section, "tr"):
                own = _children(row, "td", "th")
                cells = _place(own, hanging)
                is_in_header = section.tag == "thead" or (is_in_header and all(c.tag == "th" for c in own))
                if is_in_header:
                    self._add_headings(cells)
                else:
                    self._rows[row] = cells
        first_row = next(iter(self._rows), None)
        # With no header markup, the first row names the columns, but only for a field that asks by name.
        self._informal_header = None if self._headings else first_row
        if self._informal_header:
            self._add_headings(self._rows[self._informal_header])
        self._columns: dict[str, int] = {}
        for column, texts in sorted(self._headings.items(), reverse=True):
            self._columns |= dict.fromkeys([*texts, " ".join(texts)], column)

    def cell(self, row: Element, column: int | str) -> Element | None:
        """`column` counts from 1, or is a heading in any letter case. A header row has no cells."""
        if isinstance(column, int):
            return self._rows.get(row, {}).get(column - 1)
        if row == self._informal_header:
            return None
        return self._rows.get(row, {}).get(self._columns.get(column.casefold(), -1))

    def _add_headings(self, cells: dict[int, Element]) -> None:
        for column, cell in cells.items():
            text = (visible_text(cell) or "").casefold()
            if text and text not in self._headings[column]:
                self._headings[column].append(text)


def _children(parent: Element, *tags: str) -> list[Element]:
    return [child for child in parent.children if isinstance(child, Element) and child.tag in tags]


def _span(cell: Element, attribute: str) -> int:
    number = _LEADING_NUMBER.match(cell.attr(attribute) or "")
    return int(number[1]) if number else 1


def _place(own: list[Element], hanging: dict[int, tuple[Element, float]]) -> dict[int, Element]:
    """One row's cells by column. `hanging` is brought up to date for the next row."""
    column = 0
    for cell in own:
        while column in hanging:
            column += 1
        for _ in range(min(max(1, _span(cell, "colspan")), _WIDEST_SPAN)):
            hanging[column] = cell, _span(cell, "rowspan") or float("inf")
            column += 1
    cells = {column: cell for column, (cell, _) in hanging.items()}
    for column, (cell, rows) in list(hanging.items()):
        if rows > 1:
            hanging[column] = cell, rows - 1
        else:
            del hanging[column]
    return cells
