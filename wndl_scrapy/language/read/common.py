"""The pieces that the readers of a map and of a Program share."""

from __future__ import annotations

import re
from collections.abc import Iterable

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.expression import Expression, parse_expression
from wndl_scrapy.language.markup import Tag
from wndl_scrapy.language.model import Set, Where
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


def expression(tag: Tag, attribute: str, diagnostics: Diagnostics) -> Expression | None:
    written = tag.get(attribute)
    return None if written is None else parse_expression(written, tag.at(attribute), diagnostics)


def regex(tag: Tag, attribute: str, diagnostics: Diagnostics) -> re.Pattern[str] | None:
    pattern = tag.get(attribute)
    try:
        return None if pattern is None else re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        what = f"{attribute} {pattern} is not valid ({error})"
        diagnostics.add(tag.at(attribute), what, "mend the expression")
        return None


def computation(tag: Tag, diagnostics: Diagnostics) -> Set | Where | None:
    """A `<Set>` or a `<Where>`; None for any other tag."""
    if test := expression(tag, "Test", diagnostics):
        return Where(tag.place, test)
    if tag.name != "Set" or not (name := tag.get("Name")):
        return None
    if len(tag.attributes.keys() & {"Value", "Expr"}) != 1:
        diagnostics.add(tag.place, f"<Set> must give {name} one value", "write either Value or Expr")
    value = expression(tag, "Expr", diagnostics) or template(tag, "Value", diagnostics)
    return Set(tag.place, name, value, tag.get("Type") == "Edge")
