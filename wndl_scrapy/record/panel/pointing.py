"""From a click in the page as it is shown to the element that was meant, in the page as it was sent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from wndl_scrapy.errors import InputError
from wndl_scrapy.heuristics.names import stable_classes
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.language.write import FieldSpec
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.record.infer.listing import Listing, value_within
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

# What is wanted of an element.
Part: TypeAlias = Literal["text", "link", "picture"]

# The elements that have each kind of address, and the attribute that holds it.
ADDRESSES = {"link": ("a[href]", "href"), "picture": ("img", "src")}

_PATH = re.compile(r":root(?: > [a-z][a-z0-9-]*:nth-of-type\(\d+\)| > :nth-child\(\d+\))*")
_PROSE = "p, ul, ol, pre, blockquote, h2, h3, h4, h5, h6, figure, table, img, hr, br"
# Three words and the end of a sentence, or so many words that none is needed.
_SENTENCE = re.compile(r"(?:\S+ ){2}.*[.!?:…。]\W?|(?:\S+ ){7}.*|\S{8,}。")


class Pointer(NamedTuple):
    """What the user clicked, by its path in the page as it is shown, or else the text that they typed."""

    path: str | None
    text: str = ""
    part: Part = "text"
    # All the values like it are wanted, as a list.
    is_many: bool = False


class PickedValue(NamedTuple):
    page: Page
    # None on a page that is one record.
    record: Element | None
    element: Element
    value: str
    # The attribute that holds the value, if it is an address.
    attribute: str | None = None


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


def pointed_at(pointer: Pointer, shown: Page) -> list[Element]:
    """The elements that may be meant. A click means just one."""
    if pointer.path is not None:
        element = shown.document.select_one(pointer.path) if _PATH.fullmatch(pointer.path) else None
        if element is None:
            raise InputError("The page has changed under that click. Click it again.")
        return [element]
    elements = _elements_with_text(squash(pointer.text), shown)
    if not elements:
        raise InputError("That text is not on the page. Type it as the page shows it.")
    return elements


def _elements_with_text(wanted: str, page: Page) -> list[Element]:
    """The innermost elements that hold the text. Those that hold nothing else come first."""
    if not wanted:
        return []
    holders = [
        element for element in page.document.select("body *") if wanted in squash(control_text(element))
    ]
    parents = {element.parent for element in holders}
    innermost = [element for element in holders if element not in parents]
    return sorted(innermost, key=lambda element: squash(control_text(element)) != wanted)


def shown_values(pointer: Pointer, shown: Page) -> Iterator[PickedValue]:
    """What the user may mean, in the page as it is shown and with no record yet."""
    for element in pointed_at(pointer, shown):
        is_picture = not visible_text(element) and _with_address(element, "picture") is not None
        part = "picture" if is_picture and pointer.part == "text" else pointer.part
        if part != "text":
            yield _address(element, part, shown)
        elif pointer.path is None:
            yield PickedValue(shown, None, element, pointer.text.strip())
        elif text := control_text(element):
            yield PickedValue(shown, None, element, text)
        else:
            raise InputError("There is no text or picture there. Click the value itself.")


def _with_address(element: Element, part: Part) -> Element | None:
    css = ADDRESSES[part][0]
    return element.closest(css) or element.select_one(css)


def _address(pointed: Element, part: Part, page: Page) -> PickedValue:
    element, attribute = _with_address(pointed, part), ADDRESSES[part][1]
    address = element and _address_in(element, attribute, page)
    if element is None or not address:
        raise InputError(f"There is no {part} there. Click one, or choose Text.")
    return PickedValue(page, None, element, address, attribute)


def _address_in(element: Element, attribute: str, page: Page) -> str:
    return str(value_within((("XPath", f"@{attribute}"),), element, page) or "")


def counterpart(element: Element, shown: Page, page: Page) -> Element | None:
    """The same element in the page as its server sent it, before scripts added to it."""

    def content(each: Element, source: Page) -> str:
        return _address_in(each, "src", source) if each.tag == "img" else control_text(each)

    def alike(source: Page) -> list[Element]:
        same_tag = (each for each in source.document.select("*") if each.tag == element.tag)
        return [each for each in same_tag if content(each, source) == wanted]

    wanted = content(element, shown)
    theirs, mine = alike(page), alike(shown)
    # Of several with one text, those in the same kind of place are told from the others.
    if in_place := [each for each in theirs if place_of(each) == place_of(element)]:
        theirs, mine = in_place, [each for each in mine if place_of(each) == place_of(element)]
    return theirs[min(mine.index(element), len(theirs) - 1)] if theirs else None


def place_of(element: Element) -> list[tuple[str, ...]]:
    """Equal for the elements that a template makes at one place, as it does once for each record."""
    around = [node for node in (element, *element.ancestors) if isinstance(node, Element)]
    return [(node.tag, *stable_classes(node)[:1]) for node in around if node.tag not in ("body", "html")]


def picked_value(pointer: Pointer, rule: Listing, shown: Page, sent: Page) -> PickedValue:
    """The value in the page as it was sent, or in the page as it is shown if only scripts put it there."""
    for pointed in shown_values(pointer, shown):
        for page, element in (sent, counterpart(pointed.element, shown, sent)), (shown, pointed.element):
            record = _record_of(element, rule, page) if element else None
            if element and (record or not rule.records):
                pick = pointed._replace(page=page, record=record, element=element)
                return _as_meant(pick, pointer)
    raise InputError(
        "That value is in none of the outlined records. Pick one inside a record, or take another list."
    )


def _as_meant(pick: PickedValue, pointer: Pointer) -> PickedValue:
    """Scripts may have rewritten an address. A click on a paragraph means the whole text that it is a part of."""
    if pick.attribute:
        return pick._replace(value=_address_in(pick.element, pick.attribute, pick.page))
    body = pick.element.parent
    is_one_click = pointer.path is not None and not pointer.is_many
    if is_one_click and isinstance(body, Element) and body != pick.record and _is_paragraph_of(pick, body):
        return pick._replace(element=body, value=visible_text(body) or "")
    return pick


def _is_paragraph_of(pick: PickedValue, body: Element) -> bool:
    if pick.element.tag != "p" or stable_classes(pick.element) or body.tag in ("body", "main"):
        return False
    return visible_text(body) == pick.value or _is_prose(body)


def _is_prose(body: Element) -> bool:
    blocks = [child for child in body.children if isinstance(child, Element)]
    texts = [visible_text(block) or "" for block in blocks if block.tag == "p"]
    sentences = list(filter(_SENTENCE.fullmatch, texts))
    return 2 * len(sentences) > len(texts) and all(block.matches(_PROSE) for block in blocks)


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
    return any(
        text.startswith(("+", "~", "following-sibling", "./following-sibling"))
        for _, text in field.attributes
    )


def part_of(field: FieldSpec) -> Part:
    """What a field takes of its element."""
    selector = field.attributes[0][1]
    if selector.endswith(("attr(href)", "@href")):
        return "link"
    return "picture" if re.search(r"(?:attr\(|@)[\w-]*src\w*\)?$", selector) else "text"
