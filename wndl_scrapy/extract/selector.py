"""CSS and XPath selectors over a browser's tree."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

from cssselect import SelectorError as CssselectError
from parsel import css2xpath

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.xpath_fast_paths import short_cut
from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Element, Node, Text, XPathString
from wndl_scrapy.web.page import Page


class Piece(NamedTuple):
    """An attribute of an element, or with no `attribute` a text node in it."""

    element: Element
    attribute: str | None
    text: str


class Json(NamedTuple):
    value: Any
    path: str


Context: TypeAlias = Node | Json
Match: TypeAlias = Context | Piece | str | float | bool

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_CSS_TOKEN = re.compile(rf"{_STRING}|\\[0-9a-fA-F]{{1,6}}\s?|\\.|.", re.DOTALL)
_PSEUDO = re.compile(r"""::(?:text|attr\(\s*["']?([^\s"')]+)["']?\s*\))$""")
_XPATH_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_XPATH_CALL = re.compile(r"(?<![\w.:-])((?:[A-Za-z][\w-]*:)?[A-Za-z][\w-]*)\s*\(")
_XPATH_OPERATORS = {"and", "or", "div", "mod"}
_FROM_THE_ROOT = re.compile(r"((?:^|[|(,])\s*)/")
_PREDICATE = re.compile(r"\[[^][]*\]")
_COMBINATORS = " \t\n>+~"
_NO_PAGE = dom.parse("")


class SelectorError(ValueError):
    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what)
        self.what, self.remedy = what, remedy


class Selector(Protocol):
    @property
    def source(self) -> str: ...

    def all(self, context: Context, page: Page) -> list[Match]:
        """Every match, in page order."""

    def first(self, context: Context, page: Page) -> Match | None: ...


class FromAll(ABC):
    """A selector with no quicker way to its first match."""

    @abstractmethod
    def all(self, context: Context, page: Page) -> list[Match]: ...

    def first(self, context: Context, page: Page) -> Match | None:
        return next(iter(self.all(context, page)), None)


def root_of(page: Page) -> Context:
    return Json(page.json, "") if page.is_json else page.document


def holds(selector: Selector, page: Page) -> bool:
    """Whether it matches. A test, in XPath or JMESPath, must also be true."""
    match = selector.first(root_of(page), page)
    return match.value is not False if isinstance(match, Json) else bool(match)


class XPath(FromAll):
    def __init__(self, source: str, *, in_record: bool = False) -> None:
        self.source = self._expression = source
        code = _XPATH_STRING.sub("''", source)
        paths, count = code, 1
        while count:
            paths, count = _PREDICATE.subn("", paths)
        if in_record and _FROM_THE_ROOT.search(paths):
            mended = _FROM_THE_ROOT.sub(r"\1./", source)
            raise SelectorError(
                f"XPath {source} starts from the page's root, so every record would get the same value",
                f"write {mended if '//' in mended else './/…'}, or move the Field out of Records",
            )
        if "$" in code:
            raise SelectorError(f"XPath {source} uses a variable", "a rule sees only its page; remove it")
        try:
            self._compiled = dom.XPath(source, smart_strings=True)
        except ValueError as error:
            raise SelectorError(f"XPath {source} is not valid ({error})", "write XPath 1.0") from None
        for name in set(_XPATH_CALL.findall(code)) - _XPATH_OPERATORS:
            if _is_unknown_function(name):
                raise SelectorError(f"XPath has no function {name}()", "use an XPath 1.0 function")
        self._short_cut = short_cut(source, code)

    def all(self, context: Context, page: Page) -> list[Match]:
        if isinstance(context, Json):
            return []
        try:
            if page.namespaces:
                result = context.xpath(self._expression, namespaces=page.namespaces, smart_strings=True)
            else:
                result = (self._short_cut or self._compiled)(context)
        except (ValueError, TypeError, re.error) as error:
            raise PageError(f"XPath {self.source} cannot be evaluated ({error})") from None
        if not isinstance(result, list):
            return [result]
        # White space between tags is a text node, but never the one that a user means.
        return [
            Piece(match.getparent(), match.attrname, str(match)) if isinstance(match, XPathString) else match
            for match in result
            if not (isinstance(match, XPathString) and match.is_text and match.isspace())
        ]


def _is_unknown_function(name: str) -> bool:
    try:
        _NO_PAGE.xpath(f"{name}()")
    except (ValueError, TypeError) as error:
        return "unknown function" in str(error)
    return False


class _NativeCss:
    def __init__(self, source: str, elements: str, itself: str, attribute: str | None, text: bool) -> None:
        self.source = source
        self._elements, self._itself = elements, itself
        self._attribute, self._text = attribute, text
        _NO_PAGE.select(elements)

    def all(self, context: Context, page: Page) -> list[Match]:
        if isinstance(context, Json):
            return []
        elements = context.select(self._elements)
        if self._itself and isinstance(context, Element) and context.matches(self._itself):
            elements.insert(0, context)
        if self._attribute:
            name = self._attribute
            return [Piece(element, name, v) for element in elements if (v := element.attr(name)) is not None]
        if self._text:
            return [piece for element in elements for piece in _own_text(element)]
        return list(elements)

    def first(self, context: Context, page: Page) -> Match | None:
        if isinstance(context, Json):
            return None
        is_itself = self._itself and isinstance(context, Element) and context.matches(self._itself)
        element = context if is_itself else context.select_one(self._elements)
        if not isinstance(element, Element) or not (self._attribute or self._text):
            return element
        if self._attribute and (value := element.attr(self._attribute)) is not None:
            return Piece(element, self._attribute, value)
        if self._text and (piece := next(_own_text(element), None)):
            return piece
        return next(iter(self.all(context, page)), None)


def _own_text(element: Element) -> Iterator[Piece]:
    for child in element.children:
        if isinstance(child, Text) and not child.data.isspace():
            yield Piece(element, None, child.data)


class _TranslatedCss(XPath):
    """For what parsel adds to CSS and a browser's matcher cannot do."""

    def __init__(self, source: str, arms: list[str]) -> None:
        super().__init__(" | ".join(map(css2xpath, arms)))
        self.source = source


