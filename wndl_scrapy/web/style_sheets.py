"""What a page's style sheets hide, as far as that can be told without a browser.

Sheets can be large, so an element is tried only against the rules that name it, and only when it is read.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from wndl_scrapy.web.dom import Document, Element, Node, StyleSheet, top_of

# The browser puts it on what is hidden, with `display` or `visibility`. On the root, it says that this was done.
HIDDEN_MARK = "data-wndl-hidden"

_HIDING_CLASSES = frozenset(
    {"hidden", "hide", "d-none", "tw-hidden", "is-hidden", "printonly", "print-only", "sortkey"}
)
WITH_A_HIDING_CLASS = ", ".join(f".{name}" for name in sorted(_HIDING_CLASSES))
# As in `hidden md:block` and `d-none d-lg-flex`.
_SHOWN_AT_SOME_WIDTH = re.compile(
    r":!?(?:tw-|d-)?(?:block|flex|inline|grid|table|contents|list-item|line-clamp)"
    r"|\bd-(?:sm|md|lg|x+l)-(?!none)|(?<!\S)(?:show|visible)-|-show\b"
)
# What these hide is shown as soon as the page's scripts have run.
_UNTIL_SCRIPTS_RUN = re.compile(r"cloak|no-?js|js-only|:defined|loading|loaded|lazy", re.IGNORECASE)
# What these hide is shown by a click, as with `.question:not(.open) p`.
_UNTIL_OPENED = re.compile(
    r":not\([.:\[](?:is-)?(?:open|active|show|expanded|selected|current|checked|target)"
    r"|aria-expanded|[.-](?:closed|collapsed|folded)\b",
    re.IGNORECASE,
)
# Even when it is shown, such a thing lies over the text and is no part of it.
_POP_UP_NAME = re.compile(r"tooltip|\btip|pop-?(?:up|over)|modal|dialog|menu|dropdown", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_INNERMOST_RULE = re.compile(r"(?<![^{};])([^{};]++)\{([^{}]*+)}")
_SHOWS = re.compile(r"(?<![\w-])display\s*+:\s*+(?!none)", re.IGNORECASE)
_BRACKETS = r"\[[^][]*+]|\((?:[^()]++|\([^()]*+\))*+\)"
_ALTERNATIVE = re.compile(rf"(?:\\.|{_BRACKETS}|[^,])++")
_COMPOUND = re.compile(r"(?:\\.|[^\s>+~])++")
_CLASS_OR_ID = re.compile(r"[.#](?:\\.|[\w-])++")
_NAME = re.compile(r"(?<![:\w-])(?:\\.|[\w-])++|[.#](?:\\.|[\w-])++")
_TAG = re.compile(r"[\w-]*")
# A rule with none of these sets a default for a tag, which any class outranks.
_IS_SPECIFIC = re.compile(r"[.#\[]")


def has_hiding_class(classes: str) -> bool:
    """Whether one of the classes is commonly used to hide an element, on a screen of any width."""
    return not _HIDING_CLASSES.isdisjoint(classes.split()) and not _SHOWN_AT_SOME_WIDTH.search(classes)


class _SelectorIndex:
    """Selectors, by a class, an id or a tag that their element must have."""

    def __init__(self, selector_lists: Iterable[str]) -> None:
        self.by_name = defaultdict[str, list[str]](list)
        for selectors in selector_lists:
            for selector in _ALTERNATIVE.findall(selectors):
                self.by_name[_needed_name(selector)].append(selector)

    def selects(self, element: Element) -> bool:
        classes = (f".{name}" for name in (element.attr("class") or "").split())
        names = ("", element.tag, f"#{element.attr('id')}", *classes)
        return any(_matches(element, each) for name in names for each in self.by_name.get(name, ()))


def _needed_name(selector: str) -> str:
    """It is blank if any element may match."""
    last = _last_compound(selector)
    name = _CLASS_OR_ID.search(last)
    tag = _TAG.match(last.lower())
    return name[0].replace("\\", "") if name else tag[0] if tag else ""


def _last_compound(selector: str) -> str:
    return "".join(_COMPOUND.findall(re.sub(_BRACKETS, "*", selector))[-1:])


def _matches(element: Element, selector: str) -> bool:
    try:
        return element.matches(selector)
    except (ValueError, RecursionError):
        # As in a browser, a selector that is not understood selects nothing.
        return False


class _ShownNames:
    """The classes, ids and tags that showing rules name, whatever state those rules ask for."""

    def __init__(self, selector_lists: Iterable[str]) -> None:
        # For each selector that has the name: the names in its last part, and all its names.
        self._by_name = defaultdict[str, list[tuple[set[str], set[str]]]](list)
        for selectors in selector_lists:
            for selector in _ALTERNATIVE.findall(selectors):
                last, names = set(_NAME.findall(_last_compound(selector))), set(_NAME.findall(selector))
                for name in names:
                    self._by_name[name].append((last, names))

    def undoes(self, hiding: str) -> bool:
        """As `.open .answer` does for `.answer`, and `.faq.open p` for `.faq p`."""
        own = set(_NAME.findall(_last_compound(hiding)))
        if not own or _POP_UP_NAME.search(hiding):
            return False
        # A tag alone says too little about which elements are meant.
        needed = own if _CLASS_OR_ID.search(" ".join(own)) else set(_NAME.findall(hiding))
        candidates = min((self._by_name.get(name, []) for name in needed | own), key=len)
        return any(own & last and needed <= names for last, names in candidates)


class _DisplayRules(NamedTuple):
    hiding: _SelectorIndex
    # On a screen of any size.
    showing: _SelectorIndex


# The pages of a site mostly have the same sheets.
@lru_cache(maxsize=8)
def _display_rules(sheets: tuple[str, ...], conditional: tuple[str, ...]) -> _DisplayRules:
    """A sheet that applies only at times, such as on a wide screen, can show an element but not hide it."""
    showing = [each for css in (*sheets, *conditional) for each in _showing_selectors(css)]
    shown = _ShownNames(showing)
    hiding = (each for css in sheets for each in _hiding_selectors(css) if not shown.undoes(each))
    return _DisplayRules(_SelectorIndex(hiding), _SelectorIndex(showing))


def _rules_in(styles: list[Element]) -> _DisplayRules:
    sheets = [(style, css) for style in styles if "display" in (css := style.text)]
    return _display_rules(
        tuple(css for style, css in sheets if _is_for_the_screen(style)),
        tuple(css for style, css in sheets if _is_conditional(style)),
    )


def _hiding_selectors(css: str) -> Iterator[str]:
    for rule in StyleSheet(css).rules:
        hides = (rule.style.get("display") or "").lower() == "none"
        if hides and not _UNTIL_SCRIPTS_RUN.search(rule.selector_text):
            selectors = _ALTERNATIVE.findall(rule.selector_text)
            yield from (selector for selector in selectors if not _UNTIL_OPENED.search(selector))


def _showing_selectors(css: str) -> Iterator[str]:
    """The library passes over @media, whose rules may show what others hide."""
    for selectors, body in _INNERMOST_RULE.findall(_COMMENT.sub("", css)):
        if _SHOWS.search(body) and _IS_SPECIFIC.search(selectors):
            yield selectors


class PageStyles:
    """A linked sheet is not fetched, and is taken to give the well-known classes their usual meaning."""

    def __init__(self, top: Node) -> None:
        root = top.root if isinstance(top, Document) else None
        sources = top.select("style, link[rel~=stylesheet i]") if root and not root.attr(HIDDEN_MARK) else []
        self._rules = _rules_in([source for source in sources if source.tag == "style"])
        self._links_a_sheet = any(source.tag == "link" for source in sources)
        self.has_hiding_rules = bool(self._rules.hiding.by_name)
        self._verdicts: dict[Element, bool] = {}

    def hides(self, element: Element) -> bool:
        """An element that any rule shows is not hidden."""
        if element not in self._verdicts:
            self._verdicts[element] = self._may_hide(element) and not self._rules.showing.selects(element)
        return self._verdicts[element]

    def _may_hide(self, element: Element) -> bool:
        classes = element.attr("class") or ""
        if self.has_hiding_rules and self._rules.hiding.selects(element):
            return not _SHOWN_AT_SOME_WIDTH.search(classes)
        return self._links_a_sheet and has_hiding_class(classes)


def styles_of(node: Node) -> PageStyles:
    return _styles_of_page(top_of(node))


_styles_of_page = lru_cache(maxsize=1)(PageStyles)


def _is_for_the_screen(style: Element) -> bool:
    is_for_any_screen = (style.attr("media") or "all").strip().lower() in ("all", "screen")
    return is_for_any_screen and style.closest("noscript, template") is None


def _is_conditional(style: Element) -> bool:
    return not _is_for_the_screen(style) and (style.attr("media") or "").strip().lower() != "print"
