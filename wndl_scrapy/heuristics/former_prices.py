"""How a page marks a figure that no longer holds, such as the price before a sale."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from wndl_scrapy.extract.quoting import css_name
from wndl_scrapy.heuristics.labels import label_of
from wndl_scrapy.heuristics.names import any_of, slug
from wndl_scrapy.web.dom import Element, Text

STRUCK_OUT_CSS = "del, s, strike, [style*=line-through]"

_FORMER = any_of(
    r"was old strike\w* struck crossed line_through rrp msrp list_price prev previous original compare before "
    r"former uvp statt streichpreis ancien avant barr[eé] antes anterior tachado barrato"
)
# Room for a word such as "Was" beside a price. An element with more text than that is about more than the price.
_LONGEST_PREFIX = 12
_SURROUNDING_LEVELS = 3


def says_former(text: str) -> bool:
    """Whether a text, a label or a name has a word such as "was", "old" or "RRP"."""
    return _FORMER.search(slug(text)) is not None


def is_shown_as_former(node: Element | Text) -> bool:
    """Whether a figure is struck out, or its class, its label or a word beside it calls it a former one."""
    if former_mark(node) or _is_struck_out_within(node):
        return True
    texts = [node.text.strip()[:_LONGEST_PREFIX], label_of(node) or ""]
    return says_former(" ".join([*texts, *(element.text for element in _close_around(node))]))


def former_mark(node: Element | Text) -> str | None:
    """A CSS selector for the element, at or around a figure, whose markup makes it a former one."""
    element = node if isinstance(node, Element) else node.parent
    if struck := isinstance(element, Element) and element.closest(STRUCK_OUT_CSS):
        return "[style*=line-through]" if struck.matches("[style*=line-through]") else struck.tag
    for around in _close_around(node):
        for name in filter(says_former, (around.attr("class") or "").split()):
            return f".{css_name(name)}"
    return None


def _is_struck_out_within(node: Element | Text) -> bool:
    struck = node.select_one(STRUCK_OUT_CSS) if isinstance(node, Element) else None
    return struck is not None and struck.text.strip() == node.text.strip()


def _close_around(node: Element | Text) -> Iterator[Element]:
    """The elements that hold a figure and little else."""
    text = "".join(node.text.split())
    digits = sum(map(str.isdigit, text))
    elements = (each for each in chain([node], node.ancestors) if isinstance(each, Element))
    for element in islice(elements, _SURROUNDING_LEVELS):
        whole = "".join(element.text.split())
        # With a second figure in it, its words may be about that one.
        if len(whole) >= len(text) + _LONGEST_PREFIX or sum(map(str.isdigit, whole)) > digits:
            return
        yield element
