"""Finding the header and the rows in a table that a person has laid out, in CSV or in a workbook."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeAlias

from wndl_scrapy.errors import InputError
from wndl_scrapy.web.spreadsheet import NO_SAVED_VALUE, NO_SAVED_VALUE_REMEDY, looks_like_formula

# Where a row is, and its names and values.
Entry: TypeAlias = tuple[str, list[tuple[str, object]]]
# Where a row is, and its cells.
Line: TypeAlias = tuple[str, list[str]]

_MOST_TITLE_ROWS = 10
# It comes along when a table is copied from a chat or a README.
_CODE_FENCE = "```"
_NOTES = re.compile(
    r"$|#|(?:\w+ )?(?:notes?|comments?|remarks?|memo|notiz(?:en)?|bemerkung(?:en)?|kommentare?|remarques?"
    r"|commentaires?|notas?|comentarios?|備註|备注|備考)$",
    re.IGNORECASE,
)
# As Excel saves an ISBN or a bar code that it took for a number.
_ROUNDED = re.compile(r"[1-9][.,][0-9]{1,5}E\+[12][0-9]")
_FORMULA_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"})
# The formula that makes Excel keep a number's leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


class HeadedTable:
    """Its header is the row near the top that names the most inputs. Rows above that are a title."""

    def __init__(self, lines: Iterable[Line], is_input: Callable[[str], bool]) -> None:
        cleaned = ((where, [_cell_value(cell) for cell in cells]) for where, cells in lines)
        self._rest = (line for line in cleaned if any(line[1]) and line[1] != [_CODE_FENCE])
        self._is_input = is_input
        self._top = list(islice(self._rest, _MOST_TITLE_ROWS + 1))
        counts = [self._known(cells) for _, cells in self._top]
        self.known_headings = max(counts, default=0)
        self._top = self._top[counts.index(self.known_headings) :] if counts else [("", [])]
        self.header = self._top[0][1]

    def _known(self, cells: list[str]) -> int:
        return sum(self._is_input(cell) for cell in cells if cell)

    def entries(self, separator: str | None) -> Iterator[Entry]:
        """`separator` is a CSV's, where a cell beyond the header may be half of a value. Raises InputError."""
        self._check_header()
        header = self.header
        columns = [n for n, name in enumerate(header) if not _NOTES.match(name) or self._is_input(name)]
        for where, cells in chain(self._top[1:], self._rest):
            if separator:
                _check_no_stray(where, cells[len(header) :], separator)
            cells += [""] * (len(header) - len(cells))
            is_header_again = len(columns) > 1 and cells == header
            if any(map(cells.__getitem__, columns)) and not is_header_again:
                yield where, [(header[n], self._checked(where, header[n], cells[n])) for n in columns]

    def _check_header(self) -> None:
        """A title such as "Sorted by, Author" names an input too."""
        if not self.known_headings or all(self._is_input(name) for name in self.header if name):
            return
        for where, cells in self._top[1:]:
            if self._known(cells) == self.known_headings and cells != self.header:
                raise InputError(
                    f"{where}: this row or {self._top[0][0]} may be the header; remove the other"
                )

    def _checked(self, where: str, name: str, cell: str) -> str | None:
        if (damage := _damage(cell)) and self._is_input(name):
            raise InputError(f"{where}: {damage}")
        return cell or None


def _damage(cell: str) -> str | None:
    """What a spreadsheet has left in place of a value, with the remedy."""
    if cell == NO_SAVED_VALUE:
        return f"a formula has no saved value; {NO_SAVED_VALUE_REMEDY}"
    if cell in _FORMULA_ERRORS:
        return f"`{cell}` is the error of a spreadsheet's formula; mend the formula, or clear the cell"
    if _ROUNDED.fullmatch(cell):
        remedy = "format its column as text and enter it again, or give the .xlsx file"
        return f"`{cell}` is a long number that a spreadsheet has rounded; {remedy}"
    return None


def _check_no_stray(where: str, beyond_header: list[str], separator: str) -> None:
    if stray := next(filter(None, beyond_header), None):
        remedy = f"add a heading, or put a value that holds {separator!r} in double quotes"
        raise InputError(f"{where}: `{stray}` is under no heading; {remedy}")


def _cell_value(cell: str) -> str:
    """Without what keeps a spreadsheet from running or changing it, such as the `'` of our own CSV feeds."""
    cell = cell.replace("\u00a0", " ")
    if cell.startswith("'") and looks_like_formula(cell[1:]):
        return cell[1:].strip()
    text = _TEXT_FORMULA.fullmatch(cell)
    return (text[1] if text else cell).strip()
