"""A whole script for a discovered list: its entrance, its rule, and the loop over its pages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.language.write import FieldSpec, Query, element, file_text, rule_lines
from wndl_scrapy.web.address import is_web, resolve, split_login

NEXT_FIELD = "next"
_NODE = "results"
# The dollars that a script would take for references, or for mistyped ones.
_REFERENCE = re.compile(r"\$+(?=\{)|(?<==)\$")


def write_script(url: str, records: Query, fields: Sequence[FieldSpec], next_page: Query | None) -> str:
    resolved = resolve(url)
    if not resolved or not is_web(resolved):
        raise InputError(f"{url} is not a web address; begin it with https://")
    address, login = split_login(resolved)
    outside, loop = [], []
    if next_page:
        outside = [FieldSpec.of(NEXT_FIELD, next_page, is_edge=True)]
        loop = [_edge(f"${NEXT_FIELD}")]
    entrance = f"<Entrance>{_edge(_entrance_url(address, login))}</Entrance>"
    node = element("Node", [("Name", _NODE)], [*rule_lines(records.attributes, fields, outside), *loop])
    name = urlsplit(address).hostname or _NODE
    return file_text(element("WNDL", [("Name", name)], element("Map", children=[entrance, *node])))


def _edge(url: str) -> str:
    (line,) = element("Edge", [("URL", url), ("Dest", _NODE)])
    return line


def _entrance_url(address: str, login: tuple[str, str] | None) -> str:
    """The login's password is left out, and becomes the script's input `password`."""
    url = _REFERENCE.sub(lambda dollars: quote(dollars[0]), address)
    if login is None:
        return url
    user = quote(login[0], safe="")
    return url.replace("://", f"://{user}:${{password}}@", 1)
