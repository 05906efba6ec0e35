"""A table as the grid that a reader sees, in which a cell may span rows and columns."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from wndl_scrapy.errors import PageError
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import visible_text
from wndl_scrapy.web.visibility import may_be_hidden, takes_no_room

_LEADING_NUMBER = re.compile(r"\s*\+?(\d{1,9})")
_WIDEST_SPAN = 1000
# The mark of the column that a table is sorted by, or of a footnote.
_HEADING_MARK = re.compile(r" ?(?:[▲▼△▽▴▾↑↓⇅↕*†:]|\[\w{1,2}])$")

_SIGN = re.compile(r"[()%]+|[A-Z]{0,2}\$\(?|USD|EUR|GBP|CHF|JPY|CNY|RMB")

# The columns under each heading.
_Columns: TypeAlias = dict[str, list[int]]


class Grid:
    def __init__(self, table: Element, *, with_hidden_cells: bool = False) -> None:
        self._table = table
        self._omitted = set() if with_hidden_cells else _hidden_cells(table)
        rows = [row for row in _rows(table, self._omitted) if row.cells]
        start, end = _header_span(rows)
        header = rows[start:end] or _first_full_row(rows)
        # With no header markup, the first row names the columns, but only for a field that asks by name.
        self._informal_header = set() if end else {row.element for row in header}
        self._width = max((len(row.cells) for row in rows), default=0)
        self._rows: dict[Element, tuple[dict[int, Element], _Columns]] = {}
        self._named_columns = {n for numbers in _columns(header).values() for n in numbers}
        self._add_body(rows[end:], header)

    def _add_body(self, rows: list[_Row], header: list[_Row]) -> None:
        columns = _columns(header)
        for row in rows:
            repeats_header = not self._informal_header and row.is_headings and row.repeats(columns)
            if not repeats_header:
                self._rows[row.element] = row.cells, columns
            elif len(header) == 1:
                # A long table repeats its headings, and may change their order.
                columns = columns | _columns([row])

    def cell(self, row: Element, column: int | str) -> Element | None:
        """`column` counts from 1, or is a heading in any letter case. A header row has no cells."""
        cells, columns = self._rows.get(row, ({}, {}))
        # A number beyond the last column is a heading, such as a year.
        if isinstance(column, int) and column <= self._width:
            return cells.get(column - 1)
        if self._omitted and not self._has_heading(row, column):
            return self._with_hidden_cells.cell(row, column) if isinstance(column, str) else None
        if row in self._informal_header:
            return None
        return self._cell_under(column, columns.get(str(column).casefold(), []), cells)

    def _cell_under(
        self, heading: int | str, numbers: list[int], cells: dict[int, Element]
    ) -> Element | None:
        under = [cells[n] for n in numbers if n in cells]
        if under and (after := numbers[-1] + 1) in cells and after not in self._named_columns:
            under += _sign_or_its_number(under, cells[after])
        return _cell_with_the_value(under, heading) if len(under) > 1 else next(iter(under), None)

    def _has_heading(self, row: Element, column: int | str) -> bool:
        return str(column).casefold() in self._rows.get(row, ({}, {}))[1]

    @cached_property
    def _with_hidden_cells(self) -> Grid:
        return Grid(self._table, with_hidden_cells=True)


def _cell_with_the_value(cells: list[Element], heading: int | str) -> Element:
    """Accounts give a currency sign, or the bracket that closes a loss, a cell of its own."""
    texts = {cell: text for cell in cells if (text := visible_text(cell))}
    values = {text: cell for cell, text in reversed(texts.items()) if not _is_sign(text)}
    if len(values) > 1:
        remedy = "add the heading below it, or give the column's number"
        raise PageError(f'the heading "{heading}" stands over {len(cells)} columns; {remedy}')
    if len(set(texts.values())) < 2:
        return next(iter(texts), cells[0])
    return Element("td", children=[Text("".join(texts.values()))])


def _sign_or_its_number(under: list[Element], after: Element) -> list[Element]:
    """A cell under no heading belongs to the column before it, if one of the two is only a sign."""
    before, text = "".join(visible_text(cell) or "" for cell in under), visible_text(after) or ""
    belongs = (_is_sign(before) and any(map(str.isdecimal, text))) or (_is_sign(text) and text[0] in ")%")
    return [after] if belongs else []


def _is_sign(text: str) -> bool:
    return bool(_SIGN.fullmatch(text)) or {*map(unicodedata.category, text)} == {"Sc"}


class _Row(NamedTuple):
    element: Element
    # The cells written in this row, without those that span into it from above.
    own: list[Element]
    cells: dict[int, Element]
    is_in_thead: bool

    @property
    def is_headings(self) -> bool:
        """The corner above the rows' own headings is often a blank `td`."""
        if self.is_in_thead or not self.own:
            return True
        has_corner = len(self.own) > 1 and not self.own[0].text.strip()
        cells = self.own[1:] if has_corner else self.own
        return all(cell.tag == "th" for cell in cells)

    def continues(self, above: _Row) -> bool:
        """Whether it is one more row of headings, and not a first record that is set in bold."""
        is_stacked = (
            len(above.own) < len(above.cells) or len(self.own) < len(self.cells) or len(above.own) < 2
        )
        return self.is_in_thead or is_stacked or not any(map(str.isdecimal, self.element.text))

    def repeats(self, columns: _Columns) -> bool:
        return 2 * sum(_heading(cell) in columns for cell in self.own) > len(self.own)


