"""The ways to describe one element, each with a cost: how likely it is to fail on another page."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wndl_scrapy.learn.css import css_name, css_string, is_stable, xpath_name, xpath_string
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.web.dom import Element

# Tags that say what their content is, and that a page has few of.
_LANDMARKS = {
    "h1": 0.5,
    "title": 1.0,
    "main": 1.0,
    "article": 1.1,
    "time": 1.1,
    "address": 1.1,
    "caption": 1.3,
}
_MEANINGFUL = frozenset({"itemprop", "property", "name", "rel", "role", "itemtype", "for", "headers"})
# What marks the one of several choices that the page is about.
_CHOSEN = frozenset({"selected", "checked", "aria-current"})
_TEST_HOOK = re.compile(r"data-(?:test|qa|cy|automation|component|field|label|role|type)")
# Old pages have no classes, and tell their parts apart by these.
_PRESENTATIONAL = frozenset(
    {
        "align",
        "bgcolor",
        "border",
        "cellpadding",
        "color",
        "colspan",
        "face",
        "size",
        "target",
        "type",
        "valign",
        "width",
    }
)
# A class for the grid or for looks is shared with unrelated parts, and changes with the design.
_LAYOUT = re.compile(
    r"(?:^|[_-])(?:col|row|grid|flex|clearfix|clear|left|right|center|bold|small|large|xs|sm|md|lg|xl)(?:$|[_\d-])"
    r"|^[mp][trblxy]?-|^(?:text|font|bg|w|h|d|align|justify|items)-|^.{1,2}$",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]{2,})\d")
_ADDRESS_PART = re.compile(r"(?<!/)(?=(/[A-Za-z][A-Za-z_.-]*[/?]))|[?&]([A-Za-z_]+=)|^(mailto:|tel:)")
_MOST_CLASSES = 5
_LONGEST_VALUE = 50


class SelectorStep(NamedTuple):
    css: str
    xpath: str
    cost: float
    # Whether it says what the element is for, as a bare tag or a position does not.
    is_named: bool = False
    # Whether it counts, as `:nth-of-type(2)` and `#item-2` do.
    is_positional: bool = False


def words_of(name: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _WORDS.findall(name))


def tag_step(element: Element) -> SelectorStep:
    return _tag_step(element.tag)


def _tag_step(tag: str) -> SelectorStep:
    cost = _LANDMARKS.get(tag, 0.2 if tag in ("h2", "h3", "h4", "h5") else 0.3)
    return SelectorStep(css_name(tag), xpath_name(tag), cost, tag in _LANDMARKS)


def steps(element: Element, hints: frozenset[str] = frozenset()) -> list[SelectorStep]:
    """Cheapest first. A name that shares a word with `hints`, the field's own name, is cheaper."""
    values = ((name, element.attr(name) or "") for name in element.attrs)
    attributes = tuple(
        (name, v) for name, v in values if name in ("class", "href") or len(v) <= _LONGEST_VALUE
    )
    return list(_steps(element.tag, attributes, hints))


@lru_cache(maxsize=2048)
def _steps(
    tag_name: str, attributes: tuple[tuple[str, str], ...], hints: frozenset[str]
) -> list[SelectorStep]:
    tag = _tag_step(tag_name)
    found = [tag]
    for css, predicate, cost, name in _marks(dict(attributes)):
        if is_writable(predicate):
            cost -= 0.4 * bool(hints & words_of(name))
            prefix = "" if css.startswith("#") else tag.css
            found.append(
                SelectorStep(prefix + css, f"{tag.xpath}[{predicate}]", cost, bool(name), name[-1:].isdigit())
            )
    return sorted(found, key=lambda step: step.cost)


