"""Which elements a reader does not see.

The markup says so, or a style sheet. On a rendered page, the browser has marked what the style sheets hide.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from wndl_scrapy.web.dom import Document, Element, Node, Text, top_of
from wndl_scrapy.web.style_sheets import HIDDEN_MARK, WITH_A_HIDING_CLASS, styles_of

MAY_BE_HIDDEN = f"[hidden], [style], [{HIDDEN_MARK}], {WITH_A_HIDING_CLASS}"
_FOR_SCREEN_READERS = (
    ".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .screen-reader-only, .show-for-sr, "
    ".a-offscreen, .offscreen, .element-invisible, .is-sr-only, .slds-assistive-text, .govuk-visually-hidden"
)
# Ruby text is a pronunciation, which stands above its word and is no part of the line.
_OUT_OF_THE_TEXT = "rt, rp, datalist, dialog:not([open])"
MAY_BE_LEFT_OUT = f"{MAY_BE_HIDDEN}, {_FOR_SCREEN_READERS}, {_OUT_OF_THE_TEXT}"

_DECLARATION = re.compile(r"(?:^|;)\s*(display|visibility)\s*:\s*([\w-]+)\s*(!\s*important)?")
_PANEL = "[role=tabpanel], [role=region], [hidden=until-found i], details > *"
_POP_UP = "[role=dialog], [role=menu], [role=listbox], [role=tooltip], .modal, .dropdown-menu"
_PANEL_NAME = re.compile(
    r"(?<![a-z])(?:tabs?(?:content|pane|panel)?|accordion|collaps[a-z]*|spoiler|expand[a-z]*"
    r"|(?:read|show)?more(?:text|content)?|full[-_ ]?(?:text|description))(?![a-z])"
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CONTROLS = ("aria-controls", "data-target", "data-bs-target", "href")
# React sends the late parts of a page in these, and a script moves them into place.
_STREAMED_ID = re.compile(r"S:[0-9a-f]+")
_WRAPPER = "body > *, body > * > *"
_LAYOUT = "div, p, ul, ol, table, section, article, h1"
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_ABBREVIATION = 3


def is_hidden(element: Element) -> bool:
    """Whether the element itself is hidden for good. Its ancestors are not looked at.

    What a click or the page's own start-up shows, such as a tab, is not hidden.
    """
    return _hiding_property(element) is not None and not _is_shown_later(element)


def takes_no_room(element: Element) -> bool:
    """Whether it is hidden so that its neighbours close up."""
    return _hiding_property(element) == "display" and not _is_shown_later(element)


def may_be_hidden(element: Node, selector: str = "*") -> list[Element]:
    """Of the elements that a selector finds, those that are worth asking about."""
    is_any = styles_of(element).has_hiding_rules
    return element.select(selector if is_any else f"{selector}:is({MAY_BE_HIDDEN})")


def left_out(element: Node) -> dict[Element, str]:
    """The elements below this one that add nothing to its text, each with the gap that it leaves."""
    gaps = {hidden: "" for hidden in may_be_hidden(element) if is_hidden(hidden)}
    gaps |= {aside: "" for aside in element.select(_OUT_OF_THE_TEXT) if not _is_in_xml(aside)}
    for spoken in element.select(_FOR_SCREEN_READERS):
        if spoken not in gaps and (twin := _redundant_twin(spoken)):
            gaps[twin] = " "
    return gaps


def _hiding_property(element: Element) -> str | None:
    if mark := element.attr(HIDDEN_MARK):
        return mark
    style = _inline_style(element)
    if style.get("display") == "none" or ("display" not in style and _is_hidden_by_default(element)):
        return "display"
    return "visibility" if style.get("visibility") in ("hidden", "collapse") else None


def _is_hidden_by_default(element: Element) -> bool:
    return element.attr("hidden") is not None or styles_of(element).hides(element)


def _inline_style(element: Element) -> dict[str, str]:
    """The last declaration of a property wins, unless an earlier one is important."""
    declarations = _DECLARATION.findall((element.attr("style") or "").lower())
    return {name: value for name, value, _ in sorted(declarations, key=lambda each: bool(each[2]))}


def _is_shown_later(element: Element) -> bool:
    return _is_in_xml(element) or _is_panel(element) or _is_the_page(element)


def _is_in_xml(element: Element) -> bool:
    """There, `hidden` is an attribute like any other."""
    top = top_of(element)
    return isinstance(top, Document) and top.root is not None and top.root.tag != "html"


def _is_panel(element: Element) -> bool:
    """A tab, a part of an accordion, or the rest of a shortened text."""
    if element.matches(_POP_UP) or element.matches("a, button"):
        return False
    if element.matches(_PANEL) or _has_panel_name(element):
        return True
    parent, own_id = element.parent, element.attr("id")
    if element.matches("div, section, dd, p, ul") and isinstance(parent, Element) and _has_panel_name(parent):
        return True
    return bool(own_id) and own_id in _controlled_ids(top_of(element))


def _has_panel_name(element: Element) -> bool:
    names = f"{element.attr('class') or ''} {element.attr('id') or ''}"
    return bool(_PANEL_NAME.search(_CAMEL_HUMP.sub(" ", names).lower()))


@lru_cache(maxsize=1)
def _controlled_ids(top: Node) -> frozenset[str]:
    ids: set[str] = set()
    for control in top.select("[aria-controls], [data-target], [data-bs-target], a[href^='#']"):
        for attribute in _CONTROLS:
            ids.update((control.attr(attribute) or "").replace("#", " ").split())
    return frozenset(ids)


def _is_the_page(element: Element) -> bool:
    """Some pages hide all that they have until a script has run."""
    if element.tag in ("html", "body", "main") or _STREAMED_ID.fullmatch(element.attr("id") or ""):
        return True
    if not element.matches(_WRAPPER) or element.matches(_POP_UP) or not element.select_one(_LAYOUT):
        return False
    return 2 * _text_length(element) > _body_length(top_of(element))


@lru_cache(maxsize=1)
def _body_length(top: Node) -> int:
    return _text_length(top.select_one("body") or top)


def _text_length(element: Node) -> int:
    code = sum(len("".join(script.text.split())) for script in element.select("script, style, noscript"))
    return len("".join(element.text.split())) - code


def _redundant_twin(spoken: Element) -> Element | None:
    """Of a text for screen readers and a neighbour that says the same, the one to leave out."""
    heard = _words(spoken.text)
    for neighbour in (_nearest(spoken.previous_siblings), _nearest(spoken.next_siblings)):
        if not heard or neighbour is None:
            continue
        seen = _words(neighbour.text)
        if isinstance(neighbour, Element) and neighbour.attr("aria-hidden") == "true":
            if twin := _poorer_twin(spoken, heard, neighbour, seen):
                return twin
        elif _holds(seen, heard) and _is_for_the_eye(neighbour):
            return spoken
    return None


def _poorer_twin(spoken: Element, heard: list[str], shown: Element, seen: list[str]) -> Element | None:
    whole, part = "".join(heard), "".join(seen)
    if not part or is_hidden(shown):
        return None
    is_cut_short = shown.text.rstrip().endswith(("…", "...")) and whole.startswith(part)
    if whole == part or is_cut_short:
        # The spoken text is the whole one, and a spoken price has the point that raised cents do without.
        return shown
    if _holds(heard, seen) or _holds(seen, heard):
        return spoken
    return shown if len(part) >= _SHORTEST_ABBREVIATION and part in whole else None


def _is_for_the_eye(node: Node) -> bool:
    return not (isinstance(node, Element) and (node.matches(_FOR_SCREEN_READERS) or is_hidden(node)))


def _nearest(siblings: Iterable[Node]) -> Node | None:
    return next((node for node in siblings if isinstance(node, Element | Text) and node.text.strip()), None)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _holds(words: list[str], part: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} "
