"""Postback links: their script puts its arguments into a form and submits it, as in ASP.NET."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from wndl_scrapy.extract.quoting import xpath_string
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

ASP_FUNCTION = "javascript:__doPostBack"
ASP_TARGET = "__EVENTTARGET"
# The controls that the function fills, in the order of its arguments.
ASP_CONTROLS = (ASP_TARGET, "__EVENTARGUMENT")


def links_of(page: Page) -> list[Element]:
    return page.document.select("a[href^='javascript:']")


def function_of(link: Element) -> str:
    return (link.attr("href") or "").partition("(")[0]


def _arguments(link: Element) -> list[str]:
    return re.findall("'([^']*)'", link.attr("href") or "")


def link_that_sent(sent: Mapping[str, Sequence[str]], page: Page) -> Element | None:
    """The link that put these values into its form. Of several, it is the one with the most arguments."""
    values = set[str]().union(*sent.values())
    best, most = None, 0
    for link in links_of(page):
        arguments = [argument for argument in _arguments(link) if argument]
        if len(arguments) > most and values.issuperset(arguments):
            best, most = link, len(arguments)
    return best


def controls_filled_by(link: Element, sent: Mapping[str, Sequence[str]]) -> list[str]:
    """The name of the control that took each of the link's arguments, or "" if none did."""
    names = []
    for argument in _arguments(link):
        names.append(next((name for name in sent if argument in sent[name]), ""))
    return names


def argument_selectors(link: Element, controls: Sequence[str], href: Attributes) -> dict[str, Attributes]:
    """For each control, the selector that reads its value from such a link. `href` selects the link's href."""
    selectors = {}
    for position, (name, argument) in enumerate(zip(controls, _arguments(link), strict=False)):
        if name and argument:
            earlier_arguments = "'[^']*'[^']*" * position
            selectors[name] = (*href, ("Regex", f"{earlier_arguments}'([^']*)'"))
    return selectors


def next_number_xpath(numbered_link: Element) -> str:
    """Selects the link of a pager that follows the current page's number, which is not a link itself."""
    start = xpath_string(re.sub(r"\d+'[^\d]*$", "", numbered_link.attr("href") or ""))
    current = "preceding-sibling::*[1][not(descendant-or-self::a[@href])][number() > 0]"
    return f"//a[starts-with(@href, {start})][(. | ..)/{current}]"