def positions(element: Element) -> list[SelectorStep]:
    """Its place among the siblings of its tag, from the start and, if it is the last of several, as such."""
    tag = tag_step(element)
    number = rank(element)
    # A table's columns are the one place where a position has a meaning.
    cost = 0.9 if element.tag in ("td", "th") else 1.3 if number == 1 else 1.8 + 0.15 * min(number, 30)
    css = ":first-of-type" if number == 1 else f":nth-of-type({number})"
    found = [SelectorStep(tag.css + css, f"{tag.xpath}[{number}]", cost, is_positional=True)]
    is_last = not any(isinstance(node, Element) and node.tag == element.tag for node in element.next_siblings)
    if is_last and number > 1:
        found.append(SelectorStep(f"{tag.css}:last-of-type", f"{tag.xpath}[last()]", 2.2, is_positional=True))
    return found


def rank(element: Element) -> int:
    earlier = element.xpath(f"count(preceding-sibling::{xpath_name(element.tag)})")
    assert isinstance(earlier, float)
    return 1 + int(earlier)


def is_heading_row(row: Element, record: Element) -> bool:
    """Whether a table begins with it, and it names the record's columns with no `th`.

    Its place is the safest way to leave it out: a record may lack its link, or be set in bold.
    """
    if row.parent != record.parent or not row.matches(
        "table > tbody:only-of-type > tr:first-child:not(:has(th))"
    ):
        return False
    return len(row.select(":scope > td")) == len(record.select(":scope > td")) > 1


def address_parts(element: Element) -> list[str]:
    """The folders and parameters of a link, which tell what kind of page it leads to."""
    return _address_parts(element.attr("href") or "")


def _address_parts(address: str) -> list[str]:
    found = _ADDRESS_PART.findall(address)
    return list(dict.fromkeys("".join(groups) for groups in found))[:4]


def _marks(attributes: dict[str, str]) -> Iterator[tuple[str, str, float, str]]:
    """CSS, an XPath predicate, a cost, and the name that it rests on, if any."""
    yield from _classes(attributes.get("class", ""))
    for name in sorted(_CHOSEN.intersection(attributes)):
        yield f"[{name}]", f"@{name}", 0.5, name
    for name, value in attributes.items():
        if not value or name in ("class", "href"):
            continue
        css, predicate = f"[{css_name(name)}={css_string(value)}]", f"@{name}={xpath_string(value)}"
        if name == "id":
            # An id with a number in it is often one of a series.
            cost = (1.6 if value[-1].isdigit() else 0.9) if is_stable(value) else 3.5
            yield f"#{css_name(value)}", predicate, cost, value
            if series := _NUMBERED.match(value):
                stem = series[1]
                yield f"[id^={css_string(stem)}]", f"starts-with(@id, {xpath_string(stem)})", 1.7, stem
        elif name in _MEANINGFUL or _TEST_HOOK.match(name):
            yield css, predicate, 0.8 if name == "itemprop" else 3.5 if _NUMBERED.match(value) else 1.2, value
        elif name in _PRESENTATIONAL:
            yield css, predicate, 1.7, ""
        elif name == "style":
            yield css, predicate, 2.2, ""
    # The deeper a folder, the likelier it is to name this page's subject and not the kind of link.
    for depth, part in enumerate(_address_parts(attributes.get("href", ""))):
        yield f"[href*={css_string(part)}]", f"contains(@href, {xpath_string(part)})", 1.7 + 0.1 * depth, part


def _classes(written: str) -> Iterator[tuple[str, str, float, str]]:
    names = sorted(dict.fromkeys(written.split()), key=_class_cost)[:_MOST_CLASSES]
    whole = f"@class={xpath_string(written)}"
    tests = {name: whole if name == written else f"contains(@class, {xpath_string(name)})" for name in names}
    for name in names:
        yield f".{css_name(name)}", tests[name], _class_cost(name), name
    for one, other in itertools.combinations(names[:3], 2):
        css, cost = f".{css_name(one)}.{css_name(other)}", _class_cost(other) + 0.5
        yield css, f"{tests[one]} and {tests[other]}", cost, f"{one} {other}"
    if len(names) == 1:
        # Tells `price` from `price old`.
        yield f"[class={css_string(written)}]", whole, _class_cost(names[0]) + 0.7, written


def _class_cost(name: str) -> float:
    if not is_stable(name):
        return 2.8
    return 1.9 if _LAYOUT.search(name) else 1.4 if name[-1].isdigit() else 1.0