class _NextSibling(FromAll):
    """`a + b …` in a record. XPath would list every later sibling, for each record."""

    def __init__(self, source: str, before: Selector, rest: str) -> None:
        self.source, self._before = source, before
        first = _PSEUDO.sub("", _split(rest, _COMBINATORS)[0])
        self._rest = css(f"{first}:scope{rest[len(first) :]}", in_record=True)

    def all(self, context: Context, page: Page) -> list[Match]:
        found: list[Match] = []
        for element in self._before.all(context, page):
            later = element.next_siblings if isinstance(element, Element) else iter(())
            if sibling := next((node for node in later if isinstance(node, Element)), None):
                found += self._rest.all(sibling, page)
        return found


def css(source: str, *, in_record: bool = False) -> Selector:
    """In a record, the whole selector lies at or below the record, or steps to its later siblings."""
    arms = [_anchored(arm.strip(), in_record) for arm in _split(source, ",")]
    pseudos = [_PSEUDO.search(arm) for arm in arms]
    bare = [arm[: pseudo.start()] if pseudo else arm for arm, pseudo in zip(arms, pseudos, strict=True)]
    try:
        head = _split(arms[0], _COMBINATORS)[0]
        tail = arms[0][len(head) :].lstrip()
        if in_record and len(arms) == 1 and re.fullmatch(r"\+(?:(?!:contains\(|~|\s::text).)+", tail):
            return _NextSibling(source, css(head, in_record=True), tail[1:].strip())
        if len({pseudo and pseudo[0] for pseudo in pseudos}) > 1 or any(
            _needs_translation(arm, in_record) for arm in bare
        ):
            return _TranslatedCss(source, arms)
        pseudo = pseudos[0]
        attribute, text = pseudo[1] if pseudo else None, bool(pseudo and not pseudo[1])
        if not in_record:
            return _NativeCss(source, ", ".join(bare), "", attribute, text)
        compounds = [_split(arm, _COMBINATORS)[0] for arm in bare]
        elements = (
            arm if first == arm else f"{first}:is(:scope, :scope *){arm[len(first) :]}"
            for arm, first in zip(bare, compounds, strict=True)
        )
        itself = ", ".join(arm for arm, first in zip(bare, compounds, strict=True) if first == arm)
        return _NativeCss(source, ", ".join(elements), itself, attribute, text)
    except (ValueError, CssselectError, RecursionError) as error:
        reason = re.sub(r'^invalid CSS selector ".*": | at position \d+$', "", str(error))
        remedy = "put it in XPath= instead" if source.startswith(("/", "./")) else "mend the selector"
        raise SelectorError(f"CSS {source} is not valid ({reason})", remedy) from None


def is_part(selector_source: str) -> bool:
    """Whether a CSS selector ends in ::text or ::attr(), and so gives no element."""
    return bool(_PSEUDO.search(selector_source.strip()))


def _anchored(arm: str, in_record: bool) -> str:
    if in_record and arm.startswith((">", "+", "~")):
        return f":scope {arm}"
    return f"*{arm}" if arm.startswith("::attr") else arm


def _needs_translation(arm: str, in_record: bool) -> bool:
    after_first = arm[len(_split(arm, _COMBINATORS)[0]) :].lstrip()
    below = not arm[-1:].strip()  # `p ::text` is all the text below p
    return ":contains(" in arm or below or (in_record and after_first.startswith(("+", "~")))


def _split(source: str, separators: str) -> list[str]:
    """Cut at the separators that are outside strings and brackets."""
    parts, depth = [""], 0
    for token in _CSS_TOKEN.findall(source):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if depth == 0 and len(token) == 1 and token in separators:
            parts.append("")
        else:
            parts[-1] += token
    return parts
