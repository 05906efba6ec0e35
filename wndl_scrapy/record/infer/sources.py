"""Where a page gives a value that a later request sends, so that the script can read it afresh."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from wndl_scrapy.heuristics.names import slug
from wndl_scrapy.learn.css import css_name, css_string, stable_id, xpath_string
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.record.capture.request_params import ParamSlot, last_key
from wndl_scrapy.record.infer.draft import How
from wndl_scrapy.record.infer.json_records import by_json, outside_lists
from wndl_scrapy.record.infer.listing import value_of
from wndl_scrapy.record.infer.words import OFFSET, OFFSET_END, PAGE_NUMBER, PAGE_SIZE, TALLY
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

_ASSIGNED = re.compile(r"""[\w$-]{2,40}["']?\s*[:=,(]\s*["']$""")
_BETWEEN = r"""["']?\s*[:=/]\s*["']?"""


def source_of(value: str, page: Page) -> How | None:
    ways = (how for how in _ways(value, page) if all(is_writable(text) for _, text in how))
    return next((how for how in ways if str(value_of(how, page)) == value), None) if value else None


def own_source_of(slot: ParamSlot, value: str, page: Page, before: Page | None) -> How | None:
    """For a value that tells this page from others of its kind, such as its category's number.

    What the page `before` says too is the site's, and what the page says in several ways is its records'.
    """
    if not value or any(k.fullmatch(slot.word) for k in (PAGE_NUMBER, PAGE_SIZE, OFFSET, OFFSET_END, TALLY)):
        return None
    # A word of a path stands in the page's own addresses too, and is no key for that.
    is_word = slot.part == "path" and not re.search(r"(?<!v)\d", value)
    ways = [(name, how) for name, how in _named_ways(value, page) if not (is_word and "Regex" in dict(how))]
    for name, how in sorted(ways, key=lambda way: not _is_akin(way[0], slot.name)):
        if (len(value) > 1 or _is_akin(name, slot.name)) and all(is_writable(text) for _, text in how):
            said = [value] if page.is_json else value_of((*how, ("Many", "true")), page)
            is_sure = isinstance(said, list) and {each for each in said if each is not None} == {value}
            if is_sure and not (before and str(value_of(how, before)) == value):
                return how
    return None


def _is_akin(name: str, other: str) -> bool:
    """As `cat` is to `data-category-id`."""
    mine, theirs = ({word[:3] for word in slug(each).split("_")} - {"dat", "id"} for each in (name, other))
    return not mine.isdisjoint(theirs) or slug(name).endswith(slug(other))


def _named_ways(value: str, page: Page) -> Iterator[tuple[str, How]]:
    """Each place where the page has the value under a name."""
    if page.is_json:
        yield from ((last_key(p), by_json(p)) for p, leaf in outside_lists(page.json) if str(leaf) == value)
        return
    assigned = re.compile(rf"(?<![\w-])([A-Za-z][\w-]*){_BETWEEN}{re.escape(value)}(?![\w-])")

    def reading(name: str) -> tuple[str, str]:
        return "Regex", rf"""\b{name}{_BETWEEN}([^"'`&,;/?)}}\s]+)"""

    for element in page.document.select("*") if value in page.text else ():
        for attribute in (name for name in element.attrs if css_name(name) == name):
            text = element.attr(attribute) or ""
            if text == value and attribute.startswith(("data-", "value", "content")):
                name = attribute if attribute.startswith("data-") else element.attr("name") or ""
                yield from ((name, how) for how in _by_attribute(element, attribute))
            elif value in text and attribute.startswith(("data-", "hx-", "on", "href", "action")):
                for name in assigned.findall(text):
                    css = f"{css_name(element.tag)}[{attribute}*={css_string(name)}]::attr({attribute})"
                    yield name, (("CSS", css), reading(name))
        for name in assigned.findall(element.text) if element.tag == "script" else ():
            yield name, (("XPath", f"//script[contains(., '{name}')]/text()"), reading(name))


def in_address(value: str, page: Page) -> How | None:
    """For a value in the page's own address, such as the number of its record."""
    for found in re.finditer(r"([^/?&=]*[/=])([^/?&=]+?)(?=(?:\.html?)?(?:[/?&]|$))", page.url):
        if unquote(found[2]) == value == found[2]:
            before = (
                re.escape(found[1])
                if found[1] != "/"
                else re.escape(page.url[: found.end(1)].split("/", 3)[3])
            )
            how = (("Page", "URL"), ("Regex", rf"[/?&]{before}([^/?&]+?)(?:\.html?)?(?:[/?&]|$)"))
            if value_of(how, page) == value:
                return how
    return None


def _ways(value: str, page: Page) -> Iterator[How]:
    if page.is_json:
        yield from (by_json(place) for place, leaf in outside_lists(page.json) if str(leaf) == value)
    elif value in page.text or any(sign in value for sign in "&<\"'"):
        for element in page.document.select("*"):
            yield from _in_element(value, element)
    for name, header in page.headers.items():
        if header == value and re.fullmatch(r"[\w.-]+", name):
            yield (("Header", name),)
        elif name == "set-cookie" and (cookie := re.search(rf"([\w.-]+)={re.escape(value)}", header)):
            yield (("Header", "Set-Cookie"), ("Regex", f"{re.escape(cookie[1])}=([^;,]*)"))


def _by_attribute(element: Element, attribute: str) -> Iterator[How]:
    marks = [f"[name={css_string(name)}]"] if (name := element.attr("name")) else []
    marks += [f"#{css_name(name)}"] if (name := stable_id(element)) else []
    for mark in *marks, f"[{attribute}]":
        yield (("CSS", f"{css_name(element.tag)}{mark}::attr({attribute})"),)


def _in_element(value: str, element: Element) -> Iterator[How]:
    for attribute in element.attrs:
        if element.attr(attribute) == value and css_name(attribute) == attribute:
            yield from _by_attribute(element, attribute)
    if element.tag == "script" and (start := element.text.find(value)) > 0:
        before = _ASSIGNED.search(element.text[max(0, start - 60) : start])
        if before:
            words = " ".join(before[0].split())
            pattern = r"\s*".join(map(re.escape, words.split()))
            xpath = f"//script[contains(normalize-space(), {xpath_string(words)})]/text()"
            yield ("XPath", xpath), ("Regex", f"{pattern}([^{words[-1]}]*)")
