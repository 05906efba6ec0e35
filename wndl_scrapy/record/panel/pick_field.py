"""From a value that the user points at to the field that gives it in every record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from wndl_scrapy.errors import InputError, LearnError
from wndl_scrapy.heuristics.names import stable_classes
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.record.capture.json_paths import json_selector, last_key, leaves
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.listing import Listing, matches, value_of, value_within
from wndl_scrapy.record.infer.naming import name_from
from wndl_scrapy.record.infer.selectors import selector_within
from wndl_scrapy.web.address import resolve
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_PATH = re.compile(r":root(?: > [a-z][a-z0-9-]*:nth-of-type\(\d+\)| > :nth-child\(\d+\))*")
_KEPT_EXAMPLES = 3


class Pointer(NamedTuple):
    """What the user clicked, by its path in the page as it is shown, or else the text that they typed."""

    path: str | None
    text: str = ""


class PickedValue(NamedTuple):
    page: Page
    # None on a page that is one record.
    record: Element | None
    element: Element
    value: str


def path_of(element: Element) -> str:
    """A selector that a browser can use on its own tree of the page."""
    steps = []
    while isinstance(parent := element.parent, Element):
        before = [node for node in element.previous_siblings if isinstance(node, Element)]
        if re.fullmatch("[a-z][a-z0-9-]*", element.tag):
            steps.append(f"{element.tag}:nth-of-type({1 + sum(node.tag == element.tag for node in before)})")
        else:
            steps.append(f":nth-child({1 + len(before)})")
        element = parent
    return " > ".join([":root", *reversed(steps)])


def _value(element: Element, page: Page) -> str:
    picture = element if element.tag == "img" else element.select_one("img")
    return (
        visible_text(element)
        or (picture and resolve(picture.attr("src") or "", page.base))
        or control_text(element)
    )


def pointed_at(pointer: Pointer, shown: Page) -> tuple[list[Element], str]:
    """The elements that may be meant, and their value."""
    if pointer.path is not None:
        element = shown.document.select_one(pointer.path) if _PATH.fullmatch(pointer.path) else None
        if element is None:
            raise InputError("The page has changed under that click. Click it again.")
        return [element], _value(element, shown)
    elements = _elements_with_text(squash(pointer.text), shown)
    if not elements:
        raise InputError("That text is not on the page. Type it as the page shows it.")
    return elements, pointer.text.strip()


def _elements_with_text(wanted: str, page: Page) -> list[Element]:
    """The innermost elements that hold the text. Those that hold nothing else come first."""
    if not wanted:
        return []
    holders = [
        element for element in page.document.select("body *") if wanted in squash(_value(element, page))
    ]
    parents = {element.parent for element in holders}
    innermost = [element for element in holders if element not in parents]
    return sorted(innermost, key=lambda element: squash(_value(element, page)) != wanted)


def counterpart(element: Element, shown: Page, page: Page) -> Element | None:
    """The same element in the page as its server sent it, before scripts added to it."""
    value = _value(element, shown)

    def alike(source: Page) -> list[Element]:
        return [e for e in source.document.select("*") if e.tag == element.tag and _value(e, source) == value]

    theirs, mine = alike(page), alike(shown)
    return theirs[min(mine.index(element), len(theirs) - 1)] if theirs else None


def picked_value(pointer: Pointer, rule: Listing, shown: Page, sent: Page) -> PickedValue:
    """The value in the page as it was sent, or in the page as it is shown if only scripts put it there."""
    elements, value = pointed_at(pointer, shown)
    if not value:
        raise InputError("There is no text or picture there. Click the value itself.")
    for pointed in elements:
        for page, element in (sent, counterpart(pointed, shown, sent)), (shown, pointed):
            if element is None:
                continue
            record = _record_of(element, rule, page)
            if record or not rule.records:
                return PickedValue(page, record, element, value)
    raise InputError(
        "That value is in none of the outlined records. Pick one inside a record, or take another list."
    )


def _record_of(element: Element, rule: Listing, page: Page) -> Element | None:
    """A record may go on in its next siblings, as a `dt` does in its `dd`."""
    records = set(rule.elements(page))
    around = [node for node in (element, *element.ancestors) if isinstance(node, Element)]
    candidates = list(around)
    if any(map(_reads_siblings, rule.fields)):
        for node in around:
            candidates += [sibling for sibling in node.previous_siblings if isinstance(sibling, Element)]
    return next((node for node in candidates if node in records), None)


def _reads_siblings(field: FieldSpec) -> bool:
    return any("sibling" in text or text.startswith(("+", "~")) for _, text in field.attributes)


def learn_field(rule: Listing, picks: Sequence[PickedValue], old: FieldSpec | None) -> FieldSpec:
    """A field that gives every pick, or else the latest. If `old` only lacked a value, its other values are kept."""
    latest = picks[-1]
    attempts = [list(picks), [latest]]
    if old and latest.record and value_within(old.attributes, latest.record, latest.page) is None:
        attempts.insert(0, [*_values_given_by(old, rule, latest.page)[:_KEPT_EXAMPLES], *picks])
    for attempt in attempts:
        for selector in _candidate_selectors(rule, attempt):
            if all(_gives(selector, pick) for pick in attempt):
                return FieldSpec(old.name if old else _name(latest), selector)
    raise InputError("No rule gives that value. Try the same value in another record.")


def _values_given_by(field: FieldSpec, rule: Listing, page: Page) -> list[PickedValue]:
    found = []
    for record in rule.elements(page):
        value = value_within(field.attributes, record, page)
        if isinstance(value, str):
            found.append(PickedValue(page, record, record, value))
    return found


def _candidate_selectors(rule: Listing, picks: Sequence[PickedValue]) -> Iterator[Attributes]:
    page, record, element, value = picks[-1]
    if record is None:
        # A label comes first, because it never gives a wrong value on a page that lacks it.
        yield from (detail.field.attributes for detail in details_of(page) if detail.value == value)
    with suppress(LearnError):
        draft = learn_selectors(_examples(rule, picks), many=bool(rule.records))
        yield from (field.text.attributes for field in draft.fields if field.text.name == "it")
    if record and (selector := selector_within(element, record, rule.elements(page), page)):
        yield selector


def _examples(rule: Listing, picks: Sequence[PickedValue]) -> list[Example]:
    examples = []
    for page in dict.fromkeys(pick.page for pick in picks):
        records = tuple(_example(rule, pick) for pick in picks if pick.page is page)
        examples.append(Example(page.url, page, records))
    return examples


def _example(rule: Listing, pick: PickedValue) -> dict[str, str | None]:
    """Another of the record's values shows the learner which record is meant."""
    record = pick.record
    others = (value_within(field.attributes, record, pick.page) for field in rule.fields) if record else ()
    anchor = next((value for value in others if isinstance(value, str) and value != pick.value), None)
    return {"it": pick.value, "anchor": anchor} if anchor else {"it": pick.value}


