"""Selectors that will find a link, a button or a form again on another visit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_name, xpath_string
from wndl_scrapy.heuristics.credentials import is_token_name, looks_generated
from wndl_scrapy.heuristics.names import is_stable, stable_id
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.language.write import Attributes, is_writable
from wndl_scrapy.learn.selectors.paths import cheapest, inside
from wndl_scrapy.record.capture.triggers import Trigger
from wndl_scrapy.record.infer.listing import field_in_record, matches
from wndl_scrapy.web.dom import Element, Node
from wndl_scrapy.web.form import BUTTONS
from wndl_scrapy.web.page import Page

PATHS_TRIED = 40
# The count in "Show more (12)" changes from page to page.
_TRAILING_COUNT = "0123456789() "
_NOT_BUTTONS = f":is(input, select)[name]:not({BUTTONS}, :disabled, [type=button i])"
_VISIBLE_CONTROLS = "input[name]:not([type=hidden i]), select[name], textarea[name]"


def selector_for(trigger: Trigger, *, is_constant: bool) -> Attributes:
    """`is_constant` says that the page is always the same one, so that a link can be found by its address."""
    element, page = _element_to_select(trigger), trigger.page
    candidates = [*_by_name(element, is_constant), *selectors_by_text(element)]
    for path in cheapest(inside(element, page.document, frozenset()), PATHS_TRIED):
        if not looks_generated(path.xpath):
            candidates.append(path.query(in_record=False).attributes)
    candidates.append((("XPath", element.xpath_path()),))
    return next(each for each in candidates if is_writable(each[0][1]) and _finds(each, element, page))


def _element_to_select(trigger: Trigger) -> Element:
    """An edge to a form clicks its default button. An edge to a control that is not a button clicks none."""
    submission = trigger.submission
    if submission and submission.omits_its_button:
        return trigger.element.select_one(_NOT_BUTTONS) or trigger.element
    if submission and submission.is_default_button:
        return trigger.element
    return trigger.clicked


def css_for(button: Element, page: Page) -> str:
    """A selector for `<Render Click>`, which takes no XPath."""
    for selector in _by_name(button, is_constant=False):
        if _finds(selector, button, page):
            return selector[0][1]
    for selector in selectors_by_text(button):
        if css := dict(selector).get("CSS"):
            return css
    text = control_text(button).rstrip(_TRAILING_COUNT)
    return f"{css_name(button.tag)}:contains({css_string(text)})"


def _finds(selector: Attributes, element: Element, page: Page) -> bool:
    """Whether the first match is the element, or another link to the same address."""
    first = next(iter(matches(selector, page)), None)
    if first == element:
        return True
    return isinstance(first, Element) and element.tag == "a" and first.attr("href") == element.attr("href")


def _by_name(element: Element, is_constant: bool) -> Iterator[Attributes]:
    tag = css_name(element.tag)
    if name := stable_id(element):
        yield (("CSS", f"{tag}#{css_name(name)}"),)
    attributes = ("name", "action", "href", "src") if is_constant else ("name",)
    for attribute in attributes:
        value = element.attr(attribute)
        if value and _is_lasting(value) and not _is_generated_name(element, attribute):
            yield (("CSS", f"{tag}[{attribute}={css_string(value)}]"),)
    if element.tag == "form":
        for control in element.select(_VISIBLE_CONTROLS):
            yield (("CSS", f"form:has([name={css_string(control.attr('name') or '')}])"),)


def _is_generated_name(element: Element, attribute: str) -> bool:
    """A server reads a control's name, but never a form's, so that one may be made up for each visit."""
    return (element.tag, attribute) == ("form", "name") and not is_stable(element.attr("name") or "")


def _is_lasting(address: str) -> bool:
    """Whether an address will be the same on another visit, as one with a session's id will not."""
    path, _, query = address.partition("?")
    return not (looks_generated(address) or ";" in path or is_token_name(query))


def selectors_by_text(element: Element) -> Iterator[Attributes]:
    """Selectors by what a link or a button says, which stays true when its position and address change."""
    if element.tag == "form":
        return
    tag, text = xpath_name(element.tag), str(element.xpath("normalize-space()"))
    if stem := text.rstrip(_TRAILING_COUNT):
        test = "normalize-space()={}" if stem == text else "starts-with(normalize-space(), {})"
        yield (("XPath", f"//{tag}[{test.format(xpath_string(stem))}]"),)
    for name in "value", "aria-label", "title", "alt":
        value = element.attr(name)
        if value and not value.isdecimal():
            yield (("CSS", f"{css_name(element.tag)}[{name}={css_string(value)}]"),)


def unique_selector_by_text(element: Element, page: Page) -> Attributes | None:
    """The first of the `selectors_by_text` whose first match is the element itself."""
    return next((each for each in selectors_by_text(element) if matches(each, page)[:1] == [element]), None)


def selector_within(
    element: Element, record: Element, records: Sequence[Element], page: Page, attribute: str | None = None
) -> Attributes | None:
    """The selector that finds the element in its record, and a counterpart in the most other records."""

    def records_matched(candidate: Attributes) -> int:
        selector = field_in_record(candidate).selector
        first = selector.first(record, page)
        found = first if isinstance(first, Node) else getattr(first, "element", None)
        if found != element:
            return 0
        return sum(selector.first(each, page) is not None for each in records)

    candidates = []
    for path in cheapest(inside(element, record, frozenset()), PATHS_TRIED):
        target = path.to_attribute(attribute) if attribute else path
        candidates.append(target.query(in_record=True).attributes)
    best = max(candidates, key=records_matched)
    return best if records_matched(best) else None
