"""The words that a page puts before or above a value to say what it is, as "ISBN:" does."""

from __future__ import annotations

import re
from itertools import islice

from wndl_scrapy.heuristics.names import slug, stable_classes
from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.text import UNSEEN, visible_text

COLONS = (":", "：")
LONGEST_LABEL = 40
# These name the sibling that follows them.
TERM_TAGS = frozenset({"th", "dt"})

# The colon of a time or an address ends no label.
_LEADING_LABEL = re.compile(r"\W{0,3}[^\W\d_][^:：]{0,30}(?:：|(?<!\d):(?!//)|:(?![\d/]))")
_LABEL_CLASS = re.compile(r"(?:^|_)(?:label|lbl|key|k|term)$")
# A coloured badge is called a label too.
_BADGE_CLASS = re.compile(r"(?:^|_)(?:state|status|badge|pill|chip|success|warning|danger)(?:_|$)")
_LABEL_HOLDERS = "th, dt, label, [class*=label i], tr > td:first-child:nth-last-child(2)"
# A longer text with a colon in it is more often a title and its subtitle.
_LONGEST_OWN_LABEL = 20
_MOST_WORDS_WITH_OWN_LABEL = 5
# A title or an empty row may stand above a table's headings.
_ROWS_TO_SEARCH = 5


def label_of(node: Element | Text) -> str | None:
    """What the page calls a value: its own first words, the label before it, or the heading of its column.

    The label comes without its colon, and with its white space collapsed.
    """
    text = _own_label(node.text) or _label_before(node) or _heading_above(node)
    label = " ".join(text.split()).rstrip(":： ")
    return label if could_be_label(label) else None


def could_be_label(text: str) -> bool:
    """Whether a text is short enough for a label, and has a letter."""
    return len(text) <= LONGEST_LABEL and any(map(str.isalpha, text))


def leading_label(text: str) -> str:
    """The label that a text begins with, colon included: "Phone:" for "Phone: 555 0100". Empty if there is none."""
    found = _LEADING_LABEL.match(text)
    return found[0] if found else ""


def ends_with_colon(text: str) -> bool:
    return text.rstrip().endswith(COLONS)


def has_label_class(element: Element) -> bool:
    """Whether a class such as `spec-label` or `key` says that the element is a label."""
    names = list(map(slug, stable_classes(element)))
    return any(map(_LABEL_CLASS.search, names)) and not any(map(_BADGE_CLASS.search, names))


def cells_of(row: Element) -> list[Element]:
    return [child for child in row.children if isinstance(child, Element) and child.tag in ("td", "th")]


def heading_row(row: Element) -> Element | None:
    """The row that may name this row's columns: the first above it in its table with text and as many cells.

    Old pages write headings as plain cells, so it may be a row of data. `is_marked_as_heading` tells when it is not.
    """
    table = row.closest("table")
    if table is None:
        return None
    width = len(cells_of(row))
    for above in islice(table.iter_elements("tr"), _ROWS_TO_SEARCH):
        if above == row:
            break
        if len(cells_of(above)) == width and above.closest("table") == table and above.text.strip():
            return above
    return None


def column_heading(cell: Element) -> Element | None:
    """The cell of the `heading_row` that stands above a `td`."""
    row = cell.parent
    if not isinstance(row, Element) or row.tag != "tr":
        return None
    above = heading_row(row)
    return None if above is None else cells_of(above)[cells_of(row).index(cell)]


def is_marked_as_heading(cell: Element) -> bool:
    return cell.tag == "th" or cell.closest("thead") is not None


def _own_label(text: str) -> str:
    text = text.lstrip()
    label = leading_label(text)
    # Without a space after it, the colon is a part of a name such as `urn:isbn`.
    is_set_apart = text[len(label) :][:1].isspace()
    if not label or not is_set_apart or len(label) - 1 > _LONGEST_OWN_LABEL:
        return ""
    return label if len(text.split()) <= _MOST_WORDS_WITH_OWN_LABEL else ""


def _label_before(node: Element | Text) -> str:
    before = _text_before(node)
    if before is None:
        return ""
    return before.data if ends_with_colon(before.data) or _is_in_label_for(before, node) else ""


def _is_in_label_for(text: Text, value: Element | Text) -> bool:
    holder, cell = _closest(text, _LABEL_HOLDERS), _closest(value, "td")
    if holder is None or holder == cell:
        return False
    # A label in a table names only a value in its own row.
    row = holder.closest("tr")
    return row is None or (cell is not None and cell.parent == row)


def _heading_above(node: Element | Text) -> str:
    cell = _closest(node, "td")
    heading = column_heading(cell) if cell else None
    if heading is None or not is_marked_as_heading(heading):
        return ""
    return visible_text(heading) or ""


def _closest(node: Element | Text, css: str) -> Element | None:
    element = node if isinstance(node, Element) else node.parent
    return element.closest(css) if isinstance(element, Element) else None


def _text_before(node: Node) -> Text | None:
    """The nearest text before a node that a reader sees."""
    for start in (node, *node.ancestors):
        for sibling in start.previous_siblings:
            if found := _last_text(sibling):
                return found
    return None


def _last_text(node: Node) -> Text | None:
    pending = [node]
    while pending:
        last = pending.pop()
        if isinstance(last, Text) and last.data.strip():
            return last
        if isinstance(last, Element) and last.tag not in UNSEEN:
            pending += last.children
    return None
