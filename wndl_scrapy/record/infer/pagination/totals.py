"""What a page says of its list's length, so that a run that gets too few records fails."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from wndl_scrapy.heuristics.pagination.links import says_next
from wndl_scrapy.heuristics.pagination.numbers import following_numbers
from wndl_scrapy.learn.css import (
    css_name,
    stable_classes,
    stable_id,
    xpath_has_class,
    xpath_name,
    xpath_string,
)
from wndl_scrapy.record.infer.draft import How
from wndl_scrapy.record.infer.json_records import facts_of
from wndl_scrapy.record.infer.listing import Listing, listings, value_of
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.triggers import words_on
from wndl_scrapy.record.infer.visit_tree import VisitedPage
from wndl_scrapy.record.infer.words import CURSOR, HAS_MORE, PAGE_COUNT, PAGE_SIZE, TOTAL
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

_NUMBER = r"(\d[\d,]*)"
_RANGE_OF = rf"\d ?(?:[-–]|to) ?\d+ of {_NUMBER}"
_COUNTED = re.compile(rf"(?<![\d.,]){_NUMBER} ([^\W\d]{{3,}}s)\b(?! per\b)")
_OF_A_LIST = re.compile(r"results|matches|records|hits", re.IGNORECASE)
_ROUGHLY = re.compile(r"\b(?:about|approx\w*|around|over|more than)\b|~|\d\+", re.IGNORECASE)
_FIRST_OF_SEVERAL = re.compile(r"\bpage 1 (?:of|/) (?:[2-9]|[1-9]\d)", re.IGNORECASE)
_SAYS_MORE = re.compile(r"(?:load|show|see|view) more.*|more", re.IGNORECASE)
_CONTROLS = ":is(button, a, [role=button], [type=button]):not([hidden], :disabled, .disabled, .disabled *)"
_LONGEST_STATEMENT = 80
# How many elements above a list's records its button may begin.
_NEAR = 3


def total_for(stop: VisitedPage, rule: Listing, *, is_sure: bool) -> How | None:
    """A `<Total>`. `is_sure` says that the script has a way through the pages that is more than a guess."""
    size, seen = len(rule.rows(stop.page)), _seen(stop, rule)
    if stop.page.is_json:
        if total := _json_total(stop.page, size):
            return total
        if not is_sure and (sign := _sign_of_more(stop.page)) and rule.records:
            return (("JSON", f"{sign} && sum([length({rule.records[0][1]}), `1`]) || `0`"),)
    else:
        for how, number, is_plain in _stated(stop.page, rule, is_optional=stop.varies):
            # A number whose words leave doubt counts if the visit can vouch for it.
            is_seen = number == seen and not any(map(next_page, stop.pages[-1:]))
            if is_seen or (is_plain and number > size):
                return how
    if not is_sure and ((stop.turns and seen > size) or _has_pager(stop)):
        least = max(seen, size + 1)
        return (("JSON", f"`{least}`"),) if stop.page.is_json else (("XPath", str(least)),)
    return None


def seems_longer(stop: VisitedPage, rule: Listing) -> bool:
    """Whether the list goes on after its first page."""
    page, size = stop.page, len(rule.rows(stop.page))
    if page.is_json:
        total = _json_total(page, size)
        says_more = bool(_sign_of_more(page) or (total and value_of(total, page) != size))
    else:
        says_more = any(is_plain and number > size for _, number, is_plain in _stated(page, rule))
    return says_more or _has_pager(stop) or (bool(stop.turns) and _seen(stop, rule) > size)


def _has_pager(stop: VisitedPage) -> bool:
    """Whether the user saw a control for the next page, be it only for a script to follow."""
    page = stop.arrival.shown if stop.page.is_json else stop.page
    if page is None:
        return False
    drawn = [own for own in listings(page)[:1] if own.is_data] if stop.page.is_json else []
    links = {link: visible_text(link) or "" for link in page.document.select("a")}
    is_stated = _FIRST_OF_SEVERAL.search(visible_text(page.document) or "") is not None
    return is_stated or any(following_numbers(links)) or any(more_button(page, own) for own in drawn)


def fills_its_limit(stop: VisitedPage, rule: Listing) -> bool:
    """Whether the list is exactly as long as its request allowed."""
    size = str(len(rule.rows(stop.page)))
    return any(PAGE_SIZE.fullmatch(slot.word) and value == size for slot, value in stop.sent.values.items())


def _seen(stop: VisitedPage, rule: Listing) -> int:
    pages = {str(rows): len(rows) for page in stop.pages if (rows := rule.rows(page))}
    return sum(pages.values())


def _json_total(page: Page, size: int) -> How | None:
    """Alone, `total` may be a sum of money."""
    facts = list(facts_of(page))
    is_whole = all(type(value) is not float for _, _, value in facts)
    numbers = [(value, how) for word, how, value in facts if TOTAL.fullmatch(word) and type(value) is int]
    fitting = [
        (value, how)
        for value, how in numbers
        if value == size or (value > size and (is_whole or _sign_of_more(page)))
    ]
    return max(fitting)[1] if fitting else None


def _sign_of_more(page: Page) -> str | None:
    """A JMESPath that holds while there are more pages."""
    facts = [(word, how[0][1], value) for word, how, value in facts_of(page)]
    flags = [path for word, path, value in facts if HAS_MORE.fullmatch(word) and value is True]
    if not any(HAS_MORE.fullmatch(word) for word, _, _ in facts):
        flags += (path for word, path, value in facts if CURSOR.search(word) and value and "prev" not in word)
    counts = (path for word, path, n in facts if PAGE_COUNT.fullmatch(word) and type(n) is int and n > 1)
    return next(iter(flags), None) or next((f"{path} > `1`" for path in counts), None)


def _stated(page: Page, rule: Listing, *, is_optional: bool = False) -> Iterator[tuple[How, int, bool]]:
    """Each number that may be the list's length, and whether its words leave no doubt.

    If it `is_optional`, a page that states none gives 0, as a list of one page often has other words.
    """
    records = set(rule.elements(page))
    for element in page.document.select("p, div, span, h1, h2, h3, td, caption, form, nav"):
        if len(element.text) > 10 * _LONGEST_STATEMENT or element.closest(
            "a, label, button, header, footer, aside"
        ):
            continue
        text = visible_text(element) or ""
        if len(text) > _LONGEST_STATEMENT or not records.isdisjoint((element, *element.ancestors)):
            continue
        if _ROUGHLY.search(text):
            continue
        patterns = [(_RANGE_OF, "0-0 of 0", True)] if re.search(_RANGE_OF, text) else []
        # The noun's first letters, as one result has no plural.
        patterns += (
            (f"{_NUMBER} {found[2][:3]}", f"0 {found[2]}", bool(_OF_A_LIST.fullmatch(found[2])))
            for found in _COUNTED.finditer(text)
        )
        marks = {f"#{css_name(name)}": f"[@id={xpath_string(name)}]"} if (name := stable_id(element)) else {}
        marks |= {f".{css_name(name)}": f"[{xpath_has_class(name)}]" for name in stable_classes(element)}
        for pattern, nothing, is_plain in patterns:
            # With no name, an element's place is too weak for a check that is only a precaution.
            for css, test in (marks | {"": ""}).items() if marks or is_plain else ():
                if page.document.select_one(element.tag + css) == element:
                    said = f"concat(normalize-space(//{xpath_name(element.tag)}{test}), ', or {nothing}')"
                    how = (("XPath", said) if is_optional else ("CSS", element.tag + css), ("Regex", pattern))
                    yield how, int(str(value_of(how, page)).replace(",", "")), is_plain
                    break


def more_button(page: Page, rule: Listing) -> Element | None:
    """The control after a list that shows more of it."""
    records = rule.elements(page)
    for holder in islice((records[-1], *records[-1].ancestors), _NEAR) if records else ():
        for sibling in (node for node in holder.next_siblings if isinstance(node, Element)):
            for button in (sibling, *sibling.select("*")):
                if button.matches(_CONTROLS) and (
                    says_next(words := words_on(button)) or _SAYS_MORE.fullmatch(words)
                ):
                    is_link = not (button.attr("href") or "#").startswith(("#", "javascript:"))
                    if says_next(words) or not is_link:
                        return button
    return None
