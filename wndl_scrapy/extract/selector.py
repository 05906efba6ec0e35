"""CSS and XPath selectors over a browser's tree."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from cssselect import SelectorError as CssselectError
from parsel import css2xpath

from wndl_scrapy.errors import PageError
from wndl_scrapy.extract.xpath_fast_paths import fast_path
from wndl_scrapy.web import dom
from wndl_scrapy.web.dom import Element, Node, Text, XPathString
from wndl_scrapy.web.page import Page


class TextMatch(NamedTuple):
    """An attribute of an element, or with no `attribute` a text node in it."""

    element: Element
    attribute: str | None
    text: str


class Json(NamedTuple):
    value: Any
    path: str
    # It is, or is in, one of a page's structured items.
    is_item: bool = False


Context: TypeAlias = Node | Json
Match: TypeAlias = Context | TextMatch | str | float | bool

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_CSS_TOKEN = re.compile(rf"{_STRING}|\\[0-9a-fA-F]{{1,6}}\s?|\\.|.", re.DOTALL)
_PSEUDO = re.compile(r"""::(?:text|attr\(\s*["']?([^\s"')]+)["']?\s*\))$""")
_XPATH_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_XPATH_CALL = re.compile(r"(?<![\w.:-])((?:[A-Za-z][\w-]*:)?[A-Za-z][\w-]*)\s*\(")
_XPATH_OPERATORS = {"and", "or", "div", "mod"}
_FROM_THE_ROOT = re.compile(r"((?:^|[|(,])\s*)/")
_TEXT_OF = re.compile(
    r"(?:normalize-space|string)\((.+)\)|(.*[^/])/(?:/|descendant-or-self::)?text\(\)", re.DOTALL
)
_PREDICATE = re.compile(r"\[[^][]*\]")
_COMBINATORS = " \t\n>+~"
_TO_NEXT_SIBLING = re.compile(r"\+(?:(?!:contains\(|~|\s::text).)+")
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


@runtime_checkable
class _PassesOverBlanks(Protocol):
    """A selector for which a blank element or a JSON null is no match."""

    def finds_blank(self, context: Context, page: Page) -> bool: ...


def finds_blank(selector: Selector, context: Context, page: Page) -> bool:
    """Where a selector gives no value: whether that is because it reached a blank element or a JSON null."""
    if isinstance(selector, _PassesOverBlanks):
        return selector.finds_blank(context, page)
    return selector.first(context, page) is not None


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
        if in_record and _FROM_THE_ROOT.search(_without_predicates(code)):
            relative = _FROM_THE_ROOT.sub(r"\1./", source)
            raise SelectorError(
                f"XPath {source} starts from the page's root, so every record would get the same value",
                f"write {relative if '//' in relative else './/…'}, or move the Field out of Records",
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
        self._fast_path = fast_path(source)

    def all(self, context: Context, page: Page) -> list[Match]:
        if isinstance(context, Json):
            return []
        try:
            if page.namespaces:
                result = context.xpath(self._expression, namespaces=page.namespaces, smart_strings=True)
            else:
                result = (self._fast_path or self._compiled)(context)
        except (ValueError, TypeError, re.error) as error:
            raise PageError(f"XPath {self.source} cannot be evaluated ({error})") from None
        if not isinstance(result, list):
            return [result]
        # White space between tags is a text node, but never the one that a user means.
        return [
            TextMatch(match.getparent(), match.attrname, str(match))
            if isinstance(match, XPathString)
            else match
            for match in result
            if not (isinstance(match, XPathString) and match.is_text and match.isspace())
        ]

    def finds_blank(self, context: Context, page: Page) -> bool:
        if self._holder is None:
            return self.first(context, page) not in (None, "")
        return self._holder.finds_blank(context, page)

    @cached_property
    def _holder(self) -> XPath | None:
        """The path to the element whose text this one takes."""
        text_of = _TEXT_OF.fullmatch(self._expression.strip())
        try:
            return XPath(text_of[1] or text_of[2]) if text_of else None
        except SelectorError:
            return None


def _without_predicates(xpath: str) -> str:
    while _PREDICATE.search(xpath):
        xpath = _PREDICATE.sub("", xpath)
    return xpath


def _is_unknown_function(name: str) -> bool:
    try:
        _NO_PAGE.xpath(f"{name}()")
    except (ValueError, TypeError) as error:
        return "unknown function" in str(error)
    return False


class _NativeCss:
    """CSS that the parser's own matcher runs. `elements` matches below the context, and `itself` on it."""

    def __init__(self, source: str, elements: str, itself: str, attribute: str | None, text: bool) -> None:
        self.source = source
        self._elements, self._itself = elements, itself
        self._attribute, self._text = attribute, text
        # This raises ValueError now if the selector is not valid.
        _NO_PAGE.select(elements)

    def all(self, context: Context, page: Page) -> list[Match]:
        if isinstance(context, Json):
            return []
        elements = context.select(self._elements)
        if self._itself and isinstance(context, Element) and context.matches(self._itself):
            elements.insert(0, context)
        if self._attribute:
            name = self._attribute
            return [
                TextMatch(element, name, v) for element in elements if (v := element.attr(name)) is not None
            ]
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
            return TextMatch(element, self._attribute, value)
        if self._text and (piece := next(_own_text(element), None)):
            return piece
        return next(iter(self.all(context, page)), None)

    def finds_blank(self, context: Context, page: Page) -> bool:
        holders = _NativeCss(self.source, self._elements, self._itself, self._attribute, False)
        return holders.first(context, page) is not None


