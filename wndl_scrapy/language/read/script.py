"""Reading a whole script."""

from __future__ import annotations

from pathlib import PurePath

from wndl_scrapy.diagnostics import Diagnostics
from wndl_scrapy.language.dialect_2003 import is_2003, parse_2003
from wndl_scrapy.language.markup import parse_markup
from wndl_scrapy.language.model import Script
from wndl_scrapy.language.read.map import read_map
from wndl_scrapy.language.read.program import read_inputs, read_keys, read_sessions
from wndl_scrapy.language.source import Source
from wndl_scrapy.language.validate import check_grammar


def read_script(source: Source, diagnostics: Diagnostics) -> Script | None:
    """As much of the script as can be read. It is whole only if no problem was reported."""
    root = (parse_2003 if is_2003(source) else parse_markup)(source, diagnostics)
    if root is None or not check_grammar(root, "WNDL", diagnostics):
        return None
    inputs = read_inputs(root, diagnostics)
    entrance, nodes = read_map(root, source, diagnostics)
    sessions = read_sessions(root, source, inputs, diagnostics)
    name = root.get("Name") or PurePath(source.name).stem
    is_stateful = next((tag.stated("Stateful") for tag in root.all("Map")), None)
    keys = read_keys(root, diagnostics)
    return Script(name, root.place, inputs, entrance, nodes, sessions, is_stateful, root.get("Inputs"), keys)
