"""What a page says of its list's length, so that a run that gets too few records fails."""

from __future__ import annotations

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.heuristics.page_purpose import is_total_header
from wndl_scrapy.heuristics.pagination.buttons import more_button_after
from wndl_scrapy.heuristics.pagination.cursors import JsonMember, sign_of_more
from wndl_scrapy.heuristics.pagination.numbers import has_page_numbers
from wndl_scrapy.heuristics.pagination.words import PAGE_SIZE, TOTAL
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.learn.prove.totals import stated_totals
from wndl_scrapy.record.capture.json_paths import jmespath_to, json_selector
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.record.infer.listing import Listing
from wndl_scrapy.record.infer.page_lists import data_listing
from wndl_scrapy.record.infer.pagination.detect import next_page
from wndl_scrapy.record.infer.visited_page import VisitedPage
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

_LENGTH_IN_CONTENT_RANGE: Attributes = (("Header", "Content-Range"), ("Regex", r"/(\d+)"))


def total_for(visited: VisitedPage, rule: Listing, *, has_certain_loop: bool) -> Attributes | None:
    """A `<Total>`: the one that the page states, or else one that the first page alone does not meet."""
    page, size = visited.page, len(rule.rows(visited.page))
    stated = _json_total(visited, rule) if page.is_json else _markup_total(visited, rule)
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
        total = _json_total(visited, rule)
        says_more = bool(sign_of_more(page) or (total and str(value_of(total, page)) != str(size)))
    else:
        says_more = any(
            total.is_certain and total.number > size for total in stated_totals(page, rule.elements(page))
        )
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
        return has_page_numbers(visited.page)
    shown = visited.arrival.shown
    if shown is None:
        return False
    listing = data_listing(shown)
    return has_page_numbers(shown) or (listing is not None and more_button(shown, listing) is not None)


def _json_total(visited: VisitedPage, rule: Listing) -> Attributes | None:
    """Of several numbers, a plain `total` may count all that the site has, whatever was searched for."""
    page, size = visited.page, len(rule.rows(visited.page))
    members = page_members(page)
    # Among fractions, and with no sign of more pages, `total` may be a sum of money.
    may_be_money = any(type(member.value) is float for member in members) and not sign_of_more(page)
    counts = [
        each
        for each in members
        if type(each.value) is int and _could_count(each.value, size, may_be_money=may_be_money)
    ]
    own_names = _names_of_its_count(rule)
    seen = _records_seen(visited, rule)
    saw_the_end = len(rule.rows(visited.pages[-1])) < size

    def merit(total: JsonMember) -> tuple[bool, bool, int]:
        is_larger_or_whole = total.value > size or not (visited.steps or fills_its_limit(visited, rule))
        return (
            saw_the_end and total.value == seen,
            total.name in own_names and is_larger_or_whole,
            total.value,
        )

    totals = [each for each in counts if TOTAL.fullmatch(each.name) or each.name in own_names]
    return json_selector(max(totals, key=merit).place) if totals else _header_total(page, size)


def _names_of_its_count(rule: Listing) -> set[str]:
    """Such as `messages_count` and `total_messages`, for a list called `messages`."""
    name = slug(dict(rule.records or ()).get("JSON", "").rpartition(".")[2])
    return {f"{name}_count", f"{name}_total", f"total_{name}"}


def _header_total(page: Page, size: int) -> Attributes | None:
    named: list[Attributes] = [(("Header", name.title()),) for name in page.headers if is_total_header(name)]
    for selector in (*named, _LENGTH_IN_CONTENT_RANGE):
        stated = str(value_of(selector, page))
        if (
            stated.isdecimal()
            and int(stated) >= size
            and "bytes" not in page.headers.get("content-range", "")
        ):
            return selector
    return None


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
    for total in stated_totals(visited.page, rule.elements(visited.page), is_optional=visited.varies):
        # A number whose words leave doubt counts if the visit reached the last page, and saw just that many.
        is_confirmed = total.number == seen and not any(map(next_page, visited.pages[-1:]))
        if is_confirmed or (total.is_certain and total.number > size):
            return total.selector
    return None
