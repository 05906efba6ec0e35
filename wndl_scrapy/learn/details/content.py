"""The part of a detail page that is about its record."""

from __future__ import annotations

from functools import cached_property, lru_cache
from itertools import chain

from wndl_scrapy.heuristics.page_regions import is_discussion_name
from wndl_scrapy.learn.discover.outline import TEXT, Outline, Part
from wndl_scrapy.learn.verify import squash
from wndl_scrapy.web.dom import Element
from wndl_scrapy.web.page import Page

_SHORTEST_HEADING = 12
# A title may be cut short after so many characters.
_COMPARED = 30


class PageContent:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.outline = outline = Outline(page)
        self._with_text = [part for part in outline.parts if part.tag != TEXT and part.first_text]
        # The elements with text that are in the main content, and in no menu or the like.
        self.parts = [
            part
            for part in self._with_text
            if not outline.in_boilerplate(part) and not outline.is_beside_main(part)
        ]

    @cached_property
    def heading(self) -> Part | None:
        """An h1 that holds the site's name is taken only if there is no other heading."""
        all_h1 = _with_tag("h1", self._with_text)
        own_h1 = [heading for heading in all_h1 if not _is_site_name(heading.element)]
        content_h1 = [heading for heading in _with_tag("h1", self.parts) if heading in own_h1]
        titled = filter(self._is_in_the_title, own_h1)
        lower = chain(_with_tag("h2", self.parts), _with_tag("h3", self.parts))
        return next(chain(titled, content_h1, own_h1, lower, all_h1), None)

    def _is_in_the_title(self, heading: Part) -> bool:
        """A title begins with what its page is about, and may end with the site's name."""
        title = self.page.document.select_one("title")
        text = squash(heading.node.text)
        return (
            title is not None
            and len(text) >= _SHORTEST_HEADING
            and squash(title.text).startswith(text[:_COMPARED])
        )

    def is_in_a_discussion(self, part: Part) -> bool:
        """Whether it lies within the comments, the reviews or the suggestions that follow the record."""
        for above in part.parent.lineage() if part.parent else ():
            if above.tag == "body" or (self.heading and above.contains(self.heading)):
                break
            if is_discussion_name(f"{above.attr('id')} {above.attr('class')}"):
                return True
        return False


@lru_cache(maxsize=16)
def content_of(page: Page) -> PageContent:
    return PageContent(page)


def _with_tag(tag: str, parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.tag == tag]


def _is_site_name(heading: Element) -> bool:
    return bool(heading.select_one("a[href='/']") or heading.closest("body > header, nav"))
