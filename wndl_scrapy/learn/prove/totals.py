"""What a page says of its list's length."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from wndl_scrapy.extract.quoting import xpath_name
from wndl_scrapy.heuristics.pagination.totals import LONGEST_STATEMENT, TotalPattern, total_patterns
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.prove.rule_spec import RuleSpec, value_of
from wndl_scrapy.learn.selectors.steps import name_conditions
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_STATEMENT_TAGS = "p, div, span, h1, h2, h3, td, caption, form, nav"
_NEVER_A_STATEMENT = "a, label, button, header, footer, aside"
# An element's raw text has its white space still in it. One that is this long is not worth a closer look.
_LONGEST_RAW_STATEMENT = 10 * LONGEST_STATEMENT
_LEAST_ESTIMATE = 10_000
_ROUNDED_TO = 100


class StatedTotal(NamedTuple):
    selector: Attributes
    number: int
    # Whether its words leave no doubt that it counts the list.
    is_certain: bool


def total_of(rule: RuleSpec, pages: Sequence[Page], seen: int, *, is_whole_list: bool) -> StatedTotal | None:
    """The number that counts the list, on whose `pages` there are `seen` distinct records.

    One whose words leave doubt counts only if the whole list has just that many.
    """
    if not pages or pages[0].is_json or rule.within or not rule.records:
        return None
    for total in stated_totals(pages[0], rule.elements(pages[0])):
        is_confirmed = is_whole_list and total.number == seen
        if is_confirmed or (total.number > seen and _is_exact(total)):
            return total
    return None


def _is_exact(total: StatedTotal) -> bool:
    """A search engine estimates its results, and does not always say so."""
    is_rounded = total.number >= _LEAST_ESTIMATE and total.number % _ROUNDED_TO == 0
    return total.is_certain and not is_rounded


def stated_totals(
    page: Page, records: Collection[Element], *, is_optional: bool = False
) -> Iterator[StatedTotal]:
    """Each number outside the records that may be the list's length.

    With `is_optional`, the selector gives 0 on a page that states none. A list of one page often has other words.
    """
    inside = set(records)
    for element in page.document.select(_STATEMENT_TAGS):
        if len(element.text) > _LONGEST_RAW_STATEMENT or element.closest(_NEVER_A_STATEMENT):
            continue
        if not inside.isdisjoint((element, *element.ancestors)):
            continue
        for pattern in total_patterns(visible_text(element) or ""):
            if not pattern.is_certain and element.select_one("a"):
                # The number may end one link, and the noun begin the next.
                continue
            if selector := _statement_selector(element, pattern, page, is_optional=is_optional):
                number = int(str(value_of(selector, page)).replace(",", ""))
                yield StatedTotal(selector, number, pattern.is_certain)


def _statement_selector(
    element: Element, pattern: TotalPattern, page: Page, *, is_optional: bool
) -> Attributes | None:
    conditions = name_conditions(element)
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
