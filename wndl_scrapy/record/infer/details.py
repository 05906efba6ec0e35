"""The fields of a page that is one record: its heading, and the values that it labels or names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from wndl_scrapy.heuristics.credentials import is_password_name
from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.css import css_name, css_string, stable_classes, xpath_name, xpath_string
from wndl_scrapy.learn.discover.outline import Outline, Part
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.record.infer.draft import DraftField, How
from wndl_scrapy.record.infer.words import name_from
from wndl_scrapy.web.dom import Element, Text
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import BLOCKS, visible_text

_LONGEST_LABEL, _MOST_FIELDS = 40, 100
_OWN_LABEL = re.compile(r"([^\W\d_][^:：]{0,30}[:：])(?!//)\s*\S")
_BOXES = "form[method=post i] :is(input:is([type=text], [type=email], [type=number], [type=url]), textarea)[name][id]"
_CONTROLS = "input, select, textarea"
_LABEL_CLASS = re.compile(r"(?:^|_)(?:label|lbl|key|k|term)$")
_DATA_NAME = re.compile(
    r"(?:^|_)(price|description|summary|synopsis|author|brand|sku|isbn|rating|stock|availability|date|"
    r"location|company|salary|address|phone|email|category|publisher|year)$"
)


class Detail(NamedTuple):
    field: DraftField
    value: str
    # The page's words for it, where the markup leaves no doubt that they are a label.
    label: str | None = None


@lru_cache(maxsize=256)
def details_of(page: Page) -> tuple[Detail, ...]:
    """Each goes by its label, never by its place, so a page that lacks one gives null and shifts nothing."""
    outline = Outline(page)
    parts = [part for part in outline.parts if isinstance(part.node, Element) and part.first_text]
    content = [p.element for p in parts if not outline.in_furniture(p) and not outline.is_beside_main(p)]
    found: dict[How, Detail] = {}
    labelled = (detail for element in content for detail in _labelled(element))
    for detail in islice(chain(_heading(parts, content, page), labelled), _MOST_FIELDS):
        found.setdefault(detail.field.how, detail)
    said = [detail.value for detail in found.values()]
    for detail in islice((d for element in content for d in _named(element, page)), _MOST_FIELDS):
        if not any(value == detail.value or detail.value.endswith(f": {value}") for value in said):
            found.setdefault(detail.field.how, detail)
            said.append(detail.value)
    for detail in islice(_in_boxes(content, page), _MOST_FIELDS):
        found.setdefault(detail.field.how, detail)
    return tuple(d for d in found.values() if all(is_writable(text) for _, text in d.field.how))


def _heading(parts: list[Part], content: list[Element], page: Page) -> Iterator[Detail]:
    """The last h1 is the record's where the first is the site's name."""
    firsts = [part.element for part in parts if part.tag == "h1"]
    own = [e for e in firsts if not e.select_one("a[href='/']") and not e.closest("body > header, nav")]
    titles = [e for e in content if e.tag == "h1" and e in own] or own
    titles = (
        titles or [e for e in content if e.tag == "h2"] or [e for e in content if e.tag == "h3"] or firsts
    )
    for heading in titles[:1]:
        above = (e for e in heading.ancestors if isinstance(e, Element))
        scopes = (e.tag + "".join(f".{css_name(c)}" for c in stable_classes(e)[:1]) for e in above)
        selectors = chain([heading.tag], (f"{css_name(s) if ':' in s else s} {heading.tag}" for s in scopes))
        css = next((css for css in selectors if page.document.select_one(css) == heading), None)
        rank = page.document.select(heading.tag).index(heading) + 1
        how = ("CSS", css) if css else ("XPath", f"(//{heading.tag})[{rank}]")
        yield Detail(DraftField("heading", (how,)), visible_text(heading) or "")


def _labelled(element: Element) -> Iterator[Detail]:
    children = [node for node in element.children if not isinstance(node, Text) or node.data.strip()]
    if not all(isinstance(node, Text) for node in children) and element.select_one("table, dl, div, p, li"):
        return
    text = visible_text(element) or ""
    if len(text) <= _LONGEST_LABEL and any(map(str.isalpha, text)):
        yield from _after_label(element, text)
    is_line = element.tag in ("li", "p", "div", "span") and not element.select_one("br")
    if is_line and isinstance(children[0], Text) and (own := _OWN_LABEL.match(text)):
        label = own[1]
        if len(label.split()) <= 3 and label in children[0].data:
            xpath = f"//{element.tag}[text()[starts-with(normalize-space(), {xpath_string(label)})]]"
            how = (("XPath", xpath), ("Regex", r"[:：]\s*(.*)"))
            yield Detail(DraftField(name_from(label, "value"), how), text[len(label) :].strip(), label)


def _after_label(element: Element, text: str) -> Iterator[Detail]:
    after = next((n for n in element.next_siblings if isinstance(n, Element | Text) and n.text.strip()), None)
    parent = element.parent
    if after is None or not isinstance(parent, Element) or element.closest("a, thead, button, select"):
        return
    is_marked = text.endswith((":", "：")) or any(
        _LABEL_CLASS.search(slug(c)) for c in stable_classes(element)
    )
    is_sure = is_marked or element.tag in ("th", "dt")
    if element.tag in ("th", "td"):
        cells = [cell for cell in parent.children if isinstance(cell, Element)]
        is_pair = len(cells) == 2 or [c.tag for c in cells] == ["th", "td"] * (len(cells) // 2)
        table = element.closest("table")
        is_headed = element.tag == "td" and table is not None and table.select_one("th + th") is not None
        if not (is_pair or is_marked) or is_headed or not isinstance(after, Element) or after.tag != "td":
            return
    elif not is_sure and not (element.tag in ("b", "strong") and after.text.lstrip().startswith(":")):
        return
    is_of_a_box = element.select_one(_CONTROLS) or (
        isinstance(after, Element) and (after.matches(_CONTROLS) or after.select_one(_CONTROLS))
    )
    if is_of_a_box or is_password_name(text):
        return
    label = f"//{xpath_name(element.tag)}[normalize-space()={xpath_string(str(element.xpath('normalize-space()')))}]"
    how: How
    if isinstance(after, Element):
        how, value = (("XPath", f"{label}/following-sibling::*[1]"),), visible_text(after) or ""
    elif _has_line_to_itself(element, parent):
        how = (
            ("XPath", f"{label}/.."),
            ("Regex", r"[:：]\s*(.*)" if ":" in text + after.data[:2] else f".{{{len(text)}}}(.*)"),
        )
        value = (visible_text(parent) or "")[len(text) :].lstrip(": ")
    else:
        how = (("XPath", f"{label}/following-sibling::text()[1]"), ("Regex", r"[:：]?\s*(.*)"))
        value = " ".join(after.data.split()).lstrip(": ")
    yield Detail(DraftField(name_from(text, "value"), how), value, text if is_sure else None)


def _has_line_to_itself(label: Element, parent: Element) -> bool:
    others = (node for node in parent.children if isinstance(node, Element) and node != label)
    is_first = not any(node.text.strip() for node in label.previous_siblings)
    return is_first and not any(other.tag == label.tag or other.tag in BLOCKS for other in others)


def _in_boxes(content: list[Element], page: Page) -> Iterator[Detail]:
    """A back office shows a record as the form that edits it. One box alone is a search, or a quantity."""
    labels = {label.attr("for"): visible_text(label) or "" for label in content if label.tag == "label"}
    boxes = [box for box in page.document.select(_BOXES) if box.attr("id") in labels]
    for box in boxes if len(boxes) > 2 else ():
        is_area = box.tag == "textarea"
        css = (
            f"{box.tag}[name={css_string(box.attr('name') or '')}]{'::text' if is_area else '::attr(value)'}"
        )
        field = DraftField(name_from(labels[box.attr("id")], "value"), (("CSS", css),))
        yield Detail(field, box.text if is_area else box.attr("value") or "")


def _named(element: Element, page: Page) -> Iterator[Detail]:
    """A value that the markup names, and that the page has only once."""
    names = [(name, f".{css_name(name)}") for name in stable_classes(element)]
    names += [(name, f"#{css_name(name)}") for name in (element.attr("id") or "").split()[:1]]
    marks = [(found[1], css) for name, css in names if (found := _DATA_NAME.search(slug(name)))]
    if (name := element.attr("itemprop")) and element.attr("itemscope") is None:
        marks.insert(0, (name, f"[itemprop={css_string(name)}]"))
    for name, css in marks[:1]:
        if page.document.select(css) != [element] or element.select_one(f"h1, table, dl, form, {_CONTROLS}"):
            continue
        value = visible_text(element) or ""
        if slug(value).endswith(slug(name)) and len(value.split()) <= 3:
            # It is only the title of what follows it.
            css = f"{css} + *"
            value = visible_text(after) or "" if (after := page.document.select_one(css)) else ""
        if value:
            yield Detail(DraftField(name_from(name, "value"), (("CSS", css),)), value)