def _own_text(element: Element) -> Iterator[TextMatch]:
    for child in element.children:
        if isinstance(child, Text) and not child.data.isspace():
            yield TextMatch(element, None, child.data)


class _TranslatedCss(XPath):
    """For what parsel adds to CSS and a browser's matcher cannot do."""

    def __init__(self, source: str, alternatives: list[str]) -> None:
        super().__init__(" | ".join(map(css2xpath, alternatives)))
        self.source = source


class _NextSibling(FromAll):
    """`a + b …` in a record. XPath would list every later sibling, for each record."""

    def __init__(self, source: str, before: Selector, rest: str) -> None:
        self.source, self._before = source, before
        first = _PSEUDO.sub("", _split(rest, _COMBINATORS)[0])
        self._rest = css(f"{first}:scope{rest[len(first) :]}", in_record=True)

    def all(self, context: Context, page: Page) -> list[Match]:
        return [match for sibling in self._siblings(context, page) for match in self._rest.all(sibling, page)]

    def finds_blank(self, context: Context, page: Page) -> bool:
        return any(finds_blank(self._rest, sibling, page) for sibling in self._siblings(context, page))

    def _siblings(self, context: Context, page: Page) -> Iterator[Element]:
        for element in self._before.all(context, page):
            later = element.next_siblings if isinstance(element, Element) else iter(())
            if sibling := next((node for node in later if isinstance(node, Element)), None):
                yield sibling


def css(source: str, *, in_record: bool = False) -> Selector:
    """In a record, the whole selector lies at or below the record, or steps to its later siblings."""
    try:
        return _compile_css(source, in_record)
    except (ValueError, CssselectError, RecursionError) as error:
        reason = re.sub(r'^invalid CSS selector ".*": | at position \d+$', "", str(error))
        remedy = "put it in XPath= instead" if source.startswith(("/", "./")) else "mend the selector"
        raise SelectorError(f"CSS {source} is not valid ({reason})", remedy) from None


def _compile_css(source: str, in_record: bool) -> Selector:
    alternatives = [_anchored(alternative.strip(), in_record) for alternative in _split(source, ",")]
    if in_record and len(alternatives) == 1:
        head, tail = _cut_after_first_compound(alternatives[0])
        if _TO_NEXT_SIBLING.fullmatch(tail.lstrip()):
            return _NextSibling(source, css(head, in_record=True), tail.lstrip()[1:].strip())
    bare = [_PSEUDO.sub("", alternative) for alternative in alternatives]
    pseudo_elements = {whole[len(start) :] for whole, start in zip(alternatives, bare, strict=True)}
    if len(pseudo_elements) > 1 or any(_needs_translation(each, in_record) for each in bare):
        return _TranslatedCss(source, alternatives)
    return _native_css(source, bare, _PSEUDO.search(alternatives[0]), in_record)


def _native_css(
    source: str, alternatives: list[str], pseudo: re.Match[str] | None, in_record: bool
) -> Selector:
    attribute = pseudo[1] if pseudo else None
    is_text = pseudo is not None and attribute is None
    below, itself = [], []
    for alternative in alternatives:
        head, tail = _cut_after_first_compound(alternative)
        if in_record and tail:
            # Otherwise `div a` could match by a `div` that is outside the record.
            below.append(f"{head}:is(:scope, :scope *){tail}")
        else:
            below.append(alternative)
            if in_record:
                itself.append(alternative)
    return _NativeCss(source, ", ".join(below), ", ".join(itself), attribute, is_text)


def selects_text(selector_source: str) -> bool:
    """Whether a CSS selector ends in ::text or ::attr(), and so gives no element."""
    return bool(_PSEUDO.search(selector_source.strip()))


def _anchored(selector: str, in_record: bool) -> str:
    if in_record and selector.startswith((">", "+", "~")):
        return f":scope {selector}"
    return f"*{selector}" if selector.startswith("::attr") else selector


def _needs_translation(selector: str, in_record: bool) -> bool:
    _, tail = _cut_after_first_compound(selector)
    leaves_the_record = in_record and tail.lstrip().startswith(("+", "~"))
    # `p ::text` is all the text below p.
    is_all_text = not selector[-1:].strip()
    return ":contains(" in selector or is_all_text or leaves_the_record


def _cut_after_first_compound(selector: str) -> tuple[str, str]:
    """`li.new > a` gives `li.new` and ` > a`."""
    head = _split(selector, _COMBINATORS)[0]
    return head, selector[len(head) :]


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
