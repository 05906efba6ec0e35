"""Reading an edge's `<Render>`."""

from __future__ import annotations

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.extract.selector import SelectorError, css, selects_text
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Render


def read_render(edge: Tag, diagnostics: Diagnostics) -> Render | None:
    tag = edge.first("Render")
    if tag is None:
        return None
    render = Render(tag.place, tag.get("WaitFor"), tag.get("Click"), tag.flag("Scroll"), tag.count("Max"))
    for attribute in "WaitFor", "Click":
        if selector := tag.get(attribute):
            _check_selector(tag, attribute, selector, diagnostics)
    if render.max is not None and not (render.click or render.scroll):
        remedy = 'add Click or Scroll="true", or move Max to the <Edge> to bound its next pages'
        diagnostics.add(
            tag.at("Max"), "this <Render> neither clicks nor scrolls, so Max bounds nothing", remedy
        )
    return render


def _check_selector(tag: Tag, attribute: str, selector: str, diagnostics: Diagnostics) -> None:
    try:
        css(selector)
    except SelectorError as error:
        diagnostics.add(tag.at(attribute), f"{attribute}: {error.what}", "write a CSS selector")
        return
    if attribute == "Click" and selects_text(selector):
        remedy = "remove its ::text or ::attr()"
        diagnostics.add(tag.at(attribute), f"Click={selector} gives text, which cannot be clicked", remedy)
