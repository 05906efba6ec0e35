"""From a value that the user points at to the field that gives it in every record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from wndl_scrapy.errors import InputError
from wndl_scrapy.learn.css import stable_classes
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example, LearnError
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.record.capture.request_params import last_key, leaves
from wndl_scrapy.record.infer.details import details_of
from wndl_scrapy.record.infer.draft import DraftField, How
from wndl_scrapy.record.infer.json_records import by_json
from wndl_scrapy.record.infer.listing import Listing, matches, value_of, value_within
from wndl_scrapy.record.infer.triggers import selector_within, words_on
from wndl_scrapy.record.infer.words import name_from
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
        or words_on(element)
    )


def pointed_at(pointer: Pointer, shown: Page) -> tuple[list[Element], str]:
    """The elements that may be meant, and their value."""
    if pointer.path is not None:
        element = shown.document.select_one(pointer.path) if _PATH.fullmatch(pointer.path) else None
        if element is None:
            raise InputError("The page has changed under that click. Click it again.")
        return [element], _value(element, shown)
    wanted = squash(pointer.text)
    holders = [e for e in shown.document.select("body *") if wanted and wanted in squash(_value(e, shown))]
    above = {element.parent for element in holders}
    innermost = sorted(
        (e for e in holders if e not in above), key=lambda e: squash(_value(e, shown)) != wanted
    )
    if not innermost:
        raise InputError("That text is not on the page. Type it as the page shows it.")
    return innermost, pointer.text.strip()


def counterpart(element: Element, shown: Page, page: Page) -> Element | None:
    """The same element in the page as its server sent it, before scripts added to it."""
    value = _value(element, shown)

    def alike(source: Page) -> list[Element]:
        return [e for e in source.document.select("*") if e.tag == element.tag and _value(e, source) == value]

    theirs, mine = alike(page), alike(shown)
    return theirs[min(mine.index(element), len(theirs) - 1)] if theirs else None


def lesson_of(pointer: Pointer, rule: Listing, shown: Page, sent: Page) -> PickedValue:
    """It is on the page as it was sent, unless only scripts put the value there."""
    elements, value = pointed_at(pointer, shown)
    if not value:
        raise InputError("There is no text or picture there. Click the value itself.")
    for pointed in elements:
        for page, element in (sent, counterpart(pointed, shown, sent)), (shown, pointed):
            if element is not None and ((record := _record_of(element, rule, page)) or not rule.records):
                return PickedValue(page, record, element, value)
    raise InputError(
        "That value is in none of the outlined records. Pick one inside a record, or take another list."
    )


def _record_of(element: Element, rule: Listing, page: Page) -> Element | None:
    """A record may go on in its next siblings, as a `dt` does in its `dd`."""
    records = set(rule.elements(page))
    around = [node for node in (element, *element.ancestors) if isinstance(node, Element)]
    before = (
        sibling for node in around for sibling in node.previous_siblings if isinstance(sibling, Element)
    )
    has_siblings = any(
        "sibling" in text or text.startswith(("+", "~")) for f in rule.fields for _, text in f.how
    )
    return next((node for node in (*around, *(before if has_siblings else ())) if node in records), None)


def learned(rule: Listing, lessons: Sequence[PickedValue], old: DraftField | None) -> DraftField:
    """A field that gives every lesson. Where `old` only lacked a value, it gives what `old` gave too."""
    latest = lessons[-1]
    attempts = [list(lessons), [latest]]
    if old and latest.record and value_within(old.how, latest.record, latest.page) is None:
        values = (
            (record, value_within(old.how, record, latest.page)) for record in rule.elements(latest.page)
        )
        kept = [
            PickedValue(latest.page, record, record, value)
            for record, value in values
            if isinstance(value, str)
        ]
        attempts.insert(0, [*kept[:_KEPT_EXAMPLES], *lessons])
    for attempt in attempts:
        for how in _ways(rule, attempt):
            if all(_gives(how, lesson) for lesson in attempt):
                return DraftField(old.name if old else _name(latest), how)
    raise InputError("No rule gives that value. Try the same value in another record.")


def _ways(rule: Listing, lessons: Sequence[PickedValue]) -> Iterator[How]:
    page, record, element, value = lessons[-1]
    own = selector_within(element, record, rule.elements(page), page) if record else None
    labelled = [detail.field.how for detail in details_of(page) if detail.value == value and not record]
    # A label never goes wrong on a page that lacks it.
    yield from labelled
    examples = [
        Example(each.url, each, tuple(_example(rule, lesson) for lesson in lessons if lesson.page is each))
        for each in dict.fromkeys(lesson.page for lesson in lessons)
    ]
    with suppress(LearnError):
        draft = learn_selectors(examples, many=bool(rule.records))
        yield from (DraftField.of(field.text).how for field in draft.fields if field.text.name == "it")
    yield from filter(None, [own])


def _example(rule: Listing, lesson: PickedValue) -> dict[str, str | None]:
    """Another of the record's values shows the learner which record is meant."""
    record = lesson.record
    others = (value_within(field.how, record, lesson.page) for field in rule.fields) if record else ()
    anchor = next((value for value in others if isinstance(value, str) and value != lesson.value), None)
    return {"it": lesson.value, "anchor": anchor} if anchor else {"it": lesson.value}


def _gives(how: How, lesson: PickedValue) -> bool:
    value = value_within(how, lesson.record, lesson.page) if lesson.record else value_of(how, lesson.page)
    return squash(str(value or "")) == squash(lesson.value)


def _name(lesson: PickedValue) -> str:
    labels = [detail.field.name for detail in details_of(lesson.page) if detail.value == lesson.value]
    names = [
        *labels * (lesson.record is None),
        lesson.element.attr("itemprop") or "",
        *stable_classes(lesson.element),
    ]
    return name_from(next(filter(None, names), ""), "image" if lesson.element.tag == "img" else "value")


def json_field(rule: Listing, data: Page, text: str) -> DraftField:
    """The member of the records that a page shows as this text, perhaps with a currency sign or the like."""
    lists = (
        [getattr(match, "value", None) for match in matches(rule.records, data)]
        if rule.records
        else [[data.json]]
    )
    members = (
        leaf for found in lists if isinstance(found, list) for record in found for leaf in leaves(record)
    )
    wanted = squash(text)
    fitting = [
        (len(said), place) for place, leaf in members if (said := squash(str(leaf))) and said in wanted
    ]
    length, place = max(fitting, key=lambda pair: pair[0], default=(0, ()))
    if 2 * length < len(wanted) or not place:
        raise InputError("That value is not in the data that these records come from. Take another list.")
    return DraftField(name_from(last_key(place), "value"), by_json(place))
