"""From the values that the user picked to the field that gives them in every record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from wndl_scrapy.errors import InputError, LearnError
from wndl_scrapy.extract.rule import Plain
from wndl_scrapy.extract.selector import Match
from wndl_scrapy.heuristics.names import is_layout_class, stable_classes
from wndl_scrapy.language.grammar import CONVERTING_ATTRIBUTES
from wndl_scrapy.language.write import Attributes, FieldSpec
from wndl_scrapy.learn.details import details_of
from wndl_scrapy.learn.examples.learner import learn_selectors
from wndl_scrapy.learn.examples.model import Example
from wndl_scrapy.learn.naming import name_from
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.learn.selectors.paths import cheapest, inside
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.record.infer.listing import Listing, field_in_record, matches, unconverted, value_within
from wndl_scrapy.record.infer.selectors import PATHS_TRIED
from wndl_scrapy.record.panel.pointing import PickedValue, place_of
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.page import Page

_KEPT_EXAMPLES = 3
_MANY = ("Many", "true")
_NAMES_OF_ADDRESSES = {"href": "link", "src": "image"}


def learn_field(
    rule: Listing, picks: Sequence[PickedValue], old: FieldSpec | None, *, is_many: bool
) -> FieldSpec:
    """A field that gives every pick, or else the latest. If `old` only lacked a value, its other values are kept."""
    latest = picks[-1]
    attempts = [list(picks), [latest]]
    if old and latest.record and _value(unconverted(old).attributes, latest) is None:
        attempts.insert(0, [*_values_given_by(unconverted(old), rule, latest.page)[:_KEPT_EXAMPLES], *picks])
    for attempt in attempts:
        selector = _list_selector(attempt) if is_many else _selector(rule, attempt)
        if selector:
            return _corrected(old, selector, latest) if old else FieldSpec(_name(latest), selector)
    raise InputError("No rule gives that value. Try the same value in another record.")


def _corrected(old: FieldSpec, selector: Attributes, pick: PickedValue) -> FieldSpec:
    """The field keeps its conversion, if that can read the new value."""
    converting = (*selector, *(pair for pair in old.attributes if pair[0] in CONVERTING_ATTRIBUTES))
    is_readable = _value(converting, pick) not in (None, [], [None])
    return replace(old, attributes=converting if is_readable else selector)


def _values_given_by(field: FieldSpec, rule: Listing, page: Page) -> list[PickedValue]:
    found = []
    for record in rule.elements(page):
        value = value_within(field.attributes, record, page)
        if isinstance(value, str):
            found.append(PickedValue(page, record, record, value))
    return found


def _selector(rule: Listing, picks: Sequence[PickedValue]) -> Attributes | None:
    candidates = _candidate_selectors(rule, picks)
    return next((each for each in candidates if all(_gives(each, pick) for pick in picks)), None)


def _candidate_selectors(rule: Listing, picks: Sequence[PickedValue]) -> Iterator[Attributes]:
    latest = picks[-1]
    if latest.record is None:
        # A label comes first, because it never gives a wrong value on a page that lacks it.
        yield from (
            detail.field.attributes for detail in details_of(latest.page) if detail.value == latest.value
        )
    with suppress(LearnError):
        draft = learn_selectors(_examples(rule, picks), many=bool(rule.records))
        yield from (field.text.attributes for field in draft.fields if field.text.name == "it")
    # The learner goes by the text, which may stand elsewhere too.
    yield from _paths_to(latest)


def _paths_to(pick: PickedValue) -> Iterator[Attributes]:
    if pick.record and pick.record not in (pick.element, *pick.element.ancestors):
        return
    for path in cheapest(inside(pick.element, pick.record or pick.page.document, frozenset()), PATHS_TRIED):
        target = path.to_attribute(pick.attribute) if pick.attribute else path
        yield target.query(in_record=pick.record is not None).attributes


def _list_selector(picks: Sequence[PickedValue]) -> Attributes | None:
    """The selector that finds the most elements like the picked ones, and no others."""

    def merit(selector: Attributes) -> int:
        found = [_elements(selector, pick) for pick in picks]
        if not all(pick.element in own for pick, own in zip(picks, found, strict=True)):
            return 0
        places = [place_of(pick.element) for pick in picks]
        alike = [place_of(element) in places for own in found for element in own]
        return len(alike) if all(alike) else 0

    best = max(_paths_to(picks[-1]), key=merit, default=None)
    return (*best, _MANY) if best and merit(best) else None


def _examples(rule: Listing, picks: Sequence[PickedValue]) -> list[Example]:
    examples = []
    for page in dict.fromkeys(pick.page for pick in picks):
        records = tuple(_example(rule, pick) for pick in picks if pick.page is page)
        examples.append(Example(page.url, page, records))
    return examples


def _example(rule: Listing, pick: PickedValue) -> dict[str, str | None]:
    """Another of the record's values shows the learner which record is meant."""
    others = (_value(unconverted(field).attributes, pick) for field in rule.fields) if pick.record else ()
    anchor = next((value for value in others if isinstance(value, str) and value != pick.value), None)
    return {"it": pick.value, "anchor": anchor} if anchor else {"it": pick.value}


def _value(selector: Attributes, pick: PickedValue) -> Plain:
    return value_within(selector, pick.record, pick.page) if pick.record else value_of(selector, pick.page)


def _gives(selector: Attributes, pick: PickedValue) -> bool:
    """Whether the selector gives the picked value, and takes it from the picked element."""
    if squash(str(_value(selector, pick) or "")) != squash(pick.value):
        return False
    return all(_is_at(element, pick) for element in _elements(selector, pick)[:1])


def _is_at(element: Element, pick: PickedValue) -> bool:
    if element in (pick.element, *pick.element.ancestors):
        return True
    # One paragraph may be all of this text, but not of another record's.
    is_paragraph = element.tag == "p" and pick.element != pick.record
    return pick.element in set(element.ancestors) and not is_paragraph


def _elements(selector: Attributes, pick: PickedValue) -> list[Element]:
    """The elements that hold the selector's matches."""
    found: list[Match]
    if pick.record:
        found = field_in_record(selector).selector.all(pick.record, pick.page)
    else:
        found = matches(selector, pick.page)
    holders = (match if isinstance(match, Node) else getattr(match, "element", None) for match in found)
    return [holder for holder in holders if isinstance(holder, Element)]


def _name(pick: PickedValue) -> str:
    if pick.attribute:
        return _NAMES_OF_ADDRESSES[pick.attribute]
    names = []
    if pick.record is None:
        names += [detail.field.name for detail in details_of(pick.page) if detail.value == pick.value]
    names.append(pick.element.attr("itemprop") or "")
    names += [name for name in stable_classes(pick.element) if not is_layout_class(name)]
    return name_from(next(filter(None, names), ""), "value")
