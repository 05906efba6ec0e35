"""Reading a whole script."""

from __future__ import annotations

from pathlib import PurePath

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.conform import conform
from wndl_scrapy.language.markup import parse_markup
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.read_map import read_map
from wndl_scrapy.language.read_program import read_inputs, read_sessions
from wndl_scrapy.language.source import Source


def read_script(source: Source, diagnostics: Diagnostics) -> Script | None:
    """As much of the script as can be read. It is whole only if no problem was reported."""
    root = parse_markup(source, diagnostics)
    if root is None or not conform(root, "WNDL", diagnostics):
        return None
    inputs = read_inputs(root, diagnostics)
    entrance, nodes = read_map(root, source, diagnostics)
    sessions = read_sessions(root, inputs, diagnostics)
    return Script(
        root.get("Name") or PurePath(source.name).stem, root.place, inputs, entrance, nodes, sessions
    )
