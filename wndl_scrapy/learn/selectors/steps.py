"""The ways to describe one element, each with a cost: how likely it is to fail on another page."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_has_class, xpath_name, xpath_string
from wndl_scrapy.heuristics.names import (
    identifier_words,
    is_layout_class,
    is_stable,
    stable_classes,
    stable_id,
    stable_prefix,
)
from wndl_scrapy.language.write import is_writable
from wndl_scrapy.learn.selectors import weights
from wndl_scrapy.web.dom import Element

_SUBHEADINGS = frozenset({"h2", "h3", "h4", "h5"})
_MEANINGFUL = frozenset({"itemprop", "property", "name", "rel", "role", "itemtype", "for", "headers"})
# These mark the one of several choices that the page is about.
_SELECTED = frozenset({"selected", "checked", "aria-current"})
_TEST_HOOK = re.compile(r"data-(?:test|qa|cy|automation|component|field|label|role|type)")
# A site's own tests rely on these, so it keeps them.
_TEST_ID = re.compile(r"data-(?:test|qa|cy|automation)")
# Old pages have no classes, and tell their parts apart by these.
_PRESENTATIONAL = frozenset(
    "align bgcolor border cellpadding color colspan face size target type valign width".split()  # noqa: SIM905
)
# A class such as `card__price`.
_PART_OF_A_BLOCK = re.compile(r"\.[\w-]+__[\w-]+")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]{2,})\d")
_ADDRESS_PART = re.compile(r"(?<!/)(?=(/[A-Za-z][A-Za-z_.-]*[/?]))|[?&]([A-Za-z_]+=)|^(mailto:|tel:)")
_MOST_CLASSES = 5
_MOST_PAIRED_CLASSES = 3
_MOST_ADDRESS_PARTS = 4
_LONGEST_VALUE = 50
_SHORTEST_HINT = 3
# A later position is no riskier than this one.
_HIGHEST_CHARGED_POSITION = 30


class SelectorStep(NamedTuple):
    css: str
    xpath: str
    cost: float
    # Whether it says what the element is for, as a bare tag or a position does not.
    is_named: bool = False
    # Whether it counts, as `:nth-of-type(2)` and `#item-2` do.
    is_positional: bool = False


class _Condition(NamedTuple):
    """A test of an element's attributes."""

    css: str
    predicate: str
    cost: float
    # The class, id or other name that it rests on, if any.
    name: str = ""


@lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """The words by which a field's name is compared with a class or a label, without their plural `s`."""
    words = [word for word in identifier_words(name) if len(word) >= _SHORTEST_HINT and word.isalpha()]
    return frozenset(word.removesuffix("s") for word in words)


def tag_step(element: Element) -> SelectorStep:
    return _tag_step(element.tag)


def _tag_step(tag: str) -> SelectorStep:
    if tag in weights.LANDMARK_TAGS:
        return SelectorStep(css_name(tag), xpath_name(tag), weights.LANDMARK_TAGS[tag], is_named=True)
    cost = weights.SUBHEADING_TAG if tag in _SUBHEADINGS else weights.OTHER_TAG
    return SelectorStep(css_name(tag), xpath_name(tag), cost)


def steps(element: Element, hints: frozenset[str] = frozenset()) -> list[SelectorStep]:
    """Cheapest first. A name that shares a word with `hints`, the field's own name, is cheaper."""
    attributes = []
    for name in element.attrs:
        value = element.attr(name) or ""
        if name in ("class", "href") or len(value) <= _LONGEST_VALUE:
            attributes.append((name, value))
    return list(_steps(element.tag, tuple(attributes), hints))


@lru_cache(maxsize=2048)
def _steps(
    tag_name: str, attributes: tuple[tuple[str, str], ...], hints: frozenset[str]
) -> list[SelectorStep]:
    tag = _tag_step(tag_name)
    found = [tag]
    for css, predicate, cost, name in _conditions(dict(attributes)):
        if not is_writable(predicate):
            continue
        is_hinted = bool(hints & words_of(name))
        if is_hinted:
            cost -= weights.HINT_DISCOUNT
        prefix = "" if css.startswith("#") else tag.css
        xpath = f"{tag.xpath}[{predicate}]"
        step = SelectorStep(prefix + css, xpath, cost, bool(name), is_positional=name[-1:].isdigit())
        found.append(step)
        if prefix and is_hinted and _PART_OF_A_BLOCK.fullmatch(css):
            # So exact a name needs no tag, and the tag may be a link's in one record and not in the next.
            found.append(
                step._replace(css=css, xpath=f"*[{predicate}]", cost=cost - weights.TAGLESS_DISCOUNT)
            )
    return sorted(found, key=lambda step: step.cost)


def positions(element: Element) -> list[SelectorStep]:
    """Its place among the siblings of its tag, from the start and, if it is the last of several, as such."""
    tag = tag_step(element)
    number = rank(element)
    css = ":first-of-type" if number == 1 else f":nth-of-type({number})"
    cost = _position_cost(element, number)
    found = [SelectorStep(tag.css + css, f"{tag.xpath}[{number}]", cost, is_positional=True)]
    is_last = not any(isinstance(node, Element) and node.tag == element.tag for node in element.next_siblings)
    if is_last and number > 1:
        css, xpath = f"{tag.css}:last-of-type", f"{tag.xpath}[last()]"
        found.append(SelectorStep(css, xpath, weights.LAST_POSITION, is_positional=True))
    return found


def _position_cost(element: Element, number: int) -> float:
    if element.tag in ("td", "th"):
        return weights.COLUMN_POSITION
    if number == 1:
        return weights.FIRST_POSITION
    return weights.LATER_POSITION + weights.PER_POSITION * min(number, _HIGHEST_CHARGED_POSITION)


