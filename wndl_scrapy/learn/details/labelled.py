"""The heading of a detail page, and the values that it labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_name, xpath_string
from wndl_scrapy.heuristics.credentials import is_password_name
from wndl_scrapy.heuristics.labels import (
    TERM_TAGS,
    could_be_label,
    ends_with_colon,
    has_label_class,
    leading_label,
)
from wndl_scrapy.heuristics.names import stable_classes
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.learn.details.content import PageContent
from wndl_scrapy.learn.discover.outline import Part
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import BLOCKS, visible_text

HEADING_FIELD = "heading"
_MOST_WORDS_IN_LABEL = 3
# A form with fewer boxes is a search or asks for a quantity.
_FEWEST_EDIT_BOXES = 3
_EDIT_BOXES = (
    "form[method=post i] "
    ":is(input:is([type=text], [type=email], [type=number], [type=url]), textarea)[name][id]"
)
_CONTROLS = "input, select, textarea"
_AFTER_COLON = r"[:：]\s*(.*)"


class Detail(NamedTuple):
    field: FieldSpec
    value: str
    # The page's words for it, if the markup leaves no doubt that they are a label.
    label: str | None = None


def labelled_values(content: PageContent) -> Iterator[Detail]:
    """The page's heading comes first."""
    if content.heading:
        heading = content.heading.element
        yield Detail(
            FieldSpec(HEADING_FIELD, _heading_selector(heading, content.page)), visible_text(heading) or ""
        )
    for part in content.parts:
        if not content.is_in_a_discussion(part):
            yield from _labelled(part.element)


def _heading_selector(heading: Element, page: Page) -> Attributes:
    """Its tag if that is enough, or else its tag inside the nearest ancestor that tells it apart."""
    candidates = [heading.tag]
    for ancestor in heading.ancestors:
        if isinstance(ancestor, Element):
            first_class = "".join(f".{css_name(name)}" for name in stable_classes(ancestor)[:1])
            candidates.append(f"{css_name(ancestor.tag)}{first_class} {heading.tag}")
    for css in candidates:
        if page.document.select_one(css) == heading:
            return (("CSS", css),)
    position = page.document.select(heading.tag).index(heading) + 1
    return (("XPath", f"(//{heading.tag})[{position}]"),)


def _labelled(element: Element) -> Iterator[Detail]:
    """The value that the element is a label for, and the value that follows a label inside it."""
    if element.select_one("table, dl, div, p, li"):
        return
    text = visible_text(element) or ""
    if could_be_label(text):
        yield from _after_label(element, text)
    if element.tag in ("li", "p", "div", "span") and not element.select_one("br"):
        yield from _with_own_label(element, text)


def _with_own_label(element: Element, text: str) -> Iterator[Detail]:
    """For a line such as `<li>Pages: 320</li>`."""
    label = leading_label(text)
    value = text[len(label) :].strip()
    if not label or not value or len(label.split()) > _MOST_WORDS_IN_LABEL:
        return
    first = next(node for node in element.children if not isinstance(node, Text) or node.data.strip())
    if isinstance(first, Text) and label in first.data:
        xpath = f"//{element.tag}[text()[starts-with(normalize-space(), {xpath_string(label)})]]"
        selector = (("XPath", xpath), ("Regex", _AFTER_COLON))
        yield Detail(FieldSpec(name_from(label, "value"), selector), value, label)


def _after_label(label: Element, text: str) -> Iterator[Detail]:
    """For a label that is an element of its own, such as `<dt>Pages</dt>` or `<b>Pages:</b>`."""
    after, parent = _next_with_text(label), label.parent
    if after is None or not isinstance(parent, Element) or label.closest("a, thead, button, select"):
        return
    is_marked = ends_with_colon(text) or has_label_class(label)
    if not _is_label_of(label, after, parent, is_marked) or _labels_a_control(label, after, text):
        return
    selector, value = _value_after(label, text, after, parent)
    is_certain = is_marked or label.tag in TERM_TAGS
    yield Detail(FieldSpec(name_from(text, "value"), selector), value, text if is_certain else None)


def _next_with_text(element: Element) -> Element | Text | None:
    for node in element.next_siblings:
        if isinstance(node, Element | Text) and node.text.strip():
            return node
    return None


def _is_label_of(label: Element, after: Element | Text, parent: Element, is_marked: bool) -> bool:
    if label.tag in ("th", "td"):
        is_before_cell = isinstance(after, Element) and after.tag == "td"
        return is_before_cell and (is_marked or _is_row_of_pairs(parent)) and not _is_data_cell(label)
    is_bold_before_colon = label.tag in ("b", "strong") and after.text.lstrip().startswith(":")
    return is_marked or label.tag in TERM_TAGS or is_bold_before_colon


def _is_row_of_pairs(row: Element) -> bool:
    tags = [cell.tag for cell in row.children if isinstance(cell, Element)]
    return len(tags) == 2 or tags == ["th", "td"] * (len(tags) // 2)


def _is_data_cell(cell: Element) -> bool:
    """Whether it is a `td` in a table that has column headings."""
    table = cell.closest("table")
    return cell.tag == "td" and table is not None and table.select_one("th + th") is not None


def _labels_a_control(label: Element, after: Element | Text, text: str) -> bool:
    if label.select_one(_CONTROLS) or is_password_name(text):
        return True
    return isinstance(after, Element) and bool(after.matches(_CONTROLS) or after.select_one(_CONTROLS))


def _value_after(label: Element, text: str, after: Element | Text, parent: Element) -> tuple[Attributes, str]:
    """The selector for a label's value, and that value."""
    words = xpath_string(str(label.xpath("normalize-space()")))
    xpath = f"//{xpath_name(label.tag)}[normalize-space()={words}]"
    if isinstance(after, Element):
        return (("XPath", f"{xpath}/following-sibling::*[1]"),), visible_text(after) or ""
    if _has_line_to_itself(label, parent):
        has_colon = ":" in text + after.data[:2]
        regex = _AFTER_COLON if has_colon else f".{{{len(text)}}}(.*)"
        value = (visible_text(parent) or "")[len(text) :]
        return (("XPath", f"{xpath}/.."), ("Regex", regex)), value.lstrip(": ")
    selector = (("XPath", f"{xpath}/following-sibling::text()[1]"), ("Regex", r"[:：]?\s*(.*)"))
    return selector, " ".join(after.data.split()).lstrip(": ")


def _has_line_to_itself(label: Element, parent: Element) -> bool:
    others = (node for node in parent.children if isinstance(node, Element) and node != label)
    is_first = not any(node.text.strip() for node in label.previous_siblings)
    return is_first and not any(other.tag == label.tag or other.tag in BLOCKS for other in others)


def edit_boxes(content: PageContent) -> Iterator[Detail]:
    """An administration page shows a record as the form that edits it."""
    labels: dict[str | None, Part] = {part.attr("for"): part for part in content.parts if part.tag == "label"}
    boxes = [box for box in content.page.document.select(_EDIT_BOXES) if box.attr("id") in labels]
    for box in boxes if len(boxes) >= _FEWEST_EDIT_BOXES else ():
        yield _in_box(box, visible_text(labels[box.attr("id")].node) or "")


def _in_box(box: Element, label: str) -> Detail:
    css = f"{box.tag}[name={css_string(box.attr('name') or '')}]"
    if box.tag == "textarea":
        css, value = f"{css}::text", box.text
    else:
        css, value = f"{css}::attr(value)", box.attr("value") or ""
    return Detail(FieldSpec(name_from(label, "value"), (("CSS", css),)), value)
