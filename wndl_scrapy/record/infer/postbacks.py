"""Links whose script puts its arguments into a form and submits it, as those of ASP.NET do."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from wndl_scrapy.learn.css import xpath_string
from wndl_scrapy.record.infer.draft import How
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

# The controls that ASP.NET's function fills, in the order of its arguments.
USUAL_FUNCTION, USUAL_NAMES = "javascript:__doPostBack", ("__EVENTTARGET", "__EVENTARGUMENT")


def links_of(page: Page) -> list[Element]:
    return page.document.select("a[href^='javascript:']")


def function_of(link: Element) -> str:
    return (link.attr("href") or "").partition("(")[0]


def _arguments(link: Element) -> list[str]:
    return re.findall("'([^']*)'", link.attr("href") or "")


def trigger_of(sent: Mapping[str, Sequence[str]], page: Page) -> Element | None:
    """The link that put these values into its form."""
    values = {value for each in sent.values() for value in each}
    fitting = (link for link in links_of(page) if set() < set(filter(None, _arguments(link))) <= values)
    return max(fitting, key=lambda link: sum(map(bool, _arguments(link))), default=None)


def names_for(link: Element, sent: Mapping[str, Sequence[str]]) -> list[str]:
    """The control that took each of the link's arguments."""
    return [next((name for name in sent if value in sent[name]), "") for value in _arguments(link)]


def readings(link: Element, names: Sequence[str], href: How) -> dict[str, How]:
    """How to read each control's value from the `href` of such a link."""
    return {
        name: (*href, ("Regex", "'[^']*'[^']*" * number + "'([^']*)'"))
        for number, (name, value) in enumerate(zip(names, _arguments(link), strict=False))
        if name and value
    }


def after_the_current(number: Element) -> str:
    """XPath for the link of a pager that follows the current page's number, which is no link."""
    start = xpath_string(re.sub(r"\d+'[^\d]*$", "", number.attr("href") or ""))
    current = "preceding-sibling::*[1][not(descendant-or-self::a[@href])][number() > 0]"
    return f"//a[starts-with(@href, {start})][(. | ..)/{current}]"
