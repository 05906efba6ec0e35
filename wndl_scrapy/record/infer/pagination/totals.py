"""What a page says of its list's length, so that a run that gets too few records fails."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wndl_scrapy.extract.quoting import css_name, xpath_has_class, xpath_name, xpath_string
from wndl_scrapy.heuristics.names import stable_classes, stable_id
from wndl_scrapy.heuristics.pagination.buttons import more_button_after
from wndl_scrapy.heuristics.pagination.cursors import sign_of_more
from wndl_scrapy.heuristics.pagination.numbers import following_numbers
from wndl_scrapy.heuristics.pagination.totals import LONGEST_STATEMENT, TotalPattern, total_patterns
from wndl_scrapy.heuristics.pagination.words import FIRST_OF_SEVERAL, PAGE_SIZE, TOTAL
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.record.capture.json_paths import jmespath_to, json_selector
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing, value_of
from wndl_scrapy.record.infer.page_lists import data_listing
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_STATEMENT_TAGS = "p, div, span, h1, h2, h3, td, caption, form, nav"
_NEVER_A_STATEMENT = "a, label, button, header, footer, aside"
# An element's raw text has its white space still in it. One that is this long is not worth a closer look.
_LONGEST_RAW_STATEMENT = 10 * LONGEST_STATEMENT


class _StatedTotal(NamedTuple):
    selector: Attributes
    number: int
    # Whether its words leave no doubt that it counts the list.
    is_certain: bool


def total_for(visited: VisitedPage, rule: Listing, *, has_certain_loop: bool) -> Attributes | None:
    """A `<Total>`: the one that the page states, or else one that the first page alone does not meet."""
    page, size = visited.page, len(rule.rows(visited.page))
    stated = _json_total(page, size) if page.is_json else _markup_total(visited, rule)
    if stated or has_certain_loop:
        return stated
    if rule.records and (more := _more_pages_expression(page)):
        return (("JSON", f"{more} && sum([length({rule.records[0][1]}), `1`]) || `0`"),)
    if _saw_more_pages(visited, rule):
        least = max(_records_seen(visited, rule), size + 1)
        return (("JSON", f"`{least}`"),) if page.is_json else (("XPath", str(least)),)
    return None


def seems_longer(visited: VisitedPage, rule: Listing) -> bool:
    """Whether the list goes on after its first page."""
    page, size = visited.page, len(rule.rows(visited.page))
    if page.is_json:
        total = _json_total(page, size)
        says_more = bool(sign_of_more(page) or (total and value_of(total, page) != size))
    else:
        says_more = any(total.is_certain and total.number > size for total in _stated_totals(page, rule))
    return says_more or _saw_more_pages(visited, rule)


def fills_its_limit(visited: VisitedPage, rule: Listing) -> bool:
    """Whether the list is exactly as long as its request allowed."""
    size = str(len(rule.rows(visited.page)))
    return any(
        PAGE_SIZE.fullmatch(slot.slug) and value == size for slot, value in visited.sent.values.items()
    )


def more_button(page: Page, rule: Listing) -> Element | None:
    """The control after a list that shows more of it."""
    records = rule.elements(page)
    return more_button_after(records[-1]) if records else None


def _saw_more_pages(visited: VisitedPage, rule: Listing) -> bool:
    saw_more_records = bool(visited.steps) and _records_seen(visited, rule) > len(rule.rows(visited.page))
    return saw_more_records or _has_pager(visited)


def _records_seen(visited: VisitedPage, rule: Listing) -> int:
    """How many records the visit saw. A page that it saw twice counts once."""
    sizes = {str(rows): len(rows) for rows in map(rule.rows, visited.pages)}
    return sum(sizes.values())


def _has_pager(visited: VisitedPage) -> bool:
    """Whether the user saw a control for the next page, even one that only a script can follow."""
    if not visited.page.is_json:
        return _has_page_numbers(visited.page)
    shown = visited.arrival.shown
    if shown is None:
        return False
    listing = data_listing(shown)
    return _has_page_numbers(shown) or (listing is not None and more_button(shown, listing) is not None)


def _has_page_numbers(page: Page) -> bool:
    if FIRST_OF_SEVERAL.search(visible_text(page.document) or ""):
        return True
    return any(following_numbers({link: visible_text(link) or "" for link in page.document.select("a")}))


def _json_total(page: Page, size: int) -> Attributes | None:
    members = page_members(page)
    # Among fractions, and with no sign of more pages, `total` may be a sum of money.
    may_be_money = any(type(member.value) is float for member in members) and not sign_of_more(page)
    totals = []
    for member in members:
        is_total = TOTAL.fullmatch(member.name) and type(member.value) is int
        if is_total and _could_count(member.value, size, may_be_money=may_be_money):
            totals.append((member.value, json_selector(member.place)))
    return max(totals)[1] if totals else None


def _could_count(number: int, size: int, *, may_be_money: bool) -> bool:
    return number == size or (number > size and not may_be_money)


def _more_pages_expression(page: Page) -> str | None:
    """A JMESPath expression that holds while a JSON response has more pages."""
    sign = sign_of_more(page) if page.is_json else None
    if sign is None:
        return None
    path = jmespath_to(sign.place)
    return f"{path} > `1`" if sign.is_page_count else path


def _markup_total(visited: VisitedPage, rule: Listing) -> Attributes | None:
    size, seen = len(rule.rows(visited.page)), _records_seen(visited, rule)
    for total in _stated_totals(visited.page, rule, is_optional=visited.varies):
        # A number whose words leave doubt counts if the visit reached the last page, and saw just that many.
        is_confirmed = total.number == seen and not any(map(next_page, visited.pages[-1:]))
        if is_confirmed or (total.is_certain and total.number > size):
            return total.selector
    return None


def _stated_totals(page: Page, rule: Listing, *, is_optional: bool = False) -> Iterator[_StatedTotal]:
    """Each number outside the records that may be the list's length.

    With `is_optional`, the selector gives 0 on a page that states none. A list of one page often has other words.
    """
    records = set(rule.elements(page))
    for element in page.document.select(_STATEMENT_TAGS):
        if len(element.text) > _LONGEST_RAW_STATEMENT or element.closest(_NEVER_A_STATEMENT):
            continue
        if not records.isdisjoint((element, *element.ancestors)):
            continue
        for pattern in total_patterns(visible_text(element) or ""):
            if selector := _statement_selector(element, pattern, page, is_optional=is_optional):
                number = int(str(value_of(selector, page)).replace(",", ""))
                yield _StatedTotal(selector, number, pattern.is_certain)


def _statement_selector(
    element: Element, pattern: TotalPattern, page: Page, *, is_optional: bool
) -> Attributes | None:
    conditions = _name_conditions(element)
    # A bare tag is too weak a selector for a number that may count something else.
    if not conditions and not pattern.is_certain:
        return None
    for css, xpath in [*conditions, ("", "")]:
        if page.document.select_one(element.tag + css) != element:
            continue
        if not is_optional:
            return ("CSS", element.tag + css), ("Regex", pattern.regex)
        or_zero = f"concat(normalize-space(//{xpath_name(element.tag)}{xpath}), ', or {pattern.zero}')"
        return ("XPath", or_zero), ("Regex", pattern.regex)
    return None


def _name_conditions(element: Element) -> list[tuple[str, str]]:
    """The element's id and classes, each as a condition in CSS and in XPath."""
    conditions = []
    if name := stable_id(element):
        conditions.append((f"#{css_name(name)}", f"[@id={xpath_string(name)}]"))
    for name in stable_classes(element):
        conditions.append((f".{css_name(name)}", f"[{xpath_has_class(name)}]"))
    return conditions
