"""Checks that the readers share."""

from __future__ import annotations

from collections.abc import Iterable

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.template import Template, parse_template


def by_name(tags: Iterable[Tag], diagnostics: Diagnostics, attribute: str = "Name") -> dict[str, Tag]:
    """The tags that have a name. A second one of the same name is reported and left out."""
    named: dict[str, Tag] = {}
    for tag in tags:
        name = tag.get(attribute)
        if name is not None and (first := named.setdefault(name, tag)) is not tag:
            what = f'<{tag.name} {attribute}="{name}"> is already on line {first.place.line}'
            diagnostics.add(tag.at(attribute), what, "rename one of the two")
    return named


def template(tag: Tag, attribute: str, diagnostics: Diagnostics) -> Template:
    return parse_template(tag.get(attribute) or "", tag.at(attribute), diagnostics)
