"""Reading an edge's `<Render>`."""

from __future__ import annotations

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Render


def read_render(edge: Tag, diagnostics: Diagnostics) -> Render | None:
    tag = edge.first("Render")
    if tag is None:
        return None
    return Render(tag.place, tag.get("WaitFor"), tag.get("Click"), tag.flag("Scroll"), tag.count("Max"))
