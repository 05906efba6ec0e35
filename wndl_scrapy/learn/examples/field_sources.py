"""The ways to read a field that are more than a path: structured data, a table's column, and prices in parts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from wndl_scrapy.errors import PageError
from wndl_scrapy.heuristics.former_prices import former_mark
from wndl_scrapy.heuristics.item_types import STANDALONE_ITEM_TYPES
from wndl_scrapy.heuristics.labels import could_be_label
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.examples import weights
from wndl_scrapy.learn.examples.field_model import FieldCandidate, FieldExample, FieldScope
from wndl_scrapy.learn.selectors.labels import Wording
from wndl_scrapy.learn.selectors.page_index import Occurrence, element_of
from wndl_scrapy.learn.selectors.paths import Path, tails
from wndl_scrapy.learn.selectors.steps import words_of
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.items import OPEN_GRAPH
from wndl_scrapy.web.table import Grid

_PSEUDO_ELEMENT = re.compile(r"(?=::(?:text|attr\([^()]*\))$)|$")
_HEADINGS = "thead :is(th, td), tr:not(:has(td)) > th"
_MOST_COLUMNS = 60
_MOST_FORMER_MARKS = 3
_MOST_FIGURES = 300


def in_structured_data(example: FieldExample, wording: Wording) -> Iterator[FieldCandidate]:
    """A site keeps what it tells search engines through a redesign. That is about the page, and not one of its rows."""
    index = example.scope.index
    for rank, place in enumerate(
        [] if example.scope.is_record else index.properties_with(example.value or "")
    ):
        is_named_alike = bool(wording.hints & words_of(" ".join(place.names)))
        risks = (
            (not is_named_alike, weights.PROPERTY_OF_ANOTHER_NAME),
            (not (is_named_alike or wording.is_confirmed), weights.UNCONFIRMED_PROPERTY),
            (not isinstance(index.properties[place], str), weights.PROPERTY_IS_A_NUMBER),
            (place.item_type not in STANDALONE_ITEM_TYPES, weights.TYPE_MAY_VARY),
            (place.item_type == OPEN_GRAPH, weights.OPEN_GRAPH_PROPERTY),
        )
        cost = weights.PROPERTY + sum(risk for applies, risk in risks if applies)
        yield FieldCandidate(place.attributes, cost + weights.PER_EARLIER_PROPERTY * rank)


def in_columns(occurrence: Occurrence, scope: FieldScope, hints: frozenset[str]) -> Iterator[FieldCandidate]:
    """`Column` finds a row's cell though the columns move, or a cell from above takes up room in the row."""
    row, cell = scope.context, element_of(occurrence.node).closest("td, th")
    table = cell.closest("table") if cell else None
    if not (
        isinstance(row, Element) and row.tag == "tr" and cell and table and row.closest("table") == table
    ):
        return
    for column, cost in _column_names(cell, row, table, scope):
        for inner, inner_cost in _within_cell(occurrence, cell, hints):
            yield FieldCandidate(
                (("Column", column), *inner), cost + inner_cost + scope.index.doubt(occurrence)
            )


def _column_names(
    cell: Element, row: Element, table: Element, scope: FieldScope
) -> Iterator[tuple[str, float]]:
    """Trying them shows which heading is the cell's."""
    for heading in table.select(_HEADINGS)[:_MOST_COLUMNS]:
        name = scope.text(heading) or ""
        # A heading with a figure in it, such as a year, is another on the next page.
        if could_be_label(name) and is_writable(name) and not any(map(str.isdecimal, name)):
            yield name, weights.COLUMN_BY_HEADING
    grid = scope.index.page.grid(table)
    for number in range(1, _MOST_COLUMNS + 1) if table.select_one("[rowspan]") else ():
        if _is_cell_at(grid, row, number, cell):
            yield str(number), weights.COLUMN_BY_NUMBER


def _is_cell_at(grid: Grid, row: Element, number: int, cell: Element) -> bool:
    try:
        return grid.cell(row, number) == cell
    except PageError:
        return False


def _within_cell(
    occurrence: Occurrence, cell: Element, hints: frozenset[str]
) -> Iterator[tuple[Attributes, float]]:
    element = element_of(occurrence.node)
    if not occurrence.attribute:
        yield (), 0.0
    for path in tails(element, cell, hints) if element != cell else []:
        whole = path.to_attribute(occurrence.attribute) if occurrence.attribute else path
        yield whole.query(in_record=True).attributes, path.cost


def with_cents(path: Path, decimal_point: str, in_record: bool) -> Iterator[FieldCandidate]:
    """Puts the point into `$19<sup>99</sup>`. A price that has no cents stays as it is."""
    texts = f"({path.xpath_query(in_record).source})[1]//text()"
    figures = rf"string-join({texts}[matches(., '\d')], '{decimal_point}')"
    yield FieldCandidate((("XPath", figures),), path.cost)
    # The currency stands between the two parts, or in an element of its own.
    joined = rf"replace(string-join({texts}, '|'), '(\d)\D*\|\s*(\d\d)\b', '$1{decimal_point}$2')"
    yield FieldCandidate((("XPath", f"translate({joined}, '|', '')"),), path.cost + weights.CURRENCY_APART)


def former_price_exclusion(scopes: Sequence[FieldScope]) -> str:
    """The CSS condition that leaves out what these records mark as former prices. Empty if they mark none."""
    marks: Counter[str] = Counter()
    for scope in scopes:
        extent = scope.index.extents[scope.context]
        texts = scope.index.texts_after(extent.start, scope.index.texts_between(extent.start, extent.end))
        figures = [text for text in texts if any(map(str.isdecimal, text.data))]
        marks.update(filter(None, map(former_mark, figures[:_MOST_FIGURES])))
    listed = ", ".join(f"{mark}, {mark} *" for mark, _ in marks.most_common(_MOST_FORMER_MARKS))
    return f":not({listed})" if listed else ""


def excluding(candidate: FieldCandidate, condition: str) -> Iterator[FieldCandidate]:
    """The candidate with one more CSS condition, if it ends in CSS."""
    *qualifiers, (language, source) = candidate.attributes
    if language == "CSS":
        narrowed = _PSEUDO_ELEMENT.sub(lambda _: condition, source, count=1)
        cost = candidate.cost + weights.NOT_A_FORMER_PRICE
        yield FieldCandidate((*qualifiers, ("CSS", narrowed)), cost, candidate.is_positional)
