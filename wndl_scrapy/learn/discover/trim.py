"""Leaving out what is marked up like a list's records but is none: heading rows, pagers and advertisements."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from wndl_scrapy.heuristics.column_words import stands_for_no_number
from wndl_scrapy.heuristics.pagination.words import PAGER_TEXT, says_next
from wndl_scrapy.learn.discover import weights
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.record_similarity import sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.web.text import visible_text

_ORDINAL = re.compile(r"\W?([0-9]{1,6})(?:[.):]|$)")
_FEWEST_NUMBERED = 3
_LONGEST_PAGER_LINK = 24
_SPANNING_CELL = "td[colspan]:only-child"


def trimmed(spans: list[SiblingSpan], outline: Outline) -> list[SiblingSpan]:
    in_body = list(filter(_is_in_body, spans))
    if len(in_body) > 1:
        spans = in_body
    spans = _without_pagers(_numbered_only(spans), outline)
    if len(spans) > 2 and _is_heading_row(spans[0].first, sampled(spans[1:]), outline):
        return spans[1:]
    return spans


def _is_in_body(span: SiblingSpan) -> bool:
    parent = span.first.parent
    return parent is not None and parent.tag not in ("thead", "tfoot")


def _numbered_only(spans: list[SiblingSpan]) -> list[SiblingSpan]:
    """Where the records count 1, 2, 3, what comes before or after the count is not a record."""
    # Each numbered record's index and number.
    numbered = []
    for index, span in enumerate(spans):
        text = span.first.first_text
        if text and (ordinal := _ORDINAL.match(text.text)):
            numbered.append((index, int(ordinal[1])))
    counts_up = all(later == (index + 1, number + 1) for (index, number), later in pairwise(numbered))
    if counts_up and len(numbered) >= max(_FEWEST_NUMBERED, len(spans) - weights.END_ROWS, len(spans) / 2):
        return spans[numbered[0][0] : numbered[-1][0] + 1]
    return spans


def _without_pagers(spans: list[SiblingSpan], outline: Outline) -> list[SiblingSpan]:
    """A pager shows by its markup anywhere in a table, and by its links alone at either end of a list."""
    typical = spans[len(spans) // 2]
    # Records may have such links too, as the threads of a forum do.
    ends = (spans[0], spans[-1]) if len(spans) > 2 and not _has_pager_links(typical, outline) else ()
    pagers = {span for span in ends if _has_pager_links(span, outline)}
    rows = {span for span in spans if _is_pager_row(span.first, typical.first)}
    if 2 * len(rows) < len(spans):
        pagers |= rows
    return [span for span in spans if span not in pagers]


def _has_pager_links(span: SiblingSpan, outline: Outline) -> bool:
    """Whether its links are all short, and either mostly numbers or with a "next" among them."""
    links = [outline.text_of(part) for part in outline.parts[slice(*span.bounds)] if part.is_link]
    if any(len(text) > _LONGEST_PAGER_LINK for text in links):
        return False
    return any(map(says_next, links)) or sum(map(str.isdigit, links)) > max(2, len(links) / 2)


def _is_pager_row(row: Part, typical: Part) -> bool:
    """A grid's pager is often a cell across its table, and may be a table inside that cell."""
    if row.tag != "tr":
        return False
    cell = row.element.select_one(_SPANNING_CELL) or row.element.closest(_SPANNING_CELL)
    if cell is None or cell in typical.node.ancestors or cell.select_one("a") is None:
        return False
    return PAGER_TEXT.fullmatch(visible_text(cell) or "") is not None


def _is_heading_row(row: Part, records: Sequence[SiblingSpan], outline: Outline) -> bool:
    """Whether it has only `th` cells, unlike the records, or has words above their columns of numbers."""
    if row.tag != "tr":
        return False
    if _has_only_th(row):
        return not _has_only_th(records[0].first)
    if any(map(str.isdigit, outline.text_of(row))):
        return False
    words = []
    for cell in row.children:
        if cell.first_text and _is_numeric_column(cell.index, records, outline):
            words.append(outline.text_of(cell))
    return bool(words) and not any(map(stands_for_no_number, words))


def _has_only_th(row: Part) -> bool:
    return all(cell.tag == "th" for cell in row.children)


def _is_numeric_column(index: int, records: Sequence[SiblingSpan], outline: Outline) -> bool:
    for record in records:
        cells = record.first.children
        text = outline.text_of(cells[index]) if index < len(cells) else ""
        if sum(map(str.isdigit, text)) <= sum(map(str.isalpha, text)):
            return False
    return True
