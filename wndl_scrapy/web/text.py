"""The text that a reader sees in an element."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from wndl_scrapy.web.dom import Element, Node, Text
from wndl_scrapy.web.style_sheets import styles_of
from wndl_scrapy.web.visibility import MAY_BE_LEFT_OUT, left_out

UNSEEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})
# Elements that a browser sets apart from the text around them.
BLOCKS = frozenset(
    "address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol "
    "optgroup option p pre search section summary table tbody td tfoot th thead title tr ul xmp".split()
)
_MORE_THAN_TEXT = ",".join([*sorted(UNSEEN | BLOCKS), MAY_BE_LEFT_OUT])

_DIRECTION_MARKS = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
# The scripts whose spelling uses joiners, from Hebrew to Mongolian, and then emoji.
_JOINING = r"\u0590-\u1cff\ua800-\uabff\ufb1d-\ufefc\u2190-\u2bff\U00010000-\U0001ffff"
_NEVER_SEEN = re.compile(r"[\xad\u200b\u2060-\u2064\ufeff]")
_ZERO_WIDTH = re.compile(rf"[\xad\u200b-\u200d\u2060-\u2064\ufeff{_DIRECTION_MARKS}]")
_IDLE_JOINERS = re.compile(rf"(?<![{_JOINING}\u200c\u200d])[\u200c\u200d]++(?![\u0600-\u0dff])")
_DIRECTION_MARK = re.compile(f"[{_DIRECTION_MARKS}]")
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def collapse(text: str) -> str | None:
    """Runs of white space become one space, and characters that show nothing go. Blank text is null."""
    if not text.isascii() and _ZERO_WIDTH.search(text):
        text = _without_zero_width(text)
    return _single_spaced(text)


def _single_spaced(text: str) -> str | None:
    return " ".join(text.split()) or None


def _without_zero_width(text: str) -> str:
    """Joiners stay where they shape letters or emoji, and marks of direction where there are two directions."""
    text = _IDLE_JOINERS.sub("", _NEVER_SEEN.sub("", text))
    return text if _RIGHT_TO_LEFT.search(text) else _DIRECTION_MARK.sub("", text)


def visible_text(
    element: Node, absolute: Callable[[str], str] | None = None, *, with_hidden: bool = False
) -> str | None:
    """With `absolute`, each link's address stands before the link's own text.

    The element is read even if it is hidden itself, since whoever asks has named it. `with_hidden` keeps the
    hidden elements in it too, and the characters that show nothing.
    """
    if absolute is None and _is_only_text(element):
        text = element.text
    else:
        text = "".join(_pieces(element, absolute, {} if with_hidden else left_out(element)))
    return _single_spaced(text) if with_hidden else collapse(text)


def _is_only_text(element: Node) -> bool:
    if element.select_one("*") is None:
        return True
    return element.select_one(_MORE_THAN_TEXT) is None and not styles_of(element).has_hiding_rules


def _pieces(element: Node, absolute: Callable[[str], str] | None, gaps: dict[Element, str]) -> Iterator[str]:
    pending: list[Node | str] = (
        [element] if isinstance(element, Element | Text) else [*reversed(element.children)]
    )
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, Text):
            yield node.data
        elif isinstance(node, Element) and (node.tag not in UNSEEN or node is element):
            pending += [gaps[node]] if node in gaps else _opened(node, absolute)


def _opened(element: Element, absolute: Callable[[str], str] | None) -> list[Node | str]:
    """What an element holds, and what sets it apart, last first."""
    content: list[Node | str] = [*reversed(element.children)]
    if element.tag in BLOCKS:
        return [" ", *content, " "]
    if absolute and element.tag == "a" and (href := element.attr("href")):
        content.append(f" {absolute(href)} ")
    return content
