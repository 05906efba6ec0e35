"""From a click on a list's next-page control to the way in which a script follows it."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.heuristics.pagination.buttons import control_text
from wndl_scrapy.heuristics.pagination.words import (
    DOUBLE_ARROWS,
    NEXT_ARROWS,
    says_more,
    says_next,
    says_previous,
)
from wndl_scrapy.language.write import Attributes
from wndl_scrapy.record.capture.triggers import Trigger
from wndl_scrapy.record.infer.listing import Listing, matches
from wndl_scrapy.record.infer.pagination import detect
from wndl_scrapy.record.infer.selectors import css_for, selector_for, selectors_by_text
from wndl_scrapy.record.panel.editing import ScriptText
from wndl_scrapy.record.panel.pointing import counterpart
from wndl_scrapy.web.address import is_web, resolve, without_fragment
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.form import BUTTONS, PageForms
from wndl_scrapy.web.page import Page

_CONTROLS = f"a, button, {BUTTONS}, [type=button], [role=button], [role=link], [onclick]"


class NextPageChoice(NamedTuple):
    """The way to a list's next page: a link, or a `<Render>` that clicks. With neither, there is no next page."""

    link: Attributes | None = None
    render: Attributes | None = None

    def applied(self, text: ScriptText, node: str) -> ScriptText:
        if self.render:
            return text.without_loops(node).with_render(node, self.render)
        return text.with_next(node, self.link)


def next_page_choice(
    pointed: Element, rule: Listing, shown: Page, sent: Page, *, is_rendered: bool
) -> NextPageChoice:
    """Raises InputError for anything that cannot be the way to a next page."""
    if sent.is_json:
        raise InputError(
            "These records come from a data request. Turn the page as usual, and the recorder follows."
        )
    control = _control_at(pointed, rule, shown)
    if detect.is_page_number(control_text(control)):
        found = detect.next_page(sent)
        if found is None:
            raise InputError(
                "A number leads to one page only. Click it as usual, and the recorder counts on."
            )
        return NextPageChoice(found.query.attributes)
    as_sent = None if is_rendered else counterpart(control, shown, sent)
    if as_sent is not None and (_address(as_sent, sent) or _submits(as_sent, sent)):
        return NextPageChoice(_next_link_selector(as_sent, sent))
    return NextPageChoice(render=_click_options(rule, css_for(control, shown)))


def _control_at(pointed: Element, rule: Listing, shown: Page) -> Element:
    """A click may miss the control, and hit the box around it."""
    inner = [each for each in pointed.select(_CONTROLS) if control_text(each) == control_text(pointed)]
    control = pointed.closest(_CONTROLS) or next(iter(inner), pointed)
    if _says_onward(control_text(control)):
        return control
    if not control.matches(_CONTROLS) or control.closest("h1, h2, h3, h4, h5, h6"):
        raise InputError("That is no link or button to a next page. Click the one that shows more records.")
    if rule.record_around(control, shown):
        raise InputError("That belongs to one record. Click the link or button that shows more records.")
    if says_previous(control_text(control)) or _leads_away(_address(control, shown), shown):
        raise InputError("That link does not lead to this list's next page. Click the one that does.")
    return control


def _says_onward(text: str) -> bool:
    return says_next(text) or says_more(text) or text in NEXT_ARROWS | DOUBLE_ARROWS


def _leads_away(address: str | None, page: Page) -> bool:
    """A next page's address has a number or a cursor in it, or lies below this page's."""
    if address is None:
        return False
    target, here = urlsplit(address), urlsplit(page.url)
    has_position = bool(target.query) or any(map(str.isdigit, target.path))
    is_below = here.path != "/" and target.path.startswith(here.path)
    return address == page.url or target.netloc != here.netloc or not (has_position or is_below)


def _address(control: Element, page: Page) -> str | None:
    href = (control.attr("href") or "#").strip()
    address = None if href.startswith("#") else resolve(href, page.base)
    return without_fragment(address) if address and is_web(address) else None


def _submits(control: Element, page: Page) -> bool:
    return control.matches(BUTTONS) and PageForms(page).clicked(control) is not None


def _click_options(rule: Listing, button: str) -> Attributes:
    records = dict(rule.records or ()).get("CSS")
    if records and not rule.is_json:
        return ("WaitFor", records), ("Click", button)
    return (("Click", button),)


def _next_link_selector(link: Element, page: Page) -> Attributes:
    """Its text is preferred, because on later pages its position may be that of "previous"."""
    for selector in selectors_by_text(link):
        addresses = {found.attr("href") for found in matches(selector, page) if isinstance(found, Element)}
        if addresses == {link.attr("href")}:
            return selector
    return selector_for(Trigger(page, link), is_constant=False)