def _gives(selector: Attributes, pick: PickedValue) -> bool:
    value = value_within(selector, pick.record, pick.page) if pick.record else value_of(selector, pick.page)
    return squash(str(value or "")) == squash(pick.value)


def _name(pick: PickedValue) -> str:
    names = []
    if pick.record is None:
        names += [detail.field.name for detail in details_of(pick.page) if detail.value == pick.value]
    names += [pick.element.attr("itemprop") or "", *stable_classes(pick.element)]
    return name_from(next(filter(None, names), ""), "image" if pick.element.tag == "img" else "value")


def json_field(rule: Listing, data: Page, text: str) -> FieldSpec:
    """The member of the records that a page shows as this text, perhaps with a currency sign or the like."""
    wanted = squash(text)
    longest, best_place = "", None
    for record in _json_records(rule, data):
        for place, leaf in leaves(record):
            value = squash(str(leaf))
            if len(value) > len(longest) and value in wanted:
                longest, best_place = value, place
    if not best_place or len(longest) < len(wanted) / 2:
        raise InputError("That value is not in the data that these records come from. Take another list.")
    return FieldSpec(name_from(last_key(best_place), "value"), json_selector(best_place))


def _json_records(rule: Listing, data: Page) -> list[Any]:
    if not rule.records:
        return [data.json]
    records = []
    for match in matches(rule.records, data):
        value = getattr(match, "value", None)
        if isinstance(value, list):
            records += value
    return records
