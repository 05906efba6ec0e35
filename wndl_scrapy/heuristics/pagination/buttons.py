"""Finding a "Load more" or "Next" button, which often only a browser can follow."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from wndl_scrapy.heuristics.pagination.words import SLIDE_SHOW_CSS, says_load_more, says_more, says_next
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page
from wndl_scrapy.web.text import visible_text

ENABLED_CONTROLS = (
    ":is(button, a, [role=button], [type=button])"
    ":not([hidden], [disabled], :disabled, [aria-disabled=true], .disabled, .disabled *)"
)
# A list's button follows its last record, or that record's parent or grandparent.
_LEVELS_SEARCHED = 3


def control_text(element: Element) -> str:
    """What a link or a button says: its text, or else the attribute that stands for it."""
    captions = (element.attr(name) for name in ("value", "aria-label", "title", "alt"))
    return visible_text(element) or next(filter(None, captions), "")


def more_button(page: Page) -> Element | None:
    """A button anywhere on the page that plainly asks for more records. Links are not buttons."""
    for control in page.document.select(ENABLED_CONTROLS):
        if control.tag == "a" or control.attr("href") is not None or control.closest(SLIDE_SHOW_CSS):
            continue
        text = visible_text(control) or ""
        if says_next(text) or says_load_more(text):
            return control
    return None


def more_button_after(last_record: Element) -> Element | None:
    """The control after a list that shows more of it. Its place vouches for it, so vaguer words will do."""
    for control in _controls_after(last_record):
        text = control_text(control)
        # A real link that says "More" mostly leads to another section of the site.
        if says_next(text) or (says_more(text) and not _has_address(control)):
            return control
    return None


def _controls_after(record: Element) -> Iterator[Element]:
    for holder in islice((record, *record.ancestors), _LEVELS_SEARCHED):
        for sibling in holder.next_siblings:
            if isinstance(sibling, Element):
                if sibling.matches(ENABLED_CONTROLS):
                    yield sibling
                yield from sibling.select(ENABLED_CONTROLS)


def _has_address(control: Element) -> bool:
    return not (control.attr("href") or "#").startswith(("#", "javascript:"))
