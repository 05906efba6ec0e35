"""Mistakes in how an edge's address is written, which would otherwise show only as wrong requests."""

from __future__ import annotations

import re
from collections.abc import Collection

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.model import Edge
from wndl_scrapy.language.template import Template
from wndl_scrapy.web.address import is_web, resolve

# `$name` after the start of an address. Before `=` it is a parameter's name, as in OData's `$skip=`.
_UNBRACED_NAME = re.compile(r"([^$])\$([^\W\d]\w*+)(?!=)")
_SAMPLE_BASE = "http://base.example/"
_SAMPLE_VALUE = "1"


def check_address(edge: Edge, diagnostics: Diagnostics) -> None:
    """What the script writes of an address must be able to give a web address."""
    url, base = edge.url, edge.base
    if base and not _can_be_web_address(base, None):
        diagnostics.add(base.place, f'Base="{base.written}" is not a web address', "begin it with https://")
    has_base = base is not None or edge.source is not None
    if not url.written.strip() or _can_be_web_address(url, _SAMPLE_BASE if has_base else None):
        return
    remedy = "write a whole address that begins with http:// or https://"
    if url.names and not url.texts[0]:
        remedy = f'${{…}} is escaped, so put the site in Base="${url.names[0]}" and the rest in URL'
    diagnostics.add(url.place, f'URL="{url.written}" is not a web address', remedy)


def _can_be_web_address(template: Template, base: str | None) -> bool:
    return template.is_whole or is_web(resolve(_SAMPLE_VALUE.join(template.texts), base) or "")


def check_references(edge: Edge, names: Collection[str], diagnostics: Diagnostics) -> None:
    """Finds text that was surely meant as a reference. `names` are those that the edge could refer to."""
    for before, name in _UNBRACED_NAME.findall(edge.url.written):
        if name in names or before == "=":
            what = f"${name} inside an address is sent as it stands"
            diagnostics.add(edge.url.place, what, f"write ${{{name}}}, or %24{name} for that text")
    for template in edge.templates:
        if _is_escaped_by_mistake(template, edge, names):
            name = template.written.removeprefix("$$")
            what = f'"$${name}" is the text ${name}, not a reference'
            diagnostics.add(template.place, what, f'write "${name}"')


def _is_escaped_by_mistake(template: Template, edge: Edge, names: Collection[str]) -> bool:
    """`$$next` is the text "$next", which nobody means where `next` is a name that the edge could use."""
    if not template.written.startswith("$$"):
        return False
    name = template.written.removeprefix("$$")
    is_unused_input = name in (edge.takes or ()) and name not in edge.names
    return is_unused_input or (template is edge.url and name in names)
