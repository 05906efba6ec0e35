"""A whole script for a discovered list: its entrance, its rule, the loop over its pages, and its records' own pages."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from wndl_scrapy.errors import InputError
from wndl_scrapy.language.write import FieldSpec, Query, element, file_text
from wndl_scrapy.learn.access import Access
from wndl_scrapy.learn.discover.names import NEXT_FIELD
from wndl_scrapy.learn.prove import Proof
from wndl_scrapy.learn.prove.rule_spec import Row
from wndl_scrapy.web.address import is_web, resolve, split_login

LIST_NODE = "results"
DETAILS_NODE = "details"
# The dollars that a script would take for references, or for mistyped ones.
_REFERENCE = re.compile(r"\$+(?=\{)|(?<==)\$")


class RecordPages(NamedTuple):
    # The column that leads to them.
    link: str
    proof: Proof
    # The rows of the records that were opened, with the list's columns too.
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class ListScript:
    url: str
    proof: Proof
    next_page: Query | None = None
    details: RecordPages | None = None
    access: Access = field(default_factory=Access)

    @property
    def text(self) -> str:
        """Raises InputError if `url` is no web address."""
        resolved = resolve(self.url)
        if not resolved or not is_web(resolved):
            raise InputError(f"{self.url} is not a web address; begin it with https://")
        address, login = split_login(resolved)
        edge = self.access.edge_lines(_entrance_url(address, login), LIST_NODE)
        entrance = [f"<Entrance>{edge[0]}</Entrance>"] if len(edge) == 1 else element("Entrance", (), edge)
        children = self.access.input_lines()
        if self.proof.key:
            children += element("Key", [("Column", self.proof.key)])
        children += element("Map", (), [*entrance, *self._list_node(), *self._details_node()])
        return file_text(element("WNDL", [("Name", urlsplit(address).hostname or LIST_NODE)], children))

    def _list_node(self) -> list[str]:
        outside = [FieldSpec.of(NEXT_FIELD, self.next_page, is_edge=True)] if self.next_page else []
        children = self.proof.rule.lines(outside, self.proof.empty)
        if self.proof.total:
            children += element("Total", self.proof.total)
        if self.details:
            children += self.access.edge_lines(f"${self.details.link}", DETAILS_NODE)
        if self.next_page:
            children += self.access.edge_lines(f"${NEXT_FIELD}", LIST_NODE)
        return element("Node", [("Name", LIST_NODE)], children)

    def _details_node(self) -> list[str]:
        return (
            element("Node", [("Name", DETAILS_NODE)], self.details.proof.rule.lines()) if self.details else []
        )


def _entrance_url(address: str, login: tuple[str, str] | None) -> str:
    """The login's password is left out, and becomes the script's input `password`."""
    url = _REFERENCE.sub(lambda dollars: quote(dollars[0]), address)
    if login is None:
        return url
    user = quote(login[0], safe="")
    return url.replace("://", f"://{user}:${{password}}@", 1)
