"""What stands at the ends of a list and is marked up like its records: headings, pagers, advertisements."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from wndl_scrapy.heuristics.pagination.links import says_next
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.discover.record_similarity import EDGE, sampled
from wndl_scrapy.learn.discover.segment import SiblingSpan
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.text import visible_text

# What a record says in place of a number.
_NO_NUMBER = frozenset({"", "n/a", "na", "none", "free", "unknown", "tba", "tbd", "sold out"})
_PAGER = re.compile(
    r"(?:\d{1,4}\b|\.\.+|[\s…|<>«»‹›\[\]]|next|prev(?:ious)?|first|last|page)++", re.IGNORECASE
)
_ORDINAL = re.compile(r"\W?([0-9]{1,6})(?:[.):]|$)")


def trimmed(spans: list[SiblingSpan], outline: Outline) -> list[SiblingSpan]:
    in_body = [
        span for span in spans if span.first.parent and span.first.parent.tag not in ("thead", "tfoot")
    ]
    spans = _numbered_only(in_body if len(in_body) > 1 else spans)
    if len(spans) > 2 and not _is_pager(spans[len(spans) // 2], outline):
        spans = spans[_is_pager(spans[0], outline) : len(spans) - _is_pager(spans[-1], outline)]
    if len(spans) > 2 and _is_heading_row(spans[0].first, sampled(spans[1:]), outline):
        return spans[1:]
    return spans


def _numbered_only(spans: list[SiblingSpan]) -> list[SiblingSpan]:
    """Where the records count 1, 2, 3, what comes before or after the count is none."""
    found = [_ORDINAL.match(span.first.first_text.text) if span.first.first_text else None for span in spans]
    numbered = [(n, int(ordinal[1])) for n, ordinal in enumerate(found) if ordinal]
    counts_up = all(m + 1 == n and a + 1 == b for (m, a), (n, b) in pairwise(numbered))
    if counts_up and len(numbered) >= max(3, len(spans) - EDGE, len(spans) / 2):
        return spans[numbered[0][0] : numbered[-1][0] + 1]
    return spans


def _is_pager(span: SiblingSpan, outline: Outline) -> bool:
    """Whether its links are mostly page numbers and the like, one of them to the next page."""
    links = [outline.text_of(part) for part in outline.parts[slice(*span.bounds)] if part.is_link]
    numbers = sum(map(str.isdigit, links))
    is_terse = all(len(text) < 25 for text in links)
    return is_terse and (any(map(says_next, links)) or numbers > max(2, len(links) / 2))


def without_pager_rows(spans: list[SiblingSpan]) -> list[SiblingSpan]:
    """A grid's pager is often a cell across its table, and may be a table inside that cell."""
    usual = spans[len(spans) // 2].first.node
    records = [span for span in spans if not _is_pager_row(span.first.node, usual)]
    return records if 2 * len(records) > len(spans) else spans


def _is_pager_row(row: Node, usual: Node) -> bool:
    if not isinstance(row, Element) or row.tag != "tr":
        return False
    cell = row.select_one("td[colspan]:only-child") or row.closest("td[colspan]:only-child")
    is_apart = cell is not None and cell not in usual.ancestors and cell.select_one("a") is not None
    return bool(cell and is_apart and _PAGER.fullmatch(visible_text(cell) or ""))


def _is_heading_row(row: Part, others: Sequence[SiblingSpan], outline: Outline) -> bool:
    if row.tag != "tr":
        return False
    if all(cell.tag == "th" for cell in row.children):
        return not all(cell.tag == "th" for cell in others[0].first.children)

    def holds_number(other: Part, index: int) -> bool:
        text = outline.text_of(other.children[index]) if index < len(other.children) else ""
        return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))

    # Words above every column of numbers.
    numeric = [cell for cell in row.children if all(holds_number(span.first, cell.index) for span in others)]
    words = [outline.text_of(cell) for cell in numeric]
    return (
        any(words)
        and not any(map(str.isdigit, outline.text_of(row)))
        and not any(text.lower().strip("-–— ") in _NO_NUMBER for text in words if text)
    )