def _header_span(rows: list[_Row]) -> tuple[int, int]:
    """The slice of the rows that are marked up as the header. It is (0, 0) if there are none."""
    start = _title_length(rows)
    if not rows or not rows[start].is_headings:
        return 0, 0
    end = start + 1
    while end < len(rows) and rows[end].is_headings and rows[end].continues(rows[end - 1]):
        end += 1
    return start, end


def _title_length(rows: list[_Row]) -> int:
    """Rows of one plain cell above the headings are the table's title."""
    if not rows or rows[0].is_headings:
        return 0
    return next((n for n, row in enumerate(rows) if len(row.own) != 1), 0)


def _first_full_row(rows: list[_Row]) -> list[_Row]:
    return [row for row in rows if len(row.own) > 1][:1] or rows[:1]


def _hidden_cells(table: Element) -> set[Element]:
    """The cells that the others close up over. A row that is hidden as a whole keeps its own."""
    rows: dict[Node | None, list[Element]] = defaultdict(list)
    for cell in may_be_hidden(table, ":scope > * > tr > :is(td, th)"):
        if takes_no_room(cell):
            rows[cell.parent].append(cell)
    return {
        cell
        for row, cells in rows.items()
        if row and len(cells) < len(_children(row, "td", "th"))
        for cell in cells
    }


def _rows(table: Element, omitted: set[Element]) -> Iterator[_Row]:
    width = 0
    for section in _children(table, "thead", "tbody", "tfoot"):
        # For each column, a cell from above and the rows that it has left. No span leaves its section.
        spanning: dict[int, tuple[Element, float]] = {}
        for row in _children(section, "tr"):
            own = _children(row, "td", "th")
            # A hidden cell that the row needs to be as wide as the first is a withheld value, not an extra.
            if omitted and _width(own, spanning) != width:
                own = [cell for cell in own if cell not in omitted]
            cells = _place(own, spanning)
            width = width or (len(cells) if len(own) > 1 else 0)
            yield _Row(row, own, cells, section.tag == "thead")


def _width(own: list[Element], spanning: dict[int, tuple[Element, float]]) -> int:
    return len(_place(own, dict(spanning)))


def _heading(cell: Element) -> str:
    return (visible_text(cell) or "").casefold()


def _columns(header: list[_Row]) -> _Columns:
    """A column is named by each heading above it, and by those headings joined from any of them downwards."""
    stacks: dict[int, dict[str, None]] = defaultdict(dict)
    for row in header:
        for column, cell in row.cells.items():
            if text := _heading(cell):
                stacks[column][text] = None
    exact: _Columns = defaultdict(list)
    bare: _Columns = defaultdict(list)
    for column, texts in sorted(stacks.items()):
        for name in _names(list(texts)):
            exact[name].append(column)
        for name in _names([_HEADING_MARK.sub("", text) for text in texts]):
            bare[name].append(column)
    return {**bare, **exact}


def _names(headings: list[str]) -> set[str]:
    joined = {" ".join(headings[n:]) for n in range(len(headings))}
    return joined.union(headings)


def _children(parent: Node, *tags: str) -> list[Element]:
    return [child for child in parent.children if isinstance(child, Element) and child.tag in tags]


def _span(cell: Element, attribute: str) -> int:
    number = _LEADING_NUMBER.match(cell.attr(attribute) or "")
    return int(number[1]) if number else 1


def _place(own: list[Element], spanning: dict[int, tuple[Element, float]]) -> dict[int, Element]:
    """One row's cells by column. `spanning` is brought up to date for the next row."""
    column = 0
    for cell in own:
        while column in spanning:
            column += 1
        for _ in range(min(max(1, _span(cell, "colspan")), _WIDEST_SPAN)):
            spanning[column] = cell, _span(cell, "rowspan") or float("inf")
            column += 1
    cells = {column: cell for column, (cell, _) in spanning.items()}
    for column, (cell, rows) in list(spanning.items()):
        if rows > 1:
            spanning[column] = cell, rows - 1
        else:
            del spanning[column]
    return cells
