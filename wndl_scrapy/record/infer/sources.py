"""Where a page gives a value that a later request sends, so that the script can read it afresh on each run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from wndl_scrapy.extract.quoting import css_name, css_string, xpath_string
from wndl_scrapy.heuristics.names import slug, stable_id
from wndl_scrapy.heuristics.page_purpose import is_cache_buster_name
from wndl_scrapy.heuristics.pagination.words import OFFSET, OFFSET_END, PAGE_NUMBER, PAGE_SIZE
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.learn.prove.rule_spec import value_of
from wndl_scrapy.record.capture.json_paths import JsonPlace, json_selector, last_key
from wndl_scrapy.record.capture.request_params import ParamSlot
from wndl_scrapy.record.infer.draft import can_be_written
from wndl_scrapy.record.infer.json_records import page_members
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

# The code before a quoted value in a script, as in `token = "`. It is looked for in this many characters.
_ASSIGNMENT = re.compile(r"""[\w$-]{2,40}["']?\s*[:=,(]\s*["']$""")
_LONGEST_ASSIGNMENT = 60
# What stands between a name and its value, in code or in an address.
_SEPARATOR = r"""["']?\s*[:=/]\s*["']?"""
# A value in an address, after the segment or the parameter that names it.
_ADDRESS_VALUE = re.compile(r"([^/?&=]*[/=])([^/?&=]+?)(?=(?:\.html?)?(?:[/?&]|$))")


def source_of(value: str, page: Page) -> Attributes | None:
    """A selector that gives the value, such as a token, on this page."""
    if not value:
        return None
    for selector in _selectors_for(value, page):
        if can_be_written(selector) and str(value_of(selector, page)) == value:
            return selector
    return None


def _selectors_for(value: str, page: Page) -> Iterator[Attributes]:
    # A value with these characters may be written with entities, so the page's text does not tell.
    may_be_escaped = any(sign in value for sign in "&<\"'")
    if page.is_json:
        yield from map(json_selector, json_places_of(value, page))
    elif may_be_escaped or value in page.text:
        for element in page.document.select("*"):
            yield from _in_element(value, element)
    yield from _in_headers(value, page)


def json_places_of(value: str, page: Page) -> list[JsonPlace]:
    """Where a JSON page has the value, outside its lists."""
    return [member.place for member in page_members(page) if str(member.value) == value]


def _in_headers(value: str, page: Page) -> Iterator[Attributes]:
    for name, header in page.headers.items():
        if header == value and re.fullmatch(r"[\w.-]+", name):
            yield (("Header", name),)
        elif name == "set-cookie" and (cookie := re.search(rf"([\w.-]+)={re.escape(value)}", header)):
            yield ("Header", "Set-Cookie"), ("Regex", f"{re.escape(cookie[1])}=([^;,]*)")


def _in_element(value: str, element: Element) -> Iterator[Attributes]:
    for attribute in _plain_attributes(element):
        if element.attr(attribute) == value:
            yield from _attribute_selectors(element, attribute)
    start = element.text.find(value) if element.tag == "script" else -1
    if start <= 0:
        return
    if assignment := _ASSIGNMENT.search(element.text[max(0, start - _LONGEST_ASSIGNMENT) : start]):
        words = assignment[0].split()
        code, quote = " ".join(words), assignment[0][-1]
        xpath = f"//script[contains(normalize-space(), {xpath_string(code)})]/text()"
        yield ("XPath", xpath), ("Regex", r"\s*".join(map(re.escape, words)) + f"([^{quote}]*)")


def _plain_attributes(element: Element) -> list[str]:
    """The attributes whose names can stand in `::attr()` as they are."""
    return [name for name in element.attrs if css_name(name) == name]


def _attribute_selectors(element: Element, attribute: str) -> Iterator[Attributes]:
    conditions = []
    if name := element.attr("name"):
        conditions.append(f"[name={css_string(name)}]")
    if name := stable_id(element):
        conditions.append(f"#{css_name(name)}")
    conditions.append(f"[{attribute}]")
    for condition in conditions:
        yield (("CSS", f"{css_name(element.tag)}{condition}::attr({attribute})"),)


def key_source_of(slot: ParamSlot, value: str, page: Page, parent: Page | None) -> Attributes | None:
    """A selector for a value that tells this page from others of its kind, such as its category's number."""
    if not value or _is_never_a_key(slot):
        return None
    for name, selector in _key_candidates(slot, value, page):
        # A single character is on any page by chance, so its name must fit too.
        is_convincing = len(value) > 1 or _are_related(name, slot.name)
        if is_convincing and can_be_written(selector) and _is_page_key(selector, value, page, parent):
            return selector
    return None


def _is_never_a_key(slot: ParamSlot) -> bool:
    is_paging = any(pattern.fullmatch(slot.slug) for pattern in (PAGE_NUMBER, PAGE_SIZE, OFFSET, OFFSET_END))
    return is_paging or is_cache_buster_name(slot.name)


def _key_candidates(slot: ParamSlot, value: str, page: Page) -> list[tuple[str, Attributes]]:
    """Those whose name is like the slot's come first."""
    candidates = list(_named_selectors(value, page))
    if slot.is_in_path and not re.search(r"(?<!v)\d", value):
        # A word of a path, such as `api` or `v2`, also stands inside the page's own links, and is no key for that.
        candidates = [(name, selector) for name, selector in candidates if "Regex" not in dict(selector)]
    return sorted(candidates, key=lambda candidate: not _are_related(candidate[0], slot.name))


def _is_page_key(selector: Attributes, value: str, page: Page, parent: Page | None) -> bool:
    """A selector with several values reads the page's records. A value that the parent has too is the site's."""
    found = [value] if page.is_json else value_of((*selector, ("Many", "true")), page)
    if not isinstance(found, list) or {each for each in found if each is not None} != {value}:
        return False
    return parent is None or str(value_of(selector, parent)) != value


def _are_related(name: str, other: str) -> bool:
    """Whether two names share a word's beginning, as `cat` and `data-category-id` do."""
    return not _stems(name).isdisjoint(_stems(other)) or slug(name).endswith(slug(other))


def _stems(name: str) -> set[str]:
    return {word[:3] for word in slug(name).split("_")} - {"dat", "id"}


def _named_selectors(value: str, page: Page) -> Iterator[tuple[str, Attributes]]:
    """Each place where the page has the value under a name: that name, and a selector."""
    if page.is_json:
        for place in json_places_of(value, page):
            yield last_key(place), json_selector(place)
    elif value in page.text:
        named_value = re.compile(rf"(?<![\w-])([A-Za-z][\w-]*){_SEPARATOR}{re.escape(value)}(?![\w-])")
        for element in page.document.select("*"):
            yield from _named_in_attributes(value, named_value, element)
            if element.tag == "script":
                for name in named_value.findall(element.text):
                    yield name, (("XPath", f"//script[contains(., '{name}')]/text()"), _regex_after(name))


def _named_in_attributes(
    value: str, named_value: re.Pattern[str], element: Element
) -> Iterator[tuple[str, Attributes]]:
    for attribute in _plain_attributes(element):
        text = element.attr(attribute) or ""
        if text == value and attribute.startswith(("data-", "value", "content")):
            name = attribute if attribute.startswith("data-") else element.attr("name") or ""
            for selector in _attribute_selectors(element, attribute):
                yield name, selector
        elif attribute.startswith(("data-", "hx-", "on", "href", "action")):
            for name in named_value.findall(text):
                css = f"{css_name(element.tag)}[{attribute}*={css_string(name)}]::attr({attribute})"
                yield name, (("CSS", css), _regex_after(name))


def _regex_after(name: str) -> tuple[str, str]:
    return "Regex", rf"""\b{name}{_SEPARATOR}([^"'`&,;/?)}}\s]+)"""


def address_source_of(value: str, page: Page) -> Attributes | None:
    """A selector for a value in the page's own address, such as the number of its record."""
    for found in _ADDRESS_VALUE.finditer(page.url):
        if not unquote(found[2]) == value == found[2]:
            continue
        prefix = found[1] if found[1] != "/" else after_origin(page.url[: found.end(1)])
        regex = rf"[/?&]{re.escape(prefix)}([^/?&]+?)(?:\.html?)?(?:[/?&]|$)"
        selector = (("Page", "URL"), ("Regex", regex))
        if value_of(selector, page) == value:
            return selector
    return None


def after_origin(url: str) -> str:
    """An address's path and query, without the first slash."""
    return url.split("/", 3)[3]