def rank(element: Element) -> int:
    """Its place among the siblings of its tag, from 1."""
    earlier = element.xpath(f"count(preceding-sibling::{xpath_name(element.tag)})")
    assert isinstance(earlier, float)
    return 1 + int(earlier)


def is_heading_row(row: Element, record: Element) -> bool:
    """Whether a row begins the record's table, and names its columns without using `th`.

    Such a row is best left out by its position, since a record too may lack a link or be set in bold.
    """
    first_row = "table > tbody:only-of-type > tr:first-child:not(:has(th))"
    if row.parent != record.parent or not row.matches(first_row):
        return False
    return len(row.select(":scope > td")) == len(record.select(":scope > td")) > 1


def address_parts(element: Element) -> list[str]:
    """The folders and parameters of a link, which tell what kind of page it leads to."""
    return _address_parts(element.attr("href") or "")


def name_conditions(element: Element) -> list[tuple[str, str]]:
    """The element's id and classes, each as a condition in CSS and in XPath."""
    conditions = []
    if name := stable_id(element):
        conditions.append((f"#{css_name(name)}", f"[@id={xpath_string(name)}]"))
    for name in stable_classes(element):
        conditions.append((f".{css_name(name)}", f"[{xpath_has_class(name)}]"))
    return conditions


def _address_parts(address: str) -> list[str]:
    found = _ADDRESS_PART.findall(address)
    return list(dict.fromkeys("".join(groups) for groups in found))[:_MOST_ADDRESS_PARTS]


def _conditions(attributes: dict[str, str]) -> Iterator[_Condition]:
    yield from _class_conditions(attributes.get("class", ""))
    for name in sorted(_SELECTED.intersection(attributes)):
        yield _Condition(f"[{name}]", f"@{name}", weights.SELECTED_ATTRIBUTE, name)
    for name, value in attributes.items():
        if value and name == "id":
            yield from _id_conditions(value)
        elif value and name not in ("class", "href"):
            yield from _value_conditions(name, value)
    for depth, part in enumerate(_address_parts(attributes.get("href", ""))):
        cost = weights.ADDRESS_PART + weights.PER_FOLDER_DEPTH * depth
        yield _Condition(f"[href*={css_string(part)}]", f"contains(@href, {xpath_string(part)})", cost, part)


def _id_conditions(name: str) -> Iterator[_Condition]:
    cost = weights.UNSTABLE_ID
    if is_stable(name):
        cost = weights.NUMBERED_ID if name[-1].isdigit() else weights.ID
    yield _Condition(f"#{css_name(name)}", f"@id={xpath_string(name)}", cost, name)
    if series := _NUMBERED.match(name):
        stem = series[1]
        predicate = f"starts-with(@id, {xpath_string(stem)})"
        yield _Condition(f"[id^={css_string(stem)}]", predicate, weights.ID_PREFIX, stem)


def _value_conditions(name: str, value: str) -> Iterator[_Condition]:
    css, predicate = f"[{css_name(name)}={css_string(value)}]", f"@{name}={xpath_string(value)}"
    if name == "itemprop":
        yield _Condition(css, predicate, weights.ITEMPROP, value)
    elif name in _MEANINGFUL or _TEST_HOOK.match(name):
        yield _Condition(css, predicate, _naming_attribute_cost(name, value), value)
    elif name in _PRESENTATIONAL:
        yield _Condition(css, predicate, weights.PRESENTATIONAL_ATTRIBUTE)
    elif name == "style":
        yield _Condition(css, predicate, weights.STYLE_ATTRIBUTE)


def _naming_attribute_cost(name: str, value: str) -> float:
    # Such a value may be a phrase or an address, and only its words need be a person's.
    if _NUMBERED.match(value) or not is_stable(re.sub(r"[^\w-]+", "-", value)):
        return weights.UNSTABLE_ATTRIBUTE
    return weights.TEST_ID if _TEST_ID.match(name) else weights.MEANINGFUL_ATTRIBUTE


def _class_conditions(written: str) -> Iterator[_Condition]:
    names = sorted(dict.fromkeys(written.split()), key=_class_cost)[:_MOST_CLASSES]
    whole = f"@class={xpath_string(written)}"
    tests = {name: whole if name == written else f"contains(@class, {xpath_string(name)})" for name in names}
    for name in names:
        yield _Condition(f".{css_name(name)}", tests[name], _class_cost(name), name)
        if stem := stable_prefix(name):
            predicate = f"contains(@class, {xpath_string(stem)})"
            yield _Condition(f"[class*={css_string(stem)}]", predicate, weights.CLASS_PREFIX, stem)
    for one, other in itertools.combinations(names[:_MOST_PAIRED_CLASSES], 2):
        css, cost = f".{css_name(one)}.{css_name(other)}", _class_cost(other) + weights.SECOND_CLASS
        yield _Condition(css, f"{tests[one]} and {tests[other]}", cost, f"{one} {other}")
    if len(names) == 1:
        # This tells `price` from `price old`.
        cost = _class_cost(names[0]) + weights.EXACT_CLASS_ATTRIBUTE
        yield _Condition(f"[class={css_string(written)}]", whole, cost, written)


def _class_cost(name: str) -> float:
    if not is_stable(name):
        return weights.UNSTABLE_CLASS
    if is_layout_class(name):
        return weights.LAYOUT_CLASS
    if name[-1].isdigit():
        return weights.NUMBERED_CLASS
    return weights.MODIFIER_CLASS if "--" in name else weights.CLASS
