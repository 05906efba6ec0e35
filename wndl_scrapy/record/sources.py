"""Where a page gives a value that a later request sends, so that the script can read it afresh."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from turbohtml import Element

from wndl_scrapy.learn.css import css_name, css_string, stable_id, xpath_string
from wndl_scrapy.learn.rule_text import is_writable
from wndl_scrapy.record.draft import How
from wndl_scrapy.record.json_records import by_json, outside_lists
from wndl_scrapy.record.listing import value_of
from wndl_scrapy.record.sent import Sent, Slot
from wndl_scrapy.record.traffic import Arrival, Role
from wndl_scrapy.record.words import PASSWORD, TOKEN, looks_generated, slug
from wndl_scrapy.web.page import Page

_OWN_HEADER = re.compile(
    r"authorization|api-?key|csrf-token|hx-request|x-(?!client-data|forwarded|.*(?:trace|request-id|b3-))[\w-]+"
)
_SCHEME = re.compile(r"(?:Basic|Bearer|Token|JWT) +", re.IGNORECASE)
_ASSIGNED = re.compile(r"""[\w$-]{2,40}["']?\s*[:=,(]\s*["']$""")


def own_headers(arrival: Arrival) -> dict[str, str]:
    """The headers that a page's script set."""
    if arrival.role is not Role.DATA:
        return {name: value for name, value in arrival.headers.items() if name == "authorization"}
    found = {name: value for name, value in arrival.headers.items() if _OWN_HEADER.fullmatch(name)}
    accepted = arrival.headers.get("accept", "")
    is_json = arrival.page.is_json or arrival.within
    # Some servers answer in HTML unless they are asked for JSON.
    return found | ({"accept": accepted if "json" in accepted else "application/json"} if is_json else {})


def split_scheme(header: str) -> tuple[str, str]:
    scheme = _SCHEME.match(header)
    return (scheme[0], header[scheme.end() :]) if scheme else ("", header)


def passwords_in(arrival: Arrival, asker: Page | None) -> dict[Slot, str]:
    """`asker` is the page whose script made the request."""
    boxes = asker.document.select("input[type=password i]") if asker and not asker.is_json else []
    names = {box.attr(attribute) for box in boxes for attribute in ("name", "id")}
    return {
        slot: value
        for slot, value in Sent(arrival.request).values.items()
        if value and slot.part != "path" and value not in ("true", "false")
        if PASSWORD.search(slot.word) or slot.name in names or value in arrival.passwords
    }


def is_token(name: str, value: str) -> bool:
    word = slug(name)
    is_named = bool(TOKEN.search(word)) or word == "authorization"
    return not PASSWORD.search(word) and ((is_named and len(value) > 3) or looks_generated(value))


def tokens_of(arrival: Arrival, is_scripted: bool) -> list[str]:
    """The values in a request that may be good for one visit only."""
    named = [(name, split_scheme(value)[1]) for name, value in own_headers(arrival).items()]
    named += [(slot.name, value) for slot, value in Sent(arrival.request).values.items()] * is_scripted
    return [value for name, value in named if is_token(name, value)]


def source_of(value: str, page: Page) -> How | None:
    ways = (how for how in _ways(value, page) if all(is_writable(text) for _, text in how))
    return next((how for how in ways if str(value_of(how, page)) == value), None) if value else None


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


def _in_element(value: str, element: Element) -> Iterator[How]:
    tag = css_name(element.tag)
    for attribute in element.attrs:
        if element.attr(attribute) == value and css_name(attribute) == attribute:
            marks = [f"[name={css_string(name)}]"] if (name := element.attr("name")) else []
            marks += [f"#{css_name(name)}"] if (name := stable_id(element)) else []
            yield from ((("CSS", f"{tag}{mark}::attr({attribute})"),) for mark in [*marks, f"[{attribute}]"])
    if element.tag == "script" and (start := element.text.find(value)) > 0:
        before = _ASSIGNED.search(element.text[max(0, start - 60) : start])
        if before:
            words = " ".join(before[0].split())
            pattern = r"\s*".join(map(re.escape, words.split()))
            xpath = f"//script[contains(normalize-space(), {xpath_string(words)})]/text()"
            yield ("XPath", xpath), ("Regex", f"{pattern}([^{words[-1]}]*)")
