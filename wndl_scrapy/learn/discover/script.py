"""A whole script for a discovered list: its entrance, its rule, and the loop over its pages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from textwrap import indent
from urllib.parse import quote, urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.learn.rule_text import FieldText, Query, write_rule, xml_attribute
from wndl_scrapy.web.address import is_web, resolve, split_login

# The dollars that a script would take for references, or for mistyped ones.
_REFERENCE = re.compile(r"\$+(?=\{)|(?<==)\$")


def write_script(url: str, records: Query, fields: Sequence[FieldText], next_page: Query | None) -> str:
    """A password in the address is left out, and becomes the script's input `password`."""
    resolved = resolve(url)
    if not resolved or not is_web(resolved):
        raise InputError(f"{url} is not a web address; begin it with https://")
    address, login = split_login(resolved)
    entrance = _REFERENCE.sub(lambda dollars: quote(dollars[0]), address)
    if login:
        entrance = entrance.replace("://", f"://{quote(login[0], safe='')}:${{password}}@", 1)
    outside = [FieldText("next", next_page, is_edge=True)] if next_page else []
    loop = '      <Edge URL="$next" Dest="results"/>\n' if next_page else ""
    return (
        f"<WNDL {xml_attribute('Name', urlsplit(address).hostname or 'results')}>\n"
        "  <Map>\n"
        f'    <Entrance><Edge {xml_attribute("URL", entrance)} Dest="results"/></Entrance>\n'
        '    <Node Name="results">\n'
        f"{indent(write_rule(fields, records, outside), ' ' * 6)}{loop}"
        "    </Node>\n"
        "  </Map>\n"
        "</WNDL>\n"
    )
